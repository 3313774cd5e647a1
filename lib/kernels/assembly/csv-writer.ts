// Rows as lines of delimited text, with quotes only where they are needed.
import { Address, byteAt, Cells, copy, intAt, report, stackTop } from './memory';
import { printCell, reserve, TEXT, WKT } from './printer';
import { POINT_BYTES } from './wkb';

const LF = 0x0a;
const CR = 0x0d;
const QUOTE = 0x22;

function holds(bytes: v128, byte: i32): v128 {
  return i8x16.eq(bytes, i8x16.splat(i8(byte)));
}

function printText(start: Address, size: i32, delimiter: i32, out: Address): Address {
  let special = 0;
  let quotes = 0;
  for (let done = 0; done < size; done += 16) {
    const bytes = v128.load(start + done);
    const within = (1 << min(16, size - done)) - 1;
    v128.store(out + done, bytes);
    special |= i8x16.bitmask(v128.or(holds(bytes, delimiter), v128.or(holds(bytes, LF), holds(bytes, CR)))) & within;
    quotes |= i8x16.bitmask(holds(bytes, QUOTE)) & within;
  }
  if ((special | quotes) === 0) return out + size;
  let at = out;
  store<u8>(at++, QUOTE);
  if (quotes === 0) at = copy(start, size, at);
  for (let i = 0; i < size && quotes !== 0; i++) {
    // Every byte is written with a quote after it, which only a quote gets to keep.
    store<u16>(at, byteAt(start + i) | (QUOTE << 8));
    at += 1 + i32(byteAt(start + i) === QUOTE);
  }
  store<u8>(at, QUOTE);
  return at + 1;
}

/** Puts quotes around what was printed from `start` on, if it has the delimiter. It has no quote or line break. */
function enclose(start: Address, end: Address, delimiter: i32): Address {
  for (let at = start; at < end; at += 16) {
    if (at + ctz(i8x16.bitmask(holds(v128.load(at), delimiter)) | 0x10000) >= min(end, at + 16)) continue;
    memory.copy(start + 1, start, end - start);
    store<u8>(start, QUOTE);
    store<u8>(end + 1, QUOTE);
    return end + 2;
  }
  return end;
}

/** Returns the lines, and reports their size. `ways` has, for each column, how it is printed. */
export function printLines(table: Cells, ways: Address, columns: i32, rows: i32, delimiter: i32): Address {
  const lines = stackTop();
  let out = lines;
  for (let row = 0; row < rows; row++) {
    for (let i = 0; i < columns; i++) {
      const cells = table.next(i);
      const size = cells.size(row);
      const way = intAt(ways, i);
      reserve(out, way === TEXT ? size * 2 : 0);
      if (size > 0 && way === TEXT) out = printText(cells.start(row), size, delimiter, out);
      else if (size > 0) {
        const end = printCell(cells.start(row), size, way, out);
        out = way === WKT && size > POINT_BYTES ? enclose(out, end, delimiter) : end;
      }
      store<u8>(out++, i + 1 < columns ? delimiter : LF);
    }
  }
  report(0, out - lines);
  return lines;
}
