// The rows in the leaves of a SQLite table (sqlite.org/fileformat.html). Only plain ones are read: each function returns 0
// if it meets anything unusual or damaged, which is left to SQLite.
//
//   leaf     = u8 13, 2 bytes, u16 count, 3 bytes, a u16 offset for each cell
//   its cell = varint size, varint key, varint size of the header, a varint type for each value, the values
//   type     = 0 null; 1 to 6 an integer; 7 a real; 8 and 9 zero and one; from 12 a blob if even, and text if odd
//
// All is big-endian, varints too.
import { Address, allocate, byteAt, Cells, copy, intAt, NULL, report, setInt } from './memory';

const LEAF = 13;
const REAL = 7;
const ZERO = 8;
const ONE = 9;
const BLOB = 12;
/** The size of a value by its type, as hexadecimal digits from the right. */
const SIZES = 0x88643210;

let cursor: Address = 0;

/** Only a negative or a huge key has a ninth byte, and a table with one is never read here. */
function varint(): i64 {
  let value: i64 = 0;
  for (let count = 0, byte = 128; byte > 127 && count < 8; count++) {
    byte = byteAt(cursor++);
    value = (value << 7) | (byte & 127);
  }
  return value;
}

function u16At(at: Address): i32 {
  return (byteAt(at) << 8) | byteAt(at + 1);
}

function sizeOf(type: i32): i32 {
  return type >= BLOB ? (type - BLOB) >> 1 : type < ZERO ? (SIZES >>> (type * 4)) & 15 : 0;
}

/** Rows of `width` values. The three lists have a key for each row, and an address and a type for each value. */
@unmanaged
export class Leaves {
  rows: i32;
  width: i32;
  size: i32;
  keys: Address;
  starts: Address;
  types: Address;
}

/** Adds the row at the cursor, unless it goes on in other pages or, being older than a column, has too few values. */
function addRow(leaves: Leaves, key: i64, end: Address): bool {
  const start = cursor;
  const header = varint() + start;
  let at = header;
  for (let value = leaves.rows * leaves.width, last = value + leaves.width; value < last; value++) {
    if (cursor >= end) return false;
    const type = i32(min(varint(), i32.MAX_VALUE));
    setInt(leaves.starts, value, i32(at));
    setInt(leaves.types, value, type);
    at += sizeOf(type);
  }
  store<f64>(leaves.keys + leaves.rows++ * 8, f64(key));
  return cursor === header && at === end;
}

/** Finds the rows whose keys are from `first` to `last`. Reports their number, and where their keys are, as doubles. */
export function findLeafRows(pages: Address, size: i32, pageBytes: i32, width: i32, first: f64, last: f64): Address {
  let most = 0;
  for (let page = pages; page < pages + size; page += pageBytes) most += u16At(page + 3);
  if (i64(most) * width > size) return 0;
  const leaves = changetype<Leaves>(allocate(1, offsetof<Leaves>()));
  leaves.rows = 0;
  leaves.width = width;
  leaves.size = size;
  leaves.keys = allocate(most, 8);
  leaves.starts = allocate(most * width, 4);
  leaves.types = allocate(most * width, 4);
  let room = size;
  for (let page = pages; page < pages + size; page += pageBytes) {
    const count = u16At(page + 3);
    if (byteAt(page) !== LEAF || 8 + count * 2 > pageBytes) return 0;
    for (let cell = 0; cell < count; cell++) {
      cursor = page + min(u16At(page + 8 + cell * 2), pageBytes);
      const rowBytes = varint();
      const key = varint();
      if (cursor > page + pageBytes) return 0;
      if (f64(key) < first || f64(key) > last) continue;
      if (rowBytes > min(pageBytes - 35, page + pageBytes - cursor)) return 0;
      // Damaged cells may overlap, and their values would then not fit the room that a column is given.
      room -= i32(rowBytes);
      if (room < 0 || !addRow(leaves, key, cursor + i32(rowBytes))) return 0;
    }
  }
  report(0, leaves.rows);
  report(1, leaves.keys);
  return changetype<Address>(leaves);
}

/** The eight bytes at an address, the first of them highest. */
function bigEndianAt(at: Address): i64 {
  return i64x2.extract_lane(
    i8x16.swizzle(v128.load64_zero(at), i8x16(7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0)),
    0,
  );
}

/** A column of 64-bit integers or of doubles. Position -1 is the key. */
export function leafNumbers(leaves: Leaves, position: i32, doubles: bool): Address {
  const cells = Cells.of(leaves.rows);
  cells.total = leaves.rows * 8;
  cells.bytes = allocate(leaves.rows, 8);
  for (let row = 0, value = position; row < leaves.rows; row++, value += leaves.width) {
    const type = position < 0 ? ZERO : intAt(leaves.types, value);
    let bits = i64(type - ZERO);
    if (position < 0) bits = i64(load<f64>(leaves.keys + row * 8));
    else if (type > 0 && type < ZERO) bits = bigEndianAt(intAt(leaves.starts, value)) >> (64 - sizeOf(type) * 8);
    if (type > ONE || (type === REAL && (!doubles || isNaN(reinterpret<f64>(bits))))) return 0;
    store<i64>(cells.bytes + row * 8, doubles && type !== REAL ? reinterpret<i64>(f64(bits)) : bits);
    cells.set(row, row * 8, type === 0 ? NULL : 8);
  }
  return changetype<Address>(cells);
}

/** How much of a GeoPackage's shape comes before its WKB (formats/geopackage/layout.ts). -1 unless it is a standard one. */
function shapeHeaderBytes(firstWord: i32): i32 {
  const envelope = (firstWord >> 25) & 7;
  if ((firstWord & 0x2000ffff) !== 0x5047 || envelope > 4) return -1;
  return 8 + ((0x86640 >> (envelope * 4)) & 15) * 8;
}

/** A column of texts or blobs, or of the WKB in `shapes`. */
export function leafBytes(leaves: Leaves, position: i32, shapes: bool): Address {
  const cells = Cells.of(leaves.rows);
  cells.bytes = allocate(leaves.size, 1);
  let out = cells.bytes;
  for (let row = 0, value = position; row < leaves.rows; row++, value += leaves.width) {
    const type = intAt(leaves.types, value);
    cells.set(row, 0, NULL);
    if (type === 0) continue;
    const start = intAt(leaves.starts, value);
    const header = shapes ? shapeHeaderBytes(load<i32>(start)) : 0;
    if (type < BLOB || header < 0 || header > sizeOf(type)) return 0;
    cells.set(row, out - cells.bytes, sizeOf(type) - header);
    out = copy(start + header, sizeOf(type) - header, out);
  }
  cells.total = out - cells.bytes;
  return changetype<Address>(cells);
}
