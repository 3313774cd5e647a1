// Reads and plain writes are synchronous: they hit the page cache, where a trip through the thread pool costs
// more than the call. No descriptor outlives a call, so the number of blocks is not bound by `ulimit -n`.
import {
  chmodSync,
  closeSync,
  createReadStream,
  existsSync,
  fdatasync,
  fstatSync,
  openSync,
  promises,
  readdirSync,
  readSync,
  realpathSync,
  rmSync,
  statSync,
  writeSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { GeoshardError } from '../../base/errors.js';
import { KB, MB } from '../../base/limits.js';
import { mapped } from '../../base/mapped.js';
import type { ByteRange, Chunks, Status, Storage } from '../storage.js';

/** How `link` fails on FAT, SMB and buckets mounted through FUSE. The last is Windows' answer. */
const NO_LINKS = /^(EPERM|ENOTSUP|EOPNOTSUPP|ENOSYS|EISDIR)$/;

function codeOf(error: unknown): string | undefined {
  return error instanceof GeoshardError ? undefined : (error as NodeJS.ErrnoException | undefined)?.code;
}

async function attempt<T>(verb: string, path: string, action: () => T | Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    if (!codeOf(error) || !(error as NodeJS.ErrnoException).syscall) throw error;
    const reason = /^\w+: ([^,]+)/.exec((error as Error).message)?.[1] ?? codeOf(error);
    throw new GeoshardError('io', `Cannot ${verb} ${path}: ${reason}.`, codeOf(error));
  }
}

function readRange(file: number, [start, end]: ByteRange, into?: Buffer): Buffer {
  // A length may come from a damaged file, so a large one is held to the file's size before it is allocated.
  const size = Math.max(0, (end - start > 1024 * KB ? Math.min(end, fstatSync(file).size) : end) - start);
  const bytes = into?.subarray(0, size) ?? Buffer.allocUnsafe(size);
  for (let filled = 0; filled < size; ) {
    const count = readSync(file, bytes, filled, Math.min(size - filled, 2 ** 30), start + filled);
    if (count === 0) return bytes.subarray(0, filled);
    filled += count;
  }
  return bytes;
}

/** A file that is to be synced starts on its way to the disk in parts of this size, so that little is left to wait for. */
const FLUSH_BYTES = 8 * MB;

async function writeFile(path: string, chunks: Chunks, flushBytes = Infinity): Promise<void> {
  const file = openSync(path, 'w');
  let [unflushed, flushing]: [number, Promise<Error | null>?] = [0];
  // The system tells of a failed write only once, so the final sync would not.
  const flushed = async (): Promise<void> => {
    const failure = await flushing;
    if (failure) throw failure;
  };
  try {
    for await (const chunk of chunks) {
      for (let done = 0; done < chunk.length; ) done += writeSync(file, chunk, done);
      unflushed += chunk.length;
      if (unflushed < flushBytes) continue;
      await flushed();
      [unflushed, flushing] = [0, new Promise((resolve) => fdatasync(file, resolve))];
    }
    await flushed();
  } finally {
    await flushing;
    closeSync(file);
  }
}

async function sync(path: string): Promise<void> {
  // Windows cannot open a folder, and needs a file open for writing.
  const windows = process.platform === 'win32';
  if (windows && statSync(path).isDirectory()) return;
  const file = await promises.open(path, windows ? 'r+' : 'r');
  await file.sync().finally(() => file.close());
}

/** Writes beside `path` under a hidden name, then lets `publish` put the finished file in place. */
async function throughDraft<T>(path: string, chunks: Chunks, publish: (draft: string) => Promise<T>): Promise<T> {
  const draft = join(dirname(path), `.${basename(path).slice(0, 64)}.${crypto.randomUUID().slice(-12)}.tmp`);
  try {
    await writeFile(draft, chunks, FLUSH_BYTES);
    await sync(draft);
    return await publish(draft);
  } finally {
    await promises.rm(draft, { force: true });
  }
}

function stat(path: string): Status | undefined {
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    const status = found && { folder: found.isDirectory(), size: found.size };
    return !status || status.folder || found.isFile() ? status : { ...status, stream: () => createReadStream(path) };
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR' || codeOf(error) === 'ENAMETOOLONG') return undefined;
    throw error;
  }
}

/** NFS sends a request again if its answer is lost, and then finds that the file has already gone. */
async function rename(from: string, to: string): Promise<void> {
  await promises.rename(from, to).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT' || !stat(to)) throw error;
  });
}

function unlessGone(error: unknown): void {
  if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTEMPTY') throw error;
}

export const localStorage: Storage = {
  gapBytes: 256,
  chunkBytes: 512 * KB,
  stat: (path) => attempt('read', path, () => stat(path)),
  list: (folder) =>
    attempt('list', folder, () =>
      (stat(folder)?.folder ? readdirSync(folder) : []).flatMap((name) => {
        const found = stat(join(folder, name));
        return found ? [{ name, ...found }] : [];
      }),
    ),
  read: (path, ranges, into) =>
    attempt('read', path, () => {
      const file = openSync(path, 'r');
      try {
        return mapped(ranges, (range) => readRange(file, range, into));
      } finally {
        closeSync(file);
      }
    }),
  write: (path, chunks) => attempt('write', path, () => writeFile(path, chunks)),
  replace: (path, chunks) =>
    attempt('write', path, async () => {
      const found = stat(path);
      if (found?.stream) return writeFile(path, chunks);
      const target = found ? await promises.realpath(path) : path;
      return throughDraft(target, chunks, (draft) => promises.rename(draft, target));
    }),
  create: (path, bytes) =>
    attempt('write', path, () =>
      throughDraft(path, [bytes], async (draft) => {
        try {
          await promises.link(draft, path);
        } catch (error) {
          // The winner of a race may already have swept the draft away.
          if (codeOf(error) === 'EEXIST' || stat(path)) return false;
          if (!NO_LINKS.test(codeOf(error) ?? '')) throw error;
          throw new GeoshardError('unsupported', `The file system has no hard links (${codeOf(error)}).`);
        }
        return true;
      }),
    ),
  sync: (path) => attempt('sync', path, () => sync(path)),
  move: (from, to) => attempt('write', to, () => rename(from, to)),
  makeFolder: (folder) => attempt('make the folder', folder, () => promises.mkdir(folder, { recursive: true })),
  remove: (path) => attempt('remove', path, () => promises.unlink(path).catch(unlessGone)),
  removeFolder: (folder) => attempt('remove', folder, () => promises.rmdir(folder).catch(unlessGone)),
};

export function realPath(path: string): string {
  if (!existsSync(path)) return join(realPath(dirname(resolve(path))), basename(path));
  return statSync(path).isFile() || statSync(path).isDirectory() ? realpathSync(path) : resolve(path);
}

const unremoved = new Set<() => void>();

function removeAll(): void {
  for (const remove of unremoved) remove();
}

export function holdTemporary(folder: string, secret: boolean): () => void {
  if (secret) chmodSync(folder, 0o700);
  const remove = (): void => {
    rmSync(folder, { recursive: true, force: true });
    unremoved.delete(remove);
    if (unremoved.size === 0) process.off('exit', removeAll);
  };
  if (unremoved.size === 0) process.once('exit', removeAll);
  unremoved.add(remove);
  return remove;
}
