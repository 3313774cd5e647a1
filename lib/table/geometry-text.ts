// A geometry as text: WKT, EWKT, WKB in hexadecimal, or GeoJSON.
import { type Bytes, type ByteWriter, bytesOfHex, utf8, viewOf } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import { fromGeoJson } from '../geometry/geojson.js';
import { parseWkb } from '../geometry/wkb-parser.js';
import { parseWkt } from '../geometry/wkt-parser.js';
import { parseJson } from './json.js';

const [ZERO, BACKSLASH, APOSTROPHE, BRACE] = utf8("0\\'{");

/** Appends the cell as WKB, and returns its SRID or 0. */
export function parseGeometryCell(bytes: Bytes, start: number, end: number, out: ByteWriter): number {
  const first = bytes[start];
  // SpatialHadoop writes WKT between apostrophes.
  if (first === APOSTROPHE && bytes[end - 1] === APOSTROPHE) return parseWkt(bytes, start + 1, end - 1, out);
  if (first === BRACE) {
    const object = parseJson(bytes.toString('utf8', start, end)) as Record<string, unknown>;
    fromGeoJson(object.type === 'Feature' ? object.geometry : object, out);
    return 0;
  }
  if (first !== ZERO && first !== BACKSLASH) return parseWkt(bytes, start, end, out);
  const hex = bytes.toString('latin1', start, end).replace(/^(\\{1,2}|0)x/, '');
  const wkb = bytesOfHex(hex);
  if (wkb.length * 2 !== hex.length) throw new BadValue('the geometry is neither WKT nor hexadecimal WKB');
  return parseWkb(viewOf(wkb), 0, wkb.length, out);
}
