// Parquet's data pages. Their layout is in kernels/assembly/page-layout.ts, beside the kernels that write and read them.
import { BadValue } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { areWalkable } from '../geometry/wkb.js';
import { scratch } from '../kernels/workspace.js';
import { CODECS } from '../table/codecs.js';
import { type Column, columnFrom } from '../table/column.js';
import type { Kind } from '../table/schema.js';
import type { Codec, PageForm } from './compression.js';

/** Those that we write, with their numbers in a page's header. */
export const ENCODINGS = { PLAIN: 0, DELTA_BINARY_PACKED: 5, DELTA_LENGTH_BYTE_ARRAY: 6, DELTA_BYTE_ARRAY: 7 } as const;
export type Encoding = keyof typeof ENCODINGS;

const DELTA_ENCODINGS: Partial<Record<Kind['type'], Encoding>> = {
  integer: 'DELTA_BINARY_PACKED',
  date: 'DELTA_BINARY_PACKED',
  timestamp: 'DELTA_BINARY_PACKED',
  text: 'DELTA_LENGTH_BYTE_ARRAY',
  json: 'DELTA_LENGTH_BYTE_ARRAY',
  binary: 'DELTA_LENGTH_BYTE_ARRAY',
  geometry: 'DELTA_BYTE_ARRAY',
};

/** In place of a width: a value is one bit. */
export const ONE_BIT = -1;

/** What the cells of a page are. A `width` of 0 means that their sizes differ. */
export interface Values {
  kind: Kind;
  width: number;
  encoding: Encoding;
}

/** It follows from the type, so a reader of blocks needs no page's header. */
export function valuesOf(kind: Kind, form: PageForm): Values {
  const { type } = kind;
  const encoding = (form !== 'plain' && DELTA_ENCODINGS[type]) || 'PLAIN';
  return { kind, width: type === 'boolean' ? ONE_BIT : CODECS[type].width, encoding };
}

/**
 * A compressed page of a block, or only `some` of its rows, which ascend. Throws a RangeError if it does not hold so many
 * rows, or if all are wanted and it holds more.
 */
export function readPage(
  body: Uint8Array,
  codec: Codec,
  rows: number,
  { kind, width, encoding }: Values,
  required: boolean,
  some?: Int32Array,
): Column {
  const count = some?.length ?? rows;
  return scratch((space) => {
    const [wanted, { start, size }] = [some ? space.put(some) : 0, codec.expand(space, body)];
    const code = ENCODINGS[encoding];
    const cells = space.run.readPage(start, size, rows, required, wanted, count, code, width, LIMITS.pageBytes);
    if (kind.type === 'geometry' && !areWalkable(space, cells, count)) throw new BadValue('a geometry is malformed');
    return columnFrom(kind, space.cells(cells, count));
  });
}
