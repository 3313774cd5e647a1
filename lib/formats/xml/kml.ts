// KML, and KMZ, which is KML in a zip. All the placemarks are one table.
import { quoted } from '../../base/errors.js';
import type { ColumnType } from '../../table/schema.js';
import type { PlanContext } from '../input-format.js';
import { noSuchLayer } from '../layers.js';
import { childOf, childrenOf, type Element, textOf } from './elements.js';
import { addExtensions, authored, checkColumns, type Dialect, type Row, type Values, xmlFormat } from './format.js';
import { geometryOf, partsOf } from './kml-geometry.js';

const TEXTS = ['name', 'description', 'snippet', 'address', 'phoneNumber'];
const OWN_TYPES: [string, ColumnType][] = [
  ...['id', 'folder', ...TEXTS].map((name): [string, ColumnType] => [name, 'text']),
  ['timestamp', 'timestamp'],
  ['begin', 'timestamp'],
  ['end', 'timestamp'],
  ['times', 'json'],
  ['altitudeMode', 'text'],
];

function typeOfField(declared = ''): ColumnType | undefined {
  const type = declared.replace(/^\w+:/, '').toLowerCase();
  if (/^(u|unsigned)?(int|short)$/.test(type)) return 'integer';
  if (type === 'float' || type === 'double') return 'double';
  if (type === 'bool' || type === 'boolean') return 'boolean';
  return type === 'string' ? 'text' : undefined;
}

/** A year, a month or a day stands for its start. */
function timeOf(element: Element | undefined): string | undefined {
  const text = element?.text.trim();
  const [, year, month = '-01', day = '-01', zone = 'Z'] =
    /^(\d{4})(-\d\d)?(-\d\d)?(Z|[+-]\d\d:\d\d)?$/.exec(text ?? '') ?? [];
  return year ? `${year}${month}${day}T00:00:00${zone}` : text || undefined;
}

/** Adds the tracks' times and measures, as lists with an item for each vertex. Returns their keys. */
function addTracks(tracks: Element[], values: Values): string[] {
  const lists = new Map<string, (string | null)[]>();
  let before = 0;
  for (const track of tracks) {
    const known = childrenOf(track, 'coord').flatMap(({ text }, i) => (text.trim() ? i : []));
    const vertices = known.length === 1 ? [known[0], known[0]] : known;
    const add = (key: string, items: Element[]): void => {
      const list = lists.get(key) ?? [];
      while (list.length < before) list.push(null);
      for (const i of vertices) list.push(items[i]?.text.trim() || null);
      if (items.length > 0) lists.set(key, list);
    };
    add('times', childrenOf(track, 'when'));
    for (const schemaData of childrenOf(childOf(track, 'ExtendedData'), 'SchemaData')) {
      for (const array of childrenOf(schemaData, 'SimpleArrayData')) {
        add(authored(array.attributes.name ?? ''), childrenOf(array, 'value'));
      }
    }
    before += vertices.length;
  }
  for (const [key, list] of lists) values.set(key, list);
  return [...lists.keys()];
}

class Kml implements Dialect {
  readonly containers = ['kml', 'Document', 'Folder'];
  readonly zipped = '.kml';
  private readonly types = new Map<string, ColumnType | undefined>(OWN_TYPES);
  private readonly always = ['folder', 'name', 'description'];
  private readonly folderNames = new WeakMap<Element, string>();
  private readonly warned = new Set<string>();
  /** The folders that have placemarks, as many as a message can list. */
  private readonly layers = new Set<string>();
  private found = false;

  constructor(private readonly context: PlanContext) {}

