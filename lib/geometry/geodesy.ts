// Geography: longitudes and latitudes on the WGS 84 ellipsoid, joined by the shortest way. As in PostGIS, where two shapes
// come closest is found on the sphere, and the distance between those two points is then measured on the ellipsoid.
import { host } from '#host';
import { BadValue } from '../base/errors.js';
import type { Box } from './box.js';
import { areaOf, lengthOf } from './lines.js';
import type { Operand } from './operand.js';
import { RADIANS, sphere } from './sphere.js';
import { mapPaths, type Tree, verticesOf } from './tree.js';
import { POINT, POLYGON } from './wkb.js';

/** No distance on the sphere is more than this times that on the ellipsoid. */
export const SPHERE_EXCESS = 1.006;

function onEarth(geography: Operand): Operand {
  const [, south, , north] = geography.box;
  if (south < -90 || north > 90)
    throw new BadValue(`a geography reaches y = ${south < -90 ? south : north}, which is not a latitude`);
  return geography;
}

const between = (ax: number, ay: number, bx: number, by: number): number =>
  host.geodesics().WGS84.Inverse(ay, ax, by, bx, host.geodesics().DISTANCE).s12 as number;

export const geodesicLength = (geography: Operand, type: number): number => lengthOf(onEarth(geography), type, between);

export function geodesicArea(geography: Operand): number {
  return areaOf(onEarth(geography), (view, first, count, stride) => {
    const ring = host.geodesics().WGS84.Polygon(false);
    for (let at = first + stride; at < first + count * stride; at += stride)
      ring.AddPoint(view.getFloat64(at + 8, true), view.getFloat64(at, true));
    return ring.Compute(false, true).area as number;
  });
}

/** In radians, clockwise from north. */
export function geodesicAzimuth(ax: number, ay: number, bx: number, by: number): number {
  return (((host.geodesics().WGS84.Inverse(ay, ax, by, bx).azi1 as number) + 360) % 360) * RADIANS;
}

type Vector = [number, number, number];

const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a: Vector, b: Vector): Vector => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];
const plus = (a: Vector, b: Vector, times: number): Vector => [
  a[0] + b[0] * times,
  a[1] + b[1] * times,
  a[2] + b[2] * times,
];
const chord = (a: Vector, b: Vector): number => Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2);
const unit = (a: Vector): Vector => plus([0, 0, 0], a, 1 / Math.sqrt(dot(a, a)));

function vectorOf(x: number, y: number): Vector {
  const radius = Math.cos(y * RADIANS);
  return [radius * Math.cos(x * RADIANS), radius * Math.sin(x * RADIANS), Math.sin(y * RADIANS)];
}

const degreesOf = ([x, y, z]: Vector): [number, number] => [
  Math.atan2(y, x) / RADIANS,
  Math.atan2(z, Math.hypot(x, y)) / RADIANS,
];

/** An edge, or a point as one of no length. The normal of that is NaNs. */
interface Arc {
  from: Vector;
  to: Vector;
  normal: Vector;
  span: number;
}

interface Path {
  arcs: Arc[];
  /** Its place in its polygon, or -1. */
  ring: number;
}

/** A constant, or a shape that a join repeats, is converted once. */
const converted = new WeakMap<Operand, [view: DataView, start: number, paths: Path[]]>();

function pathsOf(geography: Operand): Path[] {
  const { view, stride, start } = geography;
  const known = converted.get(geography);
  if (known?.[0] === view && known[1] === start) return known[2];
  const paths: Path[] = [];
  geography.eachPath((first, count, type, index) => {
    const vertices = Array.from({ length: count }, (_, i) =>
      vectorOf(view.getFloat64(first + i * stride, true), view.getFloat64(first + i * stride + 8, true)),
    );
    const arcs = vertices.slice(count > 1 ? 1 : 0).map((to, i): Arc => {
      const from = vertices[i];
      // The difference keeps the digits that the cross product of two close vectors would lose.
      return { from, to, normal: unit(cross(from, plus(to, from, -1))), span: chord(from, to) };
    });
    paths.push({ arcs, ring: type === POLYGON ? index : -1 });
  });
  converted.set(geography, [view, start, paths]);
  return paths;
}

/** Whether a point of the arc's great circle lies on the arc. */
const spans = ({ from, to, normal }: Arc, point: Vector): boolean =>
  dot(cross(from, point), normal) >= 0 && dot(cross(point, to), normal) >= 0;

function closestOn(arc: Arc, point: Vector): Vector {
  const foot = unit(plus(point, arc.normal, -dot(point, arc.normal)));
  return spans(arc, foot) ? foot : chord(arc.from, point) <= chord(arc.to, point) ? arc.from : arc.to;
}

