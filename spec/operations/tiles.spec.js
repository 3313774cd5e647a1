import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { zxyToTileId } from 'pmtiles';
import { createIndex, deleteRows, query, sql, tiles } from '../../dist/lib/index.js';
import { idOf } from '../../dist/lib/tiles/grid.js';
import { someOf } from '../support/effort.js';
import { fixture, lines, sandbox } from '../support/sandbox.js';
import { crowd, featuresIn, inTiles, openPmtiles, randomOf } from '../support/tiles.js';

const quietly = { onWarning: () => undefined };

/** Every tile of a zoom that the file has, found from the top down. */
async function tilesAt(path, zoom, [z, x, y] = [0, 0, 0], file = openPmtiles(path)) {
  const tile = await file.getZxy(z, x, y);
  if (!tile || z === zoom) return tile ? [{ x, y, features: featuresIn(tile.data) }] : [];
  const found = [];
  for (let i = 0; i < 4; i++)
    found.push(...(await tilesAt(path, zoom, [z + 1, x * 2 + (i & 1), y * 2 + (i >> 1)], file)));
  return found;
}

const edgesOf = (paths) => paths.flatMap((path) => path.slice(1).map((to, i) => [path[i], to]));
const turnOf = (ring) => edgesOf([ring]).reduce((sum, [a, b]) => sum + a[0] * b[1] - b[0] * a[1], 0);
const holds = (edges, [x, y]) =>
  edges.filter(([a, b]) => a[1] > y !== b[1] > y && x < a[0] + ((y - a[1]) / (b[1] - a[1])) * (b[0] - a[0])).length %
    2 ===
  1;
function distance(edges, [x, y]) {
  const toEdge = ([[ax, ay], [bx, by]]) => {
    const along = Math.max(
      0,
      Math.min(1, ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2) || 0),
    );
    return Math.hypot(x - ax - along * (bx - ax), y - ay - along * (by - ay));
  };
  return Math.min(...edges.map(toEdge));
}

test("a tile's id is that of PMTiles' own library", () => {
  const random = randomOf(1);
  for (let i = 0; i < 2000; i++) {
    const z = i % 25;
    const [x, y] = [0, 1].map(() => Math.floor(random() * 2 ** z));
    assert.equal(idOf({ z, x, y }), zxyToTileId(z, x, y));
  }
});

test('every zoom counts each point once, and the greatest has each in its place, on any number of threads', async () => {
  const points = crowd(70_000);
  const at = sandbox({
    'crowd.csv': lines(
      'n,lon,lat',
      points.map((point, i) => `${i},${point}`),
    ),
  });
  const summary = await tiles(at('crowd.csv'), at('one.pmtiles'), { maxZoom: 9, threads: 1 });
  await tiles(at('crowd.csv'), at('two.pmtiles'), { maxZoom: 9, threads: 2 });
  assert.ok(readFileSync(at('one.pmtiles')).equals(readFileSync(at('two.pmtiles'))));
  const header = await openPmtiles(at('one.pmtiles')).getHeader();
  assert.ok(header.leafDirectoryLength > 0);
  assert.equal(header.numAddressedTiles, summary.tiles);
  for (const zoom of someOf([3, 0, 1, 6])) {
    const features = (await tilesAt(at('one.pmtiles'), zoom)).flatMap((tile) => tile.features);
    assert.equal(
      features.reduce((sum, { properties }) => sum + (properties.count ?? 1), 0),
      points.length,
    );
    assert.equal(
      features.some(({ id }) => id === undefined),
      zoom < 6,
    );
  }
  const seen = new Set();
  for (const { x, y, features } of await tilesAt(at('one.pmtiles'), 9)) {
    for (const { id, properties, paths } of features) {
      const [across, down] = inTiles(points[id], 9);
      assert.ok(properties.n === id && !seen.has(id));
      assert.ok(Math.hypot((across - x) * 4096 - paths[0][0][0], (down - y) * 4096 - paths[0][0][1]) < 1.5);
      seen.add(id);
    }
  }
  assert.equal(seen.size, points.length);
});

