// Requests to S3, with the usual AWS settings. The SDK signs and parses them; time-outs and retries are ours.

import { stringify } from 'node:querystring';
import { S3, type S3ClientConfig, S3ServiceException } from '@aws-sdk/client-s3';
import type { Dispatcher } from 'undici';
import { GeoshardError } from '../../base/errors.js';
import { proxied } from '../../host/node/proxy.js';
import { shown } from '../../storage/paths.js';
import { persevere, Refusal, type Watchdog } from '../../storage/retry.js';

export interface Request {
  client: S3;
  /** The bucket and key of the path. */
  object: { Bucket: string; Key: string };
  options: { abortSignal: AbortSignal };
  watchdog: Watchdog;
}

const clients = new Map<boolean, Promise<S3>>();
const PASSING = /^(ConditionalRequestConflict|RequestTimeout|RequestTimeTooSkewed|InternalError|SlowDown)$/;

interface SignedRequest {
  protocol: string;
  hostname: string;
  port?: number;
  method: Dispatcher.HttpMethod;
  path: string;
  query?: Record<string, string | string[] | null>;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** Sends the SDK's requests through a dispatcher, since its own handler knows nothing of proxies. */
function handlerFor(dispatcher: Dispatcher): S3ClientConfig['requestHandler'] {
  return {
    async handle(request: SignedRequest, { abortSignal: signal }: { abortSignal?: AbortSignal } = {}) {
      const { protocol, hostname, port, method, headers, body } = request;
      const origin = `${protocol}//${hostname}${port ? `:${port}` : ''}`;
      const query = stringify(request.query);
      const path = query ? `${request.path}?${query}` : request.path;
      const response = await dispatcher.request({ origin, path, method, headers, body, signal });
      // An answer that nobody reads is aborted, which must not end the process.
      response.body.on('error', () => undefined);
      return { response };
    },
  };
}

async function connect(anonymous: boolean): Promise<S3> {
  // The SDK's notice that its later releases need a later Node is nothing that our users can act on.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const { config } = new S3({});
  const proxy = await proxied();
  const settings: S3ClientConfig = {
    region: await config.region().catch(() => 'us-east-1'),
    followRegionRedirects: true,
    // Other stores than Amazon's seldom have a host name for each bucket, or the newer checksums.
    forcePathStyle: (await config.serviceConfiguredEndpoint?.()) !== undefined,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    maxAttempts: 1,
    ...(proxy && { requestHandler: handlerFor(proxy.dispatcher), expectContinueHeader: false }),
  };
  if (!anonymous) return new S3(settings);
  const credentials = { accessKeyId: '', secretAccessKey: '' };
  return new S3({ ...settings, credentials, signer: { sign: async (request) => request } });
}

/** A store's own message may quote the key and the signature, so only the name of its error is kept. */
function refusalOf(error: unknown): unknown {
  const { name, $metadata } = error as S3ServiceException;
  if (name === 'CredentialsProviderError') {
    const remedy = 'set AWS_PROFILE or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give --anonymous';
    return new Refusal(`there are no AWS credentials; ${remedy}`, 0);
  }
  const status = $metadata?.httpStatusCode ?? 0;
  if (!(error instanceof S3ServiceException) && status < 300) return error;
  const reason = `the server answered ${status}${/^(Unknown|Error|\d)/.test(name) ? '' : ` ${name}`}`;
  return new Refusal(reason, status, PASSING.test(name) || undefined);
}

export function objectOf(path: string): Request['object'] {
  const [, Bucket, Key = ''] = /^s3:\/\/(?:anonymous@)?([\w.-]+)(?:\/(.*?)\/*)?$/is.exec(path) ?? [];
  if (Bucket) return { Bucket, Key };
  throw new GeoshardError('usage', `${shown(path)} is not like s3://bucket/key. Credentials go in the AWS settings.`);
}

/** One try at a request. */
export async function askOnce<T>(
  path: string,
  watchdog: Watchdog,
  request: (request: Request) => Promise<T>,
): Promise<T> {
  const object = objectOf(path);
  const anonymous = /^s3:\/\/anonymous@/i.test(path);
  if (!clients.has(anonymous)) clients.set(anonymous, connect(anonymous));
  const client = await (clients.get(anonymous) as Promise<S3>);
  return request({ client, object, options: { abortSignal: watchdog.signal }, watchdog }).catch((error: unknown) => {
    throw refusalOf(error);
  });
}

export function ask<T>(verb: string, path: string, request: (request: Request) => Promise<T>): Promise<T> {
  return persevere(verb, path, (watchdog) => askOnce(path, watchdog, request));
}
