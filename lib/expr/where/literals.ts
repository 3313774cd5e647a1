// A literal becomes a cell of the column's own type, so that rows are compared without being converted.
import { utf8 } from '../../base/bytes.js';
import { GeoshardError, quoted } from '../../base/errors.js';
import { decimalBytes, scaleOf } from '../../table/decimal.js';
import type { Field, Kind } from '../../table/schema.js';
import { isNumeric } from '../../table/schema.js';
import { floorDivide, NANOS_PER_DAY, parseInstant } from '../../table/time.js';
import type { Operand } from './parser.js';

export interface Fitted {
  cell: Uint8Array;
  /** The type cannot hold the literal, which lies above (1) or below (-1) this cell with no other between them. */
  side: number;
}

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;

export const isTime = ({ type }: Kind): boolean => type === 'date' || type === 'timestamp';

/** A fraction as a cell of a type that counts in whole steps. */
function stepped(numerator: bigint, denominator: bigint, { type }: Kind): Fitted {
  const floor = floorDivide(numerator, denominator);
  const side = floor * denominator === numerator ? 0 : 1;
  if (type === 'decimal') return { cell: decimalBytes(floor), side };
  const size = type === 'date' ? 4 : 8;
  const limit = 1n << BigInt(size * 8 - 1);
  const held = floor < -limit ? -limit : floor >= limit ? limit - 1n : floor;
  const cell = new Uint8Array(BigInt64Array.of(held).buffer);
  return { cell: cell.subarray(0, size), side: floor < held ? -1 : floor > held ? 1 : side };
}

function fitNumber(text: string, kind: Kind): Fitted | undefined {
  const match = NUMBER.exec(text);
  if (kind.type === 'double' && (match || /^(NaN|-?Infinity)$/.test(text))) {
    return { cell: new Uint8Array(Float64Array.of(Number(text)).buffer), side: 0 };
  }
  if (!match) return undefined;
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const digits = BigInt(sign + (whole + fraction));
  const shift = (kind.type === 'decimal' ? scaleOf(kind) : 0) - fraction.length + Number(exponent);
  // A greater power would change no answer: the value is by then beyond every cell, or within one step of zero.
  const factor = 10n ** BigInt(Math.min(Math.abs(shift), text.length + 100));
  return shift < 0 ? stepped(digits, factor, kind) : stepped(digits * factor, 1n, kind);
}

function convert({ type, text }: Operand, kind: Kind): Fitted | undefined {
  if (isNumeric(kind)) return fitNumber(text, kind);
  if (kind.type === 'text') return type === 'string' ? { cell: utf8(text), side: 0 } : undefined;
  if (kind.type === 'boolean') {
    return /^(true|false|0|1)$/i.test(text) ? { cell: Uint8Array.of(+/^[t1]/i.test(text)), side: 0 } : undefined;
  }
  const instant = isTime(kind) ? parseInstant(text) : undefined;
  if (instant === undefined) return undefined;
  return stepped(instant, kind.type === 'date' ? NANOS_PER_DAY : kind.nanoseconds ? 1n : 1000n, kind);
}

export function described({ name, type }: Field): string {
  return `column ${quoted(name)}, whose type is ${type}`;
}

function remedy({ type, text }: Operand, field: Field): string {
  if (field.type === 'text') return `Put the value in quotes ('${text}')`;
  if (isTime(field)) return "Give an ISO 8601 date or time in quotes ('2024-05-31')";
  if (field.type === 'boolean') return 'Give TRUE or FALSE';
  return isNumeric(field) ? `Give a number${type === 'string' ? ', without quotes' : ''}` : 'Test it with IS NULL';
}

export function literalFor(operand: Operand, field: Field): Fitted {
  const literal = convert(operand, field);
  if (literal) return literal;
  const value = `the ${operand.type} ${operand.type === 'string' ? quoted(operand.text) : operand.text}`;
  throw new GeoshardError(
    'usage',
    `The filter compares ${described(field)}, with ${value}. ${remedy(operand, field)}, or set the type with --types.`,
  );
}
