// The map of indexing: each row goes to the shuffle under its cell.

import { IntList, radixSort, sequence } from '../../base/integers.js';
import type { Partitioning } from '../../dataset/manifest.js';
import type { OperatorContext, Reader } from '../../engine/pipeline.js';
import { type Shuffle, ShuffleWriter } from '../../engine/shuffle.js';
import type { Shared } from '../../engine/task.js';
import { type Box, extentOf, union } from '../../geometry/box.js';
import type { Cell } from '../../partition/partitioner.js';
import { periodsOf } from '../../partition/periods.js';
import { partOf, Tiling } from '../../partition/tiling.js';
import type { Spill } from '../../spill/spill-writer.js';
import type { Batch } from '../../table/batch.js';
import { type Evidence, Inference } from '../../table/inference.js';
import { type Field, GEOMETRY } from '../../table/schema.js';

/** How one write divides its rows. */
export interface Division extends Partitioning {
  /** With `time`: the periods that the sample had, in order, and their own cuts, which replicas do not heed. */
  periods?: [start: number, cuts: Partitioning['cuts']][];
}

/**
 * The keys of the shuffle. Each period has a range of them: with n cells, its key c is the home rows of cell c, key n the
 * rows with no MBR, and key n + 1 + c the replicas in c. A period that was not sampled goes with a neighbour.
 */
export class CellKeys {
  readonly count: number = 0;
  readonly tilings: Tiling[];
  /** The first key of each period. */
  readonly firsts: Float64Array;
  private readonly laterStarts: Float64Array;

  constructor(readonly division: Division) {
    const { cuts, replicates } = division;
    const periods: Required<Division>['periods'] = division.periods?.length ? division.periods : [[0, cuts]];
    const common = new Tiling(cuts);
    this.tilings = periods.map(([, own]) => (replicates ? common : new Tiling(own)));
    this.laterStarts = Float64Array.from(periods.slice(1), ([start]) => start);
    this.firsts = new Float64Array(periods.length);
    for (const [i, { cells }] of this.tilings.entries()) {
      this.firsts[i] = this.count;
      this.count += cells.length * (replicates ? 2 : 1) + 1;
    }
  }

  /** For each row, the place of its period in `tilings` and `firsts`. */
  placesOf(batch: Batch): Int32Array {
    const { time } = this.division;
    if (!time || this.firsts.length === 1) return new Int32Array(batch.length);
    return periodsOf(batch.column(time.column), time).map((start) => partOf(this.laterStarts, start));
  }

  blockOf(key: number): { cell: Cell | null; replica: boolean } {
    const place = partOf(this.firsts, key) - 1;
    const [{ cells }, own] = [this.tilings[place], key - this.firsts[place]];
    const cell = this.division.replicates ? (cells[own % (cells.length + 1)] ?? null) : null;
    return { cell, replica: own > cells.length };
  }
}

export interface Scattering {
  shuffle: Shuffle;
  /** The attributes. */
  fields: Field[];
  /** Their types are those of a new dataset, and not yet settled. */
  storing: boolean;
  partitioning: Shared<Division>;
}

export interface Scattered {
  spills: Spill[];
  rows: number;
  extent: Box | null;
  evidence: Evidence[];
}

function homesOf({ boxes, length }: Batch, places: Int32Array, { tilings, firsts }: CellKeys): Int32Array {
  if (tilings.length === 1) return tilings[0].homes(boxes);
  // Each period has cells of its own, so the rows are taken a period at a time.
  const [keys, rows, sorted] = [new Int32Array(length), sequence(0, length), new Uint32Array(places)];
  radixSort(sorted, rows);
  const inOrder = new Float64Array(length * 4);
  for (let i = 0; i < length * 4; i++) inOrder[i] = boxes[rows[i >> 2] * 4 + (i & 3)];
  for (let from = 0, to = 1; to <= length; to++) {
    if (to < length && sorted[to] === sorted[from]) continue;
    const homes = tilings[sorted[from]].homes(inOrder.subarray(from * 4, to * 4));
    for (let i = from; i < to; i++) keys[rows[i]] = firsts[sorted[i]] + homes[i - from];
    from = to;
  }
  return keys;
}

/** One batch of copies and their keys at a time, since a single large shape may have thousands. */
function* replicasOf(
  batch: Batch,
  places: Int32Array,
  homes: Int32Array,
  { tilings: [tiling], firsts }: CellKeys,
): Generator<[Batch, Int32Array]> {
  const { boxes } = batch;
  const { sizes } = batch.column(GEOMETRY.name);
  const [rows, keys, cells] = [new IntList(), new IntList(), new IntList()];
  let bytes = 0;
  for (let row = 0, at = 0; row < batch.length; row++, at += 4) {
    if (!(boxes[at] < boxes[at + 2] || boxes[at + 1] < boxes[at + 3])) continue;
    cells.length = 0;
    tiling.meeting(boxes, row, cells);
    for (let i = 0; i < cells.length; i++) {
      const home = firsts[places[row]] + cells.items[i];
      if (home === homes[row]) continue;
      rows.push(row);
      keys.push(home + tiling.cells.length + 1);
      bytes += sizes[row];
      if (bytes < 1 << 20) continue;
      yield [batch.take(rows.drain()), keys.drain()];
      bytes = 0;
    }
  }
  if (rows.length > 0) yield [batch.take(rows.drain()), keys.drain()];
}

const keysOf = (division: Division): CellKeys => new CellKeys(division);

export async function* scatter(
  input: Reader,
  params: Scattering,
  context: OperatorContext<Scattered>,
): AsyncGenerator<Batch> {
  const cellKeys = context.shared(params.partitioning, keysOf);
  const writer = new ShuffleWriter(params.shuffle);
  const inference = new Inference(params.fields, params.storing);
  let rows = 0;
  let extent: Box | null = null;
  for await (const batch of input()) {
    inference.observe((name) => batch.column(name));
    rows += batch.length;
    extent = union(extent, extentOf(batch.boxes));
    const places = cellKeys.placesOf(batch);
    const homes = homesOf(batch, places, cellKeys);
    await writer.add(batch, homes);
    if (!cellKeys.division.replicates) continue;
    for (const [copies, keys] of replicasOf(batch, places, homes, cellKeys)) await writer.add(copies, keys);
  }
  context.report({ spills: await writer.finish(), rows, extent, evidence: inference.evidence });
}
