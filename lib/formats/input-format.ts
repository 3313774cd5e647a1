// How a source becomes rows. open-table.ts finds its files, and registry.ts tells their format. The format plans: it finds
// the columns and cuts the files into splits, which makes a Table (table.ts). Tasks then read a split each, as batches
// (read-split.ts). This file has what a format must offer for that, and output-format.ts the same for writing.
import type { Selection } from '../dataset/block-reader.js';
import type { ColumnStatistics } from '../dataset/statistics.js';
import type { Box } from '../geometry/box.js';
import type { Crs } from '../geometry/crs.js';
import type { Cell } from '../partition/partitioner.js';
import type { Batch } from '../table/batch.js';
import type { Field, Kind } from '../table/schema.js';

/** How to read a raw source. Most files need none of these. */
export interface ReadOptions {
  /** The format's name, when the extension and the first bytes do not tell. */
  inputFormat?: string;
  geometryColumn?: string;
  xy?: [x: string, y: string];
  boxColumns?: [xmin: string, ymin: string, xmax: string, ymax: string];
  /** One layer of a GeoPackage, a GPX file or a zip of Shapefiles, or one folder of KML. */
  layer?: string;
  /** What the lines of a SpatialHadoop index hold: `point`, `rect`, `wkt`, `osm` or `osm_point`. */
  shape?: string;
  delimiter?: string;
  /** False if the first line is data. */
  header?: boolean;
  /** The same as `header: false`. */
  noHeader?: boolean;
  /** Of text that has no byte order mark. Default: UTF-8. */
  encoding?: string;
  /** Column types by name, such as `{ zip: 'text', price: 'decimal(9,2)' }`. */
  types?: Record<string, string | Kind>;
  /** What stands for null in a text file. Default: `NA`, `N/A`, `#N/A`, `NULL` and `None`, but only among numbers. */
  nullValues?: readonly string[];
  /** How a text file spells dates, as in `DD.MM.YYYY HH:mm`. Those that begin with the year need none. */
  dateFormat?: string;
  /** Move longitudes from 0..360 to ±180. */
  wrapLongitudes?: boolean;
  /** The CRS of data that names none. */
  crs?: string;
  /** Reproject to this CRS while reading. */
  toCrs?: string;
  /** Whether a bad row stops the run (the default) or is left out. */
  onError?: 'fail' | 'skip';
  /** Of a dataset: the version of this number, or the one that was current at this time. */
  asOf?: number | string | Date;
  /** Read `s3://` sources without credentials. */
  anonymous?: boolean;
  /** About how many bytes of a file one task reads. */
  splitSize?: number;
  /** The paths or URLs of modules that export InputFormats and Partitioners. */
  plugins?: readonly (string | URL)[];
  /**
   * Where a CSV or Parquet file has several geometry columns, one is the rows' geometry and the others are attributes
   * of type `geometry`.
   * @internal
   */
  everyGeometry?: boolean;
}

export interface InputFile {
  /** Where to read it. A compressed file or a pipe has been copied to a plain temporary file. */
  path: string;
  /** What the user called it. */
  label: string;
  size: number;
  /**
   * Where a file that had to be copied was found.
   * @internal
   */
  origin?: string;
}

/** A part of a source that one task reads. It must be plain JSON, and a format may add keys of its own. */
export interface Split {
  file: string;
  /** The file's name in messages. Default: `file`. */
  label?: string;
  /** About how many bytes reading it takes. */
  bytes: number;
  /** Exactly how many rows it has. If every split says, they are numbered without a first pass. */
  rows?: number;
  /** A box around its geometries, which lets operations skip it; null if it has none. */
  mbr?: Box | null;
  /** Bounds on each attribute, in the plan's order, which let `--where` skip it. They need `rows`. */
  statistics?: (ColumnStatistics | null)[];
  /** The number of its first line or record in the file, if known. Otherwise it follows on from the split before. */
  line?: number;
  /** Where its first record starts in the file. */
  start?: number;
  /**
   * Its first record starts somewhere from `start` on, and the reader must guess where. The guess is checked against
   * where the split before ended, and if it was wrong the split is read again from the right place.
   */
  guessed?: boolean;
  /** Of a block of a replicating partitioner. */
  cell?: Cell | null;
  /** It holds copies of rows whose home is another block. */
  replica?: boolean;
}

/** What a format finds out about its files before any row is read. */
export interface Plan<S extends Split = Split, Settings = unknown> {
  /** The attributes. Names that clash are changed before `read` sees them, and their order is kept. */
  fields: Field[];
  crs?: Crs | null;
  splits: S[];
  /** Plain JSON for every `read`. */
  settings?: Settings;
  /** The paths of files that the format found for itself, which no output may replace. */
  inputs?: string[];
  /**
   * Given if the rows have no geometry: what to tell a user whose operation needs one.
   * @internal
   */
  noGeometry?: string;
  /**
   * What the file calls the geometry, if that is a single column.
   * @internal
   */
  geometryName?: string;
  /** What `info` should say was detected. */
  detected?: Record<string, unknown>;
}

export interface PlanContext {
  options: ReadOptions;
  /** The size that splits should have. */
  splitBytes: number;
  warn(message: string): void;
  /** A plan that reads whole files awaits this often. It throws once the run has been stopped. */
  breathe(): Promise<void>;
  /** Writes a temporary file that lasts as long as the source is open. */
  spool(label: string, chunks: AsyncIterable<Uint8Array>): Promise<InputFile>;
}

export interface ReadRequest<Settings = unknown> extends Selection {
  fields: Field[];
  settings: Settings;
}

/** Through this a reader reports on its split. */
export interface ReadContext {
  bytesRead: number;
  /** How many lines or records it has passed. */
  lines: number;
  /** For formats with guessed splits: where the first record started, and where the next split's must. */
  began?: number;
  ended?: number;
  /** Reports a bad row, by its line or record within the split, from 0. It throws unless bad rows are skipped. */
  reject(line: number, reason: string, text: string): void;
  /** Says something once, however many splits say it. */
  warn(message: string): void;
}

/** An InputFormat as the engine runs it, and as the built-in ones are written: it gives whole batches. */
export interface BatchFormat<S extends Split = Split, Settings = unknown> {
  /** What messages call a row's place in the file. Default: `line`. */
  unit?: string;
  /** The files are text, and are turned into UTF-8 before `plan` sees them. */
  text?: boolean;
  plan(files: InputFile[], context: PlanContext): Promise<Plan<S, Settings>>;
  /** Gives the split's rows in order. A batch has the requested attributes and `geometry`. */
  read(split: S, request: ReadRequest<Settings>, context: ReadContext): AsyncIterable<Batch>;
  /** Small splits, spread through this one, that hold about a `share` of it. Without this, sampling reads it all. */
  probes?(split: S, share: number): S[];
  /** Where splits' MBRs are loose: of those that meet the windows, the ones that may really have a row that does. */
  pruneSplits?(
    splits: S[],
    windows: Box[],
    settings: Settings,
    context: ReadContext & Pick<PlanContext, 'breathe'>,
  ): Promise<S[]>;
}
