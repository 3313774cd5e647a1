// Rows packed one after another, as they go to spill files and between threads. A record is its cells in order:
//
//   i32 size (-1 for null), then that many bytes
//
// Rows, not columns, because they are about to be shuffled: moving a record touches memory once.
import { asBuffer, ByteWriter, viewOf } from '../base/bytes.js';
import { sequence, takeInts } from '../base/integers.js';
import { KB, MB } from '../base/limits.js';
import { newInts } from '../base/memory.js';
import { scratch } from '../kernels/workspace.js';
import { Batch } from './batch.js';
import { Column, ColumnBuilder, NULL, newCellIndex, totalSize } from './column.js';
import { type Field, findField } from './schema.js';

export function columnsOf(batch: Batch, fields: readonly Field[]): Column[] {
  return fields.map(({ name }) => batch.column(name));
}

/** The size of each row's record. */
export function recordSizes(columns: readonly Column[], rows: number): Int32Array {
  const totals = newInts(rows).fill(columns.length * 4);
  for (const { sizes } of columns) {
    for (let row = 0; row < rows; row++) totals[row] += Math.max(0, sizes[row]);
  }
  return totals;
}

/** `onEnds` is lent a list of the bytes that these records take up to the end of each. */
export function pack(
  batch: Batch,
  fields: readonly Field[],
  out: ByteWriter,
  onEnds?: (ends: Int32Array) => void,
): void {
  const columns = columnsOf(batch, fields);
  scratch((space) => {
    out.append(space.peek(space.run.packRows(space.putColumns(columns), columns.length, batch.length)));
    onEnds?.(new Int32Array(space.now.ints.buffer, space.result(1), batch.length));
  });
}

/** Where each of the records starts. */
function recordStarts(records: Uint8Array, rows: number, fields: readonly Field[]): Int32Array {
  const view = viewOf(records);
  const starts = new Int32Array(rows);
  for (let row = 0, at = 0; row < rows; row++) {
    starts[row] = at;
    for (let cell = fields.length; cell > 0; cell--) at += 4 + Math.max(0, view.getInt32(at, true));
  }
  return starts;
}

/** Records that are read in place. Taking rows from them touches only those rows, however many there are. */
export class PackedBatch extends Batch {
  /** A start of -1 is a row of nulls. */
  constructor(
    readonly records: Column['bytes'],
    readonly starts: Int32Array,
    readonly fields: readonly Field[],
  ) {
    const columns: Column[] = [];
    const view = viewOf(records);
    super(starts.length, (name) => {
      const position = fields.indexOf(findField(fields, name));
      // Column by column, so that the loads for one row need not wait for those of the row before.
      while (columns.length <= position) columns.push(nextColumn(this, view, columns));
      return columns[position];
    });
  }

  override take(rows: Int32Array): PackedBatch {
    return new PackedBatch(this.records, takeInts(this.starts, rows), this.fields);
  }
}

/** Moves each row from one cell to the next, whose size it reads. */
function stepCells(view: DataView, rowStarts: Int32Array, starts: Int32Array, sizes: Int32Array): void {
  for (let row = 0; row < starts.length; row++) {
    const at = starts[row] + Math.max(0, sizes[row]);
    sizes[row] = rowStarts[row] < 0 ? NULL : view.getInt32(at, true);
    starts[row] = at + 4;
  }
}

function nextColumn({ records, starts: rowStarts, fields }: PackedBatch, view: DataView, before: Column[]): Column {
  const { starts, sizes } = newCellIndex(rowStarts.length);
  const last = before.at(-1);
  starts.set(last?.starts ?? rowStarts);
  if (last) sizes.set(last.sizes);
  else sizes.fill(0);
  stepCells(view, rowStarts, starts, sizes);
  return new Column(fields[before.length], records, starts, sizes, view);
}

/** Past these, the columns of a batch would not stay in the processor's cache. */
const [FEW_ROWS, FEW_BYTES] = [128 * KB, 2 * MB];

function gathered(column: Column): Column {
  const total = totalSize(column);
  if (total > FEW_BYTES) return column;
  const builder = new ColumnBuilder(column.kind, column.length, total);
  for (let row = 0; row < column.length; row++) builder.copy(column, row);
  return builder.finish();
}

/** Records that are taken again and again, as a join's are. Once that has shown, each column is gathered in one place. */
export class HeldBatch extends Batch {
  private taken = 0;

  constructor(private readonly rows: Batch) {
    super(rows.length, (name) => gathered(rows.take(sequence(0, rows.length)).column(name)));
  }

  override take(rows: Int32Array): Batch {
    this.taken += rows.length;
    return this.length <= FEW_ROWS && this.taken > 2 * this.length ? super.take(rows) : this.rows.take(rows);
  }
}

/** Rows in a form that can cross threads. */
export interface Packed {
  records: Uint8Array;
  rows: number;
  fields: Field[];
}

export function packed(batches: Iterable<Batch>, fields: Field[]): Packed {
  const out = new ByteWriter();
  let rows = 0;
  for (const batch of batches) {
    pack(batch, fields, out);
    rows += batch.length;
  }
  return { records: out.drain(), rows, fields };
}

export function unpack(records: Uint8Array, rows: number, fields: readonly Field[]): PackedBatch {
  return new PackedBatch(asBuffer(records), recordStarts(records, rows, fields), fields);
}
