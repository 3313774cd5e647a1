// Finds the candidates among a layer's rows for many shapes at once. The work is done by kernels, in a workspace that this
// keeps: tree.ts searches a copy of the layer's R-tree, nearest.ts walks it by distance, outlines.ts drops what misses a
// line, polygons.ts settles what lies clearly inside or outside a polygon, distances.ts measures from points to small
// shapes, and cells.ts answers points by where they fall.

import { sequence } from '../base/integers.js';
import { KB, MB } from '../base/limits.js';
import { type Box, boxAt } from '../geometry/box.js';
import type { MetricSpec } from '../geometry/metric.js';
import type { RTree } from '../geometry/rtree.js';
import { RADIUS } from '../geometry/sphere.js';
import { LINE, MULTILINE, MULTIPOLYGON, POLYGON, typeAt } from '../geometry/wkb.js';
import { type Address, type Cells, Workspace } from '../kernels/workspace.js';
import { type Column, totalSize } from '../table/column.js';
import type { Pairs } from './pairs.js';

/** The size of a node that the kernels expect. */
export const NODE_SIZE = 8;
/** With more candidates than this, a shape is always crowded. */
export const MOST_CANDIDATES = 4096;

const MOST_SHAPES = 4096;
/** Points that repeat share their candidates, so one search may stand for far more pairs than make a batch. */
const MOST_PAIRS = 12_288;
/** Past this many bytes, the polygons that were fetched are dropped, to be fetched again as they are needed. */
const POLYGON_BYTES = 128 * MB;
/** From then on a polygon is tested so many times as it is, before it is indexed and kept. */
const PATIENCE = 2;
/** A larger shape is measured sooner by a tree of its edges. */
const MEASURED_BYTES = 2 * KB;
/** Of a point with no Z or M. No other shape with an MBR has this size. */
const POINT_BYTES = 21;
/** Fewer shapes at a time are measured without cells. */
const MANY_SHAPES = 256;
/** Cells are opened once searches have cost a good part of what they will. The unit is the test of one edge. */
const [SEARCH_WORK, CELL_WORK] = [128, 32];
/** The MBRs of shapes that do not overlap hold a point up to about so many times. */
const USUAL_CANDIDATES = 2;
/** The longest first list, and the memory for cells beyond what grows with that. */
const [MOST_CELL_ITEMS, CELL_BYTES] = [2 ** 22, 24 * MB];
/** A first list of up to about this length stays in the processor's cache. */
const CACHED_ITEMS = 2 ** 20;
const NODES_AT_ONCE = 16384;
/** How far from 0 an x and a y may be for the bounds on distances to hold. Real data strays a little past the poles. */
const [PLANE_RANGE, SPHERE_RANGE] = [
  [1e18, 1e18],
  [360, 90.01],
];
const NO_RANGE = [-1, -1];

/** The `count` nearest rows, or all if that is 0, that are `within` a distance. */
export interface Nearness {
  metric: MetricSpec;
  count: number;
  within: number;
}

/** Shapes tend to be of one type, so one of them tells whether outlines will pay. */
function isLine({ view, starts, sizes }: Column, row: number): boolean {
  return sizes[row] > 0 && typeAt(view, starts[row]) === LINE;
}

const hasEdges = (type: number): boolean => [LINE, POLYGON, MULTILINE, MULTIPOLYGON].includes(type);

function someOf({ bytes, starts, sizes }: Column, from: number, count: number): Cells[] {
  return [{ bytes, starts: starts.subarray(from, from + count), sizes: sizes.subarray(from, from + count) }];
}

