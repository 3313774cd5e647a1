import assert from 'node:assert/strict';
import { test } from 'node:test';
import wkx from 'wkx';
import { ByteWriter, viewOf } from '../../dist/lib/base/bytes.js';
import { roundOutward } from '../../dist/lib/dataset/block-writer.js';
import { hilbertPositions } from '../../dist/lib/geometry/hilbert.js';
import { parseWkb } from '../../dist/lib/geometry/wkb-parser.js';
import { parseWkt } from '../../dist/lib/geometry/wkt-parser.js';
import { printWkt } from '../../dist/lib/geometry/wkt-printer.js';
import { printed, printedAsGeoJson } from '../../dist/lib/table/printing.js';
import { columnOfValues } from '../../dist/lib/table/values.js';
import { forAll, shape } from '../support/shapes.js';

function written(write) {
  const out = new ByteWriter();
  write(out);
  return out.drain();
}

const wkbOf = (wkt) => written((out) => parseWkt(Buffer.from(wkt), 0, wkt.length, out));
const wktOf = (wkb) => written((out) => printWkt(wkb, out)).toString();

test('WKT becomes the WKB that wkx makes of it, and comes back the same', () =>
  forAll(200, { wkt: shape }, async ({ wkt }) => {
    const theirs = wkx.Geometry.parse(wkt);
    assert.deepEqual(wkbOf(wkt), theirs.toWkb());
    assert.equal(wktOf(wkbOf(wkt)), wkt);
    theirs.srid = 4326;
    const ewkb = theirs.toEwkb();
    assert.deepEqual(
      written((out) => parseWkb(viewOf(ewkb), 0, ewkb.length, out)),
      wkbOf(wkt),
    );
  }));

test('the longest numbers and the emptiest members have room, as WKT and as GeoJSON', () => {
  const vertex = '-0.0000012345678901234567 -1.2345678901234567e-100';
  const wkts = [
    `LINESTRING (${Array(40_000).fill(vertex).join(', ')})`,
    `GEOMETRYCOLLECTION (${Array(40_000).fill('GEOMETRYCOLLECTION EMPTY').join(', ')})`,
    null,
    `POINT (${vertex})`,
  ];
  const column = columnOfValues({ type: 'geometry', name: '' }, wkts);
  const [text, json] = [printed(column), printedAsGeoJson(column)];
  for (const [row, wkt] of wkts.entries()) {
    assert.equal(text.get(row), wkt);
    assert.deepEqual(JSON.parse(json.get(row)), column.get(row));
  }
});

test('every spelling has one normal form', () => {
  for (const [spelling, normal] of [
    ['point(1 2 3 4)', 'POINT ZM (1 2 3 4)'],
    ['multisurface empty', 'MULTIPOLYGON EMPTY'],
    ['COMPOUNDCURVE((0 0,1 1),LINESTRING(1 1,2 0))', 'LINESTRING (0 0, 1 1, 2 0)'],
    ['MULTICURVE(COMPOUNDCURVE M((0 0 1,1 1 2)),EMPTY)', 'MULTILINESTRING M ((0 0 1, 1 1 2), EMPTY)'],
    [
      'MULTISURFACE(CURVEPOLYGON(COMPOUNDCURVE((0 0,9 0),(9 0,9 9,0 0)),(5 1,6 1,6 2,5 1)),((0 1,0 2,1 2,0 1)))',
      'MULTIPOLYGON (((0 0, 9 0, 9 9, 0 0), (5 1, 6 1, 6 2, 5 1)), ((0 1, 0 2, 1 2, 0 1)))',
    ],
    ['POINTM(1 2 3)', 'POINT M (1 2 3)'],
    ['Point Z Empty', 'POINT Z EMPTY'],
    ['LINESTRING(0 0 1,\n1 1 2)', 'LINESTRING Z (0 0 1, 1 1 2)'],
    ['LINESTRING(1 1,1 1)', 'LINESTRING (1 1, 1 1)'],
    ['MULTIPOINT(EMPTY,1 2 3,(4 5 6))', 'MULTIPOINT Z (EMPTY, (1 2 3), (4 5 6))'],
    ['MULTIPOLYGON(EMPTY,((0 0,1 0,1 1,0 0)))', 'MULTIPOLYGON (EMPTY, ((0 0, 1 0, 1 1, 0 0)))'],
    [
      'GEOMETRYCOLLECTION(POINT M(1 2 3),LINESTRING EMPTY)',
      'GEOMETRYCOLLECTION M (POINT M (1 2 3), LINESTRING M EMPTY)',
    ],
  ]) {
    assert.equal(wktOf(wkbOf(spelling)), normal);
  }
});

