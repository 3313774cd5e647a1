// Parquet's v1 data pages before compression, as page-writer.ts writes them. page-reader.ts also reads other programs'.
//
//   u32 size, definition levels   absent from a required column. One RLE run of 1s if there is no null, or else one
//                                 bit-packed run: a bit for each row, least significant first
//   values of the rows not null   in one of these encodings, which have their numbers from a page's header:

/** Fixed-size values as they are, others after a u32 size, booleans as bits. */
export const PLAIN = 0;
/**
 * DELTA_BINARY_PACKED. Varints: values in a block, miniblocks in a block, values in all, the first value. Then blocks,
 * each of a varint for its least difference, a byte for the bit width of each miniblock, and the miniblocks: what each
 * value's difference from the one before has over that least. Signed varints are zigzag, and differences wrap around.
 */
export const DIFFERENCES = 5;
/** DELTA_LENGTH_BYTE_ARRAY: the sizes of byte arrays as differences, then their bytes. */
export const LENGTHS = 6;
/** DELTA_BYTE_ARRAY: as differences, how many bytes each array shares with the one before; then the rest, as lengths. */
export const PREFIXES = 7;

/** In place of the width of a value in bytes: it is one bit in a page, and one byte in a column. */
export const BOOLEAN = -1;
