// The distance between two shapes on any surface: both trees of runs are descended together, nearest pair first.
import type { Box } from './box.js';
import { intersects } from './intersects.js';
import { RUN, type Shape, SMALL_SHAPE } from './shape.js';
import { POINT } from './wkb.js';

/** A measure of two edges, a to b and c to d, or of two boxes with those as their least and greatest corners. */
export type PairMeasure = (
  ax: number,
  ay: number,
  bx: number,
  by: number,
  cx: number,
  cy: number,
  dx: number,
  dy: number,
) => number;

export interface Surface {
  points(ax: number, ay: number, bx: number, by: number): number;
  /** A lower bound for two boxes, with room for rounding. */
  gap: PairMeasure;
  /** For edges that do not cross. Either may have no length. */
  edges: PairMeasure;
  reach(box: Box, distance: number): Box[];
}

/** Stands for all the runs of a shape that has no tree. */
const WHOLE = -1;

const isLeaf = ({ tree }: Shape, node: number): boolean => !tree || node < tree.items;

function girth({ tree }: Shape, node: number): number {
  if (!tree || node < tree.items) return -1;
  const { boxes } = tree;
  return boxes[node * 4 + 2] - boxes[node * 4] + (boxes[node * 4 + 3] - boxes[node * 4 + 1]);
}

export class ClosestSearch {
  private readonly surface: Surface;
  /** The gaps of the children at each level of the descent. */
  private readonly gaps: number[] = [];
  private best = 0;
  private limit = 0;

  constructor(surface: Surface) {
    this.surface = surface;
  }

  between(a: Shape, b: Shape, limit: number): number {
    if (a.type === POINT && b.type === POINT) return this.surface.points(a.xmin, a.ymin, b.xmin, b.ymin);
    const gap = this.surface.gap(a.xmin, a.ymin, a.xmax, a.ymax, b.xmin, b.ymin, b.xmax, b.ymax);
    if (gap > limit) return gap;
    if (intersects(a, b)) return 0;
    if (a.vertices > SMALL_SHAPE && b.vertices > SMALL_SHAPE) {
      a.prepare();
      b.prepare();
    }
    this.best = Number.POSITIVE_INFINITY;
    this.limit = limit;
    this.descend(a, a.tree?.root ?? WHOLE, b, b.tree?.root ?? WHOLE, 0);
    return this.best;
  }

  private matters(gap: number): boolean {
    return gap < this.best && gap <= this.limit;
  }

  private gapTo(shape: Shape, node: number, xmin: number, ymin: number, xmax: number, ymax: number): number {
    const { gap } = this.surface;
    if (!shape.tree) return gap(shape.xmin, shape.ymin, shape.xmax, shape.ymax, xmin, ymin, xmax, ymax);
    const { boxes } = shape.tree;
    const at = node * 4;
    return gap(boxes[at], boxes[at + 1], boxes[at + 2], boxes[at + 3], xmin, ymin, xmax, ymax);
  }

  private descend(a: Shape, nodeA: number, b: Shape, nodeB: number, base: number): void {
    const { tree } = a;
    if (girth(b, nodeB) > girth(a, nodeA)) this.descend(b, nodeB, a, nodeA, base);
    else if (!tree || isLeaf(a, nodeA)) this.scanLeaf(a, nodeA, b, nodeB);
    else {
      const { gaps } = this;
      const { boxes } = tree;
      const first = tree.firstChild(nodeA);
      const count = tree.siblingsEnd(first) - first;
      for (let i = 0, at = first * 4; i < count; i++, at += 4) {
        gaps[base + i] = this.gapTo(b, nodeB, boxes[at], boxes[at + 1], boxes[at + 2], boxes[at + 3]);
      }
      for (;;) {
        let nearest = 0;
        for (let i = 1; i < count; i++) if (gaps[base + i] < gaps[base + nearest]) nearest = i;
        if (!this.matters(gaps[base + nearest])) return;
        gaps[base + nearest] = Number.POSITIVE_INFINITY;
        this.descend(a, first + nearest, b, nodeB, base + count);
      }
    }
  }

  private scanLeaf(a: Shape, nodeA: number, b: Shape, nodeB: number): void {
    const { view, stride, tree } = a;
    const runs = a.runs.items;
    const first = tree ? tree.indices[nodeA] * RUN : 0;
    for (let run = first, last = tree ? first + RUN : a.runs.length; run < last; run += RUN) {
      const start = runs[run];
      const end = start + runs[run + 1] * stride;
      let ax = view.getFloat64(start, true);
      let ay = view.getFloat64(start + 8, true);
      for (let at = Math.min(start + stride, end - stride); at < end; at += stride) {
        const bx = view.getFloat64(at, true);
        const by = view.getFloat64(at + 8, true);
        this.scanEdge(ax, ay, bx, by, b, nodeB);
        ax = bx;
        ay = by;
      }
    }
  }

  private scanEdge(ax: number, ay: number, bx: number, by: number, shape: Shape, node: number): void {
    const xmin = Math.min(ax, bx);
    const ymin = Math.min(ay, by);
    const xmax = Math.max(ax, bx);
    const ymax = Math.max(ay, by);
    if (!this.matters(this.gapTo(shape, node, xmin, ymin, xmax, ymax))) return;
    const { gap, edges } = this.surface;
    const { view, stride, tree } = shape;
    const runs = shape.runs.items;
    const first = tree ? tree.indices[node] * RUN : 0;
    for (let run = first, last = tree ? first + RUN : shape.runs.length; run < last; run += RUN) {
      const start = runs[run];
      const end = start + runs[run + 1] * stride;
      let cx = view.getFloat64(start, true);
      let cy = view.getFloat64(start + 8, true);
      for (let at = Math.min(start + stride, end - stride); at < end; at += stride) {
        const dx = view.getFloat64(at, true);
        const dy = view.getFloat64(at + 8, true);
        const least = gap(
          xmin,
          ymin,
          xmax,
          ymax,
          Math.min(cx, dx),
          Math.min(cy, dy),
          Math.max(cx, dx),
          Math.max(cy, dy),
        );
        if (this.matters(least)) {
          // Never below the gap, so that however the edges round, pruning cannot change the answer.
          const distance = Math.max(least, edges(ax, ay, bx, by, cx, cy, dx, dy));
          if (distance < this.best) this.best = distance;
        }
        cx = dx;
        cy = dy;
      }
    }
  }
}
