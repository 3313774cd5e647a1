// What a geometry is, and its parts. One of the wrong type for a question gives null, as in PostGIS.
import { BadValue } from '../../base/errors.js';
import type { Operand } from '../../geometry/operand.js';
import { geos, readyGeos } from '../../geometry/predicates.js';
import { dimensionOf, leavesOf, path, sizeOf, type Tree, vertexOf } from '../../geometry/tree.js';
import { HAS_M, HAS_Z, LINE, ordinatesOf, POINT, POLYGON, TYPE_NAMES } from '../../geometry/wkb.js';
import { constant, type Entry, fn, macro } from './entry.js';
import { sridOf } from './making.js';

export const BY_GEOS = { load: readyGeos };

/** Where an ordinate stands in a vertex, or -1. */
function axisOf(letter: string, dims: number): number {
  if (letter === 'Z') return dims & HAS_Z ? 2 : -1;
  return letter === 'M' ? (dims & HAS_M ? ordinatesOf(dims) - 1 : -1) : +(letter === 'Y');
}

function ordinateOf(point: Operand, letter: string): number | null {
  if (point.type !== POINT) throw new BadValue('a geometry is not a point; see ST_Centroid');
  const axis = axisOf(letter, point.dims);
  return axis < 0 || Number.isNaN(point.ordinate(0)) ? null : point.ordinate(axis);
}

/** Null if it is empty, and `lacking` if it has no such ordinate. */
export function extremeOf(
  geometry: Operand,
  letter: string,
  end: 'Min' | 'Max',
  lacking: number | null,
): number | null {
  const { view, stride } = geometry;
  const axis = axisOf(letter, geometry.dims);
  if (geometry.isEmpty) return null;
  if (axis < 2) return axis < 0 ? lacking : geometry.box[axis + (end === 'Max' ? 2 : 0)];
  let found = end === 'Max' ? -Infinity : Infinity;
  geometry.eachPath((first, count) => {
    for (let i = 0; i < count; i++)
      found = (end === 'Max' ? Math.max : Math.min)(found, view.getFloat64(first + i * stride + axis * 8, true));
  });
  return found;
}

function pointsIn(geometry: Operand): number {
  let total = 0;
  geometry.eachPath((_, count) => {
    total += count;
  });
  return total;
}

/** Counts from 1, or from the end if it is negative. */
function vertexAt(line: Tree | undefined, n: number): Tree | null {
  const index = n < 0 && line ? sizeOf(line) + n : n - 1;
  return line?.type === LINE && index >= 0 && index < sizeOf(line)
    ? path(POINT, vertexOf(line, index), line.dims)
    : null;
}

function isClosed(geometry: Operand): boolean {
  const closes = (line: Tree): boolean =>
    sizeOf(line) > 0 &&
    vertexOf(line, 0).every(
      (value, axis) => axis === axisOf('M', line.dims) || value === vertexOf(line, sizeOf(line) - 1)[axis],
    );
  return !geometry.isEmpty && leavesOf(geometry.tree).every((leaf) => leaf.type !== LINE || closes(leaf));
}

const countAt = ({ view, start }: Operand): number => view.getUint32(start + 5, true);
const isSimple = (geometry: Operand): boolean => geometry.isEmpty || geos().test('isSimple', geometry);

