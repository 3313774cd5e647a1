// Tells the cells that hold a geometry from those that hold other text.
import { ByteWriter, utf8 } from '../../base/bytes.js';
import { BadValue } from '../../base/errors.js';
import type { Crs } from '../../geometry/crs.js';
import { parseGeometryCell } from '../../table/geometry-text.js';

export { parseGeometryCell };

/** The SRID that the geometries of a column in this CRS may name. */
export function sridOf(crs: Crs | null): number {
  return Number(/^EPSG:(\d+)$/.exec(crs?.id ?? '')?.[1] ?? 4326);
}

/** The SRID of a geometry that parses, which may be 0; else undefined. */
export function sridOfCell(text: string): number | undefined {
  try {
    const bytes = utf8(text);
    return parseGeometryCell(bytes, 0, bytes.length, new ByteWriter());
  } catch (error) {
    if (error instanceof BadValue) return undefined;
    throw error;
  }
}

const WKT_OPENING =
  /^'?(?:SRID\s*=\s*-?\d+\s*;\s*)?(?:(?:MULTI)?(?:POINT|LINESTRING|POLYGON|CURVE|SURFACE)|GEOMETRYCOLLECTION|CIRCULARSTRING|COMPOUNDCURVE|CURVEPOLYGON|TRIANGLE|TIN|POLYHEDRALSURFACE)\s*(?:Z|M|ZM)?\s*(?:EMPTY'?$|\()/i;

export function isGeoJson(text: string): boolean {
  return text.startsWith('{') && sridOfCell(text) !== undefined;
}

/** Whether the whole cell is meant as one geometry in WKT or WKB, sound or not. */
export function looksLikeGeometry(text: string): boolean {
  if (/^(\\{1,2}x|0x)?0[01][0-9a-f]{16}/i.test(text)) return sridOfCell(text) !== undefined;
  if (!WKT_OPENING.test(text)) return false;
  // What follows the brackets that close it is another cell. A long one is judged by its two ends.
  let depth = 0;
  for (const { 0: bracket, index } of text.slice(0, 4096).matchAll(/[()]/g)) {
    depth += bracket === '(' ? 1 : -1;
    if (depth === 0) return /^[)']*$/.test(text.slice(index));
  }
  return depth === 0 || text.length <= 4096 ? !/[\t|]/.test(text) : /\)'?$/.test(text) && !/[\t|]/.test(text);
}
