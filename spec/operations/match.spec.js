// The shortcuts that only come into play after many rows, as a resident index meets them one point at a time.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { join, load } from '../../dist/lib/index.js';
import { holds } from '../support/geos.js';
import { rowsOf, sandbox } from '../support/sandbox.js';
import { csvOf, forAll, layer } from '../support/shapes.js';

const idsOf = (features) => features.map(({ properties }) => properties.id);
const resident = (wkts) => load(sandbox({ a: csvOf(wkts) })('a'));
const between = (min, max, step) => fc.integer({ min: min / step, max: max / step }).map((steps) => steps * step);
const exactly = (count, item) => fc.array(fc.noBias(item), { minLength: count, maxLength: count });

test('a resident index stays exact as its cells divide, on borders too', () =>
  forAll(6, { wkts: layer(12) }, async ({ wkts }) => {
    const places = await resident(wkts);
    for (let i = 0; i < 53 * 53; i += 2) {
      const [x, y] = [(i % 53) / 4, Math.floor(i / 53) / 4];
      const expected = wkts.flatMap((wkt, id) => (holds('intersects', `POINT (${x} ${y})`, wkt) ? [id] : []));
      // Enough hits for the cells around the point to divide several times.
      for (let hit = 0; hit < (i % 50 ? 1 : 300); hit++) places.at(x, y);
      assert.deepEqual(idsOf(places.at(x, y)), expected);
    }
  }));

test('points are located in jagged rings that are small beside their cells, with or without Z', () => {
  const inputs = { radii: exactly(90, between(1, 6, 1 / 8)), z: fc.constantFrom('', ' 7'), far: between(20, 900, 1) };
  return forAll(8, inputs, async ({ radii, z, far }) => {
    const corners = radii.map((radius, i) =>
      [Math.cos, Math.sin].map((side) => Math.round(radius * side((i * Math.PI) / 45) * 64) / 64),
    );
    const star = `POLYGON ((${[...corners, corners[0]].map((it) => it.join(' ') + z)}))`;
    const places = await resident([star, `POINT (${far} 0)`]);
    const lattice = Array.from({ length: 25 * 25 }, (_, i) => [(i % 25) / 2 - 6, Math.floor(i / 25) / 2 - 6]);
    for (const [x, y] of [...lattice, ...corners, ...corners.map(([x, y]) => [x - 0.01, y])]) {
      assert.deepEqual(idsOf(places.at(x, y)), holds('intersects', `POINT (${x} ${y})`, star) ? [0] : [], `${x} ${y}`);
    }
  });
});

test('the nearest points equal brute force as cells divide: with ties, over a pole and across 180°', () => {
  const spot = fc.oneof(
    fc.tuple(between(-180, 180, 1), between(-90, 90, 1)),
    fc.tuple(fc.oneof(between(178, 180, 1 / 8), between(-180, -178, 1 / 8)), between(0, 2, 1 / 8)),
    fc.tuple(between(-180, 180, 1), between(88, 90, 1 / 8)),
  );
  return forAll(4, { sites: exactly(400, spot), asked: exactly(300, spot) }, async ({ sites, asked }) => {
    const places = await resident(sites.map((it) => `POINT (${it.join(' ')})`));
    for (const [i, [x, y]] of asked.entries()) {
      const k = 1 + Math.floor(i / 60);
      const planar = sites.map(([a, b], id) => [(a - x) ** 2 + (b - y) ** 2, id]).sort((a, b) => a[0] - b[0]);
      // Asked for every row, it can leave none out.
      const onSphere = idsOf(places.nearest(x, y, { k: sites.length })).slice(0, k);
      for (let hit = 0; hit < 40; hit++) {
        assert.deepEqual(
          idsOf(places.nearest(x, y, { k, planar: true })),
          planar.slice(0, k).map(([, id]) => id),
        );
        assert.deepEqual(idsOf(places.nearest(x, y, { k })), onSphere);
      }
    }
  });
});

test('the nearest of any shapes stay the same as cells divide', () =>
  forAll(6, { wkts: layer(40) }, async ({ wkts }) => {
    const places = await resident(wkts);
    for (let i = 0; i < 27 * 27; i += 5) {
      const [x, y, k] = [(i % 27) / 2, Math.floor(i / 27) / 2, 1 + (i % 4)];
      // Asked for every row, it can leave none out.
      const expected = idsOf(places.nearest(x, y, { k: 100, planar: true })).slice(0, k);
      for (let hit = 0; hit < 40; hit++) assert.deepEqual(idsOf(places.nearest(x, y, { k, planar: true })), expected);
    }
  }));

test('each point of a layer finds its nearest other, though some lie on top of each other', () =>
  forAll(3, { sites: exactly(300, fc.tuple(fc.nat(40), fc.nat(40))) }, async ({ sites }) => {
    const file = sandbox({ a: csvOf(sites.map((it) => `POINT (${it.join(' ')})`)) })('a');
    const expected = sites.map(([x, y], id) => {
      const gaps = sites.map(([a, b], other) => (other === id ? Infinity : (a - x) ** 2 + (b - y) ** 2));
      return `${id},${gaps.indexOf(Math.min(...gaps))}`;
    });
    const options = { nearest: 1, planar: true, excludeSelf: true, columns: ['id', 'id_right'] };
    assert.deepEqual(await rowsOf(join(file, file, options)), expected.sort());
  }));

test('lines whose boxes meet too many rows to search for together are still matched', async () => {
  // Line i runs along y = i, and every upright crosses the first 150 of them.
  const at = sandbox({
    across: csvOf(Array.from({ length: 200 }, (_, i) => `LINESTRING (0 ${i}, 300 ${i})`)),
    upright: csvOf(Array.from({ length: 300 }, (_, i) => `LINESTRING (${i} 0, ${i} 149)`)),
  });
  assert.equal(await join(at('across'), at('upright')).count(), 150 * 300);
});
