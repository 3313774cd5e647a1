// Reading a source: which splits a filter leaves, and the operator that reads one of them.

import type { BlockEntry } from '../dataset/manifest.js';
import { statisticsOf } from '../dataset/statistics.js';
import { type Pipeline, step } from '../engine/drive.js';
import type { OperatorContext, Reader, Search } from '../engine/pipeline.js';
import type { Run } from '../engine/run.js';
import { rowsPassing } from '../expr/evaluate.js';
import { columnsIn, type Expr, type Summary } from '../expr/expr.js';
import { ready } from '../expr/functions.js';
import { prunerOf, windowsOf } from '../expr/prune.js';
import { readSplit, reports } from '../formats/read-split.js';
import { loadFormat } from '../formats/registry.js';
import {
  type NumberedSplit,
  type Reading,
  ROWS_PER_SPLIT,
  surveys,
  type Table,
  withReplicas,
} from '../formats/table.js';
import { area, type Box, meetsAt, sharedArea } from '../geometry/box.js';
import type { Plan } from '../plan/plan.js';
import { fieldsOf, mapScans, type Scan, scansOf } from '../plan/plan.js';
import type { Batch } from '../table/batch.js';
import { Inference } from '../table/inference.js';
import { GEOMETRY, namesOf, ORDINAL, ROW, sameKind } from '../table/schema.js';
import { firstRowsOf, surveySplits } from './survey.js';

interface Scanning {
  reading: Reading;
  columns: string[];
  filter?: Expr;
}

export async function* scanSplit(
  _: Reader,
  { reading, columns, filter }: Scanning,
  context: OperatorContext,
  search: Search = {},
): AsyncGenerator<Batch> {
  await ready(filter);
  const { sift, keep, pick } = search;
  const own = filter && windowsOf(filter);
  const wanted = [...(search.columns ?? columns), ...(filter ? columnsIn(filter) : [])];
  const ordered = wanted.includes(ORDINAL.name);
  const selection = { keep, pick, windows: own ?? search.windows, columns: ordered ? [...wanted, ROW.name] : wanted };
  const split =
    context.split.firstRow === undefined && !reading.numbered
      ? { ...context.split, firstRow: context.position * ROWS_PER_SPLIT }
      : context.split;
  for await (const read of readSplit(reading, split, selection, context.log)) {
    let batch = ordered ? read.with(ORDINAL.name, () => read.column(ROW.name)) : read;
    if (sift) {
      const { boxes } = batch;
      batch = batch.filter((row) => sift(boxes[row * 4], boxes[row * 4 + 1], boxes[row * 4 + 2], boxes[row * 4 + 3]));
    }
    if (filter) batch = rowsPassing(filter, batch, context.warn);
    if (own && reading.replicated) batch = rowsReported(split, batch, own);
    if (batch.length > 0) yield batch;
    await context.breathe();
  }
}

/** The rows that a split's cell reports. One that meets both halves of a box across 180° counts for the first. */
export function rowsReported(split: NumberedSplit, batch: Batch, windows: Box[]): Batch {
  if (!split.cell) return batch;
  const { boxes } = batch;
  return batch.filter((row) =>
    reports(split, boxes, row, windows.find((window) => meetsAt(boxes, row, window)) ?? windows[0]),
  );
}

/** Gives a function that tells what is known of a split's rows, as far as the filter may ask. */
export async function summariser(
  { dataset, reading }: Pick<Table, 'dataset'> & { reading: Pick<Reading, 'fields' | 'stored' | 'replicated'> },
  filter: Expr,
  readStatistics = statisticsOf,
): Promise<(split: NumberedSplit) => Summary> {
  const { fields, stored } = reading;
  const asks = dataset && columnsIn(filter).some((name) => name !== GEOMETRY.name && name !== ROW.name);
  const statistics = asks ? await readStatistics(dataset.path, dataset.manifest) : undefined;
  await ready(filter);
  return (split) => ({
    rows: split.rows,
    mbr: split.mbr,
    cell: reading.replicated ? split.cell : undefined,
    statistics(name) {
      const numbers = dataset && name === ROW.name ? (split as BlockEntry).numbers : undefined;
      if (numbers) return [`${numbers[0]}`, `${numbers[1]}`, 0];
      const position = fields.findIndex((field) => field.name === name);
      const own = split.statistics ?? statistics?.[split.file];
      return (position >= 0 && sameKind(fields[position], stored[position]) && own?.[position]) || undefined;
    },
  });
}

