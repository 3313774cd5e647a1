// GeoParquet, for blocks and for Parquet output. The chunks that it yields are valid only until
// the next is asked for.
import type { ColumnMetaData, KeyValue, ParquetType, RowGroup } from 'hyparquet';
import { ByteWriter as ThriftWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { utf8 } from '../base/bytes.js';
import { KB, MB } from '../base/limits.js';
import { type Box, boxAt, union } from '../geometry/box.js';
import type { Crs } from '../geometry/crs.js';
import { type Address, COLUMN_BYTES, scratch, type Workspace } from '../kernels/workspace.js';
import type { Batch } from '../table/batch.js';
import type { Column } from '../table/column.js';
import { Extremes } from '../table/compare.js';
import { columnsOf } from '../table/records.js';
import { type Field, findField, primaryGeometry } from '../table/schema.js';
import { ColumnChunk, type Statistics } from './column-chunk.js';
import { type Codec, type PageForm, SNAPPY } from './compression.js';
import { ENCODINGS, valuesOf } from './page.js';
import { BOX_SIDES, coveringName, geoMetadata, isRequired, parquetSchema } from './parquet-schema.js';
import { hasStatistics } from './statistics.js';

const MAGIC = utf8('PAR1');
export const PAGE_ROWS = 512;
const PAGE_BYTES = 64 * KB;
const [GROUP_ROWS, GROUP_BYTES] = [65536, 32 * MB];

/** Hears of the rows of each page, `from` up to `to` of a batch whose primary geometries have these boxes. */
export type PageListener = (space: Workspace, boxes: Address, from: number, to: number) => void;

function boundOf(column: Column): Statistics['min_value'] {
  const { kind, view, starts, codec } = column;
  if (kind.type === 'text') return column.cell(0);
  if (kind.type === 'double' || kind.type === 'boolean') return column.get(0) as number | boolean;
  return codec.width === 8 ? view.getBigInt64(starts[0], true) : view.getInt32(starts[0], true);
}

function statisticsOf(field: Field, { min, max, nulls, unordered }: Extremes): Statistics {
  if (!min || !max || unordered || field.type === 'decimal') return { null_count: BigInt(nulls) };
  const [least, greatest] = [boundOf(min), boundOf(max)];
  // Parquet orders -0 below 0, and asks that bounds allow for both.
  const zeroed = field.type === 'double';
  return {
    null_count: BigInt(nulls),
    min_value: zeroed && least === 0 ? -0 : least,
    max_value: zeroed && greatest === 0 ? 0 : greatest,
  };
}

export class ParquetWriter {
  /** How many bytes have been yielded. */
  offset = 0;
  /** Of each geometry field. */
  readonly extents = new Map<Field, Box | null>();
  /** For each page, and in it for each Parquet column: the body's offset, size and checksum. */
  readonly spans: number[] = [];
  /** Of each field, over all the row groups that are closed. */
  readonly extremes: Extremes[];
  private readonly primary: Field | undefined;
  private readonly chunks: ColumnChunk[];
  private readonly groups: RowGroup[] = [];
  /** For each side of the covering, the least and the greatest in this row group. */
  private readonly sideRanges = new Float32Array(8);
  private groupExtremes: Extremes[] = [];
  private groupRows = 0;
  private groupBytes = 0;

  constructor(
    private readonly fields: readonly Field[],
    private readonly crs: Crs | null,
    private readonly form: PageForm = 'plain',
    codec: Codec = SNAPPY,
  ) {
    this.primary = primaryGeometry(fields);
    this.extremes = fields.map(() => new Extremes());
    this.chunks = parquetSchema(fields)
      .filter(({ type }) => type)
      .map(({ name, type }) =>
        type === 'FLOAT'
          ? new ColumnChunk([coveringName(fields), name], type, 'PLAIN', codec)
          : new ColumnChunk([name], type as ParquetType, valuesOf(findField(fields, name), form).encoding, codec),
      );
    this.openGroup();
  }

  /** Adds rows as whole pages, of which the last may be short. */
  *add(rows: Batch, onPage?: PageListener): Generator<Uint8Array> {
    if (this.groupRows + rows.length > GROUP_ROWS || this.groupBytes >= GROUP_BYTES) yield* this.closeGroup();
    const columns = columnsOf(rows.typed(this.fields), this.fields);
    scratch((space) => this.addColumns(space, columns, rows.length, onPage));
    this.groupRows += rows.length;
  }

  private addColumns(space: Workspace, columns: Column[], rows: number, onPage?: PageListener): void {
    const { fields, chunks } = this;
    const { run } = space;
    const table = space.putColumns(columns);
    // A page of large rows is cut short, so that reading one row does not cost hundreds.
    const limit = Math.max(PAGE_BYTES, fields.length * 4 * KB);
    const pages: [from: number, to: number][] = [];
    for (let from = 0; from < rows; from = pages[pages.length - 1][1]) {
      pages.push([from, run.pageEnd(table, fields.length, from, Math.min(rows, from + PAGE_ROWS), limit)]);
    }
    for (let i = 0, chunk = 0; i < fields.length; i++) {
      const [field, cells, own] = [fields[i], table + i * COLUMN_BYTES, chunks[chunk++]];
      const { encoding, width } = valuesOf(field, this.form);
      for (const [from, to] of pages) {
        const page = run.writePage(cells, from, to, ENCODINGS[encoding], width, isRequired(field));
        this.groupBytes += own.addPage(space, page, to - from);
      }
      this.groupExtremes[i].add(columns[i], hasStatistics(field), cells);
      if (field.type !== 'geometry') continue;
      const boxes = run.boxesOf(cells, rows);
      const extent = boxAt(space.doubles(run.extentsOf(boxes, 0, rows, rows), 4), 0);
      this.extents.set(field, union(this.extents.get(field) ?? null, Number.isNaN(extent[0]) ? null : extent));
      if (field !== this.primary) continue;
      const [rounded, ranges] = [run.roundOutward(boxes, rows), space.put(new Int32Array(this.sideRanges.buffer))];
      for (const [from, to] of pages) {
        onPage?.(space, boxes, from, to);
        for (let side = 0; side < BOX_SIDES.length; side++) {
          const page = run.writeSidePage(cells, from, to, rounded, side, ranges + side * 8);
          this.groupBytes += chunks[chunk + side].addPage(space, page, to - from);
        }
      }
      new Uint8Array(this.sideRanges.buffer).set(space.peek(ranges, this.sideRanges.byteLength));
      chunk += BOX_SIDES.length;
    }
  }

  private openGroup(): void {
    this.groupExtremes = this.fields.map(() => new Extremes());
    this.groupRows = this.groupBytes = 0;
    for (let side = 0; side < 4; side++) this.sideRanges.set([Infinity, -Infinity], side * 2);
  }

  private groupStatistics(): Statistics[] {
    return this.fields.flatMap((field, i) => {
      const own = statisticsOf(field, this.groupExtremes[i]);
      if (field !== this.primary) return [own];
      const sides = BOX_SIDES.map((_, side) => {
        const [min, max] = this.sideRanges.subarray(side * 2);
        return min <= max ? { ...own, min_value: min === 0 ? -0 : min, max_value: max === 0 ? 0 : max } : own;
      });
      return [own, ...sides];
    });
  }

  /** Ends the row group that is open, if it has rows. */
  *closeGroup(): Generator<Uint8Array> {
    if (this.offset === 0) yield this.counted(MAGIC);
    if (this.groupRows === 0) return;
    const statistics = this.groupStatistics();
    const spans = this.chunks.map((chunk) => chunk.spans);
    const columns: ColumnMetaData[] = [];
    for (const [i, chunk] of this.chunks.entries()) {
      const bytes = chunk.out.written();
      columns.push(chunk.close(this.offset, statistics[i]));
      yield this.counted(bytes);
    }
    this.addSpans(
      spans,
      columns.map(({ data_page_offset }) => Number(data_page_offset)),
    );
    this.groups.push({
      columns: columns.map((meta_data) => ({ file_offset: meta_data.data_page_offset, meta_data })),
      total_byte_size: columns.reduce((total, column) => total + column.total_uncompressed_size, 0n),
      num_rows: BigInt(this.groupRows),
    });
    for (const [i, extremes] of this.extremes.entries()) extremes.merge(this.groupExtremes[i]);
    this.openGroup();
  }

  /** From each column's own spans, and where it lies. */
  private addSpans(spans: number[][], offsets: number[]): void {
    for (let at = 0; at < spans[0].length; at += 3) {
      for (let i = 0; i < spans.length; i++)
        this.spans.push(offsets[i] + spans[i][at], spans[i][at + 1], spans[i][at + 2]);
    }
  }

  /** Counts bytes that go into the file next. Parquet allows foreign ones between the row groups and the footer. */
  counted(bytes: Uint8Array): Uint8Array {
    this.offset += bytes.length;
    return bytes;
  }

  /** The end of the file, once the last row group is closed. */
  footer(keys: KeyValue[] = []): Uint8Array {
    const geo = this.primary ? [{ key: 'geo', value: geoMetadata(this.fields, this.crs, this.extents) }] : [];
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
    ColumnChunk.recycle(this.chunks);
    return this.counted(out.getBytes());
  }
}
