// Which of our types holds each of Parquet's, and how a stored value becomes a cell of it.
import { parseFloat16 } from 'hyparquet/src/convert.js';
import { asBuffer, ByteWriter, viewOf } from '../../base/bytes.js';
import { BadValue, quoted } from '../../base/errors.js';
import { parseWkb } from '../../geometry/wkb-parser.js';
import { printWkt } from '../../geometry/wkt-printer.js';
import { scratch } from '../../kernels/workspace.js';
import { CODECS } from '../../table/codecs.js';
import { Column, ColumnBuilder, columnFrom } from '../../table/column.js';
import { decimalBytes, decimalDigits, formatDecimal } from '../../table/decimal.js';
import { stringifyJson } from '../../table/json.js';
import { type Kind, sameKind, TEXT } from '../../table/schema.js';
import { floorDivide, formatInstant, NANOS_PER_DAY } from '../../table/time.js';
import { storedValue, widthOf } from './encodings.js';
import { geoArrowWriter } from './geoarrow.js';
import { annotationOf, isFlat, type Node } from './nodes.js';

/** Some rows of a top-level column: the stored cells of a flat one, or the JSON values of a nested one. */
export type StoredRows = Column | unknown[];

type Warn = (message: string) => void;

/** The values that kernels/assembly/widening.ts makes cells of. The last two are the digits of decimals. */
const WIDENED = { int32: 1, uint32: 2, float: 3, milliseconds: 4, 'big-endian': 5, 'little-endian': 6 };

export interface Conversion {
  kind: Kind;
  /** From a JavaScript value, as nested columns and statistics have them. */
  write(value: unknown, out: ByteWriter, warn?: Warn): void;
  /** How a flat column does without such values: its stored bytes are its cells `as is`, or are widened. */
  direct?: 'as is' | keyof typeof WIDENED;
}

function as<Stored>(
  kind: Kind,
  write: (value: Stored, out: ByteWriter, warn?: Warn) => void,
  direct?: Conversion['direct'],
): Conversion {
  return { kind, write, direct };
}

const spelled = <Stored>(spell: (value: Stored) => string): Conversion =>
  as<Stored>(TEXT, (value, out) => out.ascii(spell(value)));
const copied = (kind: Kind): Conversion => as<Uint8Array>(kind, (bytes, out) => out.append(bytes), 'as is');

const INT64_MAX = 2n ** 63n - 1n;
const JULIAN_1970 = 2440588n;
const NANOS = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n };

/** The far ends of a coarser unit stand for infinity, and go on doing so. */
const clamped = (ticks: bigint): bigint => (ticks > INT64_MAX ? INT64_MAX : ticks < -INT64_MAX ? -INT64_MAX : ticks);

function unitOf({ logical_type, converted_type }: Node): keyof typeof NANOS {
  if (logical_type && 'unit' in logical_type) return logical_type.unit;
  return converted_type?.endsWith('MILLIS') ? 'MILLIS' : 'MICROS';
}

function timestamp(node: Node): Conversion {
  const unit = unitOf(node);
  const kind: Kind = { type: 'timestamp' };
  if (unit === 'NANOS') kind.nanoseconds = true;
  if (node.logical_type?.type === 'TIMESTAMP' && !node.logical_type.isAdjustedToUTC) kind.local = true;
  if (unit !== 'MILLIS') return as<bigint>(kind, (ticks, out) => out.i64(ticks), 'as is');
  const write = (millis: bigint, out: ByteWriter): void => out.i64(clamped(millis * 1000n));
  return as(kind, write, node.type === 'INT64' ? 'milliseconds' : undefined);
}

/** A Julian day above the nanoseconds into it. It is kept in microseconds, because nanoseconds end in 2262. */
function int96({ name }: Node): Conversion {
  return as<bigint>({ type: 'timestamp', local: true }, (stored, out, warn) => {
    const nanos = ((stored >> 64n) - JULIAN_1970) * NANOS_PER_DAY + BigInt.asUintN(64, stored);
    if (nanos % 1000n !== 0n) warn?.(`The INT96 timestamps of ${quoted(name)} are cut to whole microseconds.`);
    out.i64(clamped(floorDivide(nanos, 1000n)));
  });
}

