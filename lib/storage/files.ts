// Reading by path, on whichever storage holds it.

import { host } from '#host';
import type { Bytes } from '../base/bytes.js';
import { GeoshardError, isMissing } from '../base/errors.js';
import { formatBytes, KB, LIMITS, MB } from '../base/limits.js';
import { mapped } from '../base/mapped.js';
import { loadPart } from '../base/modules.js';
import type { ByteRange, Operations, ReadHints, Status, Storage } from '../host/storage.js';
import { isUrl, shown } from './paths.js';

/** A server's storage, whose module is loaded by the first call. */
function remote(load: () => Promise<Operations>): Storage {
  const known = { gapBytes: 64 * KB, chunkBytes: 8 * MB };
  const later =
    (name: keyof Operations) =>
    async (...args: never[]) =>
      ((await load())[name] as (...args: never[]) => unknown)(...args);
  return new Proxy(known, { get: (_, name) => Reflect.get(known, name) ?? later(name as keyof Operations) }) as Storage;
}

const web = remote(async () => (await import('./http.js')).default);
const hdfs = remote(() => loadPart('hdfs'));
const SCHEMES = new Map([
  ['http', web],
  ['https', web],
  ['s3', remote(() => loadPart('s3'))],
  ['webhdfs', hdfs],
  ['swebhdfs', hdfs],
]);

export function storageOf(path: string): Storage {
  const storage = isUrl(path) ? SCHEMES.get(path.split(':', 1)[0].toLowerCase()) : host.disk;
  if (storage) return storage;
  const rule = 'a URL must be http://, https://, s3://, webhdfs:// or swebhdfs://';
  throw new GeoshardError('unsupported', `${shown(path)} cannot be reached: ${rule}.`);
}

/** A server that may not list a folder says that a missing file is forbidden. */
export function seemsMissing(error: unknown, path: string): boolean {
  return isMissing(error) || (isUrl(path) && (error as GeoshardError).code === 'EACCES');
}

/** As `stat`, for something that need not be there. */
export function lookFor(path: string): Promise<Status | undefined> {
  return storageOf(path)
    .stat(path)
    .catch((error: unknown) => {
      if (seemsMissing(error, path)) return undefined;
      throw error;
    });
}

/** The bytes of a file or URL from `start` up to, but without, `end`; fewer if it ends first. */
export async function readRange(path: string, start: number, end: number): Promise<Bytes> {
  return (await storageOf(path).read(path, [[start, end]]))[0];
}

/** Reads ranges, which must ascend, in as few requests as pays. */
export async function readRanges(path: string, ranges: readonly ByteRange[], hints?: ReadHints): Promise<Bytes[]> {
  const storage = storageOf(path);
  const requests: [number, number][] = [];
  const requestOf = mapped(ranges, ([start, end]) => {
    const last = requests[requests.length - 1];
    if (last && start >= last[1] && start - last[1] <= storage.gapBytes) last[1] = end;
    else requests.push([start, end]);
    return requests.length - 1;
  });
  const buffers = await storage.read(path, requests, undefined, hints);
  return mapped(ranges, ([start, end], i) => {
    const base = requests[requestOf[i]][0];
    return buffers[requestOf[i]].subarray(start - base, end - base);
  });
}

/** Fills memory with a file's bytes from `start` on. Returns false if the file ends first. */
export async function readInto(path: string, start: number, place: Bytes): Promise<boolean> {
  const [bytes] = await storageOf(path).read(path, [[start, start + place.length]], place);
  if (bytes.buffer !== place.buffer) place.set(bytes);
  return bytes.length === place.length;
}

/** Reads a small file whole. */
export async function readMetadata(path: string): Promise<Bytes> {
  const bytes = await readRange(path, 0, LIMITS.metadataBytes + 1);
  if (bytes.length <= LIMITS.metadataBytes) return bytes;
  throw new GeoshardError('unsupported', `${shown(path)} is over the limit of ${formatBytes(LIMITS.metadataBytes)}.`);
}

/** Reads a file, or a range of it, from start to end. */
export async function* readChunks(path: string, start = 0, end = Number.POSITIVE_INFINITY): AsyncGenerator<Bytes> {
  const { chunkBytes } = storageOf(path);
  for (let at = start; at < end; at += chunkBytes) {
    const chunk = await readRange(path, at, Math.min(end, at + chunkBytes));
    if (chunk.length > 0) yield chunk;
    if (chunk.length < chunkBytes) return;
  }
}
