// A spill file is packed records, grouped by an integer key. What lies where is returned, not stored.

import { ByteWriter } from '../base/bytes.js';
import { KB, MB } from '../base/limits.js';
import { borrow, giveBack } from '../base/memory.js';
import { scratch as inScratch } from '../kernels/workspace.js';
import { storageOf } from '../storage/files.js';
import { type Scratch, scratchFile } from '../storage/scratch.js';
import type { Batch } from '../table/batch.js';
import { columnsOf } from '../table/records.js';
import type { Field } from '../table/schema.js';

export interface Spill {
  file: string;
  /** For each key from 0 up, the bytes and the rows that it has in the file. */
  bytes: Int32Array;
  rows: Int32Array;
}

/** Of a batch that is held from `base` on: where each key's records start, and then where the last end. */
interface Edges {
  base: number;
  edges: Int32Array;
}

const SPILL_BYTES = 24 * MB;
const WRITE_BYTES = 512 * KB;

/** Each batch is packed as it comes, while it is in the cache, and grouped by key. A spill interleaves those groups. */
export class SpillWriter {
  private readonly spills: Spill[] = [];
  private held: ByteWriter | undefined;
  private edges: Edges[] = [];
  private rows: Int32Array;

  constructor(
    private readonly scratch: Scratch,
    private readonly fields: readonly Field[],
    private readonly keyCount: number,
  ) {
    this.rows = new Int32Array(keyCount);
  }

  /** Adds rows, each under its key. */
  async add(batch: Batch, keys: Int32Array): Promise<void> {
    const { keyCount } = this;
    const columns = columnsOf(batch, this.fields);
    // A batch that may not fit is guessed to be like the others. If it is larger, the buffer grows.
    const [batches, bytes] = [this.edges.length, this.held?.length ?? 0];
    const full = bytes + (1.5 * bytes) / batches > SPILL_BYTES || batches * keyCount * 4 > SPILL_BYTES;
    if (this.held && full) await this.flush(this.held);
    this.held ??= new ByteWriter(borrow(SPILL_BYTES));
    const { held } = this;
    inScratch((space) => {
      const [table, keysAt, counts] = [space.putColumns(columns), space.put(keys), space.put(this.rows)];
      const edgesAt = space.allocate((keyCount + 1) * 4);
      const records = space.run.packByKey(table, columns.length, batch.length, keysAt, keyCount, edgesAt, counts);
      const edges = space.ints(edgesAt, keyCount + 1);
      this.rows.set(space.now.ints.subarray(counts / 4, counts / 4 + keyCount));
      this.edges.push({ base: held.length, edges });
      held.append(space.peek(records, edges[keyCount]));
    });
  }

  async finish(): Promise<Spill[]> {
    if (this.held) await this.flush(this.held);
    return this.spills;
  }

  private async flush(held: ByteWriter): Promise<void> {
    const spill = { file: scratchFile(this.scratch), bytes: new Int32Array(this.keyCount), rows: this.rows };
    await storageOf(spill.file).write(spill.file, byKey(held.view, this.edges, spill.bytes));
    this.spills.push(spill);
    giveBack(held.bytes);
    this.held = undefined;
    this.edges = [];
    this.rows = new Int32Array(this.keyCount);
  }
}

/** The held records in the order of their keys. Adds up each key's size in `bytes`. */
function* byKey(held: DataView, batches: readonly Edges[], bytes: Int32Array): Generator<Uint8Array> {
  const out = new ByteWriter(WRITE_BYTES * 2);
  for (let key = 0; key < bytes.length; key++) {
    for (const { base, edges } of batches) {
      out.copy(held, base + edges[key], edges[key + 1] - edges[key]);
      bytes[key] += edges[key + 1] - edges[key];
      if (out.length < WRITE_BYTES) continue;
      yield out.written();
      out.length = 0;
    }
  }
  yield out.written();
}
