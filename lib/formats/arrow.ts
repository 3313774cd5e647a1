// Arrow's IPC file format, also known as Feather, with geometries as GeoArrow's WKB type. Tasks only pack their rows, and
// each of their pieces becomes a record batch.
//
//   file      "ARROW1" 0 0, a message for the schema and one for each batch, a message of size 0, footer, i32 its size, "ARROW1"
//   message   i32 -1, i32 size, a FlatBuffer, a body; each padded to a multiple of 8
//   body      for each column: a bit for each row that is not null, i32 offsets if its cells vary in size, and its values
//
// The numbers of the FlatBuffers' fields are their places in Arrow's Schema.fbs, Message.fbs and File.fbs.
import { Builder } from 'flatbuffers';
import { type Bytes, ByteWriter, latin1 } from '../base/bytes.js';
import { type Crs, idOf, LON_LAT, projjsonOf } from '../geometry/crs.js';
import type { Batch } from '../table/batch.js';
import { type Column, NULL } from '../table/column.js';
import { precisionOf, scaleOf } from '../table/decimal.js';
import { pack, unpack } from '../table/records.js';
import { type Field, primaryGeometry } from '../table/schema.js';
import type { Layout, OutputFormat } from './output-format.js';

const MAGIC = 'ARROW1';
const VERSION_5 = 4;
const [SCHEMA, RECORD_BATCH] = [1, 3];

/** A table's field: how many bits it has and its value, or 0 and the offset of what was built before. */
type Slot = [bits: 0 | 8 | 16 | 32 | 64, value: number] | undefined;

function table(builder: Builder, ...slots: Slot[]): number {
  builder.startObject(slots.length);
  for (const [i, slot] of slots.entries()) {
    if (slot?.[0] === 0) builder.addFieldOffset(i, slot[1], 0);
    else if (slot?.[0] === 64) builder.addFieldInt64(i, BigInt(slot[1]), null);
    else if (slot) builder[`addFieldInt${slot[0]}`](i, slot[1], null);
  }
  return builder.endObject();
}

function tables(builder: Builder, offsets: number[]): Slot {
  builder.startVector(4, offsets.length, 4);
  for (const offset of offsets.toReversed()) builder.addOffset(offset);
  return [0, builder.endVector()];
}

/** A vector of structs, each of which is so many 64-bit numbers. */
function structs(builder: Builder, width: number, numbers: number[]): Slot {
  builder.startVector(width * 8, numbers.length / width, 8);
  for (const number of numbers.toReversed()) builder.addInt64(BigInt(number));
  return [0, builder.endVector()];
}

const text = (builder: Builder, value: string): Slot => [0, builder.createString(value)];

function metadata(builder: Builder, pairs: Record<string, string>): Slot {
  const built = Object.entries(pairs).map(([key, value]) => table(builder, text(builder, key), text(builder, value)));
  return tables(builder, built);
}

/** The type's place in the union, and its own fields. */
function typeOf(builder: Builder, field: Field): [number, ...Slot[]] {
  switch (field.type) {
    case 'integer':
      return [2, [32, 64], [8, 1]];
    case 'double':
      return [3, [16, 2]];
    case 'binary':
    case 'geometry':
      return [4];
    case 'text':
    case 'json':
      return [5];
    case 'boolean':
      return [6];
    case 'decimal':
      return [7, [32, precisionOf(field)], [32, scaleOf(field)]];
    case 'date':
      return [8, [16, 0]];
    case 'timestamp':
      return [10, [16, field.nanoseconds ? 3 : 2], field.local ? undefined : text(builder, 'UTC')];
  }
}

/** As GeoArrow takes it. Everyday lon/lat is spelled without loading PROJ. */
function spelled(crs: Crs | null | undefined): object | string | undefined {
  if (!crs) return undefined;
  return crs.id === LON_LAT.id ? crs.id : (projjsonOf(crs) ?? crs.definition ?? idOf(crs));
}

function schemaOf(builder: Builder, { fields, crs }: Layout): number {
  const primary = primaryGeometry(fields);
  const columns: [string, object][] = [];
  const built = fields.map((field) => {
    const extension: Record<string, string> = field.type === 'json' ? { name: 'arrow.json', metadata: '' } : {};
    if (field.type === 'geometry') {
      const system = spelled(field === primary ? crs : field.crs);
      Object.assign(extension, { name: 'geoarrow.wkb', metadata: JSON.stringify({ crs: system }) });
      // GeoPandas looks in a file for GeoParquet's metadata, where no CRS means lon/lat and null an unknown one.
      const known = system === LON_LAT.id ? undefined : typeof system === 'object' ? system : null;
      columns.push([field.name, { encoding: 'WKB', geometry_types: [], crs: known }]);
    }
    const [type, ...details] = typeOf(builder, field);
    const pairs = Object.entries(extension).map(([key, value]) => [`ARROW:extension:${key}`, value]);
    const slots: Slot[] = [text(builder, field.name), [8, 1], [8, type], [0, table(builder, ...details)], undefined];
    return table(builder, ...slots, tables(builder, []), metadata(builder, Object.fromEntries(pairs)));
  });
  const geo = JSON.stringify({ version: '1.1.0', primary_column: primary?.name, columns: Object.fromEntries(columns) });
  return table(builder, undefined, tables(builder, built), metadata(builder, primary ? { geo } : {}));
}

