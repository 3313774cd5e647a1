// What each commit did. A manifest of format 2 says so itself; for one of format 1 it is told from the one before.
import { GeoshardError, quoted } from '../base/errors.js';
import { mapAtOnce } from '../storage/at-once.js';
import { shown } from '../storage/paths.js';
import { parseInstant } from '../table/time.js';
import { type Commit, filesOf, type Manifest, rowsIn, type Tombstone, type VersionRecord } from './manifest.js';
import { lastWhere, readRecord, readVersion } from './versions.js';

/** Whether a version still has all the files of the one before. Format 1 deleted any others. */
function keepsFiles(before: Manifest, after: Manifest): boolean {
  const kept = filesOf(after);
  return [...filesOf(before)].every((file) => kept.has(file));
}

/** All that is remembered of a version once it has been freed. */
export function tombstoneOf(record: VersionRecord, before: VersionRecord | undefined): Tombstone {
  if ('freed' in record) return record;
  const { format, version, writer } = record;
  const rows = rowsIn(record);
  return {
    format,
    formatVersion: 2,
    version,
    writer,
    freed: true,
    rows,
    commit: record.commit ?? guess(record, before),
  };
}

function guess(manifest: Manifest, before: VersionRecord | undefined): Partial<Commit> {
  const rows = rowsIn(manifest);
  if (manifest.version === 1) return { operation: 'index', added: rows, removed: 0 };
  if (!before || 'freed' in before) return {};
  const had = rowsIn(before);
  if (keepsFiles(before, manifest))
    return { operation: 'append', added: rows - had, removed: 0, batchId: manifest.batches[before.batches.length] };
  // A compaction cannot be told from an overwrite with as many rows.
  return rows === had ? {} : { operation: 'index', added: rows, removed: had };
}

export interface Version extends Tombstone {
  readable: boolean;
}

/** Every version up to this one, oldest first. */
export async function versionsOf(dataset: string, current: Manifest): Promise<Version[]> {
  const versions: Version[] = [];
  let record: VersionRecord | undefined = current;
  for (let readable = true; record; ) {
    const before: VersionRecord | undefined =
      record.version > 1 ? await readRecord(dataset, record.version - 1) : undefined;
    versions.push({ ...tombstoneOf(record, before), readable });
    readable &&=
      !!before && !('freed' in before || 'freed' in record) && (!!record.commit || keepsFiles(before, record));
    record = before;
  }
  return versions.reverse();
}

/** The manifest with the `_row`s of its batches, which format 1 did not record. */
export async function withBatchRows(dataset: string, manifest: Manifest): Promise<Manifest> {
  if (manifest.commit || manifest.batches.length === 0) return manifest;
  const earlier = await mapAtOnce(
    Array.from({ length: manifest.version }, (_, i) => i + 1),
    async (version) => {
      const record = await readRecord(dataset, version);
      return 'freed' in record
        ? undefined
        : { ids: record.batches.length, last: record.batches.at(-1), end: record.nextRow };
    },
  );
  // Where an overwrite let an id be used again, the later batch takes the place of the earlier.
  const ranges = earlier.flatMap((own, i) => {
    const before = i > 0 ? earlier[i - 1] : { ids: 0, end: 0 };
    return own?.last !== undefined && before && own.ids > before.ids ? [[own.last, [before.end, own.end - 1]]] : [];
  });
  return {
    ...manifest,
    batchRows: Object.fromEntries(ranges.filter(([id]) => manifest.batches.includes(id as string))),
  };
}

/** A version's number, or a time. */
export type AsOf = number | string | Date;

export const timeOf = ({ commit }: VersionRecord): number => Date.parse(commit?.time ?? '');

/** The version of that number, or the one that was current at that time. */
export async function manifestAsOf(dataset: string, current: Manifest, asOf: AsOf | undefined): Promise<Manifest> {
  if (asOf === undefined) return current;
  const name = shown(dataset);
  const given = asOf instanceof Date ? (asOf.toJSON() ?? 'Invalid Date') : String(asOf);
  let version = Number(given);
  if (!/^\d+$/.test(given)) {
    const instant = parseInstant(given);
    if (instant === undefined) {
      const kinds = "a version's number, or a time such as 2026-12-24T18:00Z";
      throw new GeoshardError('usage', `--as-of takes ${kinds}, not ${quoted(given)}.`);
    }
    const time = Number(instant / 1_000_000n);
    const found = await lastWhere(dataset, current, (record) => !(timeOf(record) > time));
    if (!found?.commit?.time) {
      const reason = found ? 'format 1 did not record when its versions were made' : 'it did not exist yet';
      throw new GeoshardError('input', `${name} has no version as of ${given}: ${reason}. See "geoshard history".`);
    }
    version = found.version;
  }
  if (version < 1 || version > current.version)
    throw new GeoshardError('input', `${name} has no version ${given}: its versions are 1 to ${current.version}.`);
  return version === current.version ? current : readVersion(dataset, version);
}
