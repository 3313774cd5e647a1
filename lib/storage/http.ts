// Reading over HTTP, by range requests.

import { host } from '#host';
import { type Bytes, concatBytes, NO_BYTES, utf8 } from '../base/bytes.js';
import { GeoshardError, isMissing, unlessMissing } from '../base/errors.js';
import { KB } from '../base/limits.js';
import type { ByteRange, Operations, ReadHints, Status } from '../host/storage.js';
import { mapAtOnce } from './at-once.js';
import { shown, uniqueName } from './paths.js';
import { compressionOf, coverRanges, cutRanges, parseContentRange, rangesOfParts } from './ranges.js';
import { download, persevere, Refusal, type Watchdog } from './retry.js';

/** This many ranges are asked for in one request, which web servers allow and object stores do not. */
const [FEWEST_PARTS, MOST_PARTS] = [4, 100];
/** What is known of the servers that this thread has asked, by origin. */
const abilities = new Map<string, 'one range' | 'no ranges'>();

function urlOf(path: string): URL {
  if (URL.canParse(path)) return new URL(path);
  throw new GeoshardError('usage', `${shown(path)} is not a well-formed URL.`);
}

async function get(path: string, ranges: readonly ByteRange[], { signal }: Watchdog, follow = true): Promise<Response> {
  const url = urlOf(path);
  // Offsets are into the file itself, not into a compressed form of it.
  const headers: Record<string, string> = { 'accept-encoding': 'identity' };
  if (ranges.length > 0) headers.range = `bytes=${ranges.map(([start, end]) => `${start}-${end - 1}`)}`;
  if (url.username || url.password) {
    headers.authorization = `Basic ${utf8(host.percentDecoded(`${url.username}:${url.password}`)).toString('base64')}`;
    url.username = url.password = '';
  }
  // Reading begins at the start of a file, so that is when a cache is asked to check that its copy is current.
  if (!ranges[0]?.[0]) headers['cache-control'] = 'no-cache';
  const request = { headers, signal, redirect: follow ? 'follow' : 'manual' } as const;
  let response = await host.fetch(url, request);
  // Most CDNs ignore that, and go on saying that a dataset's next version is missing. `Age` gives a cache away, and a
  // URL that it has not seen gets past it. A query string of the user's may be signed, so it is left alone.
  if ([403, 404].includes(response.status) && response.headers.has('age') && !url.search) {
    await response.body?.cancel();
    url.search = `fresh=${uniqueName()}`;
    response = await host.fetch(url, request);
  }
  const { ok, status } = response;
  if (ok || status === 416 || (!follow && status < 400)) return response;
  throw new Refusal(`the server answered ${status} ${host.statusText(status) ?? ''}`.trim(), status);
}

function bodyOf(response: Response, watchdog: Watchdog): AsyncIterable<Uint8Array> {
  return watchdog.watch(response.body ?? new Blob([]).stream());
}

function isCompressed(path: string, { headers }: Response): boolean {
  return compressionOf(path, headers.get('content-encoding')) !== undefined;
}

/** The file from its start. `fetch` undoes its Content-Encoding. */
async function getWhole(path: string, watchdog: Watchdog): Promise<AsyncIterable<Uint8Array>> {
  return bodyOf(await get(path, [], watchdog), watchdog);
}

