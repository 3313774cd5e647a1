import { type Address, scratch } from '../kernels/workspace.js';
import { type Column, NULL } from './column.js';
import { decimalDigits, smallDigits } from './decimal.js';
import type { Kind } from './schema.js';

/** Orders two cells of one kind, neither null: negative, zero or positive. It is the order that keys.ts spells. */
export type Comparer = (a: Column, i: number, b: Column, j: number) => number;

/** Byte by byte. */
export function compareCells(a: Column, i: number, b: Column, j: number): number {
  const left = a.starts[i];
  const right = b.starts[j];
  for (let k = 0, shared = Math.min(a.sizes[i], b.sizes[j]); k < shared; k++) {
    const difference = a.bytes[left + k] - b.bytes[right + k];
    if (difference !== 0) return difference;
  }
  return a.sizes[i] - b.sizes[j];
}

/** As in PostgreSQL and DuckDB, NaN equals itself and is above every number. */
export function compareNumbers(a: number | bigint, b: number | bigint): number {
  return a < b ? -1 : a > b ? 1 : +Number.isNaN(a) - +Number.isNaN(b);
}

const compareInt64: Comparer = (a, i, b, j) => {
  const left = a.starts[i];
  const right = b.starts[j];
  const high = a.view.getInt32(left + 4, true) - b.view.getInt32(right + 4, true);
  return high !== 0 ? high : a.view.getUint32(left, true) - b.view.getUint32(right, true);
};

const compareDecimals: Comparer = (a, i, b, j) => {
  const left = smallDigits(a.bytes, a.starts[i], a.sizes[i]);
  const right = smallDigits(b.bytes, b.starts[j], b.sizes[j]);
  if (Number.isSafeInteger(left) && Number.isSafeInteger(right)) return left - right;
  return Number(decimalDigits(a.bytes, a.starts[i], a.sizes[i]) - decimalDigits(b.bytes, b.starts[j], b.sizes[j]));
};

const COMPARERS: Partial<Record<Kind['type'], Comparer>> = {
  integer: compareInt64,
  timestamp: compareInt64,
  double: (a, i, b, j) => compareNumbers(a.view.getFloat64(a.starts[i], true), b.view.getFloat64(b.starts[j], true)),
  date: (a, i, b, j) => a.view.getInt32(a.starts[i], true) - b.view.getInt32(b.starts[j], true),
  decimal: compareDecimals,
};

/** Text, and whatever has no order of its own, goes by its bytes. */
export function comparerOf(kind: Kind): Comparer {
  return COMPARERS[kind.type] ?? compareCells;
}

/** How kernels/assembly/extremes.ts is to order cells. Any other type goes by its bytes, which is 0. */
const ORDERS: Partial<Record<Kind['type'], number>> = { date: 1, integer: 2, timestamp: 2, double: 3 };

/** The least and greatest cell of a column that is seen piece by piece. */
export class Extremes {
  nulls = 0;
  /** A NaN was seen, so the extremes say nothing. */
  unordered = false;
  /** Columns of one row, unless only nulls were seen. */
  min: Column | undefined;
  max: Column | undefined;

  /** Only nulls are counted unless its order `matters`. It may have been `put` in the scratch workspace already. */
  add(column: Column, matters = true, put?: Address): void {
    const { kind, length, sizes } = column;
    scratch((space) => {
      const cells = put ?? space.putColumns([column]);
      this.nulls += space.run.countNulls(cells, length);
      if (!matters) return;
      if (kind.type === 'decimal') {
        for (let row = 0; row < length; row++) if (sizes[row] !== NULL) this.offer(column, row);
        return;
      }
      space.run.findExtremes(cells, length, ORDERS[kind.type] ?? 0);
      this.unordered ||= space.result(2) > 0;
      for (const row of [space.result(0), space.result(1)]) if (row >= 0) this.offer(column, row);
    });
  }

  private offer(column: Column, row: number): void {
    const compare = comparerOf(column.kind);
    if (!this.min || compare(column, row, this.min, 0) < 0) this.min = column.take(Int32Array.of(row));
    if (!this.max || compare(column, row, this.max, 0) > 0) this.max = column.take(Int32Array.of(row));
  }

  merge(other: Pick<Extremes, 'min' | 'max' | 'nulls' | 'unordered'>): void {
    if (other.min) this.offer(other.min, 0);
    if (other.max) this.offer(other.max, 0);
    this.nulls += other.nulls;
    this.unordered ||= other.unordered;
  }
}
