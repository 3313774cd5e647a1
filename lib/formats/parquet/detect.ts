// Finds the geometry of a file: the columns that were named, else the one that it declares, else as in a text file.

import { GeoshardError, quoted } from '../../base/errors.js';
import { sequence } from '../../base/integers.js';
import { KB } from '../../base/limits.js';
import { arePlain } from '../../geometry/wkb.js';
import { scratch } from '../../kernels/workspace.js';
import type { Column } from '../../table/column.js';
import { GEOMETRY } from '../../table/schema.js';
import { namedGeometry, noGeometryIn } from '../column-options.js';
import type { PlanContext } from '../input-format.js';
import { coordinateColumns, geometryColumns } from '../text/detect.js';
import { sridOfCell } from '../text/geometry-cell.js';
import { Cursor } from './cursor.js';
import { chunksOf, type Footer } from './footer.js';
import { type Declared, declaredGeometries } from './geo-metadata.js';
import { spelledCell } from './geometry.js';
import { isFlat, type Node } from './nodes.js';
import { conversionOf } from './types.js';

const [SAMPLE_ROWS, SAMPLE_BYTES] = [100, 256 * KB];
const GEOMETRY_NAME = /wk[tb]|geo[mg]|^shape$/i;

export interface Detection {
  /** One column of geometries, x and y, or the sides of a box. A plain table has none. */
  names: string[];
  /** What the first of its geometries that names an SRID says. */
  srid?: number;
  /** The other columns that are to be read as geometries, though the file does not declare them. */
  others: { name: string; srid?: number }[];
  /** Of a plain table: what to tell a user who needs a geometry. */
  noGeometry?: string;
}

const typeOf = (column: Node): string => conversionOf(column).kind.type;
const holdsBytes = (column: Node): boolean =>
  isFlat(column) && column.type === 'BYTE_ARRAY' && /text|binary/.test(typeOf(column));
const listed = (columns: readonly Node[]): string => columns.map(({ name }) => quoted(name)).join(', ');

const samples = new WeakMap<Node, Promise<string[]>>();

/** The first cells of a column, as a text file would have them. */
function sample(footer: Footer, column: Node, context: PlanContext): Promise<string[]> {
  if (!samples.has(column)) samples.set(column, readSample(footer, column, context));
  return samples.get(column) as Promise<string[]>;
}

async function readSample(footer: Footer, column: Node, { warn }: PlanContext): Promise<string[]> {
  const index = footer.row_groups.findIndex(({ num_rows }) => num_rows > 0);
  if (index < 0) return [];
  const rows = Number(footer.row_groups[index].num_rows);
  const context = { bytesRead: 0, warn };
  const isSample = typeOf(column) === 'binary';
  const group = {
    ...footer.file,
    rows,
    from: 0,
    chunks: chunksOf(footer, index),
    readBytes: 64 * KB,
    context,
    isSample,
  };
  const cells = (await new Cursor(group, column).take(Math.min(rows, SAMPLE_ROWS))) as Column;
  // If all are plain WKB, which names no SRID, the smallest says as much as the rest.
  const filled = sequence(0, cells.length).filter((row) => cells.sizes[row] > 0);
  if (filled.length > 0 && scratch((space) => arePlain(space, space.putColumns([cells]), cells.length)))
    return [spelledCell(cells, filled.sort((a, b) => cells.sizes[a] - cells.sizes[b])[0])];
  const spelled: string[] = [];
  for (let row = 0, bytes = 0; row < cells.length && (bytes < SAMPLE_BYTES || row < 10); bytes += cells.sizes[row++])
    spelled.push(spelledCell(cells, row).trim());
  return spelled;
}

function byGivenName({ columns, file }: Footer, name: string): Node {
  const column =
    columns.find((it) => it.name === name) ?? columns.find((it) => it.name.toLowerCase() === name.toLowerCase());
  if (column) return column;
  throw new GeoshardError('input', `${file.label} has no column ${quoted(name)}. Its columns are ${listed(columns)}.`);
}

function onlyOne(found: Node[], { file }: Footer, { options }: PlanContext): Node[] {
  if (found.length <= 1) return found;
  if (options.everyGeometry) return [found.find(({ name }) => name === GEOMETRY.name) ?? found[0]];
  const remedy = 'Choose one with --geometry-column.';
  throw new GeoshardError('input', `${file.label} has geometries in ${listed(found)}. ${remedy}`);
}

async function byContent(footer: Footer, context: PlanContext): Promise<Node[]> {
  const found: Node[] = [];
  for (const column of footer.columns.filter(holdsBytes)) {
    const rows = (await sample(footer, column, context)).map((cell) => ({ cells: [cell] }));
    if (geometryColumns(rows).length > 0) found.push(column);
  }
  return found;
}

function byCoordinateNames({ columns, file }: Footer): Node[] {
  const [xs, ys] = coordinateColumns(columns.map(({ name }) => name.trim()));
  if (xs.length === 0 || ys.length === 0) return [];
  const found = [...xs, ...ys].map((position) => columns[position]);
  if (found.length === 2) return found;
  throw new GeoshardError('input', `${file.label} has coordinates in ${listed(found)}. Choose two with --xy.`);
}

async function findColumns(footer: Footer, declared: Declared[], context: PlanContext): Promise<Node[]> {
  const given = namedGeometry(context.options);
  if (given) return given.map((name) => byGivenName(footer, name));
  const primary = declared.find((it) => it.primary);
  if (primary) return [primary.column];
  const whole = declared.length > 0 ? declared.map(({ column }) => column) : await byContent(footer, context);
  const found = whole.length > 0 ? onlyOne(whole, footer, context) : byCoordinateNames(footer);
  if (found.length > 0) return found;
  // The first geometries may all be null or bad, or there may be no rows.
  const named = footer.columns.filter((column) => holdsBytes(column) && GEOMETRY_NAME.test(column.name));
  // A file of ours would have declared it.
  return named.length === 1 && footer.created_by !== 'geoshard' ? named : [];
}

async function findSrid(footer: Footer, column: Node, context: PlanContext): Promise<number | undefined> {
  return (await sample(footer, column, context)).map(sridOfCell).find(Boolean);
}

export async function detect(footer: Footer, context: PlanContext): Promise<Detection> {
  const declared = declaredGeometries(footer);
  const columns = await findColumns(footer, declared, context);
  const names = columns.map(({ name }) => name);
  const others: Detection['others'] = [];
  if (columns.length === 0) {
    return {
      names,
      others,
      noGeometry: noGeometryIn(
        footer.file.label,
        footer.columns.map(({ name }) => name),
      ),
    };
  }
  if (context.options.everyGeometry && declared.length === 0) {
    for (const column of await byContent(footer, context)) {
      if (!columns.includes(column)) others.push({ name: column.name, srid: await findSrid(footer, column, context) });
    }
  }
  if (columns.length === 1 && declared.some(({ column }) => column === columns[0])) return { names, others };
  const [fits, wanted] =
    columns.length === 1
      ? [holdsBytes, 'WKT or WKB']
      : [(column: Node) => /integer|double|decimal|text/.test(typeOf(column)), 'coordinates'];
  const odd = columns.find((column) => !fits(column));
  if (odd) {
    const finding = `The column ${quoted(odd.name)} of ${footer.file.label} is ${typeOf(odd)}, so it holds no ${wanted}`;
    throw new GeoshardError('input', `${finding}. Name another with --geometry-column, --xy or --box-columns.`);
  }
  return { names, others, srid: columns.length === 1 ? await findSrid(footer, columns[0], context) : undefined };
}
