// One change to a dataset. There is no lock: tasks write to the staging folder, the driver publishes their blocks,
// and creating the next manifest, which only one writer can do, is the commit.
import { host } from '#host';
import { type Bytes, utf8 } from '../base/bytes.js';
import { GeoshardError, isMissing, messageOf } from '../base/errors.js';
import type { Entry, Storage } from '../host/storage.js';
import { mapAtOnce } from '../storage/at-once.js';
import { storageOf } from '../storage/files.js';
import { absolute, child, isUrl, shown, uniqueName } from '../storage/paths.js';
import { clearScratch, type Scratch, scratchFile } from '../storage/scratch.js';
import type { StagedBlock } from './block-writer.js';
import { timeOf, withBatchRows } from './history.js';
import * as layout from './layout.js';
import {
  type BlockEntry,
  type Commit,
  encodeManifest,
  entriesOf,
  FORMAT_VERSION,
  type Manifest,
  newerFormat,
} from './manifest.js';
import { replaceManifest, tidy } from './retention.js';
import { encodeStatistics, type StatisticsFile, statisticsOf } from './statistics.js';
import { currentManifest, hasVersion, lastVersion, readLast, readRecord } from './versions.js';

/** What a manifest says, apart from the blocks that its commit adds. Those that it keeps are of the version before. */
export type Contents = Omit<
  Manifest,
  'format' | 'formatVersion' | 'writerVersion' | 'version' | 'writer' | 'commit' | 'statistics'
>;

/** Another writer has committed the version that this one meant to. */
export class Overtaken extends GeoshardError {
  constructor(dataset: string) {
    super('conflict', `Another writer changed ${shown(dataset)} first, so nothing was stored. Run the command again.`);
  }
}

const OWN_FOLDERS = [layout.STAGING, layout.REPLICAS, layout.STATISTICS, layout.VERSIONS];

export function checkWritable(dataset: string, manifest: Manifest): void {
  if (manifest.writerVersion > FORMAT_VERSION) throw newerFormat(`Changing ${shown(dataset)}`, manifest.writerVersion);
}

/** A new dataset may go where there is nothing, or nothing but what an unfinished load left. */
async function checkVacant(dataset: string): Promise<void> {
  const storage = storageOf(dataset);
  const found = await storage.stat(dataset);
  if (!found) return;
  if (found.folder) {
    const folders = (await storage.list(dataset)).filter(({ folder }) => folder);
    const files = await layout.listFiles(dataset);
    const begun = folders.some(({ name }) => name === layout.VERSIONS);
    const isOurs = ({ name }: Entry): boolean => begun && layout.intendedVersion(name) !== undefined;
    if (folders.every(({ name }) => OWN_FOLDERS.includes(name)) && files.every(isOurs)) return;
  }
  const remedy = 'Only a dataset is ever replaced, so choose another path.';
  throw new GeoshardError('input', `${shown(dataset)} exists and is not a dataset. ${remedy}`);
}

export class Transaction {
  readonly scratch: Scratch;
  private readonly dataset: string;
  private readonly storage: Storage;
  private readonly writer: string;
  private readonly staged: StagedBlock[] = [];
  private readonly published: string[] = [];
  private readonly unsynced: string[] = [];
  private synced: Promise<unknown> = Promise.resolve();
  private madeFolder: string | undefined;
  /** The manifest has been created, or may have been, so its blocks must stay. */
  private committing = false;

  private constructor(
    private readonly label: string,
    readonly version: number,
    /** The version before, unless there is none or it is damaged. */
    readonly base?: Manifest,
  ) {
    this.dataset = absolute(label);
    this.storage = storageOf(label);
    this.writer = layout.writerName(version, uniqueName());
    this.scratch = { folder: child(this.dataset, layout.STAGING), prefix: `${this.writer}-` };
  }