test('at every zoom, a place is in the polygons that hold it, and lines stay where they are', async () => {
  const random = randomOf(3);
  const star = (x, y, radius, corners) => {
    const ring = Array.from({ length: corners }, (_, i) => {
      const [angle, reach] = [(i / corners) * 2 * Math.PI, radius * (0.6 + 0.4 * random())];
      return [x + reach * Math.cos(angle), y + reach * Math.sin(angle)];
    });
    return [...ring, ring[0]];
  };
  const shapes = Array.from({ length: 12 }, (_, i) => {
    const [x, y, radius] = [random() * 60 - 30, random() * 60 - 30, 3 + random() * 25];
    const rings = [star(x, y, radius, 8 + i * 9), star(x, y, radius / 3, 7)];
    return i % 3 === 0 ? [rings[0].slice(2)] : i % 2 ? rings : rings.map((ring) => ring.toReversed());
  });
  const features = shapes.map((paths) => ({
    type: 'Feature',
    properties: {},
    geometry:
      paths.length > 1 ? { type: 'Polygon', coordinates: paths } : { type: 'LineString', coordinates: paths[0] },
  }));
  const at = sandbox();
  await tiles(features, at('stars.pmtiles'), { maxZoom: 8 });
  const file = openPmtiles(at('stars.pmtiles'));
  const header = await file.getHeader();
  assert.ok(header.numTileEntries < header.numAddressedTiles * 0.8, 'the insides of polygons are stored once');
  let [inside, onLines] = [0, 0];
  for (let i = 0; i < 900; i++) {
    const z = i % 9;
    const vertices = shapes[3 * (i % 4)][0];
    const place = inTiles(i % 5 === 0 ? vertices[i % vertices.length] : [random() * 90 - 45, random() * 90 - 45], z);
    const [x, y] = place.map(Math.floor);
    const inUnits = ([across, down]) => [(across - x) * 4096, (down - y) * 4096];
    const [point, found] = [inUnits(place), featuresIn((await file.getZxy(z, x, y))?.data)];
    for (const [id, paths] of shapes.entries()) {
      const edges = edgesOf(paths.map((path) => path.map((vertex) => inUnits(inTiles(vertex, z)))));
      const drawn = found.find((feature) => feature.id === id)?.paths ?? [];
      assert.ok(drawn.flat(2).every((value) => value >= -64 && value <= 4096 + 64));
      if (paths.length === 1 && distance(edges, point) < 50) {
        assert.ok(Math.abs(distance(edges, point) - distance(edgesOf(drawn), point)) < 3.5);
        onLines++;
      } else if (paths.length > 1 && distance(edges, point) > 3.5) {
        assert.equal(holds(edgesOf(drawn), point), holds(edges, point), `shape ${id} at ${z}/${x}/${y}`);
        assert.ok(drawn.every((ring, k) => turnOf(ring) > 0 === (k === 0)));
        inside += holds(edges, point);
      }
    }
  }
  assert.ok(inside > 200 && onLines > 150);
});

test('no row is missing, however small or far north, and every type keeps its value', async () => {
  const at = sandbox({
    'odd.csv': lines(
      'big,real,flag,day,money,words,wkt',
      '-9007199254740992,0.5,true,2026-01-31,1.25,"ż ""x""","POLYGON ((1 1, 1.0000001 1, 1 1.0000001, 1 1))"',
      '4611686018427387904,,false,,,,"LINESTRING Z (5 5 1, 5.0000001 5 2)"',
      '-3,,,,,,POINT (180 90)',
      '0,,,,,,"GEOMETRYCOLLECTION (POINT EMPTY, MULTIPOINT ((-180 -90), (9 9)), LINESTRING (2 2, 3 3))"',
      '1,,,,,,',
      '2,,,,,,POINT EMPTY',
    ),
  });
  const { stats } = await tiles(at('odd.csv'), at('odd.pmtiles'), { maxZoom: 2, types: { money: 'decimal(6,2)' } });
  assert.equal(stats.rowsOut, 4);
  const found = (await tilesAt(at('odd.pmtiles'), 2)).flatMap(({ features }) => features);
  assert.deepEqual([...new Set(found.map(({ id, type }) => `${id}:${type}`))].sort(), [
    '0:3',
    '1:2',
    '2:1',
    '3:1',
    '3:2',
  ]);
  const of = (row) => found.find(({ id }) => id === row).properties;
  assert.deepEqual(of(0), { big: -(2 ** 53), real: 0.5, flag: true, day: '2026-01-31', money: 1.25, words: 'ż "x"' });
  assert.deepEqual([of(1), of(2)], [{ big: 2 ** 62, flag: false }, { big: -3 }]);
  const { vector_layers } = await openPmtiles(at('odd.pmtiles')).getMetadata();
  assert.deepEqual([vector_layers[0].id, vector_layers[0].fields.flag], ['odd', 'Boolean']);
});

