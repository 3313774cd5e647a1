// The start of a file: 8 bytes of magic, then the header as a FlatBuffer.
import type { Bytes } from '../../base/bytes.js';
import { BadValue, GeoshardError } from '../../base/errors.js';
import { formatBytes, KB, LIMITS } from '../../base/limits.js';
import { type Crs, LON_LAT, parseCrs } from '../../geometry/crs.js';
import { linearType } from '../../geometry/curves.js';
import { HAS_M, HAS_Z } from '../../geometry/wkb.js';
import { readRange } from '../../storage/files.js';
import type { InputFile } from '../input-format.js';
import { readColumns, type StoredColumn } from './columns.js';
import { FlatBuffer } from './flatbuffer.js';
import { CRS, DEFAULT_NODE_SIZE, damaged, HEADER, MAGIC, unsupportedType } from './layout.js';

export interface Header {
  /** 0 if each feature gives its own. */
  geometryType: number;
  dims: number;
  /** Its vertices have times. */
  timed: boolean;
  columns: StoredColumn[];
  /** 0 if it is not known. */
  count: number;
  /** 0 if there is no index. */
  nodeSize: number;
  crs: Crs | null;
  /** Where it ends in the file. */
  end: number;
}

const FIRST_READ_BYTES = 8 * KB;

function crsOfDefinition(definition: string): Crs | undefined {
  try {
    return definition ? parseCrs(definition) : undefined;
  } catch (error) {
    if (error instanceof GeoshardError) return { definition };
    throw error;
  }
}

function readCrs(buffer: FlatBuffer, table: number): Crs | null {
  if (!table) return null;
  const at = buffer.field(table, CRS.code, 4);
  const code = (at && buffer.view.getInt32(at, true)) || buffer.string(table, CRS.codeString);
  const defined = crsOfDefinition(buffer.string(table, CRS.wkt));
  if (!code) return defined ?? null;
  const id = `${buffer.string(table, CRS.org).toUpperCase() || 'EPSG'}:${code}`;
  return id === LON_LAT.id || /:CRS84$/.test(id) ? LON_LAT : { ...defined, id };
}

function parseHeader(bytes: Bytes): Header {
  const buffer = new FlatBuffer(bytes);
  const table = buffer.open(MAGIC.length);
  const has = (slot: number): boolean => buffer.byte(table, slot) !== 0;
  const countAt = buffer.field(table, HEADER.count, 8);
  const count = countAt && Number(buffer.view.getBigUint64(countAt, true));
  const nodeSizeAt = buffer.field(table, HEADER.nodeSize, 2);
  const nodeSize = count && (nodeSizeAt ? buffer.view.getUint16(nodeSizeAt, true) : DEFAULT_NODE_SIZE);
  if (nodeSize === 1) throw new BadValue('the node size of the index is 1, and must be at least 2');
  return {
    geometryType: buffer.byte(table, HEADER.geometryType),
    dims: (has(HEADER.hasZ) ? HAS_Z : 0) | (has(HEADER.hasM) ? HAS_M : 0),
    timed: has(HEADER.hasT) || has(HEADER.hasTm),
    columns: readColumns(buffer, table, HEADER.columns),
    count,
    nodeSize,
    crs: readCrs(buffer, buffer.table(table, HEADER.crs)),
    end: bytes.length,
  };
}

async function headerBytes({ path, label, size }: InputFile): Promise<Bytes> {
  const head = await readRange(path, 0, Math.min(size, FIRST_READ_BYTES));
  if (head.toString('latin1', 0, 3) !== 'fgb') throw damaged(label, 'it does not start with "fgb"');
  if (head.length < MAGIC.length + 4) throw damaged(label, 'it ends before its header');
  if (head[3] !== MAGIC[3]) {
    throw new GeoshardError('unsupported', `${label} is FlatGeobuf version ${head[3]}; only version 3 can be read.`);
  }
  const end = MAGIC.length + 4 + head.readUInt32LE(MAGIC.length);
  if (end <= size && end > LIMITS.metadataBytes) {
    throw damaged(label, `its header is over the limit of ${formatBytes(LIMITS.metadataBytes)}`);
  }
  const bytes = end > head.length && end <= size ? await readRange(path, 0, end) : head.subarray(0, end);
  if (bytes.length < end) throw damaged(label, 'it ends inside its header');
  return bytes;
}

export async function readHeader(file: InputFile): Promise<Header> {
  const bytes = await headerBytes(file);
  try {
    const header = parseHeader(bytes);
    if (header.geometryType === 0 || linearType(header.geometryType)) return header;
    throw new GeoshardError('unsupported', `In ${file.label}, ${unsupportedType(header.geometryType)}.`);
  } catch (error) {
    throw error instanceof BadValue ? damaged(file.label, `in its header, ${error.message}`) : error;
  }
}
