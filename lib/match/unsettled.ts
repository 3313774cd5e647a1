// When the held side of a join needs only one or two matches for each row, most of its rows are soon settled. A search
// that passes over them keeps many rows at one place from costing the square of their number.

import type { IntList } from '../base/integers.js';
import { type Box, meetsAt } from '../geometry/box.js';
import type { RTree } from '../geometry/rtree.js';
import type { Layer } from './layer.js';

export class Unsettled {
  /** The `_row` of the streamed row at hand. */
  number = 0;
  /** For each node of the R-tree, at least the greatest limit under it. A search lowers those that it passes. */
  private ceilings: Float64Array | undefined;

  /** Only a streamed row whose number is below a held row's limit matters to that row. Limits never rise. */
  constructor(
    private readonly layer: Layer,
    private readonly limitOf: (row: number) => number,
  ) {}

  /** Adds the rows to which the streamed row matters, and whose MBR meets the box. */
  search(box: Box, found: IntList, node?: number): void {
    const tree = this.layer.tree as RTree;
    this.ceilings ??= new Float64Array(tree.root + 1).fill(Infinity);
    const { ceilings } = this;
    const at = node ?? tree.root;
    if (ceilings[at] <= this.number || !meetsAt(tree.boxes as Float64Array, at, box)) return;
    if (at < tree.items) {
      const row = tree.indices[at];
      ceilings[at] = this.limitOf(row);
      if (ceilings[at] > this.number) found.push(row);
      return;
    }
    ceilings[at] = -Infinity;
    for (let first = tree.firstChild(at), next = first; next < tree.siblingsEnd(first); next++) {
      this.search(box, found, next);
      ceilings[at] = Math.max(ceilings[at], ceilings[next]);
    }
  }
}
