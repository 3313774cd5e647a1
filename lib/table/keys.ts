// The one order of values. A key spells the values of a row so that comparing two keys byte by byte compares the rows,
// and equal keys mean equal values. So sorting, grouping and joining work on bytes, and need not know about types.
//
//   key     for each column, a mark that says whether it is null, and if not, the value
//   number  big-endian, with the sign bit flipped; all the bits of a negative double. NaN is above all, and -0 is 0
//   bytes   themselves, with 0 written as 0 255; then 0 0
//
// In a descending column the value's bits are flipped. No key is the beginning of another.

import { ByteWriter } from '../base/bytes.js';
import { IntList } from '../base/integers.js';
import { newInts } from '../base/memory.js';
import { type Address, scratch, type Workspace } from '../kernels/workspace.js';
import type { Batch } from './batch.js';
import { cast } from './cast.js';
import { CODECS } from './codecs.js';
import { Column, columnFrom } from './column.js';
import { precisionOf } from './decimal.js';
import { BINARY, type Field, findField, type Kind } from './schema.js';

export interface SortKey {
  name: string;
  descending?: boolean;
  /** Default: nulls are above all values. */
  nullsFirst?: boolean;
}

/** The types that kernels/assembly/keys.ts has a spelling for, by its numbers. Any other goes by its bytes, which is 0. */
const SPELLINGS: Partial<Record<Kind['type'], number>> = {
  integer: 1,
  timestamp: 1,
  date: 1,
  double: 2,
  decimal: 3,
  boolean: 4,
};

type Directions = readonly Omit<SortKey, 'name'>[];

/** Makes the keys of a table of some kinds that lies in a workspace. */
export function putKeys(space: Workspace, table: Address, kinds: Kind[], rows: number, order: Directions): Address {
  const ways = kinds.flatMap((kind, i) => {
    const { descending = false, nullsFirst = descending } = order[i] ?? {};
    const width = kind.type === 'decimal' ? (precisionOf(kind) > 38 ? 33 : 17) : CODECS[kind.type].width;
    return [SPELLINGS[kind.type] ?? 0, width, +descending + 2 * +nullsFirst];
  });
  return space.run.encodeKeys(table, space.put(new Int32Array(ways)), kinds.length, rows);
}

/** A key for each row. Without an `order`, every column ascends. */
export function encodeKeys(columns: readonly Column[], rows: number, order: Directions = []): Column {
  const kinds = columns.map(({ kind }) => kind);
  return scratch((space) =>
    columnFrom(BINARY, space.cells(putKeys(space, space.putColumns(columns), kinds, rows, order), rows)),
  );
}

/** The keys of a batch that has these fields. */
export function keysOf(batch: Batch, fields: readonly Field[], order: readonly SortKey[]): Column {
  const columns = order.map(({ name }) => cast(batch.column(name), findField(fields, name)));
  return encodeKeys(columns, batch.length, order);
}

/** The rows in the order of their keys; those with equal keys stay in theirs. */
export function sortedOrder(keys: Column): Int32Array {
  return scratch((space) => space.ints(space.run.sortKeys(space.putColumns([keys]), keys.length), keys.length));
}

/** For each key, twice the number of the sorted `splitters` that are below it, plus 1 if it equals one. */
export function placesAmong(splitters: Column, keys: Column): Int32Array {
  return scratch((space) => {
    const [own, theirs] = [space.putColumns([keys]), space.putColumns([splitters])];
    return space.ints(space.run.placeKeys(own, keys.length, theirs, splitters.length), keys.length);
  });
}

/** Numbers distinct keys from 0, in the order in which they come: a hash table with open addressing. */
export class KeyTable {
  private readonly out = new ByteWriter(4096);
  private readonly starts = new IntList();
  private readonly sizes = new IntList();
  /** Pairs of a hash and its key's number, or -1. The top bits of the hash say where to start looking. */
  private buckets = new Int32Array(2 * 64).fill(-1);
  private shift = 31 - 6;

  get size(): number {
    return this.starts.length;
  }

  get bytes(): number {
    return this.out.length + this.size * 8 + this.buckets.byteLength;
  }

  /** The keys by their numbers. */
  keys(): Column {
    return new Column(BINARY, this.out.bytes, this.starts.listed(), this.sizes.listed(), this.out.view);
  }

  /** The number of each key; -1 for one that is not there. With `added`, such a key is added, and its row listed there. */
  numbersOf(keys: Column, added?: IntList): Int32Array {
    const hashes = scratch((space) =>
      space.ints(space.run.hashKeys(space.putColumns([keys]), keys.length), keys.length),
    );
    const numbers = newInts(hashes.length);
    this.guess(hashes, numbers);
    this.correct(keys, hashes, numbers, added);
    return numbers;
  }

  /** The number in the first bucket of each hash, if that has the hash. With no branch, the loads of many rows overlap. */
  private guess(hashes: Int32Array, numbers: Int32Array): void {
    const { buckets, shift } = this;
    for (let row = 0; row < hashes.length; row++) {
      const at = (hashes[row] >>> shift) * 2;
      numbers[row] = buckets[at + 1] | (+(buckets[at] === hashes[row]) - 1);
    }
  }

  private correct(keys: Column, hashes: Int32Array, numbers: Int32Array, added?: IntList): void {
    for (let row = 0; row < hashes.length; row++) {
      if (numbers[row] < 0 || !this.holds(numbers[row], keys, row))
        numbers[row] = this.numberOf(keys, row, hashes[row], added);
    }
  }

  private numberOf(keys: Column, row: number, hash: number, added?: IntList): number {
    const { buckets, size } = this;
    let at = (hash >>> this.shift) * 2;
    while (buckets[at] >= 0 && !(buckets[at] === hash && this.holds(buckets[at + 1], keys, row))) {
      at = (at + 2) & (buckets.length - 1);
    }
    if (buckets[at] >= 0 || !added) return buckets[at + 1];
    buckets[at] = hash;
    buckets[at + 1] = size;
    added.push(row);
    this.starts.push(this.out.length);
    this.sizes.push(keys.sizes[row]);
    this.out.copy(keys.view, keys.starts[row], keys.sizes[row]);
    if (this.size * 4 > buckets.length) this.grow();
    return size;
  }

  private holds(number: number, { view, starts, sizes }: Column, row: number): boolean {
    const own = this.out.view;
    const a = this.starts.items[number];
    const b = starts[row];
    let left = sizes[row];
    if (this.sizes.items[number] !== left) return false;
    for (; left >= 4; left -= 4)
      if (own.getInt32(a + left - 4, true) !== view.getInt32(b + left - 4, true)) return false;
    for (; left > 0; left--) if (own.getUint8(a + left - 1) !== view.getUint8(b + left - 1)) return false;
    return true;
  }

  private grow(): void {
    const old = this.buckets;
    const buckets = new Int32Array(old.length * 2).fill(-1);
    this.shift--;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from] < 0) continue;
      let at = (old[from] >>> this.shift) * 2;
      while (buckets[at] >= 0) at = (at + 2) & (buckets.length - 1);
      buckets[at] = old[from];
      buckets[at + 1] = old[from + 1];
    }
    this.buckets = buckets;
  }
}
