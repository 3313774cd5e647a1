// GeoArrow's geometries: lists, nested as GeoJSON's coordinates are, of structs of x, y and perhaps z and m.
import type { ByteWriter } from '../../base/bytes.js';
import { writeCoordinates } from '../../geometry/geojson.js';
import { HAS_M, HAS_Z } from '../../geometry/wkb.js';
import { leavesOf, type Node } from './nodes.js';

/** Gives a function that appends a value of the column as WKB of that type. */
export function geoArrowWriter(column: Node, type: number): (value: unknown, out: ByteWriter) => void {
  const present = leavesOf(column).map(({ name }) => name);
  const axes = ['x', 'y', 'z', 'm'].filter((axis) => present.includes(axis));
  const dims = (axes.includes('z') ? HAS_Z : 0) | (axes.includes('m') ? HAS_M : 0);
  function coordinatesOf(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(coordinatesOf);
    const position = axes.map((axis) => Number((value as Record<string, unknown> | null)?.[axis] ?? Number.NaN));
    return position.every(Number.isNaN) ? [] : position;
  }
  return (value, out) => writeCoordinates(type, coordinatesOf(value), dims, out);
}
