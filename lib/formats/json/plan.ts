// JSON has no header and no mark between records that a string could not hold too. So the plan walks every file once,
// and finds the columns, the CRS, and splits that start exactly where features do.
import { BadValue, GeoshardError, quoted } from '../../base/errors.js';
import { type Crs, crsName, LON_LAT, parseCrs, sameCrs } from '../../geometry/crs.js';
import { type Ordinates, spellingOfSpatialReference } from '../../geometry/esri-json.js';
import { namesOf } from '../../table/schema.js';
import { noGeometryIn } from '../column-options.js';
import type { InputFile, Plan, PlanContext } from '../input-format.js';
import { declaredFields } from './esri.js';
import { Feature } from './feature.js';
import { spellingOfCrs } from './geojson.js';
import type { Member } from './member.js';
import { evidenceOf, type Origin, Properties } from './properties.js';
import { type JsonRange, type Place, type Walker, walk } from './walker.js';

export interface JsonSplit extends JsonRange {
  ordinates: Ordinates;
}

export interface JsonSettings {
  origins: Origin[];
  /** The objects are plain records, and not features. */
  plain: boolean;
}

const BEGINNING: Place = { start: 0, line: 1, within: 'file', indent: 0 };

/** The CRS that a `crs` or `spatialReference` member names. Undefined if it is not understood. */
export function crsOfMember(key: string, value: unknown): Crs | null | undefined {
  const spelling = (key === 'crs' ? spellingOfCrs : spellingOfSpatialReference)(value);
  if (spelling === null) return null;
  try {
    return typeof spelling === 'string' ? parseCrs(spelling) : undefined;
  } catch (error) {
    if (error instanceof GeoshardError) return undefined;
    throw error;
  }
}

function observeProperties({ members, firstProperty, endProperty }: Feature, properties: Properties): void {
  for (let i = firstProperty; i < endProperty; i = members[i].next)
    properties.observe(members[i].key, evidenceOf(members[i]));
}

class Planner {
  private readonly properties = new Properties();
  private readonly splits: JsonSplit[] = [];
  private crs: Crs | null = null;
  private lastCrsSource = '';
  /** The files that have features, and those that name a CRS. */
  private readonly filled = new Set<string>();
  private readonly located = new Set<string>();
  private readonly warned = new Set<string>();
  private split!: JsonSplit;
  private rows = 0;
  /** What is known of the objects as plain records, until something shows that they are meant as features. */
  private records: Properties | undefined = new Properties();
  /** A lone object is more likely a server's complaint than a table, so it takes two, or an array. */
  private signsOfTable = 0;

  constructor(private readonly context: PlanContext) {}

  async add({ path, label, size }: InputFile): Promise<void> {
    const whole: JsonSplit = { ...BEGINNING, file: path, label, size, end: size, bytes: size, ordinates: {} };
    this.split = whole;
    this.lastCrsSource = '';
    for await (const walker of walk(whole, { bytesRead: 0 })) {
      await this.context.breathe();
      try {
        this.survey(walker);
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        throw new GeoshardError('input', `${label}, line ${walker.line}: ${error.message}.`);
      }
    }
    if (this.rows > 0) this.filled.add(label);
    this.endSplit(size);
  }

  /** What is wrong with a feature is left for the reader to report, as a bad row. */
  private survey(walker: Walker): void {
    const feature = new Feature(walker);
    for (let item = walker.next(); item; item = walker.next()) {
      if (item === 'envelope') {
        this.records = undefined;
        const { members, count } = walker.scanner;
        for (let i = 0; i < count; i = members[i].next) this.observeEnvelope(members[i]);
        continue;
      }
      if (item === 'value' && this.rows > 0 && walker.position - this.split.start >= this.context.splitBytes) {
        this.endSplit(walker.position);
        this.split = { ...this.split, ...walker.place() };
      }
      this.rows++;
      if (item !== 'value') continue;
      if (feature.take() === undefined) this.observeFeature(feature);
      else if (this.records && feature.takeRecord() === undefined) {
        observeProperties(feature, this.records);
        this.signsOfTable += walker.within === 'array' ? 2 : 1;
      }
    }
  }

  private endSplit(end: number): void {
    const { split, rows } = this;
    if (rows > 0) this.splits.push({ ...split, end, bytes: end - split.start, rows });
    this.rows = 0;
  }

  private observeFeature(feature: Feature): void {
    const { id, foreign } = feature;
    this.records = undefined;
    if (id) this.properties.observe(null, evidenceOf(id));
    observeProperties(feature, this.properties);
    const crs = feature.part('crs') ?? feature.part('spatialReference') ?? feature.crs;
    if (crs) this.observeCrs(crs);
    if (foreign === undefined || this.warned.has('foreign')) return;
    this.warn(
      'foreign',
      `has features with members beside their properties, such as ${quoted(foreign)}: they are not kept.`,
    );
  }

  private observeEnvelope(member: Member): void {
    const { key } = member;
    if (key === 'crs' || key === 'spatialReference') this.observeCrs(member);
    else if (key === 'hasZ' || key === 'hasM') this.split.ordinates[key] = member.source() === 'true';
    else if (key === 'fields') for (const field of declaredFields(member.value())) this.properties.declare(...field);
    else if (key === 'exceededTransferLimit' && member.source() === 'true') {
      this.warn(key, 'says that the server had more features than it sent (exceededTransferLimit).');
    } else if (key === 'transform' && member.source().includes('"originPosition"')) {
      throw new BadValue('the coordinates are quantized; ask the server for them without quantizationParameters');
    }
  }

  private observeCrs(member: Member): void {
    const source = member.source();
    if (source === this.lastCrsSource) return;
    this.lastCrsSource = source;
    const crs = crsOfMember(member.key, member.value());
    if (crs === undefined) this.warn('crs', `has a CRS that is not understood, ${quoted(source)}. Give it with --crs.`);
    if (!crs) return;
    if (this.crs && !sameCrs(this.crs, crs)) {
      const [first] = this.located;
      throw new BadValue(
        `the CRS is ${crsName(crs)}, but earlier in ${first} it is ${crsName(this.crs)}; read them apart`,
      );
    }
    this.crs = crs;
    this.located.add(this.split.label);
  }

  /** Once for each topic, however many files give cause. */
  private warn(topic: string, predicate: string, label = this.split.label): void {
    if (!this.warned.has(topic)) this.context.warn(`${label} ${predicate}`);
    this.warned.add(topic);
  }

  finish(): Plan<JsonSplit, JsonSettings> {
    const { crs, splits } = this;
    const unnamed = [...this.filled].find((label) => !this.located.has(label));
    if (crs && !sameCrs(crs, LON_LAT) && unnamed !== undefined) {
      this.warn('unnamed', `names no CRS, and is taken to be in ${crsName(crs)} like the other files.`, unnamed);
    }
    const records = this.signsOfTable > 1 ? this.records : undefined;
    const [fields, origins] = (records ?? this.properties).columns(this.context.options.types);
    const noGeometry = records && noGeometryIn([...this.filled][0], namesOf(fields));
    return { fields, crs, splits, settings: { origins, plain: records !== undefined }, noGeometry };
  }
}

export async function planJson(files: InputFile[], context: PlanContext): Promise<Plan<JsonSplit, JsonSettings>> {
  const planner = new Planner(context);
  for (const file of files) await planner.add(file);
  return planner.finish();
}
