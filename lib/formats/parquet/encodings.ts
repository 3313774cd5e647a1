// A data page is repetition levels, definition levels, then the values that are not null. In version 1 each run of
// levels opens with its size and the whole is compressed; in version 2 the header has the sizes and only the values are.
//
// A page becomes a Column whose cells are the values as PLAIN stores them, through the decoders that blocks use. Only
// the byte-stream encoding goes through hyparquet, which makes a JavaScript value of each cell.
import type { CompressionCodec } from 'hyparquet';
import { readDataPage } from 'hyparquet/src/datapage.js';
import type { ColumnDecoder, DataPageHeader, Encoding, PageHeader } from 'hyparquet/src/types.js';
import { type Bytes, type ByteWriter, bytesOf } from '../../base/bytes.js';
import { LIMITS } from '../../base/limits.js';
import type { Span } from '../../dataset/compression.js';
import { ENCODINGS, ONE_BIT, type Encoding as OwnEncoding } from '../../dataset/page.js';
import { type Address, scratch, type Workspace } from '../../kernels/workspace.js';
import { Column, ColumnBuilder, columnFrom, NULL, nullColumn } from '../../table/column.js';
import { BINARY, BOOLEAN } from '../../table/schema.js';
import { decompress } from './decompress.js';
import type { Node } from './nodes.js';

export interface Page {
  /** Undefined where all are the greatest that the schema allows. */
  repetitions?: Int32Array;
  definitions?: Int32Array;
  /** One for each level, and null where that is not the greatest. */
  cells: Column;
}

/** Values of one width need no list of where each is, and stay as their page has them. */
export type Dictionary = Column | { bytes: Bytes; width: number; length: number };

const WIDTHS = { BOOLEAN: 1, INT32: 4, INT64: 8, INT96: 12, FLOAT: 4, DOUBLE: 8, BYTE_ARRAY: 0 };

/** The size of each of a leaf's stored values, or 0 if they differ. */
export function widthOf({ name, type = 'BYTE_ARRAY', type_length = 0 }: Node): number {
  if (type !== 'FIXED_LEN_BYTE_ARRAY') return WIDTHS[type];
  if (type_length > 0) return type_length;
  throw new Error(`the values of ${name} have no size`);
}

/** A cell as JavaScript has its physical type: a boolean, a number, a bigint, bytes or null. */
export function storedValue({ bytes, view, starts, sizes }: Column, row: number, { type }: Node): unknown {
  const at = starts[row];
  if (sizes[row] === NULL) return null;
  if (type === 'DOUBLE') return view.getFloat64(at, true);
  if (type === 'FLOAT') return view.getFloat32(at, true);
  if (type === 'INT32') return view.getInt32(at, true);
  if (type === 'INT64') return view.getBigInt64(at, true);
  if (type === 'INT96') return (BigInt(view.getInt32(at + 8, true)) << 64n) | view.getBigUint64(at, true);
  return type === 'BOOLEAN' ? bytes[at] !== 0 : bytes.subarray(at, at + sizes[row]);
}

function writeStored(value: unknown, { type }: Node, out: ByteWriter): void {
  if (type === 'INT64') out.i64(value as bigint);
  else if (type === 'INT32') out.i32(value as number);
  else if (type === 'DOUBLE') out.f64(value as number);
  else if (type === 'FLOAT') {
    out.i32(0);
    out.view.setFloat32(out.length - 4, value as number, true);
  } else out.append(value as Uint8Array);
}

/** False and true. */
const BOOLEANS = new Column(BOOLEAN, bytesOf(0, 1), Int32Array.of(0, 1), Int32Array.of(1, 1));

/** The part of a page that holds its values, which the kernel has been told how to pick. */
interface Values extends Span {
  space: Workspace;
  /** How many cells there are, and how many of them are not null. */
  cells: number;
  count: number;
}

function direct({ space, start, size, cells }: Values, leaf: Node, encoding: OwnEncoding = 'PLAIN'): Column {
  const types = encoding === 'DELTA_BINARY_PACKED' ? /^INT(32|64)$/ : /BYTE_ARRAY$/;
  if (encoding !== 'PLAIN' && !types.test(leaf.type ?? '')) throw new Error(`${leaf.name} cannot be ${encoding}`);
  const [kind, width] = leaf.type === 'BOOLEAN' ? [BOOLEAN, ONE_BIT] : [BINARY, widthOf(leaf)];
  const column = space.run.readValues(start, size, ENCODINGS[encoding], width, LIMITS.pageBytes);
  return columnFrom(kind, space.cells(column, cells));
}

