// What a release stored opens whole in every later one. The datasets in fixtures/v1 and v2 are never made again.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import Papa from 'papaparse';
import {
  append,
  compact,
  deleteRows,
  history,
  info,
  query,
  restore,
  sql,
  vacuum,
  validate,
} from '../../dist/lib/index.js';
import { holds, wktOfBox } from '../support/geos.js';
import { fixture, rowsOf, sandbox } from '../support/sandbox.js';

const frozen = (name) => fixture(`v1/${name}`);
/** Those of format 1 and 2 that hold the same rows. */
const both = (name, ...later) => [frozen(name), ...later.map((it) => fixture(`v2/${it}`))];
const parsed = (name) => Papa.parse(readFileSync(fixture(name), 'utf8'), { header: true, skipEmptyLines: true }).data;

/** Every row in the order of `_row`, with the values that the library gives, but geometry as WKT. */
async function rowsIn(dataset, columns) {
  const rows = [];
  for await (const batch of query(dataset, { columns: ['_row', ...columns] }).batches()) {
    for (let row = 0; row < batch.length; row++) {
      const cell = (name) => (name === 'geometry' ? batch.column(name).text(row) : batch.column(name).get(row));
      rows[cell('_row')] = columns.map(cell);
    }
  }
  return rows;
}

test('every type of column and of geometry', async () => {
  const values = {
    integer: [2n ** 63n - 1n, -(2n ** 63n), 0],
    double: [0.1, -Infinity, Number.NaN],
    boolean: [true, false],
    text: ['Łódź, "a"\n🚲', ''],
    json: [{ a: [1, null] }, []],
    binary: [Uint8Array.of(0, 255), Uint8Array.of()],
    date: ['1969-12-31', '2026-12-26'],
    instant: ['2026-12-24T23:59:59.000001Z', '1900-01-01T00:00:00Z'],
    local: ['2026-01-02T03:04:05.123456789', '1970-01-01T00:00:00'],
    decimal: ['-1234567.89', '0.05'],
    geometry: [
      'POINT (1.5 -2.25)',
      'LINESTRING Z (0 0 1, 1 1 2)',
      'POLYGON ((0 0, 4 0, 4 4, 0 0), (2 1, 3 1, 3 2, 2 1))',
      'MULTIPOINT M ((1 2 3), (4 5 6))',
      'MULTILINESTRING ZM ((0 0 1 2, 1 1 3 4))',
      'MULTIPOLYGON (((5 5, 6 5, 6 6, 5 5)))',
      'GEOMETRYCOLLECTION (POINT (7 7), LINESTRING (8 8, 9 9))',
      'POINT EMPTY',
    ],
  };
  const expected = Array.from({ length: 9 }, (_, row) => Object.values(values).map((column) => column[row] ?? null));
  const where = "decimal < 0 AND date < '1970-01-01'";
  for (const dataset of both('types', 'types', 'types-plain', 'types-zstd')) {
    assert.deepEqual(await rowsIn(dataset, Object.keys(values)), expected);
    assert.deepEqual(await rowsOf(query(dataset, { where, columns: ['_row'] })), ['0']);
  }
});

async function checkReplicas(dataset) {
  const countries = parsed('countries.csv');
  assert.deepEqual(
    await rowsIn(dataset, ['country', 'geometry']),
    countries.map(({ country, wkt }) => [country, wkt]),
  );
  for (const bbox of [
    [22, 49, 25, 52],
    [24, 40, 30, 50],
    [-180, -90, 180, 90],
  ]) {
    const expected = countries.filter(({ wkt }) => holds('intersects', wkt, wktOfBox(bbox)));
    assert.deepEqual(
      await rowsOf(query(dataset, { bbox, columns: ['country'] })),
      expected.map(({ country }) => country).sort(),
    );
  }
}

test('replicas, and an append', () => Promise.all(both('replicas', 'replicas').map(checkReplicas)));

async function checkCities(dataset) {
  const cities = parsed('cities.csv');
  const rows = await rowsIn(dataset, ['name', 'population', 'lon', 'lat', 'geometry']);
  assert.equal(rows.length, cities.length);
  for (const [i, { name, population, lon, lat }] of cities.entries()) {
    assert.deepEqual(rows[i].slice(0, 4), [name, +population, +lon, +lat]);
    const [x, y] = rows[i][4].match(/-?[\d.]+/g).map((metres) => metres / 6378137);
    const radians = Math.PI / 180;
    assert.ok(Math.hypot(x - lon * radians, y - Math.asinh(Math.tan(lat * radians))) < 1e-12, name);
  }
  assert.match(JSON.stringify((await info(dataset)).crs), /EPSG:3857/);
}

test('a CRS, several pages, and a compaction', () => Promise.all(both('compacted', 'pages').map(checkCities)));

