import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { append, createIndex, deleteRows, open, query, serve, tiles } from '../../dist/lib/index.js';
import { quota, someOf } from '../support/effort.js';
import { fixture, lines, sandbox, textOf, until } from '../support/sandbox.js';
import { crowd, featuresIn, inTiles, openPmtiles } from '../support/tiles.js';

const at = sandbox({
  'ż & "odd".csv': lines(
    'note,"a,b",seen,wkt',
    '=1+1,1,2026-01-01T00:00:00Z,POINT (179 1)',
    '<b>,2,2026-02-01T12:00:00Z,POINT (-179 1)',
    'nowhere,3,,',
  ),
  'secret.csv': 'a\n1\n',
});
const ODD = encodeURIComponent('ż & "odd"');
await createIndex(fixture('cities.csv'), at('cities'), { blockRows: 100 });
await createIndex(fixture('countries.csv'), at('countries'), { blockRows: 5, partitioner: 'grid' });

async function start(layers, options) {
  const server = await serve(layers, { port: 0, threads: 1, ...options });
  after(() => server.close());
  const ask = (path, params = {}, init = {}) => fetch(`${server.url}${path}?${new URLSearchParams(params)}`, init);
  const get = async (...args) => (await ask(...args)).json();
  const tile = async (...args) => Buffer.from(await (await ask(...args)).arrayBuffer());
  return { server, ask, get, tile };
}
const { server, ask, get, tile } = await start([at('cities'), at('countries'), at('ż & "odd".csv')], {
  types: { seen: 'timestamp' },
});

async function allPages(first) {
  const features = [];
  for (let page = first; page; ) {
    assert.equal(page.description, undefined);
    features.push(...page.features);
    assert.deepEqual([page.numberReturned, page.numberMatched], [page.features.length, first.numberMatched]);
    const next = page.links.find(({ rel }) => rel === 'next');
    page = next && (await (await fetch(next.href)).json());
    assert.ok(!page || page.features.length > 0);
  }
  assert.equal(features.length, first.numberMatched);
  return features.sort((a, b) => a.id - b.id);
}

async function expected(source, options) {
  const rows = await query(source, options).toArray();
  const ids = await query(source, { ...options, columns: ['_row'] }).toArray();
  return rows.map((row, i) => ({ ...row, id: ids[i].properties._row })).sort((a, b) => a.id - b.id);
}

test('the pages of a selection hold the rows of query, each once, whatever their size', async () => {
  for (const [name, options] of [
    ['cities', {}],
    ['cities', { bbox: [5, 45, 25, 55], where: 'population > 1e5' }],
    ['cities', { where: "ST_Y(geometry) > 50 AND lower(name) LIKE '%a%'" }],
    ['cities', { where: '_row IN (SELECT v FROM (VALUES (3), (500)) t (v))' }],
    ['cities', { bbox: [-50, -50, -40, -40] }],
    ['cities', { where: '1 + 1 = 3' }],
    ['countries', {}],
    ['countries', { bbox: [5, 45, 25, 55] }],
  ]) {
    for (const limit of [name === 'cities' ? 90 : 1, 300, 99_999]) {
      const found = await allPages(await get(`collections/${name}/items`, { ...options, limit }));
      assert.deepEqual(found, await expected(at(name), options));
    }
  }
  const { links, ...row } = await get('collections/cities/items/7');
  assert.deepEqual([row], await expected(at('cities'), { where: '_row = 7' }));
});

test('a file is a layer too; a box may cross 180°, and datetime selects by the first column of times', async () => {
  const ids = async (params) => (await get(`collections/${ODD}/items`, params)).features.map(({ id }) => id).sort();
  assert.deepEqual(await ids({}), [0, 1, 2]);
  assert.deepEqual(await ids({ bbox: '170,0,-170,2' }), [0, 1]);
  assert.deepEqual(await ids({ bbox: '170,0,-5,180,2,5' }), [0]);
  assert.deepEqual(await ids({ datetime: '2026-02-01T13:00:00+01:00' }), [1]);
  assert.deepEqual(await ids({ datetime: '../2026-01-15T00:00:00Z' }), [0]);
  assert.deepEqual(await ids({ datetime: '2026-01-01T00:00:00Z/', where: '"a,b" = 2 OR "a,b" = 3' }), [1]);
  const found = featuresIn(await tile(`tiles/${ODD}/0/0/0.mvt`, { columns: '"a,b"', where: "note = '<b>'" }));
  assert.deepEqual(
    found.map(({ id, properties }) => [id, properties]),
    [[1, { 'a,b': 2 }]],
  );
});

