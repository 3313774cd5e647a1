// Each rule alone, on printed plans.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Run } from '../../dist/lib/engine/run.js';
import { aggregate, createIndex, join, knn, query, sql } from '../../dist/lib/index.js';
import { optimise } from '../../dist/lib/plan/optimise.js';
import { mapInputs } from '../../dist/lib/plan/plan.js';
import { printPlan } from '../../dist/lib/plan/print.js';
import { chooseBuildSides } from '../../dist/lib/plan/rules/build-sides.js';
import { countUnread } from '../../dist/lib/plan/rules/count-unread.js';
import { pruneColumns } from '../../dist/lib/plan/rules/prune-columns.js';
import { pushFilters } from '../../dist/lib/plan/rules/push-filters.js';
import { reuseDistances } from '../../dist/lib/plan/rules/reuse-distances.js';
import { shareSides } from '../../dist/lib/plan/rules/share-sides.js';
import { takeTopK } from '../../dist/lib/plan/rules/top-k.js';
import { lines, sandbox } from '../support/sandbox.js';

const at = sandbox({
  a: lines('n,s,wkt', '1,x,POINT(1 1)'),
  b: lines('m,wkt', '2,POINT(1 1)'),
  large: lines('m,wkt', '2,POINT(1 1)') + ' '.repeat(9e6),
});
await createIndex(at('a'), at('d'));
const [d, b] = [at('d'), at('b')];

/** The lines of the plan that begin with one of the given kinds of node. */
async function printed(result, rules, nodes = /./) {
  const { plan } = await Run.of({}, (run) => result.view(run));
  return (await printPlan(rules.reduce((current, rule) => rule(current), plan)))
    .map((line) => line.trim().replaceAll(`${at()}/`, ''))
    .filter((line) => nodes.test(line));
}

test('only the columns that are used are read, and a numbering that nobody reads goes', async () => {
  assert.deepEqual(await printed(query(query(d), { columns: ['s'] }), [pruneColumns]), ['Scan d (s)']);
  assert.deepEqual(await printed(query(query(d), { columns: ['_row'] }), [pruneColumns]), [
    'Number as _row',
    'Scan d ()',
  ]);
  assert.deepEqual(await printed(join(d, b, { columns: ['m'] }), [pruneColumns], /^Scan/), [
    'Scan d (geometry)',
    'Scan b (m, geometry)',
  ]);
});

test('filters go into scans, but not past a limit or to the side that decides a match', async () => {
  const pushed = (result) =>
    printed(result, [pruneColumns, pushFilters], /^(Filter|Scan|Limit)/).then((all) =>
      all.map((line) => line.replace(/ \(.*?\)( where|$)/, '$1')),
    );
  assert.deepEqual(await pushed(query(query(d, { where: 'n > 0' }), { bbox: [0, 0, 2, 2] })), [
    'Scan d where (n > 0 AND intersects_box(geometry, [0,0,2,2]))',
  ]);
  assert.deepEqual(await pushed(query(query(d, { limit: 1 }), { where: 'n = 1' })), [
    'Filter n = 1',
    'Limit 1',
    'Scan d',
  ]);
  const both = { where: 'n = 1 AND m = 2' };
  assert.deepEqual(await pushed(query(join(d, b), both)), ['Scan d where n = 1', 'Scan b where m = 2']);
  for (const options of [{ how: 'left' }, { first: true }, { nearest: 1, planar: true }]) {
    assert.deepEqual(await pushed(query(join(d, b, options), both)), ['Filter m = 2', 'Scan d where n = 1', 'Scan b']);
  }
});

test('a sort under a limit is a top K, and by distance it visits the nearest blocks first', async () => {
  const nodes = /^(Sort|Top|Limit)/;
  assert.deepEqual(await printed(query(d, { orderBy: 'n DESC', limit: 3 }), [takeTopK], nodes), ['Top 3 by n DESC']);
  assert.deepEqual(await printed(query(d, { orderBy: 'n', limit: 1e6 }), [takeTopK], nodes), [
    'Limit 1000000',
    'Sort by n',
  ]);
  assert.deepEqual(await printed(knn(d, { near: [0, 0], k: 2 }), [takeTopK], nodes), [
    'Top 2 by distance, #ordinal; nearest blocks first',
  ]);
});

