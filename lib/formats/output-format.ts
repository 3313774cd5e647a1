import { host } from '#host';
import type { ByteWriter } from '../base/bytes.js';
import { GeoshardError, oneOf } from '../base/errors.js';
import { load, ownCode } from '../base/modules.js';
import type { Crs } from '../geometry/crs.js';
import { nameOf, shown } from '../storage/paths.js';
import type { Batch } from '../table/batch.js';
import type { Field } from '../table/schema.js';
import type { Opener } from './open-table.js';

/** What is being written. Plain JSON. */
export interface Layout {
  /** Any number of them may be geometries, each with its own CRS. `primaryGeometry` says which is the rows' own. */
  fields: Field[];
  /** Of the primary geometry. */
  crs: Crs | null;
  /** In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe before it. */
  escapeFormulas?: boolean;
}

/** Some rows, encoded. */
export interface Encoded {
  rows: number;
  bytes: Uint8Array;
}

export interface Noted<Note> extends Encoded {
  /** What `encode` returned for each batch of the rows. */
  notes: Note[];
}

/** Tasks encode rows in parallel; the driver puts their pieces together. */
export interface OutputFormat<Note = unknown> {
  /** It needs the columns' types, which costs a text source a first pass. */
  typed: boolean;
  /** Adds a warning for whatever the format cannot keep. */
  encode(batch: Batch, layout: Layout, out: ByteWriter, warnings: Set<string>): Note;
  /** The file's bytes. A piece is valid only until the next is asked for, and a chunk need last no longer. */
  assemble(
    pieces: AsyncIterable<Noted<Note>>,
    layout: Layout,
    opener: Opener,
    path?: string,
  ): AsyncIterable<Uint8Array>;
}

const OUTPUTS = {
  csv: { module: './text/writer.js', extensions: ['.csv', '.txt'] },
  tsv: { module: './text/writer.js', extensions: ['.tsv', '.tab'] },
  fgb: { module: './flatgeobuf/writer.js', extensions: ['.fgb'] },
  gpkg: { module: './geopackage/writer.js', extensions: ['.gpkg'] },
  parquet: { module: './parquet/writer.js', extensions: ['.parquet', '.geoparquet', '.pq'] },
  arrow: { module: './arrow.js', extensions: ['.arrow', '.feather'] },
  geojson: { module: './json/writer.js', extensions: ['.geojson', '.json'] },
  geojsonl: { module: './json/writer.js', extensions: ['.geojsonl', '.geojsons', '.jsonl', '.ndjson'] },
};

export type OutputName = keyof typeof OUTPUTS;

const OUTPUT_NAMES = Object.keys(OUTPUTS) as OutputName[];

export function loadOutput(name: OutputName): Promise<OutputFormat> {
  return load(ownCode(new URL(OUTPUTS[name].module, import.meta.url), name));
}

/** The format that was named, or else the one that the path's extension stands for. */
export function outputNameOf(format: string | undefined, path: string | undefined): OutputName {
  if (format !== undefined) return oneOf('output format', format, OUTPUT_NAMES);
  const extension = host.path.extname(nameOf(path ?? '')).toLowerCase();
  const name = extension ? OUTPUT_NAMES.find((it) => OUTPUTS[it].extensions.includes(extension)) : 'csv';
  if (name) return name;
  const choices = OUTPUT_NAMES.join(', ');
  throw new GeoshardError('usage', `The name ${shown(path ?? '')} tells no format. Give --format, one of: ${choices}.`);
}
