// The candidates for the nearest rows, from the boxes of tree.ts alone. A row is no nearer than the gap to its box, and
// no further than the box's far corner. So once some rows are known to be within a distance, any box beyond it is out.
//
// What is compared grows with the distance: its square on the plane, and its haversine on the sphere.
import { roundedOutward, roundOutward } from './boxes';
import { Address, allocate, intAt, release, report, setInt } from './memory';
import {
  CROWDED,
  found,
  GROUP_BYTES,
  isRecalled,
  itemRows,
  LEVELS,
  laneOf,
  levelCount,
  MOST_CANDIDATES,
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
function apart(siblings: Address, box: Address, far: bool): v128 {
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
function setKeys(keys: Address, group: Address, box: Address): void {
  const upper = i32x4.splat(0x7ffffff8);
  v128.store(keys, v128.or(v128.and(inline.always(apart(group, box, false)), upper), i32x4(0, 1, 2, 3)));
  v128.store(keys, v128.or(v128.and(inline.always(apart(group + 16, box, false)), upper), i32x4(4, 5, 6, 7)), 16);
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

// What is wanted: the `count` nearest rows that are `within` a bound, or if the count is 0, all that are within it.
let count = 0;
let within: f32 = 0;
let sphere = false;
/** How far from 0 an x and a y may be for the bounds to hold. */
let range = f64x2.splat(0);
/** The `count` least far corners that have been seen, in order. */
const BOUNDS = i32(memory.data(MOST_CANDIDATES * 4, 16));

export function setNearness(nearest: i32, bound: f32, onSphere: bool, mostX: f64, mostY: f64): void {
  count = nearest;
  within = bound;
  sphere = onSphere;
  range = f64x2(mostX, mostY);
}

function isInRange(low: v128, high: v128): bool {
  return i64x2.bitmask(f64x2.le(f64x2.pmax(f64x2.abs(low), f64x2.abs(high)), range)) === 3;
}

function clearBounds(): void {
  for (let i = 0; i < count; i++) store<f32>(BOUNDS + i * 4, within);
}

/** A far corner, in the first lane, sinks through the bounds, and the greatest falls off their end. Returns the new greatest. */
function addBound(far: v128): f32 {
  for (let at = BOUNDS, corner = far; at < BOUNDS + count * 4; at += 4) {
    const known = v128.load32_zero(at);
    v128.store32_lane(at, f32x4.pmin(known, corner), 0);
    corner = f32x4.pmax(known, corner);
  }
  return load<f32>(BOUNDS + count * 4 - 4);
}

/**
 * Walks the tree, nearest node first, and lists candidates from `start` on. Returns where they end, or CROWDED. `gaps` has
 * room for the keys of the `most` candidates.
 */
function walk(box: Address, start: i32, most: i32, gaps: Address): i32 {
  clearBounds();
  let limit = limitOf(within);
  let listed = 0;
  let level = levelCount - 1;
  setInt(GROUPS, level, 0);
  setKeys(KEYS + level * 32, intAt(LEVELS, level), box);
  while (level < levelCount) {
    const key = takeLeast(KEYS + level * 32);
    const node = (intAt(GROUPS, level) << 3) | (key & 7);
    if (key > limit) level++;
    else if (level > 0) {
      setInt(GROUPS, --level, node);
      inline.always(setKeys(KEYS + level * 32, intAt(LEVELS, level) + node * GROUP_BYTES, box));
    } else {
      if (listed === most) return CROWDED;
      setInt(found, start + listed, node);
      setInt(gaps, listed++, key);
      if (count > 0) limit = limitOf(addBound(inline.always(apart(laneOf(0, node), box, true))));
    }
  }
  let end = start;
  for (let i = 0; i < listed; i++) {
    setInt(found, end, intAt(itemRows, intAt(found, start + i)));
    end += i32(u32(intAt(gaps, i)) <= limit);
  }
  return end;
}

/** Finds the candidates of each box, and returns for how many there was room. One that is out of range or has over `most` is CROWDED. */
export function searchNear(boxes: Address, queries: i32, most: i32): i32 {
  const rounded = roundOutward(boxes, queries);
  const gaps = allocate(most, 4);
  let query = 0;
  for (let start = 0; query < queries && roomAfter(start) > most; query++) {
    if (isRecalled(query)) continue;
    const holds = isInRange(v128.load(boxes + query * 32), v128.load(boxes + query * 32, 16));
    const end = holds ? walk(rounded + query * 16, start, most, gaps) : CROWDED;
    setInt(ranges, query * 2, start);
    setInt(ranges, query * 2 + 1, end);
    start = max(start, end);
  }
  release(rounded);
  return query;
}

// A cell of cells.ts lists the tree's items that are candidates for its box.

const GATHERED = i32(memory.data(GROUP_BYTES, 16));
const BOX = i32(memory.data(16, 16));

/** Puts the boxes of four items side by side, as siblings are. */
function gather(a: Address, b: Address, c: Address, d: Address): void {
  for (let side = 0; side < GROUP_BYTES; side += 32)
    v128.store(
      GATHERED + side,
      f32x4(load<f32>(a + side), load<f32>(b + side), load<f32>(c + side), load<f32>(d + side)),
    );
}

/** Writes the items of a list that are candidates for a box. Returns how many they are, and reports that unless they are few. */
export function narrowNear(list: Address, size: i32, low: v128, high: v128, out: Address): i32 {
  report(0, size);
  if (!isInRange(low, high)) {
    // Part of a cell may still be in range, but for a point there is no answer.
    memory.copy(out, list, size * 4);
    return i64x2.all_true(f64x2.eq(low, high)) ? -1 : size;
  }
  v128.store(BOX, roundedOutward(low, high));
  clearBounds();
  let bound = all(within);
  for (let i = 0, last = size - 1; i < size; i += 4) {
    const b = laneOf(0, intAt(list, min(i + 1, last)));
    const c = laneOf(0, intAt(list, min(i + 2, last)));
    inline.always(gather(laneOf(0, intAt(list, i)), b, c, laneOf(0, intAt(list, min(i + 3, last)))));
    v128.store(out + i * 4, inline.always(apart(GATHERED, BOX, false)));
    const far = inline.always(apart(GATHERED, BOX, true));
    if (count === 1) bound = f32x4.pmin(bound, far);
    if (count <= 1) continue;
    v128.store(GATHERED, far);
    for (let less = i32x4.bitmask(f32x4.lt(far, bound)) & ((2 << min(3, last - i)) - 1); less !== 0; less &= less - 1)
      bound = all(addBound(v128.load32_zero(GATHERED + ctz(less) * 4)));
  }
  bound = f32x4.pmin(bound, v128.shuffle<f32>(bound, bound, 2, 3, 0, 1));
  const limit = limitOf(min(f32x4.extract_lane(bound, 0), f32x4.extract_lane(bound, 1)));
  let kept = 0;
  for (let i = 0; i < size; i++) {
    const isCandidate = u32(intAt(out, i) & 0x7fffffff) <= limit;
    setInt(out, kept, intAt(list, i));
    kept += i32(isCandidate);
  }
  report(0, kept > 2 * count + 6 ? kept / 4 : 0);
  return kept;
}

export function rowsOfNear(list: Address, size: i32, out: Address): i32 {
  for (let i = 0; i < size; i++) setInt(out, i, intAt(itemRows, intAt(list, i)));
  return size;
}
