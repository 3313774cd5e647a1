// Input past a limit is refused by name. Limits of one format are tested with it.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { codecOf, SNAPPY } from '../dist/lib/dataset/compression.js';
import { createIndex, query } from '../dist/lib/index.js';
import { compressed, expanded } from './support/codecs.js';
import { BINARY, fixture, lines, sandbox } from './support/sandbox.js';

const countOf = (text) => query(sandbox({ 'a.csv': text })('a.csv')).count();

test('a row, however it came to be so long', async () => {
  const start = lines('id,wkt', Array(20).fill('1,POINT(1 1)'));
  await assert.rejects(
    countOf(`${start}"${'x'.repeat(129 * 2 ** 20)}`),
    /line 22: the row is longer than the limit of 128 MB/,
  );
});

test('under a limit on address space, the error has a remedy that works', () => {
  const command = [process.execPath, BINARY, 'query', fixture('countries.csv'), '--count'];
  const run = (NODE_OPTIONS) =>
    spawnSync('sh', ['-c', 'ulimit -v 6000000 && exec "$@"', 'sh', ...command], {
      encoding: 'utf8',
      env: { ...process.env, NODE_OPTIONS },
    });
  const [, remedy] = /no memory for WebAssembly.*NODE_OPTIONS=(\S+)\.$/m.exec(run('').stderr);
  assert.equal(run(remedy).stdout, '27\n');
});

test('nesting', async () => {
  const nested = (depth) => lines('wkt', `${'GEOMETRYCOLLECTION('.repeat(depth)}POINT(1 1)${')'.repeat(depth)}`);
  assert.equal(await countOf(nested(64)), 1);
  await assert.rejects(countOf(nested(100_000)), /nested more than 64 deep/);
});

test('columns', async () => {
  const wide = (count) =>
    lines(['wkt', ...Array.from({ length: count }, (_, i) => `a${i}`)].join(), `POINT(1 1)${',1'.repeat(count)}`);
  assert.equal(await countOf(wide(4096)), 1);
  for (const count of [4097, 100_000]) await assert.rejects(countOf(wide(count)), /the limit is 4096/);
});

test('a page that claims more than its bytes could hold', () => {
  assert.throws(() => expanded(SNAPPY, Buffer.of(0xff, 0xff, 0xff, 0x7f, 0, 0)), /a page claims 268435455 bytes/);
});

test('a manifest that is too large, or that names a file outside its dataset', async () => {
  const at = sandbox({ 'a.csv': lines('wkt', 'POINT(1 1)') });
  await createIndex(at('a.csv'), at('d'));
  const sound = readFileSync(at('d/_manifest.json'), 'utf8');
  for (const prefix of ['../d/', '/', '_replicas/../', '..\\\\', 'http://127.0.0.1/']) {
    for (const name of ['part-', '_statistics/']) {
      const text = sound.replace(`"${name}`, `"${prefix}${name}`);
      for (const file of ['_manifest.json', '_versions/1.json']) writeFileSync(at(`d/${file}`), text);
      await assert.rejects(query(at('d')).count(), { kind: 'corrupt', message: /is missing or malformed/ });
    }
  }
  truncateSync(at('d/_manifest.json'), 2 ** 32);
  await assert.rejects(query(at('d')).count(), /over the limit of 256 MB/);
});

test('a zstd page is refused by the size that it claims', async () => {
  const zstd = await codecOf('zstd');
  const [compress, uncompress] = [compressed, expanded].map((way) => (bytes) => way(zstd, bytes));
  for (const size of [1, 300, 70_000, 3_000_000]) assert.equal(uncompress(compress(new Uint8Array(size))).length, size);
  const frame = Buffer.from(compress(new Uint8Array(70_000)));
  frame.writeUInt32LE(2 ** 31, 5);
  assert.throws(() => uncompress(frame), /claims 2147483648 bytes/);
});
