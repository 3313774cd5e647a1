// Rows as users' jobs and formats give them, one object each, gathered into batches.
import { BadValue, quoted } from '../base/errors.js';
import type { Batch } from './batch.js';
import type { Misfit } from './cast.js';
import { type Field, GEOMETRY, namesOf } from './schema.js';
import { batchOfRows } from './values.js';

/** A GeoJSON Feature, or values by column. A geometry may be GeoJSON, WKT or WKB, and what is left out is null. */
export type Row = object;

const BATCH_ROWS = 1024;

function valuesOf(row: unknown): Record<string, unknown> {
  if (typeof row !== 'object' || row === null || Array.isArray(row)) {
    throw new BadValue(`a row must be an object, and not ${Array.isArray(row) ? 'an array' : quoted(String(row))}`);
  }
  const { type, properties, geometry } = row as Record<string, unknown>;
  if (type !== 'Feature' || typeof properties !== 'object') return row as Record<string, unknown>;
  return geometry ? { ...properties, [GEOMETRY.name]: geometry } : { ...properties };
}

export class RowBuffer {
  private rows: unknown[][] = [];
  private readonly positions: Map<string, number>;

  constructor(private readonly fields: readonly Field[]) {
    this.positions = new Map(fields.map(({ name }, i) => [name, i]));
  }

  get empty(): boolean {
    return this.rows.length === 0;
  }

  get full(): boolean {
    return this.rows.length >= BATCH_ROWS;
  }

  add(row: unknown): void {
    const values = new Array<unknown>(this.fields.length).fill(null);
    for (const [name, value] of Object.entries(valuesOf(row))) {
      const position = this.positions.get(name);
      if (position === undefined) {
        throw new BadValue(`a row has ${quoted(name)}, and the columns are: ${namesOf(this.fields).join(', ')}`);
      }
      values[position] = value;
    }
    this.rows.push(values);
  }

  drain(misfit?: Misfit): Batch {
    const { rows } = this;
    this.rows = [];
    return batchOfRows(this.fields, rows, misfit);
  }
}
