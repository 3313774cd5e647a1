// The start of a file: 8 bytes of magic, then the header as a FlatBuffer, which is built from its leaves up.

import { Builder } from 'flatbuffers';
import { type Bytes, concatBytes } from '../../base/bytes.js';
import type { Box } from '../../geometry/box.js';
import { type Crs, idOf, wktOf } from '../../geometry/crs.js';
import { HAS_M, HAS_Z } from '../../geometry/wkb.js';
import type { Field } from '../../table/schema.js';
import type { Census } from '../census.js';
import { metadataOf, STORED_TYPES } from './columns.js';
import { COLUMN, CRS, DEFAULT_NODE_SIZE, HEADER, MAGIC } from './layout.js';

const stringOf = (builder: Builder, text: string | undefined): number => (text ? builder.createString(text) : 0);

function buildColumn(builder: Builder, field: Field): number {
  const name = builder.createString(field.name);
  const metadata = stringOf(builder, metadataOf(field));
  builder.startObject(COLUMN.metadata + 1);
  builder.addFieldOffset(COLUMN.name, name, 0);
  builder.addFieldOffset(COLUMN.metadata, metadata, 0);
  builder.addFieldInt8(COLUMN.type, STORED_TYPES[field.type], 0);
  return builder.endObject();
}

function buildColumns(builder: Builder, fields: readonly Field[]): number {
  const columns = fields.map((field) => buildColumn(builder, field));
  builder.startVector(4, columns.length, 4);
  for (const column of columns.reverse()) builder.addOffset(column);
  return builder.endVector();
}

/** A system that PROJ does not know keeps whatever definition it came with. */
function buildCrs(builder: Builder, crs: Crs): number {
  const [authority, code = ''] = (idOf(crs) ?? '').split(':');
  const numeric = /^[1-9]\d{0,8}$/.test(code);
  const org = stringOf(builder, authority);
  const codeString = stringOf(builder, numeric ? '' : code);
  const wkt = stringOf(builder, wktOf(crs) ?? crs.definition ?? JSON.stringify(crs.projjson));
  builder.startObject(CRS.codeString + 1);
  builder.addFieldOffset(CRS.org, org, 0);
  builder.addFieldInt32(CRS.code, numeric ? Number(code) : 0, 0);
  builder.addFieldOffset(CRS.wkt, wkt, 0);
  builder.addFieldOffset(CRS.codeString, codeString, 0);
  return builder.endObject();
}

function buildEnvelope(builder: Builder, extent: Box): number {
  builder.startVector(8, 4, 8);
  for (const side of extent.toReversed()) builder.addFloat64(side);
  return builder.endVector();
}

export function encodeHeader(fields: readonly Field[], crs: Crs | null, census: Census, indexed: boolean): Bytes {
  const { count, geometryType, dims, extent } = census;
  const builder = new Builder();
  const columns = fields.length > 0 ? buildColumns(builder, fields) : 0;
  const system = crs ? buildCrs(builder, crs) : 0;
  const envelope = extent ? buildEnvelope(builder, extent) : 0;
  builder.startObject(HEADER.crs + 1);
  builder.addFieldInt64(HEADER.count, BigInt(count), 0n);
  builder.addFieldOffset(HEADER.envelope, envelope, 0);
  builder.addFieldOffset(HEADER.columns, columns, 0);
  builder.addFieldOffset(HEADER.crs, system, 0);
  builder.addFieldInt16(HEADER.nodeSize, indexed ? DEFAULT_NODE_SIZE : 0, DEFAULT_NODE_SIZE);
  builder.addFieldInt8(HEADER.geometryType, geometryType, 0);
  builder.addFieldInt8(HEADER.hasZ, dims & HAS_Z ? 1 : 0, 0);
  builder.addFieldInt8(HEADER.hasM, dims & HAS_M ? 1 : 0, 0);
  builder.finishSizePrefixed(builder.endObject());
  return concatBytes([MAGIC, builder.asUint8Array()]);
}
