// Settles the candidates of tree.ts where a row of the layer is a polygon, and a point or a whole box lies inside or
// outside it. What is on a border, or too near one for floating point to tell, is left to the caller's exact test.
//
// A polygon is fetched when it is first needed. Its edges are sorted into horizontal stripes, so that a ray towards +x
// meets only those of one. A large one also gets a raster, which spares most rays.

import { Address, allocate, byteAt, check, intAt, release, report, result, setInt, stackTop, zeroInts } from './memory';
import { hasGaps } from './outlines';
import {
  INSIDE,
  markEdge,
  NO_RASTER,
  newRaster,
  OUTSIDE,
  paint,
  pixelOf,
  placeOfPixel,
  UNKNOWN,
  UNSURE,
} from './rasters';
import { CAPACITY, found, isRecalled, itemRows, laneOf, ranges, repeats } from './tree';
import { strideOf } from './wkb';

/** Puts a row's MBR, the size of its WKB and the WKB into new memory. Returns 0 if it is not of the kind that the workspace is for. */
export declare function fetchShape(row: i32): Address;

/** A box that would have to be tested against more is left unsure. */
const MOST_ENTRIES = 4096;
/** In place of a row's index: it can have none. */
export const NONE = i32.MIN_VALUE;
/** With fewer edges, a raster would be larger than the polygon, and no quicker. */
const RASTER_EDGES = 32;

@unmanaged
class Index {
  ymin: f64;
  stripeScale: f64;
  stripes: i32;
  /** The size of a vertex. */
  stride: i32;
  /** Where each stripe's entries start, and then where the last end. */
  starts: Address;
  /** Twice the address of an edge's first vertex, plus 1 if it is the first of its part of a multipolygon. */
  entries: Address;
  raster: Address;

  /** Of two ys. It never decreases as y grows, whatever the rounding. So an edge is found wherever its points are. */
  stripesOf(ys: v128): v128 {
    const scaled = f64x2.mul(f64x2.sub(ys, f64x2.splat(this.ymin)), f64x2.splat(this.stripeScale));
    return i32x4.max_s(
      i32x4.min_s(i32x4.trunc_sat_f64x2_s_zero(scaled), i32x4.splat(this.stripes - 1)),
      i32x4.splat(0),
    );
  }

  stripeOf(y: f64): i32 {
    return i32x4.extract_lane(this.stripesOf(f64x2.splat(y)), 0);
  }
}

/** The thousands of the type of a polygon that was fetched. */
export function dimsOf(box: Address): i32 {
  return i32(load<u32>(box + 36, 1) / 1000) & 3;
}

/** Lists the edges of a polygon that was fetched, as `entries` has them, and then a 0. Reports how many they are. */
export function listEdges(box: Address): Address {
  const wkb = box + 36;
  const end = wkb + load<i32>(box, 32);
  const stride = strideOf(dimsOf(box));
  const edges = allocate((end - wkb) / 16 + 1, 4);
  let count = 0;
  for (let at = load<u32>(wkb, 1) % 1000 === 6 ? wkb + 9 : wkb; at < end; ) {
    let rings = load<u32>(at, 5);
    let isFirst = 1;
    for (at += 9; rings > 0; rings--) {
      const size = i64(load<u32>(at)) * stride;
      check(at + 4 + size <= end, 'a geometry is malformed');
      const ringEnd = at + 4 + i32(size);
      for (at += 4; at + stride < ringEnd; at += stride, isFirst = 0) setInt(edges, count++, (at << 1) | isFirst);
      at = ringEnd;
    }
  }
  setInt(edges, count, 0);
  report(0, count);
  return edges;
}

