import { type ByteWriter, utf8 } from '../base/bytes.js';
import { printNumber } from '../base/numbers.js';
import * as wkb from './wkb.js';

const [SPACE, OPEN, CLOSE] = utf8(' ()');
const OPENINGS = ['', ' Z', ' M', ' ZM'].map((tag) => wkb.TYPE_NAMES.map((name) => `${name.toUpperCase()}${tag} `));

/** Writes the geometry at `start` as WKT. Returns where its WKB ends. */
export function printWkt(view: DataView, start: number, out: ByteWriter): number {
  out.ascii(OPENINGS[wkb.dimsAt(view, start)][wkb.typeAt(view, start)]);
  return printMember(view, start, out);
}

function printMember(view: DataView, start: number, out: ByteWriter): number {
  return printBody(view, start + 5, wkb.typeAt(view, start), wkb.ordinatesOf(wkb.dimsAt(view, start)), out);
}

function printBody(view: DataView, start: number, type: number, ordinates: number, out: ByteWriter): number {
  const point = type === wkb.POINT;
  const count = point ? +!Number.isNaN(view.getFloat64(start, true)) : view.getUint32(start, true);
  if (count === 0) {
    out.ascii('EMPTY');
    return start + (point ? ordinates * 8 : 4);
  }
  let at = point ? start : start + 4;
  out.u8(OPEN);
  for (let i = 0; i < count; i++) {
    if (i > 0) out.ascii(', ');
    if (type === wkb.COLLECTION) at = printWkt(view, at, out);
    else if (type > wkb.POLYGON) at = printMember(view, at, out);
    else if (type === wkb.POLYGON) at = printBody(view, at, wkb.LINE, ordinates, out);
    else {
      for (let axis = 0; axis < ordinates; axis++, at += 8) {
        if (axis > 0) out.u8(SPACE);
        printNumber(view.getFloat64(at, true), out);
      }
    }
  }
  out.u8(CLOSE);
  return at;
}
