import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { createIndex, join, knn, load, query, validate } from '../../dist/lib/index.js';
import { distance, holds, PREDICATES } from '../support/geos.js';
import { fixture, lines, rowsOf, sandbox, textOf } from '../support/sandbox.js';
import { csvOf, forAll, layer, PARTITIONERS, point, shape } from '../support/shapes.js';

const relation = fc.oneof(
  { arbitrary: fc.record({ predicate: fc.constantFrom('intersects', ...PREDICATES), first: fc.boolean() }), weight: 2 },
  fc.record({ planar: fc.constant(true), distance: fc.nat(4) }),
  fc.record({
    planar: fc.constant(true),
    nearest: fc.integer({ min: 1, max: 3 }),
    distance: fc.option(fc.nat(4), { nil: undefined }),
  }),
);

/** The right rows that a left shape matches, by brute force. */
function matchesOf(wkt, rights, { predicate, distance: limit = Number.MAX_VALUE, nearest }, self) {
  const others = [...rights.keys()].filter((row) => row !== self);
  if (predicate) return others.filter((row) => holds(predicate, wkt, rights[row]));
  const near = others.map((row) => [distance(wkt, rights[row]), row]).filter(([gap]) => gap <= limit);
  return near
    .sort((a, b) => a[0] - b[0])
    .slice(0, nearest)
    .map(([, row]) => row);
}

function expectedRows(matches, { how, first }) {
  return matches.flatMap((rows, left) => {
    if (how === 'semi' || how === 'anti') return rows.length > 0 === (how === 'semi') ? [`${left}`] : [];
    if (rows.length === 0) return how === 'left' ? [`${left},`] : [];
    return rows.slice(0, first ? 1 : undefined).map((right) => `${left},${right}`);
  });
}

/** Blank lines make a file large enough that the other side is the one to hold. */
const PADDING = `${' '.repeat(1023)}\n`.repeat(8200);

for (const strategy of ['broadcast', 'partitioned', 'broadcast left']) {
  test(`${strategy}: every kind of join equals brute force with GEOS, each pair once`, () => {
    const stored = fc.constantFrom(undefined, ...PARTITIONERS);
    const joins = fc.array(fc.tuple(relation, fc.constantFrom('inner', 'left', 'semi', 'anti')), {
      minLength: 8,
      maxLength: 8,
    });
    const inputs = {
      lefts: layer(40),
      others: layer(30),
      self: fc.boolean(),
      stores: fc.tuple(stored, stored),
      joins,
      threads: fc.constantFrom(1, 1, 1, 1, 2),
    };
    const padded = strategy === 'broadcast left';
    return forAll(padded ? 5 : 12, inputs, async ({ lefts, others, self, stores, joins, threads }) => {
      const rights = self ? lefts : others;
      const at = sandbox({ l: csvOf(lefts), r: csvOf(rights, 'other') + (padded ? PADDING : '') });
      const sides = [at('l'), at('r')];
      for (const [i, partitioner] of stores.slice(0, padded ? 1 : 2).entries()) {
        if (partitioner) await createIndex(sides[i], `${sides[i]}d`, { partitioner, blockRows: 9 });
        if (partitioner) sides[i] += 'd';
      }
      for (const [i, [asked, how]] of joins.entries()) {
        const columns = how === 'semi' || how === 'anti' ? ['id'] : ['id', 'other'];
        const notes = [];
        const layout = {
          strategy: strategy.split(' ')[0],
          blockRows: 11,
          left: { splitSize: 900 },
          threads: i === 0 ? threads : 1,
        };
        const result = join(...sides, {
          ...asked,
          ...layout,
          how,
          columns,
          excludeSelf: self,
          onNote: (note) => notes.push(note),
        });
        const matches = lefts.map((wkt, row) => matchesOf(wkt, rights, asked, self ? row : -1));
        assert.deepEqual(await rowsOf(result), expectedRows(matches, { ...asked, how }).sort());
        const count = (test) => matches.filter(({ length }) => test(length)).length;
        assert.deepEqual(result.stats.matches, {
          none: count((n) => n === 0),
          one: count((n) => n === 1),
          several: count((n) => n > 1),
        });
        assert.equal(notes[0].includes('the left side'), padded && !asked.nearest);
      }
    });
  });
}

