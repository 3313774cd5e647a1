// GeoJSON, with one Feature on each line.
import { type Bytes, ByteWriter, utf8 } from '../../base/bytes.js';
import { quoted } from '../../base/errors.js';
import { printNumber } from '../../base/numbers.js';
import { crsName } from '../../geometry/crs.js';
import * as wkb from '../../geometry/wkb.js';
import type { Batch } from '../../table/batch.js';
import { type Column, NULL, numberAt } from '../../table/column.js';
import { primaryGeometry } from '../../table/schema.js';
import type { Layout, OutputFormat } from '../output-format.js';
import { crsMember } from './geojson.js';

const [QUOTE, BACKSLASH, COMMA, OPEN, CLOSE, SPACE] = utf8('"\\,[] ');
const BARE_TYPES = new Set(['integer', 'double', 'boolean', 'decimal']);

function printString(bytes: Bytes, start: number, end: number, out: ByteWriter): void {
  out.reserve(end - start + 2);
  const to = out.bytes;
  let length = out.length;
  to[length++] = QUOTE;
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    if (byte < 0x20 || byte === QUOTE || byte === BACKSLASH) {
      out.utf8(JSON.stringify(bytes.toString('utf8', start, end)));
      return;
    }
    to[length++] = byte;
  }
  to[length++] = QUOTE;
  out.length = length;
}

/** Other programs' JSON cells may be laid out on several lines. */
function printOnOneLine({ view }: Column, start: number, size: number, out: ByteWriter): void {
  out.copy(view, start, size);
  for (let at = out.length - size, { bytes } = out; at < out.length; at++) if (bytes[at] < SPACE) bytes[at] = SPACE;
}

function printCoordinates(view: DataView, start: number, type: number, dims: number, out: ByteWriter): number {
  let at = start;
  out.u8(OPEN);
  if (type === wkb.POINT) {
    // An M without a Z would be read as a height, so it is left out.
    const ordinates = Number.isNaN(view.getFloat64(at, true)) ? 0 : dims === wkb.HAS_M ? 2 : wkb.ordinatesOf(dims);
    for (let axis = 0; axis < ordinates; axis++) {
      if (axis > 0) out.u8(COMMA);
      printFinite(view.getFloat64(at + axis * 8, true), out);
    }
    at += wkb.ordinatesOf(dims) * 8;
  } else {
    at += 4;
    for (let i = 0, count = view.getUint32(start, true); i < count; i++) {
      if (i > 0) out.u8(COMMA);
      if (type === wkb.COLLECTION) at = printGeometry(view, at, out);
      else if (type > wkb.POLYGON) at = printCoordinates(view, at + 5, type - 3, dims, out);
      else at = printCoordinates(view, at, type - 1, dims, out);
    }
  }
  out.u8(CLOSE);
  return at;
}

function printFinite(value: number, out: ByteWriter): void {
  if (Number.isFinite(value)) printNumber(value, out);
  else out.ascii('null');
}

const OPENINGS = wkb.TYPE_NAMES.map(
  (name, type) => `{"type":"${name}","${type === wkb.COLLECTION ? 'geometries' : 'coordinates'}":`,
);

function printGeometry(view: DataView, start: number, out: ByteWriter): number {
  const type = wkb.typeAt(view, start);
  out.ascii(OPENINGS[type]);
  const end = printCoordinates(view, start + 5, type, wkb.dimsAt(view, start), out);
  out.ascii('}');
  return end;
}

/** A cell as a JSON value. */
function printValue(column: Column, row: number, out: ByteWriter): void {
  const { type } = column.kind;
  const start = column.starts[row];
  const size = column.sizes[row];
  if (size === NULL) out.ascii('null');
  else if (type === 'text') printString(column.bytes, start, start + size, out);
  else if (type === 'json') printOnOneLine(column, start, size, out);
  else if (type === 'geometry') printGeometry(column.view, start, out);
  else if (type === 'double') {
    const value = column.view.getFloat64(start, true);
    printFinite(value, out);
    // Readers type a column by how its numbers are spelled.
    if (Number.isInteger(value) && Math.abs(value) < 1e21) out.ascii('.0');
  } else if (BARE_TYPES.has(type)) column.codec.print(column, start, size, out);
  else {
    out.u8(QUOTE);
    column.codec.print(column, start, size, out);
    out.u8(QUOTE);
  }
}

