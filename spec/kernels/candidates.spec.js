// Cells and outlines come into play only for many rows at once, so these join thousands, against brute force.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { RTree } from '../../dist/lib/geometry/rtree.js';
import { join, sql } from '../../dist/lib/index.js';
import { Candidates, NODE_SIZE } from '../../dist/lib/match/candidates.js';
import { columnOfValues } from '../../dist/lib/table/values.js';
import { distance, holds } from '../support/geos.js';
import { seeded } from '../support/mutations.js';
import { rowsOf, sandbox } from '../support/sandbox.js';
import { csvOf, forAll, shape } from '../support/shapes.js';

const random = seeded();
const columns = ['id', 'id_right'];
const points = (places) => places.map((it) => `POINT (${it.join(' ')})`);

function joined(left, right, options) {
  const at = sandbox({ left: csvOf(left), right: csvOf(right) });
  return rowsOf(join(at('left'), at('right'), { columns, ...options }));
}

/** Each of some `distinct` left rows comes many times over. `matchesOf` gives the right rows of one. */
async function check(distinct, count, right, matchesOf, options) {
  const answers = distinct.map(matchesOf);
  const picks = Array.from({ length: count }, () => random(distinct.length));
  const expected = picks.flatMap((pick, id) => answers[pick].map((row) => `${id},${row}`));
  const left = picks.map((pick) => distinct[pick]);
  assert.deepEqual(await joined(left, right, options), expected.sort());
}

const related = (predicate, right) => (own) =>
  right.flatMap((wkt, row) => (wkt && holds(predicate, own, wkt) ? [row] : []));

test('points in polygons that overlap and share borders, on those borders and a hair away', () => {
  const polygons = fc.array(
    shape.filter((wkt) => /^(MULTI)?POLYGON/.test(wkt)),
    { minLength: 1, maxLength: 9 },
  );
  return forAll(8, { polygons, predicate: fc.constantFrom('intersects', 'within') }, ({ polygons, predicate }) => {
    const ordinate = () => random(60) / 4 + [0, 0, 2 ** -48, -(2 ** -48), random(1000) / 4000][random(5)];
    const asked = points(Array.from({ length: 900 }, () => [ordinate(), ordinate()]));
    const right = ['', ...polygons];
    return check(asked, 12000, right, related(predicate, right), { predicate });
  });
});

test('points in a layer that has more than polygons', () => {
  const right = [
    'POLYGON ((0 0, 4 0, 0 4, 0 0))',
    'LINESTRING (0 5, 8 5)',
    'POLYGON ((8 8, 4 8, 8 4, 8 8))',
    'POINT (7 1)',
  ];
  const asked = points(Array.from({ length: 81 }, (_, i) => [i % 9, Math.floor(i / 9)]));
  return check(asked, 3000, right, related('intersects', right));
});

test('a point is in a multipolygon whose parts overlap if any part holds it, with Z and repeated vertices too', () => {
  const parts = ['((0 0,6 0,6 0,6 6,0 6,0 0),(1 1,2 1,2 2,1 1))', '((3 3,9 3,9 9,3 9,3 3))', '((4 1,8 5,4 8,4 1))'];
  const whole = `MULTIPOLYGON (${parts})`;
  const asked = points(Array.from({ length: 600 }, () => [random(80) / 8, random(80) / 8]));
  const matchesOf = (point) => (parts.some((part) => holds('intersects', point, `POLYGON ${part}`)) ? [0, 1] : []);
  return check(asked, 9000, [whole, whole.replace(' ', ' Z ').replace(/\d \d/g, '$& 7')], matchesOf);
});

test('points in a jagged ring that is tiny beside its coordinates', async () => {
  for (const [offset, unit] of [
    [0, 1e-9],
    [5e6, 1],
    [5e6, 2 ** -22],
  ]) {
    const place = (x, y) => [offset + x * unit, offset + y * unit];
    const corners = Array.from({ length: 400 }, (_, i) => {
      const radius = 40 + random(20);
      return place(radius * Math.cos((i * Math.PI) / 200), radius * Math.sin((i * Math.PI) / 200));
    });
    const right = [`POLYGON ((${[...corners, corners[0]].map((it) => it.join(' '))}))`];
    const asked = points([
      ...corners.slice(0, 50),
      ...Array.from({ length: 400 }, () => place(random(130) - 65, random(130) - 65)),
    ]);
    await check(asked, 9000, right, related('intersects', right));
  }
});

