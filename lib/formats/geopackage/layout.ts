// A GeoPackage (OGC 12-128) is a SQLite database. gpkg_contents lists its layers, each a table or a view. One with
// shapes has a row in gpkg_geometry_columns, and may have an R-tree: the table rtree_<layer>_<column>. A shape is a blob:
//
//   "GP", u8 version, u8 flags, i32 id of the CRS, envelope, WKB
//   flags    = bit 0: little-endian; bits 1 to 3: the kind of envelope; bit 4: empty; bit 5: not a standard type
//   envelope = nothing (0), or f64 xmin, xmax, ymin, ymax (1), and then the range of z (2), of m (3) or of both (4)
import { host } from '#host';
import type { ByteWriter } from '../../base/bytes.js';
import { BadValue, GeoshardError } from '../../base/errors.js';
import { POINT, typeAt } from '../../geometry/wkb.js';
import { parseWkb } from '../../geometry/wkb-parser.js';
import type { Database, Statement } from '../../host/database.js';
import { lookFor } from '../../storage/files.js';
import { isUrl, splitQuery } from '../../storage/paths.js';
import type { Column } from '../../table/column.js';
import type { Field } from '../../table/schema.js';

const MAGIC = 0x5047;
const [LITTLE_ENDIAN, XY_ENVELOPE, EMPTY, EXTENDED] = [1, 2, 16, 32];
const ENVELOPE_BYTES = [0, 32, 48, 48, 64];

/** The name of a table or a column, as a statement must spell it. */
export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export const rtreeOf = (table: string, column: string): string => `rtree_${table}_${column}`;

/** Whether a program has saved edits beside the file, in SQLite's write-ahead log. */
export async function hasLog(path: string): Promise<boolean> {
  return Boolean((await lookFor(isUrl(path) ? splitQuery(path).join('-wal') : `${host.realPath(path)}-wal`))?.size);
}

export function openDatabase(path: string, label: string, mode: 'read' | 'new'): Promise<Database> {
  if (isUrl(path)) throw new GeoshardError('usage', `${label} is a GeoPackage, which needs a --temp-dir on a disk.`);
  return host.database(mode === 'read' ? host.realPath(path) : path, label, mode);
}

/** How much of a blob comes before its WKB. NaN unless it is a standard shape. */
function headerBytesOf(view: DataView, start: number, size: number): number {
  const header = size < 8 ? 0 : view.getInt32(start, true);
  return (header & 0xffff) === MAGIC && !((header >> 24) & EXTENDED)
    ? 8 + ENVELOPE_BYTES[(header >> 25) & 7]
    : Number.NaN;
}

/** Checks a blob, and appends its shape. */
export function parseBlob(view: DataView, start: number, size: number, out: ByteWriter): void {
  const header = headerBytesOf(view, start, size);
  if (Number.isNaN(header)) throw new BadValue("the geometry does not have GeoPackage's standard header");
  parseWkb(view, start + header, start + size, out);
}

/** Gives what inserts rows into a table, many to a statement, since to start one costs more than a row does. */
export function inserter(db: Database, into: string, width: number) {
  const statements: Statement[] = [];
  const most = Math.ceil(256 / width);
  const values = `(${Array(width).fill('?')})`;
  return (rows: number, bind: (statement: Statement, parameter: number, row: number) => void): void => {
    for (let row = 0; row < rows; ) {
      const count = Math.min(most, rows - row);
      // With a rule that needs no undoing, SQLite keeps no journal of each statement.
      statements[count] ??= db.prepare(`INSERT OR FAIL INTO ${into} VALUES ${Array(count).fill(values)}`);
      for (let i = 0; i < count; i++) bind(statements[count], i * width, row++);
      statements[count].step();
    }
  };
}

/** The row must not be null. */
export function writeBlob({ view, starts, sizes, boxes }: Column, row: number, srsId: number, out: ByteWriter): void {
  const empty = Number.isNaN(boxes[row * 4]);
  const enveloped = !empty && typeAt(view, starts[row]) !== POINT;
  out.i32(MAGIC | ((LITTLE_ENDIAN | (empty ? EMPTY : 0) | (enveloped ? XY_ENVELOPE : 0)) << 24));
  out.i32(srsId);
  if (enveloped) for (const side of [0, 2, 1, 3]) out.f64(boxes[row * 4 + side]);
  out.copy(view, starts[row], sizes[row]);
}

export const isStoredAsText = ({ type }: Field): boolean =>
  type === 'text' || type === 'json' || type === 'date' || type === 'timestamp';
