// Turns any source into blocks: parse splits into the shuffle, settle the types, write each cell.

import { MB } from '../../base/limits.js';
import { code } from '../../base/modules.js';
import type { StagedBlock } from '../../dataset/block-writer.js';
import type { PageForm } from '../../dataset/compression.js';
import type { Manifest } from '../../dataset/manifest.js';
import { crsOfBlocks } from '../../dataset/parquet-schema.js';
import type { Pipeline } from '../../engine/drive.js';
import { drain, step, withStep } from '../../engine/drive.js';
import type { Run } from '../../engine/run.js';
import { gather, type Shuffle } from '../../engine/shuffle.js';
import { type Box, union } from '../../geometry/box.js';
import type { Crs } from '../../geometry/crs.js';
import { piecesOf, sum } from '../../spill/groups.js';
import type { Spill } from '../../spill/spill-writer.js';
import type { Scratch } from '../../storage/scratch.js';
import { Inference } from '../../table/inference.js';
import { asRead, type Field, GEOMETRY, ROW } from '../../table/schema.js';
import { numbered } from '../number.js';
import type { Scattered } from './scatter.js';
import { CellKeys, type Division, scatter } from './scatter.js';
import { type CellInput, type CellRows, writeCells } from './write-cell.js';

/** Where blocks are written, and who takes each. */
export interface Staging {
  scratch: Scratch;
  add(block: StagedBlock): void;
}

export interface Destination extends Staging {
  partitioning: Division;
  pages: PageForm;
  /** Of a new dataset. */
  crs?: Crs | null;
  /** The number of the first row; undefined to keep the numbers that the source gives. */
  firstRow: number | undefined;
  /** The dataset that the blocks are to join. Its columns that the source lacks are null. */
  like?: Pick<Manifest, 'schema' | 'crs'>;
}

const SCATTER = new URL('./scatter.js', import.meta.url).href;
const WRITE_CELLS = code(new URL('./write-cell.js', import.meta.url), writeCells);
const [BUNDLE_BYTES, BUNDLE_CELLS] = [2 * MB, 32];

/** Small cells share a task, which would otherwise cost as much as they do. */
function bundled(cells: readonly CellRows[]): CellRows[][] {
  const bundles: CellRows[][] = [];
  let bytes = Infinity;
  for (const cell of cells) {
    const size = sum(cell.group.sizes);
    const isFull = bytes + size > BUNDLE_BYTES || bundles[bundles.length - 1].length >= BUNDLE_CELLS;
    if (isFull) bundles.push([]);
    bundles[bundles.length - 1].push(cell);
    bytes = (isFull ? 0 : bytes) + size;
  }
  return bundles;
}

/** Writes as blocks the rows of a pipeline that gives these attributes, `geometry`, and `_row` unless they are to be numbered. */
export async function partition(
  run: Run,
  source: Pipeline,
  fields: Field[],
  to: Destination,
): Promise<{ schema: Field[]; rows: number }> {
  const { blockBytes, blockRows, time } = to.partitioning;
  const keys = new CellKeys(to.partitioning);
  const shuffle: Shuffle = {
    scratch: await run.scratch(),
    // A record is walked from its start, and these two are needed of all rows before any is written.
    fields: [GEOMETRY, ROW, ...fields.map(asRead)],
    keys: keys.count,
  };
  const renumbers = to.firstRow !== undefined;
  // An append, a compaction and a join's temporary blocks all keep the types that they were given.
  const storing = renumbers && !to.like;
  const params = { shuffle, fields, storing, partitioning: run.share(to.partitioning) };
  const inference = new Inference(fields, storing);
  const spills: Spill[] = [];
  const firstRows: number[] = [];
  let rows = 0;
  let extent: Box | null = null;
  const listener = (output: Scattered): void => {
    inference.merge(output.evidence);
    spills.push(...output.spills);
    firstRows.push((to.firstRow ?? 0) + rows);
    rows += output.rows;
    extent = union(extent, output.extent);
  };
  const rowsIn = renumbers ? numbered(source, { name: ROW.name }) : source;
  await drain(run, withStep(rowsIn, step(SCATTER, scatter, params, listener), 'reading'));

  const { schema, crs: stated } = to.like ?? { schema: inference.settle(run), crs: to.crs ?? null };
  const crs = crsOfBlocks(stated, extent);
  const numbers = renumbers ? run.share(new Float64Array(firstRows)) : undefined;
  // An overfull cell is written piece by piece, so that memory never depends on the skew of the data.
  const groups = (await gather(run, shuffle, spills)).flatMap((group) =>
    piecesOf(group, Math.max(32 * MB, blockBytes * 1.25)),
  );
  const design = { schema, crs, pages: to.pages, blockBytes, blockRows, time };
  const common = { ...design, shuffle, staging: to.scratch, firstRows: numbers };
  const cells = groups.map((group): CellRows => ({ group, ...keys.blockOf(group.key) }));
  const inputs = bundled(cells).map((some): CellInput => ({ ...common, cells: some }));
  const weigh = (input: CellInput): number => sum(input.cells.map(({ group }) => sum(group.sizes)));
  for await (const blocks of run.outputs({ name: 'writing', code: WRITE_CELLS, inputs, weigh })) {
    for (const block of blocks) to.add(block);
  }
  // How the source was read is no part of a dataset's schema.
  return { schema: schema.map(({ spelling: _spelling, unitChosen: _unitChosen, ...field }) => field), rows };
}
