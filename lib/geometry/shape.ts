import { ByteWriter, NO_BYTES, viewOf } from '../base/bytes.js';
import { IntList } from '../base/integers.js';
import type { Box } from './box.js';
import { RTree } from './rtree.js';
import * as wkb from './wkb.js';

/** Shapes with no more vertices than this are quicker to scan than to index. */
export const SMALL_SHAPE = 48;
const EDGES_PER_RUN = 8;

/** A run is these numbers: where its vertices start, how many there are, its path's type, and its area. */
export const RUN = 4;

/**
 * A geometry seen as runs of vertices, read in place from its WKB. At first each point, line and ring is one run;
 * `prepare` cuts them short and puts them in an R-tree. A point counts as an edge of no length.
 */
export class Shape {
  view: DataView = viewOf(NO_BYTES);
  start = 0;
  size = 0;
  stride = 16;
  type = 0;
  xmin = Number.NaN;
  ymin = Number.NaN;
  xmax = Number.NaN;
  ymax = Number.NaN;
  vertices = 0;
  /** How many polygons it has. The even-odd rule holds within each of these areas, which are numbered from 1. */
  areas = 0;
  runs: IntList = new IntList();
  tree: RTree | undefined;
  private readonly found = new IntList();

  /** A shape of its own for one geometry, which may be empty. */
  static of(bytes: Uint8Array): Shape {
    const view = viewOf(bytes);
    return new Shape().point(view, 0, bytes.length, wkb.boxOf(view, 0), 0);
  }

  /** A box as the polygon, line or point that it is. */
  static ofBox([xmin, ymin, xmax, ymax]: Box): Shape {
    const out = new ByteWriter(96);
    if (xmin < xmax && ymin < ymax) wkb.writeRectangle(out, xmin, ymin, xmax, ymax);
    else if (xmin === xmax && ymin === ymax) wkb.writePoint(out, xmin, ymin);
    else {
      wkb.writeHeader(out, wkb.LINE, 0);
      out.i32(2);
      for (const value of [xmin, ymin, xmax, ymax]) out.f64(value);
    }
    return Shape.of(out.written());
  }

  /** Points this object at another geometry, whose MBR is `boxes[row]`, so that a loop needs only one. */
  point(view: DataView, start: number, size: number, boxes: Float64Array, row: number): this {
    this.view = view;
    this.start = start;
    this.size = size;
    this.type = wkb.typeAt(view, start);
    this.stride = wkb.ordinatesOf(wkb.dimsAt(view, start)) * 8;
    this.xmin = boxes[row * 4];
    this.ymin = boxes[row * 4 + 1];
    this.xmax = boxes[row * 4 + 2];
    this.ymax = boxes[row * 4 + 3];
    this.vertices = this.areas = this.runs.length = 0;
    this.tree = undefined;
    wkb.eachPath(view, start, this.addPath);
    return this;
  }

  private readonly addPath: wkb.PathVisitor = (start, count, type, index) => {
    if (type === wkb.POLYGON && index === 0) this.areas++;
    this.runs.push(start);
    this.runs.push(count);
    this.runs.push(type);
    this.runs.push(this.areas);
    this.vertices += count;
  };

  wkb(): Uint8Array {
    return new Uint8Array(this.view.buffer, this.view.byteOffset + this.start, this.size);
  }

  get box(): Box {
    return [this.xmin, this.ymin, this.xmax, this.ymax];
  }

  /** Indexes the edges of a large shape, which pays as soon as it is searched more than a few times. */
  prepare(): this {
    if (this.tree || this.vertices <= SMALL_SHAPE) return this;
    const { stride } = this;
    const paths = this.runs.listed();
    const runs = new IntList((Math.ceil(this.vertices / EDGES_PER_RUN) + paths.length) * RUN);
    for (let at = 0; at < paths.length; at += RUN) {
      const count = paths[at + 1];
      for (let first = 0; first === 0 || first < count - 1; first += EDGES_PER_RUN) {
        runs.push(paths[at] + first * stride);
        runs.push(Math.min(EDGES_PER_RUN + 1, count - first));
        runs.push(paths[at + 2]);
        runs.push(paths[at + 3]);
      }
    }
    const boxes = new Float64Array(runs.length).fill(Number.NaN);
    for (let at = 0; at < runs.length; at += RUN) {
      wkb.extendBox(this.view, runs.items[at], runs.items[at + 1], stride, boxes, at);
    }
    this.runs = runs;
    this.tree = RTree.build(boxes, { nodeSize: 8 });
    return this;
  }

  /** The numbers of the runs that may meet a box, valid until the next call. */
  runsNear(xmin: number, ymin: number, xmax: number, ymax: number): IntList {
    const { found } = this;
    found.length = 0;
    if (this.tree) this.tree.search(xmin, ymin, xmax, ymax, found);
    else for (let run = 0; run * RUN < this.runs.length; run++) found.push(run);
    return found;
  }
}
