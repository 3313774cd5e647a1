// GeoParquet, for blocks and for Parquet output. The chunks that it yields are valid only until the next is asked for.
import type { KeyValue, RowGroup } from 'hyparquet';
import { ByteWriter as ThriftWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { utf8 } from '../base/bytes.js';
import { MB } from '../base/limits.js';
import { type Box, union } from '../geometry/box.js';
import type { Crs } from '../geometry/crs.js';
import { Extremes } from '../table/compare.js';
import { type Field, primaryGeometry } from '../table/schema.js';
import { ColumnChunk } from './column-chunk.js';
import { geoMetadata, parquetSchema } from './parquet-schema.js';
import { OpenGroup, type Paging } from './row-group.js';

const MAGIC = utf8('PAR1');
const [GROUP_ROWS, GROUP_BYTES] = [65536, 32 * MB];

export class ParquetWriter {
  /** Rows go here, once there is `roomFor` them. */
  readonly group: OpenGroup;
  /** How many bytes have been yielded. */
  offset = 0;
  /** For each page, and in it for each Parquet column: the body's offset, size and checksum. */
  readonly spans: number[] = [];
  /** These two are of each field, over all the row groups that are closed. */
  readonly extremes: Extremes[];
  readonly extents = new Map<Field, Box | null>();
  private readonly groups: RowGroup[] = [];

  constructor(
    private readonly fields: readonly Field[],
    private readonly crs: Crs | null,
    paging: Paging,
  ) {
    this.extremes = fields.map(() => new Extremes());
    this.group = new OpenGroup(fields, paging);
  }

  /** Ends the row group that is open, if so many more rows would not fit. */
  *roomFor(rows: number): Generator<Uint8Array> {
    if (this.group.rows + rows > GROUP_ROWS || this.group.bytes >= GROUP_BYTES) yield* this.closeGroup();
  }

  /** Ends the row group that is open, if it has rows. */
  *closeGroup(): Generator<Uint8Array> {
    const { chunks, rows, extremes, extents } = this.group;
    if (this.offset === 0) yield this.counted(MAGIC);
    if (rows === 0) return;
    const statistics = this.group.statistics();
    const offsets: number[] = [];
    for (const chunk of chunks) {
      offsets.push(this.offset);
      yield this.counted(chunk.out.written());
    }
    for (let at = 0; at < chunks[0].spans.length; at += 3) {
      for (let i = 0; i < chunks.length; i++) {
        const { spans } = chunks[i];
        this.spans.push(offsets[i] + spans[at], spans[at + 1], spans[at + 2]);
      }
    }
    const columns = chunks.map((chunk, i) => chunk.describe(offsets[i], rows, statistics[i]));
    this.groups.push({
      columns: columns.map((meta_data) => ({ file_offset: meta_data.data_page_offset, meta_data })),
      total_byte_size: columns.reduce((total, column) => total + column.total_uncompressed_size, 0n),
      num_rows: BigInt(rows),
    });
    for (const [i, field] of this.fields.entries()) {
      this.extremes[i].merge(extremes[i]);
      this.extents.set(field, union(this.extents.get(field) ?? null, extents[i]));
    }
    this.group.clear();
  }

  /** Counts bytes that go into the file next. Parquet allows foreign ones between the row groups and the footer. */
  counted(bytes: Uint8Array): Uint8Array {
    this.offset += bytes.length;
    return bytes;
  }

  /** The end of the file, once the last row group is closed. */
  footer(keys: KeyValue[] = []): Uint8Array {
    const geo = primaryGeometry(this.fields)
      ? [{ key: 'geo', value: geoMetadata(this.fields, this.crs, this.extents) }]
      : [];
    const out = new ThriftWriter();
    writeMetadata(out, {
      version: 1,
      created_by: 'geoshard',
      schema: parquetSchema(this.fields),
      num_rows: this.groups.reduce((total, group) => total + group.num_rows, 0n),
      row_groups: this.groups,
      key_value_metadata: geo.length + keys.length > 0 ? [...geo, ...keys] : undefined,
      metadata_length: 0,
    });
    out.appendBytes(MAGIC);
    ColumnChunk.recycle(this.group.chunks);
    return this.counted(out.getBytes());
  }
}
