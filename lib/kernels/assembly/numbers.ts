// Decimal numbers from text, rounded as `Number()` rounds them.
import { Address, allocate, byteAt, Cells, NULL, report, setInt, UNREAD } from './memory';

/** The caller's `Number()`, for the rare spelling that the arithmetic here cannot be sure of. */
declare function numberOf(start: Address, end: Address): f64;

const PLUS = 0x2b;
const MINUS = 0x2d;
const DOT = 0x2e;
const ZERO = 0x30;
const LETTER_E = 0x65;

/** All that a double holds exactly. */
const POWERS_OF_TEN = memory.data<f64>([
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
  1e21, 1e22,
]);

function powerOfTen(power: i32): f64 {
  return load<f64>(POWERS_OF_TEN + (power << 3));
}

function isDigit(byte: i32): bool {
  return u32(byte - ZERO) <= 9;
}

/** The values of 16 characters as digits. Any other character is above 9. */
function digitsAt(at: Address): v128 {
  return i8x16.sub(v128.load(at), i8x16.splat(i8(ZERO)));
}

/** A bit for each of the 16 that is no digit or is not among the first `size`, and all the bits above those. */
function nonDigits(digits: v128, size: i32): i32 {
  return i8x16.bitmask(i8x16.gt_u(digits, i8x16.splat(9))) | (-1 << min(size, 16));
}

/** The integer that `count` digits spell. Those from `gap` on lie one place further, after a decimal point. */
function valueOfDigits(digits: v128, count: i32, gap: i32): i64 {
  // A shuffle moves them to the end of the vector. Its negative indices give the leading zeros.
  const places = i8x16.add(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), i8x16.splat(i8(count - 16)));
  const aligned = i8x16.swizzle(digits, i8x16.sub(places, i8x16.gt_s(places, i8x16.splat(i8(gap - 1)))));
  // Neighbours join into numbers of two digits, then four, then eight.
  const twos = i16x8.shr_u(i16x8.mul(aligned, i16x8.splat(10 * 256 + 1)), 8);
  const fours = i32x4.dot_i16x8_s(twos, i16x8(100, 1, 100, 1, 100, 1, 100, 1));
  const eights = i32x4.dot_i16x8_s(i16x8.narrow_i32x4_u(fours, fours), i16x8(10000, 1, 10000, 1, 10000, 1, 10000, 1));
  return i64(i32x4.extract_lane(eights, 0)) * 100000000 + i32x4.extract_lane(eights, 1);
}

/** Where the number that was scanned last ends, or 0 if there was none. */
export let numberEnd: Address = 0;

/** The number that begins at `start`, which is not past `end`. It may be infinite. */
export function scanNumber(start: Address, end: Address): f64 {
  const sign = start < end ? byteAt(start) : 0;
  const first = start + (i32(sign === MINUS) | i32(sign === PLUS));
  const digits = digitsAt(first);
  const others = nonDigits(digits, end - first);
  const whole = ctz(others);
  const point = i32(byteAt(first + whole) === DOT) & i32(first + whole < end);
  const length = ctz(others & (others - point));
  numberEnd = first + length;
  if (length > 15 || length === point || (byteAt(numberEnd) | 0x20) === LETTER_E) {
    return scanLongNumber(first, end) * (sign === MINUS ? -1 : 1);
  }
  // Both operands are exact, so the one division rounds correctly (Clinger's fast path).
  const value = f64(valueOfDigits(digits, length - point, whole)) / powerOfTen(length - whole - point);
  return reinterpret<f64>(reinterpret<i64>(value) | (i64(sign === MINUS) << 63));
}

/** Any number without its sign, a character at a time. */
function scanLongNumber(first: Address, end: Address): f64 {
  let at = first;
  let mantissa: u64 = 0;
  let significant = 0;
  let point: Address = 0;
  for (; at < end; at++) {
    const byte = byteAt(at);
    if (isDigit(byte)) {
      mantissa = mantissa * 10 + u64(byte - ZERO);
      significant += i32(significant > 0 || byte > ZERO);
    } else if (byte === DOT && point === 0) point = at + 1;
    else break;
  }
  numberEnd = 0;
  if (at - first === i32(point > 0)) return 0;
  let power = point > 0 ? point - at : 0;
  let exponent = 0;
  if (at < end && (byteAt(at) | 0x20) === LETTER_E) {
    const sign = ++at < end ? byteAt(at) : 0;
    if (sign === MINUS || sign === PLUS) at++;
    const digits = at;
    for (; at < end && isDigit(byteAt(at)); at++) exponent = min(exponent * 10 + byteAt(at) - ZERO, 1000);
    if (at === digits) return 0;
    power += sign === MINUS ? -exponent : exponent;
  }
  numberEnd = at;
  if (significant > 19 || exponent === 1000 || abs(power) > 22) return numberOf(first, at);
  if (mantissa < u64(1) << 53)
    return power < 0 ? f64(mantissa) / powerOfTen(-power) : f64(mantissa) * powerOfTen(power);
  const quotient = power < 0 ? divideLong(mantissa, powerOfTen(-power)) : 0;
  return quotient > 0 ? quotient : numberOf(first, at);
}

