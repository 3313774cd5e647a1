// The aggregate functions that every operation has: counts, sums and extremes.
import { ByteWriter } from '../base/bytes.js';
import { GeoshardError } from '../base/errors.js';
import { IntList } from '../base/integers.js';
import { Column, ColumnBuilder, NULL, numberColumn } from '../table/column.js';
import { compareCells } from '../table/compare.js';
import { decimalBytes, decimalDigits, precisionOf, scaleOf } from '../table/decimal.js';
import { encodeKeys } from '../table/keys.js';
import { numbersIn } from '../table/numbers.js';
import { BINARY, DOUBLE, INTEGER, type Kind, settled } from '../table/schema.js';
import { type Accumulator, type Call, call, type Definition, type Expr, labelOf } from './expr.js';

class Count implements Accumulator {
  readonly isExact = true;
  private readonly counts: number[] = [];

  get bytes(): number {
    return this.counts.length * 8;
  }

  grow(slots: number): void {
    while (this.counts.length < slots) this.counts.push(0);
  }

  add(slots: Int32Array, [values]: Column[]): void {
    if (!values && this.counts.length === 1) this.counts[0] += slots.length;
    else for (let row = 0; row < slots.length; row++) if (values?.sizes[row] !== NULL) this.counts[slots[row]]++;
  }

  merge(slots: Int32Array, { view, starts }: Column): void {
    for (let row = 0; row < slots.length; row++) this.counts[slots[row]] += view.getFloat64(starts[row], true);
  }

  states(): Column {
    return numberColumn('double', this.counts);
  }

  results(slots: Int32Array): Column {
    const counts = new Float64Array(slots.length);
    for (let row = 0; row < slots.length; row++) counts[row] = this.counts[slots[row]];
    return numberColumn('integer', counts);
  }
}

/**
 * Doubles carry their rounding error along, so their order hardly matters. Integers and the digits of decimals add up
 * exactly: in a double while that is safe, and beyond it in a bigint.
 *
 *   state = f64 count, f64 sum, f64 error, and the bigint as a decimal's digits if there is one
 */
class Sum implements Accumulator {
  /** Those three numbers for each slot. */
  private readonly totals: number[] = [];
  private readonly large = new Map<number, bigint>();
  private readonly given: Kind;
  private readonly kind: Kind;

  constructor(private readonly aggregate: Call) {
    this.kind = aggregate.kind;
    this.given = aggregate.args[0].kind;
  }

  get isExact(): boolean {
    return this.given.type !== 'double';
  }

  get bytes(): number {
    return this.totals.length * 8 + this.large.size * 80;
  }

  grow(slots: number): void {
    while (this.totals.length < slots * 3) this.totals.push(0);
  }

  private addLarge(slot: number, value: bigint): void {
    this.large.set(slot, (this.large.get(slot) ?? 0n) + value);
  }

  private addNumber(slot: number, value: number): void {
    const { totals } = this;
    const before = totals[slot * 3 + 1];
    const sum = before + value;
    if (this.given.type === 'double') {
      if (Number.isFinite(sum))
        totals[slot * 3 + 2] += Math.abs(before) >= Math.abs(value) ? before - sum + value : value - sum + before;
    } else if (Math.abs(sum) >= 2 ** 53) {
      this.addLarge(slot, BigInt(before) + BigInt(value));
      totals[slot * 3 + 1] = 0;
      return;
    }
    totals[slot * 3 + 1] = sum;
  }

  add(slots: Int32Array, [values]: Column[]): void {
    const numbers = numbersIn(values);
    if (numbers) this.addNumbers(slots, values.sizes, numbers);
    else this.addExactly(slots, values);
  }

  private addNumbers(slots: Int32Array, sizes: Int32Array, numbers: Float64Array): void {
    for (let row = 0; row < slots.length; row++) {
      if (sizes[row] === NULL) continue;
      this.totals[slots[row] * 3]++;
      this.addNumber(slots[row], numbers[row]);
    }
  }

