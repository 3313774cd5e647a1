import { GeoshardError, quoted } from '../../base/errors.js';
import { Transaction } from '../../dataset/transaction.js';
import { warnerOf } from '../../engine/options.js';
import { filter } from '../../plan/plan.js';
import { shown } from '../../storage/paths.js';
import type { RelationOptions } from '../measure.js';
import { checkReadOptions, idle, refuseUnknown, SOURCE_OPTIONS } from '../options.js';
import { type PlaceOptions, SELECTION_OPTIONS, selectorOf } from '../query.js';
import { optionsFor, type SourceOptions } from '../source.js';
import type { WhereOptions } from '../view.js';
import { checkBatchId, isInBatch, withoutBatch } from './batch.js';
import { Revision } from './revision.js';
import { commitWork, type WriteSummary } from './write.js';

/** A row must match all that are given. */
export interface DeleteOptions extends Omit<SourceOptions, 'asOf'>, PlaceOptions, RelationOptions, WhereOptions {
  /** The rows that this batch added. Given alone, it also frees the id for another append. */
  batchId?: string;
}

/** Removes the rows that `query` would give, in one commit. If there are none, it commits nothing. */
export async function deleteRows(dataset: string, deleteOptions: DeleteOptions = {}): Promise<WriteSummary> {
  const known = [...SOURCE_OPTIONS.filter((name) => name !== 'asOf'), ...SELECTION_OPTIONS, 'batchId'];
  // A condition that is misspelled and passed over would take more rows than were meant.
  refuseUnknown(deleteOptions, known);
  const options = optionsFor([undefined, deleteOptions.mask], deleteOptions, known);
  const { bbox, wkt, mask, near, where, batchId } = options;
  const selects = [bbox, wkt, mask, near, where].some((option) => option !== undefined);
  checkBatchId(batchId);
  if (!selects && batchId === undefined)
    throw new GeoshardError('usage', 'Say which rows to delete, with --where, --bbox, --wkt, --mask or --batch-id.');
  const selected = selectorOf(options);
  if (options.planar && options.distance === undefined) warnerOf(options)(idle('planar', 'no distance is measured'));
  const [transaction, old] = await Transaction.update(dataset);
  if (batchId !== undefined && !old.batches.includes(batchId))
    throw new GeoshardError('input', `${shown(dataset)} has no batch ${quoted(batchId)}. See "geoshard history".`);
  return commitWork(transaction, options, async (run, staging) => {
    const revision = new Revision(run, dataset, old, staging);
    const copies = revision.copies(options);
    checkReadOptions([copies], options, (message) => run.warn(message));
    const candidates = batchId === undefined ? copies.plan : filter(copies.plan, isInBatch(old, batchId));
    await revision.remove((await selected(run, { ...copies, plan: candidates })).plan);
    const { removed } = revision;
    if (removed === 0 && selects) return undefined;
    const batches = selects ? old : withoutBatch(old, batchId as string);
    return {
      contents: { ...old, ...batches, ...revision.entries },
      commit: { operation: 'delete', added: 0, removed, batchId },
    };
  });
}
