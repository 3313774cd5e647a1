// One vector tile of some rows in lon/lat. It holds the rows, each with its `_row` as its id, unless they are too many or
// too large: then it holds their density. The server makes tiles one by one, and pyramid.ts a whole tree of them at once.
import { type Bytes, ByteWriter, NO_BYTES } from '../base/bytes.js';
import { MB } from '../base/limits.js';
import type { Run } from '../engine/run.js';
import { compile } from '../exec/execute.js';
import { batchesOf } from '../exec/rows.js';
import { condition } from '../expr/expr.js';
import type { Table } from '../formats/table.js';
import { columnOf, filter, isFiltered, type Plan, select } from '../plan/plan.js';
import type { Batch } from '../table/batch.js';
import { pack, unpack } from '../table/records.js';
import { type Field, GEOMETRY, ROW } from '../table/schema.js';
import { Census, Density } from './density.js';
import { clipped, drawn, type Figure, figuresOf } from './figures.js';
import { type Tile, windowOf } from './grid.js';
import { TileWriter } from './mvt.js';

/** Plain JSON. */
export interface Tileset {
  /** Of the layer. */
  name: string;
  /** Blocks in lon/lat, and a plan of their rows, or of some. */
  table: Table;
  plan: Plan;
  /** The attributes that features have. */
  fields: Field[];
}

/** More than this is too much for a tile. */
export const [MOST_ROWS, MOST_BYTES] = [10_000, 500_000];
/** Nor is a tile made of rows that take more than this as they are stored. */
const MOST_READ_BYTES = 128 * MB;
/** In units, of which a pixel has 8. The last zoom is also shown enlarged, so it keeps more. */
const [TOLERANCE, LAST_TOLERANCE] = [2, 0.5];

function rowsNear(run: Run, { plan }: Tileset, tile: Tile, fields: Field[]): AsyncIterable<Batch> {
  const near = filter(plan, condition('mbr_meets', [columnOf(plan, GEOMETRY.name)], { windows: [windowOf(tile)] }));
  return batchesOf(run, compile(run, select(near, fields)), fields);
}

/** The rows of a tile, in memory. They can be made into that tile, and into any under it. */
export class TileRows {
  private constructor(
    private readonly name: string,
    private readonly writer: TileWriter,
    readonly figures: Figure[],
  ) {}

  /** Undefined if they are too many for a tile, unless `all` are wanted. */
  static async read(run: Run, tileset: Tileset, tile: Tile, all: boolean): Promise<TileRows | undefined> {
    const fields = [...new Map([GEOMETRY, ROW, ...tileset.fields].map((field) => [field.name, field])).values()];
    const out = new ByteWriter();
    let count = 0;
    for await (const batch of rowsNear(run, tileset, tile, fields)) {
      pack(batch, fields, out);
      count += batch.length;
      // Some of them lie only in the buffer, or only their MBRs reach the tile.
      if (!all && (count > 2 * MOST_ROWS || out.length > MOST_READ_BYTES)) return undefined;
    }
    const rows = unpack(out.written(), count, fields);
    const writer = new TileWriter(tileset.name, rows, tileset.fields, rows.column(ROW.name));
    return new TileRows(tileset.name, writer, clipped(figuresOf(rows.column(GEOMETRY.name)), tile));
  }

  /** The figures must have been clipped to the tile. Undefined if they are too much for it, unless it is of the last zoom. */
  features(figures: readonly Figure[], tile: Tile, isLast: boolean): Bytes | undefined {
    const { writer } = this;
    if (figures.length === 0) return NO_BYTES;
    if (!isLast && figures.length > MOST_ROWS) return undefined;
    writer.begin();
    for (const figure of figures) {
      writer.add(figure.row, figure.type, drawn(figure, tile, isLast ? LAST_TOLERANCE : TOLERANCE));
      // The tile's own header takes a few bytes more.
      if (!isLast && writer.bytes > MOST_BYTES - 8) return undefined;
    }
    return writer.end();
  }

  cells(figures: readonly Figure[], tile: Tile): Bytes {
    const density = new Density(tile);
    for (const { anchor } of figures) if (anchor) density.add(anchor[0], anchor[1]);
    return density.encode(this.name);
  }
}

/** Empty if no row is there. The bytes are valid until the next tile is made. */
export async function tileOf(run: Run, tileset: Tileset, tile: Tile, onlyCells = false): Promise<Bytes> {
  const census = isFiltered(tileset.plan) ? undefined : await Census.of(run, tileset.table, tile);
  const isCrowded = onlyCells || (census !== undefined && census.least > MOST_ROWS);
  const rows = isCrowded ? undefined : await TileRows.read(run, tileset, tile, false);
  if (rows) return rows.features(rows.figures, tile, false) ?? rows.cells(rows.figures, tile);
  if (census) return (await census.density(run)).encode(tileset.name);
  const density = new Density(tile);
  for await (const batch of rowsNear(run, tileset, tile, [GEOMETRY])) density.addRows(batch.column(GEOMETRY.name));
  return density.encode(tileset.name);
}
