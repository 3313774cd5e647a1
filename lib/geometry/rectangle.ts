// What lies within a rectangle. That takes only comparisons, and so no GEOS.
import type { Box } from './box.js';
import { areaOf } from './lines.js';
import type { Operand } from './operand.js';
import { POLYGON } from './wkb.js';

/** Whether every point and every edge of a geometry lies on the line of one of a box's sides. */
function followsSides(geometry: Operand, box: Box): boolean {
  const { view, stride } = geometry;
  const isOn = (at: number, side: number): boolean => view.getFloat64(at + (side & 1) * 8, true) === box[side];
  let follows = true;
  geometry.eachPath((first, count) => {
    for (let at = first; follows && at < first + count * stride; at += stride)
      follows = box.some((_, side) => isOn(at, side) && isOn(Math.max(first, at - stride), side));
  });
  return follows;
}

/** Whether it is a polygon of four vertices that fills its MBR. */
export function isRectangle(geometry: Operand): boolean {
  const { type, size, stride, box } = geometry;
  return type === POLYGON && size === 13 + 5 * stride && followsSides(geometry, box) && areaOf(geometry) > 0;
}

export function rectangleCovers({ box: [xmin, ymin, xmax, ymax] }: Operand, { box }: Operand): boolean {
  return box[0] >= xmin && box[1] >= ymin && box[2] <= xmax && box[3] <= ymax;
}

/** It must not lie on the sides alone, which a polygon never does. */
export function rectangleContains(rectangle: Operand, geometry: Operand): boolean {
  if (!rectangleCovers(rectangle, geometry)) return false;
  let hasArea = false;
  geometry.eachPath((_first, _count, type) => {
    hasArea ||= type === POLYGON;
  });
  return hasArea || !followsSides(geometry, rectangle.box);
}
