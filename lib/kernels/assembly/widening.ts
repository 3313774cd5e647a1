// Parquet's narrower and coarser values as the cells of our types.
import { Address, byteAt, Cells, NULL, roomFor } from './memory';

// What the values are, as formats/parquet/types.ts has it.
const INT32 = 1;
const UINT32 = 2;
const FLOAT = 3;
const MILLISECONDS = 4;
const BIG_ENDIAN = 5;

/** The far ends of a coarser unit stand for infinity, and go on doing so. */
function microsecondsOf(millis: i64): i64 {
  const most = i64.MAX_VALUE / 1000;
  return millis > most ? i64.MAX_VALUE : millis < -most ? -i64.MAX_VALUE : millis * 1000;
}

/** A decimal's cell is big-endian, and has no leading byte that only repeats its sign. Returns its size. */
function writeDecimal(start: Address, size: i32, step: i32, out: Address): i32 {
  let at = step > 0 ? start : start + size - 1;
  let left = size;
  for (; left > 1 && load<i8>(at) === load<i8>(at + step) >> 7; left--) at += step;
  store<u8>(out, 0);
  for (let i = 0; i < left; i++, at += step) store<u8>(out + i, byteAt(at));
  return max(1, left);
}

export function widenValues(stored: Cells, rows: i32, way: i32): Cells {
  const cells = Cells.of(rows);
  cells.bytes = roomFor(stored, 1, rows, 1, 8);
  let out = cells.bytes;
  for (let row = 0; row < rows; row++) {
    const start = stored.start(row);
    let size = 8;
    if (stored.size(row) === NULL) size = NULL;
    else if (way === INT32) store<i64>(out, load<i32>(start));
    else if (way === UINT32) store<i64>(out, load<u32>(start));
    else if (way === FLOAT) store<f64>(out, load<f32>(start));
    else if (way === MILLISECONDS) store<i64>(out, microsecondsOf(load<i64>(start)));
    else size = writeDecimal(start, stored.size(row), way === BIG_ENDIAN ? 1 : -1, out);
    cells.set(row, out - cells.bytes, size);
    out += max(0, size);
  }
  cells.total = out - cells.bytes;
  return cells;
}
