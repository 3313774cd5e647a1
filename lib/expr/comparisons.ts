// Comparing, looking up in a list, and LIKE: on rows, and on the least and greatest value of a block.
//
// Dates in CSV stay text, so text that spells a time is compared as that time wherever the other side spells one too.

import { compareBytes, utf8 } from '../base/bytes.js';
import { newInts, once } from '../base/memory.js';
import { type Column, NULL } from '../table/column.js';
import { compareNumbers, comparerOf } from '../table/compare.js';
import { numbersIn } from '../table/numbers.js';
import { sameKind } from '../table/schema.js';
import { formatDate } from '../table/time.js';
import { columnOfValues } from '../table/values.js';
import {
  type Call,
  columnOfCells,
  type Definition,
  EITHER,
  type Expr,
  labelOf,
  MAY_BE_FALSE,
  MAY_BE_TRUE,
  printValue,
  type Scope,
  type Summary,
  valueOfLiteral,
} from './expr.js';
import { Instant, readInstant, spelledInstant, standsForNoTime } from './instants.js';
import { likeMatcher } from './like.js';
import { comparerAcross } from './order.js';
import { statisticsOf, truths, truthsOf } from './truth.js';

/** A comparison is the set of orders that it accepts, as bits. */
export const [LESS, EQUAL, GREATER, ANY_ORDER] = [1, 2, 4, 7];
const OPERATORS = ['never', '<', '=', '<=', '>', '<>', '>=', 'always'];

/** The bit for what a comparer returned. None for NaN, which stands for unknown. */
function orderOf(difference: number): number {
  return difference < 0 ? LESS : difference > 0 ? GREATER : difference === 0 ? EQUAL : 0;
}

/** The orders that hold of b and a when these hold of a and b. */
export const mirrored = (orders: number): number =>
  (orders & EQUAL) | (orders & LESS ? GREATER : 0) | (orders & GREATER ? LESS : 0);

const [MIN, MAX] = [0, 1];
const cellInstant = new Instant();

/**
 * The outcomes of a test of a column, which `judge` tells from two rows: its least and greatest value, each null if it is
 * not known. Bytes that are not UTF-8 lose their order when they are spelled.
 */
function byBounds(
  arg: Expr,
  summary: Summary,
  judge: (bounds: Column) => [mayBeTrue: boolean, mayBeFalse: boolean],
): number {
  const found = statisticsOf(arg, summary);
  if (!found) return EITHER;
  const [min, max, nulls, rows] = found;
  if (nulls >= rows) return 0;
  const spellings = [min, max].map((bound) => (bound?.includes('\ufffd') ? null : bound));
  const [mayBeTrue, mayBeFalse] = judge(columnOfValues({ ...arg.kind, name: '' }, spellings, () => {}));
  return (mayBeTrue ? MAY_BE_TRUE : 0) | (mayBeFalse ? MAY_BE_FALSE : 0);
}

/**
 * Text is bounded in byte order, which is the order of the local dates. An offset is less than a day, so only text
 * dated beyond the days next to the instant is surely on one side of it. The literal's own spelling lies within those
 * days, so the answer also holds for cells that are not instants. Dates with slashes or points sort after all those
 * of their year that have dashes, and need not be in order among themselves.
 */
function ordersAround({ seconds }: Instant, bounds: Column): number {
  const day = Math.floor(seconds / 86_400);
  const [first, beyond] = [formatDate(day - 1), formatDate(day + 2)];
  const [min, max] = [bounds.text(MIN), bounds.text(MAX)];
  // Years with a sign sort out of order, and dates that end with the year must be read to be reported.
  if (!min || !max || ![min, max, first, beyond].every((bound) => /^\d{4}[-/.]/.test(bound))) return ANY_ORDER;
  const dashesOnly = min[4] === '-' && max.startsWith(min.slice(0, 5));
  if (dashesOnly ? min >= beyond : min.slice(0, 4) > beyond.slice(0, 4)) return GREATER;
  return max < first ? LESS : ANY_ORDER;
}

