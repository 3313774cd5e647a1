// Orders: of integers, and of points along a Hilbert curve.
import { Address, allocate, intAt, release, setInt, zeroInts } from './memory';

/** One pass of the sort. `next` comes with the count of each digit. */
function scatter(from: Address, to: Address, count: i32, next: Address, shift: i32, digits: i32): void {
  for (let digit = 0, sum = 0; digit < digits; digit++) {
    const size = intAt(next, digit);
    setInt(next, digit, sum);
    sum += size;
  }
  for (let i = 0; i < count; i++) {
    const pair = load<i64>(from + i * 8);
    const digit = (i32(pair) >>> shift) & (digits - 1);
    const place = intAt(next, digit);
    setInt(next, digit, place + 1);
    store<i64>(to + place * 8, pair);
  }
}

/** Sorts `items` by their unsigned `keys`, stably, a digit of some bits at a time. The keys end up sorted too. */
export function radixSort(keys: Address, items: Address, count: i32): void {
  // A short list is not worth the larger tables.
  const bits = count < 2048 ? 8 : 11;
  const digits = 1 << bits;
  const counts = zeroInts(4 * digits);
  // A key and its item travel as one word, so that a pass has half as many places to write to.
  let from = allocate(count, 8);
  let to = allocate(count, 8);
  for (let i = 0; i < count; i++) {
    const key = intAt(keys, i);
    setInt(from, i * 2, key);
    setInt(from, i * 2 + 1, intAt(items, i));
    for (let shift = 0, table = counts; shift < 32; shift += bits, table += digits * 4) {
      const digit = (key >>> shift) & (digits - 1);
      setInt(table, digit, intAt(table, digit) + 1);
    }
  }
  for (let shift = 0, table = counts; shift < 32; shift += bits, table += digits * 4) {
    scatter(from, to, count, table, shift, digits);
    const sorted = to;
    to = from;
    from = sorted;
  }
  for (let i = 0; i < count; i++) {
    setInt(keys, i, intAt(from, i * 2));
    setInt(items, i, intAt(from, i * 2 + 1));
  }
  release(counts);
}

/** For each of the curve's 4 orientations and each 4 + 4 bits of x and y: 8 bits of position, then the next one. */
const STEPS = i32(memory.data(4 * 256 * 2, 2));

for (let entry = 0; entry < 4 * 256; entry++) {
  let swapped = (entry >> 8) & 1;
  let flipped = entry >> 9;
  let position = 0;
  for (let bit = 3; bit >= 0; bit--) {
    const x = ((entry >> (bit + (swapped ? 0 : 4))) & 1) ^ flipped;
    const y = ((entry >> (bit + (swapped ? 4 : 0))) & 1) ^ flipped;
    position = (position << 2) | ((3 * x) ^ y);
    if (y === 0) {
      swapped ^= 1;
      flipped ^= x;
    }
  }
  store<u16>(STEPS + entry * 2, (position << 2) | (flipped << 1) | swapped);
}

/** The curve is laid over the square that starts at a frame's low corner. This is how many of its 65,536 steps make a unit. */
export function scaleOf(low: v128, high: v128): v128 {
  const half = f64x2.splat(0.5);
  const sides = f64x2.sub(f64x2.mul(high, half), f64x2.mul(low, half));
  return f64x2.splat(32767.5 / max(f64x2.extract_lane(sides, 0), f64x2.extract_lane(sides, 1)));
}

/** The position of a point on the curve, from 0 to 2^32 - 1. One outside the square counts as on its edge, and NaN as last. */
export function hilbert(point: v128, low: v128, scale: v128): u32 {
  const square = i32x4.trunc_sat_f64x2_s_zero(f64x2.pmin(f64x2.splat(65535), f64x2.mul(f64x2.sub(point, low), scale)));
  const x = max(0, i32x4.extract_lane(square, 0));
  const y = max(0, i32x4.extract_lane(square, 1));
  let position = 0;
  let orientation = 0;
  for (let shift = 12; shift >= 0; shift -= 4) {
    const step: i32 = load<u16>(STEPS + ((orientation << 8) | (((x >> shift) & 15) << 4) | ((y >> shift) & 15)) * 2);
    position = (position << 8) | (step >> 2);
    orientation = step & 3;
  }
  return position;
}

/** The positions of points, each an x and a y, on the curve over a box. */
export function hilbertKeys(points: Address, count: i32, frame: Address): Address {
  const keys = allocate(count, 4);
  const low = v128.load(frame);
  const scale = scaleOf(low, v128.load(frame, 16));
  for (let i = 0; i < count; i++) setInt(keys, i, hilbert(v128.load(points + i * 16), low, scale));
  return keys;
}

/** Items that share a key are left in input order when there are no more than this. */
const CROWD = 64;

function sortAlongCurve(points: Address, keys: Address, items: Address, count: i32): void {
  let low = f64x2.splat(f64.POSITIVE_INFINITY);
  let high = f64x2.splat(f64.NEGATIVE_INFINITY);
  for (let i = 0; i < count; i++) {
    const point = v128.load(points + intAt(items, i) * 16);
    low = f64x2.pmin(low, point);
    high = f64x2.pmax(high, point);
  }
  if (!v128.any_true(f64x2.lt(low, high))) return;
  const scale = scaleOf(low, high);
  for (let i = 0; i < count; i++) setInt(keys, i, hilbert(v128.load(points + intAt(items, i) * 16), low, scale));
  radixSort(keys, items, count);
  // A far outlier squeezes everything else into one square of the grid, so a crowded square gets a curve of its own.
  for (let start = 0, end = 1; end <= count; end++) {
    if (end < count && intAt(keys, end) === intAt(keys, start)) continue;
    const size = end - start;
    if (size > CROWD && size < count) sortAlongCurve(points, keys + start * 4, items + start * 4, size);
    start = end;
  }
}

/** The indices of the points, in their order along a Hilbert curve. */
export function hilbertOrder(points: Address, count: i32): Address {
  const order = allocate(count, 4);
  const keys = allocate(count, 4);
  for (let i = 0; i < count; i++) setInt(order, i, i);
  sortAlongCurve(points, keys, order, count);
  release(keys);
  return order;
}
