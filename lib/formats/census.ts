import { type Box, extentOf, union } from '../geometry/box.js';
import { dimsAt, typeAt } from '../geometry/wkb.js';
import { type Column, NULL } from '../table/column.js';

/** What a file's header must say of all its shapes, gathered as they pass. */
export class Census {
  count = 0;
  /** Those that any shape has. */
  dims = 0;
  extent: Box | null = null;
  /** Rows whose geometry is null or empty. */
  unplaced = 0;
  /** A bit for each geometry type that was seen. */
  private types = 0;
  /** The dims that some shape lacks. */
  private lacked = 0;

  /** 0 if they differ. */
  get geometryType(): number {
    return this.types & (this.types - 1) ? 0 : Math.max(0, Math.log2(this.types));
  }

  get dimsDiffer(): boolean {
    return (this.dims & this.lacked) !== 0;
  }

  /** Of Z or M: 0 if no shape has it, 1 if all do, and 2 if some do. */
  howManyHave(dim: number): number {
    return this.dims & dim ? (this.lacked & dim ? 2 : 1) : 0;
  }

  addBoxes(boxes: Float64Array): void {
    this.count += boxes.length / 4;
    this.extent = union(this.extent, extentOf(boxes));
    for (let at = 0; at < boxes.length; at += 4) if (Number.isNaN(boxes[at])) this.unplaced++;
  }

  addType(type: number, dims: number): void {
    this.types |= 1 << type;
    this.dims |= dims;
    this.lacked |= ~dims;
  }

  addShapes({ view, starts, sizes, boxes }: Column): void {
    this.addBoxes(boxes);
    for (let row = 0; row < starts.length; row++) {
      if (sizes[row] !== NULL) this.addType(typeAt(view, starts[row]), dimsAt(view, starts[row]));
    }
  }
}
