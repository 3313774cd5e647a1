// Cuts ranges of a file into frames, each of which is a u32 size and then that many bytes. FlatGeobuf's features are such,
// and so are the values that go to and from Spark.

import { type Bytes, concatBytes, viewOf } from '../base/bytes.js';
import { IntList } from '../base/integers.js';
import { formatBytes, MB } from '../base/limits.js';
import type { ByteRange } from '../host/storage.js';
import { readRanges, storageOf } from './files.js';

/** Whole frames, and where each starts. */
export interface Frames {
  bytes: Bytes;
  starts: Int32Array;
}

/** Near ranges are read as one, so the gaps between them take memory too. */
const MOST_REACH = 16 * MB;

/** The ranges in lots of `lotBytes`. */
function* lotsOf(ranges: readonly ByteRange[], lotBytes: number): Generator<ByteRange[]> {
  let lot: ByteRange[] = [];
  let room = lotBytes;
  for (const [start, end] of ranges) {
    for (let at = start; at < end; ) {
      if (room === 0 || (lot.length > 0 && at - lot[0][0] > MOST_REACH)) {
        yield lot;
        [lot, room] = [[], lotBytes];
      }
      const size = Math.min(room, end - at);
      lot.push([at, at + size]);
      at += size;
      room -= size;
    }
  }
  if (lot.length > 0) yield lot;
}

/** Lists the frames that are whole. Returns where the next one starts, and how many bytes it needs at least. */
function findStarts(bytes: Bytes, starts: IntList): [at: number, needed: number] {
  const view = viewOf(bytes);
  for (let at = 0; ; ) {
    const size = at + 4 > bytes.length ? 4 : 4 + view.getUint32(at, true);
    if (at + size > bytes.length) return [at, size];
    starts.push(at);
    at += size;
  }
}

export interface Framing {
  /** Makes the error for a frame that, say, "is cut short". */
  damaged(finding: string): Error;
  mostBytes: number;
  meter?: { bytesRead: number };
  /** How much is read at a time. */
  lotBytes?: number;
}

/** The ranges must ascend, and hold only whole frames. */
export async function* readFrames(
  file: string,
  ranges: readonly ByteRange[],
  { damaged, mostBytes, meter = { bytesRead: 0 }, lotBytes = storageOf(file).chunkBytes }: Framing,
): AsyncGenerator<Frames> {
  const starts = new IntList();
  let held: Bytes[] = [];
  let missing = 4;
  for (const lot of lotsOf(ranges, lotBytes)) {
    for (const chunk of await readRanges(file, lot)) {
      held.push(chunk);
      missing -= chunk.length;
      meter.bytesRead += chunk.length;
    }
    if (missing > 0) continue;
    const bytes = held.length === 1 ? held[0] : concatBytes(held);
    const [at, needed] = findStarts(bytes, starts);
    if (starts.length > 0) yield { bytes, starts: starts.drain() };
    if (needed > mostBytes) throw damaged(`claims ${formatBytes(needed)}, and the limit is ${formatBytes(mostBytes)}`);
    held = at < bytes.length ? [bytes.subarray(at)] : [];
    missing = needed - (bytes.length - at);
  }
  if (held.length > 0) throw damaged('is cut short');
}
