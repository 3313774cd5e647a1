// Finding a dataset's manifests.
import { GeoshardError, isMissing } from '../base/errors.js';
import { lookFor, readMetadata, seemsMissing, storageOf } from '../storage/files.js';
import { child, isUrl, nameOf, shown } from '../storage/paths.js';
import { RECENT_MANIFEST, VERSIONS, versionFile } from './layout.js';
import { filesOf, type Manifest, parseManifest, type VersionRecord } from './manifest.js';

async function readManifest(path: string): Promise<VersionRecord> {
  const bytes = await readMetadata(path);
  if (!isUrl(path) || bytes[0] !== 0x1f || bytes[1] !== 0x8b) return parseManifest(bytes, shown(path));
  throw new GeoshardError('unsupported', `${shown(path)} is stored as gzip. Upload the dataset's files as they are.`);
}

export async function readRecord(dataset: string, version: number): Promise<VersionRecord> {
  const path = child(dataset, versionFile(version));
  const manifest = await readManifest(path);
  if (manifest.version === version) return manifest;
  throw new GeoshardError(
    'corrupt',
    `The manifest ${shown(path)} is damaged: it says it is version ${manifest.version}.`,
  );
}

function noLongerReadable(dataset: string, version: number): GeoshardError {
  const remedy = '"geoshard history" shows which versions are, and an open source can be refreshed.';
  const finding = `Version ${version} of ${shown(dataset)} was replaced, and is no longer readable.`;
  return new GeoshardError('conflict', `${finding} ${remedy}`);
}

export async function readVersion(dataset: string, version: number): Promise<Manifest> {
  const record = await readRecord(dataset, version);
  if ('freed' in record) throw noLongerReadable(dataset, version);
  return record;
}

/** The version that was found to be the last, or a later one if it has been freed since. */
export async function readLast(dataset: string, version: number): Promise<Manifest> {
  const record = await readRecord(dataset, version);
  if (!('freed' in record)) return record;
  if (await hasVersion(dataset, version + 1)) return readLast(dataset, await lastVersion(dataset, version + 1));
  throw new GeoshardError('corrupt', `The manifest ${shown(child(dataset, versionFile(version + 1)))} is missing.`);
}

/** The last version that passes a test which all before it pass too. One that `read` does not give counts as passing. */
export async function lastWhere(
  dataset: string,
  current: Manifest,
  test: (record: VersionRecord) => boolean,
  read: (dataset: string, version: number) => Promise<VersionRecord | undefined> = readRecord,
): Promise<VersionRecord | undefined> {
  if (test(current)) return current;
  let found: VersionRecord | undefined;
  for (let [low, high] = [1, current.version]; low < high; ) {
    const middle = Math.floor((low + high) / 2);
    const record = await read(dataset, middle);
    if (record && !test(record)) high = middle;
    else [found, low] = [record ?? found, middle + 1];
  }
  return found;
}

export async function hasVersion(dataset: string, version: number): Promise<boolean> {
  return (await lookFor(child(dataset, versionFile(version)))) !== undefined;
}

/** The number of the last commit, or 0, found by counting up from one that is known to exist. */
export async function lastVersion(dataset: string, known?: number): Promise<number> {
  let version = known ?? 0;
  if (known === undefined) {
    for (const { name } of await storageOf(dataset).list(child(dataset, VERSIONS))) {
      if (/^\d{1,15}\.json$/.test(name)) version = Math.max(version, Number.parseInt(name, 10));
    }
  }
  while (await hasVersion(dataset, version + 1)) {
    version++;
    // Some servers answer every path with a page of their own, and the count would never end.
    if (isUrl(dataset)) await readRecord(dataset, version);
  }
  return version;
}

async function notServed(url: string): Promise<GeoshardError> {
  const hint = `If it should be a dataset, its ${RECENT_MANIFEST} and ${VERSIONS} are not served. Jekyll hosts such as GitHub Pages hide names that begin with "_": put an empty .nojekyll file at the root of the site.`;
  // If it is forbidden, that is the thing to say.
  return (await storageOf(url).stat(url))
    ? new GeoshardError('input', `The folder ${shown(url)} is not a dataset, and HTTP cannot list its files. ${hint}`)
    : new GeoshardError('io', `There is no file or folder ${shown(url)}. ${hint}`, 'ENOENT');
}

/** The current manifest, or undefined if the path is not a dataset. */
export async function findManifest(dataset: string): Promise<Manifest | undefined> {
  const found = await lookFor(dataset);
  // A server need not answer for a folder, only for the files in it.
  return (found ? found.folder : isUrl(dataset)) ? manifestIn(dataset, found !== undefined) : undefined;
}

/** The same, of a path that was `found` to be a folder, or that may be one. */
export async function manifestIn(dataset: string, found: boolean): Promise<Manifest | undefined> {
  // The copy only saves a listing: if it is missing or damaged, the numbered manifests still tell the truth.
  let damage: unknown;
  const recent = await readManifest(child(dataset, RECENT_MANIFEST)).catch((error: unknown): undefined => {
    if (error instanceof GeoshardError && error.kind === 'corrupt') damage = error;
    else if (!seemsMissing(error, dataset)) throw error;
  });
  const version = await lastVersion(dataset, recent?.version ?? (found ? undefined : 0));
  if (recent && version === recent.version && !('freed' in recent)) return recent;
  if (version > 0) return readLast(dataset, version);
  if (!(await lookFor(child(dataset, VERSIONS)))) {
    // HTTP has no listings, so what looks like a folder can only have been meant as a dataset.
    if (!/^https?:/i.test(dataset) || (!found && nameOf(dataset).includes('.'))) return undefined;
    throw damage ?? (await notServed(dataset));
  }
  const reason = 'the load that began it is still running, or was killed. In that case, index the data again.';
  throw damage ?? new GeoshardError('input', `${shown(dataset)} has no manifest yet: ${reason}`);
}

export async function currentManifest(dataset: string): Promise<Manifest> {
  const manifest = await findManifest(dataset);
  if (manifest) return manifest;
  // If it is forbidden, that is the thing to say.
  await storageOf(dataset).stat(dataset);
  throw new GeoshardError('input', `${shown(dataset)} is not a dataset. Make one with "geoshard index".`);
}

/** If the error is that a file of a version is missing, says whether the version has expired or the dataset is damaged. */
export async function explainMissing(error: unknown, dataset: string, version: number, file: string): Promise<unknown> {
  if (!isMissing(error)) return error;
  const [own, now] = await Promise.all(
    [readRecord(dataset, version), currentManifest(dataset)].map((it) => it.catch(() => undefined)),
  );
  // Format 1 deleted a file as soon as it was replaced.
  const expired = own && ('freed' in own || (!own.commit && now && !filesOf(now as Manifest).has(file)));
  if (expired) return noLongerReadable(dataset, version);
  const path = shown(child(dataset, file));
  return new GeoshardError('corrupt', `The file ${path} is missing. Restore it or index the data again.`, 'ENOENT');
}
