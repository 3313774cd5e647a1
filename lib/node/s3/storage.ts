// S3, and the stores that speak its protocol. A folder is a prefix of keys; an empty one is kept by an object whose key
// is that prefix.
import { addAbortSignal, pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { GeoshardError, unlessMissing } from '../../base/errors.js';
import type { ByteRange, Entry, Operations, Status } from '../../host/storage.js';
import { mapAtOnce } from '../../storage/at-once.js';
import { compressionOf, cutRanges, parseContentRange } from '../../storage/ranges.js';
import { download, Refusal, type Watchdog } from '../../storage/retry.js';
import { ask, askOnce, objectOf } from './client.js';
import { put, upload } from './upload.js';

const prefixOf = (folder: string): string => objectOf(folder).Key.replace(/.$/s, '$&/');

/** One page of a listing. The folder's own object has the empty name. */
async function listPage(folder: string, MaxKeys: number, ContinuationToken?: string): Promise<[Entry[], string?]> {
  const Prefix = prefixOf(folder);
  const page = await ask('list', folder, ({ client, object: { Bucket }, options }) =>
    client.listObjectsV2({ Bucket, Prefix, Delimiter: '/', MaxKeys, ContinuationToken }, options),
  );
  const entryOf = (key = '', size = 0): Entry => ({
    name: key.slice(Prefix.length).replace(/\/$/, ''),
    folder: key.endsWith('/'),
    size,
  });
  const files = (page.Contents ?? []).map(({ Key, Size }) => entryOf(Key, Size));
  const folders = (page.CommonPrefixes ?? []).map((it) => entryOf(it.Prefix));
  return [[...files, ...folders], page.IsTruncated ? page.NextContinuationToken : undefined];
}

async function list(folder: string): Promise<Entry[]> {
  const pages: Entry[][] = [];
  let token: string | undefined;
  do [pages[pages.length], token] = await listPage(folder, 1000, token);
  while (token);
  return pages.flat().filter(({ name }) => name !== '');
}

/** The file from its start, with its Content-Encoding undone. */
function getWhole(path: string, watchdog: Watchdog): Promise<AsyncIterable<Uint8Array>> {
  return askOnce(path, watchdog, async ({ client, object, options }) => {
    const { Body, ContentEncoding } = await client.getObject(object, options);
    const body = watchdog.watch(addAbortSignal(watchdog.signal, Body as Readable));
    const compression = compressionOf(path, ContentEncoding);
    if (!compression) return body;
    return pipeline(body, compression === 'br' ? createBrotliDecompress() : createUnzip(), () => undefined);
  });
}

async function stat(path: string): Promise<Status | undefined> {
  const head = (): Promise<{ ContentLength?: number; ContentType?: string; ContentEncoding?: string } | undefined> =>
    ask('read', path, ({ client, object, options }) => client.headObject(object, options)).catch(unlessMissing);
  const found = objectOf(path).Key === '' ? undefined : await head();
  // A store that decompresses a file as it sends it gives no length.
  const unsized = found && found.ContentLength === undefined && !/directory/.test(found.ContentType ?? '');
  if (unsized || (found?.ContentLength && compressionOf(path, found.ContentEncoding))) {
    return { folder: false, size: 0, stream: () => download(path, (watchdog) => getWhole(path, watchdog)) };
  }
  // Stores that have real folders answer for those too.
  if (found?.ContentLength) return { folder: false, size: found.ContentLength };
  const [entries = []] = (await listPage(path, 1).catch(unlessMissing)) ?? [];
  const folder = entries.length > 0 || /directory/.test(found?.ContentType ?? '');
  return folder || found ? { folder, size: 0 } : undefined;
}

/** A range of the bytes as they are stored, which are what a listing gives the size of. */
async function readOne(path: string, [start, end]: ByteRange): Promise<Buffer> {
  if (start >= end) return Buffer.alloc(0);
  return ask('read', path, async ({ client, object, options, watchdog }) => {
    const answer = await client.getObject({ ...object, Range: `bytes=${start}-${end - 1}` }, options).catch((error) => {
      if (error.$metadata?.httpStatusCode !== 416) throw error;
    });
    if (!answer) return Buffer.alloc(0);
    if (answer.ContentRange === undefined && answer.ContentLength === undefined) {
      throw new Refusal('the store decompresses it and gives no ranges of it, so name it by itself or by a glob', 200);
    }
    const body = watchdog.watch(addAbortSignal(watchdog.signal, answer.Body as Readable));
    return (await cutRanges(body, parseContentRange(answer.ContentRange)?.[0] ?? 0, [[start, end]]))[0];
  });
}

async function create(path: string, bytes: Uint8Array): Promise<boolean> {
  try {
    await put(path, bytes, { IfNoneMatch: '*' });
    return true;
  } catch (error) {
    const { code } = error as GeoshardError;
    if (code === 'EEXIST') return false;
    if (code !== 'ENOSYS') throw error;
    throw new GeoshardError('unsupported', 'The store does not support If-None-Match on a put (it answered 501).');
  }
}

async function remove(path: string): Promise<void> {
  await ask('remove', path, ({ client, object, options }) => client.deleteObject(object, options)).catch(unlessMissing);
}

export default {
  stat,
  list,
  read: (path, ranges) => mapAtOnce(ranges, (range) => readOne(path, range)),
  write: upload,
  replace: upload,
  create,
  sync: async () => undefined,
  remove,

  async move(from, to) {
    const { Bucket, Key } = objectOf(from);
    const CopySource = `${Bucket}/${Key}`.split('/').map(encodeURIComponent).join('/');
    await ask('write', to, ({ client, object, options }) => client.copyObject({ ...object, CopySource }, options));
    await remove(from);
  },

  async makeFolder(folder) {
    await ask('write', folder, ({ client, object, options }) =>
      client.putObject({ ...object, Key: prefixOf(folder), Body: new Uint8Array() }, options),
    );
    return undefined;
  },

  async removeFolder(folder) {
    if ((await listPage(folder, 2))[0].some(({ name }) => name !== '')) return;
    await ask('remove', folder, ({ client, object, options }) =>
      client.deleteObject({ ...object, Key: prefixOf(folder) }, options),
    ).catch(unlessMissing);
  },
} satisfies Operations;
