import { Heap } from '../base/heap.js';
import type { Box } from './box.js';
import type { Metric } from './metric.js';
import type { RTree } from './rtree.js';

/** The items of an R-tree, those whose boxes are nearest to a given one first. */
export class BestFirst {
  private readonly queue = new Heap();

  constructor(
    private readonly tree: RTree,
    private readonly metric: Pick<Metric, 'gap'>,
    /** It may be changed in place before a `restart`. */
    private readonly from: Box,
    /** A number for each node, never above those of its children. Of nodes that are as near, the lowest goes first. */
    private readonly ranks?: Float64Array,
  ) {
    this.restart();
  }

  restart(): void {
    this.queue.length = 0;
    this.queue.push(0, 0, this.tree.root);
  }

  /** The next item whose box is within `bound`, which must never grow; or -1. Nothing under a node is given if it `skips`. */
  next(bound: number, skips?: (node: number) => boolean): number {
    const { queue, tree, metric, from, ranks } = this;
    const { boxes } = tree;
    while (queue.length > 0 && queue.keys[0] <= bound) {
      const node = queue.pop();
      if (skips?.(node)) continue;
      if (node < tree.items) return tree.indices[node];
      const first = tree.firstChild(node);
      for (let next = first, end = tree.siblingsEnd(first); next < end; next++) {
        const gap = metric.gap(from, boxes[next * 4], boxes[next * 4 + 1], boxes[next * 4 + 2], boxes[next * 4 + 3]);
        if (gap <= bound) queue.push(gap, ranks ? ranks[next] : 0, next);
      }
    }
    return -1;
  }
}
