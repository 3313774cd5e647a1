// Esri JSON's geometries and spatial references, as the ArcGIS REST API defines them.
import type { ByteWriter } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import { isBlank, writeCoordinates } from './geojson.js';
import { esriPathsOf, polygonsOfRings } from './rings.js';
import { type Tree, verticesOf } from './tree.js';
import * as wkb from './wkb.js';

/** The members of a parsed value; none, unless it is an object. */
export function membersOf(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
}

/** Esri's own codes for Web Mercator, and the number from which codes are Esri's and not EPSG's. */
const [WEB_MERCATOR_CODES, FIRST_ESRI_CODE] = [[102100, 102113, 900913], 32768];

/** What a `spatialReference` calls its system, as `parseCrs` would take it; null if it is unknown. */
export function spellingOfSpatialReference(member: unknown): unknown {
  const { wkid, latestWkid, wkt, wkt2 } = membersOf(member);
  const code = latestWkid ?? wkid;
  if (typeof code !== 'number' || code <= 0) return wkt2 || wkt || (typeof code === 'string' ? code : null);
  return WEB_MERCATOR_CODES.includes(code) ? 'EPSG:3857' : `${code < FIRST_ESRI_CODE ? 'EPSG' : 'ESRI'}:${code}`;
}

/** What a collection says of all its geometries. */
export interface Ordinates {
  hasZ?: boolean;
  hasM?: boolean;
}

type Warn = (message: string) => void;

function listOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  throw new BadValue('the geometry has something other than an array where its parts or positions should be');
}

function checkedPosition(value: unknown): number[] {
  const position = listOf(value);
  if (position.length <= 4 && Number.isFinite(position[0]) && Number.isFinite(position[1])) return position as number[];
  throw new BadValue('a position is not a finite x and y with at most a Z and an M');
}

/** Gives the paths with the ordinates that all their positions have, and which those are: Z and M may be null. */
function evenPaths(list: unknown, { hasZ, hasM }: Ordinates, warn: Warn): [paths: number[][][], dims: number] {
  const paths = listOf(list).map((path) => listOf(path).map(checkedPosition));
  const positions = paths.flat();
  const axes = hasM && !hasZ && positions.every(({ length }) => length < 4) ? [wkb.HAS_M] : [wkb.HAS_Z, wkb.HAS_M];
  const kept = [0, 1];
  let dims = 0;
  axes.forEach((flag, i) => {
    const count = positions.reduce((sum, position) => sum + +Number.isFinite(position[2 + i]), 0);
    if (count === 0) return;
    if (count < positions.length) {
      warn(`Where only some vertices of a geometry have ${flag === wkb.HAS_Z ? 'a Z' : 'an M'}, it is not kept.`);
      return;
    }
    kept.push(2 + i);
    dims |= flag;
  });
  if (positions.every(({ length }) => length === kept.length)) return [paths, dims];
  return [paths.map((path) => path.map((position) => kept.map((axis) => position[axis]))), dims];
}

/** One part is written as a geometry of that type, and several as the multiple of it. */
function writeParts(type: number, parts: unknown[], dims: number, out: ByteWriter): void {
  if (parts.length > 1) writeCoordinates(type + 3, parts, dims, out);
  else writeCoordinates(type, parts[0] ?? [], dims, out);
}

function writeEnvelope({ xmin, ymin, xmax, ymax }: Record<string, unknown>, out: ByteWriter): void {
  if (isBlank(xmin)) writeCoordinates(wkb.POLYGON, [], 0, out);
  else wkb.writeRectangle(out, ...(checkedPosition([xmin, ymin]) as Pair), ...(checkedPosition([xmax, ymax]) as Pair));
}

type Pair = [number, number];

/** Checks an Esri geometry and appends it as WKB. */
export function fromEsriJson(value: unknown, collection: Ordinates, warn: Warn, out: ByteWriter): void {
  const geometry = membersOf(value);
  const { x, y, z, m, points, paths, rings, hasZ = collection.hasZ, hasM = collection.hasM } = geometry;
  const even = (list: unknown) => evenPaths(list, { hasZ: hasZ === true, hasM: hasM === true }, warn);
  if (geometry.curvePaths || geometry.curveRings) {
    throw new BadValue('the geometry has curves, which are not supported; export it with straight edges');
  } else if (rings !== undefined || paths !== undefined) {
    const [parts, dims] = even(rings ?? paths);
    if (rings) writeParts(wkb.POLYGON, polygonsOfRings(parts.filter(({ length }) => length > 0)), dims, out);
    else writeParts(wkb.LINE, parts, dims, out);
  } else if (points !== undefined) {
    const [[positions], dims] = even([points]);
    writeCoordinates(wkb.MULTIPOINT, positions, dims, out);
  } else if (x !== undefined) {
    const [[positions], dims] = even([isBlank(x) ? [] : [[x, y, z, m]]]);
    writeCoordinates(wkb.POINT, positions[0] ?? [], dims, out);
  } else if (geometry.xmin !== undefined) writeEnvelope(geometry, out);
  else throw new BadValue(`the geometry has neither GeoJSON's "type" nor Esri's "x", "points", "paths" or "rings"`);
}

export function toEsriJson(tree: Tree): Record<string, unknown> {
  const paths = esriPathsOf(tree).map(verticesOf);
  const [hasZ, hasM] = [wkb.HAS_Z, wkb.HAS_M].map((flag) => (tree.dims & flag ? true : undefined));
  if (tree.type === wkb.MULTIPOINT) return { hasZ, hasM, points: paths.flat() };
  if (tree.type !== wkb.POINT) return { hasZ, hasM, [tree.type % 3 === 0 ? 'rings' : 'paths']: paths };
  const [x = null, y = null, z] = tree.points;
  return { x, y, z: hasZ && z, m: hasM && tree.points.at(-1) };
}
