// What KML and GPX share. XML cannot be entered in the middle, so opening a file parses all of it: elements.ts cuts it
// into small trees, a Dialect makes rows of those, and they wait in pages (../pages.ts) for the tasks to read.
import type { Geometry } from 'geojson';
import { BadValue, GeoshardError, quoted } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { LON_LAT } from '../../geometry/crs.js';
import { fromGeoJson } from '../../geometry/geojson.js';
import { type ColumnType, type Field, withUniqueNames } from '../../table/schema.js';
import { withTypes } from '../column-options.js';
import type { SniffedFile } from '../input-files.js';
import type { BatchFormat, PlanContext } from '../input-format.js';
import { type PageSplit, PageWriter, readPages } from '../pages.js';
import { unzipped } from '../zip.js';
import { type Element, elementsOf, textOf } from './elements.js';

/** By column. The key of a column that the file's author named begins with `+`, so that it meets none of the format's own. */
export type Values = Map<string, unknown>;
export const authored = (name: string): string => `+${name}`;

export interface Row {
  line: number;
  values: Values;
  /** Throws a BadValue if the row is bad. */
  geometry(): Geometry | null;
}

/** Reads the files of one source, in turn. */
export interface Dialect {
  /** As `elementsOf` takes them. */
  containers: readonly string[];
  /** The extension of the members that are read, if a file is a zip. */
  zipped: string;
  /** The row that an element completes, if any. */
  rowOf(element: Element, label: string): Row | undefined;
  finish(label: string): {
    /** The columns that have a known place, in order. Those of no type, and all others, are typed as a CSV's are. */
    types: Map<string, ColumnType | undefined>;
    /** Those of them that are kept even if no row has them. */
    always: readonly string[];
    detected?: Record<string, unknown>;
  };
}

export function numberOf(text: string | undefined, what: string): number {
  if (text === undefined) throw new BadValue(`the ${what} is missing`);
  const value = /^\s*[+-]?[\d.][\d.e+-]*\s*$/i.test(text) ? Number(text) : Number.NaN;
  if (!Number.isFinite(value)) throw new BadValue(`the ${what} ${quoted(text)} is not a number`);
  return value;
}

/** A receiver may log a single point, which is kept as a line of no length. */
export const asLine = (points: number[][]): number[][] => (points.length === 1 ? [points[0], points[0]] : points);

/** Foreign XML: a column `prefix_name` for the text of each element, and one for each attribute. Repeats make a list. */
export function addExtensions(elements: readonly Element[], values: Values): void {
  const found = new Map<string, string[]>();
  const add = (name: string, text: string): void => {
    if (!found.get(name)?.push(text)) found.set(name, [text]);
  };
  const visit = (element: Element): void => {
    const name = element.prefix ? `${element.prefix}_${element.name}` : element.name;
    if (element.text.trim()) add(name, textOf(element));
    for (const [key, value = ''] of Object.entries(element.attributes)) {
      if (!/^(xmlns|xsi)(:|$)/.test(key)) add(`${name}_${key.replace(':', '_')}`, value);
    }
    element.children.forEach(visit);
  };
  elements.forEach(visit);
  for (const [name, texts] of found) values.set(authored(name), texts.length > 1 ? JSON.stringify(texts) : texts[0]);
}

const FINER_THAN_MICROSECONDS = /:\d\d\.\d{6}0*[1-9]/;

/** `seen` gains each key, with whether one of its values is a time that needs nanoseconds. */
async function* pagesOf(
  file: SniffedFile,
  dialect: Dialect,
  pages: PageWriter,
  seen: Map<string, boolean>,
  context: PlanContext,
): AsyncGenerator<Uint8Array> {
  for await (const elements of elementsOf(file, dialect.containers, context)) {
    for (const element of elements) {
      const row = dialect.rowOf(element, file.label);
      if (!row) continue;
      for (const [key, value] of row.values) {
        if (value === undefined) continue;
        pages.set(key, value);
        seen.set(key, seen.get(key) || (typeof value === 'string' && FINER_THAN_MICROSECONDS.test(value)));
      }
      checkColumns(seen.size, file.label, row.line);
      try {
        const geometry = row.geometry();
        if (geometry) fromGeoJson(geometry, pages.geometries.out);
        if (geometry) pages.geometries.end();
        else pages.geometries.endNull();
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        pages.refuse(error.message);
      }
      pages.endRow(row.line);
      if (pages.full) yield* pages.drain();
    }
  }
  yield* pages.drain();
}

export function checkColumns(count: number, label: string, line: number): void {
  if (count <= LIMITS.columns) return;
  const finding = `there are more different fields than the limit of ${LIMITS.columns} columns`;
  throw new GeoshardError('unsupported', `${label}, line ${line}: ${finding}.`);
}

export function xmlFormat(
  dialectFor: (context: PlanContext, label: string) => Dialect,
): BatchFormat<PageSplit, string[]> {
  return {
    async plan(files, context) {
      const label = files.length === 1 ? files[0].label : `The set of ${files.length} files`;
      const dialect = dialectFor(context, label);
      const seen = new Map<string, boolean>();
      const splits: PageSplit[][] = [];
      for (const file of files) {
        for await (const document of unzipped(file, dialect.zipped, context)) {
          const pages = new PageWriter();
          const encoded = pagesOf(document, dialect, pages, seen, context);
          const spooled = await context.spool(document.label, encoded);
          splits.push(pages.splits(spooled, context.splitBytes));
        }
      }
      const { types, always, detected } = dialect.finish(label);
      const placed = [...types.keys()].filter((key) => seen.has(key) || always.includes(key));
      const keys = [...new Set([...placed, ...seen.keys()])];
      const fields = keys.map((key): Field => {
        const [name, type] = [key.replace(/^\+/, ''), types.get(key)];
        if (!type) return { name, type: 'text', untyped: true };
        return type === 'timestamp' && seen.get(key) ? { name, type, nanoseconds: true } : { name, type };
      });
      return {
        fields: withTypes(withUniqueNames(fields), context.options.types),
        crs: LON_LAT,
        splits: splits.flat(),
        settings: keys,
        detected,
      };
    },

    read: (split, { fields, settings }, context) => readPages(split, fields, settings, context),
  };
}
