// One layer: its card in the panel, and what it draws on the map.
import type { Feature, FeatureCollection } from 'geojson';
import type { GeoJSONSource, MapLibreMap, Source } from 'maplibre-gl';
import type { Box } from '../../geometry/box.js';
import type { Classes } from '../../operations/classes.js';
import { type Collection, element, get, grouped, Mistake, shared, urlOf } from './api.js';
import { IS_CELL, KINDS, layersOf, RAMPS } from './style.js';

interface Block {
  bbox: Box | null;
  read: boolean;
}

/** Tells the page of work under way, so that it can show that, or its failure. */
export type Track = (work: Promise<unknown>) => void;

const NOTHING: FeatureCollection = { type: 'FeatureCollection', features: [] };

function featuresOf({ bbox, read }: Block): Feature[] {
  if (!bbox) return [];
  const ring = [0, 1, 2, 1, 2, 3, 0, 3, 0, 1].map((side) => bbox[side]);
  const coordinates = [[0, 2, 4, 6, 8].map((at) => ring.slice(at, at + 2))];
  return [{ type: 'Feature', properties: { read }, geometry: { type: 'Polygon', coordinates } }];
}

function legendOf(classes: Classes | undefined): HTMLElement[] {
  if (!classes) return [];
  const entries = classes.colors.map((color, i) => [
    color,
    (classes.kind === 'ranges' ? classes.labels : classes.values)[i],
  ]);
  if (classes.kind === 'values' && classes.other) entries.push([classes.other, 'other']);
  if (classes.hasMissing) entries.push([classes.missing, 'no value']);
  return entries.map(([color, label]) => {
    const swatch = element('i');
    swatch.style.background = color;
    return Object.assign(element('li', swatch, label), { title: label });
  });
}

export class Card {
  readonly node: HTMLElement;
  readonly path: string;
  /** The filter that the server has accepted. */
  where: string | undefined;
  /** The rows in view, once they have been counted. */
  count: number | undefined;
  /** Of MapLibre's source. */
  private readonly source: string;
  private readonly ramp: string[];
  private classes: Classes | undefined;
  private most = 100;
  private isDense = false;
  private tiles: string | undefined;
  private drawing = new AbortController();
  private counting = new AbortController();

  constructor(
    private readonly map: MapLibreMap,
    public collection: Collection,
    place: number,
    private readonly track: Track,
  ) {
    const template = document.getElementById('card') as HTMLTemplateElement;
    this.node = template.content.firstElementChild?.cloneNode(true) as HTMLElement;
    this.source = `layer${place}`;
    this.path = `collections/${encodeURIComponent(collection.id)}`;
    this.ramp = RAMPS[place % RAMPS.length];
    this.node.style.setProperty('--own', this.ramp[2]);
    this.part('.ramp').style.background = `linear-gradient(to right, ${this.ramp})`;
    this.part('.name').textContent = collection.id;
    this.part('.shown').ariaLabel = `Show ${collection.id}`;
    map.addSource(`${this.source}-blocks`, { type: 'geojson', data: NOTHING });
    this.listen();
  }

  private part<T extends HTMLElement = HTMLInputElement>(selector: string): T {
    return this.node.querySelector(selector) as T;
  }

  private setting(name: 'hidden' | 'where' | 'color' | 'blocks'): string | undefined {
    return shared.get(`${this.collection.id}.${name}`);
  }

  get isShown(): boolean {
    return !this.setting('hidden');
  }

  get bounds(): Box | undefined {
    return this.collection.extent?.spatial.bbox[0];
  }

  unfold(): void {
    this.part<HTMLDetailsElement>('details').open = true;
  }

  private listen(): void {
    const change = (name: string, value: string | false): void => {
      shared.set(`${this.collection.id}.${name}`, value || undefined);
      this.draw();
    };
    this.part('.shown').onchange = () => change('hidden', !this.part('.shown').checked && '1');
    this.part('.blocks').onchange = () => change('blocks', this.part('.blocks').checked && '1');
    this.part('.color').onchange = () => change('color', this.part('.color').value);
    this.part('form').onsubmit = (event) => {
      event.preventDefault();
      change('where', this.part('.where').value.trim());
    };
  }

  /** Brings the card and the map in line with the URL. */
  draw(): void {
    const { columns } = this.collection;
    const quoted = (name: string): string => (/^[a-z_]\w*$/i.test(name) ? name : `"${name.replaceAll('"', '""')}"`);
    const select = this.part<HTMLSelectElement>('.color');
    select.replaceChildren(select.options[0], ...columns.map(({ name }) => new Option(name, name)));
    select.value = this.setting('color') ?? '';
    this.part('.shown').checked = this.isShown;
    this.part('.blocks').checked = this.setting('blocks') !== undefined;
    this.part('.where').placeholder = `${quoted(columns[0]?.name ?? '_row')} IS NOT NULL`;
    if (document.activeElement !== this.part('.where')) this.part('.where').value = this.setting('where') ?? '';
    this.drawing.abort();
    this.drawing = new AbortController();
    this.track(this.load(select.value, this.drawing.signal));
  }

