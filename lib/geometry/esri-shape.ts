// Esri's binary shape, as a .shp holds them, to and from WKB. Numbers are little-endian, and a box is f64 xmin, ymin, xmax, ymax.
//
//   null        = i32 0
//   point       = i32 1, xy
//   lines       = i32 3, box, i32 parts, i32 points, i32 first point of each part, xy of each point
//   rings       = i32 5, the same
//   multipoint  = i32 8, box, i32 points, xy of each point
//
// With 10 added to the type, a list of Z follows and perhaps one of M; with 20 added, perhaps one of M.
// A list is f64 minimum and maximum (but not for a point), then an f64 for each point. Below -1e38 means "no data".
import type { ByteWriter } from '../base/bytes.js';
import { BadValue, plural } from '../base/errors.js';
import { esriPathsOf, polygonsOfRings } from './rings.js';
import { type Tree, verticesOf } from './tree.js';
import * as wkb from './wkb.js';

const [NULL_SHAPE, POINT, LINES, RINGS, MULTIPOINT] = [0, 1, 3, 5, 8];
const SHAPE_TYPES = new Set([POINT, LINES, RINGS, MULTIPOINT].flatMap((type) => [type, type + 10, type + 20]));
const NO_DATA = -1e38;

/** Its points, from the first up to, but without, the last. */
type Part = [from: number, to: number];

/** Whether a box follows the shape's type. */
export function hasBox(view: DataView, start: number, end: number): boolean {
  const type = end - start < 36 ? NULL_SHAPE : view.getInt32(start, true);
  return SHAPE_TYPES.has(type) && type % 10 !== POINT;
}

export class ShapeParser {
  /** Some point that should have had a Z had none. */
  lackedZ = false;
  private view: DataView = new DataView(new ArrayBuffer(0));
  private at = 0;
  private end = 0;
  private points = 0;
  private dims = 0;
  /** Where the ordinates of the first point are. */
  private xy = 0;
  private z = 0;
  private m = 0;

  constructor(private readonly out: ByteWriter) {}

  /** Appends the shape. Returns false for a null shape. */
  parse(view: DataView, start: number, end: number): boolean {
    this.view = view;
    this.at = start;
    this.end = end;
    const type = view.getInt32(this.take(4), true);
    if (type === NULL_SHAPE) return false;
    if (!SHAPE_TYPES.has(type)) throw new BadValue(`shape type ${type} is not a point, line or polygon`);
    if (type % 10 === POINT) this.point(type);
    else if (type % 10 === MULTIPOINT) this.multipoint(type);
    else if (type % 10 === LINES) this.lines(this.parts(type));
    else this.polygons(this.parts(type));
    return true;
  }

  private take(size: number): number {
    if (size > this.end - this.at) throw new BadValue('the shape ends too early');
    this.at += size;
    return this.at - size;
  }

  private count(): number {
    return this.view.getUint32(this.take(4), true);
  }

  /** Finds the lists of ordinates. Writers fill in an M that they do not have, so a list of no data is no list. */
  private findOrdinates(type: number, points: number): void {
    const range = type % 10 === POINT ? 0 : 16;
    const list = range + points * 8;
    this.points = points;
    this.xy = this.take(points * 16);
    this.dims = 0;
    if (type > 10 && type < 20 && points > 0) {
      this.z = this.take(list) + range;
      const known = this.countKnown(this.z);
      if (known > 0) this.dims |= wkb.HAS_Z;
      if (known < points && this.view.getFloat64(this.xy, true) >= NO_DATA) this.lackedZ = true;
    }
    if (type > 10 && list <= this.end - this.at) {
      this.m = this.take(list) + range;
      if (this.countKnown(this.m) > 0) this.dims |= wkb.HAS_M;
    }
  }

  private measure(list: number, point: number): number {
    const value = this.view.getFloat64(list + point * 8, true);
    return value >= NO_DATA && value < Infinity ? value : Number.NaN;
  }

  private countKnown(list: number): number {
    let known = 0;
    for (let point = 0; point < this.points; point++) if (!Number.isNaN(this.measure(list, point))) known++;
    return known;
  }

  private vertices(from: number, to: number): void {
    const { view, out, xy, dims } = this;
    for (let point = from; point < to; point++) {
      const x = view.getFloat64(xy + point * 16, true);
      const y = view.getFloat64(xy + point * 16 + 8, true);
      if (!(Number.isFinite(x) && Number.isFinite(y))) throw new BadValue(`the coordinates ${x} ${y} are not finite`);
      out.f64(x);
      out.f64(y);
      if (dims & wkb.HAS_Z) out.f64(this.measure(this.z, point));
      if (dims & wkb.HAS_M) out.f64(this.measure(this.m, point));
    }
  }