function addStripes(index: Index, edges: Address, count: i32, height: f64): void {
  const stride = index.stride;
  let rise: f64 = 0;
  for (let i = 0; i < count; i++) {
    const at = intAt(edges, i) >>> 1;
    rise += abs(load<f64>(at + stride, 8) - load<f64>(at, 8));
  }
  // A ray crosses so many edges on average, and with this many stripes an edge lies in one or two.
  const stripes = max(1, i32((0.75 * count) / max(rise / height, 2)));
  index.stripes = stripes;
  index.stripeScale = stripes / height;
  // For each edge its first stripe and its last. It adds 1 to the size of the first, and takes it off again after the last.
  const spans = allocate(count, 8);
  const starts = zeroInts(stripes + 3);
  for (let i = 0; i < count; i++) {
    const at = intAt(edges, i) >>> 1;
    const ends = index.stripesOf(v128.shuffle<f64>(v128.load(at), v128.load(at + stride), 1, 3));
    const swapped = v128.shuffle<i32>(ends, ends, 1, 0, 2, 3);
    const first = i32x4.extract_lane(i32x4.min_s(ends, swapped), 0);
    const last = i32x4.extract_lane(i32x4.max_s(ends, swapped), 0);
    setInt(spans, i * 2, first);
    setInt(spans, i * 2 + 1, last);
    setInt(starts, first + 2, intAt(starts, first + 2) + 1);
    setInt(starts, last + 3, intAt(starts, last + 3) - 1);
  }
  for (let stripe = 2, size = 0, sum = 0; stripe <= stripes + 1; stripe++) {
    size += intAt(starts, stripe);
    sum += size;
    setInt(starts, stripe, sum);
  }
  // The start of each stripe lies one place late, so that filling the stripe makes it the start of the next.
  const entries = allocate(intAt(starts, stripes + 1), 4);
  const lastParts = zeroInts(stripes);
  for (let i = 0, part = 0; i < count; i++) {
    const at = intAt(edges, i) >>> 1;
    part += intAt(edges, i) & 1;
    for (let stripe = intAt(spans, i * 2); stripe <= intAt(spans, i * 2 + 1); stripe++) {
      const place = intAt(starts, stripe + 1);
      setInt(starts, stripe + 1, place + 1);
      setInt(entries, place, (at << 1) | i32(intAt(lastParts, stripe) !== part));
      setInt(lastParts, stripe, part);
    }
  }
  // They move down over the list of edges, which is done with.
  memory.copy(edges, starts, lastParts - starts);
  release(edges + lastParts - starts);
  index.starts = edges;
  index.entries = edges + entries - starts;
}

/** Whether a polygon is far from what would overflow or vanish. */
function isOfUsualSize(box: Address): bool {
  const width = load<f64>(box, 16) - load<f64>(box);
  const height = load<f64>(box, 24) - load<f64>(box, 8);
  return min(width, height) > 1e-100 && max(width, height) < 1e100;
}

function indexOf(row: i32): Address {
  const box = fetchShape(row);
  if (box === 0 || !isOfUsualSize(box)) return NONE;
  const height = load<f64>(box, 24) - load<f64>(box, 8);
  const index = changetype<Index>(allocate(1, offsetof<Index>()));
  index.ymin = load<f64>(box, 8);
  index.stride = strideOf(dimsOf(box));
  index.raster = load<i32>(box, 32) > RASTER_EDGES * index.stride ? newRaster(box) : NO_RASTER;
  const edges = listEdges(box);
  const count = result(0);
  for (let i = 0; i < count && index.raster !== NO_RASTER; i++) {
    const at = intAt(edges, i) >>> 1;
    markEdge(index.raster, v128.load(at), v128.load(at + index.stride));
  }
  addStripes(index, edges, count, height);
  return changetype<Address>(index);
}

/** Whether an edge's MBR meets a box. */
export function isNear(a: v128, b: v128, low: v128, high: v128): bool {
  return i64x2.bitmask(v128.and(f64x2.le(f64x2.pmin(a, b), high), f64x2.ge(f64x2.pmax(a, b), low))) === 3;
}

/** 1 if a point is left of the line from a to b, -1 if it is right, and 0 if rounding could have decided that. */
export function sideOf(a: v128, b: v128, point: v128): i32 {
  const toPoint = f64x2.sub(point, a);
  const products = f64x2.mul(f64x2.sub(b, a), v128.shuffle<f64>(toPoint, toPoint, 1, 0));
  const first = f64x2.extract_lane(products, 0);
  const second = f64x2.extract_lane(products, 1);
  const error = 1e-15 * (abs(first) + abs(second)) + 1e-290;
  return i32(first - second > error) - i32(second - first > error);
}

/** 1 if a ray from a point towards +x crosses an edge and 0 if not, or -1 if the point may be on it. */
export function crossings(a: v128, b: v128, point: v128): i32 {
  // Bit 0 is set for an end that is right of the point, and bit 1 for one above it.
  const aBeyond = i64x2.bitmask(f64x2.gt(a, point));
  const bBeyond = i64x2.bitmask(f64x2.gt(b, point));
  let isRight = aBeyond;
  if (isNear(a, b, point, point)) {
    const side = sideOf(a, b, point);
    if (side === 0) return -1;
    isRight = i32(side > 0 === bBeyond > 1);
  }
  // An edge holds its lower end and not its upper, so a ray through a vertex counts it rightly.
  return ((aBeyond ^ bBeyond) >> 1) & isRight;
}

