// Instants in text cells. Dates in CSV stay text, so the usual spellings are read straight from the bytes.
import { type Bytes, utf8 } from '../base/bytes.js';
import { instantAt } from '../table/codecs.js';
import type { Column } from '../table/column.js';
import { NULL_WORD } from '../table/spellings.js';
import { checkDateFormat, floorDivide, parseInstant } from '../table/time.js';

/** Since 1970. Two numbers, because a bigint would be an object for each row. */
export class Instant {
  seconds = 0;
  nanos = 0;

  set(nanos: bigint): void {
    const seconds = floorDivide(nanos, 1_000_000_000n);
    this.seconds = Number(seconds);
    this.nanos = Number(nanos - seconds * 1_000_000_000n);
  }

  compare(other: Instant): number {
    return this.seconds - other.seconds || this.nanos - other.nanos;
  }
}

const [SPACE, PLUS, MINUS, POINT, SLASH, COLON, T, Z] = utf8(' +-./:TZ');

/** NaN unless both bytes are digits. */
function pair(bytes: Bytes, at: number): number {
  const tens = bytes[at] - 0x30;
  const ones = bytes[at + 1] - 0x30;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : Number.NaN;
}

/** The seconds in `HH:MM`, or NaN. */
function clock(bytes: Bytes, at: number): number {
  const hour = pair(bytes, at);
  const minute = pair(bytes, at + 3);
  return hour < 24 && minute < 60 && bytes[at + 2] === COLON ? hour * 3600 + minute * 60 : Number.NaN;
}

/** Reads `YYYY-MM-DD[THH:MM:SS[.fff][Z|±HH:MM]]`, whatever parts the date. */
function readUsual(bytes: Bytes, start: number, end: number, into: Instant): boolean {
  const year = pair(bytes, start) * 100 + pair(bytes, start + 2);
  const month = pair(bytes, start + 5);
  const day = pair(bytes, start + 8);
  if (!(year >= 100 && month >= 1 && month <= 12 && day >= 1) || bytes[start + 7] !== bytes[start + 4]) return false;
  const midnight = Date.UTC(year, month - 1, day);
  if (day > 28 && midnight >= Date.UTC(year, month, 1)) return false;
  into.seconds = midnight / 1000;
  into.nanos = 0;
  if (end === start + 10) return true;
  let at = start + 19;
  const second = pair(bytes, at - 2);
  if (at > end || (bytes[at - 9] !== T && bytes[at - 9] !== SPACE) || bytes[at - 3] !== COLON) return false;
  into.seconds += clock(bytes, at - 8) + second;
  if (at < end && bytes[at] === POINT) {
    for (let unit = 1e8; ++at < end && unit >= 1 && bytes[at] >= 0x30 && bytes[at] <= 0x39; unit /= 10) {
      into.nanos += (bytes[at] - 0x30) * unit;
    }
    if (at === start + 20) return false;
  }
  if (at + 6 === end && bytes[at] === PLUS) into.seconds -= clock(bytes, at + 1);
  else if (at + 6 === end && bytes[at] === MINUS) into.seconds += clock(bytes, at + 1);
  else if (at !== end && (at + 1 !== end || bytes[at] !== Z)) return false;
  return second < 60 && !Number.isNaN(into.seconds);
}

/** Returns false if the text is not a date or time that begins with the year. */
export function readInstant({ bytes, starts, sizes }: Column, row: number, into: Instant): boolean {
  const start = starts[row];
  const end = start + sizes[row];
  if (sizes[row] < 8 || sizes[row] > 48) return false;
  const signed = bytes[start] === PLUS || bytes[start] === MINUS;
  const mark = bytes[start + (signed ? 7 : 4)];
  if (mark !== MINUS && mark !== SLASH && mark !== POINT) return false;
  if (!signed && sizes[row] >= 10 && readUsual(bytes, start, end, into)) return true;
  const text = bytes.toString('latin1', start, end);
  const nanos = parseInstant(text);
  if (nanos !== undefined) into.set(nanos);
  return nanos !== undefined;
}

/** Whether text that is no instant is a word such as `NA`. It throws for a date that has no order as text. */
export function standsForNoTime({ bytes, starts, sizes }: Column, row: number, name: string): boolean {
  const start = starts[row];
  // A null word is short, and a date has digits, so most text needs no string.
  if (sizes[row] > 4 && (sizes[row] > 48 || !hasDigit(bytes, start, sizes[row]))) return false;
  const text = bytes.toString('latin1', start, start + sizes[row]);
  checkDateFormat(text, name);
  return NULL_WORD.test(text);
}

function hasDigit(bytes: Bytes, start: number, size: number): boolean {
  for (let at = start; at < start + size; at++) if ((bytes[at] - 0x30) >>> 0 <= 9) return true;
  return false;
}

/** The instant that a cell of a text column spells, if any. */
export function spelledInstant(column: Column, row: number): Instant | undefined {
  const instant = new Instant();
  return column.kind.type === 'text' && readInstant(column, row, instant) ? instant : undefined;
}

/** The same for a cell of text, a date or a timestamp. */
export function readTime(column: Column, row: number, into: Instant): boolean {
  if (column.kind.type === 'text') return readInstant(column, row, into);
  into.set(instantAt(column, column.starts[row]));
  return true;
}
