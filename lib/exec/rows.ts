// Rows into and out of the driver's memory.

import { sequence } from '../base/integers.js';
import { drive, type Pipeline, step } from '../engine/drive.js';
import type { OperatorContext, Reader } from '../engine/pipeline.js';
import type { Run } from '../engine/run.js';
import { batchOf, type Sink } from '../engine/sink.js';
import type { Shared } from '../engine/task.js';
import type { Plan, Values } from '../plan/plan.js';
import type { Batch } from '../table/batch.js';
import { type Packed, type PackedBatch, packed, unpack } from '../table/records.js';
import { asRead, type Field } from '../table/schema.js';

/** Gives the pipelines of a node's input. */
export type Compile = (plan: Plan) => AsyncIterable<Pipeline>;

type Batches = AsyncIterable<Batch> | Iterable<Batch>;

export const BATCH_ROWS = 4096;

/** Rows in batches of the usual size, in their own order or another. */
export function* inBatches(rows: Batch, order: Int32Array = sequence(0, rows.length)): Generator<Batch> {
  for (let from = 0; from < order.length; from += BATCH_ROWS) yield rows.take(order.subarray(from, from + BATCH_ROWS));
}

/** Brings the rows of pipelines to the driver, in order. */
export async function* batchesOf(
  run: Run,
  pipelines: AsyncIterable<Pipeline> | Iterable<Pipeline>,
  fields: Field[],
): AsyncGenerator<Batch> {
  const sink: Sink = { form: 'batches', typed: false, fields, crs: null };
  for await (const pipeline of pipelines)
    for await (const piece of drive(run, pipeline, sink)) yield batchOf(piece, sink);
}

export async function* giveBatches(_: Reader, batches: Batches, context: OperatorContext): AsyncGenerator<Batch> {
  for await (const batch of batches) {
    await context.breathe();
    yield batch;
  }
}

const IN_MEMORY = { name: '', local: true, splits: [{ file: 'rows in memory', bytes: 0 }] };

/** A pipeline of rows that the driver has, or is about to. It can be run again only if they are an array. */
export function fromMemory(batches: Batches): Pipeline {
  return { ...IN_MEMORY, steps: [step(import.meta.url, giveBatches, batches)] };
}

export function unpacked({ records, rows, fields }: Packed): PackedBatch {
  return unpack(records, rows, fields.map(asRead));
}

export function giveValues(input: Reader, rows: Shared<Packed>, context: OperatorContext): AsyncIterable<Batch> {
  return giveBatches(input, inBatches(context.shared(rows, unpacked)), context);
}

export function fromValues({ rows }: Values): Pipeline {
  return { ...IN_MEMORY, steps: [step(import.meta.url, giveValues, rows)] };
}

/** A plan of rows that are in memory. */
export function valuesOf(run: Run, batches: Iterable<Batch>, fields: Field[]): Values {
  const rows = packed(batches, fields);
  return { node: 'values', fields, rows: run.share(rows), bytes: rows.records.length };
}
