// Aggregates of a whole layer, on datasets whose blocks are skipped, and a layer that is joined twice, against brute force.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createIndex, open, sql } from '../../dist/lib/index.js';
import { seeded } from '../support/mutations.js';
import { lines, rowsOf, sandbox } from '../support/sandbox.js';
import { csvOf, PARTITIONERS } from '../support/shapes.js';

const random = seeded();
const gap = ([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const turn = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
const distinct = (points) => [...new Set(points.map(String))].sort();

for (const [i, partitioner] of PARTITIONERS.entries()) {
  test(`${partitioner}: hull, skyline, closest and farthest pair equal brute force`, async () => {
    // The small lattice has many ties, and points that lie on each other.
    const side = i % 2 ? 40 : 100_000;
    const points = Array.from({ length: 1200 }, () => [random(side), random(side)]);
    const at = sandbox({ 'points.csv': csvOf(points.map((point) => `POINT (${point.join(' ')})`)) });
    await createIndex(at('points.csv'), at('points'), { partitioner, blockRows: 20 });
    const ask = async (value, skips = true) => {
      const result = sql(`SELECT ${value} FROM points`, { tables: { points: at('points') } });
      const [{ geometry }] = await result.toArray();
      if (skips && i < 2) assert.ok(result.stats.blocksRead < result.stats.blocksTotal * 0.8, value);
      return geometry.coordinates;
    };
    const gaps = points.flatMap((a, first) => points.slice(first + 1).map((b) => gap([a, b])));
    assert.equal(
      gap(await ask('ST_ClosestPair(geometry)', false)),
      gaps.reduce((a, b) => Math.min(a, b)),
    );
    assert.equal(
      gap(await ask('ST_FarthestPair(geometry)')),
      gaps.reduce((a, b) => Math.max(a, b)),
    );
    const hidden = ([x, y]) => points.some(([u, v]) => u >= x && v >= y && u + v > x + y);
    assert.deepEqual(distinct(await ask('ST_Skyline(geometry)')), distinct(points.filter((point) => !hidden(point))));
    const [ring] = await ask('ST_ConvexHull(ST_Collect(geometry))');
    assert.ok(ring.every((corner) => distinct(points).includes(String(corner))));
    for (const [edge, corner] of ring.slice(1).entries())
      assert.ok(points.every((point) => turn(ring[edge], corner, point) <= 0));
  });
}

test('the union of many blocks of squares has the area of the cells that they cover', async () => {
  const corners = Array.from({ length: 600 }, () => [random(60), random(60)]);
  const squares = corners.map(
    ([x, y]) => `POLYGON ((${x} ${y}, ${x + 2} ${y}, ${x + 2} ${y + 2}, ${x} ${y + 2}, ${x} ${y}))`,
  );
  const at = sandbox({ 'squares.csv': csvOf(squares) });
  await createIndex(at('squares.csv'), at('squares'), { partitioner: 'grid', blockRows: 40 });
  const [{ properties }] = await sql('SELECT ST_Area(ST_Union(geometry)) AS area FROM t', {
    tables: { t: at('squares') },
  }).toArray();
  assert.equal(
    properties.area,
    distinct(
      corners.flatMap(([x, y]) => [
        [x, y],
        [x + 1, y],
        [x, y + 1],
        [x + 1, y + 1],
      ]),
    ).length,
  );
});

test('zones that are joined to both ends of a trip are read once, unless the two joins want different things of them', async () => {
  const zones = Array.from({ length: 60 }, (_, id) => ({ id, code: 99 - id, x: random(90), y: random(90) }));
  const trips = Array.from({ length: 9000 }, (_, id) => [id, ...[0, 1, 2, 3].map(() => random(100) + 0.5)]);
  const square = ({ x, y }) => `POLYGON ((${x} ${y}, ${x + 15} ${y}, ${x + 15} ${y + 15}, ${x} ${y + 15}, ${x} ${y}))`;
  const at = sandbox({
    'zones.csv': lines(
      'id,code,wkt',
      zones.map((zone) => `${zone.id},${zone.code},"${square(zone)}"`),
    ),
    'trips.csv': lines('trip,ax,ay,bx,by', trips.map(String)),
  });
  const { blocks } = await createIndex(at('zones.csv'), at('zones'), { blockRows: 10 });
  const around = (x, y) => zones.filter((zone) => x > zone.x && x < zone.x + 15 && y > zone.y && y < zone.y + 15);
  const within = (point, alias) => `ST_Within(ST_Point(${point}), ${alias}.geometry)`;
  for (const [name, least, threads, reads] of [
    ['id', undefined, 1, 1],
    ['id', undefined, 2, 1],
    ['code', undefined, 1, 2],
    ['id', 1, 1, 2],
  ]) {
    const result = sql(
      `SELECT trip, a.id, b.${name} AS other FROM trips t JOIN zones a ON ${within('ax, ay', 'a')}
         JOIN zones b ON ${within('bx, t.by', 'b')} ${least ? `WHERE b.id >= ${least}` : ''}`,
      { tables: { zones: at('zones'), trips: await open(at('trips.csv'), { splitSize: 150_000 }) }, threads },
    );
    const expected = trips.flatMap(([trip, ax, ay, bx, by]) =>
      around(ax, ay).flatMap((a) => around(bx, by).flatMap((b) => (b.id < least ? [] : `${trip},${a.id},${b[name]}`))),
    );
    assert.deepEqual(await rowsOf(result), expected.sort());
    assert.equal(Math.floor(result.stats.blocksRead / blocks), reads);
  }
});
