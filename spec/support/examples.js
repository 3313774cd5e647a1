// Runs the examples of a page as a reader would: in order, in one folder that has the sample files and the package.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { BINARY, fixture, ROOT, sandbox } from './sandbox.js';

export const PAGES = readdirSync(join(ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

/** A server would run for ever. So it takes a free port, and is stopped once it has answered. */
const withBriefServers = (script) =>
  script.replace(/^geoshard serve (?!--help)[^#\n]*/gm, (command) => {
    const started = `coproc { exec ${command.replace(/--port \d+/, '')} --port 0; }; read -r url <&"$COPROC"`;
    return `${started}; node -e "fetch('$url').then((it) => process.exit(+!it.ok))"; kill $!; wait $! `;
  });

/** Gives a sandbox `shell(script)`, which must succeed, and returns what it printed. */
export function withShell(at) {
  at.shell = (script, env = process.env) => {
    const PATH = [at('node_modules/.bin'), dirname(process.execPath), env.PATH].join(delimiter);
    const options = { cwd: at(), encoding: 'utf8', env: { ...env, PATH }, timeout: 600_000 };
    const { status, stdout, stderr } = spawnSync(
      'bash',
      ['-e', '-o', 'pipefail', '-c', withBriefServers(script)],
      options,
    );
    assert.equal(status, 0, `${script}\n${stderr}`);
    return stdout;
  };
  return at;
}

export function readersFolder() {
  const at = sandbox();
  for (const name of ['cities.csv', 'countries.csv']) cpSync(fixture(name), at(name));
  if (existsSync(join(ROOT, 'docs/examples'))) cpSync(join(ROOT, 'docs/examples'), at('examples'), { recursive: true });
  mkdirSync(at('node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, at('node_modules/geoshard'));
  symlinkSync(BINARY, at('node_modules/.bin/geoshard'));
  return withShell(at);
}

export function examplesOf(page) {
  const fences = readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(\w*)\n(.*?)^```$/gms);
  return Array.from(fences, ([, language, text]) => ({ language, text }));
}

/**
 * A `sh` block is run. A `js` block is run too, unless its first line is a comment that names a file: then it is saved.
 * A `csv` block is what the block before it must print. `edit` may adapt a block, or return nothing to leave it out.
 * Returns what the last printed.
 */
export function runExamples(page, { env, edit = (text) => text, at = readersFolder() } = {}) {
  let printed;
  let ran = 0;
  for (const example of examplesOf(page)) {
    const text = edit(example.text, example.language);
    if (text === undefined) continue;
    const saved = /^\/\/ (\S+\.mjs)\n/.exec(text)?.[1];
    if (example.language === 'js') writeFileSync(at(saved ?? 'example.mjs'), text);
    if (example.language === 'csv') assert.equal(printed, text);
    else if (example.language === 'sh') printed = at.shell(text, env);
    else if (example.language === 'js' && !saved) printed = at.shell('node example.mjs', env);
    else continue;
    ran++;
  }
  assert.ok(ran > 0, `${page} has no example`);
  return printed;
}
