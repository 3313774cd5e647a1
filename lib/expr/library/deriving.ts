// Geometries that are computed from others. GEOS does what is hard.
import Delaunator from 'delaunator';
import { BadValue, quoted } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { type Box, middle } from '../../geometry/box.js';
import { onLocalPlane } from '../../geometry/geodesy.js';
import type { GeosName } from '../../geometry/geos.js';
import { pointAlong, simplified, withoutRepeats } from '../../geometry/lines.js';
import { Operand } from '../../geometry/operand.js';
import { hull } from '../../geometry/point-sets.js';
import { geos } from '../../geometry/predicates.js';
import * as trees from '../../geometry/tree.js';
import { group, mapPaths, path, sizeOf, type Tree, vertexOf, verticesOf } from '../../geometry/tree.js';
import { COLLECTION, HAS_Z, LINE, ordinatesOf, POINT, POLYGON, writeHeader } from '../../geometry/wkb.js';
import { BY_GEOS } from './asking.js';
import { type Entry, fn, macro, type Shaped } from './entry.js';
import { rectangle } from './making.js';
import { toEven } from './numbers.js';
import { warnOfDegrees } from './relating.js';

const derive = (name: GeosName, ...args: (Operand | number)[]): Operand => Operand.of(geos().derive(name, ...args));

/** The choices of each style, as GEOS numbers them from 1. */
const STYLES: Record<string, RegExp[]> = {
  endcap: [/^round$/, /^(flat|butt)$/, /^square$/],
  join: [/^round$/, /^mit(re|er)$/, /^bevel$/],
};

/** The style is a number of segments in a quarter circle, or text such as `quad_segs=2 endcap=flat`. */
function buffer(geometry: Operand, radius: number, style: number | string = 8): Operand {
  const settings: Record<string, number> = { quad_segs: 8, endcap: 1, join: 1, mitre_limit: 5 };
  for (const pair of (typeof style === 'number' ? `quad_segs=${style}` : style.toLowerCase()).match(/\S+/g) ?? []) {
    const [name, value] = pair.replace('miter_', 'mitre_').split('=');
    const known = Object.hasOwn(settings, name);
    settings[name] =
      name in STYLES && known ? STYLES[name].findIndex((it) => it.test(value)) + 1 || Number.NaN : Number(value);
    if (!known || Number.isNaN(settings[name])) throw new BadValue(`the style ${quoted(pair)} is not supported`);
  }
  return derive('BufferWithStyle', geometry, radius, ...Object.values(settings));
}

function geodesicBuffer(geography: Operand, metres: number, style?: number | string): Shaped {
  if (geography.isEmpty) return group(POLYGON, []);
  return onLocalPlane(geography, (planar) => buffer(Operand.of(planar), metres, style).tree);
}

/** A point, a line or a polygon, by how many corners there are. */
export function hullOf(geometry: Operand): Shaped {
  const xy = geometry.listVertices([]);
  if (xy.length === 0) return geometry;
  const corners = hull(xy);
  const all =
    geometry.dims & HAS_Z
      ? trees
          .leavesOf(trees.withDims(geometry.tree, HAS_Z))
          .flatMap((leaf) => [leaf, ...leaf.parts].flatMap(verticesOf))
      : undefined;
  const points: number[] = [];
  for (let i = 0; i < corners.length + +(corners.length > 2); i++) {
    const corner = corners[i % corners.length];
    points.push(xy[corner * 2], xy[corner * 2 + 1]);
    if (all) points.push(all[corner][2]);
  }
  const dims = geometry.dims & HAS_Z;
  return corners.length > 2 ? trees.polygon(points, dims) : path(corners.length, points, dims);
}

function envelopeOf(geometry: Operand): Shaped {
  const { box } = geometry;
  if (geometry.isEmpty) return geometry;
  if (box[0] === box[2] && box[1] === box[3]) return path(POINT, box.slice(0, 2));
  return box[0] === box[2] || box[1] === box[3] ? path(LINE, box) : rectangle(box);
}

