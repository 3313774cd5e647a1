// HDFS. A file can be seen while it is being written, so one that must appear whole is written under a hidden name and
// renamed. A plain rename never replaces a file, which is what makes a commit safe.
import { type Bytes, ByteWriter, NO_BYTES } from '../../base/bytes.js';
import { GeoshardError, isMissing, unlessMissing } from '../../base/errors.js';
import { MB } from '../../base/limits.js';
import type { ByteRange, Chunks, Entry, Operations, Status } from '../../host/storage.js';
import { mapAtOnce } from '../../storage/at-once.js';
import { shown, splitQuery, uniqueName } from '../../storage/paths.js';
import { cutRanges } from '../../storage/ranges.js';
import { persevere, Refusal, requestError, type Watchdog } from '../../storage/retry.js';
import { askDatanode, askNamenode, jsonOf, type Parameters, placeOf, RemoteException } from './client.js';

/** A file up to this size is held in memory, so that it can be sent again. */
const HELD_BYTES = 16 * MB;

interface FileStatus {
  pathSuffix: string;
  type: string;
  length: number;
}

interface Answer {
  boolean?: boolean;
  FileStatus?: FileStatus;
  FileStatuses?: { FileStatus: FileStatus[] };
  DirectoryListing?: { partialListing: Answer; remainingEntries: number };
}

const VERBS = { GET: 'read', PUT: 'write', DELETE: 'remove' };

/** Undefined if the server throws an exception that is `expected`. */
function ask(
  method: keyof typeof VERBS,
  path: string,
  parameters: Parameters,
  expected?: RegExp,
): Promise<Answer | undefined> {
  return persevere(VERBS[method], path, async (watchdog) => {
    try {
      const response = await askNamenode(path, method, parameters, watchdog);
      const answer = await jsonOf<Answer>(response, watchdog);
      if (response.statusCode === 200 && (answer || parameters.renameoptions)) return answer ?? {};
      throw new Refusal('the server does not answer as WebHDFS does', 0);
    } catch (error) {
      if (!(error instanceof RemoteException && expected?.test(error.message))) throw error;
    }
  });
}

const entryOf = ({ pathSuffix, type, length }: FileStatus): Entry => ({
  name: pathSuffix,
  folder: type === 'DIRECTORY',
  size: length,
});

async function stat(path: string): Promise<Status | undefined> {
  const found = (await ask('GET', path, { op: 'GETFILESTATUS' }).catch(unlessMissing))?.FileStatus;
  return found && entryOf(found);
}

async function list(folder: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (let more = true; more; ) {
    const after = entries.length > 0 && { startAfter: entries[entries.length - 1].name };
    const paged = await ask('GET', folder, { op: 'LISTSTATUS_BATCH', ...after }, /^IllegalArgument/);
    // Before Hadoop 2.8, listings have no pages.
    const page = paged ? paged.DirectoryListing?.partialListing : await ask('GET', folder, { op: 'LISTSTATUS' });
    const statuses = page?.FileStatuses?.FileStatus ?? [];
    for (const status of statuses) entries.push(entryOf(status));
    more = statuses.length > 0 && Boolean(paged?.DirectoryListing?.remainingEntries);
  }
  // A file lists itself, with no name.
  return entries.filter(({ name }) => name !== '');
}

async function readOne(path: string, [start, end]: ByteRange): Promise<Bytes> {
  if (start >= end) return NO_BYTES;
  const parameters = { op: 'OPEN', offset: `${start}`, length: `${end - start}` };
  return persevere('read', path, async (watchdog) => {
    try {
      const first = await askNamenode(path, 'GET', parameters, watchdog);
      // A gateway sends the bytes itself.
      const response = first.statusCode === 200 ? first : await askDatanode(path, first, watchdog);
      return (await cutRanges(watchdog.watch(response), start, [[start, end]]))[0];
    } catch (error) {
      if (error instanceof RemoteException && /out of the range|after EOF/.test(error.message)) return NO_BYTES;
      throw error;
    }
  });
}

