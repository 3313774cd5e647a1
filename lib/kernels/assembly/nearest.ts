// The candidates for the nearest rows, from the boxes of tree.ts alone. A row is no nearer than the gap to its box, and
// no further than the box's far corner. So once some rows are known to be within a distance, any box beyond it is out.
//
// What is compared grows with the distance: its square on the plane, and its haversine on the sphere.
import { roundOutward } from './boxes';
import { Address, allocate, intAt, release, setInt } from './memory';
import {
  CROWDED,
  found,
  GROUP_BYTES,
  itemRows,
  LEVELS,
  laneOf,
  levelCount,
  MOST_LEVELS,
  ranges,
  roomAfter,
} from './tree';

/** Far above the errors of float32 and of `sine`. */
const SLACK: f32 = 1e-4;
/** Far above what underflows, and above the distance at which edges on the sphere count as touching. */
const TINY: f32 = 1e-20;
const RADIANS: f32 = 0.017453292;

function all(value: f32): v128 {
  return f32x4.splat(value);
}

/** Of 0 to 90 degrees, by five terms of the series. */
function sine(degrees: v128): v128 {
  const x = f32x4.mul(degrees, all(RADIANS));
  const square = f32x4.mul(x, x);
  let sum = f32x4.sub(f32x4.mul(square, all(1.0 / 362880)), all(1.0 / 5040));
  sum = f32x4.add(f32x4.mul(square, sum), all(1.0 / 120));
  sum = f32x4.sub(f32x4.mul(square, sum), all(1.0 / 6));
  return f32x4.mul(x, f32x4.add(f32x4.mul(square, sum), all(1)));
}

function haversine(degrees: v128): v128 {
  const half = sine(f32x4.mul(f32x4.pmin(degrees, all(180)), all(0.5)));
  return f32x4.mul(half, half);
}

function cosine(latitude: v128): v128 {
  return sine(f32x4.pmax(f32x4.sub(all(90), latitude), all(0)));
}

/** The least distance between a number of one range and a number of another. */
function gap(lowA: v128, highA: v128, lowB: v128, highB: v128): v128 {
  return f32x4.pmax(f32x4.pmax(f32x4.sub(lowA, highB), f32x4.sub(lowB, highA)), all(0));
}

/** The greatest. */
function span(lowA: v128, highA: v128, lowB: v128, highB: v128): v128 {
  return f32x4.pmax(f32x4.sub(highA, lowB), f32x4.sub(highB, lowA));
}

/** Between a box and each of four siblings: the least that their contents can be apart, or if `far` the most. */
function apart(siblings: Address, box: Address, far: bool, sphere: bool): v128 {
  const west = v128.load(siblings);
  const south = v128.load(siblings, 32);
  const east = v128.load(siblings, 64);
  const north = v128.load(siblings, 96);
  const left = v128.load32_splat(box);
  const bottom = v128.load32_splat(box, 4);
  const right = v128.load32_splat(box, 8);
  const top = v128.load32_splat(box, 12);
  let across = far ? span(west, east, left, right) : gap(west, east, left, right);
  const up = far ? span(south, north, bottom, top) : gap(south, north, bottom, top);
  if (!sphere) return f32x4.add(f32x4.mul(across, across), f32x4.mul(up, up));
  const zero = all(0);
  // It may be shorter the other way round the world. That is made a little less than it is, as it rounds coarsely.
  if (!far) across = f32x4.pmin(across, f32x4.pmax(f32x4.sub(all(359.999), span(west, east, left, right)), zero));
  // Meridians are furthest apart where a box comes nearest to the equator, and the other way about.
  const theirs = cosine(far ? gap(south, north, zero, zero) : span(south, north, zero, zero));
  const own = cosine(far ? gap(bottom, top, zero, zero) : span(bottom, top, zero, zero));
  return f32x4.add(haversine(up), f32x4.mul(f32x4.mul(theirs, own), haversine(across)));
}

/**
 * The gaps of a group's nodes, with each one's place in the group for its lowest three bits. Positive floats order as
 * their bits do, so the least of them as integers tells both how near the nearest is and which it is. NaN is the greatest.
 */
function setKeys(keys: Address, group: Address, box: Address, sphere: bool): void {
  const upper = i32x4.splat(0x7ffffff8);
  v128.store(keys, v128.or(v128.and(apart(group, box, false, sphere), upper), i32x4(0, 1, 2, 3)));
  v128.store(keys, v128.or(v128.and(apart(group + 16, box, false, sphere), upper), i32x4(4, 5, 6, 7)), 16);
}

