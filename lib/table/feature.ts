// What users get for a row. These types stand alone, so that a browser's program needs none of Node's.
import type { Geometry } from 'geojson';

/**
 * A row. An integer is a number if it is safe and else a bigint; dates, timestamps and decimals are strings;
 * binary values are Uint8Arrays; JSON values are parsed.
 */
export interface Feature {
  type: 'Feature';
  /** The `id` that it had in GeoJSON, as a string if it is beyond 2^53. Its column is among the properties too. */
  id?: string | number;
  properties: Record<string, unknown>;
  /** Null too when the geometry is not among the chosen columns. */
  geometry: Geometry | null;
}

export interface FeatureOptions {
  /** How to give integers beyond 2^53: as bigints (the default), or as strings, which JSON.stringify accepts. */
  int64?: 'bigint' | 'string';
}
