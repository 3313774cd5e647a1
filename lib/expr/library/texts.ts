// Text and JSON. Lengths and positions count characters, from 1.
import { utf8, utf8Length } from '../../base/bytes.js';
import { BadValue, messageOf, quoted } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { stringifyJson } from '../../table/json.js';
import { condition, type Expr } from '../expr.js';
import { likeMatcher } from '../like.js';
import { constant, constantOf, type Entry, fn, macro, type Tools } from './entry.js';

/** Only text with surrogates need be taken apart to count its characters. */
const charactersOf = (text: string): string | string[] => (/[\ud800-\udfff]/.test(text) ? [...text] : text);

function slice(text: string, from: number, to?: number): string {
  const part = charactersOf(text).slice(from, to);
  return typeof part === 'string' ? part : part.join('');
}

function trimmed(text: string, characters: string, start: boolean, end: boolean): string {
  const all = charactersOf(text);
  let [from, to] = [0, all.length];
  while (start && from < to && characters.includes(all[from])) from++;
  while (end && from < to && characters.includes(all[to - 1])) to--;
  return slice(text, from, to);
}

function repeated(text: string, times: number): string {
  if (text.length * times > LIMITS.rowBytes) throw new BadValue('the result is longer than a row may be');
  return text.repeat(Math.max(0, times));
}

function padding(text: string, length: number, fill: string): string {
  const lacking = Math.max(0, length - charactersOf(text).length);
  return fill && slice(repeated(fill, lacking), 0, lacking);
}

/** Keeps what was made of the last pattern, which is nearly always the next one too. */
function lastOf<T>(make: (pattern: string, flags: string) => T): (pattern: string, flags: string) => T {
  let last: [string, string, T] | undefined;
  return (pattern, flags) => {
    if (last?.[0] !== pattern || last[1] !== flags) last = [pattern, flags, make(pattern, flags)];
    return last[2];
  };
}

const matcherOf = lastOf(likeMatcher);
const regexpOf = lastOf((pattern, flags) => {
  try {
    // JavaScript would read these as other things than PostgreSQL does.
    if (/\[:\w+:\]|(?<!\\)\\[bBmMyYAZ]/.test(pattern)) throw new Error('it has a POSIX class or a word boundary');
    return new RegExp(pattern, `${flags}s`);
  } catch (error) {
    throw new BadValue(`the regular expression ${quoted(pattern)} is not supported (${messageOf(error)})`);
  }
});

function isLike(text: string, pattern: string, escaper = '\\'): boolean {
  const bytes = utf8(text);
  return matcherOf(pattern, escaper)(bytes, 0, bytes.length);
}

/** The function of `--where` needs no strings, and can rule out blocks. */
function like([text, pattern, escaper]: Expr[], tools: Tools): Expr {
  const plain = !escaper && text.op !== 'literal' && pattern.op === 'literal' && pattern.cell !== null;
  const settings = plain ? constantOf<string>(pattern, '') : '\\';
  if (settings.includes('\\')) return tools.apply('#like', text, pattern, escaper ?? constant('text', '\\'));
  return condition('like', [text], { settings });
}

function memberOf(json: unknown, key: string | number): unknown {
  if (typeof json !== 'object' || json === null) return undefined;
  if (Array.isArray(json)) return typeof key === 'number' ? json.at(key) : undefined;
  return typeof key === 'string' && Object.hasOwn(json, key) ? (json as Record<string, unknown>)[key] : undefined;
}

function memberAt(json: unknown, path: string): unknown {
  const keys = path.replace(/^\{|\}$/g, '').match(/"[^"]*"|[^,\s][^,]*/g) ?? [];
  const step = (found: unknown, key: string): unknown =>
    memberOf(found, Array.isArray(found) && /^-?\d+$/.test(key) ? Number(key) : key.trim().replace(/^"|"$/g, ''));
  return keys.reduce(step, json);
}

