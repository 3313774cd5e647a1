// Rows read straight from the pages of a table (sqlite.org/fileformat.html), several times faster than SQLite hands them
// over cell by cell. Only plain ones are read here. Whatever is unusual or damaged is left to SQLite.
//
//   inner page = u8 5, 2 bytes, u16 count, 3 bytes, u32 last child, a u16 offset for each cell
//   its cell   = u32 child, varint the greatest key in that child
//   leaf       = u8 13, 2 bytes, u16 count, 3 bytes, a u16 offset for each cell
//   its cell   = varint size, varint key, varint size of the header, a varint type for each value, the values
//   type       = 0 null; 1 to 6 an integer; 7 a real; 8 and 9 zero and one; from 12 a blob if even, and text if odd
//
// All is big-endian, varints too.
import { type Bytes, concatBytes, viewOf } from '../../base/bytes.js';
import { MB } from '../../base/limits.js';
import { newDoubles } from '../../base/memory.js';
import { truths } from '../../expr/truth.js';
import { arePlain } from '../../geometry/wkb.js';
import { readRange, readRanges } from '../../storage/files.js';
import { Column, NULL, newCellIndex, nullColumn, numberColumn } from '../../table/column.js';
import { type Field, TEXT } from '../../table/schema.js';
import { headerBytesOf, isStoredAsText } from './layout.js';

const [INNER, LEAF] = [5, 13];
const [REAL, ZERO, ONE, BLOB] = [7, 8, 9, 12];
/** The size of a value, by its type. */
const SIZES = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0];
const MOST_DEPTH = 20;

/** Where a table's rows lie. Plain JSON. */
export interface Tree {
  root: number;
  pageBytes: number;
  /** How many values a row has, and which of them is the key. */
  width: number;
  keyAt: number;
}

/** Leaves that follow each other, and the keys that are wanted of them. */
export interface Lot {
  pages: number[];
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
    return { pages: leaves.map(({ page }) => page), first: from, last: leaves[leaves.length - 1].last };
  });
}

/** Where each value of each row lies, and its type. Those of a row are `width` apart. */
interface Values {
  keys: number[];
  starts: Int32Array;
  types: Int32Array;
}

const sizeOf = (type: number): number => (type < BLOB ? SIZES[type] : (type - BLOB) >> 1);

function findValues(bytes: Bytes, { pageBytes, width }: Tree, { first, last }: Lot): Values | undefined {
  const view = viewOf(bytes);
  let most = 0;
  for (let page = 0; page < bytes.length; page += pageBytes) most += view.getUint16(page + 3);
  if (most * width > bytes.length) return undefined;
  const { starts, sizes: types } = newCellIndex(most * width);
  const keys: number[] = [];
  for (let page = 0, value = 0; page < bytes.length; page += pageBytes) {
    const count = view.getUint16(page + 3);
    if (bytes[page] !== LEAF || 8 + count * 2 > pageBytes) return undefined;
    for (let cell = 0; cell < count; cell++) {
      cursor = page + view.getUint16(page + 8 + cell * 2);
      const size = varint(bytes);
      const key = varint(bytes);
      if (key < first || key > last) continue;
      const end = cursor + size;
      const header = cursor + varint(bytes);
      let at = header;
      for (let i = 0; i < width; i++, value++) {
        starts[value] = at;
        types[value] = varint(bytes);
        at += sizeOf(types[value]);
      }
      // A larger row goes on in other pages, and one from before a column was added has fewer values.
      if (size > pageBytes - 35 || cursor !== header || at !== end || end > page + pageBytes) return undefined;
      keys.push(key);
    }
  }
  return { keys, starts, types };
}

function integerAt(view: DataView, at: number, type: number): number {
  let value = type < ZERO ? view.getInt8(at) : type - ZERO;
  for (let i = 1; i < SIZES[type]; i++) value = value * 256 + view.getUint8(at + i);
  return value;
}

/** Text, blobs and shapes stay where they lie. */
function bytesAt(bytes: Bytes, values: Values, width: number, position: number, field: Field): Column | undefined {
  const { starts, sizes } = newCellIndex(values.keys.length);
  const [view, shapes] = [viewOf(bytes), field.type === 'geometry'];
  for (let row = 0, value = position; row < starts.length; row++, value += width) {
    const type = values.types[value];
    const start = values.starts[value];
    const header = shapes && type !== 0 ? headerBytesOf(view, start, sizeOf(type)) : 0;
    if (type !== 0 && !(type >= BLOB && header <= sizeOf(type))) return undefined;
    starts[row] = start + header;
    sizes[row] = type === 0 ? NULL : sizeOf(type) - header;
  }
  if (shapes && !arePlain(view, starts, sizes)) return undefined;
  return new Column(isStoredAsText(field) ? TEXT : field, bytes, starts, sizes, view);
}

/** NaN for null. SQLite has no NaN of its own. */
function numbersAt(
  view: DataView,
  { keys, starts, types }: Values,
  width: number,
  position: number,
  whole: boolean,
): Float64Array | undefined {
  const numbers = newDoubles(keys.length);
  for (let row = 0, value = position; row < numbers.length; row++, value += width) {
    const type = types[value];
    if (type > ONE || (type === REAL && whole)) return undefined;
    if (type === 0) numbers[row] = Number.NaN;
    else if (type === REAL) numbers[row] = view.getFloat64(starts[value]);
    else {
      numbers[row] = integerAt(view, starts[value], type);
      if (type === 6 && !Number.isSafeInteger(numbers[row])) return undefined;
    }
  }
  return numbers;
}

function columnOf(
  bytes: Bytes,
  values: Values,
  { width, keyAt }: Tree,
  position: number,
  field: Field,
): Column | undefined {
  const { type } = field;
  if (position < 0) return nullColumn(field, values.keys.length);
  if (type !== 'integer' && type !== 'double' && type !== 'boolean') {
    return position === keyAt ? undefined : bytesAt(bytes, values, width, position, field);
  }
  const numbers =
    position === keyAt
      ? new Float64Array(values.keys)
      : numbersAt(viewOf(bytes), values, width, position, type !== 'double');
  if (!numbers || type !== 'boolean') return numbers && numberColumn(type as 'integer' | 'double', numbers);
  return truths(numbers.length, (row) => (Number.isNaN(numbers[row]) ? null : numbers[row] !== 0));
}

/** The keys of a lot's rows, and the columns at these positions. Undefined unless every row is plain. */
export async function readLot(
  file: string,
  tree: Tree,
  lot: Lot,
  fields: Field[],
  positions: number[],
): Promise<{ keys: number[]; columns: Column[] } | undefined> {
  const { pageBytes } = tree;
  const bytes = concatBytes(
    await readRanges(
      file,
      lot.pages.map((page) => [(page - 1) * pageBytes, page * pageBytes]),
    ),
  );
  const values = bytes.length === lot.pages.length * pageBytes ? findValues(bytes, tree, lot) : undefined;
  const columns = values ? fields.flatMap((field, i) => columnOf(bytes, values, tree, positions[i], field) ?? []) : [];
  return values && columns.length === fields.length ? { keys: values.keys, columns } : undefined;
}
