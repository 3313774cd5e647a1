// Finds the candidates among a layer's rows for many shapes at once. The work is done by three kernels, in a workspace
// that this keeps: tree.ts searches a copy of the layer's R-tree, nearest.ts walks it by distance, and polygons.ts settles
// what lies clearly inside or outside a polygon.
import { type Box, boxAt } from '../geometry/box.js';
import type { MetricSpec } from '../geometry/metric.js';
import type { RTree } from '../geometry/rtree.js';
import { RADIUS } from '../geometry/sphere.js';
import { MULTIPOLYGON, POLYGON, typeAt } from '../geometry/wkb.js';
import { type Address, type Cells, Workspace } from '../kernels/workspace.js';
import { MB } from '../limits.js';
import type { Column } from '../table/column.js';

/** The size of a node that the kernels expect. */
export const NODE_SIZE = 8;
/** With more candidates than this, a shape is always crowded. */
export const MOST_CANDIDATES = 4096;

const MOST_SHAPES = 4096;
/** Past this many bytes, the polygons that were fetched are dropped, to be fetched again as they are needed. */
const POLYGON_BYTES = 128 * MB;
/** The most that a point takes. */
const POINT_BYTES = 37;
const NODES_AT_ONCE = 16384;
/** How far from 0 an x and a y may be for the bounds on distances to hold. Real data strays a little past the poles. */
const [PLANE_RANGE, SPHERE_RANGE] = [Float64Array.of(1e18, 1e18), Float64Array.of(360, 90.01)];
const NO_RANGE = Float64Array.of(-1, -1);

/** The `count` nearest rows, or all if that is 0, that are `within` a distance. */
export interface Nearness {
  metric: MetricSpec;
  count: number;
  within: number;
}

export class Candidates {
  /** It has what was found, until the next search. */
  ints: Int32Array;
  /** The boxes that were searched for last, and which of them: `from` up to `to`. */
  private boxes: Float64Array | undefined;
  private from = 0;
  private to = 0;
  /** How many to search for next. Many candidates leave room for few boxes. */
  private step = MOST_SHAPES;
  private readonly space = new Workspace((row) => this.fetchPolygon(row));
  private readonly extent: Box;
  // Addresses. All that lies past `polygons` can be dropped.
  private readonly ranges: Address;
  private readonly found: Address;
  private readonly queries: Address;
  private readonly indexes: Address;
  private readonly polygons: Address;

  /** The tree's items are rows of the geometries, whose MBRs are `mbrs`. */
  constructor(
    tree: RTree,
    private readonly geometries: Column,
    private readonly mbrs: Float64Array,
  ) {
    const { space } = this;
    const rows = space.allocate(tree.items * 4);
    space.now.ints.set(tree.indices.subarray(0, tree.items), rows / 4);
    this.ranges = space.run.openTree(rows, MOST_SHAPES);
    this.found = space.result();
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
    this.indexes = space.allocate(geometries.length * 4);
    this.polygons = space.top;
    this.dropPolygons();
    this.ints = space.now.ints;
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
   * Searches for the boxes from one `row` on. A candidate is a row that holds the box strictly inside it, or the complement
   * of one that may meet it. If they are the MBRs of some `shapes`, lines have fewer.
   */
  meeting(boxes: Float64Array, row: number, most: number, shapes?: Cells): void {
    const { space, queries, indexes, polygons } = this;
    if (space.top > polygons + POLYGON_BYTES) this.dropPolygons();
    const count = space.run.searchBoxes(queries, this.putQueries(boxes, row), Math.min(most, MOST_CANDIDATES));
    // Shapes tend to be of one type, so the first tells whether to look for lines.
    if (shapes && shapes.sizes[row] > POINT_BYTES) {
      const [starts, sizes] = [shapes.starts.subarray(row, row + count), shapes.sizes.subarray(row, row + count)];
      space.frame(() => space.run.followLines(space.putColumns([{ bytes: shapes.bytes, starts, sizes }]), count));
    }
    this.finish(space.run.settle(queries, count, indexes, polygons + POLYGON_BYTES));
  }

  /** The same by distance. A candidate is a row, and those that seem nearer tend to come first. */
  near(boxes: Float64Array, row: number, most: number, { metric, count, within }: Nearness): void {
    const { space, queries, extent } = this;
    const sphere = metric === 'sphere';
    const bound = sphere ? Math.sin(Math.min(Math.PI, within / RADIUS) / 2) ** 2 : (within / metric) ** 2;
    const range = sphere ? SPHERE_RANGE : PLANE_RANGE;
    const isInRange = extent.every((side, i) => Math.abs(side) <= range[i & 1]);
    const limit = Math.min(most, MOST_CANDIDATES);
    const shapes = this.putQueries(boxes, row);
    const done = space.frame(() =>
      space.run.searchNear(
        queries,
        shapes,
        Math.min(count, limit),
        bound,
        sphere,
        limit,
        space.put(isInRange ? range : NO_RANGE),
      ),
    );
    this.finish(done);
  }

  private putQueries(boxes: Float64Array, row: number): number {
    const count = Math.min(this.step, boxes.length / 4 - row);
    const some = count * 4 === boxes.length ? boxes : boxes.subarray(row * 4, (row + count) * 4);
    this.space.now.doubles.set(some, this.queries / 8);
    this.boxes = boxes;
    this.from = row;
    this.to = row + count;
    return count;
  }

  private finish(done: number): void {
    this.step = this.from + done < this.to ? done : Math.min(MOST_SHAPES, Math.ceil(this.step * 1.25));
    this.to = this.from + done;
    this.ints = this.space.now.ints;
  }

  private dropPolygons(): void {
    this.space.now.bytes.fill(0, this.indexes, this.indexes + this.geometries.length * 4);
    this.space.run.release(this.polygons);
  }

  private fetchPolygon(row: number): Address {
    const { space, mbrs } = this;
    const { bytes, view, starts, sizes } = this.geometries;
    const type = typeAt(view, starts[row]);
    if ((type !== POLYGON && type !== MULTIPOLYGON) || sizes[row] > POLYGON_BYTES) return 0;
    const at = space.allocate(36 + sizes[row]);
    for (let side = 0; side < 4; side++) space.now.doubles[at / 8 + side] = mbrs[row * 4 + side];
    space.now.ints[at / 4 + 8] = sizes[row];
    bytes.copy(space.now.bytes, at + 36, starts[row], starts[row] + sizes[row]);
    return at;
  }
}
