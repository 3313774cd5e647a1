// `geoshard/web`: the public API in a browser. It reads datasets with Node's reader, pruning and filters, but calls them
// itself, since plans and their engine would not fit a page. scripts/bundle-web.js keeps only the code that this reaches.
import { host } from '#host';
import { checkWhole, GeoshardError, quoted } from './base/errors.js';
import { breathe } from './base/turns.js';
import { BlockReader, type Selection } from './dataset/block-reader.js';
import { type BlockEntry, entriesOf, type Manifest, rowsIn, storedFields } from './dataset/manifest.js';
import { type StatisticsFile, statisticsOf } from './dataset/statistics.js';
import { explainMissing, manifestIn, readVersion } from './dataset/versions.js';
import { rowsReported, summariser } from './exec/scan.js';
import { boundOf, findNearest } from './exec/sort.js';
import { TopK } from './exec/top-k.js';
import { evaluate, rowsPassing } from './expr/evaluate.js';
import { and, call, column, columnsIn, condition, type Expr, type Summary } from './expr/expr.js';
import { ready } from './expr/functions.js';
import { holdsOfAll, prunerOf, windowsOf } from './expr/prune.js';
import { bindWhere } from './expr/where/bind.js';
import { parseWhere, type Syntax } from './expr/where/parser.js';
import { extentOfSplits } from './formats/table.js';
import type { Box } from './geometry/box.js';
import { type Crs, fitsLonLat, isGeographic } from './geometry/crs.js';
import { type MetricSpec, metricOf } from './geometry/metric.js';
import type { ReadHints } from './host/storage.js';
import { scratch } from './kernels/workspace.js';
import { checkPoint, metricOfCrs, parseDistance } from './operations/measure.js';
import { refuseUnknown } from './operations/options.js';
import { windowsOfBox } from './operations/query.js';
import { chooseColumns } from './operations/view.js';
import { shown } from './storage/paths.js';
import type { Batch } from './table/batch.js';
import { NULL } from './table/column.js';
import type { Feature, FeatureOptions } from './table/feature.js';
import { featureMaker } from './table/features.js';
import { type ColumnType, DOUBLE, type Field, freeName, GEOMETRY, namesOf, ROW } from './table/schema.js';

export type { ErrorKind } from './base/errors.js';
export type { Box, ColumnType, Crs, Dataset, Feature, Rows };
export { GeoshardError };

export interface OpenOptions {
  /** The number of a version. Default: the current one. */
  asOf?: number;
  /** It aborts the opening, and not later scans. */
  signal?: AbortSignal;
  /** Default: the console. */
  onWarning?: (message: string) => void;
}

export interface RowOptions extends FeatureOptions {
  /** A simple condition, such as `population > 1e6 AND name LIKE 'W%'`. */
  where?: string;
  /** Only these columns, in this order. `geometry` and `_row` are columns too. */
  columns?: readonly string[];
  signal?: AbortSignal;
}

export interface ScanOptions extends RowOptions {
  /** On lon/lat data, a box whose xmin is above its xmax crosses the antimeridian. */
  bbox?: readonly [xmin: number, ymin: number, xmax: number, ymax: number];
  /** At most this many rows. */
  limit?: number;
}

export type CountOptions = Pick<ScanOptions, 'bbox' | 'where' | 'signal'>;

export interface KnnOptions extends RowOptions {
  near: readonly [x: number, y: number];
  /** How many rows. Default: 1. */
  k?: number;
  /** The greatest distance that counts, such as `500m`, `5km` or `3mi`; with `planar`, a bare number. */
  distance?: string | number;
  /** Measure in the coordinates' own units, not in metres. */
  planar?: boolean;
}

const ROW_OPTIONS = ['where', 'columns', 'int64', 'signal'];
/** So many blocks are read at once, which is as many connections as browsers open to an HTTP/1 server. */
const AT_ONCE = 6;

