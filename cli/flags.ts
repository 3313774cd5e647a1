// The flags that commands share, so that each means the same everywhere.

import { quoted } from '../lib/base/errors.js';
import type { RunOptions } from '../lib/engine/options.js';
import type { ReadOptions } from '../lib/formats/input-format.js';
import type { LayoutOptions } from '../lib/operations/index/block-options.js';
import type { RelationOptions } from '../lib/operations/measure.js';
import type { PlaceOptions } from '../lib/operations/query.js';
import type { ResultOptions } from '../lib/operations/result.js';
import type { SourceOptions } from '../lib/operations/source.js';
import type { WhereOptions } from '../lib/operations/view.js';
import { type Arguments, type Flags, usageError } from './command.js';
import type { Terminal } from './terminal.js';

export const READ_FLAGS: Flags = {
  'geometry-column': { value: 'C', help: 'the column of WKT or hex WKB, if it cannot be told' },
  xy: { value: 'X,Y', help: 'the columns of x and y' },
  'box-columns': { value: 'X1,Y1,X2,Y2', help: 'the columns of a box' },
  layer: { value: 'NAME', help: 'one layer of a GeoPackage, a GPX file or a zip, or one folder of KML' },
  shape: { value: 'S', help: "what a SpatialHadoop index's lines hold: point, rect, wkt, osm or osm_point" },
  'input-format': { value: 'F', help: 'the format, if the name and the first bytes do not tell' },
  delimiter: { value: 'D', help: 'a character, or comma, tab, semicolon, pipe or ctrl-a' },
  'no-header': { help: 'the first line is data; the columns are c1, c2, ...' },
  encoding: { value: 'E', help: 'of text with no byte order mark (default: utf-8)' },
  types: {
    value: 'COL:TYPE,...',
    help: 'integer, double, boolean, text, date, timestamp[(6|9)], decimal, binary, json',
  },
  'null-values': { value: 'A,B', help: 'what stands for null in text (default: NA, NULL and the like, among numbers)' },
  'date-format': { value: 'F', help: 'how text spells dates, such as "DD.MM.YYYY HH:mm"' },
  'wrap-longitudes': { help: 'move longitudes from 0..360 to ±180' },
  crs: { value: 'CRS', help: 'the CRS of data that names none, such as EPSG:3857' },
  'to-crs': { value: 'CRS', help: 'reproject while reading; boxes and points that you give are then in this CRS' },
  'as-of': { value: 'V', help: 'an earlier version of a dataset: its number, or a time such as 2026-12-24T18:00Z' },
  anonymous: { help: 'read s3:// sources without credentials' },
  plugin: { value: 'MODULE', help: 'a module that exports formats or partitioners', repeats: true },
  'on-error': { value: 'fail|skip', help: 'a bad row stops the run (default), or is left out' },
};

export const ENGINE_FLAGS: Flags = {
  threads: { value: 'N', help: 'default: all cores' },
  'temp-dir': { value: 'DIR', help: "for temporary files (default: the system's); Spark's executors must share it" },
  stats: { help: 'end standard error with a line of JSON statistics' },
  engine: { value: 'threads|spark', help: 'where the work is done (default: threads)' },
  master: { value: 'URL', help: "Spark's master (default: its own)" },
  'spark-options': { value: '"ARGS"', help: 'more arguments for spark-submit', repeats: true, takesFlags: true },
  'executor-node': { value: 'PATH', help: 'Node on the executors (default: as here, or on their PATH)' },
  'executor-package': { value: 'DIR', help: 'geoshard on the executors (default: as here)' },
};

export const RUN_FLAGS: Flags = {
  rejects: { value: 'FILE', help: 'with --on-error skip, write the bad rows here' },
  'split-size': { value: 'BYTES', help: 'how much of a raw file one task reads' },
  ...ENGINE_FLAGS,
};

export const OUTPUT_FLAGS: Flags = {
  output: { short: 'o', value: 'FILE', help: 'write here, not to standard output; the extension picks the format' },
  format: { value: 'F', help: 'csv (default), tsv, geojson, geojsonl, fgb, gpkg, parquet or arrow' },
  'escape-formulas': { help: 'in CSV and TSV, keep text that begins with = + - or @ as text in a spreadsheet' },
  columns: { value: 'A,B', help: 'only these columns, in this order' },
  count: { help: 'print only the number of rows' },
  'order-by': { value: '"A DESC, B"', help: 'sort by these columns; with --limit, a top N' },
  limit: { value: 'N', help: 'at most this many rows' },
};

export const LAYOUT_FLAGS: Flags = {
  partitioner: { value: 'NAME', help: "str (default), hilbert, grid, str+, quadtree, kd, or a plugin's" },
  'block-size': { value: 'SIZE', help: "what a block's rows should come to, uncompressed (default: 16MB)" },
  'block-rows': { value: 'N', help: 'the most rows in a block' },
  time: { value: 'COLUMN', help: 'a column of dates or times; each block then holds one period' },
  period: { value: 'P', help: 'day, week, month (default) or year' },
  compression: { value: 'C', help: 'snappy (default), or zstd for smaller blocks' },
  plain: { help: 'no delta encodings, for old Parquet readers such as parquetjs-lite' },
};

export const WHERE_FLAGS: Flags = {
  where: { value: 'EXPR', help: 'an SQL-style filter, such as "kind = \'shop\' AND floors > 2"' },
};

export const PLACE_FLAGS: Flags = {
  bbox: {
    value: 'XMIN,YMIN,XMAX,YMAX',
    help: 'rows in a box; on lon/lat data, xmin above xmax crosses the antimeridian',
  },
  wkt: { value: 'WKT', help: 'rows that match a geometry' },
  mask: { value: 'SOURCE', help: 'rows that match any of these shapes' },
};

