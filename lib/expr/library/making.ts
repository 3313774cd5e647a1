// Geometries from numbers, text and other geometries, and back to text.
//
// A CRS belongs to a column and not to each value, so whatever sets one takes it as a constant.
import { ByteWriter, utf8, viewOf } from '../../base/bytes.js';
import { BadValue } from '../../base/errors.js';
import { geohashAt } from '../../geometry/bins.js';
import { type Box, middle } from '../../geometry/box.js';
import { type Crs, idOf, LON_LAT, parseCrs, sameCrs } from '../../geometry/crs.js';
import { toGeoJson } from '../../geometry/geojson.js';
import type { Operand } from '../../geometry/operand.js';
import { collect, group, leavesOf, path, polygon, type Tree, withDims } from '../../geometry/tree.js';
import { HAS_M, HAS_Z, LINE, ordinatesOf, POINT, POLYGON, writeHeader } from '../../geometry/wkb.js';
import { parseWkb } from '../../geometry/wkb-parser.js';
import { printWkt } from '../../geometry/wkt-printer.js';
import { parseGeometryCell } from '../../table/geometry-text.js';
import { call, type Expr, valueOfLiteral } from '../expr.js';
import { constant, constantOf, type Entry, fn, macro, refuse, type Tools } from './entry.js';
import type { Writing } from './rowwise.js';

function crsOf(arg: Expr): Crs | null {
  const spelling = String(constantOf(arg, 'A CRS'));
  return /^(0|-1)$/.test(spelling) ? null : parseCrs(spelling);
}

export const inCrs = (geometry: Expr, crs: Crs | null): Expr => ({ ...geometry, kind: { ...geometry.kind, crs } });
export const sridOf = ({ kind: { crs } }: Expr): number => Number((crs && idOf(crs)?.split(':')[1]) ?? 0) || 0;

/** For a function whose argument at this position is an optional SRID. */
export function withSrid(position: number): Pick<Entry, 'bind'> {
  return {
    bind: (it) =>
      it.args[position] ? inCrs({ ...it, args: it.args.slice(0, position) }, crsOf(it.args[position])) : it,
  };
}

const pointOf =
  (ordinates: number[], dims: number): Writing =>
  (out) => {
    if (!Number.isFinite(ordinates[0] + ordinates[1]))
      throw new BadValue(`${ordinates.join(' ')} is not a finite point`);
    writeHeader(out, POINT, dims);
    for (const ordinate of ordinates) out.f64(ordinate);
  };

/** With its corners in PostGIS's order. */
export const rectangle = ([west, south, east, north]: Box): Tree =>
  polygon([west, south, west, north, east, north, east, south, west, south]);

/** Where a line begins at the vertex before it, that vertex is kept once. */
export function lineThrough(geometries: Tree[]): Tree {
  const dims = geometries.reduce((all, it) => all | it.dims, 0);
  const stride = ordinatesOf(dims);
  const points: number[] = [];
  for (const part of geometries.flatMap((it) => leavesOf(withDims(it, dims)))) {
    const joins =
      part.type === LINE && part.points[0] === points.at(-stride) && part.points[1] === points.at(1 - stride);
    for (let i = joins ? stride : 0; i < part.points.length; i++) points.push(part.points[i]);
  }
  // A line of one vertex cannot be stored, so that vertex is both its ends.
  return path(LINE, points.length === stride ? [...points, ...points] : points, dims);
}

function lineBetween(a: Operand, b: Operand): Tree | Writing {
  if (a.type !== POINT || b.type !== POINT || a.dims !== b.dims || a.isEmpty || b.isEmpty) {
    if (a.type > LINE || b.type > LINE) throw new BadValue('only points and lines can be joined');
    return lineThrough([a.tree, b.tree]);
  }
  return (out) => {
    writeHeader(out, LINE, a.dims);
    out.i32(2);
    out.copy(a.view, a.start + 5, a.stride);
    out.copy(b.view, b.start + 5, b.stride);
  };
}

