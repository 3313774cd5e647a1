// Casts. One to a type is the function `::type`. What has no entry here cannot be cast.
import { bytesOfHex, utf8 } from '../../base/bytes.js';
import { BadValue, quoted } from '../../base/errors.js';
import { POWERS_OF_TEN } from '../../base/numbers.js';
import { crsName, isGeographic, LON_LAT } from '../../geometry/crs.js';
import { NULL } from '../../table/column.js';
import { formatDecimal } from '../../table/decimal.js';
import { DAY, formatInterval, parseInterval } from '../../table/interval.js';
import { parseJson, stringifyJson } from '../../table/json.js';
import { INTEGER, TEXT } from '../../table/schema.js';
import { NOT_FINITE } from '../../table/spellings.js';
import { call, type Expr, labelOf, literal } from '../expr.js';
import { Instant, readInstant, standsForNoTime } from '../instants.js';
import { constant, constantOf, defined, type Entry, fn, kindNamed, macro, refuse, type Tools } from './entry.js';
import { decimalKind, decimalsOf, rescaled, toEven } from './numbers.js';
import { columnOfResults, type Exact } from './rowwise.js';

function misfit(text: string, type: string): never {
  throw new BadValue(`${quoted(text)} is not ${type}`);
}

const NUMBER = /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i;

/** The digits of a number that is rounded to some decimals. */
function digitsOf(text: string, scale: number): Exact {
  if (!NUMBER.test(text)) misfit(text, 'a number');
  const [mantissa, exponent = 0] = text.trim().split(/e/i);
  const [whole, fraction = ''] = mantissa.split('.');
  const shift = scale + Number(exponent) - fraction.length;
  if (shift > 99) misfit(text, 'within the 38 digits of a decimal');
  const [digits, unit] = [BigInt(whole + fraction), 10n ** BigInt(Math.min(Math.abs(shift), text.length + 99))];
  return shift >= 0 ? digits * unit : (digits * 2n + (digits < 0n ? -unit : unit)) / (unit * 2n);
}

/** The arguments after the value are the precision and the scale. With neither, a decimal has up to 18 decimals. */
function toDecimal([value, precision, scale]: Expr[], tools: Tools): Expr {
  const exact = value.kind.type === 'integer' || value.kind.type === 'decimal';
  if (value.kind.type === 'decimal' && !precision) return value;
  const [digits, places] = [precision, scale].map((arg) => (arg ? constantOf<number>(arg, 'A precision') : 0));
  if (precision && !(digits >= 1 && digits <= 38 && places >= 0 && places <= digits))
    refuse('A decimal has 1 to 38 digits, and no more than that after the point.');
  const kind = precision || exact ? decimalKind(places) : kindNamed('decimal');
  const text = exact || tools.apply(value.kind.type === 'double' ? '#digits' : '#plain', value);
  const result = text === true ? rescaled(value, kind, tools) : tools.apply('#decimal', text, literal(kind, 0));
  return precision ? tools.apply('#within', result, precision) : result;
}

const instant = new Instant();

function toInterval(text: string): number {
  const [months, length] = parseInterval(text) ?? misfit(text, 'an interval');
  return months === 0 ? length : misfit(text, 'a constant, as an interval of months must be');
}

function toGeography([value]: Expr[]): Expr {
  const crs = value.kind.crs ?? LON_LAT;
  if (!isGeographic(crs)) refuse(`A geography is in lon/lat, and this is in ${crsName(crs)}. See ST_Transform.`);
  return { ...value, kind: { ...value.kind, crs, sql: 'geography' } };
}

const same = ([value]: Expr[]): Expr => value;
const viaText = (type: string): Entry =>
  macro(`::${type}(json): ${type}`, '', ([json], tools) => tools.apply(`::${type}`, tools.apply('#plain', json)));

