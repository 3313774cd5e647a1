// Reads dates by a pattern such as `DD.MM.YYYY HH:mm`, and spells them as ISO 8601 does.
import { GeoshardError, quoted } from '../../base/errors.js';
import { parseInstant } from '../../table/time.js';

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');

/** Each is a pattern of letters, the part that it stands for, and how many digits that has at most or what it holds. */
const TOKENS: [letters: RegExp, part: string, spelling: number | string][] = [
  [/^(YYYY|yyyy)$/, 'year', '\\d{4}'],
  [/^(YY|yy)$/, 'year', '\\d\\d'],
  [/^MMMM?$/, 'month', `(?:${MONTHS.join('|')})[a-z]*`],
  [/^MM?$/, 'month', 2],
  [/^(DD?|dd?)$/, 'day', 2],
  [/^(HH?|hh?)$/, 'hour', 2],
  [/^mm$/, 'minute', '\\d\\d'],
  [/^ss$/, 'second', '\\d\\d'],
  [/^S+$/, 'fraction', '\\d{1,9}'],
  [/^[Aa]$/, 'half', '[ap]m'],
  [/^ZZ?$/, 'offset', 'Z|UTC|[+-]\\d\\d(?::?\\d\\d)?'],
];

export class DateFormat {
  readonly hasTime: boolean;
  private readonly pattern: RegExp;

  constructor(readonly format: string) {
    const refuse = (fault: string): never => {
      const letters = 'YYYY, YY, MM, MMM and DD, and for the time HH, mm, ss, SSS, A and Z';
      throw new GeoshardError('usage', `--date-format ${quoted(format)} ${fault}. It is made of ${letters}.`);
    };
    const parts: string[] = [];
    const pieces = (format.match(/([a-z])\1*|./gi) ?? []).map((piece, i, all) => {
      if (!/[a-z]/i.test(piece) || piece === 'T') return piece.replace(/[^\w\s]/, '\\$&');
      const [, part, spelling] = TOKENS.find(([letters]) => letters.test(piece)) ?? refuse(`has ${quoted(piece)}`);
      if (parts.includes(part)) refuse(`has the ${part} twice`);
      parts.push(part);
      // A leading zero may be left out, unless nothing else shows where the part ends.
      const least = /[YMDHmsydh]/.test(`${all[i - 1]?.[0] ?? ''}${all[i + 1]?.[0] ?? ''}`) ? spelling : 1;
      return `(?<${part}>${typeof spelling === 'number' ? `\\d{${least},${spelling}}` : spelling})`;
    });
    if (!['year', 'month', 'day'].every((part) => parts.includes(part))) refuse('needs a year, a month and a day');
    this.hasTime = parts.includes('hour');
    // Whatever follows the date is optional, since a file often has columns with times and columns without.
    const end = pieces.findLastIndex((piece) => /<(year|month|day)>/.test(piece)) + 1;
    this.pattern = new RegExp(`^${pieces.slice(0, end).join('')}(?:${pieces.slice(end).join('')})?$`, 'i');
  }

  /** Whether the text has the shape of the format, though it may name a day that no calendar has. */
  matches(text: string): boolean {
    return this.pattern.test(text);
  }

  toIso(text: string): string | undefined {
    const parts: Partial<Record<string, string>> | undefined = this.pattern.exec(text)?.groups;
    if (!parts) return undefined;
    const { year = '', month = '', day = '', hour, minute = '00', second = '00', fraction, half, offset = '' } = parts;
    const two = (value: string | number): string => String(value).padStart(2, '0');
    // As in POSIX, two digits are a year from 1969 to 2068.
    const century = year.length > 2 ? '' : year < '69' ? '20' : '19';
    let iso = `${century}${year}-${two(MONTHS.indexOf(month.slice(0, 3).toLowerCase()) + 1 || month)}-${two(day)}`;
    if (hour !== undefined) {
      const hours = half && Number(hour) <= 12 ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : hour;
      iso += `T${two(hours)}:${minute}:${second}${fraction ? `.${fraction}` : ''}${offset}`;
    }
    return parseInstant(iso) === undefined ? undefined : iso;
  }
}
