// The codecs that pages are compressed with.
import { host } from '#host';
import { asBuffer, type Bytes } from '../base/bytes.js';
import { lazy } from '../base/lazy.js';
import { LIMITS } from '../base/limits.js';
import type { Address, Workspace } from '../kernels/workspace.js';

/** How a block's pages are stored: PLAIN with Snappy, or in the delta encodings with one codec or the other. */
export const PAGE_FORMS = ['plain', 'snappy', 'zstd'] as const;
export type PageForm = (typeof PAGE_FORMS)[number];

/** Some bytes of a workspace. */
export interface Span {
  start: Address;
  size: number;
}

/** What it compresses is valid until the next call of a kernel. */
export interface Codec {
  name: 'SNAPPY' | 'ZSTD';
  compress(space: Workspace, page: Span): Uint8Array;
  /** The page, which must not be empty, in a form that compresses nothing. */
  store?(space: Workspace, page: Span): Uint8Array;
  /** Throws if the bytes are not in its format. */
  expand(space: Workspace, bytes: Uint8Array): Span;
}

function checkClaim(size: number, most = Infinity): void {
  if (!(size <= Math.min(LIMITS.pageBytes, most))) throw new RangeError(`a page claims ${size} bytes`);
}

/** Three bytes of Snappy stand for 64 at most. */
const BEST_RATIO = 22;

/** Snappy opens with the size that it expands to, and allocates by that. */
export function claimedSize(bytes: Uint8Array): number {
  let size = 0;
  for (let at = 0, more = true; more && at < 5; more = bytes[at++] > 127) size += (bytes[at] & 127) * 128 ** at;
  return size;
}

export const SNAPPY: Codec = {
  name: 'SNAPPY',
  compress: (space, { start, size }) => space.peek(space.run.snappy(start, size, 4, 1)),
  store: (space, { start, size }) => space.peek(space.run.storeAsSnappy(start, size)),
  expand(space, bytes) {
    const size = claimedSize(bytes);
    checkClaim(size, bytes.length * BEST_RATIO);
    let first = 1;
    while (bytes[first - 1] > 127) first++;
    const start = space.put(bytes);
    return { start: space.run.unsnappy(start + first, start + bytes.length, size), size };
  },
};

/** What repeats in plain WKB is headers and whole vertices. To look only for those is three times as quick. */
export const SNAPPY_FOR_WKB: Codec = {
  ...SNAPPY,
  compress: (space, { start, size }) => space.peek(space.run.snappy(start, size, 6, 4)),
};

/** The size that a zstd frame says it expands to, or NaN if it does not say (RFC 8878, 3.1.1.1). */
function frameSize(frame: Bytes): number {
  const flags = frame[4];
  const singleSegment = (flags >> 5) & 1;
  const at = 6 - singleSegment + [0, 1, 2, 4][flags & 3];
  const width = [singleSegment, 2, 4, 0][flags >> 6];
  return width > 0 ? frame.readUIntLE(at, width) + (width === 2 ? 256 : 0) : Number.NaN;
}

const zstdCodec = lazy(loadZstd);

export async function codecOf(form: PageForm): Promise<Codec> {
  return form === 'zstd' ? zstdCodec() : SNAPPY;
}

async function loadZstd(): Promise<Codec> {
  const zstd = await host.zstd();
  return {
    name: 'ZSTD',
    compress: (space, { start, size }) => zstd.compress(space.peek(start, size), 3),
    expand(space, bytes) {
      checkClaim(frameSize(asBuffer(bytes)));
      const page = zstd.decompress(bytes);
      return { start: space.put(page), size: page.length };
    },
  };
}
