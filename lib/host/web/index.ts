// The host in a browser, on a page or in a worker. It only reads, and only over HTTP.
import { decompress } from 'fzstd';
import { GeoshardError } from '../../base/errors.js';
import type { Bytes } from '../bytes.js';
import type { Memory, Network, ReadingHost } from '../host.js';
import { encoder, WebBytes } from './bytes.js';

const bytesIn: Memory['bytesIn'] = (memory, offset, length) =>
  new WebBytes(memory as ArrayBuffer, offset, length) as unknown as Bytes;
const allocate = (size: number): Bytes => bytesIn(new ArrayBuffer(size));
const asBytes = (bytes: Uint8Array): Bytes => bytesIn(bytes.buffer, bytes.byteOffset, bytes.length);
const copyOf = (bytes: ArrayLike<number>): Bytes => asBytes(new Uint8Array(bytes));

function compare(a: Uint8Array, b: Uint8Array): number {
  for (let i = 0; i < a.length && i < b.length; i++) if (a[i] !== b[i]) return a[i] < b[i] ? -1 : 1;
  return Math.sign(a.length - b.length);
}

const memory: Memory = {
  allocate,
  bytesIn,
  asBytes,
  copyOf,
  compare,
  concat(parts) {
    const whole = allocate(parts.reduce((size, part) => size + part.length, 0));
    for (let i = 0, at = 0; i < parts.length; at += parts[i++].length) whole.set(parts[i], at);
    return whole;
  },
  encode(text, encoding) {
    if (encoding === 'utf8') return asBytes(encoder.encode(text));
    // As on Node, it ends at the first pair that is not hexadecimal.
    if (encoding === 'hex') return copyOf((text.match(/[\da-f]{2}/giy) ?? []).map((pair) => Number.parseInt(pair, 16)));
    return asBytes(Uint8Array.from(encoding === 'base64' ? atob(text) : text, (letter) => letter.charCodeAt(0)));
  },
  utf8Length: (text) => encoder.encode(text).length,
  isUtf8: (bytes) => compare(bytes, encoder.encode(asBytes(bytes).toString())) === 0,
};

const CRC_TABLE = new Int32Array(256).map((_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

function crc32(data: Uint8Array | string, before = 0): number {
  const bytes = typeof data === 'string' ? encoder.encode(data) : data;
  let crc = ~before;
  for (let i = 0; i < bytes.length; i++) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ bytes[i]) & 255];
  return ~crc >>> 0;
}

const network: Network = {
  cors: true,
  // A single range is the only one of our headers that needs no preflight. Redirects are followed, since a page may not
  // look at one. The cache is left out: it could hide a new version, and Chromium's serves one range of a file at a time.
  async fetch(url, { headers: { range }, signal }) {
    const request = { headers: new Headers(range ? { range } : {}), signal, cache: 'no-store' } as const;
    const response = await fetch(url, request).catch(() => {
      // A browser does not tell a page which of the two it was.
      throw new Error(
        'the server cannot be reached, or CORS forbids its answer. Every answer, even a 404, needs an Access-Control-Allow-Origin header',
      );
    });
    if (response.status !== 200 || !range || range.startsWith('bytes=0-')) return response;
    const finding = `The server of ${url.origin}${url.pathname} ignores the Range header, and sends the whole file`;
    throw new GeoshardError('unsupported', `${finding}. A browser needs one that answers range requests.`);
  },
  statusText: () => undefined,
};

export const host: ReadingHost = {
  ...memory,
  ...network,
  crc32,
  zstd: async () => ({
    decompress,
    compress() {
      throw new GeoshardError('unsupported', 'A browser cannot write blocks.');
    },
  }),
  warn: (message) => console.warn(`geoshard: ${message}`),
  // A timer would wait a second or more in a tab that is hidden.
  turn: () =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.addEventListener('message', () => resolve(port1.close()));
      port1.start();
      port2.postMessage(null);
    }),
  setting: () => undefined,
};
