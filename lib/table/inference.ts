// The type of a text column is the narrowest one that every cell fits. Each cell gives evidence as bits, and the
// evidence of a whole input is their union, so splits can be judged apart. The unit that a dataset stores timestamps
// in is settled in the same way.

import { type Bytes, utf8 } from '../base/bytes.js';
import { quoted } from '../base/errors.js';
import { parseNumber } from '../base/numbers.js';
import { scratch } from '../kernels/workspace.js';
import { parseBoolean } from './codecs.js';
import { type Column, NULL } from './column.js';
import type { ColumnType, Field } from './schema.js';
import { isFormattedNumber, NOT_FINITE, NULL_WORD, plainNumber } from './spellings.js';
import { needsDateFormat } from './time.js';

const [HAS_VALUE, NOT_INTEGER, NOT_DOUBLE, NOT_BOOLEAN] = [1, 2, 4, 8];
/** A cell is not a number however it is read; is one as a spreadsheet shows it; is a word such as `NA`. */
const [NOT_NUMERIC, FORMATTED, HAS_NULL_WORD] = [16, 32, 64];
const HAS_NANOSECONDS = 128;
const NO_TYPE = HAS_VALUE | NOT_INTEGER | NOT_DOUBLE | NOT_BOOLEAN;
const ONLY_TEXT = NO_TYPE | NOT_NUMERIC;
/** A cell that the quick tests cannot judge, so it is looked at as a string. */
const UNUSUAL = NO_TYPE;
const [SPACE, PLUS, MINUS, ZERO] = utf8(' +-0');

/** What the cells of one column have shown. Plain JSON. */
export interface Evidence {
  bits: number;
  /** The first cell that made the column text. */
  example?: string;
}

function significantDigits(number: string): string {
  return number.replace(/e.*|[-.]/gi, '').replace(/^0+|0+$/g, '');
}

/** Whether the text is a number whose digits a double gives back. */
export function fitsDouble(text: Bytes, start: number, end: number): boolean {
  const value = parseNumber(text, start, end);
  if (Number.isNaN(value)) return false;
  if (end - start <= 15 && Math.abs(value) > 1e-300) return true;
  const spelling = text.toString('latin1', start, end);
  if (/^-?\d+$/.test(spelling)) return Number.isSafeInteger(value);
  const digits = significantDigits(spelling);
  if (digits === significantDigits(String(value))) return true;
  // Programs that print 17 digits write 0.1 as 0.10000000000000001, and mean the same double.
  return digits.length > 0 && digits.length <= 100 && digits === significantDigits(value.toPrecision(digits.length));
}

function fitsInt64(text: Bytes, first: number, end: number, negative: boolean): boolean {
  if (end - first !== 19) return end - first < 19;
  if (text[first] < ZERO + 9) return true;
  return text.toString('latin1', first, end) <= (negative ? '9223372036854775808' : '9223372036854775807');
}

function evidenceOfCell(text: Bytes, start: number, end: number): number {
  const negative = text[start] === MINUS;
  const first = negative ? start + 1 : start;
  let at = first;
  while (at < end && (text[at] - ZERO) >>> 0 <= 9) at++;
  if (text[start] === PLUS || (at - first > 1 && text[first] === ZERO)) return ONLY_TEXT;
  if (at === end && at > first) {
    if (!fitsInt64(text, first, end, negative)) return ONLY_TEXT;
    const exact = end - first < 16 || (end - first === 16 && fitsDouble(text, start, end));
    return HAS_VALUE | NOT_BOOLEAN | (exact ? 0 : NOT_DOUBLE);
  }
  if (fitsDouble(text, start, end)) return HAS_VALUE | NOT_BOOLEAN | NOT_INTEGER;
  return parseBoolean(text, start, end) < 0 ? UNUSUAL : HAS_VALUE | NOT_NUMERIC | NOT_INTEGER | NOT_DOUBLE;
}

/** Whether text that parses as the type loses nothing by it, such as a leading zero or a last digit. */
export function survives(text: Bytes, start: number, end: number, type: Field['type']): boolean {
  // NaN and Infinity end in a letter.
  if ((type !== 'integer' && type !== 'double') || text[end - 1] > ZERO + 9) return true;
  return (evidenceOfCell(text, start, end) & (type === 'integer' ? NOT_INTEGER : NOT_DOUBLE)) === 0;
}

function evidenceOfUnusual(cell: string, { spelling }: Field): number {
  if (spelling?.nullWords && NULL_WORD.test(cell)) return HAS_NULL_WORD | NOT_BOOLEAN;
  // These count as doubles only beside a value in digits, since Nan is also a name.
  if (NOT_FINITE.test(cell)) return NOT_INTEGER | NOT_BOOLEAN;
  // A plain number gets here only if it has more digits than a double keeps.
  return Number.isNaN(Number(cell)) && isFormattedNumber(cell) ? NO_TYPE | FORMATTED : ONLY_TEXT;
}

/** What the kinds of plain number in kernels/assembly/numbers.ts show: a short integer, a long one, a short decimal. */
const PLAIN_EVIDENCE = [0, NOT_DOUBLE, NOT_INTEGER].map((bits) => bits | HAS_VALUE | NOT_BOOLEAN);

