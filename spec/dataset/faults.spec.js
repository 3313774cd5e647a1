// Whatever goes wrong during a write, the old dataset or the new one is there afterwards, and valid.
import assert from 'node:assert/strict';
import { existsSync, promises, readdirSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { append, compact, createIndex, info, query, validate } from '../../dist/lib/index.js';
import { quota, STRIDE, someOf } from '../support/effort.js';
import { csv, fault, quiet, stateOf, testEachFault, WRITES, withFault } from '../support/faults.js';
import { rowsOf, sandbox, until } from '../support/sandbox.js';

testEachFault();

test('a process that is killed part-way leaves a valid dataset, and does not block the next writer', async () => {
  const at = sandbox({ 'a.csv': csv('a', 20_000), 'b.csv': csv('b', 20_000) });
  const files = (folder) => (existsSync(at(folder)) ? readdirSync(at(folder)) : []);
  const moments = [
    (version) => files('d/_staging').some((name) => name.startsWith(`v${version}-`)),
    (version) => files('d').some((name) => name.includes(`-v${version}-`)),
  ];
  const blocks = ['--block-rows', '100'];
  assert.equal(at.run('index', 'a.csv', 'd', ...blocks).status, 0);
  let killed = 0;
  const writes = [
    ['append', 'b.csv', 'd'],
    ['compact', 'd', '--all'],
    ['index', 'b.csv', 'd', '--overwrite', ...blocks],
  ];
  for (const [args, reached] of someOf(writes.flatMap((args) => moments.map((reached) => [args, reached])))) {
    const { version, rows } = await info(at('d'));
    const { child, ended } = at.start(...args);
    await until(() => reached(version + 1) || child.exitCode !== null);
    child.kill('SIGKILL');
    killed += (await ended).status === null;
    const now = await validate(at('d'));
    const committed = { append: rows + 20_000, compact: rows, index: 20_000 }[args[0]];
    assert.deepEqual([now.valid, now.rows], [true, (await info(at('d'))).version > version ? committed : rows]);
    await compact(at('d'));
    assert.deepEqual((await validate(at('d'))).findings, []);
  }
  assert.ok(killed >= quota(3));
});

test('a worker thread that dies fails the write, and changes nothing', async () => {
  const at = sandbox({ 'a.csv': csv('a', 200), 'b.csv': csv('b', 200) });
  await createIndex(at('a.csv'), at('d'), { blockRows: 20 });
  const before = await stateOf(at('d'));
  for (const write of Object.values(WRITES)) {
    // A message that makes no sense throws in the thread, where nothing catches it.
    process.once('worker', (worker) => worker.once('message', () => worker.postMessage(null)));
    await assert.rejects(write(at, { threads: 2, splitSize: 500 }), /A worker thread died/);
    assert.equal(await stateOf(at('d')), before);
    assert.deepEqual((await validate(at('d'))).findings, []);
  }
});

test('two appends both land, at whichever storage call one is overtaken, though it reads an iterator', async () => {
  const at = sandbox({ 'a.csv': csv('a', 2), 'b.csv': csv('b', 2), 'c.csv': csv('c', 2) });
  const outcomes = new Set();
  for (let nth = 0, overtaken = true; overtaken; nth += STRIDE) {
    rmSync(at('d'), { recursive: true, force: true });
    await createIndex(at('a.csv'), at('d'));
    let other;
    const overtake = async (since, _name, call) => {
      if (since === 0) other = await append(at('c.csv'), at('d'));
      return call();
    };
    const features = (await query(at('b.csv')).toArray()).values();
    const { error } = await withFault(nth, overtake, () => append(features, at('d'), quiet));
    overtaken = other !== undefined;
    assert.ifError(error);
    assert.deepEqual((await validate(at('d'))).findings, []);
    const expected = ['a0', 'a1', 'b0', 'b1', ...(overtaken ? ['c0', 'c1'] : [])];
    assert.deepEqual(await rowsOf(query(at('d'), { columns: ['id'] })), expected);
    outcomes.add(other?.version);
  }
  assert.equal(outcomes.size, 3);
});

test('a writer that is overtaken hears so, whatever its storage says of the files that were swept away', async () => {
  const at = sandbox({ 'a.csv': csv('a', 2), 'b.csv': csv('b', 2), 'c.csv': csv('c', 2) });
  await createIndex(at('a.csv'), at('d'));
  let overtaken = false;
  // SeaweedFS answers a copy of an object that is gone with 400, not 404.
  const overtake = async (_since, name, call) => {
    if (name !== 'move' || overtaken) return call();
    overtaken = true;
    await append(at('c.csv'), at('d'));
    throw fault('EINVAL');
  };
  const { error } = await withFault(0, overtake, () => compact(at('d'), { all: true }));
  assert.equal(error.kind, 'conflict');
  assert.deepEqual((await validate(at('d'))).findings, []);
  assert.deepEqual(await rowsOf(query(at('d'), { columns: ['id'] })), ['a0', 'a1', 'c0', 'c1']);
});

test('processes that race all succeed, lose no row and share no number', async () => {
  const names = ['b', 'c', 'e', 'f'];
  const at = sandbox(Object.fromEntries(['a', ...names].map((name) => [`${name}.csv`, csv(name, 500)])));
  await createIndex(at('a.csv'), at('d'), { blockRows: 100 });
  const runs = [...names, ...names].map((name) => at.start('append', `${name}.csv`, 'd', '--batch-id', name).ended);
  for (const { status, stderr } of await Promise.all(runs)) assert.equal(status, 0, stderr);
  assert.equal(new Set(await rowsOf(query(at('d'), { columns: ['id'] }))).size, 2500);
  const { valid, rows } = await validate(at('d'));
  assert.deepEqual([valid, rows], [true, 2500]);
});

const systemError = (code, syscall) => Object.assign(new Error(`${code}: made up, ${syscall}`), { code, syscall });

for (const [call, code] of [
  ['link', 'EEXIST'],
  ['link', 'EIO'],
  ['rename', 'ENOENT'],
]) {
  test(`a ${call} that succeeds and reports ${code}, as on NFS, commits once`, async (t) => {
    const at = sandbox({ 'a.csv': csv('a', 2), 'b.csv': csv('b', 2) });
    await createIndex(at('a.csv'), at('d'));
    const sound = promises[call];
    const { mock } = t.mock.method(promises, call, async (from, to) => {
      await sound(from, to);
      if (/2\.json$|\.parquet$/.test(to)) throw systemError(code, call);
    });
    assert.equal((await append(at('b.csv'), at('d'))).version, 2);
    assert.ok(mock.callCount() > 0);
    assert.deepEqual(await rowsOf(query(at('d'), { columns: ['id'] })), ['a0', 'a1', 'b0', 'b1']);
    assert.deepEqual((await validate(at('d'))).findings, []);
  });
}

test('a file system without hard links is found out before the source is opened', async (t) => {
  const at = sandbox({ 'a.csv': csv('a', 2) });
  await createIndex(at('a.csv'), at('d'));
  t.mock.method(promises, 'link', () => Promise.reject(systemError('EPERM', 'link')));
  const refusal = { kind: 'unsupported', message: /Cannot commit to .* no hard links/ };
  await assert.rejects(createIndex(at('absent.csv'), at('new')), refusal);
  await assert.rejects(append(at('absent.csv'), at('d')), refusal);
  assert.deepEqual([existsSync(at('new')), (await validate(at('d'))).findings], [false, []]);
});

test('an input is not written over under another spelling of its path', () => {
  const at = sandbox({ 'dir/q.csv': csv('a', 2) });
  for (const [input, output] of [
    ['dir//q.csv', 'dir/q.csv'],
    ['dir/q.csv', 'dir//q.csv'],
    ['dir//*.csv', './dir/q.csv'],
  ]) {
    assert.match(at.run('query', input, '-o', output).stderr, /is an input/);
  }
});
