// Dates, timestamps and intervals. All time is in UTC.
import { BadValue, quoted } from '../../base/errors.js';
import { DAY, MONTHS, SECOND, UNITS, unitNamed } from '../../table/interval.js';
import { firstDayOf, monthOfDay } from '../../table/time.js';
import type { Expr } from '../expr.js';
import { constant, constantOf, type Entry, fn, macro, refuse, type Tools } from './entry.js';
import { divisor, operator, toEven } from './numbers.js';

/** It is exact for safe integers, and `%` of doubles is several times as slow. */
function floorTo(value: number, step: number): number {
  const near = Math.floor(value / step) * step;
  return near > value ? near - step : near;
}

const remainder = (value: number, step: number): number => value - floorTo(value, step);
const dateOf = (time: number): Date => new Date(Math.floor(time / 1000));
/** Since the start of the year 0. */
const monthsOf = (time: number): number => monthOfDay(floorTo(time, DAY) / DAY);
const startOfMonth = (months: number): number => firstDayOf(months) * DAY;
const MONDAY = 4 * DAY;

function truncated(unit: string, time: number): number {
  const months = MONTHS[unit];
  if (months) return startOfMonth(floorTo(monthsOf(time), months));
  return floorTo(time - MONDAY, UNITS[unit]) + MONDAY;
}

/** The day stays, or becomes the last of a month that is too short. */
function plusMonths(time: number, months: number): number {
  const [from, to] = [monthsOf(time), monthsOf(time) + months];
  const day = Math.min(startOfMonth(to) + floorTo(time, DAY) - startOfMonth(from), startOfMonth(to + 1) - DAY);
  return day + remainder(time, DAY);
}

const dayOfYear = (time: number): number => Math.floor((time - truncated('year', time)) / DAY) + 1;
/** An ISO week belongs to the year of its Thursday. */
const thursdayOf = (time: number): number => truncated('week', time) + 3 * DAY;

type Parts = Record<string, (time: number) => number>;

/** Of a length of time, or of the time since midnight. */
const CLOCK_PARTS: Parts = {
  hour: (time) => Math.trunc((time % DAY) / UNITS.hour),
  minute: (time) => Math.trunc((time % UNITS.hour) / UNITS.minute),
  second: (time) => (time % UNITS.minute) / SECOND,
  millisecond: (time) => (time % UNITS.minute) / 1000,
  microsecond: (time) => time % UNITS.minute,
};

const INTERVAL_PARTS: Parts = { ...CLOCK_PARTS, day: (time) => Math.trunc(time / DAY), epoch: (time) => time / SECOND };

const TIME_PARTS: Parts = {
  ...Object.fromEntries(
    Object.entries(CLOCK_PARTS).map(([unit, part]) => [unit, (time) => part(remainder(time, DAY))]),
  ),
  epoch: INTERVAL_PARTS.epoch,
  day: (time) => dateOf(time).getUTCDate(),
  dow: (time) => dateOf(time).getUTCDay(),
  isodow: (time) => dateOf(time).getUTCDay() || 7,
  doy: dayOfYear,
  week: (time) => Math.ceil(dayOfYear(thursdayOf(time)) / 7),
  month: (time) => dateOf(time).getUTCMonth() + 1,
  quarter: (time) => Math.floor(dateOf(time).getUTCMonth() / 3) + 1,
  year: (time) => dateOf(time).getUTCFullYear(),
  isoyear: (time) => dateOf(thursdayOf(time)).getUTCFullYear(),
  decade: (time) => Math.floor(monthsOf(time) / 120),
};

/** Puts the unit's own name in place of the first argument. */
function withUnit(units: object): Pick<Entry, 'bind'> {
  return {
    bind(call) {
      const given = constantOf<string>(call.args[0], 'The unit');
      if (!Object.hasOwn(units, unitNamed(given)))
        refuse(`${quoted(given)} is not a unit here. Choose from: ${Object.keys(units).join(', ')}.`);
      return { ...call, args: [constant('text', unitNamed(given)), call.args[1]] };
    },
  };
}

const MONTH_NAMES = 'January February March April May June July August September October November December'.split(' ');
const DAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
/** The patterns of `to_char` that are numbers: their part, and their width. */
const NUMERALS: Record<string, [part: string, width: number]> = {
  YYYY: ['year', 4],
  IYYY: ['isoyear', 4],
  YY: ['year', 2],
  MM: ['month', 2],
  DDD: ['doy', 3],
  DD: ['day', 2],
  HH24: ['hour', 2],
  MI: ['minute', 2],
  SS: ['second', 2],
  MS: ['millisecond', 3],
  US: ['microsecond', 6],
  IW: ['week', 2],
  ID: ['isodow', 1],
  Q: ['quarter', 1],
};
const PATTERN = new RegExp(`"([^"]*)"|(FM)?(${Object.keys(NUMERALS).join('|')}|Month|Mon|Day|Dy)|[a-z]`, 'gi');