test('queries by every predicate, by mask, by distance and for the nearest equal brute force', () => {
  const inputs = {
    wkts: layer(80),
    masks: layer(3),
    wkt: shape,
    near: point,
    k: fc.integer({ min: 1, max: 50 }),
    partitioner: fc.constantFrom(...PARTITIONERS),
  };
  return forAll(10, inputs, async ({ wkts, masks, wkt, near, k, partitioner }) => {
    const at = sandbox({ raw: csvOf(wkts), mask: csvOf(masks) });
    await createIndex(at('raw'), at('d'), { partitioner, blockRows: 40 });
    const ids = (test) => wkts.flatMap((row, id) => (test(row) ? [`${id}`] : [])).sort();
    const [x, y] = near.match(/\d+/g).map(Number);
    const nearest = matchesOf(near, wkts, { nearest: k });
    for (const source of [at('raw'), at('d')]) {
      const found = (options) => rowsOf(query(source, { ...options, columns: ['id'] }));
      for (const predicate of PREDICATES) {
        assert.deepEqual(
          await found({ wkt, predicate }),
          ids((row) => holds(predicate, row, wkt)),
        );
        assert.deepEqual(
          await found({ mask: at('mask'), predicate }),
          ids((row) => masks.some((it) => holds(predicate, row, it))),
        );
      }
      assert.deepEqual(
        await found({ near: [x, y], distance: 2, planar: true }),
        ids((row) => distance(row, near) <= 2),
      );
      assert.equal(await textOf(knn(source, { near: [x, y], k, planar: true, columns: ['id'] })), lines('id', nearest));
      const resident = await load(source);
      assert.deepEqual(
        resident.nearest(x, y, { k, planar: true }).map(({ properties }) => properties.id),
        nearest,
      );
    }
  });
});

const at = sandbox();
await createIndex(fixture('cities.csv'), at('cities'), { blockRows: 100 });

test('knn measures in metres and reads only the blocks that can matter', async () => {
  const result = knn(at('cities'), { near: [-9.13333, 38.72], k: 1, columns: ['name', 'distance'] });
  const [{ properties }] = await result.toArray();
  // 0.00333° along a meridian.
  assert.deepEqual([properties.name, Math.round(properties.distance), result.stats.blocksRead], ['Lisbon', 370, 1]);
});

test('a filter skips blocks by their statistics, and gives what the raw file gives', async () => {
  const options = { where: "population > 3e6 AND name <> 'London'", columns: ['name', '_row'] };
  const scan = query(at('cities'), options);
  assert.deepEqual(await rowsOf(scan), await rowsOf(query(fixture('cities.csv'), options)));
  assert.deepEqual([scan.stats.rowsOut, scan.stats.blocksRead], [2, 3]);
  for (const strategy of ['broadcast', 'partitioned']) {
    const both = {
      where: 'population > 3e6',
      rightWhere: "country LIKE 'S%'",
      columns: ['name', 'country', '_row_right'],
      strategy,
    };
    assert.deepEqual(await rowsOf(join(fixture('cities.csv'), fixture('countries.csv'), both)), ['Madrid,Spain,23']);
  }
});

test('right names that are taken change, and the right geometry comes on request', async () => {
  const files = sandbox({
    l: lines('a,distance,wkt', '1,2,POINT(0 0)'),
    r: lines('A,a_right,b,wkt', '3,4,5,POINT(3 4)'),
  });
  const text = (options) => textOf(join(files('l'), files('r'), { nearest: 1, planar: true, ...options }));
  assert.equal(
    await text(),
    lines('a,distance,A_right_right,a_right,b,distance_2,geometry', '1,2,3,4,5,5,POINT (0 0)'),
  );
  assert.equal(
    await text({ rightPrefix: 'r_', columns: ['r_b', 'geometry_right'] }),
    lines('r_b,geometry_right', '5,POINT (3 4)'),
  );
});

test('metres need a unit and coordinates that have one', async () => {
  const file = sandbox({ a: lines('x,y', '1,1', '500000,4000000') })('a');
  assert.throws(() => join(file, file, { distance: 5 }), /needs a unit/);
  await assert.rejects(join(file, file, { distance: '5m' }).count(), /_row 1, "POINT \(500000 4000000\)".*--planar/);
  assert.equal(await query(file, { near: [500300, 4000400], distance: '0.5km', crs: 'EPSG:32633' }).count(), 1);
  await assert.rejects(
    join(file, file, { left: { crs: 'EPSG:32633' } }).count(),
    /EPSG:32633.*names no CRS.*--crs.*--to-crs/,
  );
});

test('a bow tie is reported by validate, and holds points by the even-odd rule', async () => {
  const files = sandbox({
    ties: csvOf(['POINT (9 9)', 'POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))']),
    points: csvOf(['POINT (1 2)', 'POINT (2 1)']),
  });
  assert.deepEqual(
    await rowsOf(join(files('points'), files('ties'), { predicate: 'within', columns: ['id', 'id_right'] })),
    ['0,1'],
  );
  await createIndex(files('ties'), files('d'));
  for (const source of ['ties', 'd']) {
    const { valid, findings } = await validate(files(source), { geometry: true });
    assert.deepEqual([valid, findings.map(({ row }) => row)], [false, [1]]);
    assert.match(findings[0].message, /Self-intersection\[2 2\]/);
  }
});