/** A window in one block or two takes eight requests: two to open, one for each R-tree, and these for each block's pages. */
const requestsFor = (blocks: number): number => (blocks <= 2 ? 6 / blocks - 1 : Infinity);

/** An abort ends the wait at once. Only requests for blocks are dropped too: the others are small. */
function unlessAborted<T>(work: () => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener('abort', abort);
    work()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', abort));
  });
}

/** The batches of each block in turn, while the first of the next few are on their way. */
async function* readAhead(readers: AsyncGenerator<Batch>[], atOnce: number): AsyncGenerator<Batch> {
  const firsts: Promise<IteratorResult<Batch>>[] = [];
  for (const [i, reader] of readers.entries()) {
    for (const next of readers.slice(i + firsts.length, i + atOnce)) {
      const first = next.next();
      // Its failure is thrown when its turn comes.
      first.catch(() => {});
      firsts.push(first);
    }
    const first = await (firsts.shift() as (typeof firsts)[0]);
    if (!first.done) yield first.value;
    yield* reader;
  }
}

function parseSimple(where: string): Syntax {
  try {
    return parseWhere(where);
  } catch (error) {
    if (!(error instanceof GeoshardError)) throw error;
    throw new GeoshardError(error.kind, `${error.message} A browser takes only simple conditions, not all of SQL.`);
  }
}

/** Nothing is read until the rows are asked for, and each reading reads them anew. */
class Rows implements AsyncIterable<Feature> {
  /** @internal */
  constructor(
    private readonly fields: Field[],
    private readonly options: RowOptions,
    private readonly read: (columns: string[], signal: AbortSignal) => AsyncIterable<Batch>,
    private readonly counted: () => Promise<number>,
  ) {}

  /** GeoJSON Features. Leaving the loop drops the requests that are under way. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Feature> {
    const { fields, options } = this;
    const ended = new AbortController();
    const signal = AbortSignal.any(options.signal ? [options.signal, ended.signal] : [ended.signal]);
    try {
      for await (const batch of this.read(namesOf(fields), signal)) {
        const featureOf = featureMaker(batch, fields, options);
        for (let row = 0; row < batch.length; row++) {
          signal.throwIfAborted();
          yield featureOf(row);
        }
      }
    } finally {
      ended.abort();
    }
  }

  async toArray(): Promise<Feature[]> {
    const features: Feature[] = [];
    for await (const feature of this) features.push(feature);
    return features;
  }

  count(): Promise<number> {
    return this.counted();
  }
}

/** One version of a dataset. Any number of scans may run at once. */
class Dataset {
  readonly version: number;
  readonly rows: number;
  /** The attributes. */
  readonly columns: { name: string; type: ColumnType }[];
  /** Null if no row has a place. */
  readonly extent: Box | null;
  readonly crs: Crs | null;
  private statistics: StatisticsFile | undefined;

  /** @internal */
  constructor(
    private readonly path: string,
    private readonly manifest: Manifest,
    private readonly warn: (message: string) => void,
  ) {
    this.version = manifest.version;
    this.rows = rowsIn(manifest);
    this.columns = manifest.schema.map(({ name, type }) => ({ name, type: type as ColumnType }));
    this.extent = extentOfSplits(manifest.blocks);
    this.crs = manifest.crs;
  }

  /** Its rows, or those that the options select. */
  scan(options: ScanOptions = {}): Rows {
    refuseUnknown(options, [...ROW_OPTIONS, 'bbox', 'limit']);
    checkWhole('The limit', options.limit, 0);
    return new Rows(
      this.chosen(options, []),
      options,
      (columns, signal) => this.scanned(options, columns, signal),
      () => this.counted(options),
    );
  }

  async count(options: CountOptions = {}): Promise<number> {
    refuseUnknown(options, ['bbox', 'where', 'signal']);
    return this.counted(options);
  }