function decimal(node: Node): Conversion {
  const { precision = 38, scale = 0 } = node.logical_type?.type === 'DECIMAL' ? node.logical_type : node;
  if (!(precision > 0 && precision <= 1000 && scale >= 0 && scale <= precision)) {
    throw new Error(`the column ${node.name} is a decimal of ${precision} digits with ${scale} after the point`);
  }
  const kind: Kind = { type: 'decimal', precision, scale };
  type Stored = number | bigint | Uint8Array;
  const digits = (value: Stored): bigint =>
    typeof value === 'object' ? decimalDigits(asBuffer(value), 0, value.length) : BigInt(value);
  if (precision > 38) return spelled<Stored>((value) => formatDecimal(digits(value), kind));
  return as<Stored>(
    kind,
    (value, out) => out.append(decimalBytes(digits(value))),
    node.type === 'INT32' || node.type === 'INT64' ? 'little-endian' : 'big-endian',
  );
}

function integer({ type, logical_type, converted_type }: Node): Conversion {
  const unsigned = logical_type?.type === 'INTEGER' ? !logical_type.isSigned : converted_type?.startsWith('UINT');
  if (type === 'INT32') {
    const write = (n: number, out: ByteWriter): void => out.safeInteger(unsigned ? n >>> 0 : n);
    return as({ type: 'integer' }, write, unsigned ? 'uint32' : 'int32');
  }
  if (!unsigned) return as<bigint>({ type: 'integer' }, (n, out) => out.i64(n), 'as is');
  const kind: Kind = { type: 'decimal', precision: 20, scale: 0 };
  return as<bigint>(kind, (n, out) => out.append(decimalBytes(BigInt.asUintN(64, n))));
}

const parsed = new ByteWriter();

/** A geometry that is not the row's own. One that we cannot parse is kept as the text that `spell` gives. */
function asWkt<Stored>(parse: (value: Stored, out: ByteWriter) => void, spell: (value: Stored) => string): Conversion {
  return as<Stored>(TEXT, (value, out) => {
    try {
      parsed.length = 0;
      parse(value, parsed);
      printWkt(parsed.written(), out);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      out.utf8(spell(value));
    }
  });
}

const WKT = asWkt<Uint8Array>(
  (bytes, out) => parseWkb(viewOf(bytes), 0, bytes.length, out),
  (bytes) => asBuffer(bytes).toString('hex'),
);

/** Writers do not check that it is JSON. What is not is kept as a JSON string. */
const JSON_TEXT = as<Uint8Array>({ type: 'json' }, (stored, out) => {
  const bytes = asBuffer(stored);
  if (!CODECS.json.parse(bytes, 0, bytes.length, out, JSON_TEXT.kind)) out.utf8(JSON.stringify(bytes.toString()));
});

const NESTED = as<unknown>({ type: 'json' }, (value, out) => out.utf8(stringifyJson(value)));

