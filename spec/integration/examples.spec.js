// The manual's examples work, in a shell. Those that need a server or a clone run where the suite starts one.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { examplesOf, PAGES, readersFolder, runExamples } from '../support/examples.js';

const ELSEWHERE = ['docs/storage.md', 'docs/spark.md', 'docs/performance.md', 'docs/web.md'];

for (const page of PAGES) {
  if (ELSEWHERE.includes(page) || !examplesOf(page).some(({ language }) => /^(sh|js)$/.test(language))) continue;
  test(`the examples of ${page} work`, () => runExamples(page));
}

test('every command has help, with an example that works', () => {
  const at = readersFolder();
  const commands = Array.from(at.shell('geoshard --help').matchAll(/^ {2}([a-z]+) /gm), ([, name]) => name);
  assert.ok(commands.length > 5);
  for (const name of commands) at.shell(/^Example:\n {2}(geoshard .*)$/m.exec(at.shell(`geoshard ${name} --help`))[1]);
});
