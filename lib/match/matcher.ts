// The spatial matcher finds the rows of a layer, a set of rows in memory, that stand in a relation to one shape after
// another. Kernels find the candidates for many shapes at once, and settle those that are far from any border. One exact
// test decides the rest. A shape with a crowd of candidates goes through the layer's R-tree here instead, where the
// search can be steered past those that do not matter.

import { BadValue, GeoshardError } from '../base/errors.js';
import { IntList } from '../base/integers.js';
import type { Box } from '../geometry/box.js';
import { type Metric, metricOf } from '../geometry/metric.js';
import { BestFirst } from '../geometry/nearest.js';
import { needsGeos, readyGeos, relate, type Variety, varietyOf } from '../geometry/predicates.js';
import type { Relation } from '../geometry/relation.js';
import { holdsInside } from '../geometry/relation.js';
import type { BoxTest, RTree } from '../geometry/rtree.js';
import { Shape } from '../geometry/shape.js';
import { POINT, typeAt } from '../geometry/wkb.js';
import type { Column } from '../table/column.js';
import { Candidates } from './candidates.js';
import type { Layer } from './layer.js';
import { Measurer } from './measurer.js';
import type { Pairs } from './pairs.js';
import type { Unsettled } from './unsettled.js';

/** GEOS gave up on a pair. Whoever catches it knows what to call the rows. */
export class Undecided extends GeoshardError {
  /** Set by whoever knows the `_row` of the shape. */
  shapeNumber = 0;

  constructor(
    readonly layerNumber: number,
    reason: string,
  ) {
    super('input', reason);
  }
}

/** Which matches of a shape matter. `any` and `first` give two if there are as many, and `first` the lowest `_row` among them. */
export type Wanted = 'all' | 'any' | 'first';

/** With this many candidates it pays to look only at those that can matter. */
const CROWD = 64;
const UNLIMITED = 0x7fffffff;

export class Matcher {
  /** The layer's rows that the last shape matched; with a metric, their distances too. */
  readonly rows: IntList = new IntList();
  readonly distances: number[] = [];
  /** A row with this number matches nothing. */
  excluded = -1;
  /** With a metric, only rows within this distance match. */
  within: number;
  private readonly metric: Metric | undefined;
  private readonly measurer: Measurer | undefined;
  private readonly insideMatches: boolean;
  private readonly onlyIntersects: boolean;
  private readonly candidates = new IntList();
  private readonly shape = new Shape();
  private ownFinder: Candidates | undefined;
  private variety: Variety | undefined;
  private inOrder: BestFirst | undefined;
  private readonly box: Box = [0, 0, 0, 0];

  constructor(
    readonly layer: Layer,
    readonly relation: Relation,
  ) {
    this.metric = relation.metric === undefined ? undefined : metricOf(relation.metric);
    this.measurer = this.metric && layer.tree && new Measurer(layer, layer.tree, this.metric, this);
    this.within = relation.within ?? Infinity;
    this.insideMatches = holdsInside(relation);
    this.onlyIntersects = relation.predicate === 'intersects';
  }

  /** Undefined if no row of the layer has an MBR. */
  get finder(): Candidates | undefined {
    if (!this.metric) return this.layer.finder;
    // One that measures keeps cells for a single nearness, so it cannot be the layer's.
    const { tree, geometries, boxes } = this.layer;
    this.ownFinder ??= tree && new Candidates(tree, geometries, boxes, true);
    return this.ownFinder;
  }

  /** Must be awaited before these geometries are matched. GEOS takes longer to load than many a join of points. */
  async ready({ view, starts, sizes }: Column): Promise<void> {
    if (this.onlyIntersects) return;
    const own = this.layer.geometries;
    this.variety ??= varietyOf(own.view, own.starts, own.sizes);
    if (needsGeos(this.variety, varietyOf(view, starts, sizes))) await readyGeos();
  }

  /** Whether anything in a box could match. */
  readonly reaches: BoxTest = (xmin, ymin, xmax, ymax) => {
    const { layer, candidates, metric, within } = this;
    if (metric && within === Infinity) return layer.tree !== undefined;
    const windows: Box[] = metric ? metric.reach([xmin, ymin, xmax, ymax], within) : [[xmin, ymin, xmax, ymax]];
    return windows.some((window) => {
      layer.search(window[0], window[1], window[2], window[3], candidates, 1);
      return candidates.length > 0;
    });
  };