export const NEAR_FLAGS: Flags = { near: { value: 'X,Y', help: 'rows that match a point, usually with --distance' } };

export const DISTANCE_FLAGS: Flags = {
  distance: { value: 'D', help: 'the greatest distance, such as 500m, 5km or 3mi' },
  planar: { help: 'measure in coordinate units; a distance is then a bare number' },
};

export const RELATION_FLAGS: Flags = {
  predicate: {
    value: 'P',
    help: 'intersects (default), contains, within, covers, covered-by, touches, crosses, overlaps, equals',
  },
  ...DISTANCE_FLAGS,
};

/** The reading flags of a command with two sources. Each also comes with left- or right- before it. */
export const SIDED_READ_FLAGS: Flags = Object.fromEntries(
  Object.entries(READ_FLAGS).flatMap(([name, flag]) => [
    [name, flag],
    ...['left', 'right'].map((side) => [`${side}-${name}`, { ...flag, hidden: true }]),
  ]),
);

/** The groups of a command that reads a source and gives rows. */
export const RESULT_GROUPS = { Output: OUTPUT_FLAGS, Reading: READ_FLAGS, Running: RUN_FLAGS };

function parseTypes(text: string | undefined): ReadOptions['types'] {
  // A comma inside brackets belongs to a decimal's digits.
  const pairs = text?.split(/,(?![^(]*\))/).map((pair) => {
    const colon = pair.lastIndexOf(':');
    if (colon < 1) throw usageError(`--types takes COLUMN:TYPE, not ${quoted(pair)}.`);
    return [pair.slice(0, colon).trim(), pair.slice(colon + 1).trim()];
  });
  return pairs && Object.fromEntries(pairs);
}

/** Only the options that were given, by flags that have the prefix. */
function readOptions(args: Arguments, prefix = ''): ReadOptions {
  const options: ReadOptions = {
    geometryColumn: args.text(`${prefix}geometry-column`),
    xy: args.list(`${prefix}xy`) as ReadOptions['xy'],
    boxColumns: args.list(`${prefix}box-columns`) as ReadOptions['boxColumns'],
    layer: args.text(`${prefix}layer`),
    shape: args.text(`${prefix}shape`),
    inputFormat: args.text(`${prefix}input-format`),
    delimiter: args.text(`${prefix}delimiter`),
    header: args.has(`${prefix}no-header`) ? false : undefined,
    encoding: args.text(`${prefix}encoding`),
    types: parseTypes(args.text(`${prefix}types`)),
    nullValues: args.list(`${prefix}null-values`),
    dateFormat: args.text(`${prefix}date-format`),
    wrapLongitudes: args.has(`${prefix}wrap-longitudes`) || undefined,
    crs: args.text(`${prefix}crs`),
    toCrs: args.text(`${prefix}to-crs`),
    onError: args.text(`${prefix}on-error`) as ReadOptions['onError'],
    plugins: args.has(`${prefix}plugin`) ? args.all(`${prefix}plugin`) : undefined,
    asOf: args.text(`${prefix}as-of`),
    anonymous: args.has(`${prefix}anonymous`) || undefined,
    splitSize: args.number(`${prefix}split-size`),
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

function runOptions(args: Arguments, terminal: Terminal): RunOptions {
  if (args.has('rejects') && !['', 'left-', 'right-'].some((side) => args.text(`${side}on-error`) === 'skip')) {
    throw usageError('--rejects needs --on-error skip.');
  }
  return {
    threads: args.number('threads'),
    engine: args.text('engine') as RunOptions['engine'],
    master: args.text('master'),
    sparkOptions: args.words('spark-options'),
    executorNode: args.text('executor-node'),
    executorPackage: args.text('executor-package'),
    tempDir: args.text('temp-dir'),
    rejects: args.text('rejects'),
    signal: terminal.signal,
    onProgress: (progress) => terminal.progress(progress),
    onWarning: (message) => terminal.say(`warning: ${message}`),
    onNote: (message) => terminal.say(message),
  };
}

export function sourceOptions(args: Arguments, terminal: Terminal): SourceOptions {
  return { ...readOptions(args), ...runOptions(args, terminal) };
}

export function resultOptions(args: Arguments, terminal: Terminal): SourceOptions & ResultOptions {
  return {
    ...sourceOptions(args, terminal),
    columns: args.list('columns'),
    orderBy: args.text('order-by'),
    limit: args.number('limit'),
  };
}

export function layoutOptions(args: Arguments): LayoutOptions {
  return {
    partitioner: args.text('partitioner'),
    blockSize: args.text('block-size'),
    blockRows: args.number('block-rows'),
    time: args.text('time'),
    period: args.text('period') as LayoutOptions['period'],
    compression: args.text('compression') as LayoutOptions['compression'],
    plain: args.has('plain') || undefined,
  };
}

export function relationOptions(args: Arguments): RelationOptions & WhereOptions {
  const predicate = args.text('predicate') as RelationOptions['predicate'];
  return { predicate, distance: args.text('distance'), planar: args.has('planar'), where: args.text('where') };
}

export function placeOptions(args: Arguments): PlaceOptions {
  const near = args.numbers('near', 2) as PlaceOptions['near'];
  return {
    bbox: args.numbers('bbox', 4) as PlaceOptions['bbox'],
    wkt: args.text('wkt'),
    mask: args.text('mask'),
    near,
  };
}

export function sideOptions(args: Arguments): { left: ReadOptions; right: ReadOptions } {
  return { left: readOptions(args, 'left-'), right: readOptions(args, 'right-') };
}
