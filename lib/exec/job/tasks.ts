// The tasks that call a job's map and reduce.

import { BadValue, quoted } from '../../base/errors.js';
import { type Code, load } from '../../base/modules.js';
import { overdue } from '../../base/turns.js';
import { blame } from '../../base/user-code.js';
import type { OperatorContext, Reader } from '../../engine/pipeline.js';
import type { Shuffle } from '../../engine/shuffle.js';
import type { Split } from '../../formats/input-format.js';
import type { Group } from '../../spill/groups.js';
import type { Spill } from '../../spill/spill-writer.js';
import { Batch } from '../../table/batch.js';
import { NULL } from '../../table/column.js';
import { stringifyJson } from '../../table/json.js';
import { columnsOf } from '../../table/records.js';
import { RowBuffer } from '../../table/rows.js';
import { type Field, namesOf, ROW } from '../../table/schema.js';
import type { Job, Key } from './job.js';
import { nameOfJob } from './job.js';
import { JobBlock } from './job-block.js';
import { readKeyed, writeKeyed } from './keyed-values.js';

/** Plain JSON. */
export interface JobCall {
  code: Code<Job>;
  params: unknown;
  /** The columns of its input; whether that is a scan, which can be searched; and whether it has replicas. */
  given: Field[];
  scans: boolean;
  replicated: boolean;
  /** The columns that its rows may have, and those of them that the reader of the result wants. */
  fields: Field[];
  wanted: Field[];
}

/** What a map or reduce gave, be it nothing, one thing, or several, at once or in time. */
async function* itemsOf(given: unknown): AsyncGenerator<unknown> {
  const result = await given;
  if (result === undefined || result === null) return;
  const several = typeof result === 'object' && (Symbol.iterator in result || Symbol.asyncIterator in result);
  yield* several ? (result as Iterable<unknown>) : [result];
}

/** Batches are lazy, so the columns are fetched here, where a missing one can still be put down to the job. */
function checked(batch: Batch, { wanted }: JobCall): Batch {
  const typed = batch.typed(wanted);
  const numbers = columnsOf(typed, wanted)[namesOf(wanted).indexOf(ROW.name)];
  if (numbers?.sizes.includes(NULL)) throw new BadValue(`${ROW.name} was asked for, and a row has none`);
  return typed;
}

async function* batchesOf(items: AsyncIterable<unknown>, call: JobCall): AsyncGenerator<Batch> {
  const buffer = new RowBuffer(call.fields);
  for await (const item of items) {
    if (!(item instanceof Batch)) buffer.add(item);
    if (item instanceof Batch ? !buffer.empty : buffer.full) yield checked(buffer.drain(), call);
    if (item instanceof Batch && item.length > 0) yield checked(item, call);
  }
  if (!buffer.empty) yield checked(buffer.drain(), call);
}

function combinerOf(job: Job, { params }: JobCall): ((key: Key, values: unknown[]) => unknown) | undefined {
  return job.combine && ((key, values) => job.combine?.(key, values, params));
}

function mapFailure(error: unknown, split: Split, { code }: JobCall): unknown {
  const part = split.line === undefined ? '' : `, from line ${split.line}`;
  return blame(error, `The job ${nameOfJob(code)} failed in its map, on the block ${split.label ?? split.file}${part}`);
}

function mapped(
  job: Job,
  input: Reader,
  { params, given, scans, replicated }: JobCall,
  split: Split,
): AsyncIterable<unknown> {
  return itemsOf(job.map(new JobBlock(scans ? input : () => input(), given, split, replicated), params));
}

export async function* mapToRows(input: Reader, call: JobCall, { split }: OperatorContext): AsyncGenerator<Batch> {
  const job = await load(call.code);
  try {
    yield* batchesOf(mapped(job, input, call, split), call);
  } catch (error) {
    throw mapFailure(error, split, call);
  }
}

// biome-ignore lint/correctness/useYield: it only reports
export async function* mapToShuffle(
  input: Reader,
  { call, shuffle }: { call: JobCall; shuffle: Shuffle },
  context: OperatorContext<Spill[]>,
): AsyncGenerator<Batch> {
  const job = await load(call.code);
  try {
    context.report(await writeKeyed(mapped(job, input, call, context.split), shuffle, combinerOf(job, call)));
  } catch (error) {
    throw mapFailure(error, context.split, call);
  }
}

/** Parts of the shuffle that one task reduces. */
export interface Bundle extends Split {
  parts: Group[];
}

export async function* reduceParts(_: Reader, call: JobCall, context: OperatorContext): AsyncGenerator<Batch> {
  const job = await load(call.code);
  let place = '';
  async function* items(): AsyncGenerator<unknown> {
    for (const part of (context.split as Bundle).parts) {
      for (const { key, values } of await readKeyed(part, combinerOf(job, call))) {
        if (overdue()) await context.breathe();
        place = `, at the key ${typeof key === 'string' ? quoted(key) : stringifyJson(key)}`;
        yield* itemsOf(job.reduce?.(key, values, call.params));
        place = '';
      }
    }
  }
  try {
    yield* batchesOf(items(), call);
  } catch (error) {
    throw blame(error, `The job ${nameOfJob(call.code)} failed in its reduce${place}`);
  }
}
