// Parquet that DuckDB writes, and ours as DuckDB reads it.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { createIndex, info, query, sql } from '../../dist/lib/index.js';
import { duckdb } from '../support/duckdb.js';
import { mutations, survives } from '../support/mutations.js';
import { lines, rowsOf, sandbox, textOf } from '../support/sandbox.js';

const at = sandbox();

async function written(name, select, options = '') {
  await duckdb(`COPY (${select}) TO '${at(name)}' (FORMAT parquet${options})`);
  return at(name);
}

const EVERY_TYPE = `SELECT * FROM (VALUES
  (1800000000000000001, 0.1::DOUBLE, true, 'żó"łw', DATE '1969-12-31', TIMESTAMPTZ '2024-02-29 12:00:00.000001+00',
   TIMESTAMP_NS '2024-01-01 00:00:00.123456789', 12345678901234567890.123::DECIMAL(23,3), -0.05::DECIMAL(4,2),
   '\\x00\\xFF'::BLOB, [1, NULL, 9007199254740993], {'a': {'b': ['x']}}, MAP {'k': 1}, 'POINT Z (1 2 3)'),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
) t(i, d, b, t, day, instant, nanos, wide, narrow, bytes, list, struct, map, wkt)`;
const EXPECTED = {
  i: 1800000000000000001n,
  d: 0.1,
  b: true,
  t: 'żó"łw',
  day: '1969-12-31',
  instant: '2024-02-29T12:00:00.000001Z',
  nanos: '2024-01-01T00:00:00.123456789',
  wide: '12345678901234567890.123',
  narrow: '-0.05',
  bytes: Uint8Array.of(0, 255),
  list: [1, null, 9007199254740993n],
  struct: { a: { b: ['x'] } },
  map: { k: 1 },
};

test('every type survives a dataset and our own Parquet', async () => {
  const file = await written('types.parquet', EVERY_TYPE);
  await createIndex(file, at('types'));
  await query(at('types')).writeTo(at('again.parquet'));
  for (const source of [file, at('types'), at('again.parquet')]) {
    const [full, blank] = await query(source).toArray();
    assert.deepEqual(full.properties, EXPECTED);
    assert.deepEqual(full.geometry, { type: 'Point', coordinates: [1, 2, 3] });
    assert.deepEqual(new Set([blank.geometry, ...Object.values(blank.properties)]), new Set([null]));
  }
  const flat = (path) => duckdb(`SELECT i, d, b, t, day, instant, nanos, wide, narrow, bytes FROM '${path}'`);
  assert.deepEqual(await flat(at('again.parquet')), await flat(file));
});

const POINTS = `SELECT i AS id, 'n' || (i % 7) AS name, (i // 100)::DOUBLE AS x, (i % 100)::DOUBLE AS y FROM range(9000) t(i)`;

for (const codec of ['uncompressed', 'snappy', 'gzip', 'zstd', 'brotli', 'lz4_raw']) {
  test(`${codec} is read, in both versions of the encodings`, async () => {
    const expected = (await duckdb(POINTS)).map(({ id, name, x, y }) => `${id},${name},POINT (${x} ${y})`).sort();
    for (const version of ['V1', 'V2']) {
      const file = await written(`${codec}.parquet`, POINTS, `, COMPRESSION ${codec}, PARQUET_VERSION ${version}`);
      assert.deepEqual(await rowsOf(query(file, { columns: ['id', 'name', 'geometry'] })), expected);
    }
  });
}

test('row groups are pruned by their boxes and their statistics', async () => {
  const file = await written('groups.parquet', POINTS, ', ROW_GROUP_SIZE 2048');
  for (const options of [{ bbox: [3, 5, 3, 6] }, { where: 'id IN (305, 306)' }]) {
    const result = query(file, { ...options, columns: ['_row'] });
    assert.deepEqual(await rowsOf(result), ['305', '306']);
    assert.deepEqual([result.stats.blocksRead, result.stats.blocksTotal], [1, 5]);
  }
});

test('a partitioned folder is one table, with the columns that its folders name', async () => {
  const folder = await written('hive', `${POINTS} WHERE i < 3`, ', PARTITION_BY name');
  assert.equal(await textOf(query(folder, { columns: ['id', 'name'] })), lines('id,name', '0,n0', '1,n1', '2,n2'));
});

test('folders that name numbers give numbers, and codes keep their zeros', async () => {
  const select = `SELECT unnest(['09', '10']) AS month, unnest([9, 10]) AS n, '00742' AS zip, 1 AS x, 2 AS y`;
  const folder = await written('months', select, ', PARTITION_BY (month, n, zip)');
  const columns = ['month', 'n', 'zip'];
  for (const where of ['month > 9', 'n > 9', "month = '10'"]) {
    assert.deepEqual(await rowsOf(query(folder, { where, columns })), ['10,10,00742']);
  }
  assert.deepEqual(await rowsOf(query(folder, { columns, types: { month: 'text' } })), ['09,9,00742', '10,10,00742']);
});

