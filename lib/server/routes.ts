// What each URL gives: OGC API Features (part 1), vector tiles, and what the map asks beside those. A route only checks its
// parameters and says what is wanted. The OpenAPI document is made from the same table, so it lists just what is taken.
import { host } from '#host';
import { quoted } from '../base/errors.js';
import { packageVersion } from '../base/modules.js';
import type { OutputName } from '../formats/output-format.js';
import { rowsOf } from '../formats/table.js';
import type { Box } from '../geometry/box.js';
import { boundsOf } from '../operations/lon-lat.js';
import { findField, ROW } from '../table/schema.js';
import { itemsOf } from '../table/spellings.js';
import { formatInstant, parseInstant } from '../table/time.js';
import { MOST_ZOOM } from '../tiles/grid.js';
import { describeLayer } from '../tiles/mvt.js';
import type { Cursor, Question } from './answers.js';
import type { Layer, Snapshot } from './layer.js';
import { Refusal } from './refusal.js';

/** A body, or the question whose answer is the body. */
export type Reply = { type: string; fileName?: string } & (
  | { body: unknown }
  | { snapshot: Snapshot; question: Question }
);

interface Request {
  url: URL;
  layers: ReadonlyMap<string, Layer>;
  /** The parts of the path that stand in the route's braces. */
  parts: Record<string, string>;
}

interface Route {
  path: string;
  summary: string;
  type: string;
  takes: (keyof typeof PARAMETERS)[];
  reply(request: Request): Promise<object> | object;
}

const [JSON_TYPE, GEOJSON, OPENAPI] = [
  'application/json',
  'application/geo+json',
  'application/vnd.oai.openapi+json;version=3.0',
];
const MVT = 'application/vnd.mapbox-vector-tile';
const CRS84 = 'http://www.opengis.net/def/crs/OGC/1.3/CRS84';
const [USUAL_PAGE, LARGEST_PAGE] = [100, 10_000];
/** Clients enlarge this zoom, where a unit is 4 cm, rather than ask for more. */
const LAST_ZOOM = 18;

const DOWNLOADS: Partial<Record<OutputName, string>> = {
  csv: 'text/csv; charset=utf-8',
  geojson: GEOJSON,
  parquet: 'application/vnd.apache.parquet',
  fgb: 'application/flatgeobuf',
  gpkg: 'application/geopackage+sqlite3',
};

const TEXT = { type: 'string' };
const PARAMETERS = {
  bbox: ['West, south, east and north.', { type: 'array', minItems: 4, maxItems: 6, items: { type: 'number' } }],
  datetime: ['A time, or an interval such as 2026-01-01T00:00:00Z/..', TEXT],
  where: ["A condition in SQL on the layer's columns.", TEXT],
  limit: ['The most rows on a page.', { type: 'integer', minimum: 1, maximum: LARGEST_PAGE, default: USUAL_PAGE }],
  cursor: ['Where a page starts, as a "next" link gives it.', TEXT],
  columns: ['The attributes that features have, with commas between. Default: all.', TEXT],
  cells: ['Whether a tile with few rows holds cells too.', { type: 'string', enum: ['auto', 'always'] }],
  column: ['The column to colour by.', TEXT],
  format: ['Default: csv.', { type: 'string', enum: Object.keys(DOWNLOADS) }],
} as const;

const bad = (message: string): Refusal => new Refusal(400, message);
const link = (rel: string, type: string, href: string): object => ({ rel, type, href });
const collectionUrl = ({ origin }: URL, name: string): string => `${origin}/collections/${encodeURIComponent(name)}`;

function layerOf({ layers, parts }: Request): Layer {
  const layer = layers.get(parts.collectionId);
  if (layer) return layer;
  throw new Refusal(
    404,
    `There is no layer ${quoted(parts.collectionId)}. The layers are: ${[...layers.keys()].join(', ')}.`,
  );
}

function boxOf(text: string): Box {
  const sides = text.split(',').map((side) => (side.trim() ? Number(side) : Number.NaN));
  if (sides.some(Number.isNaN) || (sides.length !== 4 && sides.length !== 6))
    throw bad(`bbox is west,south,east,north, not ${quoted(text)}.`);
  // Heights are the third and the sixth.
  return sides.filter((_, i) => sides.length === 4 || i % 3 < 2) as Box;
}

function timeConditions(text: string, { time, table }: Snapshot): string[] {
  if (time === undefined)
    throw bad(
      `${table.name} has no column of dates or times for datetime. Text becomes one by --types COLUMN:timestamp.`,
    );
  const [from, to = from, ...more] = text.split('/');
  const isOpen = (end: string): boolean => end === '' || end === '..';
  if (more.length > 0 || (isOpen(from) && isOpen(to)))
    throw bad(`datetime is a time or an interval, not ${quoted(text)}.`);
  return [from, to].flatMap((end, i) => {
    if (isOpen(end)) return [];
    const instant = parseInstant(end);
    if (instant === undefined) throw bad(`${quoted(end)} is not a time such as 2026-12-24T18:00:00Z.`);
    return `"${time.replaceAll('"', '""')}" ${i === 0 ? '>=' : '<='} '${formatInstant(instant, false)}'`;
  });
}