  /** The `k` rows nearest to a point, nearest first, with their distances. Ties go to the lower `_row`. */
  knn(options: KnnOptions): Rows {
    refuseUnknown(options, [...ROW_OPTIONS, 'near', 'k', 'distance', 'planar']);
    checkWhole('The number of nearest rows', options.k, 1);
    const taken = new Set(this.columns.map(({ name }) => name.toLowerCase()));
    const distance = { ...DOUBLE, name: freeName('distance', taken) };
    const rows: Rows = new Rows(
      this.chosen(options, [distance]),
      options,
      (columns, signal) => this.nearest(options, distance, columns, signal),
      async () => (await rows.toArray()).length,
    );
    return rows;
  }

  private chosen({ columns }: RowOptions, added: Field[]): Field[] {
    const fields = [...this.manifest.schema, ...added, GEOMETRY];
    return columns ? chooseColumns([...fields, ROW], columns) : fields;
  }

  private isLonLat(): boolean {
    return this.crs ? isGeographic(this.crs) : fitsLonLat(this.extent);
  }

  /** The filter that the options make, and the blocks in which a row may pass it. */
  private select(
    { bbox, where, signal }: CountOptions,
    replicated = false,
  ): Promise<{ filter: Expr; blocks: BlockEntry[]; summaryOf(block: BlockEntry): Summary }> {
    const { path, manifest } = this;
    return unlessAborted(async () => {
      const terms: Expr[] = where === undefined ? [] : [bindWhere(parseSimple(where), storedFields(manifest.schema))];
      const windows = bbox && (await windowsOfBox(bbox, shown(path), () => this.isLonLat()));
      if (windows) terms.push(condition('intersects_box', [column(GEOMETRY)], { windows }));
      const filter = and(terms);
      const reading = { fields: manifest.schema, stored: manifest.schema, replicated };
      const summaryOf = await summariser({ dataset: { path, manifest }, reading }, filter, async () => {
        this.statistics ??= await statisticsOf(path, manifest);
        return this.statistics;
      });
      const mayBeTrue = prunerOf(filter);
      const blocks = replicated ? entriesOf(manifest) : manifest.blocks;
      return { filter, summaryOf, blocks: blocks.filter((block) => mayBeTrue(summaryOf(block))) };
    }, signal);
  }

  /** The rows of a block that pass the filter. */
  private async *read(
    block: BlockEntry,
    filter: Expr,
    { columns, pick }: Selection,
    hints: ReadHints,
    replicated = false,
  ): AsyncGenerator<Batch> {
    const { path, manifest } = this;
    const windows = windowsOf(filter);
    const reader = new BlockReader(path, block, manifest.schema, { bytesRead: 0 }, hints);
    try {
      for await (const batch of reader.read({ columns: [...columns, ...columnsIn(filter)], windows, pick })) {
        await breathe(hints.signal);
        const passed = rowsPassing(filter, batch, this.warn);
        yield replicated && windows ? rowsReported(block, passed, windows) : passed;
      }
    } catch (error) {
      throw await explainMissing(error, path, manifest.version, block.file);
    }
  }

  private async *scanned(options: ScanOptions, columns: string[], signal: AbortSignal): AsyncGenerator<Batch> {
    const replicated = !!options.bbox && this.manifest.replicas.length > 0;
    const { filter, blocks } = await this.select(options, replicated);
    const hints = { signal, mostRequests: requestsFor(blocks.length) };
    const readers = blocks.map((block) => this.read(block, filter, { columns }, hints, replicated));
    let left = options.limit ?? Infinity;
    if (left === 0) return;
    // The first block may well have enough.
    for await (const batch of readAhead(readers, left < (blocks[0]?.rows ?? 0) ? 1 : AT_ONCE)) {
      yield batch.length > left ? batch.filter((row) => row < left) : batch;
      left -= batch.length;
      if (left <= 0) return;
    }
  }

