// Shows the attributes of the rows at a place on the map, one row at a time.
import type { Feature, Polygon } from 'geojson';
import { type MapGeoJSONFeature, type MapLibreMap, type Point, Popup } from 'maplibre-gl';
import { element, get, grouped } from './api.js';
import type { Card, Track } from './card.js';

/** In pixels. */
const REACH = [2, 12];
const MOST_ROWS = 20;

export function featuresAt(
  map: MapLibreMap,
  cards: readonly Card[],
  { x, y }: Point,
  reach = REACH[0],
): MapGeoJSONFeature[] {
  const found = map.queryRenderedFeatures([
    [x - reach, y - reach],
    [x + reach, y + reach],
  ]);
  return found.filter((feature) => cards.some(({ collection }) => collection.id === feature.sourceLayer));
}

function attributesOf({ properties }: Feature): HTMLElement {
  const list = element('dl');
  for (const [name, value] of Object.entries(properties ?? {})) {
    const shown = element('dd', typeof value === 'string' ? value : JSON.stringify(value));
    shown.classList.toggle('null', value === null);
    list.append(element('dt', name), shown);
  }
  // So that a keyboard can scroll it.
  list.tabIndex = 0;
  return list;
}

/** Each gives a card's name, a note and one row. A cell stands for the first few rows in it. */
type Finding = () => Promise<[name: string, note: string, row: Feature]>;

async function findingsOf(features: MapGeoJSONFeature[], cards: readonly Card[]): Promise<Finding[]> {
  const findings = new Map<string, Finding>();
  for (const { sourceLayer: layer, id, geometry } of features.slice(0, MOST_ROWS)) {
    const { path, where, collection } = cards.find((card) => card.collection.id === layer) as Card;
    if (id !== undefined) {
      findings.set(`${layer} ${id}`, async () => [collection.id, '', await get(`${path}/items/${id}`)]);
    } else if (findings.size === 0) {
      const [ring] = (geometry as Polygon).coordinates;
      const bbox = [Math.min, Math.max]
        .flatMap((end) => [0, 1].map((axis) => end(...ring.map((it) => it[axis]))))
        .join();
      const page = await get<{ numberMatched: number; features: Feature[] }>(`${path}/items`, {
        bbox,
        where,
        limit: `${MOST_ROWS}`,
      });
      const note = `, one of ${grouped(page.numberMatched)} in this cell`;
      for (const row of page.features) findings.set(`${layer} ${row.id}`, async () => [collection.id, note, row]);
    }
  }
  return [...findings.values()];
}

export class Inspector {
  private readonly popup = new Popup({ maxWidth: 'min(360px, 90vw)', className: 'inspector', closeOnClick: false });
  /** Only the last place that was asked about is shown. */
  private turn = 0;

  constructor(
    private readonly map: MapLibreMap,
    private readonly cards: readonly Card[],
    private readonly track: Track,
  ) {
    addEventListener('keydown', ({ key }) => {
      if (key !== 'Escape' || !this.popup.isOpen()) return;
      this.popup.remove();
      map.getCanvas().focus();
    });
  }

  async inspect(point: Point): Promise<void> {
    const { map, cards, popup } = this;
    const turn = ++this.turn;
    popup.remove().setLngLat(map.unproject(point));
    // Points and lines that are near come before the polygon that lies under them.
    const [close, near] = REACH.map((reach) => featuresAt(map, cards, point, reach));
    const thin = near.filter(({ layer }) => /-(points|lines)$/.test(layer.id));
    const isOnThin = close.some(({ layer }) => /-(points|lines)$/.test(layer.id));
    const findings = await findingsOf(isOnThin ? close : [...thin, ...close], cards);
    const show = async (at: number): Promise<void> => {
      const [name, note, row] = await findings[at]();
      const content = element('div', element('h2', `${name}, row ${row.id}${note}`), attributesOf(row));
      if (findings.length > 1) {
        const next = element('button', `Next (${at + 1} of ${findings.length})`);
        next.onclick = () =>
          this.track(show((at + 1) % findings.length).then(() => popup.getElement()?.querySelector('button')?.focus()));
        content.append(next);
      }
      if (turn === this.turn) popup.setDOMContent(content).addTo(map);
    };
    if (findings.length > 0) await show(0);
  }
}
