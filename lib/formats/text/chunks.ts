// Walks a byte range of a file of records, a chunk of whole lines at a time.
import type { Bytes } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';
import { formatBytes, KB, LIMITS } from '../../base/limits.js';
import { readRange, storageOf } from '../../storage/files.js';
import type { InputFile, Split } from '../input-format.js';

/** It owns the records that start from `start` up to `end`. */
export interface RangeSplit extends Split {
  label: string;
  start: number;
  end: number;
  /** Of the file. */
  size: number;
}

export function rangeSplits(file: InputFile, start: number, line: number, splitBytes: number): RangeSplit[] {
  const { path, label, size } = file;
  const count = Math.max(0, Math.ceil((size - start) / splitBytes));
  const edge = (i: number): number => start + Math.floor(((size - start) * i) / count);
  return Array.from({ length: count }, (_, i) => ({
    file: path,
    label,
    size,
    start: edge(i),
    end: edge(i + 1),
    bytes: edge(i + 1) - edge(i),
    ...(i === 0 ? { line } : { guessed: true }),
  }));
}

const PROBE_BYTES = 4 * KB;

/** Many short ranges, so that a sorted file is sampled as well as a shuffled one. */
export function rangeProbes<S extends RangeSplit>(split: S, share: number): S[] {
  // Where a request is dear, fewer and longer.
  const bytes = Math.max(PROBE_BYTES, storageOf(split.file).gapBytes);
  const count = Math.ceil((split.bytes * share) / bytes);
  if (count * bytes * 2 > split.bytes) return [split];
  return Array.from({ length: count }, (_, i) => {
    const start = split.start + Math.floor((split.bytes * (i + 0.5)) / count - bytes / 2);
    return { ...split, start, end: start + bytes, bytes, guessed: true };
  });
}

export interface Chunk {
  bytes: Bytes;
  /** It ends where the file does. */
  last: boolean;
}

/** Reads chunks from wherever its user has got to, and longer ones for as long as that is the same place. */
export class ChunkReader {
  private previous = -1;
  private length = 0;

  constructor(
    private readonly split: RangeSplit,
    private readonly meter: { bytesRead: number },
  ) {}

  /** Undefined if the record at `position` is past the limit. */
  async from(position: number): Promise<Chunk | undefined> {
    const { file, end, size, label } = this.split;
    if (position === this.previous && this.length >= LIMITS.rowBytes) return undefined;
    this.length =
      position === this.previous
        ? Math.min(LIMITS.rowBytes, this.length * 4)
        : Math.min(storageOf(file).chunkBytes, Math.max(0, end - position) + KB);
    this.previous = position;
    const to = Math.min(size, position + this.length);
    const bytes = await readRange(file, position, to);
    if (bytes.length < to - position) throw new GeoshardError('io', `${label} became shorter while it was being read.`);
    this.meter.bytesRead += bytes.length;
    return { bytes, last: to === size };
  }
}

export const TOO_LONG = `the row is longer than the limit of ${formatBytes(LIMITS.rowBytes)}`;
export const NOT_UTF8 = 'the text is not UTF-8; name its encoding with --encoding, such as --encoding windows-1252';
