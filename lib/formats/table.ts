import { once } from '../base/memory.js';
import type { Code } from '../base/modules.js';
import type { Manifest } from '../dataset/manifest.js';
import { type Box, union } from '../geometry/box.js';
import { type Crs, parseCrs, sameCrs } from '../geometry/crs.js';
import type { Reprojection } from '../geometry/reproject.js';
import type { Field } from '../table/schema.js';
import { GEOMETRY, ORDINAL, ROW } from '../table/schema.js';
import type { Split } from './input-format.js';

/** What a task must know to read a split. Plain JSON. */
export interface Reading {
  format: Code<unknown>;
  /** The attributes as the format gives them. */
  stored: Field[];
  /** The attributes as operations see them. */
  fields: Field[];
  settings: unknown;
  skipBadRows: boolean;
  /** The rows have a geometry. */
  spatial: boolean;
  /** The format gives `_row` itself. */
  numbered: boolean;
  /** Replicas are among the splits, so only some of the cells that have a row may report it. */
  replicated?: boolean;
  /** The geometry is made of these attributes, and is not the source's own. */
  geometryFrom?: string[];
  /** The geometries are converted between these as they are read. */
  reprojection?: Reprojection;
  /** The warning to give if the longitudes turn out to run from 0 to 360. */
  warningOf360?: string;
}

/** A split cannot know its first row's number while those before it are being read, so it counts from this times its place. */
export const ROWS_PER_SPLIT = 2 ** 32;

/** A split whose first `_row` may be known. */
export interface NumberedSplit extends Split {
  firstRow?: number;
}

/** A source, opened. */
export interface Table {
  name: string;
  formatName: string;
  reading: Reading;
  crs: Crs | null;
  unit: string;
  /** Together they hold every row once. */
  splits: NumberedSplit[];
  replicas: Split[];
  /** How many splits there were before any filter. */
  blocks: number;
  /** The paths that it reads, which no output may replace. */
  inputs: string[];
  /** Every split's rows and their numbers are known. */
  counted: boolean;
  /** Types, row numbers and exact MBRs are all known. */
  surveyed: boolean;
  /** If the rows have no geometry: what to tell a user whose operation needs one. */
  noGeometry?: string;
  /** What the source calls its geometry, if that is a single column. */
  geometryName?: string;
  detected?: Record<string, unknown>;
  dataset?: { path: string; manifest: Manifest };
}

/** What each table that has been surveyed became, so that a source that stays open is surveyed once. */
export const surveys: WeakMap<Table, Table> = new WeakMap();

/** All that a scan can give. */
export const fieldsOfTable: (table: Table) => Field[] = once(({ reading, crs }) => [
  ...reading.fields,
  ...(reading.spatial ? [{ ...GEOMETRY, crs }] : []),
  ROW,
  ORDINAL,
]);

/** The table with its replicas among its splits, so that each cell has every row whose MBR meets it. */
export function withReplicas(table: Table): Table {
  const { splits, replicas, reading } = table;
  return { ...table, splits: splits.concat(replicas), replicas: [], reading: { ...reading, replicated: true } };
}

export function bytesOf(splits: readonly Split[]): number {
  return splits.reduce((total, { bytes }) => total + bytes, 0);
}

export function rowsOf(splits: readonly { rows?: number }[]): number {
  return splits.reduce((total, { rows = 0 }) => total + rows, 0);
}

export function extentOfSplits(splits: readonly { mbr?: Box | null }[]): Box | null {
  return splits.reduce<Box | null>((extent, { mbr }) => union(extent, mbr ?? null), null);
}

/** Undefined until every split's MBR is known. */
export const knownExtent: (table: Pick<Table, 'splits'>) => Box | null | undefined = once(({ splits }) =>
  splits.some(({ mbr }) => mbr === undefined) ? undefined : extentOfSplits(splits),
);

/** Whether the source is known to have nothing east of 180°, so that its index can go on serving. */
function staysWest(table: Table): boolean {
  return !table.reading.reprojection && table.splits.every(({ mbr }) => mbr === null || (mbr && mbr[2] <= 180));
}

/** The table as it is in another CRS, or with longitudes from ±180. Its splits' boxes and cells then mean nothing. */
export function inCrs(table: Table, spelling: string | undefined, wrapLongitudes = false): Table {
  const to = spelling === undefined ? undefined : parseCrs(spelling);
  const converts = to && !(table.crs && sameCrs(table.crs, to));
  const wraps = wrapLongitudes && !table.reading.reprojection?.wrap && !staysWest(table);
  if (!converts && !wraps) return table;
  const { reprojection = { from: table.crs }, ...reading } = table.reading;
  return unplaced({
    ...table,
    reading: { ...reading, reprojection: { ...reprojection, ...(converts && { to }), ...(wraps && { wrap: true }) } },
    crs: converts ? to : table.crs,
  });
}

/** The table without what it knew of where its rows lie, for when its geometries are not those that were stored. */
export function unplaced(table: Table): Table {
  const splits = table.splits.map(({ mbr: _mbr, cell: _cell, ...split }) => split);
  return { ...table, splits, replicas: [], surveyed: false };
}
