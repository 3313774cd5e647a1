import { GeoshardError, oneOf, quoted } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { mapped } from '../base/mapped.js';
import { once } from '../base/memory.js';
import type { Crs } from '../geometry/crs.js';

export const COLUMN_TYPES = [
  'integer',
  'double',
  'boolean',
  'text',
  'date',
  'timestamp',
  'decimal',
  'binary',
  'json',
] as const;

export type ColumnType = (typeof COLUMN_TYPES)[number];

/** A type, with the details that some types need. */
export interface Kind {
  type: ColumnType | 'geometry';
  /** Of a decimal: its digits in all, and after the point. One that gives neither holds 38 and 18. */
  precision?: number;
  scale?: number;
  /** Of a geometry. Null or absent if it names none. */
  crs?: Crs | null;
  /** Of a timestamp: it counts nanoseconds, not microseconds. */
  nanoseconds?: boolean;
  /** Of a timestamp: it is a reading of some clock, not an instant in UTC. */
  local?: boolean;
  /**
   * Of a timestamp: the user chose its unit, so it is kept, and finer digits are cut off.
   * @internal
   */
  unitChosen?: boolean;
  /**
   * The cells come from a text file, where digits may be grouped. With `nullWords`, `NA` among numbers is null.
   * @internal
   */
  spelling?: { nullWords: boolean };
  /**
   * Of a number: text fits only if it would have been given this type unasked.
   * @internal
   */
  lossless?: boolean;
  /**
   * Of a type that is asked for: a column that is not text keeps its own.
   * @internal
   */
  onlyFromText?: boolean;
  /**
   * What SQL takes the values for, where that is more than their type: an integer may count the microseconds of an
   * `interval`, and a geometry may be a `geography`. A quoted constant or NULL is `unknown` until its use tells.
   * @internal
   */
  sql?: 'interval' | 'geography' | 'unknown';
  /**
   * Of a constant interval: the months that it has beside its microseconds.
   * @internal
   */
  months?: number;
  /**
   * Of a geometry: it is the rows' own, whatever the others are called.
   * @internal
   */
  primary?: boolean;
}

export interface Field extends Kind {
  name: string;
  /** The cells come as text. Until a pass over all of them has told their type, `type` is `text` too. */
  untyped?: boolean;
  /** It holds the `id` members of GeoJSON Features, and goes back there when rows become features again. */
  featureId?: boolean;
}

export const GEOMETRY: Field = { name: 'geometry', type: 'geometry' };
export const ROW: Field = { name: '_row', type: 'integer' };
export const TEXT: Kind = { type: 'text' };
export const BINARY: Kind = { type: 'binary' };
export const BOOLEAN: Kind = { type: 'boolean' };
export const INTEGER: Kind = { type: 'integer' };
export const DOUBLE: Kind = { type: 'double' };

export function timestampKind(nanoseconds: boolean, local: boolean): Kind {
  return { type: 'timestamp', ...(nanoseconds && { nanoseconds }), ...(local && { local }) };
}

/** The name of a column that a plan makes for its own use, which no user's column has. */
export const internal = (name: string): string => `\0${name}`;
export const isInternal = (name: string): boolean => name.startsWith('\0');
export const shownName = (name: string): string => name.replace('\0', '#');

/** A number that ascends as `_row` does, but may have gaps, so that no pass is needed to count the rows before. */
export const ORDINAL: Field = { name: internal('ordinal'), type: 'integer' };

export const kindOf: (field: Field) => Kind = once(({ name: _n, untyped: _u, featureId: _f, ...kind }) => kind);

/** The field as its cells come, and as they are packed. */
export function asRead(field: Field): Field {
  return field.untyped ? { name: field.name, type: 'text' } : field;
}

/** The field once its cells have been cast to its type. */
export function settled<T extends Kind>(field: T): T {
  const { untyped: _untyped, spelling: _spelling, ...rest } = field as T & Partial<Field>;
  return rest as T;
}

/** The geometry of rows that may have several: the one that says so, or the one named `geometry`, or else the first. */
export function primaryGeometry(fields: readonly Field[]): Field | undefined {
  const geometries = fields.filter(({ type }) => type === 'geometry');
  return (
    geometries.find(({ primary }) => primary) ?? geometries.find(({ name }) => name === GEOMETRY.name) ?? geometries[0]
  );
}

export function namesOf(fields: readonly Field[]): string[] {
  return mapped(fields, ({ name }) => name);
}

/** Renames attributes whose names are empty or taken, in any letter case, by each other or by our own columns. */
export function withUniqueNames(fields: readonly Field[]): Field[] {
  if (fields.length > LIMITS.columns) {
    throw new GeoshardError('unsupported', `There are ${fields.length} columns; the limit is ${LIMITS.columns}.`);
  }
  const own = [GEOMETRY.name, 'bbox', ROW.name];
  const taken = new Set(own);
  // A new name must not be one that a later attribute has by right.
  const spokenFor = new Set([...own, ...fields.map(({ name }) => name.toLowerCase())]);
  return fields.map((field, position) => {
    const keeps = field.name !== '' && !taken.has(field.name.toLowerCase());
    const name = keeps ? field.name : freeName(field.name || `c${position + 1}`, spokenFor);
    spokenFor.add(name.toLowerCase());
    taken.add(name.toLowerCase());
    return { ...field, name };
  });
}

/** The name, or the first of name_2, name_3, ... that is not among the taken ones, which are in lower case. */
export function freeName(name: string, taken: ReadonlySet<string>): string {
  let free = name;
  for (let suffix = 2; taken.has(free.toLowerCase()); suffix++) free = `${name}_${suffix}`;
  return free;
}

/** In any letter case. */
export function hasField(fields: readonly Field[], name: string): boolean {
  return fields.some((field) => field.name.toLowerCase() === name.toLowerCase());
}

/** Finds a column by its name, in any letter case if no name matches exactly. */
export function findField<T extends { name: string }>(fields: readonly T[], name: string): T {
  const found =
    fields.find((field) => field.name === name) ??
    fields.find((field) => field.name.toLowerCase() === name.toLowerCase());
  if (found) return found;
  const names = fields.map((field) => field.name).join(', ');
  throw new GeoshardError('usage', `There is no column ${quoted(name)}. The columns are: ${names}.`);
}

/** Reads a type as `--types` spells it. A decimal may give its digits: `decimal(12,2)`. So may a timestamp. */
export function parseKind(spelling: string): Kind {
  if (/^timestamp\(6\)$/i.test(spelling)) return { type: 'timestamp', unitChosen: true };
  if (/^timestamp\(9\)$/i.test(spelling)) return { type: 'timestamp', nanoseconds: true, unitChosen: true };
  if (/^timestamp\(/i.test(spelling)) throw new GeoshardError('usage', 'A timestamp has 6 or 9 decimals of a second.');
  const digits = /^decimal\((\d+), ?(\d+)\)$/i.exec(spelling);
  if (!digits) return { type: oneOf('column type', spelling.toLowerCase(), COLUMN_TYPES) };
  const [precision, scale] = [Number(digits[1]), Number(digits[2])];
  if (precision >= 1 && precision <= 38 && scale <= precision) return { type: 'decimal', precision, scale };
  throw new GeoshardError('usage', `${spelling} needs 1 to 38 digits, and no more than that after the point.`);
}

export const isNumeric = ({ type }: Kind): boolean => type === 'integer' || type === 'double' || type === 'decimal';

export function sameKind(a: Kind, b: Kind): boolean {
  return a.type === b.type && a.scale === b.scale && a.precision === b.precision && !a.nanoseconds === !b.nanoseconds;
}
