import type { Box } from './box.js';
import { ClosestSearch, type Surface } from './closest.js';
import { plane } from './planar.js';
import type { Shape } from './shape.js';
import { sphere } from './sphere.js';
import { edgeDistance } from './sphere-edges.js';

export interface Metric {
  points(ax: number, ay: number, bx: number, by: number): number;
  /** Never above the distance between anything in `box` and anything in the other box; 0 if they meet. */
  gap(box: Box, xmin: number, ymin: number, xmax: number, ymax: number): number;
  /**
   * The distance between the closest points of two shapes that are not empty, 0 if they intersect. If it is above
   * `limit`, any value above `limit` may be returned.
   */
  between(a: Shape, b: Shape, limit: number): number;
  /** One or two finite boxes (two across 180°) that hold everything within `distance` of the box. */
  reach(box: Box, distance: number): Box[];
}

/** A number means the plane, with distances multiplied by it: metres per unit, or 1 for coordinate units. */
export type MetricSpec = 'sphere' | number;

export function metricOf(spec: MetricSpec): Metric {
  const surface: Surface = spec === 'sphere' ? { ...sphere, edges: edgeDistance } : plane(spec);
  const { points, gap, reach } = surface;
  const search = new ClosestSearch(surface);
  return {
    points,
    gap: (box, xmin, ymin, xmax, ymax) => gap(box[0], box[1], box[2], box[3], xmin, ymin, xmax, ymax),
    between: (a, b, limit) => search.between(a, b, limit),
    reach,
  };
}
