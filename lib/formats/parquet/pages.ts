// A column chunk, one page at a time, so that memory does not grow with the size of a row group.
import type { CompressionCodec } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import type { PageHeader } from 'hyparquet/src/types.js';
import { host } from '#host';
import { type Bytes, copyOf, crc32, NO_BYTES, viewOf } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';
import { formatBytes, KB, LIMITS } from '../../base/limits.js';
import { spares } from '../../base/memory.js';
import { readInto } from '../../storage/files.js';
import { nullColumn } from '../../table/column.js';
import { BINARY } from '../../table/schema.js';
import { canDecompress } from './decompress.js';
import { type Dictionary, decodeDictionary, decodePage, type Page } from './encodings.js';
import type { Node } from './nodes.js';

export type Chunk = [start: number, end: number, codec: CompressionCodec];

/** A row group that is being read. */
export interface Group {
  path: string;
  label: string;
  rows: number;
  /** The rows before this one are passed over. Only flat columns can start elsewhere than at 0. */
  from: number;
  chunks: Chunk[];
  /** The least that one request asks for, unless the chunk ends first. */
  readBytes: number;
  context: { bytesRead: number; warn(message: string): void };
  /** Only its first rows are read now, and a scan of them all is likely to follow. */
  isSample?: boolean;
}

/** A page as it is stored is needed only until it has been decoded, so the next can be read into the same memory. */
const sparePages = spares<Bytes>();

class ChunkReader {
  private held = NO_BYTES;

  constructor(
    private readonly group: Group,
    /** Where the bytes that are held start. */
    private at: number,
    private readonly end: number,
  ) {}

  get left(): number {
    return this.end - this.at;
  }

  private async hold(size: number, allocate = host.allocate): Promise<void> {
    const { group, held, at } = this;
    if (held.length >= size) return;
    const end = Math.min(this.end, at + size + group.readBytes);
    const more = allocate(end - at);
    more.set(held);
    if (!(await readInto(group.path, at + held.length, more.subarray(held.length))))
      throw new Error('it ends inside a page');
    group.context.bytesRead += more.length - held.length;
    this.held = more;
  }

  /** Passes over some bytes, and gives a reader of those alone. */
  branch(size: number): ChunkReader {
    const branch = new ChunkReader(this.group, this.at, this.at + size);
    branch.held = this.held.subarray(0, size);
    this.skip(size);
    return branch;
  }

  /** Lends the next bytes to some work, which must not keep them. */
  async lend<T>(size: number, work: (bytes: Bytes) => T): Promise<T> {
    let lent: Bytes | undefined;
    const reuse = (needed: number): Bytes => {
      lent = sparePages.pop();
      if (!lent || lent.length < needed) lent = host.allocate(Math.ceil(needed * 1.25));
      return lent.subarray(0, needed);
    };
    if (size <= this.left) await this.hold(size, reuse);
    const bytes = this.held.subarray(0, size);
    this.skip(size);
    const result = work(bytes);
    if (!lent) return result;
    this.held = copyOf(this.held);
    sparePages.push(lent);
    return result;
  }

  skip(size: number): void {
    if (!(size >= 0 && size <= this.left)) throw new Error('a page runs past the end of its column');
    this.held = this.held.subarray(size);
    this.at += size;
  }

  /** A header does not give its own size, and statistics can make it long, so a failure is tried again with more. */
  async header(): Promise<PageHeader> {
    for (let size = KB; ; size *= 16) {
      await this.hold(Math.min(size, this.left));
      const reader = { view: viewOf(this.held), offset: 0 };
      try {
        const header = parquetHeader(reader);
        this.skip(reader.offset);
        return header;
      } catch (error) {
        if (size >= Math.min(this.left, LIMITS.metadataBytes)) throw error;
      }
    }
  }
}

function checkSizes(header: PageHeader, leaf: Node, { label, rows }: Group): void {
  const data = header.data_page_header ?? header.data_page_header_v2;
  const count = (data ?? header.dictionary_page_header)?.num_values ?? 0;
  // A value that was decoded takes eight bytes or more, however few it was stored in.
  const sizes = [header.compressed_page_size, header.uncompressed_page_size, count * 8];
  if (!sizes.every((size) => size >= 0)) throw new Error('a page has an impossible size');
  if (data && leaf.repetition === 0 && count > rows) throw new Error('a page has more rows than its row group');
  if (Math.max(...sizes) <= LIMITS.pageBytes) return;
  throw new GeoshardError('unsupported', `${label} has a page over the limit of ${formatBytes(LIMITS.pageBytes)}.`);
}

function decodeBody<T>(header: PageHeader, reader: ChunkReader, decode: (body: Bytes) => T): Promise<T> {
  return reader.lend(header.compressed_page_size, (body) => {
    if (header.crc !== undefined && crc32(body) !== header.crc >>> 0) throw new Error('a page fails its checksum');
    return decode(body);
  });
}

/** The dictionaries that a sample has decoded. A scan on the same thread is given the same chunks, and takes them over. */
const sampled = new WeakMap<Chunk, Dictionary>();

/** Each page comes with the place of its first entry that is wanted. */
export async function* readPages(group: Group, leaf: Node): AsyncGenerator<[Page, first: number], void> {
  const chunk = group.chunks[leaf.chunk];
  if (!chunk) throw new Error(`a row group lacks the column ${leaf.name}`);
  const [start, end, codec] = chunk;
  if (!canDecompress(codec)) {
    const remedy = 'Write it again with snappy, gzip, zstd, brotli or lz4.';
    throw new GeoshardError('unsupported', `${group.label} is compressed with ${codec ?? 'a new codec'}. ${remedy}`);
  }
  const reader = new ChunkReader(group, start, end);
  const readDictionary = async (header: PageHeader, from: ChunkReader): Promise<Dictionary> => {
    const known = sampled.get(chunk);
    if (known) from.skip(header.compressed_page_size);
    const cells = known ?? (await decodeBody(header, from, (body) => decodeDictionary(header, body, leaf, codec)));
    if (group.isSample) sampled.set(chunk, cells);
    else sampled.delete(chunk);
    return cells;
  };
  let dictionary: Dictionary = nullColumn(BINARY, 0);
  let unwanted = group.from;
  // A writer gives up a dictionary that has grown large, so the later rows of a chunk may never need it.
  let unread: [PageHeader, ChunkReader] | undefined;
  while (reader.left > 0) {
    const header = await reader.header();
    checkSizes(header, leaf, group);
    const data = header.data_page_header ?? header.data_page_header_v2;
    const count = data?.num_values;
    if (count && count <= unwanted) {
      reader.skip(header.compressed_page_size);
      unwanted -= count;
      continue;
    }
    if (header.type === 'DICTIONARY_PAGE' && unwanted > 0)
      unread = [header, reader.branch(header.compressed_page_size)];
    else if (header.type === 'DICTIONARY_PAGE') dictionary = await readDictionary(header, reader);
    else if (header.type === 'INDEX_PAGE') reader.skip(header.compressed_page_size);
    else {
      if (unread && data?.encoding?.endsWith('DICTIONARY')) {
        dictionary = await readDictionary(...unread);
        unread = undefined;
      }
      const page = await decodeBody(header, reader, (body) => decodePage(header, body, leaf, codec, dictionary));
      yield [page, count ? unwanted : 0];
      if (count) unwanted = 0;
    }
  }
}