const asJson = (value: unknown): string | null => (value === undefined ? null : stringifyJson(value));
const asText = (value: unknown): string | null => (typeof value === 'string' ? value : asJson(value ?? undefined));
const texts = (args: Expr[], tools: Tools): Expr[] => args.map((arg) => tools.apply('::text', arg));

export const TEXTS: Entry[] = [
  fn('||(text, text): text', 'One text after the other. One of them may be of any type.', (a, b) => a + b),
  macro('||(text, any): text', '', (args, tools) => tools.apply('||', ...texts(args, tools))),
  macro('||(any, text): text', '', (args, tools) => tools.apply('||', ...texts(args, tools))),
  macro('concat(any...): text', 'The values as one text, without the nulls.', (args, tools) =>
    tools.apply('concat_ws', constant('text', ''), ...args),
  ),
  macro('concat_ws(text, any...): text', 'The same, with the first between them.', (args, tools) =>
    tools.apply('#concat_ws', ...texts(args, tools)),
  ),
  fn(
    '#concat_ws(text, text...): text',
    '',
    (between, ...parts) => (between === null ? null : parts.filter((part) => part !== null).join(between)),
    { takesNulls: true },
  ),
  fn('length char_length character_length(text): integer', 'Its characters.', (text) => charactersOf(text).length),
  fn('octet_length(text): integer', 'Its bytes.', (text) => utf8Length(text)),
  fn('octet_length length(binary): integer', '', (bytes) => bytes.length),
  fn('lower(text): text', 'In small letters.', (text) => text.toLowerCase()),
  fn('upper(text): text', 'In capitals.', (text) => text.toUpperCase()),
  fn('initcap(text): text', 'Each word with a capital.', (text) =>
    text.toLowerCase().replace(/(?<![\p{L}\p{N}])\p{L}/gu, (letter) => letter.toUpperCase()),
  ),
  fn('btrim trim(text, text?): text', 'Without spaces, or these characters, at its ends.', (text, cut = ' ') =>
    trimmed(text, cut, true, true),
  ),
  fn('ltrim(text, text?): text', 'The same at its start.', (text, cut = ' ') => trimmed(text, cut, true, false)),
  fn('rtrim(text, text?): text', 'The same at its end.', (text, cut = ' ') => trimmed(text, cut, false, true)),
  fn('left(text, integer): text', 'The first n characters, or all but the last -n.', (text, n) => slice(text, 0, n)),
  fn('right(text, integer): text', 'The last n characters, or all but the first -n.', (text, n) =>
    n === 0 ? '' : slice(text, -n),
  ),
  fn(
    'substring substr(text, integer, integer?): text',
    'From a position on, for some length.',
    (text, from, length = Infinity) => {
      if (length < 0) throw new BadValue('the length is negative');
      return slice(text, Math.max(0, from - 1), Math.max(0, from - 1 + length));
    },
  ),
  fn('substring(text, text): text', 'What a regular expression, or its first group, matches.', (text, pattern) => {
    const match = regexpOf(pattern, '').exec(text);
    return match?.[Math.min(1, match.length - 1)] ?? null;
  }),
  fn('strpos position(text, text): integer', 'Where the second begins in the first, or 0.', (text, part) =>
    text.includes(part) ? charactersOf(text.slice(0, text.indexOf(part))).length + 1 : 0,
  ),
  fn('starts_with(text, text): boolean', 'Whether the first begins with the second.', (text, start) =>
    text.startsWith(start),
  ),
  fn('replace(text, text, text): text', 'With the third wherever the second was.', (text, old, next) =>
    old ? text.split(old).join(next) : text,
  ),
  fn(
    'split_part(text, text, integer): text',
    'The nth part between separators; from the end if n is negative.',
    (text, between, n) => {
      if (n === 0) throw new BadValue('parts are numbered from 1');
      return (between ? text.split(between) : [text]).at(n > 0 ? n - 1 : n) ?? '';
    },
  ),
  fn(
    'lpad(text, integer, text?): text',
    'Filled on the left, or cut, to a length.',
    (text, length, fill = ' ') => padding(text, length, fill) + slice(text, 0, Math.max(0, length)),
  ),
  fn(
    'rpad(text, integer, text?): text',
    'The same on the right.',
    (text, length, fill = ' ') => slice(text, 0, Math.max(0, length)) + padding(text, length, fill),
  ),
  fn('repeat(text, integer): text', 'The text n times.', repeated),
  fn('reverse(text): text', 'Backwards.', (text) => [...text].reverse().join('')),
  fn('#like(text, text, text): boolean', '', isLike),
  macro('~~(text, text, text?): boolean', '', like),
  macro('~~*(text, text, text?): boolean', '', (args, tools) =>
    like(
      args.map((arg) => tools.apply('lower', arg)),
      tools,
    ),
  ),
  fn('~(text, text): boolean', 'Whether a regular expression matches.', (text, pattern) =>
    regexpOf(pattern, '').test(text),
  ),
  fn('~*(text, text): boolean', 'The same in any letter case.', (text, pattern) => regexpOf(pattern, 'i').test(text)),
  fn(
    'regexp_replace(text, text, text, text?): text',
    'With the first match replaced. The flags are g and i.',
    (text, pattern, next, flags = '') => {
      if (!/^[gi]*$/.test(flags)) throw new BadValue(`the flags ${quoted(flags)} are not supported`);
      const spelled = next.replace(/\$|\\[\d&\\]/g, (mark) =>
        mark === '$' ? '$$' : mark === '\\\\' ? '\\' : `$${mark[1]}`,
      );
      return text.replace(regexpOf(pattern, flags), spelled);
    },
  ),
];