  private addExactly(slots: Int32Array, { kind, bytes, view, starts, sizes }: Column): void {
    for (let row = 0; row < slots.length; row++) {
      if (sizes[row] === NULL) continue;
      this.totals[slots[row] * 3]++;
      const at = starts[row];
      this.addLarge(
        slots[row],
        kind.type === 'decimal' ? decimalDigits(bytes, at, sizes[row]) : view.getBigInt64(at, true),
      );
    }
  }

  merge(slots: Int32Array, { bytes, view, starts, sizes }: Column): void {
    for (let row = 0; row < slots.length; row++) {
      const [slot, at] = [slots[row], starts[row]];
      this.totals[slot * 3] += view.getFloat64(at, true);
      this.totals[slot * 3 + 2] += view.getFloat64(at + 16, true);
      this.addNumber(slot, view.getFloat64(at + 8, true));
      if (sizes[row] > 24) this.addLarge(slot, decimalDigits(bytes, at + 24, sizes[row] - 24));
    }
  }

  states(): Column {
    const { totals } = this;
    const builder = new ColumnBuilder(BINARY, totals.length / 3);
    for (let slot = 0; slot * 3 < totals.length; slot++) {
      for (let i = 0; i < 3; i++) builder.out.f64(totals[slot * 3 + i]);
      if (this.large.has(slot)) builder.out.append(decimalBytes(this.large.get(slot) as bigint));
      builder.end();
    }
    return builder.finish();
  }

  results(slots: Int32Array): Column {
    const { totals, kind, given } = this;
    const builder = new ColumnBuilder(kind, slots.length);
    const { out } = builder;
    const divisor = given.type === 'decimal' ? 10 ** scaleOf(given) : 1;
    for (const slot of slots) {
      const [count, sum, error] = [totals[slot * 3], totals[slot * 3 + 1], totals[slot * 3 + 2]];
      const large = this.large.get(slot);
      if (kind.type === 'double') {
        const total = large === undefined ? sum + error : Number(large + BigInt(sum));
        out.f64(this.aggregate.name === 'avg' ? total / divisor / count : total);
      } else if (kind.type === 'integer' && large === undefined) out.safeInteger(sum);
      else this.writeExact((large ?? 0n) + BigInt(sum), out);
      if (count > 0) builder.end();
      else builder.endNull();
    }
    return builder.finish();
  }

  private writeExact(total: bigint, out: ByteWriter): void {
    const { kind, aggregate } = this;
    const fits =
      kind.type === 'integer'
        ? BigInt.asIntN(64, total) === total
        : String(total).replace('-', '').length <= precisionOf(kind);
    if (!fits) {
      throw new GeoshardError(
        'input',
        `The sum of ${labelOf(aggregate)} is too large for its type, ${kind.type}. Add it up as a double.`,
      );
    }
    if (kind.type === 'integer') out.i64(total);
    else out.append(decimalBytes(total));
  }
}

/**
 * The value whose key is least or greatest, or with a sign of 0 the first. Further arguments are compared before the
 * value itself.
 *
 *   state = i32 size of the key, the key, the value's cell
 */
class Extreme implements Accumulator {
  readonly isExact = true;
  private readonly out = new ByteWriter();
  /** Where each slot's key starts, its size, and the size of the cell that follows it. */
  private readonly starts = new IntList();
  private readonly keySizes = new IntList();
  private readonly cellSizes = new IntList();

  constructor(
    private readonly kind: Kind,
    private readonly sign: number,
  ) {}

  get bytes(): number {
    return this.out.length + this.starts.length * 12;
  }

  grow(slots: number): void {
    while (this.starts.length < slots) {
      this.starts.push(0);
      this.keySizes.push(0);
      this.cellSizes.push(NULL);
    }
  }

  private held(): Column {
    return new Column(BINARY, this.out.bytes, this.starts.items, this.keySizes.items, this.out.view);
  }

