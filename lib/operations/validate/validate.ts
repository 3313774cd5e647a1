// Checks a dataset against every invariant of docs/format.md.

import { GeoshardError, isMissing, messageOf, plural } from '../../base/errors.js';
import { code } from '../../base/modules.js';
import { RECENT_MANIFEST, REPLICAS, VERSIONS, versionFile } from '../../dataset/layout.js';
import { type Manifest, parseManifest } from '../../dataset/manifest.js';
import { readStatistics, type StatisticsFile } from '../../dataset/statistics.js';
import { currentManifest, lastVersion, readLast } from '../../dataset/versions.js';
import { warnerOf } from '../../engine/options.js';
import { Run } from '../../engine/run.js';
import { rowsOf } from '../../formats/table.js';
import { Tiling } from '../../partition/tiling.js';
import { readMetadata } from '../../storage/files.js';
import { absolute, anonymously, child } from '../../storage/paths.js';
import { splitsOf } from '../info.js';
import { checkKnown, idle, READ_OPTIONS, SOURCE_OPTIONS } from '../options.js';
import type { SourceOptions } from '../source.js';
import { sourceOf } from '../source.js';
import { type BlockCheck, type Checked, checkBlock } from './check-block.js';
import { checkHistory } from './check-history.js';
import { combine, type Digest } from './digest.js';
import { broken, type Finding, isDamage } from './findings.js';

export interface Validation {
  /** No finding is an error. */
  valid: boolean;
  /** What the manifest lists, replicas aside. */
  blocks: number;
  rows: number;
  findings: Finding[];
}

const CHECK_BLOCK = code(new URL('./check-block.js', import.meta.url), checkBlock);

async function checkRecentManifest(dataset: string): Promise<Finding[]> {
  try {
    const copy = await readMetadata(child(dataset, RECENT_MANIFEST));
    const original = versionFile(parseManifest(copy, RECENT_MANIFEST).version);
    const bytes = await readMetadata(child(dataset, original));
    if (copy.equals(bytes) || 'freed' in parseManifest(bytes, original)) return [];
    return [broken('recentManifest', RECENT_MANIFEST, `it differs from ${original}`)];
  } catch (error) {
    if (!isDamage(error)) throw error;
    // A writer that is killed just after its commit leaves no copy, and readers do without.
    const absent = isMissing(error) && messageOf(error).includes(RECENT_MANIFEST);
    return [{ ...broken('recentManifest', RECENT_MANIFEST, messageOf(error)), severity: absent ? 'warning' : 'error' }];
  }
}

function checkEntries({ blocks, replicas, partitioner }: Manifest, file: string): Finding[] {
  const entries = [...blocks, ...replicas];
  const cells = new Set(new Tiling(partitioner.cuts).cells.map((cell) => JSON.stringify(cell)));
  const seen = new Set<string>();
  return entries.flatMap(({ file: name, cell, mbr, period }, i) => {
    const wellNamed = i < blocks.length ? /^[^/]+\.parquet$/.test(name) : /^_replicas\/.+\.replica$/.test(name);
    const faults = [
      seen.has(name) && 'is listed twice',
      !wellNamed && 'has a name that its kind of block may not have',
      (partitioner.replicates && mbr ? !cells.has(JSON.stringify(cell)) : cell !== null) &&
        "has a cell that is not the partitioner's",
      !partitioner.time && period !== undefined && 'has a period, but the dataset does not go by time',
      i >= blocks.length && !partitioner.replicates && 'is a replica, but the partitioner makes none',
    ];
    seen.add(name);
    return faults.filter(Boolean).map((fault) => broken('manifest', file, `the block ${name} ${fault}`));
  });
}

async function loadStatistics(dataset: string, manifest: Manifest, findings: Finding[]): Promise<StatisticsFile> {
  const all: StatisticsFile = {};
  const before = findings.length;
  for (const file of manifest.statistics) {
    const statistics = await readStatistics(dataset, file).catch((error: unknown) => {
      if (!isDamage(error)) throw error;
      findings.push(broken('statistics', file, messageOf(error)));
    });
    Object.assign(all, statistics);
  }
  const unlisted =
    findings.length > before ? [] : [...manifest.blocks, ...manifest.replicas].filter(({ file }) => !all[file]);
  for (const { file } of unlisted) findings.push(broken('statistics', file, 'no statistics file lists it'));
  return all;
}

/** A bit for each `_row` that has been met, in pages, since there may be gaps. */
class RowNumbers {
  fault: string | undefined;
  private readonly pages = new Map<number, Uint8Array>();

  constructor(private readonly nextRow: number) {}

  add(numbers: Float64Array): void {
    for (const number of numbers) {
      const [page, bit] = [Math.floor(number / 2 ** 16), number & 0xffff];
      const bits = this.pages.get(page) ?? new Uint8Array(2 ** 13);
      if (number < 0 || number >= this.nextRow)
        this.fault ??= `a row has _row ${number}, and nextRow is ${this.nextRow}`;
      else if (bits[bit >> 3] & (1 << (bit & 7))) this.fault ??= `two rows have _row ${number}`;
      else this.pages.set(page, bits);
      bits[bit >> 3] |= 1 << (bit & 7);
    }
  }
}

