// A thread may end at any moment, even while V8 is optimising its code and its heap is nearly due for collection.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { someOf } from '../support/effort.js';
import { sandbox } from '../support/sandbox.js';

const IMPORT = `import { host } from '${new URL('../../dist/lib/host/node/index.js', import.meta.url)}';`;

// The optimiser allocates a number for each constant that it folds. A buffer brings the heap just short of its 64 MB.
const thread = `${IMPORT}
const names = Array.from({ length: 1500 }, (_, i) => 'o' + i);
const constants = names.map((name, i) => 'const ' + name + ' = { x: ' + i + '.5 };').join('');
const sums = Array.from({ length: 8 }, (_, i) => Function(constants + 'return () => ' + names.join('.x + ') + '.x + ' + i)());
for (const sum of sums) %PrepareFunctionForOptimization(sum), sum(), sum();
const send = host.joinParent(({ megabytes, quits }) => {
  globalThis.kept = new ArrayBuffer(megabytes << 20);
  for (const sum of sums) %OptimizeFunctionOnNextCall(sum, 'concurrent'), sum();
  if (quits) process.exit(3);
  send('optimising');
});`;

const program = `${IMPORT}
const [way, megabytes] = process.argv.slice(2);
const heard = (news) => {
  console.log(news);
  if (way === 'exit') process.exit();
  worker.stop();
};
const worker = host.startThread(new URL('thread.mjs', import.meta.url), heard, heard);
worker.send({ megabytes, quits: way === 'quit' });`;

const at = sandbox({ 'thread.mjs': thread, 'program.mjs': program });

for (const [title, way, news] of [
  ['is stopped', 'stop', 'optimising'],
  ['ends itself', 'quit', 'it exited with status 3'],
  ['ends with its program', 'exit', 'optimising'],
]) {
  test(`a thread that ${title} while its code is being optimised does not abort the process`, () => {
    for (const megabytes of someOf([60, 62, 61, 59, 58, 57, 56, 55])) {
      const args = ['--allow-natives-syntax', '--initial-old-space-size=64', at('program.mjs'), way, megabytes];
      const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
      assert.deepEqual([status, stderr, stdout.split('\n')[0]], [0, '', news]);
    }
  });
}
