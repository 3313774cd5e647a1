// KML and GPX that GDAL wrote give the rows that it reads from them, and what we do not read, it converts as we say.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { query } from '../../dist/lib/index.js';
import { EVERY_SHAPE, gdal, seenByGdal } from '../support/gdal.js';
import { lines, rowsOf, sandbox } from '../support/sandbox.js';

const FROM_CSV = ['-oo', 'AUTODETECT_TYPE=YES', '-oo', 'KEEP_GEOM_COLUMNS=NO', '-a_srs', 'EPSG:4326'];

for (const [driver, name] of [
  ['KML', 'a.kml'],
  ['LIBKML', 'a.kml'],
  ['LIBKML', 'a.kmz'],
]) {
  test(`${name} by the ${driver} driver`, async () => {
    const shapes = EVERY_SHAPE.Z.filter((wkt) => !/^MULTILINESTRING Z \(\([^(]*$/.test(wkt));
    const rows = shapes.map((wkt, i) => `"<ż & ""${i}"">",${i - 3},${i / 8},0${i}x,"${wkt}"`);
    const at = sandbox({ 'a.csv': lines('Name,n,share,code,WKT', rows) });
    gdal('ogr2ogr', '-f', driver, at(name), at('a.csv'), ...FROM_CSV);
    const columns = ['name', 'n', 'share', 'code', 'geometry'];
    const ours = await rowsOf(query(at(name), { columns, onWarning: assert.fail }));
    assert.equal(ours.length, rows.length);
    assert.deepEqual(ours, await seenByGdal(at(name), ['-if', 'LIBKML'], columns));
  });
}

test('each layer of GPX', async () => {
  const at = sandbox({
    'waypoints.csv': lines(
      'name,ele,time,WKT',
      '<ż & x>,-3.5,2024-02-29T10:00:00.123Z,POINT(21 52)',
      'b,,,POINT(-1 -2)',
    ),
    'routes.csv': lines('name,number,WKT', 'r,7,"LINESTRING(0 0,1 1.5)"'),
    'tracks.csv': lines('name,WKT', 't,"MULTILINESTRING((0 0,1 1),(2 2,3 3,4 5))"', 'u,"MULTILINESTRING((6 6,7 7))"'),
  });
  for (const [layer, type] of Object.entries({ waypoints: 'POINT', routes: 'LINESTRING', tracks: 'MULTILINESTRING' })) {
    gdal('ogr2ogr', '-append', at('a.gpkg'), at(`${layer}.csv`), '-nlt', type, ...FROM_CSV);
  }
  gdal('ogr2ogr', at('a.gpx'), at('a.gpkg'));
  for (const [layer, names] of Object.entries({
    waypoints: 'name ele time',
    routes: 'name number',
    tracks: 'name',
    route_points: 'route_fid',
    track_points: 'track_fid track_seg_id track_seg_point_id',
  })) {
    const columns = [...names.split(' '), 'geometry'];
    gdal('ogr2ogr', at(`${layer}.parquet`), at('a.gpx'), layer);
    const expected = await rowsOf(query(at(`${layer}.parquet`), { columns }));
    assert.ok(expected.length > 0);
    assert.deepEqual(await rowsOf(query(at('a.gpx'), { layer, columns })), expected);
  }
});

test('the command in the message converts a file that we do not read', async () => {
  for (const [name, kind] of Object.entries({
    'a b.gdb': 'File Geodatabase',
    'a.xlsx': 'Excel workbook',
    'a.ods': 'OpenDocument spreadsheet',
    'a.sqlite': 'SQLite',
    'a.gml': 'GML',
    'a.tab': 'MapInfo table',
  })) {
    const at = sandbox({ 'in.csv': lines('n,WKT', '1,POINT(1 2)', '2,POINT(3 4)') });
    gdal('ogr2ogr', at(name), at('in.csv'), '-nlt', 'POINT', ...FROM_CSV);
    const { stderr } = at.run('info', name);
    assert.match(stderr, new RegExp(`${name} is an? ${kind}|${name} is ${kind}`));
    gdal(
      'python',
      '-c',
      'import subprocess, sys; subprocess.run(sys.argv[1], shell=True, check=True)',
      /ogr2ogr .*/.exec(stderr)[0],
      { cwd: at() },
    );
    assert.equal(await query(at(stderr.includes('.gpkg') ? 'converted.gpkg' : 'converted')).count(), 2);
  }
});