test('points in the rasters of a comb, of holes and of islands, on the edges of pixels and a hair away', () => {
  const ring = (corners) => `(${[...corners, corners[0]].map((it) => it.join(' '))})`;
  const square = (x, y, side) => `(${x} ${y},${x + side} ${y},${x + side} ${y + side},${x} ${y + side},${x} ${y})`;
  const squares = (side) =>
    Array.from({ length: 9 }, (_, i) => square(1 + (i % 3) * 10, 1 + Math.floor(i / 3) * 10, side));
  const teeth = [28, 20, 12, 4].flatMap((x) =>
    [32, 16, 3].map((y) => [x, y]).concat([3, 16, 32].map((y) => [x - 3.75, y])),
  );
  const wavy = Array.from({ length: 90 }, (_, i) =>
    [Math.cos, Math.sin].map((wave) => 16 + (11 + 5 * Math.sin(i * 0.7)) * wave((i * Math.PI) / 45)),
  );
  const right = [
    // With this in the layer there are no cells, which would take the rasters' place.
    'LINESTRING (40 40, 41 41)',
    `POLYGON (${ring([[0, 0], [8, 0], [16, 0], [24, 0], [32, 0], [32, 8], [32, 16], [32, 32], ...teeth, [0, 32]])})`,
    `POLYGON (${square(0, 0, 32)},${squares(6.5)})`,
    `MULTIPOLYGON (${squares(7).map((it) => `(${it})`)})`,
    `POLYGON (${ring(wavy)},${square(13, 13, 6)})`,
  ];
  const ordinate = () => random(67) / 2 - 0.5 + [0, 2 ** -47, -(2 ** -47), random(1000) / 2000][random(4)];
  const asked = points(Array.from({ length: 2500 }, () => [ordinate(), ordinate()]));
  return check(asked, 6000, right, related('within', right), { predicate: 'within' });
});

test('the nearest points, and those within a distance, on the plane', async () => {
  const place = () => (random(3) ? [random(80) / 4, random(80) / 4] : [random(400) - 200, random(90)]);
  const sites = Array.from({ length: 500 }, place);
  const asked = Array.from({ length: 1500 }, place);
  const places = new Map(points(asked).map((wkt, i) => [wkt, asked[i]]));
  for (const options of [{ nearest: 1 }, { nearest: 4 }, { distance: 0.75 }, { nearest: 1, distance: 2 }]) {
    const matchesOf = (wkt) => {
      const [x, y] = places.get(wkt);
      const gaps = sites.map(([a, b], row) => [(a - x) ** 2 + (b - y) ** 2, row]).sort((a, b) => a[0] - b[0]);
      return gaps.slice(0, options.nearest).flatMap(([gap, row]) => (gap > options.distance ** 2 ? [] : [row]));
    };
    await check([...places.keys()], 12000, points(sites), matchesOf, { ...options, planar: true });
  }
});

test('points are as far from lines and polygons as GEOS has it, and to the last bit as far as ST_Distance does', () => {
  const edged = fc.array(
    shape.filter((wkt) => /^(MULTI)?(LINE|POLY)/.test(wkt)),
    { minLength: 6, maxLength: 12 },
  );
  const pairing = fc.constantFrom('ST_KNN(a.wkt, b.wkt, 1, false)', 'ST_KNN(a.wkt, b.wkt, 3, false)');
  return forAll(10, { edged, pairing }, async ({ edged, pairing }) => {
    // The copy ties with the first, and some points lie on vertices and edges.
    const right = [...edged, edged[0].replace(' ', ' Z ').replace(/\d \d+/g, '$& 7'), 'POINT (30 30)'];
    const ordinate = () => (random(3) ? random(2 ** 20) / 2 ** 15 - 8 : random(24) / 2);
    const asked = points(Array.from({ length: 600 }, () => [ordinate(), ordinate()]));
    const at = sandbox({ a: csvOf(asked), b: csvOf(right) });
    const rowsOfQuery = (text) => sql(text, { tables: { a: at('a'), b: at('b') } }).toArray();
    const measured = 'SELECT a.id AS a, b.id AS b, ST_Distance(a.wkt, b.wkt) AS gap FROM a';
    const all = (await rowsOfQuery(`${measured}, b ORDER BY a, gap, b`)).map((it) => it.properties);
    for (const { a, b, gap } of all) assert.ok(Math.abs(gap - distance(asked[a], right[b])) < 1e-12);
    const found = async (on) =>
      (await rowsOfQuery(`${measured} JOIN b ON ${on} ORDER BY a, gap, b`)).map((it) => it.properties);
    const count = Number(/\d/.exec(pairing));
    assert.deepEqual(
      await found(pairing),
      all.filter((_, i) => i % right.length < count),
    );
    assert.deepEqual(
      await found('ST_DWithin(a.wkt, b.wkt, 2.5)'),
      all.filter(({ gap }) => gap <= 2.5),
    );
  });
});

