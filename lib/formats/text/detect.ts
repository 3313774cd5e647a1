// Finds a delimited file's syntax, header and geometry from its first rows.

import { GeoshardError, quoted } from '../../base/errors.js';
import { GEOMETRY } from '../../table/schema.js';
import { namedGeometry, noGeometryIn } from '../column-options.js';
import type { ReadOptions } from '../input-format.js';
import { DELIMITERS } from './dialect.js';
import { isGeoJson, looksLikeGeometry } from './geometry-cell.js';
import type { Head, HeadRow } from './head.js';
import type { Syntax } from './tokenizer.js';

const X_NAME = /^(lon|lng|long|longitude|x)$/i;
const Y_NAME = /^(lat|latitude|y)$/i;
const GEOMETRY_NAME = /wk[tb]|geo[mg]|^shape$/i;

export interface Detection {
  syntax: Syntax;
  header: HeadRow | undefined;
  /** As the header spells them, or `c1`, `c2`, ... */
  names: string[];
  /** The cells that hold the geometry. A plain table has none. */
  geometry: number[];
  /** The rows of the head that are data. */
  data: HeadRow[];
  titles: number;
  /** Why this reading of the file cannot be used, though it is the likeliest. */
  doubt?: string;
  /** Of a plain table: what to tell a user who needs a geometry. */
  noGeometry?: string;
}

type Found = Pick<Detection, 'header' | 'geometry' | 'doubt'>;

const isNull = (cell: string | undefined): boolean => !cell || cell === '\\N';
const isTitle = ({ cells }: HeadRow): boolean => !cells.slice(1).some(Boolean);

function positionsOf(cells: readonly string[], test: (cell: string) => boolean): number[] {
  return cells.flatMap((cell, position) => (test(cell) ? [position] : []));
}

/** The columns that hold a geometry in at least half of their cells. */
export function geometryColumns(
  rows: readonly { cells: readonly string[] }[],
  isGeometry: (cell: string) => boolean = looksLikeGeometry,
): number[] {
  const votes: number[] = [];
  for (const { cells } of rows) {
    for (const position of positionsOf(cells, isGeometry)) votes[position] = (votes[position] ?? 0) + 1;
  }
  const filled = (position: number): number => rows.filter(({ cells }) => !isNull(cells[position])).length;
  return votes.flatMap((count, position) => (count * 2 >= filled(position) ? [position] : []));
}

/** The columns whose names say longitude or x, and those that say latitude or y. */
export function coordinateColumns(names: readonly string[]): [number[], number[]] {
  return [positionsOf(names, (name) => X_NAME.test(name)), positionsOf(names, (name) => Y_NAME.test(name))];
}

function byGivenNames(rows: HeadRow[], names: string[], headed: boolean): Found | undefined {
  for (const header of headed ? rows : []) {
    const geometry = names.map((name) => {
      const exact = header.cells.indexOf(name);
      return exact >= 0 ? exact : header.cells.findIndex((cell) => cell.toLowerCase() === name.toLowerCase());
    });
    if (!geometry.includes(-1)) return { header, geometry };
  }
  const geometry = names.map((name) => Number(/^c(\d+)$/i.exec(name)?.[1]) - 1);
  const exists = (position: number): boolean => position >= 0 && rows.some(({ cells }) => position < cells.length);
  return geometry.every(exists) ? { header: undefined, geometry } : undefined;
}

function byContent(
  rows: HeadRow[],
  headed: boolean,
  isGeometry: (cell: string) => boolean,
  several = false,
): Found | undefined {
  const first = rows.findIndex(({ cells }) => cells.some((cell) => isGeometry(cell)));
  const geometry = first < 0 ? [] : geometryColumns(rows.slice(Math.min(first, 1)), isGeometry);
  if (geometry.length === 0) return undefined;
  const above = headed ? rows.slice(0, first) : [];
  const width = rows[first].cells.length;
  const labelled = above.filter(({ cells }) => !isNull(cells[geometry[0]]));
  const fitting = labelled.filter((row) => row.cells.length === width && (width === 1 || !isTitle(row)));
  const header =
    fitting.find(({ cells }) => GEOMETRY_NAME.test(cells[geometry[0]])) ??
    fitting[0] ??
    // Rows that are longer or shorter than their header are bad rows, not grounds for dropping the header.
    above.findLast((row) => row.cells.length !== width && !isTitle(row));
  if (several) return { header, geometry: [geometry.find((i) => header?.cells[i] === GEOMETRY.name) ?? geometry[0]] };
  const names = geometry.map((position) => quoted(header?.cells[position] ?? `c${position + 1}`)).join(' and ');
  const doubt = geometry.length > 1 ? `has geometries in ${names}. Choose one with --geometry-column` : undefined;
  return { header, geometry, doubt };
}

