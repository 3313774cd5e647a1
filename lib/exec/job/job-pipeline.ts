// Runs a user's job. Its filter chooses splits, here on the driver. Its map is an operator on each of those. If it has a
// reduce, the maps' values go through the shuffle, and the reduces are a second pipeline over the shuffle's parts.

import { plural } from '../../base/errors.js';
import { MB } from '../../base/limits.js';
import { type Code, load } from '../../base/modules.js';
import { blame } from '../../base/user-code.js';
import { drain, type Pipeline, step, withStep } from '../../engine/drive.js';
import type { Run } from '../../engine/run.js';
import { gather } from '../../engine/shuffle.js';
import { bytesOf, type NumberedSplit, withReplicas } from '../../formats/table.js';
import { fieldsOf, type Job as JobNode } from '../../plan/plan.js';
import { type Group, sum } from '../../spill/groups.js';
import type { Spill } from '../../spill/spill-writer.js';
import { replayable } from '../exchange.js';
import type { Compile } from '../rows.js';
import { scanPipeline, survey } from '../scan.js';
import { surveySplits } from '../survey.js';
import { GlobalIndex } from './global-index.js';
import { type Job, nameOfJob } from './job.js';
import { shuffleFor } from './keyed-values.js';
import { type Bundle, type JobCall, mapToRows, mapToShuffle, reduceParts } from './tasks.js';

const TASKS = new URL('./tasks.js', import.meta.url).href;
const REDUCE_BYTES = 4 * MB;

/** A job may spend any time on a byte, so threads are started for less input than usual. */
const weigh = ({ bytes }: NumberedSplit): number => bytes * 4;

/** Gives each task enough parts of the shuffle to be worth starting. */
function bundled(parts: Group[]): Bundle[] {
  const bundles: Bundle[] = [];
  for (const part of parts) {
    if ((bundles.at(-1)?.bytes ?? Infinity) >= REDUCE_BYTES) bundles.push({ file: '', bytes: 0, parts: [] });
    bundles[bundles.length - 1].parts.push(part);
    bundles[bundles.length - 1].bytes += sum(part.sizes);
  }
  return bundles;
}

/** The job's input, as splits whose rows and MBRs are known. */
async function blocksOf(run: Run, { input }: JobNode, replicas: boolean, compile: Compile): Promise<Pipeline> {
  if (input.node === 'scan') {
    const table = await survey(run, input.table);
    return scanPipeline(run, input, replicas ? withReplicas(table) : table);
  }
  const pipeline = await replayable(run, input, compile);
  return { ...pipeline, splits: await surveySplits(run, pipeline, true) };
}

export async function jobPipeline(run: Run, node: JobNode, compile: Compile): Promise<Pipeline> {
  const { input, params } = node;
  const code = node.code as Code<Job>;
  const [job, name] = [await load(code), nameOfJob(code)];
  const scan = input.node === 'scan' ? input : undefined;
  const replicated = scan !== undefined && job.replicas === true;
  const blocks = await blocksOf(run, node, replicated, compile);
  let { splits } = blocks;
  try {
    const index = new GlobalIndex(splits, replicated, !scan?.filter);
    if (job.filter) splits = index.splitsOf(await job.filter(index, params));
  } catch (error) {
    throw blame(error, `The job ${name} failed in its filter`);
  }
  const total = scan?.table.blocks ?? blocks.splits.length;
  if (node.reports) run.note(`Mapping ${plural(splits.length, 'block')} of ${total}: ${total - splits.length} pruned.`);
  const [fields, wanted] = [fieldsOf({ ...node, columns: undefined }), fieldsOf(node)];
  const call: JobCall = { code, params, given: fieldsOf(input), fields, wanted, scans: scan !== undefined, replicated };
  const chosen = { ...blocks, splits, weigh };
  if (!job.reduce) return withStep(chosen, step(TASKS, mapToRows, call), 'mapping');
  const shuffle = shuffleFor(await run.scratch(), bytesOf(splits));
  const spills: Spill[] = [];
  await drain(
    run,
    withStep(
      chosen,
      step(TASKS, mapToShuffle, { call, shuffle }, (written) => spills.push(...written)),
      'mapping',
    ),
  );
  return {
    name: 'reducing',
    splits: bundled(await gather(run, shuffle, spills)),
    steps: [step(TASKS, reduceParts, call)],
    weigh,
  };
}
