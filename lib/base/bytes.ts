import { host } from '#host';
import type { Bytes } from '../host/bytes.js';
import { GeoshardError } from './errors.js';
import { formatBytes, LIMITS } from './limits.js';
import { newBytes } from './memory.js';

export type { Bytes };

/** Cleared memory of its own. */
export const zeroBytes = (size: number): Bytes => host.bytesIn(new ArrayBuffer(size));
export const NO_BYTES: Bytes = zeroBytes(0);

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** Bytes that crossed a thread boundary arrive as a plain Uint8Array. */
export const asBuffer = host.asBytes;
export const concatBytes = host.concat;
export const compareBytes = host.compare;
export const { copyOf, crc32, isUtf8, utf8Length } = host;

export const bytesOf = (...values: number[]): Bytes => copyOf(values);
export const equalBytes = (a: Uint8Array, b: Uint8Array): boolean => compareBytes(a, b) === 0;

// From text, and back to it. `Bytes.toString(encoding, start, end)` decodes a part.
export const utf8 = (text: string): Bytes => host.encode(text, 'utf8');
export const latin1 = (text: string): Bytes => host.encode(text, 'latin1');
export const bytesOfHex = (hex: string): Bytes => host.encode(hex, 'hex');
export const textOf = (bytes: Uint8Array): string => asBuffer(bytes).toString();
export const hexOf = (bytes: Uint8Array): string => asBuffer(bytes).toString('hex');

/** Copies a cell. Most are short, and for those a call into the runtime costs more than the loop. */
export function copyBytes(from: DataView, start: number, size: number, to: DataView, at: number): void {
  if (size < 4) {
    for (let i = 0; i < size; i++) to.setUint8(at + i, from.getUint8(start + i));
  } else if (size <= 256) {
    const last = size - 4;
    for (let i = 0; i < last; i += 4) to.setInt32(at + i, from.getInt32(start + i, true), true);
    // The last word overlaps the one before it, which saves a loop over the remainder.
    to.setInt32(at + last, from.getInt32(start + last, true), true);
  } else {
    new Uint8Array(to.buffer, to.byteOffset + at, size).set(new Uint8Array(from.buffer, from.byteOffset + start, size));
  }
}

/** As 64 bits, without making a bigint. */
export function setSafeInteger(view: DataView, at: number, value: number): void {
  view.setInt32(at, value, true);
  view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
}

/** A growing buffer of little-endian values. */
export class ByteWriter {
  bytes: Bytes;
  view: DataView;
  length = 0;

  /** It starts with so many bytes of room, or in the given memory. */
  constructor(room: number | Bytes = 256) {
    this.bytes = typeof room === 'number' ? newBytes(room) : room;
    this.view = viewOf(this.bytes);
  }

  /** Makes room for `size` more bytes. It may replace `bytes` and `view`. */
  reserve(size: number): void {
    if (this.length + size > this.bytes.length) this.grow(this.length + size);
  }

  private grow(needed: number): void {
    if (needed > LIMITS.residentBytes) {
      const limit = formatBytes(LIMITS.residentBytes);
      throw new GeoshardError('unsupported', `More than ${limit} of rows would have to be held in memory at once.`);
    }
    const larger = host.allocate(Math.min(LIMITS.residentBytes, Math.max(needed, this.bytes.length * 2)));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.view = viewOf(larger);
  }

  u8(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  /** Signed or unsigned: the low 32 bits are written. */
  i32(value: number): void {
    this.reserve(4);
    this.view.setInt32(this.length, value, true);
    this.length += 4;
  }

  i64(value: bigint): void {
    this.reserve(8);
    this.view.setBigInt64(this.length, value, true);
    this.length += 8;
  }

  safeInteger(value: number): void {
    this.reserve(8);
    setSafeInteger(this.view, this.length, value);
    this.length += 8;
  }

  /** Seven bits to a byte, the lowest first. The value is a safe integer, and not negative. */
  varint(value: number): void {
    this.reserve(8);
    let rest = value;
    for (; rest > 127; rest = Math.floor(rest / 128)) this.bytes[this.length++] = (rest & 127) | 128;
    this.bytes[this.length++] = rest;
  }

  f64(value: number): void {
    this.reserve(8);
    this.view.setFloat64(this.length, value, true);
    this.length += 8;
  }

  copy(from: DataView, start: number, size: number): void {
    this.reserve(size);
    copyBytes(from, start, size, this.view, this.length);
    this.length += size;
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  ascii(text: string): void {
    this.reserve(text.length);
    const { bytes, length } = this;
    for (let i = 0; i < text.length; i++) bytes[length + i] = text.charCodeAt(i);
    this.length += text.length;
  }

  utf8(text: string): void {
    this.reserve(text.length > 4096 ? utf8Length(text) : text.length * 3);
    this.length += this.bytes.write(text, this.length);
  }

  /** What has been written, valid until the writer is used again. */
  written(): Bytes {
    return this.bytes.subarray(0, this.length);
  }

  /** Empties the writer into a buffer of exactly that size, fit to keep or to send to another thread. */
  drain(): Bytes {
    const copy = host.allocate(this.length);
    this.bytes.copy(copy, 0, 0, this.length);
    this.length = 0;
    return copy;
  }
}
