// FlatGeobuf out. Tasks encode the features. The header and the index, which come first, depend on all of them, so they
// wait in temporary files.
import { ByteWriter } from '../../base/bytes.js';
import { plural } from '../../base/errors.js';
import { KB } from '../../base/limits.js';
import type { Group } from '../../spill/groups.js';
import type { Column } from '../../table/column.js';
import { unpack } from '../../table/records.js';
import { Census } from '../census.js';
import { batchesOf, boxesOfRecords, cellsOf, cutAlongCurve, discard, RECORD, sorted, spool } from '../curve-sort.js';
import type { Opener } from '../open-table.js';
import type { Encoded, OutputFormat } from '../output-format.js';
import { encodeHeader } from './header-writer.js';
import * as records from './records.js';
import { encodeTree } from './tree-writer.js';

const CHUNK_BYTES = 512 * KB;

async function* counted(pieces: AsyncIterable<Encoded>, census: Census): AsyncGenerator<Encoded> {
  for await (const piece of pieces) {
    const cells = cellsOf(unpack(piece.bytes, piece.rows, RECORD));
    census.addBoxes(boxesOfRecords(cells));
    for (const start of cells.starts) {
      const type = cells.view.getUint16(start + records.TYPE_AT, true);
      if (type !== 0) census.addType(type, cells.view.getUint16(start + records.DIMS_AT, true));
    }
    yield piece;
  }
}

async function* inOrder(group: Group, opener: Opener): AsyncGenerator<Column> {
  for await (const batch of batchesOf(group, opener)) yield cellsOf(batch);
}

async function withSameDims(group: Group, dims: number, opener: Opener): Promise<Group> {
  opener.warn('Only some rows have Z or M, and in FlatGeobuf all must. Other programs will see NaN in the rest.');
  async function* pieces(): AsyncGenerator<Encoded> {
    for await (const cells of inOrder(group, opener))
      yield { rows: cells.length, bytes: records.withDims(cells, dims) };
  }
  const padded = await spool(pieces(), opener);
  await discard(group);
  return padded;
}

async function* featuresOf(all: AsyncIterable<Column>): AsyncGenerator<Uint8Array> {
  const out = new ByteWriter(2 * CHUNK_BYTES);
  for await (const { view, starts, sizes } of all) {
    for (let row = 0; row < starts.length; ) {
      for (out.length = 0; row < starts.length && out.length < CHUNK_BYTES; row++) {
        out.copy(view, starts[row] + records.FEATURE_AT, sizes[row] - records.FEATURE_AT);
      }
      yield out.written();
    }
  }
}

/** Sorting twice, for the index and for the features, is cheaper than saving one more copy of them. */
async function* withIndex(group: Group, count: number, opener: Opener): AsyncGenerator<Uint8Array> {
  const groups = await cutAlongCurve(group, opener);
  if (!groups.includes(group)) await discard(group);
  yield* encodeTree(sorted(groups, opener), count, await opener.scratch());
  yield* featuresOf(sorted(groups, opener));
}

export const fgb: OutputFormat = {
  typed: true,

  encode: (batch, { fields }, out) => records.encodeRecords(batch, fields, out),

  async *assemble(pieces, { fields, crs }, opener) {
    const census = new Census();
    const attributes = records.attributesOf(fields);
    let group = await spool(counted(pieces, census), opener);
    if (census.dimsDiffer) group = await withSameDims(group, census.dims, opener);
    if (census.unplaced > 0 && attributes.length < fields.length) {
      const cause = `which cannot hold the ${plural(census.unplaced, 'row')} with a null or empty geometry`;
      opener.warn(`The FlatGeobuf file has every row but no spatial index, ${cause}.`);
    }
    const indexed = census.count > 0 && census.unplaced === 0;
    yield encodeHeader(attributes, crs, census, indexed);
    yield* indexed ? withIndex(group, census.count, opener) : featuresOf(inOrder(group, opener));
  },
};
