// What takes the place of the modules that a browser does without. scripts/bundle-web.js lists them.
import { GeoshardError } from '../../base/errors.js';

export function proj(): never {
  const remedy = 'Measure with the option planar, or index the data in EPSG:4326.';
  throw new GeoshardError('unsupported', `Only PROJ knows the unit of this CRS, and a browser lacks it. ${remedy}`);
}

export function loadPart(name: string): never {
  throw new GeoshardError('unsupported', `A browser cannot use ${name}.`);
}

/** A simple condition calls none of these functions. */
export const AGGREGATES = {};
export const LIBRARY = {};
