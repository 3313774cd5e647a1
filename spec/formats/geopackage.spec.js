// GeoPackages of our own, and odd ones made with SQL. GDAL's are in the integration suite.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import wkx from 'wkx';
import { host } from '../../dist/lib/host/node/index.js';
import { createIndex, info, query, sql } from '../../dist/lib/index.js';
import { AWKWARD, AWKWARD_TYPES } from '../support/awkward.js';
import { sendBytes, serve } from '../support/loopback.js';
import { mutations, seeded, survives } from '../support/mutations.js';
import { fixture, lines, rowsOf, sandbox, textOf } from '../support/sandbox.js';

const CITIES = fixture('cities.csv');
const blob = (wkt) => `x'4750000100000000${wkx.Geometry.parse(wkt).toWkb().toString('hex')}'`;

/** Each layer is the statements that make it. It has shapes if they name a column `geom`. */
async function packageOf(layers) {
  const path = sandbox()('a.gpkg');
  const db = await host.database(path, 'a', 'new');
  db.all('PRAGMA journal_mode = OFF');
  db.all('PRAGMA page_size = 1024');
  db.all('CREATE TABLE gpkg_contents (table_name, data_type)');
  db.all('CREATE TABLE gpkg_geometry_columns (table_name, column_name, geometry_type_name, srs_id)');
  db.all('CREATE TABLE gpkg_spatial_ref_sys (srs_id)');
  for (const [name, statements] of Object.entries(layers)) {
    db.all(statements);
    db.all("INSERT INTO gpkg_contents VALUES (?, 'features')", name);
    if (/geom/.test(statements)) db.all("INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', 'GEOMETRY', 0)", name);
  }
  db.close();
  return path;
}

async function ask(path, statement) {
  const db = await host.database(path, 'a', 'read');
  const rows = db.all(statement).map(Object.values);
  db.close();
  return rows;
}

test('values of every type come back, after a key', async () => {
  const at = sandbox({ 'a.csv': AWKWARD });
  const source = query(at('a.csv'), { types: AWKWARD_TYPES, crs: 'EPSG:2180' });
  await source.writeTo(at('a.gpkg'));
  const { columns: schema, crs } = await info(at('a.gpkg'));
  const types = 'integer integer double boolean text date timestamp text binary json integer';
  assert.deepEqual([schema.map(({ type }) => type).join(' '), crs], [types, 'EPSG:2180']);
  await source.writeTo(at('a.parquet'));
  const expected = (await textOf(query(at('a.parquet')))).split('\n').map((line, i) => line && `${i || 'fid'},${line}`);
  assert.equal(await textOf(query(at('a.gpkg'))), expected.join('\n'));
});

test('a column "fid" is the key if it ascends, and is kept beside one if not', async () => {
  const at = sandbox({ 'a.csv': lines('fid,wkt', '5,POINT(1 1)', '9007199254740993,POINT(2 2)', '7,POINT(3 3)') });
  await query(at('a.csv'), { limit: 2 }).writeTo(at('a.gpkg'));
  assert.deepEqual(await rowsOf(query(at('a.gpkg'), { bbox: [2, 2, 9, 9] })), ['9007199254740993,POINT (2 2)']);
  const open = readdirSync('/dev/fd').length;
  assert.equal(await query(at('a.gpkg'), { splitSize: 1000, threads: 1 }).count(), 2);
  assert.ok(readdirSync('/dev/fd').length <= open, 'a file was left open');
  await query(at('a.csv')).writeTo(at('b.gpkg'));
  assert.match(await textOf(query(at('b.gpkg'), { bbox: [3, 3, 9, 9] })), /^fid_2,fid,geometry\n3,7,POINT/);
});

test('names are only names, and rows need no shapes', async () => {
  const [at, name] = [sandbox(), 'a"); DROP TABLE gpkg_contents; --'];
  const warnings = [];
  const options = { onWarning: (message) => warnings.push(message) };
  const column = `"${name.replace('"', '""')}"`;
  for (const file of [`${name}.gpkg`, 'gpkg_contents.gpkg']) {
    await sql(`SELECT 1.5 AS ${column}, 'NaN'::float AS n, ST_Point(1, 2) AS "g'"`, options).writeTo(at(file));
    const [{ properties, geometry }] = await query(at(file), { bbox: [0, 0, 3, 3] }).toArray();
    assert.deepEqual([properties[name], properties.n, geometry.coordinates], [1.5, null, [1, 2]]);
  }
  assert.match(`${warnings}`, /no NaN/);
  await sql("SELECT 'x' AS a").writeTo(at('plain.gpkg'));
  assert.deepEqual(await ask(at('plain.gpkg'), 'SELECT table_name, data_type FROM gpkg_contents'), [
    ['plain', 'attributes'],
  ]);
  assert.equal(await textOf(query(at('plain.gpkg'))), 'fid,a\n1,x\n');
  await query(CITIES, { limit: 0 }).writeTo(at('none.gpkg'));
  assert.equal(await query(at('none.gpkg')).count(), 0);
});

