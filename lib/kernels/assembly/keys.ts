// Spells keys and sorts them. table/keys.ts has their layout.
import { Address, allocate, byteAt, Cells, intAt, NULL, release, roomFor, setInt, sharedLength } from './memory';
import { radixSort } from './sort';

// How a column is spelled is three integers: one of these, the width of a value, and whether it descends and has nulls first.
const BYTES = 0;
const INTEGER = 1;
const DOUBLE = 2;
const DECIMAL = 3;
// Any other is a boolean.
const DESCENDING = 1;
const NULLS_FIRST = 2;

function writeBytes(start: Address, size: i32, flipped: i64, out: Address): Address {
  let at = out;
  for (let done = 0; done < size; ) {
    const bytes = v128.load(start + done);
    const plain = min(size - done, ctz(i8x16.bitmask(i8x16.eq(bytes, i8x16.splat(0))) | 0x10000));
    v128.store(at, v128.xor(bytes, i64x2.splat(flipped)));
    at += plain;
    done += plain;
    if (plain === 16 || done === size) continue;
    store<u16>(at, 0xff00 ^ i32(flipped));
    at += 2;
    done++;
  }
  store<u16>(at, i32(flipped));
  return at + 2;
}

/** With the sign bit flipped, and the bits of `flipped`. */
function writeInteger(value: i64, flipped: i64, out: Address): void {
  store<i64>(out, bswap<i64>(value ^ i64.MIN_VALUE) ^ flipped);
}

/** `flipped` has all its bits set in a descending column. What has been stored is not loaded again, which would stall. */
function writeValue(start: Address, size: i32, spelling: i32, width: i32, flipped: i64, out: Address): Address {
  if (spelling === BYTES) return writeBytes(start, size, flipped, out);
  if (spelling === DECIMAL) {
    const kept = min(size, width);
    const sign = size > 0 ? i64(load<i8>(start) >> 7) : 0;
    writeInteger(sign, flipped, out);
    for (let at = 8; at < width; at += 8) store<i64>(out + at, sign ^ flipped);
    for (let at = 0; at < kept; at += 8)
      store<i64>(out + width - kept + at, load<i64>(start + size - kept + at) ^ flipped);
    if (kept === width) store<u8>(out, byteAt(out) ^ 128);
  } else if (spelling === DOUBLE) {
    const value = load<f64>(start);
    const bits = isNaN(value) ? i64.MAX_VALUE : reinterpret<i64>(value === 0 ? 0.0 : value);
    writeInteger(bits ^ ((bits >> 63) >>> 1), flipped, out);
  } else if (spelling === INTEGER) writeInteger(load<i64>(start) << (64 - width * 8), flipped, out);
  else store<u8>(out, i32(byteAt(start) !== 0) ^ i32(flipped));
  return out + width;
}

export function encodeKeys(table: Cells, ways: Address, columns: i32, rows: i32): Cells {
  const keys = Cells.of(rows);
  const first = roomFor(table, columns, rows, 2, 34);
  let out = first;
  for (let row = 0; row < rows; row++) {
    const key = out;
    for (let i = 0, way = ways; i < columns; i++, way += 12) {
      const size = table.next(i).size(row);
      const order = intAt(way, 2);
      store<u8>(out++, size !== NULL ? 1 : order & NULLS_FIRST ? 0 : 2);
      if (size === NULL) continue;
      const flipped = -i64(order & DESCENDING);
      out = inline.always(writeValue(table.next(i).start(row), size, intAt(way, 0), intAt(way, 1), flipped, out));
    }
    keys.set(row, key - first, out - key);
  }
  keys.bytes = first;
  keys.total = out - first;
  return keys;
}

/** Negative, zero or positive. The first `depth` bytes are known to be equal, and no key is the beginning of another. */
function compare(keys: Cells, a: i32, b: i32, depth: i32): i32 {
  const rest = min(keys.size(a), keys.size(b)) - depth;
  const same = sharedLength(keys.start(a) + depth, keys.start(b) + depth, rest);
  return same >= rest ? 0 : byteAt(keys.start(a) + depth + same) - byteAt(keys.start(b) + depth + same);
}

/** With fewer keys than this, comparing them is quicker than counting their digits. */
const FEW_KEYS = 40;

