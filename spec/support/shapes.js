// Random shapes on small integers, so that they often share borders with each other and with cells.

import fc from 'fast-check';
import { quota } from './effort.js';
import { isValid, wktOfBox } from './geos.js';

const ordinate = fc.integer({ min: 0, max: 12 });
const position = fc.tuple(ordinate, ordinate);
const path = (positions) => `(${positions.map((it) => it.join(' ')).join(', ')})`;
const ring = (positions) => path([...positions, positions[0]]);
const several = (item) => fc.array(item, { minLength: 1, maxLength: 3 }).map((items) => `(${items.join(', ')})`);

export const box = fc
  .tuple(ordinate, ordinate, fc.nat(6), fc.nat(6))
  .map(([x, y, width, height]) => [x, y, x + width, y + height]);

const line = fc.array(position, { minLength: 2, maxLength: 4 }).map(path);
const square = (x, y, side) =>
  ring([
    [x, y],
    [x + side, y],
    [x + side, y + side],
    [x, y + side],
  ]);

/** A comb of 60 teeth, which has enough edges to get an index of its own. */
const comb = position.map(([x, y]) => {
  const teeth = Array.from({ length: 61 }, (_, i) => [x + i / 8, y + 1 + (i % 2) * 3]);
  return `(${ring([[x + 7.5, y], [x, y], ...teeth])})`;
});

const polygon = fc.oneof(
  fc.array(position, { minLength: 3, maxLength: 5 }).map((positions) => `(${ring(positions)})`),
  fc
    .tuple(position, fc.integer({ min: 3, max: 6 }))
    .map(([[x, y], side]) => `(${square(x, y, side)}, ${square(x + 1, y + 1, side - 2)})`),
  fc.tuple(position, fc.integer({ min: 1, max: 9 })).map(([[x, y], side]) => `(${square(x, y, side)})`),
  comb,
);

export const point = position.map((it) => `POINT ${path([it])}`);

const simple = fc
  .oneof(
    { arbitrary: point, weight: 3 },
    { arbitrary: polygon.map((it) => `POLYGON ${it}`), weight: 3 },
    box.map(wktOfBox),
    line.map((it) => `LINESTRING ${it}`),
    several(position.map((it) => path([it]))).map((it) => `MULTIPOINT ${it}`),
    several(line).map((it) => `MULTILINESTRING ${it}`),
    several(polygon).map((it) => `MULTIPOLYGON ${it}`),
  )
  .filter(isValid);

/** Valid and not empty. */
export const shape = fc.oneof(
  { arbitrary: simple, weight: 12 },
  several(simple).map((it) => `GEOMETRYCOLLECTION ${it}`),
);

const blank = fc.constantFrom('', 'POINT EMPTY', 'POLYGON EMPTY', 'GEOMETRYCOLLECTION EMPTY');

/** Shapes, with some nulls and empties among them. */
export const layer = (maxLength) =>
  fc.array(fc.oneof({ arbitrary: shape, weight: 12 }, blank), { minLength: 1, maxLength, size: 'max' });

/** A layer as CSV. Its `id` column numbers the rows from 0. */
export const csvOf = (wkts, id = 'id') => `${id},wkt\n${wkts.map((wkt, i) => `${i},"${wkt}"\n`).join('')}`;

/** Checks a property for a fixed sequence of inputs. */
export function forAll(numRuns, arbitraries, check) {
  return fc.assert(fc.asyncProperty(fc.record(arbitraries), check), {
    seed: Number(process.env.SEED ?? 1),
    numRuns: quota(numRuns),
    endOnFailure: true,
  });
}

export const PARTITIONERS = ['str', 'hilbert', 'grid', 'str+', 'quadtree', 'kd'];
