// Dates and times that begin with the year, as ISO 8601's do. An instant is a bigint of nanoseconds since 1970, UTC.
import { GeoshardError, quoted } from '../base/errors.js';

export const NANOS_PER_DAY = 86_400_000_000_000n;

const ISO =
  /^(\d{4}|[+-]\d{6})-(\d\d)-(\d\d)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?)?$/i;

/** The other dates that begin with the year: `2024/03/01`, `2024/3/1` and `2024.03.01`. */
const YEAR_FIRST = /^(\d{4})(?:\/(\d\d?)\/(\d\d?)|\.(\d\d)\.(\d\d))(?!\d)/;

function withDashes(_date: string, year: string, ...parts: string[]): string {
  return `${year}-${(parts[0] ?? parts[2]).padStart(2, '0')}-${(parts[1] ?? parts[3]).padStart(2, '0')}`;
}

const MONTH = '(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}';
const YEAR_LAST = new RegExp(
  `^([0-3]?\\d([-/.])[0-3]?\\d\\2\\d{4}|[0-3]?\\d/[0-3]?\\d/\\d\\d|[0-3]\\d[-.][01]\\d[-.]\\d\\d|` +
    `\\d\\d?[- ]${MONTH}[- ](\\d\\d){1,2}|${MONTH} \\d\\d?,? \\d{4})($|,?[ T]\\d\\d?:)`,
  'i',
);

/** Whether the text looks like a date that ends with the year, such as `03/04/2024` or `3 Apr 2024`. */
export function needsDateFormat(text: string): boolean {
  return YEAR_LAST.test(text);
}

/** Stops such a date from being ordered as if it were any other text. */
export function checkDateFormat(text: string, column: string): void {
  if (!needsDateFormat(text)) return;
  const finding = `${quoted(text)} in column ${quoted(column)} is a date that does not begin with the year`;
  const remedy = 'When the text file is read or indexed, say how it is spelled, as in --date-format DD/MM/YYYY';
  throw new GeoshardError('input', `${finding}. ${remedy}.`);
}

/** A time without an offset is taken as UTC, and a date as its midnight. */
export function parseInstant(text: string): bigint | undefined {
  const match = ISO.exec(text[4] === '-' ? text : text.replace(YEAR_FIRST, withDashes));
  if (!match) return undefined;
  const [year, month, day, hour, minute, second] = match.slice(1, 7).map((part) => Number(part ?? 0));
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  if (date.getUTCMonth() !== month - 1 || hour > 23 || minute > 59 || second > 59) return undefined;
  if (Number(match[9] ?? 0) > 23 || Number(match[10] ?? 0) > 59) return undefined;
  const offset = (Number(match[9] ?? 0) * 60 + Number(match[10] ?? 0)) * (match[8] === '-' ? -1 : 1);
  const seconds = date.getTime() / 1000 + hour * 3600 + (minute - offset) * 60 + second;
  return BigInt(seconds) * 1_000_000_000n + BigInt((match[7] ?? '').padEnd(9, '0'));
}

export function floorDivide(value: bigint, divisor: bigint): bigint {
  return value / divisor - (value % divisor < 0n ? 1n : 0n);
}

/** The day, counted from 1970, on which a month begins. Months are counted from the start of the year 0. */
export function firstDayOf(month: number): number {
  // Years begin with March here, so that a leap day is the last of its year.
  const year = Math.floor((month - 2) / 12);
  const leapDays = Math.floor(year / 4) - Math.floor(year / 100) + Math.floor(year / 400);
  // From March on, every five months have 153 days. 719,468 days lie between March of the year 0 and 1970.
  return year * 365 + leapDays + Math.floor((153 * (month - 2 - year * 12) + 2) / 5) - 719_468;
}

export function monthOfDay(day: number): number {
  // Half a month is taken off, so that by the mean length of a month the guess is right or one too early.
  const guess = Math.floor(day / 30.436875 - 0.5) + 1970 * 12;
  return day < firstDayOf(guess + 1) ? guess : guess + 1;
}

const twoDigits = (value: number): string => (value < 10 ? `0${value}` : `${value}`);

export function formatDate(days: number): string {
  const month = monthOfDay(days);
  const year = Math.floor(month / 12);
  const sign = year < 0 ? '-' : year > 9999 ? '+' : '';
  const digits = String(Math.abs(year)).padStart(sign ? 6 : 4, '0');
  return `${sign}${digits}-${twoDigits(month - year * 12 + 1)}-${twoDigits(days - firstDayOf(month) + 1)}`;
}

/** Whole seconds since midnight, as HH:MM:SS. */
export function formatClock(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  return `${twoDigits(Math.floor(minutes / 60))}:${twoDigits(minutes % 60)}:${twoDigits(seconds % 60)}`;
}

/** With as many groups of three decimals as the value needs. */
export function formatInstant(nanos: bigint, local: boolean): string {
  const days = floorDivide(nanos, NANOS_PER_DAY);
  const ofDay = Number(nanos - days * NANOS_PER_DAY);
  const seconds = Math.floor(ofDay / 1e9);
  const rest = ofDay - seconds * 1e9;
  const fraction = rest > 0 ? `.${String(rest).padStart(9, '0')}`.replace(/(000)+$/, '') : '';
  return `${formatDate(Number(days))}T${formatClock(seconds)}${fraction}${local ? '' : 'Z'}`;
}