function insertionSort(keys: Cells, rows: Address, count: i32, depth: i32): void {
  for (let i = 1; i < count; i++) {
    const row = intAt(rows, i);
    let place = i;
    for (; place > 0 && compare(keys, intAt(rows, place - 1), row, depth) > 0; place--)
      setInt(rows, place, intAt(rows, place - 1));
    setInt(rows, place, row);
  }
}

/** A range of rows, and the depth up to which their keys are equal. */
const TASK_BYTES = 12;

/** Sorts a range by the next four bytes that differ. What that leaves tied become tasks from `tasks` on, whose end it returns. */
function sortRange(keys: Cells, rows: Address, length: i32, known: i32, words: Address, tasks: Address): Address {
  const first = intAt(rows, 0);
  // What all of them share is passed over in one go.
  let shared = keys.size(first) - known;
  for (let i = 1; i < length && shared > 0; i++)
    shared = sharedLength(keys.start(first) + known, keys.start(intAt(rows, i)) + known, shared);
  const depth = known + shared;
  if (depth === keys.size(first)) return tasks;
  for (let i = 0; i < length; i++) {
    // What lies beyond a key's end counts as zeros.
    const kept = min(4, keys.size(intAt(rows, i)) - depth) * 8;
    setInt(words, i, i32(bswap<u64>((load<u64>(keys.start(intAt(rows, i)) + depth) & ((u64(1) << kept) - 1)) << 32)));
  }
  radixSort(words, rows, length);
  let task = tasks;
  for (let start = 0, end = 1; end <= length; end++) {
    if (end < length && intAt(words, end) === intAt(words, start)) continue;
    const goesOn = end - start > 1 && keys.size(intAt(rows, start)) > depth + 4;
    if (goesOn && end - start < FEW_KEYS) insertionSort(keys, rows + start * 4, end - start, depth + 4);
    else if (goesOn) {
      v128.store(task, i32x4(rows + start * 4, end - start, depth + 4, 0));
      task += TASK_BYTES;
    }
    start = end;
  }
  return task;
}

/**
 * The rows in the order of their keys; those with equal keys stay in theirs. It is a radix sort. V8 optimises a kernel only
 * for its next call, so the work is left to one that is called often.
 */
export function sortKeys(keys: Cells, count: i32): Address {
  const order = allocate(count, 4);
  const words = allocate(count, 4);
  for (let row = 0; row < count; row++) setInt(order, row, row);
  const tasks = allocate(count / FEW_KEYS + 1, TASK_BYTES);
  v128.store(tasks, i32x4(order, count, 0, 0));
  for (let task = tasks; task >= tasks && count > 0; task -= TASK_BYTES)
    task = sortRange(keys, intAt(task, 0), intAt(task, 1), intAt(task, 2), words, task);
  release(words);
  return order;
}

/** The first eight bytes of a key, as a number. What lies beyond its end counts as zeros. */
function headOf(keys: Cells, row: i32): u64 {
  const size = keys.size(row);
  return bswap<u64>(load<u64>(keys.start(row)) & select(u64.MAX_VALUE, (u64(1) << (size * 8)) - 1, size >= 8));
}

/** For each key, twice the number of the `splitters` that are below it, plus 1 if the next one equals it. */
export function placeKeys(keys: Cells, count: i32, splitters: Cells, splitterCount: i32): Address {
  const places = allocate(count, 4);
  const heads = allocate(splitterCount, 8);
  for (let i = 0; i < splitterCount; i++) store<u64>(heads + i * 8, headOf(splitters, i));
  for (let row = 0; row < count; row++) {
    const head = headOf(keys, row);
    let low = 0;
    let isEqual = 0;
    // Each key takes as many steps, so that no branch depends on it unless the heads are equal.
    for (let step = (1 << (32 - clz(splitterCount))) >> 1; step > 0; step >>= 1) {
      const middle = min(low + step, splitterCount) - 1;
      let isAbove = i32(head > load<u64>(heads + middle * 8));
      if (head === load<u64>(heads + middle * 8)) {
        const same = sharedLength(keys.start(row), splitters.start(middle), keys.size(row));
        if (same === keys.size(row)) isEqual = 1;
        else isAbove = i32(byteAt(keys.start(row) + same) > byteAt(splitters.start(middle) + same));
      }
      low += (middle + 1 - low) & -isAbove;
    }
    setInt(places, row, low * 2 + isEqual);
  }
  return places;
}
