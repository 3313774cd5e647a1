// A row's geometry on its way into tiles: projected once, clipped to ever smaller tiles, and simplified for each.
import { type Box, holds, meets } from '../geometry/box.js';
import { simplified } from '../geometry/lines.js';
import { path } from '../geometry/tree.js';
import { dimsAt, eachPath, LINE, ordinatesOf, POINT, POLYGON } from '../geometry/wkb.js';
import { type Column, NULL } from '../table/column.js';
import { BUFFER, boxOfTile, EXTENT, type Tile, worldX, worldY } from './grid.js';

/** The x and y of one vertex after another. A ring ends where it began. */
export type Path = number[];

/** All the points of a row, or all its lines, or all its polygons. A vector tile's feature cannot mix them. */
export interface Figure {
  row: number;
  type: number;
  /** For a polygon its shell and holes; for a point or a line, one path. */
  parts: Path[][];
  box: Box;
  /** The row's first vertex, if this is its first figure. That is where it counts towards a density. */
  anchor: Path | undefined;
  /** It was clipped to a tile, and covers all of that. */
  solid: boolean;
}

function boxOfParts(parts: Path[][]): Box {
  const box: Box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [points] of parts) {
    for (let at = 0; at < points.length; at++) {
      box[at & 1] = Math.min(box[at & 1], points[at]);
      box[2 + (at & 1)] = Math.max(box[2 + (at & 1)], points[at]);
    }
  }
  return box;
}

/** From lon/lat to the world's square. */
export function figuresOf({ view, starts, sizes }: Column): Figure[] {
  const figures: Figure[] = [];
  for (let row = 0; row < starts.length; row++) {
    if (sizes[row] === NULL) continue;
    const stride = ordinatesOf(dimsAt(view, starts[row])) * 8;
    const byType: Path[][][] = [];
    let anchor: Path | undefined;
    let first = 0;
    eachPath(view, starts[row], (start, count, type, ring) => {
      const points: Path = [];
      for (let at = start; at < start + count * stride; at += stride)
        points.push(worldX(view.getFloat64(at, true)), worldY(view.getFloat64(at + 8, true)));
      if (!anchor) [anchor, first] = [points, type];
      byType[type] ??= [];
      if (ring === 0) byType[type].push([points]);
      else byType[type].at(-1)?.push(points);
    });
    for (let type = POINT; type <= POLYGON; type++) {
      const parts = byType[type];
      if (parts)
        figures.push({
          row,
          type,
          parts,
          box: boxOfParts(parts),
          anchor: type === first ? anchor : undefined,
          solid: false,
        });
    }
  }
  return figures;
}

/** Twice the area. Positive if the ring runs clockwise on the screen, where y points down. */
function turnOf(ring: Path): number {
  let sum = 0;
  for (let at = 2; at < ring.length - 2; at += 2) sum += (ring[at] - ring[0]) * (ring[at + 3] - ring[at - 1]);
  return sum;
}

/** The stretches of a path that lie on the inner side of one of a box's four edges. */
function cut(points: Path, box: Box, edge: number): Path[] {
  const [axis, limit, sign] = [edge & 1, box[edge], edge < 2 ? 1 : -1];
  const stretches: Path[] = [];
  let current: Path = [];
  let wasInside = false;
  for (let at = 0; at < points.length; at += 2) {
    const isInside = (points[at + axis] - limit) * sign >= 0;
    if (isInside && !wasInside) {
      current = [];
      stretches.push(current);
    }
    if (at > 0 && isInside !== wasInside) {
      const share = (limit - points[at - 2 + axis]) / (points[at + axis] - points[at - 2 + axis]);
      const other = points[at - 1 - axis] + share * (points[at + 1 - axis] - points[at - 1 - axis]);
      current.push(axis ? other : limit, axis ? limit : other);
    }
    if (isInside) current.push(points[at], points[at + 1]);
    wasInside = isInside;
  }
  return stretches;
}

const ringOf = ([left, top, right, bottom]: Box): Path => [
  left,
  top,
  right,
  top,
  right,
  bottom,
  left,
  bottom,
  left,
  top,
];

/** Sutherland and Hodgman's clipping: the stretches are joined along each edge. A ring that misses the box's inside is `around` or `beside` it. */
function clipRing(whole: Path, box: Box, edges: number[]): Path | 'around' | 'beside' {
  let ring = whole;
  for (const edge of edges) {
    const stretches = cut(ring, box, edge);
    if (stretches.length === 0) return 'beside';
    ring = stretches.reduce((joined, stretch) => {
      for (const value of stretch) joined.push(value);
      return joined;
    });
    if (ring[0] !== ring[ring.length - 2] || ring[1] !== ring[ring.length - 1]) ring.push(ring[0], ring[1]);
  }
  const runsAlong = (at: number, axis: number): boolean =>
    ring[at + axis] === ring[at + axis + 2] && (ring[at + axis] === box[axis] || ring[at + axis] === box[axis + 2]);
  for (let at = 0; at < ring.length - 2; at += 2) if (!runsAlong(at, 0) && !runsAlong(at, 1)) return ring;
  return Math.abs(turnOf(ring)) > (box[2] - box[0]) * (box[3] - box[1]) ? 'around' : 'beside';
}

