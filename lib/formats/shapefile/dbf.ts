// The .dbf, a dBASE table with a record for each shape, in the same order. Numbers are little-endian.
//
//   .dbf    = u8 version, 3 bytes of date, u32 records, u16 size of the header, u16 size of a record,
//             17 bytes, u8 language, 2 bytes, columns, 0x0d, perhaps padding, records
//   column  = name in 11 bytes padded with zeros, type letter, 4 bytes, u8 width, u8 decimals, 14 bytes
//   record  = '*' if it is deleted and else ' ', then each cell as text, padded to the width of its column
import type { Bytes } from '../../base/bytes.js';
import { GeoshardError, plural, quoted } from '../../base/errors.js';
import { KB } from '../../base/limits.js';
import { readRange } from '../../storage/files.js';
import { damaged } from '../input-files.js';
import type { InputFile, PlanContext } from '../input-format.js';
import { CellDecoder, type Encoding, encodingOf, notDecoded } from './encoding.js';
import type { Layer } from './layers.js';

const [PREFIX_BYTES, COLUMN_BYTES, NAME_BYTES, END_OF_COLUMNS] = [32, 32, 11, 0x0d];
const LANGUAGE_AT = 29;
export const DELETED = 0x2a;

export type DbfType = 'text' | 'integer' | 'double' | 'date' | 'boolean';

export interface DbfColumn {
  name: string;
  type: DbfType;
  /** Where its cell lies in a record. */
  offset: number;
  width: number;
}

/** Plain JSON. */
export interface Dbf {
  path: string;
  encoding: Encoding;
  records: number;
  /** Where the first record is. */
  start: number;
  recordBytes: number;
  columns: DbfColumn[];
}

const TYPES: Record<string, DbfType | undefined> = { C: 'text', N: 'double', F: 'double', D: 'date', L: 'boolean' };

function nameAt(bytes: Bytes, at: number, file: InputFile, encoding: Encoding): string {
  const padded = bytes.subarray(at, at + NAME_BYTES);
  const name = padded.includes(0) ? padded.subarray(0, padded.indexOf(0)) : padded;
  const text = new CellDecoder(encoding).decode(name, name.length >= NAME_BYTES - 1);
  if (text !== undefined) return text.trim();
  throw new GeoshardError('input', `In ${file.label}, ${notDecoded("a column's name", encoding)}.`);
}

/** Also gives the size that a record must have to hold the columns. */
function columnsOf(header: Bytes, file: InputFile, encoding: Encoding, context: PlanContext): [DbfColumn[], number] {
  const columns: DbfColumn[] = [];
  let offset = 1;
  for (let at = PREFIX_BYTES; at + COLUMN_BYTES <= header.length && header[at] !== END_OF_COLUMNS; at += COLUMN_BYTES) {
    const name = nameAt(header, at, file, encoding);
    const [letter, width, decimals] = [String.fromCharCode(header[at + 11]), header[at + 16], header[at + 17]];
    const type = letter === 'N' && decimals === 0 ? 'integer' : TYPES[letter];
    if (type) columns.push({ name, type, offset, width });
    else context.warn(`Column ${quoted(name)} of ${file.label} is left out: dBASE type ${quoted(letter)} is not read.`);
    offset += width;
  }
  return [columns, offset];
}

export async function readDbfHeader(file: InputFile, layer: Layer, context: PlanContext): Promise<Dbf> {
  const head = await readRange(file.path, 0, Math.min(file.size, 64 * KB));
  const start = head.length < PREFIX_BYTES ? 0 : head.readUInt16LE(8);
  if (start < PREFIX_BYTES || start > head.length) throw damaged(file, 'it does not start with a whole dBASE header');
  const [records, recordBytes] = [head.readUInt32LE(4), head.readUInt16LE(10)];
  const encoding = await encodingOf(layer, head[LANGUAGE_AT], context);
  const [columns, needed] = columnsOf(head.subarray(0, start), file, encoding, context);
  if (needed > recordBytes) throw damaged(file, `its columns take ${needed} bytes, but a record has ${recordBytes}`);
  if (start + records * recordBytes > file.size) {
    const whole = Math.floor((file.size - start) / recordBytes);
    throw damaged(file, `it ends after ${plural(whole, 'record')}, where its header says ${records}`);
  }
  return { path: file.path, encoding, records, start, recordBytes, columns };
}
