// GPX 1.0 and 1.1, with GDAL's layers and its names for their columns.
import { BadValue, GeoshardError } from '../../base/errors.js';
import { formatBytes, LIMITS } from '../../base/limits.js';
import type { ColumnType } from '../../table/schema.js';
import { chosenLayer, severalLayers } from '../layers.js';
import { childOf, type Element, textOf } from './elements.js';
import { addExtensions, asLine, type Dialect, numberOf, type Row, type Values, xmlFormat } from './format.js';

const LAYERS = {
  waypoints: { element: 'wpt', always: ['ele', 'time', 'name'] },
  routes: { element: 'rte', always: ['name'] },
  tracks: { element: 'trk', always: ['name'] },
  route_points: { element: 'rtept', always: ['route_fid', 'route_point_id', 'ele', 'time', 'name'] },
  track_points: { element: 'trkpt', always: ['track_fid', 'track_seg_id', 'track_seg_point_id', 'ele', 'time'] },
};
type Layer = keyof typeof LAYERS;
const LAYER_NAMES = Object.keys(LAYERS) as Layer[];

const typed = (type: ColumnType, names: string): [string, ColumnType][] => names.split(' ').map((it) => [it, type]);
const TYPES = new Map([
  ...typed('integer', 'route_fid route_point_id track_fid track_seg_id track_seg_point_id'),
  ...typed('double', 'ele'),
  ...typed('timestamp', 'time'),
  ...typed('double', 'course speed magvar geoidheight'),
  ...typed('text', 'name cmt desc src url urlname link1_href link1_text link1_type link2_href link2_text link2_type'),
  ...typed('integer', 'number'),
  ...typed('text', 'sym type fix'),
  ...typed('integer', 'sat'),
  ...typed('double', 'hdop vdop pdop ageofdgpsdata'),
  ...typed('integer', 'dgpsid'),
]);

function valuesOf({ prefix }: Element, children: Element[]): Values {
  const values: Values = new Map();
  const foreign: Element[] = [];
  let links = 0;
  for (const child of children) {
    if (child.prefix === prefix && TYPES.has(child.name)) values.set(child.name, textOf(child));
    else if (child.prefix === prefix && child.name === 'link') {
      values.set(`link${++links}_href`, child.attributes.href);
      for (const part of ['text', 'type']) values.set(`link${links}_${part}`, childOf(child, part)?.text);
    } else foreign.push(child);
  }
  if (foreign.length > 0) addExtensions(foreign, values);
  return values;
}

function positionOf({ attributes }: Element): number[] {
  return [numberOf(attributes.lon, 'longitude'), numberOf(attributes.lat, 'latitude')];
}

/** What is held of a route or a track until it ends. Its vertices are the last of the `segments`. */
interface Path {
  children: Element[];
  segments: number[][][];
  bytes: number;
  fault?: BadValue;
}

const newPath = (): Path => ({ children: [], segments: [[]], bytes: 0 });
const sizeOf = ({ text, children }: Element): number =>
  children.reduce((sum, it) => sum + sizeOf(it), 64 + text.length);

class Gpx implements Dialect {
  readonly containers = ['gpx', 'rte', 'trk', 'trkseg'];
  readonly zipped = '.gpx';
  /** The layers of waypoints, routes and tracks that have been met. */
  private readonly met = new Set<Layer>();
  /** Routes and tracks are counted on from file to file, so that an id stands for one of them. */
  private readonly ended = { rte: 0, trk: 0, trkseg: 0, points: 0 };
  private path = newPath();

  constructor(private readonly chosen: Layer | undefined) {}

  rowOf(element: Element, label: string): Row | undefined {
    const { name, parent, line } = element;
    const own = LAYER_NAMES.find((layer) => LAYERS[layer].element === name);
    if (own && !parent?.parent) this.met.add(own);
    const wanted = own && (this.chosen ? own === this.chosen : !parent?.parent && this.met.size === 1);
    const { ended, path } = this;
    if (name === 'rte' || name === 'trk') {
      ended[name]++;
      [ended.trkseg, ended.points, this.path] = [0, 0, newPath()];
      return wanted ? pathRow(element, path) : undefined;
    }
    if (parent?.parent && (!this.chosen || this.chosen === (parent.name === 'rte' ? 'routes' : 'tracks'))) {
      addToPath(element, path, label);
    }
    if (name === 'trkseg') [ended.trkseg, ended.points] = [ended.trkseg + 1, 0];
    if (!wanted) return undefined;
    const values = valuesOf(element, element.children);
    if (name === 'rtept') values.set('route_fid', ended.rte).set('route_point_id', ended.points++);
    if (name === 'trkpt') {
      values
        .set('track_fid', ended.trk)
        .set('track_seg_id', ended.trkseg)
        .set('track_seg_point_id', ended.points++);
    }
    return { line, values, geometry: () => ({ type: 'Point', coordinates: positionOf(element) }) };
  }

  finish(label: string): ReturnType<Dialect['finish']> {
    const { chosen, met } = this;
    if (!chosen && met.size > 1) {
      const has = (layer: Layer): boolean => met.has(layer.replace('_points', 's') as Layer);
      throw severalLayers(label, LAYER_NAMES.filter(has));
    }
    const layer = chosen ?? [...met.keys()][0] ?? 'waypoints';
    return { types: TYPES, always: LAYERS[layer].always, detected: { layer } };
  }
}

function addToPath(element: Element, path: Path, label: string): void {
  const { name, line } = element;
  const isPoint = name === 'rtept' || name === 'trkpt';
  path.bytes += isPoint ? 16 : sizeOf(element);
  if (path.bytes > LIMITS.rowBytes) {
    const finding = `a route or a track is larger than the limit of ${formatBytes(LIMITS.rowBytes)}`;
    throw new GeoshardError('unsupported', `${label}, line ${line}: ${finding}. Read its points, with --layer.`);
  }
  if (name === 'trkseg') path.segments.push([]);
  else if (!isPoint) path.children.push(element);
  if (!isPoint) return;
  try {
    path.segments[path.segments.length - 1].push(positionOf(element));
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    path.fault ??= new BadValue(`${error.message}, in the point on line ${line}`);
  }
}

function pathRow(element: Element, { children, segments, fault }: Path): Row {
  return {
    line: element.line,
    values: valuesOf(element, children),
    geometry() {
      if (fault) throw fault;
      if (element.name === 'rte') return { type: 'LineString', coordinates: asLine(segments.flat()) };
      return { type: 'MultiLineString', coordinates: segments.filter(({ length }) => length > 0).map(asLine) };
    },
  };
}

export default xmlFormat(({ options }, label) => new Gpx(chosenLayer(label, LAYER_NAMES, options)));
