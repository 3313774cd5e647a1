import { type Bytes, crc32 } from '../base/bytes.js';
import type { Crs } from '../geometry/crs.js';
import { RTree } from '../geometry/rtree.js';
import { scratch } from '../kernels/workspace.js';
import { storageOf } from '../storage/files.js';
import type { Batch } from '../table/batch.js';
import { type Column, nullColumn, numberAt } from '../table/column.js';
import { type Field, GEOMETRY, hasField } from '../table/schema.js';
import { codecOf, type PageForm } from './compression.js';
import { checksumOf, encodeIndexSection } from './index-section.js';
import { type BlockEntry, FORMAT_VERSION, type RowRange, storedFields } from './manifest.js';
import { ParquetWriter } from './parquet-writer.js';
import { BLOCK_PAGING, type PageListener } from './row-group.js';
import { type ColumnStatistics, summarise } from './statistics.js';

const LEAF_ROWS = 32;

/** A block that a task has written. Its `file` is a temporary path until the driver publishes it. */
export interface StagedBlock extends BlockEntry {
  replica: boolean;
  statistics: ColumnStatistics[];
}

/** Rounds boxes to float32 so that each still holds what it held. */
export function roundOutward(boxes: Float64Array): Float32Array {
  return scratch((space) => {
    const rounded = space.run.roundOutward(space.put(boxes), boxes.length / 4);
    return new Float32Array(space.now.bytes.buffer, rounded, boxes.length).slice();
  });
}

/** Collects the leaves and page starts of the pages that go by. */
class Leaves {
  readonly boxes: number[] = [];
  readonly starts: number[] = [];
  readonly pageStarts: number[] = [];
  rows = 0;

  readonly add: PageListener = (space, boxes, from, to) => {
    const extents = space.run.extentsOf(boxes, from, to, LEAF_ROWS) / 8;
    const { doubles } = space.now;
    this.pageStarts.push(this.rows);
    for (let row = 0, at = extents; row < to - from; row += LEAF_ROWS, at += 4) {
      if (Number.isNaN(doubles[at])) continue;
      this.boxes.push(doubles[at], doubles[at + 1], doubles[at + 2], doubles[at + 3]);
      this.starts.push(this.rows + row);
    }
    this.rows += to - from;
  };

  section(spans: number[]): Bytes {
    const { rows, boxes, starts, pageStarts } = this;
    return encodeIndexSection({
      rows,
      columns: spans.length / 3 / pageStarts.length,
      tree: boxes.length > 0 ? RTree.build(roundOutward(new Float64Array(boxes))) : undefined,
      leafStarts: new Uint32Array([...starts, rows]),
      pageStarts: new Uint32Array([...pageStarts, rows]),
      spans: new Uint32Array(spans),
    });
  }
}

/** What all the blocks of one write have in common. */
export interface BlockDesign {
  schema: Field[];
  crs: Crs | null;
  pages: PageForm;
}

/** The rows, with nulls for the columns that they lack. */
export function withNulls(rows: Batch, given: readonly Field[], schema: readonly Field[]): Batch {
  return schema
    .filter(({ name }) => !hasField(given, name))
    .reduce((batch, field) => batch.with(field.name, () => nullColumn(field, rows.length)), rows);
}

/** Either all the rows have an MBR, or none has. */
export async function writeBlock(
  file: string,
  batches: Iterable<Batch>,
  { schema, crs, pages }: BlockDesign,
): Promise<Omit<StagedBlock, 'cell' | 'replica'>> {
  // Only temporary blocks have other geometries. Their CRS is left unknown, since spelling it would load PROJ.
  const fields = storedFields(schema.map((field) => (field.type === 'geometry' ? { ...field, crs: {} } : field)));
  const parquet = new ParquetWriter(fields, crs, { ...BLOCK_PAGING, form: pages, codec: await codecOf(pages) });
  let index: BlockEntry['index'] = [0, 0, 0];
  const leaves = new Leaves();
  function* parts(): Generator<Uint8Array> {
    for (const batch of batches) {
      yield* parquet.roomFor(batch.length);
      parquet.group.add(batch, leaves.add);
    }
    yield* parquet.closeGroup();
    const section = leaves.section(parquet.spans);
    index = [parquet.offset, section.length, checksumOf(section)];
    yield parquet.counted(section);
    yield parquet.footer([{ key: 'geoshard', value: JSON.stringify({ formatVersion: FORMAT_VERSION, index, pages }) }]);
  }
  let checksum = 0;
  function* summed(): Generator<Uint8Array> {
    for (const part of parts()) {
      checksum = crc32(part, checksum);
      yield part;
    }
  }
  await storageOf(file).write(file, summed());
  const statistics = parquet.extremes.slice(0, schema.length).map(summarise);
  const mbr = parquet.extents.get(GEOMETRY) ?? null;
  const { min, max } = parquet.extremes[fields.length - 1];
  const numbers = [min, max].map((bound) => numberAt(bound as Column, 0)) as RowRange;
  return { file, rows: leaves.rows, bytes: parquet.offset, crc32: checksum, mbr, index, pages, numbers, statistics };
}
