// Moves coordinates from one CRS to another.
import { GeoshardError } from '../base/errors.js';
import { type Crs, crsName, fitsLonLat, horizontalOf, isGeographic, isWebMercator, LON_LAT, sameCrs } from './crs.js';
import { proj, type Shortfall, type Transformation } from './proj.js';

/** Plain JSON. Data that names no CRS is taken for lon/lat, and refused where it does not fit. */
export interface Reprojection {
  from: Crs | null;
  /** Absent if the CRS stays. */
  to?: Crs;
  /** Longitudes are first moved from 0..360 to ±180. */
  wrap?: boolean;
}

/** Mercator has no place for the poles, which any map of Antarctica reaches, so they move a centimetre. */
const MERCATOR_LATITUDE = 90 - 1e-7;

/** At how many places in an array PROJ is asked whether it could do better. */
const SAMPLES = 8;

const transformations = new Map<string, Transformation>();

function transformationOf(from: Crs, to: Crs): Transformation {
  const [source, target] = [from, to].map((crs) => {
    const system = horizontalOf(crs);
    if (system) return system;
    const remedy = 'Give an EPSG or ESRI code, WKT or a PROJ string.';
    throw new GeoshardError('unsupported', `The CRS ${crsName(crs)} is not known to PROJ. ${remedy}`);
  });
  const key = [source, target].map((system) => proj().idOf(system) ?? system).join(' ');
  const transformation = transformations.get(key) ?? proj().transformation(source, target);
  if (!transformation) {
    throw new GeoshardError('unsupported', `PROJ has no way to convert ${crsName(from)} to ${crsName(to)}.`);
  }
  transformations.set(key, transformation);
  return transformation;
}

/** Gives a function that converts x, y pairs. It may change its argument. */
export function reprojector(
  from: Crs | null,
  to: Crs,
  warn: (message: string) => void,
): (coordinates: Float64Array) => Float64Array {
  const source = from ?? LON_LAT;
  const transformation = sameCrs(source, to) ? undefined : transformationOf(source, to);
  const angular = isGeographic(source);
  const highest = angular && isWebMercator(to) ? MERCATOR_LATITUDE : Infinity;
  const route = `from ${crsName(source)} to ${crsName(to)}`;
  const placeless = (x: number, y: number): GeoshardError =>
    new GeoshardError('input', `The point ${x} ${y} of ${crsName(source)} has no place in ${crsName(to)}.`);
  const warnOf = ({ grids, ballpark }: Shortfall): void => {
    if (grids.length > 0) {
      const outcome = 'The best one without a grid is used, which is usually within a few metres.';
      warn(`The best transformation ${route} needs the grid ${grids.join(' and ')}, which is absent. ${outcome}`);
    } else if (ballpark) {
      warn(
        `No datum shift is known ${route} where the data lies. None is made, so positions are off by as much as the datums differ.`,
      );
    }
  };
  return (given) => {
    for (let at = 0; angular && at < given.length; at += 2) {
      const x = given[at];
      const y = given[at + 1];
      if (!from && !fitsLonLat([x, y, x, y])) {
        const remedy = `Name its CRS with --crs${fitsLonLat([x - 360, y, x - 360, y]) ? ', or give --wrap-longitudes' : ''}.`;
        throw new GeoshardError('input', `The data names no CRS, and ${x} ${y} is not lon/lat. ${remedy}`);
      }
      if (Math.abs(y) > 90) throw placeless(x, y);
      given[at + 1] = Math.max(-highest, Math.min(highest, y));
    }
    if (!transformation || given.length === 0) return given;
    const moved = given.slice();
    transformation.apply(moved);
    for (let at = 0; at < moved.length; at += 2) {
      if (!Number.isFinite(moved[at] + moved[at + 1])) throw placeless(given[at], given[at + 1]);
    }
    const step = 2 * Math.ceil(given.length / 2 / SAMPLES);
    for (let at = 0; at < given.length; at += step) warnOf(transformation.shortfallAt(given[at], given[at + 1]));
    return moved;
  };
}
