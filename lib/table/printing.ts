// Whole columns as text. Numbers and geometries are printed by kernels/assembly/printer.ts.

import { GEOJSON, WKT } from '../geometry/wkt-printer.js';
import { scratch } from '../kernels/workspace.js';
import { type Column, ColumnBuilder, columnFrom, NULL } from './column.js';
import { scaleOf } from './decimal.js';
import { type Kind, TEXT } from './schema.js';

const WAYS: Partial<Record<Kind['type'], number>> = { integer: 1, double: 2, geometry: WKT };
const [DECIMAL, TRIMMED_DECIMAL, WAY_BITS] = [5, 6, 3];

/** How the kernel is to print cells of a kind; 0 if it cannot. */
export function wayToPrint(kind: Kind): number {
  if (kind.type !== 'decimal') return WAYS[kind.type] ?? 0;
  return (kind.scale === undefined ? TRIMMED_DECIMAL : DECIMAL) | (scaleOf(kind) << WAY_BITS);
}

function printedBy(way: number, column: Column): Column {
  const { length } = column;
  return scratch((space) =>
    columnFrom(TEXT, space.cells(space.run.printCells(space.putColumns([column]), length, way), length)),
  );
}

/** Each cell as its `text()`. */
export function printed(column: Column): Column {
  const { kind, codec, starts, sizes } = column;
  if (kind.type === 'text' || kind.type === 'json') return column.as(TEXT);
  if (wayToPrint(kind)) return printedBy(wayToPrint(kind), column);
  const text = new ColumnBuilder(TEXT, column.length);
  for (let row = 0; row < sizes.length; row++) {
    if (sizes[row] === NULL) text.endNull();
    else {
      codec.print(column, starts[row], sizes[row], text.out);
      text.end();
    }
  }
  return text.finish();
}

export const printedAsGeoJson = (geometries: Column): Column => printedBy(GEOJSON, geometries);