  private point(type: number): void {
    const { view, out } = this;
    this.findOrdinates(type, 1);
    wkb.writeHeader(out, wkb.POINT, this.dims);
    if (view.getFloat64(this.xy, true) >= NO_DATA || view.getFloat64(this.xy + 8, true) >= NO_DATA) this.vertices(0, 1);
    else for (let i = wkb.ordinatesOf(this.dims); i > 0; i--) out.f64(Number.NaN);
  }

  private multipoint(type: number): void {
    this.take(32);
    this.findOrdinates(type, this.count());
    this.collection(wkb.MULTIPOINT, this.points);
    for (let point = 0; point < this.points; point++) {
      wkb.writeHeader(this.out, wkb.POINT, this.dims);
      this.vertices(point, point + 1);
    }
  }

  /** The parts that have points. */
  private parts(type: number): Part[] {
    this.take(32);
    const [count, points] = [this.count(), this.count()];
    const firsts = this.take(count * 4);
    this.findOrdinates(type, points);
    const firstOf = (part: number): number => (part < count ? this.view.getUint32(firsts + part * 4, true) : points);
    const parts: Part[] = [];
    for (let part = 0, from = 0; part <= count; from = firstOf(part++)) {
      const to = firstOf(part);
      if (to < from || to > (part === 0 ? 0 : points)) {
        throw new BadValue(`the shape's parts do not divide its ${plural(points, 'point')} in order`);
      }
      if (to > from) parts.push([from, to]);
    }
    return parts;
  }

  private collection(type: number, members: number): void {
    wkb.writeHeader(this.out, type, this.dims);
    this.out.i32(members);
  }

  private path([from, to]: Part, ring: boolean): void {
    this.out.i32(to - from);
    this.vertices(from, to);
    wkb.checkPath(this.out, to - from, this.dims, ring);
  }

  private lines(parts: Part[]): void {
    if (parts.length !== 1) this.collection(parts.length > 0 ? wkb.MULTILINE : wkb.LINE, parts.length);
    for (const part of parts) {
      wkb.writeHeader(this.out, wkb.LINE, this.dims);
      this.path(part, false);
    }
  }

  private polygons(rings: Part[]): void {
    const polygons = rings.length < 2 ? [rings] : this.grouped(rings);
    if (polygons.length > 1) this.collection(wkb.MULTIPOLYGON, polygons.length);
    for (const polygon of polygons) {
      this.collection(wkb.POLYGON, polygon.length);
      for (const ring of polygon) this.path(ring, true);
    }
  }

  private grouped(rings: Part[]): Part[][] {
    const { view, xy } = this;
    const partOf = new Map<number[][], Part>();
    for (const ring of rings) {
      const positions: number[][] = [];
      for (let at = xy + ring[0] * 16; at < xy + ring[1] * 16; at += 16) {
        positions.push([view.getFloat64(at, true), view.getFloat64(at + 8, true)]);
      }
      partOf.set(positions, ring);
    }
    return polygonsOfRings([...partOf.keys()]).map((polygon) => polygon.map((ring) => partOf.get(ring) as Part));
  }
}

export function writeShape(tree: Tree, out: ByteWriter): void {
  const paths = esriPathsOf(tree).map(verticesOf);
  const vertices = paths.flat();
  const base = [POINT, LINES, RINGS, MULTIPOINT, LINES, RINGS][tree.type - 1];
  out.i32(vertices.length === 0 ? NULL_SHAPE : base + (tree.dims & wkb.HAS_Z ? 10 : tree.dims ? 20 : 0));
  if (vertices.length === 0) return;
  const writeRange = (axes: number[]): void => {
    for (const outer of base === POINT ? [] : [Math.min, Math.max]) {
      for (const axis of axes)
        out.f64(vertices.reduce((bound, vertex) => outer(bound, vertex[axis]), vertices[0][axis]));
    }
  };
  writeRange([0, 1]);
  const parts = base === LINES || base === RINGS ? paths : [];
  if (parts.length > 0) out.i32(parts.length);
  if (base !== POINT) out.i32(vertices.length);
  for (let part = 0, first = 0; part < parts.length; first += parts[part++].length) out.i32(first);
  for (const value of vertices.flatMap((vertex) => vertex.slice(0, 2))) out.f64(value);
  for (let axis = 2; axis < vertices[0].length; axis++) {
    writeRange([axis]);
    for (const vertex of vertices) out.f64(vertex[axis]);
  }
}
