// GDAL reads, validates and edits the GeoPackages that we write, and we read GDAL's.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { info, query, sql } from '../../dist/lib/index.js';
import { AWKWARD, AWKWARD_TYPES } from '../support/awkward.js';
import { EVERY_SHAPE, gdal, seenByGdal } from '../support/gdal.js';
import { fixture, lines, rowsOf, sandbox } from '../support/sandbox.js';

const validate = (file, ...flags) => gdal('python', '-m', 'osgeo_utils.samples.validate_gpkg', ...flags, file);
const STRICT = ['--extra', '--warning-as-error'];
const layerOf = (file) => JSON.parse(gdal('ogrinfo', '-json', '-features', '-al', file)).layers[0];

test('every type of geometry goes both ways, with and without Z and M', async () => {
  const at = sandbox({
    'a.csv': lines(
      'id,WKT',
      '-1,',
      Object.values(EVERY_SHAPE)
        .flat()
        .map((wkt, i) => `${i},"${wkt}"`),
    ),
  });
  const expected = await rowsOf(query(at('a.csv')));
  await query(at('a.csv')).writeTo(at('ours.gpkg'));
  validate(at('ours.gpkg'), ...STRICT);
  assert.deepEqual(await seenByGdal(at('ours.gpkg')), expected);
  gdal('ogr2ogr', at('theirs.gpkg'), at('a.csv'), '-select', 'id');
  assert.deepEqual(await rowsOf(query(at('theirs.gpkg'), { columns: ['id', 'geometry'] })), expected);
});

test("GDAL's types are ours", async () => {
  const at = sandbox({
    'a.csv': lines(
      'WKT,"odd ""name""",big,small,single,real,flag,day,time,local',
      'POINT(1 2),"ż, ""x""",9223372036854775807,-32768,0.5,0.1,1,1969-12-31,2024-02-29T12:00:00.123+02,2024-02-29T01:02:03',
      ',,,,,,,,,',
      'POLYGON EMPTY,007,-9007199254740993,0,-2,1e300,0,2000-01-01,2024-01-01T00:00:00Z,2024-01-01T00:00:00',
    ),
    'a.csvt': 'WKT,String(20),Integer64,Integer(Int16),Real(Float32),Real,Integer(Boolean),Date,DateTime,DateTime',
  });
  gdal('ogr2ogr', at('a.gpkg'), at('a.csv'), '-oo', 'KEEP_GEOM_COLUMNS=NO', '-oo', 'EMPTY_STRING_AS_NULL=YES');
  const { columns: schema, crs } = await info(at('a.gpkg'));
  const types = 'integer text integer integer double double boolean date timestamp timestamp';
  assert.deepEqual([schema.map(({ type }) => type).join(' '), schema[1].name, crs], [types, 'odd "name"', null]);
  assert.deepEqual(await rowsOf(query(at('a.gpkg'))), [
    '1,"ż, ""x""",9223372036854775807,-32768,0.5,0.1,true,1969-12-31,2024-02-29T10:00:00.123Z,2024-02-29T01:02:03,POINT (1 2)',
    '2,,,,,,,,,,',
    '3,007,-9007199254740993,0,-2,1e+300,false,2000-01-01,2024-01-01T00:00:00Z,2024-01-01T00:00:00,POLYGON EMPTY',
  ]);
  gdal('ogr2ogr', at('b.gpkg'), '{"type":"Feature","properties":{"nested":{"a":[1]}},"geometry":null}');
  assert.deepEqual((await query(at('b.gpkg')).toArray())[0].properties.nested, { a: [1] });
});

test("our types are GDAL's", async () => {
  const at = sandbox({ 'a.csv': AWKWARD.replace('POLYGON EMPTY', '').replace('-Infinity', '2') });
  await query(at('a.csv'), { types: AWKWARD_TYPES }).writeTo(at('a.gpkg'));
  validate(at('a.gpkg'));
  const { fields, features } = layerOf(at('a.gpkg'));
  const types = 'Integer64 Real Boolean String Date DateTime String Binary JSON Integer64';
  assert.equal(fields.map(({ type, subType }) => subType ?? type).join(' '), types);
  const { words, flag, day, money, nested } = features[0].properties;
  assert.deepEqual(
    [words, flag, day.replaceAll('/', '-'), money, nested],
    ['ż, "x"', true, '1969-12-31', '-1.29', { a: [1] }],
  );
  await sql("SELECT '2024-01-01T10:00Z'::timestamptz AS t, 1.25 AS n").writeTo(at('plain.gpkg'));
  validate(at('plain.gpkg'), ...STRICT);
  assert.equal(layerOf(at('plain.gpkg')).features[0].properties.n, 1.25);
});

