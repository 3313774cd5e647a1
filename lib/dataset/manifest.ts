// The manifest: a dataset's schema and its global index. docs/format.md specifies it.
import { type Bytes, utf8 } from '../base/bytes.js';
import { GeoshardError, messageOf } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import type { Box } from '../geometry/box.js';
import type { Crs } from '../geometry/crs.js';
import type { Cell, CurveCuts, Cuts } from '../partition/partitioner.js';
import { PERIODS, type Timing } from '../partition/periods.js';
import { COLUMN_TYPES, type Field, GEOMETRY, namesOf, ROW, withUniqueNames } from '../table/schema.js';
import { PAGE_FORMS, type PageForm } from './compression.js';
import { writerOf } from './layout.js';

/** The newest format that this release reads and writes. */
export const FORMAT_VERSION = 2;

/** The least and the greatest `_row`. */
export type RowRange = [first: number, last: number];

export interface BlockEntry {
  /** Relative to the dataset. */
  file: string;
  rows: number;
  bytes: number;
  /** Of the whole file. */
  crc32: number;
  /** Exact, and not clipped to the cell. Null for a block of null and empty geometries. */
  mbr: Box | null;
  /** Only where the partitioner replicates. */
  cell: Cell | null;
  index: [offset: number, size: number, crc32: number];
  /** A block that format 1 wrote has neither of these, and its pages are plain. */
  pages?: PageForm;
  numbers?: RowRange;
  /** Only where the dataset goes by time: the day on which its period begins, or null if its rows have no time. */
  period?: string | null;
  /** It was laid over other blocks, or has lost most of its rows, so a compaction would rewrite it. */
  loose?: boolean;
}

export interface Partitioning {
  name: string;
  replicates: boolean;
  cuts: Cuts | CurveCuts;
  blockBytes: number;
  blockRows: number | null;
  time?: Timing;
}

export interface Commit {
  /** In ISO 8601, and later than that of the version before. */
  time: string;
  operation: 'index' | 'append' | 'delete' | 'compact' | 'restore';
  /** Rows that came and went. Those that were only rewritten do not count. */
  added: number;
  removed: number;
  batchId?: string;
}

/** What takes the place of a manifest when its version is freed. Of format 1, not all may be known. */
export interface Tombstone extends Pick<Manifest, 'format' | 'formatVersion' | 'version' | 'writer'> {
  freed: true;
  rows?: number;
  commit: Partial<Commit>;
}

export type VersionRecord = Manifest | Tombstone;

export interface Manifest {
  format: 'geoshard';
  formatVersion: number;
  /** The oldest format version whose writers may change the dataset. */
  writerVersion: number;
  /** The number of this commit, from 1. */
  version: number;
  /** Names the write that made this commit. */
  writer: string;
  /** Absent from format 1. */
  commit?: Commit;
  /** The version whose index gave out `_row` 0, unless that was of format 1. Versions that differ in it share no rows. */
  origin?: number;
  /** How new blocks are written. Default: plain. */
  pages?: PageForm;
  /** The attributes. */
  schema: Field[];
  crs: Crs | null;
  /** What the source called its geometry, if that was a single column. */
  geometryName?: string;
  partitioner: Partitioning;
  nextRow: number;
  batches: string[];
  /** A digest of the input of each batch, by its id. A batch need not have one. */
  batchDigests?: Record<string, string>;
  /** The rows that each batch added. */
  batchRows?: Record<string, RowRange>;
  statistics: string[];
  blocks: BlockEntry[];
  replicas: BlockEntry[];
}

/** The columns that a reader can ask a block for. */
export function storedFields(schema: readonly Field[]): Field[] {
  return [...schema, GEOMETRY, ROW];
}

export const entriesOf = ({ blocks, replicas }: Pick<Manifest, 'blocks' | 'replicas'>): BlockEntry[] =>
  blocks.concat(replicas);

export const rowsIn = ({ blocks }: Pick<Manifest, 'blocks'>): number =>
  blocks.reduce((total, { rows }) => total + rows, 0);

export function filesOf(manifest: Manifest): Set<string> {
  return new Set([...manifest.statistics, ...entriesOf(manifest).map(({ file }) => file)]);
}

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
const isText = (value: unknown): boolean => typeof value === 'string';
const isSide = (value: unknown): boolean => value === null || Number.isFinite(value);

const isPageForm = (form?: PageForm): boolean => form === undefined || PAGE_FORMS.includes(form);
const isRange = (range: unknown): boolean => isList(range, Number.isSafeInteger, 2);

function isRecord(record: unknown, test: (value: unknown) => boolean): boolean {
  return record === undefined || (record instanceof Object && Object.values(record).every(test));
}

/** One that is not `whole` may lack any key. */
function isCommit(commit: Commit, whole: boolean): boolean {
  const has = (value: unknown, test: (value: never) => boolean): boolean =>
    value === undefined ? !whole : test(value as never);
  return (
    commit instanceof Object &&
    has(commit.time, (time) => isText(time) && !Number.isNaN(Date.parse(time))) &&
    has(commit.operation, isText) &&
    has(commit.added, isCount) &&
    has(commit.removed, isCount) &&
    isText(commit.batchId ?? '')
  );
}

function isTiming({ column, period }: Timing, schema: Field[]): boolean {
  return (
    PERIODS.includes(period) && schema.some(({ name, type }) => name === column && /^(date|timestamp)$/.test(type))
  );
}

function isList(value: unknown, test: (item: never) => boolean, length?: number): boolean {
  return (
    Array.isArray(value) && (length === undefined || value.length === length) && value.every(test as () => boolean)
  );
}