function pad(out: ByteWriter): void {
  while (out.length % 8 !== 0) out.u8(0);
}

function message(type: number, header: (builder: Builder) => number, bodyBytes = 0): Bytes {
  const [builder, out] = [new Builder(), new ByteWriter()];
  builder.finish(table(builder, [16, VERSION_5], [8, type], [0, header(builder)], [64, bodyBytes]));
  out.i32(-1);
  out.i32(Math.ceil(builder.asUint8Array().length / 8) * 8);
  out.append(builder.asUint8Array());
  pad(out);
  return out.written();
}

function writeBits(rows: number, isSet: (row: number) => boolean, out: ByteWriter): void {
  for (let first = 0; first < rows; first += 8) {
    let byte = 0;
    for (let row = first; row < first + 8 && row < rows; row++) byte |= +isSet(row) << (row - first);
    out.u8(byte);
  }
}

function writeValues({ kind, bytes, view, starts, sizes, length, codec }: Column, out: ByteWriter): void {
  if (kind.type === 'boolean') {
    writeBits(length, (row) => sizes[row] !== NULL && bytes[starts[row]] !== 0, out);
    return;
  }
  for (let row = 0; row < length; row++) {
    const size = Math.max(0, sizes[row]);
    if (kind.type === 'decimal') {
      // Ours is big-endian, and as short as can be.
      const sign = size > 0 && bytes[starts[row]] > 127 ? 255 : 0;
      for (let i = 1; i <= 16; i++) out.u8(i <= size ? bytes[starts[row] + size - i] : sign);
    } else if (size > 0) out.copy(view, starts[row], size);
    else for (let i = 0; i < codec.width; i++) out.u8(0);
  }
}

/** Writes the body, and gives the start of the message. */
function recordBatch(batch: Batch, fields: readonly Field[], body: ByteWriter): Bytes {
  const [nodes, buffers]: number[][] = [[], []];
  const buffer = (write: () => void): void => {
    const start = body.length;
    write();
    buffers.push(start, body.length - start);
    pad(body);
  };
  for (const { name, type } of fields) {
    const column = batch.column(name);
    const { sizes, length } = column;
    const nulls = sizes.reduce((count, size) => count + +(size === NULL), 0);
    nodes.push(length, nulls);
    buffer(() => writeBits(nulls > 0 ? length : 0, (row) => sizes[row] !== NULL, body));
    if (column.codec.width === 0 && type !== 'decimal') {
      buffer(() => {
        for (let row = 0, end = 0; row <= length; end += Math.max(0, sizes[row++])) body.i32(end);
      });
    }
    buffer(() => writeValues(column, body));
  }
  const header = (it: Builder): number => table(it, [64, batch.length], structs(it, 2, nodes), structs(it, 2, buffers));
  return message(RECORD_BATCH, header, body.length);
}

export const arrow: OutputFormat = {
  typed: true,
  encode: (batch, { fields }, out) => pack(batch, fields, out),

  async *assemble(pieces, layout) {
    const schema = message(SCHEMA, (builder) => schemaOf(builder, layout));
    yield* [latin1(`${MAGIC}\0\0`), schema];
    const [out, blocks] = [new ByteWriter(), [] as number[]];
    let offset = 8 + schema.length;
    for await (const { bytes, rows } of pieces) {
      out.length = 0;
      const head = recordBatch(unpack(bytes, rows, layout.fields), layout.fields, out);
      blocks.push(offset, head.length, out.length);
      offset += head.length + out.length;
      yield* [head, out.written()];
    }
    const footer = new Builder();
    footer.finish(
      table(footer, [16, VERSION_5], [0, schemaOf(footer, layout)], structs(footer, 3, []), structs(footer, 3, blocks)),
    );
    out.length = 0;
    for (const word of [-1, 0]) out.i32(word);
    out.append(footer.asUint8Array());
    out.i32(footer.asUint8Array().length);
    out.ascii(MAGIC);
    yield out.written();
  },
};