  private offer(slots: Int32Array, keys: Column, cells: Column, present: (row: number) => boolean): void {
    const { out } = this;
    const [starts, keySizes, cellSizes] = [this.starts.items, this.keySizes.items, this.cellSizes.items];
    let held = this.held();
    for (let row = 0; row < slots.length; row++) {
      const slot = slots[row];
      if (!present(row) || (cellSizes[slot] !== NULL && compareCells(keys, row, held, slot) * this.sign <= 0)) continue;
      // The new best takes the place of the old where it fits.
      const end = out.length;
      if (keys.sizes[row] + cells.sizes[row] <= keySizes[slot] + cellSizes[slot]) out.length = starts[slot];
      [starts[slot], keySizes[slot], cellSizes[slot]] = [out.length, keys.sizes[row], cells.sizes[row]];
      out.copy(keys.view, keys.starts[row], keys.sizes[row]);
      out.copy(cells.view, cells.starts[row], cells.sizes[row]);
      out.length = Math.max(out.length, end);
      if (held.bytes !== out.bytes) held = this.held();
    }
  }

  add(slots: Int32Array, args: Column[]): void {
    const keys = encodeKeys(this.sign === 0 ? [] : [...args.slice(1), args[0]], slots.length);
    this.offer(slots, keys, args[0], (row) => args[0].sizes[row] !== NULL && args[1]?.sizes[row] !== NULL);
  }

  merge(slots: Int32Array, { bytes, view, starts, sizes }: Column): void {
    const keySizes = starts.map((start, row) => (sizes[row] === NULL ? 0 : view.getInt32(start, true)));
    const keys = new Column(
      BINARY,
      bytes,
      starts.map((start) => start + 4),
      keySizes,
      view,
    );
    const cellStarts = starts.map((start, row) => start + 4 + keySizes[row]);
    const cells = new Column(
      BINARY,
      bytes,
      cellStarts,
      sizes.map((size, row) => size - 4 - keySizes[row]),
      view,
    );
    this.offer(slots, keys, cells, (row) => sizes[row] !== NULL);
  }

  states(): Column {
    const builder = new ColumnBuilder(BINARY, this.starts.length);
    for (const [slot, start] of this.starts.listed().entries()) {
      const [keySize, cellSize] = [this.keySizes.items[slot], this.cellSizes.items[slot]];
      builder.out.i32(keySize);
      builder.out.copy(this.out.view, start, keySize + Math.max(0, cellSize));
      if (cellSize === NULL) builder.endNull();
      else builder.end();
    }
    return builder.finish();
  }

  results(slots: Int32Array): Column {
    const starts = slots.map((slot) => this.starts.items[slot] + this.keySizes.items[slot]);
    const sizes = slots.map((slot) => this.cellSizes.items[slot]);
    return new Column(this.kind, this.out.bytes, starts, sizes, this.out.view);
  }
}

export const AGGREGATES: Record<string, Definition> = {
  count: { about: 'The number of rows, or of values that are not null.', start: () => new Count() },
  sum: { about: 'The sum, which is exact for integers and decimals.', start: (aggregate) => new Sum(aggregate) },
  avg: { about: 'The mean.', start: (aggregate) => new Sum(aggregate) },
  min: { about: 'The least value.', start: ({ kind }) => new Extreme(kind, -1) },
  max: { about: 'The greatest value.', start: ({ kind }) => new Extreme(kind, 1) },
  any_value: { about: 'The first value.', start: ({ kind }) => new Extreme(kind, 0) },
};

/** A call of one of those, with the type of its result. */
export function aggregateCall(name: string, args: Expr[]): Call {
  const given = name === 'count' ? INTEGER : name === 'avg' ? DOUBLE : settled(args[0].kind);
  return call(name, args, { kind: name === 'sum' && given.precision ? { ...given, precision: 38 } : given });
}
