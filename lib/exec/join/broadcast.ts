// What joins by place and by key share when one side is held whole: every task streams its split past that side.
import { type Pipeline, withStep } from '../../engine/drive.js';
import type { Run } from '../../engine/run.js';
import { fieldsOf, type Join, type Side } from '../../plan/plan.js';
import { type Compile, fromMemory } from '../rows.js';
import { type BuildSide, Joiner, type Joining, type JoinReport } from './joiner.js';

/** A join that is being run. */
export interface JoinRun {
  run: Run;
  join: Join;
  compile: Compile;
  hear(report: JoinReport): Promise<void>;
}

export function joiningOf(
  { how, first, weight, reports, condition, spatial, left, right }: Join,
  holds: Side,
): Joining {
  const streamed = fieldsOf(holds === 'left' ? right : left);
  const ordinal = spatial?.ordinals[holds === 'left' ? 1 : 0] ?? undefined;
  const nearest = holds === 'left' ? spatial?.relation.nearest : undefined;
  return { how, first, weight, reports, condition, holds, streamed, ordinal, distance: spatial?.distance, nearest };
}

/** Adds the step that probes to each pipeline. The rows of a held left side that had to wait come last, from the driver. */
export async function* broadcast(
  { hear }: JoinRun,
  joining: Joining,
  pipelines: AsyncIterable<Pipeline>,
  probe: Pipeline['steps'][number],
  side: () => BuildSide,
): AsyncGenerator<Pipeline> {
  const waiting = joining.holds === 'left' ? new Joiner(joining, side()) : undefined;
  const listener = (report: JoinReport): Promise<void> => {
    waiting?.merge(report);
    return hear(report);
  };
  for await (const pipeline of pipelines) yield withStep(pipeline, { ...probe, listener }, 'joining');
  if (!waiting) return;
  yield fromMemory(waiting.finish());
  await hear({ tally: waiting.tally });
}
