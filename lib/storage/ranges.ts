// Picking byte ranges out of what a server sends.
import { type Bytes, concatBytes } from '../base/bytes.js';
import { GeoshardError } from '../base/errors.js';
import type { ByteRange } from '../host/storage.js';
import { shown } from './paths.js';

/** The ranges of a file, from a stream of it that begins at `offset`. It is read no further than they need. */
export async function cutRanges(
  body: AsyncIterable<Uint8Array>,
  offset: number,
  ranges: readonly ByteRange[],
): Promise<Bytes[]> {
  const parts = ranges.map((): Uint8Array[] => []);
  const last = ranges.reduce((most, [, end]) => Math.max(most, end), 0);
  let at = offset;
  for await (const chunk of body) {
    for (const [i, [start, end]] of ranges.entries()) {
      if (start < at + chunk.length && end > at) parts[i].push(chunk.subarray(Math.max(0, start - at), end - at));
    }
    at += chunk.length;
    // A body that ends just here is read to its end, so that its connection can be used again.
    if (at > last) break;
  }
  return parts.map((chunks) => concatBytes(chunks));
}

/** At most so many ranges that cover the given ones, with as little else as can be: the widest gaps are left out. */
export function coverRanges(ranges: readonly ByteRange[], most: number): ByteRange[] {
  const sorted = ranges.toSorted((a, b) => a[0] - b[0]);
  const gaps: ByteRange[] = [];
  let reach = sorted[0][1];
  for (const [start, end] of sorted) {
    if (start > reach) gaps.push([reach, start]);
    reach = Math.max(reach, end);
  }
  const widest = gaps.sort((a, b) => b[1] - b[0] - (a[1] - a[0])).slice(0, most - 1);
  const ends = [sorted[0][0], ...widest.flat().sort((a, b) => a - b), reach];
  return Array.from({ length: ends.length / 2 }, (_, i) => [ends[i * 2], ends[i * 2 + 1]]);
}

/**
 * The compression that a `Content-Encoding` header names. A server's ranges and sizes are then of the compressed bytes.
 * Uploaders also put words such as `UTF-8` and `aws-chunked` there, which mean nothing.
 */
export function compressionOf(path: string, header: string | null | undefined): string | undefined {
  const name = /\b(gzip|deflate|br|zstd|compress)\b/.exec(header?.toLowerCase() ?? '')?.[1];
  if (name !== 'zstd' && name !== 'compress') return name;
  throw new GeoshardError('unsupported', `${shown(path)} has the Content-Encoding ${name}. Store it plain or as gzip.`);
}

/** From a `Content-Range` header. The size is NaN if the server does not say. */
export function parseContentRange(
  text: string | null | undefined,
): [start: number, end: number, size: number] | undefined {
  const match = /bytes (\d+)-(\d+)\/(\d+|\*)/i.exec(text ?? '');
  return match ? [Number(match[1]), Number(match[2]) + 1, Number(match[3])] : undefined;
}

/** The ranges from a `multipart/byteranges` body (RFC 9110, 14.6), or undefined if it lacks any of them. */
export function rangesOfParts(body: Bytes, ranges: readonly ByteRange[]): Bytes[] | undefined {
  const found = new Map<ByteRange, Bytes>();
  for (let at = 0; ; ) {
    const header = at + body.toString('latin1', at, at + 1024).search(/content-range:|$/i);
    const data = body.indexOf('\r\n\r\n', header) + 4;
    const part = parseContentRange(body.toString('latin1', header, data));
    if (!part || part[1] <= part[0] || data + part[1] - part[0] > body.length) break;
    for (const range of ranges.filter(([start, end]) => start >= part[0] && end <= part[1])) {
      found.set(range, body.subarray(data + range[0] - part[0], data + range[1] - part[0]));
    }
    at = data + part[1] - part[0];
  }
  return found.size === ranges.length ? ranges.map((range) => found.get(range) as Bytes) : undefined;
}
