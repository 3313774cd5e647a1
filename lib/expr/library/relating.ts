// Predicates and measures. A predicate of a column and a constant carries the windows that an index can search, and one
// of two tables says how a join can find its pairs.
import { BadValue, quoted } from '../../base/errors.js';
import { type Box, meets } from '../../geometry/box.js';
import { isGeographic } from '../../geometry/crs.js';
import * as geodesy from '../../geometry/geodesy.js';
import { areaOf, lengthOf } from '../../geometry/lines.js';
import { metricOf } from '../../geometry/metric.js';
import { Operand } from '../../geometry/operand.js';
import { geos, relate } from '../../geometry/predicates.js';
import { isRectangle, rectangleContains, rectangleCovers } from '../../geometry/rectangle.js';
import { converse, PREDICATES, type Predicate } from '../../geometry/relation.js';
import { path } from '../../geometry/tree.js';
import { LINE, POINT, POLYGON } from '../../geometry/wkb.js';
import { and, type Call, condition, type Expr, valueOfLiteral } from '../expr.js';
import { BY_GEOS } from './asking.js';
import { constant, constantOf, type Entry, fn, macro, type Search, type Tools } from './entry.js';
import { rectangle } from './making.js';

const [PLANE, SPHERE] = [metricOf(1), metricOf('sphere')];

/** Puts a search of the index before a test of a column and a constant. `reach` gives the windows around the constant. */
function searching(test: Call, reach: (shape: Operand) => Box[] = ({ box }) => [box]): Expr {
  const geometries = test.args.slice(0, 2);
  const [column, given] = [geometries.find(({ op }) => op === 'column'), geometries.find(({ op }) => op === 'literal')];
  if (!column || given?.op !== 'literal' || given.cell === null) return test;
  const shape = Operand.of(valueOfLiteral(given).cell(0));
  return shape.isEmpty ? test : and([condition('mbr_meets', [column], { windows: reach(shape) }), test]);
}

function holds(predicate: Predicate, a: Operand, b: Operand): boolean {
  if (predicate === 'equals' && a.isEmpty) return b.isEmpty;
  try {
    return relate(predicate, a.shape, b.shape);
  } catch (error) {
    throw error instanceof BadValue ? geos().blame(error.message, [a, b]) : error;
  }
}

const INTERSECTS = { predicate: 'intersects' } as const;
const envelopes = (args: Expr[], tools: Tools): Expr[] =>
  args.slice(0, 2).map((arg) => tools.apply('ST_Envelope', arg));

const ABOUT: Record<Predicate, string> = {
  intersects: 'Whether they share a point.',
  contains: 'Whether the second lies in the first, and not only on its boundary.',
  within: 'Whether the first so lies in the second.',
  covers: 'Whether no point of the second is outside the first.',
  'covered-by': 'Whether no point of the first is outside the second.',
  touches: 'Whether they meet only at a boundary.',
  crosses: 'Whether their interiors meet in fewer dimensions than one of them has.',
  overlaps: 'Whether they have one dimension, and share some of it but not all.',
  equals: 'Whether they are the same set of points.',
};

/** GEOS takes long to load, and is not needed to tell what a constant rectangle holds. */
function byRectangle(predicate: Predicate, [a, b]: Expr[], tools: Tools): Expr | undefined {
  if (predicate === 'within' || predicate === 'covered-by') return byRectangle(converse(predicate), [b, a], tools);
  if ((predicate !== 'contains' && predicate !== 'covers') || a.op !== 'literal' || a.cell === null) return undefined;
  return isRectangle(Operand.of(valueOfLiteral(a).cell(0))) ? tools.apply(`#rectangle_${predicate}`, a, b) : undefined;
}

