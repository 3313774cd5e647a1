// Uber's H3 grid of hexagons, under the names that h3-pg gives its functions. A cell is its number in hexadecimal.

import { viewOf } from '../../base/bytes.js';
import { BadValue, quoted } from '../../base/errors.js';
import { middle } from '../../geometry/box.js';
import { fitsLonLat, LON_LAT } from '../../geometry/crs.js';
import { bytesOfTree, polygon, writeTree } from '../../geometry/tree.js';
import { writeWrapped } from '../../geometry/wrap.js';
import { type Entry, fn } from './entry.js';
import { inCrs } from './making.js';

let h3: typeof import('h3-js');

async function load(): Promise<void> {
  h3 = await import('h3-js');
}

function checked(cell: string): string {
  if (h3.isValidCell(cell)) return cell;
  throw new BadValue(`${quoted(cell)} is not an H3 cell`);
}

function within(resolution: number, finest: number): number {
  if (resolution >= 0 && resolution <= finest) return resolution;
  throw new BadValue(`the resolution ${resolution} is not from 0 to ${finest}`);
}

export const H3: Entry[] = [
  fn(
    'h3_lat_lng_to_cell h3_latlng_to_cell(geography, integer): text',
    'The cell of a resolution that holds a point, or the middle of an MBR.',
    ({ box, isEmpty }, resolution) => {
      if (isEmpty) return null;
      if (!fitsLonLat(box)) throw new BadValue(`a geometry at ${box[0]} ${box[1]} is not in lon/lat`);
      return h3.latLngToCell(middle(box[1], box[3]), middle(box[0], box[2]), within(resolution, 15));
    },
    { load },
  ),
  fn(
    'h3_cell_to_boundary_geometry(text): geometry',
    'Its outline, in EPSG:4326. One that crosses 180° is cut there.',
    (cell) => (out) => {
      const ring = h3.cellToBoundary(checked(cell), true);
      const crosses = ring.filter(([x], i) => i > 0 && Math.abs(x - ring[i - 1][0]) > 180).length;
      if (crosses === 0) return writeTree(polygon(ring.flat()), out);
      const east = ring.slice(1).map(([x, y]) => [x < 0 ? x + 360 : x, y]);
      const outline = crosses === 2 ? [...east, east[0]] : aroundPole(east);
      writeWrapped(viewOf(bytesOfTree(polygon(outline.flat()))), 0, out);
    },
    { load, bind: (it) => inCrs(it, LON_LAT) },
  ),
  fn(
    'h3_cell_to_parent(text, integer?): text',
    'The cell that holds it, by default at the next coarser resolution.',
    (cell, resolution) => {
      const own = h3.getResolution(checked(cell));
      return h3.cellToParent(cell, within(resolution ?? own - 1, own));
    },
    { load },
  ),
];

/** The cap between a pole and the corners around it, from one corner round to the same. */
function aroundPole(corners: number[][]): number[][] {
  const sorted = corners.map(([x, y]) => [x > 180 ? x - 360 : x, y]).sort((a, b) => a[0] - b[0]);
  const [[x, y]] = sorted;
  const pole = Math.sign(y) * 90;
  return [...sorted, [x + 360, y], [x + 360, pole], [x, pole], [x, y]];
}