export class Candidates {
  /** It has what was found, until the next search. */
  ints: Int32Array;
  /** The boxes that were searched for last, and which of them: `from` up to `to`. */
  private boxes: Float64Array | undefined;
  private from = 0;
  private to = 0;
  /** Whether the last search has left matches with their distances, where it could. */
  isMeasured = false;
  /** How many to search for next. Many candidates leave room for few boxes. */
  private step = MOST_SHAPES;
  private readonly space: Workspace;
  private readonly extent: Box;
  private readonly items: number;
  /** About how long the first cell's list would be, how many points have come, and whether cells have been opened. */
  private readonly cellItems: number;
  private points = 0;
  private hasCells: boolean | undefined;
  /** How many the searches of the tree have found. */
  private candidates = 0;
  private patience = 0;
  // Addresses. All that lies past `polygons` can be dropped.
  private readonly ranges: Address;
  private readonly found: Address;
  private readonly queries: Address;
  private readonly rows: Address;
  private readonly outlines: Address;
  /** 0 unless the layer's rows have edges to measure to. */
  private readonly distances: Address;
  private readonly indexes: Address;
  private polygons: Address;

  /** The tree's items are rows of the geometries, whose MBRs are `mbrs`. If it is for `measuring`, only `near` is called. */
  constructor(
    tree: RTree,
    private readonly geometries: Column,
    private readonly mbrs: Float64Array,
    private readonly measuring: boolean,
  ) {
    const bytes = totalSize(geometries);
    const space = new Workspace(Math.min(bytes * 2 + tree.items * 64, POLYGON_BYTES * 1.25) + CELL_BYTES, (row) =>
      this.fetchShape(row),
    );
    this.space = space;
    const rows = space.allocate(tree.items * 4);
    space.now.ints.set(tree.indices.subarray(0, tree.items), rows / 4);
    this.ranges = space.run.openTree(rows, MOST_SHAPES);
    this.found = space.result();
    const mostFound = space.result(1);
    // The root needs no level, since a search starts among its children.
    for (let level = 0, start = 0; start < tree.root; start = tree.levelEnds[level++]) {
      const nodes = tree.levelEnds[level] - start;
      space.run.addLevel(nodes);
      for (let first = 0; first < nodes; first += NODES_AT_ONCE) {
        const count = Math.min(NODES_AT_ONCE, nodes - first);
        const boxes = tree.boxes.subarray((start + first) * 4, (start + first + count) * 4) as Float64Array;
        space.frame(() => space.run.setNodes(first, space.put(boxes), count));
      }
    }
    this.extent = boxAt(tree.boxes, tree.root);
    this.queries = space.allocate(MOST_SHAPES * 32);
    this.rows = rows;
    this.items = tree.items;
    this.cellItems = measuring ? tree.items : Math.ceil(bytes / 16);
    const [sample] = tree.indices;
    this.outlines = !measuring && isLine(geometries, sample) ? this.putOutlines(tree.items) : 0;
    this.distances =
      measuring && hasEdges(typeAt(geometries.view, geometries.starts[sample])) ? space.allocate(mostFound * 8) : 0;
    this.indexes = space.allocate(geometries.length * 4);
    this.polygons = space.top;
    this.dropPolygons();
    this.ints = space.now.ints;
  }

  private putOutlines(items: number): Address {
    const { space, geometries } = this;
    const outlines = space.allocate(items * 32);
    space.frame(() => {
      const places = space.run.itemsOfRows(items, geometries.length);
      for (let row = 0; row < geometries.length; row += MOST_SHAPES) {
        const count = Math.min(MOST_SHAPES, geometries.length - row);
        space.frame(() =>
          space.run.addOutlines(space.putColumns(someOf(geometries, row, count)), count, places + row * 4, outlines),
        );
      }
    });
    return outlines;
  }

  // The candidates of a box that was searched for are `ints` from its start up to its end.

  start(row: number): number {
    return this.found / 4 + this.ints[this.ranges / 4 + (row - this.from) * 2];
  }

  /** Below the start if it is crowded: it has more than were asked for, or the kernels cannot tell. */
  end(row: number): number {
    return this.found / 4 + this.ints[this.ranges / 4 + (row - this.from) * 2 + 1];
  }