function predicateEntry(predicate: Predicate): Entry {
  const name = predicate.replace(/(?:^|-)(.)/g, (_, letter) => letter.toUpperCase());
  return fn(`ST_${name}(geometry, geometry): boolean`, ABOUT[predicate], (a, b) => holds(predicate, a, b), {
    ...(predicate !== 'intersects' && BY_GEOS),
    bind: (test, tools) => byRectangle(predicate, test.args, tools) ?? searching(test),
    // Empty geometries are equal, and no index holds them.
    search: (geometries, tools) =>
      predicate === 'equals'
        ? { geometries: geometries.map((it) => tools.apply('#corner', it)), relation: INTERSECTS, exact: false }
        : { geometries, relation: { predicate }, exact: true },
  });
}

/** GEOS gives up on an empty collection, which has no dimension. Any empty geometry has the same matrix. */
function matrixOf(a: Operand, b: Operand): string {
  return geos().text('Relate', ...[a, b].map((it) => (it.isEmpty ? Operand.of(path(POINT, [])) : it)));
}

function matches(matrix: string, pattern: string): boolean {
  if (!/^[TF*012]{9}$/i.test(pattern)) throw new BadValue(`${quoted(pattern)} is not nine of T, F, *, 0, 1 and 2`);
  return [...pattern.toUpperCase()].every(
    (mark, i) => mark === '*' || (mark === 'T' ? matrix[i] !== 'F' : mark === matrix[i]),
  );
}

/** Whether a pattern asks that an interior or a boundary meet one of the other geometry. */
const needsContact = (pattern: Expr): boolean =>
  pattern.op === 'literal' && /^(.?|...|....)[T012]/i.test(constantOf(pattern, 'The pattern'));

const radiusOf = (radius: Expr): number | undefined =>
  radius.op === 'literal' && radius.cell !== null ? Math.max(0, constantOf(radius, '')) : undefined;

export function warnOfDegrees([geometry, radius]: Expr[], tools: Tools): void {
  const { crs } = geometry.kind;
  const size = radiusOf(radius) ?? 0;
  if (size <= 180 || (crs && !isGeographic(crs))) return;
  const finding = crs
    ? 'is in degrees, as the geometry is'
    : "is in the coordinates' units, which for lon/lat are degrees";
  tools.warn(`The distance ${size} ${finding}. For metres, cast the geometry with ::geography.`);
}

function bindWithin(test: Call, tools: Tools): Expr {
  const [a, b, radius] = test.args;
  const within = radiusOf(radius);
  warnOfDegrees([a.kind.crs ? a : b, radius], tools);
  return within === undefined ? test : searching(test, ({ box }) => PLANE.reach(box, within));
}

/** A radius that varies widens the box of the geometry whose row it comes from. */
function searchWithin([a, b, radius]: Expr[], tools: Tools, grown: number): Search {
  const within = radiusOf(radius);
  if (within !== undefined)
    return { geometries: [a, b], relation: { ...INTERSECTS, metric: 1, within }, exact: within > 0 };
  const geometries = [a, b].map((it, i) => (i === grown ? tools.apply('#reach', it, radius) : it));
  return { geometries, relation: INTERSECTS, exact: false };
}

/**
 * A row's MBR is that of its vertices. Its edges bulge from there towards a pole, and if they cross 180° the MBR lies
 * across the other side of the world. So a window must reach to the equator, and the prime meridian is one too.
 */
function geodesicWindows(shape: Operand, metres: number): Box[] {
  const boxes = SPHERE.reach(geodesy.geodesicBox(shape), metres * geodesy.SPHERE_EXCESS);
  return [
    ...boxes.map(([west, south, east, north]): Box => [west, Math.min(0, south), east, Math.max(0, north)]),
    [0, -90, 0, 90],
  ];
}

function searchGeodesic([a, b, radius]: Expr[], tools: Tools, grown: number): Search {
  const within = radiusOf(radius);
  const geometries = [a, b].map((it, i) =>
    within === undefined && i === grown ? tools.apply('#reach', it, radius) : tools.apply('#around', it),
  );
  const relation = { ...INTERSECTS, metric: 'sphere', within: (within ?? 0) * geodesy.SPHERE_EXCESS + 1e-3 } as const;
  return { geometries, relation, exact: false };
}

