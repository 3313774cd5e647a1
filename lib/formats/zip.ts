// The members of a zip. Deflate cannot be entered in the middle, so those that are read are copied to temporary files.
import { host } from '#host';
import { type Bytes, crc32, NO_BYTES } from '../base/bytes.js';
import { GeoshardError, messageOf, quoted } from '../base/errors.js';
import { KB, LIMITS } from '../base/limits.js';
import type { ZipMember } from '../host/host.js';
import { readChunks, readRange } from '../storage/files.js';
import { checkSize, damaged, type SniffedFile, sniff } from './input-files.js';
import type { InputFile, PlanContext } from './input-format.js';
import { isZip } from './registry.js';

const [STORED, DEFLATED] = [0, 8];
const READ_AHEAD = 256 * KB;

/** The directory is asked for a few bytes at a time, so this reads ahead. */
function readerOf({ path, size }: InputFile): (start: number, end: number) => Promise<Bytes> {
  let held = { start: 0, bytes: NO_BYTES };
  return async (start, end) => {
    if (end > size) throw new Error('its directory points past its end');
    if (start < held.start || end > held.start + held.bytes.length) {
      held = { start, bytes: await readRange(path, start, Math.min(size, end + READ_AHEAD)) };
    }
    return held.bytes.subarray(start - held.start, end - held.start);
  };
}

function explained(error: unknown, file: InputFile): unknown {
  const passes = error instanceof GeoshardError || (error instanceof Error && error.name === 'AbortError');
  return passes ? error : damaged(file, messageOf(error).replace(/[.?]$/, ''));
}

/** The member's bytes, which must be as many as the directory says and have its checksum. */
async function* contentOf(file: InputFile, entry: ZipMember): AsyncGenerator<Bytes> {
  const start = await entry.start();
  const stored = readChunks(file.path, start, start + entry.compressedSize);
  const chunks = entry.method === STORED ? stored : host.decompress(stored, 'deflate-raw');
  let [size, checksum] = [0, 0];
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > entry.size) break;
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  const name = quoted(entry.name);
  if (size !== entry.size) throw damaged(file, `${name} does not have the size that the directory says`);
  if (checksum !== entry.crc32) throw damaged(file, `${name} fails its checksum`);
}

export async function extract(
  file: InputFile,
  entry: ZipMember,
  context: PlanContext,
  limit: number = LIMITS.memberBytes,
): Promise<InputFile> {
  const label = `${file.label}/${entry.name.replace(/\p{Cc}/gu, '?')}`;
  if (entry.encrypted || ![STORED, DEFLATED].includes(entry.method)) {
    const how = entry.encrypted ? 'encrypted' : `compressed by method ${entry.method}, not by deflate`;
    throw new GeoshardError('unsupported', `${label} is ${how}. Unzip it first.`);
  }
  checkSize(label, entry.size, limit);
  return context.spool(label, contentOf(file, entry)).catch((error) => Promise.reject(explained(error, file)));
}

/** The files in the zip, without what macOS adds. */
export async function membersOf(file: InputFile): Promise<ZipMember[]> {
  const members: ZipMember[] = [];
  let compressed = 0;
  try {
    for await (const entry of host.zipMembers(file.size, readerOf(file))) {
      compressed += entry.compressedSize;
      if (!/(^|\/)(__MACOSX\/|\._)|\/$/.test(entry.name)) members.push(entry);
    }
  } catch (error) {
    throw explained(error, file);
  }
  // Members that share their bytes are how a small zip fills a disk.
  if (compressed > file.size) throw damaged(file, 'its members are larger than it is');
  return members;
}

export function noMember({ label }: InputFile, extension: string, members: ZipMember[]): GeoshardError {
  const names = members.slice(0, 5).map(({ name }) => quoted(name));
  const found = names.length > 0 ? `, only ${names.join(', ')}${members.length > 5 ? ' and more' : ''}` : '';
  const rule = 'Only Shapefiles, GeoPackages, KML and GPX are read from a zip';
  return new GeoshardError('input', `${label} holds no ${extension} file${found}. ${rule}.`);
}

/** The file itself, or if it is a zip, each of its members with this extension. */
export async function* unzipped(file: InputFile, extension: string, context: PlanContext): AsyncGenerator<SniffedFile> {
  const sniffed = await sniff(file);
  if (!isZip(sniffed.head)) return yield sniffed;
  const all = await membersOf(file);
  const members = all.filter(({ name }) => name.toLowerCase().endsWith(extension));
  if (members.length === 0) throw noMember(file, extension, all);
  for (const member of members) yield sniff(await extract(file, member, context));
}
