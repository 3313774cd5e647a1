import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Run } from '../../dist/lib/engine/run.js';
import { createIndex, query } from '../../dist/lib/index.js';
import { classify } from '../../dist/lib/operations/classes.js';
import { sourceOf } from '../../dist/lib/operations/source.js';
import { filtered } from '../../dist/lib/operations/view.js';
import { seeded } from '../support/mutations.js';
import { lines, sandbox } from '../support/sandbox.js';

const classesOf = (source, { column = 'v', where, ...options } = {}) =>
  Run.of(options, async (run) =>
    classify(run, await filtered(run, await sourceOf(run, source, options), where), column),
  );
const many = (count, make) => Array.from({ length: count }, (_, i) => make(i));
/** The rows run from west to east. */
const fileOf = (values) => sandbox({ 'a.csv': `x,y,v\n${lines(values.map((v, i) => `${i / 1000},0,${v}`))}` })('a.csv');

function sizesOf(values, { breaks }) {
  const sizes = Array(breaks.length + 1).fill(0);
  for (const value of values) sizes[breaks.filter((cut) => cut <= value).length]++;
  return sizes;
}

test('numbers get seven ranges of about equal size, between round numbers', async () => {
  for (const values of [
    many(700, (i) => Math.round(1.02 ** i * 37)),
    many(700, (i) => (i - 300) * 0.00137),
    many(40_000, (i) => i * 3),
  ]) {
    const classes = await classesOf(fileOf(values));
    assert.deepEqual([classes.labels.length, new Set(classes.colors).size, classes.hasMissing], [7, 7, false]);
    for (const size of sizesOf(values, classes)) assert.ok(Math.abs((size * 7) / values.length - 1) < 0.4, `${size}`);
    for (const cut of classes.breaks) assert.equal(cut, Number(cut.toPrecision(3)));
  }
});

test('whatever the numbers, the classes are plain JSON and none is empty', async () => {
  const random = seeded();
  const odd = [0, -1, 1e-300, 1e300, -1e300, 0.1, 0.1 + 2 ** -56, 1e21, Infinity, -Infinity];
  for (let round = 0; round < 60; round++) {
    const spread = 1 + random(30);
    const values = many(1 + random(80), () => (random(3) ? random(1 + random(spread)) : odd[random(odd.length)]));
    const classes = await classesOf(fileOf(values), { types: { v: 'double' } });
    assert.deepEqual(JSON.parse(JSON.stringify(classes)), classes);
    assert.ok(!sizesOf(values, classes).includes(0), `${values} by ${classes.breaks}`);
    assert.deepEqual([classes.labels.length, classes.colors.length], Array(2).fill(classes.breaks.length + 1));
  }
});

test('a very common value takes one class, and labels of integers include both ends', async () => {
  const { labels } = await classesOf(fileOf([...Array(900).fill(0), ...many(59, (i) => i + 1)]));
  assert.deepEqual(labels, ['< 1', '1 – 9', '10 – 19', '20 – 29', '30 – 39', '40 – 49', '≥ 50']);
  const mirrored = await classesOf(fileOf([...Array(900).fill(0), ...many(60, (i) => i - 60)]));
  assert.deepEqual(mirrored.breaks, [-50, -40, -30, -20, -10, 0]);
});

test('large round breaks are shortened', async () => {
  const { labels } = await classesOf(fileOf(many(700, (i) => i * 5000)));
  assert.deepEqual(labels, ['< 500K', '500K – 1M', '1M – 1.5M', '1.5M – 2M', '2M – 2.5M', '2.5M – 3M', '≥ 3M']);
});

test('few values each get a class, and a null is noticed, however rare', async () => {
  const rare = fileOf([...Array(60_000).fill('1.5'), '2.25', '', '-3']);
  for (const type of ['double', 'decimal(5,2)']) {
    const { breaks, labels, hasMissing } = await classesOf(rare, { types: { v: type } });
    assert.deepEqual([breaks, labels, hasMissing], [[1.5, 2.25], ['-3', '1.5', '2.25'], true]);
  }
  const { values, other } = await classesOf(rare, { types: { v: 'text' } });
  assert.deepEqual([values, other], [['1.5', '-3', '2.25'], undefined]);
  const constant = await classesOf(fileOf([4, 'NaN', 4]), { types: { v: 'double' } });
  assert.deepEqual([constant.breaks, constant.labels, constant.hasMissing], [[], ['4'], true]);
});

test('other types get their ten commonest values', async () => {
  const classes = await classesOf(fileOf(many(12, (i) => Array(i + 1).fill(`2020-01-${10 + i}`)).flat()));
  assert.deepEqual(
    classes.values,
    many(10, (i) => `2020-01-${21 - i}`),
  );
  assert.equal(new Set([...classes.colors, classes.other, classes.missing].filter(Boolean)).size, 12);
});

test('the sample is the same for a file, a dataset and a result, on any threads', async () => {
  const [file, at] = [fileOf(many(30_000, (i) => (i * i) / 7)), sandbox()];
  await createIndex(file, at('d'), { blockRows: 2000 });
  for (const types of [undefined, { v: 'text' }]) {
    const alone = await classesOf(file, { threads: 1, types });
    assert.deepEqual(await classesOf(file, { threads: 2, splitSize: 50_000, types }), alone);
    assert.deepEqual(await classesOf(query(file, { types })), alone);
  }
  assert.deepEqual(await classesOf(at('d'), { threads: 2 }), await classesOf(file));
  assert.deepEqual((await classesOf(at('d'), { where: 'v = 7 OR v = 28' })).labels, ['7', '28']);
  assert.deepEqual((await classesOf(at('d'), { where: 'v < 0' })).breaks, []);
});

test('a column is named in any case, and must exist and be no geometry', async () => {
  const file = fileOf([1]);
  assert.equal((await classesOf(file, { column: 'V' })).column, 'v');
  await assert.rejects(classesOf(file, { column: 'w' }), /There is no column "w"/);
  await assert.rejects(classesOf(file, { column: 'geometry' }), /is a geometry/);
});
