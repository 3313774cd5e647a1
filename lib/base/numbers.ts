// Decimal numbers read from bytes, with no string in between on the common paths.
import type { Bytes, ByteWriter } from './bytes.js';

const [PLUS, MINUS, DOT, ZERO] = [0x2b, 0x2d, 0x2e, 0x30];
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

/** Where `scanNumber` leaves its value: returning a double from a call would allocate it. */
export const scanned = new Float64Array(1);

/** Reads a number at `start`, correctly rounded, into `scanned[0]`. Returns where it ends, or -1 if there is none. */
export function scanNumber(bytes: Bytes, start: number, end: number): number {
  let at = start;
  if (at >= end) return -1;
  const sign = bytes[at];
  if (sign === MINUS || sign === PLUS) at++;
  const first = at;
  let mantissa = 0;
  for (; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >>> 0 > 9) break;
    mantissa = mantissa * 10 + digit;
  }
  let decimals = 0;
  if (at < end && bytes[at] === DOT) {
    const point = ++at;
    for (; at < end; at++) {
      const digit = bytes[at] - ZERO;
      if (digit >>> 0 > 9) break;
      mantissa = mantissa * 10 + digit;
    }
    decimals = at - point;
    if (at === first + 1) return -1;
  } else if (at === first) return -1;
  if ((at < end && (bytes[at] | 0x20) === 0x65) || mantissa >= 2 ** 53 || decimals > 22) {
    return scanLongNumber(bytes, start, at, end);
  }
  // Both operands are exact, so the one division rounds correctly (Clinger's fast path).
  const value = mantissa / POWERS_OF_TEN[decimals];
  scanned[0] = sign === MINUS ? -value : value;
  return at;
}

function scanLongNumber(bytes: Bytes, start: number, digitsEnd: number, end: number): number {
  let at = digitsEnd;
  if (at < end && (bytes[at] | 0x20) === 0x65) {
    at++;
    if (at < end && (bytes[at] === MINUS || bytes[at] === PLUS)) at++;
    const first = at;
    while (at < end && (bytes[at] - ZERO) >>> 0 <= 9) at++;
    if (at === first) return -1;
  }
  scanned[0] = Number(bytes.toString('latin1', start, at));
  return at;
}

/** The finite number that fills the range, or NaN. */
export function parseNumber(bytes: Bytes, start: number, end: number): number {
  return scanNumber(bytes, start, end) === end && Number.isFinite(scanned[0]) ? scanned[0] : Number.NaN;
}

/** Appends the 64-bit integer that fills the range. Returns false, writing nothing, if it is not one. */
export function parseInt64(bytes: Bytes, start: number, end: number, out: ByteWriter): boolean {
  const negative = bytes[start] === MINUS;
  let at = negative || bytes[start] === PLUS ? start + 1 : start;
  if (at >= end) return false;
  // The value is billions * 1e9 + rest, two parts that doubles hold exactly.
  let billions = 0;
  let rest = 0;
  for (; at < end - 9; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >>> 0 > 9) return false;
    billions = billions * 10 + digit;
  }
  for (; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >>> 0 > 9) return false;
    rest = (rest * 10 + digit) | 0;
  }
  if (billions > 9223372036 || (billions === 9223372036 && rest > (negative ? 854775808 : 854775807))) return false;
  const low = (Math.imul(billions, 1e9) + rest) | 0;
  const high = Math.round((billions * 1e9 + rest - (low >>> 0)) / 2 ** 32) | 0;
  out.i32(negative ? -low : low);
  out.i32(negative ? ~high + (low === 0 ? 1 : 0) : high);
  return true;
}
