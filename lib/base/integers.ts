// Lists of row numbers and the like.
import { scratch } from '../kernels/workspace.js';
import { newInts } from './memory.js';

/** A growing list of 32-bit integers, reused between searches. */
export class IntList {
  items: Int32Array;
  length = 0;

  constructor(capacity = 16) {
    this.items = new Int32Array(capacity);
  }

  push(value: number): number {
    if (this.length === this.items.length) this.reserve(this.length + 1);
    this.items[this.length++] = value;
    return this.length;
  }

  /** Makes room for so many in all. It may replace `items`. */
  reserve(length: number): void {
    if (length <= this.items.length) return;
    const larger = new Int32Array(length * 2 + 16);
    larger.set(this.items);
    this.items = larger;
  }

  /** The items so far, valid until the list is used again. */
  listed(): Int32Array {
    return this.items.subarray(0, this.length);
  }

  /** For as long as a batch lives. */
  copy(): Int32Array {
    const copy = newInts(this.length);
    copy.set(this.listed());
    return copy;
  }

  drain(): Int32Array {
    const copy = this.items.slice(0, this.length);
    this.length = 0;
    return copy;
  }
}

/** The integers from `start` up to, but without, `end`. */
export function sequence(start: number, end: number): Int32Array {
  const items = new Int32Array(end - start);
  for (let i = 0; i < items.length; i++) items[i] = start + i;
  return items;
}

/** The items at some places. A place of -1 gives -1. */
export function takeInts(items: Int32Array, places: Int32Array): Int32Array {
  const taken = newInts(places.length);
  for (let i = 0; i < places.length; i++) taken[i] = places[i] < 0 ? -1 : items[places[i]];
  return taken;
}

/** Sorts `items` by their `keys`, stably. The keys end up sorted too. */
export function radixSort(keys: Uint32Array, items: Int32Array): void {
  scratch((space) => {
    const [keysAt, itemsAt] = [space.put(keys), space.put(items)];
    space.run.radixSort(keysAt, itemsAt, keys.length);
    const { buffer } = space.now.bytes;
    keys.set(new Uint32Array(buffer, keysAt, keys.length));
    items.set(new Int32Array(buffer, itemsAt, keys.length));
  });
}
