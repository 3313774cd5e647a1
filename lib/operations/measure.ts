// What a source's coordinates mean: whether they are lon/lat, whether they can be compared with another's, and how
// distances between them are measured.

import { checkWhole, GeoshardError, oneOf, quoted } from '../base/errors.js';
import type { Run } from '../engine/run.js';
import { survey } from '../exec/scan.js';
import { condition } from '../expr/expr.js';
import { knownExtent, surveys } from '../formats/table.js';
import { type Box, boxAt } from '../geometry/box.js';
import {
  type Crs,
  crsName,
  fitsLonLat,
  isGeographic,
  isWebMercator,
  LON_LAT,
  metresPerUnit,
  runsTo360,
  sameCrs,
} from '../geometry/crs.js';
import type { MetricSpec } from '../geometry/metric.js';
import { PREDICATES, type Predicate, type Relation } from '../geometry/relation.js';
import { columnOf, filter, mapScans, scansOf } from '../plan/plan.js';
import type { Batch } from '../table/batch.js';
import { GEOMETRY, ROW } from '../table/schema.js';
import { firstRowOf, geometryOf, type View } from './view.js';

export interface DistanceOptions {
  /** The greatest distance that counts, such as `500m`, `5km` or `3mi`; with `planar`, a bare number. */
  distance?: string | number;
  /** Measure in the coordinates' own units, not in metres. */
  planar?: boolean;
}

export interface RelationOptions extends DistanceOptions {
  /** As OGC defines it, with no tolerance. Default: `intersects`. */
  predicate?: Predicate;
}

export const crsOfView = (view: View): Crs | null => geometryOf(view).crs ?? null;

const UNITS: Record<string, number> = { m: 1, km: 1000, mi: 1609.344, ft: 0.3048, nmi: 1852 };

