// A block's local index, which lies between its last row group and its footer. All numbers are little-endian u32.
//
//    0  "GSIX"
//    4  CRC-32 of everything after it
//    8  rows
//   12  leaves; 0 in a block of null and empty geometries
//   16  pages
//   20  Parquet columns
//   24  size of the R-tree
//   28  zero
//   32  the R-tree: Flatbush, float32, one item for each leaf; then zeros up to a multiple of 4
//       each leaf's first row, then the number of rows
//       each page's first row, then the number of rows
//       for each page, for each column: the body's offset in the file, its size, its CRC-32
import { type Bytes, ByteWriter, crc32, viewOf } from '../base/bytes.js';
import { RTree } from '../geometry/rtree.js';

const MAGIC = 0x58495347;
const HEADER_BYTES = 32;

export interface IndexSection {
  rows: number;
  columns: number;
  tree: RTree | undefined;
  leafStarts: Uint32Array;
  pageStarts: Uint32Array;
  spans: Uint32Array;
}

export function encodeIndexSection({ rows, columns, tree, leafStarts, pageStarts, spans }: IndexSection): Bytes {
  const out = new ByteWriter();
  const header = [MAGIC, 0, rows, leafStarts.length - 1, pageStarts.length - 1, columns, tree?.bytes.length ?? 0, 0];
  for (const value of header) out.i32(value);
  if (tree) out.append(tree.bytes);
  while (out.length % 4 !== 0) out.u8(0);
  for (const words of [leafStarts, pageStarts, spans]) out.append(new Uint8Array(words.buffer));
  out.view.setUint32(4, crc32(out.written().subarray(8)), true);
  return out.written();
}

export function checksumOf(section: Uint8Array): number {
  return viewOf(section).getUint32(4, true);
}

function ascendsTo(starts: Uint32Array, rows: number): boolean {
  for (let i = 1; i < starts.length; i++) if (starts[i] <= starts[i - 1]) return false;
  return (starts[0] === 0 || starts.length === 1) && starts[starts.length - 1] === rows;
}

/** Throws a RangeError that says what is wrong with a damaged section. */
export function decodeIndexSection(section: Uint8Array, checksum: number): IndexSection {
  if (section.length < HEADER_BYTES || section.length % 4 !== 0) throw new RangeError('its index section is cut short');
  const bytes = section.byteOffset % 8 === 0 ? section : new Uint8Array(section);
  const words = new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
  const [magic, stated, rows, leaves, pages, columns, treeBytes] = words.subarray(0, 7);
  if (magic !== MAGIC || stated !== checksum || stated !== crc32(bytes.subarray(8))) {
    throw new RangeError('its index section fails its checksum');
  }
  const leavesAt = Math.ceil((HEADER_BYTES + treeBytes) / 4);
  const pagesAt = leavesAt + leaves + 1;
  const spansAt = pagesAt + pages + 1;
  const tree = leaves > 0 ? new RTree(bytes.subarray(HEADER_BYTES, HEADER_BYTES + treeBytes)) : undefined;
  const [leafStarts, pageStarts] = [words.subarray(leavesAt, pagesAt), words.subarray(pagesAt, spansAt)];
  const sound =
    spansAt + pages * columns * 3 === words.length &&
    (tree?.items ?? 0) === leaves &&
    pages > 0 &&
    ascendsTo(leafStarts, rows) &&
    ascendsTo(pageStarts, rows);
  if (!sound) throw new RangeError('the parts of its index section do not agree');
  return { rows, columns, tree, leafStarts, pageStarts, spans: words.subarray(spansAt) };
}
