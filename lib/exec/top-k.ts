import { ByteWriter } from '../base/bytes.js';
import type { Batch } from '../table/batch.js';
import type { Column } from '../table/column.js';
import { compareCells } from '../table/compare.js';
import { keysIn, keysOf, placesAmong, type SortKey, sortedOrder } from '../table/keys.js';
import { type Packed, type PackedBatch, pack, unpack } from '../table/records.js';
import { asRead, type Field } from '../table/schema.js';

const LEAST_ROWS = 1024;

/**
 * The first `count` rows in some order, of more rows than fit in memory. Rows are gathered until there are twice as many
 * as were last kept, and then sorted and cut. Of rows with equal keys, those that came first are kept.
 */
export class TopK {
  private out = new ByteWriter();
  private length = 0;
  private kept = 0;
  /** The key that a row must be below, once there are enough. */
  private last: Column | undefined;

  /** With `byOwner`, the first key says whose a row is, and each owner keeps `count` rows. */
  constructor(
    private readonly fields: Field[],
    private readonly keys: SortKey[],
    private readonly count: number,
    private readonly byOwner = false,
  ) {}

  add(rows: Batch): void {
    const { last } = this;
    const places = last && placesAmong(last, keysIn(rows, this.fields, this.keys));
    const better = places ? rows.filter((row) => places[row] === 0) : rows;
    if (better.length === 0) return;
    pack(better, this.fields, this.out);
    this.length += better.length;
    if (this.length > Math.max(LEAST_ROWS, this.kept * 2)) this.rows();
  }

  /** The rows that are kept, in order. */
  rows(): PackedBatch {
    const { fields, count } = this;
    const stored = fields.map(asRead);
    const all = unpack(this.out.written(), this.length, stored);
    if (this.length === this.kept) return all;
    const keys = keysOf(all, fields, this.keys);
    const owners = this.byOwner ? keysOf(all, fields, this.keys.slice(0, 1)) : undefined;
    const order = sortedOrder(keys).filter(
      (row, i, sorted) => i < count || (owners && compareCells(owners, row, owners, sorted[i - count]) !== 0),
    );
    if (!owners && count > 0 && order.length === count) this.last = keys.take(order.subarray(count - 1));
    this.out = new ByteWriter();
    pack(all.take(order), fields, this.out);
    this.length = this.kept = order.length;
    return this.rows();
  }

  packed(): Packed {
    const { records, length } = this.rows();
    return { records: new Uint8Array(records), rows: length, fields: this.fields };
  }
}
