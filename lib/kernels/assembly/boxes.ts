// The MBRs of geometries. A corner is one vector of x and y, and a box is two: 32 bytes, all NaN if there is no MBR.

import { Address, allocate, byteAt, Cells, check, intAt, report, setInt } from './memory';
import { LINE, POINT, POINT_BYTES, POLYGON, strideOf } from './wkb';

const MALFORMED = 'a geometry is malformed';
/** Well above the nesting that any parser lets in, and well below what the stack holds. */
const DEEPEST = 256;

/** Grows a box around the vertices of the WKB at `start`, which must not run past `end`. Returns where it ends. */
function extend(box: Address, start: Address, end: Address, depth: i32): Address {
  check(start + 9 <= end && depth < DEEPEST, MALFORMED);
  const code = load<u32>(start, 1);
  const type = i32(code % 1000);
  const dims = i32(code / 1000) & 3;
  const stride = strideOf(dims);
  let at = start + (type > LINE ? 9 : 5);
  for (let parts = type > LINE ? load<u32>(start, 5) : 1; parts > 0; parts--) {
    if (type > POLYGON) {
      at = extend(box, at, end, depth + 1);
      continue;
    }
    const count = type === POINT ? 1 : load<u32>(at);
    if (type !== POINT) at += 4;
    check(i64(at) + i64(count) * stride <= end, MALFORMED);
    let low = v128.load(box);
    let high = v128.load(box, 16);
    // These take their second operand only if it compares as better, so the NaNs of an empty point are passed over.
    for (const pathEnd = at + i32(count) * stride; at < pathEnd; at += stride) {
      low = f64x2.pmin(low, v128.load(at));
      high = f64x2.pmax(high, v128.load(at));
    }
    v128.store(box, low);
    v128.store(box, high, 16);
  }
  return at;
}

function setBox(box: Address, low: v128, high: v128): void {
  v128.store(box, low);
  v128.store(box, high, 16);
}

function clearIfEmpty(box: Address): void {
  if (load<f64>(box) > load<f64>(box, 16)) setBox(box, f64x2.splat(f64.NaN), f64x2.splat(f64.NaN));
}

/** Writes the MBR of a cell of WKB, which may be null. */
export function writeBox(start: Address, size: i32, box: Address): void {
  if (size === POINT_BYTES && byteAt(start + 1) === POINT) setBox(box, v128.load(start, 5), v128.load(start, 5));
  else {
    setBox(box, f64x2.splat(f64.POSITIVE_INFINITY), f64x2.splat(f64.NEGATIVE_INFINITY));
    if (size >= 0) extend(box, start, start + size, 0);
    clearIfEmpty(box);
  }
}

export function boxesOf(geometries: Cells, rows: i32): Address {
  const boxes = allocate(rows, 32);
  for (let row = 0; row < rows; row++) writeBox(geometries.start(row), geometries.size(row), boxes + row * 32);
  return boxes;
}

/** Lists the rows whose MBR meets any of some windows, and reports how many they are. */
export function rowsMeeting(geometries: Cells, rows: i32, windows: Address, count: i32): Address {
  const kept = allocate(rows, 4);
  const box = allocate(1, 32);
  let length = 0;
  for (let row = 0; row < rows; row++) {
    writeBox(geometries.start(row), geometries.size(row), box);
    let meets = 0;
    for (let at = windows; at < windows + count * 32; at += 32) {
      const sides = v128.and(f64x2.le(v128.load(box), v128.load(at, 16)), f64x2.ge(v128.load(box, 16), v128.load(at)));
      meets |= i32(i64x2.all_true(sides));
    }
    setInt(kept, length, row);
    length += meets;
  }
  report(0, length);
  return kept;
}

/** The box around each `run` of the boxes from `from` up to `to`. */
export function extentsOf(boxes: Address, from: i32, to: i32, run: i32): Address {
  const extents = allocate((to - from) / run + 1, 32);
  for (let first = from, extent = extents; first < to; first += run, extent += 32) {
    let low = f64x2.splat(f64.POSITIVE_INFINITY);
    let high = f64x2.splat(f64.NEGATIVE_INFINITY);
    for (let at = boxes + first * 32, end = boxes + min(to, first + run) * 32; at < end; at += 32) {
      low = f64x2.pmin(low, v128.load(at));
      high = f64x2.pmax(high, v128.load(at, 16));
    }
    setBox(extent, low, high);
    clearIfEmpty(extent);
  }
  return extents;
}

/** Halfway between a box's corners, without overflow and never outside them. */
export function centreOf(box: Address): v128 {
  const low = v128.load(box);
  const high = v128.load(box, 16);
  const half = f64x2.splat(0.5);
  return v128.bitselect(low, f64x2.add(f64x2.mul(low, half), f64x2.mul(high, half)), f64x2.eq(low, high));
}

export function centresOf(boxes: Address, count: i32): Address {
  const centres = allocate(count, 16);
  for (let i = 0; i < count; i++) v128.store(centres + i * 16, centreOf(boxes + i * 32));
  return centres;
}

/** A box as four float32, rounded so that it still holds what it held. */
export function roundedOutward(low: v128, high: v128): v128 {
  const nearLow = f32x4.demote_f64x2_zero(low);
  const nearHigh = f32x4.demote_f64x2_zero(high);
  const near = v128.shuffle<i32>(nearLow, nearHigh, 0, 1, 4, 5);
  const above = f64x2.gt(f64x2.promote_low_f32x4(nearLow), low);
  const below = f64x2.lt(f64x2.promote_low_f32x4(nearHigh), high);
  // Floats of one sign are ordered as their bits are, so a neighbour is one integer step away.
  const outward = v128.or(v128.xor(i32x4.shr_s(near, 31), i32x4(-1, -1, 0, 0)), i32x4.splat(1));
  return i32x4.add(near, v128.and(outward, v128.shuffle<i32>(above, below, 0, 2, 4, 6)));
}

export function roundOutward(boxes: Address, count: i32): Address {
  const rounded = allocate(count, 16);
  for (let i = 0; i < count; i++)
    v128.store(rounded + i * 16, roundedOutward(v128.load(boxes + i * 32), v128.load(boxes + i * 32, 16)));
  return rounded;
}

/** The boxes in the given order, which loses those that are NaN, in place. Reports how many are left. */
export function takeBoxes(boxes: Address, order: Address, count: i32): Address {
  const taken = allocate(count, 32);
  let kept = 0;
  for (let i = 0; i < count; i++) {
    const box = boxes + intAt(order, i) * 32;
    setBox(taken + kept * 32, v128.load(box), v128.load(box, 16));
    setInt(order, kept, intAt(order, i));
    kept += i32(!isNaN(load<f64>(box)));
  }
  report(0, kept);
  return taken;
}
