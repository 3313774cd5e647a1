// Moves longitudes from 0..360 to ±180. What lies east of 180° goes 360° west, and a shape that crosses 180° is first
// cut there, as RFC 7946 asks. Edges are straight in the plane, as everywhere else: one from 10 to 350 crosses 180°.
import type { ByteWriter } from '../base/bytes.js';
import { polygonsOfRings } from './rings.js';
import { COLLECTION, dimsAt, eachPath, LINE, ordinatesOf, POINT, POLYGON, typeAt, writeHeader } from './wkb.js';

type Position = number[];
type Path = Position[];

/** -1 for the west of 180°, and 1 for its east. */
type Side = -1 | 1;

const sideOf = ([x]: Position): number => Math.sign(x - 180);

/** Where an edge meets 180°. Both sides get the same numbers, whichever way the edge runs. */
function crossing(a: Position, b: Position): Position {
  const [west, east] = a[0] < b[0] ? [a, b] : [b, a];
  if (east[0] === 180) return east;
  const share = (180 - west[0]) / (east[0] - west[0]);
  return west.map((value, i) => (i === 0 ? 180 : value + share * (east[i] - value)));
}

/** A line's pieces in order, each on one side. */
function cutLine(line: Path): Path[] {
  const pieces = [[line[0]]];
  let side = sideOf(line[0]);
  for (let i = 1; i < line.length; i++) {
    if (side * sideOf(line[i]) < 0) {
      const cut = crossing(line[i - 1], line[i]);
      if (sideOf(line[i - 1]) !== 0) pieces[pieces.length - 1].push(cut);
      pieces.push([cut]);
    }
    pieces[pieces.length - 1].push(line[i]);
    side = sideOf(line[i]) || side;
  }
  return pieces;
}

function isClockwise(ring: Path): boolean {
  const [x0, y0] = ring[0];
  let area = 0;
  for (let i = 1; i < ring.length; i++)
    area += (ring[i][0] - x0) * (ring[i - 1][1] - y0) - (ring[i - 1][0] - x0) * (ring[i][1] - y0);
  return area > 0;
}

/** The stretches of a ring that lie on one side. Each begins and ends on 180°. */
function chainsOf(ring: Path, side: Side): Path[] {
  const chains: Path[] = [];
  const edges = ring.length - 1;
  const first = ring.findIndex((position) => sideOf(position) !== side);
  for (let i = first; i < first + edges; i++) {
    const [a, b] = [ring[i % edges], ring[(i + 1) % edges]];
    if (sideOf(a) !== side && sideOf(b) === side) chains.push([crossing(a, b)]);
    if (sideOf(b) === side) chains[chains.length - 1].push(b);
    else if (sideOf(a) === side) chains[chains.length - 1].push(crossing(a, b));
  }
  return chains;
}

/** A closed path as simple rings. It comes back to a place on 180° where a hole only touches that meridian. */
function loopsOf(path: Path): Path[] {
  const loops: Path[] = [];
  const open: Path = [];
  const visited = new Map<number, number>();
  for (const position of path) {
    const earlier = sideOf(position) === 0 ? visited.get(position[1]) : undefined;
    if (earlier !== undefined && open[earlier]?.[0] === 180 && open[earlier][1] === position[1]) {
      loops.push([...open.splice(earlier), position]);
    }
    if (sideOf(position) === 0) visited.set(position[1], open.length);
    open.push(position);
  }
  return loops.filter((loop) => loop.length >= 4);
}

/**
 * The polygons that make up one side of a polygon. With shells and holes wound in opposite ways, the chains leave and
 * enter the side by turns along 180°, so the nth to leave goes on with the nth to enter.
 */
function clipPolygon(polygon: Path[], side: Side): Path[][] {
  const wound = polygon.map((ring, i) => (isClockwise(ring) === (i === 0) ? ring : ring.toReversed()));
  const rings = wound.filter((ring) => ring.every((position) => sideOf(position) === side));
  const chains = wound.filter((ring) => ring.some((it) => sideOf(it) !== side)).flatMap((ring) => chainsOf(ring, side));
  const [entering, leaving] = [0, -1].map((end) => {
    const yOf = (chain: Path): number => (chain.at(end) as Position)[1];
    return chains.toSorted((a, b) => yOf(a) - yOf(b));
  });
  const next = new Map(leaving.map((chain, i) => [chain, entering[i]]));
  for (const first of chains) {
    const linked: Path[] = [];
    for (let chain = first, after = next.get(chain); after; chain = after, after = next.get(chain)) {
      linked.push(chain);
      next.delete(chain);
    }
    for (const ring of loopsOf([...linked.flat(), first[0]])) rings.push(ring);
  }
  const polygons = polygonsOfRings(rings);
  return wound[0] === polygon[0] ? polygons : polygons.map((part) => part.map((ring) => ring.toReversed()));
}

/** The points, lines or polygons of a geometry that is not a collection, each as its paths. */
function partsOf(view: DataView, start: number): [parts: Path[][], end: number] {
  const length = ordinatesOf(dimsAt(view, start));
  const parts: Path[][] = [];
  const end = eachPath(view, start, (first, count, _type, ring) => {
    if (ring === 0) parts.push([]);
    const positionAt = (vertex: number): Position =>
      Array.from({ length }, (_, i) => view.getFloat64(first + (vertex * length + i) * 8, true));
    parts[parts.length - 1].push(Array.from({ length: count }, (_, vertex) => positionAt(vertex)));
  });
  return [parts, end];
}

const reaches = (paths: Path[], side: Side): boolean => paths.some((path) => path.some((it) => sideOf(it) === side));

function writePart(out: ByteWriter, type: number, dims: number, paths: Path[]): void {
  const shift = reaches(paths, 1) ? 360 : 0;
  writeHeader(out, type, dims);
  if (type === POLYGON) out.i32(paths.length);
  for (const path of paths) {
    if (type !== POINT) out.i32(path.length);
    for (const position of path) for (const [i, value] of position.entries()) out.f64(i === 0 ? value - shift : value);
  }
}

/** Writes the geometry at `start` with its longitudes moved, and returns where it ended. */
export function writeWrapped(view: DataView, start: number, out: ByteWriter): number {
  const [type, dims] = [typeAt(view, start), dimsAt(view, start)];
  if (type === COLLECTION) {
    out.copy(view, start, 9);
    let at = start + 9;
    for (let left = view.getUint32(start + 5, true); left > 0; left--) at = writeWrapped(view, at, out);
    return at;
  }
  const [whole, end] = partsOf(view, start);
  if (whole.length === 0) {
    out.copy(view, start, end - start);
    return end;
  }
  const partType = type > POLYGON ? type - 3 : type;
  const parts = whole.flatMap((paths) => {
    if (!reaches(paths, -1) || !reaches(paths, 1)) return [paths];
    if (partType === LINE) return cutLine(paths[0]).map((line) => [line]);
    return [...clipPolygon(paths, -1), ...clipPolygon(paths, 1)];
  });
  if (type > POLYGON || parts.length !== 1) {
    writeHeader(out, partType + 3, dims);
    out.i32(parts.length);
  }
  for (const paths of parts) writePart(out, partType, dims, paths);
  return end;
}