  rowOf(element: Element, label: string): Row | undefined {
    const { name, parent, line } = element;
    const warn = (finding: string): void => {
      if (!this.warned.has(name)) this.context.warn(`${label}, line ${line}: ${finding}.`);
      this.warned.add(name);
    };
    if (name === 'Placemark' && this.isChosen(element)) {
      return { line, values: this.valuesOf(element), geometry: () => geometryOf(element) };
    }
    if (name === 'name' && parent) {
      if (this.folderNames.has(parent))
        warn('a folder is named after its placemarks, so their column "folder" lacks it');
      else this.folderNames.set(parent, textOf(element));
    } else if (name === 'Schema') {
      for (const { attributes } of childrenOf(element, 'SimpleField')) {
        const key = authored(attributes.name ?? '');
        if (!this.types.has(key)) this.always.push(key);
        this.declare(key, typeOfField(attributes.type));
        checkColumns(this.always.length, label, line);
      }
    } else if (name === 'NetworkLink') {
      const href = childOf(childOf(element, 'Link') ?? childOf(element, 'Url'), 'href')?.text.trim() ?? '';
      // The KML files in a KMZ are all read, so a link between them loses nothing.
      if (!/\.(kmz|zip)\//i.test(label) || !/^(?!\.\.|\/)[^:]*\.kml$/i.test(href))
        warn(`NetworkLinks are not followed, such as this one to ${quoted(href)}`);
    } else if (/^(Ground|Screen|Photo)Overlay$|^Tour$|^NetworkLinkControl$/.test(name)) {
      warn(`a ${name} is not a placemark, and is not read`);
    }
    return undefined;
  }

  /** Where schemas differ over a column, it is text if one says so, and otherwise its values decide. */
  private declare(key: string, type: ColumnType | undefined): void {
    const both = [type, this.types.has(key) ? this.types.get(key) : type];
    const widest = (['json', 'text'] as const).find((it) => both.includes(it));
    this.types.set(key, both[0] === both[1] ? type : widest);
  }

  /** A layer is a folder, by its name or by its path, with all that is in it. As for GDAL, a Document is one too. */
  private isChosen(placemark: Element): boolean {
    const { layer } = this.context.options;
    if (layer === undefined) return true;
    const path = this.folderOf(placemark) ?? '';
    const names: string[] = [];
    for (let at = placemark.parent; at; at = at.parent) names.push(this.folderNames.get(at) ?? '');
    if (this.layers.size <= 50 && (path || names[0])) this.layers.add(path || names[0]);
    const chosen = (layer !== '' && names.includes(layer)) || `${path}/`.startsWith(`${layer}/`);
    this.found ||= chosen;
    return chosen;
  }

  /** The outermost Document is the file itself, and no folder. */
  private folderOf(placemark: Element): string | undefined {
    const names: string[] = [];
    for (let at = placemark.parent; at; at = at.parent) {
      if (at.name !== 'Folder' && !at.parent?.parent) continue;
      const name = this.folderNames.get(at) ?? '';
      this.folderNames.set(at, name);
      if (name) names.unshift(name);
    }
    return names.join('/') || undefined;
  }

  private valuesOf(placemark: Element): Values {
    const values: Values = new Map();
    values.set('id', placemark.attributes.id).set('folder', this.folderOf(placemark));
    for (const child of placemark.children) {
      const name = child.name === 'Snippet' ? 'snippet' : child.name;
      if (TEXTS.includes(name)) values.set(name, textOf(child));
    }
    const parts = partsOf(placemark);
    const tracks = parts.filter(({ name }) => name === 'Track');
    const whens = tracks.flatMap((track) => childrenOf(track, 'when'));
    const span = childOf(placemark, 'TimeSpan');
    values.set('timestamp', timeOf(childOf(childOf(placemark, 'TimeStamp'), 'when')));
    values.set('begin', timeOf(childOf(span, 'begin') ?? whens[0]));
    values.set('end', timeOf(childOf(span, 'end') ?? whens.at(-1)));
    values.set('altitudeMode', childOf(parts[0], 'altitudeMode')?.text.trim());
    for (const data of childrenOf(placemark, 'ExtendedData')) this.addExtendedData(data, values);
    for (const key of addTracks(tracks, values)) this.declare(key, 'json');
    return values;
  }

  private addExtendedData({ children }: Element, values: Values): void {
    const foreign: Element[] = [];
    for (const child of children) {
      if (child.name === 'Data') {
        const [key, value] = [authored(child.attributes.name ?? ''), childOf(child, 'value')];
        this.declare(key, undefined);
        values.set(key, value ? textOf(value) : null);
      } else if (child.name === 'SchemaData') {
        for (const it of childrenOf(child, 'SimpleData')) values.set(authored(it.attributes.name ?? ''), textOf(it));
      } else foreign.push(child);
    }
    addExtensions(foreign, values);
  }

  finish(label: string): ReturnType<Dialect['finish']> {
    const { layer } = this.context.options;
    if (layer !== undefined && !this.found) throw noSuchLayer(label, layer, [...this.layers]);
    return { types: this.types, always: this.always };
  }
}

export default xmlFormat((context) => new Kml(context));
