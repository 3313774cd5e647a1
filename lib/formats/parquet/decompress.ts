// No codec is let to allocate more than the size in the page's header, which has been checked.

import type { CompressionCodec } from 'hyparquet';
import { decompressLz4, decompressLz4Raw, decompressZstd } from 'hyparquet-compressors';
import { host } from '#host';
import { claimedSize, SNAPPY, type Span } from '../../dataset/compression.js';
import type { Workspace } from '../../kernels/workspace.js';

type Decompress = (bytes: Uint8Array, size: number) => Uint8Array;

const CODECS: Partial<Record<CompressionCodec, Decompress>> = {
  UNCOMPRESSED: (bytes) => bytes,
  GZIP: host.gunzip,
  BROTLI: host.unbrotli,
  ZSTD: (bytes, size) => decompressZstd(bytes, new Uint8Array(size)),
  LZ4: decompressLz4,
  LZ4_RAW: decompressLz4Raw,
};

export function canDecompress(codec: CompressionCodec): boolean {
  return codec === 'SNAPPY' || codec in CODECS;
}

export function decompress(space: Workspace, bytes: Uint8Array, size: number, codec: CompressionCodec): Span {
  if (size === 0) return { start: space.allocate(0), size };
  if (codec === 'SNAPPY') {
    if (claimedSize(bytes) !== size) throw new Error('a page and its header differ in size');
    return SNAPPY.expand(space, bytes);
  }
  const page = (CODECS[codec] as Decompress)(bytes, size);
  if (page.length !== size) throw new Error(`a page has ${page.length} bytes where its header says ${size}`);
  return { start: space.put(page), size };
}
