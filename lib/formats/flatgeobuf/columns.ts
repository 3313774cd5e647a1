// FlatGeobuf's column types and ours. It has no decimal, and one type for all dates and times, so for those we put
// the kind in the column's metadata: {"geoshard":{"type":"decimal","precision":9,"scale":2}}
import { BadValue, quoted } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { type Kind, timestampKind } from '../../table/schema.js';
import type { FlatBuffer } from './flatbuffer.js';
import { COLUMN, TYPE } from './layout.js';

export interface StoredColumn {
  name: string;
  type: number;
  /** Undefined for other people's dates and times, whose values must tell. */
  kind?: Kind;
}

export const STORED_TYPES: Record<Kind['type'], number> = {
  integer: TYPE.long,
  double: TYPE.double,
  boolean: TYPE.bool,
  text: TYPE.string,
  date: TYPE.dateTime,
  timestamp: TYPE.dateTime,
  decimal: TYPE.string,
  binary: TYPE.binary,
  json: TYPE.json,
  geometry: TYPE.string,
};

/** Types whose values are stored as the text that spells them. */
export function isSpelled({ type }: Kind): boolean {
  return type === 'date' || type === 'timestamp' || type === 'decimal' || type === 'geometry';
}

export function metadataOf({ type, precision, scale, nanoseconds, local }: Kind): string | undefined {
  if (type === 'geometry' || !isSpelled({ type })) return undefined;
  return JSON.stringify({ geoshard: { type, precision, scale, nanoseconds, local } });
}

function kindOfMetadata(metadata: string): Kind | undefined {
  let given: Partial<Kind> | undefined;
  try {
    given = metadata ? JSON.parse(metadata)?.geoshard : undefined;
  } catch {
    // Metadata is free text.
  }
  const { type, precision, scale, nanoseconds, local } = given ?? {};
  if (type === 'timestamp') return timestampKind(nanoseconds === true, local === true);
  if (type === 'date' || (type === 'decimal' && precision === undefined)) return { type };
  const within = (digits = -1, least: number, most = 38): boolean =>
    Number.isInteger(digits) && digits >= least && digits <= most;
  const sound = type === 'decimal' && within(precision, 1) && within(scale, 0, precision);
  return sound ? { type, precision, scale } : undefined;
}

function kindOfType(type: number): Kind | undefined {
  if (type === TYPE.bool) return { type: 'boolean' };
  if (type <= TYPE.long) return { type: 'integer' };
  // Half of its range is beyond a signed integer.
  if (type === TYPE.ulong) return { type: 'decimal', precision: 20, scale: 0 };
  if (type <= TYPE.double) return { type: 'double' };
  if (type === TYPE.dateTime) return undefined;
  return { type: type === TYPE.string ? 'text' : type === TYPE.json ? 'json' : 'binary' };
}

/** The columns of a header, or of a feature that has its own. */
export function readColumns(buffer: FlatBuffer, table: number, slot: number): StoredColumn[] {
  const vector = buffer.vector(table, slot, 4);
  const length = buffer.count(vector);
  if (length > LIMITS.columns) throw new BadValue(`there are ${length} columns, and the limit is ${LIMITS.columns}`);
  return Array.from({ length }, (_, i) => {
    const column = buffer.item(vector, i);
    const name = buffer.string(column, COLUMN.name);
    const type = buffer.byte(column, COLUMN.type);
    if (type > TYPE.binary) throw new BadValue(`column ${quoted(name)} has the unknown type ${type}`);
    const noted = kindOfMetadata(buffer.string(column, COLUMN.metadata));
    return { name, type, kind: noted && STORED_TYPES[noted.type] === type ? noted : kindOfType(type) };
  });
}

/** What tells one of a feature's own columns from another. */
export const keyOf = ({ name, type }: StoredColumn): string => `${type} ${name}`;
