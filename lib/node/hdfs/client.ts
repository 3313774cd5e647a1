// Requests to WebHDFS, Hadoop's REST interface. Each goes to the active namenode, which answers it or, for a file's
// bytes, redirects it to a datanode. They use Node's own client, since `fetch` cannot take the "100 Continue" that a
// datanode sends unasked.
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { pipeline } from 'node:stream/promises';
import { GeoshardError } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Chunks } from '../../host/storage.js';
import { shown, splitQuery } from '../../storage/paths.js';
import { cutRanges } from '../../storage/ranges.js';
import { Refusal, type Watchdog } from '../../storage/retry.js';

export type Parameters = { op: string } & Record<string, string>;

/** An exception on the server. Nearly all come with the status 403, so its name must tell what it means. */
export class RemoteException extends Refusal {
  constructor(
    readonly exception: string,
    reason: string,
    status: number,
  ) {
    const missing = /^(FileNotFound|ParentNotDirectory)/.test(exception);
    const forbidden = /^(AccessControl|Authorization|Security|InvalidToken)/.test(exception);
    const passing = /^(Standby|Retriable|SafeMode|AlreadyBeingCreated|RecoveryInProgress)/.test(exception);
    super(`${exception}: ${reason}`, missing ? 404 : forbidden ? 403 : 0, passing || status >= 500);
  }
}

interface Place {
  /** The origins of the cluster's namenodes. */
  namenodes: string[];
  /** The absolute path in HDFS. */
  file: string;
  identity: Record<string, string>;
}

export function placeOf(path: string): Place {
  const [base, query] = splitQuery(path);
  const [, secure, hosts = '', file] = /^(s?)webhdfs:\/\/([^/@]+)(.*)$/is.exec(base) ?? [];
  const namenodes = hosts
    .split(',')
    .map((host) => `http${secure && 's'}://${host}${/:\d+$/.test(host) ? '' : secure ? ':9871' : ':9870'}`);
  if (!hosts || !namenodes.every((origin) => URL.canParse(origin))) {
    throw new GeoshardError(
      'usage',
      `${shown(path)} is not like webhdfs://host:port/path. The user is HADOOP_USER_NAME.`,
    );
  }
  const { HADOOP_USER_NAME: user, HADOOP_DELEGATION_TOKEN: fallback } = process.env;
  const delegation = new URLSearchParams(query).get('delegation') || fallback;
  // A namenode refuses a request that names its user in both ways.
  const identity: Place['identity'] = delegation ? { delegation } : user ? { 'user.name': user } : {};
  return {
    namenodes,
    file: `/${file
      .split('/')
      .filter((name) => name && name !== '.')
      .join('/')}`,
    identity,
  };
}

function send(url: URL, method: string, { signal }: Watchdog, body?: Chunks): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const headers = body && { 'content-type': 'application/octet-stream' };
    const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, { method, headers, signal }, resolve);
    request.on('error', reject);
    if (body) pipeline(body, request).catch(reject);
    else request.end();
  });
}

/** Undefined if the answer is not JSON. */
export async function jsonOf<T>(response: IncomingMessage, watchdog: Watchdog): Promise<T | undefined> {
  const [body] = await cutRanges(watchdog.watch(response), 0, [[0, LIMITS.metadataBytes]]);
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}

async function checked(response: IncomingMessage, { identity }: Place, watchdog: Watchdog): Promise<IncomingMessage> {
  const { statusCode: status = 0, headers } = response;
  if (status < 400) return response;
  const answer = await jsonOf<{ RemoteException?: { exception: string; message?: string } }>(response, watchdog);
  if (answer?.RemoteException) {
    const { exception, message } = answer.RemoteException;
    const [line] = `${message}`.replaceAll(identity.delegation ?? '\0', '…').split('\n');
    throw new RemoteException(`${exception}`, line.replace(/\p{Cc}/gu, ' ').slice(0, 300), status);
  }
  const kerberos = /negotiate/i.test(headers['www-authenticate'] ?? '');
  const remedy = kerberos ? '. It asks for Kerberos, which is not supported: set HADOOP_DELEGATION_TOKEN' : '';
  // A bare 404 says that this is not WebHDFS, not that a file is missing.
  throw new Refusal(`the server answered ${status}${remedy}`, status === 404 ? 0 : status);
}

/** By cluster, the namenode that last answered as the active one. */
const active = new Map<string, string>();

/** One try at each namenode, until one is neither down nor on standby. */
export async function askNamenode(
  path: string,
  method: string,
  parameters: Parameters,
  watchdog: Watchdog,
): Promise<IncomingMessage> {
  const place = placeOf(path);
  const { namenodes, file, identity } = place;
  const first = Math.max(0, namenodes.indexOf(active.get(`${namenodes}`) ?? ''));
  const resource = `/webhdfs/v1${file.split('/').map(encodeURIComponent).join('/')}`;
  const query = new URLSearchParams({ ...parameters, ...identity });
  for (let i = 0; ; i++) {
    const namenode = namenodes[(first + i) % namenodes.length];
    active.set(`${namenodes}`, namenode);
    try {
      return await checked(await send(new URL(`${namenode}${resource}?${query}`), method, watchdog), place, watchdog);
    } catch (error) {
      const standby = error instanceof RemoteException && /^Standby|StandbyException/.test(error.message);
      if (error instanceof Refusal && !standby) throw error;
      active.set(`${namenodes}`, namenodes[(first + i + 1) % namenodes.length]);
      if (i + 1 < namenodes.length && !watchdog.signal.aborted) continue;
      const finding = 'the namenode is on standby. Name them all, as in webhdfs://one:9870,two:9870/path';
      throw standby ? new Refusal(namenodes.length > 1 ? 'no namenode is active' : finding, 503) : error;
    }
  }
}

/** Follows the namenode's redirect, whose URL carries the user or the token on. */
export async function askDatanode(
  path: string,
  redirect: IncomingMessage,
  watchdog: Watchdog,
  body?: Chunks,
): Promise<IncomingMessage> {
  const place = placeOf(path);
  const { location = '' } = redirect.resume().headers;
  if (!URL.canParse(location)) throw new Refusal('the namenode named no datanode', 0);
  const url = new URL(location);
  if (!place.namenodes[0].startsWith(url.protocol) && url.protocol !== 'https:') {
    throw new Refusal('the namenode named a datanode that is not encrypted', 0);
  }
  const response = await checked(await send(url, body ? 'PUT' : 'GET', watchdog, body), place, watchdog);
  if (response.statusCode === (body ? 201 : 200)) return response;
  throw new Refusal(`the datanode answered ${response.statusCode}`, 0);
}
