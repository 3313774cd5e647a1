// The reduce of indexing: each cell's rows are sorted along the Hilbert curve and written as blocks.

import { radixSort, sequence } from '../../base/integers.js';
import { type BlockDesign, type StagedBlock, withNulls, writeBlock } from '../../dataset/block-writer.js';
import type { BlockEntry, Partitioning } from '../../dataset/manifest.js';
import type { Shuffle } from '../../engine/shuffle.js';
import type { Shared, TaskContext } from '../../engine/task.js';
import { itself } from '../../engine/task.js';
import type { Cell } from '../../partition/partitioner.js';
import { NO_PERIOD, periodsOf, spelledPeriod, type Timing } from '../../partition/periods.js';
import { type Group, sum } from '../../spill/groups.js';
import { HeldGroup } from '../../spill/held-group.js';
import { type Scratch, scratchFile } from '../../storage/scratch.js';
import type { Batch } from '../../table/batch.js';
import type { Column } from '../../table/column.js';
import { ROW } from '../../table/schema.js';

export interface CellRows {
  group: Group;
  cell: Cell | null;
  replica: boolean;
}

export interface CellInput extends BlockDesign, Pick<Partitioning, 'blockBytes' | 'blockRows' | 'time'> {
  shuffle: Shuffle;
  staging: Scratch;
  cells: CellRows[];
  /** The number of each split's first row, unless the rows have their own numbers. */
  firstRows: Shared<Float64Array> | undefined;
}

/** The block size is a target: a cell that is only a little over it is better left whole. */
const LEEWAY = 1.25;

function renumber({ view, starts }: Column, firstRows: Float64Array): void {
  for (let row = 0; row < starts.length; row++) {
    const at = starts[row];
    const number = firstRows[view.getUint32(at + 4, true)] + view.getUint32(at, true);
    view.setUint32(at, number, true);
    view.setUint32(at + 4, number / 2 ** 32, true);
  }
}

/** The rows of each period, in the order that they are given in. */
function* byPeriod(
  batchesOf: (order: Int32Array) => Iterable<Batch>,
  order: Int32Array,
  time?: Timing,
): Generator<[Int32Array, BlockEntry['period']]> {
  if (!time) return yield [order, undefined];
  const periods = new Float64Array(order.length);
  let seen = 0;
  for (const batch of batchesOf(sequence(0, order.length))) {
    periods.set(periodsOf(batch.column(time.column), time), seen);
    seen += batch.length;
  }
  radixSort(
    new Uint32Array(order).map((row) => periods[row] - NO_PERIOD),
    order,
  );
  for (let from = 0, to = 1; to <= order.length; to++) {
    if (to < order.length && periods[order[to]] === periods[order[from]]) continue;
    yield [order.subarray(from, to), spelledPeriod(periods[order[from]])];
    from = to;
  }
}

async function writeCell(
  { group, cell, replica }: CellRows,
  input: CellInput,
  context: TaskContext,
  written: StagedBlock[],
): Promise<void> {
  const { shuffle, firstRows, schema } = input;
  const rows = await HeldGroup.read(group, shuffle.fields);
  function* batchesOf(order: Int32Array): Generator<Batch> {
    for (const batch of rows.batches(order)) {
      if (firstRows) renumber(batch.column(ROW.name), context.shared(firstRows, itself));
      yield withNulls(batch, shuffle.fields, schema);
    }
  }
  for (const [order, period] of byPeriod(batchesOf, rows.hilbertOrder(), input.time)) {
    const fullness = (sum(group.sizes) * (order.length / rows.length)) / input.blockBytes;
    const needed = Math.max(fullness > LEEWAY ? fullness : 1, order.length / (input.blockRows ?? Infinity));
    const blocks = Math.min(order.length, Math.ceil(needed));
    const edge = (i: number): number => Math.floor((order.length * i) / blocks);
    for (let i = 0; i < blocks; i++) {
      const some = batchesOf(order.subarray(edge(i), edge(i + 1)));
      written.push({ ...(await writeBlock(scratchFile(input.staging), some, input)), cell, replica, period });
    }
  }
  rows.close();
}

export async function* writeCells(input: CellInput, context: TaskContext): AsyncGenerator<StagedBlock[]> {
  const written: StagedBlock[] = [];
  for (const cell of input.cells) await writeCell(cell, input, context, written);
  yield written;
}
