export type SqlValue = null | number | bigint | string | Uint8Array;

/** SQLite's storage classes. A cell may have any, whatever its column declares. */
export const STORED = { integer: 1, real: 2, text: 3, blob: 4, null: 5 } as const;

/** A statement for the loops over many rows, which make no object for a row. Columns and parameters count from 0. */
export interface Statement {
  /** Moves to the next row. Where there is none it returns false, and is ready to start again. */
  step(): boolean;
  storageClass(column: number): number;
  integer(column: number): bigint;
  real(column: number): number;
  /** Where a blob lies, or any other value as text. It is valid until the next call of any kind. */
  bytes(column: number): { view: DataView; start: number; size: number };
  /** A number is bound as a real, and a bigint as an integer. Bytes are a blob unless they are `text`. */
  bind(parameter: number, value: SqlValue, text?: boolean): void;
}

export interface Database {
  /** Runs a statement, and gives its rows by their columns' names. An integer is a bigint only if it must be. */
  all<Row>(sql: string, ...values: SqlValue[]): Row[];
  prepare(sql: string, ...values: SqlValue[]): Statement;
  /** Also ends its statements. */
  close(): void;
}
