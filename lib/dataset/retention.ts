// What becomes of the files that the current version does not name. Those of an earlier version are retired: moved out
// of other Parquet readers' sight. In time that version is freed, and they are deleted.
//
// A file belongs to one unbroken run of versions, since a restore copies what it brings back. So a file that has left
// the current version is never named again, and none of this needs a lock against writers.
import { GeoshardError, isMissing } from '../base/errors.js';
import { mapAtOnce } from '../storage/at-once.js';
import { storageOf } from '../storage/files.js';
import { child } from '../storage/paths.js';
import { timeOf, tombstoneOf } from './history.js';
import * as layout from './layout.js';
import { encodeManifest, filesOf, type Manifest, type Tombstone, type VersionRecord } from './manifest.js';
import { lastWhere, readRecord } from './versions.js';

/** How long a version stays readable after it was replaced, in milliseconds. */
export const RETENTION = 7 * 86_400_000;

/** What was deleted. */
export interface Freed {
  versions: number;
  files: number;
  bytes: number;
}

/** A damaged manifest must not keep a dataset that was overwritten from being tidied. */
function readUnlessDamaged(dataset: string, version: number): Promise<VersionRecord | undefined> {
  return readRecord(dataset, version).catch((error: unknown): undefined => {
    if (!(error instanceof GeoshardError && (error.kind === 'corrupt' || isMissing(error)))) throw error;
  });
}

/** Whoever tidies at the same time may sweep the draft away. */
export async function replaceManifest(path: string, bytes: Uint8Array): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await storageOf(path).replace(path, [bytes]);
    } catch (error) {
      if (!isMissing(error) || tries === 5) throw error;
    }
  }
}

/** The first version that must stay readable, unless that is every one. */
async function firstKept(dataset: string, current: Manifest, keep: number): Promise<Manifest | undefined> {
  if (keep === 0) return current;
  const cutoff = Date.now() - keep;
  const isOld = (record: VersionRecord): boolean => 'freed' in record || !(timeOf(record) > cutoff);
  let found = await lastWhere(dataset, current, isOld, readUnlessDamaged);
  const freed = found && 'freed' in found;
  while (found && 'freed' in found)
    found = found.version + 1 < current.version ? await readUnlessDamaged(dataset, found.version + 1) : current;
  // Format 1 did not record times, so its versions count as replaced by the first commit that has one.
  return freed || found?.commit ? found : undefined;
}

/** Turns the manifests before this version into tombstones, the oldest first, so that those are always the first ones. */
async function freeBefore(dataset: string, version: number): Promise<number> {
  const tombstones: Tombstone[] = [];
  let record = version > 1 ? await readUnlessDamaged(dataset, version - 1) : undefined;
  for (let at = version - 1; at > 0 && !(record && 'freed' in record); at--) {
    const before = at > 1 ? await readUnlessDamaged(dataset, at - 1) : undefined;
    const lost = { format: 'geoshard', formatVersion: 2, version: at, writer: '', freed: true, commit: {} } as const;
    tombstones.push(record ? tombstoneOf(record, before) : lost);
    record = before;
  }
  for (const it of tombstones.reverse())
    await replaceManifest(child(dataset, layout.versionFile(it.version)), encodeManifest(it));
  if (tombstones.length > 0) await storageOf(dataset).sync(child(dataset, layout.VERSIONS));
  return tombstones.length;
}

/** Others' files are never touched, nor those of a writer that may still commit. */
export async function tidy(dataset: string, current: Manifest, keep = RETENTION): Promise<Freed> {
  const storage = storageOf(dataset);
  const path = (file: string): string => child(dataset, file);
  // A dataset of format 1 has no retired files, and its manifests must stay as they are.
  const first = current.commit ? await firstKept(dataset, current, keep) : current;
  const freed = {
    versions: first && current.commit ? await freeBefore(dataset, first.version) : 0,
    files: 0,
    bytes: 0,
  };
  const needed = new Set([...(first ? filesOf(first) : [])].map(layout.retiredFile));
  const writers = new Map<number, Promise<string | undefined>>();
  const wasCommitted = async (file: string, version: number): Promise<boolean> => {
    if (!writers.has(version))
      writers.set(
        version,
        readUnlessDamaged(dataset, version).then((record) => record?.writer),
      );
    return layout.writerOf(file) === (await writers.get(version));
  };
  let folder: Promise<unknown> | undefined;
  await mapAtOnce(await layout.listLeftovers(dataset, filesOf(current)), async ({ name: file, size }) => {
    const born = layout.intendedVersion(file) ?? Infinity;
    if (born > current.version) return;
    const retired = layout.retiredFile(file);
    // What was there by the first version that is kept, and is not in it, had left before.
    const wanted = !layout.isDraft(file) && !(first && born <= first.version && !needed.has(retired));
    if (wanted && file === retired) return;
    if (wanted && (await wasCommitted(file, born))) {
      folder ??= storage.makeFolder(path(layout.RETIRED));
      await folder;
      return storage.move(path(file), path(retired)).catch(async (error: unknown) => {
        if (await storage.stat(path(file))) throw error;
      });
    }
    await storage.remove(path(file));
    // A commit may have retired it since it was listed.
    if (!layout.isDraft(file) && file !== retired) await storage.remove(path(retired));
    freed.files++;
    freed.bytes += size;
  });
  return freed;
}
