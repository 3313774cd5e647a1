// Runs code that works on JavaScript values for each row of a batch: cells are read into values, and results into cells.
import type { ByteWriter } from '../../base/bytes.js';
import { BadValue, GeoshardError } from '../../base/errors.js';
import { once } from '../../base/memory.js';
import { Operand } from '../../geometry/operand.js';
import { type Tree, writeTree } from '../../geometry/tree.js';
import { integerAt } from '../../table/codecs.js';
import { type Column, ColumnBuilder, NULL, numberAt } from '../../table/column.js';
import { decimalBytes, decimalDigits, smallDigits } from '../../table/decimal.js';
import type { Kind } from '../../table/schema.js';
import { floorDivide } from '../../table/time.js';
import { type Call, type Literal, type Scope, valueOfLiteral } from '../expr.js';

/** A number while that is safe, and a bigint beyond. */
export type Exact = number | bigint;
/** A geometry that writes its own WKB. */
export type Writing = (out: ByteWriter) => void;

type Read = (row: number) => unknown;

/** A geometry of more bytes than this is indexed once for all the rows of a batch that share it, as those of a join do. */
const LARGE_BYTES = 512;

function geometryReader({ view, starts, sizes }: Column): Read {
  const small = new Operand();
  const large = new Map<number, Operand>();
  return (row) => {
    if (sizes[row] <= LARGE_BYTES) return small.at(view, starts[row], sizes[row]);
    if (!large.has(starts[row])) large.set(starts[row], new Operand().at(view, starts[row], sizes[row]));
    return large.get(starts[row]);
  };
}

export function readerOf(column: Column, param: string): Read {
  const { kind, bytes, view, starts, sizes } = column;
  if (param === 'any') return (row) => (kind.type === 'date' ? column.text(row) : column.get(row));
  switch (kind.type) {
    case 'geometry':
      return geometryReader(column);
    case 'date':
      return (row) => view.getInt32(starts[row], true);
    case 'decimal':
      return (row) => {
        const digits = smallDigits(bytes, starts[row], sizes[row]);
        return Math.abs(digits) < 2 ** 52 ? digits : decimalDigits(bytes, starts[row], sizes[row]);
      };
    case 'timestamp':
    case 'integer':
    case 'double':
      if (kind.nanoseconds) return (row) => Number(floorDivide(view.getBigInt64(starts[row], true), 1000n));
      return param === 'exact' ? (row) => integerAt(view, starts[row]) : (row) => numberAt(column, row);
    default:
      return (row) => column.get(row);
  }
}

function writeInteger(value: Exact, out: ByteWriter): void {
  if (Number.isSafeInteger(value)) out.safeInteger(value as number);
  else if (value >= -(2 ** 63) && value < 2 ** 63) out.i64(BigInt(value));
  else throw new BadValue('the result is out of the range of its type');
}

function writeDigits(digits: Exact, out: ByteWriter): void {
  if (typeof digits === 'number' && Math.abs(digits) < 2 ** 46) {
    let unit = 1;
    while (digits >= unit * 128 || digits < -unit * 128) unit *= 256;
    for (; unit >= 1; unit /= 256) out.u8(Math.floor(digits / unit) & 255);
  } else if (digits > -(10n ** 38n) && digits < 10n ** 38n) out.append(decimalBytes(BigInt(digits)));
  else throw new BadValue('the result has more than the 38 digits of a decimal');
}

export function writeGeometry(value: Tree | Operand | Uint8Array | Writing, out: ByteWriter): void {
  if (value instanceof Operand) out.copy(value.view, value.start, value.size);
  else if (value instanceof Uint8Array) out.append(value);
  else if (typeof value === 'function') value(out);
  else writeTree(value, out);
}

const WRITERS: Record<Kind['type'], (value: never, out: ByteWriter) => void> = {
  integer: writeInteger,
  timestamp: writeInteger,
  decimal: writeDigits,
  geometry: writeGeometry,
  double: (value: number, out) => out.f64(value),
  date: (value: number, out) => {
    if (value !== (value | 0)) throw new BadValue('the date is out of range');
    out.i32(value);
  },
  boolean: (value: boolean, out) => out.u8(+value),
  text: (value: string, out) => out.utf8(value),
  json: (value: string, out) => out.utf8(value),
  binary: (value: Uint8Array, out) => out.append(value),
};

/** A column of what `valueAt` gives for each row. A failure is told as one of the named function. */
export function columnOfResults(kind: Kind, rows: number, name: string, valueAt: Read): Column {
  const builder = new ColumnBuilder(kind, rows);
  const write = WRITERS[kind.type];
  try {
    for (let row = 0; row < rows; row++) {
      const value = valueAt(row);
      if (value === null) builder.endNull();
      else {
        write(value as never, builder.out);
        builder.end();
      }
    }
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    const place = name.startsWith('::') ? `the cast to ${name.slice(2)}` : name.replace('#', '');
    throw Object.assign(new GeoshardError('input', `In ${place}, ${error.message}.`), { culprit: error.culprit });
  }
  return builder.finish();
}

/** A constant geometry is indexed once. */
const operandOf = once((constant: Literal) => geometryReader(valueOfLiteral(constant))(0));

export function rowwise(
  { args, kind }: Call,
  { batch, evaluate }: Scope,
  code: (...values: never[]) => unknown,
  name: string,
  takesNulls: boolean | undefined,
  paramAt: (position: number) => string,
): Column {
  const nullable: Int32Array[] = [];
  const readers = args.map((arg, position): Read => {
    if (arg.op === 'literal' && arg.cell !== null) {
      const param = paramAt(position);
      const value = param.startsWith('geo') ? operandOf(arg) : readerOf(valueOfLiteral(arg), param)(0);
      return () => value;
    }
    const column = evaluate(arg);
    const read = readerOf(column, paramAt(position));
    if (takesNulls) return (row) => (column.sizes[row] === NULL ? null : read(row));
    nullable.push(column.sizes);
    return read;
  });
  const [first, second] = readers;
  const run = code as (...values: unknown[]) => unknown;
  return columnOfResults(kind, batch.length, name, (row) => {
    for (let i = 0; i < nullable.length; i++) if (nullable[i][row] === NULL) return null;
    if (readers.length === 1) return run(first(row));
    return readers.length === 2 ? run(first(row), second(row)) : run(...readers.map((read) => read(row)));
  });
}
