// GeoJSON Features, made only at the edge of the API.
import type { Geometry } from 'geojson';
import { mapped } from '../base/mapped.js';
import type { Batch } from './batch.js';
import type { Feature, FeatureOptions } from './feature.js';
import { type Field, namesOf, primaryGeometry } from './schema.js';

export type { Feature, FeatureOptions };

function withoutBigints(value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(withoutBigints);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withoutBigints(item)]));
}

/** Gives a function that makes the feature of one row of the batch. */
export function featureMaker(
  batch: Batch,
  fields: readonly Field[],
  options: FeatureOptions,
): (row: number) => Feature {
  const primary = primaryGeometry(fields);
  const names = namesOf(fields.filter((field) => field !== primary));
  const columns = mapped(names, (name) => batch.column(name));
  const geometries = primary && batch.column(primary.name);
  // Copying a template keeps one hidden class, and makes even `__proto__` an ordinary key.
  const template: Record<string, unknown> = Object.fromEntries(mapped(names, (name) => [name, null]));
  const asStrings = options.int64 === 'string';
  const idName = fields.find(({ featureId }) => featureId)?.name;
  return (row) => {
    const properties = { ...template };
    for (let i = 0; i < names.length; i++) {
      const value = columns[i].get(row);
      properties[names[i]] = asStrings ? withoutBigints(value) : value;
    }
    const geometry = (geometries?.get(row) ?? null) as Geometry | null;
    const id = idName === undefined ? null : withoutBigints(properties[idName]);
    if (typeof id === 'string' || typeof id === 'number') return { type: 'Feature', id, properties, geometry };
    return { type: 'Feature', properties, geometry };
  };
}
