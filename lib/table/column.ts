import { type Bytes, ByteWriter, bytesOfHex, concatBytes, NO_BYTES, setSafeInteger, viewOf } from '../base/bytes.js';
import { newBytes, newInts } from '../base/memory.js';
import { Shape } from '../geometry/shape.js';
import { type Cells, scratch } from '../kernels/workspace.js';
import { CODECS, type Codec } from './codecs.js';
import { BINARY, type Kind } from './schema.js';

/** The size of a null cell. */
export const NULL = -1;

/**
 * The cells of one column, wherever they lie in one buffer: a chunk of CSV, a Parquet page, a spill file.
 * Choosing and reordering rows moves no bytes.
 */
export class Column {
  readonly kind: Kind;
  readonly bytes: Bytes;
  readonly view: DataView;
  readonly starts: Int32Array;
  /** -1 for null. */
  readonly sizes: Int32Array;
  /** @internal */
  readonly codec: Codec;
  private knownBoxes: Float64Array | undefined;

  constructor(kind: Kind, bytes: Bytes, starts: Int32Array, sizes: Int32Array, view: DataView = viewOf(bytes)) {
    this.kind = kind;
    this.bytes = bytes;
    this.view = view;
    this.starts = starts;
    this.sizes = sizes;
    this.codec = CODECS[kind.type];
  }

  get length(): number {
    return this.starts.length;
  }

  /** The value of a row, as a feature's property would have it. A geometry comes as GeoJSON. */
  get(row: number): unknown {
    return this.sizes[row] === NULL ? null : this.codec.value(this, this.starts[row], this.sizes[row]);
  }

  /** The value of a row as CSV would spell it, or null. A `json` value is JSON, so a string has its quotes. */
  text(row: number): string | null {
    if (this.sizes[row] === NULL) return null;
    spelling.length = 0;
    this.codec.print(this, this.starts[row], this.sizes[row], spelling);
    return spelling.bytes.toString('utf8', 0, spelling.length);
  }

  /** The bytes of a row that is not null: WKB for a geometry. */
  cell(row: number): Bytes {
    return this.bytes.subarray(this.starts[row], this.starts[row] + this.sizes[row]);
  }

  /** Of a geometry column: the exact MBR of each row as xmin, ymin, xmax, ymax; NaNs for a null or empty geometry. */
  get boxes(): Float64Array {
    this.knownBoxes ??= scratch((space) =>
      space.doubles(space.run.boxesOf(space.putColumns([this]), this.length), this.length * 4),
    );
    return this.knownBoxes;
  }

  /**
   * A geometry that is not null, valid until the next call for that `into`.
   * @internal
   */
  shape(row: number, into: Shape = shape): Shape {
    return into.point(this.view, this.starts[row], this.sizes[row], this.boxes, row);
  }

  /**
   * The same bytes, taken for another type.
   * @internal
   */
  as(kind: Kind): Column {
    return new Column(kind, this.bytes, this.starts, this.sizes, this.view);
  }

  /** The given rows, in that order. Row -1 is a null. */
  take(rows: Int32Array): Column {
    const { starts, sizes } = taken(this, rows);
    return new Column(this.kind, this.bytes, starts, sizes, this.view);
  }
}

/** A kernel is quicker for so many rows, even with the copies that it needs, unless they are few of all. */
const MANY_ROWS = 1024;

function taken(from: Column, rows: Int32Array): Omit<Cells, 'bytes'> {
  const { length } = rows;
  if (length >= MANY_ROWS && length * 4 >= from.length) {
    return scratch((space) =>
      space.cells(
        space.run.takeCells(space.put(from.starts), space.put(from.sizes), space.put(rows), length),
        length,
        from.bytes,
      ),
    );
  }
  const index = newCellIndex(length);
  takeCells(from, rows, index.starts, index.sizes);
  return index;
}

function takeCells(from: Column, rows: Int32Array, starts: Int32Array, sizes: Int32Array): void {
  const fromStarts = from.starts;
  const fromSizes = from.sizes;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    starts[i] = row < 0 ? 0 : fromStarts[row];
    sizes[i] = row < 0 ? NULL : fromSizes[row];
  }
}

/** @internal */
export function columnFrom(kind: Kind, { bytes, starts, sizes }: Cells): Column {
  return new Column(kind, bytes, starts, sizes);
}

/** The sum of the sizes of the cells. */
export function totalSize({ sizes }: Column): number {
  let total = 0;
  for (let row = 0; row < sizes.length; row++) total += Math.max(0, sizes[row]);
  return total;
}

function copyNulls(from: Int32Array, to: Int32Array): void {
  // All the bits of NULL are set, and only its sign is negative.
  for (let row = 0; row < to.length; row++) to[row] |= from[row] >> 31;
}

/** The sizes of cells that are all alike, but null where any of some columns is. */
export function sizesUnlessNull(size: number, rows: number, columns: readonly Column[]): Int32Array {
  const sizes = newInts(rows).fill(size);
  for (const column of columns) copyNulls(column.sizes, sizes);
  return sizes;
}

/** Where the first of some cells starts and the last ends. */
interface Stretch {
  low: number;
  high: number;
  /** How far it moves when it is copied. */
  shift: number;
}