/** The upper 26 bits of a double. Products of such halves are exact (Dekker). */
function upperHalf(value: f64): f64 {
  const spread = value * 134217729;
  return spread - (spread - value);
}

/** Divides an integer that has too many digits for a double. Returns 0 if the rounding is too close to call. */
function divideLong(dividend: u64, divisor: f64): f64 {
  const rounded = f64(dividend);
  const quotient = rounded / divisor;
  const product = quotient * divisor;
  const a = upperHalf(quotient);
  const b = upperHalf(divisor);
  const error = a * b - product + a * (divisor - b) + (quotient - a) * b + (quotient - a) * (divisor - b);
  // What the quotient misses, from the exact remainder and from what rounding took off the dividend.
  const rest = (rounded - product - error + f64(i64(dividend - u64(rounded)))) / divisor;
  const value = quotient + rest * (1 - 1e-9);
  return value === quotient + rest * (1 + 1e-9) ? value : 0;
}

// A plain number has no spaces, plus or leading zero, so that it is spelled again as it was. These are its kinds.
const NOT_PLAIN = 0;
/** Up to 15 digits, which a double holds too. */
const SHORT_INTEGER = 1;
/** From 17 digits up to the most that 64 bits hold, and so more than a double keeps. */
const LONG_INTEGER = 2;
/** Up to 15 characters with a point between digits. */
const SHORT_DECIMAL = 4;

/** Of the last cell that was found to be a plain integer. */
let integer: i64 = 0;

function plainKind(start: Address, size: i32): i32 {
  const negative = i32(byteAt(start) === MINUS);
  const first = start + negative;
  const length = size - negative;
  const digits = digitsAt(first);
  const others = nonDigits(digits, length);
  const whole = ctz(others);
  if (whole === 0 || (byteAt(first) === ZERO && whole > 1) || length === 16 || length > 19) return NOT_PLAIN;
  if (whole < min(length, 16)) {
    const isDecimal = byteAt(first + whole) === DOT && whole < length - 1 && ctz(others & (others - 1)) === length;
    return isDecimal && size <= 15 ? SHORT_DECIMAL : NOT_PLAIN;
  }
  let value = valueOfDigits(digits, whole, 16);
  for (let at = first + 16; at < start + size; at++) {
    if (!isDigit(byteAt(at))) return NOT_PLAIN;
    value = value * 10 + (byteAt(at) - ZERO);
  }
  integer = negative ? -value : value;
  // Nineteen digits are below 2^64, so a value that is too large has wrapped into the sign.
  return value < 0 ? NOT_PLAIN : length > 16 ? LONG_INTEGER : SHORT_INTEGER;
}

/** Lists the rows whose text is not a plain number. Reports how many they are, and the union of the others' kinds. */
export function findPlainNumbers(text: Cells, rows: i32): Address {
  const odd = allocate(rows, 4);
  let count = 0;
  let kinds = 0;
  for (let row = 0; row < rows; row++) {
    if (text.size(row) <= 0) continue;
    const kind = plainKind(text.start(row), text.size(row));
    kinds |= kind;
    if (kind === NOT_PLAIN) setInt(odd, count++, row);
  }
  report(0, count);
  report(1, kinds);
  return odd;
}

/**
 * Text as 64-bit integers or as `doubles`, which must be plain if they are to be `lossless`. A row's value lies at 8 times
 * its number. Reports how many cells are UNREAD.
 */
export function parseNumbers(text: Cells, rows: i32, doubles: bool, lossless: bool): Cells {
  const numbers = Cells.of(rows);
  const out = allocate(rows, 8);
  let unread = 0;
  for (let row = 0; row < rows; row++) {
    const start = text.start(row);
    const size = text.size(row);
    let read = false;
    if (size > 0 && !doubles) {
      read = (plainKind(start, size) & (SHORT_INTEGER | LONG_INTEGER)) !== 0;
      store<i64>(out + row * 8, integer);
    } else if (size > 0 && (!lossless || (plainKind(start, size) & (SHORT_INTEGER | SHORT_DECIMAL)) !== 0)) {
      const value = scanNumber(start, start + size);
      read = numberEnd === start + size && isFinite(value);
      store<f64>(out + row * 8, value);
    }
    if (!read) store<i64>(out + row * 8, 0);
    numbers.set(row, row * 8, read ? 8 : size === NULL ? NULL : UNREAD);
    unread += i32(!read && size !== NULL);
  }
  numbers.bytes = out;
  numbers.total = rows * 8;
  report(0, unread);
  return numbers;
}