function uuid(bytes: Uint8Array): string {
  const hex = asBuffer(bytes).toString('hex');
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function interval(bytes: Uint8Array): string {
  const [months, days, millis] = [0, 4, 8].map((at) => viewOf(bytes).getUint32(at, true));
  return `P${months}M${days}DT${millis / 1000}S`;
}

function ofBytes(annotation: string): Conversion {
  if (/^(STRING|UTF8|ENUM|NULL)$/.test(annotation)) return copied(TEXT);
  if (annotation === 'JSON') return JSON_TEXT;
  if (annotation === 'GEOMETRY' || annotation === 'GEOGRAPHY') return WKT;
  if (annotation === 'UUID') return spelled(uuid);
  if (annotation === 'INTERVAL') return spelled(interval);
  if (annotation !== 'FLOAT16') return copied({ type: 'binary' });
  return as<Uint8Array>({ type: 'double' }, (bytes, out) => out.f64(parseFloat16(bytes) as number));
}

function ofLeaf(node: Node): Conversion {
  const { type } = node;
  const annotation = annotationOf(node) ?? '';
  if (type === 'BOOLEAN') return as<boolean>({ type: 'boolean' }, (value, out) => out.u8(+value), 'as is');
  if (type === 'FLOAT' || type === 'DOUBLE') {
    return as<number>({ type: 'double' }, (value, out) => out.f64(value), type === 'FLOAT' ? 'float' : 'as is');
  }
  if (type === 'INT96') return int96(node);
  if (annotation === 'DECIMAL') return decimal(node);
  if (type !== 'INT32' && type !== 'INT64') return ofBytes(annotation);
  if (annotation === 'DATE') return as<number>({ type: 'date' }, (days, out) => out.i32(days), 'as is');
  if (annotation.startsWith('TIMESTAMP')) return timestamp(node);
  if (!annotation.startsWith('TIME')) return annotation === 'NULL' ? spelled(String) : integer(node);
  const tick = NANOS[unitOf(node)];
  return spelled<number | bigint>((ticks) => {
    const nanos = BigInt(ticks) * tick;
    return nanos === NANOS_PER_DAY ? '24:00:00' : formatInstant(nanos, true).split('T')[1];
  });
}

export function conversionOf(column: Node): Conversion {
  if (isFlat(column)) return ofLeaf(column);
  return column.geoArrow ? asWkt(geoArrowWriter(column, column.geoArrow), stringifyJson) : NESTED;
}

export function kindOfColumn(column: Node): Kind {
  return column.geometry ? { type: 'geometry', crs: column.geometry.crs } : conversionOf(column).kind;
}

/** Whether a column's values are of this kind as they are. A column of only nulls is of any. */
export function isStoredAs(column: Node, kind: Kind): boolean {
  return annotationOf(column) === 'NULL' || sameKind(kindOfColumn(column), kind);
}

/** Inside a nested value, what JSON has no form for (a decimal, a date, NaN) is the text that CSV would show. */
export function jsonValueOf(leaf: Node): (stored: unknown) => unknown {
  const { kind, write } = ofLeaf(leaf);
  const whole = kind.type === 'decimal' && kind.scale === 0;
  const out = new ByteWriter();
  return (stored) => {
    out.length = 0;
    write(stored, out);
    const value = CODECS[kind.type].value({ kind, bytes: out.bytes, view: out.view }, 0, out.length);
    if (whole) return BigInt(value as string);
    return typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;
  };
}

/** Whether a flat column is converted without JavaScript values, and so with no warning or failure. */
export function isDirect(node: Node, { kind, direct }: Conversion = conversionOf(node)): boolean {
  // A damaged schema may give a type to values of another size.
  return direct === 'as is' ? [0, widthOf(node)].includes(CODECS[kind.type].width) : direct !== undefined;
}

/** A column of the conversion's kind, from some rows as they are stored. */
export function converted(
  stored: StoredRows,
  node: Node,
  conversion: Conversion = conversionOf(node),
  warn?: Warn,
): Column {
  if (Array.isArray(stored)) return columnOf(conversion, stored, warn);
  const { kind, direct } = conversion;
  const { bytes, view, starts, sizes } = stored;
  if (direct === 'as is' && isDirect(node, conversion)) return new Column(kind, bytes, starts, sizes, view);
  if (direct && direct !== 'as is') {
    return scratch((space) => {
      const cells = space.run.widenValues(space.putColumns([stored]), sizes.length, WIDENED[direct]);
      return columnFrom(kind, space.cells(cells, sizes.length));
    });
  }
  const values = Array.from(sizes, (_, row) => storedValue(stored, row, node));
  return columnOf(conversion, values, warn);
}

export function columnOf({ kind, write }: Conversion, values: readonly unknown[], warn?: Warn): Column {
  const builder = new ColumnBuilder(kind, values.length);
  for (const value of values) {
    if (value === null || value === undefined) builder.endNull();
    else {
      write(value, builder.out, warn);
      builder.end();
    }
  }
  return builder.finish();
}