test('a column takes the type that holds its values in every part', async () => {
  const parts = (...values) =>
    Promise.all(values.map((v, i) => written(`part${i}.parquet`, `SELECT ${v} AS v, 1 x, 2 y`)));
  for (const [values, where, expected] of [
    [['3', '2.5::DOUBLE'], 'v > 2.7', [3]],
    [['3', '2.25::DECIMAL(3,2)'], 'v > 2', ['3.00', '2.25']],
    [
      ["TIMESTAMP '2024-01-01'", "TIMESTAMP_NS '2024-01-01 00:00:00.000000001'"],
      "v > '2024-01-01'",
      ['2024-01-01T00:00:00.000000001'],
    ],
  ]) {
    const features = await query(await parts(...values), { where }).toArray();
    assert.deepEqual(
      features.map(({ properties }) => properties.v),
      expected,
    );
  }
  const files = await parts('9007199254740993', '2.5::DOUBLE');
  await assert.rejects(query(files).toArray(), /part0\.parquet, "9007199254740993" does not fit.*--types v:text/);
  assert.deepEqual(await rowsOf(query(files, { types: { v: 'text' }, columns: ['v'] })), ['2.5', '9007199254740993']);
  await assert.rejects(query(await parts('1', "'a'")).count(), /"v" as integer but .* as text.*--types v:text/);
});

test('a second GeoArrow column is WKT, and only a declared encoding is reported', async () => {
  const geo = { primary_column: 'a', columns: { a: { encoding: 'point' }, b: { encoding: 'linestring' } } };
  const point = (x, y) => `{'x': ${x}::DOUBLE, 'y': ${y}::DOUBLE}`;
  const select = `SELECT ${point(1, 2)} AS a, [${point(3, 4)}, ${point(5, 6)}] AS b`;
  const file = await written('arrow.parquet', select, `, KV_METADATA {geo: '${JSON.stringify(geo)}'}`);
  assert.deepEqual(await rowsOf(query(file)), ['"LINESTRING (3 4, 5 6)",POINT (1 2)']);
  assert.deepEqual((await info(await written('plain.parquet', POINTS))).detected, {
    geometry: ['x', 'y'],
    rowGroups: 1,
  });
});

test('files whose columns differ are refused by name', async () => {
  const files = [await written('one.parquet', POINTS), await written('two.parquet', 'SELECT 1.0 x, 2.0 y')];
  await assert.rejects(query(files).count(), /one.parquet has a column "id" but .*two.parquet has none/);
});

test('a bad geometry is a bad row', async () => {
  const file = await written('bad.parquet', `SELECT unnest(['POINT (1 2)', 'POINT (1)', 'POINT (3 4)']) AS wkt`);
  await assert.rejects(textOf(query(file)), /bad.parquet, row 2: /);
  const skipping = query(file, { onError: 'skip', onWarning() {}, columns: ['_row', 'geometry'] });
  assert.deepEqual(await rowsOf(skipping), ['0,POINT (1 2)', '1,POINT (3 4)']);
});

test('SQL reads a geometry, and finds it bad, only if it is used or its row may be skipped', async () => {
  const t = await written(
    'unused.parquet',
    `FROM (VALUES (1, 'POINT (1 2)'), (2, 'POINT (1'), (3, 'POINT (3 4)')) t(id, wkt)`,
  );
  const total = (text, options) => textOf(sql(text, { tables: { t }, onWarning() {}, ...options }));
  assert.equal(await total('SELECT sum(id) FROM t'), lines('sum', '6'));
  assert.equal(await total('SELECT count(*) FROM t'), lines('count', '3'));
  assert.equal(await total('SELECT sum(id) FROM t', { onError: 'skip' }), lines('sum', '4'));
  await assert.rejects(total('SELECT sum(ST_X(wkt)) FROM t'), /row 2/);
});

test('a box gives the rows of WKB that meet it, with their values, from dictionaries and parts of row groups', async () => {
  const rows = `SELECT i::INTEGER AS id, (i % 7 - 3)::INTEGER AS small, (nullif(i % 5, 0) / 4)::DECIMAL(20,2) AS price,
    i % 100 AS x, i // 100 AS y FROM range(20000) t(i)`;
  const points = `SELECT *, CASE WHEN id % 11 > 0 THEN ST_AsWKB(format('POINT ({} {})', x, y)::GEOMETRY) END AS wkb FROM (${rows})`;
  const file = await written('boxed.parquet', points);
  for (const bbox of [
    [10, 20, 12, 150],
    [0, 0, 99, 170],
    [5.5, 0, 5.6, 200],
  ]) {
    const [xmin, ymin, xmax, ymax] = bbox;
    const expected = await duckdb(
      `SELECT id, small, price FROM '${file}' WHERE wkb IS NOT NULL AND x BETWEEN ${xmin} AND ${xmax} AND y BETWEEN ${ymin} AND ${ymax}`,
    );
    for (const splitSize of [undefined, 30_000]) {
      const found = await query(file, { bbox, splitSize, columns: ['id', 'small', 'price'] }).toArray();
      assert.deepEqual(
        found.map(({ properties }) => properties),
        expected,
      );
    }
  }
});