/** A question of the rows that the parameters select. */
async function ask(
  request: Request,
  rest: object,
  known?: Snapshot,
): Promise<{ snapshot: Snapshot; question: Question }> {
  const snapshot = known ?? (await layerOf(request).newest());
  const { bbox, where, datetime } = Object.fromEntries(request.url.searchParams);
  const conditions = [
    ...(where?.trim() ? [where] : []),
    ...(datetime === undefined ? [] : timeConditions(datetime, snapshot)),
  ];
  return {
    snapshot,
    question: { bbox: bbox === undefined ? undefined : boxOf(bbox), conditions, ...rest } as Question,
  };
}

function items(request: Request): Promise<object> {
  const { limit = String(USUAL_PAGE), cursor } = Object.fromEntries(request.url.searchParams);
  if (!/^0*[1-9]\d*$/.test(limit)) throw bad(`limit is a whole number from 1 up, not ${quoted(limit)}.`);
  const page = { about: 'items', limit: Math.min(Number(limit), LARGEST_PAGE), self: request.url.href };
  if (cursor === undefined) return ask(request, page);
  if (!/^\w+(-\d{1,15}){3}$/.test(cursor)) throw bad('A cursor is only what a "next" link gives.');
  const [stamp, ...place] = cursor.split('-');
  const snapshot = layerOf(request).find(stamp);
  if (!snapshot) throw new Refusal(410, 'The rows have changed since the first page. Start again from that.');
  return ask(request, { ...page, cursor: place.map(Number) as Cursor }, snapshot);
}

async function collectionOf(url: URL, layer: Layer): Promise<object> {
  const { table, stamp } = await layer.newest();
  const [self, bounds] = [collectionUrl(url, layer.name), boundsOf(table)];
  return {
    id: layer.name,
    title: layer.name,
    itemType: 'feature',
    extent: bounds && { spatial: { bbox: [bounds], crs: CRS84 } },
    links: [link('self', JSON_TYPE, self), link('items', GEOJSON, `${self}/items`)],
    itemCount: rowsOf(table.splits),
    columns: table.reading.fields.map(({ name, type }) => ({ name, type })),
    stamp,
  };
}

function tile(request: Request): Promise<object> {
  const [z, x, y] = ['z', 'x', 'y'].map((name) =>
    /^\d+$/.test(request.parts[name]) ? Number(request.parts[name]) : Infinity,
  );
  if (z > MOST_ZOOM || x >= 2 ** z || y >= 2 ** z) throw new Refusal(404, 'There is no such tile.');
  const { columns, cells = 'auto' } = Object.fromEntries(request.url.searchParams);
  if (cells !== 'auto' && cells !== 'always') throw bad(`cells is auto or always, not ${quoted(cells)}.`);
  const names = columns === undefined ? undefined : itemsOf(columns);
  return ask(request, { about: 'tile', tile: { z, x, y }, columns: names, onlyCells: cells === 'always' });
}

function openApi({ url }: Request): object {
  const operationOf = ({ path, summary, type, takes }: Route): object => ({
    summary,
    parameters: [
      ...Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => ({ name, in: 'path', required: true, schema: TEXT })),
      ...takes.map((name) => ({ $ref: `#/components/parameters/${name}` })),
    ],
    responses: { 200: { description: summary, content: { [type]: {} } }, default: { description: 'What went wrong' } },
  });
  const parameters = Object.entries(PARAMETERS).map(([name, [description, schema]]) => [
    name,
    { name, in: 'query', description, required: false, schema, style: 'form', explode: false },
  ]);
  return {
    openapi: '3.0.3',
    info: { title: 'geoshard', version: packageVersion() },
    servers: [{ url: url.origin }],
    paths: Object.fromEntries(ROUTES.map((route) => [route.path, { get: operationOf(route) }])),
    components: { parameters: Object.fromEntries(parameters) },
  };
}

const route = (path: string, summary: string, type: string, takes: Route['takes'], reply: Route['reply']): Route => ({
  path,
  summary,
  type,
  takes,
  reply,
});
const COLLECTION = '/collections/{collectionId}';
const TILING = ['datetime', 'where', 'columns', 'cells'] as const;
const SELECTING = ['bbox', 'datetime', 'where'] as const;

