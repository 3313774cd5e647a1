// The rows of a layer that are nearest to a shape, or within some distance of it.

import { Heap } from '../base/heap.js';
import type { IntList } from '../base/integers.js';
import type { Box } from '../geometry/box.js';
import type { Metric, MetricSpec } from '../geometry/metric.js';
import { BestFirst } from '../geometry/nearest.js';
import type { Relation } from '../geometry/relation.js';
import type { RTree } from '../geometry/rtree.js';
import { Shape } from '../geometry/shape.js';
import type { Column } from '../table/column.js';
import type { Candidates } from './candidates.js';
import type { Layer } from './layer.js';

/** What is asked, which may change from shape to shape, and where the answer goes. */
export interface Matches {
  readonly relation: Relation;
  readonly within: number;
  readonly excluded: number;
  admits(row: number): boolean;
  readonly rows: IntList;
  readonly distances: number[];
}

/** Where there are this many more candidates than are wanted, their boxes say too little, and exact distances must steer. */
const MOST_SPARE = 64;

export class Measurer {
  private readonly shape = new Shape();
  private readonly box: Box = [0, 0, 0, 0];
  /** The row that is being measured. Its column is forgotten once `shape` points at it. */
  private geometries: Column | undefined;
  private boxes: Float64Array = new Float64Array(0);
  private row = 0;
  private walk: BestFirst | undefined;
  /** The nearest rows so far. Their distances and numbers are negated, so that the one to drop next is on top. */
  private readonly best = new Heap();

  constructor(
    private readonly layer: Layer,
    private readonly tree: RTree,
    private readonly metric: Metric,
    private readonly matches: Matches,
  ) {}

  /** Adds the matches of a row that has an MBR. It looks at `most` candidates by their boxes, and may stop at `enough`. */
  measure(
    finder: Candidates,
    geometries: Column,
    boxes: Float64Array,
    row: number,
    most: number,
    enough: number,
  ): void {
    const { matches, best, box } = this;
    const { rows, distances, relation } = matches;
    if (!finder.has(boxes, row)) this.search(finder, boxes, row, most);
    const start = finder.start(row);
    const end = finder.end(row);
    for (let side = 0; side < 4; side++) box[side] = boxes[row * 4 + side];
    this.geometries = geometries;
    this.boxes = boxes;
    this.row = row;
    if (end < start) this.fromTree(enough);
    else {
      // A lone candidate needs no ranking.
      const nearest = end === start + 1 ? undefined : relation.nearest;
      for (let at = start, bound = matches.within; at < end && rows.length < enough; at++) {
        bound = this.consider(finder.ints[at], bound, nearest);
      }
    }
    while (rows.length < best.length) distances[rows.push(0) - 1] = 0;
    while (best.length > 0) {
      distances[best.length - 1] = -best.keys[0];
      rows.items[best.length - 1] = best.pop();
    }
  }

  private search(finder: Candidates, boxes: Float64Array, row: number, most: number): void {
    const { relation, excluded } = this.matches;
    const metric = relation.metric as MetricSpec;
    if (relation.nearest === undefined)
      finder.near(boxes, row, most, { metric, count: 0, within: this.matches.within });
    else {
      // The bound of the row at hand may be tighter than those of the rows that follow.
      const count = relation.nearest + +(excluded >= 0);
      finder.near(boxes, row, count * 4 + MOST_SPARE, { metric, count, within: relation.within ?? Infinity });
    }
  }

  /** Keeps a row if it is within the bound, or offers it to the `nearest`. Returns the bound for the next. */
  private consider(row: number, bound: number, nearest: number | undefined): number {
    const { matches } = this;
    if (!matches.admits(row)) return bound;
    const distance = this.distanceTo(row, bound);
    if (!(distance <= bound)) return bound;
    if (nearest !== undefined) return this.rank(row, distance, nearest);
    matches.distances[matches.rows.push(row) - 1] = distance;
    return bound;
  }

  /** The shape that is being measured. Between points it is never needed. */
  private ownShape(): Shape {
    const { geometries, shape, row } = this;
    if (!geometries) return shape;
    this.geometries = undefined;
    return shape.point(geometries.view, geometries.starts[row], geometries.sizes[row], this.boxes, row);
  }

  /** From the last shape that was measured. */
  distanceTo(row: number, bound: number): number {
    const { box, layer, metric } = this;
    const [x, y] = [layer.boxes[row * 4], layer.boxes[row * 4 + 1]];
    const bothPoints =
      box[0] === box[2] && box[1] === box[3] && x === layer.boxes[row * 4 + 2] && y === layer.boxes[row * 4 + 3];
    return bothPoints ? metric.points(box[0], box[1], x, y) : metric.between(this.ownShape(), layer.shape(row), bound);
  }

  /** Best first, with a bound that shrinks to the distance of the last row that would be kept. */
  private fromTree(enough: number): void {
    const { matches } = this;
    this.walk ??= new BestFirst(this.tree, this.metric, this.box, this.layer.lowestNumbers);
    const { walk } = this;
    walk.restart();
    this.ownShape().prepare();
    for (let bound = matches.within, row = walk.next(bound); row >= 0; row = walk.next(bound, this.outranked)) {
      bound = this.consider(row, bound, matches.relation.nearest);
      if (matches.rows.length >= enough) return;
    }
  }

  /**
   * Whether the rows under a node can at best tie with the last of the nearest, and would lose the tie by their numbers.
   * Without this, a search would visit every one of many rows that lie at one place.
   */
  private readonly outranked = (node: number): boolean => {
    const { best, layer, tree } = this;
    if (best.length !== this.matches.relation.nearest || layer.lowestNumbers[node] < -best.ranks[0]) return false;
    const bound = -best.keys[0];
    if (bound === 0) return true;
    const { boxes } = tree;
    if (boxes[node * 4] < boxes[node * 4 + 2] || boxes[node * 4 + 1] < boxes[node * 4 + 3]) return false;
    let item = node;
    while (item >= tree.items) item = tree.firstChild(item);
    return this.distanceTo(tree.indices[item], bound) >= bound;
  };

  /** Offers a row to the `count` nearest, and returns the distance that the next must match. Ties go to the lower `_row`. */
  private rank(row: number, distance: number, count: number): number {
    const { best } = this;
    best.push(-distance, -this.layer.numbers[row], row);
    if (best.length > count) best.pop();
    return best.length === count ? -best.keys[0] : this.matches.within;
  }
}
