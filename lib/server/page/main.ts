// The map's page. The URL's fragment holds all that the user has chosen; a card for each layer draws what that says.
import { MapLibreMap, NavigationControl, ScaleControl, setWorkerUrl } from 'maplibre-gl';
import { type Box, union } from '../../geometry/box.js';
import { type Collection, get, shared, urlOf } from './api.js';
import { Card, type Track } from './card.js';
import { featuresAt, Inspector } from './inspector.js';
import { baseStyle, KINDS } from './style.js';

const POLL_MILLISECONDS = 5000;
const NARROW = matchMedia('(max-width: 700px)');

const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

/** The line at the top, which says that the map is loading, is empty or has failed. */
function say(state: 'loading' | 'ready' | 'empty' | 'failed', text = '', remedy?: [string, () => void]): void {
  const [message, button] = byId('status').children as unknown as HTMLElement[];
  byId('status').dataset.state = state;
  message.textContent = text;
  Object.assign(button, { hidden: !remedy, textContent: remedy?.[0], onclick: remedy?.[1] ?? null });
}

function fold(isOpen: boolean): void {
  byId('fold').ariaExpanded = String(isOpen);
  byId('layers').hidden = !isOpen;
}

class Page {
  private readonly cards: Card[] = [];
  private pending = 0;
  private isIdle = false;
  private failure: string | undefined;

  constructor(
    private readonly map: MapLibreMap,
    collections: Collection[],
  ) {
    const { cards, track } = this;
    // Layers that show nothing, and keep each kind of ours in its place.
    for (const id of KINDS) map.addLayer({ id, type: 'background', layout: { visibility: 'none' } });
    for (const [place, collection] of collections.entries()) {
      const card = new Card(map, collection, place, track);
      (card.node.querySelector('.fit') as HTMLElement).onclick = () => this.fit([card]);
      byId('layers').append(card.node);
      cards.push(card);
    }
    this.listen(new Inspector(map, cards, track));
    cards.find(({ isShown }) => isShown)?.unfold();
    this.follow();
    setInterval(() => document.hidden || this.poll(), POLL_MILLISECONDS);
  }

  /** Shows what the URL says. */
  private follow(): void {
    const [zoom, lat, lng] = shared.get('map')?.split('/').map(Number) ?? [];
    if (Number.isFinite(zoom + lng) && Math.abs(lat) <= 90) this.map.jumpTo({ zoom, center: { lat, lng } });
    else this.fit(this.cards, false);
    for (const card of this.cards) card.draw();
  }

  private fit(cards: readonly Card[], animate = true): void {
    const box = cards.reduce<Box | null>((all, { bounds }) => union(all, bounds ?? null), null);
    const { right, height } = byId('panel').getBoundingClientRect();
    const padding = {
      top: 40,
      right: 30,
      left: NARROW.matches ? 30 : right + 20,
      bottom: NARROW.matches ? height + 20 : 40,
    };
    if (box)
      this.map.fitBounds([box[0], Math.max(-70, Math.min(box[1], 85)), box[2], Math.min(80, Math.max(box[3], -85))], {
        padding,
        maxZoom: 15,
        animate,
      });
  }

  private listen(inspector: Inspector): void {
    const { map, cards } = this;
    const canvas = map.getCanvas();
    addEventListener('hashchange', () => this.follow());
    map.on('moveend', () => {
      const [zoom, { lat, lng }] = [map.getZoom(), map.getCenter()];
      const digits = Math.ceil(zoom / 3.3) + 2;
      shared.set('map', `${zoom.toFixed(2)}/${lat.toFixed(digits)}/${lng.toFixed(digits)}`);
      for (const card of cards) card.recount();
    });
    for (const event of ['dataloading', 'movestart', 'idle'] as const) {
      map.on(event, () => {
        this.isIdle = event === 'idle' && cards.filter((card) => card.fitCells()).length === 0;
        this.report();
      });
    }
    map.on('error', ({ error }) => this.fail(`Some of the map could not be loaded. ${error.message}`));
    map.on('click', ({ point }) => this.track(inspector.inspect(point)));
    map.on('mousemove', ({ point }) => {
      canvas.style.cursor = !map.isMoving() && featuresAt(map, cards, point).length > 0 ? 'pointer' : '';
    });
    canvas.addEventListener(
      'keydown',
      ({ key }) => key === 'Enter' && this.track(inspector.inspect(map.project(map.getCenter()))),
    );
  }

