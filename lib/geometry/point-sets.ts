// Questions about a set of points, which is given as x, y, x, y, ... Answers are the numbers of points in the set.
import { orient2d } from 'robust-predicates';

type Points = readonly number[];

function sortedByX(xy: Points, points = Array.from({ length: xy.length / 2 }, (_, i) => i)): number[] {
  return points.sort((a, b) => xy[a * 2] - xy[b * 2] || xy[a * 2 + 1] - xy[b * 2 + 1]);
}

/** Positive if a, b and c turn clockwise. It is exact. */
function turn(xy: Points, a: number, b: number, c: number): number {
  return orient2d(xy[a * 2], xy[a * 2 + 1], xy[b * 2], xy[b * 2 + 1], xy[c * 2], xy[c * 2 + 1]);
}

function squaredDistance(xy: Points, a: number, b: number): number {
  return (xy[a * 2] - xy[b * 2]) ** 2 + (xy[a * 2 + 1] - xy[b * 2 + 1]) ** 2;
}

/** The points that are not strictly inside the quadrangle of the westmost, northmost, eastmost and southmost. */
function outerPoints(xy: Points): number[] {
  let [west, north, east, south] = [0, 0, 0, 0];
  for (let i = 1; i < xy.length / 2; i++) {
    if (xy[i * 2] < xy[west * 2]) west = i;
    if (xy[i * 2] > xy[east * 2]) east = i;
    if (xy[i * 2 + 1] < xy[south * 2 + 1]) south = i;
    if (xy[i * 2 + 1] > xy[north * 2 + 1]) north = i;
  }
  const outer: number[] = [];
  for (let i = 0; i < xy.length / 2; i++) {
    const inside =
      turn(xy, west, north, i) > 0 &&
      turn(xy, north, east, i) > 0 &&
      turn(xy, east, south, i) > 0 &&
      turn(xy, south, west, i) > 0;
    if (!inside) outer.push(i);
  }
  return outer;
}

/** So few are sorted sooner than they are sifted. */
const FEW_POINTS = 32;

/** The corners of the convex hull, clockwise from the lowest as GEOS gives them. Andrew's monotone chain. */
export function hull(xy: Points): number[] {
  const sorted = sortedByX(xy, xy.length > FEW_POINTS * 2 ? outerPoints(xy) : undefined).filter(
    (point, i, all) => i === 0 || xy[point * 2] !== xy[all[i - 1] * 2] || xy[point * 2 + 1] !== xy[all[i - 1] * 2 + 1],
  );
  const chain = (): number[] => {
    const kept: number[] = [];
    for (const point of sorted) {
      while (kept.length > 1 && turn(xy, kept[kept.length - 2], kept[kept.length - 1], point) <= 0) kept.pop();
      kept.push(point);
    }
    sorted.reverse();
    return kept.slice(0, -1);
  };
  const corners = sorted.length < 2 ? sorted : chain().concat(chain());
  const isLower = (a: number, b: number): boolean => (xy[a * 2 + 1] - xy[b * 2 + 1] || xy[a * 2] - xy[b * 2]) < 0;
  const lowest = corners.reduce((best, corner, i) => (isLower(corner, corners[best]) ? i : best), 0);
  return corners.slice(lowest).concat(corners.slice(0, lowest));
}

/** The points that no other equals or exceeds in both x and y, from west to east. Equal points count as one. */
export function skyline(xy: Points): number[] {
  const kept: number[] = [];
  for (const point of sortedByX(xy).reverse()) {
    if (kept.length === 0 || xy[point * 2 + 1] > xy[kept[kept.length - 1] * 2 + 1]) kept.push(point);
  }
  return kept.reverse();
}

/** None if there are fewer than two points. Rotating calipers: each edge of the hull meets the corner farthest from it. */
export function farthestPair(xy: Points): number[] {
  const corners = hull(xy);
  if (corners.length < 3) return xy.length < 4 ? [] : [corners[0], corners[1] ?? corners[0]];
  const corner = (i: number): number => corners[i % corners.length];
  let best = [corner(0), corner(1)];
  for (let i = 0, far = 1; i < corners.length; i++) {
    while (turn(xy, corner(i), corner(i + 1), corner(far + 1)) > turn(xy, corner(i), corner(i + 1), corner(far))) far++;
    // Rounding may stop the caliper one corner short where two edges are parallel.
    for (const a of [corner(i), corner(i + 1)]) {
      for (const b of [corner(far), corner(far + 1)])
        if (squaredDistance(xy, a, b) > squaredDistance(xy, best[0], best[1])) best = [a, b];
    }
  }
  return best;
}

/** None if there are fewer than two points. Divide and conquer, in which each half comes back sorted by y. */
export function closestPair(xy: Points): number[] {
  const order = Int32Array.from(sortedByX(xy));
  const spare = new Int32Array(order.length);
  let best: number[] = [];
  let least = Infinity;
  const y = (point: number): number => xy[point * 2 + 1];
  const search = (from: number, to: number): void => {
    if (to - from < 2) return;
    const middle = (from + to) >>> 1;
    const border = xy[order[middle] * 2];
    search(from, middle);
    search(middle, to);
    for (let i = from, left = from, right = middle; i < to; i++) {
      spare[i] = right === to || (left < middle && y(order[left]) <= y(order[right])) ? order[left++] : order[right++];
    }
    for (let i = from, near = from; i < to; i++) {
      const point = spare[i];
      order[i] = point;
      if ((xy[point * 2] - border) ** 2 >= least) continue;
      for (let j = near - 1; j >= from && (y(point) - y(spare[j])) ** 2 < least; j--) {
        if (squaredDistance(xy, point, spare[j]) >= least) continue;
        least = squaredDistance(xy, point, spare[j]);
        best = [point, spare[j]];
      }
      spare[near++] = point;
    }
  };
  search(0, order.length);
  return best;
}
