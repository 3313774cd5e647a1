// Tables with no geometry, or with several.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { aggregate, createIndex, info, join, knn, query } from '../../dist/lib/index.js';
import { lines, sandbox, textOf } from '../support/sandbox.js';

const SHOPS = lines('id,name,sales,wkt', '1,"a, b",10,POINT (1 1)', '2,c,,POINT (2 2)', '3,c,5,');

test('what was written without its geometry is read back, from every format', async () => {
  const at = sandbox({ 'shops.csv': SHOPS });
  const expected = lines('id,name', '1,"a, b"', '2,c', '3,c');
  for (const extension of ['csv', 'tsv', 'parquet']) {
    const file = at(`names.${extension}`);
    await query(at('shops.csv'), { columns: ['id', 'name'] }).writeTo(file);
    assert.equal(await textOf(query(file)), expected, extension);
    assert.equal(await query(file, { where: 'id > 1' }).count(), 2);
    assert.equal(await textOf(aggregate(file, { groupBy: 'name' })), lines('name,count', '"a, b",1', 'c,2'));
    assert.equal((await info(file)).rows, 3);
  }
  for (const extension of ['geojson', 'geojsonl', 'fgb']) {
    const file = at(`names.${extension}`);
    await query(at('shops.csv'), { columns: ['id', 'name'] }).writeTo(file);
    assert.equal(await textOf(query(file, { columns: ['id', 'name'], orderBy: 'id' })), expected, extension);
  }
});

test('one column, and JSON records, are plain tables too', async () => {
  const at = sandbox({ 'a.csv': lines('name', 'x', 'y z'), 'a.json': '[{"a": 1, "b": "x"}, {"a": 2}]' });
  assert.equal(await textOf(query(at('a.csv'))), lines('name', 'x', 'y z'));
  assert.equal(await textOf(query(at('a.json'))), lines('a,b', '1,x', '2,'));
});

test('an operation that needs a geometry says how to name one', async () => {
  const at = sandbox({ 'plain.csv': lines('a,b', '1,2'), 'shops.csv': SHOPS });
  const plain = at('plain.csv');
  const attempts = [
    () => createIndex(plain, at('dataset')),
    () => join(at('shops.csv'), plain).count(),
    () => knn(plain, { near: [0, 0] }).count(),
    () => aggregate(plain, { bin: 1 }).count(),
    () => query(at('shops.csv'), { mask: plain }).count(),
  ];
  for (const attempt of attempts) await assert.rejects(attempt, /No geometry.*"a", "b".*--xy/);
  assert.equal(await query(plain, { xy: ['a', 'b'], bbox: [0, 0, 3, 3] }).count(), 1);
});

test('objects keep their dates, long integers and bytes', async () => {
  const properties = { at: new Date('2024-05-06T07:08:09.010Z'), big: 2n ** 62n + 1n, raw: Uint8Array.of(0, 255) };
  const feature = { type: 'Feature', properties, geometry: { type: 'Point', coordinates: [1, 2] } };
  const at = sandbox();
  await createIndex([feature], at('dataset'));
  for (const source of [[feature], [properties], at('dataset')]) {
    assert.deepEqual(
      (await info(source)).columns.map(({ type }) => type),
      ['timestamp', 'integer', 'binary'],
    );
    const [row] = await query(source, { int64: 'bigint' }).toArray();
    assert.deepEqual(row.properties, { ...properties, at: '2024-05-06T07:08:09.010Z' });
  }
});

test('a result with two geometries has both in CSV, and declares both in Parquet', async () => {
  const at = sandbox({ 'shops.csv': SHOPS, 'zones.csv': lines('zone,wkt', 'A,"POLYGON ((0 0, 1 0, 1 1, 0 0))"') });
  const columns = ['id', 'geometry', 'geometry_right'];
  const expected = lines(columns.join(), '1,POINT (1 1),"POLYGON ((0 0, 1 0, 1 1, 0 0))"');
  const pairs = join(at('shops.csv'), at('zones.csv'), { columns });
  assert.equal(await textOf(pairs), expected);
  await pairs.writeTo(at('pairs.parquet'));
  assert.equal(await textOf(query(at('pairs.parquet'), { columns })), expected);
  const other = query(at('pairs.parquet'), { geometryColumn: 'geometry_right', bbox: [0.4, 0, 0.6, 0.1] });
  assert.equal(await other.count(), 1);
});

test('a pair of columns that look like coordinates is suggested', async () => {
  const trips = [{ id: 1, Pickup_Longitude: 21, Pickup_Latitude: 52, longest: 1, latest: 2 }];
  await assert.rejects(query(trips, { bbox: [0, 0, 1, 1] }).count(), /as in --xy "Pickup_Longitude,Pickup_Latitude"/);
});
