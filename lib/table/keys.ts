// The one order of values. A key spells the values of a row so that comparing two keys byte by byte compares the rows,
// and equal keys mean equal values. So sorting, grouping and joining work on bytes, and need not know about types.
//
//   key     for each column, a mark that says whether it is null, and if not, the value
//   number  big-endian, with the sign bit flipped; all the bits of a negative double. NaN is above all, and -0 is 0
//   bytes   themselves, with 0 written as 0 255; then 0 0
//
// In a descending column the value's bits are flipped. No key is the beginning of another.

import { type Address, scratch, Workspace } from '../kernels/workspace.js';
import type { Batch } from './batch.js';
import { cast } from './cast.js';
import { CODECS } from './codecs.js';
import { type Column, columnFrom } from './column.js';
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

/** Keys that have yet to be made, which is best done in the workspace where they are wanted. */
export interface Keys {
  columns: readonly Column[];
  rows: number;
  /** Without it, every column ascends. */
  order?: Directions;
}

function put(space: Workspace, { columns, rows, order = [] }: Keys): Address {
  const kinds = columns.map(({ kind }) => kind);
  return putKeys(space, space.putColumns(columns), kinds, rows, order);
}

/** A key for each row. */
export function encodeKeys(columns: readonly Column[], rows: number, order?: Directions): Column {
  return scratch((space) => columnFrom(BINARY, space.cells(put(space, { columns, rows, order }), rows)));
}

/** Those of a batch that has these fields. */
export function keysIn(batch: Batch, fields: readonly Field[], order: readonly SortKey[]): Keys {
  return {
    columns: order.map(({ name }) => cast(batch.column(name), findField(fields, name))),
    rows: batch.length,
    order,
  };
}

export function keysOf(batch: Batch, fields: readonly Field[], order: readonly SortKey[]): Column {
  return encodeKeys(keysIn(batch, fields, order).columns, batch.length, order);
}

/** The rows in the order of their keys; those with equal keys stay in theirs. */
export function sortedOrder(keys: Column): Int32Array {
  return scratch((space) => space.ints(space.run.sortKeys(space.putColumns([keys]), keys.length), keys.length));
}

/** For each key, twice the number of the sorted `splitters` that are below it, plus 1 if it equals one. */
export function placesAmong(splitters: Column, keys: Keys): Int32Array {
  return scratch((space) => {
    const [own, theirs] = [put(space, keys), space.putColumns([splitters])];
    return space.ints(space.run.placeKeys(own, keys.rows, theirs, splitters.length), keys.rows);
  });
}

/** What a key's bucket and its place in the lists take. */
const ENTRY_BYTES = 32;

/** Numbers distinct keys from 0, in the order in which they come. It takes all that is left of a workspace. */
export class KeyTable {
  size = 0;
  /** About how much memory it has filled. */
  bytes = 0;
  private readonly table: Address;

  constructor(private readonly space = new Workspace()) {
    this.table = space.run.newKeyTable();
    space.run.growKeyTable(this.table, 1, 0);
  }

  /** The numbers in the order of their keys. */
  order(): Int32Array {
    return this.space.frame((space) => space.ints(space.run.sortKeys(this.table, this.size), this.size));
  }

  /** The number of each key, or -1 for one that is not there. */
  find(keys: Keys): Int32Array {
    return this.space.frame((space) =>
      space.ints(space.run.numberKeys(this.table, put(space, keys), keys.rows, false), keys.rows),
    );
  }

  /** Gives the number of each key, and the rows of those that were not there before. */
  add(keys: Keys): { numbers: Int32Array; added: Int32Array } {
    const { space, table } = this;
    const { rows } = keys;
    const { top } = space;
    let made = put(space, keys);
    const bytes = space.now.ints[made / 4 + 3];
    let grown = top;
    if (!space.run.hasRoom(table, rows, bytes)) {
      // The table must lie below the keys, or those could not be freed. It seldom grows.
      space.run.release(top);
      space.run.growKeyTable(table, rows, bytes);
      grown = space.top;
      made = put(space, keys);
    }
    const numbers = space.ints(space.run.numberKeys(table, made, rows, true), rows);
    const added = space.ints(space.result(1), space.result());
    space.run.release(grown);
    this.size += added.length;
    this.bytes += added.length * (ENTRY_BYTES + bytes / Math.max(1, rows));
    return { numbers, added };
  }
}
