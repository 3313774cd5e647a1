// JSON that keeps integers exact: those beyond 2^53 are bigints.
import { hexOf } from '../base/bytes.js';
import { BadValue, messageOf } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';

/** A string, to be passed over, or a number. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
/** Stands before the digits of a long integer while JSON.parse sees it as a string. No real text has it. */
const MARK = '\u0000\uffff\u0000';

function revive(value: unknown, depth: number): unknown {
  if (typeof value === 'string') return value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value;
  if (typeof value !== 'object' || value === null) return value;
  checkDepth(depth);
  const members = value as Record<string, unknown>;
  for (const key of Object.keys(members)) {
    if (typeof members[key] !== 'number') members[key] = revive(members[key], depth + 1);
  }
  return value;
}

function checkDepth(depth: number): void {
  if (depth > LIMITS.nesting * 3) throw new BadValue(`the JSON is nested more than ${LIMITS.nesting * 3} deep`);
}

export function parseJson(text: string): unknown {
  try {
    if (!/(?<![.\d])\d{16}/.test(text)) return JSON.parse(text);
    const mark = (token: string): string =>
      /^-?\d{16,400}$/.test(token) && !Number.isSafeInteger(Number(token)) ? JSON.stringify(MARK + token) : token;
    return revive(JSON.parse(text.replace(TOKEN, mark)), 0);
  } catch (error) {
    throw error instanceof BadValue ? error : new BadValue(`the JSON is malformed (${messageOf(error)})`);
  }
}

/** As JSON.stringify, but bigints are numbers, bytes are hexadecimal text, and undefined is null. */
export function stringifyJson(value: unknown, depth = 0): string {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null || value instanceof Date) return JSON.stringify(value) ?? 'null';
  checkDepth(depth);
  if (value instanceof Uint8Array) return `"${hexOf(value)}"`;
  if (Array.isArray(value) || ArrayBuffer.isView(value)) {
    return `[${Array.from(value as unknown[], (item) => stringifyJson(item, depth + 1)).join(',')}]`;
  }
  const members = Object.entries(value).map(
    ([key, item]) => `${JSON.stringify(key)}:${stringifyJson(item, depth + 1)}`,
  );
  return `{${members.join(',')}}`;
}
