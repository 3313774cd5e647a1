// Decimal numbers read from bytes and written to bytes, with no string in between on the common paths.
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

/** The four characters of each number below 10,000, as a little-endian word. */
const FOURS = new Int32Array(10000);
for (let i = 0; i < 100; i++) {
  const two = 0x3030 + Math.floor(i / 10) + ((i % 10) << 8);
  for (let j = 0; j < 100; j++) {
    FOURS[i * 100 + j] |= two;
    FOURS[j * 100 + i] |= two << 16;
  }
}

/** Writes exactly `count` digits of a value below 2^31, padded with zeros. */
function printDigits(value: number, count: number, out: ByteWriter): void {
  out.reserve(count);
  const { bytes, view, length } = out;
  let rest = value | 0;
  let left = count;
  for (; left >= 4; left -= 4) {
    const upper = (rest / 10000) | 0;
    view.setInt32(length + left - 4, FOURS[rest - upper * 10000], true);
    rest = upper;
  }
  for (let word = FOURS[rest] >> (32 - left * 8), i = 0; i < left; i++, word >>= 8) bytes[length + i] = word;
  out.length += count;
}

function printWhole(value: number, out: ByteWriter): void {
  let count = 1;
  while (value >= POWERS_OF_TEN[count]) count++;
  if (count > 9) {
    const billions = Math.floor(value / 1e9);
    printDigits(billions, count - 9, out);
    printDigits(value - billions * 1e9, 9, out);
  } else printDigits(value, count, out);
}

/** Writes `digits / 10 ** scale` with all its decimals. The digits are below 2^50, and the scale below 10. */
export function printScaled(digits: number, scale: number, out: ByteWriter): void {
  const size = Math.abs(digits);
  const fraction = size % POWERS_OF_TEN[scale];
  if (digits < 0) out.u8(MINUS);
  printWhole((size - fraction) / POWERS_OF_TEN[scale], out);
  if (scale === 0) return;
  out.u8(DOT);
  printDigits(fraction, scale, out);
}

export function printInt64(view: DataView, at: number, out: ByteWriter): void {
  let low = view.getInt32(at, true);
  let high = view.getInt32(at + 4, true);
  if (high < 0) {
    out.u8(MINUS);
    high = ~high + (low === 0 ? 1 : 0);
    low = -low | 0;
  }
  const rough = (high >>> 0) * 2 ** 32 + (low >>> 0);
  if (rough < 2 ** 50) {
    printWhole(rough, out);
    return;
  }
  // The rounded quotient is off by one at most, and the exact low word says which way.
  let billions = Math.floor(rough / 1e9);
  let rest = (low - Math.imul(billions, 1e9)) | 0;
  const carry = rest < 0 ? -1 : rest >= 1e9 ? 1 : 0;
  billions += carry;
  rest -= carry * 1e9;
  printWhole(billions, out);
  printDigits(rest, 9, out);
}

/** Multiplying by this cuts a double into two halves whose products are exact (Dekker). */
const SPLITTER = 2 ** 27 + 1;
/** Far above the rounding of the sums below. */
const DOUBT = 1e-6;

/**
 * Writes a number from 1e-6 up to 1e15 that needs many digits, as computed ones do. It is scaled exactly to 17 digits,
 * and rounded to 15, 16 or 17 of them: the fewest that stay nearer to it than to the next double. Returns false, having
 * written nothing, if that is too close to call.
 */
function printLong(size: number, out: ByteWriter): boolean {
  let decimals = 16;
  while (size * POWERS_OF_TEN[decimals] >= 1e17) decimals--;
  while (size * POWERS_OF_TEN[decimals] < 1e16) decimals++;
  const power = POWERS_OF_TEN[decimals];
  const product = size * power;
  const a = size * SPLITTER - (size * SPLITTER - size);
  const b = power * SPLITTER - (power * SPLITTER - power);
  const error = a * b - product + a * (power - b) + (size - a) * b + (size - a) * (power - b);
  // The scaled value is upper * 1e8 + rest.
  let upper = Math.floor(product / 1e8);
  const rest = product - upper * 1e8 + error;
  // Adding this much rounds to the next double, so what it adds is the distance to that.
  const spacing = size + size * 1.2e-16 - size;
  // Below a power of two, doubles lie closer together than above it.
  if (spacing * 2 ** 52 === size) return false;
  const reach = (spacing / 2) * power;
  let lower = 0;
  for (let step = 100; step >= 1; step /= 10) {
    lower = Math.floor(rest / step + 0.5) * step;
    const gap = Math.abs(lower - rest);
    if (Math.abs(gap - reach) < DOUBT || step / 2 - gap < DOUBT) return false;
    if (gap < reach) break;
  }
  const carry = Math.floor(lower / 1e8);
  upper += carry;
  if (!(upper >= 1e8 && upper < 1e9)) return false;
  // The digits are written one place late, and the few before the point are then moved back.
  const start = out.length;
  out.u8(0);
  for (let zeros = decimals - 16; zeros > 0; zeros--) out.u8(ZERO);
  printDigits(upper, 9, out);
  printDigits(lower - carry * 1e8, 8, out);
  const { bytes } = out;
  const point = start + Math.max(1, 17 - decimals);
  for (let at = start; at < point; at++) bytes[at] = bytes[at + 1];
  bytes[point] = DOT;
  while (bytes[out.length - 1] === ZERO) out.length--;
  if (out.length === point + 1) out.length--;
  return true;
}

/** Writes what `String(value)` would. */
export function printNumber(value: number, out: ByteWriter): void {
  const size = Math.abs(value);
  const scaled = Math.round(size * 1e8);
  if (value < 0) out.u8(MINUS);
  // A decimal of at most 15 digits that rounds to the value is the shortest one that does.
  if (!(size < 1e7 && scaled / 1e8 === size && (size >= 1e-6 || size === 0))) {
    if (!(size > 1e-6 && size < 1e15 && printLong(size, out))) out.ascii(String(size));
    return;
  }
  const whole = Math.floor(size);
  printWhole(whole, out);
  if (whole === size) return;
  out.u8(DOT);
  printDigits(scaled - whole * 1e8, 8, out);
  while (out.bytes[out.length - 1] === ZERO) out.length--;
}
