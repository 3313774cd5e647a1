// The names that Esri's library for Hive has and PostGIS lacks, so that its users' queries carry over.
import { ByteWriter, viewOf } from '../../base/bytes.js';
import { BadValue } from '../../base/errors.js';
import { fromEsriJson, toEsriJson } from '../../geometry/esri-json.js';
import { ShapeParser, writeShape } from '../../geometry/esri-shape.js';
import { geodesicLength } from '../../geometry/geodesy.js';
import type { Operand } from '../../geometry/operand.js';
import { collect, path, polygon, type Tree } from '../../geometry/tree.js';
import { HAS_M, HAS_Z, LINE, POINT, POLYGON, TYPE_NAMES } from '../../geometry/wkb.js';
import { parseJson } from '../../table/json.js';
import type { Expr } from '../expr.js';
import { extremeOf } from './asking.js';
import { constant, type Entry, fn, macro, type Tools } from './entry.js';
import { rectangle, sridOf, withSrid } from './making.js';

/** What each type is called in the functions that make it, and in those that read it from WKB. */
const NAMES = [
  ['Point', 'Point'],
  ['LineString', 'Line'],
  ['Polygon', 'Poly'],
  ['MultiPoint', 'MPoint'],
  ['MultiLineString', 'MLine'],
  ['MultiPolygon', 'MPoly'],
  ['GeomCollection', 'GeomColl'],
];

function pairs(xy: number[]): number[] {
  if (xy.length % 2 > 0) throw new BadValue('the last x has no y');
  return xy;
}

const closed = (xy: number[]): number[] => (xy[0] === xy.at(-2) && xy[1] === xy.at(-1) ? xy : [...xy, xy[0], xy[1]]);

const FROM_NUMBERS: Record<string, (xy: number[]) => Tree> = {
  LineString: (xy) => path(LINE, xy),
  Polygon: (xy) => polygon(closed(xy)),
  MultiPoint: (xy) => collect(xy.flatMap((x, i) => (i % 2 ? [] : [path(POINT, [x, xy[i + 1]])]))),
  MultiLineString: (xy) => collect([path(LINE, xy)]),
  MultiPolygon: (xy) => collect([polygon(closed(xy))]),
};

const ofType =
  (type: number) =>
  (args: Expr[], tools: Tools): Expr =>
    tools.apply('#only', tools.apply('ST_GeomFromText', ...args), constant('integer', type));

/** Esri's grid is centred on the origin, and has as many bins as an integer can number, row by row from the top. */
function gridOf(size: number): [columns: bigint, half: number] {
  if (!(size > 0 && Number.isFinite(size))) throw new BadValue('the size of a bin must be above zero');
  const side = Math.floor(Math.sqrt(2 ** 63)) * Math.min(1, size);
  return [BigInt(Math.ceil(side / size)), side / 2];
}

function binOf(size: number, point: Operand): bigint | null {
  if (point.type !== POINT || point.isEmpty) return null;
  const [columns, half] = gridOf(size);
  return (
    BigInt(Math.trunc((half - point.ordinate(1)) / size)) * columns +
    BigInt(Math.trunc((point.ordinate(0) + half) / size))
  );
}

function boxOfBin(size: number, bin: number | bigint | null): Tree | null {
  if (bin === null) return null;
  const [columns, half] = gridOf(size);
  const [west, north] = [Number(BigInt(bin) % columns) * size - half, half - Number(BigInt(bin) / columns) * size];
  return rectangle([west, north - size, west + size, north]);
}

export const HIVE: Entry[] = [
  fn('#only(geometry, integer): geometry', '', (geometry, type) => (geometry.type === type ? geometry : null)),
  ...NAMES.flatMap(([name, short], i) => [
    ...['text', 'geometry'].map((type, other) =>
      macro(
        `ST_${name}(${type}): geometry`,
        other ? '' : `From WKT; null unless it is a ${TYPE_NAMES[i + 1]}.`,
        ofType(i + 1),
      ),
    ),
    ...['binary', 'geometry'].map((type, other) =>
      macro(`ST_${short}FromWKB(${type}, integer?): geometry`, other ? '' : 'The same from WKB.', ofType(i + 1)),
    ),
    ...(name in FROM_NUMBERS
      ? [
          fn(`ST_${name}(double, double...): geometry`, 'From x, y, x, y and so on.', (...xy) =>
            FROM_NUMBERS[name](pairs(xy)),
          ),
        ]
      : []),
  ]),
  fn(
    'ST_GeomFromJson(text): geometry',
    'From Esri JSON.',
    (text) => (out) =>
      fromEsriJson(
        parseJson(text),
        {},
        () => {
          throw new BadValue('only some vertices have a Z or an M');
        },
        out,
      ),
  ),
  fn(
    'ST_AsJson(geometry, integer?): text',
    'As Esri JSON.',
    ({ tree }, wkid) => JSON.stringify({ ...toEsriJson(tree), spatialReference: wkid ? { wkid } : undefined }),
    {
      bind: (it) => ({ ...it, args: [it.args[0], it.args[1] ?? constant('integer', sridOf(it.args[0]))] }),
    },
  ),
  fn(
    'ST_GeomFromShape(binary, integer?): geometry',
    "From a shapefile's record, and an SRID.",
    (bytes) => {
      const out = new ByteWriter();
      return new ShapeParser(out).parse(viewOf(bytes), 0, bytes.length) ? out.written() : null;
    },
    withSrid(1),
  ),
  fn('ST_AsShape(geometry): binary', 'As such a record.', ({ tree }) => {
    const out = new ByteWriter();
    writeShape(tree, out);
    return out.written();
  }),
  fn('ST_MinM(geometry): double', 'Its least m.', (geometry) => extremeOf(geometry, 'M', 'Min', null)),
  fn('ST_MaxM(geometry): double', 'Its greatest m.', (geometry) => extremeOf(geometry, 'M', 'Max', null)),
  fn('ST_Is3D(geometry): boolean', 'Whether it has a Z.', ({ dims }) => (dims & HAS_Z) > 0),
  fn('ST_IsMeasured(geometry): boolean', 'Whether it has an M.', ({ dims }) => (dims & HAS_M) > 0),
  fn(
    'ST_GeodesicLengthWGS84(geography): double',
    'The metres of its lines and rings.',
    (geography) => geodesicLength(geography, LINE) + geodesicLength(geography, POLYGON),
  ),
  fn('ST_Bin(double, geometry): integer', 'The number of the square of this size that holds a point.', binOf),
  fn('ST_BinEnvelope(double, exact): geometry', 'That square, by its number or a point in it.', boxOfBin),
  fn('ST_BinEnvelope(double, geometry): geometry', '', (size, point) => boxOfBin(size, binOf(size, point))),
];