  /** Whether the last search was for this box, among others. */
  has(boxes: Float64Array, row: number): boolean {
    return boxes === this.boxes && row > this.from && row < this.to;
  }

  /**
   * Adds the candidates of the boxes from `from` on as pairs, for as long as they are sure to match: a point may have
   * `forPoints` of them and any other shape `forOthers`, and none may be a complement. Returns where it stopped.
   */
  addSure({ sizes }: Column, from: number, forPoints: number, forOthers: number, pairs: Pairs): number {
    const { ints, to } = this;
    const found = this.found / 4;
    pairs.reserve(MOST_PAIRS + MOST_CANDIDATES);
    const streamed = pairs.streamed.items;
    const held = pairs.held.items;
    let { length } = pairs.held;
    let row = from;
    for (let range = this.ranges / 4 + (row - this.from) * 2; row < to && length < MOST_PAIRS; row++, range += 2) {
      const start = found + ints[range];
      const count = ints[range + 1] - ints[range];
      if (count < 0 || count > MOST_CANDIDATES || count > (sizes[row] === POINT_BYTES ? forPoints : forOthers)) break;
      let signs = 0;
      for (let i = 0; i < count; i++) {
        const match = ints[start + i];
        streamed[length + i] = row;
        held[length + i] = match;
        signs |= match;
      }
      if (signs < 0) break;
      length += count;
    }
    pairs.cut(length);
    return row;
  }

  /** The same for the boxes whose matches have been measured. */
  addMeasured(from: number, pairs: Pairs): number {
    const { ints, to } = this;
    const { doubles } = this.space.now;
    const found = this.found / 4;
    const distances = this.distances / 8;
    let row = from;
    for (let range = this.ranges / 4 + (row - this.from) * 2; row < to; row++, range += 2) {
      const end = ints[range + 1];
      if (end < ints[range] || (end > ints[range] && Number.isNaN(doubles[distances + ints[range]]))) break;
      for (let at = ints[range]; at < end; at++) pairs.add(row, ints[found + at], doubles[distances + at]);
    }
    return row;
  }

  /**
   * Searches for the boxes from one `row` on. A candidate is a row that holds the box strictly inside it, or the complement
   * of one that may meet it. If they are the MBRs of some `shapes`, lines have fewer.
   */
  meeting(boxes: Float64Array, row: number, most: number, shapes?: Column): void {
    const { space, queries, outlines, indexes } = this;
    if (space.top > this.polygons + POLYGON_BYTES) {
      this.dropPolygons();
      this.patience = PATIENCE;
    }
    const limit = Math.min(most, MOST_CANDIDATES);
    const count = space.run.searchBoxes(queries, this.putQueries(boxes, row, limit), limit);
    this.candidates += space.result();
    if (outlines) space.run.siftByOutlines(queries, count, outlines, 0);
    if (shapes && isLine(shapes, row))
      space.frame(() => space.run.siftByOutlines(queries, count, 0, space.putColumns(someOf(shapes, row, count))));
    this.finish(space.run.settle(queries, count, outlines, indexes, this.polygons + POLYGON_BYTES, this.patience));
  }

  /** The same by distance. A candidate is a row. Cells are kept, so all searches for many boxes must be for one nearness. */
  near(boxes: Float64Array, row: number, most: number, { metric, count, within }: Nearness): void {
    const { space, extent, queries } = this;
    const sphere = metric === 'sphere';
    const bound = sphere ? Math.sin(Math.min(Math.PI, within / RADIUS) / 2) ** 2 : (within / metric) ** 2;
    const range = sphere ? SPHERE_RANGE : PLANE_RANGE;
    const [x, y] = extent.every((side, i) => Math.abs(side) <= range[i & 1]) ? range : NO_RANGE;
    const limit = Math.min(most, MOST_CANDIDATES);
    // If more are wanted than can be listed, none may be left out for being beyond the others.
    space.run.setNearness(count > limit ? 0 : count, bound, sphere, x, y);
    const done = space.run.searchNear(queries, this.putQueries(boxes, row, limit), limit);
    this.isMeasured = !sphere && this.distances > 0;
    if (!sphere && this.isMeasured) {
      const room = POLYGON_BYTES / 4;
      if (space.top >= this.polygons + room) this.dropPolygons();
      space.run.measureNear(queries, done, count, within, metric, this.distances, this.indexes, this.polygons + room);
    }
    this.finish(done);
  }