/** No path that passes can lead out of the dataset. */
function isOwnFile(file: unknown): boolean {
  return typeof file === 'string' && /^(_replicas\/|_statistics\/)?\w[\w.-]*$/.test(file);
}

function isField(field: Field): boolean {
  const digits = [field?.precision, field?.scale].every(
    (value) => value === undefined || (isCount(value) && value <= 76),
  );
  return isText(field?.name) && (COLUMN_TYPES as readonly string[]).includes(field.type) && digits && !field.untyped;
}

function isEntry(entry: BlockEntry): boolean {
  return (
    isOwnFile(entry?.file) &&
    isCount(entry.rows) &&
    entry.rows <= LIMITS.blockBytes &&
    isCount(entry.bytes) &&
    isCount(entry.crc32) &&
    (entry.mbr === null || isList(entry.mbr, Number.isFinite, 4)) &&
    (entry.cell === null || isList(entry.cell, isSide, 4)) &&
    isList(entry.index, isCount, 3) &&
    entry.index[0] + entry.index[1] <= entry.bytes &&
    isPageForm(entry.pages) &&
    (entry.numbers === undefined || isRange(entry.numbers)) &&
    isText(entry.period ?? '')
  );
}

type Checks = Record<string, (value: never, manifest: Manifest) => boolean>;

const HEADER_CHECKS: Checks = { version: (version: number) => isCount(version) && version > 0, writer: isText };

const TOMBSTONE_CHECKS: Checks = {
  ...HEADER_CHECKS,
  rows: (rows) => isCount(rows ?? 0),
  commit: (commit) => isCommit(commit, false),
};

const CHECKS: Checks = {
  ...HEADER_CHECKS,
  writerVersion: isCount,
  commit: (commit, { formatVersion }) => (formatVersion > 1 ? isCommit(commit, true) : commit === undefined),
  origin: (origin) => isCount(origin ?? 0),
  pages: isPageForm,
  schema: (schema: Field[]) =>
    isList(schema, isField) && `${namesOf(withUniqueNames(schema))}` === `${namesOf(schema)}`,
  crs: (crs: Crs | null) =>
    crs === null || (typeof crs === 'object' && [crs.id ?? '', crs.definition ?? ''].every(isText)),
  geometryName: (name) => name === undefined || isText(name),
  partitioner: (it: Partitioning, { schema }) =>
    isText(it?.name) &&
    typeof it.replicates === 'boolean' &&
    typeof it.cuts === 'object' &&
    isCount(it.blockBytes) &&
    it.blockBytes > 0 &&
    (it.blockRows === null || (isCount(it.blockRows) && it.blockRows > 0)) &&
    (it.time === undefined || isTiming(it.time ?? {}, schema)),
  nextRow: isCount,
  batches: (batches) => isList(batches, isText),
  batchDigests: (digests) => isRecord(digests, isText),
  batchRows: (ranges) => isRecord(ranges, isRange),
  statistics: (files) => isList(files, isOwnFile),
  blocks: (blocks) => isList(blocks, isEntry),
  replicas: (blocks) => isList(blocks, isEntry),
};

export function newerFormat(label: string, version: unknown): GeoshardError {
  const known = `this release of geoshard knows format versions up to ${FORMAT_VERSION}`;
  return new GeoshardError('unsupported', `${label} needs format version ${version}, and ${known}. Upgrade geoshard.`);
}

/** Keys that it does not know are kept, and mean nothing. */
export function parseManifest(bytes: Bytes, label: string): VersionRecord {
  const damaged = (reason: string): GeoshardError =>
    new GeoshardError('corrupt', `The manifest ${label} is damaged: ${reason}. Restore it or index the data again.`);
  let manifest: Manifest;
  try {
    manifest = JSON.parse(bytes.toString());
  } catch (error) {
    throw damaged(`it is not JSON (${messageOf(error)})`);
  }
  if (manifest?.format !== 'geoshard' || !isCount(manifest.formatVersion)) throw damaged('it is not one of ours');
  if (manifest.formatVersion > FORMAT_VERSION) throw newerFormat(label, manifest.formatVersion);
  for (const [key, check] of Object.entries('freed' in manifest ? TOMBSTONE_CHECKS : CHECKS)) {
    if (!check(manifest[key as keyof Manifest] as never, manifest))
      throw damaged(`its "${key}" is missing or malformed`);
  }
  if (manifest.formatVersion === 1 && manifest.statistics?.length > 1) {
    // Each commit added one file of statistics, so the blocks of all but the first writer were appended.
    for (const entry of entriesOf(manifest))
      entry.loose = writerOf(entry.file) !== writerOf(manifest.statistics[0]) || undefined;
  }
  return manifest;
}

/** One line for each key and each block, so that people can read and compare manifests. */
export function encodeManifest(manifest: VersionRecord): Bytes {
  const given = Object.entries(manifest).filter(([, value]) => value !== undefined);
  const lines = given.map(([key, value]) => {
    const listed = (key === 'blocks' || key === 'replicas') && value.length > 0;
    const text = listed
      ? `[\n${value.map((entry: BlockEntry) => JSON.stringify(entry)).join(',\n')}\n]`
      : JSON.stringify(value);
    return `${JSON.stringify(key)}: ${text}`;
  });
  const bytes = utf8(`{\n${lines.join(',\n')}\n}\n`);
  if (bytes.length <= LIMITS.metadataBytes) return bytes;
  throw new GeoshardError(
    'unsupported',
    'The manifest would list too many blocks to be read. Use a larger --block-size.',
  );
}
