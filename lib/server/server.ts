// The server of `geoshard serve`. A request passes refusal.ts, and routes.ts says what it wants. If that takes reading rows,
// it goes to a thread of pool.ts, where answers.ts reads a snapshot of a layer. page/ is the map, which runs in the browser.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import type { Writable } from 'node:stream';
import { createGzip } from 'node:zlib';
import { host } from '#host';
import { utf8 } from '../base/bytes.js';
import { checkWhole, GeoshardError, messageOf, quoted } from '../base/errors.js';
import { warnerOf } from '../engine/options.js';
import { layerNameOf } from '../operations/lon-lat.js';
import { checkReadOptions, refuseUnknown, SOURCE_OPTIONS } from '../operations/options.js';
import type { SourceLike, SourceOptions } from '../operations/source.js';
import { freeName } from '../table/schema.js';
import { Layer } from './layer.js';
import { Pool } from './pool.js';
import { admit, Refusal } from './refusal.js';
import { type Reply, replyTo } from './routes.js';

export interface ServeOptions extends SourceOptions {
  /** Default: 8080. With 0, it takes a free one. */
  port?: number;
  /** The address to listen on. Default: 127.0.0.1, which only this machine can reach. */
  host?: string;
  /** The names that it may be asked by, beside addresses, `localhost` and `host`. */
  allowHosts?: readonly string[];
  /** The URL of raster tiles, with `{z}`, `{x}` and `{y}` in it, for the map to show under the layers. */
  basemap?: string;
  /** The seconds that a request may take, or a download between two of its chunks. Default: 30. */
  timeout?: number;
}

export interface Server {
  url: string;
  /** Stops all requests, and removes any temporary copies. */
  close(): Promise<void>;
}

/** Paths, each a layer of its own; or any sources, by the names of their layers. */
export type Layers = string | readonly string[] | Readonly<Record<string, SourceLike>>;

/** Each thread keeps its own copy of the R-trees that it has read. */
const MOST_THREADS = 4;
const ASSET_TYPES: Record<string, string> = {
  'map.js': 'text/javascript',
  'worker.js': 'text/javascript',
  'map.css': 'text/css',
  'icon.svg': 'image/svg+xml',
};
const asset = (name: string): Uint8Array => host.readOwn(new URL(`page/${name}`, import.meta.url));

function namedSources(given: Layers): [string, SourceLike][] {
  if (typeof given !== 'string' && !Array.isArray(given)) return Object.entries(given);
  const taken = new Set<string>();
  return ([given].flat() as string[]).map((path) => {
    const name = freeName(layerNameOf(path), taken);
    taken.add(name.toLowerCase());
    return [name, path];
  });
}

