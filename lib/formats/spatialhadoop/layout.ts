// The files of a SpatialHadoop index. Numbers in binary are big-endian.
//
//   _master.NAME   a line for each block: cell,x1,y1,x2,y2,records,size,file
//   plain block    lines of text
//   .rtree         FF FF FE DC BA 98 76 F0; i32 size of the rest, height, degree and records; nodes of 36 bytes; the lines
//   .rrstar        the lines; nodes; a footer that ends with i32 where the nodes start, where it starts and where it ends;
//                  then that end again. Several may follow one another
import { isUtf8 } from '../../base/bytes.js';
import { GeoshardError, quoted } from '../../base/errors.js';
import type { Box } from '../../geometry/box.js';
import type { ByteRange } from '../../host/storage.js';
import { readMetadata, readRange, storageOf } from '../../storage/files.js';
import { shown } from '../../storage/paths.js';
import type { InputFile } from '../input-format.js';

export interface Entry {
  name: string;
  box: Box;
  /** Copies included. The oldest masters have neither of these. */
  records: number | undefined;
  bytes: number;
}

const RTREE = 'fffffedcba9876f0';
const [RTREE_HEADER, RTREE_NODE] = [24, 36];

export async function readMaster({ path, label }: InputFile): Promise<Entry[]> {
  const bytes = await readMetadata(path);
  return (isUtf8(bytes) ? bytes.toString() : '\0').split('\n').flatMap((line, i): Entry[] => {
    if (!line.trim()) return [];
    const cells = line.trim().split(',');
    const name = cells.pop() as string;
    const numbers = cells.map((cell) => (cell ? Number(cell) : Number.NaN));
    if (numbers.length < 5 || numbers.some(Number.isNaN) || !/^\w[\w.+-]*$/.test(name)) {
      const finding = `${label}, line ${i + 1}: ${quoted(line)} is not cell,x1,y1,x2,y2,records,size,file`;
      throw new GeoshardError('input', `${finding}. If this is no SpatialHadoop index, give --input-format.`);
    }
    // One generation has the cell's own box before these.
    const [records, size = 0] = numbers.length >= 7 ? numbers.slice(-2) : [];
    return [{ name, box: numbers.slice(1, 5) as Box, records, bytes: size }];
  });
}

/** Where in a block its lines are. The local index around them is not used. */
export async function linesOf(path: string): Promise<ByteRange[]> {
  const found = await storageOf(path).stat(path);
  if (!found) throw new GeoshardError('io', `The block ${shown(path)}, which its index names, is missing.`, 'ENOENT');
  const damaged = (): Error => new GeoshardError('input', `The local index of ${shown(path)} is damaged or cut short.`);
  const ranges: ByteRange[] = [];
  if (/\.rrs(tar|tree)$/.test(path)) {
    for (let end = found.size; end > 0; ) {
      if (end < 16) throw damaged();
      const tail = await readRange(path, end - 16, end);
      const [nodes, footer, size, again] = [0, 4, 8, 12].map((at) => tail.readInt32BE(at));
      end -= size + 4;
      if (!(nodes >= 0 && nodes <= footer && footer < size && size === again && end >= 0)) throw damaged();
      ranges.unshift([end, end + nodes]);
    }
    return ranges;
  }
  for (let start = 0; start < found.size; ) {
    const head = await readRange(path, start, start + RTREE_HEADER);
    if (head.toString('hex', 0, 8) !== RTREE) {
      if (start === 0 && !path.endsWith('.rtree')) return [[0, found.size]];
      // A tree may be padded with zeros.
      if (start > 0 && !head.some(Boolean)) break;
      throw damaged();
    }
    if (head.length >= 12 && head.readInt32BE(8) === 0) break;
    if (head.length < RTREE_HEADER) throw damaged();
    const [size, height, degree] = [8, 12, 16].map((at) => head.readInt32BE(at));
    const first = start + RTREE_HEADER + (height > 1 ? (degree ** height - 1) / (degree - 1) : height) * RTREE_NODE;
    if (!(height >= 0 && (degree > 1 || height < 2) && first <= start + 12 + size && start + 12 + size <= found.size))
      throw damaged();
    start += 12 + size;
    ranges.push([first, start]);
  }
  return ranges;
}
