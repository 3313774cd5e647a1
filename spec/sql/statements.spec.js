// What PostGIS cannot judge: tables, parameters, outputs, plans, errors and limits.
import assert from 'node:assert/strict';
import { statSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { aggregate, createIndex, join, query, sql } from '../../dist/lib/index.js';
import { duckdb } from '../support/duckdb.js';
import { fixture, lines, rowsOf, sandbox, textOf } from '../support/sandbox.js';

const BOWTIE = '"POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))"';
const at = sandbox({
  'Shops.csv': lines('Id,sales,location_wkt', 'a,10.50,POINT (1 1)', 'b,30,POINT (3 1)', 'c,,POINT (9 9)'),
  'zones.csv': lines(
    'name,outline',
    'A,"POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))"',
    'B,"POLYGON ((2 0, 4 0, 4 2, 2 2, 2 0))"',
  ),
  'trips.csv': lines('id,start_wkt,end_wkt', '1,POINT (1 1),POINT (3 1)'),
  'broken.csv': lines('id,wkt', '1,"POLYGON ((5 5, 6 5, 6 6, 5 5))"', `2,${BOWTIE}`),
  'twice.csv': 'a\n1\n',
  'twice.tsv': 'a\n2\n',
  [`${'long ż '.repeat(12)}/a "b".csv`]: 'a\n3\n',
});
process.chdir(at());
const tables = { cities: fixture('cities.csv'), countries: fixture('countries.csv') };
await createIndex(tables.cities, at('towns'), { blockRows: 20 });

const run = async (text, options) => (await textOf(sql(text, options))).trimEnd().split('\n');
const plan = async (text, options) => (await run(`EXPLAIN ${text}`, options)).join('\n');
const fails = (text, message, options) => assert.rejects(run(text, options), { name: 'GeoshardError', message });
async function warningsOf(text, options) {
  const warnings = [];
  await sql(text, { ...options, onWarning: (message) => warnings.push(message) }).count();
  return warnings.join('\n');
}

test('a table is a given source, a folder, the one file of its name, or a path in double quotes', async () => {
  assert.deepEqual(await run("SELECT * FROM SHOPS WHERE id = 'b'"), ['Id,sales,geometry', 'b,30,POINT (3 1)']);
  assert.deepEqual(await run('SELECT a FROM twice', { tables: { Twice: query('twice.tsv') } }), ['a', '2']);
  assert.deepEqual(await run(`SELECT a FROM "${'long ż '.repeat(12)}/a ""b"".csv"`), ['a', '3']);
  assert.deepEqual(await run('SELECT name FROM towns WHERE _row = 0'), ['name', 'Vienna']);
  await fails('SELECT * FROM twice', /could be twice.csv or twice.tsv/);
  assert.match(
    await warningsOf('SELECT 1', { tables, params: [1] }),
    /does not use 1 of the 1 parameter.*\n.*table "cities"/,
  );
});

test('a geometry answers to its name in the file, and several keep theirs', async () => {
  assert.deepEqual(await run('SELECT ST_X(ST_GeomFromText(location_wkt)) AS x FROM shops LIMIT 1'), ['x', '1']);
  assert.deepEqual(await run('SELECT * FROM trips'), ['id,start_wkt,end_wkt', '1,POINT (1 1),POINT (3 1)']);
  await createIndex('Shops.csv', at('indexed'));
  assert.deepEqual(await run('SELECT location_wkt FROM indexed WHERE sales > 20'), ['location_wkt', 'POINT (3 1)']);
});

test("a result's first geometry is its own, and Parquet declares all", async () => {
  const result = sql('SELECT name, ST_Centroid(geometry) AS middle, geometry, name FROM zones LIMIT 1');
  const [{ geometry, properties }] = await result.toArray();
  assert.deepEqual(
    [geometry.coordinates, Object.keys(properties)],
    [
      [1, 1],
      ['name', 'geometry', 'name_2'],
    ],
  );
  await result.writeTo(at('out.parquet'));
  const [{ geo }] = await duckdb(
    `SELECT decode(value) AS geo FROM parquet_kv_metadata('${at('out.parquet')}') WHERE key = 'geo'`,
  );
  const { primary_column, columns } = JSON.parse(geo);
  assert.deepEqual([primary_column, Object.keys(columns).sort()], ['middle', ['geometry', 'middle']]);
  assert.deepEqual(await rowsOf(query(result, { columns: ['geometry'] })), ['POINT (1 1)']);
});

test('a predicate in a WHERE gives the rows of join(), with their cells as they were spelled', async () => {
  const text =
    'SELECT id, sales, name FROM zones, shops WHERE ST_Intersects(ST_GeomFromText(outline), ST_GeomFromText(location_wkt))';
  assert.deepEqual(await rowsOf(sql(text)), ['a,10.50,A', 'b,30,B']);
  assert.deepEqual(
    await rowsOf(sql(text)),
    await rowsOf(join('Shops.csv', 'zones.csv', { columns: ['id', 'sales', 'name'] })),
  );
});

test('a spatial predicate between tables is a spatial join, however it is written', async () => {
  const conditions = {
    'ST_Contains(k.geometry, c.geometry) AND c.name = k.country': /Join inner on within\(.*\) AND .* = /,
    'ST_Intersects(ST_Buffer(c.geometry, 1), k.geometry)': /Join inner on intersects/,
    '0.5 > ST_Distance(k.geometry, c.geometry)': /Join inner on within 0.5/,
    'ST_DWithin(c.geometry::geography, k.geometry::geography, c.population)': /Join inner on within/,
    'ST_KNN(k.geometry, c.geometry, 3, true)': /Join inner on nearest 3/,
  };
  for (const [condition, expected] of Object.entries(conditions))
    assert.match(await plan(`SELECT 1 FROM cities c, countries k WHERE ${condition}`, { tables }), expected);
  const lateral =
    'SELECT b.name FROM towns a, LATERAL (SELECT name FROM towns WHERE _row <> a._row ORDER BY geometry <-> a.geometry LIMIT 2) b';
  assert.match(await plan(lateral), /on nearest 3/);
});

test('ST_KNN and LATERAL give the neighbours that sorting all pairs gives', async () => {
  const few = '(SELECT *, _row AS id FROM towns WHERE population > 2e6) a';
  const brute = (condition, k) =>
    rowsOf(
      sql(`SELECT a, b FROM (SELECT a.id AS a, b._row AS b, row_number() OVER (PARTITION BY a.id ORDER BY a.geometry <-> b.geometry, b._row) AS n
      FROM ${few}, towns b WHERE ${condition}) t WHERE n <= ${k}`),
    );
  assert.deepEqual(
    await rowsOf(sql(`SELECT a.id, b._row FROM ${few} JOIN towns b ON ST_KNN(a.geometry, b.geometry, 4, false)`)),
    await brute('true', 4),
  );
  const others = 'left(b.name, 1) <> left(a.name, 1)';
  const lateral = `SELECT a.id, n.id FROM ${few}, LATERAL (SELECT _row AS id FROM towns b WHERE ${others} ORDER BY b.geometry <-> a.geometry LIMIT 2) n`;
  assert.deepEqual(await rowsOf(sql(lateral)), await brute(others, 2));
});

test('a constant, a subquery or an order by distance reads few blocks', async () => {
  for (const text of [
    "SELECT name FROM $ WHERE ST_Within(geometry, (SELECT geometry FROM countries WHERE country = 'Portugal')) ORDER BY 1",
    'SELECT name FROM $ WHERE ST_DistanceSphere(geometry, ST_Point(21, 52)) < 90000 ORDER BY 1',
    'SELECT name FROM $ ORDER BY geometry <-> ST_Point(21, 52), name LIMIT 3 OFFSET 1',
  ]) {
    const [indexed, raw] = ['towns', 'cities'].map((name) => sql(text.replace('$', name), { tables, onWarning() {} }));
    assert.equal(await textOf(indexed), await textOf(raw));
    assert.ok(indexed.stats.rowsOut > 1 && indexed.stats.blocksRead < indexed.stats.blocksTotal / 4, text);
  }
  assert.match(await plan('SELECT 1 FROM towns WHERE geometry && ST_Point(21, 52)'), /Scan towns, 1 of \d\d blocks/);
  assert.deepEqual(
    await run('SELECT id FROM t ORDER BY geometry <-> ST_Point(0, 0) LIMIT 2', {
      tables: { t: sandbox({ 't.csv': 'id,wkt\n1,\n2,POINT (1 1)\n' })('t.csv') },
    }),
    ['id', '2', '1'],
  );
});

test('a large cross product, and a radius that looks like metres, get a warning', async () => {
  const many = sandbox({
    'many.csv': lines(
      'n,pad',
      Array.from({ length: 9000 }, (_, n) => `${n},${'x'.repeat(60)}`),
    ),
  })('many.csv');
  assert.match(
    await warningsOf('SELECT * FROM many a, many b LIMIT 1', { tables: { many } }),
    /cross product: each of 9,000 rows/,
  );
  assert.equal(await warningsOf('SELECT * FROM many a, many b WHERE a.n = b.n', { tables: { many } }), '');
  assert.match(
    await warningsOf('SELECT 1 FROM towns WHERE ST_DWithin(geometry, ST_Point(0, 0), 500)'),
    /degrees.*::geography/,
  );
});

test('parameters are values', async () => {
  const params = [
    "a' OR '1' = '1",
    2.5,
    2n ** 60n,
    new Date(0),
    { type: 'Point', coordinates: [1, 2] },
    null,
    '7',
    { a: [1] },
  ];
  assert.deepEqual(
    (await run("SELECT $1, $2 * 2, $3 + 1, $4, ST_Y($5), $6 IS NULL, $7 + 1, $8 -> 'a'", { params }))[1],
    "a' OR '1' = '1,5,1152921504606846977,1970-01-01T00:00:00Z,2,true,8,[1]",
  );
  await fails('SELECT $2', /no value for \$2/, { params: [1] });
  assert.deepEqual(
    at.run(
      'sql',
      'SELECT id FROM s WHERE sales > $1 LIMIT $2',
      '--table',
      's=Shops.csv',
      '--param',
      '-1',
      '--param',
      '1',
    ).lines,
    ['Id', 'a'],
  );
});

test('an error shows its place, and the name that was probably meant', async () => {
  await fails(
    "SELECT 'ż',\n  salse FROM shops",
    'There is no column "salse". Did you mean "sales"?\nLINE 2:   salse FROM shops\n          ^',
  );
  await fails(
    "SELECT 'ż' FROM 'a.csv'",
    `Syntax error at or near "'a.csv'". A source goes in double quotes: "a.csv".\nLINE 1: SELECT 'ż' FROM 'a.csv'\n${' '.repeat(24)}^`,
  );
  const errors = {
    'SELECT ST_Aera(geometry) FROM zones': /Did you mean "ST_Area"/,
    'SELECT * FROM zoens': /Did you mean "zones"\?\nLINE 1/,
    'SELECT * FROM zones.csv': /double quotes: "zones.csv"/,
    'SELECT geometry FROM zones, shops': /ambiguous/,
    'SELECT ST_Area(name, 1) FROM zones': /does not take \(text, integer\)/,
    'SELECT name, count(*) FROM zones': /name must be in the GROUP BY/,
    'SELECT 1 FROM zones WHERE count(*) > 1': /aggregate cannot be in WHERE/,
    'SELECT sum(count(*)) FROM zones': /cannot hold another/,
    'SELECT (SELECT name FROM zones)': /more than one row/,
    'SELECT (SELECT name FROM zones WHERE name <> id) FROM shops': /more than one row/,
    'SELECT 1 / (_row - 1) FROM zones': /division by zero/i,
    'SELECT ST_Intersects(ST_Point(0, 0, 4326), ST_Point(0, 0, 3857))': /EPSG:4326, and another in EPSG:3857/,
    'SELECT ST_KNN(geometry, geometry, 1) FROM zones': /must be a condition of a join/,
    'SELECT 1 +': /at the end/,
    'SELECT 1; SELECT 2': /Only one statement/,
    'DELETE FROM zones': /Only queries/,
    '-- nothing': /empty/,
  };
  for (const [text, message] of Object.entries(errors)) await fails(text, message);
});

test('what is not supported is refused by name', async () => {
  const refused = {
    'WITH RECURSIVE t AS (SELECT 1) SELECT * FROM t': 'RECURSIVE',
    'SELECT 1 EXCEPT SELECT 2': 'EXCEPT',
    'SELECT sum(sales) OVER () FROM shops': 'sum as a window',
    'SELECT id FROM shops GROUP BY ROLLUP (id)': 'ROLLUP',
    'SELECT * INTO t FROM shops': 'INTO',
    'SELECT * FROM shops FOR UPDATE': 'FOR UPDATE',
    'SELECT * FROM shops TABLESAMPLE system (1)': 'TABLESAMPLE',
    'SELECT id FROM shops ORDER BY id COLLATE "C"': 'COLLATE',
    'SELECT id FROM shops ORDER BY id FETCH FIRST 1 ROW WITH TIES': 'WITH TIES',
    'SELECT ARRAY[1]': 'array',
    'EXPLAIN ANALYZE SELECT 1': 'option of EXPLAIN',
  };
  for (const [text, name] of Object.entries(refused))
    await fails(text, new RegExp(`${name}.* is not supported.\nLINE 1`));
});

test('a query past a limit is refused, and the next one runs', async () => {
  const doubling = Array.from(
    { length: 30 },
    (_, i) => `t${i + 1} AS (SELECT * FROM t${i} UNION ALL SELECT * FROM t${i})`,
  );
  await fails(`SELECT '${'x'.repeat(2 ** 20)}'`, /longer than 1 MB/);
  await fails(`WITH t0 AS (SELECT 1), ${doubling} SELECT * FROM t30`, /more than 512 tables/);
  for (const count of [300, 100_000]) {
    for (const deep of [
      `1${' + 1'.repeat(count)}`,
      `${'abs('.repeat(count)}1${')'.repeat(count)}`,
      `1${' UNION SELECT 1'.repeat(count / 2 + 150)}`,
    ])
      await fails(`SELECT ${deep}`, /nested more than 256 deep/);
  }
  assert.deepEqual(await run(`SELECT _row${' + 1'.repeat(240)} AS n FROM zones LIMIT 1`), ['n', '240']);
  assert.deepEqual(await run(`SELECT ${'nullif('.repeat(12)}_row${', 5)'.repeat(12)} AS n FROM zones LIMIT 1`), [
    'n',
    '0',
  ]);
  await fails(`SELECT ${'nullif('.repeat(60)}_row${', 5)'.repeat(60)} FROM zones`, /too large/);
  assert.equal(
    (await run(`SELECT name FROM towns WHERE _row IN (${Array.from({ length: 20_000 }, (_, i) => i * 500)})`)).length,
    4,
  );
});

test('an invalid geometry that stops GEOS is named by its row', async () => {
  const message = /ST_MakeValid.* It is _row 1 of broken.csv/;
  await fails('SELECT ST_Intersection(geometry, ST_MakeEnvelope(0, 0, 9, 1.5)) FROM broken', message);
  await fails(
    'SELECT ST_Union(geometry) FROM (SELECT geometry FROM broken UNION ALL SELECT geometry FROM zones) t',
    message,
  );
  assert.deepEqual(await run('SELECT ST_Area(ST_Union(ST_MakeValid(geometry))) AS area FROM broken'), ['area', '2.5']);
});

test('--where and --order-by take the expressions of SQL, and read no other table', async () => {
  const options = { where: 'ST_X(location_wkt) < 5 AND sales * 2 > 20', orderBy: '-ST_X(geometry)', columns: ['id'] };
  assert.equal(await textOf(query('Shops.csv', options)), lines('Id', 'b', 'a'));
  assert.equal(await join('Shops.csv', 'zones.csv', { rightWhere: "lower(name) = 'b'" }).count(), 1);
  await assert.rejects(query('Shops.csv', { where: 'id IN (SELECT name FROM zones)' }).count(), /Only a whole query/);
  await assert.rejects(query('Shops.csv', { where: 'abs(sales) > 1 LIMIT 1' }).count(), /Only what would follow WHERE/);
  await assert.rejects(query('Shops.csv', { where: 'abs(salse) > 1' }).count(), /LINE 1: abs\(salse\) > 1\n {12}\^/);
});

test("H3's cells are those of its manual, and aggregate bins by them", async () => {
  const cell = 'h3_lat_lng_to_cell(ST_Point(-122.0553238, 37.3615593), 7)';
  const text = `SELECT ${cell}, h3_cell_to_parent(${cell}, 5), ST_Contains(h3_cell_to_boundary_geometry(${cell}), ST_Point(-122.0553238, 37.3615593))`;
  assert.equal((await run(text))[1], '87283472bffffff,85283473fffffff,true');
  assert.deepEqual(
    await rowsOf(aggregate('towns', { h3: 2, columns: ['h3', 'count'] })),
    await rowsOf(sql('SELECT h3_lat_lng_to_cell(geometry, 2), count(*) FROM towns GROUP BY 1')),
  );
});

test('months begin where the calendar has them', async () => {
  const days = Array.from({ length: 3000 }, (_, i) => new Date(Date.UTC(1750, 0, 1 + i * 59)));
  const rows = days.map((day) => ({ type: 'Feature', geometry: null, properties: { day } }));
  const found = await sql("SELECT date_trunc('month', day)::date AS first FROM rows", { tables: { rows } }).toArray();
  assert.deepEqual(
    found.map(({ properties }) => properties.first),
    days.map((day) => `${day.toISOString().slice(0, 7)}-01`),
  );
});

test("Esri's names for Hive", async () => {
  const line = 'ST_LineString(0, 0, 3, 4)';
  const values = {
    [`ST_AsText(${line})`]: 'LINESTRING(0 0,3 4)',
    'ST_Area(ST_Polygon(0, 0, 0, 2, 2, 2, 2, 0))': 4,
    "ST_AsText(ST_MultiPoint('MULTIPOINT (1 2, 3 4)'))": 'MULTIPOINT((1 2),(3 4))',
    "ST_Polygon('POINT (1 1)') IS NULL": true,
    [`ST_Length(ST_LineFromWKB(ST_AsBinary(${line})))`]: 5,
    [`ST_Length(ST_GeomFromShape(ST_AsShape(${line})))`]: 5,
    [`ST_AsJson(${line})`]: '{"paths":[[[0,0],[3,4]]]}',
    'ST_AsText(ST_GeomFromJson(\'{"x": 1, "y": 2}\'))': 'POINT(1 2)',
    "ST_MaxM(ST_GeomFromText('LINESTRING M (0 0 5, 1 1 7)'))": 7,
    'ST_Is3D(ST_PointZ(1, 2, 3)) AND NOT ST_IsMeasured(ST_PointZ(1, 2, 3))': true,
    'round(ST_GeodesicLengthWGS84(ST_LineString(0, 0, 1, 0)))': 111_319,
    'ST_Contains(ST_BinEnvelope(0.5, ST_Bin(0.5, ST_Point(10.1, -3.1))), ST_Point(10.1, -3.1))': true,
    '(SELECT ST_Length(ST_Aggr_Intersection(geometry)) FROM zones)': 2,
  };
  for (const [expression, value] of Object.entries(values))
    assert.equal((await sql(`SELECT ${expression} AS v`).toArray())[0].properties.v, value, expression);
});

test('a side that is too large to hold is held after all if little of it is left by its filter', async () => {
  const broadcastBytes = 8000;
  const strategyOf = async (rightWhere) => {
    const notes = [];
    const options = { rightWhere, columns: ['_row', '_row_right'] };
    const rows = await rowsOf(
      join(tables.cities, tables.countries, { ...options, broadcastBytes, onNote: (note) => notes.push(note) }),
    );
    const sorted = (list) => list.map((row) => JSON.stringify(row)).sort();
    assert.ok(rows.length > 0);
    assert.deepEqual(sorted(rows), sorted(await rowsOf(join(tables.cities, tables.countries, options))));
    return notes.join();
  };
  assert.match(await strategyOf("country = 'Poland'"), /broadcast, holding the right side/);
  assert.match(await strategyOf("country <> 'Poland'"), /partitioned/);
});

test('a join by blocks gives the same pairs whichever side has the larger shapes', async () => {
  for (const from of ['cities a, countries b', 'countries b, cities a']) {
    const text = `SELECT a._row, b.country FROM ${from} WHERE ST_Within(a.geometry, b.geometry) ORDER BY 1, 2`;
    assert.deepEqual(await run(text, { tables, broadcastBytes: 0 }), await run(text, { tables }));
  }
});

test('zones that are too large to hold for one join are held for two, which give the same rows', async () => {
  const zones = 'countries a ON ST_CoveredBy(c.geometry, a.geometry)';
  const moved = 'countries b ON ST_Within(ST_Point(ST_X(c.geometry) + 2, ST_Y(c.geometry)), b.geometry)';
  const { size } = statSync(tables.countries);
  // Neither side is within the limit, and the countries are within four times that.
  const given = { tables: { ...tables, cities: tables.countries }, broadcastBytes: size / 2 };
  const cities = '(SELECT _row AS id, ST_Centroid(geometry) AS geometry FROM cities) c';
  for (const from of [
    `${cities} JOIN ${zones} JOIN ${moved}`,
    `${cities} LEFT JOIN ${zones} LEFT JOIN ${moved} AND a.country <> b.country`,
    `${zones.replace(' ON', ` JOIN ${cities} ON`)} JOIN ${moved}`,
  ]) {
    const text = `SELECT c.id, a.country, b.country FROM ${from} ORDER BY 1, 2, 3`;
    assert.match(await plan(text, given), /Join.*holding the right.*Join.*holding.*Sort by #place/s);
    const rows = await run(text, given);
    assert.ok(rows.length > 10);
    assert.deepEqual(rows, await run(text, { tables: given.tables }));
  }
});

test('a comparison between the sides of a join holds for the pairs that it does for rows', async () => {
  const VALUES = {
    bigint: ['NULL', '-1', '0', '7', '7'],
    int8: ['NULL', '9007199254740992', '9007199254740993'],
    float8: ['NULL', '-0.0', '0', '1.5', "'Infinity'"],
    'double precision': ['NULL', '1', "'NaN'"],
    'numeric(6, 2)': ['NULL', '-0.01', '2.5', '300'],
    timestamp: ['NULL', "'1969-12-31'", "'2024-01-01'"],
  };
  const TESTS = { '<': [-1], '<=': [-1, 0], '<>': [-1, 1], '>': [1] };
  for (const [type, values] of Object.entries(VALUES)) {
    // The values ascend, and those that are equal are the same number.
    const rank = (i) => (Number(values[i]) === Number(values[i - 1]) && type !== 'int8' ? i - 1 : i);
    const rows = values.map((value, i) => `(${i}, (${value})::${type}, 1)`);
    for (const [operator, orders] of Object.entries(TESTS)) {
      const pairs = (x, y) =>
        run(`WITH t (i, v, k) AS (VALUES ${rows})
          SELECT ${x}.i, ${y}.i FROM t a JOIN t b ON a.k = b.k AND ${x}.v ${operator} ${y}.v ORDER BY 1, 2`);
      const expected = values.flatMap((_, i) =>
        values.flatMap((_, j) => (i > 0 && j > 0 && orders.includes(Math.sign(rank(i) - rank(j))) ? `${i},${j}` : [])),
      );
      for (const sides of ['ab', 'ba'])
        assert.deepEqual((await pairs(...sides)).slice(1), expected, `${type} ${operator}`);
    }
  }
});

test('a constant rectangle holds what GEOS finds in the same rectangle from a table', async () => {
  const paths = ['0 0, 4 0', '0 0, 4 0, 4 2', '0 0, 4 2', '0 1, 4 1', '1 0, 1 0, 3 0', '4 2, 0 2, 1 1', '3 1, 5 1'];
  const shapes = [
    ...['0 0', '2 0', '4 1', '1 1', '5 1'].map((xy) => `POINT (${xy})`),
    ...paths.flatMap((path) => [`LINESTRING (${path})`, `MULTIPOINT (${path})`]),
    ...['0 0, 4 0, 4 2, 0 2, 0 0', '0 0, 1 0, 0 1, 0 0', '0 0, 5 0, 0 1, 0 0'].map((ring) => `POLYGON ((${ring}))`),
    'MULTILINESTRING ((0 0, 4 0), (0 2, 4 2))',
    'GEOMETRYCOLLECTION (POINT (1 1), LINESTRING (0 0, 0 2))',
    'GEOMETRYCOLLECTION (POINT (4 1), LINESTRING (0 0, 0 2))',
    'POINT EMPTY',
  ];
  const given = `(VALUES ${shapes.map((wkt, id) => `(${id}, '${wkt}'::geometry)`)}) s (id, g)`;
  const tests = (outer) =>
    `ST_Contains(${outer}, g) a, ST_Within(g, ${outer}) b, ST_Covers(${outer}, g) c, ST_CoveredBy(g, ${outer}) d`;
  for (const [ring, isRectangle] of [
    ['0 0, 4 0, 4 2, 0 2, 0 0', true],
    ['4 2, 4 0, 0 0, 0 2, 4 2', true],
    ['0 0, 4 0, 3 2, 0 2, 0 0', false],
    ['0 0, 2 0, 4 0, 4 2, 0 0', false],
  ]) {
    const outer = `'POLYGON ((${ring}))'::geometry`;
    const constant = `SELECT id, ${tests(outer)} FROM ${given} ORDER BY id`;
    assert.equal(/rectangle_/.test(await plan(constant)), isRectangle);
    const fromTable = `SELECT id, ${tests('r')} FROM ${given}, (VALUES (1, ${outer}), (2, NULL)) t (n, r) WHERE n = 1 ORDER BY id`;
    assert.doesNotMatch(await plan(fromTable), /rectangle_/);
    assert.deepEqual(await run(constant), await run(fromTable));
  }
});

test('sums and differences are exact up to 64 bits, and an error beyond', async () => {
  const given = '(VALUES (9223372036854775806, 1), (-9223372036854775807, -1), (NULL, 1)) t (a, b)';
  assert.deepEqual(await run(`SELECT a + b AS s, a - b AS d FROM ${given}`), [
    's,d',
    '9223372036854775807,9223372036854775805',
    '-9223372036854775808,-9223372036854775806',
    ',',
  ]);
  for (const sum of ['a + b + b', 'a - -b - -b', '-a - b - b - b', '-3 - a'])
    await fails(`SELECT ${sum} FROM ${given}`, /out of the range/);
  await fails(`SELECT a::float8 / (b - 1)::float8 FROM ${given}`, /division by zero/);
  await fails(`SELECT a::float8 * 1e300 FROM ${given}`, /out of range/);
});

test('a group has its values in their order, however many tasks pass its table on', async () => {
  const rows = Array.from({ length: 6000 }, (_, id) => ({ id, k: (id * id) % 401 }));
  writeFileSync(at('keyed.csv'), lines('id,k', ...rows.map(({ id, k }) => `${id},${k}`)));
  await duckdb(`COPY (FROM '${at('keyed.csv')}') TO '${at('keyed_groups.parquet')}' (ROW_GROUP_SIZE 2048)`);
  const [text, parquet] = ['SELECT * FROM keyed', 'SELECT * FROM keyed_groups'];
  for (const parts of [[parquet], [text], [parquet, parquet], [`${parquet} WHERE id < 50`, text, parquet]]) {
    const all = parts.flatMap((part) => (part.includes('WHERE') ? rows.slice(0, 50) : rows));
    const expected = [...new Set(all.map(({ k }) => k))]
      .sort((a, b) => a - b)
      .map((key) => all.filter(({ k }) => k === key))
      .map((own) => `${own[0].k},${own.length},${own.map(({ id }) => id).join(' ')}`);
    const grouping = `SELECT k, count(*), string_agg(id::text, ' ') FROM (${parts.join(' UNION ALL ')}) t GROUP BY k ORDER BY k`;
    for (const partBytes of [2000, 20_000, 2 ** 24]) {
      const found = await run(grouping, { partBytes, splitSize: 4096, threads: 1 });
      assert.deepEqual(found.slice(1), expected);
    }
  }
});

test("pairs that are grouped or compared by the columns of a held side give DuckDB's rows", async () => {
  // Some owners share a name or have none, and some visits have no owner.
  const MADE = {
    owners: `SELECT i::int AS id, nullif('n' || (i * 7 % 23), 'n3') AS name, nullif(i % 5, 4) AS rank FROM range(60) t(i)`,
    visits: 'SELECT i AS id, i * i % 71 AS host, i * 13 % 67 AS guest FROM range(20000) t(i)',
  };
  const both = (how) => `visits v ${how} JOIN owners a ON a.id = v.host JOIN owners b ON b.id = v.guest`;
  const QUERIES = [
    'SELECT name, rank, count(*), sum(v.id) FROM visits v LEFT JOIN owners a ON a.id = v.host GROUP BY 1, 2',
    'SELECT name, rank, count(v.id), min(v.id) FROM owners a LEFT JOIN visits v ON a.id = v.host GROUP BY 1, 2',
    'SELECT name, guest, count(*) FROM visits v JOIN owners a ON a.id = v.host GROUP BY 1, 2',
    `SELECT a.rank AS first, b.rank AS second, count(*) FROM ${both('')} GROUP BY 1, 2`,
    `SELECT a.rank, b.name, count(*) FROM ${both('LEFT')} AND a.rank < b.rank GROUP BY 1, 2`,
    `SELECT x, y, count(*) FROM (SELECT a.id AS x, rank AS y FROM visits v JOIN owners a ON a.id = v.host
      UNION ALL SELECT rank, a.id FROM visits v JOIN owners a ON a.id = v.guest) t GROUP BY 1, 2`,
  ];
  for (const format of ['csv', 'parquet']) {
    const tables = { owners: at(`owners.${format}`), visits: at(`visits.${format}`) };
    for (const name in MADE)
      await duckdb(`CREATE OR REPLACE TABLE ${name} AS ${MADE[name]}; COPY ${name} TO '${tables[name]}'`);
    for (const text of QUERIES.map((it) => `${it} ORDER BY 1, 2`)) {
      const expected = (await duckdb(text)).map((row) => Object.values(row).join());
      for (const options of [{ threads: 1 }, { threads: 1, partBytes: 4000 }, { threads: 2, splitSize: 65_536 }])
        assert.deepEqual((await run(text, { tables, ...options })).slice(1), expected, `${format}: ${text}`);
    }
  }
});