/** What only all the blocks together can tell. */
function checkAcrossBlocks(manifest: Manifest, checked: Checked[], numbers: RowNumbers, file: string): Finding[] {
  const { blocks, replicas, nextRow, formatVersion } = manifest;
  const findings: Finding[] = [];
  const [expected, actual] = [new Map<string, Digest>(), new Map<string, Digest>()];
  for (const [i, { rows }] of checked.entries()) {
    // A block that cannot be read has its own finding, and would only cause more here.
    if (!rows) return [];
    const copies = i < blocks.length ? expected : actual;
    for (const [cell, digest] of rows.copies) copies.set(cell, combine(copies.get(cell), digest));
  }
  if (formatVersion === 1 && rowsOf(blocks) !== nextRow) {
    findings.push(
      broken('rowNumbers', file, `the blocks hold ${plural(rowsOf(blocks), 'row')}, and nextRow is ${nextRow}`),
    );
  } else if (numbers.fault) findings.push(broken('rowNumbers', file, numbers.fault));
  for (const cell of new Set([...expected.keys(), ...actual.keys()])) {
    const [wanted, found] = [combine(expected.get(cell)), combine(actual.get(cell))];
    if (`${wanted}` === `${found}`) continue;
    const where = replicas.find((entry) => JSON.stringify(entry.cell) === cell)?.file ?? REPLICAS;
    const fault =
      wanted[0] === found[0]
        ? 'replicas that differ from their rows'
        : `${plural(found[0], 'replica')} where ${wanted[0]} should be`;
    findings.push(broken('replicas', where, `the cell ${cell} has ${fault}`));
  }
  return findings;
}

async function checkDataset(run: Run, dataset: string, manifest: Manifest): Promise<Finding[]> {
  const { blocks, replicas, schema, crs } = manifest;
  const file = versionFile(manifest.version);
  const findings = [...(await checkRecentManifest(dataset)), ...checkEntries(manifest, file)];
  const statistics = await loadStatistics(dataset, manifest, findings);
  const common = { dataset: absolute(dataset), schema, crs, partitioning: run.share(manifest.partitioner) };
  const inputs = [...blocks, ...replicas].map(
    (entry, i): BlockCheck => ({ ...common, entry, replica: i >= blocks.length, statistics: statistics[entry.file] }),
  );
  const checked: Checked[] = [];
  const stage = { name: 'checking', code: CHECK_BLOCK, inputs, weigh: ({ entry }: BlockCheck) => entry.bytes };
  const numbers = new RowNumbers(manifest.nextRow);
  for await (const { numbers: own, ...one } of run.outputs(stage)) {
    if (own) numbers.add(own);
    checked.push(one);
  }
  return [
    ...findings,
    ...checked.flatMap((one) => one.findings),
    ...checkAcrossBlocks(manifest, checked, numbers, file),
    ...(await checkHistory(run, dataset, manifest)),
  ];
}

export interface ValidateOptions extends SourceOptions {
  /** Also list the shapes that are not valid by OGC's rules. With this, the source may be a raw one. */
  geometry?: boolean;
}

async function checkFormat(run: Run, dataset: string): Promise<Validation> {
  let manifest: Manifest;
  const last = await lastVersion(dataset);
  try {
    manifest = last > 0 ? await readLast(dataset, last) : await currentManifest(dataset);
    new Tiling(manifest.partitioner.cuts);
  } catch (error) {
    if (!(error instanceof GeoshardError) || (error.kind !== 'corrupt' && error.kind !== 'job')) throw error;
    const finding = broken('manifest', last > 0 ? versionFile(last) : VERSIONS, error.message);
    return { valid: false, blocks: 0, rows: 0, findings: [finding] };
  }
  const findings = await checkDataset(run, dataset, manifest);
  const valid = findings.every(({ severity }) => severity !== 'error');
  return { valid, blocks: manifest.blocks.length, rows: rowsOf(manifest.blocks), findings };
}

/** Reads every byte of a dataset, and lists all that is wrong with it. */
export function validate(source: string, options: ValidateOptions = {}): Promise<Validation> {
  const path = options.anonymous ? anonymously(source) : source;
  const warn = warnerOf(options);
  checkKnown(options, [...SOURCE_OPTIONS, 'geometry'], warn);
  for (const name of options.geometry ? [] : READ_OPTIONS) {
    if (options[name] !== undefined && name !== 'anonymous')
      warn(idle(name, 'without --geometry the blocks are checked as they are stored'));
  }
  return Run.of(options, async (run) => {
    const isRaw = options.geometry && (await lastVersion(path)) === 0;
    const format = isRaw ? undefined : await checkFormat(run, path);
    if (format && !(format.valid && options.geometry)) return format;
    const view = await sourceOf(run, path, options);
    const splits = await splitsOf(run, view);
    const invalid = await (await import('./check-shapes.js')).checkShapes(run, view);
    const findings = [...(format?.findings ?? []), ...invalid];
    return { valid: invalid.length === 0, blocks: splits.length, rows: rowsOf(splits), findings };
  });
}