  private showMistake(message: string | undefined): void {
    Object.assign(this.part('.error'), { textContent: message, hidden: message === undefined });
    this.part('.where').ariaInvalid = String(message !== undefined);
  }

  private async load(column: string, signal: AbortSignal): Promise<void> {
    const [where, box] = [this.setting('where'), this.viewBox()];
    try {
      // The map goes on showing the filter before, unless the server accepts this one.
      await this.countRows(where, signal);
      this.where = where;
      this.showMistake(undefined);
      if (this.viewBox() !== box) this.recount();
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      this.showMistake(error.message);
      this.unfold();
      await this.countRows(this.where, signal);
    }
    const isColored = column !== '' && this.isShown;
    this.classes = isColored
      ? await get<Classes>(`${this.path}/legend`, { column, where: this.where }, signal)
      : undefined;
    this.part('.legend').replaceChildren(...legendOf(this.classes));
    this.paint();
    await this.showBlocks(signal);
  }

  private paint(): void {
    const { map, source, classes, collection, where, ramp, most, isDense } = this;
    const path = `tiles/${encodeURIComponent(collection.id)}/{z}/{x}/{y}.mvt`;
    const columns = classes ? `"${classes.column.replaceAll('"', '""')}"` : '';
    const urls = [urlOf(path, { columns, where }), urlOf(path, { cells: 'always', where })];
    const layers = layersOf({ source, name: collection.id, ramp, classes, most, isDense });
    for (const { id } of layers) if (map.getLayer(id)) map.removeLayer(id);
    for (const [i, id] of this.tiles === urls[0] + collection.stamp ? [] : [source, `${source}-density`].entries()) {
      if (map.getSource(id)) map.removeSource(id);
      map.addSource(id, { type: 'vector', tiles: [urls[i]], maxzoom: 18 });
      // The nearest zoom in place of the one below, so that cells stay small.
      (map.getSource(id) as Source).roundZoom = true;
    }
    this.tiles = urls[0] + collection.stamp;
    if (this.isShown) for (const [i, layer] of layers.entries()) map.addLayer(layer, KINDS[i]);
  }

  /** Forgets the tiles, some of which may have failed. */
  reload(): void {
    this.tiles = undefined;
    this.draw();
  }

  /** The view as a box. The edges of the map stand for the poles. */
  private viewBox(): string {
    const [[west, south], [east, north]] = this.map.getBounds().toArray();
    return `${Math.max(-360, west)},${south < -85 ? -90 : south},${Math.min(360, east)},${north > 85 ? 90 : north}`;
  }

  private async countRows(where: string | undefined, signal: AbortSignal): Promise<void> {
    const bbox = this.viewBox();
    this.count = undefined;
    const page =
      this.isShown && (await get<{ numberMatched: number }>(`${this.path}/items`, { bbox, where, limit: '1' }, signal));
    const all = grouped(this.collection.itemCount);
    if (page) this.count = page.numberMatched;
    this.part('.count').textContent = page ? `${grouped(page.numberMatched)} of ${all}` : all;
    this.part('.count').title = page ? 'The rows in view that pass the filter, of all rows' : 'All rows';
    for (const link of this.node.querySelectorAll('a'))
      link.href = urlOf(`${this.path}/download`, { bbox, where, format: link.dataset.format });
  }

  private async showBlocks(signal: AbortSignal): Promise<void> {
    const isWanted = this.isShown && this.setting('blocks') !== undefined;
    const blocks = isWanted
      ? await get<Block[]>(`${this.path}/blocks`, { bbox: this.viewBox(), where: this.where }, signal)
      : [];
    const read = blocks.filter((block) => block.read).length;
    this.part('.read').textContent = isWanted ? `the view reads ${grouped(read)} of ${grouped(blocks.length)}` : '';
    this.map
      .getSource<GeoJSONSource>(`${this.source}-blocks`)
      ?.setData({ ...NOTHING, features: blocks.flatMap(featuresOf) });
  }

  /** For when the view has moved. */
  recount(): void {
    this.counting.abort();
    this.counting = new AbortController();
    const signal = AbortSignal.any([this.counting.signal, this.drawing.signal]);
    this.track(Promise.all([this.countRows(this.where, signal), this.showBlocks(signal)]));
  }

  /** Fits the look to the cells in view, and says if it changed. The ramp goes by steps, to stay still as the view moves. */
  fitCells(): boolean {
    const { map, source, collection } = this;
    const isDrawn = map.getLayer(`${source}-cells`) !== undefined;
    const cells = isDrawn ? map.querySourceFeatures(source, { sourceLayer: collection.id, filter: IS_CELL }) : [];
    const highest = cells.reduce((most, { properties }) => Math.max(most, properties.count), 0);
    this.part('.density').hidden = highest === 0;
    const power = 10 ** Math.floor(Math.log10(Math.max(10, highest)));
    const most = highest === 0 ? this.most : power * (highest >= 3 * power ? 3 : 1);
    this.part('.most').textContent = `${grouped(most)}+`;
    const isDense = highest > 0 && !this.classes;
    if (most === this.most && isDense === this.isDense) return false;
    [this.most, this.isDense] = [most, isDense];
    this.paint();
    return true;
  }
}
