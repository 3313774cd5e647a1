// Our own form of WKB, which geometry/wkb.ts describes, and whether that of a file is already in it.
import { Address, byteAt, Cells } from './memory';

export const POINT = 1;
export const LINE = 2;
export const POLYGON = 3;
export const COLLECTION = 7;
/** With no Z or M. No geometry with two of anything is as small. */
export const POINT_BYTES = 21;
/** In place of an address. */
const WRONG = i32.MAX_VALUE;

/** The bytes of a vertex, by the thousands of its geometry's type. */
export function strideOf(dims: i32): i32 {
  return (2 + (dims & 1) + (dims >> 1)) * 8;
}

/** Whether the vertices of a point, a line or a ring are enough, finite and, for a ring, closed. */
function isSound(start: Address, end: Address, stride: i32, type: i32): bool {
  if (end - start < stride * (type === POLYGON ? 4 : type)) return false;
  // A finite number less itself is zero, in which no bit is set.
  let odd = f64x2.splat(0);
  for (let at = start; at < end; at += stride) odd = v128.or(odd, f64x2.sub(v128.load(at), v128.load(at)));
  if (v128.any_true(odd)) return false;
  return type !== POLYGON || i64x2.all_true(f64x2.eq(v128.load(start), v128.load(end - stride)));
}

/** Where a geometry ends, if that is by `end`. It may have so many `levels` below it. */
function endOf(start: Address, end: Address, levels: i32, strict: bool): Address {
  if (end - start < 9 || levels < 0 || byteAt(start) !== 1) return WRONG;
  const code = load<u32>(start, 1);
  const type = i32(code % 1000);
  const dims = i32(code / 1000);
  if (type < POINT || type > COLLECTION || dims > 3) return WRONG;
  const stride = strideOf(dims);
  let at = start + (type > LINE ? 9 : 5);
  for (let parts = type > LINE ? load<u32>(start, 5) : 1; parts > 0; parts--) {
    if (end - at < 4) return WRONG;
    if (type > POLYGON) {
      const member = load<u32>(at, 1);
      const belongs = type === COLLECTION ? member / 1000 === dims : member === code - 3;
      at = belongs ? endOf(at, end, levels - 1, strict) : WRONG;
      continue;
    }
    const first = type === POINT ? at : at + 4;
    const size = i64(type === POINT ? 1 : load<u32>(at)) * stride;
    if (size > end - first) return WRONG;
    at = first + i32(size);
    if (strict && !isSound(first, at, stride, type)) return WRONG;
  }
  return at;
}

function isPlainPoint(start: Address): bool {
  const vertex = v128.load(start, 5);
  return byteAt(start) === 1 && load<u32>(start, 1) === POINT && !v128.any_true(f64x2.sub(vertex, vertex));
}

/** Whether all the cells that are not null can be walked safely. Only if `strict` are their vertices read too. */
export function areWellFormed(geometries: Cells, rows: i32, levels: i32, strict: bool): bool {
  for (let row = 0; row < rows; row++) {
    const start = geometries.start(row);
    const end = start + geometries.size(row);
    if (end - start === POINT_BYTES && isPlainPoint(start)) continue;
    if (end >= start && endOf(start, end, levels, strict) !== end) return false;
  }
  return true;
}
