// Inside geoshard every geometry is little-endian ISO WKB with finite x and y, closed rings, and one set of
// ordinates throughout. The parsers see to that, so code that walks a geometry checks nothing.
//
//   geometry   = 0x01, u32 type + 1000 (Z) + 2000 (M), body
//   point      = f64 ordinates, NaN when empty
//   line       = u32 count, points
//   polygon    = u32 count, lines
//   collection = u32 count, geometries
import type { ByteWriter } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { newDoubles } from '../base/memory.js';
import type { Address, Workspace } from '../kernels/workspace.js';

export const POINT = 1;
export const LINE = 2;
export const POLYGON = 3;
export const MULTIPOINT = 4;
export const MULTILINE = 5;
export const MULTIPOLYGON = 6;
export const COLLECTION = 7;

/** GeoJSON's names, by type. In capitals they are WKT's. */
export const TYPE_NAMES = [
  '',
  'Point',
  'LineString',
  'Polygon',
  'MultiPoint',
  'MultiLineString',
  'MultiPolygon',
  'GeometryCollection',
] as const;

/** A geometry's `dims` are these flags, which are also the thousands of its type code. */
export const HAS_Z = 1;
export const HAS_M = 2;

export function typeAt(view: DataView, at: number): number {
  return view.getUint32(at + 1, true) % 1000;
}

export function dimsAt(view: DataView, at: number): number {
  return (view.getUint32(at + 1, true) / 1000) | 0;
}

export function ordinatesOf(dims: number): number {
  return 2 + (dims & 1) + (dims >> 1);
}

export function writeHeader(out: ByteWriter, type: number, dims: number): void {
  out.u8(1);
  out.i32(type + dims * 1000);
}

export function writePoint(out: ByteWriter, x: number, y: number): void {
  writeHeader(out, POINT, 0);
  out.f64(x);
  out.f64(y);
}

/** A polygon whose ring starts at the minimum corner and runs counter-clockwise. */
export function writeRectangle(out: ByteWriter, xmin: number, ymin: number, xmax: number, ymax: number): void {
  writeHeader(out, POLYGON, 0);
  out.i32(1);
  out.i32(5);
  for (const value of [xmin, ymin, xmax, ymin, xmax, ymax, xmin, ymax, xmin, ymin]) out.f64(value);
}

export const openRingRefusal = (): BadValue => new BadValue('a ring is not closed: its last point is not its first');
export const nestingRefusal = (): BadValue => new BadValue(`collections are nested more than ${LIMITS.nesting} deep`);

export function shortPathRefusal(count: number, ring: boolean): BadValue {
  return new BadValue(ring ? `a ring has ${count} points, and needs at least 4` : 'a line has only one point');
}

/** Checks the `count` vertices that were just written, as a line or as a ring. */
export function checkPath(out: ByteWriter, count: number, dims: number, ring: boolean): void {
  if (!ring) {
    if (count === 1) throw shortPathRefusal(count, ring);
    return;
  }
  const { view, length } = out;
  const stride = ordinatesOf(dims) * 8;
  const first = length - count * stride;
  const last = length - stride;
  const same = (offset: number): boolean =>
    view.getFloat64(first + offset, true) === view.getFloat64(last + offset, true);
  if (count > 0 && !(same(0) && same(8))) throw openRingRefusal();
  if (count < 4) throw shortPathRefusal(count, ring);
}

/** Ends a line or a ring whose vertices were written from `first` on, after a place for their count. */
export function endPath(out: ByteWriter, first: number, dims: number, ring: boolean): void {
  const count = (out.length - first) / (ordinatesOf(dims) * 8);
  out.view.setUint32(first - 4, count, true);
  checkPath(out, count, dims, ring);
}

export function checkNesting(depth: number): void {
  if (depth > LIMITS.nesting) throw nestingRefusal();
}

/** Gets each point, line or ring: where its vertices start, how many there are, and the type that it belongs to. */
export type PathVisitor = (start: number, count: number, type: number, index: number) => void;

/** Visits the paths of the geometry at `start` that are not empty. Returns where the geometry ends. */
export function eachPath(view: DataView, start: number, visit: PathVisitor): number {
  const type = typeAt(view, start);
  const stride = ordinatesOf(dimsAt(view, start)) * 8;
  let at = start + 5;
  if (type === POINT) {
    if (!Number.isNaN(view.getFloat64(at, true))) visit(at, 1, POINT, 0);
    return at + stride;
  }
  let parts = 1;
  if (type !== LINE) {
    parts = view.getUint32(at, true);
    at += 4;
  }
  for (let part = 0; part < parts; part++) {
    if (type > POLYGON) {
      at = eachPath(view, at, visit);
      continue;
    }
    const count = view.getUint32(at, true);
    if (count > 0) visit(at + 4, count, type, part);
    at += 4 + count * stride;
  }
  return at;
}

/** Whether other people's geometries are all null or sound and in our own form, and so need no parsing. */
export function arePlain({ run }: Workspace, cells: Address, rows: number): boolean {
  return run.areWellFormed(cells, rows, LIMITS.nesting, true);
}

/** Whether stored geometries can be walked safely. It reads no coordinate, so it costs little. */
export function areWalkable({ run }: Workspace, cells: Address, rows: number): boolean {
  return run.areWellFormed(cells, rows, LIMITS.nesting + 1, false);
}

/** The MBR of one geometry; NaNs if it is empty. A column's `boxes` has those of many. */
export function boxOf(view: DataView, start: number): Float64Array {
  const box = newDoubles(4).fill(Number.NaN);
  const stride = ordinatesOf(dimsAt(view, start)) * 8;
  eachPath(view, start, (first, count) => extendBox(view, first, count, stride, box, 0));
  return box;
}

/** Grows the box at `slot`, which may start as NaNs, around `count` vertices. */
export function extendBox(
  view: DataView,
  start: number,
  count: number,
  stride: number,
  boxes: Float64Array,
  slot: number,
): void {
  let xmin = boxes[slot];
  let ymin = boxes[slot + 1];
  let xmax = boxes[slot + 2];
  let ymax = boxes[slot + 3];
  for (let at = start, end = start + count * stride; at < end; at += stride) {
    const x = view.getFloat64(at, true);
    const y = view.getFloat64(at + 8, true);
    if (!(x >= xmin)) xmin = x;
    if (!(y >= ymin)) ymin = y;
    if (!(x <= xmax)) xmax = x;
    if (!(y <= ymax)) ymax = y;
  }
  boxes[slot] = xmin;
  boxes[slot + 1] = ymin;
  boxes[slot + 2] = xmax;
  boxes[slot + 3] = ymax;
}
