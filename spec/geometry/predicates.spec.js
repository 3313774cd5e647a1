import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ByteWriter } from '../../dist/lib/base/bytes.js';
import { BadValue } from '../../dist/lib/base/errors.js';
import { loadGeos } from '../../dist/lib/geometry/geos.js';
import { readyGeos, relate } from '../../dist/lib/geometry/predicates.js';
import { converse, PREDICATES } from '../../dist/lib/geometry/relation.js';
import { Shape } from '../../dist/lib/geometry/shape.js';
import { parseWkt } from '../../dist/lib/geometry/wkt-parser.js';
import { holds } from '../support/geos.js';
import { forAll, shape } from '../support/shapes.js';

function wkbOf(wkt) {
  const out = new ByteWriter(64);
  parseWkt(Buffer.from(wkt), 0, wkt.length, out);
  return out.written();
}

const shapeOf = (wkt) => Shape.of(wkbOf(wkt));

const holding = (a, b) => PREDICATES.filter((predicate) => relate(predicate, shapeOf(a), shapeOf(b)));
const BOW_TIE = 'POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))';

await readyGeos();

test('every predicate agrees with GEOS, either way round, indexed or not', () =>
  forAll(250, { a: shape, b: shape }, ({ a, b }) => {
    for (const other of [a, b]) {
      for (const predicate of PREDICATES) {
        const expected = holds(predicate, a, other);
        const message = `${a} ${predicate} ${other}`;
        assert.equal(relate(predicate, shapeOf(a), shapeOf(other)), expected, message);
        assert.equal(relate(converse(predicate), shapeOf(other).prepare(), shapeOf(a).prepare()), expected, message);
      }
    }
  }));

test('a point is located in a bow tie by the even-odd rule', () => {
  assert.deepEqual(holding('POINT (1 2)', BOW_TIE), ['intersects', 'within', 'covered-by']);
  assert.deepEqual(holding(BOW_TIE, 'POINT (2 2)'), ['intersects', 'covers', 'touches']);
  assert.deepEqual(holding(BOW_TIE, 'POINT (2 1)'), []);
});

test('where the parts of a MultiPolygon overlap is inside it', () => {
  const both = 'MULTIPOLYGON (((0 0, 4 0, 4 4, 0 4, 0 0)), ((2 2, 6 2, 6 6, 2 6, 2 2)))';
  for (const inner of ['POINT (3 3)', 'POINT (4 3)', 'LINESTRING (2.5 3, 3.5 3)', 'LINESTRING (1 1, 5 5)']) {
    assert.deepEqual(holding(inner, both), ['intersects', 'within', 'covered-by'], inner);
  }
  assert.deepEqual(holding('POINT (4 2)', both), ['intersects', 'covered-by', 'touches']);
});

test('empty geometries match nothing', () => {
  assert.deepEqual(holding('POINT EMPTY', 'POINT EMPTY'), []);
  assert.deepEqual(holding(BOW_TIE, 'POLYGON EMPTY'), []);
});

test('Z and M are ignored', () => {
  const line = 'LINESTRING M (1 1 7, 2 2 8)';
  const square = 'POLYGON ZM ((0 0 1 2, 4 0 1 2, 4 4 1 2, 0 4 1 2, 0 0 1 2))';
  assert.deepEqual(holding(square, line), ['intersects', 'contains', 'covers']);
  assert.ok(holding(line, 'LINESTRING Z (2 2 0, 1 1 5)').includes('equals'));
});

test('a reused shape is not mistaken for what it was, however many are kept', () => {
  const teeth = (x) => Array.from({ length: 60 }, (_, i) => `${x + i} ${5 + (i % 2)}`);
  const combs = Array.from({ length: 300 }, (_, x) => shapeOf(`POLYGON ((${x} 0, ${teeth(x)}, ${x + 59} 0, ${x} 0))`));
  const reused = new Shape();
  for (const { view, size, box } of combs) {
    reused.point(view, 0, size, Float64Array.from(box), 0).prepare();
    assert.ok(relate('contains', reused, Shape.ofBox([box[2] - 1, 1, box[2], 2])));
  }
  for (const comb of [...combs, ...combs]) {
    assert.ok(relate('covers', comb.prepare(), Shape.ofBox([comb.xmin, 1, comb.xmax, 2])));
  }
});

test('where GEOS gives up, its reason is a BadValue', () => {
  const collapsed = 'GEOMETRYCOLLECTION (POLYGON ((2 2, 2 1, 4 4, 1 0, 2 2)), POLYGON ((1 0, 0 0, 1 0, 1 0)))';
  assert.throws(
    () => holding(collapsed, 'POINT (1 0)'),
    (error) => error instanceof BadValue && /Cannot compute the quadrant/.test(error.message),
  );
});

test('invalidity gives the reason and the place', async () => {
  const geos = await loadGeos();
  assert.equal(geos.invalidity(wkbOf(BOW_TIE)), 'Self-intersection[2 2]');
  assert.equal(geos.invalidity(wkbOf('LINESTRING ZM (0 0 1 2, 1 1 1 2)')), undefined);
  assert.equal(geos.invalidity(wkbOf('POINT EMPTY')), undefined);
});
