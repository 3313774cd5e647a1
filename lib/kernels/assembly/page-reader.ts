// Pages to cells, as page-layout.ts has them. Nothing in a page is trusted.
import { Address, allocate, byteAt, Cells, check, copy, intAt, NULL, setInt } from './memory';
import { BOOLEAN, DIFFERENCES, LENGTHS, PLAIN } from './page-layout';

const PAST_END = 'a value runs past the end of its page';

// The page, and how far it has been read.
let at: Address = 0;
let end: Address = 0;

// Which values are wanted.
/** For each cell, the place of its value among the page's, or -1 for a null. The places ascend. */
let picks: Address = 0;
let cellCount = 0;
/** How many values there are up to the last that is picked. */
let valueCount = 0;
/** The page has no others. */
let whole = false;

function varint(): u64 {
  let value: u64 = 0;
  for (let shift = 0, byte = 128; byte > 127; shift += 7) {
    check(at < end, PAST_END);
    check(shift < 64, 'a number has more than 64 bits');
    byte = byteAt(at++);
    value |= u64(byte & 127) << shift;
  }
  return value;
}

function zigzag(): i64 {
  const value = varint();
  return (value >> 1) ^ -(value & 1);
}

/** Passes over some bytes, and returns where they start. */
function take(size: i64): Address {
  check(size <= end - at, PAST_END);
  at += i32(size);
  return at - i32(size);
}

/** Up to 56 bits, and some above them, that start at a bit of the bytes at `start`. */
function bitsAt(start: Address, bit: i64): u64 {
  return load<u64>(start + i32(bit >> 3)) >> (bit & 7);
}

/**
 * Reads `count` integers of Parquet's hybrid encoding of levels and dictionary keys. A run opens with a varint. If that
 * is odd, groups of eight values follow, packed into bits; if it is even, one value is repeated.
 */
export function readRuns(start: Address, size: i32, bits: i32, count: i32): Address {
  at = start;
  end = start + size;
  check(u32(bits) <= 32, 'a run has values of more than 32 bits');
  const values = allocate(count, 4);
  const mask = (u64(1) << bits) - 1;
  // Values of no bits are all 0, and some writers give them no runs.
  if (bits === 0) memory.fill(values, 0, count * 4);
  for (let seen = 0; seen < count && bits > 0; ) {
    const header = u32(varint());
    const packed = i32(header & 1);
    const length = i32(min(i64(count - seen), i64(header >> 1) << (packed * 3)));
    const run = take((i64(packed ? length : 1) * bits + 7) >> 3);
    const step = packed * bits;
    for (let i = 0, bit: i64 = 0; i < length; i++, bit += step) setInt(values, seen + i, i32(bitsAt(run, bit) & mask));
    seen += length;
  }
  return values;
}

/** Whether runs of one bit open with `count` ones. */
export function isAllOnes(start: Address, size: i32, count: i32): bool {
  at = start;
  end = start + size;
  const header = size > 0 ? u32(varint()) : 1;
  return (header & 1) === 0 && header >> 1 >= u32(count) && at < end && byteAt(at) === 1;
}

/** The values that are wanted as 64-bit integers. It passes over the rest. */
function readDifferences(): Address {
  const values = allocate(valueCount + 1, 8);
  const block = i64(u32(varint()));
  const miniblocks = i64(u32(varint()));
  const total = i64(u32(varint()));
  const each = miniblocks > 0 ? block / miniblocks : 0;
  const fits = each > 0 && each % 8 === 0 && each * miniblocks === block;
  check(fits && (whole ? total === valueCount : total >= valueCount), 'its differences do not fit its rows');
  let value = zigzag();
  store<i64>(values, value);
  for (let done: i64 = 1; done < total; ) {
    const least = zigzag();
    let widthAt = take(miniblocks);
    for (const blockEnd = min(total, done + block); done < blockEnd; done += each) {
      const width = byteAt(widthAt++);
      check(width <= 64, 'a difference has more than 64 bits');
      const start = at;
      const count = max(0, min(valueCount - done, each));
      check((count * width + 7) >> 3 <= end - start, PAST_END);
      // Some writers do not fill up the last miniblock, so its end may lie past the page's.
      at = i32(min(i64(end) + 1, start + (each >> 3) * width));
      const mask = width > 0 ? u64.MAX_VALUE >> (64 - width) : 0;
      let bit: i64 = 0;
      for (let to = values + i32(done) * 8, last = to + i32(count) * 8; to < last; to += 8, bit += width) {
        let extra = bitsAt(start, bit);
        if (width > 56) extra = (extra & 0xffffffff) | (bitsAt(start, bit + 32) << 32);
        value += least + (extra & mask);
        store<i64>(to, value);
      }
    }
  }
  return values;
}

/** One of those, taken for a size. */
function sizeAt(values: Address, index: i32): i64 {
  return load<u32>(values + index * 8);
}

/** Cells of `width` bytes, among values that lie `stride` apart. */
function fixedCells(values: Address, stride: i32, width: i32): Cells {
  const cells = Cells.of(cellCount);
  let first = 0;
  for (let row = 0; row < cellCount && !whole; row++) {
    first = max(0, intAt(picks, row));
    if (intAt(picks, row) >= 0) break;
  }
  for (let row = 0; row < cellCount; row++) {
    const pick = intAt(picks, row);
    cells.set(row, max(0, pick - first) * stride, pick < 0 ? NULL : width);
  }
  cells.bytes = values + first * stride;
  cells.total = (valueCount - first) * stride;
  return cells;
}