  /** Matches one row of a batch. With `unsettled`, it may leave out the layer's rows that are settled. */
  match(geometries: Column, boxes: Float64Array, row: number, wanted: Wanted = 'all', unsettled?: Unsettled): void {
    const { layer, rows, candidates, measurer, finder } = this;
    rows.length = candidates.length = 0;
    if (Number.isNaN(boxes[row * 4]) || !finder) return;
    const most = (wanted === 'all' && !unsettled) || this.relation.nearest !== undefined ? UNLIMITED : CROWD;
    if (measurer) measurer.measure(finder, geometries, boxes, row, most, wanted === 'any' ? 2 : most);
    else {
      this.listCandidates(finder, geometries, boxes, row, most);
      if (candidates.length === 0) return;
      this.shape.point(geometries.view, geometries.starts[row], geometries.sizes[row], boxes, row);
      if (candidates.length > 2) this.shape.prepare();
    }
    if ((measurer ? rows : candidates).length < most) {
      this.testCandidates(wanted === 'any' ? 2 : UNLIMITED);
      return;
    }
    for (let side = 0; side < 4; side++) this.box[side] = boxes[row * 4 + side];
    rows.length = candidates.length = 0;
    if (unsettled) this.matchUnsettled(unsettled);
    else this.matchLowest(layer.tree as RTree);
  }

  /**
   * After a match, adds the pairs of the rows that follow it, for as long as its search has left nothing to test or to
   * measure. Returns the first row that it has not done.
   */
  addSure(geometries: Column, from: number, pairs: Pairs): number {
    const { finder, metric } = this;
    if (!finder?.has(geometries.boxes, from) || this.excluded >= 0) return from;
    if (finder.isMeasured && this.within === (this.relation.within ?? Infinity)) {
      const to = finder.addMeasured(from, pairs);
      if (to > from) return to;
    }
    // The only candidate for the nearest row is that row.
    const lone = +(this.relation.nearest !== undefined && this.within === Infinity && !pairs.measured);
    const forPoints = metric ? lone : this.insideMatches ? UNLIMITED : 0;
    return finder.addSure(geometries, from, forPoints, this.onlyIntersects ? forPoints : 0, pairs);
  }

  /** Adds the rows that are known to match, and lists those that have yet to be tested. It may stop at `most`. */
  private listCandidates(finder: Candidates, geometries: Column, boxes: Float64Array, row: number, most: number): void {
    const { rows, candidates } = this;
    if (!finder.has(boxes, row)) finder.meeting(boxes, row, most, geometries);
    const { ints } = finder;
    const end = finder.end(row);
    let at = finder.start(row);
    if (end < at)
      this.layer.search(boxes[row * 4], boxes[row * 4 + 1], boxes[row * 4 + 2], boxes[row * 4 + 3], candidates, most);
    for (; at < end; at++) {
      if (ints[at] < 0) candidates.push(~ints[at]);
      // Any other predicate of a shape is for GEOS to judge, even there, since the shape may be invalid.
      else if (!this.onlyIntersects && typeAt(geometries.view, geometries.starts[row]) !== POINT)
        candidates.push(ints[at]);
      else if (this.insideMatches && this.admits(ints[at])) rows.push(ints[at]);
    }
  }

  /** Tests the candidates in the order of their numbers, until two match. */
  private matchLowest(tree: RTree): void {
    const { layer, rows } = this;
    this.inOrder ??= new BestFirst(tree, metricOf(1), this.box, layer.lowestNumbers);
    this.inOrder.restart();
    for (let item = this.inOrder.next(0); item >= 0; item = this.inOrder.next(0)) {
      if (this.related(item) && rows.push(item) === 2) return;
    }
  }

  private matchUnsettled(unsettled: Unsettled): void {
    const { box, metric, within, candidates } = this;
    const windows = metric ? metric.reach(box, within) : [box];
    for (const window of windows) unsettled.search(window, candidates);
    if (windows.length > 1) {
      // A row may lie in the windows on both sides of 180°.
      for (const row of new Set(candidates.drain())) candidates.push(row);
    }
    this.testCandidates(UNLIMITED);
  }

  admits(row: number): boolean {
    return this.excluded < 0 || this.layer.numbers[row] !== this.excluded;
  }

  private related(row: number): boolean {
    try {
      if (!this.admits(row)) return false;
      if (this.measurer) return this.measurer.distanceTo(row, this.within) <= this.within;
      return relate(this.relation.predicate, this.shape, this.layer.shape(row));
    } catch (error) {
      throw error instanceof BadValue ? new Undecided(this.layer.numbers[row], error.message) : error;
    }
  }

  private testCandidates(enough: number): void {
    const { candidates, rows } = this;
    for (let i = 0; i < candidates.length && rows.length < enough; i++) {
      if (this.related(candidates.items[i])) rows.push(candidates.items[i]);
    }
  }
}
