// Sorting: a top K where only the first rows are wanted, and else the ranges of an exchange, each sorted in memory.

import { IntList } from '../base/integers.js';
import { drain, type Pipeline, step, withStep } from '../engine/drive.js';
import type { OperatorContext, Reader } from '../engine/pipeline.js';
import type { Run } from '../engine/run.js';
import type { Box } from '../geometry/box.js';
import { metricOf } from '../geometry/metric.js';
import { BestFirst } from '../geometry/nearest.js';
import type { BoxTest, RTree } from '../geometry/rtree.js';
import { fieldsOf, type Sort } from '../plan/plan.js';
import { HeldGroup } from '../spill/held-group.js';
import type { Batch } from '../table/batch.js';
import { numberAt } from '../table/column.js';
import { keysOf, type SortKey, sortedOrder } from '../table/keys.js';
import type { Packed } from '../table/records.js';
import { asRead, type Field } from '../table/schema.js';
import { collect, cutUp, distribute, type Part } from './exchange.js';
import { type Compile, fromMemory, inBatches, unpacked } from './rows.js';
import { TopK } from './top-k.js';

interface Order {
  fields: Field[];
  keys: SortKey[];
}

export async function* sortPart(_: Reader, order: Order, context: OperatorContext): AsyncGenerator<Batch> {
  const rows = await HeldGroup.read((context.split as Part).group, order.fields.map(asRead));
  yield* rows.batches(rows.orderBy(order.fields, order.keys));
  rows.close();
}

interface Ranking extends Order {
  limit: number;
  nearest?: Sort['nearest'];
}

/** The distance that a row must match to be among the nearest, given those that have been found. */
export function boundOf(top: TopK, { keys, limit, nearest }: Ranking): number {
  const rows = top.rows();
  return rows.length === limit ? numberAt(rows.column(keys[0].name), limit - 1) : (nearest?.within ?? Infinity);
}

/** Reads the leaves of a block's R-tree nearest first, in rounds, until none that is left can matter. */
export async function findNearest(
  input: Reader,
  top: TopK,
  ranking: Ranking,
  point: Box,
  metric: ReturnType<typeof metricOf>,
): Promise<void> {
  let bound = boundOf(top, ranking);
  let walk: BestFirst | undefined;
  let picked = 0;
  // Each round takes twice the leaves of the last. A split with no R-tree gives all its rows in the first.
  const pick = (tree: RTree): Int32Array => {
    walk ??= new BestFirst(tree, metric, point);
    const leaves = new IntList();
    for (let leaf = 0; leaves.length < Math.max(2, picked * 2) && leaf >= 0; ) {
      leaf = walk.next(bound);
      if (leaf >= 0) leaves.push(leaf);
    }
    picked = leaves.length;
    return leaves.listed();
  };
  const sift: BoxTest = (xmin, ymin, xmax, ymax) => metric.gap(point, xmin, ymin, xmax, ymax) <= bound;
  do {
    for await (const batch of input({ pick, sift })) {
      top.add(batch);
      if (batch.length * 8 >= ranking.limit) bound = boundOf(top, ranking);
    }
    bound = boundOf(top, ranking);
  } while (picked > 0);
}

// biome-ignore lint/correctness/useYield: it only reports
export async function* topRows(
  input: Reader,
  ranking: Ranking,
  context: OperatorContext<Packed>,
): AsyncGenerator<Batch> {
  const { fields, keys, limit, nearest } = ranking;
  const top = new TopK(fields, keys, limit);
  if (nearest) await findNearest(input, top, ranking, nearest.point, metricOf(nearest.metric));
  else for await (const batch of input()) top.add(batch);
  context.report(top.packed());
}

async function topK(run: Run, pipelines: AsyncIterable<Pipeline>, ranking: Ranking): Promise<Batch> {
  const { nearest } = ranking;
  const top = new TopK(ranking.fields, ranking.keys, ranking.limit);
  const rank = (pipeline: Pipeline, params: Ranking): Promise<void> =>
    drain(
      run,
      withStep(
        pipeline,
        step(import.meta.url, topRows, params, (rows) => top.add(unpacked(rows))),
        'searching',
      ),
    );
  for await (const pipeline of ranking.limit > 0 ? pipelines : []) {
    if (!nearest) {
      await rank(pipeline, ranking);
      continue;
    }
    const metric = metricOf(nearest.metric);
    const placed = pipeline.splits.filter(({ mbr }) => mbr !== null);
    const waiting = placed.map((split) => ({ split, gap: split.mbr ? metric.gap(nearest.point, ...split.mbr) : 0 }));
    // A dataset's blocks go one at a time, since each may rule out the rest. Splits of a raw file seldom do.
    for (const wave of pipeline.table?.dataset
      ? waiting.sort((a, b) => a.gap - b.gap).map((one) => [one])
      : [waiting]) {
      const bound = boundOf(top, ranking);
      const splits = wave.filter(({ gap }) => gap <= bound).map(({ split }) => split);
      if (splits.length === 0) break;
      await rank(
        { ...pipeline, splits },
        { ...ranking, nearest: { ...nearest, within: bound < Infinity ? bound : undefined } },
      );
    }
  }
  return top.rows();
}

export async function sortPipeline(
  run: Run,
  { input, keys, limit, nearest }: Sort,
  compile: Compile,
): Promise<Pipeline> {
  const order = { fields: fieldsOf(input), keys };
  if (limit !== undefined) return fromMemory(inBatches(await topK(run, compile(input), { ...order, limit, nearest })));
  const rows = await collect(run, compile(input), order.fields, keys);
  if (rows.held) return fromMemory(inBatches(rows.held, sortedOrder(keysOf(rows.held, order.fields, keys))));
  const splits = (await distribute(run, rows, keys)).flatMap((part) => cutUp(run, part));
  return { name: 'sorting', splits, steps: [step(import.meta.url, sortPart, order)] };
}
