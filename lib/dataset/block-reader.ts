// Reads a block through its index section: only the pages that hold wanted rows, and no footer.

import { type Bytes, crc32 } from '../base/bytes.js';
import { BadValue, GeoshardError, messageOf } from '../base/errors.js';
import { IntList, sequence } from '../base/integers.js';
import { MB } from '../base/limits.js';
import { mapped } from '../base/mapped.js';
import { newInts } from '../base/memory.js';
import type { Box } from '../geometry/box.js';
import type { BoxTest, RTree } from '../geometry/rtree.js';
import type { ByteRange, ReadHints } from '../host/storage.js';
import { readRanges } from '../storage/files.js';
import { child, shown } from '../storage/paths.js';
import { Batch } from '../table/batch.js';
import type { Column } from '../table/column.js';
import { BINARY, type Field, findField, ROW } from '../table/schema.js';
import { codecOf, type PageForm, SNAPPY } from './compression.js';
import { decodeIndexSection, type IndexSection } from './index-section.js';
import { orRetired } from './layout.js';
import { type BlockEntry, storedFields } from './manifest.js';
import { readPage, type Values, valuesOf } from './page.js';

/** What a reader is asked for. It must give every row that passes, and may give more. */
export interface Selection {
  /** Attributes, `geometry` and `_row`, by name. */
  columns: readonly string[];
  /** Only rows whose MBR meets one of these matter. */
  windows?: readonly Box[];
  /** Only rows inside boxes that pass this test matter. */
  keep?: BoxTest;
  /** A block with an R-tree calls this once, and gives only the leaves that it returns. Other splits never call it. */
  pick?(tree: RTree, leafStarts: Uint32Array): Int32Array;
}

const READ_BYTES = 4 * MB;
const CACHE_BYTES = 64 * MB;

/** Index sections that this thread used, the latest last. Blocks never change, so none goes stale. */
const cache = new Map<string, { section: IndexSection; bytes: number }>();
let cachedBytes = 0;

/** The rows of a page that are wanted, or undefined for all. */
interface PagePlan {
  page: number;
  rows: Int32Array | undefined;
}

export class DamagedBlock extends GeoshardError {
  constructor(
    file: string,
    readonly reason: string,
    /** The page is sound, and a value in it is not. */
    readonly badValue: boolean = false,
  ) {
    const remedy = 'Run "geoshard validate" on its dataset, and restore the file or index the data again.';
    super('corrupt', `The block ${shown(file)} is damaged: ${reason}. ${remedy}`);
  }
}

export class BlockReader {
  private readonly fields: Field[];
  private readonly path: string;
  private readonly form: PageForm;
  private codec = SNAPPY;

  constructor(
    private readonly dataset: string,
    private readonly entry: Pick<BlockEntry, 'file' | 'rows' | 'bytes' | 'index' | 'pages'>,
    schema: readonly Field[],
    private readonly meter: { bytesRead: number },
    private readonly hints?: ReadHints,
  ) {
    this.fields = storedFields(schema);
    this.path = child(dataset, entry.file);
    this.form = entry.pages ?? 'plain';
  }

  /** The four sides of a page's `bbox` column, whose cells are float32. Only the validator reads them. */
  async covering(page: number): Promise<Column[]> {
    const section = await this.section();
    const rows = section.pageStarts[page + 1] - section.pageStarts[page];
    const first = page * section.columns + this.fields.length - 1;
    const bodies = await this.bodies(
      section,
      [0, 1, 2, 3].map((side) => (first + side) * 3),
    );
    const values: Values = { kind: BINARY, width: 4, encoding: 'PLAIN' };
    return bodies.map((body) => this.guarded(() => readPage(body, this.codec, rows, values, false)));
  }

  /** One batch for each page that holds wanted rows. */
  async *read(selection: Selection): AsyncGenerator<Batch> {
    const section = await this.section();
    const plans = planPages(section, selection);
    const wanted = this.fields.filter(({ name }) => selection.columns.includes(name));
    // The covering's four columns lie between `geometry` and `_row`.
    const columns = mapped(wanted, (field) => this.fields.indexOf(field) + (field === ROW ? 4 : 0));
    const spanOf = (page: number, column: number): number => (page * section.columns + column) * 3;
    for (let from = 0, to = 0; from < plans.length; from = to) {
      for (let bytes = 0; to < plans.length && bytes < READ_BYTES; to++) {
        for (const column of columns) bytes += section.spans[spanOf(plans[to].page, column) + 1];
      }
      const some = plans.slice(from, to);
      const spans: number[] = [];
      for (const column of columns) for (const { page } of some) spans.push(spanOf(page, column));
      const bodies = await this.bodies(section, spans);
      for (let i = 0; i < some.length; i++) {
        const { page, rows } = some[i];
        const length = section.pageStarts[page + 1] - section.pageStarts[page];
        yield new Batch(rows?.length ?? length, (name) => {
          const field = findField(wanted, name);
          const body = bodies[wanted.indexOf(field) * some.length + i];
          return this.guarded(() =>
            readPage(body, this.codec, length, valuesOf(field, this.form), field === ROW, rows),
          );
        });
      }
    }
  }

