// GDAL reads the FlatGeobuf that we write, and we read GDAL's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { info, query } from '../../dist/lib/index.js';
import { asCsv, EVERY_SHAPE, gdal, ogr2ogr, seenByGdal } from '../support/gdal.js';
import { fixture, lines, rowsOf, sandbox } from '../support/sandbox.js';

const layerOf = (file) => JSON.parse(gdal('ogrinfo', '-json', '-so', '-al', file)).layers[0];

for (const [dims, wkts] of Object.entries(EVERY_SHAPE)) {
  test(`every type of geometry goes both ways in XY${dims}`, async () => {
    const at = sandbox({ 'a.csv': lines('id,WKT', ...wkts.map((wkt, i) => `${i},"${wkt}"`)) });
    const expected = await rowsOf(query(at('a.csv')));
    await query(at('a.csv')).writeTo(at('ours.fgb'));
    assert.deepEqual(await seenByGdal(at('ours.fgb'), []), expected);
    for (const index of ['YES', 'NO']) {
      const options = ['-select', 'id', '-nlt', `GEOMETRY${dims}`, '-lco', `SPATIAL_INDEX=${index}`];
      ogr2ogr(at(`${index}.fgb`), at('a.csv'), ...options);
      assert.deepEqual(await rowsOf(query(at(`${index}.fgb`))), expected);
    }
  });
}

test('each searches the index of the other', async () => {
  const at = sandbox();
  await query(fixture('cities.csv'), { crs: 'EPSG:4326' }).writeTo(at('ours.fgb'));
  ogr2ogr(at('theirs.fgb'), at('ours.fgb'));
  const bbox = [14, 49, 24, 55];
  const expected = await rowsOf(query(fixture('cities.csv'), { bbox, columns: ['name'] }));
  assert.ok(expected.includes('Warsaw'));
  assert.deepEqual(await seenByGdal(at('ours.fgb'), ['-spat', ...bbox.map(String)], ['name']), expected);
  const capability = `from osgeo import ogr; ogr.UseExceptions(); d = ogr.Open('ours.fgb')
print(d.GetLayer().TestCapability(ogr.OLCFastSpatialFilter))`;
  assert.equal(gdal('python', '-c', capability, { cwd: at() }).trim(), 'True');
  const [found, all] = [query(at('theirs.fgb'), { bbox, columns: ['name'] }), await info(at('theirs.fgb'))];
  assert.deepEqual(await rowsOf(found), expected);
  assert.ok(found.stats.bytesRead < all.bytes / 4);
  assert.equal(all.crs, 'EPSG:4326');
});

test('GDAL sees our types, nulls and empties, and we see them again in its copy', async () => {
  const types = { d: 'date', t: 'timestamp', n: 'decimal(9,2)', b: 'binary', j: 'json' };
  const full = '1800000000000000001,0.5,true,東京,2020-02-29,2020-02-29T12:34:56.789Z,1.10,00ff,[1],POINT (1 2)';
  const at = sandbox({ 'a.csv': lines('i,f,ok,s,d,t,n,b,j,wkt', full, '2,,,,,,,,,', '3,,,,,,,,,POLYGON EMPTY') });
  await query(at('a.csv'), { types }).writeTo(at('ours.fgb'));
  assert.deepEqual(
    layerOf(at('ours.fgb')).fields.map(({ type }) => type),
    ['Integer64', 'Real', 'Integer', 'String', 'DateTime', 'DateTime', 'String', 'Binary', 'String'],
  );
  assert.deepEqual(asCsv(at('ours.fgb')).split(/\r?\n/).slice(1, -1), [
    '"POINT (1 2)",1800000000000000001,0.5,1,東京,2020/02/29 00:00:00,2020/02/29 12:34:56.789+00,1.10,00FF,[1]',
    ',2,,,,,,,,',
    '"POLYGON EMPTY",3,,,,,,,,',
  ]);
  ogr2ogr(at('theirs.fgb'), at('ours.fgb'), '-lco', 'SPATIAL_INDEX=NO');
  const copy = [full.replace('2020-02-29,', '2020-02-29T00:00:00,'), '2,,,,,,,,,', '3,,,,,,,,,'];
  assert.deepEqual(await rowsOf(query(at('theirs.fgb'))), copy);
});

test('GDAL reads rows of which only some have Z', async () => {
  const at = sandbox({ 'a.csv': lines('id,wkt', '1,POINT Z (1 2 3)', '2,POINT (4 5)') });
  await query(at('a.csv')).writeTo(at('a.fgb'));
  assert.match(gdal('ogrinfo', '-al', '-q', at('a.fgb')), /POINT Z \(1 2 3\).*POINT Z \(4 5 nan\)/is);
});

test('the CRS goes both ways, as a code or as a definition', async () => {
  const at = sandbox({ 'a.csv': lines('id,WKT', '1,POINT (500000 5761038.21259042)') });
  await query(at('a.csv'), { crs: 'EPSG:2180' }).writeTo(at('code.fgb'));
  assert.equal(layerOf(at('code.fgb')).geometryFields[0].coordinateSystem.projjson.id.code, 2180);
  const proj = '+proj=tmerc +lon_0=21 +k=0.9996 +x_0=500000 +y_0=0.001 +datum=WGS84';
  ogr2ogr(at('theirs.fgb'), at('a.csv'), '-a_srs', proj);
  const [{ geometry }] = await query(at('theirs.fgb'), { toCrs: 'EPSG:4326' }).toArray();
  assert.ok(Math.hypot(geometry.coordinates[0] - 21, geometry.coordinates[1] - 52) < 1e-7);
  await query(at('theirs.fgb')).writeTo(at('wkt.fgb'));
  assert.match(asCsv(at('wkt.fgb'), '-t_srs', 'EPSG:4326'), /POINT \(21(\.0+\d*)? 51\.9999999/);
});

test('curve types with straight parts give the shapes that GDAL made them from', async () => {
  const polygon = '((0 0 1, 9 0 2, 9 9 3, 0 0 1), (5 1 1, 6 1 1, 6 2 1, 5 1 1))';
  for (const [type, wkt] of Object.entries({
    COMPOUNDCURVEZ: 'LINESTRING Z (0 0 1, 1 1 2)',
    MULTICURVEZ: 'MULTILINESTRING Z ((0 0 1, 1 1 2), (3 3 3, 4 4 4))',
    CURVEPOLYGONZ: `POLYGON Z ${polygon}`,
    MULTISURFACEZ: `MULTIPOLYGON Z (${polygon})`,
  })) {
    const at = sandbox({ 'a.csv': lines('id,WKT', `1,"${wkt}"`) });
    gdal('ogr2ogr', at('a.fgb'), at('a.csv'), '-nlt', type, '-select', 'id');
    gdal('ogr2ogr', at('b.csv'), at('a.fgb'), '-lco', 'GEOMETRY=AS_WKT');
    for (const name of ['a.fgb', 'b.csv']) {
      assert.deepEqual(await rowsOf(query(at(name), { columns: ['geometry'] })), [`"${wkt}"`]);
    }
  }
});

test('arcs are refused by name', async () => {
  const at = sandbox({ 'a.csv': lines('id,WKT', '1,"CIRCULARSTRING (0 0, 1 1, 2 0)"') });
  ogr2ogr(at('a.fgb'), at('a.csv'));
  await assert.rejects(query(at('a.fgb')).count(), /a\.fgb.*CircularString is not supported/);
});