  /** Begins a new dataset, or one that replaces what is there, which it also gives. */
  static async create(dataset: string, overwrite: boolean): Promise<[Transaction, (Manifest | 'damaged')?]> {
    const last = await lastVersion(dataset);
    if (last === 0) {
      await checkVacant(dataset);
      return [new Transaction(dataset, 1)];
    }
    if (!overwrite) {
      throw new GeoshardError('input', `The dataset ${shown(dataset)} exists. Pass --overwrite to replace it.`);
    }
    // A damaged manifest is a good reason to overwrite, but only if the folder is plainly ours.
    const old = await readLast(dataset, last).catch(async (error: GeoshardError): Promise<undefined> => {
      const ours = (await layout.listFiles(dataset)).some(({ name }) => layout.intendedVersion(name) !== undefined);
      if (error.kind !== 'corrupt' || !ours) throw error;
    });
    if (old) checkWritable(dataset, old);
    return [new Transaction(dataset, (old?.version ?? last) + 1, old), old ?? 'damaged'];
  }

  /** Begins a change to the current version, which it also gives. */
  static async update(dataset: string): Promise<[Transaction, Manifest]> {
    const current = await currentManifest(dataset);
    checkWritable(dataset, current);
    const manifest = await withBatchRows(dataset, current);
    return [new Transaction(dataset, manifest.version + 1, manifest), manifest];
  }

  /** Runs the work, which should end in `commit`. If it fails, the dataset is left as it was. */
  async attempt<T>(warn: (message: string) => void, work: () => Promise<T>): Promise<T> {
    try {
      this.madeFolder = await this.storage.makeFolder(this.path(layout.VERSIONS));
      await this.storage.makeFolder(this.scratch.folder);
      await this.rehearse(warn);
      return await work();
    } catch (error) {
      // The winner of a race sweeps the loser's files away, and stores differ in how they report that.
      const mayBeSwept =
        error instanceof GeoshardError && /^(io|corrupt|conflict)$/.test(error.kind) && !this.committing;
      const overtaken = mayBeSwept && (await hasVersion(this.dataset, this.version).catch(() => false));
      await this.abandon().catch(() => undefined);
      throw overtaken ? new Overtaken(this.label) : error;
    }
  }

  /** Creates a file as the commit will, so that a storage that cannot is found out before the work. */
  private async rehearse(warn: (message: string) => void): Promise<void> {
    const path = scratchFile(this.scratch);
    const create = (): Promise<boolean> =>
      this.storage.create(path, utf8(this.writer)).catch((error: GeoshardError) => {
        if (error.kind !== 'unsupported') throw error;
        const remedy = 'Write the dataset elsewhere and copy it there: it can be read from anywhere.';
        throw new GeoshardError('unsupported', `Cannot commit to ${shown(this.label)}. ${error.message} ${remedy}`);
      });
    await create();
    if (isUrl(path) && (await create())) {
      warn(`The store of ${shown(this.label)} ignores If-None-Match, so two writers at once could lose rows.`);
    }
    await this.storage.remove(path);
  }

  /** Takes a block that a task wrote, and starts making it durable while other tasks run. */
  add(block: StagedBlock): void {
    this.staged.push(block);
    this.unsynced.push(block.file);
    this.synced = this.synced.then(() => mapAtOnce(this.unsynced.splice(0), (file) => this.storage.sync(file)));
    this.synced.catch(() => undefined);
  }

  /** Commits the contents with the added blocks. Trouble in tidying up afterwards is only a warning. */
  async commit(contents: Contents, facts: Omit<Commit, 'time'>, warn: (message: string) => void): Promise<Manifest> {
    await this.synced;
    if (await hasVersion(this.dataset, this.version)) throw new Overtaken(this.label);
    const manifest = await this.publish(contents, facts);
    const bytes = encodeManifest(manifest);
    await this.createVersion(bytes);
    const untidy = (error: unknown): void =>
      warn(`The dataset is committed, but not tidied up. ${messageOf(error)} Run "geoshard vacuum" on it.`);
    try {
      // The old version's blocks must stay until the new one would survive a power cut.
      await this.storage.sync(this.path(layout.VERSIONS));
      await replaceManifest(this.path(layout.RECENT_MANIFEST), bytes).catch(untidy);
      await tidy(this.dataset, manifest);
    } catch (error) {
      untidy(error);
    }
    return manifest;
  }

