// The rows of a group, read straight into a workspace. They are put in order and fetched there, so that only a batch of
// them is ever copied out.
import { viewOf } from '../base/bytes.js';
import { sequence } from '../base/integers.js';
import { MB } from '../base/limits.js';
import { type Address, borrowWorkspace, returnWorkspace, type Workspace } from '../kernels/workspace.js';
import { Batch } from '../table/batch.js';
import { Column } from '../table/column.js';
import type { Field } from '../table/schema.js';
import { type Group, readRecords, sum } from './groups.js';

const [BATCH_ROWS, BATCH_BYTES] = [4096, 4 * MB];

export class HeldGroup {
  private constructor(
    private readonly space: Workspace,
    /** The address of each record. */
    private readonly starts: Address,
    readonly length: number,
    private readonly fields: readonly Field[],
  ) {}

  static async read(group: Group, fields: readonly Field[]): Promise<HeldGroup> {
    const space = borrowWorkspace();
    const [size, rows] = [sum(group.sizes), sum(group.rows)];
    const records = space.allocate(size);
    await readRecords(group, space.peek(records, size));
    return new HeldGroup(space, space.run.findRecords(records, size, rows, fields.length), rows, fields);
  }

  /** The rows in the order of their first field, which is a geometry, along a Hilbert curve. */
  hilbertOrder(): Int32Array {
    const { starts, length } = this;
    return this.space.frame((space) =>
      space.ints(space.run.hilbertOrder(space.run.centresOfRecords(starts, length), length), length),
    );
  }

  /** The rows in the order of the keys that are made for each batch of them. */
  orderBy(keysOf: (batch: Batch) => Column): Int32Array {
    const { length } = this;
    return this.space.frame((space) => {
      const keys = space.run.newColumn(length);
      let done = 0;
      for (const batch of this.batches(sequence(0, length))) {
        space.run.setCells(keys, done, space.putColumns([keysOf(batch)]), batch.length);
        done += batch.length;
      }
      return space.ints(space.run.sortKeys(keys, length), length);
    });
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
