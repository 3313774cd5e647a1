// A row group while it is being written: the pages of each column, and their statistics.
import { asBuffer, type ByteWriter } from '../base/bytes.js';
import { KB } from '../base/limits.js';
import { type Box, boxAt, union } from '../geometry/box.js';
import { type Address, COLUMN_BYTES, scratch, type Workspace } from '../kernels/workspace.js';
import type { Batch } from '../table/batch.js';
import { Column } from '../table/column.js';
import { Extremes } from '../table/compare.js';
import { columnsOf } from '../table/records.js';
import { type Field, findField, primaryGeometry } from '../table/schema.js';
import { ColumnChunk, type Statistics } from './column-chunk.js';
import { type Codec, type PageForm, SNAPPY } from './compression.js';
import { ENCODINGS, valuesOf } from './page.js';
import { BOX_SIDES, coveringName, isRequired, parquetSchema } from './parquet-schema.js';
import { hasStatistics } from './statistics.js';

/** How pages are made. */
export interface Paging {
  form: PageForm;
  codec: Codec;
  /** Default: the same. */
  geometryCodec?: Codec;
  rows: number;
  /** A page of large rows is cut short at about this size, so that reading one row does not cost hundreds. */
  bytes: number;
}

export const BLOCK_PAGING: Paging = { form: 'plain', codec: SNAPPY, rows: 512, bytes: 64 * KB };

/** What one row group must know of another's pages to take them over. It can cross threads. */
export interface PagesNote {
  rows: number;
  chunks: { size: number; plainBytes: number }[];
  extremes: { nulls: number; unordered: boolean; bounds: Uint8Array[] }[];
  extents: (Box | null)[];
  sideRanges: Float32Array;
}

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

export class OpenGroup {
  readonly chunks: ColumnChunk[];
  rows = 0;
  /** Before compression. */
  bytes = 0;
  /** These two have an item for each field. */
  extremes: Extremes[] = [];
  extents: (Box | null)[] = [];
  private readonly primary: Field | undefined;
  /** For each side of the covering, the least and the greatest. */
  private readonly sideRanges = new Float32Array(8);

  constructor(
    private readonly fields: readonly Field[],
    private readonly paging: Paging,
  ) {
    const { form, codec, geometryCodec = codec } = paging;
    this.primary = primaryGeometry(fields);
    this.chunks = parquetSchema(fields).flatMap(({ name, type }) => {
      if (!type) return [];
      if (type === 'FLOAT') return new ColumnChunk([coveringName(fields), name], type, 'PLAIN', codec);
      const field = findField(fields, name);
      const { encoding } = valuesOf(field, form);
      return new ColumnChunk([name], type, encoding, field.type === 'geometry' ? geometryCodec : codec);
    });
    this.clear();
  }

  clear(): this {
    for (const chunk of this.chunks) chunk.clear();
    this.extremes = this.fields.map(() => new Extremes());
    this.extents = this.fields.map(() => null);
    this.rows = this.bytes = 0;
    for (let side = 0; side < 4; side++) this.sideRanges.set([Infinity, -Infinity], side * 2);
    return this;
  }

  /** Adds rows as whole pages, of which the last may be short. */
  add(rows: Batch, onPage?: PageListener): void {
    const columns = columnsOf(rows.typed(this.fields), this.fields);
    scratch((space) => this.addColumns(space, columns, rows.length, onPage));
    this.rows += rows.length;
  }

  private addColumns(space: Workspace, columns: Column[], rows: number, onPage?: PageListener): void {
    const { fields, chunks, paging } = this;
    const { run } = space;
    const table = space.putColumns(columns);
    const limit = Math.max(paging.bytes, fields.length * 4 * KB);
    const pages: [from: number, to: number][] = [];
    for (let from = 0; from < rows; from = pages[pages.length - 1][1]) {
      pages.push([from, run.pageEnd(table, fields.length, from, Math.min(rows, from + paging.rows), limit)]);
    }
    for (let i = 0, chunk = 0; i < fields.length; i++) {
      const [field, cells, own] = [fields[i], table + i * COLUMN_BYTES, chunks[chunk++]];
      const { encoding, width } = valuesOf(field, paging.form);
      for (const [from, to] of pages) {
        const page = run.writePage(cells, from, to, ENCODINGS[encoding], width, isRequired(field));
        this.bytes += own.addPage(space, page, to - from);
      }
      this.extremes[i].add(columns[i], hasStatistics(field), cells);
      if (field.type !== 'geometry') continue;
      const boxes = run.boxesOf(cells, rows);
      const extent = boxAt(space.doubles(run.extentsOf(boxes, 0, rows, rows), 4), 0);
      this.extents[i] = union(this.extents[i], Number.isNaN(extent[0]) ? null : extent);
      if (field !== this.primary) continue;
      const [rounded, ranges] = [run.roundOutward(boxes, rows), space.put(new Int32Array(this.sideRanges.buffer))];
      for (const [from, to] of pages) {
        onPage?.(space, boxes, from, to);
        for (let side = 0; side < BOX_SIDES.length; side++) {
          const page = run.writeSidePage(cells, from, to, rounded, side, ranges + side * 8);
          this.bytes += chunks[chunk + side].addPage(space, page, to - from);
        }
      }
      new Uint8Array(this.sideRanges.buffer).set(space.peek(ranges, this.sideRanges.byteLength));
      chunk += BOX_SIDES.length;
    }
  }

  /** Copies its pages to `out`, column after column. */
  handOver(out: ByteWriter): PagesNote {
    for (const chunk of this.chunks) out.append(chunk.out.written());
    return {
      rows: this.rows,
      chunks: this.chunks.map(({ out, plainBytes }) => ({ size: out.length, plainBytes })),
      extremes: this.extremes.map(({ nulls, unordered, min, max }) => {
        return { nulls, unordered, bounds: min && max ? [min, max].map((it) => new Uint8Array(it.cell(0))) : [] };
      }),
      extents: this.extents,
      sideRanges: this.sideRanges.slice(),
    };
  }

  /** Adds the pages that another has handed over. Their spans are not kept. */
  takeOver(pages: Uint8Array, { rows, chunks, extremes, extents, sideRanges }: PagesNote): void {
    let at = 0;
    for (const [i, { size, plainBytes }] of chunks.entries()) {
      this.chunks[i].out.append(pages.subarray(at, at + size));
      this.chunks[i].plainBytes += plainBytes;
      this.bytes += plainBytes;
      at += size;
    }
    for (const [i, { nulls, unordered, bounds }] of extremes.entries()) {
      const [min, max] = bounds.map(
        (cell) => new Column(this.fields[i], asBuffer(cell), Int32Array.of(0), Int32Array.of(cell.length)),
      );
      this.extremes[i].merge({ nulls, unordered, min, max });
      this.extents[i] = union(this.extents[i], extents[i]);
    }
    this.sideRanges.set(sideRanges.map((bound, i) => Math[i % 2 ? 'max' : 'min'](bound, this.sideRanges[i])));
    this.rows += rows;
  }

  /** Of each chunk. */
  statistics(): Statistics[] {
    return this.fields.flatMap((field, i) => {
      const own = statisticsOf(field, this.extremes[i]);
      if (field !== this.primary) return [own];
      const sides = BOX_SIDES.map((_, side) => {
        const [min, max] = this.sideRanges.subarray(side * 2);
        return min <= max ? { ...own, min_value: min === 0 ? -0 : min, max_value: max === 0 ? 0 : max } : own;
      });
      return [own, ...sides];
    });
  }
}
