// What is GeoJSON's own: its geometries, and the `crs` member of its 2008 edition.
import { type Bytes, type ByteWriter, utf8 } from '../../base/bytes.js';
import { scanNumber, scanned } from '../../base/numbers.js';
import { type Crs, idOf, LON_LAT, sameCrs } from '../../geometry/crs.js';
import { membersOf } from '../../geometry/esri-json.js';
import { writePoint } from '../../geometry/wkb.js';
import type { Member } from './member.js';

const [SPACE, COMMA, CLOSE_ARRAY] = utf8(' ,]');

function pastSpace(bytes: Bytes, start: number): number {
  let at = start;
  while (bytes[at] <= SPACE) at++;
  return at;
}

/** Appends the coordinates as a point if they are just two finite numbers, with no object in between. */
export function writePlainPoint({ bytes, start, end, token }: Member, out: ByteWriter): boolean {
  const xEnd = token === 'array' ? scanNumber(bytes, pastSpace(bytes, start + 1), end) : -1;
  if (xEnd < 0) return false;
  const x = scanned[0];
  const comma = pastSpace(bytes, xEnd);
  const yEnd = bytes[comma] === COMMA ? scanNumber(bytes, pastSpace(bytes, comma + 1), end) : -1;
  if (yEnd < 0 || bytes[pastSpace(bytes, yEnd)] !== CLOSE_ARRAY || !Number.isFinite(x + scanned[0])) return false;
  writePoint(out, x, scanned[0]);
  return true;
}

/** What a `crs` member calls its system, as `parseCrs` would take it. */
export function spellingOfCrs(member: unknown): unknown {
  const { type, properties } = membersOf(member);
  const { name, code, urn, href } = membersOf(properties);
  if (typeof type === 'string' && (typeof code === 'number' || typeof code === 'string')) return `${type}:${code}`;
  return name ?? urn ?? href ?? member;
}

/** The `crs` member for a system, or undefined if it is lon/lat, which goes without saying. */
export function crsMember(crs: Crs | null): object | undefined {
  if (!crs || sameCrs(crs, LON_LAT)) return undefined;
  const id = idOf(crs);
  const urn = id && `urn:ogc:def:crs:${id.replace(':', '::')}`;
  // GDAL takes a whole definition for a name too.
  return { type: 'name', properties: { name: urn ?? crs.definition ?? JSON.stringify(crs.projjson) } };
}