  /**
   * A creation can take effect and be reported as failed: NFS and S3 send a request again if its answer is lost, and
   * then find the file there. So after a failure, the manifest itself says who committed.
   */
  private async createVersion(bytes: Bytes): Promise<void> {
    this.committing = true;
    let failure: unknown;
    const created = await this.storage.create(this.path(layout.versionFile(this.version)), bytes).catch((error) => {
      failure = error;
    });
    if (created) return;
    const found = await readRecord(this.dataset, this.version).catch((error: unknown) => {
      if (failure && isMissing(error)) return undefined;
      const doubt = `There is no telling whether ${shown(this.label)} was changed.`;
      const remedy = 'See "geoshard info" before running the command again, unless it has a batch id.';
      throw new GeoshardError('io', `${messageOf(failure ?? error)} ${doubt} ${remedy}`);
    });
    this.committing = found?.writer === this.writer;
    if (!this.committing) throw found ? new Overtaken(this.label) : failure;
  }

  /** The files of statistics that stay, and what must be copied from the others. None may tell of a block that has gone. */
  private async keptStatistics(
    contents: Contents,
    operation: Commit['operation'],
  ): Promise<[string[], StatisticsFile]> {
    const { base } = this;
    const kept = entriesOf(contents);
    if (!base || kept.length === 0) return [[], {}];
    if (operation === 'append' && kept.length === entriesOf(base).length) return [base.statistics, {}];
    const all = await statisticsOf(this.dataset, base);
    return [[], Object.fromEntries(kept.map(({ file }) => [file, all[file]]))];
  }

  private async publish(contents: Contents, facts: Omit<Commit, 'time'>): Promise<Manifest> {
    const { storage, writer, version, base } = this;
    // Clocks differ from machine to machine, and a search by time needs the versions in order.
    const time = new Date(Math.max(Date.now(), (base && timeOf(base) + 1) || 0)).toISOString();
    const header = {
      format: 'geoshard',
      formatVersion: FORMAT_VERSION,
      writerVersion: FORMAT_VERSION,
      version,
      writer,
      commit: { time, ...facts },
    } as const;
    const [files, statistics] = await this.keptStatistics(contents, facts.operation);
    const { blocks, replicas, ...rest } = contents;
    const lists = { statistics: [...files], blocks: [...blocks], replicas: [...replicas] };
    const manifest: Manifest = { ...header, ...rest, ...header, ...lists };
    // Cuts pass through rows, which may be among those removed, and only replicas need them.
    if (facts.removed > 0 && facts.operation !== 'index' && !rest.partitioner.replicates)
      manifest.partitioner = { ...rest.partitioner, cuts: null };
    const moves = this.staged.map(({ file, replica, statistics: own, ...described }) => {
      const list = replica ? manifest.replicas : manifest.blocks;
      const entry: BlockEntry = { file: layout.blockFile(list.length, writer, replica), ...described };
      list.push(entry);
      statistics[entry.file] = own;
      this.published.push(this.path(entry.file));
      return [file, this.path(entry.file)];
    });
    const folders = [layout.STATISTICS, ...(manifest.replicas.length > 0 ? [layout.REPLICAS] : [])];
    for (const folder of [layout.VERSIONS, ...folders]) await storage.makeFolder(this.path(folder));
    manifest.statistics.push(layout.statisticsFile(writer));
    const sideFile = this.path(layout.statisticsFile(writer));
    this.published.push(sideFile);
    await storage.write(sideFile, [encodeStatistics(statistics)]);
    await mapAtOnce(moves, ([from, to]) => storage.move(from, to));
    const parent = this.madeFolder && !isUrl(this.dataset) ? [host.path.dirname(this.madeFolder)] : [];
    const durable = [sideFile, this.dataset, ...parent, ...folders.map((folder) => this.path(folder))];
    await mapAtOnce(durable, (path) => storage.sync(path));
    return manifest;
  }

  async abandon(): Promise<void> {
    await this.synced.catch(() => undefined);
    await clearScratch(this.scratch);
    if (this.committing) return;
    const taken = await hasVersion(this.dataset, this.version);
    await mapAtOnce(this.published, (path) => this.storage.remove(path));
    if (this.version > 1 || taken || (await layout.listFiles(this.dataset)).length > 0) return;
    for (const folder of OWN_FOLDERS) await this.storage.removeFolder(this.path(folder));
    for (
      let folder = this.dataset;
      this.madeFolder && folder.startsWith(this.madeFolder);
      folder = host.path.dirname(folder)
    ) {
      await this.storage.removeFolder(folder);
    }
  }

  private path(file: string): string {
    return child(this.dataset, file);
  }
}
