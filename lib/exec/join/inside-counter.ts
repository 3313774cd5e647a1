// Counts the rows of a block that lie in each shape of a layer, as far as the block's R-tree can tell without the rows.

import { IntList } from '../../base/integers.js';
import type { RTree } from '../../geometry/rtree.js';
import type { Matcher } from '../../match/matcher.js';

/** A leaf that meets more shapes than this is read without being tested. */
const MOST_SHAPES = 16;

/**
 * Counts the rows of every leaf that no border comes near, and returns the leaves that are left. It adds to `counts`, which
 * has one for each shape. With `first`, a row counts only for the shape of the lowest number.
 */
export function countInside(
  { layer, finder }: Matcher,
  first: boolean,
  counts: Float64Array,
  tree: RTree,
  leafStarts: Uint32Array,
): Int32Array {
  const left = new IntList();
  const boxes = new Float64Array(tree.boxes.subarray(0, tree.items * 4));
  for (let node = 0; finder && node < tree.items; node++) {
    if (!finder.has(boxes, node)) finder.meeting(boxes, node, MOST_SHAPES);
    const [leaf, start, end, { ints }] = [tree.indices[node], finder.start(node), finder.end(node), finder];
    let [isSettled, lowest] = [end >= start, start];
    for (let i = start; i < end && isSettled; i++) {
      isSettled = ints[i] >= 0;
      if (isSettled && layer.numbers[ints[i]] < layer.numbers[ints[lowest]]) lowest = i;
    }
    if (!isSettled) left.push(leaf);
    for (let i = start; i < end && isSettled; i++) {
      if (!first || i === lowest) counts[ints[i]] += leafStarts[leaf + 1] - leafStarts[leaf];
    }
  }
  return left.drain();
}
