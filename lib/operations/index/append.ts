import { GeoshardError, plural, quoted } from '../../base/errors.js';
import type { StagedBlock } from '../../dataset/block-writer.js';
import { STAGING } from '../../dataset/layout.js';
import { entriesOf, type Manifest, type Partitioning } from '../../dataset/manifest.js';
import { Overtaken, Transaction } from '../../dataset/transaction.js';
import type { Pipeline } from '../../engine/drive.js';
import { warnerOf } from '../../engine/options.js';
import { Run } from '../../engine/run.js';
import { partition, type Staging } from '../../exec/partition/partition.js';
import { choosePartitioning } from '../../exec/partition/sample.js';
import type { Division } from '../../exec/partition/scatter.js';
import { condition } from '../../expr/expr.js';
import { withTypes } from '../../formats/column-options.js';
import type { ReadOptions } from '../../formats/input-format.js';
import { type Input, isPaths, locate, openTable, tableOfDataset, tableOfStaged } from '../../formats/open-table.js';
import { str } from '../../partition/str.js';
import { filter, type Plan } from '../../plan/plan.js';
import { lookFor } from '../../storage/files.js';
import { child, isUrl, shown } from '../../storage/paths.js';
import { TempFolder } from '../../storage/scratch.js';
import { type Field, findField, hasField, sameKind } from '../../table/schema.js';
import { comparable } from '../measure.js';
import { checkReadOptions, SOURCE_OPTIONS } from '../options.js';
import { Result } from '../result.js';
import { OpenSource, openerOf, optionsFor, type SourceLike, type SourceOptions, sideOf } from '../source.js';
import { attributesOf, type View, viewOfTable } from '../view.js';
import { checkBatchId, compareBatch, isInBatch, withBatch } from './batch.js';
import { changesOf, evolvedSchema } from './evolve.js';
import { checkKeys, withKeysOf } from './keys.js';
import { Revision } from './revision.js';
import { type Change, commitWork, rowsToStore, summaryOf, type WriteSummary } from './write.js';

export interface AppendOptions extends SourceOptions {
  /** Names these rows. If the dataset has had a batch of this name, nothing is added, with a warning if they differ. */
  batchId?: string;
  /** If the dataset has that batch, these rows take the place of its rows. */
  replace?: boolean;
  /** Columns that tell rows apart. A stored row that has the key of an incoming one is removed. */
  key?: string | readonly string[];
  /** Add the columns that the dataset lacks, and widen those that are too narrow. That rewrites every block. */
  evolve?: boolean;
}

export interface AppendSummary extends WriteSummary {
  /** The batch was already there. */
  skipped: boolean;
}

/** The dataset's types. A number must keep its spelling, as `00742` would not, unless the user has named its type. */
function typesOf(schema: Field[], given: ReadOptions['types'] = {}): ReadOptions['types'] {
  const asked = withTypes(schema, given);
  const changed = asked.find((field, i) => !sameKind(field, schema[i]));
  if (changed) throw new GeoshardError('usage', `An append cannot change the type of ${quoted(changed.name)}.`);
  const chosen = new Set(Object.keys(given).map((name) => name.toLowerCase()));
  return Object.fromEntries(
    asked.map((field) => [field.name, { ...field, lossless: !chosen.has(field.name.toLowerCase()) }]),
  );
}

async function openMatching(run: Run, source: SourceLike, options: ReadOptions, schema: Field[]): Promise<View> {
  const types = typesOf(schema, options.types);
  const view = await sideOf(run, source, { ...options, types });
  const fields = attributesOf(view);
  checkReadOptions([view], options, (message) => run.warn(message));
  const list = (some: Field[]): string => some.map(({ name }) => quoted(name)).join(', ');
  const extra = fields.filter(({ name }) => !hasField(schema, name));
  if (extra.length > 0) {
    const difference = `${view.name} has ${list(extra)}, and the dataset's columns are ${list(schema) || 'none'}`;
    throw new GeoshardError(
      'input',
      `${difference}. Add them with --evolve, or leave them out with "geoshard convert --columns".`,
    );
  }
  const absent = schema.filter(({ name }) => !hasField(fields, name));
  if (absent.length > 0) run.warn(`${view.name} lacks ${list(absent)}, which will be null in its rows.`);
  return view;
}

/** Whether it is standard input, a pipe or an iterator. */
async function isReadOnce(input: Input): Promise<boolean> {
  const paths = typeof input === 'string' ? [input] : input;
  if (!isPaths(paths)) return !Array.isArray(input) && Object(input) === input;
  for (const path of paths) if (path === '-' || (!isUrl(path) && (await lookFor(path))?.stream)) return true;
  return false;
}

/** The source in a form that can be read again. A copy must not lie among the files that a rival's commit sweeps away. */
async function rereadable(source: SourceLike, options: SourceOptions, temp: TempFolder): Promise<SourceLike> {
  if (source instanceof OpenSource || source instanceof Result || !(await isReadOnce(source))) return source;
  const opener = openerOf(temp, options);
  const located = await locate(source, options, opener);
  return new OpenSource(located, await openTable(located, options, opener), options);
}