const distance = (a: Operand, b: Operand, limit = Infinity): number => PLANE.between(a.shape, b.shape, limit);
const unlessEmpty =
  <T, More extends unknown[]>(measure: (a: Operand, b: Operand, ...more: More) => T) =>
  (a: Operand, b: Operand, ...more: More): T | null =>
    a.isEmpty || b.isEmpty ? null : measure(a, b, ...more);

function azimuth(a: Operand, b: Operand, measure: typeof geodesy.geodesicAzimuth): number | null {
  if (a.type !== POINT || b.type !== POINT) throw new BadValue('a geometry is not a point');
  const [[ax, ay], [bx, by]] = [a.box, b.box];
  return a.isEmpty || b.isEmpty || (ax === bx && ay === by) ? null : measure(ax, ay, bx, by);
}

const onEarth = (geometry: Operand): Operand => {
  const [west, south, east, north] = geometry.box;
  if (south < -90 || north > 90 || west < -360 || east > 360) throw new BadValue('a geometry is not in lon/lat');
  return geometry;
};

export const RELATING: Entry[] = [
  ...PREDICATES.map(predicateEntry),
  fn('#rectangle_contains(geometry, geometry): boolean', '', rectangleContains, { bind: (test) => searching(test) }),
  fn('#rectangle_covers(geometry, geometry): boolean', '', rectangleCovers, { bind: (test) => searching(test) }),
  macro('ST_Disjoint(geometry, geometry): boolean', 'Whether they share no point.', (args, tools) =>
    condition('not', [tools.apply('ST_Intersects', ...args)]),
  ),
  fn('ST_Relate(geometry, geometry): text', 'Their DE-9IM matrix.', matrixOf, BY_GEOS),
  fn(
    'ST_Relate(geometry, geometry, text): boolean',
    'Whether that matches a pattern.',
    (a, b, pattern) => matches(matrixOf(a, b), pattern),
    {
      ...BY_GEOS,
      bind: (test) => (needsContact(test.args[2]) ? searching(test) : test),
      search: ([a, b, pattern]) =>
        needsContact(pattern) ? { geometries: [a, b], relation: INTERSECTS, exact: false } : undefined,
    },
  ),
  fn('&& ST_EnvIntersects(geometry, geometry): boolean', 'Whether their MBRs meet.', (a, b) => meets(a.box, b.box), {
    bind: (test) => searching(test),
    search: (args, tools) => ({ geometries: envelopes(args, tools), relation: INTERSECTS, exact: false }),
  }),
  fn(
    'ST_DWithin(geometry, geometry, double): boolean',
    'Whether they are no farther apart than this.',
    (a, b, radius) => {
      if (radius < 0) throw new BadValue('the distance is negative');
      return !a.isEmpty && !b.isEmpty && distance(a, b, radius) <= radius;
    },
    { bind: bindWithin, search: searchWithin },
  ),
  fn(
    'ST_DWithin(geography, geography, double, boolean?): boolean',
    'The same in metres on the ellipsoid, or with `false` on the sphere.',
    (a, b, metres, spheroid = true) => !a.isEmpty && !b.isEmpty && geodesy.geodesicDistance(a, b, !spheroid) <= metres,
    {
      bind(test) {
        const metres = radiusOf(test.args[2]);
        return metres === undefined ? test : searching(test, (shape) => geodesicWindows(shape, metres));
      },
      search: searchGeodesic,
    },
  ),
  macro('ST_Intersects(geography, geography): boolean', '', (args, tools) =>
    tools.apply('ST_DWithin', ...args, constant('double', 1e-5)),
  ),
  fn(
    '#within_sphere(geometry, geometry, double): boolean',
    '',
    (a, b, metres) => !a.isEmpty && !b.isEmpty && SPHERE.between(a.shape, b.shape, metres) <= metres,
    {
      bind: (test) => searching(test, ({ box }) => SPHERE.reach(box, radiusOf(test.args[2]) ?? Infinity)),
      search: ([a, b, metres]) => ({
        geometries: [a, b],
        relation: { ...INTERSECTS, metric: 'sphere', within: radiusOf(metres) },
        exact: true,
      }),
    },
  ),
  fn('#corner(geometry): geometry', '', ({ isEmpty, box: [x, y] }) => path(POINT, isEmpty ? [0, 0] : [x, y])),
  fn('#around(geography): geometry', '', (shape) =>
    shape.type === POINT || shape.isEmpty ? shape : rectangle(geodesy.geodesicBox(shape)),
  ),
  fn('#reach(geometry, double): geometry', '', (shape, radius) =>
    shape.isEmpty ? null : rectangle(PLANE.reach(shape.box, Math.max(0, radius))[0]),
  ),
  fn('#reach(geography, double): geometry', '', (shape, metres) => {
    if (shape.isEmpty) return null;
    const [[west, south, east, north], across] = SPHERE.reach(
      geodesy.geodesicBox(shape),
      Math.max(0, metres) * geodesy.SPHERE_EXCESS,
    );
    const everywhere = across || east - west >= 360;
    return rectangle([everywhere ? -180 : west, Math.max(-90, south), everywhere ? 180 : east, Math.min(90, north)]);
  }),
];

