// Parquet's PageHeader for a v1 data page, in Thrift's compact protocol. A block has thousands, all of one shape:
//
//   0x15 type   0x15 size   0x15 compressed size   0x15 CRC-32
//   0x1c   0x15 rows   0x15 encoding   0x15 of definition levels   0x15 of repetition levels   0
//   0
//
// 0x15 is "the next field, an i32", which follows as a zigzag varint; 0x1c opens the next field as a struct.
import type { ByteWriter } from '../base/bytes.js';
import { ENCODINGS, type Encoding } from './page.js';

const [DATA_PAGE, RLE] = [0, 3];

function writeField(value: number, out: ByteWriter): void {
  out.u8(0x15);
  out.varint(((value << 1) ^ (value >> 31)) >>> 0);
}

export function writePageHeader(
  rows: number,
  size: number,
  compressed: number,
  crc32: number,
  encoding: Encoding,
  out: ByteWriter,
): void {
  for (const value of [DATA_PAGE, size, compressed, crc32 | 0]) writeField(value, out);
  out.u8(0x1c);
  for (const value of [rows, ENCODINGS[encoding], RLE, RLE]) writeField(value, out);
  out.u8(0);
  out.u8(0);
}
