// Reads a split a few megabytes at a time. An editor may have moved a record, so each is found through the .shx.
import { type Bytes, concatBytes, NO_BYTES, viewOf } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';
import { LIMITS, MB } from '../../base/limits.js';
import { readRange, readRanges, storageOf } from '../../storage/files.js';
import type { ReadContext } from '../input-format.js';
import type { RecordSplit } from './plan.js';
import { ENTRY_BYTES, HEADER_BYTES, RECORD_HEADER_BYTES } from './shp.js';

const [STRETCH_BYTES, ENTRIES_AT_ONCE] = [4 * MB, 128 * 1024];

/** In place of a record's size: its entry is blank, it is not in the .shp, or it is past the limit. */
export const [BLANK, ABSENT, TOO_LARGE] = [0, -1, -2];

/** Records with consecutive numbers. */
export interface Stretch {
  /** The number of the first, from 0. */
  first: number;
  /** Their records in the .shp, headers included. */
  view: DataView;
  starts: number[];
  sizes: number[];
  /** Their records in the .dbf. */
  table: Bytes;
}

function sizeOf(offset: number, shapeBytes: number, fileBytes: number): number {
  if (offset === 0 && shapeBytes === 0) return BLANK;
  if (offset < HEADER_BYTES || offset + RECORD_HEADER_BYTES > fileBytes) return ABSENT;
  // Some writers count the record's header in its entry, which takes the last one past the end of the file.
  const size = Math.min(RECORD_HEADER_BYTES + shapeBytes, fileBytes - offset);
  return size > LIMITS.rowBytes ? TOO_LARGE : size;
}

/** Takes as many entries as make a stretch. Gives the ranges to read, and where each record is once they are joined. */
function planStretch(
  entries: DataView,
  split: RecordSplit,
): Pick<Stretch, 'starts' | 'sizes'> & { ranges: [number, number][] } {
  const { gapBytes } = storageOf(split.file);
  const ranges: [number, number][] = [];
  const [starts, sizes]: number[][] = [[], []];
  for (let at = 0, joined = 0, cost = 0; at < entries.byteLength && cost < STRETCH_BYTES; at += ENTRY_BYTES) {
    const offset = entries.getUint32(at) * 2;
    const size = sizeOf(offset, entries.getUint32(at + 4) * 2, split.size);
    const last = ranges.at(-1);
    const gap = last ? offset - last[1] : Infinity;
    const adjoins = last && size > 0 && gap <= 0 && gap >= -RECORD_HEADER_BYTES;
    const start = adjoins ? joined + gap : joined;
    starts.push(start);
    sizes.push(size);
    cost += split.dbf?.recordBytes ?? 0;
    if (size <= 0) continue;
    if (adjoins) last[1] = offset + size;
    else ranges.push([offset, offset + size]);
    joined = start + size;
    cost += size + (gap > 0 && gap <= gapBytes ? gap : 0);
  }
  return { ranges, starts, sizes };
}

/** The plan checked the sizes of the files, so a short read means that one has changed since. */
function whole(bytes: Bytes, size: number, split: RecordSplit, context: ReadContext): Bytes {
  context.bytesRead += bytes.length;
  if (bytes.length === size) return bytes;
  throw new GeoshardError('io', `${split.label} or a file beside it became shorter while it was being read.`);
}

async function readShapes(ranges: [number, number][], split: RecordSplit, context: ReadContext): Promise<DataView> {
  const parts = await readRanges(split.file, ranges);
  const size = ranges.reduce((total, [start, end]) => total + end - start, 0);
  return viewOf(whole(parts.length === 1 ? parts[0] : concatBytes(parts), size, split, context));
}

export async function* readStretches(split: RecordSplit, context: ReadContext): AsyncGenerator<Stretch> {
  const { dbf } = split;
  const read = async (path: string, start: number, size: number): Promise<Bytes> =>
    whole(await readRange(path, start, start + size), size, split, context);
  let entries = NO_BYTES;
  for (let first = split.from; first < split.to; ) {
    const wanted = Math.min(ENTRIES_AT_ONCE, split.to - first) * ENTRY_BYTES;
    if (entries.length === 0) entries = await read(split.shx, HEADER_BYTES + first * ENTRY_BYTES, wanted);
    const { ranges, starts, sizes } = planStretch(viewOf(entries), split);
    const [view, table] = await Promise.all([
      readShapes(ranges, split, context),
      dbf ? read(dbf.path, dbf.start + first * dbf.recordBytes, starts.length * dbf.recordBytes) : NO_BYTES,
    ]);
    yield { first, view, starts, sizes, table };
    first += starts.length;
    entries = entries.subarray(starts.length * ENTRY_BYTES);
  }
}
