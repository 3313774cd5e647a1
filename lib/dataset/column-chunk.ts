// One Parquet column within one row group: pages, each a header and a compressed body.
import type { ColumnMetaData, ParquetType } from 'hyparquet';
import { ByteWriter, crc32 } from '../base/bytes.js';
import { spares } from '../base/memory.js';
import type { Address, Workspace } from '../kernels/workspace.js';
import type { Codec } from './compression.js';
import type { Encoding } from './page.js';
import { writePageHeader } from './page-header.js';

export type Statistics = NonNullable<ColumnMetaData['statistics']>;

/** After a page that compression did not shrink, this many are stored without trying. */
const PAGES_UNTRIED = 15;

const spareWriters = spares<ByteWriter>();

export class ColumnChunk {
  readonly out = spareWriters.pop() ?? new ByteWriter(4096);
  /** For each page of this row group: where its body starts in `out`, its size and its checksum. */
  spans: number[] = [];
  plainBytes = 0;
  private untried = 0;

  constructor(
    private readonly path: string[],
    private readonly type: ParquetType,
    readonly encoding: Encoding,
    private readonly codec: Codec,
  ) {}

  /** Takes the page that a kernel has just written at `start`, and frees it. Returns its size. */
  addPage(space: Workspace, start: Address, rows: number): number {
    const { compress, store } = this.codec;
    const plain = { start, size: space.result() };
    let body = store && this.untried-- > 0 ? store(space, plain) : compress(space, plain);
    if (store && this.untried < 0 && body.length > plain.size * 0.97) {
      this.untried = PAGES_UNTRIED;
      body = store(space, plain);
    }
    const checksum = crc32(body);
    const before = this.out.length;
    writePageHeader(rows, plain.size, body.length, checksum, this.encoding, this.out);
    this.plainBytes += this.out.length - before + plain.size;
    this.spans.push(this.out.length, body.length, checksum);
    this.out.append(body);
    space.run.release(start);
    return plain.size;
  }

  /** Describes the chunk as lying at `offset`. */
  describe(offset: number, rows: number, statistics: Statistics): ColumnMetaData {
    return {
      type: this.type,
      encodings: [this.encoding, 'RLE'],
      path_in_schema: this.path,
      codec: this.codec.name,
      num_values: BigInt(rows),
      total_uncompressed_size: BigInt(this.plainBytes),
      total_compressed_size: BigInt(this.out.length),
      data_page_offset: BigInt(offset),
      statistics,
    };
  }

  clear(): void {
    this.spans = [];
    this.plainBytes = this.out.length = 0;
  }

  /** Passes the memory of a file's closed chunks on, so that each column of the next file gets its like. */
  static recycle(chunks: readonly ColumnChunk[]): void {
    spareWriters.splice(0, Infinity, ...chunks.map(({ out }) => out).reverse());
  }
}
