// An expression computes a column from the columns of a batch. It is a tree of plain JSON whose types have been checked:
// columns, literals, and calls of the functions that functions.ts lists. evaluate.ts computes it, and prune.ts tells from
// a block's MBR and statistics whether it can be true there.
import { bytesOfHex, hexOf } from '../base/bytes.js';
import { once } from '../base/memory.js';
import type { ColumnStatistics } from '../dataset/statistics.js';
import type { Box } from '../geometry/box.js';
import type { Cell } from '../partition/partitioner.js';
import type { Batch } from '../table/batch.js';
import { type Column, ColumnBuilder, NULL } from '../table/column.js';
import { BOOLEAN, type Field, type Kind, kindOf, shownName } from '../table/schema.js';
import { columnOfValues } from '../table/values.js';

export interface ColumnRef {
  op: 'column';
  kind: Kind;
  name: string;
  /** Where it is passed on as it is, it is still a feature's id. */
  featureId?: boolean;
}

export interface Literal {
  op: 'literal';
  kind: Kind;
  /** The bytes of the cell, in hexadecimal. */
  cell: string | null;
}

export interface Call<Settings = unknown> {
  op: 'call';
  kind: Kind;
  name: string;
  args: Expr[];
  /** Constants that the function needs beside its arguments. */
  settings: Settings;
  /** It can be true only where the MBR of its first argument meets one of these. */
  windows?: Box[];
}

export type Expr = ColumnRef | Literal | Call;

/** What a function is evaluated in. */
export interface Scope {
  readonly batch: Batch;
  /** The value of an argument for the rows of the batch, or only for some of them. */
  evaluate(expr: Expr, rows?: Int32Array): Column;
  warn(message: string): void;
}

/** What is known of some rows without reading them. Undefined is unknown, and a null MBR that of no geometry. */
export interface Summary {
  rows?: number;
  mbr?: Box | null;
  /** If the rows are replicated: the cell that they are reported for. */
  cell?: Cell | null;
  statistics?(name: string): ColumnStatistics | undefined;
}

/** The values that a condition may have, as bits. */
export const [MAY_BE_TRUE, MAY_BE_FALSE, EITHER] = [1, 2, 3];

/**
 * Runs an aggregate function for many groups at once. A group is a slot, numbered from 0. What it has gathered for a slot
 * can be written as one binary cell, its state, which another accumulator can merge.
 */
export interface Accumulator {
  /** Roughly the memory that it holds. */
  readonly bytes: number;
  /** Whether its results are the same to the last bit, whichever rows it adds and whichever it merges. */
  readonly isExact: boolean;
  /** There are now this many slots. */
  grow(slots: number): void;
  /** Adds each row to its slot. */
  add(slots: Int32Array, args: Column[]): void;
  merge(slots: Int32Array, states: Column): void;
  /** A cell for each slot. */
  states(): Column;
  /** A cell for each of these. Nothing is added afterwards. */
  results(slots: Int32Array): Column;
}

/** A function. It has either `run` or, if it is an aggregate, `start`. */
export interface Definition<Settings = never> {
  about: string;
  run?(call: Call<Settings>, scope: Scope): Column;
  /** Of a comparison: the orders in which its two arguments may stand, as comparisons.ts has them. */
  orders?(call: Call<Settings>): number;
  /** Rows in which its first argument is null are passed over. */
  start?(call: Call<Settings>): Accumulator;
  /** Loads a library that it needs. */
  load?(): Promise<unknown>;
  /** For a condition that statistics can decide. `of` gives the outcomes of an argument. */
  outcomes?(call: Call<Settings>, summary: Summary, of: (expr: Expr) => number): number;
  /** Default: its name, and its arguments in brackets. */
  print?(args: string[], call: Call<Settings>): string;
}

export function column(field: Field): ColumnRef {
  return { op: 'column', kind: kindOf(field), name: field.name, featureId: field.featureId };
}

/** The value is as `columnOfValues` takes it. */
export function literal(kind: Kind, value: unknown): Literal {
  const cells = columnOfValues({ ...kind, name: '' }, [value]);
  return { op: 'literal', kind, cell: cells.sizes[0] === NULL ? null : hexOf(cells.cell(0)) };
}

/** Unless the caller says otherwise, the result has the type of the first argument. */
export function call(name: string, args: Expr[], more: { kind?: Kind; settings?: unknown } = {}): Call {
  return { op: 'call', name, args, kind: more.kind ?? args[0].kind, settings: more.settings };
}

/** A call whose result is true, false or null. */
export function condition(name: string, args: Expr[], more: { settings?: unknown; windows?: Box[] } = {}): Call {
  return { op: 'call', name, args, kind: BOOLEAN, settings: more.settings, windows: more.windows };
}

export function and(conditions: Expr[]): Expr {
  return conditions.length === 1 ? conditions[0] : condition('and', conditions);
}

export function columnOfCells(kind: Kind, cells: readonly (string | null)[]): Column {
  const builder = new ColumnBuilder(kind, cells.length);
  for (const cell of cells) {
    builder.out.append(bytesOfHex(cell ?? ''));
    if (cell === null) builder.endNull();
    else builder.end();
  }
  return builder.finish();
}

/** A literal as a column of one row. */
export const valueOfLiteral: (expr: Literal) => Column = once(({ kind, cell }) => columnOfCells(kind, [cell]));

/** The names of the columns that an expression reads, some perhaps twice. */
export function columnsIn(expr: Expr): string[] {
  return addColumns(expr, []);
}

export function addColumns(expr: Expr, names: string[]): string[] {
  if (expr.op === 'column') names.push(expr.name);
  else if (expr.op === 'call') for (const arg of expr.args) addColumns(arg, names);
  return names;
}

export function renamed(expr: Expr, names: ReadonlyMap<string, string>): Expr {
  if (expr.op === 'call') return { ...expr, args: expr.args.map((arg) => renamed(arg, names)) };
  return expr.op === 'column' ? { ...expr, name: names.get(expr.name) ?? expr.name } : expr;
}

/** The conditions that must all be true for this one to be. */
export function conjunctsOf(expr: Expr): Expr[] {
  return expr.op === 'call' && expr.name === 'and' ? expr.args.flatMap(conjunctsOf) : [expr];
}

/** What messages call the value of an expression. */
export function labelOf(expr: Expr): string {
  return shownName(columnsIn(expr)[0] ?? '');
}

/** A value as SQL spells it. */
export function printValue(values: Column, row: number): string {
  const text = values.text(row);
  if (text === null) return 'NULL';
  if (['integer', 'double', 'decimal', 'boolean'].includes(values.kind.type)) return text;
  return `'${(text.length > 60 ? `${text.slice(0, 60)}…` : text).replaceAll("'", "''")}'`;
}