/** A path that is left with too few vertices is dropped. */
function thinned(tree: Tree, thin: (line: Tree, ring: number) => Tree): Tree | null {
  return mapPaths(tree, (line, ring) => {
    const kept = thin(line, ring);
    return sizeOf(kept) >= (ring >= 0 ? 4 : line.type === LINE ? 2 : 0) ? kept : null;
  });
}

function simplify(geometry: Operand, tolerance: number, keepsCollapsed = false): Shaped | null {
  if (geometry.isEmpty) return geometry;
  return thinned(geometry.tree, (line, ring) => {
    if (sizeOf(line) < 2) return line;
    const kept = simplified(line, tolerance, keepsCollapsed && ring === 0 ? 4 : 2);
    return sizeOf(kept) === 2 && !keepsCollapsed ? withoutRepeats(kept) : kept;
  });
}

const mapVertices = (line: Tree, change: (vertex: number[]) => number[]): Tree => ({
  ...line,
  points: verticesOf(line).flatMap(change),
});

function snapped({ tree }: Operand, originX: number, originY: number, width: number, height: number): Tree {
  const snap = (value: number, origin: number, size: number): number =>
    size > 0 ? toEven((value - origin) / size) * size + origin : value;
  const snapVertex = ([x, y, ...rest]: number[]): number[] => [
    snap(x, originX, width),
    snap(y, originY, height),
    ...rest,
  ];
  return thinned(tree, (line) => withoutRepeats(mapVertices(line, snapVertex))) ?? group(tree.type, [], tree.dims);
}

/** Halves it along the longer side of its MBR until no piece has more vertices than this. */
function subdivided(geometry: Operand, most: number, depth = 0): Tree[] {
  if (most < 5) throw new BadValue('a piece must be allowed at least 5 vertices');
  if (geometry.type > POLYGON) return geometry.members.flatMap((member) => subdivided(member, most, depth));
  if (geometry.listVertices([]).length <= most * 2 || depth > 50) return [geometry.tree];
  const [west, south, east, north] = geometry.box;
  const axis = east - west > north - south ? 0 : 1;
  const margin = Math.max(east - west, north - south);
  return [0, 2].flatMap((side) => {
    const half: Box = [west - margin, south - margin, east + margin, north + margin];
    half[axis + side] = middle(geometry.box[axis], geometry.box[axis + 2]);
    const pieces = trees.leavesOf(derive('Intersection', geometry, Operand.of(rectangle(half))).tree);
    return pieces.flatMap((piece) =>
      piece.type === geometry.type ? subdivided(Operand.of(piece), most, depth + 1) : [],
    );
  });
}

/** GEOS would need many times the memory, so it is left only what Delaunator cannot do. */
function triangles(geometry: Operand, tolerance = 0, edgesOnly = 0): Shaped {
  if (edgesOnly !== 0 && edgesOnly !== 1) throw new BadValue('the flag must be 0 for triangles or 1 for their edges');
  if (tolerance > 0 || edgesOnly || geometry.dims & HAS_Z)
    return derive('DelaunayTriangulation', geometry, tolerance, edgesOnly);
  const xy = Float64Array.from(geometry.listVertices([]));
  const corners = xy.length < 6 ? [] : new Delaunator(xy).triangles;
  const bytes = 9 + (corners.length / 3) * 77;
  if (bytes > LIMITS.residentBytes)
    throw new BadValue(`${xy.length / 2} points have more triangles than one value can hold`);
  return (out) => {
    out.reserve(bytes);
    writeHeader(out, COLLECTION, 0);
    out.i32(corners.length / 3);
    for (let first = 0; first < corners.length; first += 3) {
      writeHeader(out, POLYGON, 0);
      out.i32(1);
      out.i32(4);
      for (let i = 3; i >= 0; i--) {
        out.f64(xy[corners[first + (i % 3)] * 2]);
        out.f64(xy[corners[first + (i % 3)] * 2 + 1]);
      }
    }
  };
}