/** Replicas belong to the dataset's cells. Without them any cells will do, so the new rows get their own. */
async function divisionFor(run: Run, rows: Pipeline, fields: Field[], own: Partitioning): Promise<Division> {
  const { blockBytes, blockRows, replicates, time } = own;
  if (replicates && !time) return own;
  const division = await choosePartitioning(run, rows, fields, str, { blockBytes, blockRows, time });
  return replicates ? { ...own, periods: division.periods } : division;
}

async function addRows(
  run: Run,
  staging: Staging,
  source: SourceLike,
  dataset: string,
  old: Manifest,
  options: AppendOptions,
): Promise<Change> {
  const { batchId, key } = options;
  const schema = options.evolve ? await evolvedSchema(run, dataset, old, source, options) : old.schema;
  const keys = [key ?? []].flat().map((name) => findField(schema, name));
  const stored = viewOfTable(tableOfDataset(dataset, old, {}, run));
  const [view] = comparable(run, await openMatching(run, source, options, schema), stored);
  const [pipeline, fields] = await rowsToStore(run, view);
  const occupied = new Set(old.blocks.map(({ period }) => period));
  const staged: StagedBlock[] = [];
  const { rows } = await partition(run, pipeline, fields, {
    scratch: staging.scratch,
    add(block) {
      staged.push(block);
      staging.add(occupied.has(block.period) ? { ...block, loose: true } : block);
    },
    partitioning: await divisionFor(run, pipeline, fields, old.partitioner),
    pages: old.pages ?? 'plain',
    firstRow: old.nextRow,
    like: { schema, crs: old.crs },
  });

  const revision = new Revision(run, dataset, old, staging, schema);
  const replaces = batchId !== undefined && old.batches.includes(batchId);
  const reasons = replaces ? [isInBatch(old, batchId)] : [];
  let copies = revision.copies({ types: Object.fromEntries(schema.map((field) => [field.name, field])) }).plan;
  if (keys.length > 0) {
    const incoming: Plan = {
      node: 'scan',
      table: tableOfStaged(staging.scratch, staged, schema, run),
      auxiliary: true,
    };
    await checkKeys(run, incoming, keys, view.name);
    // No stored row has a value in a column that is new.
    if (keys.every(({ name }) => hasField(old.schema, name)))
      [copies, reasons[reasons.length]] = withKeysOf(copies, incoming, keys);
  }
  if (reasons.length > 0)
    await revision.remove(filter(copies, reasons.length > 1 ? condition('or', reasons) : reasons[0]));

  const changes = changesOf(old.schema, schema);
  if (changes.length > 0) {
    const rest = entriesOf(revision.entries).map((entry) => [entry]);
    run.note(`The append ${changes.join(', ')}, so it rewrites ${plural(entriesOf(old).length, 'block')}.`);
    await revision.merge(rest, false);
  }
  const batches = await withBatch(run, old, batchId, view, [old.nextRow, old.nextRow + rows - 1]);
  return {
    contents: { ...old, ...batches, ...revision.entries, schema, nextRow: old.nextRow + rows },
    commit: { operation: 'append', added: rows, removed: revision.removed, batchId },
  };
}

/** Each try that fails means that another writer has committed. */
const MOST_TRIES = 32;

/**
 * Adds a source's rows to a dataset as new blocks, in one commit. If it fails, the dataset is as it was. If another
 * writer commits first, it starts again, since its rows' numbers are in its blocks.
 */
export async function append(
  given: SourceLike,
  dataset: string,
  appendOptions: AppendOptions = {},
): Promise<AppendSummary> {
  const checked = optionsFor([given], appendOptions, [...SOURCE_OPTIONS, 'batchId', 'replace', 'key', 'evolve']);
  const { batchId, replace, key, tempDir, engine } = checked;
  checkBatchId(batchId);
  if (replace && batchId === undefined) throw new GeoshardError('usage', '--replace needs the --batch-id to replace.');
  if (key?.length === 0) throw new GeoshardError('usage', '--key needs the name of a column.');
  const warned = new Set<string>();
  const onWarning = (message: string): void => {
    if (!warned.has(message)) warnerOf(checked)(message);
    warned.add(message);
  };
  const options = { ...checked, onWarning };
  const temp = new TempFolder(tempDir ?? (engine === 'spark' ? child(dataset, STAGING) : undefined));
  let source = given;
  try {
    for (let tries = 1; ; tries++) {
      const [transaction, old] = await Transaction.update(dataset);
      if (batchId !== undefined && old.batches.includes(batchId) && !replace) {
        options.onNote?.(`${shown(dataset)} already has the batch ${quoted(batchId)}, so nothing was added.`);
        const { stats } = new Run(options);
        await compareBatch(old, batchId, source, options);
        return { ...summaryOf(old, stats), skipped: true };
      }
      try {
        const summary = await commitWork(transaction, options, async (run, staging) => {
          source = await rereadable(source, options, temp);
          return addRows(run, staging, source, dataset, old, options);
        });
        return { ...summary, skipped: false };
      } catch (error) {
        if (!(error instanceof Overtaken) || tries === MOST_TRIES) throw error;
        options.onNote?.(`Another writer changed ${shown(dataset)} first, so the append starts again.`);
      }
    }
  } finally {
    await temp.remove();
  }
}
