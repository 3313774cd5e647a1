// From a property's value, where it lies, to a cell of its column's type.
import { type ByteWriter, utf8 } from '../../base/bytes.js';
import { BadValue, quoted } from '../../base/errors.js';
import { parseCell } from '../../table/cast.js';
import type { Field } from '../../table/schema.js';
import type { Member } from './member.js';

const [SPACE, QUOTE, BACKSLASH, MINUS, CAPITAL_I, CAPITAL_N] = utf8(' "\\-IN');
const NOT_FINITE = 'NaN and Infinity are read as null, except in columns of doubles.';

type Warn = (message: string) => void;

/** Copies a value without its white space, so that its numbers keep their digits and its members their order. */
function writeCompact({ bytes, start, end }: Member, out: ByteWriter, warn: Warn): void {
  // NaN grows by one letter.
  out.reserve(Math.ceil(((end - start) * 4) / 3));
  const to = out.bytes;
  let length = out.length;
  let inString = false;
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) inString = !inString;
    if (!inString && (byte === CAPITAL_N || byte === CAPITAL_I)) {
      if (bytes[at - 1] === MINUS) length--;
      length += to.write('null', length);
      at += (byte === CAPITAL_N ? 'NaN' : 'Infinity').length - 1;
      warn(NOT_FINITE);
    } else if (inString || byte > SPACE) to[length++] = byte;
    if (byte === BACKSLASH) to[length++] = bytes[++at];
  }
  out.length = length;
}

function writeMilliseconds(member: Member, out: ByteWriter): boolean {
  const microseconds = BigInt(member.source()) * 1000n;
  const fits = BigInt.asIntN(64, microseconds) === microseconds;
  if (fits) out.i64(microseconds);
  return fits;
}

function writeSpelled(member: Member, field: Field, out: ByteWriter): boolean {
  const { bytes, start, end, token } = member;
  if (token === 'string') return parseCell(bytes, start + 1, end - 1, out, field);
  if (token !== 'escaped') return parseCell(bytes, start, end, out, field);
  const text = utf8(member.value() as string);
  return parseCell(text, 0, text.length, out, field);
}

/** Appends the cell, unless it is null: then it returns false. `view` is of the member's bytes. */
export function writeCell(
  member: Member,
  view: DataView,
  field: Field,
  milliseconds: boolean,
  out: ByteWriter,
  warn: Warn,
): boolean {
  const { token, start, end } = member;
  const { type } = field;
  if (token === 'null') return false;
  if (token === 'nonfinite' && type !== 'double') {
    warn(NOT_FINITE);
    return false;
  }
  if (type === 'text' && token === 'string') out.copy(view, start + 1, end - start - 2);
  else if (type === 'json' || (type === 'text' && token !== 'escaped')) writeCompact(member, out, warn);
  else if (token === 'string' && end - start === 2) return false;
  else if (
    !(milliseconds && type === 'timestamp' ? writeMilliseconds(member, out) : writeSpelled(member, field, out))
  ) {
    const value = quoted(member.source().replace(/^"|"$/g, ''));
    throw new BadValue(`${value} does not fit column ${quoted(field.name)}, whose type is ${type}`);
  }
  return true;
}
