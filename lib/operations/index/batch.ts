// A batch id names the rows of one load, so that a rerun adds nothing. The manifest keeps a digest of each batch's
// input, by which other content under the same id is noticed.

import { host } from '#host';
import { GeoshardError, quoted } from '../../base/errors.js';
import { breathing } from '../../base/turns.js';
import type { Manifest, RowRange } from '../../dataset/manifest.js';
import { warnerOf } from '../../engine/options.js';
import { Run } from '../../engine/run.js';
import { compile } from '../../exec/execute.js';
import { batchesOf } from '../../exec/rows.js';
import { EQUAL, GREATER, LESS } from '../../expr/comparisons.js';
import { and, column, condition, type Expr, literal } from '../../expr/expr.js';
import { select } from '../../plan/plan.js';
import { readChunks } from '../../storage/files.js';
import { packed } from '../../table/records.js';
import { INTEGER, ROW } from '../../table/schema.js';
import { type SourceLike, type SourceOptions, sideOf } from '../source.js';
import type { View } from '../view.js';
import { auxiliary, nameable } from '../view.js';

type Batches = Pick<Manifest, 'batches' | 'batchDigests' | 'batchRows'>;

export function checkBatchId(id: unknown): void {
  if (id === undefined || (typeof id === 'string' && id !== '')) return;
  throw new GeoshardError('usage', 'A batch id must be text, and not empty.');
}

/** Of the bytes of the files, whatever their names; of a dataset's blocks, by their checksums; or of a result's rows. */
function digestOf(run: Run, view: View): Promise<string> {
  return host.sha256(contentOf(run, view));
}

async function* contentOf(run: Run, view: View): AsyncGenerator<Uint8Array | string> {
  if (!view.table) {
    const fields = nameable(view).slice(0, view.columns.length);
    for await (const batch of batchesOf(run, compile(run, select(auxiliary(view.plan), fields)), fields))
      yield packed([batch], fields).records;
    return;
  }
  const { dataset, inputs, splits } = view.table;
  if (dataset) return yield `${dataset.manifest.blocks.map(({ bytes, crc32 }) => [bytes, crc32])}`;
  // Features from a program have no path but that of their temporary copy.
  for (const path of inputs.length > 0 ? inputs : new Set(splits.map(({ file }) => file)))
    yield* breathing(readChunks(path), run.signal);
}

export function withoutBatch({ batches, batchDigests = {}, batchRows = {} }: Batches, id: string): Batches {
  const without = <T>(byId: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(byId).filter(([other]) => other !== id));
  return {
    batches: batches.filter((other) => other !== id),
    batchDigests: without(batchDigests),
    batchRows: without(batchRows),
  };
}

/** The batches with the view's rows as the latest, if they have an id. */
export async function withBatch(
  run: Run,
  old: Batches,
  id: string | undefined,
  view: View,
  rows: RowRange,
): Promise<Batches> {
  if (id === undefined) return { batches: old.batches };
  const { batches, batchDigests, batchRows } = withoutBatch(old, id);
  return {
    batches: [...batches, id],
    batchDigests: { ...batchDigests, [id]: await digestOf(run, view) },
    batchRows: { ...batchRows, [id]: rows },
  };
}

/** A condition on `_row`. */
export function isInBatch({ batchRows = {} }: Batches, id: string): Expr {
  if (!Object.hasOwn(batchRows, id))
    throw new GeoshardError('input', `The dataset does not record which rows the batch ${quoted(id)} added.`);
  const bound = (number: number, side: number): Expr =>
    condition('compare', [column(ROW), literal(INTEGER, number)], { settings: (side ? LESS : GREATER) | EQUAL });
  return and(batchRows[id].map(bound));
}

/** Warns unless the source is what was stored under the id. A rerun succeeds even if its source is gone. */
export async function compareBatch(
  old: Batches,
  id: string,
  source: SourceLike,
  options: SourceOptions,
): Promise<void> {
  if (!old.batchDigests || !Object.hasOwn(old.batchDigests, id)) return;
  const warn = warnerOf(options);
  // No row is read, so there is nothing to say about rows, and the first run's rejects must stay.
  const quiet = { ...options, rejects: undefined, onWarning: () => undefined, onNote: undefined };
  try {
    const digest = await Run.of(quiet, async (run) => digestOf(run, await sideOf(run, source, quiet)));
    if (digest === old.batchDigests[id]) return;
    warn(
      `The input differs from what was stored as the batch ${quoted(id)}. If its rows are new, give them another id.`,
    );
  } catch (error) {
    if (!(error instanceof GeoshardError)) throw error;
    warn(`The input could not be compared with the batch ${quoted(id)}. ${error.message}`);
  }
}
