// CSV and TSV: a header, LF, and quotes only where they are needed.

import { type Bytes, ByteWriter, utf8 } from '../../base/bytes.js';
import { parseNumber } from '../../base/numbers.js';
import { scratch } from '../../kernels/workspace.js';
import type { Batch } from '../../table/batch.js';
import { cast } from '../../table/cast.js';
import { type Column, ColumnBuilder } from '../../table/column.js';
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

/** The kernel spells integers and text. Any other type becomes text first. */
function spelled(column: Column): Column {
  const { kind, codec, starts, sizes } = column;
  if (kind.type === 'text' || kind.type === 'integer') return column;
  if (kind.type === 'json') return cast(column, { ...TEXT, name: '' });
  const text = new ColumnBuilder(TEXT, column.length);
  for (let row = 0; row < sizes.length; row++) {
    if (sizes[row] > 0) codec.print(column, starts[row], sizes[row], text.out);
    text.end();
  }
  return text.finish();
}

function printBatch(batch: Batch, layout: Omit<Layout, 'crs'>, delimiter: number, out: ByteWriter): void {
  const columns = columnsOf(batch, layout.fields).map((column) => {
    const isFree = column.kind.type === 'text' || column.kind.type === 'json';
    return layout.escapeFormulas && isFree ? withoutFormulas(spelled(column)) : spelled(column);
  });
  scratch((space) => {
    const integers = space.put(Uint8Array.from(columns, ({ kind }) => +(kind.type === 'integer')));
    const table = space.putColumns(columns);
    out.append(space.peek(space.run.printLines(table, integers, columns.length, batch.length, delimiter)));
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
