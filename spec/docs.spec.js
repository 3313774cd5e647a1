// The manual's examples work, and its links lead somewhere. Those that need a server or a clone run in the integration suite.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { examplesOf, readersFolder, runExamples } from './support/examples.js';
import { ROOT } from './support/sandbox.js';

const PAGES = readdirSync(join(ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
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

test('the list of functions is that of their entries', () => {
  execFileSync(process.execPath, [join(ROOT, 'scripts/list-functions.js'), '--check']);
});

test('links lead to files and headings that exist', () => {
  const anchorsOf = (file) =>
    Array.from(readFileSync(file, 'utf8').matchAll(/^#+ (.*)$/gm), ([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  for (const page of ['README.md', 'fixtures/README.md', ...PAGES]) {
    for (const [link, path, anchor] of readFileSync(join(ROOT, page), 'utf8').matchAll(
      /\]\((?!http)([^)#]*)#?([^)]*)\)/g,
    )) {
      const target = path ? join(ROOT, dirname(page), path) : join(ROOT, page);
      assert.ok(existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)), `${page}: ${link}`);
    }
  }
});