/** The orders that cells within the bounds may have against one value of their type. */
function possibleOrders(bounds: Column, values: Column, i: number): number {
  const instant = spelledInstant(values, i);
  if (instant) return /^\d{4}-/.test(values.text(i) ?? '') ? ordersAround(instant, bounds) : ANY_ORDER;
  const compare = comparerOf(values.kind);
  const low = bounds.sizes[MIN] === NULL ? -1 : compare(bounds, MIN, values, i);
  const high = bounds.sizes[MAX] === NULL ? 1 : compare(bounds, MAX, values, i);
  return (low < 0 ? LESS : 0) | (low <= 0 && high >= 0 ? EQUAL : 0) | (high > 0 ? GREATER : 0);
}

/** The second argument, if it is a literal of the first one's type. */
function constantOf({ args: [left, right] }: Call): Column | undefined {
  return right.op === 'literal' && right.cell !== null && sameKind(left.kind, right.kind)
    ? valueOfLiteral(right)
    : undefined;
}

/** The right side has one number for all the rows if its `step` is 0. */
function markOrders(left: Float64Array, right: Float64Array, step: number, orders: number, marks: Int32Array): void {
  for (let row = 0; row < marks.length; row++) {
    const a = left[row];
    const b = right[row * step];
    // Which way it falls cannot be predicted, so it takes no branch unless there is a NaN.
    const order = (+(a < b) * LESS) | (+(a === b) * EQUAL) | (+(a > b) * GREATER);
    marks[row] = +(((order || orderOf(compareNumbers(a, b))) & orders) !== 0);
  }
}

/** Compares cells of one kind with others or with one other, if they are numbers that doubles hold. */
export function compareAsNumbers(cells: Column, orders: number, others: Column): Column | undefined {
  const right = sameKind(cells.kind, others.kind) ? numbersIn(others) : undefined;
  const left = right && numbersIn(cells);
  if (!left) return undefined;
  const [marks, isEach] = [newInts(cells.length), others.length === cells.length];
  markOrders(left, right, +isEach, orders, marks);
  return truthsOf(marks, isEach ? [cells, others] : [cells]);
}

function compareWithValue(cells: Column, orders: number, value: Column, label: string): Column {
  const compare = comparerOf(value.kind);
  const instant = spelledInstant(value, 0);
  return truths(cells.length, (row) => {
    if (cells.sizes[row] === NULL) return null;
    const isInstant = instant && readInstant(cells, row, cellInstant);
    if (instant && !isInstant && standsForNoTime(cells, row, label)) return null;
    return (orderOf(isInstant ? cellInstant.compare(instant) : compare(cells, row, value, 0)) & orders) !== 0;
  });
}

/** Throws for the dates in a text column that cannot be compared with those of another column. */
function checkDates(cells: Column, label: string): void {
  for (let row = 0; cells.kind.type === 'text' && row < cells.length; row++) {
    if (cells.sizes[row] !== NULL && !readInstant(cells, row, cellInstant)) standsForNoTime(cells, row, label);
  }
}

function compareRows(call: Call<number>, { evaluate }: Scope): Column {
  const { args, settings: orders } = call;
  const value = constantOf(call);
  const [left, right] = [evaluate(args[0]), value ?? evaluate(args[1])];
  const quick = compareAsNumbers(left, orders, right);
  if (quick) return quick;
  if (value) return compareWithValue(left, orders, value, labelOf(args[0]));
  if (left.kind.type !== right.kind.type || (orders !== EQUAL && orders !== (LESS | GREATER))) {
    checkDates(left, labelOf(args[0]));
    checkDates(right, labelOf(args[1]));
  }
  const compare = comparerAcross(args[0].kind, args[1].kind);
  return truths(left.length, (row) => {
    const order = left.sizes[row] === NULL || right.sizes[row] === NULL ? 0 : orderOf(compare(left, row, right, row));
    return order === 0 ? null : (order & orders) !== 0;
  });
}