let edgesTested: f64 = 0;

/** How many edges rays have been tested against. */
export function rayWork(): f64 {
  return edgesTested;
}

/** The even-odd rule holds within each part, and a point is inside if any part holds it, so they may overlap. */
function placeAmong(entries: Address, count: i32, stride: i32, point: v128): i32 {
  edgesTested += count;
  let inside = 0;
  let odd = 0;
  for (let at = entries; at < entries + count * 4; at += 4) {
    const entry = load<i32>(at);
    inside |= odd & entry;
    odd &= ~entry;
    const crossed = inline.always(crossings(v128.load(entry >>> 1), v128.load((entry >>> 1) + stride), point));
    if (crossed < 0) return UNSURE;
    odd ^= crossed;
  }
  return inside | odd ? INSIDE : OUTSIDE;
}

function castRay(index: Index, point: v128): i32 {
  const stripe = index.stripeOf(f64x2.extract_lane(point, 1));
  const first = intAt(index.starts, stripe);
  return placeAmong(index.entries + first * 4, intAt(index.starts, stripe + 1) - first, index.stride, point);
}

/** By all the edges of a row, which is not kept. */
function placeInRow(row: i32, point: v128): i32 {
  const top = stackTop();
  const box = fetchShape(row);
  const edges = box !== 0 && isOfUsualSize(box) ? listEdges(box) : 0;
  const place = edges !== 0 ? placeAmong(edges, result(0), strideOf(dimsOf(box)), point) : UNSURE;
  release(top);
  return place;
}

/** A point and a polygon whose place is being found. */
@unmanaged
class Test {
  index: Index;
  point: Address;
  /** Where it is in `found`. */
  candidate: i32;
  raster: Address;
  /** What its ray is tested against. */
  entries: Address;
  count: i32;
}

/** So few that what is fetched for them stays in the cache. */
const AT_ONCE = 128;
const TESTS = i32(memory.data(AT_ONCE * offsetof<Test>(), 4));

/** For each candidate in `found`, its place. */
const PLACES = i32(memory.data(CAPACITY, 4));

function testAt(i: i32): Test {
  return changetype<Test>(TESTS + i * i32(offsetof<Test>()));
}

/**
 * Writes the place of each test to `PLACES`. Polygons lie all over memory, and each load depends on the one before. So all tests
 * take one step at a time, in loops with no branch to mispredict, and the processor waits for many loads at once.
 */
function runTests(count: i32): void {
  let rays = 0;
  for (let i = 0; i < count; i++) testAt(i).raster = testAt(i).index.raster;
  for (let i = 0; i < count; i++) {
    const test = testAt(i);
    const place = placeOfPixel(test.raster, pixelOf(test.raster, v128.load(test.point)));
    store<u8>(PLACES + test.candidate, place);
    // Those that need a ray move to the front. One vector has the four fields that are set so far.
    v128.store(changetype<Address>(testAt(rays)), v128.load(changetype<Address>(test)));
    rays += i32(place === UNKNOWN) | i32(place === UNSURE);
  }
  for (let i = 0; i < rays; i++) {
    const test = testAt(i);
    const stripe = test.index.stripeOf(load<f64>(test.point, 8));
    test.entries = test.index.entries + intAt(test.index.starts, stripe) * 4;
    test.count = intAt(test.index.starts, stripe + 1) - intAt(test.index.starts, stripe);
  }
  // These only bring the entries, and the vertices of a few of them, into the cache.
  let touched = 0;
  for (let i = 0; i < rays; i++) touched ^= intAt(testAt(i).entries, 0) ^ intAt(testAt(i).entries, testAt(i).count);
  for (let i = 0; i < rays; i++) {
    const test = testAt(i);
    const last = max(0, test.count - 1);
    const mask = -i32(test.count > 0);
    touched ^= load<i32>((intAt(test.entries, 0) >>> 1) & mask) ^ load<i32>((intAt(test.entries, last) >>> 1) & mask);
    touched ^=
      load<i32>((intAt(test.entries, last / 3) >>> 1) & mask) ^
      load<i32>((intAt(test.entries, last - last / 3) >>> 1) & mask);
  }
  // A load whose value is not used would be left out.
  report(1, touched);
  for (let i = 0; i < rays; i++) {
    const test = testAt(i);
    const point = v128.load(test.point);
    const place = placeAmong(test.entries, test.count, test.index.stride, point);
    if (byteAt(PLACES + test.candidate) === UNKNOWN) paint(test.raster, pixelOf(test.raster, point), place);
    store<u8>(PLACES + test.candidate, place);
  }
}

