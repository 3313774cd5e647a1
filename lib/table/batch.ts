import { newInts } from '../base/memory.js';
import { type Box, boxAt, meetsAt } from '../geometry/box.js';
import { intersectsBox } from '../geometry/intersects.js';
import { cast } from './cast.js';
import type { Column } from './column.js';
import { type Field, findField, GEOMETRY } from './schema.js';

/** Whether a geometry, and not just its MBR, shares a point with a box. */
export function intersectsAt(geometries: Column, row: number, box: Box): boolean {
  const { boxes } = geometries;
  if (!meetsAt(boxes, row, box)) return false;
  const at = row * 4;
  const inside = boxes[at] >= box[0] && boxes[at + 1] >= box[1] && boxes[at + 2] <= box[2] && boxes[at + 3] <= box[3];
  return inside || intersectsBox(geometries.shape(row), box);
}

function listPassing(test: (row: number) => boolean, rows: Int32Array): number {
  let count = 0;
  for (let row = 0; row < rows.length; row++) if (test(row)) rows[count++] = row;
  return count;
}

/**
 * What a column of a join's result is: the one of this `name` among the rows that are `held`, taken at some `rows`. Row -1
 * is a null. Work on its values can be done once for each held row, in place of once for each pair.
 * @internal
 */
export interface HeldColumn {
  held: Batch;
  name: string;
  rows: Int32Array;
}

const NOT_HELD = (): undefined => undefined;

/** Some rows, column by column. A column is decoded when it is first asked for. */
export class Batch {
  readonly length: number;
  /** @internal */
  readonly heldColumn: (name: string) => HeldColumn | undefined;
  private readonly load: (name: string) => Column;
  private readonly loaded = new Map<string, Column>();

  /** @internal */
  constructor(length: number, load: (name: string) => Column, heldColumn: Batch['heldColumn'] = NOT_HELD) {
    this.length = length;
    this.heldColumn = heldColumn;
    this.load = load;
  }

  /** @internal */
  static of(length: number, fields: readonly Field[], columns: readonly Column[]): Batch {
    return new Batch(length, (name) => columns[fields.indexOf(findField(fields, name))]);
  }

  /** An attribute, `geometry` or `_row`. */
  column(name: string): Column {
    let column = this.loaded.get(name);
    if (!column) {
      column = this.load(name);
      this.loaded.set(name, column);
    }
    return column;
  }

  /** The exact MBR of each row as xmin, ymin, xmax, ymax; NaNs for a null or empty geometry. */
  get boxes(): Float64Array {
    return this.column(GEOMETRY.name).boxes;
  }

  /** The MBR of a row; null for a null or empty geometry. */
  box(row: number): Box | null {
    return Number.isNaN(this.boxes[row * 4]) ? null : boxAt(this.boxes, row);
  }

  /** Whether the geometry of a row, and not just its MBR, shares a point with a box. */
  intersects(row: number, box: readonly number[]): boolean {
    return intersectsAt(this.column(GEOMETRY.name), row, box as Box);
  }

  /** The given rows, in that order. */
  take(rows: Int32Array): Batch {
    return new Batch(rows.length, (name) => this.column(name).take(rows));
  }

  /** The rows that pass a test. */
  filter(test: (row: number) => boolean): Batch {
    const kept = newInts(this.length);
    const count = listPassing(test, kept);
    return count === this.length ? this : this.take(kept.subarray(0, count));
  }

  /**
   * The same rows with one more column, or with another in place of one.
   * @internal
   */
  with(name: string, load: () => Column): Batch {
    return new Batch(this.length, (asked) => (asked === name ? load() : this.column(asked)));
  }

  /**
   * The same rows with only these columns, each of its field's type.
   * @internal
   */
  typed(fields: readonly Field[]): Batch {
    const load = (name: string): Column => {
      const field = findField(fields, name);
      return cast(this.column(field.name), field);
    };
    return new Batch(this.length, load);
  }
}
