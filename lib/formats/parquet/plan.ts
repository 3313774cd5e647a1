// Files into one table: their columns are matched by name, and each row group is a split, or a few if it is large.

import { GeoshardError, quoted } from '../../base/errors.js';
import { MB } from '../../base/limits.js';
import type { ColumnStatistics } from '../../dataset/statistics.js';
import { type Crs, crsName, parseCrs, sameCrs } from '../../geometry/crs.js';
import { isUrl } from '../../storage/paths.js';
import { type Field, type Kind, TEXT } from '../../table/schema.js';
import { withTypes } from '../column-options.js';
import type { InputFile, Plan, PlanContext, ReadOptions, Split } from '../input-format.js';
import { extentOfSplits } from '../table.js';
import { sridOf } from '../text/geometry-cell.js';
import { type Detection, detect } from './detect.js';
import { type FilePlan, planFile } from './file-plan.js';
import { explained, type Footer, readFooter } from './footer.js';
import { declaredGeometries } from './geo-metadata.js';
import { geoArrowType } from './geometry.js';
import { annotationOf, isFlat, type Node } from './nodes.js';
import type { Chunk } from './pages.js';
import { kindOfPartition, partitionsOf } from './partitions.js';
import { isStoredAs, kindOfColumn } from './types.js';

/** How a file stores the table's columns. Most files of a folder share one. */
export interface Shape {
  /** In the plan's order. The attributes that come from the names of folders follow them. */
  attributes: Node[];
  geometry: Node[];
  /** If the file declares one. */
  encoding?: string;
}

export interface Settings {
  shapes: Shape[];
  /** The one SRID that an undeclared geometry may name. */
  srid: number;
  /** The row's own geometry is a column like the others, which is read only if it is wanted. */
  everyGeometry?: boolean;
}

export interface GroupSplit extends Split {
  shape: number;
  /** How many rows the row group stores, good or bad, and the range of them that this split has. */
  stored: number;
  from: number;
  to: number;
  fullBytes: number;
  chunks: Chunk[];
  partitions: (string | null)[];
}

async function naming<T>({ label }: InputFile, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    throw explained(error, label);
  }
}

/** A GeoArrow column that is not the row's geometry is read as WKT, and not as the nested value that it is stored as. */
function markGeoArrow(footer: Footer): Footer {
  for (const { column, encoding } of declaredGeometries(footer)) {
    if (geoArrowType(encoding) > 0) column.geoArrow = geoArrowType(encoding);
  }
  return footer;
}

/** Detects from the first file that has rows to go by. */
async function planFiles(files: InputFile[], context: PlanContext): Promise<[FilePlan[], Detection]> {
  const footerOf = (file: InputFile): Promise<Footer> => naming(file, async () => markGeoArrow(await readFooter(file)));
  let model = await footerOf(files[0]);
  for (let i = 1; i < files.length && !(model.num_rows > 0); i++) model = await footerOf(files[i]);
  const detection = await naming(model.file, () => detect(model, context));
  const plans: FilePlan[] = [];
  for (const file of files) {
    await context.breathe();
    const footer = file === model.file ? model : await footerOf(file);
    plans.push(await naming(file, async () => planFile(footer, detection, model.file.label, context)));
  }
  return [plans, detection];
}

function differ(one: FilePlan, has: string, other: FilePlan, hasInstead: string, cure = ''): GeoshardError {
  const remedy = `Read them separately, or choose files that agree with a glob.${cure}`;
  return new GeoshardError('input', `${one.label} has ${has} but ${other.label} has ${hasInstead}. ${remedy}`);
}

/** Where a file has each of the first file's attributes. A name that is repeated is matched in order. */
function positionsIn(plan: FilePlan, first: FilePlan): number[] {
  const left: (string | undefined)[] = plan.attributes.map(({ name }) => name);
  const positions = first.attributes.map(({ name }) => {
    const position = left.indexOf(name);
    if (position < 0) throw differ(first, `a column ${quoted(name)}`, plan, 'none');
    left[position] = undefined;
    return position;
  });
  const extra = left.find((name) => name !== undefined);
  if (extra !== undefined) throw differ(plan, `a column ${quoted(extra)}`, first, 'none');
  return positions;
}

function describe({ type, precision, scale, nanoseconds, local, crs }: Kind): string {
  if (crs) return `${type} in ${crsName(crs)}`;
  if (type === 'decimal') return `decimal(${precision},${scale})`;
  return `${local ? 'local ' : ''}${type}${nanoseconds ? ' in nanoseconds' : ''}`;
}

