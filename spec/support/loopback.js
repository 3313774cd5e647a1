// Small servers of the tests' own, on 127.0.0.1. They end with the test that started them.
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { after } from 'node:test';
import { pointAwsAt } from './servers.js';

export async function serve(handle, endsWithTest = true) {
  const requests = [];
  const server = createServer((request, response) => handle(request, response, requests.push(request)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  if (endsWithTest) after(() => server.close().closeAllConnections());
  return { base: `http://127.0.0.1:${server.address().port}`, requests, server };
}

/** Sends the one range that is asked for, or else all the bytes. */
export function sendBytes({ headers }, response, bytes, { ranges = true, most = Infinity } = {}) {
  const [start, last] = /^bytes=(\d+)-(\d+)$/.exec(headers.range)?.slice(1).map(Number) ?? [];
  if (!ranges || start === undefined) return response.setHeader('content-length', bytes.length).end(bytes);
  if (start >= bytes.length) return response.writeHead(416).end();
  const part = bytes.subarray(start, Math.min(last + 1, start + most));
  response.writeHead(206, { 'content-range': `bytes ${start}-${start + part.length - 1}/${bytes.length}` }).end(part);
}

/** This process's environment, with these as its only settings for proxies. */
export function withProxies(variables) {
  const others = Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name));
  return { ...Object.fromEntries(others), ...variables };
}

/** A proxy that forwards plain HTTP and tunnels the rest, to this machine only. Tunnels are among its `requests`. */
export async function startProxy() {
  const proxy = await serve((request, response) => {
    const { port, pathname, search } = new URL(request.url);
    const { method, headers } = request;
    const onward = forward({ host: '127.0.0.1', port, path: pathname + search, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  proxy.server.on('connect', (request, socket) => {
    proxy.requests.push(request);
    const onward = connect(request.url.split(':')[1], '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket.on('error', () => onward.destroy()).pipe(onward);
    onward.on('error', () => socket.destroy()).pipe(socket);
  });
  return proxy;
}

/**
 * As much of S3 as geoshard uses, in memory, with this process's AWS settings pointed at it. `objects` are by
 * `/bucket/key`. A test may set `habit(request, response)`, which returns something true if it has answered.
 */
export async function startStore() {
  const store = { objects: new Map(), encodings: new Map(), parts: [], habit: undefined };
  const { objects, encodings } = store;
  const xml = (name, ...inner) => `<${name}>${inner.flat().join('')}</${name}>`;
  function list(bucket, prefix) {
    const keys = [...objects.keys()].map((path) => path.slice(bucket.length)).filter((key) => key.startsWith(prefix));
    const names = new Set(keys.map((key) => prefix + key.slice(prefix.length).replace(/\/.*/, '/')));
    const entryOf = (key) =>
      key.endsWith('/') && key !== prefix
        ? xml('CommonPrefixes', xml('Prefix', key))
        : xml('Contents', xml('Key', key), xml('Size', objects.get(bucket + key).length));
    return xml('ListBucketResult', [...names].map(entryOf));
  }
  const { base, requests } = await serve(async (request, response) => {
    const { method, headers } = request;
    const { pathname: path, searchParams: query } = new URL(request.url, 'http://127.0.0.1');
    request.body = await buffer(request);
    if (store.habit?.(request, response)) return;
    if (query.has('list-type')) return response.end(list(path.replace(/\/?$/, '/'), query.get('prefix')));
    if (query.has('uploads')) {
      store.parts = [];
      return response.end(xml('InitiateMultipartUploadResult', xml('UploadId', 1)));
    }
    if (query.has('partNumber')) return response.setHeader('etag', store.parts.push(request.body)).end();
    if (method === 'DELETE') objects.delete(path);
    else if (method === 'POST') objects.set(path, Buffer.concat(store.parts));
    else if (method === 'PUT') {
      if (headers['if-none-match'] && objects.has(path)) return response.writeHead(412).end();
      objects.set(path, objects.get(`/${headers['x-amz-copy-source']}`) ?? request.body);
    } else {
      if (!objects.has(path)) return response.writeHead(404).end();
      if (encodings.has(path)) response.setHeader('content-encoding', encodings.get(path));
      return sendBytes(request, response, objects.get(path));
    }
    response.end(xml('Result', xml('ETag', 1)));
  });
  pointAwsAt(base);
  return Object.assign(store, { base, requests });
}