test('rows keep their numbers and places through a filter, a deletion and another CRS', async () => {
  const at = sandbox();
  await createIndex(fixture('cities.csv'), at('cities'), { toCrs: 'EPSG:3035', blockRows: 100 });
  await deleteRows(at('cities'), { where: '_row < 20' });
  const options = { where: 'population > 5e5', columns: ['name', '_row'], minZoom: 5, maxZoom: 5 };
  await tiles(at('cities'), at('a.pmtiles'), { ...options, ...quietly });
  const file = openPmtiles(at('a.pmtiles'));
  assert.equal(await file.getZxy(4, 8, 5), undefined);
  const wanted = query(fixture('cities.csv'), {
    where: 'population > 5e5 AND _row >= 20',
    columns: ['_row', 'name', 'geometry'],
  });
  for (const { properties, geometry } of await wanted.toArray()) {
    const tile = await file.getZxy(5, ...inTiles(geometry.coordinates, 5).map(Math.floor));
    assert.deepEqual(featuresIn(tile.data, 'cities').find(({ id }) => id === properties._row).properties, properties);
  }
  await tiles(sql("SELECT 'x' AS a, ST_Point(1, 2) AS place"), at('one.pmtiles'), { maxZoom: 0 });
  assert.deepEqual((await tilesAt(at('one.pmtiles'), 0))[0].features[0].properties, { a: 'x' });
});

test('the greatest zoom holds all rows, with a warning if they are too many; and what has no place is refused', async () => {
  const at = sandbox({
    'heap.csv': lines('lon,lat', Array(45_000).fill('1,1')),
    'metres.csv': lines('wkt', 'POINT (500000 5000000)'),
    'east.csv': lines('wkt', 'POINT (350 1)', 'POINT (1 1)'),
  });
  assert.match(at.run('tiles', 'heap.csv', '-o', 'a.pmtiles', '--max-zoom', '3').stderr, /greater --max-zoom/);
  assert.equal((await tilesAt(at('a.pmtiles'), 3))[0].features.length, 45_000);
  for (const [message, ...args] of [
    [/--crs/, 'metres.csv'],
    [/no tiles/, 'heap.csv', '--where', '_row < 0'],
    [/at most 24/, 'heap.csv', '--max-zoom', '25'],
    [/from 5 up/, 'heap.csv', '--min-zoom', '5', '--max-zoom', '4'],
    [/no column "nope"/, 'heap.csv', '--columns', 'nope'],
  ]) {
    assert.match(at.run('tiles', ...args, '-o', 'b.pmtiles').stderr, message);
    assert.ok(!existsSync(at('b.pmtiles')));
  }
  const eastmost = async (...flags) => {
    const { stderr } = at.run('tiles', 'east.csv', '-o', 'b.pmtiles', '--max-zoom', '0', ...flags);
    const [{ features }] = await tilesAt(at('b.pmtiles'), 0);
    return [/--wrap-longitudes/.test(stderr), features.find(({ id }) => id === 0).paths[0][0][0]];
  };
  assert.deepEqual(await eastmost(), [true, 4095]);
  assert.deepEqual(await eastmost('--wrap-longitudes'), [false, Math.round((170 / 360) * 4096)]);
});