/** The type that `--types` gives a column, if any. */
function askedType(name: string, { types }: ReadOptions): Kind['type'] | undefined {
  return withTypes([{ name, ...TEXT, untyped: true }], types).find(({ untyped }) => !untyped)?.type;
}

/** The kind that holds the values of both, if there is one. */
function widened(a: Kind, b: Kind): Kind | undefined {
  if (describe(a) === describe(b)) return a;
  if (a.type === 'timestamp' && b.type === 'timestamp' && a.local === b.local) return { ...a, nanoseconds: true };
  if (![a, b].every(({ type }) => /^(integer|double|decimal)$/.test(type))) return undefined;
  if (a.type === 'double' || b.type === 'double') return { type: 'double' };
  // An integer has up to 19 digits.
  const whole = Math.max(...[a, b].map(({ precision = 19, scale = 0 }) => precision - scale));
  const scale = Math.max(a.scale ?? 0, b.scale ?? 0);
  return { type: 'decimal', precision: Math.min(38, whole + scale), scale };
}

/**
 * Arrow gives a column of only nulls a type of its own, which agrees with any. Parts that cannot agree are read as text
 * if the user has asked for a type.
 */
function fieldOf(plans: FilePlan[], columns: Node[], asked: Kind['type'] | undefined): Field {
  const { name } = columns[0];
  const kinds = columns.map((column) => (annotationOf(column) === 'NULL' ? undefined : kindOfColumn(column)));
  const first = kinds.findIndex(Boolean);
  const model = kinds[first] ?? TEXT;
  let kind = model;
  for (const [i, other] of kinds.entries()) {
    if (!other || describe(other) === describe(kind)) continue;
    const wider = asked ? TEXT : widened(kind, other);
    const cure = ` --types ${name}:text reads both.`;
    if (!wider)
      throw differ(plans[first], `${quoted(name)} as ${describe(model)}`, plans[i], `it as ${describe(other)}`, cure);
    kind = wider;
  }
  return { name, ...kind };
}

function sharedCrs(plans: FilePlan[]): Crs | null {
  const [first] = plans;
  const named = ({ crs }: FilePlan): string => (crs ? `the CRS ${crsName(crs)}` : 'no known CRS');
  const odd = plans.find(({ crs }) => (crs && first.crs ? !sameCrs(crs, first.crs) : crs !== first.crs));
  if (odd) throw differ(first, named(first), odd, named(odd));
  // No CRS means lon/lat, but writers also leave it out when they do not know it.
  const unnamed = plans.every(({ declared }) => declared && declared.crs === undefined);
  return unnamed && plans.some(({ declared }) => declared?.beyondDegrees) ? null : first.crs;
}

function warnIfSwapped([lon, lat]: string[], splits: Split[], label: string, context: PlanContext): void {
  const extent = /^l(on|ng)/i.test(lon) && /^lat/i.test(lat) ? extentOfSplits(splits) : null;
  if (!extent) return;
  const [lons, lats] = [0, 1].map((axis) => Math.max(-extent[axis], extent[axis + 2]));
  if (lons > 90 || lats <= 90.001 || lats > 180.001) return;
  const finding = `${quoted(lat)} goes beyond 90 and ${quoted(lon)} does not, so they look swapped`;
  context.warn(`In ${label}, ${finding}. If they are, give --xy ${lat},${lon}.`);
}

/** `order` has the file's position for each attribute, or -1 where its statistics are of another type than the table's. */
function splitsOf(plan: FilePlan, order: number[], shape: number, keys: string[], skips: boolean): GroupSplit[] {
  const values = partitionsOf(plan.label);
  const partitions = keys.map((key) => values.get(key) ?? null);
  let next = 1;
  return plan.groups.map(({ rows, fullBytes, chunks, mbr, statistics }) => {
    const line = next;
    next += rows;
    const bytes = chunks.reduce((sum, [start, end]) => sum + end - start, 0);
    const split = { file: plan.path, label: plan.label, bytes, line, mbr };
    const constants = partitions.map((value): ColumnStatistics => [value, value, value === null ? rows : 0]);
    // How many rows are left once the bad ones are skipped is not known until they have been read.
    const counts = skips ? {} : { rows, statistics: [...order.map((i) => statistics[i] ?? null), ...constants] };
    return { ...split, ...counts, shape, stored: rows, from: 0, to: rows, fullBytes, chunks, partitions };
  });
}

