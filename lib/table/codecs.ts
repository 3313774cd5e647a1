// What the bytes of a cell mean. They are the value as Parquet's PLAIN encoding has it, so that taking, packing and
// writing rows copy bytes and need not know their type:
//
//   integer, timestamp  i64        date     i32 days      text, json  UTF-8      decimal   big-endian digits
//   double              f64        boolean  one byte      binary      itself     geometry  WKB
import { type Bytes, type ByteWriter, bytesOfHex } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import { parseInt64, parseNumber } from '../base/numbers.js';
import { toGeoJson } from '../geometry/geojson.js';
import { printWkt } from '../geometry/wkt-printer.js';
import { decimalBytes, decimalDigits, formatDecimal, parseDecimal } from './decimal.js';
import { parseGeometryCell } from './geometry-text.js';
import { parseJson, stringifyJson } from './json.js';
import type { Kind } from './schema.js';
import { NOT_FINITE } from './spellings.js';
import { floorDivide, formatDate, formatInstant, NANOS_PER_DAY, parseInstant } from './time.js';

/** The memory that cells lie in. */
export interface Cells {
  readonly kind: Kind;
  readonly bytes: Bytes;
  readonly view: DataView;
}

export interface Codec {
  /** The size of every cell, or 0 if they differ. */
  width: number;
  /** Appends the value that some text spells. Returns false if it spells none of this type. */
  parse(text: Bytes, start: number, end: number, out: ByteWriter, kind: Kind): boolean;
  print(cells: Cells, start: number, size: number, out: ByteWriter): void;
  /** The value as the library gives it. */
  value(cells: Cells, start: number, size: number): unknown;
}

/** A number if it is safe, else a bigint. */
export function integerAt(view: DataView, at: number): number | bigint {
  const value = view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
  return Number.isSafeInteger(value) ? value : view.getBigInt64(at, true);
}

/** Nanoseconds since 1970, from a date or a timestamp. */
export function instantAt({ kind, view }: Cells, at: number): bigint {
  if (kind.type === 'date') return BigInt(view.getInt32(at, true)) * NANOS_PER_DAY;
  return view.getBigInt64(at, true) * (kind.nanoseconds ? 1n : 1000n);
}

/** Appends a timestamp. Returns false if it is out of the kind's range, or finer than a unit that nobody chose. */
export function writeInstant(instant: bigint, out: ByteWriter, kind: Kind): boolean {
  const tick = kind.nanoseconds ? 1n : 1000n;
  const ticks = floorDivide(instant, tick);
  out.i64(BigInt.asIntN(64, ticks));
  return BigInt.asIntN(64, ticks) === ticks && (kind.unitChosen === true || ticks * tick === instant);
}

const copyCell: Codec['print'] = ({ view }, start, size, out) => out.copy(view, start, size);

/** For types whose value is their text, and which are rare enough to go through a string. */
function spelled(
  width: number,
  parse: (text: string, out: ByteWriter, kind: Kind) => boolean,
  value: (cells: Cells, start: number, size: number) => string,
): Codec {
  return {
    width,
    parse: (text, start, end, out, kind) => parse(text.toString('latin1', start, end), out, kind),
    print: (cells, start, size, out) => out.ascii(value(cells, start, size)),
    value,
  };
}

function unlessBad(action: () => unknown): boolean {
  try {
    action();
    return true;
  } catch (error) {
    if (error instanceof BadValue) return false;
    throw error;
  }
}

/** 1 for `true` and 0 for `false`, in any letter case; else -1. */
export function parseBoolean(text: Bytes, start: number, end: number): number {
  if (end - start !== 4 && end - start !== 5) return -1;
  const word = text.readInt32BE(start) | 0x20202020;
  if (end - start === 4) return word === 0x74727565 ? 1 : -1;
  return word === 0x66616c73 && (text[start + 4] | 0x20) === 0x65 ? 0 : -1;
}

export const CODECS: Record<Kind['type'], Codec> = {
  integer: {
    width: 8,
    parse: parseInt64,
    print: ({ view }, start, _size, out) => out.ascii(String(integerAt(view, start))),
    value: ({ view }, start) => integerAt(view, start),
  },
  double: {
    width: 8,
    parse(text, start, end, out) {
      const value = parseNumber(text, start, end);
      const word = Number.isNaN(value) ? text.toString('latin1', start, end) : '';
      out.f64(word && /inf/i.test(word) ? (word[0] === '-' ? -Infinity : Infinity) : value);
      return !Number.isNaN(value) || NOT_FINITE.test(word);
    },
    print: ({ view }, start, _size, out) => out.ascii(String(view.getFloat64(start, true))),
    value: ({ view }, start) => view.getFloat64(start, true),
  },
  boolean: {
    width: 1,
    parse(text, start, end, out) {
      const value = end - start === 1 ? text[start] - 0x30 : parseBoolean(text, start, end);
      out.u8(value);
      return value === 0 || value === 1;
    },
    print: ({ bytes }, start, _size, out) => out.ascii(bytes[start] ? 'true' : 'false'),
    value: ({ bytes }, start) => bytes[start] !== 0,
  },
  text: {
    width: 0,
    parse(text, start, end, out) {
      out.append(text.subarray(start, end));
      return true;
    },
    print: copyCell,
    value: ({ bytes }, start, size) => bytes.toString('utf8', start, start + size),
  },
  date: spelled(
    4,
    (text, out) => {
      const instant = parseInstant(text);
      if (instant === undefined || instant % NANOS_PER_DAY !== 0n) return false;
      out.i32(Number(instant / NANOS_PER_DAY));
      return true;
    },
    ({ view }, start) => formatDate(view.getInt32(start, true)),
  ),
  timestamp: spelled(
    8,
    (text, out, kind) => {
      const instant = parseInstant(text);
      return instant !== undefined && writeInstant(instant, out, kind);
    },
    (cells, start) => formatInstant(instantAt(cells, start), cells.kind.local === true),
  ),
  decimal: spelled(
    0,
    (text, out, kind) => {
      const digits = parseDecimal(text, kind);
      if (digits !== undefined) out.append(decimalBytes(digits));
      return digits !== undefined;
    },
    ({ bytes, kind }, start, size) => formatDecimal(decimalDigits(bytes, start, size), kind),
  ),
  binary: {
    width: 0,
    parse(text, start, end, out) {
      const hex = text.toString('latin1', start, end).replace(/^\\x/, '');
      const bytes = bytesOfHex(hex);
      out.append(bytes);
      return bytes.length * 2 === hex.length;
    },
    print: ({ bytes }, start, size, out) => out.ascii(bytes.toString('hex', start, start + size)),
    value: ({ bytes }, start, size) => new Uint8Array(bytes.subarray(start, start + size)),
  },
  json: {
    width: 0,
    parse: (text, start, end, out) =>
      unlessBad(() => out.utf8(stringifyJson(parseJson(text.toString('utf8', start, end))))),
    print: copyCell,
    value: ({ bytes }, start, size) => parseJson(bytes.toString('utf8', start, start + size)),
  },
  geometry: {
    width: 0,
    parse: (text, start, end, out) => unlessBad(() => parseGeometryCell(text, start, end, out)),
    print: ({ bytes }, start, size, out) => printWkt(bytes.subarray(start, start + size), out),
    value: ({ view }, start) => toGeoJson(view, start),
  },
};
