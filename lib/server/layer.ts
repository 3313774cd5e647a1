// A source that is being served. It follows a dataset's commits, and keeps the versions before for a while, so that whoever
// is paging through one can finish.

import { GeoshardError, messageOf } from '../base/errors.js';
import { Run } from '../engine/run.js';
import type { Input } from '../formats/open-table.js';
import type { Table } from '../formats/table.js';
import { blocksOf, lonLatRowsOf } from '../operations/lon-lat.js';
import { openUnchecked, Source } from '../operations/open.js';
import { Result } from '../operations/result.js';
import { optionsFor, type SourceLike, type SourceOptions } from '../operations/source.js';
import type { View } from '../operations/view.js';
import { uniqueName } from '../storage/paths.js';
import { TempFolder } from '../storage/scratch.js';

/** A layer's rows at one time. Plain JSON. */
export interface Snapshot {
  /** No other has it. */
  stamp: string;
  /** Blocks in lon/lat, under the layer's name. */
  table: Table;
  /** The column that `datetime` selects by. */
  time?: string;
}

/** A replaced snapshot is kept for so long, unless so many have come after it. */
const [KEPT_MILLISECONDS, MOST_KEPT] = [15 * 60_000, 16];
/** At most this share of the time goes into looking for commits. */
const LOOKING = 0.1;

export class Layer {
  /** The source's rows as they were last read, before any copy. */
  rows!: View;
  /** The newest is first. */
  private readonly kept: { snapshot: Snapshot; temp: TempFolder; replaced?: number }[] = [];
  private looking: Promise<void> | undefined;
  private nextLook = 0;
  /** The source's own table when the newest snapshot was taken. */
  private seen: Table | undefined;

  private constructor(
    readonly name: string,
    private readonly source: SourceLike,
    private readonly options: SourceOptions,
    private readonly isOwn: boolean,
  ) {}

  static async open(name: string, given: SourceLike, options: SourceOptions): Promise<Layer> {
    const isOwn = !(given instanceof Source || given instanceof Result);
    const source = isOwn ? await openUnchecked(given as Input, { ...options, toCrs: undefined }) : given;
    const layer = new Layer(name, source, optionsFor([source], options, Object.keys(options)), isOwn);
    try {
      await layer.takeSnapshot();
    } catch (error) {
      await layer.close();
      throw error;
    }
    return layer;
  }

  private async takeSnapshot(): Promise<void> {
    const { name, source, options, kept } = this;
    const temp = new TempFolder(options.tempDir);
    const seen = source instanceof Source ? source.table : undefined;
    try {
      const snapshot = await Run.of(options, async (run): Promise<Snapshot> => {
        const rows = await lonLatRowsOf(run, source, options);
        this.rows = rows;
        const table = { ...(await blocksOf(run, rows, () => temp.scratch())), name };
        const firstTime = table.reading.fields.find(({ type }) => type === 'timestamp' || type === 'date')?.name;
        return {
          stamp: uniqueName(),
          table,
          time: rows.table?.dataset?.manifest.partitioner.time?.column ?? firstTime,
        };
      });
      if (kept.length > 0) kept[0].replaced = performance.now();
      kept.unshift({ snapshot, temp });
      this.seen = seen;
    } catch (error) {
      await temp.remove();
      throw error;
    }
  }

  private async look(source: Source): Promise<void> {
    const began = performance.now();
    // A source that the caller opened stays at its version until the caller moves it.
    if (this.isOwn) await source.refresh();
    this.nextLook = performance.now() + (performance.now() - began) / LOOKING;
    if (source.table !== this.seen) await this.takeSnapshot();
    const stale = this.kept.findIndex(
      ({ replaced = began }, i) => i > MOST_KEPT || began - replaced > KEPT_MILLISECONDS,
    );
    for (const { temp } of stale < 0 ? [] : this.kept.splice(stale)) await temp.remove();
  }

  async newest(): Promise<Snapshot> {
    const { source, options } = this;
    if (source instanceof Source && source.table?.dataset && options.asOf === undefined) {
      if (performance.now() >= this.nextLook) {
        this.looking ??= this.look(source).finally(() => {
          this.looking = undefined;
        });
      }
      // Whatever its kind, the failure is not that of the request which happened to meet it.
      await this.looking?.catch((error) => Promise.reject(new GeoshardError('io', messageOf(error))));
    }
    return this.kept[0].snapshot;
  }

  find(stamp: string): Snapshot | undefined {
    return this.kept.find(({ snapshot }) => snapshot.stamp === stamp)?.snapshot;
  }

  async close(): Promise<void> {
    await this.looking?.catch(() => undefined);
    for (const { temp } of this.kept.splice(0)) await temp.remove();
    if (this.isOwn) await (this.source as Source).close();
  }
}
