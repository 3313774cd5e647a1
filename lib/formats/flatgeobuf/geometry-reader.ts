// A geometry is a table of:
//
//   xy      f64 pairs: all the vertices       ends    u32 for each line or ring: the vertices up to its end;
//   z, m    f64 for each vertex                       it may be absent if there is only one
//   type    u8, if the header gives none      parts   the geometries of a MultiPolygon, a collection or a curve type
import type { ByteWriter } from '../../base/bytes.js';
import { BadValue } from '../../base/errors.js';
import { COMPOUND_CURVE, CURVE_POLYGON, checkPart, joinSection, linearType } from '../../geometry/curves.js';
import * as wkb from '../../geometry/wkb.js';
import type { FlatBuffer } from './flatbuffer.js';
import { SHAPE, unsupportedType } from './layout.js';

/** Checks geometries and appends them as WKB. */
export class GeometryReader {
  private dims = 0;
  /** The ordinates for which some vertex had a number. */
  private filled = 0;
  private xy = 0;
  private z = 0;
  private m = 0;

  constructor(
    private readonly buffer: FlatBuffer,
    private readonly out: ByteWriter,
  ) {}

  /** The type and the dims are the header's. A geometry does not get a Z or an M for which it has only NaNs. */
  read(table: number, type: number, dims: number): void {
    const start = this.out.length;
    this.dims = dims;
    this.filled = 0;
    this.geometry(table, type, 0);
    if (this.filled === dims) return;
    this.out.length = start;
    this.dims = this.filled;
    this.geometry(table, type, 0);
  }

  private geometry(table: number, given: number, depth: number): void {
    const { out } = this;
    const type = given || this.typeOf(table, wkb.COLLECTION);
    wkb.writeHeader(out, linearType(type), this.dims);
    const parts = type >= wkb.MULTIPOLYGON ? this.partsOf(table) : undefined;
    if (!parts?.length) this.flat(table, linearType(type));
    else if (type === COMPOUND_CURVE) this.compound(parts, false);
    else {
      wkb.checkNesting(depth + 1);
      out.i32(parts.length);
      for (const part of parts) {
        const partType = type === wkb.MULTIPOLYGON ? wkb.POLYGON : this.typeOf(part, type);
        if (type === CURVE_POLYGON) this.compound(partType === wkb.LINE ? [part] : this.partsOf(part), true);
        else this.geometry(part, partType, depth + 1);
      }
    }
  }

  /** The type that a geometry gives itself, as a part of the `whole`. */
  private typeOf(table: number, whole: number): number {
    const type = this.buffer.byte(table, SHAPE.type);
    if (!linearType(type)) throw new BadValue(unsupportedType(type));
    if (whole !== wkb.COLLECTION) checkPart(whole, type);
    return type;
  }

  private partsOf(table: number): number[] {
    const { buffer } = this;
    const parts = buffer.vector(table, SHAPE.parts, 4);
    buffer.spend(buffer.count(parts) * 16);
    return Array.from({ length: buffer.count(parts) }, (_, i) => buffer.item(parts, i));
  }

  /** Lines that follow on from each other, as one path. */
  private compound(sections: number[], ring: boolean): void {
    const { out, dims } = this;
    out.i32(0);
    const first = out.length;
    for (const section of sections) {
      const start = out.length;
      this.typeOf(section, COMPOUND_CURVE);
      this.vertices(0, this.findVertices(section), false);
      joinSection(out, first, start, dims);
    }
    wkb.endPath(out, first, dims, ring);
  }

  private flat(table: number, type: number): void {
    const { out } = this;
    const count = this.findVertices(table);
    if (type === wkb.POINT) this.point(count);
    else if (type === wkb.LINE) this.path(0, count, false);
    else if (type === wkb.MULTIPOINT) this.points(count);
    else if (type < wkb.MULTIPOLYGON) this.paths(table, count, type === wkb.POLYGON);
    else if (count === 0) out.i32(0);
    else throw new BadValue(`a ${wkb.TYPE_NAMES[type]} has vertices but no parts`);
  }

  private findVertices(table: number): number {
    const { buffer, dims } = this;
    this.xy = buffer.vector(table, SHAPE.xy, 8);
    const numbers = buffer.count(this.xy);
    if (numbers & 1) throw new BadValue('a geometry has an x without a y');
    buffer.spend(numbers * 8);
    this.z = dims & wkb.HAS_Z ? this.findOrdinates(table, SHAPE.z, numbers / 2) : 0;
    this.m = dims & wkb.HAS_M ? this.findOrdinates(table, SHAPE.m, numbers / 2) : 0;
    return numbers / 2;
  }

  private findOrdinates(table: number, slot: number, vertices: number): number {
    const vector = this.buffer.vector(table, slot, 8);
    const count = this.buffer.count(vector);
    if (count > 0 && count !== vertices) throw new BadValue(`${vertices} vertices have ${count} values of Z or M`);
    return count && vector;
  }

  private point(count: number): void {
    if (count > 1) throw new BadValue(`a Point has ${count} vertices`);
    if (count === 1) this.vertices(0, 1, true);
    else for (let i = wkb.ordinatesOf(this.dims); i > 0; i--) this.out.f64(Number.NaN);
  }

  private points(count: number): void {
    this.out.i32(count);
    for (let i = 0; i < count; i++) {
      wkb.writeHeader(this.out, wkb.POINT, this.dims);
      this.vertices(i, i + 1, true);
    }
  }

  private paths(table: number, vertices: number, rings: boolean): void {
    const { buffer, out } = this;
    const ends = buffer.vector(table, SHAPE.ends, 4);
    const listed = buffer.count(ends);
    const count = listed || Math.min(1, vertices);
    buffer.spend(count * 4);
    out.i32(count);
    for (let i = 0, from = 0; i < count; i++) {
      const to = listed > 1 ? buffer.view.getUint32(ends + i * 4, true) : vertices;
      if (to < from || to > vertices || (i === count - 1 && to < vertices)) {
        throw new BadValue(`a part runs from vertex ${from} to ${to}, of ${vertices}`);
      }
      if (!rings) wkb.writeHeader(out, wkb.LINE, this.dims);
      this.path(from, to, rings);
      from = to;
    }
  }

  private path(from: number, to: number, ring: boolean): void {
    this.out.i32(to - from);
    this.vertices(from, to, false);
    wkb.checkPath(this.out, to - from, this.dims, ring);
  }

  private vertices(from: number, to: number, mayBeEmpty: boolean): void {
    const { out, xy, dims } = this;
    const { view } = this.buffer;
    for (let i = from; i < to; i++) {
      const x = view.getFloat64(xy + i * 16, true);
      const y = view.getFloat64(xy + i * 16 + 8, true);
      if (!(Number.isFinite(x) && Number.isFinite(y)) && !(mayBeEmpty && Number.isNaN(x) && Number.isNaN(y))) {
        throw new BadValue(`the coordinates ${x} ${y} are not finite`);
      }
      out.f64(x);
      out.f64(y);
      if (dims & wkb.HAS_Z) this.ordinate(this.z, i, wkb.HAS_Z);
      if (dims & wkb.HAS_M) this.ordinate(this.m, i, wkb.HAS_M);
    }
  }

  private ordinate(vector: number, vertex: number, flag: number): void {
    const value = vector ? this.buffer.view.getFloat64(vector + vertex * 8, true) : Number.NaN;
    if (!Number.isNaN(value)) this.filled |= flag;
    this.out.f64(value);
  }
}