function boundaryOf(geometry: Operand): Shaped {
  if (geometry.type % 3 === POINT && geometry.type !== COLLECTION)
    return Operand.of(group(geometry.type, [], geometry.dims));
  if (geometry.type !== COLLECTION) return derive('Boundary', geometry);
  const parts = geometry.members
    .flatMap((member) => trees.leavesOf((boundaryOf(member) as Operand).tree))
    .filter((it) => !trees.isEmpty(it));
  const kinds = [POINT, LINE]
    .map((type) => parts.filter((part) => part.type === type))
    .filter(({ length }) => length > 0);
  const merged = kinds.map((alike) => (alike.length > 1 ? trees.collect(alike) : alike[0]));
  return Operand.of(merged.length === 1 ? merged[0] : group(COLLECTION, merged, geometry.dims));
}

const shortestLine = (a: Operand, b: Operand): Tree | null =>
  a.isEmpty || b.isEmpty ? null : derive('NearestPoints', a, b).tree;

const unary = (name: string, about: string, own: GeosName): Entry =>
  fn(`${name}(geometry): geometry`, about, (geometry) => derive(own, geometry), BY_GEOS);

/** `kept` says which of the two is the result where one is empty. */
const overlay = (names: string, about: string, own: GeosName, kept: (a: Operand, b: Operand) => Operand): Entry =>
  fn(
    `${names}(geometry, geometry): geometry`,
    about,
    (a, b) => (a.isEmpty || b.isEmpty ? kept(a, b) : geos().derive(own, a, b)),
    BY_GEOS,
  );

const BUFFERS = {
  ...BY_GEOS,
  bind(it, tools) {
    warnOfDegrees(it.args, tools);
    return it;
  },
} satisfies Partial<Entry>;