function parse(value: string | Uint8Array, out: ByteWriter): number {
  if (typeof value !== 'string') return parseWkb(viewOf(value), 0, value.length, out);
  const text = utf8(value.trim());
  return parseGeometryCell(text, 0, text.length, out);
}

/** A geometry stays as it is, so that an index on it still serves. */
function parsed([value, srid]: Expr[], tools: Tools): Expr {
  if (value.kind.type === 'geometry') return srid ? inCrs(value, crsOf(srid)) : value;
  let code = srid ? constantOf<number>(srid, 'An SRID') : 0;
  if (!srid && value.op === 'literal' && value.cell !== null)
    code = parse(valueOfLiteral(value).get(0) as string, new ByteWriter());
  const expected = constant('integer', code);
  return inCrs(tools.apply('#parse', value, expected), crsOf(expected));
}

const parser =
  (value: string | Uint8Array, expected: number): Writing =>
  (out) => {
    const srid = parse(value, out);
    if (srid !== 0 && srid !== expected)
      throw new BadValue(`a value has the SRID ${srid}, which must be given as the function's second argument`);
  };

function transformed(geometry: Expr, to: Crs | null): Expr {
  const from = geometry.kind.crs ?? null;
  if (!to) refuse('ST_Transform needs a CRS to convert to.');
  if (from && sameCrs(from, to)) return geometry;
  return call('reproject', [geometry], { kind: { ...geometry.kind, crs: to }, settings: { from, to } });
}

/** In as few digits as tell it apart, but with no more decimals than these. */
function spelled(value: number, decimals: number): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size <= 1e-8)) return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
  const shortest = String(value);
  const extra = size >= 1e-6 ? (shortest.split('.')[1] ?? '').length - decimals : Infinity;
  if (extra <= 0) return shortest;
  // A last 5 rounds to the even digit.
  const nudged =
    extra === 1 ? Number(shortest.replace(/([02468]\.?)5$/, (_, even) => `${even}4`).replace(/5$/, '6')) : value;
  return nudged
    .toFixed(Math.max(0, Math.min(decimals, 100)))
    .replace(/\.0*$|(\.\d*?)0+$/, '$1')
    .replace(/^-0$/, '0');
}

const withDecimals = (text: string, decimals: number): string =>
  text.replace(/-?\d[\d.]*(e[+-]?\d+)?/g, (number) => spelled(Number(number), decimals));