test('a join holds its smaller side, unless that is the left side of a search for the nearest', async () => {
  const side = async (right, options) =>
    (await printed(join(d, right, options), [chooseBuildSides], /^Join/))[0].split('; ').at(-1);
  assert.equal(await side(b), 'holding the right');
  assert.equal(await side(at('large')), 'holding the left');
  assert.equal(await side(at('large'), { nearest: 1, planar: true }), 'holding the right');
  assert.equal(await side(b, { strategy: 'partitioned' }), 'partitioned');
});

test('of two sides of about one size, a join holds the one that is to contain the other', async () => {
  const side = async (predicate) =>
    (await printed(join(at('large'), at('large'), { predicate }), [chooseBuildSides], /^Join/))[0].split('; ').at(-1);
  assert.deepEqual([await side('contains'), await side('within')], ['holding the left', 'holding the right']);
});

test('only a plain count on an unfiltered dataset leaves rows unread', async () => {
  for (const [source, options, expected] of [
    [d, {}, true],
    [at('a'), {}, false],
    [d, { where: 'n = 1' }, false],
    [d, { sum: 'n' }, false],
    [d, { predicate: 'touches' }, false],
  ]) {
    for (const rules of [[countUnread], [optimise]]) {
      assert.equal((await printed(aggregate(source, { by: b, ...options }), rules, /unread/)).length, +expected);
    }
  }
});

test('the distance of the nearest rows is measured once, and any other distance anew', async () => {
  const measured = async (distance, knn) => {
    const result = sql(`SELECT ${distance} AS far FROM d JOIN b ON ${knn}`, { tables: { d, b } });
    return (await printed(result, [pruneColumns, reuseDistances], /ST_Distance/)).length;
  };
  assert.equal(await measured('ST_Distance(b.wkt, d.wkt)', 'ST_KNN(d.wkt, b.wkt, 2, false)'), 0);
  assert.equal(await measured('ST_Distance(d.wkt, b.wkt)', 'ST_KNN(d.wkt, b.wkt, 2, true)'), 1);
  assert.equal(await measured('ST_Distance(d.wkt, d.wkt)', 'ST_KNN(d.wkt, b.wkt, 2, false)'), 1);
  assert.equal(await measured('ST_Distance(d.wkt::geography, b.wkt)', 'ST_KNN(d.wkt, b.wkt, 2, false)'), 1);
});

test('a large side that joins share is held, and rows that are not in blocks come to it by neighbourhoods', async () => {
  const shared = async (trips, second, most) => {
    const text = `SELECT count(*) FROM ${trips} t JOIN z a ON ST_Within(t.wkt, a.wkt) JOIN ${second} b ON ST_Touches(t.wkt, b.geometry)`;
    const result = sql(text, { tables: { z: at('large'), y: at('large'), d }, onWarning() {} });
    const large = (plan) => mapInputs(plan.node === 'join' ? { ...plan, build: 'neither' } : plan, large);
    const rules = [pruneColumns, large, (plan) => shareSides(plan, most)];
    return (await printed(result, rules, /^(Join|Sort)/)).map((line) => line.split('; ').at(-1));
  };
  const [held, partitioned] = ['holding the right', 'partitioned'];
  assert.deepEqual(await shared('y', 'z', 3e6), [held, held, 'Sort by #place']);
  assert.deepEqual(await shared('d', 'z', 3e6), [held, held]);
  assert.deepEqual(await shared('y', 'z', 2e6), [partitioned, partitioned]);
  assert.deepEqual(await shared('y', '(SELECT * FROM z LIMIT 5)', 3e6), [partitioned, partitioned]);
});
