// The accumulators of the aggregates in this folder: one that keeps the values of a group, and one that keeps a few numbers.
import { ByteWriter } from '../../base/bytes.js';
import { IntList, sequence } from '../../base/integers.js';
import { MB } from '../../base/limits.js';
import { Column, ColumnBuilder, NULL, totalSize } from '../../table/column.js';
import { compareCells } from '../../table/compare.js';
import { encodeKeys, type SortKey } from '../../table/keys.js';
import { BINARY } from '../../table/schema.js';
import type { Accumulator, Call } from '../expr.js';
import { blaming, columnOfResults, readerOf, writeGeometry } from './rowwise.js';

/** The settings of an aggregate. With ORDER BY, its last arguments are the keys. */
export type Gathering = { order?: Omit<SortKey, 'name'>[] } | undefined;

export interface Gatherer {
  /** The result for a group that has values, or else null. */
  finish(values: Column): unknown;
  /** Geometries that can stand for these, so that fewer are kept. */
  reduce?(values: Column): Parameters<typeof writeGeometry>[0][];
  /** To reduce them makes no difference to the result, not even by rounding. */
  isExact?: boolean;
  /** It must not be emptied before its task has ended, however much it holds. */
  wholeSplits?: boolean;
}

/** States that are being merged are reduced whenever they have doubled, from this size on. */
const REDUCE_BYTES = 32 * MB;

/** A few small values cost less to pass on than to reduce. */
const FEW_BYTES = 1024;

/** The first run of each slot, and the next after each run in its slot, or -1. */
interface Chains {
  firsts: Int32Array;
  nexts: Int32Array;
}

function link(owners: Int32Array, { firsts, nexts }: Chains): void {
  for (let run = owners.length - 1; run >= 0; run--) {
    nexts[run] = firsts[owners[run]];
    firsts[owners[run]] = run;
  }
}

/**
 * Keeps every value.
 *
 *   state = for each value: i32 size of its key, i32 size of its cell, the key, the cell
 */
export class Gather implements Accumulator {
  private out = new ByteWriter();
  /** A run is some values of one slot that lie together in `out`. It ends where the next starts. */
  private readonly runSlots = new IntList();
  private readonly runStarts = new IntList();
  private slots = 0;
  private reduceAt = REDUCE_BYTES;
  private finalChains: Chains | undefined;

  constructor(
    private readonly call: Call<Gathering>,
    private readonly name: string,
    private readonly gatherer: Gatherer,
  ) {}

  get isExact(): boolean {
    return !this.gatherer.reduce || this.gatherer.isExact === true;
  }

  get bytes(): number {
    return this.gatherer.wholeSplits ? 0 : this.out.length + this.runSlots.length * 8;
  }

  grow(slots: number): void {
    this.slots = slots;
  }

  private turnTo(slot: number): void {
    if (this.runSlots.length > 0 && this.runSlots.items[this.runSlots.length - 1] === slot) return;
    this.runSlots.push(slot);
    this.runStarts.push(this.out.length);
  }

  add(slots: Int32Array, args: Column[]): void {
    const { out } = this;
    const [{ view, starts, sizes }] = args;
    const order = this.call.settings?.order;
    const keys = order && encodeKeys(args.slice(-order.length), slots.length, order);
    for (let row = 0; row < slots.length; row++) {
      if (sizes[row] === NULL) continue;
      this.turnTo(slots[row]);
      out.i32(keys ? keys.sizes[row] : 0);
      out.i32(sizes[row]);
      if (keys) out.copy(keys.view, keys.starts[row], keys.sizes[row]);
      out.copy(view, starts[row], sizes[row]);
    }
  }

  merge(slots: Int32Array, { view, starts, sizes }: Column): void {
    for (let row = 0; row < slots.length; row++) {
      this.turnTo(slots[row]);
      this.out.copy(view, starts[row], sizes[row]);
    }
    if (!this.gatherer.reduce || this.gatherer.wholeSplits || this.out.length < this.reduceAt) return;
    const reduced = this.states();
    this.out = new ByteWriter();
    this.runSlots.length = this.runStarts.length = 0;
    this.reduceAt = Math.max(REDUCE_BYTES, totalSize(reduced) * 2);
    this.merge(sequence(0, this.slots), reduced);
  }

  private chains(): Chains {
    const chains = { firsts: new Int32Array(this.slots).fill(-1), nexts: new Int32Array(this.runSlots.length) };
    link(this.runSlots.listed(), chains);
    return chains;
  }

  private endOf(run: number): number {
    return run + 1 < this.runStarts.length ? this.runStarts.items[run + 1] : this.out.length;
  }

  private readonly listed = [new IntList(), new IntList(), new IntList(), new IntList()];

