import { GeoshardError } from '../base/errors.js';
import type { IntList } from '../base/integers.js';
import { LIMITS } from '../base/limits.js';
import { scratch } from '../kernels/workspace.js';
import type { Cell, CurveCuts, Cuts } from './partitioner.js';

/** How many cuts are at or below the value, of all or of `count` from `first` on. */
export function partOf(at: Float64Array, value: number, first = 0, count: number = at.length): number {
  let low = 0;
  for (let span = count; span > 0; ) {
    const half = span >> 1;
    // Arithmetic in place of a branch: rows come in no order, so it would be mispredicted half the time.
    low += (span - half) * +(at[first + low + half] <= value);
    span = half;
  }
  return low;
}

/** Finds the cells of a shape. Cells are numbered depth first, from 0. */
export class Tiling {
  readonly cells: Cell[] = [];
  /**
   * The root's place, then the nodes. A node is its axis (0 for x), its number of cuts, the cuts, and the place of each
   * part between them. A negative place is the complement of a cell's number.
   */
  private readonly tree: Float64Array;
  private readonly frame: Float64Array | undefined;

  constructor(cuts: Cuts | CurveCuts) {
    const tree = [0];
    this.frame = cuts?.axis === 'hilbert' ? Float64Array.from(cuts.frame) : undefined;
    const straight = cuts?.axis === 'hilbert' ? { axis: 'x' as const, at: cuts.at } : cuts;
    tree[0] = this.build(straight, [null, null, null, null], 0, tree);
    this.tree = Float64Array.from(tree);
  }

  private build(cuts: Cuts, cell: Cell, depth: number, tree: number[]): number {
    if (!cuts) return ~(this.cells.push(cell) - 1);
    const axis = ['x', 'y'].indexOf(cuts.axis);
    const bounds = [cell[axis], ...(Array.isArray(cuts.at) ? cuts.at : [Number.NaN]), cell[axis + 2]];
    const ascending = bounds.slice(1).every((high, i) => (bounds[i] ?? -Infinity) < (high ?? Infinity));
    if (axis < 0 || !ascending || !cuts.at.every(Number.isFinite) || depth > LIMITS.nesting) {
      const rule = `must be along x or y, ascend strictly within their cell and nest at most ${LIMITS.nesting} deep`;
      throw new GeoshardError('job', `A partitioner's cuts ${rule}.`);
    }
    const parts = bounds.slice(1).map((high, i) => {
      const part = cell.with(axis, bounds[i]).with(axis + 2, high) as Cell;
      return this.build(cuts.parts?.[i] ?? null, part, depth + 1, tree);
    });
    const place = tree.length;
    for (const list of [[axis, cuts.at.length], cuts.at, parts]) for (const item of list) tree.push(item);
    return place;
  }

  /** For each box, the cell that holds its centre. One that is NaN gets the number after the last cell's. */
  homes(boxes: Float64Array): Int32Array {
    const { tree, frame, cells } = this;
    const count = boxes.length / 4;
    return scratch((space) => {
      const curve = frame ? space.put(frame) : 0;
      return space.ints(space.run.findHomes(space.put(boxes), count, space.put(tree), curve, cells.length), count);
    });
  }

  /** Adds every cell that `boxes[row]` meets to `found`. */
  meeting(boxes: Float64Array, row: number, found: IntList, node: number = this.tree[0]): void {
    if (node < 0) {
      found.push(~node);
      return;
    }
    const { tree } = this;
    const [axis, count, cuts] = [tree[node], tree[node + 1], node + 2];
    const last = partOf(tree, boxes[row * 4 + axis + 2], cuts, count);
    for (let part = partOf(tree, boxes[row * 4 + axis], cuts, count); part <= last; part++) {
      this.meeting(boxes, row, found, tree[cuts + count + part]);
    }
  }
}
