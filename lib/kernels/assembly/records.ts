// Rows to records and back. table/records.ts has their layout.
import { centreOf, writeBox } from './boxes';
import {
  Address,
  allocate,
  byteAt,
  Cells,
  check,
  copy,
  intAt,
  report,
  result,
  roomFor,
  setInt,
  zeroInts,
} from './memory';

function packRow(table: Cells, columns: i32, row: i32, to: Address): Address {
  let at = to;
  for (let i = 0; i < columns; i++) {
    const cells = table.next(i);
    const size = cells.size(row);
    store<i32>(at, size);
    at = size > 0 ? copy(cells.start(row), size, at + 4) : at + 4;
  }
  return at;
}

/** Returns the records. Reports their size, and where the list is of the bytes up to the end of each. */
export function packRows(table: Cells, columns: i32, rows: i32): Address {
  const ends = allocate(rows, 4);
  const records = roomFor(table, columns, rows, 1, 4);
  let at = records;
  for (let row = 0; row < rows; row++) {
    at = packRow(table, columns, row, at);
    setInt(ends, row, at - records);
  }
  report(0, at - records);
  report(1, ends);
  return records;
}

/** The rows in the order of their keys, stably. Reports where the list is of where each key's rows end. */
function orderByKey(keys: Address, rows: i32, keyCount: i32): Address {
  const next = zeroInts(keyCount + 1);
  for (let row = 0; row < rows; row++) {
    const key = intAt(keys, row);
    check(u32(key) < u32(keyCount), 'a key is out of range');
    setInt(next, key + 1, intAt(next, key + 1) + 1);
  }
  for (let key = 0; key < keyCount; key++) setInt(next, key + 1, intAt(next, key + 1) + intAt(next, key));
  const order = allocate(rows, 4);
  for (let row = 0; row < rows; row++) {
    const place = intAt(next, intAt(keys, row));
    setInt(next, intAt(keys, row), place + 1);
    setInt(order, place, row);
  }
  report(0, next);
  return order;
}

/**
 * Returns the records in the order of the rows' keys. `edges` gets where each key's start, and then where the last end.
 * The rows of each key are added to `counts`.
 */
export function packByKey(
  table: Cells,
  columns: i32,
  rows: i32,
  keys: Address,
  keyCount: i32,
  edges: Address,
  counts: Address,
): Address {
  const order = orderByKey(keys, rows, keyCount);
  const ends = result(0);
  // Records are written one after another, and never into a gap, since a copy spoils what lies after it.
  const records = roomFor(table, columns, rows, 1, 4);
  let at = records;
  for (let key = 0, place = 0; key < keyCount; key++) {
    setInt(edges, key, at - records);
    setInt(counts, key, intAt(counts, key) + intAt(ends, key) - place);
    for (; place < intAt(ends, key); place++) at = packRow(table, columns, intAt(order, place), at);
  }
  setInt(edges, keyCount, at - records);
  return records;
}

/** The address of each record, and then that of their end. */
export function findRecords(records: Address, size: i32, rows: i32, columns: i32): Address {
  const starts = allocate(rows + 1, 4);
  const end = records + size;
  let at = records;
  for (let row = 0; row < rows; row++) {
    setInt(starts, row, at);
    for (let i = 0; i < columns; i++) {
      const cell = max(0, load<i32>(at));
      check(cell <= end - at - 4, 'a record runs past the end of its file');
      at += 4 + cell;
    }
  }
  setInt(starts, rows, at);
  return starts;
}

/** Makes a column of the cell at a position in each record. They stay where they are. */
export function findCells(starts: Address, rows: i32, position: i32, cells: Cells): void {
  cells.bytes = cells.total = 0;
  cells.starts = allocate(rows, 4);
  cells.sizes = allocate(rows, 4);
  for (let row = 0; row < rows; row++) {
    let at = intAt(starts, row);
    for (let i = 0; i < position; i++) at += 4 + max(0, load<i32>(at));
    cells.set(row, at + 4, load<i32>(at));
    cells.total += max(0, load<i32>(at));
  }
}

