// A compaction rewrites the loose blocks, those that were appended over others or have lost most of their rows, along
// with the blocks that they disturb. It looks at each period by itself.

import { GeoshardError } from '../../base/errors.js';
import { IntList } from '../../base/integers.js';
import { type BlockEntry, type Manifest, type Partitioning, rowsIn } from '../../dataset/manifest.js';
import { statisticsOf } from '../../dataset/statistics.js';
import { Transaction } from '../../dataset/transaction.js';
import { type RunOptions, warnerOf } from '../../engine/options.js';
import { partition } from '../../exec/partition/partition.js';
import { choosePartitioning } from '../../exec/partition/sample.js';
import type { ReadOptions } from '../../formats/input-format.js';
import { tableOfDataset } from '../../formats/open-table.js';
import { bytesOf } from '../../formats/table.js';
import type { Box } from '../../geometry/box.js';
import { RTree } from '../../geometry/rtree.js';
import { partitionerOf } from '../../partition/registry.js';
import { ROW } from '../../table/schema.js';
import { checkKnown, RUN_OPTIONS } from '../options.js';
import { viewOfTable } from '../view.js';
import { blockLimits, LAYOUT_OPTIONS, type LayoutOptions, pageFormOf, timingOf } from './block-options.js';
import { Revision } from './revision.js';
import { commitWork, recorded, rowsToStore, type WriteSummary } from './write.js';

/** The options for blocks default to the dataset's own. With any of them, every block is rewritten. */
export interface CompactOptions extends RunOptions, LayoutOptions, Pick<ReadOptions, 'plugins'> {
  /** Rewrite every block, and not only those that need it. */
  all?: boolean;
}

/** Blocks are compressed, and their limit is of what the rows take before that: about twice as much. */
function fullness(blocks: BlockEntry[], { blockBytes, blockRows }: Partitioning): number {
  return Math.max((2 * bytesOf(blocks)) / blockBytes, rowsIn({ blocks }) / (blockRows ?? Infinity));
}

/** The groups of blocks that have a key in common, and a loose block among them. */
function looseGroups(entries: BlockEntry[], keyOf: (entry: BlockEntry) => unknown): BlockEntry[][] {
  const groups = new Map<unknown, BlockEntry[]>();
  for (const entry of entries) groups.get(keyOf(entry))?.push(entry) ?? groups.set(keyOf(entry), [entry]);
  return [...groups.values()].filter((group) => group.some(({ loose }) => loose));
}

/** Of one period: the loose blocks, those whose MBRs they meet, and the small ones, which could take their rows. */
function disturbed(blocks: BlockEntry[], partitioning: Partitioning): BlockEntry[] {
  const boxes = blocks.flatMap(({ loose, mbr }) => (loose && mbr ? mbr : []));
  const tree = boxes.length > 0 ? RTree.build(new Float64Array(boxes)) : undefined;
  const meetsLoose = (mbr: Box): boolean => {
    const found = new IntList();
    tree?.search(...mbr, found, 1);
    return found.length > 0;
  };
  const some = blocks.filter((it) => it.loose || (it.mbr && meetsLoose(it.mbr)) || fullness([it], partitioning) < 0.25);
  return some.length > 1 ? some : [];
}

/** Replicas depend on the cells, so those stay. The blocks of a cell are merged, as far as they fit in one. */
function mergeable(entries: BlockEntry[], partitioning: Partitioning): BlockEntry[][] {
  return looseGroups(entries, ({ period, cell }) => JSON.stringify([period, cell])).flatMap((group) => {
    const merged: BlockEntry[][] = [[]];
    for (const entry of group.sort((a, b) => a.rows - b.rows)) {
      if (fullness([...merged[0], entry], partitioning) > 1) merged.unshift([]);
      merged[0].push(entry);
    }
    return merged.filter(({ length }) => length > 1);
  });
}

/** The cells of a partitioner that replicates are chosen anew once most rows have come since. Statistics need the rows. */
async function needsAll(dataset: string, old: Manifest): Promise<boolean> {
  const { blocks, partitioner } = old;
  if (partitioner.replicates && 2 * rowsIn({ blocks: blocks.filter(({ loose }) => loose) }) >= rowsIn(old)) return true;
  return statisticsOf(dataset, old).then(
    () => false,
    (error: unknown) => (error instanceof GeoshardError && error.kind === 'corrupt') || Promise.reject(error),
  );
}

/** Rewrites the blocks that need it, keeping every `_row`, and clears away what dead writers left. */
export async function compact(dataset: string, options: CompactOptions = {}): Promise<WriteSummary> {
  checkKnown(options, [...RUN_OPTIONS, ...LAYOUT_OPTIONS, 'plugins', 'all'], warnerOf(options));
  const [transaction, old] = await Transaction.update(dataset);
  const own = old.partitioner;
  const limits = {
    ...blockLimits({
      blockSize: options.blockSize ?? own.blockBytes,
      blockRows: options.blockRows ?? own.blockRows ?? undefined,
    }),
    time: timingOf(options, old.schema, own.time),
  };
  const pages = pageFormOf(options, old.pages ?? 'plain');
  const all =
    options.all || LAYOUT_OPTIONS.some((name) => options[name] !== undefined) || (await needsAll(dataset, old));
  return commitWork(transaction, options, async (run, staging) => {
    const revision = new Revision(run, dataset, old, staging);
    const byPeriod = own.replicates ? [] : looseGroups(old.blocks, ({ period }) => period);
    const blocks = all ? old.blocks : byPeriod.flatMap((group) => disturbed(group, own));
    let partitioner = own;
    if (all || blocks.length > 0) {
      const cutter = await partitionerOf(options.partitioner ?? own.name, options.plugins);
      const view = viewOfTable(tableOfDataset(dataset, { ...old, blocks, replicas: [] }, {}, run));
      const [pipeline, fields] = await rowsToStore(run, view, ROW);
      const partitioning = await choosePartitioning(run, pipeline, fields, cutter, limits);
      await partition(run, pipeline, fields, { ...staging, partitioning, pages, like: old, firstRow: undefined });
      revision.replace(all ? blocks.concat(old.replicas) : blocks);
      if (all) partitioner = recorded(partitioning);
    } else if (own.replicates) {
      await revision.merge([...mergeable(old.blocks, own), ...mergeable(old.replicas, own)], true);
    }
    const settled = (entries: BlockEntry[]): BlockEntry[] => entries.map(({ loose: _, ...entry }) => entry);
    const kept = { blocks: settled(revision.entries.blocks), replicas: settled(revision.entries.replicas) };
    return {
      contents: { ...old, ...kept, partitioner, pages },
      commit: { operation: 'compact', added: 0, removed: 0 },
      rows: rowsIn(old) - rowsIn(kept),
    };
  });
}
