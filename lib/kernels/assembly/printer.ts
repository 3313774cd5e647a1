// Cells as text. The text is the last thing on the stack, so it can grow as it is written.
import { printDecimal, printDouble, printInteger } from './digits';
import { Address, allocate, byteAt, Cells, NULL, report, stackTop } from './memory';
import { COLLECTION, LINE, POINT, POINT_BYTES, POLYGON, strideOf } from './wkb';

// The ways to print, as table/printing.ts has them. That of a decimal has its scale in the bits above these.
export const TEXT = 0;
const INTEGER = 1;
const DOUBLE = 2;
export const WKT = 3;
const GEOJSON = 4;
const TRIMMED_DECIMAL = 6;
const WAY_BITS = 3;

/** More than a number takes, or a vertex, or what opens a geometry. */
const ITEM_BYTES = 192;
const COMMA_SPACE = 0x202c;

/** Makes room for an item and so many bytes more, after the text that ends at `out`. */
export function reserve(out: Address, size: i32): void {
  if (size > stackTop() - out - ITEM_BYTES) allocate(size + 65536, 1);
}

function printWord(word: string, out: Address): Address {
  // A string of AssemblyScript is UTF-16, and a word has at most 32 letters.
  const from = changetype<Address>(word);
  v128.store(out, i8x16.narrow_i16x8_u(v128.load(from), v128.load(from, 16)));
  v128.store(out, i8x16.narrow_i16x8_u(v128.load(from, 32), v128.load(from, 48)), 16);
  return out + word.length;
}

/** GeoJSON's names, by type. In capitals they are WKT's. */
const NAMES: StaticArray<string> = [
  '',
  'Point',
  'LineString',
  'Polygon',
  'MultiPoint',
  'MultiLineString',
  'MultiPolygon',
  'GeometryCollection',
];
const TAGS: StaticArray<string> = [' ', ' Z ', ' M ', ' ZM '];
const ONLY_M = 2;

/** How far the WKB that is being printed has been read. */
let read: Address = 0;

function printVertex(dims: i32, json: bool, out: Address): Address {
  // In GeoJSON an M without a Z would be read as a height, so it is left out.
  const end = read + (json && dims === ONLY_M ? 16 : strideOf(dims));
  let at = out;
  for (let from = read; from < end; from += 8) {
    at = json && !isFinite(load<f64>(from)) ? printWord('null', at) : printDouble(load<f64>(from), at);
    store<u8>(at++, json ? 0x2c : 0x20);
  }
  read += strideOf(dims);
  return at - 1;
}

/** What follows a geometry's header, in its brackets. */
function printBody(type: i32, dims: i32, json: bool, out: Address): Address {
  reserve(out, 0);
  const count = type === POINT ? i32(!isNaN(load<f64>(read))) : load<i32>(read);
  read += type !== POINT ? 4 : count === 0 ? strideOf(dims) : 0;
  if (count === 0) return printWord(json ? '[]' : 'EMPTY', out);
  let at = out + 1;
  store<u8>(out, json ? 0x5b : 0x28);
  for (let i = 0; i < count; i++) {
    reserve(at, 0);
    store<u16>(at, COMMA_SPACE);
    if (i > 0) at += json ? 1 : 2;
    if (type === COLLECTION) at = printGeometry(json, at);
    else if (type > POLYGON) {
      read += 5;
      at = printBody(type - 3, dims, json, at);
    } else if (type === POLYGON || (type === LINE && json)) at = printBody(type - 1, dims, json, at);
    else at = printVertex(dims, json, at);
  }
  reserve(at, 0);
  store<u8>(at, json ? 0x5d : 0x29);
  return at + 1;
}

function printGeometry(json: bool, out: Address): Address {
  const type = i32(load<u32>(read, 1) % 1000);
  const dims = i32(load<u32>(read, 1) / 1000);
  read += 5;
  if (json) {
    const named = printWord(unchecked(NAMES[type]), printWord('{"type":"', out));
    const opened = printWord(type === COLLECTION ? '","geometries":' : '","coordinates":', named);
    return printWord('}', printBody(type, dims, true, opened));
  }
  const named = printWord(unchecked(NAMES[type]), out);
  for (let at = out; at < named; at++) store<u8>(at, byteAt(at) & ~0x20);
  return printBody(type, dims, false, printWord(unchecked(TAGS[dims]), named));
}

/** The commonest geometry, as WKT. */
function printPoint(vertex: Address, out: Address): Address {
  const between = printDouble(load<f64>(vertex), printWord('POINT (', out));
  store<u8>(between, 0x20);
  const end = printDouble(load<f64>(vertex, 8), between + 1);
  store<u8>(end, 0x29);
  return end + 1;
}

/** Appends a cell that is not null or empty, and returns where the text ends. There is room for an item after it. */
export function printCell(start: Address, size: i32, way: i32, out: Address): Address {
  reserve(out, way === WKT || way === GEOJSON ? 0 : size * 3 + (way >> WAY_BITS));
  if (way === INTEGER) return printInteger(load<i64>(start), out);
  if (way === DOUBLE) return printDouble(load<f64>(start), out);
  if (way === WKT && size === POINT_BYTES && load<u32>(start, 1) === POINT && !isNaN(load<f64>(start, 5)))
    return printPoint(start + 5, out);
  read = start;
  if (way === WKT || way === GEOJSON) return printGeometry(way === GEOJSON, out);
  return printDecimal(start, size, way >> WAY_BITS, (way & 7) === TRIMMED_DECIMAL, out);
}

/** Returns the text of one cell, and reports its size. */
export function printOne(start: Address, size: i32, way: i32): Address {
  const text = stackTop();
  report(0, printCell(start, size, way, text) - text);
  return text;
}

export function printCells(cells: Cells, rows: i32, way: i32): Cells {
  const texts = Cells.of(rows);
  texts.bytes = stackTop();
  let out = texts.bytes;
  for (let row = 0; row < rows; row++) {
    const start = out;
    if (cells.size(row) > 0) out = printCell(cells.start(row), cells.size(row), way, out);
    texts.set(row, start - texts.bytes, cells.size(row) === NULL ? NULL : out - start);
  }
  texts.total = out - texts.bytes;
  return texts;
}