test('at any height SQLite finds the R-tree sound, and a window reads only its own rows', async () => {
  const random = seeded();
  for (const count of [1, 51, 52, 51 * 51, 51 * 51 + 1]) {
    const shape = (i) =>
      i % 50 === 49 ? 'POINT EMPTY' : `"LINESTRING(${random(999) / 7} ${random(99)},${i / 30} ${i % 3}e-50)"`;
    const rows = Array.from({ length: count }, (_, i) => `${i},${shape(i * 50)}`);
    const at = sandbox({ 'a.csv': lines('id,wkt', '-1,', `-2,${shape(49)}`, rows) });
    await query(at('a.csv')).writeTo(at('a.gpkg'));
    const check = "SELECT rtreecheck('rtree_a_geometry'), count(*) FROM rtree_a_geometry";
    assert.deepEqual(await ask(at('a.gpkg'), check), [['ok', count]]);
    for (const bbox of [
      [0, 0, 0, 0],
      [1 / 30, 0, 1 / 30, 1],
      [140, 90, 150, 99],
      [-1, -1, 1e9, 1e9],
    ]) {
      const options = { bbox, columns: ['id', 'geometry'], splitSize: 20_000 };
      assert.deepEqual(await rowsOf(query(at('a.gpkg'), options)), await rowsOf(query(at('a.csv'), options)));
    }
  }
  const at = sandbox();
  await query(CITIES, { crs: 'EPSG:4326' }).writeTo(at('a.gpkg'));
  for (const bbox of [
    [20, 52, 22, 53],
    [40, 40, -9, 60],
  ]) {
    const found = query(at('a.gpkg'), { bbox, splitSize: 5000 });
    assert.equal(await found.count(), await query(CITIES, { bbox, crs: 'EPSG:4326' }).count());
    assert.ok(found.stats.rowsOut > 0 && found.stats.bytesRead === found.stats.rowsOut * 21);
  }
});

test('splits, threads, gzip, a server and an index all give the same rows', async () => {
  const at = sandbox();
  await query(CITIES).writeTo(at('a.gpkg'));
  const bytes = readFileSync(at('a.gpkg'));
  writeFileSync(at('packed'), gzipSync(bytes));
  const { base } = await serve((request, response) => sendBytes(request, response, bytes));
  await createIndex(at('a.gpkg'), at('d'), { blockRows: 100, splitSize: 9000 });
  const columns = ['_row', 'name', 'population', 'geometry'];
  const expected = await rowsOf(query(CITIES, { columns }));
  assert.deepEqual(await rowsOf(query(at('d'), { columns })), expected);
  for (const source of [at('a.gpkg'), at('packed'), `${base}/a.gpkg?x=1`]) {
    assert.deepEqual(await rowsOf(query(source, { columns, splitSize: 3000, threads: 2 })), expected);
  }
});

test('a layer is chosen by the option, by its name in SQL, or by being the only one', async () => {
  const stops = `CREATE TABLE stops (id INTEGER PRIMARY KEY, geom POINT, zone INT); INSERT INTO stops VALUES (4, ${blob('POINT(1 2)')}, 7)`;
  const zones = "CREATE TABLE zones (id, name); INSERT INTO zones VALUES (7, 'old town')";
  const path = await packageOf({ stops, zones, near: 'CREATE VIEW near AS SELECT id / 3.0 AS third, geom FROM stops' });
  await assert.rejects(query(path).count(), /has the layers "near", "stops", "zones". Choose one with --layer/);
  await assert.rejects(query(path, { layer: 'roads' }).count(), /no layer "roads". Its layers are "near"/);
  assert.deepEqual(await rowsOf(query(path, { layer: 'NEAR' })), [`${4 / 3},POINT (1 2)`]);
  const joined = 'SELECT name, ST_X(geom) FROM city.stops JOIN city.zones ON zone = zones.id';
  assert.deepEqual(await rowsOf(sql(joined, { tables: { city: path } })), ['old town,1']);
  await assert.rejects(sql('TABLE city.stops', { tables: { city: CITIES } }).count(), /cities.csv has no layers/);
  await assert.rejects(sql('TABLE city.gpkg').count(), /goes in double quotes: "city.gpkg"/);
  assert.equal(await query(await packageOf({ stops, layer_styles: 'CREATE TABLE layer_styles (qml)' })).count(), 1);
  const warnings = [];
  const alike = await packageOf({ stops, halts: stops.replaceAll('stops', 'halts') });
  assert.equal(await query(alike, { onWarning: (message) => warnings.push(message) }).count(), 2);
  assert.match(`${warnings}`, /2 layers .* are alike/);
  await assert.rejects(query(await packageOf({})).count(), /no layer of rows/);
});

