// What a cell of cells.ts knows of a layer of polygons. It has a point, its anchor, and lists each polygon that holds that
// point or whose border reaches the cell. The way from the anchor to any other point of the cell can cross only those edges,
// and each crossing goes in or out. The parts of a multipolygon are listed apart, so they may overlap.
//
//   heading   the complement of: row << 3 | the WKB's thousands << 1 | whether the part holds the anchor
//   edges     the address of the first vertex of each that reaches the cell

import { Address, allocate, intAt, report, setInt } from './memory';
import { dimsOf, fetchShape, isNear, listEdges, sideOf } from './polygons';
import { strideOf } from './wkb';

/** Lists all the borders, for an anchor that none holds. Reports the size of the list. Returns 0 if a row is no polygon. */
export function listBorders(rows: Address, count: i32, vertices: i32): Address {
  const list = allocate(vertices, 4);
  let size = 0;
  for (let i = 0; i < count; i++) {
    const box = fetchShape(intAt(rows, i));
    if (box === 0) return 0;
    const dims = dimsOf(box);
    const edges = listEdges(box);
    for (let at = edges; load<i32>(at) !== 0; at += 4) {
      if (load<i32>(at) & 1) setInt(list, size++, ~((intAt(rows, i) << 3) | (dims << 1)));
      setInt(list, size++, load<i32>(at) >>> 1);
    }
  }
  report(0, size);
  return list;
}

/** Whether an edge whose MBR meets a box surely misses it: the two corners that are furthest across it lie on one side. */
function passesBy(a: v128, b: v128, low: v128, high: v128): bool {
  const slope = i64x2.bitmask(f64x2.gt(b, a));
  const rises = slope === 0 || slope === 3;
  const first = rises ? v128.shuffle<f64>(low, high, 0, 3) : low;
  const second = rises ? v128.shuffle<f64>(low, high, 2, 1) : high;
  return sideOf(a, b, first) * sideOf(a, b, second) > 0;
}

/**
 * Writes the list of a box that lies within a cell, whose anchors are `to` and `from`. Returns its size and reports its
 * number of edges. Returns -1 if floating point cannot tell, as for a point on a border.
 */
export function narrowBorders(
  list: Address,
  size: i32,
  from: v128,
  to: v128,
  low: v128,
  high: v128,
  out: Address,
): i32 {
  const wayLow = f64x2.pmin(from, to);
  const wayHigh = f64x2.pmax(from, to);
  const allLow = f64x2.pmin(wayLow, low);
  const allHigh = f64x2.pmax(wayHigh, high);
  let kept = 0;
  let edges = 0;
  for (let i = 0; i < size; ) {
    let heading = intAt(list, i++);
    const stride = strideOf((~heading >> 1) & 3);
    const start = kept++;
    for (; i < size && intAt(list, i) > 0; i++) {
      const a = v128.load(intAt(list, i));
      const b = v128.load(intAt(list, i) + stride);
      if (!isNear(a, b, allLow, allHigh)) continue;
      if (isNear(a, b, wayLow, wayHigh)) {
        const ends = sideOf(from, to, a) * sideOf(from, to, b);
        if (ends <= 0) {
          const anchors = sideOf(a, b, from) * sideOf(a, b, to);
          if (anchors === 0 || (anchors < 0 && ends === 0)) return -1;
          heading ^= i32(anchors < 0);
        }
      }
      if (isNear(a, b, low, high) && !passesBy(a, b, low, high)) setInt(out, kept++, intAt(list, i));
    }
    setInt(out, start, heading);
    edges += kept - start - 1;
    kept -= i32(kept === start + 1) & heading;
  }
  report(0, edges);
  return kept;
}

/** Writes the rows of a list, and returns how many they are, or -1 if it has edges. */
export function rowsOfBorders(list: Address, size: i32, out: Address): i32 {
  let count = 0;
  for (let i = 0, before = -1; i < size; i++) {
    if (intAt(list, i) > 0) return -1;
    const row = ~intAt(list, i) >> 3;
    setInt(out, count, row);
    count += i32(row !== before);
    before = row;
  }
  return count;
}