test('a CRS goes both ways: with a code, with a height, and with neither', async () => {
  const at = sandbox({ 'a.csv': lines('id,WKT', '1,POINT(1 2)') });
  const projOf = (source) => gdal('gdalsrsinfo', '-o', 'proj4', source).trim();
  for (const [i, crs] of [
    'EPSG:4326',
    'EPSG:2180',
    'ESRI:54009',
    'EPSG:4979',
    '+proj=laea +lat_0=12 +lon_0=34 +datum=WGS84',
  ].entries()) {
    await query(at('a.csv'), { crs }).writeTo(at(`ours-${i}.gpkg`));
    gdal('ogr2ogr', at(`theirs-${i}.gpkg`), at('a.csv'), '-select', 'id', '-a_srs', crs);
    await query(at(`theirs-${i}.gpkg`)).writeTo(at(`again-${i}.gpkg`));
    for (const file of [`ours-${i}.gpkg`, `again-${i}.gpkg`].map(at)) {
      validate(file, ...STRICT);
      assert.equal(projOf(file), projOf(crs));
      if (crs[0] !== '+') assert.equal((await info(file)).crs, crs);
    }
  }
});

test('each searches the index of the other, and ours follows edits, even while they are in a log', async () => {
  const at = sandbox();
  await query(fixture('cities.csv'), { crs: 'EPSG:4326' }).writeTo(at('ours.gpkg'));
  gdal('ogr2ogr', at('theirs.gpkg'), at('ours.gpkg'));
  const window = { bbox: [14, 49, 24, 55], columns: ['name'] };
  const expected = await rowsOf(query(fixture('cities.csv'), window));
  assert.deepEqual(await seenByGdal(at('ours.gpkg'), ['-spat', ...window.bbox.map(String)], ['name']), expected);
  const found = query(at('theirs.gpkg'), window);
  assert.deepEqual(await rowsOf(found), expected);
  assert.ok(found.stats.bytesRead < expected.length * 40);

  const edit = `import os
from osgeo import ogr
ogr.UseExceptions()
data = ogr.Open("ours.gpkg", 1)
assert data.GetLayer().TestCapability(ogr.OLCFastSpatialFilter)
for statement in [
    "PRAGMA journal_mode = WAL",
    "INSERT INTO ours (name, geometry) SELECT 'New', geometry FROM ours WHERE name = 'Warsaw'",
    "UPDATE ours SET geometry = (SELECT geometry FROM ours WHERE name = 'New') WHERE name = 'Madrid'",
    "UPDATE ours SET geometry = NULL WHERE name = 'Radom'",
    "UPDATE ours SET fid = 9000 WHERE name = 'Lublin'",
    "DELETE FROM ours WHERE name = 'Warsaw'",
]:
    data.ReleaseResultSet(data.ExecuteSQL(statement))
assert data.ExecuteSQL("SELECT rtreecheck('rtree_ours_geometry')").GetNextFeature()[0] == "ok"
os._exit(0)`;
  gdal('python', '-c', edit, { cwd: at() });
  const files = readdirSync(at());
  assert.ok(files.includes('ours.gpkg-wal'));
  const edited = [...expected.filter((name) => !/^(Warsaw|Radom)$/.test(name)), 'New', 'Madrid'].sort();
  assert.deepEqual(await rowsOf(query(at('ours*'), window)), edited);
  await assert.rejects(query(at('theirs.gpkg')).writeTo(at('ours.gpkg')), /has a -wal file/);
  assert.deepEqual(readdirSync(at()), files);
});

test('a layer is chosen in a zip, of a GeoPackage or of Shapefiles', async () => {
  const at = sandbox();
  for (const name of ['places', 'areas']) {
    for (const target of ['a.gpkg', 'folder']) gdal('ogr2ogr', '-append', at(target), fixture(`shapefile/${name}.shp`));
  }
  for (const target of ['a.gpkg', 'folder']) {
    gdal('python', '-m', 'zipfile', '-c', at('a.zip'), at(target));
    assert.deepEqual(await rowsOf(query(at('a.zip'), { layer: 'areas', columns: ['name'], where: '_row = 1' })), [
      'nested',
    ]);
    await assert.rejects(query(at('a.zip')).count(), /--layer/);
  }
});