test('every link leads somewhere, and the API document lists what is taken', async () => {
  const hrefs = [await get(''), ...(await get('collections')).collections].flatMap(({ links }) => links);
  for (const { href, type } of hrefs) {
    const response = await fetch(href, { headers: { accept: type } });
    assert.deepEqual([response.status, response.headers.get('content-type').startsWith(type)], [200, true]);
  }
  assert.equal((await get('api')).components.parameters.limit.schema.maximum, 10_000);
  const { tiles: urls, vector_layers } = await get('tiles/cities.json', { where: "name = 'Vienna'", columns: 'name' });
  assert.deepEqual(Object.keys(vector_layers[0].fields), ['count', 'name']);
  const bytes = await (await fetch(urls[0].replace('{z}/{x}/{y}', '0/0/0'))).arrayBuffer();
  assert.deepEqual(
    featuresIn(bytes, 'cities').map(({ properties }) => properties),
    [{ name: 'Vienna' }],
  );
  assert.equal((await ask('tiles/cities/5/0/0.mvt')).status, 204);
});

test('a download is the file that query writes, with formulas kept as text', async () => {
  const selection = { bbox: [5, 45, 25, 55], where: 'population > (SELECT max(v) FROM (VALUES (1e5)) t (v))' };
  const response = await ask('collections/cities/download', { ...selection, format: 'geojson' });
  assert.equal(await response.text(), await textOf(query(at('cities'), selection), { format: 'geojson' }));
  const odd = await ask(`collections/${ODD}/download`);
  assert.match(await odd.text(), /^'=1\+1,/m);
  assert.equal(odd.headers.get('content-disposition'), `attachment; filename*=UTF-8''${ODD}.csv`);
  const result = query(at('cities'), selection);
  await result.count();
  const blocks = await get('collections/cities/blocks', selection);
  assert.deepEqual(
    [blocks.filter(({ read }) => read).length, blocks.length],
    [result.stats.blocksRead, result.stats.blocksTotal],
  );
});

test('a mistake gets its status and its reason, and where can read no other file', async () => {
  for (const [status, message, path, params] of [
    [404, /layers are: cities/, 'collections/secret/items'],
    [404, /no layer/, `collections/..%2Fsecret.csv`],
    [404, /nothing at this path/, '..%2Fserver.js'],
    [404, /no row/, 'collections/cities/items/99999'],
    [404, /its _row/, 'collections/cities/items/1%20OR%20true'],
    [404, /no such tile/, 'tiles/cities/1/2/0.mvt'],
    [400, /no parameter "offset"/, 'collections/cities/items', { offset: 5 }],
    [400, /whole number/, 'collections/cities/items', { limit: 0 }],
    [400, /west,south/, 'collections/cities/items', { bbox: '1,2,3' }],
    [400, /ymin/, 'collections/cities/items', { bbox: '1,5,3,4' }],
    [400, /no column of dates/, 'collections/cities/items', { datetime: '2026-01-01T00:00:00Z' }],
    [400, /not a time/, `collections/${ODD}/items`, { datetime: "2026' OR true" }],
    [400, /no column "nmae"/, 'tiles/cities/0/0/0.mvt', { where: 'nmae = 1' }],
    [400, /no column "nmae"/, 'collections/cities/download', { where: 'nmae = 1' }],
    [400, /Only a whole query/, 'collections/cities/items', { where: `1 IN (SELECT a FROM "${at('secret.csv')}")` }],
    [400, /Only a whole query/, 'collections/cities/items', { where: 'EXISTS (SELECT FROM countries)' }],
    [410, /Start again/, 'collections/cities/items', { cursor: 'abc-0-0-1' }],
  ]) {
    const response = await ask(path, params);
    assert.match((await response.json()).description, message);
    assert.equal(response.status, status, path);
  }
});

test('it answers only its own names, its own page, and requests that read', async () => {
  const statusOf = async ({ url }, headers, method = 'GET', path = 'collections') => {
    const [response] = await once(request(url + path, { method, headers }).end(), 'response');
    await text(response);
    assert.equal(response.headers['access-control-allow-origin'], undefined);
    return response.statusCode;
  };
  assert.match(server.url, /^http:\/\/127\.0\.0\.1:\d+\/$/);
  for (const [status, headers, ...rest] of [
    [200, { host: 'localhost:1' }],
    [200, { host: '[::1]:1' }],
    [200, { origin: server.url.slice(0, -1) }, 'HEAD'],
    [200, { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' }, 'GET', ''],
    [403, { host: 'maps.example' }],
    [403, { host: '127.0.0.1.example' }],
    [400, { host: 'maps.example@localhost' }],
    [403, { origin: 'http://127.0.0.1:1' }],
    [403, { origin: 'null' }],
    [403, { 'sec-fetch-site': 'cross-site' }],
    [403, { 'sec-fetch-site': 'same-site', 'sec-fetch-dest': 'document' }],
    [405, {}, 'POST'],
    [405, {}, 'DELETE'],
  ])
    assert.equal(await statusOf(server, headers, ...rest), status, JSON.stringify(headers));
  const named = await start(at('cities'), { allowHosts: ['Maps.example'] });
  assert.equal(await statusOf(named.server, { host: 'maps.example' }), 200);
  await assert.rejects(serve(at('cities'), { port: Number(new URL(server.url).port) }), /in use/);
  await assert.rejects(serve(at('cities'), { prot: 1 }), /no option "prot"/);
  await assert.rejects(serve(at('cities'), { basemap: 'https://a.example; script-src */{z}/{x}/{y}' }), /A basemap is/);
  await assert.rejects(serve(at('secret.csv'), { port: 0 }), /geometry/);
});

test('work stops when its time is up or its request is dropped, and too many requests are turned away', async () => {
  const values = `(VALUES ${Array.from({ length: 100 }, (_, i) => `(${i})`)})`;
  const endless = {
    where: `population < (SELECT sum(a.v + b.v + c.v + d.v) FROM ${[...'abcdef'].map((it) => `${values} ${it} (v)`)})`,
  };
  // One call of GEOS, which nothing can interrupt.
  const stubborn = {
    where: 'ST_Area(ST_Buffer(ST_Buffer(ST_Boundary(ST_Buffer(geometry, 9, 60000)), 8.99, 8), -1)) < 0',
  };
  const brief = await start(at('cities'), { timeout: 1.5 });
  for (const params of [endless, stubborn]) {
    assert.match((await brief.get('collections/cities/items', params)).description, /over 1.5 seconds/);
    await until(async () => (await brief.ask('collections/cities/items')).ok);
  }
  const patient = await start(at('cities'), { timeout: 3600 });
  const dropper = new AbortController();
  const requests = Array.from({ length: 260 }, () => patient.get('collections/cities/items', endless, dropper));
  assert.match((await Promise.any(requests)).description, /busy/);
  dropper.abort();
  await Promise.allSettled(requests);
  await until(async () => (await patient.ask('collections/cities/items')).ok);
});

test('it follows commits, in any CRS, while pages that were begun keep to their version', async () => {
  const own = sandbox({ 'more.csv': lines('name,population,lon,lat', 'Newtown,1,10,50') });
  for (const toCrs of [undefined, 'EPSG:3857']) {
    const path = own(`live-${toCrs}`);
    await createIndex(fixture('cities.csv'), path, { toCrs, blockRows: 100 });
    const source = await open(path);
    const live = await start({ live: path, pinned: source }, { tempDir: own('temp') });
    const first = await live.get('collections/live/items', { limit: 200 });
    const etag = (await live.ask('tiles/live/0/0/0.mvt')).headers.get('etag');
    const statusIfUnchanged = async () =>
      (await live.ask('tiles/live/0/0/0.mvt', {}, { headers: { 'if-none-match': etag } })).status;
    assert.equal(await statusIfUnchanged(), 304);
    await append(own('more.csv'), path, { toCrs });
    await deleteRows(path, { where: '_row < 10' });
    await until(async () => (await live.get('collections/live')).itemCount === first.numberMatched - 9);
    const [{ id, geometry }] = (await live.get('collections/live/items', { bbox: '9.99,49.99,10.01,50.01' })).features;
    assert.deepEqual(
      [id, ...geometry.coordinates.map((it) => it.toFixed(8))],
      [first.numberMatched, '10.00000000', '50.00000000'],
    );
    assert.equal(await statusIfUnchanged(), 200);
    assert.equal((await allPages(first))[0].id, 0);
    assert.equal((await live.get('collections/pinned')).itemCount, first.numberMatched);
    await source.refresh();
    await until(async () => (await live.get('collections/pinned')).itemCount === first.numberMatched - 9);
    await live.server.close();
  }
  assert.deepEqual(readdirSync(own('temp')), []);
});

test('a damaged dataset is told to whoever runs the server, and its path to nobody else', async () => {
  const [own, warnings] = [sandbox(), []];
  await createIndex(fixture('cities.csv'), own('cities'));
  const broken = await start(own('cities'), { onWarning: (message) => warnings.push(message) });
  for (const name of readdirSync(own('cities'))) if (name.endsWith('.parquet')) rmSync(own(`cities/${name}`));
  const response = await broken.ask('collections/cities/items');
  assert.deepEqual([response.status, (await response.text()).includes(own())], [500, false]);
  assert.match(warnings.join(), /is missing/);
});

test('a crowded tile counts its rows exactly, and nearly in their places; the others are those of the pyramid', async () => {
  const points = crowd(260_000);
  const own = sandbox({ 'crowd.csv': lines('lon,lat', points.map(String)) });
  await createIndex(own('crowd.csv'), own('crowd'), { blockRows: 800 });
  const { tile } = await start(own('crowd'));
  for (const [z, x, y, params, error] of someOf([
    [0, 0, 0, {}, 0.2],
    [1, 1, 0, {}, 0],
    [3, 4, 2, {}, 0],
    [7, 71, 42, { cells: 'always' }, 0],
    [0, 0, 0, { where: '_row % 2 = 0' }, 0],
  ])) {
    const counts = new Map();
    const add = (key, count) => counts.set(key, (counts.get(key) ?? 0) + count);
    for (const point of points.filter((_, row) => !params.where || row % 2 === 0)) {
      const [across, down] = inTiles(point, z + 7).map(Math.floor);
      if (across >> 7 === x && down >> 7 === y) add(`${(across & 127) * 32},${(down & 127) * 32}`, 1);
    }
    const sum = (of) => [...counts.values()].reduce((total, count) => total + of(count), 0);
    const total = sum(Number);
    for (const { paths, properties } of featuresIn(await tile(`tiles/crowd/${z}/${x}/${y}.mvt`, params)))
      add(String(paths[0][0]), -properties.count);
    assert.ok(
      total > 0 && sum(Number) === 0 && sum(Math.abs) / 2 <= error * total,
      `${z}: ${sum(Math.abs)} of ${total}`,
    );
  }
  const maxZoom = quota(8);
  await tiles(own('crowd'), own('crowd.pmtiles'), { maxZoom });
  const pyramid = openPmtiles(own('crowd.pmtiles'));
  for (let z = 0; z < maxZoom; z++) {
    const [x, y] = inTiles([21, 52], z).map(Math.floor);
    const bytes = await tile(`tiles/crowd/${z}/${x}/${y}.mvt`);
    assert.ok(bytes.length <= 500_000 && bytes.equals(Buffer.from((await pyramid.getZxy(z, x, y)).data)), `zoom ${z}`);
  }
});

test('the command prints its URL first, and ends cleanly on a signal', async () => {
  const { child, ended } = at.start('serve', fixture('cities.csv'), 'cities', '--port', '0', '--temp-dir', 'temp');
  const url = String(await once(child.stdout, 'data')).trim();
  const { collections } = await (await fetch(`${url}collections`)).json();
  assert.deepEqual(
    collections.map(({ id }) => id),
    ['cities', 'cities_2'],
  );
  child.kill('SIGINT');
  assert.deepEqual([(await ended).status, (await ended).stderr, readdirSync(at('temp'))], [0, '', []]);
});
