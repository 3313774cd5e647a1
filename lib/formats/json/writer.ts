// GeoJSON, with one Feature on each line.
import { type Bytes, ByteWriter, utf8 } from '../../base/bytes.js';
import { quoted } from '../../base/errors.js';
import { crsName } from '../../geometry/crs.js';
import * as wkb from '../../geometry/wkb.js';
import type { Batch } from '../../table/batch.js';
import { type Column, NULL, numberAt } from '../../table/column.js';
import { printed, printedAsGeoJson } from '../../table/printing.js';
import { primaryGeometry } from '../../table/schema.js';
import type { Layout, OutputFormat } from '../output-format.js';
import { crsMember } from './geojson.js';

const [QUOTE, BACKSLASH, SPACE] = utf8('"\\ ');
const BARE_TYPES = new Set(['integer', 'double', 'boolean', 'decimal', 'json', 'geometry']);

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

/** A larger one is spelled with an exponent. */
const looksWhole = (value: number): boolean => Number.isInteger(value) && Math.abs(value) < 1e21;

/** Gives a function that prints a row's cell as a JSON value. */
function printerOf(column: Column, out: ByteWriter): (row: number) => void {
  const { type } = column.kind;
  const text = type === 'geometry' ? printedAsGeoJson(column) : printed(column);
  const { bytes, view, starts, sizes } = text;
  const [isString, isDouble] = [!BARE_TYPES.has(type), type === 'double'];
  return (row) => {
    if (sizes[row] === NULL || (isDouble && !Number.isFinite(numberAt(column, row)))) out.ascii('null');
    else if (isString) printString(bytes, starts[row], starts[row] + sizes[row], out);
    else if (type === 'json') printOnOneLine(text, starts[row], sizes[row], out);
    else {
      out.copy(view, starts[row], sizes[row]);
      // Readers type a column by how its numbers are spelled.
      if (isDouble && looksWhole(numberAt(column, row))) out.ascii('.0');
    }
  };
}

const PROPERTIES = ',"properties":{';

function printFeatures(batch: Batch, { fields }: Layout, before: string, after: string, out: ByteWriter): void {
  const id = fields.find(({ featureId }) => featureId);
  const ids = id && batch.column(id.name);
  const primary = primaryGeometry(fields);
  const attributes = fields.filter((field) => field !== primary && field !== id);
  const printers = attributes.map(({ name }) => printerOf(batch.column(name), out));
  const printId = ids && printerOf(ids, out);
  const printGeometry = primary && printerOf(batch.column(primary.name), out);
  // What stands between the values is the same in every row.
  const glue = new ByteWriter();
  const ends = [0];
  for (const text of [
    `${before}{"type":"Feature"${ids ? '' : PROPERTIES}`,
    ...attributes.map(({ name }, i) => `${i > 0 ? ',' : ''}${JSON.stringify(name)}:`),
    '},"geometry":',
    `${primary ? '' : 'null'}}${after}`,
  ]) {
    glue.utf8(text);
    ends.push(glue.length);
  }
  const printGlue = (i: number): void => out.copy(glue.view, ends[i], ends[i + 1] - ends[i]);
  for (let row = 0; row < batch.length; row++) {
    printGlue(0);
    // The `id` member may not be null.
    if (ids && ids.sizes[row] !== NULL) {
      out.ascii(',"id":');
      printId?.(row);
    }
    if (ids) out.ascii(PROPERTIES);
    for (let i = 0; i < printers.length; i++) {
      printGlue(i + 1);
      printers[i](row);
    }
    printGlue(printers.length + 1);
    printGeometry?.(row);
    printGlue(printers.length + 2);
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
