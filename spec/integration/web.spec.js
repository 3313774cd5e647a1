// geoshard/web, bundled from the package, in Chromium. One nginx serves the page, and others the datasets.
import assert from 'node:assert/strict';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { knn } from '../../dist/lib/index.js';
import { startChromium } from '../support/chromium.js';
import { examplesOf, readersFolder, runExamples } from '../support/examples.js';
import { serve } from '../support/loopback.js';
import { ROOT, until } from '../support/sandbox.js';
import { startNginx } from '../support/servers.js';
import { answerOfNode, answerOfWeb, CALLS, makeSite, project } from '../support/web.js';

const site = await makeSite();
const app = project({
  'index.html': '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><script src="out.js"></script>',
  'app.js': `
    import { open } from 'geoshard/web';
    const answer = (base, call) => (${answerOfWeb})(open, base, call).catch(({ kind, message }) => ({ kind, message }));
    if (globalThis.document) {
      const worker = new Worker('out.js');
      const inWorker = (...args) =>
        new Promise((resolve) => {
          worker.onmessage = ({ data }) => resolve(data);
          worker.postMessage(args);
        });
      globalThis.app = { open, page: answer, worker: inWorker };
    } else onmessage = async ({ data }) => postMessage(await answer(...data));`,
});
app.bundle('app.js', '--bundle', '--outfile=out.js', '--log-level=warning');
cpSync(site('cities'), app('data/cities'), { recursive: true });

const { text: CORS } = examplesOf('docs/web.md').find(({ language }) => language === 'nginx');
const [home, data, closed] = [await startNginx(app()), await startNginx(site(), CORS), await startNginx(site())];
const newPage = await startChromium();

async function visit(url = `${home.base}/`) {
  const page = await newPage();
  page.complaints = [];
  page.on('console', (message) => message.type() === 'error' && page.complaints.push(message.location().url));
  await page.goto(url);
  page.ask = (thread, ...args) => page.evaluate(([thread, args]) => app[thread](...args), [thread, args]);
  return page;
}

/** Chromium logs every 404, and one is how a reader learns that there is no later version. */
function assertQuiet(page, ...bases) {
  assert.deepEqual(
    page.errors.filter((text) => !text.includes('status of 404')),
    [],
  );
  assert.deepEqual(
    page.complaints.filter((url) => !/\/_versions\/\d+\.json$/.test(url)),
    [],
  );
  assert.deepEqual(
    page.requests.filter((url) => !bases.some((base) => url.startsWith(`${base}/`))),
    [],
  );
}

/** Engines differ in the last digit of a sine, and so of a distance on the sphere. */
function rounded(answer) {
  for (const { properties } of Array.isArray(answer) ? answer : [])
    if (properties.distance) properties.distance = properties.distance.toFixed(4);
  return answer;
}

for (const thread of ['page', 'worker']) {
  test(`${thread}: the rows are Node's, from another origin`, async () => {
    const page = await visit();
    // A retired block is looked for in its place first, which is another 404.
    const [earlier, current] = [CALLS.filter((call) => call[3]), CALLS.filter((call) => !call[3])];
    const compare = async (call) =>
      assert.deepEqual(
        rounded(await page.ask(thread, data.base, call)),
        rounded(await answerOfNode(site, call)),
        JSON.stringify(call),
      );
    for (const call of current) await compare(call);
    assertQuiet(page, home.base, data.base);
    for (const call of earlier) await compare(call);
  });

  test(`${thread}: a URL may be relative, or be redirected`, async () => {
    const page = await visit();
    const call = ['cities', 'scan', { bbox: [20, 52, 22, 53] }];
    for (const base of ['data', '/data', `${data.base}/moved`])
      assert.deepEqual(await page.ask(thread, base, call), await answerOfNode(site, call), base);
  });

  test(`${thread}: an error names its cause`, async () => {
    const page = await visit();
    const cases = [
      [data.base, 'damaged', 'corrupt', /the page at byte \d+ fails its checksum/],
      [closed.base, 'cities', 'io', /CORS.*Access-Control-Allow-Origin/],
      [`${data.base}/no-ranges`, 'cities', 'unsupported', /ignores the Range header/],
      [data.base, 'nothing', 'io', /no file or folder/],
    ];
    for (const [base, dataset, kind, pattern] of cases) {
      const error = await page.ask(thread, base, [dataset, 'scan', {}]);
      assert.match(error.message, pattern);
      assert.equal(error.kind, kind);
    }
  });
}

test('a first window takes at most 8 requests, as the server counts them', async (t) => {
  const windows = { cities: [20, 52, 22, 53], wide: [145, 145, 155, 155], halves: [145, 145, 155, 155] };
  for (const [dataset, bbox] of Object.entries(windows)) {
    const page = await visit();
    await data.requests();
    assert.ok((await page.ask('page', data.base, [dataset, 'scan', { bbox }])).length > 0);
    const sizes = await data.requests();
    t.diagnostic(`${dataset}: ${sizes.length} requests, ${sizes.reduce((a, b) => a + b)} bytes`);
    assert.ok(sizes.length <= 8, `${dataset}: ${sizes}`);
  }
});

test('a version that is named is read with nothing in the console', async () => {
  const page = await visit();
  assert.equal((await page.ask('page', data.base, ['cities', 'scan', { limit: 2 }, { asOf: 1 }])).length, 2);
  assert.deepEqual(page.errors, []);
});

test('an abort ends a scan, and closes its connection', async () => {
  let held = 0;
  const slow = await serve(({ url }, response) => {
    response.setHeader('access-control-allow-origin', '*');
    if (url.includes('part-')) {
      held++;
      response.on('close', () => held--);
    } else response.writeHead(302, { location: data.base + url }).end();
  });
  const page = await visit();
  const outcome = page.evaluate(async (url) => {
    globalThis.controller = new AbortController();
    const rows = (await app.open(url)).scan({ signal: controller.signal });
    return rows.toArray().catch(({ name }) => name);
  }, `${slow.base}/cities`);
  await until(() => held > 0);
  await page.evaluate(() => controller.abort());
  assert.equal(await outcome, 'AbortError');
  await until(() => held === 0, 10);
  assertQuiet(page, home.base, data.base, slow.base);
});

test("the manual's page lists the nearest cities, and shows a mistake as text", async () => {
  const at = readersFolder();
  symlinkSync(join(ROOT, 'node_modules/.bin/esbuild'), at('node_modules/.bin/esbuild'));
  runExamples('docs/web.md', { at });
  const { base } = await startNginx(at('site'), 'types { text/html html; }');
  const page = await visit(`${base}/nearest.html`);
  const nearest = await knn(at('site/cities'), { near: [21, 52.2], k: 5, where: 'population > 500000' }).toArray();
  await page.locator('li').nth(4).waitFor();
  assert.deepEqual(
    await page.locator('li').allTextContents(),
    nearest.map(({ properties: { name, distance } }) => `${name}, ${Math.round(distance / 1000)} km`),
  );
  await page.getByLabel('Where').fill('"<b>" = 1');
  await page.getByRole('button').click();
  await page.getByText('There is no column "<b>"').waitFor();
  assertQuiet(page, base);
});
