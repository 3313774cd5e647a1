// Snappy's raw format: a varint for the size that it expands to, then elements. The low two bits of an element's first
// byte tell its kind, and the other six, n, begin its size:
//
//   0  a literal of n + 1 bytes. If n is 60 or more, the size less one is in the next n - 59 bytes
//   1  a copy of 4 + (n & 7) bytes, from a distance of 11 bits: n >> 3, then the next byte
//   2  a copy of n + 1 bytes, from the distance in the next two bytes
//   3  the same, with four bytes of distance
import { Address, allocate, byteAt, check, copy, report, sharedLength, writeVarint } from './memory';

/** Copies are looked for within stretches of this size, so that a place fits in 16 bits. */
const STRETCH = 65536;
const TABLE_BITS = 14;
/** For each hash of some bytes, the last place in the stretch where they were seen. */
const TABLE = i32(memory.data(2 << TABLE_BITS, 16));
/** From here on the runtime's copy is worth its call. */
const LONG_LITERAL = 512;
const DAMAGED = 'it is not valid Snappy';

function writeLiteral(start: Address, size: i32, out: Address): Address {
  const extra = size <= 60 ? 0 : (39 - clz(size - 1)) >> 3;
  store<u8>(out, (extra > 0 ? 59 + extra : size - 1) << 2);
  store<i32>(out + 1, size - 1);
  return copy(start, size, out + 1 + extra);
}

function writeCopy(distance: i32, size: i32, out: Address): Address {
  let at = out;
  let left = size;
  // An element holds 64 bytes at most, and the last must be left 4.
  for (; left > 64; at += 3) {
    const part = left < 68 ? 60 : 64;
    store<i32>(at, 2 | ((part - 1) << 2) | (distance << 8));
    left -= part;
  }
  const isShort = i32(left < 12) & i32(distance < 2048);
  const tag = select(1 | ((left - 4) << 2) | ((distance >> 8) << 5), 2 | ((left - 1) << 2), isShort);
  store<i32>(at, tag | (distance << 8));
  return at + 3 - isShort;
}

/** The first so many bytes at an address. */
function headAt(at: Address, least: i32): u64 {
  return load<u64>(at) << (64 - least * 8);
}

function slotOf(head: u64, bits: i32): Address {
  return TABLE + i32((head * 0x9e3779b185ebca87) >> (64 - bits)) * 2;
}

function compressStretch(start: Address, end: Address, to: Address, least: i32, step: i32): Address {
  // Longer steps fill fewer slots, and a smaller table stays in the cache.
  const bits = min(TABLE_BITS, 32 - clz((end - start) | 255)) - ctz(step);
  memory.fill(TABLE, 0, 2 << bits);
  let out = to;
  let literal = start;
  // After 32 misses in a row it takes double steps, and so on, which hurries through what will not compress.
  for (let at = start + 1, misses = 32; at + 8 <= end; ) {
    const slot = slotOf(headAt(at, least), bits);
    let earlier = start + load<u16>(slot);
    store<u16>(slot, at - start);
    if (headAt(earlier, least) !== headAt(at, least)) {
      at += (misses++ >> 5) * step;
      continue;
    }
    // The match may begin among the bytes that the last step passed over.
    for (let passed = step - 1; passed > 0 && at > literal && earlier > start; passed--, at--, earlier--) {
      if (byteAt(at - 1) !== byteAt(earlier - 1)) break;
    }
    if (at > literal) out = writeLiteral(literal, at - literal, out);
    const size = sharedLength(earlier, at, end - at);
    out = writeCopy(at - earlier, size, out);
    literal = at += size;
    misses = 32;
    store<u16>(slotOf(headAt(at - 1, least), bits), at - 1 - start);
  }
  return literal < end ? writeLiteral(literal, end - literal, out) : out;
}

/** Looks for copies of at `least` 4 to 8 bytes, at every `step`th. Returns the compressed bytes, and reports their size. */
export function snappy(start: Address, size: i32, least: i32, step: i32): Address {
  const compressed = allocate(size + size / 6 + 32, 1);
  let out = writeVarint(size, compressed);
  for (let done = 0; done < size; done += STRETCH) {
    out = compressStretch(start + done, start + min(size, done + STRETCH), out, least, step);
  }
  report(0, out - compressed);
  return compressed;
}

/** The same for bytes that are not worth trying, of which there must be some: they become one literal. */
export function storeAsSnappy(start: Address, size: i32): Address {
  const stored = allocate(size + 16, 1);
  report(0, writeLiteral(start, size, writeVarint(size, stored)) - stored);
  return stored;
}

/** Expands the elements from `start` up to `end`, which must give exactly `size` bytes. */
export function unsnappy(start: Address, end: Address, size: i32): Address {
  const expanded = allocate(size, 1);
  const outEnd = expanded + size;
  let out = expanded;
  let at = start;
  while (at < end) {
    const tag = byteAt(at);
    const kind = tag & 3;
    const next = load<u32>(at, 1);
    let length = (tag >> 2) + 1;
    if (kind === 0) {
      const extra = max(0, length - 60);
      if (extra > 0) length = i32(next & (u32.MAX_VALUE >> (32 - extra * 8))) + 1;
      at += 1 + extra;
      check(length > 0 && length <= end - at && length <= outEnd - out, DAMAGED);
      if (length > LONG_LITERAL) memory.copy(out, at, length);
      else copy(at, length, out);
      out += length;
      at += length;
      continue;
    }
    // The two short kinds come mixed at random, so they are told apart without a branch.
    const distance = select<u32>(
      ((tag >> 5) << 8) | (next & 255),
      select<u32>(next & 65535, next, kind === 2),
      kind === 1,
    );
    length = select(4 + ((tag >> 2) & 7), length, kind === 1);
    at += 1 + (1 << (kind - 1));
    check(distance - 1 < u32(out - expanded) && length <= outEnd - out, DAMAGED);
    const from = out - i32(distance);
    // A copy may run into its own output, and must then go in steps that are no longer than its distance.
    if (distance >= 16) copy(from, length, out);
    else if (distance >= 8) for (let i = 0; i < length; i += 8) store<i64>(out + i, load<i64>(from + i));
    else for (let i = 0; i < length; i++) store<u8>(out + i, byteAt(from + i));
    out += length;
  }
  check(at === end && out === outEnd, DAMAGED);
  return expanded;
}