export const MEASURING: Entry[] = [
  fn('ST_Area(geometry): double', 'The area of its polygons.', (geometry) => areaOf(geometry)),
  fn('ST_Area(geography): double', '', geodesy.geodesicArea),
  fn('ST_Length(geometry): double', 'The length of its lines.', (geometry) => lengthOf(geometry, LINE)),
  fn('ST_Length(geography): double', '', (geography) => geodesy.geodesicLength(geography, LINE)),
  fn('ST_Perimeter(geometry): double', "The length of its polygons' rings.", (geometry) => lengthOf(geometry, POLYGON)),
  fn('ST_Perimeter(geography): double', '', (geography) => geodesy.geodesicLength(geography, POLYGON)),
  fn(
    'ST_Distance <->(geometry, geometry): double',
    'Between their closest points.',
    unlessEmpty((a, b) => distance(a, b)),
  ),
  fn(
    'ST_Distance(geography, geography, boolean?): double',
    'In metres on the ellipsoid, or with `false` on the sphere.',
    unlessEmpty((a, b, spheroid: boolean = true) => geodesy.geodesicDistance(a, b, !spheroid)),
  ),
  macro('<->(geography, geography): double', '', (args, tools) =>
    tools.apply('ST_DistanceSphere', ...args.map((arg) => tools.apply('::geometry', arg))),
  ),
  fn(
    'ST_DistanceSphere(geometry, geometry): double',
    'In metres on a sphere, as the commands measure.',
    unlessEmpty((a, b) => SPHERE.between(onEarth(a).shape, onEarth(b).shape, Infinity)),
    {
      bind: (it, tools) => ({ ...it, args: it.args.map((arg) => tools.coerce(arg, 'geography')) }),
    },
  ),
  fn('ST_Azimuth(geometry, geometry): double', 'From one point to another, in radians clockwise from north.', (a, b) =>
    azimuth(a, b, (ax, ay, bx, by) => (Math.atan2(bx - ax, by - ay) + 2 * Math.PI) % (2 * Math.PI)),
  ),
  fn('ST_Azimuth(geography, geography): double', '', (a, b) => azimuth(a, b, geodesy.geodesicAzimuth)),
  fn(
    'ST_HausdorffDistance(geometry, geometry): double',
    'How far a vertex of one can be from the other.',
    unlessEmpty((a, b) => geos().measure('HausdorffDistance', a, b)),
    BY_GEOS,
  ),
  fn(
    'ST_LineLocatePoint(geometry, geometry): double',
    'How far along a line, from 0 to 1, it comes closest to a point.',
    (line, point) => {
      if (line.type !== LINE || point.type !== POINT) throw new BadValue('the geometries are not a line and a point');
      return line.isEmpty || point.isEmpty ? null : geos().call('ProjectNormalized', [line, point], -1);
    },
    BY_GEOS,
  ),
];
