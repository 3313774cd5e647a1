// Esri's formats list a shape's rings without saying which belong together. Shells should run clockwise and holes the
// other way, but many writers ignore that, so a ring is told by how deep it lies among the others.
import { ByteWriter } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import { IntList } from '../base/integers.js';
import type { Box } from './box.js';
import { EXTERIOR, INTERIOR, locateInArea } from './locate.js';
import { RTree } from './rtree.js';
import { Shape } from './shape.js';
import { isEmpty, leavesOf, type Tree, verticesOf } from './tree.js';
import { COLLECTION, POLYGON, writeHeader } from './wkb.js';

interface Ring {
  positions: number[][];
  /** Twice its area; negative if it runs clockwise. */
  area: number;
  box: Box;
  /** The ring that it is a hole of. */
  shell?: Ring;
  shape?: Shape;
}

function measure(positions: number[][]): Ring {
  let [xmin, ymin, xmax, ymax] = [Infinity, Infinity, -Infinity, -Infinity];
  let area = 0;
  for (let i = 0; i < positions.length; i++) {
    const [x, y] = positions[i];
    const next = positions[(i + 1) % positions.length];
    // Measured from the first vertex, so that a small ring far from the origin keeps its sign.
    const [x0, y0] = positions[0];
    area += (x - x0) * (next[1] - y0) - (next[0] - x0) * (y - y0);
    xmin = Math.min(xmin, x);
    ymin = Math.min(ymin, y);
    xmax = Math.max(xmax, x);
    ymax = Math.max(ymax, y);
  }
  return { positions, area, box: [xmin, ymin, xmax, ymax] };
}

/** With its edges indexed, so that a hole costs about the same however long its shell is. */
function shapeOf(positions: number[][]): Shape {
  const out = new ByteWriter(positions.length * 16 + 32);
  writeHeader(out, POLYGON, 0);
  out.i32(1);
  out.i32(positions.length + 1);
  for (const [x, y] of [...positions, positions[0]]) {
    out.f64(x);
    out.f64(y);
  }
  return Shape.of(out.written()).prepare();
}

/**
 * If the rings run opposite ways, as a shell and its hole should, any point of the inner one that is not on the outer
 * decides. If they run the same way they may be shells that overlap, so no point may lie outside.
 */
function holds(outer: Ring, { box, positions, area }: Ring): boolean {
  if (box[0] < outer.box[0] || box[1] < outer.box[1] || box[2] > outer.box[2] || box[3] > outer.box[3]) return false;
  outer.shape ??= shapeOf(outer.positions);
  const opposite = area < 0 !== outer.area < 0;
  let inside = false;
  // The vertices come first, and then the middles of the edges, which may lie outside though their ends do not.
  for (const step of [0, 1]) {
    for (let i = step; i < positions.length; i++) {
      const [from, to] = [positions[i - step], positions[i]];
      const place = locateInArea(outer.shape, (from[0] + to[0]) / 2, (from[1] + to[1]) / 2);
      if (place === EXTERIOR) return false;
      inside ||= place === INTERIOR;
      if (inside && opposite) return true;
    }
  }
  return inside || opposite;
}

/**
 * Groups rings into polygons, in the order of their shells. A ring is a hole if the smallest ring that holds it is a
 * shell. No ring is changed or checked, and ordinates after x and y are carried along.
 */
export function polygonsOfRings(rings: number[][][]): number[][][][] {
  if (rings.length < 2) return rings.map((ring) => [ring]);
  const measured = rings.map(measure);
  const largestFirst = measured
    .filter(({ area, box }) => Number.isFinite(area) && box.every(Number.isFinite))
    .sort((a, b) => Math.abs(b.area) - Math.abs(a.area) || a.area - b.area);
  if (largestFirst.length > 1) {
    const tree = RTree.build(Float64Array.from(largestFirst.flatMap(({ box }) => box)));
    const found = new IntList();
    largestFirst.forEach((ring, rank) => {
      const [x, y] = ring.positions[0];
      found.length = 0;
      tree.search(x, y, x, y, found);
      const smallestFirst = found.listed().sort().reverse();
      const home = smallestFirst.find((other) => other < rank && holds(largestFirst[other], ring));
      if (home !== undefined && !largestFirst[home].shell) ring.shell = largestFirst[home];
    });
  }
  const polygons = new Map(measured.filter(({ shell }) => !shell).map((ring) => [ring, [ring.positions]]));
  for (const { shell, positions } of measured) if (shell) polygons.get(shell)?.push(positions);
  return [...polygons.values()];
}

/** The points, lines or rings of a geometry as Esri's formats list them: none empty, shells clockwise, holes the other way. */
export function esriPathsOf(tree: Tree): Tree[] {
  if (tree.type === COLLECTION) throw new BadValue("Esri's formats have no GeometryCollection");
  const turned = (ring: Tree, index: number): Tree => {
    const vertices = verticesOf(ring);
    return measure(vertices).area < 0 === (index === 0) ? ring : { ...ring, points: vertices.reverse().flat() };
  };
  return leavesOf(tree)
    .flatMap((leaf) => (leaf.type === POLYGON ? leaf.parts.map(turned) : [leaf]))
    .filter((path) => !isEmpty(path));
}
