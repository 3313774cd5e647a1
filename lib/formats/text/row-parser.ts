// Turns the records of one chunk into batches, and leaves their cells in place. Kernels cut the records and read the
// usual geometries. Only a row that is unusual in some way is looked at here, to be mended or rejected.

import { type Bytes, ByteWriter, copyOf, isUtf8, utf8, viewOf } from '../../base/bytes.js';
import { BadValue, plural, quoted } from '../../base/errors.js';
import { sequence } from '../../base/integers.js';
import { parseNumber } from '../../base/numbers.js';
import { writePoint, writeRectangle } from '../../geometry/wkb.js';
import { parseWkts } from '../../geometry/wkt-parser.js';
import { type Address, type Cells, UNREAD, type Workspace } from '../../kernels/workspace.js';
import { Batch } from '../../table/batch.js';
import { cast, type Misfit } from '../../table/cast.js';
import { Column, ColumnBuilder, NULL } from '../../table/column.js';
import { parseGeometryCell } from '../../table/geometry-text.js';
import { nullWordsIn } from '../../table/inference.js';
import { type Field, GEOMETRY, TEXT } from '../../table/schema.js';
import { asciiNumber, NULL_WORD } from '../../table/spellings.js';
import { parseInstant } from '../../table/time.js';
import type { ReadContext } from '../input-format.js';
import { type Chunk, NOT_UTF8 } from './chunks.js';
import { DateFormat } from './date-format.js';
import type { Dialect } from './dialect.js';
import { Records, tokenize, UNCLOSED } from './tokenizer.js';

const [SPACE, COMMA, DOT, APOSTROPHE, BRACE] = utf8(" ,.'{");
const BEYOND_POLES = 'Some rows have a latitude beyond 90. They are read as they are, so check for totals or mistakes.';
const BATCH_CELLS = 32768;

/** The records of a batch, and their geometries as far as a kernel could read them. */
interface Piece {
  records: Records;
  geometries: Cells | undefined;
}

function readGeometries(space: Workspace, records: Records, { geometry, srid, latitudes }: Dialect): Address {
  const { count } = records;
  const [first, second] = geometry.map((cell) => records.staged(cell));
  if (geometry.length === 1) return parseWkts(space, first, count, srid);
  const geometries = space.run.unreadGeometries(first, count);
  if (geometry.length === 2) space.run.parsePoints(first, second, count, latitudes ? 90 : Infinity, geometries);
  return geometries;
}

/** The whole lines of a chunk, and its records that start before `end`. */
export function cutChunk(
  { bytes: chunk, last }: Chunk,
  end: number,
  dialect: Dialect,
): { bytes: Bytes; pieces: Piece[] } {
  return tokenize(chunk, last, dialect, (tokenizer) => {
    const { space, bytes } = tokenizer;
    const capacity = Math.max(16, Math.min(4096, Math.floor(BATCH_CELLS / dialect.width), bytes.length >> 4));
    const pieceAt = (at: number): Piece => {
      const records = new Records(tokenizer, at, end, dialect.width, capacity);
      const spatial = dialect.geometry.length > 0;
      return {
        records,
        geometries: spatial ? space.cells(readGeometries(space, records, dialect), records.count) : undefined,
      };
    };
    const pieces: Piece[] = [];
    for (let at = 0, count = capacity; count === capacity; ) {
      const piece = space.frame(() => pieceAt(at));
      count = piece.records.count;
      at = piece.records.start(count);
      if (count > 0) pieces.push(piece);
    }
    return { bytes, pieces };
  });
}

export class RowParser {
  /** The text as it was, if cells are changed in place before their row is known to be good. */
  private readonly original: Bytes;
  private readonly wellEncoded: boolean;
  private readonly numbers = new Float64Array(4);
  private readonly nulls: Bytes[];
  private readonly dateFormat: DateFormat | undefined;
  private records!: Records;

  constructor(
    private readonly bytes: Bytes,
    private readonly dialect: Dialect,
    private readonly fields: readonly Field[],
    private readonly context: ReadContext,
  ) {
    const typed = fields.some(({ type }) => type !== 'text') || dialect.dates !== undefined;
    this.nulls = dialect.nulls.map((word) => utf8(word));
    this.dateFormat = dialect.dates && new DateFormat(dialect.dates.format);
    this.original = typed || dialect.decimalCommas.length > 0 ? copyOf(bytes) : bytes;
    this.wellEncoded = isUtf8(bytes);
  }

  parse({ records, geometries }: Piece): Batch {
    this.records = records;
    const { nulls, decimalCommas } = this.dialect;
    const isUsual =
      this.wellEncoded &&
      records.uneven + nulls.length + decimalCommas.length === 0 &&
      !geometries?.sizes.includes(UNREAD);
    let wkb = geometries?.bytes;
    let kept: Int32Array | undefined;
    if (!isUsual) {
      const out = new ByteWriter(wkb);
      out.length = wkb?.length ?? 0;
      kept = sequence(0, records.count).filter((row) => this.accept(row, geometries, out));
      wkb = out.bytes;
    }
    records.unescape();
    const column = geometries && new Column(GEOMETRY, wkb as Bytes, geometries.starts, geometries.sizes);
    return this.batchOf(kept?.length === records.count ? undefined : kept, column);
  }

