// What a crowded tile shows in place of its rows: squares, each with the number of rows whose first vertex is in it.
//
// Rows that no filter has to test are counted from the R-trees, which tell how many lie in each leaf's box. Only the leaves
// that cross the tile's edge are read, so that its total is exact, and those so wide that their rows could be anywhere.
import { type Bytes, NO_BYTES } from '../base/bytes.js';
import { IntList } from '../base/integers.js';
import { once } from '../base/memory.js';
import type { Selection } from '../dataset/block-reader.js';
import type { Run } from '../engine/run.js';
import { readSplit } from '../formats/read-split.js';
import type { NumberedSplit, Table } from '../formats/table.js';
import { type Box, boxAt, meets, meetsAt } from '../geometry/box.js';
import type { RTree } from '../geometry/rtree.js';
import { eachPath, POLYGON } from '../geometry/wkb.js';
import { Batch } from '../table/batch.js';
import { type Column, NULL, numberColumn } from '../table/column.js';
import { type Field, GEOMETRY } from '../table/schema.js';
import { BUFFER, boxOfTile, EXTENT, type Tile, worldBox, worldX, worldY } from './grid.js';
import { TileWriter } from './mvt.js';

/** Cells along a tile's side. */
const ACROSS = 128;
const COUNT: Field = { name: 'count', type: 'integer' };
/** These bound the work for a tile. With fewer rows than the first, every count is exact. */
const [EXACT_ROWS, MOST_READ_LEAVES, MOST_OPENED_BLOCKS] = [200_000, 256, 256];

export class Density {
  private readonly counts = new Float64Array(ACROSS * ACROSS);
  /** Cells to the world's side. */
  readonly scale: number;

  constructor(private readonly tile: Tile) {
    this.scale = 2 ** tile.z * ACROSS;
  }

  /** At a place in the world's square, which need not be in the tile. */
  add(x: number, y: number, rows = 1): void {
    const across = Math.floor(x * this.scale) - this.tile.x * ACROSS;
    const down = Math.floor(y * this.scale) - this.tile.y * ACROSS;
    if (across >= 0 && across < ACROSS && down >= 0 && down < ACROSS) this.counts[down * ACROSS + across] += rows;
  }

  addRows({ view, starts, sizes }: Column): void {
    let isFirst = true;
    const visit = (at: number): void => {
      if (isFirst) this.add(worldX(view.getFloat64(at, true)), worldY(view.getFloat64(at + 8, true)));
      isFirst = false;
    };
    for (let row = 0; row < starts.length; row++, isFirst = true)
      if (sizes[row] !== NULL) eachPath(view, starts[row], visit);
  }

  /** Shares rows out evenly over a box, at points that step by the plastic number's inverse powers and so form no pattern. */
  spread(boxes: Float64Array, i: number, rows: number): void {
    const width = boxes[i * 4 + 2] - boxes[i * 4];
    const height = boxes[i * 4 + 3] - boxes[i * 4 + 1];
    const points = Math.min(rows, Math.floor((1 + 2 * width * this.scale) * (1 + 2 * height * this.scale)));
    for (let k = 0, given = 0; k < points; k++) {
      const share = Math.floor((rows * (k + 1)) / points) - given;
      const [u, v] = [(i + k) * 0.7548776662, (i + k) * 0.569840291];
      this.add(boxes[i * 4] + width * (u - Math.floor(u)), boxes[i * 4 + 1] + height * (v - Math.floor(v)), share);
      given += share;
    }
  }

  /** Its features have no ids, which tells them from rows. */
  encode(name: string): Bytes {
    const { counts } = this;
    if (!counts.some(Boolean)) return NO_BYTES;
    const writer = new TileWriter(name, Batch.of(counts.length, [COUNT], [numberColumn('integer', counts)]), [COUNT]);
    const size = EXTENT / ACROSS;
    writer.begin();
    for (let cell = 0; cell < counts.length; cell++) {
      if (counts[cell] === 0) continue;
      const [x, y] = [(cell % ACROSS) * size, Math.floor(cell / ACROSS) * size];
      writer.add(cell, POLYGON, [[x, y, x + size, y, x + size, y + size, x, y + size, x, y]]);
    }
    return writer.end();
  }
}

/** The leaves of a block by their numbers: their boxes in the world's square, and where their rows start. */
interface Leaves {
  split: NumberedSplit;
  boxes: Float64Array;
  starts: ArrayLike<number>;
  /** If not, the whole block stands as one leaf. */
  opened: boolean;
}

