import { host } from '#host';
import { checkWhole, GeoshardError, oneOf } from '../base/errors.js';
import { MB } from '../base/limits.js';
import { breathe, breathing } from '../base/turns.js';
import type { StagedBlock } from '../dataset/block-writer.js';
import type { Manifest } from '../dataset/manifest.js';
import { findManifest } from '../dataset/versions.js';
import { type Crs, crsName, parseCrs, sameCrs } from '../geometry/crs.js';
import { storageOf } from '../storage/files.js';
import { absolute, anonymously, nameOf, shown } from '../storage/paths.js';
import { type Scratch, scratchFile } from '../storage/scratch.js';
import { type Field, findField, hasField, withUniqueNames } from '../table/schema.js';
import { namedGeometry, withTypes } from './column-options.js';
import { planDataset } from './dataset.js';
import type { Features } from './features.js';
import type { SniffedFile } from './input-files.js';
import type { InputFile, Plan, PlanContext, ReadOptions, Split } from './input-format.js';
import {
  DATASET,
  FEATURES,
  type FormatEntry,
  formatChooser,
  isMaster,
  loadFormat,
  withoutCompanions,
} from './registry.js';
import { inCrs, type NumberedSplit, type Table, unplaced } from './table.js';

/** What opening a source needs from whoever will close it. */
export interface Opener {
  scratch(): Promise<Scratch>;
  warn(message: string): void;
  readonly signal?: AbortSignal;
}

/** Small enough that every thread gets several, large enough that a task's fixed cost does not show. */
function splitBytesFor(files: readonly InputFile[]): number {
  const total = files.reduce((bytes, { size }) => bytes + size, 0);
  return Math.max(MB, Math.min(16 * MB, Math.ceil(total / 32)));
}

/** The CRS that a source names, or else the one that the user does. */
export function crsOf(name: string, own: Crs | null | undefined, { crs }: ReadOptions, opener: Opener): Crs | null {
  const given = crs === undefined ? null : parseCrs(crs);
  if (!own || !given) return own ?? given;
  // A definition that the user gives completes a bare code.
  if (own.id && own.id === given.id) return { ...given, ...own };
  if (!sameCrs(own, given)) {
    opener.warn(`${name} says that its CRS is ${crsName(own)}, so --crs ${crsName(given)} is not used for it.`);
  }
  return own;
}

/** Numbers the splits' rows if the format knows how many there are, and none can turn out to be left out. */
function countedSplits(splits: Split[], skipBadRows: boolean): NumberedSplit[] | undefined {
  if (skipBadRows || splits.some(({ rows }) => rows === undefined)) return undefined;
  let end = 0;
  return splits.map((split) => {
    end += split.rows as number;
    return { ...split, firstRow: end - (split.rows as number) };
  });
}

function tableOfPlan(name: string, entry: FormatEntry, plan: Plan, options: ReadOptions, opener: Opener): Table {
  const stored = withUniqueNames(plan.fields);
  const skipBadRows = oneOf('value of --on-error', options.onError ?? 'fail', ['fail', 'skip']) === 'skip';
  const numbered = entry === DATASET;
  const homes = plan.splits.filter(({ replica }) => !replica);
  const counted = numbered ? homes : countedSplits(homes, skipBadRows);
  const fields = withTypes(stored, options.types);
  const table: Table = {
    name,
    formatName: entry.name,
    reading: {
      format: entry.code,
      stored,
      fields,
      settings: plan.settings,
      skipBadRows,
      numbered,
      spatial: !plan.noGeometry,
    },
    crs: crsOf(name, plan.crs, options, opener),
    unit: 'row',
    splits: counted ?? homes,
    replicas: plan.splits.filter(({ replica }) => replica),
    blocks: plan.splits.length,
    inputs: plan.inputs ?? [],
    counted: counted !== undefined,
    surveyed: numbered,
    noGeometry: plan.noGeometry,
    geometryName: plan.geometryName,
    detected: plan.detected,
  };
  return inCrs(entry.findsGeometry ? table : withGeometryOf(table, options), options.toCrs, options.wrapLongitudes);
}

/** The table with the geometry that the options name, if it has those columns. Its own CRS and index say nothing of that. */
function withGeometryOf(table: Table, options: ReadOptions): Table {
  const { reading } = table;
  const names = namedGeometry(options);
  if (!names?.every((name) => hasField(reading.fields, name))) return table;
  const geometryFrom = names.map((name) => findField(reading.fields, name).name);
  const crs = options.crs === undefined ? null : parseCrs(options.crs);
  const geometryName = geometryFrom.length === 1 ? geometryFrom[0] : undefined;
  return unplaced({
    ...table,
    crs,
    geometryName,
    noGeometry: undefined,
    reading: { ...reading, geometryFrom, spatial: true },
  });
}

/** Blocks in a scratch folder, which no manifest names. */
export function tableOfStaged({ folder }: Scratch, staged: StagedBlock[], schema: Field[], opener: Opener): Table {
  const blocks = staged
    .filter(({ replica }) => !replica)
    .map((block) => ({ ...block, file: nameOf(block.file), statistics: [] }));
  const plan = planDataset(folder, { schema, crs: null, blocks, replicas: [], version: 0 });
  return tableOfPlan('temporary blocks', DATASET, plan, {}, opener);
}

