import type { ByteWriter } from '../base/bytes.js';
import { scratch } from '../kernels/workspace.js';

/** The ways in which kernels/assembly/printer.ts prints a geometry. */
export const [WKT, GEOJSON] = [3, 4];

/** Appends the text of one geometry. table/printing.ts does a whole column at once. */
export function printWkt(wkb: Uint8Array, out: ByteWriter): void {
  scratch((space) => out.append(space.peek(space.run.printOne(space.put(wkb), wkb.length, WKT))));
}