/** If no edge comes near a box, all of it lies where its corner does. */
function placeOfBox(index: Index, low: v128, high: v128): i32 {
  const from = intAt(index.starts, index.stripeOf(f64x2.extract_lane(low, 1)));
  const to = intAt(index.starts, index.stripeOf(f64x2.extract_lane(high, 1)) + 1);
  if (to - from > MOST_ENTRIES) return UNSURE;
  for (let i = from; i < to; i++) {
    const at = intAt(index.entries, i) >>> 1;
    if (isNear(v128.load(at), v128.load(at + index.stride), low, high)) return UNSURE;
  }
  return castRay(index, low);
}

/** A box that is not well within a polygon's own is seldom settled, and so not worth fetching the polygon for. */
function isWithin(box: Address, item: i32): bool {
  const lane = laneOf(0, item);
  const isAfter = i32(load<f64>(box) > load<f32>(lane)) & i32(load<f64>(box, 8) > load<f32>(lane, 32));
  return (
    (isAfter & i32(load<f64>(box, 16) < load<f32>(lane, 64)) & i32(load<f64>(box, 24) < load<f32>(lane, 96))) === 1
  );
}

/** Drops the candidates of a query that are outside, and complements those that are not inside either. */
function keepMeeting(query: i32): void {
  const end = intAt(ranges, query * 2 + 1);
  let kept = intAt(ranges, query * 2);
  if (end <= kept) return;
  for (let i = kept; i < end; i++) {
    const place = byteAt(PLACES + i);
    setInt(found, kept, intAt(found, i) ^ -i32(place !== INSIDE));
    kept += i32(place !== OUTSIDE);
  }
  setInt(ranges, query * 2 + 1, kept);
}

/**
 * Makes rows of the nodes that were found for some boxes. A row that holds a box strictly inside it stays as it is, one
 * that certainly misses it is dropped, and any other becomes its complement. `indexes` has an integer for each row, at
 * first 0. It stops early once memory is in use up to `ceiling`, and returns how many boxes it has done.
 * A polygon is indexed only after it has met `patience` points. Until then its integer counts down.
 */
export function settle(
  boxes: Address,
  count: i32,
  outlines: Address,
  indexes: Address,
  ceiling: Address,
  patience: i32,
): i32 {
  let isFull = false;
  let done = 0;
  let tests = 0;
  for (; done < count && !isFull; done++) {
    if (isRecalled(done) || repeats(boxes, done)) continue;
    const box = boxes + done * 32;
    const low = v128.load(box);
    const high = v128.load(box, 16);
    const isPoint = i64x2.all_true(f64x2.eq(low, high));
    for (let i = intAt(ranges, done * 2), end = intAt(ranges, done * 2 + 1); i < end; i++) {
      const item = intAt(found, i);
      const row = intAt(itemRows, item);
      setInt(found, i, row);
      store<u8>(PLACES + i, UNSURE);
      if ((outlines !== 0 && hasGaps(outlines, item)) || !(isPoint || isWithin(box, item))) continue;
      const known = intAt(indexes, row);
      if (known <= 0 && known > -patience && isPoint) {
        setInt(indexes, row, known - 1);
        store<u8>(PLACES + i, placeInRow(row, low));
        continue;
      }
      if (known <= 0 && known !== NONE) {
        setInt(indexes, row, indexOf(row));
        if (intAt(indexes, row) > ceiling) isFull = true;
      }
      if (intAt(indexes, row) === NONE) continue;
      const index = changetype<Index>(intAt(indexes, row));
      if (!isPoint) {
        store<u8>(PLACES + i, placeOfBox(index, low, high));
        continue;
      }
      const test = testAt(tests++);
      test.index = index;
      test.point = box;
      test.candidate = i;
      if (tests < AT_ONCE) continue;
      runTests(tests);
      tests = 0;
    }
  }
  runTests(tests);
  for (let query = 0; query < done; query++) {
    if (isRecalled(query)) continue;
    if (repeats(boxes, query)) store<i64>(ranges + query * 8, load<i64>(ranges + query * 8 - 8));
    else keepMeeting(query);
  }
  return done;
}
