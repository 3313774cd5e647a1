// How the map looks: the world's outline, and MapLibre's layers for each of ours.
import type { MultiPolygon, Position } from 'geojson';
import type { ExpressionSpecification, LayerSpecification, StyleSpecification } from 'maplibre-gl';
import { feature, mesh } from 'topojson-client';
import type { GeometryCollection, Topology } from 'topojson-specification';
import atlas from 'world-atlas/countries-50m.json';
import type { Classes } from '../../operations/classes.js';

/** For each layer, the colours of its density from few rows to many. The third is that of its rows. */
export const RAMPS = [
  ['#43277a', '#cf4478', '#ffb454', '#fffbd9'],
  ['#16456b', '#1b93b0', '#5fe0d2', '#effffb'],
  ['#1f5236', '#3f9c48', '#b2e061', '#fbffe0'],
  ['#4b2a72', '#9a58d6', '#f0a0f0', '#fff0ff'],
  ['#263c86', '#4a78e0', '#92bdff', '#f0f7ff'],
];

/** The atlas is drawn on a sphere, so a line may jump at 180°. This runs on instead, and closes a ring around the pole. */
function unwrapped(line: Position[]): Position[] {
  let last = line[0][0];
  const moved = line.map(([x, y]) => {
    last = x + 360 * Math.round((last - x) / 360);
    return [last, y];
  });
  const isAroundPole = Math.abs(last - line[0][0]) > 359;
  return isAroundPole ? [...moved, [last, -90], [line[0][0], -90], line[0]] : moved;
}

/** The world's land and borders are Natural Earth's, which is in the public domain. */
export function baseStyle(basemap: string | undefined): StyleSpecification {
  const world = atlas as unknown as Topology<Record<'land' | 'countries', GeometryCollection>>;
  const { coordinates } = feature(world, world.objects.land).features[0].geometry as MultiPolygon;
  const land: MultiPolygon = { type: 'MultiPolygon', coordinates: coordinates.map((rings) => rings.map(unwrapped)) };
  const borders = mesh(world, world.objects.countries, (one, other) => one !== other);
  // The outline is too coarse for a town, so it fades into plain ground.
  const fading: ExpressionSpecification = ['interpolate', ['linear'], ['zoom'], 8, 1, 10, 0];
  const style: StyleSpecification = {
    version: 8,
    sources: {
      land: { type: 'geojson', data: land, maxzoom: 8, attribution: 'Natural Earth' },
      borders: { type: 'geojson', data: borders, maxzoom: 8 },
    },
    layers: [
      {
        id: 'sea',
        type: 'background',
        paint: { 'background-color': ['interpolate', ['linear'], ['zoom'], 8, '#0e1621', 10, '#16202c'] },
      },
      { id: 'land', type: 'fill', source: 'land', paint: { 'fill-color': '#1f2c3c', 'fill-opacity': fading } },
      {
        id: 'borders',
        type: 'line',
        source: 'borders',
        paint: { 'line-color': '#34455a', 'line-width': 0.6, 'line-opacity': fading },
      },
    ],
  };
  if (basemap === undefined) return style;
  style.sources.basemap = {
    type: 'raster',
    tiles: [basemap],
    tileSize: 256,
    maxzoom: 19,
    attribution: new URL(basemap).hostname,
  };
  style.layers.push({ id: 'basemap', type: 'raster', source: 'basemap' });
  return style;
}

/** From the bottom up. All our layers' fills lie under all their lines, and so on. */
export const KINDS = [
  'fills',
  'cells',
  'density',
  'outlines',
  'lines',
  'points',
  'block-fills',
  'block-lines',
] as const;
export type Kind = (typeof KINDS)[number];

export const IS_CELL: ExpressionSpecification = ['!=', ['typeof', ['id']], 'number'];

