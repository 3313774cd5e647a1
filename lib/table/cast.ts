import { type Bytes, type ByteWriter, copyBytes, utf8 } from '../base/bytes.js';
import { BadValue, quoted } from '../base/errors.js';
import { sequence } from '../base/integers.js';
import { scratch, UNREAD } from '../kernels/workspace.js';
import { CODECS, instantAt, writeInstant } from './codecs.js';
import { type Column, ColumnBuilder, columnFrom, NULL } from './column.js';
import { survives } from './inference.js';
import { parseJson } from './json.js';
import { printed } from './printing.js';
import { type Field, isNumeric, type Kind, sameKind } from './schema.js';
import { NULL_WORD, plainNumber } from './spellings.js';
import { needsDateFormat, parseInstant } from './time.js';

const [SPACE, QUOTE] = utf8(' "');

/** Hears of a cell that does not fit. If it returns, the cell becomes null. */
export type Misfit = (row: number, reason: string) => void;

const refuse: Misfit = (_row, reason) => {
  throw new BadValue(reason);
};

/** Appends the value that some text spells. Returns false if it does not fit the kind. */
export function parseCell(text: Bytes, start: number, end: number, out: ByteWriter, kind: Kind): boolean {
  return (
    CODECS[kind.type].parse(text, start, end, out, kind) && (!kind.lossless || survives(text, start, end, kind.type))
  );
}

/** A second try at a text file's cell, which may be a number with grouped digits or a string that lacks JSON's quotes. */
function parseLoosely(cell: string, out: ByteWriter, kind: Kind): boolean {
  if (kind.type === 'json' ? /^["[{]/.test(cell) : !isNumeric(kind) || kind.lossless) return false;
  const text = utf8(kind.type === 'json' ? JSON.stringify(cell) : plainNumber(cell));
  return parseCell(text, 0, text.length, out, kind);
}

function misfitOf(cell: string, { name, type, nanoseconds, spelling, lossless }: Field): string {
  const finding = `${quoted(cell)} does not fit column ${quoted(name)}, whose type is ${type}`;
  if (type === 'timestamp' && !nanoseconds && parseInstant(cell) !== undefined) {
    const remedy = `cut off the nanoseconds with --types "${name}:timestamp(6)", or index with timestamp(9) to keep them`;
    return `${finding} in microseconds; ${remedy}`;
  }
  if (spelling && (type === 'date' || type === 'timestamp') && needsDateFormat(cell)) {
    return `${finding}; say how it is spelled with --date-format`;
  }
  const grouped = spelling && isNumeric({ type }) && plainNumber(cell) !== cell;
  if (grouped) return `${finding}; if it is ${plainNumber(cell)}, name its type with --types`;
  return lossless && type === 'integer' && /^-?\d*\.\d+$/.test(cell) ? `${finding}; --evolve widens it` : finding;
}

/**
 * The column as another type, by way of the text that each value is spelled as. A JSON string is spelled without its
 * quotes. `onNullWord` hears when a word such as `NA` becomes null.
 */
export function cast(column: Column, field: Field, misfit: Misfit = refuse, onNullWord?: () => void): Column {
  if (sameKind(column.kind, field)) return column;
  const { length } = column;
  if (column.kind.type !== 'text' || (field.type !== 'integer' && field.type !== 'double'))
    return castEach(column, field, misfit, onNullWord);
  const [numbers, unread] = scratch((space) => {
    const cells = space.run.parseNumbers(space.putColumns([column]), length, field.type === 'double', !!field.lossless);
    return [columnFrom(field, space.cells(cells, length)), space.result()] as const;
  });
  if (unread === 0) return numbers;
  // The kernel knows the usual spellings, and has left room for the values of the others.
  const rows = sequence(0, length).filter((row) => numbers.sizes[row] === UNREAD);
  const rest = castEach(column.take(rows), field, (i, reason) => misfit(rows[i], reason), onNullWord);
  for (const [i, row] of rows.entries()) {
    numbers.sizes[row] = rest.sizes[i];
    if (rest.sizes[i] !== NULL) copyBytes(rest.view, rest.starts[i], 8, numbers.view, numbers.starts[row]);
  }
  return numbers;
}

function castEach(column: Column, field: Field, misfit: Misfit, onNullWord?: () => void): Column {
  const builder = new ColumnBuilder(field, column.length);
  const fromJson = column.kind.type === 'json';
  const rescales = column.kind.type === 'timestamp' && field.type === 'timestamp';
  // A timestamp is spelled only if it does not fit.
  const { bytes, starts, sizes } = rescales ? column : printed(column);
  const { out } = builder;
  const trims = field.type !== 'text';
  const kind = column.kind.type === 'integer' && field.type === 'double' ? { ...field, lossless: true } : field;
  for (let row = 0; row < starts.length; row++) {
    if (sizes[row] === NULL) {
      builder.endNull();
      continue;
    }
    const mark = out.length;
    if (rescales && writeInstant(instantAt(column, starts[row]), out, field)) {
      builder.end();
      continue;
    }
    let text = bytes;
    let start = starts[row];
    let end = start + sizes[row];
    if (fromJson && text[start] === QUOTE) {
      text = utf8(parseJson(text.toString('utf8', start, end)) as string);
      [start, end] = [0, text.length];
    } else if (rescales) {
      text = utf8(column.text(row) as string);
      [start, end] = [0, text.length];
    }
    while (trims && start < end && text[start] === SPACE) start++;
    while (trims && start < end && text[end - 1] === SPACE) end--;
    if (trims && start === end) builder.endNull();
    else if (parseCell(text, start, end, out, kind)) builder.end();
    else {
      const cell = text.toString('utf8', start, end);
      out.length = mark;
      if (field.spelling && parseLoosely(cell, out, kind)) {
        builder.end();
        continue;
      }
      if (field.spelling?.nullWords && isNumeric(field) && NULL_WORD.test(cell)) onNullWord?.();
      else misfit(row, misfitOf(cell, field));
      builder.endNull();
    }
  }
  return builder.finish();
}
