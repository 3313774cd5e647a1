// Sorting, grouping and joining on keys, in memory and through disk, against DuckDB.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { aggregate, query } from '../../dist/lib/index.js';
import { Result } from '../../dist/lib/operations/result.js';
import { fieldsOf, select } from '../../dist/lib/plan/plan.js';
import { comparerOf } from '../../dist/lib/table/compare.js';
import { encodeKeys, sortedOrder } from '../../dist/lib/table/keys.js';
import { columnOfValues } from '../../dist/lib/table/values.js';
import { duckdb } from '../support/duckdb.js';
import { someOf } from '../support/effort.js';
import { lines, rowsOf, sandbox, textOf } from '../support/sandbox.js';
import { forAll } from '../support/shapes.js';

test('keys order the values of every type as comparing them does', () => {
  const kinds = [
    [{ type: 'integer' }, fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })],
    [{ type: 'double' }, fc.double()],
    [{ type: 'decimal', precision: 38, scale: 0 }, fc.bigInt({ min: 1n - 10n ** 38n, max: 10n ** 38n - 1n })],
    [{ type: 'date' }, fc.constantFrom('1969-12-31', '1970-01-01', '2024-02-29', '0001-01-01')],
    [{ type: 'boolean' }, fc.boolean()],
    [{ type: 'text' }, fc.string({ unit: fc.constantFrom('\0', '\x01', 'a', 'ÿ', '😀'), maxLength: 7 })],
  ];
  const inputs = Object.fromEntries(
    kinds.map(([, value], i) => [i, fc.array(value, { minLength: 300, maxLength: 300 })]),
  );
  return forAll(10, inputs, async (lists) => {
    for (const [i, [kind]] of kinds.entries()) {
      const column = columnOfValues({ ...kind, name: 'v' }, lists[i]);
      for (const sign of [1, -1]) {
        const expected = [...lists[i].keys()].sort((a, b) => sign * comparerOf(kind)(column, a, column, b));
        assert.deepEqual([...sortedOrder(encodeKeys([column], 300, [{ descending: sign < 0 }]))], expected);
      }
    }
  });
});

let seed = 11;
const below = (limit) => {
  seed = (seed * 48271) % 2147483647;
  return seed % limit;
};
const maybe = (value) => (below(9) ? value : '');
/** Half of `n` is one value, which no part has room for. */
const rows = (count) =>
  lines(
    'id,n,x,s,wkt',
    Array.from({ length: count }, (_, id) =>
      [
        id,
        maybe(below(2) ? 7 : below(900) - 450),
        maybe(below(80) / 4 - 9.5),
        maybe(['9', '10', '5a', 'é', `w${below(500)}`][below(5)]),
        'POINT(1 1)',
      ].join(),
    ),
  );
const at = sandbox({ 'a.csv': rows(5000), 'b.csv': rows(300) });
for (const name of 'ab')
  await duckdb(`CREATE TABLE ${name} AS FROM read_csv('${at(`${name}.csv`)}', types = {'s': 'VARCHAR'})`);
const answer = async (sql) => (await duckdb(sql)).map((row) => Object.values(row).join());
const body = async (result) => (await textOf(result)).split('\n').slice(1, -1);

for (const [way, run] of Object.entries({
  'in memory': {},
  'through disk': { partBytes: 3000, splitSize: 9000 },
  'on threads': { partBytes: 3000, splitSize: 9000, threads: 2 },
})) {
  // Threads take long to start.
  const tried = run.threads ? someOf : (cases) => cases;

  test(`${way}: a sort is stable, with nulls above all values`, async () => {
    for (const [orderBy, spelled] of [
      ['n', 'n'],
      ['s DESC, x', 's DESC NULLS FIRST, x'],
      ['x NULLS FIRST, N desc nulls last', 'x NULLS FIRST, n DESC'],
    ]) {
      const expected = await answer(`SELECT id FROM a ORDER BY ${spelled}, id`);
      assert.deepEqual(await body(query(at('a.csv'), { ...run, orderBy, columns: ['id'] })), expected);
      assert.deepEqual(
        await body(query(at('a.csv'), { ...run, orderBy, columns: ['id'], limit: 1500 })),
        expected.slice(0, 1500),
      );
    }
  });

  test(`${way}: groups come in the order of their keys`, async () => {
    const measures = { sum: ['n', 'x'], mean: 'id', min: 'x', max: 's' };
    for (const keys of tried([['s'], ['n', 's'], ['id'], []])) {
      const totals = [...keys, 'count(*)', 'sum(n)', 'sum(x)', 'avg(id)', 'min(x)', 'max(s)'];
      const expected = await answer(`SELECT ${totals} FROM a GROUP BY ALL ORDER BY ALL`);
      assert.deepEqual(await body(aggregate(at('a.csv'), { ...run, ...measures, groupBy: keys })), expected);
    }
  });

  test(`${way}: a join on keys, whichever side is held`, async () => {
    for (const build of ['left', 'right']) {
      for (const how of tried(['inner', 'left', 'semi', 'anti'])) {
        const paired = how === 'inner' || how === 'left';
        const result = new Result(run, async (running) => {
          const [left, other] = await Promise.all(
            ['a.csv', 'b.csv'].map(
              async (name) => (await query(at(name), { ...run, where: 'id >= 0' }).view(running)).plan,
            ),
          );
          const right = select(
            other,
            fieldsOf(other),
            fieldsOf(other).map(({ name }) => `b_${name}`),
          );
          const plan = {
            node: 'join',
            left,
            right,
            how,
            build,
            keys: [
              ['n', 'b_n'],
              ['s', 'b_s'],
            ],
          };
          return { name: 'pairs', plan, columns: paired ? ['id', 'b_id'] : ['id'] };
        });
        const expected = await answer(
          `SELECT a.id ${paired ? ', b.id AS other' : ''} FROM a ${how} JOIN b USING (n, s)`,
        );
        assert.deepEqual(await rowsOf(result), expected.sort());
      }
    }
  });
}