  /** Whether a record is a row to keep. If its geometry had yet to be read, that is added to `out`. */
  private accept(row: number, geometries: Cells | undefined, out: ByteWriter): boolean {
    const { records, dialect } = this;
    const cells = records.width(row);
    const mark = out.length;
    try {
      if (!this.wellEncoded && !isUtf8(this.bytes.subarray(records.start(row), records.start(row + 1))))
        throw new BadValue(NOT_UTF8);
      if (cells !== dialect.width && !(cells === dialect.width + 1 && this.endsWithDelimiter(row))) {
        if (this.isBlank(row)) return false;
        throw new BadValue(this.miscounted(cells));
      }
      if (this.nulls.length > 0) this.clearNulls(row);
      for (let i = 0; i < dialect.decimalCommas.length; i++) this.commaToPoint(row, dialect.decimalCommas[i]);
      // In a plain table, empty cells are a row of nulls. With a single column, that is an empty line.
      if (!geometries || (geometries.sizes[row] !== UNREAD && !this.lacksCoordinate(row))) return true;
      const found = dialect.geometry.length === 1 ? this.readText(row, out) : this.readNumbers(row, out);
      geometries.starts[row] = mark;
      geometries.sizes[row] = found ? out.length - mark : NULL;
      return found || !this.isBlank(row);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      out.length = mark;
      this.reject(row, error.message);
      return false;
    }
  }

  /** A number that a kernel read may since have turned out to be a word for null. */
  private lacksCoordinate(row: number): boolean {
    const { records } = this;
    return this.dialect.geometry.some((cell) => records.sizes[records.slot(row, cell)] === NULL);
  }

  private reject(row: number, reason: string): void {
    const { records, context } = this;
    const text = this.original.toString('utf8', records.start(row), records.start(row + 1));
    context.reject(context.lines + records.linesBefore(row), reason, text.replace(/\r?\n$|\r$/, ''));
  }

  private miscounted(cells: number): string {
    if (cells === UNCLOSED)
      return 'a quote opens a cell and is never closed; a quote inside a quoted cell is written twice';
    if (this.dialect.trailing && cells === this.dialect.width + 1)
      return 'the row has a value after the last column; name that column in the header, or quote cells with the delimiter';
    const remedy = cells > this.dialect.width ? 'quote the cells that hold the delimiter, or ' : '';
    return `the row has ${plural(cells, 'cell')} where ${this.dialect.width} should be; ${remedy}check --delimiter`;
  }

  /** Whether the record holds nothing but delimiters, spaces and empty quotes. */
  private isBlank(row: number): boolean {
    const { bytes, records } = this;
    for (let at = records.start(row); at < records.start(row + 1); at++) {
      if (bytes[at] === 0x22 && bytes[at + 1] === 0x22 && bytes[at + 2] !== 0x22) at++;
      else if (bytes[at] > SPACE && bytes[at] !== this.dialect.delimiter) return false;
    }
    return true;
  }

  private endsWithDelimiter(row: number): boolean {
    const { bytes, dialect } = this;
    let at = this.records.start(row + 1) - 1;
    while (bytes[at] <= SPACE && bytes[at] !== dialect.delimiter) at--;
    return dialect.trailing && bytes[at] === dialect.delimiter;
  }

  private clearNulls(row: number): void {
    const { bytes, nulls } = this;
    for (let cell = 0; cell < this.dialect.width; cell++) {
      if (!this.trimmed(row, cell)) continue;
      const { cellStart, cellEnd } = this;
      for (const word of nulls) {
        if (word.length !== cellEnd - cellStart || word[0] !== bytes[cellStart]) continue;
        if (word.compare(bytes, cellStart, cellEnd) === 0) this.records.sizes[this.records.slot(row, cell)] = NULL;
      }
    }
  }

  /** Spells `1.234,5` as `1234.5`. A coordinate may have a decimal point instead, and its digits are never grouped. */
  private commaToPoint(row: number, cell: number): void {
    const { bytes, records } = this;
    const slot = records.slot(row, cell);
    if (records.sizes[slot] === NULL) return;
    const grouped = !this.dialect.geometry.includes(cell);
    let to = records.starts[slot];
    for (let at = to, end = at + records.sizes[slot]; at < end; at++) {
      const byte = bytes[at];
      if (grouped && (byte === DOT || byte === SPACE || byte === APOSTROPHE || byte > 0x7f)) continue;
      bytes[to++] = byte === COMMA ? DOT : byte;
    }
    records.sizes[slot] = to - records.starts[slot];
  }

  private cellStart = 0;
  private cellEnd = 0;

