// Sending requests through the proxies that the environment names. The variables mean what they mean to curl.
import { BlockList, isIP } from 'node:net';
import type { Dispatcher } from 'undici';
import { GeoshardError } from '../../base/errors.js';
import { lazy } from '../../base/lazy.js';

const setting = (name: string): string => process.env[name] || process.env[name.toUpperCase()] || '';

/** An entry of NO_PROXY is `*`, a domain with all under it, an address or a CIDR range. It may name a port. */
function matches(entry: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$|\.$/g, '');
  const [, name = entry, port] = /^\[(.*)\](?::(\d+))?$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  if (name === '*') return true;
  if (!isIP(host)) return `.${host}`.endsWith(`.${name.replace(/^\*?\.|\.$/g, '')}`);
  const [family, most] = isIP(host) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const [, address = '', bits = most] = /^([^/]*)(?:\/(\d+))?$/.exec(name) ?? [];
  if (isIP(address) !== isIP(host) || Number(bits) > most) return false;
  const range = new BlockList();
  range.addSubnet(address, Number(bits), family);
  return range.check(host, family);
}

/** The proxy to reach a URL through, if any. */
export function proxyFor(url: URL): string | undefined {
  const name = `${url.protocol.slice(0, -1)}_proxy`;
  const value = setting(name);
  const exempt =
    setting('no_proxy')
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if (!value || exempt.some((entry) => matches(entry, url))) return undefined;
  const proxy = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return proxy;
  // The value is not shown, since it may hold a password.
  throw new GeoshardError('usage', `${name.toUpperCase()} must be like http://host:port or https://host:port.`);
}

export interface Proxied {
  fetch: typeof import('undici').fetch;
  /** Chooses the route for each origin, so a redirect may take another than its request did. */
  dispatcher: Dispatcher;
}

async function load(): Promise<Proxied> {
  const { Agent, Pool, ProxyAgent, fetch } = await import('undici');
  // undici would try a tunnel again at once, and for ever, if the proxy hangs up. It gives up on any other error.
  const clientFactory = (origin: URL, options: object): Dispatcher => {
    const pool = new Pool(origin, options);
    const connect = pool.connect.bind(pool);
    return Object.assign(pool, {
      connect: (request: Dispatcher.ConnectOptions) =>
        connect(request).catch(({ message }: Error) => Promise.reject(new Error(`the proxy failed: ${message}`))),
    });
  };
  const factory = (origin: string | URL, options: object): Dispatcher => {
    const uri = proxyFor(new URL(origin));
    // Plain HTTP is forwarded, because proxies seldom allow a tunnel to any port but 443.
    return uri ? new ProxyAgent({ ...options, uri, proxyTunnel: false, clientFactory }) : new Pool(origin, options);
  };
  // Every request has a watchdog for its time-outs.
  return { fetch, dispatcher: new Agent({ factory, headersTimeout: 0, bodyTimeout: 0 }) };
}

const loaded = lazy(load);

/** Undefined, and nothing is loaded, unless the environment names a proxy. */
export function proxied(): Promise<Proxied> | undefined {
  if (!setting('http_proxy') && !setting('https_proxy')) return undefined;
  return loaded();
}
