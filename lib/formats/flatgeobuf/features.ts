// A feature is a table of a geometry, properties and, rarely, columns of its own in place of the header's.
//
//   properties = for each value that is not null: u16 column, u32 size unless its type has one, the value

import { BadValue } from '../../base/errors.js';
import { IntList } from '../../base/integers.js';
import { LIMITS } from '../../base/limits.js';
import type { ByteRange } from '../../host/storage.js';
import { type Frames, readFrames } from '../../storage/frames.js';
import { Column, ColumnBuilder, NULL, newCellIndex } from '../../table/column.js';
import { GEOMETRY, TEXT } from '../../table/schema.js';
import { keyOf, readColumns, type StoredColumn } from './columns.js';
import { FlatBuffer } from './flatbuffer.js';
import { GeometryReader } from './geometry-reader.js';
import { damaged, FEATURE, WIDTHS } from './layout.js';

/** What it takes to read a file's features. Plain JSON. */
export interface Encoding<C extends StoredColumn = StoredColumn> {
  geometryType: number;
  dims: number;
  /** The header's, then those that only features list. */
  columns: C[];
}

/** Some features, taken apart. */
export interface Decoded {
  geometries: Column;
  /** For each column, its values as they are stored. */
  cells: Column[];
  /** Why rows cannot be read, by row. */
  faults: Map<number, string>;
}

class FeatureDecoder {
  readonly geometries: ColumnBuilder;
  readonly cells: Column[];
  private readonly buffer: FlatBuffer;
  private readonly reader: GeometryReader;
  private readonly widths: Uint8Array;
  /** For a feature with columns of its own: which of the file's each is. */
  private readonly own = new IntList();
  private numbers: Map<string, number> | undefined;

  constructor(
    { bytes, starts }: Frames,
    private readonly encoding: Encoding,
  ) {
    this.buffer = new FlatBuffer(bytes);
    this.geometries = new ColumnBuilder(GEOMETRY, starts.length);
    this.reader = new GeometryReader(this.buffer, this.geometries.out);
    this.widths = Uint8Array.from(encoding.columns, ({ type }) => WIDTHS[type]);
    this.cells = encoding.columns.map(() => {
      const { starts: cellStarts, sizes } = newCellIndex(starts.length);
      return new Column(TEXT, bytes, cellStarts.fill(0), sizes.fill(NULL), this.buffer.view);
    });
  }

  decode(start: number, row: number): void {
    const { buffer, encoding } = this;
    const table = buffer.open(start);
    this.own.length = 0;
    if (buffer.field(table, FEATURE.columns, 4)) this.findOwnColumns(table);
    this.findValues(buffer.vector(table, FEATURE.properties, 1), row);
    const geometry = buffer.table(table, FEATURE.geometry);
    if (geometry) {
      this.reader.read(geometry, encoding.geometryType, encoding.dims);
      this.geometries.end();
    } else this.geometries.endNull();
  }

  private findOwnColumns(table: number): void {
    this.numbers ??= new Map(this.encoding.columns.map((column, i) => [keyOf(column), i]));
    for (const column of readColumns(this.buffer, table, FEATURE.columns)) {
      const number = this.numbers.get(keyOf(column));
      if (number === undefined) throw new BadValue('it has a column of its own that the header does not list');
      this.own.push(number);
    }
  }

  private findValues(properties: number, row: number): void {
    const { buffer, cells, widths, own } = this;
    const { view } = buffer;
    const count = own.length || cells.length;
    // Some writers leave a byte of padding.
    for (let at = properties, end = at + buffer.count(properties); at + 1 < end; ) {
      const number = view.getUint16(at, true);
      if (number >= count) throw new BadValue(`it has a value for column ${number + 1}, of ${count}`);
      const column = own.length > 0 ? own.items[number] : number;
      const start = at + (widths[column] ? 2 : 6);
      at = start > end ? start : start + (widths[column] || view.getUint32(start - 4, true));
      if (at > end) throw new BadValue(`its value for column ${number + 1} is cut short`);
      cells[column].starts[row] = start;
      cells[column].sizes[row] = at - start;
    }
  }
}

/** The features in some ranges of a file. */
export function readFeatures(
  { file, label }: { file: string; label: string },
  ranges: readonly ByteRange[],
  meter: { bytesRead: number },
  lotBytes?: number,
): AsyncGenerator<Frames> {
  const fault = (finding: string): Error => damaged(label, `a feature ${finding}`);
  return readFrames(file, ranges, { damaged: fault, mostBytes: LIMITS.rowBytes, meter, lotBytes });
}

export function decodeFeatures(frames: Frames, encoding: Encoding): Decoded {
  const decoder = new FeatureDecoder(frames, encoding);
  const faults = new Map<number, string>();
  const { starts } = frames;
  for (let row = 0; row < starts.length; row++) {
    try {
      decoder.decode(starts[row], row);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      faults.set(row, error.message);
      decoder.geometries.endNull();
    }
  }
  return { geometries: decoder.geometries.finish(), cells: decoder.cells, faults };
}

const [MOST_ROWS, MOST_CELLS] = [8192, 1 << 20];

/** Features in lots of a batch's size. Null cells take no bytes in the file, but they do in a batch. */
export function* inBatches({ bytes, starts }: Frames, { columns }: Encoding): Generator<Frames> {
  const rows = Math.min(MOST_ROWS, Math.ceil(MOST_CELLS / columns.length));
  for (let from = 0; from < starts.length; from += rows) yield { bytes, starts: starts.subarray(from, from + rows) };
}