  /** A block whose rows all pass is not read. */
  private async counted(options: ScanOptions): Promise<number> {
    const { signal, limit = Infinity } = options;
    const { filter, blocks, summaryOf } = await this.select(options);
    const doubtful = blocks.filter((block) => !holdsOfAll(filter, summaryOf(block)));
    const readers = doubtful.map((block) => this.read(block, filter, { columns: [] }, { signal }));
    let count = rowsIn({ blocks }) - rowsIn({ blocks: doubtful });
    for await (const batch of count < limit ? readAhead(readers, AT_ONCE) : []) {
      count += batch.length;
      if (count >= limit) break;
    }
    return Math.min(count, limit);
  }

  private metricFor({ planar }: KnnOptions): MetricSpec {
    if (planar) return 1;
    if (this.crs) return metricOfCrs(this.crs, this.warn);
    if (this.isLonLat()) return 'sphere';
    const finding = `${shown(this.path)} names no CRS and is not lon/lat, so metres mean nothing`;
    throw new GeoshardError('input', `${finding}. Measure in its own units with the option planar.`);
  }

  private async *nearest(
    options: KnnOptions,
    distance: Field,
    names: string[],
    signal: AbortSignal,
  ): AsyncGenerator<Batch> {
    const { near = [], k = 1 } = options;
    const [point, metric] = [[...near, ...near] as Box, this.metricFor(options)];
    checkPoint(near, metric);
    const nearest = { point, metric, within: parseDistance(options) };
    const measure = call('distance_from', [column(GEOMETRY)], { kind: DOUBLE, settings: nearest });
    const { filter, blocks } = await this.select(options);
    await ready(measure);

    const stored = storedFields(this.manifest.schema).filter((field) => field === ROW || names.includes(field.name));
    const ranking = { fields: [...stored, distance], keys: [distance, ROW], limit: k, nearest };
    const top = new TopK(ranking.fields, ranking.keys, k);
    const columns = namesOf([...stored, GEOMETRY]);
    const surface = metricOf(metric);
    const placed = blocks.flatMap((block) => (block.mbr ? [{ block, gap: surface.gap(point, ...block.mbr) }] : []));
    const { warn } = this;
    for (const { block, gap } of placed.sort((a, b) => a.gap - b.gap)) {
      if (gap > boundOf(top, ranking)) break;
      const read = (pick: Selection['pick']): AsyncIterable<Batch> =>
        this.read(block, filter, { columns, pick }, { signal });
      async function* measured({ pick }: Partial<Selection> = {}): AsyncGenerator<Batch> {
        for await (const batch of read(pick)) {
          const distances = evaluate(measure, batch, warn);
          yield batch.with(distance.name, () => distances).filter((row) => distances.sizes[row] !== NULL);
        }
      }
      await findNearest(measured, top, ranking, point, surface);
    }
    yield top.rows();
  }
}

/** The platform resolves it as `fetch` would: against the page's base, or the worker's script. */
function resolved(url: string | URL): string {
  let href = '';
  try {
    href = new Request(url).url;
  } catch {
    // Reported below.
  }
  if (url && /^https?:/.test(href)) return href;
  const rule = 'an http:// or https:// URL with no password, or one relative to the page';
  throw new GeoshardError('usage', `A dataset is opened by ${rule}; ${quoted(shown(String(url)))} will not do.`);
}

/** Opens the dataset whose folder is at a URL. */
export async function open(url: string | URL, options: OpenOptions = {}): Promise<Dataset> {
  refuseUnknown(options, ['asOf', 'signal', 'onWarning']);
  const { asOf, signal, onWarning = host.warn } = options;
  checkWhole('The version', asOf, 1);
  const path = resolved(url);
  // If the page forbids WebAssembly, that shows here, and not as a block that cannot be decoded.
  scratch(() => {});
  const manifest = await unlessAborted(() => (asOf ? readVersion(path, asOf) : manifestIn(path, true)), signal);
  // Over HTTP, a folder that is no dataset is an error.
  return new Dataset(path, manifest as Manifest, onWarning);
}
