// Cells to pages, as page-layout.ts has them.
import { Address, allocate, byteAt, Cells, copy, NULL, report, sharedLength, writeVarint } from './memory';
import { BOOLEAN, DIFFERENCES, LENGTHS, PLAIN } from './page-layout';

const BLOCK = 128;
const MINIBLOCK = 32;

function zigzag(value: i64): u64 {
  return (value << 1) ^ (value >> 63);
}

function longAt(list: Address, index: i32): i64 {
  return load<i64>(list + index * 8);
}

function setLong(list: Address, index: i32, value: i64): void {
  store<i64>(list + index * 8, value);
}

/** Room for so many 64-bit values, and for what fills their last miniblock. */
function newValues(count: i32): Address {
  const values = allocate(count + MINIBLOCK + 1, 8);
  setLong(values, 0, 0);
  return values;
}

/** Packs what a miniblock's values have over `least`, in `width` bits each. */
function writeMiniblock(values: Address, least: i64, width: i32, to: Address): Address {
  let out = to;
  let word: u64 = 0;
  let used = 0;
  for (let i = 0; i < MINIBLOCK; i++) {
    const value = u64(longAt(values, i) - least);
    word |= value << used;
    store<u64>(out, word);
    used += width;
    // Once the word is full, the bits that did not fit begin the next. Two shifts, since one of 64 would be one of 0.
    const full = used >> 6;
    used &= 63;
    out += full * 8;
    word = select((value >> 1) >> (width - used - 1), word, full);
  }
  store<u64>(out, word);
  return to + width * 4;
}

/** It overwrites the values. If they are `narrow`, they and their differences have 32 bits. */
function writeDifferences(values: Address, count: i32, narrow: bool, to: Address): Address {
  let out = writeVarint(count, writeVarint(BLOCK / MINIBLOCK, writeVarint(BLOCK, to)));
  let before = longAt(values, 0);
  out = writeVarint(zigzag(before), out);
  for (let first = 1; first < count; first += BLOCK) {
    const end = min(count, first + BLOCK);
    let least = i64.MAX_VALUE;
    for (let i = first; i < end; i++) {
      const value = longAt(values, i);
      const difference = narrow ? i64(i32(value - before)) : value - before;
      setLong(values, i, difference);
      least = min(least, difference);
      before = value;
    }
    if (end === count) for (let i = 0; i < MINIBLOCK; i++) setLong(values, end + i, least);
    let widthAt = writeVarint(zigzag(least), out);
    store<i32>(widthAt, 0);
    out = widthAt + BLOCK / MINIBLOCK;
    for (let from = first; from < end; from += MINIBLOCK) {
      let any: i64 = 0;
      for (let i = from; i < from + MINIBLOCK; i++) any |= longAt(values, i) - least;
      const width = 64 - i32(clz(any));
      store<u8>(widthAt++, width);
      if (width > 0) out = writeMiniblock(values + from * 8, least, width, out);
    }
  }
  return out;
}

function writeIntegers(cells: Cells, from: i32, to: i32, width: i32, out: Address): Address {
  const values = newValues(to - from);
  let count = 0;
  for (let row = from; row < to; row++) {
    if (cells.size(row) === NULL) continue;
    setLong(values, count++, width === 8 ? load<i64>(cells.start(row)) : i64(load<i32>(cells.start(row))));
  }
  return writeDifferences(values, count, width === 4, out);
}

function writeLengths(cells: Cells, from: i32, to: i32, out: Address): Address {
  const lengths = newValues(to - from);
  let count = 0;
  for (let row = from; row < to; row++) if (cells.size(row) !== NULL) setLong(lengths, count++, cells.size(row));
  let at = writeDifferences(lengths, count, true, out);
  for (let row = from; row < to; row++) if (cells.size(row) > 0) at = copy(cells.start(row), cells.size(row), at);
  return at;
}

