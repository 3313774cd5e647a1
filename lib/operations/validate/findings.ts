import { type GeoshardError, isMissing } from '../../base/errors.js';

/** The numbers that docs/format.md gives the format's invariants. */
export const INVARIANT = {
  manifest: 1,
  recentManifest: 2,
  filesExist: 3,
  checksum: 4,
  footer: 5,
  indexSection: 6,
  geometries: 7,
  mbr: 8,
  leaves: 9,
  covering: 10,
  rowNumbers: 11,
  homeCell: 12,
  replicas: 13,
  statistics: 14,
  leftovers: 15,
  rowRange: 16,
  period: 17,
  history: 18,
  retired: 19,
} as const;

export interface Finding {
  severity: 'error' | 'warning';
  /** Its number in the specification of the format; null for an invalid shape, which the format allows. */
  invariant: number | null;
  /** The `_row` of an invalid shape. */
  row?: number;
  /** Relative to the dataset. */
  file: string;
  message: string;
}

export const isDamage = (error: unknown): boolean => isMissing(error) || (error as GeoshardError).kind === 'corrupt';

export function broken(invariant: keyof typeof INVARIANT, file: string, message: string): Finding {
  // Neither touches the rows of any version that can be found.
  const severity = invariant === 'leftovers' || invariant === 'history' ? 'warning' : 'error';
  return { severity, invariant: INVARIANT[invariant], file, message };
}