test('the CRS travels, even one that GeoParquet cannot spell', async () => {
  const source = sandbox({ 'a.csv': lines('x,y', '500000,5761038') })('a.csv');
  for (const [crs, expected] of [
    ['EPSG:32634', 0],
    ['EPSG:2180', 0],
    ['LOCAL:MINE', 1],
  ]) {
    const warnings = [];
    await query(source, { crs, onWarning: (it) => warnings.push(it) }).writeTo(at('crs.parquet'));
    assert.deepEqual([(await info(at('crs.parquet'))).crs, warnings.length], [crs, expected]);
  }
});

test('a damaged file gives rows or one of our errors', async () => {
  const original = readFileSync(await written('whole.parquet', EVERY_TYPE, ', COMPRESSION uncompressed'));
  await survives(mutations(original, 400, { sameSize: true }), (bytes) => {
    writeFileSync(at('damaged.parquet'), bytes);
    return textOf(query(at('damaged.parquet'), { onWarning() {} }));
  });
});

test('a large row group is read in parts, which give the same rows, numbers and lines', async () => {
  const select = `SELECT i AS id, CASE WHEN i > 70000 THEN 'n' || (i % 7) END AS late, NULL::INT AS never,
    CASE WHEN i = 91000 THEN 'POINT (' ELSE 'POINT (' || i || ' 1)' END AS wkt FROM range(100000) t(i)`;
  // Another writer's pages hold thousands of rows, and ours 512.
  const theirs = await written('parts.parquet', select);
  const sound = { onError: 'skip', onWarning() {} };
  await query(theirs, { ...sound, limit: 60_000 }).writeTo(at('ours.parquet'));
  for (const file of [theirs, at('ours.parquet')]) {
    const read = (options) => query(file, { ...sound, columns: ['_row', 'id', 'late', 'geometry'], ...options });
    const parts = read({ splitSize: 1000 });
    assert.equal(await textOf(parts), await textOf(read({})));
    assert.equal(parts.stats.blocksRead, 8);
  }
  const count = (where) => query(at('ours.parquet'), { splitSize: 1000, where }).count();
  assert.deepEqual([await count('never IS NULL'), await count('id >= 59000')], [60_000, 1000]);
  await assert.rejects(query(theirs, { splitSize: 1000 }).count(), /row 91001\b/);
});

test('pages from tasks and stray rows make one file in order, whose statistics are those of its row groups', async () => {
  const select = `SELECT i, CASE WHEN i % 5 > 0 THEN 'n' || (i * 7919 % 100003) END AS t, i % 3 = 0 AS b,
    CASE WHEN i = 777 THEN 'NaN'::DOUBLE ELSE sin(i) END AS d, 'POINT (' || i % 1000 || ' ' || i // 1000 || ')' AS wkt,
    i // 9000 % 3 > 0 OR i % 50 = 27 AS kept FROM range(210000) t(i)`;
  const source = await written('uneven.parquet', select, ', ROW_GROUP_SIZE 30000');
  const all = (path, where) =>
    duckdb(`SELECT md5(string_agg(concat_ws('|', i, t, b, d), ',' ORDER BY file_row_number)) FROM '${path}' ${where}`);
  for (const threads of [1, 2]) {
    const path = at(`even-${threads}.parquet`);
    await query(source, { where: 'kept', threads }).writeTo(path);
    assert.deepEqual(await all(path, ''), await all(source, 'WHERE kept'));
    const chunks = await duckdb(`SELECT * FROM parquet_metadata('${path}') ORDER BY row_group_id`);
    const cells = { i: 'i', t: 't', d: 'd', 'bbox, xmin': 'bbox.xmin', 'bbox, ymax': 'bbox.ymax' };
    let first = 0;
    for (const group of [0, 1, 2]) {
      const own = chunks.filter(({ row_group_id }) => +row_group_id === group);
      const rows = `(FROM '${path}' LIMIT ${own[0].row_group_num_rows} OFFSET ${first})`;
      for (const [name, cell] of Object.entries(cells)) {
        const [{ min, max, nulls }] = await duckdb(
          `SELECT min(${cell})::TEXT min, max(${cell})::TEXT max, count(*) - count(${cell}) AS nulls FROM ${rows}`,
        );
        const found = own.find(({ path_in_schema }) => path_in_schema === name);
        const bounds = max === 'nan' ? [null, null] : [min === '0.0' ? '-0.0' : min, max];
        assert.deepEqual([found.stats_min_value, found.stats_max_value, found.stats_null_count], [...bounds, nulls]);
      }
      first += +own[0].row_group_num_rows;
    }
    assert.equal(first, await query(source, { where: 'kept' }).count());
    const [{ geo }] = await duckdb(`SELECT decode(value) geo FROM parquet_kv_metadata('${path}') WHERE key = 'geo'`);
    assert.deepEqual(JSON.parse(geo).columns.geometry.bbox, [0, 0, 999, 209]);
  }
  assert.ok(readFileSync(at('even-1.parquet')).equals(readFileSync(at('even-2.parquet'))));
});
