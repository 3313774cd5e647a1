// The map in a real browser, and the server and its tiles in GDAL.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { PNG } from 'pngjs';
import { append, createIndex, query, sql, tiles } from '../../dist/lib/index.js';
import { startChromium } from '../support/chromium.js';
import { gdal } from '../support/gdal.js';
import { serve as serveOwn } from '../support/loopback.js';
import { fixture, lines, sandbox, textOf } from '../support/sandbox.js';
import { crowd, inTiles } from '../support/tiles.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const at = sandbox({
  'crowd.csv': lines('lon,lat', crowd(60_000).map(String)),
  'marks.csv': lines(`id,${MARKUP},lon,lat`, `9007199254740993,${MARKUP},-30,40`),
  'more.csv': lines('name,population,lon,lat', 'Newtown,1,-40,20'),
});
await createIndex(fixture('cities.csv'), at('cities'), { blockRows: 100 });
await createIndex(fixture('countries.csv'), at('countries'), { toCrs: 'EPSG:3035' });

/** In a process of its own, since this one waits for GDAL. */
async function start(...args) {
  const { child } = at.start('serve', ...args, '--port', '0');
  after(() => child.kill());
  return { child, url: String(await once(child.stdout, 'data')).trim() };
}
const { url } = await start('cities', 'countries', 'crowd.csv', 'marks.csv');
const newTab = await startChromium();

async function visit(address, options = { viewport: { width: 1000, height: 700 } }) {
  const page = await newTab(options);
  page.settled = async (state = 'ready') => {
    await page.waitForSelector(`#status[data-state=${state}]`, { state: 'attached' });
  };
  page.card = (name) => page.locator('.card', { has: page.getByLabel(`Show ${name}`, { exact: true }) });
  page.colorAt = async (x, y) => {
    const { data } = PNG.sync.read(await page.screenshot({ clip: { x, y, width: 1, height: 1 } }));
    return [...data.subarray(0, 3)];
  };
  page.isQuiet = (...others) => {
    assert.deepEqual(page.errors, []);
    const own = [new URL(address).origin, ...others];
    assert.deepEqual(
      page.requests.filter((it) => !own.includes(new URL(it).origin) && !it.startsWith('data:')),
      [],
    );
  };
  await page.goto(address);
  return page;
}
const grouped = (count) => count.toLocaleString('en-US');

test('a user filters, colours, inspects, downloads and shares, and nothing leaves the server', async () => {
  const page = await visit(`${url}#crowd.hidden=1&marks.hidden=1`);
  await page.settled();
  const [all, card] = [await query(at('cities')).count(), page.card('cities')];
  assert.equal(await card.locator('.count').textContent(), `${grouped(all)} of ${grouped(all)}`);

  const where = 'population > 1e6';
  await card.getByLabel('Filter').fill(where);
  await page.keyboard.press('Enter');
  await card.getByText(`${await query(at('cities'), { where }).count()} of ${grouped(all)}`).waitFor();
  await card.getByLabel('Show blocks').check();
  await card.getByText(/the view reads \d+ of \d+/).waitFor();
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    card.getByRole('link', { name: 'CSV' }).click(),
  ]);
  assert.equal(readFileSync(await download.path(), 'utf8'), await textOf(query(at('cities'), { where })));

  // The middle of Poland, whose outline is stored in another CRS.
  await card.getByLabel('Show cities').uncheck();
  await page.evaluate(() => {
    location.hash += '&map=5/52/19';
    location.hash = location.hash.replace(/map=[^&]*&/, '');
  });
  const countries = page.card('countries');
  await countries.locator('summary').click();
  await countries.getByLabel('Filter').fill("country IN ('Poland', 'Czechia')");
  await countries.getByRole('button', { name: 'Apply' }).click();
  await countries.getByText(/^2 of/).waitFor();
  await countries.getByLabel('Colour by').selectOption('country');
  const swatch = countries.getByRole('listitem').filter({ hasText: 'Poland' }).locator('i');
  const wanted = (await swatch.evaluate((node) => node.style.background)).match(/\d+/g).map(Number);
  await page.settled();
  for (const tab of [page, await visit(page.url())]) {
    await tab.settled();
    const color = await tab.colorAt(500, 350);
    assert.ok(
      color.every((value, i) => Math.abs(value - wanted[i]) < 40),
      `${color} is not ${wanted}`,
    );
    await tab.mouse.click(500, 350);
    assert.equal(await tab.locator('.inspector dd').first().textContent(), 'Poland');
    tab.isQuiet();
  }
});

test('zoomed out it shows density, and zoomed in the rows', async () => {
  const page = await visit(`${url}#map=1/0/0&cities.hidden=1&countries.hidden=1&marks.hidden=1`);
  await page.settled();
  assert.ok(await page.card('crowd').locator('.density').isVisible());
  assert.ok((await page.colorAt(501, 351))[0] > 200);
  await page.mouse.click(501, 351);
  await page.getByText(/one of [\d,]+ in this cell/).waitFor();
  await page.goto(page.url().replace(/map=[^&]*/, 'map=9/0/0'));
  await page.card('crowd').locator('.density').waitFor({ state: 'hidden' });
  await page.settled();
  page.isQuiet();
});