const PROPERTIES = ',"properties":{';

/** The `id` member, which may not be null, and the opening of the properties. */
function printId(ids: Column, row: number, out: ByteWriter): void {
  if (ids.sizes[row] !== NULL) {
    out.ascii(',"id":');
    printValue(ids, row, out);
  }
  out.ascii(PROPERTIES);
}

function printFeatures(batch: Batch, { fields }: Layout, before: string, after: string, out: ByteWriter): void {
  const id = fields.find(({ featureId }) => featureId);
  const ids = id && batch.column(id.name);
  const primary = primaryGeometry(fields);
  const attributes = fields.filter((field) => field !== primary && field !== id);
  const columns = attributes.map(({ name }) => batch.column(name));
  const geometries = primary && batch.column(primary.name);
  // What stands between the values is the same in every row.
  const glue = new ByteWriter();
  const ends = [0];
  for (const text of [
    `${before}{"type":"Feature"${ids ? '' : PROPERTIES}`,
    ...attributes.map(({ name }, i) => `${i > 0 ? ',' : ''}${JSON.stringify(name)}:`),
    '},"geometry":',
    `${geometries ? '' : 'null'}}${after}`,
  ]) {
    glue.utf8(text);
    ends.push(glue.length);
  }
  const printGlue = (i: number): void => out.copy(glue.view, ends[i], ends[i + 1] - ends[i]);
  for (let row = 0; row < batch.length; row++) {
    printGlue(0);
    if (ids) printId(ids, row, out);
    for (let i = 0; i < columns.length; i++) {
      printGlue(i + 1);
      printValue(columns[i], row, out);
    }
    printGlue(columns.length + 1);
    if (geometries) printValue(geometries, row, out);
    printGlue(columns.length + 2);
  }
}

function warnOfLosses(column: Column, name: string, warnings: Set<string>): void {
  const { kind, view, starts, sizes } = column;
  const some = (test: (row: number) => boolean): boolean => sizes.some((size, row) => size !== NULL && test(row));
  if (kind.type === 'double' && some((row) => !Number.isFinite(numberAt(column, row)))) {
    warnings.add(`JSON has no NaN or Infinity, so in column ${quoted(name)} they are written as null.`);
  }
  if (kind.type === 'geometry' && some((row) => wkb.dimsAt(view, starts[row]) === wkb.HAS_M)) {
    warnings.add('GeoJSON has no place for an M without a Z, so it is left out. FlatGeobuf and Parquet keep it.');
  }
}

function encoderOf(before: string, after: string): OutputFormat['encode'] {
  return (batch, layout, out, warnings) => {
    for (const { name } of layout.fields) warnOfLosses(batch.column(name), name, warnings);
    printFeatures(batch, layout, before, after, out);
  };
}

export const geojsonl: OutputFormat = {
  typed: true,
  encode: encoderOf('', '\n'),
  async *assemble(pieces, { crs }, opener) {
    if (crs && crsMember(crs)) {
      const remedy = 'Give --crs when you read them, or write lon/lat with --to-crs EPSG:4326.';
      opener.warn(`GeoJSON lines have no place to say that the CRS is ${crsName(crs)}. ${remedy}`);
    }
    for await (const { bytes } of pieces) yield bytes;
  },
};

export const geojson: OutputFormat = {
  typed: true,
  encode: encoderOf(',\n', ''),
  async *assemble(pieces, { crs }) {
    const member = crsMember(crs);
    yield utf8(`{"type":"FeatureCollection",${member ? `"crs":${JSON.stringify(member)},` : ''}"features":[`);
    // A task cannot know that its piece is the first, so every feature comes with a comma before it.
    let first = true;
    for await (const { bytes } of pieces) {
      yield first ? bytes.subarray(1) : bytes;
      first &&= bytes.length === 0;
    }
    yield utf8('\n]}\n');
  },
};
