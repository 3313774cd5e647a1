// From what the user named to plain files that can be read at any offset, on any thread.
import { host } from '#host';
import { type Bytes, NO_BYTES, utf8 } from '../base/bytes.js';
import { GeoshardError, messageOf } from '../base/errors.js';
import { formatBytes } from '../base/limits.js';
import type { Status } from '../host/storage.js';
import { mapAtOnce } from '../storage/at-once.js';
import { readChunks, readRange, storageOf } from '../storage/files.js';
import { absolute, child, shown } from '../storage/paths.js';
import { type Decoder, decoderFor } from './decoder.js';
import type { InputFile, PlanContext, ReadOptions } from './input-format.js';
import { isMaster } from './registry.js';

const STANDARD_INPUT = '-';

export function damaged({ label }: InputFile, cause: string): GeoshardError {
  return new GeoshardError('input', `${label} is damaged: ${cause}.`);
}

export function checkSize(label: string, size: number, limit: number): void {
  if (size <= limit) return;
  throw new GeoshardError('unsupported', `${label} has ${formatBytes(size)}; the limit is ${formatBytes(limit)}.`);
}

/** Digits compare as numbers, so that part-2 comes before part-10, and the order is the same in every locale. */
function inNaturalOrder<T>(items: T[], nameOf: (item: T) => string): T[] {
  const keyed = items.map((item) => ({
    item,
    key: nameOf(item).replace(/\d+/g, (digits) => digits.padStart(24, '0')),
  }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : +(a.key > b.key))).map(({ item }) => item);
}

/** As Hadoop does, this passes over names that begin with `_` or `.`, such as `_SUCCESS`. */
async function filesIn(folder: string, options: ReadOptions, depth = 0): Promise<InputFile[]> {
  const entries = await storageOf(folder).list(folder);
  if (depth > 0 && entries.some(({ name }) => name === '_versions')) {
    throw new GeoshardError(
      'input',
      `${shown(folder)} is a dataset. Name it alone, or move it out of the input folder.`,
    );
  }
  const files: InputFile[][] = [];
  const master = entries.find(({ name }) => isMaster(name, options));
  for (const { name, size, folder: nested } of master ? [master] : inNaturalOrder(entries, (entry) => entry.name)) {
    const path = child(folder, name);
    if (!master && /^[._]/.test(name)) continue;
    files.push(nested ? await filesIn(path, options, depth + 1) : [{ path: absolute(path), label: shown(path), size }]);
  }
  return files.flat();
}

/** A file that was found. One that can only be read from start to end is copied. */
export async function fileAt(path: string, label: string, found: Status, context: PlanContext): Promise<InputFile> {
  return found.stream
    ? { ...(await context.spool(label, found.stream())), origin: path }
    : { path, label, size: found.size };
}

async function expand(input: string, context: PlanContext): Promise<InputFile[]> {
  if (input === STANDARD_INPUT) return [await context.spool('standard input', host.standardInput())];
  const found = await storageOf(input).stat(input);
  if (found?.folder) {
    const files = await filesIn(
      input,
      context.options,
      (await storageOf(input).stat(child(input, '_versions'))) ? 1 : 0,
    );
    if (files.length > 0) return files;
    const fault = /^https?:/i.test(input)
      ? 'is not a dataset, and HTTP cannot list its files'
      : 'holds no files to read';
    throw new GeoshardError('input', `The folder ${shown(input)} ${fault}.`);
  }
  if (found) return [await fileAt(absolute(input), shown(input), found, context)];
  const matches = (await (await import('./glob.js')).glob(input)).filter((match) => !/(^|\/)_SUCCESS$/.test(match));
  if (matches.length === 0) throw new GeoshardError('io', `There is no file or folder ${shown(input)}.`, 'ENOENT');
  const ordered = inNaturalOrder(matches, (match) => match);
  return (await mapAtOnce(ordered, (match) => expand(match, context))).flat();
}

async function* gunzip({ path, label }: InputFile): AsyncGenerator<Bytes> {
  try {
    yield* host.decompress(readChunks(path), 'gzip');
  } catch (error) {
    if (error instanceof GeoshardError) throw error;
    throw new GeoshardError('input', `${label} is a damaged gzip file: ${messageOf(error)}.`);
  }
}

export interface SniffedFile extends InputFile {
  head: Bytes;
}

export async function sniff(file: InputFile): Promise<SniffedFile> {
  return { ...file, head: file.size > 0 ? await readRange(file.path, 0, 4096) : NO_BYTES };
}

/** The files that the inputs name, in order, and decompressed. Also gives the paths as they were found. */
export async function findFiles(inputs: readonly string[], context: PlanContext): Promise<[SniffedFile[], string[]]> {
  const files: SniffedFile[] = [];
  const paths: string[] = [];
  for (const input of inputs) {
    for (const found of await expand(input, context)) {
      const file = await sniff(found);
      const gzipped = file.head[0] === 0x1f && file.head[1] === 0x8b;
      files.push(gzipped ? await sniff(await context.spool(file.label, gunzip(file))) : file);
      paths.push(found.path);
    }
  }
  return [files, paths];
}

const MARKS = { efbbbf: 'utf-8', fffe: 'utf-16le', feff: 'utf-16be' };

/** The file's byte order mark decides what it is, or else the encoding that is given. */
function decoderOf({ head }: SniffedFile, encoding = 'utf-8'): Decoder {
  const marked = Object.entries(MARKS).find(([mark]) => head.toString('hex', 0, 3).startsWith(mark));
  return decoderFor(marked?.[1] ?? encoding);
}

export async function* readText(file: SniffedFile, encoding: string | undefined): AsyncGenerator<string> {
  const decoder = decoderOf(file, encoding);
  try {
    for await (const chunk of readChunks(file.path)) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    if (error instanceof GeoshardError) throw error;
    throw new GeoshardError(
      'input',
      `${file.label} is not ${decoder.encoding} text. Name its encoding with --encoding.`,
    );
  }
}

export async function asUtf8(file: SniffedFile, context: PlanContext): Promise<InputFile> {
  const { encoding } = context.options;
  if (decoderOf(file, encoding).encoding === 'utf-8') return file;
  async function* recoded(): AsyncGenerator<Bytes> {
    for await (const text of readText(file, encoding)) yield utf8(text);
  }
  return context.spool(file.label, recoded());
}