test('it works by keyboard on a narrow screen, and values stay text', async () => {
  const page = await visit(`${url}#map=6/40/-30&marks.color=${encodeURIComponent(MARKUP)}`, {
    viewport: { width: 360, height: 640 },
  });
  await page.settled();
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  assert.ok(await page.card('cities').getByLabel('Filter').isVisible());
  assert.ok(
    await page.evaluate(() =>
      [...document.querySelectorAll('#panel *')].every((it) => it.getBoundingClientRect().right <= 360),
    ),
  );
  for (const key of ['Enter', 'Tab', 'Enter']) await page.keyboard.press(key);
  await page.locator('.inspector dl').waitFor();
  assert.deepEqual((await page.locator('.inspector dl > *').allTextContents()).slice(0, 4), [
    'id',
    '9007199254740993',
    MARKUP,
    MARKUP,
  ]);
  assert.equal(await page.card('marks').locator('.legend li').textContent(), MARKUP);
  assert.equal(await page.locator('img').count(), 1);
  await page.keyboard.press('Escape');
  await page.keyboard.press('ArrowRight');
  await page.waitForURL(/map=6.00\/40.0*\/-28/);
  page.isQuiet();
});

test('it says when it is empty, mistaken or has failed; it follows commits; a basemap is fetched only if given', async () => {
  const basemap = await serveOwn((_, response) =>
    response.setHeader('access-control-allow-origin', '*').end(PNG.sync.write(new PNG({ width: 256, height: 256 }))),
  );
  await createIndex(fixture('cities.csv'), at('live'));
  const own = await start('live', '--basemap', `${basemap.base}/{z}/{x}/{y}.png`);
  const page = await visit(`${own.url}#map=6/20/-40`);
  await page.getByText('There are no rows in this view.').waitFor();
  assert.ok(basemap.requests.length > 0);
  await append(at('more.csv'), at('live'));
  await page.getByText(/^1 of/).waitFor();
  await page.settled();
  page.isQuiet(basemap.base);
  await page.getByLabel('Filter').fill('nmae = 1');
  await page.keyboard.press('Enter');
  assert.match(await page.getByRole('alert').textContent(), /no column "nmae"/);
  own.child.kill();
  await page.settled('failed');
  assert.ok(await page.getByRole('button', { name: 'Try again' }).isVisible());
});

const readByGdal = (...args) =>
  JSON.parse(gdal('ogr2ogr', '-f', 'GeoJSON', '-t_srs', 'EPSG:4326', '/vsistdout/', ...args)).features;

function assertSameRows(found, wanted, tolerance) {
  const order = (rows) =>
    rows.toSorted(
      (a, b) => a.properties.population - b.properties.population || a.properties.name.localeCompare(b.properties.name),
    );
  assert.ok(wanted.length > 10);
  assert.equal(found.length, wanted.length);
  for (const [i, { properties, geometry }] of order(wanted).entries()) {
    const row = order(found)[i];
    assert.deepEqual([row.properties.name, row.properties.population], [properties.name, properties.population]);
    assert.ok(
      row.geometry.coordinates.flat().every((value, axis) => Math.abs(value - geometry.coordinates[axis]) <= tolerance),
    );
  }
}

test("GDAL reads the server's features, its tiles and a PMTiles file, and gets the rows of query", async () => {
  const cities = (options) => query(at('cities'), options).toArray();
  assertSameRows(readByGdal(`OAPIF:${url}`, 'cities', '-oo', 'PAGE_SIZE=250'), await cities(), 1e-9);
  const bbox = [5, 45, 25, 55];
  assertSameRows(readByGdal(`OAPIF:${url}`, 'cities', '-spat', ...bbox.map(String)), await cities({ bbox }), 1e-9);
  assert.match(gdal('ogrinfo', `OAPIF:${url}`, 'cities', '-fid', '0'), /Vienna/);

  const inTile = (await cities()).filter(
    ({ geometry }) => `${inTiles(geometry.coordinates, 5).map(Math.floor)}` === '17,10',
  );
  assertSameRows(readByGdal(`MVT:${url}tiles/cities/5/17/10.mvt`, '-oo', 'METADATA_FILE='), inTile, 0.003);

  await tiles(at('cities'), at('cities.pmtiles'), { maxZoom: 10 });
  assertSameRows(readByGdal(at('cities.pmtiles')), await cities(), 1e-4);

  await tiles(fixture('countries.csv'), at('countries.pmtiles'), { maxZoom: 7 });
  writeFileSync(
    at('pieces.geojson'),
    JSON.stringify({ type: 'FeatureCollection', features: readByGdal(at('countries.pmtiles')) }),
  );
  const areas = async (source) => {
    const text = 'SELECT country, sum(ST_Area(geometry)) AS area FROM t GROUP BY 1 ORDER BY 1';
    return (await sql(text, { tables: { t: source } }).toArray()).map(({ properties }) => properties);
  };
  const [found, wanted] = [await areas(at('pieces.geojson')), await areas(fixture('countries.csv'))];
  assert.deepEqual(
    found.map(({ country }) => country),
    wanted.map(({ country }) => country),
  );
  for (const [i, { area }] of wanted.entries()) assert.ok(Math.abs(found[i].area / area - 1) < 0.01);
});