export const DERIVING: Entry[] = [
  fn('ST_Boundary(geometry): geometry', 'The rings of polygons, or the ends of lines.', boundaryOf, BY_GEOS),
  fn(
    'ST_Buffer(geometry, double, integer?): geometry',
    'All that is within a distance, with 8 or so many segments to a quarter circle.',
    buffer,
    BUFFERS,
  ),
  fn(
    'ST_Buffer(geometry, double, text): geometry',
    'The same with a style of `quad_segs`, `endcap`, `join` and `mitre_limit`.',
    buffer,
    BUFFERS,
  ),
  fn('ST_Buffer(geography, double, integer?): geography', '', geodesicBuffer, BY_GEOS),
  fn('ST_Buffer(geography, double, text): geography', '', geodesicBuffer, BY_GEOS),
  fn(
    'ST_Centroid(geometry): geometry',
    'Its centre of mass.',
    (geometry) => (geometry.type === POINT && geometry.dims === 0 ? geometry : derive('GetCentroid', geometry)),
    BY_GEOS,
  ),
  unary('ST_PointOnSurface', 'A point that lies in it.', 'PointOnSurface'),
  fn('ST_ConvexHull(geometry): geometry', 'The smallest convex shape around it.', hullOf, {
    // The hull of a group needs only the hulls of its parts.
    bind: (it, tools) => {
      const [given] = it.args;
      return given.op === 'call' && given.name === 'ST_Collect(geometry)'
        ? { ...given, name: (tools.apply('ST_Aggr_ConvexHull', given.args[0]) as typeof given).name }
        : it;
    },
  }),
  fn('ST_Envelope(geometry): geometry', 'Its MBR.', envelopeOf),
  fn(
    'ST_Expand(geometry, double, double?): geometry',
    'Its MBR, grown on each side by a distance, or by one for x and one for y.',
    (geometry, dx, dy = dx) => {
      const [west, south, east, north] = geometry.box;
      return geometry.isEmpty ? geometry : rectangle([west - dx, south - dy, east + dx, north + dy]);
    },
  ),
  overlay('ST_Intersection', 'What is in both.', 'Intersection', (a, b) => (b.isEmpty ? b : a)),
  overlay('ST_Difference', 'What is only in the first.', 'Difference', (a) => a),
  overlay('ST_SymDifference ST_SymmetricDiff', 'What is in only one.', 'SymDifference', (a, b) => (b.isEmpty ? a : b)),
  overlay('ST_Union', 'What is in either.', 'Union', (a, b) => (a.isEmpty ? b : a)),
  unary('ST_UnaryUnion', 'The union of its parts.', 'UnaryUnion'),
  fn(
    'ST_Simplify(geometry, double, boolean?): geometry',
    'With fewer vertices, by Douglas and Peucker. With `true`, no shape vanishes.',
    simplify,
  ),
  fn(
    'ST_SimplifyPreserveTopology(geometry, double): geometry',
    'The same, but it stays valid.',
    (geometry, tolerance) => (geometry.isEmpty ? geometry : derive('TopologyPreserveSimplify', geometry, tolerance)),
    BY_GEOS,
  ),
  fn(
    'ST_MakeValid(geometry): geometry',
    'Repaired, with all its vertices.',
    (geometry) => (geos().invalidity(geometry.bytes) ? derive('MakeValid', geometry) : geometry),
    BY_GEOS,
  ),
  fn(
    'ST_ClosestPoint(geometry, geometry): geometry',
    'The point of the first that is closest to the second.',
    (a, b) => {
      const line = shortestLine(a, b);
      return line && path(POINT, vertexOf(line, 0).slice(0, 2));
    },
    BY_GEOS,
  ),
  fn(
    'ST_ShortestLine(geometry, geometry): geometry',
    'The line between their closest points.',
    (a, b) => {
      const line = shortestLine(a, b);
      return line && trees.withDims(line, 0);
    },
    BY_GEOS,
  ),
  fn(
    'ST_LineInterpolatePoint(geometry, double): geometry',
    'The point at a fraction of a line.',
    ({ tree }, fraction) => {
      if (tree.type !== LINE || !(fraction >= 0 && fraction <= 1))
        throw new BadValue('it takes a line and a fraction from 0 to 1');
      return pointAlong(tree, fraction);
    },
  ),
  fn(
    'ST_LineMerge(geometry): geometry',
    'Its lines, joined where just two meet.',
    (geometry) => (geometry.isEmpty ? geometry : derive('LineMerge', geometry)),
    BY_GEOS,
  ),
  fn(
    'ST_Subdivide(geometry, integer?): geometry',
    'A row for each piece, of at most 256 or so many vertices.',
    (geometry, most = 256) => group(COLLECTION, subdivided(geometry, most), geometry.dims),
    BY_GEOS,
  ),
  macro(
    'ST_Dump(geometry): geometry',
    'A row for each point, line and polygon, with the columns `path` and `geom`.',
    ([geometry]) => geometry,
  ),
  fn('ST_Multi(geometry): geometry', 'As a collection of its type.', (geometry) =>
    geometry.type > POLYGON
      ? geometry
      : group(geometry.type + 3, geometry.isEmpty ? [] : [geometry.tree], geometry.dims),
  ),
  fn('ST_Force2D(geometry): geometry', 'Without Z and M.', (geometry) =>
    ordinatesOf(geometry.dims) === 2 ? geometry : trees.withDims(geometry.tree, 0),
  ),
  fn('ST_FlipCoordinates(geometry): geometry', 'With x and y swapped.', ({ tree }) =>
    mapPaths(tree, (line) => mapVertices(line, ([x, y, ...rest]) => [y, x, ...rest])),
  ),
  fn(
    'ST_SnapToGrid(geometry, double, double?): geometry',
    'With its vertices on a grid of some size, or width and height.',
    (geometry, width, height = width) => snapped(geometry, 0, 0, width, height),
  ),
  fn(
    'ST_SnapToGrid(geometry, double, double, double, double): geometry',
    'The same, with the x and y of an origin first.',
    snapped,
  ),
  fn(
    'ST_DelaunayTriangles(geometry, double?, integer?): geometry',
    'The triangles between its vertices, with a tolerance; with the flag 1, their edges.',
    triangles,
    BY_GEOS,
  ),
  fn(
    'ST_VoronoiPolygons(geometry, double?, geometry?): geometry',
    'The area nearest to each vertex, with a tolerance and a geometry to reach over.',
    (geometry, tolerance = 0, extent = undefined) => derive('VoronoiDiagram', geometry, extent ?? 0, tolerance, 0),
    BY_GEOS,
  ),
];
