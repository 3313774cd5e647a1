// Measures the candidates of nearest.ts on the plane, where the query is a point and they are small lines or polygons.
//
// The arithmetic is that of geometry/planar.ts and closest.ts, step for step, so a distance is the same to the last bit
// whoever measures it. A point that may be on an edge, and a tie among the nearest, are left to the caller.
import { Address, intAt, setInt, stackTop } from './memory';
import { crossings, dimsOf, fetchShape, isNear, NONE } from './polygons';
import { found, MOST_CANDIDATES, ranges } from './tree';
import { POLYGON, strideOf } from './wkb';

const SLACK = 1e-12;

function squared(x: v128, y: v128): v128 {
  return f64x2.add(f64x2.mul(x, x), f64x2.mul(y, y));
}

/** Along one axis, from a point to the MBRs of two edges. */
function gapOf(point: v128, a: v128, b: v128): v128 {
  const beyond = f64x2.pmax(f64x2.sub(f64x2.pmin(a, b), point), f64x2.sub(point, f64x2.pmax(a, b)));
  return f64x2.pmax(f64x2.splat(0), beyond);
}

/** The squares of the distances to the nearer ends of two edges, with one in each lane. NaN where the point is beside an edge. */
function toEnds(x: v128, y: v128, ax: v128, ay: v128, bx: v128, by: v128): v128 {
  const edgeX = f64x2.sub(bx, ax);
  const edgeY = f64x2.sub(by, ay);
  const along = f64x2.add(f64x2.mul(f64x2.sub(x, ax), edgeX), f64x2.mul(f64x2.sub(y, ay), edgeY));
  const isAfter = f64x2.gt(along, f64x2.splat(0));
  const toEnd = squared(f64x2.sub(x, v128.bitselect(bx, ax, isAfter)), f64x2.sub(y, v128.bitselect(by, ay, isAfter)));
  return v128.or(toEnd, v128.and(isAfter, f64x2.lt(along, squared(edgeX, edgeY))));
}

/** To two edges at once, from a to b, with one in each lane. It is never below the gap to an edge's MBR. */
function toEdges(x: v128, y: v128, ax: v128, ay: v128, bx: v128, by: v128, scale: f64): v128 {
  const one = f64x2.splat(1);
  const edgeX = f64x2.sub(bx, ax);
  const edgeY = f64x2.sub(by, ay);
  const fromX = f64x2.sub(x, ax);
  const fromY = f64x2.sub(y, ay);
  const length = squared(edgeX, edgeY);
  const along = f64x2.div(f64x2.add(f64x2.mul(fromX, edgeX), f64x2.mul(fromY, edgeY)), length);
  const across = f64x2.div(f64x2.sub(f64x2.mul(fromY, edgeX), f64x2.mul(fromX, edgeY)), length);
  const isPast = f64x2.ge(along, one);
  const isBeside = v128.andnot(f64x2.gt(along, f64x2.splat(0)), isPast);
  const toEnd = squared(
    v128.bitselect(f64x2.sub(x, bx), fromX, isPast),
    v128.bitselect(f64x2.sub(y, by), fromY, isPast),
  );
  const distance = f64x2.mul(
    f64x2.sqrt(v128.bitselect(length, toEnd, isBeside)),
    v128.bitselect(f64x2.abs(across), one, isBeside),
  );
  return f64x2.pmax(
    f64x2.mul(f64x2.sqrt(squared(gapOf(x, ax, bx), gapOf(y, ay, by))), f64x2.splat(scale * (1 - SLACK))),
    f64x2.mul(distance, f64x2.splat(scale)),
  );
}

/** One axis of two vertices. */
function pairOf(first: Address, second: Address): v128 {
  return v128.load64_lane(second, v128.load64_zero(first), 1);
}

