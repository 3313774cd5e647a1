// GeoParquet 1.1, written as a dataset's blocks are but without their index. Tasks make the pages, and the driver
// joins them into row groups. A batch that is too small for pages comes to the driver as rows, to wait for others.

import type { KeyValue } from 'hyparquet';
import { ByteWriter } from '../../base/bytes.js';
import { MB } from '../../base/limits.js';
import { once } from '../../base/memory.js';
import { SNAPPY, SNAPPY_FOR_WKB } from '../../dataset/compression.js';
import { ParquetWriter } from '../../dataset/parquet-writer.js';
import { BLOCK_PAGING, OpenGroup, type PagesNote, type Paging } from '../../dataset/row-group.js';
import { crsName, LON_LAT, projjsonOf } from '../../geometry/crs.js';
import { pack, unpack } from '../../table/records.js';
import { type Field, primaryGeometry } from '../../table/schema.js';
import type { Opener } from '../open-table.js';
import type { Layout, OutputFormat } from '../output-format.js';
import { CRS_KEY } from './footer.js';

/** No index leads to single pages, so they may be larger than a block's. */
const PAGING: Paging = { form: 'plain', codec: SNAPPY, geometryCodec: SNAPPY_FOR_WKB, rows: 16_384, bytes: MB };
const FEW_ROWS = BLOCK_PAGING.rows;

/** Of the next `size` bytes of a piece. Without `pages`, they are packed rows. */
interface Note {
  rows: number;
  size: number;
  pages?: PagesNote;
}

/** GeoParquet takes a CRS only as PROJJSON. One that PROJ cannot spell so goes under a key of our own. */
function crsKeys({ fields, crs }: Layout, opener: Opener): KeyValue[] {
  const primary = primaryGeometry(fields);
  const geometries = fields.filter(({ type }) => type === 'geometry');
  const kept = geometries.map((field) => {
    const own = field === primary ? crs : field.crs;
    if (!own || own.id === LON_LAT.id || projjsonOf(own)) return undefined;
    const finding = `GeoParquet needs a CRS as PROJJSON, and PROJ gives none for ${crsName(own)}`;
    opener.warn(`${finding}. geoshard will read the CRS back, but other programs will take it as unknown.`);
    return own;
  });
  if (!kept.some(Boolean)) return [];
  return geometries.map((field, i) => ({
    key: field === primary ? CRS_KEY : `${CRS_KEY}:${field.name}`,
    value: JSON.stringify(kept[i] ?? {}),
  }));
}

/** Packed rows that wait for enough others to fill a page. */
class Waiting {
  private readonly records = new ByteWriter();
  private rows = 0;

  constructor(
    private readonly fields: Field[],
    private readonly writer: ParquetWriter,
  ) {}

  *add(records: Uint8Array, rows: number): Generator<Uint8Array> {
    if (this.rows + rows > PAGING.rows || this.records.length >= PAGING.bytes) yield* this.write();
    this.records.append(records);
    this.rows += rows;
  }

  *write(): Generator<Uint8Array> {
    if (this.rows === 0) return;
    yield* this.writer.roomFor(this.rows);
    this.writer.group.add(unpack(this.records.drain(), this.rows, this.fields));
    this.rows = 0;
  }
}

const groupOf = once((fields: Field[]) => new OpenGroup(fields, PAGING));

export const parquet: OutputFormat<Note> = {
  typed: true,

  encode(batch, { fields }, out) {
    const [rows, before] = [batch.length, out.length];
    let pages: PagesNote | undefined;
    if (rows < FEW_ROWS) pack(batch, fields, out);
    else {
      const group = groupOf(fields).clear();
      group.add(batch);
      pages = group.handOver(out);
    }
    return { rows, size: out.length - before, pages };
  },

  async *assemble(pieces, layout, opener) {
    const keys = crsKeys(layout, opener);
    const writer = new ParquetWriter(layout.fields, layout.crs, PAGING);
    const waiting = new Waiting(layout.fields, writer);
    for await (const { bytes, notes } of pieces) {
      let at = 0;
      for (const { rows, size, pages } of notes) {
        const part = bytes.subarray(at, at + size);
        at += size;
        if (!pages) yield* waiting.add(part, rows);
        else {
          yield* waiting.write();
          yield* writer.roomFor(rows);
          writer.group.takeOver(part, pages);
        }
      }
    }
    yield* waiting.write();
    yield* writer.closeGroup();
    yield writer.footer(keys);
  },
};
