// Rows as lines of delimited text, with quotes only where they are needed.
import { Address, byteAt, Cells, copy, report, roomFor } from './memory';

const LF = 0x0a;
const CR = 0x0d;
const QUOTE = 0x22;
const MINUS = 0x2d;

/** Eight digits of a value below 10^8, the first in the lowest byte, as numbers from 0 to 9. */
function eightDigits(value: u64): u64 {
  // Each step divides all the parts of the word at once, by a multiplication and a shift.
  const fours = (value / 10000) | ((value % 10000) << 32);
  const hundreds = ((fours * 10486) >> 20) & 0x7f0000007f;
  const twos = hundreds | ((fours - hundreds * 100) << 16);
  const tens = ((twos * 103) >> 10) & 0x000f000f000f000f;
  return tens | ((twos - tens * 10) << 8);
}

function printUnsigned(value: u64, out: Address): Address {
  const upper = value / 100000000;
  const digits = eightDigits(value - upper * 100000000);
  const at = upper > 0 ? printUnsigned(upper, out) : out;
  const zeros = upper > 0 ? 0 : min(7, i32(ctz(digits)) >> 3);
  store<u64>(at, (digits | 0x3030303030303030) >> (zeros * 8));
  return at + 8 - zeros;
}

function printInteger(value: i64, out: Address): Address {
  store<u8>(out, MINUS);
  return printUnsigned(value < 0 ? -value : value, out + i32(value < 0));
}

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

/** Returns the lines, and reports their size. A column holds text, unless its byte in `integers` is set. */
export function printLines(table: Cells, integers: Address, columns: i32, rows: i32, delimiter: i32): Address {
  const lines = roomFor(table, columns, rows, 2, 5);
  let out = lines;
  for (let row = 0; row < rows; row++) {
    for (let i = 0; i < columns; i++) {
      const cells = table.next(i);
      const size = cells.size(row);
      if (size > 0 && byteAt(integers + i)) out = printInteger(load<i64>(cells.start(row)), out);
      else if (size > 0) out = printText(cells.start(row), size, delimiter, out);
      store<u8>(out++, i + 1 < columns ? delimiter : LF);
    }
  }
  report(0, out - lines);
  return lines;
}