const leafBoxesOf = once(({ boxes, indices, items }: RTree): Float64Array => {
  const moved = new Float64Array(items * 4);
  for (let node = 0; node < items; node++) moved.set(worldBox(boxAt(boxes, node)), indices[node] * 4);
  return moved;
});

async function* picked(run: Run, table: Table, split: NumberedSplit, pick: Selection['pick']): AsyncGenerator<Batch> {
  const log = { bytesRead: 0, lines: 0, reject: () => undefined, warn: (message: string) => run.warn(message) };
  yield* readSplit(table.reading, split, { columns: [GEOMETRY.name], pick }, log);
  await run.breathe();
}

const isInside = (boxes: ArrayLike<number>, i: number, box: Box): boolean =>
  boxes[i * 4] >= box[0] && boxes[i * 4 + 1] >= box[1] && boxes[i * 4 + 2] < box[2] && boxes[i * 4 + 3] < box[3];
const spanOf = (boxes: ArrayLike<number>, i: number): number =>
  Math.max(boxes[i * 4 + 2] - boxes[i * 4], boxes[i * 4 + 3] - boxes[i * 4 + 1]);

/** What the R-trees of a table in lon/lat say of a tile. */
export class Census {
  /** At least and at most so many rows are in the tile, and they take about so many bytes. */
  least = 0;
  most = 0;
  bytes = 0;
  private readonly blocks: Leaves[] = [];

  private constructor(
    private readonly table: Table,
    private readonly tile: Tile,
  ) {}

  static async of(run: Run, table: Table, tile: Tile): Promise<Census> {
    const census = new Census(table, tile);
    const [inner, outer] = [boxOfTile(tile), boxOfTile(tile, BUFFER)];
    const reached = table.splits
      .flatMap((split) => (split.mbr ? [{ split, box: worldBox(split.mbr) }] : []))
      .filter(({ box }) => meets(box, outer))
      .sort((a, b) => spanOf(b.box, 0) - spanOf(a.box, 0));
    for (const [rank, { split, box }] of reached.entries()) {
      let leaves: Leaves = { split, boxes: Float64Array.from(box), starts: [0, split.rows ?? 0], opened: false };
      const pick = (tree: RTree, starts: Uint32Array): Int32Array => {
        leaves = { split, boxes: leafBoxesOf(tree), starts, opened: true };
        return new Int32Array(0);
      };
      if (rank < MOST_OPENED_BLOCKS || !isInside(box, 0, inner)) await picked(run, table, split, pick).next();
      census.add(leaves, inner, outer);
    }
    return census;
  }

  private add(leaves: Leaves, inner: Box, outer: Box): void {
    const { split, boxes, starts } = leaves;
    let [least, most] = [0, 0];
    for (let leaf = 0; leaf < starts.length - 1; leaf++) {
      if (meetsAt(boxes, leaf, outer)) most += starts[leaf + 1] - starts[leaf];
      if (isInside(boxes, leaf, inner)) least += starts[leaf + 1] - starts[leaf];
    }
    this.least += least;
    this.most += most;
    this.bytes += (split.bytes * most) / starts[starts.length - 1];
    this.blocks.push(leaves);
  }

  /** The leaves inside the tile that are wider than this are read. */
  private widestSpread(box: Box, cell: number): number {
    if (this.most <= EXACT_ROWS) return 0;
    const spans: number[] = [];
    for (const { boxes, opened } of this.blocks) {
      for (let leaf = 0; opened && leaf < boxes.length / 4; leaf++)
        if (spanOf(boxes, leaf) > 2 * cell && isInside(boxes, leaf, box)) spans.push(spanOf(boxes, leaf));
    }
    return (
      Float64Array.from(spans)
        .sort()
        .at(-1 - MOST_READ_LEAVES) ?? 2 * cell
    );
  }

  async density(run: Run): Promise<Density> {
    const [density, box] = [new Density(this.tile), boxOfTile(this.tile)];
    const widest = this.widestSpread(box, 1 / density.scale);
    for (const { split, boxes, starts, opened } of this.blocks) {
      const unsure = new IntList();
      for (let leaf = 0; leaf < starts.length - 1; leaf++) {
        if (!opened || (isInside(boxes, leaf, box) && spanOf(boxes, leaf) <= widest))
          density.spread(boxes, leaf, starts[leaf + 1] - starts[leaf]);
        else if (meetsAt(boxes, leaf, box)) unsure.push(leaf);
      }
      if (unsure.length === 0) continue;
      for await (const batch of picked(run, this.table, split, () => unsure.listed()))
        density.addRows(batch.column(GEOMETRY.name));
    }
    return density;
  }
}
