// Numbers as decimal digits. Each function returns where its digits end, and may spoil up to 32 bytes after them.
import { Address, allocate, byteAt, copy, release } from './memory';

/** Writes the caller's `String()` of a double that the arithmetic here does not reach, and returns how long that is. */
declare function spellNumber(value: f64, out: Address): i32;

const MINUS = 0x2d;
const DOT = 0x2e;
const ZERO = 0x30;
const ZEROS: u64 = 0x3030303030303030;
/** 0.000000 */
const ZERO_POINT: u64 = 0x3030303030302e30;

/** Eight digits of a value below 10^8, the first in the lowest byte, as numbers from 0 to 9. */
function eightDigits(value: u64): u64 {
  // Each step divides all the parts of the word at once, by a multiplication and a shift.
  const fours = (value / 10000) | ((value % 10000) << 32);
  const hundreds = ((fours * 10486) >> 20) & 0x7f0000007f;
  const twos = hundreds | ((fours - hundreds * 100) << 16);
  const tens = ((twos * 103) >> 10) & 0x000f000f000f000f;
  return tens | ((twos - tens * 10) << 8);
}

function printUnsigned(value: u64, out: Address): Address {
  const upper = value / 100000000;
  const digits = eightDigits(value - upper * 100000000);
  const at = upper > 0 ? printUnsigned(upper, out) : out;
  const zeros = upper > 0 ? 0 : min(7, i32(ctz(digits)) >> 3);
  store<u64>(at, (digits | ZEROS) >> (zeros * 8));
  return at + 8 - zeros;
}

export function printInteger(value: i64, out: Address): Address {
  store<u8>(out, MINUS);
  return printUnsigned(value < 0 ? -value : value, out + i32(value < 0));
}

/** The digits of a big-endian integer of any size, in two's complement, without its sign. They come by long division. */
function printMagnitude(start: Address, size: i32, out: Address): Address {
  const sign = -(byteAt(start) >> 7);
  if (size <= 8) return printUnsigned(abs(bswap<i64>(load<i64>(start)) >> (64 - size * 8)), out);
  const rest = allocate(size, 4);
  for (let i = size - 1, carry = -sign; i >= 0; i--, carry >>= 8) {
    carry += (byteAt(start + i) ^ sign) & 255;
    store<u8>(rest + i, carry);
  }
  // A byte makes fewer than three digits, and they are found from the last on.
  const end = rest + size * 4;
  let first = end;
  for (let left = 1; left !== 0; ) {
    let remainder = 0;
    left = 0;
    for (let at = rest; at < rest + size; at++) {
      const part = remainder * 256 + byteAt(at);
      store<u8>(at, part / 10);
      left |= part / 10;
      remainder = part % 10;
    }
    store<u8>(--first, ZERO + remainder);
  }
  release(rest);
  return copy(first, end - first, out);
}

/** A decimal's cell, with `scale` of its digits after the point. If `trimmed`, that is without any last zeros. */
export function printDecimal(start: Address, size: i32, scale: i32, trimmed: bool, out: Address): Address {
  store<u8>(out, MINUS);
  const first = out + (byteAt(start) >> 7);
  const count = printMagnitude(start, size, first) - first;
  if (scale === 0) return first + count;
  const point = first + max(1, count - scale);
  let end = point + 1 + scale;
  for (let i = 1; i <= scale; i++) store<u8>(end - i, i <= count ? byteAt(first + count - i) : ZERO);
  if (count <= scale) store<u8>(first, ZERO);
  store<u8>(point, DOT);
  while (trimmed && byteAt(end - 1) === ZERO) end--;
  return end - i32(end === point + 1);
}

const MOST_DECIMALS = 22;
const POWERS_OF_FIVE = i32(memory.data((MOST_DECIMALS + 1) * 8, 8));

for (let i = 0, power: u64 = 1; i <= MOST_DECIMALS; i++, power *= 5) store<u64>(POWERS_OF_FIVE + i * 8, power);

/** The upper 64 bits of a product of two values below 2^62. */
function upperProduct(a: u64, b: u64): u64 {
  const middle = (a >> 32) * u64(u32(b)) + u64(u32(a)) * (b >> 32) + ((u64(u32(a)) * u64(u32(b))) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32);
}

/**
 * The 16 or 17 digits of mantissa / 2^bits, with `decimals` of them after the point, that have the most last zeros and yet
 * are nearer to it than to any other double. The decimals are so many that doubles lie from 1 up to 10 last digits apart.
 * So one multiple of 10 at most is near enough, and failing that the nearest digits are. The arithmetic is exact.
 */
function shortestDigits(mantissa: u64, bits: i32, decimals: i32): u64 {
  // Half the way to the next double. The unit of it and of `fraction` is 2^-shift of a last digit.
  const reach = load<u64>(POWERS_OF_FIVE + decimals * 8);
  const shift = u64(bits - decimals + 1);
  const low = mantissa * 2 * reach;
  const digits = (upperProduct(mantissa * 2, reach) << (64 - shift)) | (low >> shift);
  const one = u64(1) << shift;
  const fraction = low & (one - 1);
  const last = digits % 10;
  const below = last * one + fraction;
  // Below a power of two, doubles lie half as far apart.
  const isDown = below << u64(mantissa === u64(1) << 52) < reach;
  const nearest = digits + u64(fraction + (digits & 1) > one >> 1);
  return select(digits - last, select(digits - last + 10, nearest, 10 * one - below < reach), isDown);
}

/** As JavaScript's `String()` has it. */
export function printDouble(value: f64, out: Address): Address {
  const size = abs(value);
  if (size < 1e15 && size === floor(size)) return printInteger(i64(value), out);
  if (!(size >= 1e-6 && size < 1e15)) return out + spellNumber(value, out);
  const bits = 1075 - i32(reinterpret<u64>(size) >> 52);
  // 2^bits has this many digits.
  const decimals = ((bits * 78913) >> 18) + 1;
  const shortest = shortestDigits((reinterpret<u64>(size) & ((u64(1) << 52) - 1)) | (u64(1) << 52), bits, decimals);
  // They are made 17: one, and then a vector of the others.
  const isShort = i32(shortest < 10000000000000000);
  const digits = select(shortest * 10, shortest, isShort);
  const upper = u32(digits / 100000000);
  const middle = eightDigits(upper % 100000000);
  const lower = eightDigits(digits - u64(upper) * 100000000);
  const others = i64x2(middle | ZEROS, lower | ZEROS);
  const count = select(17 - (i32(clz(lower)) >> 3), 9 - (i32(clz(middle)) >> 3), lower !== 0);
  const wholes = 17 - isShort - decimals;
  store<u8>(out, MINUS);
  const start = out + i32(value < 0);
  store<u64>(start, ZERO_POINT);
  const first = select(start, start + 2 - wholes, wholes > 0);
  store<u8>(first, ZERO + upper / 100000000);
  v128.store(first + 1, others);
  if (wholes <= 0) return first + count;
  store<u8>(first + wholes, DOT);
  v128.store(
    first + wholes + 1,
    i8x16.swizzle(
      others,
      i8x16.add(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), i8x16.splat(i8(wholes - 1))),
    ),
  );
  return first + count + 1;
}
