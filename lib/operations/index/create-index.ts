import { plural } from '../../base/errors.js';
import type { Manifest } from '../../dataset/manifest.js';
import { Transaction } from '../../dataset/transaction.js';
import { warnerOf } from '../../engine/options.js';
import { partition } from '../../exec/partition/partition.js';
import { choosePartitioning } from '../../exec/partition/sample.js';
import { rowsOf } from '../../formats/table.js';
import { partitionerOf } from '../../partition/registry.js';
import { shown } from '../../storage/paths.js';
import { GEOMETRY } from '../../table/schema.js';
import { crsOfView } from '../measure.js';
import { SOURCE_OPTIONS } from '../options.js';
import { optionsFor, type SourceLike, type SourceOptions, sourceOf } from '../source.js';
import { checkBatchId, withBatch } from './batch.js';
import { blockLimits, LAYOUT_OPTIONS, type LayoutOptions, pageFormOf, timingOf } from './block-options.js';
import { commitWork, recorded, rowsToStore, type WriteSummary } from './write.js';

export interface IndexOptions extends SourceOptions, LayoutOptions {
  /** Replace the dataset that is there. Nothing but a dataset is ever replaced. */
  overwrite?: boolean;
  /** Names these rows, so that an append of the same name adds nothing. */
  batchId?: string;
}

/** Says what an overwrite took away. It is a warning where that may come as a surprise. */
function reportOverwrite(dataset: string, old: Manifest | 'damaged', rows: number, options: IndexOptions): void {
  const warn = warnerOf(options);
  if (old === 'damaged') {
    warn(`Replaced ${shown(dataset)}, whose damaged manifest does not tell what rows and batch ids it had.`);
    return;
  }
  const had = rowsOf(old.blocks);
  const say = rows === 0 && had > 0 ? warn : options.onNote;
  say?.(`Replaced the ${plural(had, 'row')} of ${shown(dataset)} with ${plural(rows, 'row')}.`);
  const forgotten = old.batches.filter((id) => id !== options.batchId).length;
  if (forgotten === 0) return;
  warn(`The overwrite forgets ${plural(forgotten, 'batch id')}: an append under a forgotten id adds its rows again.`);
}

/** Text in the column that blocks go by is read as timestamps, unless the user has named its type. */
function withTimes(options: SourceOptions, column: string): SourceOptions {
  const { types = {} } = options;
  if (Object.keys(types).some((name) => name.toLowerCase() === column.toLowerCase())) return options;
  return { ...options, types: { ...types, [column]: { type: 'timestamp', onlyFromText: true } } };
}

/** Partitions a source into a new dataset. If it fails, there is no new dataset, and an old one is as it was. */
export async function createIndex(
  source: SourceLike,
  dataset: string,
  indexOptions: IndexOptions = {},
): Promise<WriteSummary> {
  const options = optionsFor([source], indexOptions, [...SOURCE_OPTIONS, ...LAYOUT_OPTIONS, 'overwrite', 'batchId']);
  const partitioner = await partitionerOf(options.partitioner ?? 'str', options.plugins);
  const limits = blockLimits(options);
  const pages = pageFormOf(options, 'snappy');
  const { batchId, time } = options;
  checkBatchId(batchId);
  const [transaction, old] = await Transaction.create(dataset, options.overwrite === true);
  const summary = await commitWork(transaction, options, async (run, staging) => {
    const view = await sourceOf(run, source, time === undefined ? options : withTimes(options, time));
    const [pipeline, fields] = await rowsToStore(run, view);
    const crs = crsOfView(view);
    const timed = { ...limits, time: timingOf(options, fields) };
    const partitioning = await choosePartitioning(run, pipeline, fields, partitioner, timed);
    const destination = { ...staging, partitioning, pages, crs, firstRow: 0 };
    const { schema, rows } = await partition(run, pipeline, fields, destination);
    const batches = await withBatch(run, { batches: [] }, batchId, view, [0, rows - 1]);
    const geometryName = view.table?.geometryName;
    const named = geometryName !== undefined && geometryName !== GEOMETRY.name && { geometryName };
    const design = { origin: transaction.version, pages, schema, crs, ...named, partitioner: recorded(partitioning) };
    return {
      contents: { ...design, nextRow: rows, ...batches, blocks: [], replicas: [] },
      commit: { operation: 'index', added: rows, removed: typeof old === 'object' ? rowsOf(old.blocks) : 0, batchId },
    };
  });
  if (old) reportOverwrite(dataset, old, summary.rows, options);
  return summary;
}