/** In metres, or with `planar` in coordinate units; undefined if there is no limit. */
export function parseDistance({ distance, planar }: DistanceOptions): number | undefined {
  if (distance === undefined) return undefined;
  const [, number, unit] = /^((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) ?([a-z]*)$/.exec(String(distance).toLowerCase()) ?? [];
  const factor = planar ? unit === '' && 1 : Object.hasOwn(UNITS, unit) && UNITS[unit];
  // Rounded, so that 1.1km is the 1100 m that it says.
  const value = factor === 1 ? Number(number) : Number((Number(number) * Number(factor)).toPrecision(15));
  if (factor && Number.isFinite(value)) return value;
  const rule = planar
    ? 'With --planar, a distance is a bare number of coordinate units'
    : `A distance needs a unit (${Object.keys(UNITS).join(', ')}), as in 500m, or else --planar`;
  throw new GeoshardError('usage', `${rule}; ${quoted(String(distance))} will not do.`);
}

export function checkPoint(point: readonly number[], metric: MetricSpec): void {
  const [x, y] = point;
  if (point.length !== 2 || !point.every(Number.isFinite))
    throw new GeoshardError('usage', 'A point is two numbers: x,y.');
  if (metric !== 'sphere' || fitsLonLat([x, y, x, y])) return;
  throw new GeoshardError('usage', `${x},${y} is not a longitude and a latitude, in that order.`);
}

/** Names the first row of a batch that cannot be lon/lat. */
export function strayRowOf(batch: Batch, numbered = true): string | undefined {
  for (let row = 0; row < batch.length; row++) {
    const box = boxAt(batch.boxes, row);
    if (Number.isNaN(box[0]) || fitsLonLat(box)) continue;
    return `${numbered ? `_row ${batch.column(ROW.name).text(row)}` : 'geometry'}, ${quoted(batch.column(GEOMETRY.name).text(row) ?? '')},`;
  }
  return undefined;
}

const [FAR, EAST, NORTH] = [Number.MAX_VALUE, 180 + 2 ** -45, 90 + 2 ** -46];
/** Everything that is not lon/lat. Those two are the doubles next to 180 and 90. */
const BEYOND: Box[] = [
  [EAST, -FAR, FAR, FAR],
  [-FAR, -FAR, -EAST, FAR],
  [-FAR, NORTH, FAR, FAR],
  [-FAR, -FAR, FAR, -NORTH],
];

/** Looks for such a row. A raw file is surveyed for it, which an open source then remembers. */
async function findStrayRow(run: Run, view: View): Promise<string | undefined> {
  const { table } = view;
  const surveyed = table && (await survey(run, table));
  if (surveyed && fitsLonLat(knownExtent(surveyed) ?? null)) return undefined;
  const strays = filter(view.plan, condition('mbr_meets', [columnOf(view.plan, GEOMETRY.name)], { windows: BEYOND }));
  const first = await firstRowOf(run, strays, table ? [GEOMETRY, ROW] : [GEOMETRY]);
  return first && strayRowOf(first, table !== undefined);
}

/** Data that names no CRS counts as lon/lat if all of it fits. */
export async function isLonLat(run: Run, view: View): Promise<boolean> {
  const crs = crsOfView(view);
  return crs ? isGeographic(crs) : (await findStrayRow(run, view)) === undefined;
}

export function notLonLat(name: string, stray: string): GeoshardError {
  const remedy =
    'Name its CRS with --crs, measure in its own units with --planar, or give --wrap-longitudes if it runs to 360.';
  return new GeoshardError(
    'input',
    `${name} names no CRS, and its ${stray} is not lon/lat, so metres mean nothing. ${remedy}`,
  );
}

/** How to measure metres in a CRS. */
export function metricOfCrs(crs: Crs, warn: (message: string) => void): MetricSpec {
  if (isGeographic(crs)) return 'sphere';
  if (isWebMercator(crs))
    warn("Web Mercator's metres are true only at the equator. For true ones, give --to-crs EPSG:4326.");
  const unit = metresPerUnit(crs);
  if (unit) return unit;
  const remedy = 'Convert it with --to-crs, or measure in its own units with --planar.';
  throw new GeoshardError(
    'unsupported',
    `The unit of ${crsName(crs)} is not known to be a length or a degree. ${remedy}`,
  );
}

/** How to measure between the rows of sources whose CRSs agree. */
async function metricFor(run: Run, views: readonly View[], { planar }: DistanceOptions): Promise<MetricSpec> {
  if (planar) return 1;
  for (const view of views) {
    const stray = crsOfView(view) ? undefined : await findStrayRow(run, view);
    if (stray) throw notLonLat(view.name, stray);
  }
  const crs = views.map(crsOfView).find(Boolean);
  return crs ? metricOfCrs(crs, (message) => run.warn(message)) : 'sphere';
}

/** Checks the options at once, and gives a function that completes the relation when the sources are open. */
export function relationOf(
  options: RelationOptions,
  nearest?: number,
): (run: Run, ...views: View[]) => Promise<Relation> {
  const predicate = oneOf('predicate', options.predicate ?? 'intersects', PREDICATES);
  const within = parseDistance(options);
  const measures = within !== undefined || nearest !== undefined;
  checkWhole('The number of nearest rows', nearest, 1);
  if (measures && options.predicate !== undefined) {
    throw new GeoshardError('usage', '--predicate does not go with --distance or --nearest.');
  }
  return async (run, ...views) =>
    measures ? { predicate, within, nearest, metric: await metricFor(run, views, options) } : { predicate };
}

/** Around the rows, if that is known without reading them. */
function extentOfView({ table }: View): Box | null | undefined {
  return table && knownExtent(surveys.get(table) ?? table);
}

/**
 * The rows are about to meet longitudes from ±180, so they get a warning if their own run to 360. If their extent is not
 * known, the scan looks while it reads them.
 */
export function expectLonLat(run: Run, view: View): View {
  const [crs, extent] = [crsOfView(view), extentOfView(view)];
  const [scan, ...others] = scansOf(view.plan);
  if (!scan || others.length > 0 || scan.table.reading.reprojection?.wrap) return view;
  if ((extent !== undefined && !runsTo360(extent)) || (crs && !isGeographic(crs))) return view;
  const finding = `${scan.table.name} seems to have longitudes from 0 to 360, and those above 180 match no negative ones`;
  const warningOf360 = `${finding}. Read it with --wrap-longitudes to move them to ±180.`;
  const known = extent ?? knownExtent(surveys.get(scan.table) ?? scan.table);
  if (known === undefined) return { ...view, plan: mapScans(view.plan, () => ({ ...scan, warningOf360 })) };
  if (runsTo360(known)) run.warn(warningOf360);
  return view;
}

/** Refuses two sources whose coordinates cannot be compared, and warns where that is in doubt. */
export function comparable(run: Run, ...views: [View, View]): View[] {
  const crss = views.map(crsOfView);
  const [a, b] = crss;
  if (!(a && b ? sameCrs(a, b) : crss.every((crs) => !crs || isGeographic(crs)))) {
    const [one, other] = crss.map((crs, i) => `${views[i].name} ${crs ? `is in ${crsName(crs)}` : 'names no CRS'}`);
    const remedy = a && b ? 'Bring them into one CRS' : 'Name a missing CRS with --crs, or reproject';
    throw new GeoshardError('input', `${one}, but ${other}. ${remedy} with --to-crs.`);
  }
  return views.map((view, i) => {
    const [other, theirs] = [views[1 - i], crss[1 - i]];
    if (!crss[i] && theirs && !sameCrs(theirs, LON_LAT)) {
      const finding = `${view.name} names no CRS, and is taken to be in ${crsName(theirs)} like ${other.name}`;
      run.warn(`${finding}. If it is in WGS 84, give --to-crs EPSG:4326; if not, name its CRS with --crs.`);
    }
    const same = view.table !== undefined && view.table === other.table;
    return !same && fitsLonLat(extentOfView(other) ?? null) ? expectLonLat(run, view) : view;
  });
}
