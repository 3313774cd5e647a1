// What all kernels share: a stack to allocate from, lists and columns in it, and the way back to the caller.

/** Memory stays below 2 GB, so an address is never negative, and mixes freely with sizes. */
export type Address = i32;

/** The size of a null cell. */
export const NULL = -1;
/** In place of a cell's size: the kernel does not know this spelling, and leaves it to its caller. */
export const UNREAD = -2;

/** Throws in the caller, so it never returns. The numbers are details for the message. */
export declare function refuse(reason: string, first: i32, second: i32): void;
declare function outOfMemory(): void;

export function check(holds: bool, reason: string): void {
  if (!holds) refuse(reason, 0, 0);
}

/** Every allocation is followed by this many spare bytes, so a loop may load or store whole vectors past its end. */
const SLACK = 64;
const PAGE = 65536;
const MOST_PAGES = 32767;

let top: Address = (i32(__heap_base) + SLACK) & ~15;

/** Room for `count` items, not cleared. It lasts until the caller's `release`. */
export function allocate(count: i32, size: i32): Address {
  const start = top;
  const end = (i64(start) + i64(u32(count)) * size + SLACK + 15) & ~15;
  const pages = end / PAGE + 1;
  if (pages > memory.size()) {
    // V8 counts the whole as new memory each time, and soon collects garbage. Pages that are not used cost nothing.
    const wanted = i32(min(pages + max(pages / 2, 128), MOST_PAGES));
    if (pages > MOST_PAGES || memory.grow(wanted - memory.size()) < 0) outOfMemory();
  }
  top = i32(end);
  return start;
}

export function stackTop(): Address {
  return top;
}

/** Frees an allocation and all that came after it. */
export function release(address: Address): void {
  top = address;
}

/** Where a kernel leaves the integers that it has to tell beside its return value. */
const RESULTS = i32(memory.data(32, 4));

export function report(index: i32, value: i32): void {
  setInt(RESULTS, index, value);
}

export function result(index: i32): i32 {
  return intAt(RESULTS, index);
}

export function byteAt(address: Address): i32 {
  return load<u8>(address);
}

export function intAt(list: Address, index: i32): i32 {
  return load<i32>(list + (index << 2));
}

export function setInt(list: Address, index: i32, value: i32): void {
  store<i32>(list + (index << 2), value);
}

export function zeroInts(count: i32): Address {
  const list = allocate(count, 4);
  memory.fill(list, 0, count << 2);
  return list;
}

/** Copies whole vectors, so it may spoil up to 32 bytes after the copy's end, which it returns. */
export function copy(from: Address, size: i32, to: Address): Address {
  // Most cells are short, and this way they cost no branch that depends on their size.
  v128.store(to, v128.load(from));
  v128.store(to, v128.load(from, 16), 16);
  for (let done = 32; done < size; done += 16) v128.store(to + done, v128.load(from + done));
  return to + size;
}

/** How many bytes are the same from two addresses on, up to `most`. */
export function sharedLength(a: Address, b: Address, most: i32): i32 {
  for (let done = 0; done < most; done += 16) {
    const differing = i8x16.bitmask(i8x16.eq(v128.load(a + done), v128.load(b + done))) ^ 0xffff;
    if (differing !== 0) return min(most, done + ctz(differing));
  }
  return most;
}

/** Seven bits to a byte, the lowest first. Returns where it ends. */
export function writeVarint(value: u64, out: Address): Address {
  let rest = value;
  let at = out;
  for (; rest > 127; rest >>= 7) store<u8>(at++, u8(rest) | 128);
  store<u8>(at, u8(rest));
  return at + 1;
}

/** A column, as table/column.ts has it. The columns of a table follow one another. */
@unmanaged
export class Cells {
  bytes: Address;
  starts: Address;
  sizes: Address;
  /** Of a column that is given, the sum of its cells' sizes. Of one that is returned, the size of `bytes`. */
  total: i32;

  /** With room for its starts and sizes. */
  static of(rows: i32): Cells {
    const cells = changetype<Cells>(allocate(1, offsetof<Cells>()));
    cells.starts = allocate(rows, 4);
    cells.sizes = allocate(rows, 4);
    return cells;
  }

  start(row: i32): Address {
    return this.bytes + intAt(this.starts, row);
  }

  size(row: i32): i32 {
    return intAt(this.sizes, row);
  }

  set(row: i32, start: i32, size: i32): void {
    setInt(this.starts, row, start);
    setInt(this.sizes, row, size);
  }

  /** The column that is so many after this one in its table. */
  next(count: i32): Cells {
    return changetype<Cells>(changetype<Address>(this) + count * i32(offsetof<Cells>()));
  }
}

/** Gives a column its lists and its total, and reports where the first of its cells starts and the last ends. */
export function measureCells(cells: Cells, starts: Address, sizes: Address, rows: i32): f64 {
  let lows = i32x4.splat(i32.MAX_VALUE);
  let highs = i32x4.splat(0);
  let totals = i64x2.splat(0);
  for (let row = 0; row < rows; row += 4) {
    const start = v128.load(starts + row * 4);
    const isRow = i32x4.lt_s(i32x4(0, 1, 2, 3), i32x4.splat(rows - row));
    const size = v128.and(i32x4.max_s(v128.load(sizes + row * 4), i32x4.splat(0)), isRow);
    const isEmpty = i32x4.eq(size, i32x4.splat(0));
    lows = i32x4.min_u(lows, v128.or(start, isEmpty));
    highs = i32x4.max_s(highs, v128.andnot(i32x4.add(start, size), isEmpty));
    totals = i64x2.add(totals, i64x2.add(i64x2.extend_low_i32x4_u(size), i64x2.extend_high_i32x4_u(size)));
  }
  lows = i32x4.min_s(lows, v128.shuffle<i32>(lows, lows, 2, 3, 0, 1));
  highs = i32x4.max_s(highs, v128.shuffle<i32>(highs, highs, 2, 3, 0, 1));
  report(0, min(i32x4.extract_lane(lows, 0), i32x4.extract_lane(lows, 1)));
  report(1, max(i32x4.extract_lane(highs, 0), i32x4.extract_lane(highs, 1)));
  const total = i64x2.extract_lane(totals, 0) + i64x2.extract_lane(totals, 1);
  cells.starts = starts;
  cells.sizes = sizes;
  cells.total = i32(min(total, i32.MAX_VALUE));
  return f64(total);
}

/** Of a column's cells, those of some rows. Row -1 is a null. Their bytes stay where they are. */
export function takeCells(starts: Address, sizes: Address, rows: Address, count: i32): Cells {
  const taken = Cells.of(count);
  for (let i = 0; i < count; i++) {
    const row = intAt(rows, i);
    taken.set(i, intAt(starts, max(0, row)) & ~(row >> 31), intAt(sizes, max(0, row)) | (row >> 31));
  }
  return taken;
}

/** The same of a column whose cells all have one width, and follow one another. */
export function takeEvenCells(width: i32, rows: Address, count: i32): Cells {
  const taken = Cells.of(count);
  for (let i = 0; i < count; i++) {
    const row = intAt(rows, i);
    taken.set(i, (row * width) & ~(row >> 31), width | (row >> 31));
  }
  return taken;
}

/** Room for `scale` times the bytes of a table's cells, and for `extra` more with each cell. */
export function roomFor(table: Cells, columns: i32, rows: i32, scale: i32, extra: i32): Address {
  let size = i64(columns) * rows * extra;
  for (let i = 0; i < columns; i++) size += i64(table.next(i).total) * scale;
  return allocate(i32(min(size, i32.MAX_VALUE)), 1);
}
