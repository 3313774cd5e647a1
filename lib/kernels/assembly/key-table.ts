// Numbers distinct keys from 0, in the order in which they come: a hash table with open addressing.
import { Address, allocate, Cells, copy, intAt, report, setInt, sharedLength } from './memory';

/** Its cells are the keys, by their numbers. */
@unmanaged
class KeyTable extends Cells {
  count: i32;
  /** A power of two. There are twice as many buckets. */
  capacity: i32;
  /** Pairs of a hash and its key's number, or of -1s. The top bits of the hash say where to start looking. */
  buckets: Address;
  /** The memory that the next keys go to. */
  unused: Address;
  unusedEnd: Address;

  bucketOf(hash: i32): Address {
    return this.buckets + (hash >>> (clz(this.capacity) - 1)) * 8;
  }

  after(bucket: Address): Address {
    return this.buckets + ((bucket + 8 - this.buckets) & (this.capacity * 16 - 1));
  }
}

export function newKeyTable(): KeyTable {
  const table = allocate(1, offsetof<KeyTable>());
  memory.fill(table, 0, offsetof<KeyTable>());
  return changetype<KeyTable>(table);
}

function longer(list: Address, count: i32, capacity: i32): Address {
  const moved = allocate(capacity, 4);
  memory.copy(moved, list, count * 4);
  return moved;
}

/** For so many more keys, of so many bytes in all. */
export function hasRoom(table: KeyTable, keys: i32, bytes: i32): bool {
  return bytes <= table.unusedEnd - table.unused && table.count + keys < table.capacity;
}

/** Makes that room. What the table outgrows is not freed. */
export function growKeyTable(table: KeyTable, keys: i32, bytes: i32): void {
  if (bytes > table.unusedEnd - table.unused) {
    const size = bytes + max(min(bytes, 1 << 20), table.total / 2);
    table.unused = allocate(size, 1);
    table.unusedEnd = table.unused + size;
  }
  if (table.count + keys < table.capacity) return;
  const old = table.buckets;
  const oldEnd = old + table.capacity * 16;
  table.capacity = 1 << (32 - clz(table.count + keys));
  table.starts = longer(table.starts, table.count, table.capacity);
  table.sizes = longer(table.sizes, table.count, table.capacity);
  table.buckets = allocate(table.capacity, 16);
  memory.fill(table.buckets, 0xff, table.capacity * 16);
  for (let from = old; from < oldEnd; from += 8) {
    if (load<i32>(from) < 0) continue;
    let bucket = table.bucketOf(load<i32>(from));
    while (load<i32>(bucket) >= 0) bucket = table.after(bucket);
    store<i64>(bucket, load<i64>(from));
  }
}

/** 31 bits. */
function hashOf(start: Address, size: i32): i32 {
  let hash: u64 = 0;
  for (let at = start, end = start + size; at < end; at += 8) {
    hash = (hash ^ (load<u64>(at) << (max(0, 8 - (end - at)) * 8))) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  return i32((hash * 0xd6e8feb86659fd93) >> 33);
}

/** So few that what is fetched for them stays in the cache. */
const AT_ONCE = 128;
const GUESSES = i32(memory.data(AT_ONCE * 4, 4));

/** Buckets and keys lie all over memory. These loops have no branch to mispredict, so they wait for many of them at once. */
function prefetch(table: KeyTable, hashes: Address, count: i32): void {
  for (let i = 0; i < count; i++) setInt(GUESSES, i, max(0, load<i32>(table.bucketOf(intAt(hashes, i)), 4)));
  for (let i = 0; i < count; i++) setInt(GUESSES, i, table.start(intAt(GUESSES, i)));
  for (let i = 0; i < count; i++) setInt(GUESSES, i, load<i32>(intAt(GUESSES, i)));
}

/**
 * The number of each key, or -1 for one that is not there. If `adding`, such a key is added, for which there must be room.
 * Reports how many were, and where the list of their rows is.
 */
export function numberKeys(table: KeyTable, keys: Cells, rows: i32, adding: bool): Address {
  const numbers = allocate(rows, 4);
  const added = allocate(rows, 4);
  const before = table.count;
  for (let row = 0; row < rows; row++) setInt(numbers, row, hashOf(keys.start(row), keys.size(row)));
  for (let row = 0; row < rows; row++) {
    if (row % AT_ONCE === 0 && table.count > 0) prefetch(table, numbers + row * 4, min(AT_ONCE, rows - row));
    const hash = intAt(numbers, row);
    const size = keys.size(row);
    let bucket = table.bucketOf(hash);
    for (; load<i32>(bucket) >= 0; bucket = table.after(bucket)) {
      const number = load<i32>(bucket, 4);
      const mayBeIt = load<i32>(bucket) === hash && table.size(number) === size;
      if (mayBeIt && sharedLength(table.start(number), keys.start(row), size) === size) break;
    }
    if (adding && load<i32>(bucket) < 0) {
      store<i32>(bucket, hash);
      store<i32>(bucket, table.count, 4);
      setInt(added, table.count - before, row);
      table.set(table.count++, table.unused, size);
      table.unused = copy(keys.start(row), size, table.unused);
      table.total += size;
    }
    setInt(numbers, row, load<i32>(bucket, 4));
  }
  report(0, table.count - before);
  report(1, added);
  return numbers;
}
