// A Parquet file is "PAR1", column chunks, the footer, the footer's size as a u32, and "PAR1" again.

import type { FileMetaData, ParquetParsers, SchemaTree } from 'hyparquet';
import { parquetMetadata, parquetSchema } from 'hyparquet/src/metadata.js';
import type { Bytes } from '../../base/bytes.js';
import { GeoshardError, messageOf } from '../../base/errors.js';
import { formatBytes, KB, LIMITS } from '../../base/limits.js';
import { once } from '../../base/memory.js';
import { readRange } from '../../storage/files.js';
import type { InputFile } from '../input-format.js';
import { type Node, nodesOf } from './nodes.js';
import type { Chunk } from './pages.js';

const TAIL_BYTES = 64 * KB;

/** Where our own output keeps a CRS that GeoParquet's metadata cannot hold. */
export const CRS_KEY = 'geoshard:crs';

export interface Footer extends FileMetaData {
  file: InputFile;
  /** The top-level columns. */
  columns: Node[];
}

/** hyparquet meets damage with errors of every kind, and none of them names the file. */
export function explained(error: unknown, label: string): GeoshardError {
  if (error instanceof GeoshardError) return error;
  return new GeoshardError('input', `${label} is a damaged Parquet file: ${messageOf(error)}.`);
}

export function unsupported(label: string, what: string): GeoshardError {
  return new GeoshardError('unsupported', `${label} cannot be read: ${what}.`);
}

const same = (value: unknown): unknown => value;

/** These leave statistics as they are stored, like the values of a page. */
const RAW: Partial<ParquetParsers> = {
  timestampFromMilliseconds: same,
  timestampFromMicroseconds: same,
  timestampFromNanoseconds: same,
  dateFromDays: same,
  stringFromBytes: same,
  uuidFromBytes: same,
};

async function footerBytes({ path, label, size }: InputFile): Promise<Bytes> {
  const tail = await readRange(path, Math.max(0, size - TAIL_BYTES), size);
  const magic = tail.subarray(-4).toString('latin1');
  if (magic === 'PARE') throw unsupported(label, 'it is encrypted');
  if (magic !== 'PAR1' || tail.length < 12) throw new Error('it does not end in "PAR1", so it may have been cut short');
  const length = tail.readUInt32LE(tail.length - 8) + 8;
  if (length + 4 > size) throw new Error(`its footer claims ${length} of the file's ${size} bytes`);
  if (length > LIMITS.metadataBytes) {
    throw unsupported(label, `its footer is over the limit of ${formatBytes(LIMITS.metadataBytes)}`);
  }
  return length <= tail.length ? tail : readRange(path, size - length, size);
}

function depthOf({ children }: SchemaTree): number {
  return children.reduce((depth, child) => Math.max(depth, depthOf(child) + 1), 0);
}

export async function readFooter(file: InputFile): Promise<Footer> {
  const metadata = parquetMetadata(await footerBytes(file), { parsers: RAW, geoparquet: false });
  const tree = parquetSchema(metadata);
  if (depthOf(tree) > LIMITS.nesting) {
    throw unsupported(file.label, `its columns are nested more than ${LIMITS.nesting} deep`);
  }
  const rows = metadata.row_groups.map(({ num_rows }) => Number(num_rows));
  if (!rows.every((count) => Number.isSafeInteger(count) && count >= 0)) throw new Error('a row count is impossible');
  return { ...metadata, file, columns: nodesOf(tree) };
}

export function valueOfKey({ key_value_metadata }: Footer, name: string): string | undefined {
  return key_value_metadata?.find(({ key }) => key === name)?.value;
}

const chunksIn = once((_: Footer): Chunk[][] => []);

/** Where each leaf column of a row group lies. It is the same list each time. */
export function chunksOf(footer: Footer, group: number): Chunk[] {
  const known = chunksIn(footer);
  known[group] ??= footer.row_groups[group].columns.map(({ meta_data, file_path, crypto_metadata }) => {
    const { file } = footer;
    if (file_path) throw unsupported(file.label, 'its rows are in other files');
    if (!meta_data || crypto_metadata) throw unsupported(file.label, 'it is encrypted');
    // Some writers give 0 for a dictionary that is not there, or for data pages that are not.
    const offsets = [meta_data.dictionary_page_offset, meta_data.data_page_offset].map(Number).filter((at) => at > 0);
    const start = Math.min(...offsets);
    const end = start + Number(meta_data.total_compressed_size);
    if (!(start <= end && end <= file.size)) throw new Error('a column lies outside the file');
    return [start, end, meta_data.codec];
  });
  return known[group];
}
