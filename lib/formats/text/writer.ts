// CSV and TSV: a header, LF, and quotes only where they are needed.

import { type Bytes, ByteWriter, utf8 } from '../../base/bytes.js';
import { parseNumber } from '../../base/numbers.js';
import { scratch } from '../../kernels/workspace.js';
import type { Batch } from '../../table/batch.js';
import { cast } from '../../table/cast.js';
import { type Column, ColumnBuilder } from '../../table/column.js';
import { printed, wayToPrint } from '../../table/printing.js';
import { columnsOf } from '../../table/records.js';
import { namesOf, TEXT } from '../../table/schema.js';
import { batchOfRows } from '../../table/values.js';
import type { Layout, OutputFormat } from '../output-format.js';

const [COMMA, TAB, MINUS, APOSTROPHE] = utf8(",\t-'");
const FORMULA_STARTS = new Set(utf8('=+-@\t\r'));

/** The column with an apostrophe before each text that a spreadsheet would run. A negative number is not one. */
function withoutFormulas(column: Column): Column {
  const { bytes, view, starts, sizes } = column;
  const escaped = new ColumnBuilder(TEXT, column.length);
  for (let row = 0; row < column.length; row++) {
    const [start, size] = [starts[row], Math.max(0, sizes[row])];
    const negative = bytes[start] === MINUS && !Number.isNaN(parseNumber(bytes, start, start + size));
    if (size > 0 && FORMULA_STARTS.has(bytes[start]) && !negative) escaped.out.u8(APOSTROPHE);
    escaped.out.copy(view, start, size);
    escaped.end();
  }
  return escaped.finish();
}

/** What the kernel cannot print becomes text first. */
function printable(column: Column): Column {
  if (column.kind.type === 'json') return cast(column, { ...TEXT, name: '' });
  return wayToPrint(column.kind) ? column : printed(column);
}

function printBatch(batch: Batch, layout: Omit<Layout, 'crs'>, delimiter: number, out: ByteWriter): void {
  const columns = columnsOf(batch, layout.fields).map((column) => {
    const isFree = column.kind.type === 'text' || column.kind.type === 'json';
    return layout.escapeFormulas && isFree ? withoutFormulas(printable(column)) : printable(column);
  });
  scratch((space) => {
    const ways = space.put(Int32Array.from(columns, ({ kind }) => wayToPrint(kind)));
    const table = space.putColumns(columns);
    out.append(space.peek(space.run.printLines(table, ways, columns.length, batch.length, delimiter)));
  });
}

/** Rows of text as lines. */
export function linesOf(rows: readonly string[][], delimiter: number = COMMA, escapeFormulas = false): Bytes {
  const fields = rows[0].map((_, i) => ({ ...TEXT, name: String(i) }));
  const out = new ByteWriter();
  printBatch(batchOfRows(fields, rows), { fields, escapeFormulas }, delimiter, out);
  return out.written();
}

function delimitedBy(delimiter: number): OutputFormat {
  return {
    typed: false,
    encode: (batch, layout, out) => printBatch(batch, layout, delimiter, out),
    async *assemble(pieces, { fields, escapeFormulas }) {
      yield linesOf([namesOf(fields)], delimiter, escapeFormulas);
      for await (const { bytes } of pieces) yield bytes;
    },
  };
}

export const csv = delimitedBy(COMMA);
export const tsv = delimitedBy(TAB);
