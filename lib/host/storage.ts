import type { Bytes } from './bytes.js';

/** From `start` up to, but without, `end`. */
export type ByteRange = readonly [start: number, end: number];

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export interface Entry {
  name: string;
  folder: boolean;
  size: number;
}

export interface Status extends Omit<Entry, 'name'> {
  /**
   * Only of what must be read from start to end: a pipe, or a file that a server compresses or gives no ranges of.
   * Its `size` may then be unknown, and 0.
   */
  stream?(): AsyncIterable<Uint8Array>;
}

/** Only HTTP heeds these. */
export interface ReadHints {
  /** Drops the requests that are under way. */
  signal?: AbortSignal;
  /** To keep to this many requests, what lies between the closest ranges is read too. */
  mostRequests?: number;
}

/** All I/O goes through this. */
export interface Storage extends Operations {
  /** Ranges that lie closer than this are cheaper to read as one. */
  readonly gapBytes: number;
  /** How much a sequential reader should ask for at a time. */
  readonly chunkBytes: number;
}

/** Failures are `io` errors, with the code `ENOENT` for what does not exist and `EACCES` for what is forbidden. */
export interface Operations {
  /** Undefined if nothing is there. */
  stat(path: string): Promise<Status | undefined>;
  /** What is directly in a folder; nothing if there is no such folder. */
  list(folder: string): Promise<Entry[]>;
  /** One buffer for each range, cut short where the file ends. A single range may be read `into` memory that fits it. */
  read(path: string, ranges: readonly ByteRange[], into?: Bytes, hints?: ReadHints): Promise<Bytes[]>;
  /** Writes a file. Until `sync` it may not survive a power cut. */
  write(path: string, chunks: Chunks): Promise<void>;
  /** Writes a file that appears whole or not at all, over any that is there. */
  replace(path: string, chunks: Chunks): Promise<void>;
  /**
   * Writes a file that appears whole, unless one is there: then it returns false. That one may be its own, from a try
   * whose answer was lost. The name is durable once its folder is synced. A storage that cannot throws `unsupported`.
   */
  create(path: string, bytes: Uint8Array): Promise<boolean>;
  /** Makes a file, or the names in a folder, durable. */
  sync(path: string): Promise<void>;
  move(from: string, to: string): Promise<void>;
  /** Makes a folder and its parents. Returns the topmost one that it had to make. */
  makeFolder(folder: string): Promise<string | undefined>;
  /** It is no error if nothing is there. */
  remove(path: string): Promise<void>;
  /** Does nothing unless the folder is there and empty. */
  removeFolder(folder: string): Promise<void>;
}
