import { ByteWriter } from '../base/bytes.js';
import { checkWhole } from '../base/errors.js';
import { warnerOf } from '../engine/options.js';
import { Run } from '../engine/run.js';
import { compile } from '../exec/execute.js';
import { loadLayer } from '../exec/join/by-place.js';
import type { Crs } from '../geometry/crs.js';
import type { MetricSpec } from '../geometry/metric.js';
import { writePoint } from '../geometry/wkb.js';
import { Layer } from '../match/layer.js';
import { layerSchema } from '../match/layer-data.js';
import { Matcher } from '../match/matcher.js';
import { select } from '../plan/plan.js';
import { estimateBytes } from '../plan/rules/build-sides.js';
import { Column } from '../table/column.js';
import { type Feature, type FeatureOptions, featureMaker } from '../table/features.js';
import { type Field, findField, freeName, GEOMETRY, namesOf, ROW } from '../table/schema.js';
import {
  checkPoint,
  crsOfView,
  type DistanceOptions,
  metricOfCrs,
  notLonLat,
  parseDistance,
  strayRowOf,
} from './measure.js';
import { checkKnown, SOURCE_OPTIONS } from './options.js';
import { optionsFor, type SourceLike, type SourceOptions, sourceOf } from './source.js';
import type { WhereOptions } from './view.js';
import { filtered, geometryOf, nameable, typed } from './view.js';

export interface LoadOptions extends SourceOptions, WhereOptions, FeatureOptions {
  /** What the features hold. Leaving out `geometry` saves making large shapes into GeoJSON. */
  columns?: readonly string[];
}

export interface NearestOptions extends DistanceOptions {
  /** Default: 1. */
  k?: number;
}

const NEAREST_OPTIONS = ['k', 'distance', 'planar'];

/** A source held in memory, which answers synchronously. */
export class ResidentIndex {
  /** The number of rows. */
  readonly size: number;
  private readonly covering: Matcher;
  private readonly measuring = new Map<string, Matcher>();
  private readonly features: Feature[] = [];
  private readonly featureOf: (row: number) => Feature;
  private readonly distanceName: string;
  private readonly point: Column;
  private readonly box = new Float64Array(4);
  private metres: MetricSpec | undefined;
  private readonly source: { name: string; crs: Crs | null; warn(message: string): void };

  /** @internal */
  constructor(layer: Layer, fields: Field[], source: { name: string; crs: Crs | null }, options: LoadOptions) {
    this.size = layer.rows.length;
    this.covering = new Matcher(layer, { predicate: 'intersects' });
    this.featureOf = featureMaker(layer.rows.typed(fields), fields, options);
    this.distanceName = freeName('distance', new Set(namesOf(fields).map((name) => name.toLowerCase())));
    this.source = { name: source.name, crs: source.crs, warn: warnerOf(options) };
    const out = new ByteWriter();
    writePoint(out, 0, 0);
    this.point = new Column(GEOMETRY, out.drain(), Int32Array.of(0), Int32Array.of(21));
  }

  /** The features that a point lies in or on, by `_row`. Every call gives the same objects, so do not change them. */
  at(x: number, y: number): Feature[] {
    const { rows, layer } = this.match(this.covering, x, y);
    if (rows.length === 1) return [this.feature(rows.items[0])];
    if (rows.length === 0) return [];
    return [...rows.listed()].sort((a, b) => layer.numbers[a] - layer.numbers[b]).map((row) => this.feature(row));
  }

  /** The nearest features, nearest first, each with a `distance` among its properties. */
  nearest(x: number, y: number, options: NearestOptions = {}): Feature[] {
    const { k = 1, planar } = options;
    checkWhole('k', k, 1);
    checkKnown(options, NEAREST_OPTIONS, this.source.warn);
    const metric = planar ? 1 : this.metric();
    checkPoint([x, y], metric);
    const matcher =
      this.measuring.get(`${metric}`) ?? new Matcher(this.covering.layer, { predicate: 'intersects', metric });
    this.measuring.set(`${metric}`, matcher);
    matcher.relation.nearest = k;
    matcher.within = parseDistance(options) ?? Infinity;
    const { rows, distances } = this.match(matcher, x, y);
    return Array.from(rows.listed(), (row, i) => {
      const feature = this.feature(row);
      return { ...feature, properties: { ...feature.properties, [this.distanceName]: distances[i] } };
    });
  }

  private match(matcher: Matcher, x: number, y: number): Matcher {
    const { box, point } = this;
    box[0] = box[2] = x;
    box[1] = box[3] = y;
    point.view.setFloat64(5, x, true);
    point.view.setFloat64(13, y, true);
    matcher.match(point, box, 0);
    return matcher;
  }

  private feature(row: number): Feature {
    this.features[row] ??= this.featureOf(row);
    return this.features[row];
  }

  private metric(): MetricSpec {
    if (this.metres) return this.metres;
    const { name, crs, warn } = this.source;
    const stray = crs ? undefined : strayRowOf(this.covering.layer.rows);
    if (stray) throw notLonLat(name, stray);
    this.metres = crs ? metricOfCrs(crs, warn) : 'sphere';
    return this.metres;
  }
}

/** Reads a source into memory, for a service that looks up one point at a time. */
export function load(source: SourceLike, loadOptions: LoadOptions = {}): Promise<ResidentIndex> {
  const options = optionsFor([source], loadOptions, [...SOURCE_OPTIONS, 'where', 'columns', 'int64']);
  return Run.of(options, async (run) => {
    const view = await filtered(run, await typed(run, await sourceOf(run, source, options)), options.where);
    const all = nameable(view);
    const fields = options.columns?.map((name) => findField(all, name)) ?? all.slice(0, view.columns.length);
    const held = [geometryOf(view), ROW, ...fields.filter(({ name }) => name !== GEOMETRY.name && name !== ROW.name)];
    const schema = layerSchema(held, GEOMETRY.name, ROW.name);
    const data = await loadLayer(
      run,
      compile(run, select(view.plan, held)),
      schema,
      view.name,
      estimateBytes(view.plan),
    );
    return new ResidentIndex(new Layer(data), fields, { name: view.name, crs: crsOfView(view) }, options);
  });
}
