// Stored values into columns. Longs, doubles, text and bytes are used where they lie.
import type { ByteWriter } from '../../base/bytes.js';
import { cast } from '../../table/cast.js';
import { Column, ColumnBuilder, NULL } from '../../table/column.js';
import { decimalBytes } from '../../table/decimal.js';
import { type Field, type Kind, sameKind } from '../../table/schema.js';
import { columnOfText, type Listener, rebuilt } from '../stored-text.js';
import { isSpelled, type StoredColumn } from './columns.js';
import { TYPE } from './layout.js';

/** A stored column whose place is settled. Features may give one name several types, so a field may have several. */
export interface Attribute extends StoredColumn {
  kind: Kind;
  /** Its position among the fields. */
  field: number;
}

type Convert = (view: DataView, at: number, out: ByteWriter) => void;

const CONVERSIONS: Record<number, Convert | undefined> = {
  [TYPE.byte]: (view, at, out) => out.safeInteger(view.getInt8(at)),
  [TYPE.ubyte]: (view, at, out) => out.safeInteger(view.getUint8(at)),
  [TYPE.bool]: (view, at, out) => out.u8(view.getUint8(at) && 1),
  [TYPE.short]: (view, at, out) => out.safeInteger(view.getInt16(at, true)),
  [TYPE.ushort]: (view, at, out) => out.safeInteger(view.getUint16(at, true)),
  [TYPE.int]: (view, at, out) => out.safeInteger(view.getInt32(at, true)),
  [TYPE.uint]: (view, at, out) => out.safeInteger(view.getUint32(at, true)),
  [TYPE.ulong]: (view, at, out) => out.append(decimalBytes(view.getBigUint64(at, true))),
  [TYPE.float]: (view, at, out) => out.f64(view.getFloat32(at, true)),
};

function columnOfAttribute(cells: Column, attribute: Attribute, field: Field, listener: Listener): Column {
  const { type, kind } = attribute;
  const { bytes, view, starts, sizes } = cells;
  const convert = CONVERSIONS[type];
  if (convert) return rebuilt(cells, kind, (row, out) => convert(view, starts[row], out));
  const stored = kind.type === 'text' || kind.type === 'json' || isSpelled(kind);
  return stored ? columnOfText(cells, kind, field, listener) : new Column(kind, bytes, starts, sizes, view);
}

/** Whether some values may not fit the field, which makes their rows bad. */
export function mayMisfit({ type, kind }: Attribute, field: Field): boolean {
  return (type !== TYPE.ulong && isSpelled(kind)) || !sameKind(kind, field);
}

/** A field's column, from the stored cells of each of its attributes. */
export function columnOfField(field: Field, sources: readonly [Attribute, Column][], listener: Listener): Column {
  const parts = sources.map(([attribute, cells]) =>
    cast(columnOfAttribute(cells, attribute, field, listener), field, listener.misfit),
  );
  if (parts.length === 1) return parts[0];
  const builder = new ColumnBuilder(field, parts[0].length);
  for (let row = 0; row < parts[0].length; row++) {
    const part = parts.find(({ sizes }) => sizes[row] !== NULL);
    if (part) {
      builder.out.append(part.cell(row));
      builder.end();
    } else builder.endNull();
  }
  return builder.finish();
}
