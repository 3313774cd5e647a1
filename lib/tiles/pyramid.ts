// All the tiles of some zooms. The driver descends from the world's tile until the R-trees promise few enough rows. A task
// reads those once, and makes the whole tree of tiles under that one, clipping each tile's figures for its children. The
// crowded tiles above are tasks too. Tasks leave their tiles in temporary files, and pmtiles.ts puts those in order.
import { host } from '#host';
import { type Bytes, ByteWriter, equalBytes, NO_BYTES } from '../base/bytes.js';
import { MB } from '../base/limits.js';
import { code } from '../base/modules.js';
import { overdue } from '../base/turns.js';
import { Run } from '../engine/run.js';
import { itself, type Shared, type TaskContext } from '../engine/task.js';
import { storageOf } from '../storage/files.js';
import { type Scratch, scratchFile } from '../storage/scratch.js';
import { Census } from './density.js';
import { clipped, type Figure } from './figures.js';
import { childrenOf, firstIdOf, idOf, type Tile, WORLD } from './grid.js';
import { TileRows, type Tileset, tileOf } from './tile.js';

export interface Zooms {
  minZoom: number;
  maxZoom: number;
}

/** Tiles of one zoom in a temporary file: their gzipped bytes, and then three doubles for each: id, repeats and size. */
export interface Stretch {
  zoom: number;
  file: string;
  start: number;
  bytes: number;
  entries: number;
  /** With their repeats. */
  tiles: number;
  /** The size of the largest, unzipped. */
  largest: number;
}

interface Cutting extends Zooms {
  tileset: Shared<Tileset>;
  scratch: Scratch;
  tile: Tile;
  /** The tiles under it are wanted too. */
  deep: boolean;
  bytes: number;
}

/** What one task holds. Few rows are held however large they are, since they would reach into every child too. */
const [TASK_ROWS, TASK_BYTES, FEW_ROWS] = [20_000, 32 * MB, 256];
/** Even a small source is cut into the tiles of this zoom, so that threads can share it. */
const LEAST_TASK_ZOOM = 2;
const FILE_BYTES = 8 * MB;

/** The tiles of one zoom that a task has made and not yet written. */
class Level {
  readonly data = new ByteWriter();
  readonly entries: number[] = [];
  tiles = 0;
  largest = 0;
  private readonly last = new ByteWriter();

  /** Returns how many bytes that added. */
  add(id: number, repeats: number, tile: Bytes): number {
    const { entries, last } = this;
    const at = entries.length - 3;
    this.tiles += repeats;
    if (
      at >= 0 &&
      entries[at] + entries[at + 1] === id &&
      tile.length === last.length &&
      equalBytes(tile, last.written())
    ) {
      entries[at + 1] += repeats;
      return 0;
    }
    const zipped = host.gzip(tile);
    this.data.append(zipped);
    this.largest = Math.max(this.largest, tile.length);
    entries.push(id, repeats, zipped.length);
    last.length = 0;
    last.append(tile);
    return zipped.length;
  }
}

async function written(levels: Level[], scratch: Scratch): Promise<Stretch[]> {
  const file = scratchFile(scratch);
  const chunks: Uint8Array[] = [];
  let end = 0;
  const stretches = levels.flatMap(({ data, entries, tiles, largest }, zoom): Stretch => {
    const start = end;
    chunks.push(data.written(), new Uint8Array(Float64Array.from(entries).buffer));
    end += data.length + entries.length * 8;
    return { zoom, file, start, bytes: data.length, entries: entries.length / 3, tiles, largest };
  });
  if (end > 0) await storageOf(file).write(file, chunks);
  return stretches;
}

export async function* cutTiles(input: Cutting, context: TaskContext): AsyncGenerator<Stretch[]> {
  const { minZoom, maxZoom, scratch } = input;
  const tileset = context.shared(input.tileset, itself);
  const levels: Level[] = [];
  let waiting = 0;
  /** The bytes stand for all the tiles of zoom `z` that are under this one. */
  const add = (tile: Tile, bytes: Bytes, z = tile.z): void => {
    if (bytes.length === 0 || z < minZoom) return;
    const repeats = 4 ** (z - tile.z);
    levels[z] ??= new Level();
    waiting += levels[z].add(firstIdOf(z) + (idOf(tile) - firstIdOf(tile.z)) * repeats, repeats, bytes);
  };
  const rows = await Run.of({ threads: 1 }, async (run) => {
    if (input.deep) return TileRows.read(run, tileset, input.tile, true);
    add(input.tile, await tileOf(run, tileset, input.tile));
  });
  const stack: [Tile, Figure[]][] = rows ? [[input.tile, rows.figures]] : [];
  for (let next = stack.pop(); next && rows; next = stack.pop()) {
    const [tile, figures] = next;
    // Inside polygons, every tile under this one is the same as it.
    const isSolid = figures.every(({ solid }) => solid);
    const bytes = tile.z < minZoom && !isSolid ? NO_BYTES : rows.features(figures, tile, tile.z === maxZoom);
    if (isSolid && bytes) for (let z = tile.z; z <= maxZoom; z++) add(tile, bytes, z);
    else {
      add(tile, bytes ?? rows.cells(figures, tile));
      for (const child of tile.z < maxZoom ? childrenOf(tile).reverse() : []) {
        const own = clipped(figures, child);
        if (own.length > 0) stack.push([child, own]);
      }
    }
    if (overdue()) await context.breathe();
    if (waiting < FILE_BYTES) continue;
    yield await written(levels.splice(0), scratch);
    waiting = 0;
  }
  yield await written(levels, scratch);
}

/** The stretches in the order of their tiles' ids. The tileset's plan must give all the rows of its table. */
export async function cutPyramid(run: Run, tileset: Tileset, zooms: Zooms): Promise<Stretch[]> {
  const common = { ...zooms, tileset: run.share(tileset), scratch: await run.scratch() };
  const inputs: Cutting[] = [];
  const descend = async (tile: Tile): Promise<void> => {
    const { most, bytes } = await Census.of(run, tileset.table, tile);
    if (most === 0) return;
    const isLarge = most > TASK_ROWS || (bytes > TASK_BYTES && most > FEW_ROWS) || tile.z < LEAST_TASK_ZOOM;
    const deep = !isLarge || tile.z === zooms.maxZoom;
    // A row costs its work again at every zoom.
    if (deep) inputs.push({ ...common, tile, deep, bytes: bytes * 8 * (zooms.maxZoom - tile.z + 1) });
    else if (tile.z >= zooms.minZoom) inputs.push({ ...common, tile, deep, bytes: Math.min(bytes, MB) });
    for (const child of deep ? [] : childrenOf(tile)) await descend(child);
  };
  await descend(WORLD);
  const stretches: Stretch[] = [];
  const stage = { name: 'tiling', code: code(import.meta.url, cutTiles), inputs, weigh: ({ bytes }: Cutting) => bytes };
  for await (const some of run.outputs(stage)) stretches.push(...some);
  return stretches.sort((a, b) => a.zoom - b.zoom);
}
