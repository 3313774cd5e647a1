// JavaScript values into columns, for readers and jobs that make their rows as objects.
import { type ByteWriter, hexOf, utf8, utf8Length, viewOf } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import { fromGeoJson } from '../geometry/geojson.js';
import { parseWkb } from '../geometry/wkb-parser.js';
import { Batch } from './batch.js';
import { cast, type Misfit } from './cast.js';
import { type Column, ColumnBuilder } from './column.js';
import { parseGeometryCell } from './geometry-text.js';
import { stringifyJson } from './json.js';
import { type Field, type Kind, TEXT } from './schema.js';

function writeGeometry(value: unknown, out: ByteWriter): void {
  if (typeof value === 'string') parseGeometryCell(utf8(value), 0, utf8Length(value), out);
  else if (value instanceof Uint8Array) parseWkb(viewOf(value), 0, value.length, out);
  else fromGeoJson(value, out);
}

function spell(value: unknown): string {
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? String(value) : value.toISOString();
  if (value instanceof Uint8Array) return hexOf(value);
  return typeof value === 'object' ? stringifyJson(value) : String(value);
}

type Write = (value: unknown, out: ByteWriter) => void;

/** How to write these values without going through their text, if they are what the type calls for. */
function directWriter({ type, nanoseconds }: Kind, values: ArrayLike<unknown>): Write | undefined {
  const all = (test: (value: unknown) => boolean): boolean =>
    Array.prototype.every.call(values, (value) => value === null || value === undefined || test(value));
  if (type === 'geometry') return writeGeometry;
  if (type === 'json') return (value, out) => out.utf8(stringifyJson(value));
  if (type === 'double' && all((value) => typeof value === 'number')) return (value, out) => out.f64(value as number);
  if (type === 'binary' && all((value) => value instanceof Uint8Array))
    return (value, out) => out.append(value as Uint8Array);
  if (type === 'timestamp' && !nanoseconds && all((value) => value instanceof Date && !Number.isNaN(value.getTime())))
    return (value, out) => out.i64(BigInt((value as Date).getTime()) * 1000n);
  const isInt64 = (value: unknown): boolean =>
    typeof value === 'bigint' ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value);
  if (type !== 'integer' || !all(isInt64)) return undefined;
  return (value, out) => (typeof value === 'bigint' ? out.i64(value) : out.safeInteger(value as number));
}

/** A geometry may be GeoJSON, WKT or WKB. Other values may be of the field's type, or text that spells one. */
export function columnOfValues(field: Field, values: ArrayLike<unknown>, misfit?: Misfit): Column {
  const direct = directWriter(field, values);
  const write: Write = direct ?? ((value, out) => out.utf8(spell(value)));
  const builder = new ColumnBuilder(direct ? field : TEXT, values.length);
  for (let row = 0; row < values.length; row++) {
    if (values[row] === null || values[row] === undefined) {
      builder.endNull();
      continue;
    }
    try {
      write(values[row], builder.out);
      builder.end();
    } catch (error) {
      if (!misfit || !(error instanceof BadValue)) throw error;
      misfit(row, error.message);
      builder.endNull();
    }
  }
  return cast(builder.finish(), field, misfit);
}

/** Rows given as arrays of values, in the order of the fields. */
export function batchOfRows(fields: readonly Field[], rows: readonly (readonly unknown[])[], misfit?: Misfit): Batch {
  const columns = fields.map((field, i) =>
    columnOfValues(
      field,
      rows.map((row) => row[i]),
      misfit,
    ),
  );
  return Batch.of(rows.length, fields, columns);
}