export const JSONS: Entry[] = [
  fn('->(json, text): json', 'A member by its name, or an element by its number from 0.', (json, key) =>
    asJson(memberOf(json, key)),
  ),
  fn('->(json, integer): json', '', (json, key) => asJson(memberOf(json, key))),
  fn('->>(json, text): text', 'The same as text.', (json, key) => asText(memberOf(json, key))),
  fn('->>(json, integer): text', '', (json, key) => asText(memberOf(json, key))),
  fn('#>(json, text): json', "What lies at a path such as `'{a,0}'`.", (json, path) => asJson(memberAt(json, path))),
  fn('#>>(json, text): text', 'The same as text.', (json, path) => asText(memberAt(json, path))),
  fn('json_array_length jsonb_array_length(json): integer', 'The number of its elements.', (json) => {
    if (!Array.isArray(json)) throw new BadValue('a value is not an array');
    return json.length;
  }),
  fn('json_typeof jsonb_typeof(json): text', 'object, array, string, number, boolean or null.', (json) =>
    json === null ? 'null' : Array.isArray(json) ? 'array' : typeof json === 'bigint' ? 'number' : typeof json,
  ),
  fn('to_json to_jsonb(any): json', 'The value as JSON.', (value) => stringifyJson(value), {
    bind(call, tools) {
      const [value] = call.args;
      if (value.kind.type === 'decimal') return tools.apply('::json', tools.apply('::text', value));
      return value.kind.sql === 'interval' ? { ...call, args: texts(call.args, tools) } : call;
    },
  }),
  fn(
    'json_build_object jsonb_build_object(any...): json',
    'An object of names and values in turn.',
    (...args) => {
      if (args.length % 2 > 0) throw new BadValue('the last name has no value');
      return stringifyJson(Object.fromEntries(args.flatMap((name, i) => (i % 2 ? [] : [[String(name), args[i + 1]]]))));
    },
    {
      takesNulls: true,
      bind: (call, tools) => ({ ...call, args: call.args.map((arg) => tools.apply('to_json', arg)) }),
    },
  ),
];
