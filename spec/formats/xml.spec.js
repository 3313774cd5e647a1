// KML and GPX as people and devices write them. GDAL's are in the integration suite.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { query, sql } from '../../dist/lib/index.js';
import { serve } from '../support/loopback.js';
import { mutations, survives } from '../support/mutations.js';
import { lines, rowsOf, sandbox, textOf } from '../support/sandbox.js';

const kml = (...parts) =>
  lines('<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>Map</name>', parts, '</Document></kml>');
const mark = (inner) => `<Placemark>${inner}</Placemark>`;
const at = (coordinates) => `<Point><coordinates>${coordinates}</coordinates></Point>`;
const file = (name, content) => sandbox({ [name]: content })(name);

const MAP = kml(
  '<Schema id="s"><SimpleField name="zip" type="string"/><SimpleField name="area" type="double"/></Schema>',
  '<Folder><name>Parks</name><Folder><name>Old</name>',
  mark(`<name>Łazienki &amp; co</name><description><![CDATA[<b>big</b>]]></description><TimeStamp><when>2024-03</when></TimeStamp>
    <ExtendedData><SchemaData><SimpleData name="zip">00460</SimpleData><SimpleData name="area">76</SimpleData></SchemaData>
    <Data name="gates"><value>9</value></Data></ExtendedData>${at(' 21.03, 52.21 ')}`),
  '</Folder></Folder>',
  mark(`<MultiGeometry>${at('1,2')}${at('3,4,5')}</MultiGeometry>`),
  mark(
    '<Polygon><outerBoundaryIs><LinearRing><coordinates>0,0 1,0\n1,1</coordinates></LinearRing></outerBoundaryIs></Polygon>',
  ),
  mark('<name>nowhere</name>'),
);

const WALK = lines(
  '<gpx version="1.1"><wpt lat="52" lon="21"><name>Start</name><link href="x"/></wpt>',
  '<trk><name>Walk</name><trkseg>',
  '<trkpt lat="1" lon="2"><ele>3.5</ele><time>2024-01-01T10:00:00+01:00</time><extensions><g:hr>90</g:hr></extensions></trkpt>',
  '<trkpt lat="3" lon="4"/></trkseg><trkseg><trkpt lat="5" lon="6"/></trkseg></trk></gpx>',
);

test('placemarks are one table, with their folders and their data', async () => {
  assert.equal(
    await textOf(query(file('a.kml', MAP))),
    lines(
      'folder,name,description,timestamp,zip,area,gates,geometry',
      'Parks/Old,Łazienki & co,<b>big</b>,2024-03-01T00:00:00Z,00460,76,9,POINT (21.03 52.21)',
      ',,,,,,,"MULTIPOINT Z ((1 2 0), (3 4 5))"',
      ',,,,,,,"POLYGON ((0 0, 1 0, 1 1, 0 0))"',
      ',nowhere,,,,,,',
    ),
  );
  const [{ properties }] = await query(file('a.xml', MAP), { where: 'gates > 8' }).toArray();
  assert.deepEqual([properties.zip, properties.gates], ['00460', 9]);
});

test('a folder is a layer', async () => {
  const path = file('a.kml', MAP);
  const counts = ['Parks', 'Old', 'Parks/Old', 'Map'].map((layer) => query(path, { layer }).count());
  assert.deepEqual(await Promise.all(counts), [1, 1, 1, 4]);
  await assert.rejects(query(path, { layer: 'Park' }).count(), /no layer "Park". Its layers are "Parks\/Old", "Map"/);
});

test("a track's times go with its vertices", async () => {
  const points =
    '<when>2024-01-01T00:00:00Z</when><when>2024-01-02T00:00:00Z</when><gx:coord>1 2 3</gx:coord><gx:coord>4 5 6</gx:coord>';
  const [{ properties, geometry }] = await query(file('a.kml', kml(mark(`<gx:Track>${points}</gx:Track>`)))).toArray();
  assert.deepEqual(properties.times, ['2024-01-01T00:00:00Z', '2024-01-02T00:00:00Z']);
  assert.deepEqual([properties.end, geometry.coordinates[1]], ['2024-01-02T00:00:00Z', [4, 5, 6]]);
});

