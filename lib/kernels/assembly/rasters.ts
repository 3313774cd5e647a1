// A coarse picture of a polygon, which answers most points from one load where a ray takes a dozen from all over memory.
//
// Its MBR is cut into 32 by 32 pixels, and those that an edge's MBR reaches are marked as border. No edge parts two other
// pixels that share a side, so what one ray finds is painted over all that it can reach.
import { Address, allocate, intAt, setInt } from './memory';

// Where something lies. A pixel is UNSURE if it is border, and UNKNOWN until it is painted.
export const UNKNOWN = 0;
export const OUTSIDE = 1;
export const INSIDE = 2;
export const UNSURE = 3;

const SIDE = 32;
/** A raster is its corner and its scale, and then for each row two integers: the low bits of its pixels, and the high. */
const ROWS_AT = 32;

/** For a polygon that has none: all of it is border. */
export const NO_RASTER = i32(memory.data(ROWS_AT + SIDE * 8, 16));
memory.fill(NO_RASTER + ROWS_AT, 0xff, SIDE * 8);

/** The column and the row of a point. Neither decreases as the point moves on, whatever the rounding. */
export function pixelOf(raster: Address, point: v128): v128 {
  const scaled = f64x2.mul(f64x2.sub(point, v128.load(raster)), v128.load(raster, 16));
  return i32x4.max_s(i32x4.min_s(i32x4.trunc_sat_f64x2_s_zero(scaled), i32x4.splat(SIDE - 1)), i32x4.splat(0));
}

export function newRaster(box: Address): Address {
  const raster = allocate(ROWS_AT + SIDE * 8, 1);
  v128.store(raster, v128.load(box));
  v128.store(raster, f64x2.div(f64x2.splat(SIDE), f64x2.sub(v128.load(box, 16), v128.load(box))), 16);
  memory.fill(raster + ROWS_AT, 0, SIDE * 8);
  return raster;
}

function setPixels(raster: Address, row: i32, pixels: i32, place: i32): void {
  const rows = raster + ROWS_AT;
  setInt(rows, row * 2, intAt(rows, row * 2) | (pixels & -(place & 1)));
  setInt(rows, row * 2 + 1, intAt(rows, row * 2 + 1) | (pixels & -(place >> 1)));
}

export function markEdge(raster: Address, a: v128, b: v128): void {
  const low = pixelOf(raster, f64x2.pmin(a, b));
  const high = pixelOf(raster, f64x2.pmax(a, b));
  const pixels = (2 << i32x4.extract_lane(high, 0)) - (1 << i32x4.extract_lane(low, 0));
  for (let row = i32x4.extract_lane(low, 1); row <= i32x4.extract_lane(high, 1); row++) {
    setPixels(raster, row, pixels, UNSURE);
  }
}

export function placeOfPixel(raster: Address, pixel: v128): i32 {
  const bits = load<u64>(raster + i32x4.extract_lane(pixel, 1) * 8, ROWS_AT) >> i32x4.extract_lane(pixel, 0);
  return i32(bits & 1) | i32((bits >> 31) & 2);
}

/** Paints the unknown pixels of a row that touch the `seeds`, and returns them. */
function paintRow(raster: Address, row: i32, seeds: i32, place: i32): i32 {
  const unknown = ~(intAt(raster + ROWS_AT, row * 2) | intAt(raster + ROWS_AT, row * 2 + 1));
  let pixels = seeds & unknown;
  for (let before = 0; pixels !== before; pixels |= ((pixels << 1) | (pixels >>> 1)) & unknown) before = pixels;
  setPixels(raster, row, pixels, place);
  return pixels;
}

/** Spreads from an unknown pixel upwards and downwards. What lies around a bend is left for another ray. */
export function paint(raster: Address, pixel: v128, place: i32): void {
  const first = i32x4.extract_lane(pixel, 1);
  const painted = paintRow(raster, first, 1 << i32x4.extract_lane(pixel, 0), place);
  for (let step = -1; step <= 1; step += 2) {
    for (let row = first + step, pixels = painted; pixels !== 0 && row >= 0 && row < SIDE; row += step) {
      pixels = paintRow(raster, row, pixels, place);
    }
  }
}