test('periods, a delete, a keyed append with a new column, and the versions before them', async () => {
  const dataset = fixture('v2/changed');
  const visit = (id) =>
    `${id},${new Date(Date.UTC(2026, id % 3, 1 + id)).toISOString().replace('.000', '')},POINT (${id} ${id % 7})`;
  const first = Array.from({ length: 24 }, (_, id) => id);
  const second = first.filter((id) => id !== 3 && id !== 6);
  for (const [i, ids] of [first, second, [...second, 24]].entries()) {
    const options = { asOf: i + 1, columns: ['id', 'seen', 'geometry'] };
    assert.deepEqual(await rowsOf(query(dataset, options)), ids.map(visit).sort());
  }
  const where = "note IS NOT NULL AND seen >= '2026-02-01'";
  assert.deepEqual(await rowsOf(query(dataset, { where, columns: ['_row', 'id', 'note'] })), ['24,1,again']);
});

for (const name of ['v1', 'v2'].flatMap((version) => readdirSync(fixture(version)).map((it) => `${version}/${it}`))) {
  test(`${name} is valid, and a copy of it can be appended to and compacted`, async () => {
    assert.deepEqual((await validate(fixture(name))).findings, []);
    const copy = sandbox()('copy');
    cpSync(fixture(name), copy, { recursive: true });
    await append(fixture(name), copy);
    await compact(copy);
    assert.deepEqual((await validate(copy)).findings, []);
    const rows = await rowsOf(query(fixture(name)));
    assert.deepEqual(await rowsOf(query(copy)), [...rows, ...rows].sort());
  });
}

test('a batch that was appended is still known', async () => {
  const copy = sandbox()('copy');
  cpSync(frozen('replicas'), copy, { recursive: true });
  await append(fixture('countries.csv'), copy, { batchId: 'second-half' });
  assert.equal(await query(copy).count(), parsed('countries.csv').length);
});

for (const name of readdirSync(frozen(''))) {
  test(`a copy of v1/${name} takes each command of format 2, and its first commit rewrites no block`, async () => {
    const rows = (dataset, options) => rowsOf(query(dataset, options));
    const [all, { version, blocks, columns }] = [await rows(frozen(name)), await info(frozen(name))];
    const first = () => query(frozen(name), { where: '_row = 0' });
    const extra = query(sql('SELECT *, 1 AS extra FROM t', { tables: { t: first() } }));
    for (const [change, count] of [
      [(d) => append(first(), d), 1],
      [(d) => append(first(), d, { key: columns[0].name }), 0],
      [(d) => append(extra, d, { evolve: true }), 1],
      [(d) => deleteRows(d, { where: '_row = 0' }), -1],
      [(d) => compact(d, { compression: 'zstd' }), 0],
      [(d) => restore(d, { asOf: version }), 0],
    ]) {
      const copy = sandbox()('copy');
      cpSync(frozen(name), copy, { recursive: true });
      assert.equal((await vacuum(copy, { keep: 0 })).files, 0);
      await change(copy);
      assert.equal(await query(copy).count(), (await query(frozen(name)).count()) + count, `${change}`);
      assert.deepEqual((await validate(copy)).findings, []);
      const { formatVersion, writerVersion, blocks: now } = JSON.parse(readFileSync(`${copy}/_manifest.json`));
      assert.deepEqual([formatVersion, writerVersion], [2, 2]);
      if (!/key|evolve|delete|compact/.test(change))
        assert.ok(blocks.every(({ file }) => now.some((entry) => entry.file === file)));
      assert.deepEqual(await rows(copy, { asOf: version }), all);
      await restore(copy, { asOf: version });
      await vacuum(copy, { keep: 0 });
      assert.deepEqual([await rows(copy), (await validate(copy)).findings], [all, []]);
    }
  });
}

test('the history of format 1 is told from its manifests, and its batches can be replaced', async () => {
  const copy = sandbox()('copy');
  cpSync(frozen('replicas'), copy, { recursive: true });
  await append(query(fixture('countries.csv'), { limit: 2 }), copy, { batchId: 'second-half', replace: true });
  const columns = ['version', 'operation', 'rows', 'added', 'removed', 'batch_id', 'readable'];
  assert.deepEqual(await rowsOf(history(copy, { columns })), [
    '1,index,19,19,0,,true',
    '2,append,27,8,0,second-half,true',
    '3,append,21,2,8,second-half,true',
  ]);
  assert.deepEqual(await rowsOf(history(frozen('compacted'), { columns: ['time', 'readable'] })), [',false', ',true']);
  await assert.rejects(query(frozen('compacted'), { asOf: 1 }).toArray(), /no longer readable/);
  await assert.rejects(query(copy, { asOf: '2020-01-01' }).count(), /format 1 did not record when/);
});
