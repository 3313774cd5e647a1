import { checkWhole, GeoshardError } from '../base/errors.js';
import { formatBytes } from '../base/limits.js';
import { breathing } from '../base/turns.js';
import type { Stats } from '../engine/options.js';
import { Run } from '../engine/run.js';
import { rowsOf } from '../formats/table.js';
import { sum } from '../spill/groups.js';
import { storageOf } from '../storage/files.js';
import { GEOMETRY, namesOf } from '../table/schema.js';
import { MOST_ZOOM } from '../tiles/grid.js';
import { blocksOf, boundsOf, layerNameOf, lonLatRowsOf } from './lon-lat.js';
import { checkReadOptions, SOURCE_OPTIONS } from './options.js';
import { optionsFor, type SourceLike, type SourceOptions } from './source.js';
import { chosenColumns, filtered, viewOfTable, type WhereOptions } from './view.js';

export interface TilesOptions extends SourceOptions, WhereOptions {
  /** Default: 0. */
  minZoom?: number;
  /** At this zoom no row is missing. Default: 14. */
  maxZoom?: number;
  /** The attributes that features have. Default: all. */
  columns?: readonly string[];
}

export interface TilesSummary {
  tiles: number;
  stats: Stats;
}

/** Writes a pyramid of vector tiles as a PMTiles file, which appears whole or not at all. */
export async function tiles(source: SourceLike, file: string, tilesOptions: TilesOptions = {}): Promise<TilesSummary> {
  const options = optionsFor([source], tilesOptions, [...SOURCE_OPTIONS, 'where', 'columns', 'minZoom', 'maxZoom']);
  const { minZoom = 0, maxZoom = Math.max(14, minZoom) } = options;
  checkWhole('The least zoom', minZoom, 0);
  checkWhole('The greatest zoom', maxZoom, minZoom);
  if (maxZoom > MOST_ZOOM)
    throw new GeoshardError('usage', `The greatest zoom is at most ${MOST_ZOOM}, not ${maxZoom}.`);
  const [{ cutPyramid }, { pmtilesOf }, { describeLayer }, { MOST_BYTES }] = await Promise.all([
    import('../tiles/pyramid.js'),
    import('../tiles/pmtiles.js'),
    import('../tiles/mvt.js'),
    import('../tiles/tile.js'),
  ]);
  return Run.of(options, async (run) => {
    const all = await lonLatRowsOf(run, source, options);
    checkReadOptions([all], options, (message) => run.warn(message));
    const rows = await filtered(run, all, options.where);
    run.checkNotInput(file);
    const wanted = namesOf(chosenColumns(rows, options.columns)).filter((name) => name !== GEOMETRY.name);
    const table = await blocksOf(run, { ...rows, columns: [...wanted, GEOMETRY.name] }, () => run.scratch());
    const bounds = boundsOf(table);
    if (!bounds)
      throw new GeoshardError('input', `No row of ${rows.name} has a place, so there are no tiles to write.`);
    const view = viewOfTable(table);
    const fields = wanted.length > 0 ? chosenColumns(view, wanted) : [];
    const name = layerNameOf(rows.table ? rows.name : file);
    const stretches = await cutPyramid(run, { name, table, plan: view.plan, fields }, { minZoom, maxZoom });
    const largest = stretches.reduce((most, stretch) => Math.max(most, stretch.largest), 0);
    if (largest > MOST_BYTES) {
      const finding = `To miss no row, a tile of zoom ${maxZoom} takes ${formatBytes(largest)}, which maps will be slow to show`;
      run.warn(`${finding}. Give a greater --max-zoom, or fewer --columns.`);
    }
    const about = { name, type: 'overlay', vector_layers: [describeLayer(name, fields, minZoom, maxZoom)] };
    const chunks = pmtilesOf(stretches, { minZoom, maxZoom }, bounds, about, await run.scratch());
    await storageOf(file).replace(file, breathing(chunks, run.signal));
    run.stats.rowsOut = rowsOf(table.splits.filter(({ mbr }) => mbr));
    return { tiles: sum(stretches.map((stretch) => stretch.tiles)), stats: run.stats };
  });
}
