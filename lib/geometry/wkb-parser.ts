// Other people's WKB: either byte order, ISO or PostGIS type codes, and no promise of being well formed.
import type { ByteWriter } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import {
  arcRefusal,
  CIRCULAR_STRING,
  COMPOUND_CURVE,
  CURVE_POLYGON,
  checkPart,
  joinSection,
  linearType,
} from './curves.js';
import * as wkb from './wkb.js';

const [EWKB_Z, EWKB_M, EWKB_SRID] = [0x80000000, 0x40000000, 0x20000000];

class WkbParser {
  srid = 0;
  private little = true;
  private dims = 0;
  /** Those that the part being read has. */
  private given = 0;

  constructor(
    private readonly view: DataView,
    public at: number,
    private readonly end: number,
    private readonly out: ByteWriter,
    private readonly fillsZ: boolean,
  ) {}

  geometry(depth: number, whole: number): void {
    wkb.checkNesting(depth);
    const type = this.header(whole);
    wkb.writeHeader(this.out, linearType(type), this.dims);
    if (type === wkb.POINT) this.vertices(1, true);
    else if (linearType(type) === wkb.LINE) this.path(type, false);
    else {
      let parts = this.count();
      for (this.out.i32(parts); parts > 0; parts--) {
        if (type === wkb.POLYGON) this.path(wkb.LINE, true);
        else if (type === CURVE_POLYGON) this.path(this.header(type), true);
        else this.geometry(depth + 1, type);
      }
    }
  }

  /** `whole` is the type that the geometry is a part of, or 0. */
  private header(whole: number): number {
    const order = this.view.getUint8(this.take(1));
    if (order > 1) throw new BadValue(`WKB starts with byte ${order}, not with 0 or 1`);
    this.little = order === 1;
    const code = this.view.getUint32(this.take(4), this.little);
    if (code & EWKB_SRID) this.srid = this.view.getUint32(this.take(4), this.little);
    const iso = code & 0x1fffffff;
    const type = iso % 1000;
    if (type === CIRCULAR_STRING) throw arcRefusal();
    if (!linearType(type) || iso >= 4000) {
      throw new BadValue(`WKB type ${iso} is not a point, line, polygon or a collection of them`);
    }
    const dims = Math.floor(iso / 1000) | (code & EWKB_Z ? wkb.HAS_Z : 0) | (code & EWKB_M ? wkb.HAS_M : 0);
    this.given = dims;
    if (whole && this.fillsZ) return type;
    if (whole && dims !== this.dims) throw new BadValue('the parts of a geometry differ in having Z or M');
    if (whole && whole !== wkb.COLLECTION) checkPart(whole, type);
    this.dims = dims;
    return type;
  }

  private path(type: number, ring: boolean): void {
    const { out } = this;
    out.i32(0);
    const first = out.length;
    if (type === wkb.LINE) this.vertices(this.count(), false);
    else {
      for (let sections = this.count(); sections > 0; sections--) {
        const start = out.length;
        this.header(COMPOUND_CURVE);
        this.vertices(this.count(), false);
        joinSection(out, first, start, this.dims);
      }
    }
    wkb.endPath(out, first, this.dims, ring);
  }

  private vertices(count: number, mayBeEmpty: boolean): void {
    const { view, little, out } = this;
    const stride = wkb.ordinatesOf(this.given) * 8;
    const start = this.take(count * stride);
    const asItIs = little && this.given === this.dims;
    if (asItIs) out.copy(view, start, count * stride);
    for (let at = start; at < this.at; at += stride) {
      const x = view.getFloat64(at, little);
      const y = view.getFloat64(at + 8, little);
      if (!(Number.isFinite(x) && Number.isFinite(y)) && !(mayBeEmpty && Number.isNaN(x) && Number.isNaN(y))) {
        throw new BadValue(`the coordinates ${x} ${y} are not finite`);
      }
      if (asItIs) continue;
      for (let offset = 0; offset < stride; offset += 8) out.f64(view.getFloat64(at + offset, little));
      if (this.given !== this.dims) out.f64(0);
    }
  }

  private count(): number {
    return this.view.getUint32(this.take(4), this.little);
  }

  private take(size: number): number {
    if (size > this.end - this.at) throw new BadValue('the WKB ends too early');
    this.at += size;
    return this.at - size;
  }
}

/** Checks a geometry and appends it in our own form. Returns its SRID, or 0. `fillsZ` is for GEOS, whose collections may have a Z that some parts lack. */
export function parseWkb(view: DataView, start: number, end: number, out: ByteWriter, fillsZ = false): number {
  const parser = new WkbParser(view, start, end, out, fillsZ);
  parser.geometry(0, 0);
  if (parser.at < end) throw new BadValue(`${end - parser.at} bytes follow the end of the WKB`);
  return parser.srid;
}