test('curve types in WKB are read if their parts are straight', () => {
  const holding = (type, ...parts) => Buffer.concat([Buffer.of(1, type, 0, 0, 0, parts.length, 0, 0, 0), ...parts]);
  const read = (bytes) => wktOf(written((out) => parseWkb(viewOf(bytes), 0, bytes.length, out)));
  const compound = holding(9, wkbOf('LINESTRING (0 0, 4 0)'), wkbOf('LINESTRING (4 0, 4 4, 0 0)'));
  assert.equal(read(holding(11, compound)), 'MULTILINESTRING ((0 0, 4 0, 4 4, 0 0))');
  assert.equal(read(holding(12, holding(10, compound))), 'MULTIPOLYGON (((0 0, 4 0, 4 4, 0 0)))');
  assert.throws(() => read(holding(11, holding(8))), /arcs are not supported/);
  assert.throws(() => read(holding(12, compound)), /a MultiSurface holds a CompoundCurve/);
});

test('malformed WKT is refused with its reason', () => {
  for (const [wkt, reason] of [
    ['POINT(1)', /finite number/],
    ['POINT(1 2', /"\)"/],
    ['POINT(1-2)', /a number/],
    ['POINT(1 2) x', /end of the geometry/],
    ['POINT(NaN 2)', /finite number/],
    ['LINESTRING(1 2)', /one point/],
    ['LINESTRING(0 0,1 1 1)', /"," or "\)"/],
    ['POLYGON((0 0,1 0,1 1,0 1))', /not closed/],
    ['POLYGON((0 0,1 0,0 0))', /at least 4/],
    ['CURVEPOLYGON(COMPOUNDCURVE(CIRCULARSTRING(0 0,1 1,2 0),(2 0,0 0)))', /arcs are not supported/],
    ['COMPOUNDCURVE((0 0,1 1),(2 2,3 3))', /does not start where/],
    ['CURVEPOLYGON(COMPOUNDCURVE((0 0,1 1),(1 1,3 3,4 0)))', /not closed/],
    ['MULTICURVE(POINT(1 2))', /a MultiCurve holds a Point/],
    [`${'COMPOUNDCURVE('.repeat(9999)}(0 0,1 1)`, /holds a CompoundCurve/],
    ['CIRCULARSTRING(0 0,1 1,2 0)', /CIRCULARSTRING/],
    [`${'GEOMETRYCOLLECTION('.repeat(9999)}POINT(1 1)`, /nested/],
  ]) {
    assert.throws(() => wkbOf(wkt), { kind: 'input', message: reason });
  }
});

test('float32 boxes hold the doubles that they come from, tightly', () => {
  for (const value of [0, 0.1, -0.1, 1, 1e-300, -1e-300, 1e300, -1e300, 52.245122234020435]) {
    const [low, , high] = roundOutward(new Float64Array(4).fill(value));
    assert.ok(low <= value && value <= high && [low, high].includes(Math.fround(value)), `${value}`);
  }
});

test('the Hilbert curve steps from each square to a neighbour', () => {
  const hilbert = (x, y) => hilbertPositions([0, 0, 65535, 65535], Float64Array.of(x), Float64Array.of(y))[0];
  const squares = Array.from({ length: 4096 }, (_, i) => [i & 63, i >> 6]).sort(
    (a, b) => hilbert(...a) - hilbert(...b),
  );
  assert.deepEqual(
    squares.map((square) => hilbert(...square)),
    [...squares.keys()],
  );
  assert.ok(squares.slice(1).every(([x, y], i) => Math.abs(x - squares[i][0]) + Math.abs(y - squares[i][1]) === 1));
});
