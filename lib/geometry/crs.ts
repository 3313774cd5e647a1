// A CRS is kept as its source spelled it. Questions about it are answered from the spelling where that is plain, so
// that everyday commands never load PROJ, and by PROJ otherwise.
import { GeoshardError, quoted } from '../base/errors.js';
import type { Box } from './box.js';
import { proj } from './proj.js';

/** A coordinate reference system, with as much as its source told of it. Plain JSON. */
export interface Crs {
  /** Authority and code, such as `EPSG:3857`. */
  id?: string;
  /** WKT or a PROJ string. */
  definition?: string;
  projjson?: Record<string, unknown>;
}

export const LON_LAT: Crs = { id: 'EPSG:4326' };

const WKT = /^\w+\s*[[(]/;

/** Reads `EPSG:3857`, `3857`, an OGC URN or URL, WKT, a PROJ string or PROJJSON. */
export function parseCrs(spelling: string): Crs {
  const text = spelling.trim();
  if (/^(.*[:/])?CRS:?84$|^WGS ?84$/i.test(text)) return LON_LAT;
  if (/^\d+$/.test(text)) return { id: `EPSG:${Number(text)}` };
  const named = /^(?:urn:.*:crs:|https?:.*\/crs\/)?([a-z]\w*)[:/](?:[\d.]*[:/])?(\w+)$/i.exec(text);
  if (named) return { id: `${named[1].toUpperCase()}:${named[2]}` };
  if (text.startsWith('+')) return { definition: text };
  if (WKT.test(text)) return crsOfWkt(text);
  try {
    if (text.startsWith('{')) return crsOfProjjson(JSON.parse(text));
  } catch {
    // Reported below.
  }
  throw new GeoshardError(
    'usage',
    `${quoted(text)} is not a CRS. Give a code such as EPSG:3857, WKT or a PROJ string.`,
  );
}

function crsOfWkt(definition: string): Crs {
  const own = /(?:AUTHORITY|ID)\[\s*"(\w+)"\s*,\s*"?(\w+)"?\s*\]\s*\]$/i.exec(definition);
  // Esri's .prj files carry no code, but they name the commonest systems in one way.
  const name = /^\w+\s*\[\s*"([^"]*)"/.exec(definition)?.[1] ?? '';
  const zone = /^WGS_1984_UTM_Zone_(\d+)([NS])$/.exec(name);
  let id = own ? `${own[1].toUpperCase()}:${own[2]}` : undefined;
  if (zone) id ??= `EPSG:${(zone[2] === 'N' ? 32600 : 32700) + Number(zone[1])}`;
  if (name === 'WGS_1984_Web_Mercator_Auxiliary_Sphere') id ??= 'EPSG:3857';
  if (/^GEOG/i.test(definition) && (name === 'GCS_WGS_1984' || name === 'WGS 84')) id ??= LON_LAT.id;
  return id === LON_LAT.id || id === 'OGC:CRS84' ? LON_LAT : { id, definition };
}

export function crsOfProjjson(projjson: Record<string, unknown>): Crs {
  const own = projjson.id as { authority?: unknown; code?: unknown } | undefined;
  const id = own && `${own.authority}:${own.code}`;
  return id === LON_LAT.id || id === 'OGC:CRS84' ? LON_LAT : { id, projjson };
}

export function crsName(crs: Crs): string {
  const { id, projjson, definition = '' } = crs;
  return id ?? (projjson?.name as string | undefined) ?? /"([^"]*)"/.exec(definition)?.[1] ?? definition;
}

interface System {
  whole: number;
  horizontal: number;
}

const systems = new Map<string, System>();

/** PROJ's objects for a CRS, or 0 if it knows none. A code comes before a definition, as it brings the datum's shifts. */
function systemOf({ id, definition = '', projjson }: Crs): System {
  // Any other text PROJ would take for a name, and look for one that is like it.
  const defined = definition.startsWith('+')
    ? `${definition} +type=crs`
    : (WKT.test(definition) || definition.startsWith('{')) && definition;
  const spellings = [isWebMercator({ id }) ? 'EPSG:3857' : id, defined, projjson && JSON.stringify(projjson)];
  const key = spellings.join('\n');
  let system = systems.get(key);
  if (!system) {
    const spelled = spellings.reduce<number>((found, text) => found || (text ? proj().create(text) : 0), 0);
    const whole = spelled && proj().identified(spelled);
    const flat = whole && proj().horizontal(whole);
    system = { whole, horizontal: flat && proj().identified(flat) };
    systems.set(key, system);
  }
  return system;
}

/** PROJ's object for what x and y are in, or 0. */
export function horizontalOf(crs: Crs): number {
  return systemOf(crs).horizontal;
}

/** Whether x and y mean the same in both. Spellings, heights and the order of the axes do not count. */
export function sameCrs(a: Crs, b: Crs): boolean {
  if (a.id && a.id === b.id) return true;
  if (JSON.stringify([a.id, a.definition, a.projjson]) === JSON.stringify([b.id, b.definition, b.projjson]))
    return true;
  if (isCommon(a) && isCommon(b)) return isWebMercator(a) && isWebMercator(b);
  if (isGeographic(a) !== isGeographic(b)) return false;
  const [one, other] = [a, b].map(horizontalOf);
  return one !== 0 && other !== 0 && proj().equivalent(proj().unbound(one), proj().unbound(other));
}

