// Puts records in Hilbert order in bounded memory: the Hilbert partitioner cuts the curve into stretches, by which they
// are spilled until each stretch is small enough to sort whole. A record has one cell, which begins with its MBR.

import { MB } from '../base/limits.js';
import { newDoubles } from '../base/memory.js';
import { breathe } from '../base/turns.js';
import { middle } from '../geometry/box.js';
import { hilbertOrder } from '../geometry/hilbert.js';
import { hilbert } from '../partition/hilbert.js';
import type { Sample } from '../partition/partitioner.js';
import { Tiling } from '../partition/tiling.js';
import { type Group, groupsOf, piecesOf, readGroup, sum } from '../spill/groups.js';
import { SpillWriter } from '../spill/spill-writer.js';
import { storageOf } from '../storage/files.js';
import { scratchFile } from '../storage/scratch.js';
import type { Batch } from '../table/batch.js';
import type { Column } from '../table/column.js';
import type { Field } from '../table/schema.js';
import type { Opener } from './open-table.js';
import type { Encoded } from './output-format.js';

const SORT_BYTES = 16 * MB;
/** More stretches at once would make each one's runs in the spill files tiny. */
const FAN_OUT = 256;
const POINTS_PER_STRETCH = 256;

export const RECORD: Field[] = [{ name: 'record', type: 'binary' }];

export const cellsOf = (records: Batch): Column => records.column(RECORD[0].name);

export function boxesOfRecords({ view, starts }: Column): Float64Array {
  const boxes = newDoubles(starts.length * 4);
  for (let i = 0; i < boxes.length; i++) boxes[i] = view.getFloat64(starts[i >> 2] + (i & 3) * 8, true);
  return boxes;
}

/** Saves records in a temporary file, in the order in which they come. */
export async function spool(pieces: AsyncIterable<Encoded>, opener: Opener): Promise<Group> {
  const file = scratchFile(await opener.scratch());
  const group: Group = { key: 0, files: [], starts: [], sizes: [], rows: [] };
  async function* chunks(): AsyncGenerator<Uint8Array> {
    let start = 0;
    for await (const { bytes, rows } of pieces) {
      group.files.push(file);
      group.starts.push(start);
      group.sizes.push(bytes.length);
      group.rows.push(rows);
      start += bytes.length;
      yield bytes;
    }
  }
  await storageOf(file).write(file, chunks());
  return group;
}

export async function discard({ files }: Group): Promise<void> {
  for (const file of new Set(files)) await storageOf(file).remove(file);
}

/** A group's records as they lie, a few at a time. */
export async function* batchesOf(group: Group, opener: Opener, fields = RECORD): AsyncGenerator<Batch> {
  for (const piece of piecesOf(group, MB)) yield await load(piece, opener, fields);
}

/** Local reads never wait, so without a pause nothing could ask the work to stop. */
async function load(group: Group, { signal }: Opener, fields = RECORD): Promise<Batch> {
  await breathe(signal);
  return readGroup(group, fields);
}

/** The centres of records that lie `step` bytes apart. */
async function sample(group: Group, step: number, opener: Opener): Promise<Sample> {
  const [xs, ys]: number[][] = [[], []];
  let ahead = step / 2;
  for await (const batch of batchesOf(group, opener)) {
    const { sizes } = cellsOf(batch);
    const boxes = boxesOfRecords(cellsOf(batch));
    for (let row = 0; row < sizes.length; row++) {
      for (ahead -= sizes[row]; ahead < 0; ahead += step) {
        xs.push(middle(boxes[row * 4], boxes[row * 4 + 2]));
        ys.push(middle(boxes[row * 4 + 1], boxes[row * 4 + 3]));
      }
    }
  }
  return { x: Float64Array.from(xs), y: Float64Array.from(ys) };
}

async function scatter(group: Group, opener: Opener): Promise<Group[]> {
  const bytes = sum(group.sizes);
  const count = Math.min(FAN_OUT, Math.ceil((bytes * 2) / SORT_BYTES));
  const tiling = new Tiling(hilbert.cut(await sample(group, bytes / count / POINTS_PER_STRETCH, opener), count));
  const writer = new SpillWriter(await opener.scratch(), RECORD, tiling.cells.length);
  for await (const batch of batchesOf(group, opener)) {
    // Rows with no MBR go with the last stretch.
    await writer.add(
      batch,
      tiling.homes(boxesOfRecords(cellsOf(batch))).map((home) => Math.min(home, tiling.cells.length - 1)),
    );
  }
  return groupsOf(await writer.finish());
}

/** Cuts a group into ones that follow each other along the curve, and that each fit in memory. */
export async function cutAlongCurve(group: Group, opener: Opener): Promise<Group[]> {
  const bytes = sum(group.sizes);
  if (bytes <= SORT_BYTES) return [group];
  const groups: Group[] = [];
  for (const stretch of await scatter(group, opener)) {
    // Records on one spot cannot be parted, and need not be.
    const stuck = sum(stretch.sizes) > bytes * 0.9;
    for (const part of stuck ? piecesOf(stretch, SORT_BYTES) : await cutAlongCurve(stretch, opener)) groups.push(part);
  }
  return groups;
}

/** The records of the groups, in the same order every time. */
export async function* sorted(groups: readonly Group[], opener: Opener): AsyncGenerator<Column> {
  for (const group of groups) {
    const cells = cellsOf(await load(group, opener));
    yield cells.take(hilbertOrder(boxesOfRecords(cells)));
  }
}