  /** In order. They are valid until the next call. */
  private valuesIn({ firsts, nexts }: Chains, slot: number): Column {
    const { bytes, view } = this.out;
    const [keyStarts, keySizes, starts, sizes] = this.listed;
    const ordered = this.call.settings?.order !== undefined;
    for (const list of this.listed) list.length = 0;
    for (let run = firsts[slot]; run >= 0; run = nexts[run]) {
      for (let at = this.runStarts.items[run]; at < this.endOf(run); ) {
        const keySize = view.getInt32(at, true);
        const size = view.getInt32(at + 4, true);
        if (ordered) keyStarts.push(at + 8);
        if (ordered) keySizes.push(keySize);
        starts.push(at + 8 + keySize);
        sizes.push(size);
        at += 8 + keySize + size;
      }
    }
    const values = new Column(this.call.args[0].kind, bytes, starts.listed(), sizes.listed(), view);
    if (!ordered) return values;
    const keys = new Column(BINARY, bytes, keyStarts.listed(), keySizes.listed(), view);
    return values.take(sequence(0, values.length).sort((i, j) => compareCells(keys, i, keys, j) || i - j));
  }

  private writeState(chains: Chains, slot: number, out: ByteWriter): void {
    const { firsts, nexts } = chains;
    const { reduce } = this.gatherer;
    const starts = this.runStarts.items;
    let size = 0;
    for (let run = firsts[slot]; run >= 0; run = nexts[run]) size += this.endOf(run) - starts[run];
    if (!reduce || size < FEW_BYTES) {
      for (let run = firsts[slot]; run >= 0; run = nexts[run])
        out.copy(this.out.view, starts[run], this.endOf(run) - starts[run]);
      return;
    }
    for (const geometry of reduce(this.valuesIn(chains, slot))) {
      out.safeInteger(0);
      const start = out.length;
      writeGeometry(geometry, out);
      out.view.setInt32(start - 4, out.length - start, true);
    }
  }

  states(): Column {
    const chains = this.chains();
    const builder = new ColumnBuilder(
      BINARY,
      this.slots,
      this.gatherer.reduce ? Math.min(this.out.length, this.slots * FEW_BYTES) : this.out.length,
    );
    blaming(this.name, () => {
      for (let slot = 0; slot < this.slots; slot++) {
        this.writeState(chains, slot, builder.out);
        builder.end();
      }
    });
    return builder.finish();
  }

  results(slots: Int32Array): Column {
    this.finalChains ??= this.chains();
    const chains = this.finalChains;
    return columnOfResults(this.call.kind, slots.length, this.name, (row) => {
      const values = this.valuesIn(chains, slots[row]);
      return values.length > 0 ? this.gatherer.finish(values) : null;
    });
  }
}

export interface Folder<Value> {
  /** The numbers of a group that has no values. */
  empty: number[];
  /** Those of a group that has only this one. */
  of(value: Value): number[];
  /** Changes the numbers that start at `at` to take in another group's. */
  combine(totals: number[], at: number, other: number[]): void;
  finish(numbers: number[]): unknown;
}

/** Keeps a few doubles for each group, which are also its state. */
export class Fold<Value> implements Accumulator {
  readonly isExact = false;
  private readonly totals: number[] = [];
  private readonly width: number;

  constructor(
    private readonly call: Call,
    private readonly folder: Folder<Value>,
  ) {
    this.width = folder.empty.length;
  }

  get bytes(): number {
    return this.totals.length * 8;
  }

  grow(slots: number): void {
    while (this.totals.length < slots * this.width) this.totals.push(...this.folder.empty);
  }

  add(slots: Int32Array, [values]: Column[]): void {
    const read = readerOf(values, values.kind.type);
    for (let row = 0; row < slots.length; row++) {
      if (values.sizes[row] !== NULL)
        this.folder.combine(this.totals, slots[row] * this.width, this.folder.of(read(row) as Value));
    }
  }

  merge(slots: Int32Array, { view, starts }: Column): void {
    for (let row = 0; row < slots.length; row++) {
      const other = this.folder.empty.map((_, i) => view.getFloat64(starts[row] + i * 8, true));
      this.folder.combine(this.totals, slots[row] * this.width, other);
    }
  }

  states(): Column {
    const builder = new ColumnBuilder(BINARY, this.totals.length / this.width);
    for (const [i, total] of this.totals.entries()) {
      builder.out.f64(total);
      if ((i + 1) % this.width === 0) builder.end();
    }
    return builder.finish();
  }

  results(slots: Int32Array): Column {
    const { totals, width } = this;
    return columnOfResults(this.call.kind, slots.length, this.call.name, (row) =>
      this.folder.finish(totals.slice(slots[row] * width, (slots[row] + 1) * width)),
    );
  }
}
