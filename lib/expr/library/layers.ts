// Aggregates of geometries. Most are a function of the collection of a group's geometries, and can be taken of any part
// of it first: each task reduces its own block, and those results are merged.
import { ByteWriter } from '../../base/bytes.js';
import { BadValue } from '../../base/errors.js';
import { IntList } from '../../base/integers.js';
import type { Box } from '../../geometry/box.js';
import { Operand } from '../../geometry/operand.js';
import { closestPair, farthestPair, hull, skyline } from '../../geometry/point-sets.js';
import { geos } from '../../geometry/predicates.js';
import { RTree } from '../../geometry/rtree.js';
import { group, path, readTree, type Tree, typeHolding, withDims, writeTree } from '../../geometry/tree.js';
import { dimsAt, LINE, MULTIPOINT, POINT, typeAt, writeHeader } from '../../geometry/wkb.js';
import type { Column } from '../../table/column.js';
import type { Call } from '../expr.js';
import { BY_GEOS } from './asking.js';
import { hullOf } from './deriving.js';
import { defined, type Entry, type Shaped } from './entry.js';
import { Fold, type Gatherer } from './gather.js';
import { lineThrough, rectangle } from './making.js';
import { gathering } from './totals.js';

/** If only some have a Z or an M, that is dropped or, if `strict`, refused. */
function writeCollection({ view, starts, sizes }: Column, out: ByteWriter, strict = false): void {
  const dims = dimsAt(view, starts[0]);
  const types: number[] = [];
  let mixed = false;
  let size = 9;
  for (let i = 0; i < starts.length; i++) {
    types.push(typeAt(view, starts[i]));
    mixed ||= dimsAt(view, starts[i]) !== dims;
    size += sizes[i];
  }
  if (mixed && strict) throw new BadValue('some geometries have a Z or an M, and others do not; see ST_Force2D');
  out.reserve(size);
  writeHeader(out, typeHolding(types), mixed ? 0 : dims);
  out.i32(starts.length);
  for (let i = 0; i < starts.length; i++) {
    if (mixed) writeTree(withDims(readTree(view, starts[i]), 0), out);
    else out.copy(view, starts[i], sizes[i]);
  }
}

function collectionOf(geometries: Column): Operand {
  const out = new ByteWriter();
  writeCollection(geometries, out);
  return new Operand().at(out.view, 0, out.length);
}

/** For a function whose result can stand for the geometries that it was taken of. */
function reducing(merge: (all: Operand) => Shaped, isExact = false): () => Gatherer {
  const finish = (geometries: Column): Shaped => merge(collectionOf(geometries));
  return () => ({ finish, reduce: (geometries) => [finish(geometries)], isExact });
}

const multipoint = (xy: number[], points: number[]): Tree =>
  group(
    MULTIPOINT,
    points.map((i) => path(POINT, [xy[i * 2], xy[i * 2 + 1]])),
  );

/** The line between two points, from the western or the southern one. */
function pairOf(xy: number[], pair: number[]): Tree | null {
  const ends = pair.map((i) => [xy[i * 2], xy[i * 2 + 1]]).sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return ends.length > 0 ? path(LINE, ends.flat()) : null;
}

/** For a function of the vertices. `matter` picks those that may count when others are added. */
function ofVertices(finish: (xy: number[]) => Tree | null, matter: (xy: number[]) => number[]): Gatherer {
  return {
    finish: (geometries) => finish(collectionOf(geometries).listVertices([])),
    reduce(geometries) {
      const xy = collectionOf(geometries).listVertices([]);
      return [multipoint(xy, matter(xy))];
    },
  };
}

/**
 * The settings may give the MBRs of all the blocks. A point can then be in a closer pair than its own block has only if
 * it is that near to a second block.
 */
function closest({ settings }: Call<{ blocks?: Box[] } | undefined>): Gatherer {
  const finish = (xy: number[]): Tree | null => pairOf(xy, closestPair(xy));
  if (!settings?.blocks) return { finish: ofVertices(finish, hull).finish };
  const blocks = RTree.build(Float64Array.from(settings.blocks.flat()));
  const found = new IntList();
  const matter = (xy: number[]): number[] => {
    const [a, b] = closestPair(xy);
    const gap = Math.hypot(xy[a * 2] - xy[b * 2], xy[a * 2 + 1] - xy[b * 2 + 1]) * (1 + 1e-9);
    return Array.from({ length: xy.length / 2 }, (_, i) => i).filter((i) => {
      found.length = 0;
      blocks.search(xy[i * 2] - gap, xy[i * 2 + 1] - gap, xy[i * 2] + gap, xy[i * 2 + 1] + gap, found);
      return a === undefined || i === a || i === b || found.length > 1;
    });
  };
  return { ...ofVertices(finish, matter), wholeSplits: true };
}

/** Two vertices in one place are still a pair. */
function farCorners(xy: number[]): number[] {
  const corners = hull(xy);
  return corners.length === 1 ? farthestPair(xy).concat(xy.length === 2 ? corners : []) : corners;
}

function extent(it: Call): Fold<Operand> {
  return new Fold(it, {
    empty: [Infinity, Infinity, -Infinity, -Infinity],
    of: ({ box }) => box,
    combine(totals, at, box) {
      for (let side = 0; side < 4; side++)
        if (side < 2 ? box[side] < totals[at + side] : box[side] > totals[at + side]) totals[at + side] = box[side];
    },
    finish: (box) => (box[0] <= box[2] ? rectangle(box as Box) : null),
  });
}

const intersection = ({ members }: Operand): Operand =>
  members.reduce((a, b) => (a.isEmpty ? a : Operand.of(geos().derive('Intersection', a, b))));

export const LAYERS: Entry[] = [
  gathering('ST_Collect(geometry): geometry', 'All as one geometry.', () => ({
    finish: (geometries) => (out: ByteWriter) => writeCollection(geometries, out, true),
  })),
  gathering(
    'ST_Union ST_Aggr_Union(geometry): geometry',
    'What is in any.',
    reducing((all) => geos().derive('UnaryUnion', all)),
    BY_GEOS,
  ),
  gathering('ST_Aggr_Intersection(geometry): geometry', 'What is in all.', reducing(intersection), BY_GEOS),
  gathering(
    'ST_Aggr_ConvexHull(geometry): geometry',
    'The same as `ST_ConvexHull(ST_Collect(...))`.',
    reducing(hullOf, true),
  ),
  defined('ST_Extent(geometry): geometry', 'The MBR of all, as a polygon.', { start: extent }, { takesNulls: true }),
  gathering(
    'ST_MakeLine(geometry): geometry',
    'The line through points and lines, in the order of its `ORDER BY`.',
    () => ({
      finish({ view, starts }) {
        const parts = Array.from(starts, (start) => readTree(view, start)).filter(
          ({ type }) => type <= LINE || type === MULTIPOINT,
        );
        return parts.length > 0 ? lineThrough(parts) : null;
      },
    }),
  ),
  gathering('ST_ClosestPair(geometry): geometry', 'The line between the two closest vertices.', closest),
  gathering('ST_FarthestPair(geometry): geometry', 'The line between the two farthest.', () =>
    ofVertices((xy) => pairOf(xy, farthestPair(xy)), farCorners),
  ),
  gathering('ST_Skyline(geometry): geometry', 'The vertices that no other equals or exceeds in both x and y.', () =>
    ofVertices((xy) => multipoint(xy, skyline(xy)), skyline),
  ),
];