  /** Also has the cells answer what they can. Returns how many boxes are to be searched for. */
  private putQueries(boxes: Float64Array, row: number, most: number): number {
    const { space, queries, ranges } = this;
    const count = Math.min(this.step, boxes.length / 4 - row);
    const usesCells = !this.measuring || boxes.length >= MANY_SHAPES * 4;
    space.now.doubles.set(count * 4 === boxes.length ? boxes : boxes.subarray(row * 4, (row + count) * 4), queries / 8);
    if (usesCells && boxes[row * 4] === boxes[row * 4 + 2]) this.points += count;
    if (usesCells && this.hasCells === undefined && this.points * SEARCH_WORK + space.run.rayWork() > this.cellWork)
      this.hasCells = this.openCells();
    if (usesCells && this.hasCells) space.run.recallCells(queries, count, most);
    else space.now.ints.fill(0, ranges / 4, ranges / 4 + count * 2);
    this.boxes = boxes;
    this.from = row;
    this.to = row + count;
    return count;
  }

  /** Lists that outgrow the processor's cache cost more for each item. Where shapes lie in layers, lists stay long. */
  private get cellWork(): number {
    const layers = Math.max(1, this.candidates / (this.points + 1) / USUAL_CANDIDATES);
    return this.cellItems * CELL_WORK * Math.max(1, this.cellItems / CACHED_ITEMS) * layers ** 2;
  }

  private finish(done: number): void {
    this.step = this.from + done < this.to ? done : Math.min(MOST_SHAPES, Math.ceil(this.step * 1.25));
    this.to = this.from + done;
    this.ints = this.space.now.ints;
  }

  /** Returns false if the layer is too large for them, or has other shapes than the polygons that they need. */
  private openCells(): boolean {
    const { space, measuring, cellItems, items } = this;
    if (cellItems > MOST_CELL_ITEMS) return false;
    this.dropPolygons();
    const list = measuring ? space.put(sequence(0, items)) : space.run.listBorders(this.rows, items, cellItems);
    const size = measuring ? items : space.result();
    if (list === 0) return false;
    space.run.openCells(space.put(Float64Array.from(this.extent)), list, size, CELL_BYTES + size * 24, measuring);
    this.polygons = space.top;
    return true;
  }

  private dropPolygons(): void {
    this.space.now.bytes.fill(0, this.indexes, this.indexes + this.geometries.length * 4);
    this.space.run.release(this.polygons);
  }

  private fetchShape(row: number): Address {
    const { space, mbrs } = this;
    const { bytes, view, starts, sizes } = this.geometries;
    const type = typeAt(view, starts[row]);
    const isWanted = this.measuring ? hasEdges(type) : type === POLYGON || type === MULTIPOLYGON;
    if (!isWanted || sizes[row] > (this.measuring ? MEASURED_BYTES : POLYGON_BYTES)) return 0;
    // Shared memory is copied a word at a time only if both sides are aligned alike.
    const at = space.allocate(44 + sizes[row]) + ((bytes.byteOffset + starts[row] - 36) & 7);
    for (let side = 0; side < 4; side++) space.now.view.setFloat64(at + side * 8, mbrs[row * 4 + side], true);
    space.now.view.setInt32(at + 32, sizes[row], true);
    bytes.copy(space.now.bytes, at + 36, starts[row], starts[row] + sizes[row]);
    return at;
  }
}
