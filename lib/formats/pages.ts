// Rows that wait in a temporary file. A source that can be read only from its start, and whose columns are known only at
// its end, is written once as pages of JavaScript values, which any thread can then read as batches.
import { host } from '#host';
import { asBuffer } from '../base/bytes.js';
import { KB } from '../base/limits.js';
import { readRange } from '../storage/files.js';
import { Batch } from '../table/batch.js';
import { Column, ColumnBuilder } from '../table/column.js';
import { stringifyJson } from '../table/json.js';
import { type Field, GEOMETRY } from '../table/schema.js';
import { columnOfValues } from '../table/values.js';
import type { InputFile, ReadContext, Split } from './input-format.js';

const [PAGE_ROWS, PAGE_BYTES] = [1024, 256 * KB];

/** What a column's values are kept under. Those under null are features' own ids. */
export type Key = string | null;

interface Page {
  /** Each row's line in its source, or its number. */
  lines: number[];
  values: Map<Key, unknown[]>;
  geometries: { bytes: Uint8Array; starts: Int32Array; sizes: Int32Array };
  /** By row: why it is bad, and its text if the values do not show it. */
  faults: Map<number, [reason: string, text?: string]>;
  /** The rows that are plain records. Among features those are bad. */
  records: number[];
}

export interface PageSplit extends Split {
  line: number;
  rows: number;
  /** Where each page starts, and then where the last one ends. */
  offsets: number[];
}

const newPage = (): Omit<Page, 'geometries'> => ({ lines: [], values: new Map(), faults: new Map(), records: [] });

/** A row is given one of the `geometries` and any values, and is then ended. */
export class PageWriter {
  geometries = new ColumnBuilder(GEOMETRY, PAGE_ROWS);
  private readonly written: { rows: number; bytes: number; line: number }[] = [];
  private page = newPage();
  private valueBytes = 0;

  set(key: Key, value: unknown): void {
    const { values, lines } = this.page;
    const column = values.get(key) ?? [];
    values.set(key, column);
    column[lines.length] = value;
    this.valueBytes += typeof value === 'string' || value instanceof Uint8Array ? value.length : 8;
  }

  /** In place of a geometry: the row is bad. */
  refuse(reason: string, text?: string): void {
    this.geometries.endNull();
    this.page.faults.set(this.page.lines.length, [reason, text]);
  }

  /** In place of a geometry: the row is a plain record. */
  markRecord(): void {
    this.geometries.endNull();
    this.page.records.push(this.page.lines.length);
  }

  endRow(line: number): void {
    this.page.lines.push(line);
  }

  get full(): boolean {
    return this.page.lines.length === PAGE_ROWS || this.valueBytes + this.geometries.out.length > PAGE_BYTES;
  }

  /** Gives the page in hand, if it has rows. */
  *drain(): Generator<Uint8Array> {
    const { lines } = this.page;
    if (lines.length === 0) return;
    const { starts, sizes } = this.geometries.finish();
    const geometries = { bytes: this.geometries.out.written(), starts, sizes };
    const encoded = host.serialize({ ...this.page, geometries } satisfies Page);
    this.written.push({ rows: lines.length, bytes: encoded.length, line: lines[0] });
    this.page = newPage();
    this.geometries = new ColumnBuilder(GEOMETRY, PAGE_ROWS);
    this.valueBytes = 0;
    yield encoded;
  }

  /** Of the file that the pages were written to. */
  splits({ path, label }: InputFile, splitBytes: number): PageSplit[] {
    const splits: PageSplit[] = [];
    let offset = 0;
    for (const { rows, bytes, line } of this.written) {
      if ((splits.at(-1)?.bytes ?? splitBytes) >= splitBytes)
        splits.push({ file: path, label, bytes: 0, rows: 0, line, offsets: [offset] });
      const split = splits[splits.length - 1];
      split.bytes += bytes;
      split.rows += rows;
      offset += bytes;
      split.offsets.push(offset);
    }
    return splits;
  }
}

/** Each field has the values under its key. With `againstRecords`, a plain record is a bad row for that reason. */
export async function* readPages(
  { file, offsets, line }: PageSplit,
  fields: Field[],
  keys: Key[],
  context: ReadContext,
  againstRecords?: string,
): AsyncGenerator<Batch> {
  for (let i = 1; i < offsets.length; i++) {
    const encoded = await readRange(file, offsets[i - 1], offsets[i]);
    const { lines, values, geometries, faults, records } = host.deserialize<Page>(encoded);
    const reject = (row: number, reason: string): void => {
      if (!faults.has(row)) faults.set(row, [reason]);
    };
    const textOf = (row: number): string => {
      const given = [...values].filter(([, column]) => row in column);
      const nameOf = (key: Key): string => fields[keys.indexOf(key)]?.name ?? key ?? 'id';
      return stringifyJson(Object.fromEntries(given.map(([key, column]) => [nameOf(key), column[row]])));
    };
    if (againstRecords) for (const row of records) reject(row, againstRecords);
    const columns = fields.map((field, at) => {
      const cells = values.get(keys[at]) ?? [];
      cells.length = lines.length;
      return columnOfValues(field, cells, reject);
    });
    columns.push(new Column(GEOMETRY, asBuffer(geometries.bytes), geometries.starts, geometries.sizes));
    for (const [row, [reason, text]] of [...faults].sort((a, b) => a[0] - b[0])) {
      context.reject(lines[row] - line, reason, text ?? textOf(row));
    }
    context.lines = lines[lines.length - 1] + 1 - line;
    context.bytesRead += encoded.length;
    yield Batch.of(lines.length, [...fields, GEOMETRY], columns).filter((row) => !faults.has(row));
  }
}
