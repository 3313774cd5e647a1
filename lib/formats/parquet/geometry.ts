// A row's geometry, from WKB, WKT, GeoArrow's nested coordinates, x and y, or the sides of a box.
import { type ByteWriter, hexOf, utf8 } from '../../base/bytes.js';
import { BadValue, quoted } from '../../base/errors.js';
import { parseNumber } from '../../base/numbers.js';
import { TYPE_NAMES, writePoint, writeRectangle } from '../../geometry/wkb.js';
import { parseWkb } from '../../geometry/wkb-parser.js';
import { type Column, NULL, numberAt } from '../../table/column.js';
import { stringifyJson } from '../../table/json.js';
import { parseGeometryCell } from '../text/geometry-cell.js';
import { geoArrowWriter } from './geoarrow.js';
import type { Node } from './nodes.js';
import type { StoredRows } from './types.js';
import { converted } from './types.js';

/** Reads from some rows of the columns that hold the geometry. */
export interface GeometryReader {
  /** The stored cells, if they are WKB or text. */
  cells?: Column;
  /** Appends a row's geometry, or returns false if it is null. */
  write(row: number, out: ByteWriter): boolean;
  /** What the row holds, for the file of rejects. */
  text(row: number): string;
}

/** WKB opens with its byte order, and no text does with those bytes. */
const isWkb = ({ bytes, starts }: Column, row: number): boolean => bytes[starts[row]] <= 1;

/** A stored cell as a text file would have it: WKB is hexadecimal, and null is empty. */
export function spelledCell(cells: Column, row: number): string {
  if (cells.sizes[row] <= 0) return '';
  return isWkb(cells, row) ? hexOf(cells.cell(row)) : cells.cell(row).toString();
}

/** The WKB type of a GeoArrow encoding, or a number below 1. */
export function geoArrowType(encoding: string): number {
  return TYPE_NAMES.slice(0, -1).findIndex((name) => name.toLowerCase() === encoding);
}

/** With an `srid`, the column is not declared as WKB, and may hold text and SRIDs of its own. */
function cellReader(cells: Column, srid: number | undefined): GeometryReader {
  const { bytes, view, starts, sizes } = cells;
  return {
    cells,
    write(row, out) {
      if (sizes[row] <= 0) return false;
      const start = starts[row];
      const end = start + sizes[row];
      const own =
        srid === undefined || isWkb(cells, row)
          ? parseWkb(view, start, end, out)
          : parseGeometryCell(bytes, start, end, out);
      if (own === 0 || srid === undefined || own === srid) return true;
      throw new BadValue(`the geometry has SRID ${own} where the input's is ${srid}; see --crs`);
    },
    text: (row) => (srid === undefined ? hexOf(cells.cell(row)) : spelledCell(cells, row)),
  };
}

/** For a geometry that lies in one column. It has an `encoding` if the file declares it. */
export function columnReader(
  stored: StoredRows,
  column: Node,
  encoding: string | undefined,
  srid: number,
): GeometryReader {
  if (encoding && encoding !== 'wkb') return geoArrowReader(stored as unknown[], column, encoding);
  if (Array.isArray(stored) || column.type !== 'BYTE_ARRAY') throw new Error(`${column.name} holds no WKT or WKB`);
  return cellReader(stored, encoding ? undefined : srid);
}

function geoArrowReader(values: readonly unknown[], column: Node, encoding: string): GeometryReader {
  const write = geoArrowWriter(column, geoArrowType(encoding));
  return {
    write(row, out) {
      if (values[row] !== null) write(values[row], out);
      return values[row] !== null;
    },
    text: (row) => stringifyJson(values[row]),
  };
}

export function coordinateReader(stored: readonly StoredRows[], nodes: readonly Node[]): GeometryReader {
  const columns = nodes.map((node, i) => converted(stored[i], node));
  const numbers = new Float64Array(4);
  /** Undefined for null or blank text. */
  function numberOf(i: number, row: number): number | undefined {
    const column = columns[i];
    if (column.sizes[row] === NULL) return undefined;
    if (column.kind.type === 'double' || column.kind.type === 'integer') return numberAt(column, row);
    const text = utf8((column.text(row) as string).trim());
    return text.length > 0 ? parseNumber(text, 0, text.length) : undefined;
  }
  return {
    write(row, out) {
      let filled = 0;
      for (let i = 0; i < columns.length; i++) {
        const value = numberOf(i, row);
        if (value === undefined) continue;
        if (!Number.isFinite(value)) {
          throw new BadValue(`the coordinate ${quoted(columns[i].text(row) ?? '')} is not a finite number`);
        }
        numbers[filled++] = value;
      }
      if (filled === 0) return false;
      if (filled < columns.length) throw new BadValue('one of the coordinates is missing');
      if (filled === 2) writePoint(out, numbers[0], numbers[1]);
      else {
        const [x1, y1, x2, y2] = numbers;
        writeRectangle(out, Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2));
      }
      return true;
    },
    text: (row) => columns.map((column) => column.text(row) ?? '').join(','),
  };
}
