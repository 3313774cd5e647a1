// The names of the files in a dataset's folder. Whatever a writer adds carries the number of the version that it
// means to commit, so that it can be swept away once that version is taken.

import type { Entry } from '../host/storage.js';
import { seemsMissing, storageOf } from '../storage/files.js';
import { child } from '../storage/paths.js';

export const VERSIONS = '_versions';
export const RECENT_MANIFEST = '_manifest.json';
export const REPLICAS = '_replicas';
export const STATISTICS = '_statistics';
export const STAGING = '_staging';
export const RETIRED = '_retired';

export function versionFile(version: number): string {
  return `${VERSIONS}/${version}.json`;
}

/** `writer` is as `writerName` makes it. */
export function blockFile(number: number, writer: string, replica: boolean): string {
  const name = `part-${String(number).padStart(5, '0')}-${writer}`;
  return replica ? `${REPLICAS}/${name}.replica` : `${name}.parquet`;
}

export function statisticsFile(writer: string): string {
  return `${STATISTICS}/${writer}.jsonl`;
}

export function writerName(version: number, unique: string): string {
  return `v${version}-${unique}`;
}

/** Where a file goes when it leaves the current version. No other Parquet reader takes it for a block there. */
export function retiredFile(file: string): string {
  return file.startsWith(`${RETIRED}/`) ? file : `${RETIRED}/${file.slice(file.indexOf('/') + 1)}.retired`;
}

/** Reads a file that a manifest names, wherever it is by now. */
export async function orRetired<T>(
  dataset: string,
  file: string,
  read: (path: string) => Promise<T>,
  path: string = child(dataset, file),
): Promise<T> {
  try {
    return await read(path);
  } catch (error) {
    if (!seemsMissing(error, dataset)) throw error;
    return read(child(dataset, retiredFile(file))).catch((again) =>
      Promise.reject(seemsMissing(again, dataset) ? error : again),
    );
  }
}

const WRITER = /^(?:(?:_replicas\/|_retired\/)?part-\d+-|_statistics\/|_retired\/|_staging\/\.?)(v\d+-[0-9a-f]{12})\b/;

export const writerOf = (file: string): string | undefined => WRITER.exec(file)?.[1];

/** Work in progress, which no manifest will name. */
export const isDraft = (file: string): boolean => /^(_staging\/|_versions\/|\.)/.test(file);

/** The version that a file was written for, if its name is one that a writer gives. */
export function intendedVersion(file: string): number | undefined {
  // A draft of the copy of a manifest comes after its commit.
  if (file.startsWith(`.${RECENT_MANIFEST}.`)) return 0;
  const version = writerOf(file)?.slice(1) ?? /^_versions\/\.(\d+)\.json\./.exec(file)?.[1];
  return version === undefined ? undefined : Number.parseInt(version, 10);
}

/** Every file in the dataset's folders, with its path in the dataset as its name. */
export async function listFiles(dataset: string): Promise<Entry[]> {
  const list = async (folder: string): Promise<Entry[]> =>
    (await storageOf(dataset).list(child(dataset, folder)))
      .filter((entry) => !entry.folder)
      .map((entry) => ({ ...entry, name: folder ? `${folder}/${entry.name}` : entry.name }));
  const others = await Promise.all(['', VERSIONS, REPLICAS, STATISTICS, STAGING].map(list));
  // Last, so that a file which is being retired is seen in one place or the other.
  return others.flat().concat(await list(RETIRED));
}

/** The files that are neither manifests nor among those named. */
export async function listLeftovers(dataset: string, named: ReadonlySet<string>): Promise<Entry[]> {
  const isManifest = (file: string): boolean => file === RECENT_MANIFEST || /^_versions\/\d+\.json$/.test(file);
  return (await listFiles(dataset)).filter(({ name }) => !named.has(name) && !isManifest(name));
}