  /** Finds a cell without the spaces around it. Returns false if nothing is left. */
  private trimmed(row: number, cell: number): boolean {
    const { bytes, records } = this;
    const slot = records.slot(row, cell);
    let start = records.starts[slot];
    let end = start + records.sizes[slot];
    while (start < end && bytes[start] <= SPACE) start++;
    while (start < end && bytes[end - 1] <= SPACE) end--;
    this.cellStart = start;
    this.cellEnd = end;
    return start < end;
  }

  private readText(row: number, out: ByteWriter): boolean {
    if (!this.trimmed(row, this.dialect.geometry[0])) return false;
    let { bytes, cellStart, cellEnd } = this;
    if (bytes[cellStart] === BRACE) {
      // The quotes of a quoted cell are still doubled.
      const text = bytes.toString('utf8', cellStart, cellEnd);
      bytes = utf8(/^\{\s*""/.test(text) ? text.replaceAll('""', '"') : text);
      [cellStart, cellEnd] = [0, bytes.length];
    }
    const srid = parseGeometryCell(bytes, cellStart, cellEnd, out);
    if (srid === 0 || srid === this.dialect.srid) return true;
    throw new BadValue(`the geometry has SRID ${srid} where the input's is ${this.dialect.srid}; see --crs`);
  }

  private readNumbers(row: number, out: ByteWriter): boolean {
    const { numbers, bytes } = this;
    const cells = this.dialect.geometry;
    let filled = 0;
    for (let i = 0; i < cells.length; i++) {
      if (!this.trimmed(row, cells[i])) continue;
      numbers[i] = parseNumber(bytes, this.cellStart, this.cellEnd);
      if (Number.isNaN(numbers[i])) {
        const text = bytes.toString('utf8', this.cellStart, this.cellEnd);
        if (this.dialect.nullWords && NULL_WORD.test(text)) {
          this.context.warn('Rows with words such as NA for their coordinates have no geometry. See --null-values.');
          continue;
        }
        const ascii = utf8(asciiNumber(text));
        numbers[i] = parseNumber(ascii, 0, ascii.length);
        if (Number.isNaN(numbers[i])) {
          const given = this.original.toString('utf8', this.cellStart, this.cellEnd);
          throw new BadValue(`the coordinate ${quoted(given)} is not a finite number`);
        }
      }
      filled++;
    }
    if (filled === 0) return false;
    if (filled < cells.length) throw new BadValue('one of the coordinates is missing');
    if (this.dialect.latitudes && Math.abs(numbers[1]) > 90) this.context.warn(BEYOND_POLES);
    if (cells.length === 2) writePoint(out, numbers[0], numbers[1]);
    else {
      const [x1, y1, x2, y2] = numbers;
      writeRectangle(out, Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2));
    }
    return true;
  }

  /** The column with its dates spelled as in ISO 8601, if it is one that the date format is for. */
  private withIsoDates(column: Column, cell: number, name: string, misfit: Misfit): Column {
    const { dateFormat } = this;
    const certain = this.dialect.dates?.cells.includes(cell);
    if (!dateFormat || !(certain || this.dialect.dates?.unknown.includes(cell))) return column;
    const dates = new ColumnBuilder(TEXT, column.length);
    for (let row = 0; row < column.length; row++) {
      const text = column.text(row) ?? '';
      const date = text.trim();
      const iso = dateFormat.toIso(date);
      if (!iso && date && (dateFormat.matches(date) || (certain && parseInstant(date) === undefined))) {
        misfit(row, `${quoted(date)} in column ${quoted(name)} does not fit --date-format ${dateFormat.format}`);
      }
      dates.out.utf8(iso ?? text);
      if (text) dates.end();
      else dates.endNull();
    }
    return dates.finish();
  }

  /** Of the records that were `kept`, if that is not all of them. Their cells may turn out not to fit their types. */
  private batchOf(kept: Int32Array | undefined, geometries: Column | undefined): Batch {
    const { bytes, records, fields } = this;
    const view = viewOf(bytes);
    const misfits = new Map<number, string>();
    const misfit: Misfit = (row, reason) => misfits.set(row, misfits.get(row) ?? reason);
    const ofKept = (column: Column): Column => (kept ? column.take(kept) : column);
    const columns = this.dialect.attributes.map((cell, i) => {
      const [from, to] = [records.slot(0, cell), records.slot(records.count, cell)];
      const text = ofKept(
        new Column(TEXT, bytes, records.starts.subarray(from, to), records.sizes.subarray(from, to), view),
      );
      const { name } = fields[i];
      let hasNullWords = false;
      const column = cast(this.withIsoDates(text, cell, name, misfit), fields[i], misfit, () => {
        hasNullWords = true;
      });
      if (hasNullWords) this.context.warn(nullWordsIn(name));
      return column;
    });
    const rows = kept?.length ?? records.count;
    const batch = geometries
      ? Batch.of(rows, [...fields, GEOMETRY], [...columns, ofKept(geometries)])
      : Batch.of(rows, fields, columns);
    for (const [row, reason] of [...misfits].sort((a, b) => a[0] - b[0])) this.reject(kept?.[row] ?? row, reason);
    return misfits.size > 0 ? batch.filter((row) => !misfits.has(row)) : batch;
  }
}