test('a cell may be stored as any class; one that fits no value makes its row bad, which goes by its key', async () => {
  const point = blob('POINT(1 2)');
  const path = await packageOf({
    t: `CREATE TABLE t (id INTEGER PRIMARY KEY, n MEDIUMINT, r FLOAT, b BOOLEAN, day DATE, at DATE, geom GEOMETRY);
      INSERT INTO t VALUES (-3, '', 1, 'true', '2024-02-29', '2024-02-29T10:00:00', ${point}), (20, 1, 2.5, 2, NULL, NULL, x''),
        (30, 'many', 0, 0, NULL, NULL, ${point}), (40, 1, 0, 0, NULL, NULL, x'0101')`,
  });
  await assert.rejects(query(path).toArray(), /feature 30: "many" does not fit column "n"/);
  const skipping = { onError: 'skip', onWarning() {} };
  const good = ['-3,,1,true,2024-02-29,2024-02-29T10:00:00,POINT (1 2)', '20,1,2.5,true,,,'];
  assert.deepEqual(await rowsOf(query(path, skipping)), good);
  assert.equal(await query(path, skipping).count(), 2);
  assert.deepEqual(await rowsOf(query(path, { ...skipping, types: { n: 'text' }, columns: ['n'], where: 'id = 30' })), [
    'many',
  ]);
});

test('damage gives rows or one of our errors, and prints nothing', async (t) => {
  const printed = t.mock.method(process.stderr, 'write');
  const table = `CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, geom); INSERT INTO t VALUES (1, '2024-01-01', ${blob('LINESTRING(0 0,1 1)')})`;
  const path = await packageOf({ t: table });
  const whole = readFileSync(path);
  const used = [...whole.keys()].filter((i) => whole[i] !== 0);
  await survives(mutations(Buffer.from(used.map((i) => whole[i])), 400, { sameSize: true }), (bytes) => {
    for (const [i, at] of used.entries()) whole[at] = bytes[i];
    writeFileSync(path, whole);
    return textOf(query(path, { onWarning() {} }));
  });
  await query(CITIES).writeTo(path);
  writeFileSync(path, readFileSync(path).subarray(0, 150_000));
  await assert.rejects(query(path).count(), { kind: 'input', message: /malformed/ });
  assert.equal(printed.mock.callCount(), 0);
});

test('rows that are read from the pages are those that SQLite gives, in a deep tree with odd rows among them', async () => {
  const shapes = ['POINT(1 2)', 'POLYGON((0 0,1 0,1 1,0 0))', 'MULTILINESTRING((0 0,1 1))'].map(blob);
  const table = `CREATE TABLE t (n INTEGER, id INTEGER PRIMARY KEY, r REAL, b BOOLEAN, words TEXT, geom GEOMETRY);
    WITH RECURSIVE k(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM k WHERE i < 30000)
    INSERT INTO t SELECT iif(i % 11, (1 - i % 2 * 2) * ((1 << i % 53) - i % 3), NULL), i * i, iif(i % 7, i / -4.0, NULL), nullif(i % 3, 2),
      iif(i % 13, printf('%.*c', i % 200, 'é'), NULL), CASE i % 4 ${shapes.map((it, i) => `WHEN ${i} THEN ${it}`).join(' ')} END FROM k;
    DELETE FROM t WHERE id % 10 = 4;
    UPDATE t SET words = printf('%.*c', 20000, 'x') WHERE id = 10000 * 10000;
    UPDATE t SET n = 9223372036854775807, geom = ${blob('POLYGON EMPTY')} WHERE id = 20000 * 20000`;
  const view = 'CREATE VIEW v AS SELECT * FROM t -- with geom';
  for (const more of ['', "; ALTER TABLE t ADD late TEXT DEFAULT 'x'"]) {
    const path = await packageOf({ t: table + more, v: view });
    const expected = await textOf(query(path, { layer: 'v' }));
    for (const splitSize of [100_000, 1e9])
      assert.ok((await textOf(query(path, { layer: 't', splitSize }))) === expected);
  }
});