const compare: Definition<number> = {
  about: 'Whether the first value stands in one of some orders to the second.',
  run: compareRows,
  orders: ({ settings }) => settings,
  outcomes(call, summary) {
    const value = constantOf(call);
    if (!value) return call.args.every((arg) => byBounds(arg, summary, () => [true, true])) ? EITHER : 0;
    return byBounds(call.args[0], summary, (bounds) => {
      const possible = possibleOrders(bounds, value, 0);
      return [(possible & call.settings) !== 0, (possible & ~call.settings) !== 0];
    });
  },
  print: ([left, right], { settings }) => `${left} ${OPERATORS[settings]} ${right}`,
};

/** A binary search of `count` sorted items. */
function isAmong(count: number, compareWith: (item: number) => number): boolean {
  for (let low = 0, high = count; low < high; ) {
    const middle = (low + high) >>> 1;
    const order = compareWith(middle);
    if (order === 0) return true;
    if (order < 0) high = middle;
    else low = middle + 1;
  }
  return false;
}

const listOf = once(({ args, settings }: Call<string[]>) => {
  const given = columnOfCells(args[0].kind, settings);
  const order = comparerOf(given.kind);
  const sorted = Int32Array.from(settings, (_, i) => i).sort((i, j) => order(given, i, given, j));
  const instants = settings.flatMap((_, i) => spelledInstant(given, i) ?? []).sort((a, b) => a.compare(b));
  return { values: given.take(sorted), instants, order };
});

const isIn: Definition<string[]> = {
  about:
    'Whether the value is one of a list of cells. Where it is null but a second argument is not, it is none of them.',
  run(call, { evaluate }) {
    const [cells, given = cells] = call.args.map((arg) => evaluate(arg));
    const { values, instants, order } = listOf(call);
    const quick = values.length === 1 && given === cells && compareAsNumbers(cells, EQUAL, values);
    if (quick) return quick;
    const label = labelOf(call);
    let row = 0;
    const byValue = (i: number): number => order(cells, row, values, i);
    const byInstant = (i: number): number => cellInstant.compare(instants[i]);
    return truths(cells.length, (next) => {
      row = next;
      if (cells.sizes[row] === NULL) return given.sizes[row] === NULL ? null : false;
      if (instants.length > 0 && readInstant(cells, row, cellInstant)) return isAmong(instants.length, byInstant);
      if (instants.length > 0) standsForNoTime(cells, row, label);
      return isAmong(values.length, byValue);
    });
  },
  outcomes: (call, summary) =>
    byBounds(call.args[0], summary, (bounds) => {
      const orders = call.settings.map((_, i) => possibleOrders(bounds, listOf(call).values, i));
      return [orders.some((it) => it & EQUAL), orders.every((it) => it !== EQUAL)];
    }),
  print([value], call) {
    const list = call.settings.slice(0, 8).map((_, i) => printValue(listOf(call).values, i));
    return list.length === 1
      ? `${value} = ${list}`
      : `${value} IN (${list.join(', ')}${call.settings.length > 8 ? ', …' : ''})`;
  },
};

const matcherOf = once(({ settings }: Call<string>) => likeMatcher(settings));

const like: Definition<string> = {
  about: 'Whether the whole text matches a pattern.',
  run(call, { evaluate }) {
    const { bytes, starts, sizes } = evaluate(call.args[0]);
    const matches = matcherOf(call);
    return truths(sizes.length, (row) =>
      sizes[row] === NULL ? null : matches(bytes, starts[row], starts[row] + sizes[row]),
    );
  },
  outcomes: ({ args, settings: pattern }, summary) =>
    byBounds(args[0], summary, (bounds) => {
      const [start] = pattern.split(/[%_]/, 1);
      const prefix = utf8(start);
      const against = (row: number, unknown: number): number =>
        bounds.sizes[row] === NULL ? unknown : compareBytes(bounds.cell(row).subarray(0, prefix.length), prefix);
      const [low, high] = [against(MIN, -1), against(MAX, 1)];
      return [low <= 0 && high >= 0, !(low === 0 && high === 0 && pattern === `${start}%`)];
    }),
  print: ([value], { settings }) => `${value} LIKE '${settings.replaceAll("'", "''")}'`,
};

export const COMPARISONS: Record<string, Definition> = { compare, in: isIn, like };
