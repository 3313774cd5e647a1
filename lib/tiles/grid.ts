// The tiles of web maps. Web Mercator makes the world a square, from 0 to 1 eastwards and southwards, and zoom z cuts that
// into 2^z by 2^z tiles.
import type { Box } from '../geometry/box.js';

export interface Tile {
  z: number;
  x: number;
  y: number;
}

export const WORLD: Tile = { z: 0, x: 0, y: 0 };
export const MOST_ZOOM = 24;
/** A tile is so many units wide, and holds what lies so many beyond its edges, where a thick line may come from. */
export const [EXTENT, BUFFER] = [4096, 64];

/** The square has no room for the poles, so what lies beyond 85.05° goes to its edge. No tile has its far edges. */
const clamped = (value: number): number => Math.max(0, Math.min(1 - 2 ** -50, value));

export const worldX = (longitude: number): number => clamped(longitude / 360 + 0.5);
export const worldY = (latitude: number): number =>
  clamped(0.5 - Math.atanh(Math.sin(Math.max(-90, Math.min(90, latitude)) * (Math.PI / 180))) / (2 * Math.PI));

export function worldBox([west, south, east, north]: Box): Box {
  return [worldX(west), worldY(north), worldX(east), worldY(south)];
}

/** The tile's part of the world, with a margin of so many units. */
export function boxOfTile({ z, x, y }: Tile, margin = 0): Box {
  const [size, by] = [2 ** -z, margin / EXTENT];
  return [(x - by) * size, (y - by) * size, (x + 1 + by) * size, (y + 1 + by) * size];
}

const FAR = Number.MAX_VALUE;

/** In lon/lat, a box that every row of the tile meets. */
export function windowOf(tile: Tile): Box {
  const [left, top, right, bottom] = boxOfTile(tile, BUFFER);
  const latitude = (y: number): number => Math.atan(Math.sinh(Math.PI * (1 - 2 * y))) * (180 / Math.PI);
  return [
    left < 0 ? -FAR : left * 360 - 180,
    bottom > 1 ? -FAR : latitude(bottom),
    right > 1 ? FAR : right * 360 - 180,
    top < 0 ? FAR : latitude(top),
  ];
}

/** How many tiles all lower zooms have together. */
export const firstIdOf = (z: number): number => (4 ** z - 1) / 3;

/** PMTiles numbers the tiles zoom by zoom, and each zoom along a Hilbert curve. So those under a tile are in a row. */
export function idOf({ z, x, y }: Tile): number {
  let id = firstIdOf(z);
  for (let half = (1 << z) >> 1; half > 0; half >>= 1) {
    const [east, south] = [+((x & half) > 0), +((y & half) > 0)];
    id += half * half * ((3 * east) ^ south);
    // The curve runs through the northern quarters turned over, and through the eastern of them backwards too.
    if (!south) [x, y] = east ? [~y, ~x] : [y, x];
  }
  return id;
}

/** In the order of their ids. */
export function childrenOf({ z, x, y }: Tile): Tile[] {
  const children: Tile[] = [];
  for (let i = 0; i < 4; i++) {
    const child = { z: z + 1, x: x * 2 + (i & 1), y: y * 2 + (i >> 1) };
    children[(idOf(child) - firstIdOf(z + 1)) % 4] = child;
  }
  return children;
}
