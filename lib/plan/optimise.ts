import type { Plan } from './plan.js';
import { chooseBuildSides } from './rules/build-sides.js';
import { countUnread } from './rules/count-unread.js';
import { pruneColumns } from './rules/prune-columns.js';
import { pushFilters } from './rules/push-filters.js';
import { reuseDistances } from './rules/reuse-distances.js';
import { shareSides } from './rules/share-sides.js';
import { skipBlocks } from './rules/skip-blocks.js';
import { takeTopK } from './rules/top-k.js';

/**
 * Each rule gives a plan with the same rows and columns. Columns are pruned twice: first so that a numbering which
 * nobody reads does not stand in a filter's way, and again for what the other rules have made needless.
 */
const RULES: ((plan: Plan, broadcastBytes?: number) => Plan)[] = [
  pruneColumns,
  pushFilters,
  takeTopK,
  reuseDistances,
  chooseBuildSides,
  countUnread,
  skipBlocks,
  pruneColumns,
  shareSides,
];

export function optimise(plan: Plan, broadcastBytes?: number): Plan {
  let current = plan;
  for (const rule of RULES) {
    current = rule(current, broadcastBytes);
    // A lone scan cannot be bettered.
    if (current.node === 'scan' && current.columns) break;
  }
  return current;
}
