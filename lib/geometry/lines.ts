// Measuring and thinning lines and rings on the plane.
import type { Operand } from './operand.js';
import { toEdge } from './planar.js';
import { path, sizeOf, type Tree, vertexOf, verticesOf } from './tree.js';
import { LINE, ordinatesOf, POINT, POLYGON } from './wkb.js';

type Measure = (view: DataView, first: number, count: number, stride: number) => number;

/** Outer rings count, and holes are taken off. */
export function areaOf(geometry: Operand, ofRing: Measure = ringArea): number {
  let total = 0;
  geometry.eachPath((first, count, type, ring) => {
    if (type === POLYGON)
      total += Math.abs(ofRing(geometry.view, first, count, geometry.stride)) * (ring === 0 ? 1 : -1);
  });
  return total;
}

/** The shoelace formula, about the first vertex so that few digits cancel. Positive if the ring runs clockwise. */
const ringArea: Measure = (view, first, count, stride) => {
  const origin = view.getFloat64(first, true);
  let sum = 0;
  for (let at = first + stride; at < first + (count - 1) * stride; at += stride) {
    sum +=
      (view.getFloat64(at, true) - origin) *
      (view.getFloat64(at - stride + 8, true) - view.getFloat64(at + stride + 8, true));
  }
  return sum / 2;
};

const straight = (ax: number, ay: number, bx: number, by: number): number => Math.sqrt((bx - ax) ** 2 + (by - ay) ** 2);

function pathLength({ view, stride }: Operand, first: number, count: number, ofEdge: typeof straight): number {
  let total = 0;
  for (let at = first + stride; at < first + count * stride; at += stride) {
    total += ofEdge(
      view.getFloat64(at - stride, true),
      view.getFloat64(at - stride + 8, true),
      view.getFloat64(at, true),
      view.getFloat64(at + 8, true),
    );
  }
  return total;
}

/** Of the lines, or of the polygons' rings. */
export function lengthOf(geometry: Operand, wanted: number, ofEdge = straight): number {
  const { type, view, start } = geometry;
  if (type === LINE && wanted === LINE) return pathLength(geometry, start + 9, view.getUint32(start + 5, true), ofEdge);
  let total = 0;
  geometry.eachPath((first, count, type) => {
    if (type === wanted) total += pathLength(geometry, first, count, ofEdge);
  });
  return total;
}

/** The point at a fraction of a line's length. Z and M change evenly along each edge. */
export function pointAlong(line: Tree, fraction: number): Tree {
  const vertices = verticesOf(line);
  const lengths = vertices.slice(1).map(([x, y], i) => straight(vertices[i][0], vertices[i][1], x, y));
  let left = fraction * lengths.reduce((sum, length) => sum + length, 0);
  for (const [i, length] of fraction < 1 ? lengths.entries() : []) {
    if (left < length)
      return path(
        POINT,
        vertices[i].map((from, axis) => from + (vertices[i + 1][axis] - from) * (left / length)),
        line.dims,
      );
    left -= length;
  }
  return path(POINT, vertices.at(-1) ?? [], line.dims);
}

/** Douglas and Peucker's simplification, which goes on past the tolerance until it has kept `least` vertices. */
export function simplified(line: Tree, tolerance: number, least: number): Tree {
  const { points } = line;
  const stride = ordinatesOf(line.dims);
  const kept = [0];
  const ends = [sizeOf(line) - 1];
  for (let count = 2; ends.length > 0; ) {
    const [from, to] = [kept[kept.length - 1] * stride, ends[ends.length - 1] * stride];
    let [farthest, most] = [0, count < least ? -1 : tolerance];
    for (let at = from + stride; at < to; at += stride) {
      const distance = toEdge(points[at], points[at + 1], points[from], points[from + 1], points[to], points[to + 1]);
      if (distance > most) [farthest, most] = [at, distance];
    }
    if (farthest === 0) kept.push(ends.pop() as number);
    else {
      ends.push(farthest / stride);
      count++;
    }
  }
  return { ...line, points: kept.flatMap((index) => vertexOf(line, index)) };
}

/** Without the vertices that equal the one before. */
export function withoutRepeats(line: Tree): Tree {
  const differs = (vertex: number[], i: number, all: number[][]): boolean =>
    i === 0 || vertex.some((value, axis) => value !== all[i - 1][axis]);
  return { ...line, points: verticesOf(line).filter(differs).flat() };
}
