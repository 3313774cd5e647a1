// Side files of the blocks' column statistics, which only attribute filters read. A commit that only adds blocks adds a
// file; any other writes one for all its blocks.
import { type Bytes, crc32, utf8 } from '../base/bytes.js';
import { GeoshardError } from '../base/errors.js';
import { readMetadata } from '../storage/files.js';
import { child, shown } from '../storage/paths.js';
import type { Extremes } from '../table/compare.js';
import type { Field } from '../table/schema.js';
import { orRetired } from './layout.js';
import type { Manifest } from './manifest.js';
import { explainMissing } from './versions.js';

/** The least and greatest value as CSV spells them, each null if it is not known, and the number of nulls. */
export type ColumnStatistics = [min: string | null, max: string | null, nulls: number];

/** For each block's file, the statistics of its attributes in the schema's order. */
export type StatisticsFile = Record<string, ColumnStatistics[]>;

const LONGEST_BOUND = 128;

export function hasStatistics({ type }: Field): boolean {
  return type !== 'geometry' && type !== 'json' && type !== 'binary';
}

export function summarise({ min, max, nulls, unordered }: Extremes): ColumnStatistics {
  const [least, greatest] = [min, max].map((bound) =>
    bound && !unordered && bound.sizes[0] <= LONGEST_BOUND ? bound.text(0) : null,
  );
  return [least, greatest, nulls];
}

/** The file is the JSON on its first line, and the CRC-32 of that line on its second: a wrong bound would lose rows. */
export function encodeStatistics(statistics: StatisticsFile): Bytes {
  const json = JSON.stringify(statistics);
  return utf8(`${json}\n${crc32(json)}\n`);
}

/** Of all the blocks of a version. */
export async function statisticsOf(dataset: string, { statistics: files, version }: Manifest): Promise<StatisticsFile> {
  const all: StatisticsFile = Object.create(null);
  for (const file of files) {
    const explained = async (error: unknown): Promise<never> =>
      Promise.reject(await explainMissing(error, dataset, version, file));
    Object.assign(all, await readStatistics(dataset, file).catch(explained));
  }
  return all;
}

export async function readStatistics(dataset: string, file: string): Promise<StatisticsFile> {
  const path = child(dataset, file);
  const [json, checksum] = (await orRetired(dataset, file, readMetadata)).toString().split('\n');
  if (checksum === String(crc32(json)) && json.startsWith('{')) return JSON.parse(json);
  throw new GeoshardError(
    'corrupt',
    `The statistics in ${shown(path)} are damaged. Run "geoshard compact" to rebuild them.`,
  );
}