function writePrefixes(cells: Cells, from: i32, to: i32, out: Address): Address {
  const prefixes = newValues(to - from);
  const rests = Cells.of(to - from);
  rests.bytes = 0;
  let count = 0;
  for (let row = from, before = 0, sizeBefore = 0; row < to; row++) {
    const size = cells.size(row);
    if (size === NULL) continue;
    const start = cells.start(row);
    const shared = sharedLength(start, before, min(size, sizeBefore));
    setLong(prefixes, count, shared);
    rests.set(count++, start + shared, size - shared);
    before = start;
    sizeBefore = size;
  }
  return writeLengths(rests, 0, count, writeDifferences(prefixes, count, true, out));
}

function setBit(bits: Address, index: i32, value: bool): void {
  const at = bits + (index >> 3);
  store<u8>(at, (index & 7 ? byteAt(at) : 0) | (i32(value) << (index & 7)));
}

function writePlain(cells: Cells, from: i32, to: i32, width: i32, out: Address): Address {
  let at = out;
  let bits = 0;
  for (let row = from; row < to; row++) {
    const size = cells.size(row);
    if (size === NULL) continue;
    if (width === BOOLEAN) setBit(out, bits++, byteAt(cells.start(row)) !== 0);
    else {
      store<i32>(at, size);
      if (width === 0) at += 4;
      if (size > 0) at = copy(cells.start(row), size, at);
    }
  }
  return at + ((bits + 7) >> 3);
}

function writeLevels(cells: Cells, from: i32, to: i32, out: Address): Address {
  const rows = to - from;
  let least = 0;
  for (let row = from; row < to; row++) least |= cells.size(row);
  let at = out + 4;
  if (least < 0) {
    at = writeVarint((((rows + 7) >> 3) << 1) | 1, at);
    for (let i = 0; i < rows; i++) setBit(at, i, cells.size(from + i) !== NULL);
    at += (rows + 7) >> 3;
  } else {
    at = writeVarint(rows << 1, at);
    store<u8>(at++, 1);
  }
  store<i32>(out, at - out - 4);
  return at;
}

/** Returns the page of the rows from `from` up to `to`, and reports its size. A `width` of 0 means that sizes differ. */
export function writePage(cells: Cells, from: i32, to: i32, encoding: i32, width: i32, required: bool): Address {
  let room = 1024;
  for (let row = from; row < to; row++) room += cells.size(row) + 16;
  const page = allocate(room, 1);
  let out = required ? page : writeLevels(cells, from, to, page);
  if (encoding === PLAIN) out = writePlain(cells, from, to, width, out);
  else if (encoding === DIFFERENCES) out = writeIntegers(cells, from, to, width, out);
  else if (encoding === LENGTHS) out = writeLengths(cells, from, to, out);
  else out = writePrefixes(cells, from, to, out);
  report(0, out - page);
  return page;
}

/**
 * The same for one side of the geometries' boxes, which are `rounded` to four float32 each. `range` is two float32, the
 * least and the greatest so far.
 */
export function writeSidePage(
  geometries: Cells,
  from: i32,
  to: i32,
  rounded: Address,
  side: i32,
  range: Address,
): Address {
  const page = allocate(to - from + 16, 5);
  let out = writeLevels(geometries, from, to, page);
  let least = v128.load32_splat(range);
  let greatest = v128.load32_splat(range, 4);
  for (let row = from; row < to; row++) {
    if (geometries.size(row) === NULL) continue;
    const value = v128.load32_splat(rounded + row * 16 + side * 4);
    v128.store32_lane(out, value, 0);
    out += 4;
    least = f32x4.pmin(least, value);
    greatest = f32x4.pmax(greatest, value);
  }
  v128.store32_lane(range, least, 0);
  v128.store32_lane(range + 4, greatest, 0);
  report(0, out - page);
  return page;
}

/** Where the page that starts at row `from` ends: at `to`, or after the row that takes its records to `limit` bytes. */
export function pageEnd(table: Cells, columns: i32, from: i32, to: i32, limit: i32): i32 {
  let row = from;
  for (let bytes = 0; row < to && bytes < limit; row++) {
    for (let i = 0; i < columns; i++) bytes += 4 + max(0, table.next(i).size(row));
  }
  return row;
}