  private readonly track: Track = (work) => {
    this.pending++;
    this.report();
    work
      .catch((error: Error) => error.name === 'AbortError' || this.fail(error.message))
      .finally(() => {
        this.pending--;
        this.report();
      });
  };

  private fail(message: string): void {
    this.failure ??= message;
    this.report();
  }

  private report(): void {
    const shown = this.cards.filter(({ isShown }) => isShown);
    const retry = (): void => {
      this.failure = undefined;
      for (const card of this.cards) card.reload();
    };
    if (this.failure !== undefined) say('failed', this.failure, ['Try again', retry]);
    else if (this.pending > 0 || !this.isIdle) say('loading', 'Loading…');
    else if (shown.length === 0) say('empty', 'No layer is shown.');
    else if (shown.some(({ count }) => count !== 0)) say('ready');
    else {
      const finding = shown.some(({ where }) => where)
        ? 'No row in this view passes the filter.'
        : 'There are no rows in this view.';
      say(
        'empty',
        finding,
        shown.some(({ bounds }) => bounds) ? ['Zoom to the data', () => this.fit(shown)] : undefined,
      );
    }
  }

  /** Looks for new commits. */
  private async poll(): Promise<void> {
    try {
      for (const collection of (await get<{ collections: Collection[] }>('collections')).collections) {
        const card = this.cards.find((it) => it.collection.id === collection.id);
        if (!card || card.collection.stamp === collection.stamp) continue;
        card.collection = collection;
        card.draw();
      }
    } catch (error) {
      this.fail((error as Error).message);
    }
  }
}

async function start(): Promise<void> {
  fold(!NARROW.matches);
  byId('fold').onclick = () => fold(Boolean(byId('layers').hidden));
  byId('share').onclick = async ({ target }) => {
    // A page that is not on localhost or HTTPS has no clipboard.
    if (!navigator.clipboard) return void prompt('The link to this view:', location.href);
    await navigator.clipboard.writeText(location.href);
    (target as HTMLElement).textContent = 'Copied';
    setTimeout(() => Object.assign(target as HTMLElement, { textContent: 'Copy link' }), 1500);
  };
  const [{ basemap }, { collections }] = await Promise.all([
    get<{ basemap?: string }>('settings.json'),
    get<{ collections: Collection[] }>('collections'),
  ]);
  document.title = `${collections.map(({ id }) => id).join(', ')} · geoshard`;
  setWorkerUrl(urlOf('worker.js'));
  const map = new MapLibreMap({
    container: 'map',
    style: baseStyle(basemap),
    renderWorldCopies: false,
    // The world may be smaller than the window, so that all of it can be seen beside the panel.
    transformConstrain: (center, zoom) => ({
      center: Object.assign(center.wrap(), {
        lng: Math.max(-180, Math.min(180, center.lng)),
        lat: Math.max(-85, Math.min(85, center.lat)),
      }),
      zoom: Math.max(-1, Math.min(22, zoom)),
    }),
    dragRotate: false,
    touchPitch: false,
    attributionControl: { compact: false },
    locale: { 'Map.Title': 'Map. Arrow keys move it, plus and minus zoom, and Enter shows the row at its centre.' },
  });
  map.touchZoomRotate.disableRotation();
  map.keyboard.disableRotation();
  map.addControl(new NavigationControl({ showCompass: false })).addControl(new ScaleControl(), 'bottom-right');
  await map.once('style.load');
  new Page(map, collections);
}

start().catch(({ message }: Error) =>
  say('failed', `The map cannot start. ${message}`, ['Try again', () => location.reload()]),
);