/** The page may run only its own scripts, and reach only this server and the basemap's. */
function policyOf(basemap: string | undefined): string {
  const isTemplate = (url: string): boolean => ['{z}', '{x}', '{y}'].every((part) => url.includes(part));
  if (
    basemap !== undefined &&
    !(/^https?:\/\/[\w.:[\]-]+\//.test(basemap) && URL.canParse(basemap) && isTemplate(basemap))
  )
    throw new GeoshardError(
      'usage',
      `A basemap is an http or https URL with {z}, {x} and {y}, not ${quoted(basemap)}.`,
    );
  const other = basemap === undefined ? '' : ` ${new URL(basemap).origin}`;
  return `default-src 'self'; connect-src 'self'${other}; img-src 'self' data: blob:${other}; frame-ancestors 'none'; base-uri 'none'`;
}

class MapServer implements Server {
  url = '';
  private readonly layers = new Map<string, Layer>();
  private readonly http = createServer((request, response) => this.handle(request, response));
  private readonly names: Set<string>;
  private readonly policy: string;
  private readonly pool: Pool;
  /** A download is as slow as its client, so it must not hold up the map. */
  private readonly downloads = new Pool(2);
  private closing: Promise<void> | undefined;

  constructor(private readonly options: ServeOptions) {
    const { host: own = 'localhost', allowHosts = [], threads = Math.min(MOST_THREADS, host.cores()) } = options;
    this.names = new Set(['localhost', own, ...allowHosts].map((name) => name.toLowerCase()));
    this.policy = policyOf(options.basemap);
    this.pool = new Pool(threads);
  }

  async start(sources: [string, SourceLike][]): Promise<void> {
    const { port = 8080, host: address = '127.0.0.1', allowHosts, basemap, timeout, ...reading } = this.options;
    for (const [name, source] of sources) this.layers.set(name, await Layer.open(name, source, reading));
    checkReadOptions(
      Array.from(this.layers.values(), ({ rows }) => rows),
      reading,
      warnerOf(reading),
    );
    const snapshots = await Promise.all(Array.from(this.layers.values(), (layer) => layer.newest()));
    await this.pool.warm(snapshots);
    await once(this.http.listen(port, address), 'listening').catch(({ code, message }) => {
      const reason = code === 'EADDRINUSE' ? 'it is in use. Choose another with --port' : message;
      throw new GeoshardError('io', `Cannot listen on port ${port} of ${address}: ${reason}.`, code);
    });
    const bound = this.http.address() as AddressInfo;
    const shown = /^(0\.0\.0\.0|::)$/.test(address) ? '127.0.0.1' : isIPv6(address) ? `[${address}]` : address;
    this.url = `http://${shown}:${bound.port}/`;
    if (!/^(127\.|::1$)/.test(bound.address))
      warnerOf(this.options)(
        'Whoever can reach this machine can now read all the rows. The server asks for no password.',
      );
  }

  private async reply(request: IncomingMessage): Promise<Reply> {
    const url = admit(request, this.names);
    const name = url.pathname.slice(1);
    if (Object.hasOwn(ASSET_TYPES, name)) return { type: ASSET_TYPES[name], body: asset(name) };
    if (name === 'settings.json') return { type: 'application/json', body: { basemap: this.options.basemap } };
    if (name === '' && request.headers.accept?.includes('text/html') && url.searchParams.get('f') !== 'json')
      return { type: 'text/html; charset=utf-8', body: asset('index.html') };
    return replyTo(url, this.layers);
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { timeout = 30 } = this.options;
    const stopper = new AbortController();
    const { signal } = stopper;
    const timer = setTimeout(
      () => stopper.abort(new Refusal(503, `The request took over ${timeout} seconds.`)),
      timeout * 1000,
    );
    response.on(
      'close',
      () => response.writableFinished || stopper.abort(new Refusal(400, 'The request was dropped.')),
    );
    response.setHeader('content-security-policy', this.policy).setHeader('x-content-type-options', 'nosniff');
    response.setHeader('cache-control', 'no-cache').setHeader('vary', 'accept, accept-encoding');
    // The status waits for the first chunk, since until then it may yet be an error's.
    let body: Writable | undefined;
    try {
      // It may have to wait for a new copy of a layer.
      const reply = await Promise.race([
        this.reply(request),
        once(signal, 'abort').then(() => Promise.reject(signal.reason)),
      ]);
      const write = async (chunk: Uint8Array): Promise<void> => {
        if (chunk.length === 0) return;
        body ??= begin(request, response, reply);
        if (!body.write(chunk)) await once(body, 'drain', { signal }).catch(() => undefined);
        if (reply.fileName) timer.refresh();
      };
      if ('body' in reply)
        await write(reply.body instanceof Uint8Array ? reply.body : utf8(JSON.stringify(reply.body)));
      else if (request.headers['if-none-match'] === tagOf(reply)) response.statusCode = 304;
      else await (reply.fileName ? this.downloads : this.pool).ask(reply.snapshot, reply.question, signal, write);
      if (!body && response.statusCode === 200) response.statusCode = 204;
      (body ?? response).end();
    } catch (error) {
      const { status, message } = this.refusalOf(error);
      body?.destroy();
      if (body) response.destroy();
      else {
        response.writeHead(status, {
          'content-type': 'application/json',
          ...(status === 405 && { allow: 'GET, HEAD' }),
        });
        response.end(JSON.stringify({ code: STATUS_CODES[status], description: message }));
      }
    } finally {
      clearTimeout(timer);
    }
  }

  /** What is not the client's fault may name files, so only whoever runs the server is told. */
  private refusalOf(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    if (error instanceof GeoshardError && /^(usage|input|unsupported)$/.test(error.kind))
      return new Refusal(error.code === 'ENOENT' ? 404 : 400, error.message);
    if (!this.closing) warnerOf(this.options)(`A request failed: ${messageOf(error)}`);
    return new Refusal(500, "The rows could not be read. The server's own output says why.");
  }

  close(): Promise<void> {
    this.closing ??= (async () => {
      this.http.close().closeAllConnections();
      await Promise.all([this.pool.close(), this.downloads.close()]);
      for (const layer of this.layers.values()) await layer.close();
    })();
    return this.closing;
  }
}

/** An answer stays the same as long as its snapshot does. */
const tagOf = (reply: Reply): string => ('snapshot' in reply ? `W/"${reply.snapshot.stamp}"` : '');

/** Sends the headers, and gives what the body is written to. */
function begin(request: IncomingMessage, response: ServerResponse, reply: Reply): Writable {
  response.setHeader('content-type', reply.type);
  if (tagOf(reply)) response.setHeader('etag', tagOf(reply));
  if (reply.fileName) {
    const name = encodeURIComponent(reply.fileName).replace(/['()*]/g, (it) => `%${it.charCodeAt(0).toString(16)}`);
    response.setHeader('content-disposition', `attachment; filename*=UTF-8''${name}`);
  }
  if (!/\bgzip\b(?!;\s*q=0(\.0*)?(,|$))/.test(request.headers['accept-encoding'] ?? '')) return response;
  const zipper = createGzip({ level: 1, chunkSize: 1 << 16 });
  zipper.pipe(response.setHeader('content-encoding', 'gzip'));
  return zipper;
}

export async function startServer(layers: Layers, options: ServeOptions): Promise<Server> {
  refuseUnknown(options, [...SOURCE_OPTIONS, 'port', 'host', 'allowHosts', 'basemap', 'timeout']);
  const { port = 0, timeout = 1, threads, signal } = options;
  checkWhole('The port', port, 0);
  checkWhole('The number of threads', threads, 1);
  if (port > 65535) throw new GeoshardError('usage', `The port is at most 65535, not ${port}.`);
  if (!(timeout > 0 && timeout <= 86_400))
    throw new GeoshardError('usage', `The timeout is above 0 and at most 86400 seconds, not ${timeout}.`);
  const sources = namedSources(layers);
  if (sources.length === 0) throw new GeoshardError('usage', 'There is no source to serve.');
  if (sources.length > 1 && options.rejects !== undefined)
    throw new GeoshardError('usage', '--rejects takes the bad rows of one source, so serve that alone.');
  const server = new MapServer(options);
  try {
    await server.start(sources);
    signal?.throwIfAborted();
  } catch (error) {
    await server.close();
    throw error;
  }
  signal?.addEventListener('abort', () => server.close(), { once: true });
  return server;
}
