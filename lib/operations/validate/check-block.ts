import { BadValue } from '../../base/errors.js';
import { BlockReader, DamagedBlock } from '../../dataset/block-reader.js';
import { type BlockEntry, type Manifest, type Partitioning, storedFields } from '../../dataset/manifest.js';
import type { ColumnStatistics } from '../../dataset/statistics.js';
import { itself, type Shared, type TaskContext } from '../../engine/task.js';
import type { Timing } from '../../partition/periods.js';
import { Tiling } from '../../partition/tiling.js';
import { storageOf } from '../../storage/files.js';
import { child } from '../../storage/paths.js';
import { namesOf } from '../../table/schema.js';
import { checkBytes, checkFooter } from './check-file.js';
import { RowChecker } from './check-rows.js';
import type { Digest } from './digest.js';
import { broken, type Finding } from './findings.js';

export interface BlockCheck extends Pick<Manifest, 'schema' | 'crs'> {
  dataset: string;
  entry: BlockEntry;
  replica: boolean;
  statistics: ColumnStatistics[] | undefined;
  partitioning: Shared<Partitioning>;
}

export interface Checked {
  findings: Finding[];
  /** Absent if the rows could not all be read. */
  rows?: { copies: [cell: string, digest: Digest][] };
  /** The `_row`s of a home block. */
  numbers?: Float64Array;
}

async function checkRows(check: BlockCheck, tiling: Tiling | undefined, time: Timing | undefined): Promise<Checked> {
  const { entry, schema } = check;
  const reader = new BlockReader(check.dataset, entry, schema, { bytesRead: 0 });
  try {
    const checker = new RowChecker(entry, check.replica, await reader.section(true), schema, tiling, time);
    let page = 0;
    for await (const batch of reader.read({ columns: namesOf(storedFields(schema)) })) {
      checker.add(batch, await reader.covering(page++));
    }
    return {
      findings: checker.findings(check.statistics),
      rows: { copies: [...checker.copies] },
      numbers: check.replica ? undefined : checker.numbers,
    };
  } catch (error) {
    if (error instanceof BadValue) return { findings: [broken('geometries', entry.file, error.message)] };
    if (error instanceof DamagedBlock)
      return { findings: [broken(error.badValue ? 'geometries' : 'indexSection', entry.file, error.reason)] };
    throw error;
  }
}

const tilingOf = ({ cuts, replicates }: Partitioning): Tiling | undefined =>
  replicates ? new Tiling(cuts) : undefined;

/** The task that checks one block. */
export async function* checkBlock(check: BlockCheck, context: TaskContext): AsyncGenerator<Checked> {
  const { entry } = check;
  const path = child(check.dataset, entry.file);
  if (!(await storageOf(path).stat(path))) {
    yield { findings: [broken('filesExist', entry.file, 'it is missing')] };
    return;
  }
  const tiling = context.shared(check.partitioning, tilingOf);
  const ofFile = [...(await checkBytes(path, entry)), ...(await checkFooter(path, entry, check))];
  const ofRows = await checkRows(check, tiling, context.shared(check.partitioning, itself).time);
  yield { ...ofRows, findings: [...ofFile, ...ofRows.findings] };
}
