// Builds the packed R-tree (see tree.ts) from the leaves up. The file wants the root first, so each level waits in a
// temporary file, from which the next is made.
import { ByteWriter, viewOf } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';
import { readChunks, readRange, storageOf } from '../../storage/files.js';
import { shown } from '../../storage/paths.js';
import { type Scratch, scratchFile } from '../../storage/scratch.js';
import type { Column } from '../../table/column.js';
import { DEFAULT_NODE_SIZE } from './layout.js';
import { FEATURE_AT } from './records.js';
import { type Level, levelsOf, NODE_BYTES } from './tree.js';

const FAMILY_BYTES = DEFAULT_NODE_SIZE * NODE_BYTES;
const READ_BYTES = 2048 * FAMILY_BYTES;

async function* leavesOf(records: AsyncIterable<Column>): AsyncGenerator<Uint8Array> {
  const out = new ByteWriter();
  let offset = 0;
  for await (const { view, starts, sizes } of records) {
    out.length = 0;
    for (let row = 0; row < starts.length; row++) {
      out.copy(view, starts[row], 32);
      out.safeInteger(offset);
      offset += sizes[row] - FEATURE_AT;
    }
    yield out.written();
  }
}

function writeParent(view: DataView, start: number, end: number, firstChild: number, out: ByteWriter): void {
  for (let side = 0; side < 4; side++) {
    let bound = view.getFloat64(start + side * 8, true);
    for (let at = start + NODE_BYTES + side * 8; at < end; at += NODE_BYTES) {
      const value = view.getFloat64(at, true);
      if (side < 2 ? value < bound : value > bound) bound = value;
    }
    out.f64(bound);
  }
  out.safeInteger(firstChild);
}

async function* parentsOf(file: string, { first, nodes }: Level): AsyncGenerator<Uint8Array> {
  const out = new ByteWriter();
  for (let start = 0; start < nodes * NODE_BYTES; start += READ_BYTES) {
    const size = Math.min(READ_BYTES, nodes * NODE_BYTES - start);
    const view = viewOf(await readRange(file, start, start + size));
    if (view.byteLength < size) throw new GeoshardError('io', `The temporary file ${shown(file)} is cut short.`);
    out.length = 0;
    for (let at = 0; at < size; at += FAMILY_BYTES) {
      writeParent(view, at, Math.min(size, at + FAMILY_BYTES), first + (start + at) / NODE_BYTES, out);
    }
    yield out.written();
  }
}

/** The index of `count` records, which come in the order that the file will have. */
export async function* encodeTree(
  records: AsyncIterable<Column>,
  count: number,
  scratch: Scratch,
): AsyncGenerator<Uint8Array> {
  const levels = levelsOf(count, DEFAULT_NODE_SIZE);
  const files = levels.map(() => scratchFile(scratch));
  for (const [i, file] of files.entries()) {
    await storageOf(file).write(file, i === 0 ? leavesOf(records) : parentsOf(files[i - 1], levels[i - 1]));
  }
  for (const file of files.reverse()) {
    yield* readChunks(file);
    await storageOf(file).remove(file);
  }
}
