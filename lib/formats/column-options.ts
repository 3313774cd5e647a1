// The options that name columns: their types, and which of them hold the geometry.
import { GeoshardError, quoted } from '../base/errors.js';
import { type Field, findField, hasField, parseKind } from '../table/schema.js';
import type { ReadOptions } from './input-format.js';

/** The fields with the types that the user asked for. Whether every name was of use is checked apart. */
export function withTypes(fields: readonly Field[], types: ReadOptions['types'] = {}): Field[] {
  const typed = [...fields];
  for (const [name, kind] of Object.entries(types)) {
    if (!hasField(fields, name)) continue;
    const field = findField(fields, name);
    const asked = typeof kind === 'string' ? parseKind(kind) : kind;
    const unchanged = typeof kind === 'string' && !field.untyped && kind.toLowerCase() === field.type;
    if (unchanged || (asked.onlyFromText && field.type !== 'text')) continue;
    const { onlyFromText: _, ...own } = asked;
    const { featureId, spelling, local } = field;
    typed[fields.indexOf(field)] = {
      ...(featureId && { featureId }),
      ...(spelling && { spelling }),
      ...(local && typeof kind === 'string' && asked.type === 'timestamp' && { local }),
      ...(asked.nanoseconds && { unitChosen: true }),
      ...own,
      name: field.name,
    };
  }
  return typed;
}

export function checkTypeNames(fields: readonly Field[], types: ReadOptions['types'] = {}): void {
  for (const name of Object.keys(types)) findField(fields, name);
}

export function namedGeometry({ geometryColumn, xy, boxColumns }: ReadOptions): string[] | undefined {
  const given = [geometryColumn === undefined ? undefined : [geometryColumn], xy, boxColumns].filter(Boolean);
  if (given.length > 1) throw new GeoshardError('usage', 'Give only one of --geometry-column, --xy and --box-columns.');
  if ((xy && xy.length !== 2) || (boxColumns && boxColumns.length !== 4)) {
    throw new GeoshardError('usage', '--xy takes two column names, and --box-columns takes four.');
  }
  return given[0];
}

/** What to tell a user whose operation needs a geometry. Columns such as `pickup_lon` and `pickup_lat` are suggested. */
export function noGeometryIn(label: string, names: readonly string[]): string {
  const pairs = names.flatMap((x) => {
    const y = x
      .toLowerCase()
      .replace(/(?<![a-z])(?:longitude|long?|lng)(?![a-z])/, (word) => (word.length > 4 ? 'latitude' : 'lat'));
    return names.filter((name) => name !== x && name.toLowerCase() === y).map((name) => `${x},${name}`);
  });
  const columns = `Its columns are ${names.slice(0, 20).map(quoted).join(', ') || 'none'}`;
  const example = pairs.length > 0 ? `, as in --xy ${quoted(pairs[0])}` : '';
  return `No geometry was found in ${label}. ${columns}. Name it with --geometry-column, --xy or --box-columns${example}.`;
}
