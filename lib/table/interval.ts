// Lengths of time, spelled as PostgreSQL spells them. They count microseconds, and a day always has 24 hours.
import { formatClock } from './time.js';

export const SECOND = 1e6;
export const DAY: number = 86_400 * SECOND;

/** In microseconds. */
export const UNITS: Record<string, number> = {
  microsecond: 1,
  millisecond: 1000,
  second: SECOND,
  minute: 60 * SECOND,
  hour: 3600 * SECOND,
  day: DAY,
  week: 7 * DAY,
};

/** The units whose length varies, in months. */
export const MONTHS: Record<string, number> = { month: 1, quarter: 3, year: 12, decade: 120 };

const SHORT: Record<string, string> = {
  us: 'microsecond',
  ms: 'millisecond',
  s: 'second',
  sec: 'second',
  m: 'minute',
  min: 'minute',
  h: 'hour',
  hr: 'hour',
  d: 'day',
  w: 'week',
  mon: 'month',
  y: 'year',
  yr: 'year',
};

/** A unit's own name, given its plural or its abbreviation. */
export function unitNamed(word: string): string {
  const single = word.toLowerCase().replace(/(?<=..)s$/, '');
  return Object.hasOwn(SHORT, single) ? SHORT[single] : single;
}

/** Reads such text as `1 year 2 days 03:00` or `90 minutes ago`. A bare number is seconds. */
export function parseInterval(text: string): [months: number, microseconds: number] | undefined {
  const total: [number, number] = [0, 0];
  const terms = text.replace(/\s+ago\s*$/i, '');
  const term = /([+-]?)(?:(\d+):(\d\d?)(?::(\d\d?(?:\.\d+)?))?|(\d+\.?\d*|\.\d+)\s*([a-z]*))[\s,]*/gi;
  const rest = terms.trim().replace(term, (all, minus, hours, minutes, seconds = 0, amount, word) => {
    const [sign, unit] = [(minus === '-') === (terms === text) ? -1 : 1, unitNamed(word || 'second')];
    if (hours) total[1] += sign * ((hours * 60 + Number(minutes)) * 60 + Number(seconds)) * SECOND;
    else if (Object.hasOwn(UNITS, unit)) total[1] += sign * amount * UNITS[unit];
    else if (Number.isInteger(amount * MONTHS[unit])) total[0] += sign * amount * MONTHS[unit];
    else return all;
    return '';
  });
  return rest === '' && /\d/.test(text) ? [total[0], Math.round(total[1])] : undefined;
}

export function formatInterval(microseconds: number): string {
  const [sign, size] = [microseconds < 0 ? '-' : '', Math.abs(microseconds)];
  const days = Math.floor(size / DAY);
  const fraction = `.${String(size % SECOND).padStart(6, '0')}`.replace(/\.?0+$/, '');
  const clock = sign + formatClock(Math.floor((size % DAY) / SECOND)) + fraction;
  if (days === 0) return clock;
  return `${sign}${days} ${days === 1 && !sign ? 'day' : 'days'}${size % DAY > 0 ? ` ${clock}` : ''}`;
}