/** One request. Undefined if the server will not give several ranges at once. */
function readTogether(path: string, ranges: readonly ByteRange[], signal?: AbortSignal): Promise<Bytes[] | undefined> {
  const request = async (watchdog: Watchdog): Promise<Bytes[] | undefined> => {
    const { origin } = urlOf(path);
    const response = await get(path, ranges, watchdog);
    const { status, headers } = response;
    // A range of a compressed file is of no use, and may lie past the end of what is stored.
    const sample = status === 416 && ranges[0][0] > 0 ? await get(path, [[0, 1]], watchdog) : response;
    if (isCompressed(path, sample)) {
      return cutRanges(status === 200 ? bodyOf(response, watchdog) : await getWhole(path, watchdog), 0, ranges);
    }
    if (status === 200 && (ranges.length === 1 || abilities.get(origin) === 'no ranges')) {
      if (ranges[0][0] > 0) abilities.set(origin, 'no ranges');
      return cutRanges(bodyOf(response, watchdog), 0, ranges);
    }
    if (ranges.length > 1) {
      if (!headers.get('content-type')?.startsWith('multipart/byteranges')) return undefined;
      const most = ranges[ranges.length - 1][1] - ranges[0][0] + ranges.length * KB;
      return rangesOfParts((await cutRanges(bodyOf(response, watchdog), 0, [[0, most]]))[0], ranges);
    }
    if (status === 416) return [NO_BYTES];
    if (host.cors && !headers.has('content-range')) return cutRanges(bodyOf(response, watchdog), ranges[0][0], ranges);
    const [[start, end]] = ranges;
    const sent = parseContentRange(headers.get('content-range'));
    if (!sent || sent[0] > start || sent[1] <= start) throw new Refusal('the server sent the wrong range', status);
    const [bytes] = await cutRanges(bodyOf(response, watchdog), sent[0], ranges);
    if (start + bytes.length < Math.min(end, sent[1])) throw new Error('the answer was cut short');
    // A server may send less than it was asked for.
    if (sent[1] >= end || sent[1] === sent[2]) return [bytes];
    watchdog.end();
    return [concatBytes([bytes, ...(await read(path, [[sent[1], end]], undefined, { signal }))])];
  };
  return persevere('read', path, request, signal);
}

async function read(
  path: string,
  ranges: readonly ByteRange[],
  _into?: Bytes,
  hints: ReadHints = {},
): Promise<Bytes[]> {
  const { signal, mostRequests = Infinity } = hints;
  if (ranges.length > mostRequests) {
    const covers = coverRanges(ranges, mostRequests);
    const buffers = await read(path, covers, undefined, hints);
    return ranges.map(([start, end]) => {
      const i = covers.findLastIndex((cover) => cover[0] <= start);
      return buffers[i].subarray(start - covers[i][0], end - covers[i][0]);
    });
  }
  const { origin } = urlOf(path);
  const filled = ranges.every(([start, end]) => start < end);
  const fits = ranges.length >= FEWEST_PARTS && ranges.length <= MOST_PARTS && !abilities.has(origin);
  if (filled && !host.cors && (fits || abilities.get(origin) === 'no ranges')) {
    const buffers = await readTogether(path, ranges, signal).catch((error: unknown) => {
      if (isMissing(error) || !fits) throw error;
    });
    if (buffers) return buffers;
    abilities.set(origin, 'one range');
  }
  return mapAtOnce(ranges, async (range) =>
    range[0] < range[1] ? ((await readTogether(path, [range], signal)) as Bytes[])[0] : NO_BYTES,
  );
}

/** Asks for the first byte, because a signed URL is good for GET but not for HEAD. */
async function statusOf(path: string, watchdog: Watchdog): Promise<Status> {
  const { pathname, origin } = urlOf(path);
  if (pathname.endsWith('/') && !urlOf(path).search) return { folder: true, size: 0 };
  let response = await get(path, [[0, 1]], watchdog, false);
  if (!response.ok && response.status !== 416) {
    // This is how web servers say that something is a folder.
    const target = response.headers.get('location')?.split('?')[0];
    if (target?.endsWith(`${pathname}/`)) return { folder: true, size: 0 };
    response = await get(path, [[0, 1]], watchdog);
  }
  if (response.status === 416) return { folder: false, size: 0 };
  const stream = (): AsyncIterable<Uint8Array> => download(path, (watchdog) => getWhole(path, watchdog));
  if (isCompressed(path, response)) return { folder: false, size: 0, stream };
  const size = parseContentRange(response.headers.get('content-range'))?.[2];
  if (response.status === 206 && size) return { folder: false, size };
  if (response.status === 200 && response.headers.get('content-length') !== '0') abilities.set(origin, 'no ranges');
  return { folder: false, size: response.status === 200 ? Number(response.headers.get('content-length')) : 0, stream };
}

async function readOnly(path: string): Promise<never> {
  throw new GeoshardError(
    'unsupported',
    `${shown(path)} cannot be written over HTTP. Give a local path, or one on s3:// or webhdfs://.`,
  );
}

export default {
  stat: (path) => persevere('read', path, (watchdog) => statusOf(path, watchdog)).catch(unlessMissing),
  list: async () => [],
  read,
  write: readOnly,
  replace: readOnly,
  create: readOnly,
  sync: readOnly,
  move: readOnly,
  makeFolder: readOnly,
  remove: readOnly,
  removeFolder: readOnly,
} satisfies Operations;