function readBooleans(): Cells {
  const bits = take((valueCount + 7) >> 3);
  const values = allocate(valueCount, 1);
  for (let i = 0; i < valueCount; i++) store<u8>(values + i, u8(bitsAt(bits, i) & 1));
  return fixedCells(values, 1, 1);
}

/** Byte arrays that stay where they are. Their sizes are in `lengths`, or else each stands before its bytes. */
function readArrays(lengths: Address): Cells {
  const cells = Cells.of(cellCount);
  let first: Address = 0;
  for (let row = 0, next = 0; row < cellCount; row++) {
    const pick = intAt(picks, row);
    let start = 0;
    for (; next <= pick; next++) start = take(lengths ? sizeAt(lengths, next) : i64(load<u32>(take(4))));
    if (first === 0) first = start;
    cells.set(row, pick < 0 ? 0 : start - first, pick < 0 ? NULL : at - start);
  }
  cells.bytes = first;
  cells.total = first > 0 ? at - first : 0;
  return cells;
}

function readPrefixes(mostBytes: i32): Cells {
  const prefixes = readDifferences();
  const rests = readDifferences();
  let total: i64 = 0;
  for (let row = 0; row < cellCount; row++) {
    const pick = intAt(picks, row);
    if (pick >= 0) total += sizeAt(prefixes, pick) + sizeAt(rests, pick);
  }
  check(total <= mostBytes, 'its values are over the limit for a page');
  const cells = Cells.of(cellCount);
  cells.bytes = allocate(i32(total), 1);
  cells.total = i32(total);
  // Each value is written over the one before. None can be longer than all the rests together.
  const value = allocate(max(0, end - at), 1);
  let size: i64 = 0;
  for (let row = 0, next = 0, out = 0; row < cellCount; row++) {
    const pick = intAt(picks, row);
    for (; next <= pick; next++) {
      const shared = sizeAt(prefixes, next);
      const rest = sizeAt(rests, next);
      check(shared <= size, 'a value shares more bytes than the one before it has');
      copy(take(rest), i32(rest), value + i32(shared));
      size = shared + rest;
    }
    cells.set(row, out, pick < 0 ? NULL : i32(size));
    if (pick >= 0) out = copy(value, i32(size), cells.bytes + out) - cells.bytes;
  }
  return cells;
}

/**
 * Says which values `readValues` is to give: those of `some` of the `rows`, which ascend, or of all if that is 0. Where
 * there are `levels`, a row has a value only if its level is the `greatest`. Returns how many values it will have to read.
 */
export function pickValues(rows: i32, levels: Address, greatest: i32, some: Address, someCount: i32): i32 {
  whole = some === 0;
  cellCount = whole ? rows : someCount;
  picks = allocate(cellCount, 4);
  valueCount = 0;
  if (whole && levels === 0) {
    for (let row = 0; row < rows; row++) setInt(picks, row, row);
    valueCount = rows;
    return rows;
  }
  for (let i = 0, row = 0, before = 0; i < cellCount; i++, row++) {
    const wanted = whole ? i : intAt(some, i);
    check(wanted >= row && wanted < rows, 'a row is not in its page');
    if (levels === 0) before = wanted;
    else for (; row < wanted; row++) before += i32(intAt(levels, row) === greatest);
    row = wanted;
    const present = levels === 0 || intAt(levels, row) === greatest;
    setInt(picks, i, present ? before : -1);
    if (present) valueCount = ++before;
  }
  return valueCount;
}

/** The values that were picked. A `width` of 0 means that their sizes differ. */
export function readValues(start: Address, size: i32, encoding: i32, width: i32, mostBytes: i32): Cells {
  at = start;
  end = start + size;
  let cells: Cells;
  if (encoding === DIFFERENCES) cells = fixedCells(readDifferences(), 8, width);
  else if (encoding === LENGTHS) cells = readArrays(readDifferences());
  else if (encoding !== PLAIN) cells = readPrefixes(mostBytes);
  else if (width === BOOLEAN) cells = readBooleans();
  else cells = width > 0 ? fixedCells(take(i64(valueCount) * width), width, width) : readArrays(0);
  return cells;
}

/** The values that were picked, from their `keys` in a dictionary of `size` values: the row of each there, or -1. */
export function lookUp(keys: Address, size: i32): Address {
  for (let row = 0; row < cellCount; row++) {
    const pick = intAt(picks, row);
    if (pick < 0) continue;
    check(u32(intAt(keys, pick)) < u32(size), 'a value is not in its dictionary');
    setInt(picks, row, intAt(keys, pick));
  }
  return picks;
}

/** A whole page of a block, or `some` of its rows. */
export function readPage(
  page: Address,
  size: i32,
  rows: i32,
  required: bool,
  some: Address,
  someCount: i32,
  encoding: i32,
  width: i32,
  mostBytes: i32,
): Cells {
  at = page;
  end = page + size;
  const levelsSize = required ? 0 : load<u32>(take(4));
  const runs = take(levelsSize);
  const values = at;
  const dense = required || isAllOnes(runs, levelsSize, rows);
  pickValues(rows, dense ? 0 : readRuns(runs, levelsSize, 1, rows), 1, some, someCount);
  const cells = readValues(values, page + size - values, encoding, width, mostBytes);
  check(at === end || (at < end && !whole), 'its values do not fill it');
  return cells;
}
