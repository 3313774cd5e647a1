import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { ByteWriter } from '../../dist/lib/base/bytes.js';
import { meets } from '../../dist/lib/geometry/box.js';
import { metricOf } from '../../dist/lib/geometry/metric.js';
import { Shape } from '../../dist/lib/geometry/shape.js';
import { parseWkt } from '../../dist/lib/geometry/wkt-parser.js';
import { distance } from '../support/geos.js';
import { forAll, shape } from '../support/shapes.js';

function wkbOf(wkt) {
  const out = new ByteWriter(64);
  parseWkt(Buffer.from(wkt), 0, wkt.length, out);
  return out.written();
}

const shapeOf = (wkt) => Shape.of(wkbOf(wkt));

const sphere = metricOf('sphere');
const RADIUS = 6_371_008.8;
const DEGREE = (RADIUS * Math.PI) / 180;
const metres = (a, b) => sphere.between(shapeOf(a), shapeOf(b), Infinity);
const lineOf = (positions) => `LINESTRING (${positions.map((it) => it.join(' '))})`;

function assertNear(found, expected) {
  assert.ok(Math.abs(found - expected) <= expected * 1e-4 + 1e-5, `${found} is not ${expected}`);
}

/** Checks symmetry, the limit, gap and reach, and returns the distance. */
function measure(metric, a, b) {
  const found = metric.between(a, b, Infinity);
  assert.equal(metric.between(b, a, found), found);
  if (found > 0) assert.ok(metric.between(a, b, found * 0.99) > found * 0.99);
  assert.ok(metric.gap(a.box, ...b.box) <= found);
  assert.ok(metric.reach(a.box, found).some((box) => meets(box, b.box)));
  return found;
}

/** The angle between unit vectors, which shares no formula with the source. */
function arc(a, b) {
  const [p, q] = [a, b].map((position) => {
    const [x, y] = position.map((degrees) => (degrees * Math.PI) / 180);
    return [Math.cos(y) * Math.cos(x), Math.cos(y) * Math.sin(x), Math.sin(y)];
  });
  const length = (sign) => Math.hypot(p[0] + sign * q[0], p[1] + sign * q[1], p[2] + sign * q[2]);
  return 2 * RADIUS * Math.atan2(length(-1), length(1));
}

/** The least of a function on 0 to 1, by sampling ever more densely around the best sample. */
function least(valueAt, measured = (it) => it) {
  let [best, middle] = [Infinity, 0.5];
  for (let step = 1 / 32, count = 16; step > 1e-9; step /= 2, count = 1) {
    for (let i = -count, from = middle; i <= count; i++) {
      const at = Math.max(0, Math.min(1, from + i * step));
      const value = measured(valueAt(at));
      if (value < best) [best, middle] = [value, at];
    }
  }
  return best;
}

const pathOf =
  ([[ax, ay], [bx, by]]) =>
  (t) => [ax + (bx - ax) * t, ay + (by - ay) * t];
const sampled = (a, b) => least(pathOf(a), (p) => least(pathOf(b), (q) => arc(p, q)));

const ordinate = (most) =>
  fc.oneof(
    fc.noBias(fc.integer({ min: -most * 100, max: most * 100 })).map((it) => it / 100),
    fc.tuple(fc.constantFrom(-1, 1), fc.nat(300)).map(([sign, inset]) => sign * (most - inset / 100)),
  );
const position = fc.tuple(ordinate(180), ordinate(90));
const edge = fc
  .tuple(position, position, fc.constantFrom(0, 0.001, 0.1, 1))
  .map(([from, to, part]) => [from, pathOf([from, to])(part)]);

test('planar distances are exactly those of GEOS', () =>
  forAll(300, { a: shape, b: shape }, ({ a, b }) => {
    assert.equal(measure(metricOf(1), shapeOf(a), shapeOf(b)), distance(a, b));
    assert.equal(measure(metricOf(0.3048), shapeOf(a).prepare(), shapeOf(b)), distance(a, b) * 0.3048);
  }));

test('edges on the sphere are as far apart as sampling finds', () =>
  forAll(60, { a: edge, b: edge }, ({ a, b }) => {
    const found = measure(sphere, shapeOf(lineOf(a)), shapeOf(lineOf(b)));
    if (found > 0) assertNear(found, Math.min(sampled(a, b), sampled(b, a)));
  }));

test('gap and reach lose no point on the sphere', () =>
  forAll(3000, { a: position, b: position, c: position }, ({ a, b, c }) => {
    const found = measure(sphere, Shape.ofBox([...a, ...a]), Shape.ofBox([...b, ...b]));
    assert.equal(found, sphere.points(...a, ...b));
    assertNear(found, arc(a, b));
    const { box } = shapeOf(lineOf([a, c]));
    assert.ok(sphere.gap(box, ...b, ...b) <= found);
    assert.ok(sphere.reach(box, found).some((it) => meets(it, [...b, ...b])));
  }));

test('180° and the poles are no barrier', () => {
  assertNear(metres('POINT (179.5 0)', 'LINESTRING (-179.5 -10, -179.5 10)'), DEGREE);
  assertNear(metres('POINT (0 89)', 'LINESTRING (180 80, 180 89)'), 2 * DEGREE);
  assertNear(metres('POINT (0 90)', 'LINESTRING (-180 80, 180 80)'), 10 * DEGREE);
  assertNear(metres('LINESTRING (-180 60, 180 60)', 'LINESTRING (-170 60.001, 175 60.001)'), DEGREE / 1000);
  assert.equal(metres('POINT (180 3)', 'LINESTRING (-180 0, -180 10)'), 0);
  assert.equal(metres('POINT (10 -90)', 'POINT (70 -90)'), 0);
  assert.equal(sphere.reach([179, 0, 179, 0], 2 * DEGREE).length, 2);
});

test('the index finds the closest of many edges', () => {
  const wave = (x) => Array.from({ length: 90 }, (_, i) => [x + Math.sin(i * x), i - 20]);
  const [a, b] = [wave(177), wave(-178)];
  const each = a.slice(1).map((end, i) => metres(lineOf([a[i], end]), lineOf(b)));
  assert.equal(measure(sphere, shapeOf(lineOf(a)), shapeOf(lineOf(b))), Math.min(...each));
  assert.equal(measure(metricOf(1), shapeOf(lineOf(a)), shapeOf(lineOf(b))), distance(lineOf(a), lineOf(b)));
});

test('an unlimited reach is finite', () => {
  for (const metric of [sphere, metricOf(1)])
    assert.ok(metric.reach([0, 0, 1, 1], Infinity).flat().every(Number.isFinite));
});
