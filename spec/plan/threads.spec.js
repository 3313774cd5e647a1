import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Run } from '../../dist/lib/engine/run.js';
import { sandbox } from '../support/sandbox.js';

test('work that turns out to be long goes on on threads, with each task once and in order', () => {
  const at = sandbox({
    'task.mjs': `import { isMainThread } from 'node:worker_threads';
      export default async function* (input, context) {
        if (input === 0) await new Promise((resolve) => setTimeout(resolve, 200));
        await context.breathe();
        yield [input, isMainThread];
      }`,
  });
  const inputs = [...Array(40).keys()];
  const code = { module: pathToFileURL(at('task.mjs')).href, export: 'default', foreign: true };
  return Run.of({}, async (run) => {
    const outputs = [];
    for await (const output of run.outputs({ name: '', code, inputs, weigh: () => 2 ** 19 })) outputs.push(output);
    assert.deepEqual(
      outputs.map(([input]) => input),
      inputs,
    );
    assert.equal(outputs.at(-1)[1], run.threads === 1);
  });
});