function extend(stretch: Stretch, { starts, sizes }: Column): void {
  for (let row = 0; row < starts.length; row++) {
    if (sizes[row] === NULL) continue;
    stretch.low = Math.min(stretch.low, starts[row]);
    stretch.high = Math.max(stretch.high, starts[row] + sizes[row]);
  }
}

function shiftStarts({ starts, sizes }: Column, shift: number, shifted: Int32Array): void {
  for (let row = 0; row < starts.length; row++) shifted[row] = sizes[row] === NULL ? 0 : starts[row] + shift;
}

/** The cells of several columns as one. Their bytes are copied by stretches, so those that rows share are not repeated. */
export function joined(parts: Column[]): Column {
  if (parts.length === 1) return parts[0];
  const stretches = new Map(parts.map(({ bytes }) => [bytes, { low: bytes.length, high: 0, shift: 0 }]));
  for (const part of parts) extend(stretches.get(part.bytes) as Stretch, part);
  const pieces: Bytes[] = [];
  let size = 0;
  for (const [bytes, stretch] of stretches) {
    const piece = bytes.subarray(stretch.low, stretch.high);
    stretch.shift = size - stretch.low;
    size += piece.length;
    if (piece.length > 0) pieces.push(piece);
  }
  const { starts, sizes } = newCellIndex(parts.reduce((rows, { length }) => rows + length, 0));
  let at = 0;
  for (const part of parts) {
    sizes.set(part.sizes, at);
    shiftStarts(part, (stretches.get(part.bytes) as Stretch).shift, starts.subarray(at));
    at += part.length;
  }
  return new Column(BINARY, pieces.length === 1 ? pieces[0] : concatBytes(pieces), starts, sizes);
}

const spelling = new ByteWriter();
const shape = new Shape();

/** The two bytes that boolean cells can start at. */
export const BOOLEAN_CELLS = bytesOfHex('0001');

export function newCellIndex(rows: number): { starts: Int32Array; sizes: Int32Array } {
  return { starts: newInts(rows), sizes: newInts(rows) };
}

/** Builds a column of a known length: write a cell's bytes to `out`, then call `end`. */
export class ColumnBuilder {
  readonly out: ByteWriter;
  private readonly kind: Kind;
  private readonly starts: Int32Array;
  private readonly sizes: Int32Array;
  private rows = 0;
  private cellStart = 0;

  constructor(kind: Kind, rows: number, bytes: number = rows * (CODECS[kind.type].width || 24)) {
    this.kind = kind;
    this.out = new ByteWriter(bytes);
    ({ starts: this.starts, sizes: this.sizes } = newCellIndex(rows));
  }

  end(): void {
    this.starts[this.rows] = this.cellStart;
    this.sizes[this.rows++] = this.out.length - this.cellStart;
    this.cellStart = this.out.length;
  }

  /** Adds a cell of another column of this type; a null if there is no such column. */
  copy(from: Column | undefined, row: number): void {
    if (!from || from.sizes[row] === NULL) this.endNull();
    else {
      this.out.copy(from.view, from.starts[row], from.sizes[row]);
      this.end();
    }
  }

  /** Ends the cell as a null, dropping whatever was written for it. */
  endNull(): void {
    this.out.length = this.cellStart;
    this.starts[this.rows] = 0;
    this.sizes[this.rows++] = NULL;
  }

  finish(): Column {
    const { kind, out, rows } = this;
    return new Column(kind, out.bytes, this.starts.subarray(0, rows), this.sizes.subarray(0, rows), out.view);
  }
}

export function nullColumn(kind: Kind, rows: number): Column {
  return new Column(kind, NO_BYTES, new Int32Array(rows), new Int32Array(rows).fill(NULL));
}

/** A column of 8-byte cells in the order of its rows, whose bytes have yet to be filled. */
export function denseColumn(kind: Kind, sizes: Int32Array): Column {
  return new Column(kind, newBytes(sizes.length * 8), multiples(8, newInts(sizes.length)), sizes);
}

function multiples(step: number, list: Int32Array): Int32Array {
  for (let i = 0; i < list.length; i++) list[i] = i * step;
  return list;
}

function setNumbers({ kind, view, sizes }: Column, values: ArrayLike<number>): void {
  const isInteger = kind.type === 'integer';
  for (let row = 0; row < sizes.length; row++) {
    if (isInteger) setSafeInteger(view, row * 8, values[row]);
    else view.setFloat64(row * 8, values[row], true);
    sizes[row] = Number.isNaN(values[row]) ? NULL : 8;
  }
}

/** Integers or doubles from an array, in which NaN stands for null. */
export function numberColumn(type: 'integer' | 'double', values: ArrayLike<number>): Column {
  const column = denseColumn({ type }, newInts(values.length));
  setNumbers(column, values);
  return column;
}

function count({ view, length }: Column, first: number): void {
  for (let row = 0; row < length; row++) setSafeInteger(view, row * 8, first + row);
}

/** The integers from `first` on. */
export function countingColumn(first: number, rows: number): Column {
  const column = denseColumn({ type: 'integer' }, newInts(rows).fill(8));
  count(column, first);
  return column;
}

/** A cell of an integer, timestamp or double column, as the nearest double. */
export function numberAt({ kind, view, starts }: Column, row: number): number {
  const at = starts[row];
  return kind.type === 'double'
    ? view.getFloat64(at, true)
    : view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
}