/** A table with fewer row groups than this would leave threads idle. */
const ENOUGH_SPLITS = 8;
const PART_BYTES = 8 * MB;
/** Arrow's writers end a large page after a multiple of so many rows. One that lies in two splits is decoded twice. */
const PAGE_STEP = 1024;

/** A large row group as several splits. Each must walk the headers of the pages before its own, so they are kept few. */
function inParts(group: GroupSplit, most: number, splitBytes: number): GroupSplit[] {
  const { stored, bytes, line = 1 } = group;
  const parts = Math.floor(Math.min(most, bytes / splitBytes, stored / 2));
  if (parts < 2) return [group];
  const step = stored / parts >= 2 * PAGE_STEP ? PAGE_STEP : 1;
  return Array.from({ length: parts }, (_, i) => {
    const [from, to] = [i, i + 1].map((edge) =>
      edge === parts ? stored : Math.round((stored * edge) / parts / step) * step,
    );
    // Of the nulls in a part, all that is known is whether there may be none, some or only those.
    const statistics = group.statistics?.map(
      (it): ColumnStatistics | null => it && [it[0], it[1], it[2] >= stored ? to - from : Math.min(1, it[2])],
    );
    const counts = group.rows === undefined ? {} : { rows: to - from, statistics };
    return { ...group, ...counts, from, to, line: line + from, bytes: Math.ceil((bytes * (to - from)) / stored) };
  });
}

export async function planParquet(files: InputFile[], context: PlanContext): Promise<Plan<GroupSplit, Settings>> {
  const { options } = context;
  const [plans, { names, srid, noGeometry }] = await planFiles(files, context);
  const [first] = plans;
  const orders = plans.map((plan) => positionsIn(plan, first));
  const columnsAt = (at: number): Node[] => plans.map(({ attributes }, i) => attributes[orders[i][at]]);
  const fields = first.attributes.map(({ name }, at) => fieldOf(plans, columnsAt(at), askedType(name, options)));
  const keys = [...new Set(plans.flatMap(({ label }) => [...partitionsOf(label).keys()]))].filter(
    (key) => !fields.some(({ name }) => name === key),
  );
  const shapes = new Map<string, number>();
  const splits = plans.flatMap((plan, i) => {
    const attributes = orders[i].map((position) => plan.attributes[position]);
    const shape = JSON.stringify({ attributes, geometry: plan.geometry, encoding: plan.declared?.encoding });
    if (!shapes.has(shape)) shapes.set(shape, shapes.size);
    const order = orders[i].map((position, at) => (isStoredAs(attributes[at], fields[at]) ? position : -1));
    return splitsOf(plan, order, shapes.get(shape) as number, keys, options.onError === 'skip');
  });
  const folders = keys.map((name, i): Field => {
    const values = splits.map(({ partitions }) => partitions[i]);
    return { name, ...(askedType(name, options) === 'text' ? TEXT : kindOfPartition(name, values)) };
  });
  const encoding = first.declared?.encoding;
  if (names.length === 2) warnIfSwapped(names, splits, first.label, context);
  const given = options.crs ? parseCrs(options.crs) : null;
  const divisible = plans.every((it) => !isUrl(it.path) && [...it.attributes, ...it.geometry].every(isFlat));
  const most = divisible ? ENOUGH_SPLITS / splits.length : 1;
  // The last of several is halved even if it is smaller, so that one thread is not left alone with it.
  const cut = (group: GroupSplit, i: number): GroupSplit[] =>
    divisible && i > 0 && i === splits.length - 1
      ? inParts(group, Math.max(2, most), options.splitSize ?? PART_BYTES / 4)
      : inParts(group, most, options.splitSize ?? PART_BYTES);
  return {
    fields: [...fields, ...folders],
    crs: sharedCrs(plans),
    noGeometry,
    geometryName: names.length === 1 ? names[0] : undefined,
    splits: splits.flatMap(cut),
    settings: {
      shapes: [...shapes.keys()].map((shape) => JSON.parse(shape)),
      srid: srid ?? sridOf(given),
      everyGeometry: options.everyGeometry,
    },
    detected: { geometry: names, ...(encoding && { encoding }), rowGroups: splits.length },
  };
}
