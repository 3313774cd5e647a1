import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import papa from 'papaparse';
import { createIndex, info, query, validate } from '../../dist/lib/index.js';
import { lines, rowsOf, sandbox } from '../support/sandbox.js';

const points = (count, place) =>
  lines(
    'id,x,y',
    Array.from({ length: count }, (_, i) => `${i},${place(i)}`),
  );
const quiet = { onWarning: () => undefined };

test('several files, a folder, a glob and gzip give the same rows, numbered in order', async () => {
  const at = sandbox({
    'in/part-2.csv': lines('id,wkt', 'a,POINT(1 1)'),
    'in/part-10.csv.gz': gzipSync(lines('WKT,ID', 'POINT(2 2),b')),
    'in/part-11.csv': '',
    'in/_SUCCESS': 'not data',
  });
  for (const [i, input] of [at('in'), at('in/*'), [at('in/part-2.csv'), at('in/part-10.csv.gz')]].entries()) {
    await createIndex(input, at(`d${i}`));
    assert.deepEqual(await rowsOf(query(at(`d${i}`), { columns: ['_row', 'id', 'geometry'] })), [
      '0,a,POINT (1 1)',
      '1,b,POINT (2 2)',
    ]);
  }
});

test('types are settled by the whole input, so a late odd value breaks nothing', async () => {
  const rows = Array.from({ length: 3000 }, (_, i) => `${i},${i},${i},${i},POINT(0 0)`);
  const at = sandbox({
    'a.csv': lines('whole,fraction,code,long,wkt', rows, '1,0.5,007,0.5,', '1,1,1,9007199254740993,'),
  });
  await createIndex(at('a.csv'), at('d'), { splitSize: 5000 });
  const types = ['integer', 'double', 'text', 'text'];
  for (const source of ['d', 'a.csv'])
    assert.deepEqual(
      (await info(at(source))).columns.map(({ type }) => type),
      types,
    );
});

const FAULTY = lines(
  'id,note,wkt',
  'a,"two\nlines",POINT(1 1)',
  'b,,POINT(x y)',
  'c,,POINT(2 2),extra',
  'd,"say ""hi""",POINT(1e999 0)',
  'e,,POINT(3 3)',
);

test('a bad row stops the load with its physical line, and leaves nothing', async () => {
  const at = sandbox({ 'a.csv': FAULTY });
  for (const splitSize of [7, 1000]) {
    await assert.rejects(createIndex(at('a.csv'), at('new/d'), { splitSize }), {
      kind: 'input',
      message: /a\.csv, line 4: .*"x y\)"/,
    });
    assert.deepEqual(readdirSync(at()), ['a.csv']);
  }
});

test('skipped rows go to the rejects with line, reason and text: read = stored + rejected', async () => {
  const at = sandbox({ 'a.csv': FAULTY });
  const summary = await createIndex(at('a.csv'), at('d'), {
    ...quiet,
    onError: 'skip',
    rejects: at('bad.csv'),
    splitSize: 11,
    threads: 2,
  });
  assert.deepEqual([summary.rows, summary.rejected], [2, 3]);
  const { data } = papa.parse(readFileSync(at('bad.csv'), 'utf8'), { header: true, skipEmptyLines: true });
  assert.deepEqual(
    data.map(({ line, text }) => [line, text]),
    [4, 5, 6].map((line) => [String(line), FAULTY.split('\n')[line - 1]]),
  );
  assert.match(data[1].reason, /4 cells where 3/);
  assert.deepEqual(await rowsOf(query(at('d'), { columns: ['_row', 'id'] })), ['0,a', '1,e']);
});

test('overwriting replaces only a dataset, and a failure leaves the old one', async () => {
  const at = sandbox({
    'a.csv': points(1, () => '1,1'),
    'b.csv': points(2, () => '2,2'),
    'bad.csv': FAULTY,
    'mine/notes.txt': 'keep',
  });
  await createIndex(at('a.csv'), at('d'));
  await assert.rejects(createIndex(at('b.csv'), at('d')), /--overwrite/);
  await assert.rejects(createIndex(at('bad.csv'), at('d'), { overwrite: true }), /line 4/);
  assert.equal(await query(at('d')).count(), 1);
  await createIndex(at('b.csv'), at('d'), { overwrite: true });
  assert.deepEqual(await validate(at('d')), { valid: true, blocks: 1, rows: 2, findings: [] });
  for (const path of ['mine', 'a.csv'])
    await assert.rejects(createIndex(at('b.csv'), at(path), { overwrite: true }), /not a dataset/);
  assert.deepEqual(readdirSync(at('mine')), ['notes.txt']);
});

test('an interrupted load leaves no dataset', async () => {
  const at = sandbox({ 'a.csv': points(5000, (i) => `${i},${i}`) });
  for (const threads of [1, 2]) {
    const stop = new AbortController();
    const onProgress = ({ stage, done }) => stage === 'writing' && done > 0 && stop.abort();
    await assert.rejects(
      createIndex(at('a.csv'), at('d'), { blockRows: 100, threads, signal: stop.signal, onProgress }),
      { name: 'AbortError' },
    );
    assert.equal(existsSync(at('d')), false);
  }
});

test('more cells than one pass can group still give every row once', async () => {
  const at = sandbox({ 'a.csv': points(2250, (i) => `${i % 45},${Math.floor(i / 45)}`) });
  const { blocks } = await createIndex(at('a.csv'), at('d'), { blockRows: 2, splitSize: 4000 });
  assert.ok(blocks > 1100);
  assert.deepEqual(await validate(at('d')), { valid: true, blocks, rows: 2250, findings: [] });
  assert.deepEqual(await rowsOf(query(at('d'), { bbox: [7, 2, 8, 2], columns: ['id', '_row'] })), ['97,97', '98,98']);
});

test('one far outlier ruins neither the grid nor the order within a block', async () => {
  const at = sandbox({
    'a.csv': points(20_000, (i) => (i === 77 ? '1e300,0' : `${(i * 7919) % 200},${Math.floor(i / 200)}`)),
  });
  await createIndex(at('a.csv'), at('grid'), { partitioner: 'grid', blockRows: 2000 });
  assert.ok(
    (await info(at('grid'))).blocks.filter(({ bbox }) => bbox[2] - bbox[0] < 60 && bbox[3] - bbox[1] < 60).length > 8,
  );
  const { bytes } = await createIndex(at('a.csv'), at('one'));
  const scan = query(at('one'), { bbox: [50, 50, 52, 52] });
  await scan.count();
  assert.equal((await scan.toArray()).length, 9);
  assert.ok(scan.stats.bytesRead < bytes / 10);
});

test('a header with no rows makes an empty dataset', async () => {
  const at = sandbox({ 'a.csv': 'id,wkt\n' });
  await createIndex(at('a.csv'), at('d'));
  assert.deepEqual(await validate(at('d')), { valid: true, blocks: 0, rows: 0, findings: [] });
  assert.deepEqual(at.run('query', 'd').lines, ['id,geometry']);
});
