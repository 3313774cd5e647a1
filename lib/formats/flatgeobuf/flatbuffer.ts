// FlatBuffers, read in place. Its own library checks no bounds and makes an object for every table.
//
//   buffer = u32 size of the rest, offset of the root table, ...
//   offset = u32 distance forward from itself
//   table  = i32 distance back to its vtable, fields
//   vtable = u16 its size, u16 the table's size, u16 for each slot: its field's place in the table, or 0
//   vector = u32 count, items. A string is a vector of UTF-8.
import { type Bytes, viewOf } from '../../base/bytes.js';
import { BadValue } from '../../base/errors.js';

/** Parts of a buffer may be shared, so a small one could otherwise stand for any amount of data. */
const MOST_GROWTH = 16;

/** One buffer at a time, of those that lie in some bytes. Tables and vectors are positions, and 0 is an absent one. */
export class FlatBuffer {
  readonly view: DataView;
  private start = 0;
  private end = 0;
  private allowance = 0;

  constructor(readonly bytes: Bytes) {
    this.view = viewOf(bytes);
  }

  /** Turns to the buffer at `start`, all of which must be among the bytes. Gives its root table. */
  open(start: number): number {
    this.start = start;
    this.end = start + 4 + this.view.getUint32(start, true);
    this.allowance = (this.end - start) * MOST_GROWTH;
    return this.follow(this.check(start + 4, 4));
  }

  /** Accounts for bytes that are made from the buffer. */
  spend(bytes: number): void {
    this.allowance -= bytes;
    if (this.allowance < 0) throw new BadValue('its offsets lead to the same bytes over and over');
  }

  /** Where a field of `size` bytes lies. */
  field(table: number, slot: number, size: number): number {
    const { view } = this;
    const vtable = this.check(table - view.getInt32(table, true), 4);
    const entry = 4 + slot * 2;
    if (entry >= view.getUint16(vtable, true)) return 0;
    const place = view.getUint16(this.check(vtable + entry, 2), true);
    return place && this.check(table + place, size);
  }

  byte(table: number, slot: number): number {
    const at = this.field(table, slot, 1);
    return at && this.bytes[at];
  }

  table(table: number, slot: number): number {
    const at = this.field(table, slot, 4);
    return at && this.follow(at);
  }

  /** Where the first item of a vector lies. */
  vector(table: number, slot: number, itemBytes: number): number {
    const at = this.table(table, slot);
    return at && this.check(at + 4, this.view.getUint32(at, true) * itemBytes);
  }

  count(vector: number): number {
    return vector && this.view.getUint32(vector - 4, true);
  }

  /** An item of a vector of tables. */
  item(vector: number, index: number): number {
    return this.follow(vector + index * 4);
  }

  string(table: number, slot: number): string {
    const at = this.vector(table, slot, 1);
    this.spend(this.count(at));
    return this.bytes.toString('utf8', at, at + this.count(at));
  }

  private follow(at: number): number {
    return this.check(at + this.view.getUint32(at, true), 4);
  }

  private check(at: number, size: number): number {
    if (at < this.start + 4 || at + size > this.end) throw new BadValue('an offset or a length points outside it');
    return at;
  }
}
