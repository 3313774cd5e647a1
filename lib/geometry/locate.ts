// Where a point lies in a shape, exactly.
import { orient2d } from 'robust-predicates';
import { IntList } from '../base/integers.js';
import { RUN, type Shape } from './shape.js';
import { eachPath, LINE, POINT, POLYGON } from './wkb.js';

export const EXTERIOR = 0;
export const BOUNDARY = 1;
export const INTERIOR = 2;

const ON_RING = -1;

/** How many edges of a run a ray from the point towards +x crosses, or ON_RING. */
function crossings(view: DataView, start: number, count: number, stride: number, x: number, y: number): number {
  let crossed = 0;
  let ay = view.getFloat64(start + 8, true);
  for (let at = start + stride, end = start + count * stride; at < end; at += stride) {
    const by = view.getFloat64(at + 8, true);
    if ((ay <= y || by <= y) && (ay >= y || by >= y)) {
      const ax = view.getFloat64(at - stride, true);
      const bx = view.getFloat64(at, true);
      // An edge holds its lower end and not its upper, so a ray through a vertex counts it rightly.
      const straddles = ay > y !== by > y;
      if (ax > x && bx > x) crossed += +straddles;
      else if (ax >= x || bx >= x) {
        const turn = orient2d(ax, ay, bx, by, x, y);
        if (turn === 0) return ON_RING;
        // orient2d is negative when the point is left of the edge.
        if (straddles && turn < 0 === by > ay) crossed++;
      }
    }
    ay = by;
  }
  return crossed;
}

/** What a ray has found in each area, and the areas in which it has found anything. Both are cleared after each ray. */
const [ODD, TOUCHED] = [1, 2];
let findings = new Uint8Array(64);
const met = new IntList();

/**
 * Where the point lies in the shape's polygons. It is inside if any one of them holds it by the even-odd rule, so they
 * may overlap.
 */
export function locateInArea(shape: Shape, x: number, y: number): number {
  if (!(shape.areas > 0 && x >= shape.xmin && x <= shape.xmax && y >= shape.ymin && y <= shape.ymax)) return EXTERIOR;
  if (shape.areas >= findings.length) findings = new Uint8Array(shape.areas * 2);
  const found = findings;
  const near = shape.runsNear(x, y, shape.xmax, y);
  const runs = shape.runs.items;
  for (let i = 0; i < near.length; i++) {
    const at = near.items[i] * RUN;
    if (runs[at + 2] !== POLYGON) continue;
    const crossed = crossings(shape.view, runs[at], runs[at + 1], shape.stride, x, y);
    if (crossed === ON_RING) found[runs[at + 3]] |= TOUCHED;
    else if (crossed & 1) found[runs[at + 3]] ^= ODD;
    else continue;
    met.push(runs[at + 3]);
  }
  let place = EXTERIOR;
  for (let i = 0; i < met.length; i++) {
    const area = met.items[i];
    if (found[area] === 0) continue;
    const own = found[area] === ODD ? INTERIOR : BOUNDARY;
    found[area] = 0;
    place = Math.max(place, own);
  }
  met.length = 0;
  return place;
}

/** Whether two closed segments share a point. Either may have no length. */
function segmentsMeet(
  ax: number,
  ay: number,
  bx: number,
  by: number,
  cx: number,
  cy: number,
  dx: number,
  dy: number,
): boolean {
  if (Math.sign(orient2d(ax, ay, bx, by, cx, cy)) * Math.sign(orient2d(ax, ay, bx, by, dx, dy)) > 0) return false;
  return Math.sign(orient2d(cx, cy, dx, dy, ax, ay)) * Math.sign(orient2d(cx, cy, dx, dy, bx, by)) <= 0;
}

/** Whether the segment from a to b shares a point with any point, line or ring of the shape. */
export function meetsEdges(shape: Shape, ax: number, ay: number, bx: number, by: number): boolean {
  const xmin = Math.min(ax, bx);
  const xmax = Math.max(ax, bx);
  const ymin = Math.min(ay, by);
  const ymax = Math.max(ay, by);
  if (!(xmin <= shape.xmax && xmax >= shape.xmin && ymin <= shape.ymax && ymax >= shape.ymin)) return false;
  const { view, stride } = shape;
  const near = shape.runsNear(xmin, ymin, xmax, ymax);
  const runs = shape.runs.items;
  for (let i = 0; i < near.length; i++) {
    const start = runs[near.items[i] * RUN];
    const end = start + runs[near.items[i] * RUN + 1] * stride;
    let cx = view.getFloat64(start, true);
    let cy = view.getFloat64(start + 8, true);
    for (let at = Math.min(start + stride, end - stride); at < end; at += stride) {
      const dx = view.getFloat64(at, true);
      const dy = view.getFloat64(at + 8, true);
      // Segments on one line meet exactly when their boxes do, so this test is part of the proof.
      const apart =
        (cx < xmin && dx < xmin) || (cx > xmax && dx > xmax) || (cy < ymin && dy < ymin) || (cy > ymax && dy > ymax);
      if (!apart && segmentsMeet(ax, ay, bx, by, cx, cy, dx, dy)) return true;
      cx = dx;
      cy = dy;
    }
  }
  return false;
}

/** The boundary of lines is where an odd number of them end. */
function endsOddly({ view, start, stride }: Shape, x: number, y: number): boolean {
  let ends = 0;
  eachPath(view, start, (first, count, type) => {
    if (type !== LINE) return;
    for (const at of [first, first + (count - 1) * stride]) {
      if (view.getFloat64(at, true) === x && view.getFloat64(at + 8, true) === y) ends++;
    }
  });
  return ends % 2 === 1;
}

/** Where the point lies in a shape that is not a geometry collection. */
export function locate(shape: Shape, x: number, y: number): number {
  if (shape.areas > 0) return locateInArea(shape, x, y);
  if (!meetsEdges(shape, x, y, x, y)) return EXTERIOR;
  return shape.type !== POINT && endsOddly(shape, x, y) ? BOUNDARY : INTERIOR;
}
