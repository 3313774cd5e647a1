// The manual lists every function, and its links lead somewhere. The integration suite runs its examples.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { PAGES } from './support/examples.js';
import { ROOT } from './support/sandbox.js';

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