/** The keys follow the first bytes, which it is to `skip`. */
function lookUp(
  { space, start, size, cells, count }: Values,
  skip: number,
  bits: number,
  dictionary: Dictionary,
): Column {
  const keys = space.run.readRuns(start + skip, size - skip, bits, count);
  const rows = space.run.lookUp(keys, dictionary.length);
  if (dictionary instanceof Column) return dictionary.take(space.ints(rows, cells));
  return columnFrom(
    BINARY,
    space.cells(space.run.takeEvenCells(dictionary.width, rows, cells), cells, dictionary.bytes),
  );
}

function throughValues(values: Values, encoding: Encoding, leaf: Node, definitions?: Int32Array): Column {
  const { space, start, size, cells, count } = values;
  // With no path through the schema, hyparquet expects no levels.
  const decoder: Partial<ColumnDecoder> = { type: leaf.type, element: leaf, schemaPath: [] };
  const header = { num_values: count, encoding } as DataPageHeader;
  const { dataPage } = readDataPage(space.peek(start, size), header, decoder as ColumnDecoder);
  const builder = new ColumnBuilder(BINARY, cells, size);
  for (let cell = 0, next = 0; cell < cells; cell++) {
    if (definitions && definitions[cell] !== leaf.definition) builder.endNull();
    else {
      writeStored(dataPage[next++], leaf, builder.out);
      builder.end();
    }
  }
  return builder.finish();
}

function cellsOf(
  values: Values,
  encoding: Encoding,
  leaf: Node,
  dictionary: Dictionary,
  definitions?: Int32Array,
): Column {
  const { space, start, size } = values;
  if (values.count === 0) return nullColumn(BINARY, values.cells);
  if (encoding in ENCODINGS) return direct(values, leaf, encoding as OwnEncoding);
  if (encoding.endsWith('DICTIONARY')) return lookUp(values, 1, size > 0 ? space.now.bytes[start] : 0, dictionary);
  if (encoding === 'RLE' && leaf.type === 'BOOLEAN') return lookUp(values, 4, 1, BOOLEANS);
  return throughValues(values, encoding, leaf, definitions);
}

export function decodeDictionary(
  { uncompressed_page_size, dictionary_page_header }: PageHeader,
  body: Uint8Array,
  leaf: Node,
  codec: CompressionCodec,
): Dictionary {
  const cells = dictionary_page_header?.num_values ?? 0;
  const width = leaf.type === 'BOOLEAN' ? 0 : widthOf(leaf);
  return scratch((space) => {
    const page = decompress(space, body, uncompressed_page_size, codec);
    if (cells * width > page.size) throw new RangeError('a value runs past the end of its page');
    if (width > 0) return { bytes: space.bytes(page.start, cells * width), width, length: cells };
    return direct({ ...page, space, cells, count: space.run.pickValues(cells, 0, 0, 0, 0) }, leaf);
  });
}

export function decodePage(
  { uncompressed_page_size: size, data_page_header: v1, data_page_header_v2: v2 }: PageHeader,
  body: Uint8Array,
  leaf: Node,
  codec: CompressionCodec,
  dictionary: Dictionary,
): Page {
  const header = v2 ?? v1;
  if (!header) throw new Error('a page is of no known kind');
  const cells = header.num_values;
  return scratch((space) => {
    const page = v2 ? { start: space.put(body), size: body.length } : decompress(space, body, size, codec);
    let at = 0;
    // Levels that only tell of nulls need not be spelled out if there are none.
    const isPlain = leaf.definition === 1 && leaf.repetition === 0;
    function levels(greatest: number, stated: number | undefined): Address {
      const start = stated === undefined && greatest > 0 ? at + 4 : at;
      at = start + (stated ?? (greatest > 0 ? space.now.view.getUint32(page.start + at, true) : 0));
      if (!(at >= start && at <= Math.min(size, page.size)))
        throw new Error('the levels run past the end of their page');
      if (greatest === 0 || (isPlain && space.run.isAllOnes(page.start + start, at - start, cells))) return 0;
      return space.run.readRuns(page.start + start, at - start, 32 - Math.clz32(greatest), cells);
    }
    const repetitionsAt = levels(leaf.repetition, v2?.repetition_levels_byte_length);
    const definitionsAt = levels(leaf.definition, v2?.definition_levels_byte_length);
    const [repetitions, definitions] = [repetitionsAt, definitionsAt].map((it) =>
      it ? space.ints(it, cells) : undefined,
    );
    const rest =
      v2 && v2.is_compressed !== false
        ? decompress(space, body.subarray(at), size - at, codec)
        : { start: page.start + at, size: page.size - at };
    const values = { ...rest, space, cells, count: space.run.pickValues(cells, definitionsAt, leaf.definition, 0, 0) };
    return { repetitions, definitions, cells: cellsOf(values, header.encoding, leaf, dictionary, definitions) };
  });
}
