// The rows of a group, read straight into a workspace. They are put in order and fetched there, so that only a batch of
// them is ever copied out.
import { viewOf } from '../base/bytes.js';
import { MB } from '../base/limits.js';
import { type Address, borrowWorkspace, COLUMN_BYTES, returnWorkspace, type Workspace } from '../kernels/workspace.js';
import { storageOf } from '../storage/files.js';
import { Batch } from '../table/batch.js';
import { cast } from '../table/cast.js';
import { Column, columnFrom } from '../table/column.js';
import { putKeys, type SortKey } from '../table/keys.js';
import { type Field, findField, sameKind } from '../table/schema.js';
import { type Group, readRecords, sum } from './groups.js';
import type { Spill } from './spill-writer.js';

const [BATCH_ROWS, BATCH_BYTES] = [4096, 4 * MB];

export class HeldGroup {
  private constructor(
    private readonly space: Workspace,
    /** The address of each record. */
    private readonly starts: Address,
    readonly length: number,
    private readonly size: number,
    private readonly fields: readonly Field[],
  ) {}

  static async read(group: Group, fields: readonly Field[]): Promise<HeldGroup> {
    const space = borrowWorkspace();
    const [size, rows] = [sum(group.sizes), sum(group.rows)];
    const records = space.allocate(size);
    await readRecords(group, space.peek(records, size));
    return new HeldGroup(space, space.run.findRecords(records, size, rows, fields.length), rows, size, fields);
  }

  /** The rows in the order of their first field, which is a geometry, along a Hilbert curve. */
  hilbertOrder(): Int32Array {
    const { starts, length } = this;
    return this.space.frame((space) =>
      space.ints(space.run.hilbertOrder(space.run.centresOfRecords(starts, length), length), length),
    );
  }

  /** Makes the keys where the records lie. Only a column that is not yet of its field's type is copied. */
  private putKeys(typed: readonly Field[], order: readonly SortKey[]): Address {
    const { space, length, fields } = this;
    const table = space.allocate(order.length * COLUMN_BYTES);
    const kinds = order.map(({ name }, i) => {
      const [stored, field, column] = [findField(fields, name), findField(typed, name), table + i * COLUMN_BYTES];
      space.run.findCells(this.starts, length, fields.indexOf(stored), column);
      if (sameKind(stored, field)) return field;
      const put = space.putColumns([cast(columnFrom(stored, space.cells(column, length, space.now.bytes)), field)]);
      space.now.bytes.copyWithin(column, put, put + COLUMN_BYTES);
      return field;
    });
    return putKeys(space, table, kinds, length, order);
  }

  /** The rows in the order of their keys. The fields are `typed` as those compare. */
  orderBy(typed: readonly Field[], order: readonly SortKey[]): Int32Array {
    const { length } = this;
    return this.space.frame((space) => space.ints(space.run.sortKeys(this.putKeys(typed, order), length), length));
  }

  /** Writes the rows to a file, grouped by the places of their keys among some splitters. */
  async spill(file: string, typed: readonly Field[], order: readonly SortKey[], splitters: Column): Promise<Spill> {
    const { space, length, starts } = this;
    const count = splitters.length * 2 + 1;
    const places = space.run.placeKeys(
      this.putKeys(typed, order),
      length,
      space.putColumns([splitters]),
      splitters.length,
    );
    const records = space.run.groupRecords(starts, length, places, count);
    const [bytes, rows] = [0, 1].map((i) => space.ints(space.result(i), count));
    await storageOf(file).write(file, [space.peek(records, this.size)]);
    return { file, bytes, rows };
  }

  /** Copies of some rows, in that order. */
  *batches(order: Int32Array): Generator<Batch> {
    for (let from = 0; from < order.length; ) {
      const batch = this.gather(order.subarray(from, from + BATCH_ROWS));
      from += batch.length;
      yield batch;
    }
  }

  /** As many of the rows as fit in a batch. */
  private gather(wanted: Int32Array): Batch {
    const { fields } = this;
    return this.space.frame((space) => {
      const table = space.run.gatherRecords(this.starts, space.put(wanted), wanted.length, fields.length, BATCH_BYTES);
      const rows = space.result();
      const { bytes, starts, sizes } = space.cells(table, rows * fields.length);
      const view = viewOf(bytes);
      const part = (all: Int32Array, i: number): Int32Array => all.subarray(i * rows, (i + 1) * rows);
      const columns = fields.map((field, i) => new Column(field, bytes, part(starts, i), part(sizes, i), view));
      return Batch.of(rows, fields, columns);
    });
  }

  /** Passes its memory on. */
  close(): void {
    returnWorkspace(this.space);
  }
}
