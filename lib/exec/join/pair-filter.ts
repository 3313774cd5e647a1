// The condition of a join, tested on the pairs that were found. Most compare a number of one side with one of the other, as
// `a.id < b.id` does. Those numbers are listed once for each row, so that a pair costs two loads.

import { newDoubles, once } from '../../base/memory.js';
import { ANY_ORDER, EQUAL, GREATER, LESS, mirrored } from '../../expr/comparisons.js';
import { evaluate } from '../../expr/evaluate.js';
import { type ColumnRef, conjunctsOf, type Expr, type Scope } from '../../expr/expr.js';
import { definitionOf } from '../../expr/functions.js';
import { rowsWhere } from '../../expr/truth.js';
import type { Pairs } from '../../match/pairs.js';
import type { Batch } from '../../table/batch.js';
import { NULL } from '../../table/column.js';
import { numbersIn } from '../../table/numbers.js';
import { sameKind } from '../../table/schema.js';

/** A column of the streamed side stands in one of some orders to a column of the held side. */
interface Comparison {
  streamed: ColumnRef;
  held: ColumnRef;
  orders: number;
}

function comparisonOf(term: Expr, streamedNames: Set<string>): Comparison | undefined {
  if (term.op !== 'call') return undefined;
  if (term.name === 'not') {
    const opposite = comparisonOf(term.args[0], streamedNames);
    return opposite && { ...opposite, orders: ANY_ORDER & ~opposite.orders };
  }
  const [orders, [a, b]] = [definitionOf(term.name).orders?.(term as never), term.args];
  if (orders === undefined || a.op !== 'column' || b.op !== 'column' || !sameKind(a.kind, b.kind)) return undefined;
  if (streamedNames.has(a.name) === streamedNames.has(b.name)) return undefined;
  return streamedNames.has(a.name)
    ? { streamed: a, held: b, orders }
    : { streamed: b, held: a, orders: mirrored(orders) };
}

/** Returns false if a value is NaN already. */
function markNulls(sizes: Int32Array, numbers: Float64Array): boolean {
  for (let row = 0; row < sizes.length; row++) {
    if (Number.isNaN(numbers[row])) return false;
    if (sizes[row] === NULL) numbers[row] = Number.NaN;
  }
  return true;
}

function takeNumbers(numbers: Float64Array, rows: Int32Array): Float64Array {
  const taken = newDoubles(rows.length);
  for (let i = 0; i < rows.length; i++) taken[i] = rows[i] < 0 ? Number.NaN : numbers[rows[i]];
  return taken;
}

const NO_ROWS = new Int32Array(0);
const listsOf = once((_: Batch) => new Map<string, Float64Array | undefined>());

/** With NaN for null. Undefined if the column is not of numbers that can be listed so. */
function listOf(reference: ColumnRef, rows: Batch, warn: Scope['warn']): Float64Array | undefined {
  const lists = listsOf(rows);
  if (lists.has(reference.name)) return lists.get(reference.name);
  const source = rows.heldColumn(reference.name);
  // A cast could fail on a held row that is in no pair, so only what is typed already is listed there.
  if (source && sameKind(source.held.take(NO_ROWS).column(source.name).kind, reference.kind)) {
    const all = listOf({ ...reference, name: source.name }, source.held, warn);
    lists.set(reference.name, all && takeNumbers(all, source.rows));
  } else {
    const column = evaluate(reference, rows, warn);
    const numbers = numbersIn(column);
    lists.set(reference.name, numbers && markNulls(column.sizes, numbers) ? numbers : undefined);
  }
  return lists.get(reference.name);
}

function keepInOrder(pairs: Pairs, own: Float64Array, other: Float64Array, orders: number): number {
  const { distances, measured } = pairs;
  const streamed = pairs.streamed.items;
  const held = pairs.held.items;
  let kept = 0;
  for (let i = 0, { length } = pairs.held; i < length; i++) {
    const row = streamed[i];
    const match = held[i];
    const a = own[row];
    const b = other[match];
    streamed[kept] = row;
    held[kept] = match;
    if (measured) distances[kept] = distances[i];
    kept += +((((+(a < b) * LESS) | (+(a === b) * EQUAL) | (+(a > b) * GREATER)) & orders) !== 0);
  }
  return kept;
}

export class PairFilter {
  private readonly terms: [Expr, Comparison | undefined][];

  /** The condition's functions must be ready. */
  constructor(
    condition: Expr,
    streamedNames: Set<string>,
    private readonly held: Batch,
    private readonly warn: Scope['warn'],
  ) {
    this.terms = conjunctsOf(condition).map((term) => [term, comparisonOf(term, streamedNames)]);
  }

  /** Drops the pairs that fail. `rowsOf` gives those that are left as rows. */
  apply(pairs: Pairs, streamed: Batch, rowsOf: () => Batch): void {
    const { held, warn } = this;
    for (const [term, comparison] of this.terms) {
      if (pairs.held.length === 0) return;
      const other = comparison && listOf(comparison.held, held, warn);
      const own = other && listOf(comparison.streamed, streamed, warn);
      if (own) pairs.cut(keepInOrder(pairs, own, other, comparison.orders));
      else pairs.keep(rowsWhere(evaluate(term, rowsOf(), warn)));
    }
  }
}