  /** `fresh` reads it from the file even if it is cached. */
  async section(fresh = false): Promise<IndexSection> {
    const { rows, index } = this.entry;
    if (this.form === 'zstd') this.codec = await codecOf(this.form);
    const [offset, size, checksum] = index;
    const key = `${checksum} ${this.path}`;
    let held = fresh ? undefined : cache.get(key);
    if (!held) {
      const [bytes] = await this.readRanges([[offset, offset + size]]);
      this.meter.bytesRead += bytes.length;
      held = { section: this.guarded(() => decodeIndexSection(bytes, checksum)), bytes: size + 1024 };
    }
    if (!cache.delete(key)) cachedBytes += held.bytes;
    cache.set(key, held);
    for (const [oldest, { bytes }] of cache) {
      if (cachedBytes <= CACHE_BYTES) break;
      cache.delete(oldest);
      cachedBytes -= bytes;
    }
    const { section } = held;
    if (section.rows !== rows) throw this.damaged(`it has ${section.rows} rows, and the manifest says ${rows}`);
    if (section.columns !== this.fields.length + 4) throw this.damaged("its columns are not the manifest's");
    return section;
  }

  /** The compressed pages whose spans start at the given places, checked. */
  private async bodies({ spans }: IndexSection, places: number[]): Promise<Bytes[]> {
    if (places.length === 0) return [];
    const ranges = mapped(places, (at): ByteRange => [spans[at], spans[at] + spans[at + 1]]);
    if (ranges.some(([, end]) => end > this.entry.bytes)) throw this.damaged('its index points past its end');
    const bodies = await this.readRanges(ranges);
    for (let i = 0; i < bodies.length; i++) {
      if (crc32(bodies[i]) !== spans[places[i] + 2])
        throw this.damaged(`the page at byte ${ranges[i][0]} fails its checksum`);
      this.meter.bytesRead += bodies[i].length;
    }
    return bodies;
  }

  private readRanges(ranges: ByteRange[]): Promise<Bytes[]> {
    return orRetired(this.dataset, this.entry.file, (path) => readRanges(path, ranges, this.hints), this.path);
  }

  private guarded<T>(decode: () => T): T {
    try {
      return decode();
    } catch (error) {
      throw new DamagedBlock(this.path, messageOf(error), error instanceof BadValue);
    }
  }

  private damaged(reason: string): DamagedBlock {
    return new DamagedBlock(this.path, reason);
  }
}

const [found, rows] = [new IntList(), new IntList()];

function wantedLeaves(tree: RTree, leafStarts: Uint32Array, { windows, keep, pick }: Selection): Int32Array {
  if (pick) return pick(tree, leafStarts).sort();
  found.length = 0;
  if (windows) for (const box of windows) tree.search(box[0], box[1], box[2], box[3], found);
  else if (keep) tree.walk(keep, (leaf) => found.push(leaf));
  return found.listed().sort();
}

function planPages({ tree, leafStarts, pageStarts }: IndexSection, selection: Selection): PagePlan[] {
  if (!selection.windows && !selection.keep && !selection.pick) {
    return Array.from(sequence(0, pageStarts.length - 1), (page) => ({ page, rows: undefined }));
  }
  const plans: PagePlan[] = [];
  let page = 0;
  const endPage = (): void => {
    const whole = rows.length === pageStarts[page + 1] - pageStarts[page];
    const some = whole || rows.length === 0 ? undefined : newInts(rows.length);
    some?.set(rows.listed());
    if (rows.length > 0) plans.push({ page, rows: some });
    rows.length = 0;
  };
  let last = -1;
  for (const leaf of tree ? wantedLeaves(tree, leafStarts, selection) : []) {
    if (leaf === last) continue;
    last = leaf;
    for (let row = leafStarts[leaf]; row < leafStarts[leaf + 1]; row++) {
      if (row >= pageStarts[page + 1]) endPage();
      while (row >= pageStarts[page + 1]) page++;
      rows.push(row - pageStarts[page]);
    }
  }
  endPage();
  return plans;
}