export function tableOfDataset(path: string, manifest: Manifest, options: ReadOptions, opener: Opener): Table {
  const table = tableOfPlan(shown(path), DATASET, planDataset(path, manifest), options, opener);
  return { ...table, inputs: [absolute(path)], dataset: { path: absolute(path), manifest } };
}

function planContextOf(options: ReadOptions, opener: Opener): PlanContext {
  return {
    options,
    splitBytes: 0,
    warn: (message) => opener.warn(message),
    breathe: () => breathe(opener.signal),
    async spool(label, chunks) {
      const path = scratchFile(await opener.scratch());
      const { signal } = opener;
      await storageOf(path).write(path, breathing(host.abortable(chunks, signal), signal));
      return { path, label, size: (await storageOf(path).stat(path))?.size ?? 0 };
    },
  };
}

async function planFiles(
  name: string,
  entry: FormatEntry,
  files: InputFile[],
  context: PlanContext,
  opener: Opener,
): Promise<Table> {
  const format = await loadFormat(entry.code);
  const splitBytes = context.options.splitSize ?? splitBytesFor(files);
  const plan = await format.plan(files, { ...context, splitBytes });
  return { ...tableOfPlan(name, entry, plan, context.options, opener), unit: format.unit ?? 'line' };
}

async function openFiles({ name, files: found, paths }: Files, options: ReadOptions, opener: Opener): Promise<Table> {
  const { asUtf8 } = await import('./input-files.js');
  const context = planContextOf(options, opener);
  const formatOf = await formatChooser(options);
  const { confirmFormat } = await import('./other-kinds.js');
  const entries: FormatEntry[] = [];
  for (const file of found) {
    const entry = formatOf(file.label, file.head);
    const chosen = options.inputFormat !== undefined || entry.code.foreign;
    entries.push(chosen ? entry : await confirmFormat(file, entry, found.length > 1));
  }
  const odd = entries.findIndex((entry) => entry !== entries[0]);
  if (odd >= 0) {
    const mix = `${found[0].label} is ${entries[0].name} but ${found[odd].label} is ${entries[odd].name}`;
    throw new GeoshardError('input', `${mix}. Choose files of one format with a glob, or name it with --input-format.`);
  }
  const { text } = await loadFormat(entries[0].code);
  const files: InputFile[] = [];
  for (const file of found) files.push(text ? await asUtf8(file, context) : file);
  const table = await planFiles(name, entries[0], files, context, opener);
  return { ...table, inputs: [...paths, ...table.inputs] };
}

/** A dataset, a file, a folder, a glob, a URL or `-`; several files; or GeoJSON Features or plain records. */
export type Input = string | readonly string[] | Features;

export function isPaths(input: Input): input is readonly string[] {
  return Array.isArray(input) && input.length > 0 && input.every((path) => typeof path === 'string');
}

interface Files {
  name: string;
  files: SniffedFile[];
  paths: string[];
}

/** A source that has been found, and copied if it could be read only once. It can be opened with any options. */
export type Located = { path: string; manifest: Manifest } | Files | { features: InputFile };

/** Read again, these would seem to have no rows. */
const drained = new WeakSet<object>();

export async function locate(input: Input, options: ReadOptions, opener: Opener): Promise<Located> {
  if (typeof input === 'string') return locate([input], options, opener);
  if (isPaths(input)) {
    const given = options.anonymous ? input.map(anonymously) : input;
    const manifest = given.length === 1 ? await findManifest(given[0]) : undefined;
    if (manifest) return { path: given[0], manifest };
    const [found, paths] = await (await import('./input-files.js')).findFiles(given, planContextOf(options, opener));
    const files = withoutCompanions(found).filter(({ size }) => size > 0);
    const name =
      files.length === 1 && !isMaster(nameOf(files[0].label), options) ? files[0].label : given.map(shown).join(', ');
    if (files.length === 0) throw new GeoshardError('input', `${name} is empty.`);
    return { name, files, paths };
  }
  if (!(Symbol.iterator in Object(input) || Symbol.asyncIterator in Object(input))) {
    throw new GeoshardError(
      'usage',
      'A source is a path, a list of paths, an iterable of Features, or what open() gave.',
    );
  }
  if (drained.has(input))
    throw new GeoshardError('usage', 'The rows of an iterator or a stream can be read only once.');
  if ('next' in input || 'pipe' in input) drained.add(input);
  const { spoolFeatures } = await import('./features.js');
  return { features: await spoolFeatures(input, planContextOf(options, opener)) };
}

/** Opens a dataset, raw files of one format, or features. */
export async function openTable(source: Located, options: ReadOptions, opener: Opener): Promise<Table> {
  checkWhole('The split size', options.splitSize, 1);
  if ('manifest' in source) {
    const { path, manifest } = source;
    if (options.asOf === undefined) return tableOfDataset(path, manifest, options, opener);
    const { manifestAsOf } = await import('../dataset/history.js');
    return tableOfDataset(path, await manifestAsOf(path, manifest, options.asOf), options, opener);
  }
  if ('files' in source) return openFiles(source, options, opener);
  const { features } = source;
  return planFiles(features.label, FEATURES, [features], planContextOf(options, opener), opener);
}
