// Distances on the plane. The arithmetic is in GEOS's order, so that the results round as its do.
import type { Surface } from './closest.js';

const SLACK = 1e-12;

const length = (dx: number, dy: number): number => Math.sqrt(dx * dx + dy * dy);
const finite = (value: number): number => Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, value));

export function toEdge(x: number, y: number, ax: number, ay: number, bx: number, by: number): number {
  const dx = bx - ax;
  const dy = by - ay;
  const squared = dx * dx + dy * dy;
  const along = ((x - ax) * dx + (y - ay) * dy) / squared;
  // An edge of no length gives NaN.
  if (!(along > 0)) return length(x - ax, y - ay);
  if (along >= 1) return length(x - bx, y - by);
  return Math.abs(((ay - y) * dx - (ax - x) * dy) / squared) * Math.sqrt(squared);
}

/** The plane on which one unit of the coordinates is `scale` long. */
export function plane(scale: number): Surface {
  const shrunk = scale * (1 - SLACK);
  return {
    points: (ax, ay, bx, by) => length(ax - bx, ay - by) * scale,
    gap: (ax, ay, bx, by, cx, cy, dx, dy) =>
      length(Math.max(0, cx - bx, ax - dx), Math.max(0, cy - by, ay - dy)) * shrunk,
    edges(ax, ay, bx, by, cx, cy, dx, dy) {
      if (ax === bx && ay === by) return toEdge(ax, ay, cx, cy, dx, dy) * scale;
      if (cx === dx && cy === dy) return toEdge(cx, cy, ax, ay, bx, by) * scale;
      const fromFirst = Math.min(toEdge(ax, ay, cx, cy, dx, dy), toEdge(bx, by, cx, cy, dx, dy));
      return Math.min(fromFirst, toEdge(cx, cy, ax, ay, bx, by), toEdge(dx, dy, ax, ay, bx, by)) * scale;
    },
    reach([xmin, ymin, xmax, ymax], distance) {
      const by = (distance / scale) * (1 + 2 * SLACK);
      return [[finite(xmin - by), finite(ymin - by), finite(xmax + by), finite(ymax + by)]];
    },
  };
}