/** The code that the CRS came with, or else the one that PROJ finds for it. */
export function idOf(crs: Crs): string | undefined {
  return crs.id ?? (systemOf(crs).whole ? proj().idOf(systemOf(crs).whole) : undefined);
}

/** With its id if it has one. Undefined if PROJ does not know the system. */
export function projjsonOf(crs: Crs): Record<string, unknown> | undefined {
  if (crs.projjson?.id) return crs.projjson;
  const { whole } = systemOf(crs);
  return (whole ? proj().projjsonOf(whole) : undefined) ?? crs.projjson;
}

const LON_LAT_WKT =
  'GEOGCRS["WGS 84",DATUM["World Geodetic System 1984",ELLIPSOID["WGS 84",6378137,298.257223563]],CS[ellipsoidal,2],' +
  'AXIS["latitude",north],AXIS["longitude",east],ANGLEUNIT["degree",0.0174532925199433],ID["EPSG",4326]]';

const LON_LAT_WKT1 =
  'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],' +
  'UNIT["degree",0.0174532925199433],AXIS["Latitude",NORTH],AXIS["Longitude",EAST],AUTHORITY["EPSG","4326"]]';

/** Undefined if PROJ does not know the system, or that version of WKT cannot describe it. */
export function wktOf(crs: Crs, version: 1 | 2 = 2): string | undefined {
  if (crs.id === LON_LAT.id) return version === 1 ? LON_LAT_WKT1 : LON_LAT_WKT;
  const { whole } = systemOf(crs);
  return whole ? proj().wktOf(whole, version) : undefined;
}

export function isWebMercator({ id }: Crs): boolean {
  return id === 'EPSG:3857' || id === 'EPSG:900913' || id === 'ESRI:102100';
}

/** Lon/lat, Web Mercator, or one of WGS 84's UTM zones. */
export function isCommon(crs: Crs): boolean {
  return isWebMercator(crs) || /^EPSG:(4326|32[67](0[1-9]|[1-5]\d|60))$/.test(crs.id ?? '');
}

/** The commonest systems whose coordinates are degrees: WGS 84, NAD83, ETRS89, NAD27, GDA, SIRGAS, JGD, ... */
const GEOGRAPHIC_CODES = /^EPSG:(4326|4979|4269|4258|4267|4283|7844|4674|4612|6668|4490|4167|4617|4230|4277|4171)$/;

/** Degrees, a length in metres, or undefined for anything else. */
type Unit = 'degree' | number | undefined;

const isDegree = (radians: number): boolean => Math.abs(radians - Math.PI / 180) < 1e-9;

function unitOfProjjson(projjson: Crs['projjson']): Unit {
  type Axis = { unit?: string | { type?: string; conversion_factor?: number } };
  const unit = (projjson?.coordinate_system as { axis?: Axis[] } | undefined)?.axis?.[0]?.unit;
  if (typeof unit !== 'object') return unit === 'metre' ? 1 : unit === 'degree' ? unit : undefined;
  const { type, conversion_factor: factor = 0 } = unit;
  return type === 'LinearUnit' ? factor : isDegree(factor) ? 'degree' : undefined;
}

function unitOf(crs: Crs): Unit {
  const { id = '', definition = '', projjson } = crs;
  if (GEOGRAPHIC_CODES.test(id)) return 'degree';
  if (isCommon(crs)) return 1;
  if (projjson?.coordinate_system) return unitOfProjjson(projjson);
  if (/^(GEOG|PROJ)CS/.test(definition) && !definition.includes('VERTCS')) {
    // In WKT 1, as .prj files have it, a system's own unit comes after those of its parts.
    const factor = Number([...definition.matchAll(/\bUNIT\s*\[\s*"[^"]*"\s*,\s*([\d.eE+-]+)/g)].at(-1)?.[1]);
    if (definition.startsWith('PROJ') && factor) return factor;
    if (isDegree(factor)) return 'degree';
  }
  const system = horizontalOf(crs);
  return system ? unitOfProjjson(proj().projjsonOf(proj().unbound(system))) : undefined;
}

/** Whether the coordinates are degrees of longitude and latitude. */
export function isGeographic(crs: Crs): boolean {
  return unitOf(crs) === 'degree';
}

/** The length of a projected system's unit, if we can tell it. */
export function metresPerUnit(crs: Crs): number | undefined {
  const unit = unitOf(crs);
  return unit === 'degree' ? undefined : unit;
}

export function fitsLonLat(extent: Box | null): boolean {
  return !extent || (extent[0] >= -180 && extent[2] <= 180 && extent[1] >= -90 && extent[3] <= 90);
}

/** Whether an extent looks like longitudes from 0 to 360. The cells of a global grid overhang both ends a little. */
export function runsTo360(extent: Box | null): boolean {
  return !!extent && extent[2] > 180.01 && extent[0] >= -5 && extent[2] <= 365 && extent[1] >= -95 && extent[3] <= 95;
}
