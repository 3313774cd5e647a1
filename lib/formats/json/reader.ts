// The InputFormat for GeoJSON and Esri JSON: collections, arrays, and runs of features with or without line breaks.
import { type ByteWriter, viewOf } from '../../base/bytes.js';
import { BadValue, quoted } from '../../base/errors.js';
import { fromEsriJson } from '../../geometry/esri-json.js';
import { fromGeoJson } from '../../geometry/geojson.js';
import { Batch } from '../../table/batch.js';
import { ColumnBuilder } from '../../table/column.js';
import { type Field, GEOMETRY } from '../../table/schema.js';
import type { BatchFormat, ReadContext, ReadRequest } from '../input-format.js';
import { writeCell } from './cells.js';
import { Feature } from './feature.js';
import { writePlainPoint } from './geojson.js';
import { type Member, parseChecked } from './member.js';
import { type JsonSettings, type JsonSplit, planJson } from './plan.js';
import type { Origin } from './properties.js';
import { type Walker, walk } from './walker.js';

const BATCH_CELLS = 32768;

/** Turns the features of one chunk into batches. */
class FeatureParser {
  private readonly feature: Feature;
  private readonly view: DataView;
  private readonly fields: Field[];
  private readonly origins: Origin[];
  private readonly plain: boolean;
  private readonly columnOf: Map<string | null, number>;
  /** Of the row in hand: the member for each attribute, and where each column's cell starts. */
  private readonly values: (Member | undefined)[];
  private readonly marks: Int32Array;
  private readonly warn = (message: string): void => this.context.warn(message);
  private exhausted = false;

  constructor(
    private readonly walker: Walker,
    private readonly split: JsonSplit,
    { fields, settings: { origins, plain } }: ReadRequest<JsonSettings>,
    private readonly context: ReadContext,
  ) {
    this.feature = new Feature(walker);
    this.view = viewOf(walker.bytes);
    this.fields = [...fields, GEOMETRY];
    this.origins = origins;
    this.plain = plain;
    this.columnOf = new Map(origins.map(({ key }, i) => [key, i]));
    this.values = fields.map(() => undefined);
    this.marks = new Int32Array(this.fields.length);
  }

  /** The next rows, or undefined once the chunk has no more. */
  next(): Batch | undefined {
    if (this.exhausted) return undefined;
    const { walker, fields } = this;
    const capacity = Math.max(16, Math.min(4096, Math.floor(BATCH_CELLS / fields.length), walker.bytes.length >> 6));
    const builders = fields.map((field) => new ColumnBuilder(field, capacity));
    let rows = 0;
    while (rows < capacity && !this.exhausted) {
      const item = walker.next();
      if (item === undefined) this.exhausted = true;
      else if (item === 'broken') this.reject(walker.fault);
      else if (item === 'value' && this.accept(builders)) rows++;
    }
    const columns = builders.map((builder) => builder.finish());
    return Batch.of(rows, fields, columns);
  }

  /** Adds the feature as a row, or else reports it and leaves the columns as they were. */
  private accept(builders: ColumnBuilder[]): boolean {
    const { marks } = this;
    for (let i = 0; i < builders.length; i++) marks[i] = builders[i].out.length;
    try {
      const fault = this.plain ? this.feature.takeRecord() : this.feature.take();
      if (fault !== undefined) throw new BadValue(fault);
      this.writeRow(builders);
      return true;
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      for (let i = 0; i < builders.length; i++) builders[i].out.length = marks[i];
      this.reject(error.message);
      return false;
    }
  }

  /** No cell is ended until all are known to be good. */
  private writeRow(builders: ColumnBuilder[]): void {
    const { values, fields, origins } = this;
    const geometries = builders[values.length];
    const located = this.writeGeometry(geometries.out);
    this.findValues();
    for (let i = 0; i < values.length; i++) {
      const member = values[i];
      if (member && !writeCell(member, this.view, fields[i], origins[i].milliseconds, builders[i].out, this.warn)) {
        values[i] = undefined;
      }
    }
    for (let i = 0; i < builders.length; i++) {
      if (i < values.length ? values[i] : located) builders[i].end();
      else builders[i].endNull();
    }
  }

  private findValues(): void {
    const { values } = this;
    const { members, id, firstProperty, endProperty } = this.feature;
    for (let i = 0; i < values.length; i++) values[i] = undefined;
    if (id && this.columnOf.has(null)) this.place(null, id);
    for (let i = firstProperty; i < endProperty; i = members[i].next) this.place(members[i].key, members[i]);
  }

  private place(key: string | null, member: Member): void {
    const column = this.columnOf.get(key);
    if (column === undefined)
      throw new BadValue(`the property ${quoted(member.key)} was not there when the file was opened`);
    if (this.values[column])
      this.warn(`Where a feature has the property ${quoted(member.key)} twice, the last is kept.`);
    this.values[column] = member;
  }

  private writeGeometry(out: ByteWriter): boolean {
    const { feature } = this;
    if (feature.geometryEnd === 0) return false;
    const type = feature.part('type');
    const coordinates = feature.part('coordinates');
    if (coordinates && type?.is('Point') && writePlainPoint(coordinates, out)) return true;
    const source = this.walker.bytes.toString('utf8', feature.geometryStart, feature.geometryEnd);
    const geometry = parseChecked(source);
    if (type) fromGeoJson(geometry, out, this.warn);
    else fromEsriJson(geometry, this.split.ordinates, this.warn, out);
    return true;
  }

  private reject(reason: string): void {
    const { bytes, start, end, line, indent, position } = this.walker;
    // A line's number is little help if many features share it.
    const placed = indent < 0 ? `${reason} (at byte ${position})` : reason;
    this.context.reject(line - this.split.line, placed, bytes.toString('utf8', start, end).trimEnd());
  }
}

const json: BatchFormat<JsonSplit, JsonSettings> = {
  text: true,
  plan: planJson,

  async *read(split, request, context) {
    for await (const walker of walk(split, context)) {
      const parser = new FeatureParser(walker, split, request, context);
      for (let batch = parser.next(); batch; batch = parser.next()) if (batch.length > 0) yield batch;
      context.lines = walker.line - split.line;
    }
  },
};

export default json;
