// The .shp, and the .shx that says where its records are (Esri's Shapefile Technical Description, 1998).
// A word is two bytes. Numbers are little-endian unless marked BE.
//
//   header  = BE i32 9994, 20 unused bytes, BE u32 file size in words, i32 1000, i32 shape type,
//             f64 xmin, ymin, xmax, ymax, zmin, zmax, mmin, mmax
//   .shp    = header, records
//   record  = BE i32 number from 1, BE u32 size of the shape in words, shape
//   .shx    = header, entries
//   entry   = BE u32 offset of the record in words, BE u32 size of its shape in words
import { type Bytes, ByteWriter, viewOf, zeroBytes } from '../../base/bytes.js';
import { GeoshardError, plural } from '../../base/errors.js';
import { type Box, meets } from '../../geometry/box.js';
import { hasBox } from '../../geometry/esri-shape.js';
import { readRange, storageOf } from '../../storage/files.js';
import { damaged } from '../input-files.js';
import type { InputFile } from '../input-format.js';

export const [HEADER_BYTES, RECORD_HEADER_BYTES, ENTRY_BYTES] = [100, 8, 8];
const [FILE_CODE, MULTIPATCH] = [9994, 31];

export interface ShpHeader {
  /** The size that the file should have. */
  size: number;
  /** Undefined where the writer did not fill it in. */
  box: Box | undefined;
}

/** A box as a header or a shape has it, unless it cannot be a true one. */
function statedBox(view: DataView, at: number): Box | undefined {
  const side = (i: number): number => view.getFloat64(at + i * 8, true);
  const box: Box = [side(0), side(1), side(2), side(3)];
  return box.every(Number.isFinite) && box.some(Boolean) && box[0] <= box[2] && box[1] <= box[3] ? box : undefined;
}

/** Whether the shape's own box shows that it meets none of the windows. */
export function liesOutside(view: DataView, start: number, end: number, windows: readonly Box[]): boolean {
  const box = hasBox(view, start, end) ? statedBox(view, start + 4) : undefined;
  return box !== undefined && !windows.some((window) => meets(box, window));
}

export async function readHeader(file: InputFile): Promise<ShpHeader> {
  const view = viewOf(await readRange(file.path, 0, HEADER_BYTES));
  if (view.byteLength < HEADER_BYTES || view.getInt32(0) !== FILE_CODE) {
    throw new GeoshardError('input', `${file.label} does not start with a Shapefile's header.`);
  }
  if (view.getInt32(32, true) === MULTIPATCH) {
    const remedy = 'Convert them to polygons first, as ogr2ogr -nlt MULTIPOLYGONZ does.';
    throw new GeoshardError('unsupported', `${file.label} holds MultiPatch surfaces, which cannot be read. ${remedy}`);
  }
  return { size: view.getUint32(24) * 2, box: statedBox(view, 36) };
}

export async function countEntries(shx: InputFile): Promise<number> {
  const { size } = await readHeader(shx);
  if (size < HEADER_BYTES || size > shx.size) {
    const sizes = `it has ${plural(shx.size, 'byte')} where its header says ${size}`;
    throw damaged(shx, `${sizes}. The Shapefile can be read without it, so move it away`);
  }
  return Math.floor((size - HEADER_BYTES) / ENTRY_BYTES);
}

/** Makes the .shx of a .shp that has none, by stepping from each record to the next. Its header is left blank. */
export async function* rebuildIndex(shp: InputFile, header: ShpHeader): AsyncGenerator<Bytes> {
  const end = header.size > HEADER_BYTES ? header.size : shp.size;
  if (end > shp.size) throw damaged(shp, `it has ${plural(shp.size, 'byte')} where its header says ${end}`);
  yield zeroBytes(HEADER_BYTES);
  const out = new ByteWriter();
  for (let at = HEADER_BYTES; at < end; ) {
    const base = at;
    const view = viewOf(await readRange(shp.path, base, Math.min(end, base + storageOf(shp.path).chunkBytes)));
    do {
      const words = view.byteLength < RECORD_HEADER_BYTES ? 0 : view.getUint32(at - base + 4);
      const next = at + RECORD_HEADER_BYTES + words * 2;
      if (words < 2 || next > end) throw damaged(shp, `there is no whole record at byte ${at}, and no .shx to go by`);
      out.reserve(ENTRY_BYTES);
      out.view.setUint32(out.length, at / 2);
      out.view.setUint32(out.length + 4, words);
      out.length += ENTRY_BYTES;
      at = next;
    } while (at - base + RECORD_HEADER_BYTES <= view.byteLength);
    yield out.drain();
  }
}
