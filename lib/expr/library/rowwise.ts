// Runs code that works on JavaScript values for each row of a batch: cells are read into values, and results into cells.
import { type ByteWriter, setSafeInteger } from '../../base/bytes.js';
import { BadValue, GeoshardError } from '../../base/errors.js';
import { mapped } from '../../base/mapped.js';
import { once } from '../../base/memory.js';
import { Operand } from '../../geometry/operand.js';
import { type Tree, writeTree } from '../../geometry/tree.js';
import { CODECS, integerAt } from '../../table/codecs.js';
import { type Column, ColumnBuilder, denseColumn, NULL, numberAt, sizesUnlessNull } from '../../table/column.js';
import { decimalBytes, decimalDigits, smallDigits } from '../../table/decimal.js';
import { numbersIn } from '../../table/numbers.js';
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

function setInteger(view: DataView, at: number, value: Exact): void {
  if (Number.isSafeInteger(value)) setSafeInteger(view, at, value as number);
  else if (value >= -(2 ** 63) && value < 2 ** 63) view.setBigInt64(at, BigInt(value), true);
  else throw new BadValue('the result is out of the range of its type');
}

function writeInteger(value: Exact, out: ByteWriter): void {
  out.reserve(8);
  setInteger(out.view, out.length, value);
  out.length += 8;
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

/** A bad value that the work meets is told as a failure of the named function. */
export function blaming(name: string, work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    const place = name.startsWith('::') ? `the cast to ${name.slice(2)}` : name.replace('#', '');
    throw Object.assign(new GeoshardError('input', `In ${place}, ${error.message}.`), { culprit: error.culprit });
  }
}

/** A column of what `valueAt` gives for each row. */
export function columnOfResults(kind: Kind, rows: number, name: string, valueAt: Read): Column {
  const builder = new ColumnBuilder(kind, rows);
  const write = WRITERS[kind.type];
  blaming(name, () => {
    for (let row = 0; row < rows; row++) {
      const value = valueAt(row);
      if (value === null) builder.endNull();
      else {
        write(value as never, builder.out);
        builder.end();
      }
    }
  });
  return builder.finish();
}

/** A constant geometry is indexed once. */
const operandOf = once((constant: Literal) => geometryReader(valueOfLiteral(constant))(0));

type Code = (...values: unknown[]) => unknown;

/** The values of one argument: a list of numbers where that will do, since a call for each takes longer than most code. */
interface Argument {
  numbers: Float64Array | undefined;
  read: Read;
}

function resultAt(code: Code, args: Argument[], row: number): unknown {
  if (args.length > 2 || args.length === 0) return code(...args.map(({ read }) => read(row)));
  const first = args[0].numbers ? args[0].numbers[row] : args[0].read(row);
  return args.length === 1 ? code(first) : code(first, args[1].numbers ? args[1].numbers[row] : args[1].read(row));
}

/** Fills a column of doubles or of 64-bit integers, in the rows that are not null already. */
function fillNumbers({ kind, view, sizes }: Column, code: Code, args: Argument[]): void {
  const isDouble = kind.type === 'double';
  for (let row = 0; row < sizes.length; row++) {
    const value = (sizes[row] === NULL ? null : resultAt(code, args, row)) as number | null;
    if (value === null) sizes[row] = NULL;
    else if (isDouble) view.setFloat64(row * 8, value, true);
    else setInteger(view, row * 8, value);
  }
}

export function rowwise(
  { args: exprs, kind }: Call,
  { batch, evaluate }: Scope,
  code: (...values: never[]) => unknown,
  name: string,
  takesNulls: boolean | undefined,
  paramAt: (position: number) => string,
): Column {
  const nullable: Column[] = [];
  const args = mapped(exprs, (arg, position): Argument => {
    const param = paramAt(position);
    if (arg.op === 'literal' && arg.cell !== null) {
      const value = param.startsWith('geo') ? operandOf(arg) : readerOf(valueOfLiteral(arg), param)(0);
      return { numbers: undefined, read: () => value };
    }
    const column = evaluate(arg);
    const read = readerOf(column, param);
    if (takesNulls) return { numbers: undefined, read: (row) => (column.sizes[row] === NULL ? null : read(row)) };
    nullable.push(column);
    return {
      numbers: param === 'any' || exprs.length > 2 || column.kind.nanoseconds ? undefined : numbersIn(column),
      read,
    };
  });
  const sizes = sizesUnlessNull(8, batch.length, nullable);
  if (CODECS[kind.type].width !== 8)
    return columnOfResults(kind, batch.length, name, (row) =>
      sizes[row] === NULL ? null : resultAt(code as Code, args, row),
    );
  const results = denseColumn(kind, sizes);
  blaming(name, () => fillNumbers(results, code as Code, args));
  return results;
}