/** Unlike `copy`, it spoils nothing. */
function copyExactly(from: Address, size: i32, to: Address): void {
  if (size < 16) {
    for (let done = 0; done < size; done++) store<u8>(to + done, byteAt(from + done));
    return;
  }
  for (let done = 0; done < size - 16; done += 16) v128.store(to + done, v128.load(from + done));
  v128.store(to + size - 16, v128.load(from + size - 16));
}

/** Returns copies of the records in the order of their keys. Reports where the lists are of each key's bytes and rows. */
export function groupRecords(starts: Address, rows: i32, keys: Address, keyCount: i32): Address {
  const sizes = zeroInts(keyCount);
  const counts = zeroInts(keyCount);
  for (let row = 0; row < rows; row++) {
    const key = intAt(keys, row);
    setInt(sizes, key, intAt(sizes, key) + intAt(starts, row + 1) - intAt(starts, row));
    setInt(counts, key, intAt(counts, key) + 1);
  }
  const next = allocate(keyCount, 4);
  const records = allocate(intAt(starts, rows) - intAt(starts, 0), 1);
  for (let key = 0, at = records; key < keyCount; at += intAt(sizes, key++)) setInt(next, key, at);
  for (let row = 0; row < rows; row++) {
    const size = intAt(starts, row + 1) - intAt(starts, row);
    const to = intAt(next, intAt(keys, row));
    setInt(next, intAt(keys, row), to + size);
    copyExactly(intAt(starts, row), size, to);
  }
  report(0, sizes);
  report(1, counts);
  return records;
}

/** The centre of each record's first cell, which is a geometry. */
export function centresOfRecords(starts: Address, rows: i32): Address {
  const centres = allocate(rows, 16);
  const box = allocate(1, 32);
  for (let row = 0; row < rows; row++) {
    const record = intAt(starts, row);
    writeBox(record + 4, load<i32>(record), box);
    v128.store(centres + row * 16, centreOf(box));
  }
  return centres;
}

/** So few that the processor still knows where their pages are when it comes back to them. */
const AT_ONCE = 128;

/** Records lie all over memory. This loop has no branch to mispredict, so it waits for many of them at once. */
function prefetch(starts: Address, order: Address, count: i32): void {
  let touched = 0;
  for (let i = 0; i < count; i++) {
    const start = intAt(starts, intAt(order, i));
    const end = intAt(starts, intAt(order, i) + 1);
    touched ^= byteAt(start) ^ byteAt(min(start + 64, end)) ^ byteAt(end + 15);
  }
  // A load whose value is not used would be left out.
  report(1, touched);
}

/**
 * Copies the records of up to `count` rows together, and stops at the first that takes them to `limit` bytes. Returns
 * their cells, column after column, and reports how many rows those are.
 */
export function gatherRecords(starts: Address, order: Address, count: i32, columns: i32, limit: i32): Cells {
  let rows = 0;
  let size = 0;
  for (; rows < count && size < limit; rows++)
    size += intAt(starts, intAt(order, rows) + 1) - intAt(starts, intAt(order, rows));
  const cells = Cells.of(rows * columns);
  const bytes = allocate(size, 1);
  for (let row = 0, at = 0; row < rows; row++) {
    if (row % AT_ONCE === 0) prefetch(starts, order + row * 4, min(AT_ONCE, rows - row));
    const start = intAt(starts, intAt(order, row));
    copy(start, intAt(starts, intAt(order, row) + 1) - start, bytes + at);
    for (let i = 0, from = start; i < columns; i++) {
      const cell = load<i32>(from);
      cells.set(i * rows + row, at + 4, cell);
      from += 4 + max(0, cell);
      at += 4 + max(0, cell);
    }
  }
  report(0, rows);
  cells.bytes = bytes;
  cells.total = size;
  return cells;
}
