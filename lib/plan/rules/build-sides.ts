// A join holds its smaller side in memory, the build side, and streams the other past it. If both are large it holds neither.

import { BROADCAST_BYTES, MB } from '../../base/limits.js';
import { bytesOf } from '../../formats/table.js';
import type { Predicate } from '../../geometry/relation.js';
import { inputsOf, type Join, mapInputs, type Plan } from '../plan.js';

/** A right side this small is held even if the left is smaller, which keeps the left's order. */
const TRIFLING_BYTES = 8 * MB;
const BYTES_PER_ROW = 256;
/** The left side is held up to this many times the size of the right. */
const BIASES: Partial<Record<Predicate, number>> = { contains: 4, covers: 4, within: 1 / 4, 'covered-by': 1 / 4 };

/** A guess at how much the rows take. It errs on the large side, since it does not know what a filter will drop. */
export function estimateBytes(plan: Plan): number {
  if (plan.node === 'scan') return bytesOf(plan.table.splits);
  if (plan.node === 'values') return plan.bytes;
  const given = inputsOf(plan).reduce((bytes, input) => bytes + estimateBytes(input), 0);
  const most = plan.node === 'limit' ? plan.count : plan.node === 'sort' ? plan.limit : undefined;
  return Math.min(given, (plan.node === 'group' && plan.keys.length === 0 ? 1 : (most ?? Infinity)) * BYTES_PER_ROW);
}

/** A side that takes more than `most` bytes on disk is not held unless the user asks. */
export function buildSideOf(
  { spatial, strategy }: Join,
  [leftBytes, rightBytes]: number[],
  most: number,
): Join['build'] {
  if (strategy === 'partitioned') return 'neither';
  // Of a container and its contents the first is better held, since many rows then share the index of each polygon.
  const bias = Math.max(leftBytes, rightBytes) <= most && spatial ? (BIASES[spatial.relation.predicate] ?? 1) : 1;
  // A left row's nearest can be told only by looking at all of the right side, so that is the one to hold.
  const holdsLeft =
    spatial?.relation.nearest === undefined && leftBytes < rightBytes * bias && rightBytes > TRIFLING_BYTES;
  // A join on keys finds out as it runs whether its build side fits.
  const fits = strategy === 'broadcast' || !spatial || (holdsLeft ? leftBytes : rightBytes) <= most;
  return !fits ? 'neither' : holdsLeft ? 'left' : 'right';
}

export function chooseBuildSides(plan: Plan, most = BROADCAST_BYTES): Plan {
  const rewritten = mapInputs(plan, (input) => chooseBuildSides(input, most));
  if (rewritten.node !== 'join' || rewritten.build) return rewritten;
  return { ...rewritten, build: buildSideOf(rewritten, inputsOf(rewritten).map(estimateBytes), most) };
}
