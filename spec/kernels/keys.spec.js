// Keys against JavaScript's own comparisons of the values that they spell.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { encodeKeys, KeyTable, placesAmong, sortedOrder } from '../../dist/lib/table/keys.js';
import { columnOfValues } from '../../dist/lib/table/values.js';
import { forAll } from '../support/shapes.js';

const byValue = (a, b) => (a < b ? -1 : a > b ? 1 : Number.isNaN(a) - Number.isNaN(b));
/** Long shared beginnings and many zeros, which a key has to escape. */
const bytes = fc
  .tuple(fc.constantFrom(0, 15, 16, 40), fc.array(fc.constantFrom(0, 1, 255), { maxLength: 5 }))
  .map(([shared, rest]) => Uint8Array.from([...Array(shared).fill(7), ...rest]));

const TYPES = {
  integer: [fc.oneof(fc.bigInt(-2n, 2n), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)), byValue],
  double: [fc.oneof(fc.constantFrom(0, -0, Number.NaN, -Infinity), fc.double()), byValue],
  boolean: [fc.boolean(), byValue],
  binary: [bytes, Buffer.compare],
};

const column = fc.constantFrom(...Object.keys(TYPES)).chain((type) =>
  fc.record({
    type: fc.constant(type),
    values: fc.array(fc.option(TYPES[type][0]), { minLength: 300, maxLength: 300 }),
    descending: fc.boolean(),
    nullsFirst: fc.boolean(),
  }),
);

test('keys sort, find their places and are numbered as their values are', () =>
  forAll(60, { columns: fc.array(column, { minLength: 1, maxLength: 3 }) }, ({ columns }) => {
    const compareIn = ({ type, values, descending, nullsFirst }, a, b) =>
      values[a] === null || values[b] === null
        ? ((values[a] === null) - (values[b] === null)) * (nullsFirst ? -1 : 1)
        : TYPES[type][1](values[a], values[b]) * (descending ? -1 : 1);
    const compare = (a, b) => columns.reduce((order, it) => order || compareIn(it, a, b), 0);
    const cells = columns.map(({ type, values }) => columnOfValues({ type }, values));
    const keys = encodeKeys(cells, 300, columns);
    const keysAt = (some) => ({
      columns: cells.map((it) => it.take(Int32Array.from(some))),
      rows: some.length,
      order: columns,
    });
    const rows = [...Array(300).keys()];
    const sorted = rows.toSorted(compare);
    assert.deepEqual([...sortedOrder(keys)], sorted);

    const distinct = sorted.filter((row, i) => i === 0 || compare(row, sorted[i - 1]) !== 0);
    const splitters = distinct.filter((_, i) => i % 3 === 1);
    assert.deepEqual(
      [...placesAmong(keys.take(Int32Array.from(splitters)), keysAt(rows))],
      rows.map((row) => splitters.reduce((place, it) => place + Math.sign(compare(row, it)) + 1, 0)),
    );

    const [table, firsts] = [new KeyTable(), distinct.toSorted((a, b) => a - b)];
    const numbers = rows.map((row) => firsts.findIndex((it) => compare(row, it) === 0));
    // In pieces, so that the table grows.
    const added = [0, 1, 5, 90].map((from, i, all) => table.add(keysAt(rows.slice(from, all[i + 1]))));
    assert.deepEqual(
      added.flatMap((it) => [...it.numbers]),
      numbers,
    );
    assert.deepEqual(
      Array.from(table.order(), (number) => firsts[number]),
      distinct,
    );
    assert.deepEqual([...table.find(keysAt(rows))], numbers);
  }));
