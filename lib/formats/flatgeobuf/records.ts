// Features as tasks encode them and the driver sorts them: packed records of one cell.
//
//   record     = i32 size of the rest, f64 × 4 MBR, u16 geometry type or 0, u16 dims, feature
//   feature    = u32 size of the rest, offset of the table, vtable of 2 slots,
//                table: i32 to the vtable, offset of the geometry, offset of the properties;
//                u32 size of the properties, properties, geometry, zeros up to a multiple of 8
//   properties = for each value that is not null: u16 column, u32 size unless its type has one, the value
import { type Bytes, ByteWriter, viewOf } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';
import { formatBytes, LIMITS } from '../../base/limits.js';
import { newDoubles } from '../../base/memory.js';
import { dimsAt, typeAt } from '../../geometry/wkb.js';
import type { Batch } from '../../table/batch.js';
import { type Column, NULL } from '../../table/column.js';
import { type Field, primaryGeometry } from '../../table/schema.js';
import { isSpelled, STORED_TYPES } from './columns.js';
import { FlatBuffer } from './flatbuffer.js';
import { GeometryReader } from './geometry-reader.js';
import { align, GeometryWriter } from './geometry-writer.js';
import { FEATURE, WIDTHS } from './layout.js';

/** Places in a record's cell. */
export const [TYPE_AT, DIMS_AT, FEATURE_AT] = [32, 34, 36];
/** Places in a feature. */
const [GEOMETRY_LINK, PROPERTIES_AT] = [20, 32];

export function attributesOf(fields: readonly Field[]): Field[] {
  const primary = primaryGeometry(fields);
  return fields.filter((field) => field !== primary);
}

/** All that comes before the properties. Returns where the feature starts. */
function beginRecord(out: ByteWriter, boxes: Float64Array, row: number, type: number, dims: number): number {
  out.reserve(4 + FEATURE_AT + PROPERTIES_AT);
  const { view } = out;
  const cell = out.length + 4;
  const origin = cell + FEATURE_AT;
  for (let side = 0; side < 4; side++) view.setFloat64(cell + side * 8, boxes[row * 4 + side], true);
  view.setInt32(cell + TYPE_AT, type | (dims << 16), true);
  view.setInt32(origin + 4, 12, true);
  view.setInt32(origin + 8, 8 | (12 << 16), true);
  view.setInt32(origin + 12, (type ? 4 : 0) | (8 << 16), true);
  view.setInt32(origin + 16, 8, true);
  view.setInt32(origin + GEOMETRY_LINK, 0, true);
  view.setInt32(origin + 24, 4, true);
  out.length = origin + PROPERTIES_AT;
  return origin;
}

function endRecord(out: ByteWriter, origin: number): void {
  align(out, origin, 8);
  const size = out.length - origin;
  if (size > LIMITS.rowBytes) {
    const limit = formatBytes(LIMITS.rowBytes);
    throw new GeoshardError('unsupported', `A row takes ${formatBytes(size)} as FlatGeobuf; the limit is ${limit}.`);
  }
  out.view.setInt32(origin, size - 4, true);
  out.view.setInt32(origin - FEATURE_AT - 4, FEATURE_AT + size, true);
}

/** Fills in the size that stands before `start`. */
function endSized(out: ByteWriter, start: number): void {
  out.view.setInt32(start - 4, out.length - start, true);
}

const [FIXED, SIZED, SPELLED] = [0, 1, 2];

function writeProperties(columns: readonly Column[], forms: readonly number[], row: number, out: ByteWriter): void {
  for (let i = 0; i < columns.length; i++) {
    const column = columns[i];
    const size = column.sizes[row];
    if (size === NULL) continue;
    out.u8(i & 255);
    out.u8(i >> 8);
    if (forms[i] !== FIXED) out.i32(size);
    const start = out.length;
    if (forms[i] === SPELLED) {
      column.codec.print(column, column.starts[row], size, out);
      endSized(out, start);
    } else out.copy(column.view, column.starts[row], size);
  }
}

export function encodeRecords(batch: Batch, fields: readonly Field[], out: ByteWriter): void {
  const attributes = attributesOf(fields);
  const columns = attributes.map(({ name }) => batch.column(name));
  const forms = attributes.map((it) => (isSpelled(it) ? SPELLED : WIDTHS[STORED_TYPES[it.type]] ? FIXED : SIZED));
  const primary = primaryGeometry(fields);
  const geometries = primary && batch.column(primary.name);
  const boxes = geometries?.boxes ?? newDoubles(batch.length * 4).fill(Number.NaN);
  const view = geometries?.view ?? out.view;
  const writer = new GeometryWriter(view, out);
  for (let row = 0; row < batch.length; row++) {
    const start = geometries && geometries.sizes[row] !== NULL ? geometries.starts[row] : NULL;
    const dims = start === NULL ? 0 : dimsAt(view, start);
    const origin = beginRecord(out, boxes, row, start === NULL ? 0 : typeAt(view, start), dims);
    writeProperties(columns, forms, row, out);
    endSized(out, origin + PROPERTIES_AT);
    if (start !== NULL) writer.write(start, dims, origin, origin + GEOMETRY_LINK);
    endRecord(out, origin);
  }
}

/** Encodes records again so that each geometry has all the `dims`, which readers demand of a file that claims them. */
export function withDims({ bytes, view, starts, sizes }: Column, dims: number): Bytes {
  const [out, wkb, buffer] = [new ByteWriter(), new ByteWriter(), new FlatBuffer(bytes)];
  const reader = new GeometryReader(buffer, wkb);
  for (let row = 0; row < starts.length; row++) {
    const cell = starts[row];
    const own = view.getUint16(cell + DIMS_AT, true);
    const geometry = own === dims ? 0 : buffer.table(buffer.open(cell + FEATURE_AT), FEATURE.geometry);
    const origin = out.length + 4 + FEATURE_AT;
    const properties = FEATURE_AT + PROPERTIES_AT;
    out.copy(view, cell - 4, 4 + (geometry ? properties + view.getInt32(cell + properties - 4, true) : sizes[row]));
    if (!geometry) continue;
    wkb.length = 0;
    reader.read(geometry, 0, own);
    new GeometryWriter(viewOf(wkb.bytes), out).write(0, dims, origin, origin + GEOMETRY_LINK);
    endRecord(out, origin);
  }
  return out.written();
}