function crosses(a: Arc, b: Arc): boolean {
  const apart = (arc: Arc, other: Arc): boolean => dot(arc.normal, other.from) * dot(arc.normal, other.to) < 0;
  if (!apart(a, b) || !apart(b, a)) return false;
  const meeting = unit(cross(a.normal, b.normal));
  return [meeting, plus(meeting, meeting, -2)].some((point) => spans(a, point) && spans(b, point));
}

/**
 * The triangles from a point's antipode to the edges of a ring add up to the side of the ring that lacks the point. So
 * the point is in the smaller side if they come to more than half the sphere.
 */
function ringHolds(arcs: Arc[], point: Vector): boolean {
  let half = 0;
  for (const { from, to } of arcs) {
    const [a, b] = [plus(from, point, -1), plus(to, point, -1)];
    half += Math.atan2(dot(point, cross(a, b)), dot(a, b));
  }
  return Math.abs(half) > Math.PI;
}

function holds(paths: Path[], point: Vector): boolean {
  let inside = false;
  for (const { arcs, ring } of paths) {
    if (ring === 0 && inside) return true;
    if (ring === 0) inside = ringHolds(arcs, point);
    else if (ring > 0 && inside) inside = !ringHolds(arcs, point);
  }
  return inside;
}

/** Below this chord, which is some nanometres, two points are one. */
const SAME = 1e-15;

/** Between two geographies that are not empty. */
export function geodesicDistance(a: Operand, b: Operand, onSphere = false): number {
  const measure = onSphere ? sphere.points : between;
  if (onEarth(a).type === POINT && onEarth(b).type === POINT)
    return measure(a.ordinate(0), a.ordinate(1), b.ordinate(0), b.ordinate(1));
  const [ours, theirs] = [pathsOf(a), pathsOf(onEarth(b))];
  if (ours.some(({ arcs }) => holds(theirs, arcs[0].from)) || theirs.some(({ arcs }) => holds(ours, arcs[0].from)))
    return 0;
  let [least, best] = [Infinity, [] as Vector[]];
  const others = theirs.flatMap(({ arcs }) => arcs);
  for (const one of ours.flatMap(({ arcs }) => arcs)) {
    for (const other of others) {
      if (chord(one.from, other.from) - one.span - other.span > least) continue;
      if (crosses(one, other)) return 0;
      for (const [point, arc] of [
        [one.from, other],
        [one.to, other],
        [other.from, one],
        [other.to, one],
      ] as [Vector, Arc][]) {
        const foot = closestOn(arc, point);
        if (chord(point, foot) < least) [least, best] = [chord(point, foot), [point, foot]];
      }
    }
  }
  return least < SAME ? 0 : measure(...degreesOf(best[0]), ...degreesOf(best[1]));
}

/** A box of longitudes and latitudes around a geography, whose edges bulge towards the poles and may cross 180°. */
export function geodesicBox(geography: Operand): Box {
  const box = onEarth(geography).box;
  const paths = geography.type === POINT ? [] : pathsOf(geography);
  for (const [side, pole] of [
    [1, [0, 0, -1]],
    [3, [0, 0, 1]],
  ] as [number, Vector][]) {
    const outer = side === 1 ? Math.min : Math.max;
    for (const { arcs } of paths)
      for (const arc of arcs) box[side] = outer(box[side], degreesOf(closestOn(arc, pole))[1]);
    if (holds(paths, pole)) box[side] = 90 * pole[2];
  }
  return box[2] - box[0] < 180 ? box : [-180, box[1], 180, box[3]];
}

/** Changes a geography on a plane in metres, on which distances and directions from its middle are true. */
export function onLocalPlane(geography: Operand, change: (planar: Tree) => Tree): Tree {
  const ends = pathsOf(onEarth(geography)).flatMap(({ arcs }) => arcs.flatMap(({ from, to }) => [from, to]));
  const [lon, lat] = degreesOf(ends.reduce((sum, end) => plus(sum, end, 1), [0, 0, 0]));
  const moved = (tree: Tree, move: (x: number, y: number) => number[]): Tree =>
    mapPaths(tree, (line) => ({
      ...line,
      points: verticesOf(line).flatMap(([x, y, ...rest]) => [...move(x, y), ...rest]),
    })) as Tree;
  const planar = moved(geography.tree, (x, y) => {
    const { s12 = 0, azi1 = 0 } = host.geodesics().WGS84.Inverse(lat, lon, y, x);
    return [s12 * Math.sin(azi1 * RADIANS), s12 * Math.cos(azi1 * RADIANS)];
  });
  return moved(change(planar), (x, y) => {
    const { lon2 = 0, lat2 = 0 } = host
      .geodesics()
      .WGS84.Direct(lat, lon, Math.atan2(x, y) / RADIANS, Math.hypot(x, y));
    return [lon2, lat2];
  });
}
