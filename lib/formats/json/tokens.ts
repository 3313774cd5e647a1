// Where JSON's smallest parts end.

import { type Bytes, utf8 } from '../../base/bytes.js';

/** A `string` has no backslash in it, and an `integer` neither a point nor an exponent. */
export type Token =
  'null' | 'boolean' | 'string' | 'escaped' | 'integer' | 'fraction' | 'nonfinite' | 'array' | 'object';

const [SPACE, QUOTE, BACKSLASH, PLUS, MINUS, DOT, ZERO, SMALL_E] = utf8(' "\\+-.0e');

const words = (token: Token, ...spellings: string[]) => spellings.map((it) => ({ spelling: utf8(it), token }));

/** NaN and Infinity are not JSON, but Python and GDAL write them. */
export const WORDS = [
  ...words('null', 'null'),
  ...words('boolean', 'true', 'false'),
  ...words('nonfinite', 'NaN', 'Infinity', '-Infinity'),
];

/** The next quote, backslash or control character. */
export function plainTextEnd(bytes: Bytes, start: number): number {
  let at = start;
  for (; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE || byte === BACKSLASH || byte < SPACE) break;
  }
  return at;
}

export function digitsEnd(bytes: Bytes, start: number): number {
  let at = start;
  while (at < bytes.length && (bytes[at] - ZERO) >>> 0 <= 9) at++;
  return at;
}

/** The end of a number whose first digits run from `first` to `whole`; negated, if it is malformed there. */
export function numberEnd(bytes: Bytes, first: number, whole: number): number {
  if (bytes[first] === ZERO && whole > first + 1) return -whole;
  let at = whole;
  if (bytes[at] === DOT) {
    at = digitsEnd(bytes, whole + 1);
    if (at === whole + 1) return -at;
  }
  if ((bytes[at] | 0x20) !== SMALL_E) return at;
  const exponent = bytes[at + 1] === PLUS || bytes[at + 1] === MINUS ? at + 2 : at + 1;
  at = digitsEnd(bytes, exponent);
  return at === exponent ? -at : at;
}