function byCoordinateNames(rows: HeadRow[]): Found | undefined {
  for (const header of rows) {
    const [xs, ys] = coordinateColumns(header.cells);
    if (xs.length === 0 || ys.length === 0) continue;
    const names = [...xs, ...ys].map((position) => quoted(header.cells[position])).join(', ');
    const doubt = xs.length + ys.length > 2 ? `has coordinates in ${names}. Choose two with --xy` : undefined;
    return { header, geometry: [xs[0], ys[0]], doubt };
  }
  return undefined;
}

/** For a file whose first geometries are all null or bad, or that has no rows. */
function byGeometryName(rows: HeadRow[]): Found | undefined {
  const header = rows.find((row) => !isTitle(row)) ?? rows[0];
  const geometry = positionsOf(header?.cells ?? [], (name) => GEOMETRY_NAME.test(name) && !/[,;|\t]/.test(name));
  return geometry.length === 1 ? { header, geometry } : undefined;
}

function delimiterOf(option: string): number {
  const byte = DELIMITERS[option.toLowerCase()] ?? { '\\t': 9, '^a': 1, '\\001': 1, '\\x01': 1 }[option.toLowerCase()];
  if (byte) return byte;
  if (/^[^"\r\n\u0080-\uffff]$/.test(option)) return option.charCodeAt(0);
  const names = Object.keys(DELIMITERS).join(', ');
  throw new GeoshardError('usage', `--delimiter takes one ASCII character or one of ${names}, not ${quoted(option)}.`);
}

/** Whether a row is as wide as it should be, but for a delimiter at its end. */
export function hasEmptyExtra(cells: readonly string[], width: number): boolean {
  return cells.length === width + 1 && cells[width] === '';
}

function complete(syntax: Syntax, rows: HeadRow[], found: Found): Detection {
  const titles = found.header ? rows.indexOf(found.header) : 0;
  const data = rows.slice(found.header ? titles + 1 : 0);
  const sample = data.find(({ cells }) => found.geometry.every((position) => !isNull(cells[position]))) ?? data[0];
  const names = found.header?.cells ?? sample.cells.map((_, position) => `c${position + 1}`);
  // A delimiter that ends each line makes no column.
  const last = names.length - 1;
  if (names[last] === '' && !found.geometry.includes(last) && data.every(({ cells }) => !cells[last])) {
    return { ...found, syntax, names: names.slice(0, last), data, titles };
  }
  return { ...found, syntax, names, data, titles };
}

/** The share of the data rows that are as wide as the header, with a little for each column to settle ties. */
function merit({ names, data, syntax, geometry }: Detection): number {
  const regular = data.filter(
    ({ cells }) => cells.length === names.length || hasEmptyExtra(cells, names.length),
  ).length;
  const wholeLines = syntax.delimiter === syntax.newline;
  // Whole lines are always regular, so they count only where they are geometries.
  const counted = wholeLines ? data.filter(({ cells }) => looksLikeGeometry(cells[geometry[0]])).length : regular;
  return (counted + 1) / (data.length + 1) + (wholeLines && counted > 0 ? 0.5 : names.length / 1e5);
}

const isNumber = (cell: string | undefined): boolean => /^[-+]?\d*[.,]?\d+(e[-+]?\d+)?$/i.test(cell ?? '');

/**
 * The header of a table that has no geometry to go by: its first row, unless titles stand above it. A single column
 * whose values hold a delimiter looks like a title above a table too. So a title needs some proof: it is filled out
 * with delimiters, or the delimiter is one that a single column of this file would have quoted, or a name stands
 * above numbers.
 */
function plainHeader(rows: HeadRow[], delimiter: number, label: string): HeadRow {
  const at = rows.findIndex((row) => !isTitle(row));
  if (at <= 0) return rows[0];
  const [{ cells: names }, ...data] = rows.slice(at);
  const proven =
    rows[0].cells.length > 1 ||
    (delimiter === DELIMITERS.comma && /\.csv\b/i.test(label)) ||
    (delimiter === DELIMITERS.tab && /\.(tsv|tab)\b/i.test(label)) ||
    names.some((name, i) => data.length > 0 && !isNumber(name) && data.every(({ cells }) => isNumber(cells[i])));
  return proven ? rows[at] : rows[0];
}

/** The likeliest reading of a file in which no geometry was found. Binary data and markup have none. */
function plainTable(
  readings: { syntax: Syntax; rows: HeadRow[] }[],
  label: string,
  headed: boolean,
): Detection | undefined {
  const tables = readings.flatMap(({ syntax, rows }) => {
    if (rows.length === 0) return [];
    const first = plainHeader(rows, syntax.delimiter, label);
    // Hive writes no header, and numbers are not names.
    const named = headed && syntax.quoting && !first.cells.every(isNumber);
    return [complete(syntax, rows, { header: named ? first : undefined, geometry: [] })];
  });
  const wide = tables.filter(({ names }) => names.length > 1).sort((a, b) => merit(b) - merit(a));
  // The last reading takes each line as one cell, unless the user named a delimiter.
  const best = wide[0] ?? tables.at(-1);
  const opening = (best?.header ?? best?.data[0])?.cells.join('') ?? '';
  return /^<[?!a-z]|[^\P{Cc}\t\r\n]/iu.test(opening) ? undefined : best;
}

export function detect(head: Head, label: string, options: ReadOptions): Detection {
  const { newline } = head;
  const delimiters =
    options.delimiter === undefined
      ? [...Object.values(DELIMITERS).filter((byte) => head.has(byte)), newline]
      : [delimiterOf(options.delimiter)];
  const readings = delimiters.map((delimiter) => head.reading(delimiter, delimiter !== DELIMITERS['ctrl-a']));
  const given = namedGeometry(options);
  const headed = options.header !== false && !options.noHeader;
  const finders: ((rows: HeadRow[]) => Found | undefined)[] = given
    ? [(rows) => byGivenNames(rows, given, headed)]
    : [
        (rows) => byContent(rows, headed, looksLikeGeometry, options.everyGeometry),
        ...(headed ? [byCoordinateNames] : []),
        (rows) => byContent(rows, headed, isGeoJson, options.everyGeometry),
        ...(headed ? [byGeometryName] : []),
      ];
  for (const find of finders) {
    const detections = readings.flatMap(({ syntax, rows }) => {
      const found = find(rows);
      const detection = found && complete(syntax, rows, found);
      // One column is one column, whatever commas its geometries hold.
      const needless = detection?.names.length === 1 && syntax.delimiter !== newline && options.delimiter === undefined;
      return detection && !needless ? [detection] : [];
    });
    const [best] = detections.sort((a, b) => merit(b) - merit(a));
    if (best?.doubt) throw new GeoshardError('input', `${label} ${best.doubt}.`);
    if (best) return best;
  }
  const [widest = []] = readings.map(({ rows }) => rows[0]?.cells ?? []).sort((a, b) => b.length - a.length);
  const columns = `Its first row is ${widest.slice(0, 20).map(quoted).join(', ') || 'blank'}.`;
  if (given)
    throw new GeoshardError('input', `${label} has no column ${given.map(quoted).join(' or no ')}. ${columns}`);
  const noGeometry = `${noGeometryIn(label, widest)} With --no-header the columns are c1, c2, ...`;
  const table = plainTable(readings, label, headed);
  if (!table) throw new GeoshardError('input', noGeometry);
  return { ...table, noGeometry };
}