export const CASTS: Entry[] = [
  ...['text', 'double', 'boolean', 'date', 'binary', 'json'].map((type) =>
    macro(`::${type}(${type}): ${type}`, '', same),
  ),
  ...['integer', 'double', 'boolean'].map(viaText),
  macro('#plain(text): text', '', same),
  macro('#plain(json): text', '', ([json], tools) => tools.apply('#>>', json, constant('text', '{}'))),

  macro('::text(any): text', '', ([value]) => call('cast', [value], { kind: TEXT })),
  fn('::text(interval): text', '', formatInterval),
  defined('::text(json): text', '', { run: ({ args }, { evaluate }) => evaluate(args[0]).as(TEXT) }),

  macro('::integer(exact): integer', '', ([value], tools) =>
    value.kind.type === 'integer' ? value : rescaled(value, INTEGER, tools),
  ),
  fn('::integer(double): integer', '', toEven),
  fn('::integer(boolean): integer', '', Number),
  fn('::integer(text): integer', '', (text) =>
    /^\s*[+-]?\d+\s*$/.test(text) ? BigInt(text) : misfit(text, 'an integer'),
  ),

  macro('::double(exact): double', '', ([value], tools) =>
    tools.apply('#double', value, constant('integer', decimalsOf(value))),
  ),
  fn('#double(exact, integer): double', '', (digits, scale) =>
    typeof digits === 'number' && scale <= 22
      ? digits / POWERS_OF_TEN[scale]
      : Number(formatDecimal(BigInt(digits), decimalKind(scale))),
  ),
  fn('::double(text): double', '', (text) => {
    if (NOT_FINITE.test(text)) return Number(text.replace(/inf.*/i, 'Infinity'));
    return NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : misfit(text, 'a double');
  }),

  ...['exact', 'double', 'text', 'json'].map((type) =>
    macro(`::decimal(${type}, integer?, integer?): decimal`, '', toDecimal),
  ),
  fn('#digits(double): text', '', (value) => value.toPrecision(15)),
  fn('#decimal(text, any): decimal', '', (text, scale) => digitsOf(text, scale as number), {
    bind: (it) => ({ ...it, kind: it.args[1].kind, args: [it.args[0], constant('integer', decimalsOf(it.args[1]))] }),
  }),
  fn(
    '#within(exact, integer): exact',
    '',
    (digits, precision) => {
      if (String(digits).replace('-', '').length <= precision) return digits;
      throw new BadValue(`a value has more than ${precision} digits`);
    },
    { bind: (it) => ({ ...it, kind: it.args[0].kind }) },
  ),

  fn('::boolean(integer): boolean', '', (value) => value !== 0),
  fn(
    '::boolean(text): boolean',
    '',
    (text) =>
      /^\s*(t|true|y|yes|on|1)\s*$/i.test(text) ||
      (!/^\s*(f|false|n|no|off|0)\s*$/i.test(text) && misfit(text, 'a boolean')),
  ),

  fn('::date(timestamp): date', '', (time) => Math.floor(time / DAY)),
  fn('::timestamp(date): timestamp', '', (days) => days * DAY),
  fn('::timestamp(timestamp): timestamp', '', (time) => time, {
    bind: (it) => (it.args[0].kind.nanoseconds ? it : it.args[0]),
  }),
  defined('::timestamp(text): timestamp', '', {
    run(it, { evaluate }) {
      const texts = evaluate(it.args[0]);
      return columnOfResults(it.kind, texts.length, '::timestamp', (row) => {
        if (texts.sizes[row] === NULL) return null;
        if (readInstant(texts, row, instant)) return instant.seconds * 1e6 + Math.floor(instant.nanos / 1000);
        return standsForNoTime(texts, row, labelOf(it)) ? null : misfit(texts.text(row) ?? '', 'a time');
      });
    },
  }),

  macro('::interval(period): interval', '', same),
  fn('::interval(text): interval', '', toInterval, {
    bind(it) {
      const [text] = it.args;
      const [months, length] = (text.op === 'literal' && parseInterval(constantOf(text, ''))) || [];
      return months ? literal({ ...it.kind, months }, length) : it;
    },
  }),

  fn('::json(text): json', '', (text) => stringifyJson(parseJson(text))),
  fn('::binary(text): binary', '', (text) => (text.startsWith('\\x') ? hexBytes(text) : utf8(text))),
  macro('::binary(geometry): binary', '', (args, tools) => tools.apply('ST_AsBinary', ...args)),

  macro('::geometry(geometry): geometry', '', same),
  macro('::geometry(geography): geometry', '', ([value]) => ({ ...value, kind: { ...value.kind, sql: undefined } })),
  macro('::geometry(text): geometry', '', (args, tools) => tools.apply('ST_GeomFromText', ...args)),
  macro('::geometry(binary): geometry', '', (args, tools) => tools.apply('ST_GeomFromWKB', ...args)),
  macro('::geography(geography): geography', '', same),
  macro('::geography(geometry): geography', '', toGeography),
];

function hexBytes(text: string): Uint8Array {
  return /^..([0-9a-f]{2})*$/i.test(text) ? bytesOfHex(text.slice(2)) : misfit(text, 'hexadecimal');
}
