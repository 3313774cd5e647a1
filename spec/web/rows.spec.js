// The browser's module, run on Node against a server on loopback. spec/integration/web.spec.js runs it in Chromium.
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { test } from 'node:test';
import { GeoshardError, open } from 'geoshard/web';
import { createIndex } from '../../dist/lib/index.js';
import { sendBytes, serve } from '../support/loopback.js';
import { fixture, until } from '../support/sandbox.js';
import { answerOfNode, answerOfWeb, CALLS, makeSite } from '../support/web.js';

const at = await makeSite();

function sendFile(request, response, options) {
  const file = at(request.url.split('?')[0]);
  if (statSync(file, { throwIfNoEntry: false })?.isFile()) sendBytes(request, response, readFileSync(file), options);
  else response.writeHead(404).end();
}

const { base, requests } = await serve((request, response) => sendFile(request, response));
const refusal = (kind, pattern) => (error) => {
  assert.ok(error instanceof GeoshardError, error.stack);
  assert.match(error.message, pattern);
  return error.kind === kind;
};

async function requestsOf(work) {
  const before = requests.length;
  await work();
  return requests.slice(before);
}

test("the rows are Node's, in the same order", async () => {
  for (const call of CALLS) {
    const expected = await answerOfNode(at, call);
    assert.ok((expected.length ?? expected) > 0, JSON.stringify(call));
    assert.deepEqual(await answerOfWeb(open, base, call), expected, JSON.stringify(call));
  }
});

test('a first window in one block or two takes at most 8 requests, each for one range', async () => {
  for (const [dataset, blocks] of [
    ['wide', 1],
    ['halves', 2],
  ]) {
    const scan = async () => (await open(`${base}/${dataset}?first`)).scan({ bbox: [145, 145, 155, 155] }).toArray();
    const made = await requestsOf(scan);
    assert.equal(new Set(made.map(({ url }) => url)).size, 2 + blocks);
    assert.ok(made.length <= 8, `${made.length} requests`);
    for (const { url, headers } of made) assert.match(`${url} ${headers.range}`, /\?first bytes=\d+-\d+$/);
  }
});

test('what is known is not read, and neither is what a limit leaves out', async () => {
  const tracks = await open(`${base}/str`);
  const { version, rows, columns, crs } = tracks;
  assert.deepEqual([version, rows, columns.map(({ type }) => type), crs], [2, 3500, ['integer', 'text'], null]);
  assert.deepEqual(await requestsOf(async () => assert.equal(await tracks.count({ bbox: tracks.extent }), 3500)), []);
  assert.equal(await tracks.count({ where: 'id < 0' }), 0);
  assert.deepEqual(await requestsOf(() => tracks.count({ where: 'id < -1' })), []);
  assert.deepEqual(await requestsOf(() => tracks.scan({ limit: 0 }).toArray()), []);
  assert.equal(new Set((await requestsOf(() => tracks.scan({ limit: 5 }).toArray())).map(({ url }) => url)).size, 1);
  assert.equal(await tracks.scan({ bbox: [0, 0, 90, 60], limit: 7 }).count(), 7);
  assert.equal(await tracks.knn({ near: [0, 0], k: 3 }).count(), 3);
});

test('what a browser cannot do is refused, and so are mistakes', async () => {
  await createIndex(fixture('cities.csv'), at('bare'), { crs: '+proj=laea +lat_0=52 +lon_0=10 +units=ft' });
  const [cities, wide, bare] = await Promise.all(['cities', 'wide', 'bare'].map((name) => open(`${base}/${name}`)));
  const cases = [
    [() => cities.scan({ where: 'lower(name) = 1' }), 'usage', /only simple conditions/],
    [() => cities.scan({ where: 'size > 1' }), 'usage', /no column "size"/],
    [() => cities.scan({ columns: ['size'] }), 'usage', /no column "size"/],
    [() => cities.scan({ orderBy: 'name' }), 'usage', /no option "orderBy"/],
    [() => cities.scan({ bbox: [0, 0, 1] }), 'usage', /four numbers/],
    [() => cities.scan({ limit: -1 }), 'usage', /whole number/],
    [() => cities.count({ wkt: 'POINT (0 0)' }), 'usage', /no option "wkt"/],
    [() => cities.knn({ k: 1 }), 'usage', /two numbers/],
    [() => cities.knn({ near: [0, 0], distance: 5 }), 'usage', /needs a unit/],
    [() => wide.knn({ near: [0, 0] }), 'input', /names no CRS/],
    [() => wide.scan({ bbox: [5, 0, 1, 1] }), 'usage', /not lon\/lat/],
    [() => bare.knn({ near: [0, 0] }), 'unsupported', /PROJ/],
    [() => open(`${base}/cities`, { toCrs: '3857' }), 'usage', /no option "toCrs"/],
    [() => open('s3://bucket/cities'), 'usage', /http:\/\/ or https:\/\//],
    [() => open(`${base}/nothing.here`), 'io', /no file or folder/],
  ];
  for (const [attempt, kind, pattern] of cases)
    await assert.rejects(async () => (await attempt()).toArray(), refusal(kind, pattern));
});

test('a damaged page, a missing block and a server without ranges are named', async () => {
  const scan = (url) => open(url).then((dataset) => dataset.scan().toArray());
  await assert.rejects(scan(`${base}/damaged`), refusal('corrupt', /the page at byte \d+ fails its checksum/));
  const whole = await serve((request, response) => sendFile(request, response, { ranges: false }));
  await assert.rejects(scan(`${whole.base}/cities`), refusal('unsupported', /ignores the Range header/));
  const partial = await serve((request, response) =>
    request.url.includes('part-') ? response.writeHead(404).end() : sendFile(request, response),
  );
  await assert.rejects(scan(`${partial.base}/str`), refusal('corrupt', /part-00000.* is missing/));
});

test('an abort, or leaving the loop, drops the requests that are under way', async () => {
  let [held, holds] = [0, /part-/];
  const slow = await serve((request, response) => {
    if (!holds.test(request.url)) return sendFile(request, response);
    held++;
    response.on('close', () => held--);
  });
  const tracks = await open(`${slow.base}/str`);
  const calls = [
    (signal) => tracks.scan({ signal }).toArray(),
    (signal) => tracks.count({ bbox: [0, 0, 9, 9], signal }),
    (signal) => tracks.knn({ near: [0, 0], signal }).toArray(),
  ];
  for (const call of calls) {
    const controller = new AbortController();
    const refused = assert.rejects(call(controller.signal), /enough/);
    await until(() => held > 0);
    controller.abort(new Error('enough'));
    await refused;
    await until(() => held === 0, 10);
  }
  holds = /part-0000[1-9]/;
  for await (const _ of tracks.scan()) {
    await until(() => held > 0);
    break;
  }
  await until(() => held === 0, 10);
  holds = /_manifest/;
  await assert.rejects(open(`${slow.base}/str`, { signal: AbortSignal.timeout(20) }), { name: 'TimeoutError' });
  holds = /^$/;
});
