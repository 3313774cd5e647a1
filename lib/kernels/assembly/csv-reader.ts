// Cuts delimited text into cells without copying or decoding it. RFC 4180, with these allowances:
// a quote inside an unquoted cell is literal, and so is a lone quote inside a quoted cell on one line.
import { Address, allocate, byteAt, Cells, NULL, report, setInt } from './memory';

const QUOTE = 0x22;
const CR = 0x0d;
const SPACE = 0x20;

// In place of a record's number of cells.
/** The record goes on past the bytes at hand. */
const INCOMPLETE = -1;
/** A quote opens a cell and nothing closes it. The record is taken to end with that line. */
const UNCLOSED = -2;

// The text, which ends with a line end, and its syntax.
let text: Address = 0;
let textEnd: Address = 0;
let last = false;
let delimiter = 0;
let newline = 0;
/** -1 if cells are never quoted. */
let quote = 0;
let padded = false;

// What `cutQuoted` found.
let cellStart: Address = 0;
let cellEnd: Address = 0;
let cellLines = 0;
let doubled = false;

/** The text must end with `lineEnd`. If it `isLast`, no more of its file follows. */
export function openText(
  start: Address,
  size: i32,
  isLast: bool,
  between: i32,
  lineEnd: i32,
  quoting: bool,
  isPadded: bool,
): void {
  text = start;
  textEnd = start + size;
  last = isLast;
  delimiter = between;
  newline = lineEnd;
  quote = quoting ? QUOTE : -1;
  padded = isPadded;
}

/** The first byte from `start` on that is `a` or `b`, each of which fills a vector. One must be the line end. */
function find(start: Address, a: v128, b: v128): Address {
  let at = start - 16;
  let matches = 0;
  do {
    at += 16;
    const bytes = v128.load(at);
    matches = i8x16.bitmask(v128.or(i8x16.eq(bytes, a), i8x16.eq(bytes, b)));
  } while (matches === 0);
  return at + ctz(matches);
}

/** Finds the text of the cell that opens with a quote. Returns where its delimiter is, or INCOMPLETE or UNCLOSED. */
function cutQuoted(open: Address): Address {
  const lineEnds = i8x16.splat(i8(newline));
  cellLines = 0;
  doubled = false;
  for (let at = open + 1; at < textEnd; at++) {
    at = find(at, i8x16.splat(i8(QUOTE)), lineEnds);
    if (byteAt(at) === newline) cellLines++;
    else if (byteAt(at + 1) === QUOTE) {
      doubled = true;
      at++;
    } else {
      let after = at + 1;
      while (byteAt(after) !== newline && (byteAt(after) === SPACE || byteAt(after) === CR)) after++;
      cellStart = open + 1;
      cellEnd = at;
      if (byteAt(after) === delimiter || byteAt(after) === newline) return after;
      if (cellLines > 0) return UNCLOSED;
      // After a stray quote the cell runs to the next delimiter, and its first quote is a mark only if it ends with one.
      after = find(at, i8x16.splat(i8(delimiter)), lineEnds);
      const end = after - i32(byteAt(after - 1) === CR);
      const enclosed = i32(byteAt(end - 1) === QUOTE);
      cellStart = open + enclosed;
      cellEnd = end - enclosed;
      doubled = false;
      return after;
    }
  }
  return last ? UNCLOSED : INCOMPLETE;
}

/**
 * Cuts up to `capacity` records that start from offset `from` up to `until`. The first `width` cells of each go to
 * every `capacity`th slot; an empty or missing one is null. `places` gets three integers for each record: its offset,
 * the line ends before it, and its number of cells; and then the first two of what follows. `escaped` gets the slots
 * whose cells hold doubled quotes. Reports the number of records, of those slots, and of records of another width.
 */
export function cutRecords(from: i32, until: i32, width: i32, capacity: i32, places: Address, escaped: Address): Cells {
  const slots = Cells.of(width * capacity);
  const delimiters = i8x16.splat(i8(delimiter));
  const lineEnds = i8x16.splat(i8(newline));
  const stop = min(text + until, textEnd);
  let next = text + from;
  let lines = 0;
  let rows = 0;
  let escapes = 0;
  let uneven = 0;
  for (; rows < capacity && next < stop; rows++) {
    const escapesBefore = escapes;
    let at = next;
    let cells = 0;
    let inner = 0;
    do {
      if (padded) while (byteAt(at) === SPACE) at++;
      const slot = cells * capacity + rows;
      let start = at;
      let end = at;
      if (byteAt(at) === quote) {
        const after = cutQuoted(at);
        if (after < 0) {
          cells = after;
          at = find(at, lineEnds, lineEnds) + 1;
          break;
        }
        at = after;
        start = cellStart;
        end = cellEnd;
        inner += cellLines;
        if (doubled && cells < width) setInt(escaped, escapes++, slot);
      } else {
        end = at = find(at, delimiters, lineEnds);
        if (byteAt(end - 1) === CR && end > start && byteAt(at) === newline) end--;
        if (padded) while (end > start && byteAt(end - 1) === SPACE) end--;
      }
      if (cells++ < width) slots.set(slot, start - text, end > start ? end - start : NULL);
    } while (byteAt(at++) !== newline);
    if (cells !== width) {
      if (cells < 0) escapes = escapesBefore;
      if (cells === INCOMPLETE) break;
      for (let cell = max(0, cells); cell < width; cell++) slots.set(cell * capacity + rows, 0, NULL);
      uneven++;
    }
    setInt(places, rows * 3, next - text);
    setInt(places, rows * 3 + 1, lines);
    setInt(places, rows * 3 + 2, cells);
    lines += inner + 1;
    next = at;
  }
  setInt(places, rows * 3, next - text);
  setInt(places, rows * 3 + 1, lines);
  report(0, rows);
  report(1, escapes);
  report(2, uneven);
  slots.bytes = text;
  slots.total = textEnd - text;
  return slots;
}

/** One column of the records that were cut, whose text is `size` bytes in all. */
export function columnOfSlots(slots: Cells, cell: i32, capacity: i32, size: i32): Cells {
  const column = changetype<Cells>(allocate(1, offsetof<Cells>()));
  column.bytes = slots.bytes;
  column.starts = slots.starts + cell * capacity * 4;
  column.sizes = slots.sizes + cell * capacity * 4;
  column.total = size;
  return column;
}
