// Memory for hot paths, where a fresh buffer costs more than the work that fills it.
import { host } from '#host';
import type { Bytes } from '../host/bytes.js';
import { KB } from './limits.js';

const SLAB_BYTES = 256 * KB;
let slab: ArrayBufferLike = new ArrayBuffer(0);
let slabUsed = SLAB_BYTES;

/**
 * Room for values that live about as long as a batch. Small ones are cut from a slab, because a buffer of their own
 * costs more than filling it. Sending one to another thread would copy the whole slab.
 */
function allocate(bytes: number): { buffer: ArrayBufferLike; at: number } {
  if (bytes > SLAB_BYTES / 8) return { buffer: host.allocate(bytes).buffer, at: 0 };
  if (slabUsed + bytes >= SLAB_BYTES) {
    slab = host.allocate(SLAB_BYTES).buffer;
    slabUsed = 0;
  }
  const at = slabUsed;
  slabUsed += (bytes + 7) & ~7;
  return { buffer: slab, at };
}

/** Not cleared. */
export function newInts(length: number): Int32Array {
  const { buffer, at } = allocate(length * 4);
  return new Int32Array(buffer, at, length);
}

/** Not cleared. */
export function newDoubles(length: number): Float64Array {
  const { buffer, at } = allocate(length * 8);
  return new Float64Array(buffer, at, length);
}

/** Not cleared. */
export function newBytes(length: number): Bytes {
  const { buffer, at } = allocate(length);
  return host.bytesIn(buffer, at, length);
}

/** Does the work for an object once, however often it is asked for. The object must not change. */
export function once<K extends object, V>(make: (key: K) => V): (key: K) => V {
  const made = new WeakMap<K, V>();
  return (key) => {
    const known = made.get(key);
    if (known !== undefined || made.has(key)) return known as V;
    const value = make(key);
    made.set(key, value);
    return value;
  };
}

const allSpares: unknown[][] = [];

/**
 * A list for large things that one task is done with and the next will want. A fresh one costs a page fault for every 4 KB,
 * and every 64 MB of them a full garbage collection.
 */
export function spares<T>(): T[] {
  const list: T[] = [];
  allSpares.push(list);
  return list;
}

/** For when a run has ended, or a thread turns to another kind of task. */
export function dropSpares(): void {
  for (const list of allSpares) list.length = 0;
}

const spareBuffers = spares<ArrayBufferLike>();

/** At least this much memory, not cleared. */
export function borrow(bytes: number): Bytes {
  const fitting = spareBuffers.findIndex(({ byteLength }) => byteLength >= bytes);
  // With some to spare, since the next to borrow it will want about as much.
  return fitting >= 0 ? host.bytesIn(spareBuffers.splice(fitting, 1)[0]) : host.allocate(Math.ceil(bytes * 1.125));
}

/** Nothing may read the borrowed memory afterwards. */
export function giveBack({ buffer }: Bytes): void {
  // A task may hold two at once: the rows that it reads, and those that it spills. The smaller is offered first.
  spareBuffers.push(buffer);
  spareBuffers.sort((a, b) => a.byteLength - b.byteLength).splice(0, spareBuffers.length - 2);
}