test('polygons that are not yet indexed settle the same points, and a point that repeats has the same candidates', () =>
  forAll(10, { shapes: fc.array(shape, { minLength: 9, maxLength: 20 }) }, ({ shapes }) => {
    const columnOf = (wkts) => columnOfValues({ type: 'geometry', name: '' }, wkts);
    const layer = columnOf(shapes);
    const finder = new Candidates(RTree.build(layer.boxes, { nodeSize: NODE_SIZE }), layer, layer.boxes, false);
    // As when the layer has proved too large to keep, and with no cells.
    Object.assign(finder, { patience: 20, hasCells: false });
    const places = Array.from({ length: 200 }, () => [random(97) / 8, random(97) / 8]);
    const asked = points(places.flatMap((place) => Array(1 + random(3)).fill(place)));
    finder.meeting(columnOf(asked).boxes, 0, 100);
    for (const [row, point] of asked.entries()) {
      const found = [...finder.ints.subarray(finder.start(row), finder.end(row))];
      for (const [i, wkt] of shapes.entries()) {
        if (!found.includes(~i)) assert.equal(found.includes(i), holds('intersects', point, wkt));
        if (found.includes(i)) assert.ok(holds('within', point, wkt));
      }
    }
  }));

test('more nearest rows than a kernel can list', () => {
  const right = points(Array.from({ length: 4500 }, (_, i) => [i, 0]));
  return check(points([[-1, 0]]), 1, right, () => [...Array(4200).keys()], { nearest: 4200, planar: true });
});

test('the nearest points on the sphere, over a pole and across 180°', async () => {
  const fraction = () => random(2 ** 30) / 2 ** 30;
  const place = () =>
    [
      [fraction() * 360 - 180, fraction() * 180 - 90],
      [(179 + fraction()) * (random(2) * 2 - 1), fraction()],
      [fraction() * 360 - 180, 89 + fraction()],
    ][random(3)];
  const vector = (degrees) => {
    const [lon, lat] = degrees.map((it) => (it * Math.PI) / 180);
    return [Math.cos(lon) * Math.cos(lat), Math.sin(lon) * Math.cos(lat), Math.sin(lat)];
  };
  const [sites, asked] = [300, 1200].map((length) => Array.from({ length }, place));
  for (const nearest of [1, 3]) {
    const matchesOf = (_, i) => {
      const own = vector(asked[i]);
      const chords = sites.map((site, row) => [Math.hypot(...vector(site).map((it, axis) => it - own[axis])), row]);
      return chords
        .sort((a, b) => a[0] - b[0])
        .slice(0, nearest)
        .map(([, row]) => row);
    };
    await check(points(asked), 12000, points(sites), matchesOf, { nearest });
  }
});

test('lines meet the same shapes whether they are held or streamed', () => {
  const path = () => Array.from({ length: 2 + random(4) }, () => `${random(49) / 4} ${random(3) ? random(49) / 4 : 5}`);
  return forAll(4, { shapes: fc.array(shape, { minLength: 25, maxLength: 25 }) }, async ({ shapes }) => {
    const lines = Array.from({ length: 40 }, () => `LINESTRING (${path()})`);
    const others = [...shapes, ...points(Array.from({ length: 60 }, () => [random(49) / 4, random(49) / 4]))];
    await check(lines, 300, others, related('intersects', others));
    await check(others, 300, lines, related('intersects', lines));
  });
});
