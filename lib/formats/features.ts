// Rows that are given as objects: GeoJSON Features, or plain records.
import { BadValue, GeoshardError, messageOf, quoted } from '../base/errors.js';
import { type Crs, crsName, sameCrs } from '../geometry/crs.js';
import { fromEsriJson, membersOf } from '../geometry/esri-json.js';
import { fromGeoJson } from '../geometry/geojson.js';
import { TYPE_NAMES } from '../geometry/wkb.js';
import { parseJson, stringifyJson } from '../table/json.js';
import { namesOf } from '../table/schema.js';
import { noGeometryIn } from './column-options.js';
import type { BatchFormat, InputFile, PlanContext } from './input-format.js';
import { FEATURE_KEYS, NOT_A_FEATURE } from './json/feature.js';
import { crsOfMember } from './json/plan.js';
import { evidenceOfValue, type Origin, Properties } from './json/properties.js';
import { type PageSplit, PageWriter, readPages } from './pages.js';

/** As loose as GeoJSON's own types, so that features from any library will do. */
export interface FeatureLike {
  type: 'Feature';
  id?: string | number | bigint;
  properties?: object | null;
  geometry: object | null;
}

export type Features = Iterable<FeatureLike | object> | AsyncIterable<FeatureLike | object>;

const LABEL = 'the features';
const KNOWN_MEMBERS = /^(type|id|bbox|crs|spatialReference|properties|attributes|geometry|coordinates|geometries)$/;

/** A copy that is safe from later changes to the original. As in JSON, what has no value there is null. */
function copyOfValue(value: unknown): unknown {
  if (typeof value === 'number') return Number.isFinite(value) ? value : null;
  if (typeof value === 'string' || typeof value === 'boolean' || typeof value === 'bigint') return value;
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? null : new Date(value);
  return value instanceof Uint8Array ? new Uint8Array(value) : parseJson(stringifyJson(value));
}

/** Turns items into pages, and learns from them what a plan must say. */
class Survey {
  readonly ofFeatures = new Properties();
  readonly ofRecords = new Properties();
  readonly pages = new PageWriter();
  readonly warnings = new Set<string>();
  crs: Crs | null = null;
  /** The properties that have repeated the `id` of every feature so far. */
  copiesOfId: string[] | undefined;
  private count = 0;
  private records = 0;
  private foreign: string | undefined;

  /** Whether the items were all plain records. */
  get plain(): boolean {
    return this.count > 0 && this.records === this.count;
  }

  async *encode(items: Features): AsyncGenerator<Uint8Array> {
    for await (const item of items) {
      const { features } = membersOf(item);
      for (const one of Array.isArray(features) && this.isCollection(item) ? features : [item]) {
        this.add(one);
        if (this.pages.full) yield* this.pages.drain();
      }
    }
    yield* this.pages.drain();
  }

  private isCollection(item: object): boolean {
    const members = membersOf(item);
    if (members.type === 'Feature') return false;
    this.observeCrs(members);
    return true;
  }

  private add(item: unknown): void {
    this.count++;
    try {
      if (typeof item !== 'object' || item === null) throw new TypeError(`it is ${item === null ? item : typeof item}`);
      if (Array.isArray(item)) throw new TypeError('it is an array');
      this.addRow(membersOf(item));
    } catch (error) {
      if (error instanceof GeoshardError && !(error instanceof BadValue)) throw error;
      throw new GeoshardError('input', `Item ${this.count} of ${LABEL} is not a GeoJSON Feature: ${messageOf(error)}.`);
    }
    this.pages.endRow(this.count);
  }

  private addRow(item: Record<string, unknown>): void {
    const keys = Object.keys(item);
    if (item.type !== 'Feature' && !keys.some((key) => FEATURE_KEYS.test(key))) {
      this.records++;
      this.pages.markRecord();
      for (const key of keys) this.addValue(this.ofRecords, key, item[key]);
      return;
    }
    const bare = item.type !== 'Feature' && item.type !== undefined;
    const geometry = bare ? item : item.geometry;
    const properties = item.properties ?? item.attributes ?? {};
    try {
      if (typeof properties !== 'object' || (Array.isArray(properties) && properties.length > 0)) {
        throw new BadValue(`the properties are ${quoted(stringifyJson(properties))}, and should be an object`);
      }
      if (bare && !TYPE_NAMES.some((name) => name === item.type)) {
        throw new BadValue(`the type is ${quoted(stringifyJson(item.type))}, and should be "Feature" or a geometry's`);
      }
      this.addGeometry(geometry);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      this.pages.refuse(error.message, stringifyJson(item));
    }
    const entries = Array.isArray(properties) ? [] : Object.entries(membersOf(properties));
    if (item.id !== undefined && item.id !== null) this.addId(item.id, entries);
    for (const [key, value] of entries) this.addValue(this.ofFeatures, key, value);
    this.observeCrs(membersOf(geometry)) || this.observeCrs(item);
    if (this.foreign !== undefined) return;
    this.foreign = keys.find((key) => !KNOWN_MEMBERS.test(key) && (item[key] ?? null) !== null);
    if (this.foreign === undefined) return;
    this.warnings.add(
      `${LABEL} have members beside their properties, such as ${quoted(this.foreign)}: they are not kept.`,
    );
  }

