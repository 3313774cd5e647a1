import { crc32 } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';
import { breathing } from '../../base/turns.js';
import { type AsOf, manifestAsOf, withBatchRows } from '../../dataset/history.js';
import { orRetired } from '../../dataset/layout.js';
import { type BlockEntry, filesOf, type Manifest, rowsIn } from '../../dataset/manifest.js';
import { statisticsOf } from '../../dataset/statistics.js';
import { Transaction } from '../../dataset/transaction.js';
import { explainMissing, readVersion } from '../../dataset/versions.js';
import { type RunOptions, warnerOf } from '../../engine/options.js';
import type { Run } from '../../engine/run.js';
import { execute } from '../../exec/execute.js';
import { tableOfDataset } from '../../formats/open-table.js';
import { type Plan, select } from '../../plan/plan.js';
import { mapAtOnce } from '../../storage/at-once.js';
import { readChunks, storageOf } from '../../storage/files.js';
import { shown } from '../../storage/paths.js';
import { type Scratch, scratchFile } from '../../storage/scratch.js';
import { internal, ROW } from '../../table/schema.js';
import { checkKnown, RUN_OPTIONS } from '../options.js';
import { commitWork, type WriteSummary } from './write.js';

export interface RestoreOptions extends RunOptions {
  /** The version of this number, or the one that was current at this time. */
  asOf: AsOf;
}

/** Gives the path of the copy. */
function copyBlock(run: Run, dataset: string, { file, crc32: expected }: BlockEntry, to: Scratch): Promise<string> {
  return orRetired(dataset, file, async (path) => {
    async function* checked(): AsyncGenerator<Uint8Array> {
      let checksum = 0;
      for await (const chunk of breathing(readChunks(path), run.signal)) {
        checksum = crc32(chunk, checksum);
        run.stats.bytesRead += chunk.length;
        yield chunk;
      }
      if (checksum !== expected) throw new GeoshardError('corrupt', `The block ${shown(path)} fails its checksum.`);
    }
    const copy = scratchFile(to);
    await storageOf(copy).write(copy, checked());
    return copy;
  });
}

/** How many rows two versions both have. Only the blocks that they do not share are read. */
async function sharedRows(run: Run, dataset: string, versions: Manifest[]): Promise<number> {
  if (versions[0].origin !== versions[1].origin) return 0;
  const files = versions.map(filesOf);
  const own = versions.map(({ blocks }, i) => blocks.filter(({ file }) => !files[1 - i].has(file)));
  const names = [ROW.name, internal('other')];
  const [left, right] = versions.map((manifest, i) => {
    const table = tableOfDataset(dataset, { ...manifest, blocks: own[i], replicas: [] }, {}, run);
    return select({ node: 'scan', table }, [ROW], [names[i]]);
  });
  const both: Plan = { node: 'join', how: 'semi', left, right, keys: [[names[0], names[1]]] };
  let rows = rowsIn(versions[0]) - rowsIn({ blocks: own[0] });
  if (own.some((blocks) => blocks.length === 0)) return rows;
  for await (const piece of execute(run, select(both, []), { form: 'count', typed: false, fields: [], crs: null }))
    rows += piece.rows;
  return rows;
}

/** Commits an earlier version's rows, columns and batches as a new version. */
export async function restore(dataset: string, options: RestoreOptions): Promise<WriteSummary> {
  if (options?.asOf === undefined) throw new GeoshardError('usage', 'Say which version to restore, with --as-of.');
  checkKnown(options, [...RUN_OPTIONS, 'asOf'], warnerOf(options));
  const [transaction, current] = await Transaction.update(dataset);
  const old = await withBatchRows(dataset, await manifestAsOf(dataset, current, options.asOf));
  return commitWork(transaction, options, async (run, staging) => {
    // An overwrite numbers rows from 0 again, so the current version need not have the highest number given out.
    const since = Array.from({ length: current.version - old.version }, (_, i) => old.version + i + 1);
    const nextRows = await mapAtOnce(since, async (version) => (await readVersion(dataset, version)).nextRow);
    const nextRow = nextRows.reduce((a, b) => Math.max(a, b), old.nextRow);
    const statistics = await statisticsOf(dataset, old);
    const present = filesOf(current);
    // A retired block is copied and not moved back, because a vacuum may delete it at any moment.
    const bringBack = async (entries: BlockEntry[], replica: boolean): Promise<BlockEntry[]> => {
      const gone = entries.filter(({ file }) => !present.has(file));
      const copies = await mapAtOnce(gone, (entry) =>
        copyBlock(run, dataset, entry, staging.scratch).catch(async (error: unknown) =>
          Promise.reject(await explainMissing(error, dataset, old.version, entry.file)),
        ),
      );
      for (const [i, entry] of gone.entries())
        staging.add({ ...entry, file: copies[i], replica, statistics: statistics[entry.file] });
      return entries.filter(({ file }) => present.has(file));
    };
    const kept = { blocks: await bringBack(old.blocks, false), replicas: await bringBack(old.replicas, true) };
    const shared = await sharedRows(run, dataset, [old, current]);
    return {
      contents: { ...old, ...kept, nextRow },
      commit: { operation: 'restore', added: rowsIn(old) - shared, removed: rowsIn(current) - shared },
    };
  });
}
