/**
 * A closed rectangle. Many of them lie in a Float64Array, four numbers each, where a null or empty geometry has
 * NaNs: write tests so that NaN fails them.
 */
export type Box = [xmin: number, ymin: number, xmax: number, ymax: number];

export function boxAt(boxes: ArrayLike<number>, index: number): Box {
  const at = index * 4;
  return [boxes[at], boxes[at + 1], boxes[at + 2], boxes[at + 3]];
}

export function meets(a: Box, b: Box): boolean {
  return a[0] <= b[2] && a[2] >= b[0] && a[1] <= b[3] && a[3] >= b[1];
}

export function meetsAt(boxes: Float64Array, index: number, box: Box): boolean {
  const at = index * 4;
  return boxes[at] <= box[2] && boxes[at + 2] >= box[0] && boxes[at + 1] <= box[3] && boxes[at + 3] >= box[1];
}

export function holds(outer: Box, inner: Box): boolean {
  return outer[0] <= inner[0] && outer[1] <= inner[1] && outer[2] >= inner[2] && outer[3] >= inner[3];
}

export function union(a: Box | null, b: Box | null): Box | null {
  if (!a || !b) return a ?? b;
  return [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[2], b[2]), Math.max(a[3], b[3])];
}

export function area(box: Box): number {
  return (box[2] - box[0]) * (box[3] - box[1]);
}

export function sharedArea(a: Box, b: Box): number {
  if (!meets(a, b)) return 0;
  return area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
}

/** The box around some boxes, or null if none of them has an extent. */
export function extentOf(boxes: Float64Array): Box | null {
  let xmin = Number.POSITIVE_INFINITY;
  let ymin = xmin;
  let xmax = Number.NEGATIVE_INFINITY;
  let ymax = xmax;
  for (let at = 0; at < boxes.length; at += 4) {
    if (boxes[at] < xmin) xmin = boxes[at];
    if (boxes[at + 1] < ymin) ymin = boxes[at + 1];
    if (boxes[at + 2] > xmax) xmax = boxes[at + 2];
    if (boxes[at + 3] > ymax) ymax = boxes[at + 3];
  }
  return xmin <= xmax ? [xmin, ymin, xmax, ymax] : null;
}

/** Halfway between two numbers, without overflow and never outside them. */
export function middle(low: number, high: number): number {
  return low === high ? low : low / 2 + high / 2;
}
