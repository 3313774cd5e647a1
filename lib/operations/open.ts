import { GeoshardError } from '../base/errors.js';
import { currentManifest } from '../dataset/versions.js';
import { warnerOf } from '../engine/options.js';
import { type Input, type Located, locate, openTable } from '../formats/open-table.js';
import type { Table } from '../formats/table.js';
import { TempFolder } from '../storage/scratch.js';
import { type Info, info } from './info.js';
import { checkKnown, checkReadOptions } from './options.js';
import { query, SCAN_OPTIONS, type ScanOptions } from './query.js';
import type { Result } from './result.js';
import { OpenSource, openerOf, type SourceOptions } from './source.js';
import { viewOfTable } from './view.js';

/** A source that stays open: one version of a dataset, or raw files whose layout has been detected. */
export class Source extends OpenSource {
  private readonly temp: TempFolder;

  /** @internal */
  constructor(located: Located, table: Table, options: SourceOptions, temp: TempFolder) {
    super(located, table, options);
    this.temp = temp;
  }

  /** Its rows, or those that the options select. Any number of scans may run at once. */
  scan(options: ScanOptions = {}): Result {
    return query(this, options);
  }

  info(): Promise<Info> {
    return info(this);
  }

  /** Moves to the newest version of a dataset, and says whether that is another. Scans that are running go on as they were. */
  async refresh(): Promise<boolean> {
    const { located, table } = this;
    if (!table) throw new GeoshardError('usage', 'The source has been closed.');
    if (!('manifest' in located))
      throw new GeoshardError('usage', `${table.name} is no dataset, so it has no versions.`);
    const newest = { ...located, manifest: await currentManifest(located.path) };
    const options = { ...this.options, asOf: undefined };
    const opened = await openTable(newest, options, openerOf(this.temp, options));
    // It may have been closed meanwhile, or moved further by another call.
    const version = this.table?.dataset?.manifest.version ?? Infinity;
    if (newest.manifest.version <= version) return false;
    Object.assign(this, { located: newest, options, table: opened });
    return true;
  }

  /** Removes any temporary copy of the input. */
  async close(): Promise<void> {
    this.table = undefined;
    await this.temp.remove();
  }
}

/** For one of several sources, of which only some may heed the reading options. */
export async function openUnchecked(source: Input, options: SourceOptions): Promise<Source> {
  const temp = new TempFolder(options.tempDir);
  try {
    const opener = openerOf(temp, options);
    const located = await locate(source, options, opener);
    return new Source(located, await openTable(located, options, opener), options, temp);
  } catch (error) {
    await temp.remove();
    throw error;
  }
}

/** Opens any source. The options also serve as defaults for its scans. */
export async function open(source: Input, options: SourceOptions = {}): Promise<Source> {
  checkKnown(options, SCAN_OPTIONS, warnerOf(options));
  const opened = await openUnchecked(source, options);
  try {
    checkReadOptions([viewOfTable(opened.table as Table)], options, warnerOf(options));
    return opened;
  } catch (error) {
    await opened.close();
    throw error;
  }
}
