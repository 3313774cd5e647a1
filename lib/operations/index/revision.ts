// The blocks of a dataset while a change is made to them: which of the old ones stay, and what takes the others' place.

import { GeoshardError } from '../../base/errors.js';
import { code } from '../../base/modules.js';
import type { BlockDesign } from '../../dataset/block-writer.js';
import { type BlockEntry, entriesOf, type Manifest } from '../../dataset/manifest.js';
import { crsOfBlocks } from '../../dataset/parquet-schema.js';
import { drain, step, withStep } from '../../engine/drive.js';
import type { Run } from '../../engine/run.js';
import { compile } from '../../exec/execute.js';
import type { Staging } from '../../exec/partition/partition.js';
import { dropRows, type Loss, mergeBlocks, type Rewriting, type Rewritten } from '../../exec/partition/rewrite.js';
import { summariser } from '../../exec/scan.js';
import { holdsOfAll } from '../../expr/prune.js';
import type { ReadOptions } from '../../formats/input-format.js';
import { tableOfDataset } from '../../formats/open-table.js';
import { bytesOf, extentOfSplits } from '../../formats/table.js';
import { optimise } from '../../plan/optimise.js';
import { type Plan, select } from '../../plan/plan.js';
import { absolute } from '../../storage/paths.js';
import { type Field, ROW } from '../../table/schema.js';
import { type View, viewOfTable } from '../view.js';

const REWRITE = new URL('../../exec/partition/rewrite.js', import.meta.url).href;
/** Writing a block costs several times what reading it does. */
const REWRITE_WEIGHT = 4;

export class Revision {
  /** The rows that have been removed. */
  removed = 0;
  /** The old blocks that stay, by their files. */
  private readonly kept: Map<string, BlockEntry>;
  private readonly replicas: Set<BlockEntry>;
  private readonly rewriting: Rewriting;

  /** Blocks that are rewritten get the `schema`. */
  constructor(
    private readonly run: Run,
    private readonly dataset: string,
    private readonly old: Manifest,
    private readonly staging: Staging,
    schema: Field[] = old.schema,
  ) {
    this.kept = new Map(entriesOf(old).map((entry) => [entry.file, entry]));
    this.replicas = new Set(old.replicas);
    const crs = crsOfBlocks(old.crs, extentOfSplits(old.blocks));
    const design: BlockDesign = { schema, crs, pages: old.pages ?? 'plain' };
    this.rewriting = { dataset: absolute(dataset), stored: old.schema, design, staging: staging.scratch };
  }

  /** Those that stay so far. */
  get entries(): Pick<Manifest, 'blocks' | 'replicas'> {
    const stays = ({ file }: BlockEntry): boolean => this.kept.has(file);
    return { blocks: this.old.blocks.filter(stays), replicas: this.old.replicas.filter(stays) };
  }

  /** Every stored copy of every row, to choose those to remove from. A replica is chosen just when its row is. */
  copies(options: ReadOptions = {}): View {
    const { dataset, old, run } = this;
    return viewOfTable(tableOfDataset(dataset, { ...old, blocks: entriesOf(old), replicas: [] }, options, run));
  }

  /** Removes the rows of a plan that streams `copies()`. Only blocks that lose some rows, and not all, are rewritten. */
  async remove(chosen: Plan): Promise<void> {
    const { run } = this;
    let plan = optimise(select(chosen, [ROW]));
    if (plan.node === 'scan' && plan.filter) {
      const { table, filter } = plan;
      const summaryOf = await summariser(table, filter);
      const goes = table.splits.map((split) => holdsOfAll(filter, summaryOf(split)));
      for (const [i, { file, rows = 0 }] of table.splits.entries()) if (goes[i]) this.lose(file, { rows });
      plan = { ...plan, table: { ...table, splits: table.splits.filter((_, i) => !goes[i]) } };
    }
    const next = step(REWRITE, dropRows, this.rewriting, (loss, { file }) => this.lose(file, loss));
    for await (const pipeline of compile(run, plan)) {
      if (!pipeline.table?.dataset) {
        throw new GeoshardError(
          'unsupported',
          'Rows cannot be deleted by a condition whose subquery depends on the row.',
        );
      }
      await drain(run, { ...withStep(pipeline, next, 'removing'), weigh: ({ bytes }) => bytes });
    }
  }

  private lose(file: string, { rows, rest }: Loss): void {
    const entry = this.kept.get(file) as BlockEntry;
    if (!this.replicas.has(entry)) this.removed += rows;
    this.replace([entry], rest && { ...rest, loose: entry.loose || rest.rows < rows || undefined });
  }

  /** Makes one block of each group. Those of a group have the same cell and period, and are all replicas or none. */
  async merge(groups: BlockEntry[][], settles: boolean): Promise<void> {
    const inputs = groups.map((entries) => ({ ...this.rewriting, entries }));
    const weigh = ({ entries }: (typeof inputs)[number]): number => bytesOf(entries) * REWRITE_WEIGHT;
    let done = 0;
    for await (const block of this.run.outputs({
      name: 'rewriting',
      code: code(REWRITE, mergeBlocks),
      inputs,
      weigh,
    })) {
      const group = groups[done++];
      this.replace(group, { ...block, loose: (!settles && group[0].loose) || undefined });
    }
  }

  /** With no block in their place, the caller sees to their rows. */
  replace(entries: BlockEntry[], block?: Rewritten): void {
    for (const { file } of entries) this.kept.delete(file);
    const [first] = entries;
    if (block)
      this.staging.add({ ...block, cell: first.cell, period: first.period, replica: this.replicas.has(first) });
  }
}