/** A larger file goes as one stream, which cannot be tried again once it has begun. */
async function write(path: string, chunks: Chunks): Promise<void> {
  const source = (async function* () {
    yield* chunks;
  })();
  const held = new ByteWriter();
  let next = await source.next();
  for (; !next.done && held.length + next.value.length <= HELD_BYTES; next = await source.next())
    held.append(next.value);
  let [begun, fault]: [boolean, unknown] = [false, undefined];
  async function* body(watchdog: Watchdog): AsyncGenerator<Uint8Array> {
    watchdog.feed(held.length);
    yield held.written();
    while (!next.done) {
      begun = true;
      watchdog.feed(HELD_BYTES + next.value.length);
      // The socket keeps a chunk until it is sent, and the source may use its memory again.
      yield Buffer.from(next.value);
      watchdog.pause();
      next = await source.next().catch((error: unknown) => {
        fault = error;
        throw error;
      });
      watchdog.feed(HELD_BYTES);
    }
  }
  try {
    await persevere('write', path, async (watchdog) => {
      const redirect = await askNamenode(path, 'PUT', { op: 'CREATE', overwrite: 'true' }, watchdog);
      await askDatanode(path, redirect, watchdog, body(watchdog)).catch((error: unknown) => {
        throw begun ? requestError('write', path, error) : error;
      });
    });
  } catch (error) {
    const thrown = fault ?? error;
    await source.return(undefined);
    throw thrown;
  }
}

async function remove(path: string): Promise<void> {
  await ask('DELETE', path, { op: 'DELETE', recursive: 'false' }, /^(PathIsNotEmpty|FileNotFound)|is non empty/);
}

/** Whether the file was renamed. */
async function rename(from: string, to: string, overwrite: boolean): Promise<boolean> {
  const parameters = { op: 'RENAME', destination: placeOf(to).file, ...(overwrite && { renameoptions: 'OVERWRITE' }) };
  const answer = await ask('PUT', from, parameters).catch((error: unknown) => {
    if (!isMissing(error)) throw error;
  });
  return answer !== undefined && answer.boolean !== false;
}

const notRenamed = (to: string): GeoshardError =>
  new GeoshardError('io', `Cannot write ${shown(to)}: the namenode did not rename a file to it.`);

async function move(from: string, to: string, size?: number): Promise<void> {
  if (await rename(from, to, true)) return;
  // A try whose answer was lost may have done it.
  const found = !(await stat(from)) && (await stat(to));
  if (!found || found.size !== (size ?? found.size)) throw notRenamed(to);
}

async function throughDraft<T>(path: string, chunks: Chunks, publish: (draft: string) => Promise<T>): Promise<T> {
  const [base, query] = splitQuery(path);
  const draft = `${base.replace(/[^/]*$/, (name) => `.${name.slice(0, 64)}.${uniqueName()}.tmp`)}${query}`;
  try {
    await write(draft, chunks);
    return await publish(draft);
  } finally {
    await remove(draft).catch(() => undefined);
  }
}

export default {
  stat,
  list: (folder) => list(folder).catch((error: unknown) => unlessMissing(error) ?? []),
  read: (path, ranges) => mapAtOnce(ranges, (range) => readOne(path, range)),
  write,
  replace: (path, chunks) =>
    throughDraft(path, chunks, async (draft) => move(draft, path, (await stat(draft))?.size ?? -1)),
  create: (path, bytes) =>
    throughDraft(path, [bytes], async (draft) => {
      if (await rename(draft, path, false)) return true;
      if (await stat(path)) return false;
      throw notRenamed(path);
    }),
  // A file is on its datanodes once it is closed.
  sync: async () => undefined,
  move,
  remove,

  async makeFolder(folder) {
    const [base, query] = splitQuery(folder);
    let topmost: string | undefined;
    for (let at = base; placeOf(at).file !== '/' && !(await stat(at + query)); at = at.replace(/\/+[^/]*\/*$/, ''))
      topmost = at;
    if (topmost) await ask('PUT', folder, { op: 'MKDIRS' });
    return topmost;
  },

  async removeFolder(folder) {
    if ((await stat(folder))?.folder) await remove(folder);
  },
} satisfies Operations;
