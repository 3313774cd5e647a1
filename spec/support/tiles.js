// Tiles as other people's libraries read them.
import { readFileSync } from 'node:fs';
import { VectorTile } from '@mapbox/vector-tile';
import { PbfReader } from 'pbf';
import { PMTiles } from 'pmtiles';

export function openPmtiles(path) {
  const { buffer, byteOffset, length } = readFileSync(path);
  const getBytes = async (from, size) => ({
    data: buffer.slice(byteOffset + from, byteOffset + Math.min(length, from + size)),
  });
  return new PMTiles({ getKey: () => path, getBytes });
}

/** Each has an `id`, a `type`, `properties`, and `paths` of [x, y] in the tile's units. */
export function featuresIn(bytes, name) {
  const { layers } = new VectorTile(new PbfReader(new Uint8Array(bytes ?? 0)));
  const layer = name === undefined ? Object.values(layers)[0] : layers[name];
  return Array.from({ length: layer?.length ?? 0 }, (_, i) => {
    const feature = layer.feature(i);
    const paths = feature.loadGeometry().map((path) => path.map(({ x, y }) => [x, y]));
    return { id: feature.id, type: feature.type, properties: { ...feature.properties }, paths };
  });
}

/** Where a place is, counted in the tiles of a zoom. */
export function inTiles([lon, lat], z) {
  const y = Math.log(Math.tan(Math.PI / 4 + (lat * Math.PI) / 360));
  return [((lon + 180) / 360) * 2 ** z, (0.5 - y / (2 * Math.PI)) * 2 ** z];
}

/** Seeded numbers from 0 up to 1. */
export function randomOf(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/** Points that crowd about three towns, and a few anywhere. */
export function crowd(count) {
  const random = randomOf(7);
  const towns = [
    [21, 52],
    [-74, 41],
    [0, 0],
  ];
  return Array.from({ length: count }, (_, i) =>
    i % 500 === 0
      ? [random() * 360 - 180, random() * 160 - 80]
      : towns[i % 3].map((middle) => middle + (random() - 0.5) * random() * 20),
  );
}
