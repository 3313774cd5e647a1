// GeoParquet 1.1, written as a dataset's blocks are but without their index. Tasks only pack their rows: pages must be
// full and row groups in order, which the driver alone can see to.

import type { KeyValue } from 'hyparquet';
import { concatBytes, NO_BYTES } from '../../base/bytes.js';
import { sequence } from '../../base/integers.js';
import { MB } from '../../base/limits.js';
import { PAGE_ROWS, ParquetWriter } from '../../dataset/parquet-writer.js';
import { crsName, LON_LAT, projjsonOf } from '../../geometry/crs.js';
import { pack, unpack } from '../../table/records.js';
import { type Field, primaryGeometry } from '../../table/schema.js';
import type { Opener } from '../open-table.js';
import type { Encoded, Layout, OutputFormat } from '../output-format.js';
import { CRS_KEY } from './footer.js';

const [GATHERED_ROWS, GATHERED_BYTES] = [8 * PAGE_ROWS, 4 * MB];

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

/** Rows that wait for enough others to fill their pages. */
class Waiting {
  private parts: Uint8Array[] = [];
  private rows = 0;
  private bytes = 0;

  constructor(private readonly fields: Field[]) {}

  /** Writes the rows that have come once they are enough, or if they are the `last`. */
  *add({ rows, bytes }: Encoded, writer: ParquetWriter, last = false): Generator<Uint8Array> {
    this.parts.push(bytes);
    this.rows += rows;
    this.bytes += bytes.length;
    const isEnough = (): boolean => this.rows >= (last ? 1 : GATHERED_ROWS) || this.bytes >= GATHERED_BYTES;
    if (!isEnough()) return;
    const all = unpack(concatBytes(this.parts), this.rows, this.fields);
    while (isEnough()) {
      const [from, count] = [all.length - this.rows, Math.min(this.rows, GATHERED_ROWS)];
      yield* writer.add(all.take(sequence(from, from + count)));
      this.rows -= count;
      this.parts = [all.records.subarray(all.starts[from + count] ?? all.records.length)];
      this.bytes = this.parts[0].length;
    }
  }
}

export const parquet: OutputFormat = {
  typed: true,
  encode: (batch, { fields }, out) => pack(batch, fields, out),

  async *assemble(pieces, layout, opener) {
    const keys = crsKeys(layout, opener);
    const writer = new ParquetWriter(layout.fields, layout.crs);
    const waiting = new Waiting(layout.fields);
    for await (const piece of pieces) yield* waiting.add(piece, writer);
    yield* waiting.add({ rows: 0, bytes: NO_BYTES }, writer, true);
    yield* writer.closeGroup();
    yield writer.footer(keys);
  },
};
