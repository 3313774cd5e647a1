// Rows read straight from the pages of a table (sqlite.org/fileformat.html), several times faster than SQLite hands them
// over cell by cell. Only plain ones are read here. Whatever is unusual or damaged is left to SQLite.
//
//   inner page = u8 5, 2 bytes, u16 count, 3 bytes, u32 last child, a u16 offset for each cell
//   its cell   = u32 child, varint the greatest key in that child
//
// All is big-endian, varints too. This finds the leaves, and kernels/assembly/sqlite.ts reads them.
import { type Bytes, viewOf } from '../../base/bytes.js';
import { MB } from '../../base/limits.js';
import { truths } from '../../expr/truth.js';
import { arePlain } from '../../geometry/wkb.js';
import type { ByteRange } from '../../host/storage.js';
import { type Address, borrowWorkspace, returnWorkspace, type Workspace } from '../../kernels/workspace.js';
import { readInto, readRange } from '../../storage/files.js';
import { type Column, columnFrom, NULL, nullColumn, numberAt } from '../../table/column.js';
import { type Field, TEXT } from '../../table/schema.js';
import { isStoredAsText } from './layout.js';

const [INNER, LEAF] = [5, 13];
const MOST_DEPTH = 20;
/** In place of a value's position: the row's key, for which it stores a null. */
const KEY = -1;

/** Where a table's rows lie. Plain JSON. */
export interface Tree {
  root: number;
  pageBytes: number;
  /** How many values a row has, and which of them is the key. */
  width: number;
  keyAt: number;
}

/** Where some leaves lie whose keys follow each other, and the keys that are wanted of them. */
export interface Lot {
  pages: ByteRange[];
  first: number;
  last: number;
}

let cursor = 0;

/** One of nine bytes, as a negative key is, comes out too large to be safe. */
function varint(bytes: Bytes): number {
  let [value, byte] = [0, 128];
  while (byte > 127) {
    byte = bytes[cursor++];
    value = value * 128 + (byte & 127);
  }
  return value;
}

/** The leaves that hold the keys from `first` to `last`, which must be safe and not negative. Undefined if the tree is odd. */
export async function lotsOf(
  file: string,
  { root, pageBytes }: Tree,
  first: number,
  last: number,
): Promise<Lot[] | undefined> {
  const read = (page: number): Promise<Bytes> => readRange(file, (page - 1) * pageBytes, page * pageBytes);
  let level = [{ page: root, last }];
  for (let depth = 0; (await read(level[0].page))[0] !== LEAF; depth++) {
    const children: typeof level = [];
    for (const parent of level) {
      const bytes = await read(parent.page);
      if (bytes.length < pageBytes || bytes[0] !== INNER || depth > MOST_DEPTH) return undefined;
      const view = viewOf(bytes);
      for (let cell = 0, count = Math.min(view.getUint16(3), (pageBytes - 14) / 2); ; cell++) {
        const at = cell < count ? Math.min(view.getUint16(12 + cell * 2), pageBytes - 5) : 8;
        cursor = at + 4;
        const greatest = cell < count ? Math.min(varint(bytes), parent.last) : parent.last;
        if (view.getUint32(at) < 2) return undefined;
        if (greatest > (children.at(-1)?.last ?? first - 1))
          children.push({ page: view.getUint32(at), last: greatest });
        if (greatest === parent.last) break;
      }
    }
    level = children;
  }
  const perLot = Math.ceil(MB / pageBytes);
  return Array.from({ length: Math.ceil(level.length / perLot) }, (_, i) => {
    const leaves = level.slice(i * perLot, (i + 1) * perLot);
    const from = i === 0 ? first : level[i * perLot - 1].last + 1;
    const pages: [number, number][] = [];
    for (const { page } of leaves) {
      if (pages.at(-1)?.[1] === (page - 1) * pageBytes) pages[pages.length - 1][1] += pageBytes;
      else pages.push([(page - 1) * pageBytes, page * pageBytes]);
    }
    return { pages, first: from, last: leaves[leaves.length - 1].last };
  });
}

function columnOf(space: Workspace, leaves: Address, rows: number, at: number, field: Field): Column | undefined {
  const { type } = field;
  const numeric = type === 'integer' || type === 'double' || type === 'boolean';
  if (!numeric && at === KEY) return undefined;
  const cells = numeric
    ? space.run.leafNumbers(leaves, at, type === 'double')
    : space.run.leafBytes(leaves, at, type === 'geometry');
  if (!cells || (type === 'geometry' && !arePlain(space, cells, rows))) return undefined;
  const column = columnFrom(isStoredAsText(field) ? TEXT : field, space.cells(cells, rows));
  if (type !== 'boolean') return column;
  return truths(rows, (row) => (column.sizes[row] === NULL ? null : numberAt(column, row) !== 0));
}

/** The keys of a lot's rows, and the columns at these positions. Undefined unless every row is plain. */
export async function readLot(
  file: string,
  { pageBytes, width, keyAt }: Tree,
  { pages, first, last }: Lot,
  fields: Field[],
  positions: number[],
): Promise<{ keys: Float64Array; columns: Column[] } | undefined> {
  const size = pages.reduce((total, [start, end]) => total + end - start, 0);
  const space = borrowWorkspace();
  try {
    const start = space.allocate(size);
    let at = start;
    for (const [from, to] of pages) {
      if (!(await readInto(file, from, space.peek(at, to - from)))) return undefined;
      at += to - from;
    }
    const leaves = space.run.findLeafRows(start, size, pageBytes, width, first, last);
    if (!leaves) return undefined;
    const keys = space.doubles(space.result(1), space.result());
    const columns = fields.flatMap((field, i) => {
      if (positions[i] < 0) return nullColumn(field, keys.length);
      const position = positions[i] === keyAt ? KEY : positions[i];
      return space.frame(() => columnOf(space, leaves, keys.length, position, field)) ?? [];
    });
    return columns.length === fields.length ? { keys, columns } : undefined;
  } finally {
    returnWorkspace(space);
  }
}
