// Rows held in memory under an R-tree: the small side of a join, one block of a partitioned one, or a resident index.

import { asBuffer, ByteWriter } from '../base/bytes.js';
import type { IntList } from '../base/integers.js';
import { RTree } from '../geometry/rtree.js';
import { Shape, SMALL_SHAPE } from '../geometry/shape.js';
import type { Batch } from '../table/batch.js';
import { Column } from '../table/column.js';
import { PackedBatch, pack } from '../table/records.js';
import { Candidates } from './candidates.js';
import { LayerBuilder, type LayerData, type LayerSchema } from './layer-data.js';

export class Layer {
  readonly rows: PackedBatch;
  readonly geometries: Column;
  readonly boxes: Float64Array;
  readonly numbers: Float64Array;
  readonly tree: RTree | undefined;
  private lowest: Float64Array | undefined;
  private readonly small = new Shape();
  private readonly prepared: Map<number, Shape>;
  private ownFinder: Candidates | undefined;

  /** A `twin` has the same rows, perhaps under other names. What either finds out about their shapes serves both. */
  constructor(
    { fields, records, starts, sizes, boxes, numbers, tree }: LayerData,
    private readonly twin?: Layer,
  ) {
    this.prepared = twin?.prepared ?? new Map();
    this.rows = new PackedBatch(asBuffer(records), starts, fields);
    this.boxes = boxes;
    this.numbers = numbers;
    this.tree = tree && new RTree(tree);
    // A geometry is the first cell of its record, so it starts after that cell's size.
    this.geometries = new Column(fields[0], this.rows.records.subarray(4), starts, sizes);
  }

  /** A layer of this thread's own. */
  static async of(batches: AsyncIterable<Batch>, schema: LayerSchema, breathe: () => Promise<void>): Promise<Layer> {
    const [builder, out] = [new LayerBuilder(schema, false, 'A block'), new ByteWriter()];
    for await (const batch of batches) {
      pack(batch, schema.fields, out);
      builder.add(out.written(), batch.length);
      out.length = 0;
      await breathe();
    }
    return new Layer(builder.finish());
  }

  /** It finds the rows that shapes may meet. Undefined if no row has an MBR. */
  get finder(): Candidates | undefined {
    this.ownFinder ??=
      this.twin?.finder ?? (this.tree && new Candidates(this.tree, this.geometries, this.boxes, false));
    return this.ownFinder;
  }

  /** For each node of the R-tree, the lowest `_row` under it. */
  get lowestNumbers(): Float64Array {
    if (this.lowest) return this.lowest;
    const tree = this.tree as RTree;
    const lowest = new Float64Array(tree.root + 1).fill(Infinity);
    for (let node = 0; node < tree.items; node++) lowest[node] = this.numbers[tree.indices[node]];
    for (let node = tree.items; node <= tree.root; node++) {
      const first = tree.firstChild(node);
      for (let next = first, end = tree.siblingsEnd(first); next < end; next++) {
        lowest[node] = Math.min(lowest[node], lowest[next]);
      }
    }
    this.lowest = lowest;
    return lowest;
  }

  /** Replaces `found` with the rows whose MBR meets the box. It may stop once that has `enough`. */
  search(xmin: number, ymin: number, xmax: number, ymax: number, found: IntList, enough?: number): void {
    found.length = 0;
    this.tree?.search(xmin, ymin, xmax, ymax, found, enough);
  }

  /** A large shape is prepared once and kept. A small one is valid until the next call. */
  shape(row: number): Shape {
    const { view, starts, sizes } = this.geometries;
    if (sizes[row] <= SMALL_SHAPE * 16) return this.small.point(view, starts[row], sizes[row], this.boxes, row);
    let shape = this.prepared.get(row);
    if (!shape) {
      shape = new Shape().point(view, starts[row], sizes[row], this.boxes, row).prepare();
      this.prepared.set(row, shape);
    }
    return shape;
  }
}