function formatted(time: number, format: string): string {
  return format.replace(PATTERN, (all, plain?: string, unpadded?: string, pattern?: string) => {
    if (plain !== undefined) return plain;
    if (!pattern) throw new BadValue(`the pattern at ${quoted(all)} in ${quoted(format)} is not supported`);
    const [part, width] = NUMERALS[pattern.toUpperCase()] ?? [];
    if (part) return String(Math.floor(TIME_PARTS[part](time)) % 10 ** width).padStart(unpadded ? 0 : width, '0');
    const full = /^m/i.test(pattern) ? MONTH_NAMES[TIME_PARTS.month(time) - 1] : DAY_NAMES[TIME_PARTS.dow(time)];
    const name = /^(mon|dy)$/i.test(pattern) ? full.slice(0, 3) : full.padEnd(unpadded ? 0 : 9);
    return /^[a-z]/.test(pattern) ? name.toLowerCase() : /[a-z]/.test(pattern) ? name : name.toUpperCase();
  });
}

function madeTime(year: number, month: number, day: number, hour = 0, minute = 0, second = 0): number {
  const date = startOfMonth(year * 12 + month - 1) + (day - 1) * DAY;
  if (TIME_PARTS.month(date) !== month || Math.min(hour, minute, second) < 0 || hour > 23 || minute > 59 || second > 60)
    throw new BadValue(`${year}-${month}-${day} ${hour}:${minute}:${second} is not a time`);
  return date + hour * UNITS.hour + minute * UNITS.minute + Math.round(second * SECOND);
}

function moved(time: Expr, period: Expr, sign: number, tools: Tools): Expr {
  const { months = 0, ...kind } = period.kind;
  return tools.apply('#plus', time, constant('integer', months), { ...period, kind }, constant('integer', sign));
}

export const TIMES: Entry[] = [
  fn(
    '#plus(timestamp, integer, interval, integer): timestamp',
    '',
    (time, months, length, sign) => (months === 0 ? time : plusMonths(time, months * sign)) + length * sign,
  ),
  macro('+(timestamp, period): timestamp', 'Later by an interval, or a date by some days.', ([time, period], tools) =>
    moved(time, period, 1, tools),
  ),
  macro('+(period, timestamp): timestamp', '', ([period, time], tools) => moved(time, period, 1, tools)),
  operator(
    '-(timestamp, timestamp): interval',
    'The time between two times, or the days between two dates.',
    (a, b) => a - b,
  ),
  macro('-(timestamp, period): timestamp', 'Earlier.', ([time, period], tools) => moved(time, period, -1, tools)),
  fn('+(date, integer): date', '', (date, days) => date + days),
  fn('+(integer, date): date', '', (days, date) => date + days),
  fn('-(date, date): integer', '', (a, b) => a - b),
  fn('-(date, integer): date', '', (date, days) => date - days),
  fn('+(interval, interval): interval', '', (a, b) => a + b),
  fn('-(interval, interval): interval', '', (a, b) => a - b),
  fn('-(interval): interval', '', (length) => 0 - length),
  fn('*(interval, double): interval', 'A multiple of an interval.', (length, times) => toEven(length * times)),
  fn('*(double, interval): interval', '', (times, length) => toEven(length * times)),
  fn('/(interval, double): interval', 'A part of it.', (length, parts) => toEven(length / divisor(parts))),
  macro('now transaction_timestamp(): timestamp', 'When the query began.', (_, { now }) =>
    constant('timestamp', new Date(now)),
  ),
  fn(
    'date_trunc(text, timestamp): timestamp',
    'The start of its second, minute, hour, day, week, month, quarter or year.',
    truncated,
    withUnit({ ...UNITS, ...MONTHS }),
  ),
  fn(
    'date_bin(interval, timestamp, timestamp): timestamp',
    'The start of its bin, where bins of that length start at an origin.',
    (step, time, origin) => {
      if (step <= 0) throw new BadValue('the length of a bin must be above zero');
      return floorTo(time - origin, step) + origin;
    },
  ),
  fn(
    'date_part extract(text, timestamp): double',
    `A part of a time: ${Object.keys(TIME_PARTS).join(', ')}.`,
    (unit, time) => TIME_PARTS[unit](time),
    withUnit(TIME_PARTS),
  ),
  fn(
    'date_part extract(text, interval): double',
    '',
    (unit, length) => INTERVAL_PARTS[unit](length) + 0,
    withUnit(INTERVAL_PARTS),
  ),
  fn(
    'to_char(timestamp, text): text',
    `The time by a pattern of ${Object.keys(NUMERALS).join(', ')}, Month, Mon, Day and Dy.`,
    formatted,
  ),
  fn('to_timestamp(double): timestamp', 'From seconds since 1970.', (seconds) => toEven(seconds * SECOND)),
  fn('make_date(integer, integer, integer): date', 'From year, month and day.', (...parts) => madeTime(...parts) / DAY),
  fn(
    'make_timestamp(integer, integer, integer, integer, integer, double): timestamp',
    'With hour, minute and second too.',
    madeTime,
  ),
];