const ROUTES: Route[] = [
  route('/', 'The landing page', JSON_TYPE, [], ({ url: { origin } }) => ({
    title: 'geoshard',
    links: [
      link('self', JSON_TYPE, `${origin}/`),
      link('alternate', 'text/html', `${origin}/`),
      link('service-desc', OPENAPI, `${origin}/api`),
      link('conformance', JSON_TYPE, `${origin}/conformance`),
      link('data', JSON_TYPE, `${origin}/collections`),
    ],
  })),
  route('/api', 'This document', OPENAPI, [], openApi),
  route('/conformance', 'The standards that the server follows', JSON_TYPE, [], () => ({
    conformsTo: ['core', 'oas30', 'geojson'].map(
      (it) => `http://www.opengis.net/spec/ogcapi-features-1/1.0/conf/${it}`,
    ),
  })),
  route('/collections', 'The layers', JSON_TYPE, [], async ({ url, layers }) => ({
    links: [link('self', JSON_TYPE, `${url.origin}/collections`)],
    collections: await Promise.all(Array.from(layers.values(), (layer) => collectionOf(url, layer))),
  })),
  route(COLLECTION, 'A layer', JSON_TYPE, [], (request) => collectionOf(request.url, layerOf(request))),
  route(`${COLLECTION}/items`, 'A page of rows', GEOJSON, [...SELECTING, 'limit', 'cursor'], items),
  route(`${COLLECTION}/items/{featureId}`, 'The row with this _row', GEOJSON, [], (request) => {
    const { url, parts } = request;
    if (!/^\d{1,15}$/.test(parts.featureId)) throw new Refusal(404, 'The id of a row is its _row.');
    const links = [
      link('self', GEOJSON, url.href),
      link('collection', JSON_TYPE, collectionUrl(url, parts.collectionId)),
    ];
    return ask(request, { about: 'item', conditions: [`_row = ${parts.featureId}`], links });
  }),
  route(
    `${COLLECTION}/download`,
    'All the selected rows, as a file',
    '*/*',
    [...SELECTING, 'format'],
    async (request) => {
      const format = (request.url.searchParams.get('format') ?? 'csv') as OutputName;
      if (!Object.hasOwn(DOWNLOADS, format)) throw bad(`format is one of: ${Object.keys(DOWNLOADS).join(', ')}.`);
      const fileName = `${request.parts.collectionId}.${format}`;
      return { ...(await ask(request, { about: 'download', format })), type: DOWNLOADS[format], fileName };
    },
  ),
  route(
    `${COLLECTION}/legend`,
    "Classes and colours for a column's values",
    JSON_TYPE,
    [...SELECTING, 'column'],
    (request) => ask(request, { about: 'legend', column: request.url.searchParams.get('column') ?? '' }),
  ),
  route(
    `${COLLECTION}/blocks`,
    'The blocks, and which of them a selection reads',
    JSON_TYPE,
    [...SELECTING],
    (request) => ask(request, { about: 'blocks' }),
  ),
  route('/tiles/{collectionId}.json', 'TileJSON', JSON_TYPE, [...TILING], async (request) => {
    const [{ origin, search }, { table }] = [request.url, await layerOf(request).newest()];
    const { columns } = Object.fromEntries(request.url.searchParams);
    const { fields } = table.reading;
    const shown = columns === undefined ? fields : itemsOf(columns).map((name) => findField([...fields, ROW], name));
    return {
      tilejson: '3.0.0',
      name: table.name,
      tiles: [`${origin}/tiles/${encodeURIComponent(table.name)}/{z}/{x}/{y}.mvt${search}`],
      minzoom: 0,
      maxzoom: LAST_ZOOM,
      bounds: boundsOf(table),
      vector_layers: [describeLayer(table.name, shown, 0, LAST_ZOOM)],
    };
  }),
  route('/tiles/{collectionId}/{z}/{x}/{y}.mvt', 'A vector tile', MVT, [...TILING], tile),
];

const PATTERNS = ROUTES.map(
  ({ path }) => new RegExp(`^${path.replaceAll('.', '\\.').replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}/?$`),
);

export async function replyTo(url: URL, layers: Request['layers']): Promise<Reply> {
  const found = PATTERNS.findIndex((pattern) => pattern.test(url.pathname));
  if (found < 0) throw new Refusal(404, 'There is nothing at this path. /api lists what there is.');
  const { type, takes, reply } = ROUTES[found];
  for (const [name, value] of url.searchParams) {
    // Clients of the standard ask for JSON in this way.
    if (name === 'f' && /^(geo)?json$/.test(value)) continue;
    if (!(takes as string[]).includes(name))
      throw bad(
        `There is no parameter ${quoted(name)} here.${takes.length > 0 ? ` They are: ${takes.join(', ')}.` : ''}`,
      );
    if (url.searchParams.getAll(name).length > 1) throw bad(`${name} is given twice.`);
  }
  const escaped = Object.entries(PATTERNS[found].exec(url.pathname)?.groups ?? {});
  const parts = Object.fromEntries(escaped.map(([name, part]) => [name, host.percentDecoded(part)]));
  const given = await reply({ url, layers, parts });
  return ('question' in given ? { type, ...given } : { type, body: given }) as Reply;
}
