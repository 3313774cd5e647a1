// The columns that a file's properties make. Each has the narrowest type that loses none of its values.
import { ByteWriter } from '../../base/bytes.js';
import { BadValue } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { parseInt64 } from '../../base/numbers.js';
import { fitsDouble } from '../../table/inference.js';
import { type ColumnType, type Field, withUniqueNames } from '../../table/schema.js';
import { withTypes } from '../column-options.js';
import type { ReadOptions } from '../input-format.js';
import type { Member } from './member.js';

/** What has been seen in a column. A SMALL integer fits a double too, and a LARGE one only 64 bits. */
const [TEXT, BOOLEAN, SMALL, LARGE, DOUBLE, NONFINITE, OTHER] = [1, 2, 4, 8, 16, 32, 64];
/** Only JavaScript's values can be these. A HUGE integer needs more than 64 bits, and at most 38 digits. */
const [DATE, BYTES, HUGE] = [128, 256, 512];

/** Where a column's values come from. */
export interface Origin {
  /** The property; null for the feature's own `id`. */
  key: string | null;
  /** Its numbers are Esri's dates: milliseconds since 1970. */
  milliseconds: boolean;
}

interface Evidence {
  seen: number;
  declared?: ColumnType;
}

const unused = new ByteWriter(8);

function evidenceOfInteger(member: Member): number {
  const { bytes, start, end } = member;
  if (end - start < 16 || (end - start < 18 && fitsDouble(bytes, start, end))) return SMALL;
  unused.length = 0;
  if (parseInt64(bytes, start, end, unused)) return LARGE;
  // JavaScript prints doubles below 1e21 with neither a point nor an exponent.
  return String(Number(member.source())) === member.source() ? DOUBLE : OTHER;
}

export function evidenceOf(member: Member): number {
  switch (member.token) {
    case 'string':
    case 'escaped':
      return TEXT;
    case 'integer':
      return evidenceOfInteger(member);
    case 'fraction':
      return fitsDouble(member.bytes, member.start, member.end) ? DOUBLE : OTHER;
    case 'null':
      return 0;
    case 'boolean':
      return BOOLEAN;
    case 'nonfinite':
      return NONFINITE;
    default:
      return OTHER;
  }
}

export function evidenceOfValue(value: unknown): number {
  if (value === null) return 0;
  if (typeof value === 'string') return TEXT;
  if (typeof value === 'boolean') return BOOLEAN;
  if (typeof value === 'number') return Number.isSafeInteger(value) ? SMALL : DOUBLE;
  if (typeof value !== 'bigint') return value instanceof Date ? DATE : value instanceof Uint8Array ? BYTES : OTHER;
  if (BigInt.asIntN(64, value) === value) return Number.isSafeInteger(Number(value)) ? SMALL : LARGE;
  return (value < 0n ? -value : value) < 10n ** 38n ? HUGE : OTHER;
}

/** A declared type holds only if the values bear it out. */
function typeOf({ seen, declared }: Evidence): ColumnType {
  const only = (allowed: number): boolean => (seen & ~allowed) === 0;
  if (seen === 0) return declared ?? 'text';
  if ((declared === 'timestamp' || declared === 'double') && only(SMALL)) return declared;
  if (seen === DATE) return 'timestamp';
  if (seen === BYTES) return 'binary';
  if (only(SMALL | LARGE)) return 'integer';
  if (only(SMALL | LARGE | HUGE)) return 'decimal';
  if (only(SMALL | DOUBLE | NONFINITE)) return 'double';
  // Among other values, NaN is how pandas spells a missing one.
  if (only(SMALL | LARGE | NONFINITE)) return 'integer';
  if (only(TEXT | DATE | BYTES | NONFINITE)) return declared === 'date' ? declared : 'text';
  return only(BOOLEAN | NONFINITE) ? 'boolean' : 'json';
}

export class Properties {
  private readonly evidence = new Map<string | null, Evidence>();

  observe(key: string | null, evidence: number): void {
    this.column(key).seen |= evidence;
  }

  declare(key: string, type: ColumnType | undefined): void {
    this.column(key).declared ??= type;
  }

  private column(key: string | null): Evidence {
    let evidence = this.evidence.get(key);
    if (evidence) return evidence;
    if (this.evidence.size === LIMITS.columns) {
      throw new BadValue(`the features have more different properties than the limit of ${LIMITS.columns} columns`);
    }
    evidence = { seen: 0, declared: undefined };
    this.evidence.set(key, evidence);
    return evidence;
  }

  /**
   * In the order they were met. The `id` comes first, or last if it must give way to a property of that name. With an
   * `idKey`, that property stands for it.
   */
  columns(types: ReadOptions['types'], idKey: string | null = null): [Field[], Origin[]] {
    const all = [...this.evidence].map(([key, evidence]) => ({ key, type: typeOf(evidence) }));
    const ids = all.filter(({ key }) => key === null && idKey === null);
    const others = all.filter(({ key }) => key !== null);
    const ordered = others.some(({ key }) => key?.toLowerCase() === 'id') ? [...others, ...ids] : [...ids, ...others];
    const fields = ordered.map(
      ({ key, type }): Field => ({
        name: key ?? 'id',
        type,
        ...(type === 'decimal' && { precision: 38, scale: 0 }),
      }),
    );
    return [
      withTypes(withUniqueNames(fields), types).map((field, i) =>
        ordered[i].key === idKey ? { ...field, featureId: true } : field,
      ),
      ordered.map(({ key, type }) => ({ key, milliseconds: type === 'timestamp' })),
    ];
  }
}
