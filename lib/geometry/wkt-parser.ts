// WKT and EWKT to WKB. The parser is kernels/assembly/wkt.ts, and its refusals are put into words here.
import type { Bytes, ByteWriter } from '../base/bytes.js';
import { BadValue, quoted } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { type Address, Refusal, scratch, type Workspace } from '../kernels/workspace.js';
import * as curves from './curves.js';
import * as wkb from './wkb.js';

/** WKB is at most this many times as long as its text. */
const EXPANSION = 7;

function explained({ message, first, second }: Refusal, space: Workspace): BadValue {
  const text = (): string => space.now.bytes.toString('utf8', first, Math.min(second, first + 100));
  switch (message) {
    case 'arc':
      return curves.arcRefusal();
    case 'part':
      return curves.partRefusal(first, second);
    case 'gap':
      return curves.gapRefusal();
    case 'open':
      return wkb.openRingRefusal();
    case 'short':
      return wkb.shortPathRefusal(first, second === 1);
    case 'nesting':
      return wkb.nestingRefusal();
    case 'mixed':
      return new BadValue('the parts of a geometry differ in having Z or M');
    case 'srid':
      return new BadValue(`SRID ${Number(text())} is not a whole number`);
  }
  // Any other says what was expected.
  const rest = [...text()].slice(0, 24).join('');
  return new BadValue(`the WKT has ${rest ? quoted(rest) : 'nothing'} where ${message} should be`);
}

/** Appends the geometry as WKB. Returns its SRID, or 0. */
export function parseWkt(bytes: Bytes, start: number, end: number, out: ByteWriter): number {
  return scratch((space) => {
    const size = Math.max(0, end - start);
    const [text, to] = [space.put(bytes.subarray(start, start + size)), space.allocate(size * EXPANSION)];
    try {
      const srid = space.run.parseWkt(text, size, to, LIMITS.nesting);
      out.copy(space.now.view, to, space.result());
      return srid;
    } catch (error) {
      throw error instanceof Refusal ? explained(error, space) : error;
    }
  });
}

/** A column of text as geometries. A cell is left UNREAD unless it is sound WKT with this SRID or none. */
export function parseWkts(space: Workspace, text: Address, rows: number, srid: number): Address {
  const geometries = space.run.unreadGeometries(text, rows);
  for (let from = 0; from < rows; ) {
    try {
      space.run.parseWkts(text, from, rows, srid, LIMITS.nesting, geometries);
      break;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      from = space.result() + 1;
    }
  }
  return geometries;
}
