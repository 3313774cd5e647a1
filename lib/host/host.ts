// All that differs between Node and a browser. `import { host } from '#host'` gives the one that package.json names
// for the platform.
import type { Bytes } from './bytes.js';
import type { Database } from './database.js';
import type { Chunks, Storage } from './storage.js';

export type { Writable } from 'node:stream';

export interface Host extends Memory, Codecs, Files, Network, Threads, Modules, Runtime {}

/** As much as it takes to read a dataset over HTTP, which is all that a browser does. */
export type ReadingHost = Memory & Network & Runtime & Pick<Codecs, 'crc32' | 'zstd'>;

export interface Memory {
  /** Memory of its own, which is not cleared. */
  allocate(size: number): Bytes;
  /** A view of memory, without a copy. */
  bytesIn(memory: ArrayBufferLike, offset?: number, length?: number): Bytes;
  /** The same memory, without a copy. */
  asBytes(bytes: Uint8Array): Bytes;
  copyOf(bytes: ArrayLike<number>): Bytes;
  concat(parts: readonly Uint8Array[]): Bytes;
  compare(a: Uint8Array, b: Uint8Array): number;
  encode(text: string, encoding: 'utf8' | 'latin1' | 'hex' | 'base64'): Bytes;
  utf8Length(text: string): number;
  isUtf8(bytes: Uint8Array): boolean;
}

/** Turns a text's bytes into characters piece by piece. What is not text becomes U+FFFD. */
export interface CodePage {
  write(bytes: Bytes): string;
  end(): string | undefined;
}

/** A file in a zip, as the zip's directory describes it. */
export interface ZipMember {
  name: string;
  encrypted: boolean;
  /** The number of its compression method. */
  method: number;
  compressedSize: number;
  size: number;
  crc32: number;
  /** Where in the zip its compressed bytes begin. */
  start(): Promise<number>;
}

/** Those that decompress throw on damaged input. */
export interface Codecs {
  /** Text counts as UTF-8. `before` is the checksum of what came before. */
  crc32(data: Uint8Array | string, before?: number): number;
  /** In hexadecimal digits. */
  sha256(chunks: Iterable<Uint8Array | string> | AsyncIterable<Uint8Array | string>): Promise<string>;
  /** Quick rather than tight. */
  gzip(bytes: Uint8Array): Bytes;
  gunzip(bytes: Uint8Array, mostBytes: number): Bytes;
  unbrotli(bytes: Uint8Array, mostBytes: number): Bytes;
  zstd(): Promise<{
    compress(bytes: Uint8Array, level: number): Uint8Array;
    decompress(bytes: Uint8Array): Uint8Array;
  }>;
  /** The names are those of `DecompressionStream`. An error of the source passes through as it is. */
  decompress(chunks: Chunks, format: 'gzip' | 'deflate' | 'deflate-raw' | 'brotli'): AsyncIterable<Bytes>;
  /** Walks the directory of a zip of this size. It calls `read` for a few bytes at a time. */
  zipMembers(size: number, read: (start: number, end: number) => Promise<Bytes>): AsyncIterable<ZipMember>;
  /** For the encodings that `TextDecoder` lacks. Undefined if there is no such encoding. */
  codePage(encoding: string): CodePage | undefined;
  /** The pixels are four bytes each, and opaque. */
  png(width: number, height: number, pixels: Bytes): Bytes;
  /** Undoes the escapes of a URL, and leaves a malformed one as it is. */
  percentDecoded(text: string): string;
  /** Takes whatever can be cloned between threads. */
  serialize(value: unknown): Bytes;
  /** The typed arrays in the value own their memory. */
  deserialize<T>(bytes: Uint8Array): T;
}

export interface Files {
  /** What holds the paths that are not URLs. */
  readonly disk: Storage;
  /** The spelling of those paths. Each is as in Node's `path` module. */
  readonly path: {
    readonly sep: string;
    join(...parts: string[]): string;
    resolve(path: string): string;
    dirname(path: string): string;
    basename(path: string): string;
    extname(path: string): string;
    readonly posix: { normalize(path: string): string };
  };
  /** An absolute path with its links resolved, as far as it exists. */
  realPath(path: string): string;
  /** Where temporary files go unless the user says otherwise. */
  temporaryRoot(): string;
  /**
   * Takes charge of a folder on the disk, and closes it to other users if it is `secret`. The function that it returns
   * removes the folder with all in it, and so does the end of the program.
   */
  holdTemporary(folder: string, secret: boolean): () => void;
  /** Whether the text has wildcards or braces. */
  isPattern(text: string): boolean;
  /** The files on the disk that a pattern matches. */
  glob(pattern: string): Promise<string[]>;
  /** A SQLite database on the disk. One that is not `new` is only read. `label` is its name in messages. */
  database(path: string, label: string, mode: 'read' | 'new'): Promise<Database>;
  standardInput(): AsyncIterable<Uint8Array>;
  /** The same chunks. An abort ends even a wait for the next one, and closes their source. */
  abortable(chunks: Chunks, signal: AbortSignal | undefined): AsyncIterable<Uint8Array>;
}

export interface Network {
  /** Requests are subject to CORS: one for several ranges needs a preflight, and `Content-Range` may be hidden. */
  readonly cors: boolean;
  /** As the global `fetch`, but through the user's proxy if there is one. */
  fetch(
    url: URL,
    request: Pick<RequestInit, 'signal' | 'redirect'> & { headers: Record<string, string> },
  ): Promise<Response>;
  /** The usual words for an HTTP status, such as `Not Found`. */
  statusText(status: number): string | undefined;
}

/** A thread, as the one that started it sees it. Messages are cloned, except for bytes that are given as `moved`. */
export interface Worker<Message> {
  send(message: Message): void;
  /** Whether it keeps the program alive. */
  hold(held: boolean): void;
  stop(): Promise<unknown>;
}

export interface Threads {
  /** How many threads can be kept busy. */
  cores(): number;
  /** Runs the module at a URL on a new thread. `ended` is told why, even after `stop`. */
  startThread<To, From>(url: URL, receive: (message: From) => void, ended: (cause: string) => void): Worker<To>;
  /** For that module: it listens to the thread that started it, and gets the function that answers. */
  joinParent<To, From>(receive: (message: To) => void): (message: From, moved?: Uint8Array) => void;
  /** Frees the memory of bytes that have it to themselves, as those of a message do. They become empty. */
  free(bytes: Uint8Array): void;
}

export interface Modules {
  /**
   * The parts that are built on the rest of the library and yet belong to one platform. Each is the default export of
   * a module, whose path is given from lib/.
   */
  readonly parts: { s3: string; hdfs: string; spark: string };
  /** A file that comes with the package. */
  readOwn(url: URL): Bytes;
  /** The exports of a CommonJS script that comes with the package. */
  runOwn<T>(url: URL): T;
  /** PostgreSQL's parser. It starts to load as soon as it is asked for. */
  sqlParser(): typeof import('libpg-query');
  /** GeographicLib's, which the first call loads. */
  geodesics(): typeof import('geographiclib-geodesic').Geodesic;
  /** The URL of a user's module, if there is one at this path or URL. */
  findModule(name: string | URL): string | undefined;
  /** Imports a user's module, which may itself import geoshard. */
  importModule(url: string): Promise<Record<string, unknown>>;
  /** A module's URL as messages show it. */
  shownModule(url: string): string;
}

export interface Runtime {
  /** Tells the user, where the program has given no better way. */
  warn(message: string): void;
  /** Lets timers, signals and finished I/O be handled. */
  turn(): Promise<void>;
  /** A variable of the environment. */
  setting(name: string): string | undefined;
}