test('GPX has a layer for each kind of thing', async () => {
  const path = file('a.gpx', WALK);
  await assert.rejects(query(path).count(), /the layers "waypoints", "tracks", "track_points"/);
  assert.deepEqual(await rowsOf(query(path, { layer: 'waypoints' })), [',,Start,x,POINT (21 52)']);
  assert.deepEqual(await rowsOf(query(path, { layer: 'track_points' })), [
    '0,0,0,3.5,2024-01-01T09:00:00Z,90,POINT (2 1)',
    '0,0,1,,,,POINT (4 3)',
    '0,1,0,,,,POINT (6 5)',
  ]);
  const track = ['Walk,"MULTILINESTRING ((2 1, 4 3), (6 5, 6 5))"'];
  assert.deepEqual(await rowsOf(sql('SELECT * FROM walk.tracks', { tables: { walk: path } })), track);
  assert.deepEqual(await rowsOf(query(file('a.gpx', WALK.replace(/<wpt.*/, '')))), track);
});

test('the encoding is that of the mark or of the declaration', async () => {
  const text = (encoding) => `<?xml version="1.0" encoding="${encoding}"?>${kml(mark('<name>Café</name>'))}`;
  for (const bytes of [
    Buffer.from(text('ISO-8859-1'), 'latin1'),
    Buffer.from(`\ufeff${text('UTF-16')}`, 'utf16le'),
    `\r\n${text('utf-16')}`,
  ]) {
    assert.deepEqual(await rowsOf(query(file('a', bytes), { columns: ['name'] })), ['Café']);
  }
  await assert.rejects(query(file('a.kml', Buffer.from(text('UTF-8'), 'latin1'))).count(), /--encoding/);
});

test('no entity is expanded, and nothing is fetched', async () => {
  const { base, requests } = await serve((_request, response) => response.end());
  for (const entity of [`SYSTEM "${base}/entity"`, '"text"']) {
    const text = `<!DOCTYPE kml [<!ENTITY e ${entity}>]>${kml(mark('<name>&e;</name>'))}`;
    await assert.rejects(query(file('a.kml', text)).count(), /line 2: .*Only XML's own entities/);
  }
  const warnings = [];
  const linked = `<!DOCTYPE kml SYSTEM "${base}/dtd">${kml(`<NetworkLink><Link><href>${base}</href></Link></NetworkLink>`)}`;
  assert.equal(await query(file('a.kml', linked), { onWarning: (message) => warnings.push(message) }).count(), 0);
  assert.match(`${warnings}`, /NetworkLinks are not followed/);
  assert.deepEqual(requests, []);
});

test('a bad row has its line, in any split, and a broken file is refused', async () => {
  const marks = Array.from({ length: 3000 }, (_, i) => mark(at(i === 2500 ? '1;2' : '1,2')));
  const path = file('a.kml', kml(...marks));
  await assert.rejects(query(path, { splitSize: 1 }).count(), /a.kml, line 2502: the position "1;2"/);
  assert.equal(await query(path, { onError: 'skip', onWarning() {} }).count(), 2999);
  await assert.rejects(query(file('a.kml', MAP.slice(0, -30))).count(), /cut short/);
  await assert.rejects(query(file('a.kml', kml('<a>'.repeat(100)))).count(), /limit of 64 levels/);
  await assert.rejects(query(file('a.kml', WALK)).count(), /the root is "gpx"/);
});

test('damage gives rows or one of our errors', async () => {
  for (const [name, text, layer] of [
    ['a.kml', MAP],
    ['a.gpx', WALK, 'tracks'],
    ['a.gpx', WALK, 'track_points'],
  ]) {
    const path = file(name, '');
    await survives(mutations(Buffer.from(text), 150), (bytes) => {
      writeFileSync(path, bytes);
      return query(path, { layer, onWarning() {} }).toArray();
    });
  }
});

test('a file of another kind is named, with the command that converts it', async () => {
  for (const [name, content, message] of [
    [
      "it's.osm",
      '<?xml version="1.0"?><osm version="0.6"/>',
      /OpenStreetMap XML.*ogr2ogr converted.gpkg '.*it'\\''s.osm'$/,
    ],
    ['a.csv', 'II*\0\x08\0\0\0', /is a TIFF or GeoTIFF raster.*not images/],
  ]) {
    await assert.rejects(query(file(name, content)).count(), { kind: 'unsupported', message });
  }
});
