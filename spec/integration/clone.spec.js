// What the README and the page on performance tell a newcomer to do, in a clone of the last commit.
import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { delimiter } from 'node:path';
import { test } from 'node:test';
import { runExamples, withShell } from '../support/examples.js';
import { ROOT, sandbox } from '../support/sandbox.js';

const at = withShell(sandbox());
at.shell(`git clone --quiet "${ROOT}" .`);
// A signal to npx would not reach the server that it starts, so that one is started directly.
const bin = sandbox();
symlinkSync(at('dist/cli/main.js'), bin('geoshard'));
const env = { ...process.env, PATH: bin() + delimiter + process.env.PATH };

test('the examples of the README work', () => {
  const edit = (text) =>
    text.includes('npm test')
      ? undefined
      : text.replaceAll('/tmp/cities', at('cities')).replace('npx geoshard serve', 'geoshard serve');
  assert.match(runExamples('README.md', { at, edit, env }), /^Warsaw$/m);
});

test('the benchmark runs, and its contenders agree', () => {
  const small = '--rows 20000 --runs 1 --no-peers --only "^(Index|Warm|Tweets|Roads|Nearest|Threads|Scale)"';
  const table = runExamples('docs/performance.md', { at, edit: (text) => `${text.trim()} ${small}` });
  assert.match(table, /^\| {2}\| DuckDB \|.* 20,000 \|/m);
  assert.match(table, /^\| {2}\| ten times \|.* 200,000 \|/m);
});
