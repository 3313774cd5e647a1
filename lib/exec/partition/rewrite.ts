// Copy on write: blocks are never changed, so one that is to lose rows, gain columns or take in others is written anew.

import { ByteWriter } from '../../base/bytes.js';
import { BlockReader } from '../../dataset/block-reader.js';
import { type BlockDesign, type StagedBlock, withNulls, writeBlock } from '../../dataset/block-writer.js';
import { type BlockEntry, storedFields } from '../../dataset/manifest.js';
import type { OperatorContext, Reader } from '../../engine/pipeline.js';
import type { TaskContext } from '../../engine/task.js';
import { hilbertOrder } from '../../geometry/hilbert.js';
import { partOf } from '../../partition/tiling.js';
import { type Scratch, scratchFile } from '../../storage/scratch.js';
import type { Batch } from '../../table/batch.js';
import { numberAt } from '../../table/column.js';
import { pack, unpack } from '../../table/records.js';
import { type Field, namesOf, ROW } from '../../table/schema.js';
import { inBatches } from '../rows.js';

export interface Rewriting {
  dataset: string;
  /** The attributes of the blocks as they are. */
  stored: Field[];
  design: BlockDesign;
  staging: Scratch;
}

/** It has the cell and the period of the blocks that it was made of, which the driver knows. */
export type Rewritten = Omit<StagedBlock, 'cell' | 'replica'>;

async function rewrite(
  entries: BlockEntry[],
  { dataset, stored, design, staging }: Rewriting,
  context: TaskContext & { log?: { bytesRead: number } },
  kept = (batch: Batch): Batch => batch,
): Promise<Rewritten> {
  const fields = storedFields(design.schema);
  const out = new ByteWriter();
  let length = 0;
  for (const entry of entries) {
    const reader = new BlockReader(dataset, entry, stored, context.log ?? { bytesRead: 0 });
    for await (const page of reader.read({ columns: namesOf(storedFields(stored)) })) {
      const some = withNulls(kept(page), stored, design.schema).typed(fields);
      pack(some, fields, out);
      length += some.length;
      await context.breathe();
    }
  }
  const rows = unpack(out.written(), length, fields);
  return writeBlock(
    scratchFile(staging),
    inBatches(rows, entries.length > 1 ? hilbertOrder(rows.boxes) : undefined),
    design,
  );
}

/** The task that makes one block of some. */
export async function* mergeBlocks(
  input: Rewriting & { entries: BlockEntry[] },
  context: TaskContext,
): AsyncGenerator<Rewritten> {
  yield await rewrite(input.entries, input, context);
}

/** Of a block that loses rows. */
export interface Loss {
  rows: number;
  /** What takes its place, unless it loses all. */
  rest?: Rewritten;
}

const isAmong = (sorted: Float64Array, value: number): boolean => sorted[partOf(sorted, value) - 1] === value;

/** Its split is a block, and its input gives the `_row`s that are to go from that block. */
export async function* dropRows(
  input: Reader,
  rewriting: Rewriting,
  context: OperatorContext<Loss>,
): AsyncGenerator<Batch> {
  const entry = context.split as BlockEntry;
  const found: number[] = [];
  for await (const batch of input()) {
    const numbers = batch.column(ROW.name);
    for (let row = 0; row < batch.length; row++) found.push(numberAt(numbers, row));
  }
  if (found.length === 0) return;
  const doomed = new Float64Array(found).sort();
  const kept = (page: Batch): Batch => {
    const numbers = page.column(ROW.name);
    return page.filter((row) => !isAmong(doomed, numberAt(numbers, row)));
  };
  const rest = doomed.length < entry.rows ? await rewrite([entry], rewriting, context, kept) : undefined;
  context.report({ rows: doomed.length, rest });
}
