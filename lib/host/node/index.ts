// The host on Node. Every run loads this file, so what a small query does not need is loaded by its first use.
import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire, register } from 'node:module';
import path from 'node:path';
import { addAbortSignal, pipeline, Readable } from 'node:stream';
import { fileURLToPath, pathToFileURL } from 'node:url';
import zlib from 'node:zlib';
import { instantiated } from '../../base/instantiated.js';
import { lazy } from '../../base/lazy.js';
import type { Codecs, Files, Host, Memory, Modules, Network, Runtime } from '../host.js';
import { holdTemporary, localStorage, realPath } from './local.js';
import { threads } from './threads.js';

const require = createRequire(import.meta.url);
const builtin = process.getBuiltinModule;

const memory: Memory = {
  allocate: (size) => Buffer.allocUnsafeSlow(size),
  bytesIn: (memory, offset, length) => Buffer.from(memory, offset, length),
  asBytes: (bytes) => (Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)),
  copyOf: (bytes) => Buffer.from(bytes as Uint8Array),
  concat: (parts) => Buffer.concat(parts),
  compare: Buffer.compare,
  encode: (text, encoding) => Buffer.from(text, encoding),
  utf8Length: (text) => Buffer.byteLength(text),
  isUtf8,
};

const DECOMPRESSORS = {
  gzip: zlib.createGunzip,
  deflate: zlib.createUnzip,
  'deflate-raw': zlib.createInflateRaw,
  brotli: zlib.createBrotliDecompress,
};

declare module 'v8' {
  interface DefaultDeserializer {
    _readHostObject(): Uint8Array;
  }
}

/** Node's own gives typed arrays that are views into the input, wherever they happen to lie. These own their memory. */
const copyingDeserializer = lazy(
  () =>
    class extends builtin('node:v8').DefaultDeserializer {
      override _readHostObject(): Uint8Array {
        const view = super._readHostObject();
        const memory = view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength) as ArrayBuffer;
        return Buffer.isBuffer(view) ? Buffer.from(memory) : new (view.constructor as Uint8ArrayConstructor)(memory);
      }
    },
);

const codecs: Codecs = {
  crc32: zlib.crc32,
  async sha256(chunks) {
    const hash = builtin('node:crypto').createHash('sha256');
    for await (const chunk of chunks) hash.update(chunk);
    return hash.digest('hex');
  },
  gzip(bytes) {
    // To set up the usual tables would take far longer than a few bytes take to compress, and very few do not shrink at all.
    const windowBits = Math.max(9, Math.min(15, 32 - Math.clz32(bytes.length)));
    const chunkSize = Math.min(1 << 16, bytes.length + 64);
    return zlib.gzipSync(bytes, { level: bytes.length < 200 ? 0 : 3, windowBits, memLevel: windowBits - 7, chunkSize });
  },
  gunzip: (bytes, maxOutputLength) => zlib.gunzipSync(bytes, { maxOutputLength }),
  unbrotli: (bytes, maxOutputLength) => zlib.brotliDecompressSync(bytes, { maxOutputLength }),
  zstd: () => instantiated(async () => (await import('@hpcc-js/wasm-zstd')).Zstd.load()),
  decompress: (chunks, format) =>
    pipeline(Readable.from(chunks, { highWaterMark: 1 }), DECOMPRESSORS[format]({ chunkSize: 1 << 20 }), () => {}),
  async *zipMembers(size, read) {
    yield* (await import('./zip.js')).zipMembers(size, read);
  },
  codePage(encoding) {
    const iconv: typeof import('iconv-lite') = require('iconv-lite');
    return iconv.encodingExists(encoding) ? iconv.getDecoder(encoding) : undefined;
  },
  png(width, height, data) {
    const { PNG }: typeof import('pngjs') = require('pngjs');
    const image = Object.assign(new PNG(), { width, height, data });
    return PNG.sync.write(image, { colorType: 2, filterType: 0, deflateStrategy: 0, deflateLevel: 6 });
  },
  percentDecoded: (text) => builtin('node:querystring').unescape(text),
  serialize: (value) => builtin('node:v8').serialize(value),
  deserialize(bytes) {
    const reader = new (copyingDeserializer())(bytes);
    reader.readHeader();
    return reader.readValue();
  },
};

const tinyglobby = lazy((): typeof import('tinyglobby') => require('tinyglobby'));

let sqlite: Promise<typeof import('./sqlite.js')> | undefined;

const files: Files = {
  disk: localStorage,
  path,
  realPath,
  temporaryRoot: () => builtin('node:os').tmpdir(),
  holdTemporary,
  isPattern: (text) => tinyglobby().isDynamicPattern(text),
  glob: (pattern) => tinyglobby().glob(pattern, { expandDirectories: false, absolute: pattern.startsWith('/') }),
  async database(path, label, mode) {
    // Of a file that is read, SQLite mostly sees only the list of layers.
    sqlite ??= instantiated(() => import('./sqlite.js'), mode === 'read');
    return (await sqlite).openDatabase(path, label, mode);
  },
  standardInput: () => process.stdin,
  abortable(chunks, signal) {
    const stream = chunks instanceof Readable ? chunks : Readable.from(chunks);
    return signal ? addAbortSignal(signal, stream) : stream;
  },
};

const network: Network = {
  cors: false,
  async fetch(url, request) {
    const proxy = await (await import('./proxy.js')).proxied();
    if (!proxy) return fetch(url, request);
    return proxy.fetch(url, { ...request, dispatcher: proxy.dispatcher }) as unknown as Promise<Response>;
  },
  statusText: (status) => builtin('node:http').STATUS_CODES[status],
};

let lent = false;

/** Lets a module import geoshard where none is installed beside it, as with a global command or on a cluster. */
function lendPackageTo(url: string): void {
  try {
    if (!lent) createRequire(url).resolve('geoshard');
  } catch {
    const own = JSON.stringify(new URL('../../index.js', import.meta.url).href);
    const hook = `export const resolve = (name, context, next) => next(name === 'geoshard' ? ${own} : name, context);`;
    register(`data:text/javascript,${encodeURIComponent(hook)}`);
    lent = true;
  }
}

const modules: Modules = {
  parts: { s3: 'node/s3/storage.js', hdfs: 'node/hdfs/storage.js', spark: 'node/spark/executor.js' },
  readOwn: (url) => readFileSync(url),
  runOwn: (url) => require(fileURLToPath(url)),
  // To import these, Node would first scan their scripts for the names of their exports.
  sqlParser: () => require('libpg-query'),
  geodesics: lazy(() => require('geographiclib-geodesic').Geodesic),
  findModule(name) {
    const url = name instanceof URL || name.startsWith('file:') ? new URL(name) : pathToFileURL(name);
    return url.protocol === 'file:' && existsSync(url) ? url.href : undefined;
  },
  importModule(url) {
    lendPackageTo(url);
    return import(url);
  },
  shownModule: fileURLToPath,
};

const runtime: Runtime = {
  warn: (message) => process.emitWarning(message, 'GeoshardWarning'),
  turn: () => new Promise((resolve) => setImmediate(resolve)),
  setting: (name) => process.env[name],
};

export const host: Host = { ...memory, ...codecs, ...files, ...network, ...threads, ...modules, ...runtime };