/** Gives the least of the keys, and leaves all bits set in its place. */
function takeLeast(keys: Address): u32 {
  const first = v128.load(keys);
  const second = v128.load(keys, 16);
  let least = i32x4.min_u(first, second);
  least = i32x4.min_u(least, v128.shuffle<i32>(least, least, 2, 3, 0, 1));
  least = i32x4.min_u(least, v128.shuffle<i32>(least, least, 1, 0, 3, 2));
  v128.store(keys, v128.or(first, i32x4.eq(first, least)));
  v128.store(keys, v128.or(second, i32x4.eq(second, least)), 16);
  return i32x4.extract_lane(least, 0);
}

/** The greatest key that a node may have and yet be within a bound. */
function limitOf(bound: f32): u32 {
  return reinterpret<u32>(bound * (1 + SLACK) + TINY) | 7;
}

// For the walk down the tree: the keys of the group that is open on each level, and that group's number.
const KEYS = i32(memory.data(MOST_LEVELS * 32, 16));
const GROUPS = i32(memory.data(MOST_LEVELS * 4, 4));

/**
 * Walks the tree, nearest node first, and lists candidates from `start` on. Returns where they end, or CROWDED. `bounds`
 * has room for the `count` least far corners, and `gaps` for the keys of the `most` candidates.
 */
function walk(
  box: Address,
  count: i32,
  within: f32,
  sphere: bool,
  start: i32,
  most: i32,
  bounds: Address,
  gaps: Address,
): i32 {
  for (let i = 0; i < count; i++) store<f32>(bounds + i * 4, within);
  let limit = limitOf(within);
  let listed = 0;
  let level = levelCount - 1;
  setInt(GROUPS, level, 0);
  setKeys(KEYS + level * 32, intAt(LEVELS, level), box, sphere);
  while (level < levelCount) {
    const key = takeLeast(KEYS + level * 32);
    const node = (intAt(GROUPS, level) << 3) | (key & 7);
    if (key > limit) level++;
    else if (level > 0) {
      setInt(GROUPS, --level, node);
      setKeys(KEYS + level * 32, intAt(LEVELS, level) + node * GROUP_BYTES, box, sphere);
    } else {
      if (listed === most) return CROWDED;
      setInt(found, start + listed, node);
      setInt(gaps, listed++, key);
      if (count === 0) continue;
      // The corner sinks through the sorted list of the least, and the greatest falls off its end.
      let corner = apart(laneOf(0, node), box, true, sphere);
      for (let at = bounds, end = bounds + count * 4; at < end; at += 4) {
        const known = v128.load32_zero(at);
        v128.store32_lane(at, f32x4.pmin(known, corner), 0);
        corner = f32x4.pmax(known, corner);
      }
      limit = limitOf(load<f32>(bounds + count * 4 - 4));
    }
  }
  let end = start;
  for (let i = 0; i < listed; i++) {
    setInt(found, end, intAt(itemRows, intAt(found, start + i)));
    end += i32(u32(intAt(gaps, i)) <= limit);
  }
  return end;
}

/**
 * For each box, finds the rows that can be among the `count` nearest and `within` a bound, or if the count is 0, all that can
 * be within it. Returns for how many boxes there was room. One that is outside `range` or has over `most` is CROWDED.
 */
export function searchNear(
  boxes: Address,
  queries: i32,
  count: i32,
  within: f32,
  sphere: bool,
  most: i32,
  range: Address,
): i32 {
  const rounded = roundOutward(boxes, queries);
  const bounds = allocate(count, 4);
  const gaps = allocate(most, 4);
  let query = 0;
  for (let start = 0; query < queries && roomAfter(start) >= most; query++) {
    const corners = f64x2.pmax(f64x2.abs(v128.load(boxes + query * 32)), f64x2.abs(v128.load(boxes + query * 32, 16)));
    let end = CROWDED;
    if (i64x2.all_true(f64x2.le(corners, v128.load(range)))) {
      end = walk(rounded + query * 16, count, within, sphere, start, most, bounds, gaps);
    }
    setInt(ranges, query * 2, start);
    setInt(ranges, query * 2 + 1, end);
    start = max(start, end);
  }
  release(rounded);
  return query;
}