/** The table with only the splits in which a row may pass the filter. */
export async function pruned(table: Table, filter: Expr): Promise<Table> {
  const summaryOf = await summariser(table, filter);
  const mayBeTrue = prunerOf(filter);
  const matters = (split: NumberedSplit): boolean => mayBeTrue(summaryOf(split));
  return { ...table, splits: table.splits.filter(matters), replicas: table.replicas.filter(matters) };
}

/** The table's splits, or fewer if its format can look closer than their MBRs tell. */
function prunedByFormat(
  run: Run,
  { splits, reading, surveyed }: Table,
  filter: Expr,
): Promise<NumberedSplit[]> | NumberedSplit[] {
  const windows = !surveyed && splits[0]?.mbr ? windowsOf(filter) : undefined;
  if (!windows) return splits;
  // Bad rows are met again when the splits are read.
  const context = { bytesRead: 0, lines: 0, reject() {}, warn() {}, breathe: () => run.breathe() };
  return loadFormat(reading.format).then(async ({ pruneSplits }) => {
    const kept = (await pruneSplits?.(splits, windows, reading.settings, context)) ?? splits;
    run.stats.bytesRead += context.bytesRead;
    return kept;
  });
}

/** The scan's table, surveyed if its rows' numbers are wanted. A filter on place is served from the cells that it reaches. */
async function tableToScan(run: Run, scan: Scan): Promise<Table> {
  const { filter, columns } = scan;
  let table = surveys.get(scan.table) ?? scan.table;
  const numbered = !columns || columns.includes(ROW.name) || (filter && columnsIn(filter).includes(ROW.name));
  if (numbered && !table.counted) table = await survey(run, table);
  return filter && windowsOf(filter) && table.replicas.length > 0 ? withReplicas(table) : table;
}

/** Reads the splits that the filter leaves. The blocks that are then read count in the run's statistics. */
export async function scanPipeline(run: Run, scan: Scan, given?: Table): Promise<Pipeline> {
  const { filter } = scan;
  const table = given ?? (await tableToScan(run, scan));
  const windows = table.dataset && filter && windowsOf(filter);
  const weigh = ({ bytes, mbr }: NumberedSplit): number =>
    windows && mbr
      ? bytes * Math.min(1, windows.reduce((sum, box) => sum + sharedArea(box, mbr), 0) / area(mbr) || 0)
      : bytes;
  const params = {
    reading: scan.warningOf360 ? { warningOf360: scan.warningOf360, ...table.reading } : table.reading,
    columns: scan.columns ?? namesOf(fieldsOf(scan)),
    filter,
  };
  if (!scan.auxiliary) run.stats.blocksTotal += table.blocks;
  return {
    name: 'reading',
    table,
    splits: filter ? await prunedByFormat(run, await pruned(table, filter), filter) : table.splits,
    steps: [step(import.meta.url, scanSplit, params)],
    read: scan.auxiliary ? undefined : new Set(),
    weigh,
  };
}

/** The table with its types, its rows' numbers and its splits' MBRs all known. */
export async function survey(run: Run, table: Table): Promise<Table> {
  const known = table.surveyed ? table : surveys.get(table);
  if (known) return known;
  const { fields, spatial } = table.reading;
  const inference = new Inference(fields);
  const columns = namesOf([...(spatial ? [GEOMETRY] : []), ...fields.filter(({ untyped }) => untyped)]);
  const counted = await surveySplits(
    run,
    await scanPipeline(run, { node: 'scan', table, columns, auxiliary: true }),
    spatial,
    inference,
  );
  const firsts = firstRowsOf(counted);
  // The cells still come as text, which `untyped` goes on saying; now their fields also say what they can become.
  const settled = inference.settle(run).map((field, i) => (fields[i].untyped ? { ...field, untyped: true } : field));
  const splits = counted.map((split, i) => ({ ...split, firstRow: firsts[i] }));
  const surveyed = { ...table, reading: { ...table.reading, fields: settled }, splits, counted: true, surveyed: true };
  surveys.set(table, surveyed);
  return surveyed;
}

/** The same plan, in which every column of a text file has its type. */
export async function settleTypes(run: Run, plan: Plan): Promise<Plan> {
  for (const { table } of scansOf(plan)) {
    if (table.reading.fields.some(({ untyped }) => untyped)) await survey(run, table);
  }
  return mapScans(plan, (scan) => ({ ...scan, table: surveys.get(scan.table) ?? scan.table }));
}
