// A line's MBR is mostly empty, so most of what meets it misses the line. An outline tells that in one test. It cuts the
// MBR into 16 horizontal bands, and has for each the least and the greatest x of the edges in it, in 256ths of the width.
//
//   16 bytes of least x, then 16 of greatest

import { boxesOf, roundOutward } from './boxes';
import { Address, allocate, Cells, intAt, release, setInt } from './memory';
import { boxOfItem, found, isRecalled, itemRows, ranges } from './tree';
import { LINE } from './wkb';

/** Two points, or a box, as four bytes from 0 to 255 within an MBR. It never decreases, so what meets still meets. */
function placeIn(mbr: v128, points: v128): v128 {
  const low = v128.shuffle<f32>(mbr, mbr, 0, 1, 0, 1);
  const size = f32x4.sub(v128.shuffle<f32>(mbr, mbr, 2, 3, 2, 3), low);
  const scaled = f32x4.mul(f32x4.div(f32x4.sub(points, low), size), f32x4.splat(256));
  // Adding 2^23 leaves the nearest whole number in the lowest byte. The NaN that comes of a size of 0 is taken for 0.
  return f32x4.add(f32x4.pmin(f32x4.splat(255), f32x4.pmax(f32x4.splat(0), scaled)), f32x4.splat(8388608));
}

/** One of those four, sixteen times. */
function sideOf(places: v128, side: i32): v128 {
  return i8x16.swizzle(places, i8x16.splat(i8(side * 4)));
}

/** Set for each band that lies between two heights. */
function bandsOf(low: v128, high: v128): v128 {
  const floors = i8x16.shl(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), 4);
  return v128.and(i8x16.le_u(low, v128.or(floors, i8x16.splat(15))), i8x16.ge_u(high, floors));
}

/** Any other shape than a plain line fills its MBR. */
function writeOutline(wkb: Address, size: i32, mbr: v128, outline: Address): void {
  const isLine = load<i32>(wkb, 1) === LINE;
  let least = i8x16.splat(isLine ? -1 : 0);
  let greatest = v128.not(least);
  for (let at = wkb + 9; isLine && at + 32 <= wkb + size; at += 16) {
    const from = f32x4.demote_f64x2_zero(v128.load(at));
    const to = f32x4.demote_f64x2_zero(v128.load(at, 16));
    const edge = placeIn(mbr, v128.shuffle<f32>(f32x4.pmin(from, to), f32x4.pmax(from, to), 0, 1, 4, 5));
    const bands = bandsOf(sideOf(edge, 1), sideOf(edge, 3));
    least = i8x16.min_u(least, v128.or(sideOf(edge, 0), v128.not(bands)));
    greatest = i8x16.max_u(greatest, v128.and(sideOf(edge, 2), bands));
  }
  v128.store(outline, least);
  v128.store(outline, greatest, 16);
}

function meets(outline: Address, mbr: v128, box: v128): bool {
  const places = placeIn(mbr, box);
  const across = v128.and(
    i8x16.le_u(v128.load(outline), sideOf(places, 2)),
    i8x16.ge_u(v128.load(outline, 16), sideOf(places, 0)),
  );
  return v128.any_true(v128.and(across, bandsOf(sideOf(places, 1), sideOf(places, 3))));
}

/** For each of the layer's rows its item in the tree, or -1. */
export function itemsOfRows(items: i32, rows: i32): Address {
  const places = allocate(rows, 4);
  memory.fill(places, 0xff, rows * 4);
  for (let item = 0; item < items; item++) setInt(places, intAt(itemRows, item), item);
  return places;
}

/** Writes the outlines of some of the layer's rows, in the order of the tree's `items`. */
export function addOutlines(geometries: Cells, count: i32, items: Address, outlines: Address): void {
  const mbrs = roundOutward(boxesOf(geometries, count), count);
  for (let i = 0; i < count; i++) {
    const item = intAt(items, i);
    if (item >= 0)
      writeOutline(geometries.start(i), geometries.size(i), v128.load(mbrs + i * 16), outlines + item * 32);
  }
}

/** Whether a row is surely no polygon, since its outline does not fill its MBR. */
export function hasGaps(outlines: Address, item: i32): bool {
  return v128.any_true(v128.load(outlines + item * 32));
}

/** Drops the candidates of some boxes by the layer's `outlines`, or if those are 0, by those of the boxes' own `shapes`. */
export function siftByOutlines(boxes: Address, count: i32, outlines: Address, shapes: Cells): void {
  const rounded = roundOutward(boxes, count);
  const own = allocate(1, 32);
  for (let query = 0; query < count; query++) {
    const end = intAt(ranges, query * 2 + 1);
    let kept = intAt(ranges, query * 2);
    if (isRecalled(query) || end <= kept) continue;
    const box = v128.load(rounded + query * 16);
    if (outlines === 0) writeOutline(shapes.start(query), shapes.size(query), box, own);
    for (let i = kept; i < end; i++) {
      const item = intAt(found, i);
      setInt(found, kept, item);
      kept += i32(
        outlines === 0 ? meets(own, box, boxOfItem(item)) : meets(outlines + item * 32, boxOfItem(item), box),
      );
    }
    setInt(ranges, query * 2 + 1, kept);
  }
  release(rounded);
}