function asText({ bytes }: Operand, decimals = 15): string {
  const out = new ByteWriter();
  printWkt(bytes, out);
  return withDecimals(
    out
      .written()
      .toString()
      .replace(/(?<=,) |(?<=[A-Z]{3}) (?=\()/g, ''),
    decimals,
  );
}

/** With no length, as many characters as hold all of it; 20 for a point. */
function geohashOf(geometry: Operand, length = 0): string | null {
  const [west, south, east, north] = geometry.box;
  if (geometry.isEmpty) return null;
  if (length > 0) return geohashAt(middle(west, east), middle(south, north), Math.min(length, 100));
  const [low, high] = [geohashAt(west, south, 20), geohashAt(east, north, 20)];
  return low === high
    ? low
    : low.slice(
        0,
        [...low].findIndex((character, i) => character !== high[i]),
      );
}

const PARSERS = 'ST_GeomFromText ST_GeometryFromText ST_GeomFromEWKT ST_GeomFromWKB ST_GeomFromEWKB';
const asLonLat = (it: Expr): Expr => inCrs(it, LON_LAT);

export const MAKING: Entry[] = [
  fn(
    'ST_Point(double, double, integer?): geometry',
    'From x, y and an SRID.',
    (x, y) => pointOf([x, y], 0),
    withSrid(2),
  ),
  fn(
    'ST_PointZ(double, double, double, integer?): geometry',
    'From x, y, z and an SRID.',
    (x, y, z) => pointOf([x, y, z], HAS_Z),
    withSrid(3),
  ),
  fn('ST_MakePoint(double, double, double?, double?): geometry', 'From x, y, z and m.', (...ordinates) =>
    pointOf(ordinates as number[], [0, HAS_Z, HAS_Z | HAS_M][ordinates.length - 2]),
  ),
  fn('ST_MakeLine(geometry, geometry): geometry', 'The line through two points or lines.', lineBetween),
  fn(
    'ST_MakeEnvelope(double, double, double, double, integer?): geometry',
    'From xmin, ymin, xmax, ymax and an SRID.',
    (west, south, east, north) => rectangle([west, south, east, north]),
    withSrid(4),
  ),
  fn('ST_MakePolygon(geometry): geometry', 'From a closed line.', (shell) => {
    if (shell.type !== LINE) throw new BadValue('the shell is not a line');
    return group(POLYGON, [shell.tree]);
  }),
  fn(
    'ST_Collect(geometry, geometry): geometry',
    'Both as one geometry.',
    (a, b) => (a && b ? collect([a.tree, b.tree]) : (a ?? b)),
    { takesNulls: true },
  ),
  fn('#parse(text, integer): geometry', '', parser),
  fn('#parse(binary, integer): geometry', '', parser),
  macro(`${PARSERS}(text, integer?): geometry`, 'From WKT or WKB, and an SRID.', parsed),
  macro(`${PARSERS}(binary, integer?): geometry`, '', parsed),
  macro(`${PARSERS}(geometry, integer?): geometry`, '', parsed),
  macro('ST_GeogFromText ST_GeographyFromText(text): geography', 'From WKT.', (args, tools) =>
    tools.apply('::geography', parsed(args, tools)),
  ),
  macro('ST_GeomFromGeoJSON(text): geometry', 'From GeoJSON, in EPSG:4326.', (args, tools) =>
    asLonLat(parsed(args, tools)),
  ),
  macro('ST_GeomFromGeoJSON(json): geometry', '', ([json], tools) =>
    asLonLat(parsed([tools.apply('#plain', json)], tools)),
  ),
  macro('ST_GeomFromGeoJSON(geometry): geometry', '', ([geometry]) => asLonLat(geometry)),
  macro(
    'ST_SetSRID(geometry, integer): geometry',
    'The same coordinates, said to be in this CRS.',
    ([geometry, srid]) => inCrs(geometry, crsOf(srid)),
  ),
  ...['integer', 'text'].map((type, i) =>
    macro(
      `ST_Transform(geometry, ${type}): geometry`,
      i ? '' : 'Converted to an SRID, or to any CRS that `--to-crs` takes.',
      ([geometry, to]) => transformed(geometry, crsOf(to)),
    ),
  ),
  macro('ST_Transform(geometry, text, any): geometry', 'Converted from one CRS to another.', ([geometry, from, to]) =>
    transformed(inCrs(geometry, crsOf(from)), crsOf(to)),
  ),
  fn('ST_AsText(geometry, integer?): text', 'As WKT, with at most 15 decimals or so many.', asText),
  fn('ST_AsBinary(geometry): binary', 'As ISO WKB.', ({ bytes }) => bytes),
  fn(
    'ST_AsGeoJSON(geometry, integer?): text',
    'As GeoJSON, with at most 9 decimals or so many.',
    ({ view, start }, decimals = 9) =>
      withDecimals(
        JSON.stringify(toGeoJson(view, start), (_, it) => (typeof it?.[0] === 'number' ? it.slice(0, 3) : it)),
        decimals,
      ),
  ),
  ...['ST_AsText', 'ST_AsBinary', 'ST_AsGeoJSON'].map((name) =>
    macro(`${name}(geography): text`, '', (args, tools) => tools.apply(name, tools.apply('::geometry', ...args))),
  ),
  fn('ST_GeoHash(geometry, integer?): text', 'The geohash of its middle, of some length.', geohashOf),
];
