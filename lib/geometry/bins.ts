// Square bins and geohashes: the one that holds a point, and where its sides are.
import { GeoshardError } from '../base/errors.js';
import type { Box } from './box.js';

/** Sides are rounded to 15 digits, so that bins of 0.1 meet at 0.3 and not at 0.30000000000000004. */
export function squareSide(index: number, size: number): number {
  return Number.isInteger(size) ? index * size : Number((index * size).toPrecision(15));
}

export function squareIndex(value: number, size: number): number {
  const quotient = value / size;
  const nearest = Math.round(quotient);
  if (Math.abs(quotient - nearest) > Math.abs(quotient) * 1e-13) return Math.floor(quotient);
  return value >= squareSide(nearest, size) ? nearest : nearest - 1;
}

const ALPHABET = '0123456789bcdefghjkmnpqrstuvwxyz';

/** Each bit of a geohash halves the box, along x and y in turn. */
function halve(box: Box, bit: number, upper: (middle: number) => boolean): number {
  const axis = bit % 2;
  const middle = (box[axis] + box[axis + 2]) / 2;
  const taken = upper(middle);
  box[taken ? axis : axis + 2] = middle;
  return +taken;
}

export function geohashAt(x: number, y: number, length: number): string {
  if (Math.abs(x) > 180 || Math.abs(y) > 90) {
    throw new GeoshardError(
      'input',
      `Geohashes need lon/lat, and a row lies at ${x} ${y}. Name its CRS with --crs, give --wrap-longitudes if it runs to 360, or use --bin.`,
    );
  }
  const box: Box = [-180, -90, 180, 90];
  let name = '';
  for (let bit = 0, digit = 0; bit < length * 5; bit++) {
    digit = ((digit << 1) | halve(box, bit, (middle) => (bit % 2 ? y : x) >= middle)) & 31;
    if (bit % 5 === 4) name += ALPHABET[digit];
  }
  return name;
}

export function geohashBox(name: string): Box {
  const box: Box = [-180, -90, 180, 90];
  for (let bit = 0; bit < name.length * 5; bit++) {
    halve(box, bit, () => ((ALPHABET.indexOf(name[Math.floor(bit / 5)]) >> (4 - (bit % 5))) & 1) === 1);
  }
  return box;
}