/** The known bits with those of a column's text cells, of which it may note an example. Spaces around a value do not count. */
function observeText(known: Evidence, column: Column, field: Field): number {
  const { bytes, starts, sizes } = column;
  let { bits } = known;
  if ((bits & ONLY_TEXT) === ONLY_TEXT) return bits;
  const others = scratch((space) => {
    const rows = space.run.findPlainNumbers(space.putColumns([column]), column.length);
    for (const [kind, shown] of PLAIN_EVIDENCE.entries()) if (space.result(1) & (1 << kind)) bits |= shown;
    return space.ints(rows, space.result(0));
  });
  for (let i = 0; i < others.length && (bits & ONLY_TEXT) !== ONLY_TEXT; i++) {
    const row = others[i];
    let start = starts[row];
    let end = start + sizes[row];
    while (start < end && bytes[start] === SPACE) start++;
    while (start < end && bytes[end - 1] === SPACE) end--;
    if (start >= end) continue;
    let found = evidenceOfCell(bytes, start, end);
    if ((found & NO_TYPE) === NO_TYPE) {
      const cell = bytes.toString('utf8', start, Math.min(end, start + 64));
      if (found === UNUSUAL) found = evidenceOfUnusual(cell, field);
      if (found & HAS_VALUE) known.example ??= cell;
    }
    bits |= found;
  }
  return bits;
}

function observeNanoseconds(known: Evidence, { view, starts, sizes }: Column): void {
  for (let row = 0; row < starts.length && known.bits === 0; row++) {
    if (sizes[row] === NULL) continue;
    // 2^32 leaves 296 when it is divided by 1,000.
    const rest = (view.getInt32(starts[row] + 4, true) * 296 + view.getUint32(starts[row], true)) % 1000;
    if (rest !== 0) known.bits = HAS_NANOSECONDS;
  }
}

function typeOf({ bits }: Evidence): ColumnType {
  if (!(bits & HAS_VALUE)) return 'text';
  if (!(bits & NOT_INTEGER)) return 'integer';
  if (!(bits & NOT_DOUBLE)) return 'double';
  return bits & NOT_BOOLEAN ? 'text' : 'boolean';
}

function formattedNumbers(name: string, example: string): string {
  const finding = `Column ${quoted(name)} looks like numbers, but is text because of values such as ${quoted(example)}`;
  const remedy = Number.isNaN(Number(plainNumber(example)))
    ? 'Save them as plain numbers, or name those that mean nothing with --null-values'
    : `To read that as ${plainNumber(example)}, give --types ${name}:double or ${name}:integer`;
  return `${finding}. ${remedy}. If it is text, say --types ${name}:text.`;
}

/** Gathers the evidence for the fields of a schema whose types are open. */
export class Inference {
  readonly evidence: Evidence[];

  /** With `storing`, the types are for a new dataset, which has microseconds wherever they lose nothing. */
  constructor(
    readonly fields: readonly Field[],
    private readonly storing = false,
  ) {
    this.evidence = fields.map(() => ({ bits: 0 }));
  }

  private hasOpenUnit({ nanoseconds, unitChosen }: Field): boolean {
    return this.storing && nanoseconds === true && !unitChosen;
  }

  observe(columnOf: (name: string) => Column): void {
    this.fields.forEach((field, i) => {
      const known = this.evidence[i];
      if (field.untyped) known.bits = observeText(known, columnOf(field.name), field);
      else if (this.hasOpenUnit(field)) observeNanoseconds(known, columnOf(field.name));
    });
  }

  merge(evidence: readonly Evidence[]): void {
    evidence.forEach(({ bits, example }, i) => {
      this.evidence[i].bits |= bits;
      this.evidence[i].example ??= example;
    });
  }

  /** The fields with their types. The listener hears of what a user might not expect of them. */
  settle(listener: { warn(message: string): void; note(message: string): void }): Field[] {
    return this.fields.map((given, i) => {
      const { bits, example = '' } = this.evidence[i];
      const { name } = given;
      if (this.hasOpenUnit(given)) {
        const { nanoseconds: _, ...inMicroseconds } = given;
        if (bits === 0) return inMicroseconds;
        const remedy = `Give --types "${name}:timestamp(6)" to cut them off, or timestamp(9) to keep them`;
        listener.warn(`Column ${quoted(name)} has nanoseconds, so Spark will not open the dataset. ${remedy}.`);
      }
      const { untyped, ...field } = given;
      if (!untyped) return given;
      const type = typeOf(this.evidence[i]);
      if (type !== 'text' && bits & HAS_NULL_WORD) listener.note(nullWordsIn(name));
      if (bits & FORMATTED && !(bits & NOT_NUMERIC)) listener.warn(formattedNumbers(name, example));
      if (this.storing && needsDateFormat(example)) {
        const finding = `Column ${quoted(name)} is stored as text, so values such as ${quoted(example)} will not compare as dates`;
        listener.warn(`${finding}. Say how they are spelled with --date-format.`);
      }
      return { ...field, type };
    });
  }
}

export function nullWordsIn(name: string): string {
  return `Words such as NA among the numbers of column ${quoted(name)} are read as null. See --null-values.`;
}