/** To a shape that was fetched. NaN if the point may be on an edge. */
function toShape(point: v128, box: Address, scale: f64): f64 {
  const wkb = box + 36;
  const type = i32(load<u32>(wkb, 1) % 1000);
  const isArea = type % POLYGON === 0;
  const stride = strideOf(dimsOf(box));
  const mayMeet = isNear(v128.load(box), v128.load(box, 16), point, point);
  const x = f64x2.splat(f64x2.extract_lane(point, 0));
  const y = f64x2.splat(f64x2.extract_lane(point, 1));
  let least = f64x2.splat(f64.POSITIVE_INFINITY);
  // Most edges are nearest at an end, and those need only one root between them.
  let leastSquared = least;
  for (let at = type > POLYGON ? wkb + 9 : wkb, end = wkb + load<i32>(box, 32); at < end; ) {
    let paths = isArea ? load<i32>(at, 5) : 1;
    let odd = 0;
    for (at += isArea ? 9 : 5; paths > 0; paths--) {
      const first = at + 4;
      at = first + load<i32>(at) * stride;
      for (let b = first + stride; b < at; b += 2 * stride) {
        // An odd last edge takes both lanes.
        const d = min(b + stride, at - stride);
        const a = b - stride;
        const c = d - stride;
        const ax = pairOf(a, c);
        const ay = pairOf(a + 8, c + 8);
        const bx = pairOf(b, d);
        const by = pairOf(b + 8, d + 8);
        const ends = inline.always(toEnds(x, y, ax, ay, bx, by));
        if (v128.any_true(f64x2.ne(ends, ends))) least = f64x2.pmin(least, toEdges(x, y, ax, ay, bx, by, scale));
        else leastSquared = f64x2.pmin(leastSquared, ends);
      }
      for (let b = first + stride; b < at && mayMeet; b += stride) {
        const crossed = crossings(v128.load(b - stride), v128.load(b), point);
        if (crossed < 0) return f64.NaN;
        odd ^= crossed;
      }
    }
    if (isArea && odd !== 0) return 0;
  }
  least = f64x2.pmin(least, f64x2.mul(f64x2.sqrt(leastSquared), f64x2.splat(scale)));
  return min(f64x2.extract_lane(least, 0), f64x2.extract_lane(least, 1));
}

/** The rows of one query that match. */
const ROWS = i32(memory.data(MOST_CANDIDATES * 4, 4));

/**
 * Replaces the candidates of points with their matches: the `count` nearest in order, or all if that is 0, that are `within`
 * a distance. Each gets its distance at its place in `distances`. Where a query is left to the caller, the first is NaN.
 * `shapes` has an integer for each row, at first 0, and none is fetched once memory is in use up to `ceiling`.
 */
export function measureNear(
  boxes: Address,
  queries: i32,
  count: i32,
  within: f64,
  scale: f64,
  distances: Address,
  shapes: Address,
  ceiling: Address,
): void {
  for (let query = 0; query < queries; query++) {
    const start = intAt(ranges, query * 2);
    const end = intAt(ranges, query * 2 + 1);
    if (end <= start) continue;
    const point = v128.load(boxes + query * 32);
    const own = distances + start * 8;
    let isSure = i64x2.all_true(f64x2.eq(point, v128.load(boxes + query * 32, 16)));
    let kept = 0;
    for (let i = start; i < end && isSure; i++) {
      const row = intAt(found, i);
      if (intAt(shapes, row) === 0 && stackTop() < ceiling) setInt(shapes, row, fetchShape(row) || NONE);
      const distance = intAt(shapes, row) > 0 ? toShape(point, intAt(shapes, row), scale) : f64.NaN;
      isSure = !isNaN(distance);
      // The runner-up is kept too, to see that it does not tie.
      const isFull = count > 0 && kept > count;
      if (!(distance <= within) || (isFull && distance >= load<f64>(own + count * 8))) continue;
      let place = isFull ? count : kept++;
      for (; count > 0 && place > 0 && load<f64>(own + place * 8 - 8) > distance; place--) {
        store<f64>(own + place * 8, load<f64>(own + place * 8 - 8));
        setInt(ROWS, place, intAt(ROWS, place - 1));
      }
      store<f64>(own + place * 8, distance);
      setInt(ROWS, place, row);
    }
    for (let i = 1; i < min(kept, count + 1); i++)
      if (load<f64>(own + i * 8 - 8) === load<f64>(own + i * 8)) isSure = false;
    if (count > 0) kept = min(kept, count);
    for (let i = 0; i < kept && isSure; i++) setInt(found, start + i, intAt(ROWS, i));
    if (isSure) setInt(ranges, query * 2 + 1, start + kept);
    else store<f64>(own, f64.NaN);
  }
}