function colorOfCells(ramp: string[], most: number): ExpressionSpecification {
  const stops = ramp.flatMap((color, i) => [(Math.log(most) * i) / (ramp.length - 1), color]);
  return ['interpolate', ['linear'], ['ln', ['get', 'count']], ...stops];
}

function colorOfRows(classes: Classes): ExpressionSpecification {
  const { column, colors, missing } = classes;
  const value: ExpressionSpecification = ['get', column];
  const tests = colors.flatMap((color, i) => [
    classes.kind === 'values'
      ? ['==', ['to-string', value], classes.values[i]]
      : i < classes.breaks.length
        ? ['<', value, classes.breaks[i]]
        : ['==', value, value],
    color,
  ]);
  const rest = (classes.kind === 'values' && classes.other) || missing;
  return ['case', ['!', ['has', column]], missing, ...tests, rest] as ExpressionSpecification;
}

export interface Look {
  /** Of MapLibre's source. Two more have `-blocks` and `-density` after it. */
  source: string;
  name: string;
  ramp: string[];
  classes: Classes | undefined;
  /** The count of a cell that has the ramp's last colour. */
  most: number;
  /** All tiles show cells. Sparse rows beside crowded cells would look the denser of the two. */
  isDense: boolean;
}

export function layersOf({ source, name, ramp, classes, most, isDense }: Look): LayerSpecification[] {
  const color = classes ? colorOfRows(classes) : ramp[2];
  const byZoom = (...stops: number[]): ExpressionSpecification => ['interpolate', ['linear'], ['zoom'], ...stops];
  const rows = (kind: Kind, type: string) => ({
    id: `${source}-${kind}`,
    source,
    'source-layer': name,
    layout: { visibility: kind === 'cells' || isDense === (kind === 'density') ? 'visible' : 'none' } as const,
    filter: (kind === 'cells' || kind === 'density'
      ? IS_CELL
      : ['all', ['!', IS_CELL], ['==', ['geometry-type'], type]]) as ExpressionSpecification,
  });
  const ifRead = <T extends string | number>(yes: T, no: T): ExpressionSpecification => [
    'case',
    ['get', 'read'],
    yes,
    no,
  ];
  const cells = { 'fill-color': colorOfCells(ramp, most), 'fill-antialias': false };
  const blocks = (kind: Kind) => ({ id: `${source}-${kind}`, source: `${source}-blocks` });
  return [
    {
      ...rows('fills', 'Polygon'),
      type: 'fill',
      paint: { 'fill-color': color, 'fill-opacity': classes ? 0.85 : 0.12 },
    },
    { ...rows('cells', 'Polygon'), type: 'fill', paint: cells },
    { ...rows('density', 'Polygon'), source: `${source}-density`, type: 'fill', paint: cells },
    {
      ...rows('outlines', 'Polygon'),
      type: 'line',
      paint: {
        'line-color': classes ? '#0e1621' : ramp[2],
        'line-width': byZoom(2, 0.4, 12, 1.2),
        'line-opacity': 0.7,
      },
    },
    {
      ...rows('lines', 'LineString'),
      type: 'line',
      paint: { 'line-color': color, 'line-width': byZoom(4, 0.7, 11, 1, 17, 2.5) },
    },
    {
      ...rows('points', 'Point'),
      type: 'circle',
      paint: {
        'circle-color': color,
        'circle-radius': byZoom(0, 1.6, 10, 2, 17, 5.5),
        'circle-opacity': 0.85,
        'circle-stroke-color': '#0e1621',
        'circle-stroke-width': byZoom(11, 0, 14, 1),
      },
    },
    { ...blocks('block-fills'), type: 'fill', paint: { 'fill-color': ramp[3], 'fill-opacity': ifRead(0.05, 0) } },
    {
      ...blocks('block-lines'),
      type: 'line',
      paint: { 'line-color': ifRead(ramp[3], '#62758c'), 'line-width': ifRead(1.4, 0.7) },
    },
  ];
}
