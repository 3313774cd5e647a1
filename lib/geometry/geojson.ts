// Between WKB and GeoJSON geometry objects. GeoJSON has a place for Z, and for M only after a Z.
import type { Geometry } from 'geojson';
import type { ByteWriter } from '../base/bytes.js';
import { BadValue, quoted } from '../base/errors.js';
import * as wkb from './wkb.js';

type Coordinates = number[] | Coordinates[];

let at = 0;

export function toGeoJson(view: DataView, start: number): Geometry {
  at = start;
  return readGeometry(view);
}

function readGeometry(view: DataView): Geometry {
  const type = wkb.typeAt(view, at);
  if (type !== wkb.COLLECTION) return { type: wkb.TYPE_NAMES[type], coordinates: readMember(view) } as Geometry;
  at += 5;
  return { type: 'GeometryCollection', geometries: readList(view, () => readGeometry(view)) };
}

function readMember(view: DataView): Coordinates {
  const type = wkb.typeAt(view, at);
  const dims = wkb.dimsAt(view, at);
  at += 5;
  if (type === wkb.POINT) return readPosition(view, dims);
  if (type > wkb.POLYGON) return readList(view, () => readMember(view));
  const readPath = (): Coordinates => readList(view, () => readPosition(view, dims));
  return type === wkb.LINE ? readPath() : readList(view, readPath);
}

function readList<T>(view: DataView, readItem: () => T): T[] {
  const items: T[] = [];
  let count = view.getUint32(at, true);
  for (at += 4; count > 0; count--) items.push(readItem());
  return items;
}

function readPosition(view: DataView, dims: number): number[] {
  const position = [view.getFloat64(at, true), view.getFloat64(at + 8, true)];
  if (dims & wkb.HAS_Z) position.push(view.getFloat64(at + 16, true));
  if (dims === (wkb.HAS_Z | wkb.HAS_M)) position.push(view.getFloat64(at + 24, true));
  at += wkb.ordinatesOf(dims) * 8;
  return Number.isNaN(position[0]) ? [] : position;
}

interface Unchecked {
  type?: unknown;
  coordinates?: unknown;
  geometries?: unknown;
}

const DECIMAL = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i;

/** Programs that made their features from a table often leave the numbers as strings. NaN if it is not a number. */
function numberOf(ordinate: unknown): number {
  if (typeof ordinate === 'number') return ordinate;
  return typeof ordinate === 'bigint' || (typeof ordinate === 'string' && DECIMAL.test(ordinate))
    ? Number(ordinate)
    : Number.NaN;
}

/** Whether it is one of the ways in which programs write an ordinate that they do not have. */
export function isBlank(ordinate: unknown): boolean {
  return ordinate === null || ordinate === '' || ordinate === 'NaN' || Number.isNaN(ordinate);
}

/** Of the geometry in hand: the fewest and the most ordinates that a position has. */
let [fewest, most] = [0, 0];

/**
 * Checks a GeoJSON geometry and appends it as WKB. A Z or an M that only some of its positions have is left out with a
 * warning, or refused if there is no way to give one.
 */
export function fromGeoJson(geometry: unknown, out: ByteWriter, warn?: (message: string) => void): void {
  fewest = 4;
  most = 0;
  countOrdinates(geometry, 0);
  const kept = Math.min(fewest, most);
  writeGeometry(geometry, kept > 3 ? wkb.HAS_Z | wkb.HAS_M : kept === 3 ? wkb.HAS_Z : 0, 0, out);
  if (kept === most) return;
  const ordinate = kept < 3 ? 'a Z' : 'an M';
  if (!warn) throw new BadValue(`only some vertices of the geometry have ${ordinate}`);
  warn(`Where only some vertices of a geometry have ${ordinate}, it is not kept.`);
}

function countOrdinates(value: unknown, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  wkb.checkNesting(depth / 2 - 3);
  if (!Array.isArray(value))
    countOrdinates((value as Unchecked).coordinates ?? (value as Unchecked).geometries, depth + 1);
  else if (typeof value[0] === 'object') for (const item of value) countOrdinates(item, depth + 1);
  else if (value.length > 0 && !isBlank(value[0])) {
    let count = 2;
    while (count < value.length && !isBlank(value[count])) count++;
    fewest = Math.min(fewest, count);
    most = Math.max(most, count, value.length > 3 && !isBlank(value[3]) ? 4 : 0);
  }
}

function writeGeometry(geometry: unknown, dims: number, depth: number, out: ByteWriter): void {
  wkb.checkNesting(depth);
  const { type: name, coordinates, geometries } = (geometry ?? {}) as Unchecked;
  const type = (wkb.TYPE_NAMES as readonly unknown[]).indexOf(name);
  if (type < wkb.POINT) throw new BadValue(`${shown(name)} is not a GeoJSON geometry type`);
  if (type === wkb.COLLECTION) {
    wkb.writeHeader(out, type, dims);
    for (const member of writeCount(geometries, out)) writeGeometry(member, dims, depth + 1, out);
  } else writeCoordinates(type, coordinates, dims, out);
}

/** Appends a geometry, not a collection, given as nested arrays of positions with the ordinates of `dims`. */
export function writeCoordinates(type: number, coordinates: unknown, dims: number, out: ByteWriter): void {
  wkb.writeHeader(out, type, dims);
  if (type === wkb.POINT) {
    if (!listOf(coordinates).every(isBlank)) writePosition(coordinates, dims, out);
    else for (let i = wkb.ordinatesOf(dims); i > 0; i--) out.f64(Number.NaN);
  } else if (type === wkb.LINE) writePath(coordinates, dims, false, out);
  else {
    for (const part of writeCount(coordinates, out)) {
      if (type === wkb.POLYGON) writePath(part, dims, true, out);
      else writeCoordinates(type - 3, part, dims, out);
    }
  }
}

function writePath(path: unknown, dims: number, ring: boolean, out: ByteWriter): void {
  const positions = writeCount(path, out);
  for (const position of positions) writePosition(position, dims, out);
  wkb.checkPath(out, positions.length, dims, ring);
}

function writePosition(position: unknown, dims: number, out: ByteWriter): void {
  const ordinates = listOf(position);
  const count = wkb.ordinatesOf(dims);
  if (ordinates.length < count || ordinates.length > 4) {
    throw new BadValue(`a position has ${ordinates.length} numbers where ${count} should be`);
  }
  for (let i = 0; i < count; i++) {
    const value = numberOf(ordinates[i]);
    if (!Number.isFinite(value)) throw new BadValue(`the coordinate ${shown(ordinates[i])} is not a finite number`);
    out.f64(value);
  }
}

function writeCount(list: unknown, out: ByteWriter): unknown[] {
  out.i32(listOf(list).length);
  return listOf(list);
}

function listOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  throw new BadValue(`the geometry has ${shown(value)} where an array should be`);
}

/** For messages. String() would throw on an object that has a member called `toString`. */
function shown(value: unknown): string {
  if (typeof value !== 'object' || value === null) return quoted(String(value));
  return Array.isArray(value) ? '[…]' : '{…}';
}