export const ASKING: Entry[] = [
  ...['X', 'Y', 'Z', 'M'].map((letter) =>
    fn(`ST_${letter}(geometry): double`, `The ${letter.toLowerCase()} of a point.`, (point) =>
      ordinateOf(point, letter),
    ),
  ),
  ...['X', 'Y', 'Z'].flatMap((letter) =>
    (['Min', 'Max'] as const).map((end) =>
      fn(
        `ST_${letter}${end} ST_${end}${letter}(geometry): double`,
        `Its ${end === 'Min' ? 'least' : 'greatest'} ${letter.toLowerCase()}.`,
        (geometry) => extremeOf(geometry, letter, end, 0),
      ),
    ),
  ),
  macro('ST_SRID(geometry): integer', 'The code of its CRS, or 0.', ([geometry], tools) =>
    tools.apply('#srid', geometry, constant('integer', sridOf(geometry))),
  ),
  fn('#srid(geometry, integer): integer', '', (_, srid) => srid),
  fn('ST_Dimension(geometry): integer', '0 for points, 1 for lines and 2 for polygons.', ({ tree }) =>
    dimensionOf(tree),
  ),
  fn('ST_CoordDim ST_NDims(geometry): integer', 'The ordinates of each vertex.', ({ dims }) => ordinatesOf(dims)),
  fn('ST_GeometryType(geometry): text', 'Such as `ST_Point`.', ({ type }) => `ST_${TYPE_NAMES[type]}`),
  fn(
    'GeometryType(geometry): text',
    'Such as `POINT`.',
    ({ type, dims }) => TYPE_NAMES[type].toUpperCase() + (dims === HAS_M ? 'M' : ''),
  ),
  fn(
    'ST_NumGeometries(geometry): integer',
    'Its members; 1 if it is no collection, and 0 if it is empty.',
    (geometry) => (geometry.isEmpty ? 0 : geometry.type > POLYGON ? countAt(geometry) : 1),
  ),
  fn('ST_GeometryN(geometry, integer): geometry', 'The nth member, from 1.', (geometry, n) =>
    geometry.isEmpty ? null : ((geometry.type > POLYGON ? geometry.members : [geometry])[n - 1] ?? null),
  ),
  fn('ST_NPoints(geometry): integer', 'Its vertices.', pointsIn),
  fn('ST_NumPoints(geometry): integer', 'Those of a line.', (line) => (line.type === LINE ? countAt(line) : null)),
  fn(
    'ST_PointN(geometry, integer): geometry',
    'The nth vertex of a line; from the end if n is negative.',
    ({ tree }, n) => vertexAt(tree, n),
  ),
  fn('ST_StartPoint(geometry): geometry', 'Its first vertex.', ({ tree }) => {
    const [leaf] = leavesOf(tree);
    return vertexAt(leaf && { ...(leaf.parts[0] ?? leaf), type: LINE }, 1);
  }),
  fn('ST_EndPoint(geometry): geometry', 'The last vertex of a line.', ({ tree }) => vertexAt(tree, -1)),
  fn('ST_ExteriorRing(geometry): geometry', 'The shell of a polygon.', ({ tree }) =>
    tree.type === POLYGON ? (tree.parts[0] ?? path(LINE, [], tree.dims)) : null,
  ),
  fn(
    'ST_InteriorRingN(geometry, integer): geometry',
    'Its nth hole.',
    ({ tree }, n) => (tree.type === POLYGON && n > 0 && tree.parts[n]) || null,
  ),
  fn('ST_NumInteriorRings ST_NumInteriorRing(geometry): integer', 'Its holes.', (polygon) =>
    polygon.type === POLYGON ? Math.max(0, countAt(polygon) - 1) : null,
  ),
  fn('ST_IsEmpty(geometry): boolean', 'Whether it has no point.', ({ isEmpty }) => isEmpty),
  fn('ST_IsClosed(geometry): boolean', 'Whether each line ends where it starts.', isClosed),
  fn(
    'ST_IsRing(geometry): boolean',
    'Whether a line is closed and simple.',
    (line) => {
      if (!line.isEmpty && line.type !== LINE) throw new BadValue('a geometry is not a line');
      return isClosed(line) && isSimple(line);
    },
    BY_GEOS,
  ),
  fn('ST_IsSimple(geometry): boolean', 'Whether it nowhere meets itself.', isSimple, BY_GEOS),
  fn(
    'ST_IsValid(geometry): boolean',
    "Whether it keeps OGC's rules.",
    ({ bytes }) => !geos().invalidity(bytes),
    BY_GEOS,
  ),
  fn(
    'ST_IsValidReason(geometry): text',
    'Which rule it breaks, and where.',
    ({ bytes }) => geos().invalidity(bytes) ?? 'Valid Geometry',
    BY_GEOS,
  ),
];
