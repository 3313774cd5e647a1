// What a map is made from: blocks with R-trees, in lon/lat. A dataset in lon/lat is that already. Any other rows are
// copied into temporary blocks, where they keep their `_row`.

import { GeoshardError } from '../base/errors.js';
import type { Run } from '../engine/run.js';
import { stagedTable } from '../exec/partition/temporary-blocks.js';
import type { ReadOptions } from '../formats/input-format.js';
import { inCrs, knownExtent, type Table } from '../formats/table.js';
import { type Box, holds } from '../geometry/box.js';
import { LON_LAT, runsTo360, sameCrs } from '../geometry/crs.js';
import { isFiltered } from '../plan/plan.js';
import { nameOf, parentOf } from '../storage/paths.js';
import type { Scratch } from '../storage/scratch.js';
import { ROW } from '../table/schema.js';
import { rowsToStore } from './index/write.js';
import { crsOfView } from './measure.js';
import { idle } from './options.js';
import { type SourceLike, sideOf } from './source.js';
import { typed, type View, viewOfTable } from './view.js';

/** Published boundaries often overhang by a rounding error. */
const GLOBE: Box = [-180.01, -90.01, 180.01, 90.01];
/** Shapes that run on past 180°, and rows with their axes swapped, are worth seeing too. */
const PERHAPS_DEGREES: Box = [-540, -180, 540, 180];

/** The last segment of a source's path, without its extension; for a glob, its folder. */
export function layerNameOf(path: string): string {
  const name = nameOf(path).replace(/(?<=.)(\.[^.]*)??(\.gz)?$/i, '');
  if (/[*?[{]/.test(name)) return layerNameOf(parentOf(path));
  return /^[.-]*$/.test(name) ? 'layer' : name;
}

/** A source's rows, reprojected to lon/lat if they name another CRS. Whether the options are of use is not checked. */
export async function lonLatRowsOf(run: Run, source: SourceLike, given: ReadOptions): Promise<View> {
  if (given.toCrs !== undefined) run.warn(idle('toCrs', 'a map is made from lon/lat'));
  const options = { ...given, toCrs: undefined };
  const view = await sideOf(run, source, options);
  const crs = crsOfView(view);
  if (!crs || sameCrs(crs, LON_LAT)) return view;
  if (view.plan.node === 'scan') return viewOfTable(inCrs(view.plan.table, LON_LAT.id));
  return sideOf(run, source, { ...options, toCrs: LON_LAT.id });
}

async function copied(run: Run, given: View, scratch: Scratch): Promise<Table> {
  // To number all of a file's rows as they are stored gives them the same numbers, with no pass to count them.
  const keepsRows = given.plan.node !== 'scan' || given.table?.dataset !== undefined || isFiltered(given.plan);
  const rows = { ...given, columns: given.columns.filter((name) => name !== ROW.name) };
  const view = keepsRows ? await typed(run, rows) : rows;
  const [pipeline, fields] = await rowsToStore(run, view, ...(keepsRows ? [ROW] : []));
  const staged = await stagedTable(run, pipeline, fields, {
    scratch,
    pages: 'snappy',
    firstRow: keepsRows ? undefined : 0,
  });
  return { ...staged, name: view.name, crs: crsOfView(view), geometryName: view.table?.geometryName };
}

/** The rows must be in lon/lat, or name no CRS. */
export async function blocksOf(run: Run, view: View, scratch: () => Promise<Scratch>): Promise<Table> {
  const { plan, name } = view;
  const isIndexed = plan.node === 'scan' && !plan.filter && plan.table.dataset && plan.table.surveyed;
  const table = isIndexed ? plan.table : await copied(run, view, await scratch());
  const extent = knownExtent(table);
  if (!extent || holds(GLOBE, extent)) return table;
  const finding = `The extent of ${name}, ${extent}, goes beyond lon/lat`;
  if (!table.crs && !holds(PERHAPS_DEGREES, extent))
    throw new GeoshardError('input', `${finding}, so it has no place on a map. Name its CRS with --crs.`);
  const remedy = runsTo360(extent) ? ' Give --wrap-longitudes to move it into place.' : '';
  run.warn(`${finding}. What lies beyond is drawn on the map's edge.${remedy}`);
  return table;
}

/** Around the rows, and within the globe. */
export function boundsOf(table: Table): Box | undefined {
  return knownExtent(table)?.map((side, i) => Math.max(i & 1 ? -90 : -180, Math.min(i & 1 ? 90 : 180, side))) as Box;
}