  private addGeometry(geometry: unknown): void {
    const { geometries } = this.pages;
    if (
      geometry === undefined ||
      geometry === null ||
      (typeof geometry === 'object' && Object.keys(geometry).length === 0)
    ) {
      geometries.endNull();
      return;
    }
    const warn = (message: string): unknown => this.warnings.add(message);
    if (typeof geometry !== 'object' || Array.isArray(geometry)) {
      throw new BadValue(`the geometry is ${quoted(stringifyJson(geometry))}, and should be an object or null`);
    }
    // Coordinates may come in typed arrays, which only their JSON shows to be lists.
    const plain = hasTypedArrays(geometry) ? parseJson(stringifyJson(geometry)) : geometry;
    if ('type' in geometry) fromGeoJson(plain, geometries.out, warn);
    else fromEsriJson(plain, {}, warn, geometries.out);
    geometries.end();
  }

  /** The library's own features have their id among their properties too. When they come back, it is still one column. */
  private addId(id: unknown, entries: [string, unknown][]): void {
    this.addValue(this.ofFeatures, null, id);
    const copies = entries
      .filter(([key, it]) => /^id(_\d+)?$/.test(key) && String(it) === String(id))
      .map(([key]) => key);
    this.copiesOfId = this.copiesOfId?.filter((key) => copies.includes(key)) ?? copies;
  }

  private addValue(properties: Properties, key: string | null, given: unknown): void {
    const value = copyOfValue(given);
    properties.observe(key, evidenceOfValue(value));
    this.pages.set(key, value);
  }

  /** Returns whether the object names a CRS. */
  private observeCrs(members: Record<string, unknown>): boolean {
    const key = members.crs ? 'crs' : 'spatialReference';
    if (!members[key]) return false;
    const crs = crsOfMember(key, members[key]);
    if (crs === undefined) this.warnings.add(`${LABEL} have a CRS that is not understood. Give it with --crs.`);
    if (crs && this.crs && !sameCrs(this.crs, crs)) {
      const finding = `the CRS is ${crsName(crs)}, but earlier it is ${crsName(this.crs)}`;
      throw new GeoshardError('input', `${LABEL}, number ${this.count}: ${finding}; read them apart.`);
    }
    this.crs ??= crs ?? null;
    return true;
  }
}

function hasTypedArrays(value: unknown, depth = 0): boolean {
  if (typeof value !== 'object' || value === null || depth > 16) return false;
  if (!Array.isArray(value))
    return ArrayBuffer.isView(value) || Object.values(value).some((it) => hasTypedArrays(it, depth + 1));
  return typeof value[0] === 'object' && value.some((it) => hasTypedArrays(it, depth + 1));
}

interface SpooledFile extends InputFile {
  survey: Survey;
}

export async function spoolFeatures(features: Features, context: PlanContext): Promise<InputFile> {
  const survey = new Survey();
  const file: SpooledFile = { ...(await context.spool(LABEL, survey.encode(features))), survey };
  return file;
}

const objects: BatchFormat<PageSplit, { origins: Origin[]; plain: boolean }> = {
  unit: 'number',

  async plan([file], { options, splitBytes, warn }) {
    const { survey, label } = file as SpooledFile;
    const { plain, crs } = survey;
    for (const warning of survey.warnings) warn(warning);
    const [fields, origins] = (plain ? survey.ofRecords : survey.ofFeatures).columns(
      options.types,
      survey.copiesOfId?.at(-1),
    );
    return {
      fields,
      crs,
      splits: survey.pages.splits(file, splitBytes),
      settings: { origins, plain },
      noGeometry: plain ? noGeometryIn(label, namesOf(fields)) : undefined,
    };
  },

  read(split, { fields, settings: { origins, plain } }, context) {
    const keys = origins.map(({ key }) => key);
    return readPages(split, fields, keys, context, plain ? undefined : NOT_A_FEATURE);
  },
};

export default objects;
