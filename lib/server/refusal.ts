// The requests that the server turns down.
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { quoted } from '../base/errors.js';

/** Its message is for the client. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * The request's URL, unless it may come from another site's page. Such a page can make a browser ask us directly, which
 * the browser then admits in a header. Or it can have its own name resolve to this machine, and so pass for our page: then
 * the Host is that name. An address cannot be lent in that way.
 */
export function admit({ method, headers, url = '' }: IncomingMessage, names: ReadonlySet<string>): URL {
  const { host = '', origin } = headers;
  // A proxy in front of the server may be the one that speaks TLS.
  const base = `${headers['x-forwarded-proto'] === 'https' ? 'https' : 'http'}://${host}`;
  if (!/^[\w.:[\]-]+$/.test(host) || !url.startsWith('/') || !URL.canParse(base + url))
    throw new Refusal(400, 'The request has no proper Host and path.');
  const asked = new URL(base + url);
  if (!isIP(asked.hostname.replace(/^\[|\]$/g, '')) && !names.has(asked.hostname))
    throw new Refusal(
      403,
      `The server does not answer to ${quoted(asked.hostname)}. Start it with --allow-host to let it.`,
    );
  const isLinkToMap = headers['sec-fetch-dest'] === 'document' && asked.pathname === '/';
  const isForeign = /^(cross|same)-site$/.test(String(headers['sec-fetch-site'])) && !isLinkToMap;
  if (isForeign || (origin !== undefined && origin !== asked.origin))
    throw new Refusal(403, 'The server does not answer the pages of other origins.');
  if (method !== 'GET' && method !== 'HEAD') throw new Refusal(405, 'The server is read-only.');
  return asked;
}
