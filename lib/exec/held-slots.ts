// A grouping of a join's pairs often has all its keys from the side that is held, as one of points by polygon does. Then the
// group of each held row is looked up once, however many pairs it is in.
import { IntList } from '../base/integers.js';
import { newInts } from '../base/memory.js';
import { Batch, type HeldColumn } from '../table/batch.js';
import type { Field } from '../table/schema.js';

const [UNKNOWN, LISTED] = [-1, -2];

function listUnknown(rows: Int32Array, slots: Int32Array, unknown: IntList): void {
  for (let i = 0; i < rows.length; i++) {
    if (slots[rows[i] + 1] !== UNKNOWN) continue;
    slots[rows[i] + 1] = LISTED;
    unknown.push(rows[i]);
  }
}

function takeSlots(rows: Int32Array, slots: Int32Array): Int32Array {
  const taken = newInts(rows.length);
  for (let i = 0; i < rows.length; i++) taken[i] = slots[rows[i] + 1];
  return taken;
}

export class HeldSlots {
  /** Where the keys of the last batch came from. */
  private sources: HeldColumn[] = [];
  /** The slot of the row of nulls, and then that of each held row. */
  private slots = new Int32Array(0);
  private readonly unknown = new IntList();

  constructor(
    private readonly keys: Field[],
    private readonly lookUp: (keyRows: Batch) => Int32Array,
  ) {}

  /** The slot of each row. Undefined unless all the keys come from one held side. */
  of(batch: Batch): Int32Array | undefined {
    const sources = this.keys.flatMap(({ name }) => batch.heldColumn(name) ?? []);
    if (sources.length === 0 || sources.length < this.keys.length) return undefined;
    const [{ held, rows }] = sources;
    if (sources.some((source) => source.rows !== rows)) return undefined;
    if (sources.some(({ name }, i) => this.sources[i]?.held !== held || this.sources[i].name !== name))
      this.slots = new Int32Array(held.length + 1).fill(UNKNOWN);
    this.sources = sources;
    listUnknown(rows, this.slots, this.unknown);
    if (this.unknown.length > 0) {
      const added = this.unknown.drain();
      const some = held.take(added);
      const columns = sources.map(({ name }) => some.column(name));
      const found = this.lookUp(Batch.of(added.length, this.keys, columns));
      for (let i = 0; i < added.length; i++) this.slots[added[i] + 1] = found[i];
    }
    return takeSlots(rows, this.slots);
  }
}
