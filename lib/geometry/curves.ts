// SQL/MM's curve types. Databases and GML declare them for whole layers, most of which have no arc at all. One whose
// parts are all straight is read as the ordinary type of the same shape; an arc is refused.
import type { ByteWriter } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import * as wkb from './wkb.js';

/** The codes of WKB and of FlatGeobuf. */
export const CIRCULAR_STRING = 8;
export const COMPOUND_CURVE = 9;
export const CURVE_POLYGON = 10;
export const MULTICURVE = 11;
export const MULTISURFACE = 12;

/** By type. */
const ALL_TYPE_NAMES: readonly string[] = [
  ...wkb.TYPE_NAMES,
  'CircularString',
  'CompoundCurve',
  'CurvePolygon',
  'MultiCurve',
  'MultiSurface',
];

const LINEAR_TYPES = [wkb.LINE, wkb.POLYGON, wkb.MULTILINE, wkb.MULTIPOLYGON];

/** The ordinary type that a type is read as, or 0 if there is none. */
export function linearType(type: number): number {
  return type <= wkb.COLLECTION ? type : (LINEAR_TYPES[type - COMPOUND_CURVE] ?? 0);
}

export function arcRefusal(): BadValue {
  return new BadValue(
    'the geometry has a CIRCULARSTRING, and arcs are not supported (ogr2ogr -nlt CONVERT_TO_LINEAR converts them)',
  );
}

export const gapRefusal = (): BadValue =>
  new BadValue('a part of a CompoundCurve does not start where the last one ends');
export const partRefusal = (whole: number, part: number): BadValue =>
  new BadValue(`a ${ALL_TYPE_NAMES[whole]} holds a ${ALL_TYPE_NAMES[part]}`);

/** Checks that a geometry of one type, which is not a GeometryCollection, may have a part of another. */
export function checkPart(whole: number, part: number): void {
  const expected = whole === COMPOUND_CURVE || whole === CURVE_POLYGON ? wkb.LINE : linearType(whole) - 3;
  if (whole === COMPOUND_CURVE ? part === expected : linearType(part) === expected) return;
  throw partRefusal(whole, part);
}

/**
 * Joins the vertices written from `start` on to those from `first` up to there, as the next section of a compound
 * curve. The vertex that the two share is kept once.
 */
export function joinSection(out: ByteWriter, first: number, start: number, dims: number): void {
  if (start === first || start === out.length) return;
  const stride = wkb.ordinatesOf(dims) * 8;
  const same = (at: number): boolean => out.view.getFloat64(at, true) === out.view.getFloat64(at - stride, true);
  if (!(same(start) && same(start + 8))) throw gapRefusal();
  out.bytes.copyWithin(start, start + stride, out.length);
  out.length -= stride;
}
