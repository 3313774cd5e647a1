// PMTiles, version 3: a pyramid of tiles in one file, which a browser reads by ranges.
//
//   header      127 bytes, little-endian
//   root        a directory, which must end within the first 16 KB
//   metadata    JSON
//   leaves      more directories, which the root's entries point to if the tiles are too many for it
//   tiles       in the order of their ids
//
// A directory is varints: the number of entries; then the step to each id, each one's repeats (0 for a leaf), each size,
// and each offset plus 1 (0 if it follows the one before). All but the header is gzipped.
import { host } from '#host';
import { type Bytes, ByteWriter, utf8, viewOf } from '../base/bytes.js';
import type { Box } from '../geometry/box.js';
import { sum } from '../spill/groups.js';
import { readChunks, readRange, storageOf } from '../storage/files.js';
import { type Scratch, scratchFile } from '../storage/scratch.js';
import type { Stretch, Zooms } from './pyramid.js';

const HEADER_BYTES = 127;
const [GZIP, MVT] = [2, 1];
/** An entry takes at most 15 bytes, so this many fit the root however they compress. */
const ROOT_ENTRIES = 1000;
const LEAF_ENTRIES = 4096;

/** Entries are three numbers each: id, repeats and size. What they point to lies in one piece, from `offset` on. */
function directoryOf(entries: readonly number[], offset: number): Bytes {
  const out = new ByteWriter();
  out.varint(entries.length / 3);
  for (let at = 0; at < entries.length; at += 3) out.varint(entries[at] - (at > 0 ? entries[at - 3] : 0));
  for (const part of [1, 2]) for (let at = part; at < entries.length; at += 3) out.varint(entries[at]);
  for (let at = 0; at < entries.length; at += 3) out.varint(at > 0 ? 0 : offset + 1);
  return host.gzip(out.written());
}

/** The stretches' entries, so many at a time. */
async function* entriesOf(stretches: readonly Stretch[], count: number): AsyncGenerator<number[]> {
  const some: number[] = [];
  for (const { file, start, bytes, entries } of stretches) {
    const view = viewOf(await readRange(file, start + bytes, start + bytes + entries * 24));
    for (let at = 0; at < view.byteLength; at += 8)
      if (some.push(view.getFloat64(at, true)) === count * 3) yield some.splice(0);
  }
  if (some.length > 0) yield some;
}

/** The file's bytes. There must be some tile. */
export async function* pmtilesOf(
  stretches: readonly Stretch[],
  { minZoom, maxZoom }: Zooms,
  bounds: Box,
  about: object,
  scratch: Scratch,
): AsyncGenerator<Uint8Array> {
  const [entries, tiles, tileBytes] = (['entries', 'tiles', 'bytes'] as const).map((it) =>
    sum(stretches.map((one) => one[it])),
  );
  const rootEntries: number[] = [];
  let leafBytes = 0;
  async function* leaves(): AsyncGenerator<Bytes> {
    let offset = 0;
    for await (const some of entriesOf(stretches, Math.max(LEAF_ENTRIES, Math.ceil(entries / ROOT_ENTRIES)))) {
      if (entries <= ROOT_ENTRIES) return void rootEntries.push(...some);
      const leaf = directoryOf(some, offset);
      rootEntries.push(some[0], 0, leaf.length);
      for (let at = 2; at < some.length; at += 3) offset += some[at];
      leafBytes += leaf.length;
      yield leaf;
    }
  }
  const leafFile = scratchFile(scratch);
  await storageOf(leafFile).write(leafFile, leaves());
  const [root, metadata] = [directoryOf(rootEntries, 0), host.gzip(utf8(JSON.stringify(about)))];

  const header = new ByteWriter();
  header.ascii('PMTiles\x03');
  let offset = HEADER_BYTES;
  for (const size of [root.length, metadata.length, leafBytes, tileBytes]) {
    header.safeInteger(offset);
    header.safeInteger(size);
    offset += size;
  }
  for (const count of [tiles, entries, entries]) header.safeInteger(count);
  // The first says that the tiles are in order.
  for (const byte of [1, GZIP, GZIP, MVT, minZoom, maxZoom]) header.u8(byte);
  for (const [i, side] of bounds.entries()) header.i32((i < 2 ? Math.floor : Math.ceil)(side * 1e7));
  const fitting = Math.floor(Math.log2(360 / Math.max(bounds[2] - bounds[0], bounds[3] - bounds[1])));
  header.u8(Math.max(minZoom, Math.min(maxZoom, fitting)));
  for (const axis of [0, 1]) header.i32(Math.round((bounds[axis] + bounds[axis + 2]) * 5e6));

  yield* [header.written(), root, metadata];
  yield* readChunks(leafFile, 0, leafBytes);
  for (const { file, start, bytes } of stretches) yield* readChunks(file, start, start + bytes);
}