function clip(figure: Figure, box: Box): Figure | undefined {
  const edges = [0, 1, 2, 3].filter((edge) => (figure.box[edge] - box[edge]) * (edge < 2 ? 1 : -1) < 0);
  const parts: Path[][] = [];
  for (const part of figure.parts) {
    if (figure.type === LINE) {
      for (const line of edges.reduce((lines, edge) => lines.flatMap((it) => cut(it, box, edge)), part))
        parts.push([line]);
      continue;
    }
    const [shell, ...all] = part.map((ring) => clipRing(ring, box, edges));
    if (shell === 'beside' || all.includes('around')) continue;
    const holes = all.filter((hole) => typeof hole !== 'string');
    if (shell === 'around' && holes.length === 0) return { ...figure, parts: [[ringOf(box)]], box, solid: true };
    parts.push([shell === 'around' ? ringOf(box) : shell, ...holes]);
  }
  return parts.length > 0 ? { ...figure, parts, box: boxOfParts(parts) } : undefined;
}

const has = (box: Box, point: number[]): boolean =>
  point[0] >= box[0] && point[0] < box[2] && point[1] >= box[1] && point[1] < box[3];

/** What a tile shows of the figures. A point is in just one tile of each zoom. */
export function clipped(figures: readonly Figure[], tile: Tile): Figure[] {
  const [inner, outer] = [boxOfTile(tile), boxOfTile(tile, BUFFER)];
  const kept: Figure[] = [];
  for (const figure of figures) {
    const { box, type, parts } = figure;
    if (!meets(box, outer)) continue;
    if (type !== POINT) {
      const piece = holds(outer, box) ? figure : clip(figure, outer);
      if (piece) kept.push(piece);
    } else if (parts.length > 1) {
      const inside = parts.filter(([point]) => has(inner, point));
      if (inside.length > 0) kept.push({ ...figure, parts: inside, box: boxOfParts(inside) });
    } else if (has(inner, box)) kept.push(figure);
  }
  return kept;
}

/** In a tile's units, rounded, without the vertices that fall on the one before. */
function snapped(points: Path, { z, x, y }: Tile): Path {
  const scale = (1 << z) * EXTENT;
  const moved: Path = [];
  for (let at = 0; at < points.length; at += 2) {
    const across = Math.round(points[at] * scale - x * EXTENT);
    const down = Math.round(points[at + 1] * scale - y * EXTENT);
    if (at === 0 || across !== moved[moved.length - 2] || down !== moved[moved.length - 1]) moved.push(across, down);
  }
  return moved;
}

/**
 * The paths of a figure as a tile stores them, within `tolerance` units of the truth: shells run clockwise, and holes the
 * other way. A figure that is too small to see is given the least size, so that it is still there.
 */
export function drawn({ type, parts }: Figure, tile: Tile, tolerance: number): Path[] {
  const paths: Path[] = [];
  for (const part of parts) {
    for (let i = 0; i < part.length; i++) {
      let points = snapped(part[i], tile);
      if (type === POINT) points = [Math.min(points[0], EXTENT - 1), Math.min(points[1], EXTENT - 1)];
      else if (points.length > 10) points = simplified(path(LINE, points), tolerance, type === LINE ? 3 : 5).points;
      const turn = type === POLYGON ? turnOf(points) : 1;
      if (turn === 0 || (type === LINE && points.length < 4)) {
        if (i === 0) break;
      } else if (turn > 0 === (i === 0)) paths.push(points);
      else paths.push(points.map((_, at) => points[points.length - 2 - (at & ~1) + (at & 1)]));
    }
  }
  if (paths.length > 0) return paths;
  const [left, top, right, bottom] = boxOfParts([[snapped(parts[0][0], tile)]]);
  // A sliver keeps its length. If it lies aslant, its box would be far wider than it.
  const isThin = right - left <= 1 || bottom - top <= 1;
  const [x, y] = snapped(parts[0][0], tile);
  if (type === LINE) return [[x, y, x + 1, y]];
  return [ringOf(isThin ? [left, top, Math.max(right, left + 1), Math.max(bottom, top + 1)] : [x, y, x + 1, y + 1])];
}
