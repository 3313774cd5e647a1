// A decimal is stored as Parquet stores it: its digits as one big-endian two's complement integer.
import { bytesOfHex, hexOf } from '../base/bytes.js';
import type { Kind } from './schema.js';

export const precisionOf = (kind: Kind): number => kind.precision ?? 38;
export const scaleOf = (kind: Kind): number => kind.scale ?? 18;

/** The digits of a number, if they fit the kind without rounding. */
export function parseDecimal(text: string, kind: Kind): bigint | undefined {
  const match = /^([+-]?)(?=\.?\d)(\d{0,99})(?:\.(\d{0,99}))?(?:e([+-]?\d{1,2}))?$/i.exec(text);
  if (!match) return undefined;
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const shift = scaleOf(kind) - fraction.length + Number(exponent);
  const factor = 10n ** BigInt(Math.abs(shift));
  const given = BigInt(whole + fraction);
  if (shift < 0 && given % factor !== 0n) return undefined;
  const digits = shift < 0 ? given / factor : given * factor;
  if (digits >= 10n ** BigInt(precisionOf(kind))) return undefined;
  return sign === '-' ? -digits : digits;
}

/** With all the decimals of its scale; a kind that names no scale shows only those that the value needs. */
export function formatDecimal(digits: bigint, kind: Kind): string {
  const scale = scaleOf(kind);
  const text = String(digits < 0n ? -digits : digits).padStart(scale + 1, '0');
  const fraction = text.slice(text.length - scale);
  const shown = kind.scale === undefined ? fraction.replace(/0+$/, '') : fraction;
  return `${digits < 0n ? '-' : ''}${text.slice(0, text.length - scale)}${shown && '.'}${shown}`;
}

export function decimalBytes(digits: bigint): Uint8Array {
  const size = ((digits < 0n ? ~digits : digits).toString(2).length >> 3) + 1;
  const hex = BigInt.asUintN(size * 8, digits).toString(16);
  return bytesOfHex(hex.padStart(size * 2, '0'));
}

export function decimalDigits(bytes: Uint8Array, start: number, size: number): bigint {
  const small = smallDigits(bytes, start, size);
  if (Number.isSafeInteger(small)) return BigInt(small);
  return BigInt.asIntN(size * 8, BigInt(`0x0${hexOf(bytes.subarray(start, start + size))}`));
}

/** The same as a number, which is exact if it is a safe integer. */
export function smallDigits(bytes: Uint8Array, start: number, size: number): number {
  let digits = size > 0 && bytes[start] > 127 ? -1 : 0;
  for (let at = start; at < start + size; at++) digits = digits * 256 + bytes[at];
  return digits;
}
