// The package as users get it: from a tarball and from git, in a folder outside the checkout.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fixture, packed, ROOT, sandbox } from '../support/sandbox.js';

const PROGRAM = `
import { createIndex, type Feature, open, serve } from 'geoshard';

await createIndex(${JSON.stringify(fixture('cities.csv'))}, 'by-library', { blockRows: 200, threads: 2 });
const cities = await open('by-library');
const found: Feature[] = await cities.scan({ bbox: [-9.15, 38.7, -9.1, 38.75] }).toArray();
console.log(found.map((city) => city.properties.name).join());
const server = await serve({ cities }, { port: 0 });
for (const path of ['map.js', 'worker.js', 'tiles/cities/0/0/0.mvt']) {
  const { status } = await fetch(server.url + path);
  if (status !== 200) console.log(path, status);
}
await server.close();
// @ts-expect-error The types are real: a box has four sides.
cities.scan({ bbox: [1, 2] });
`;

const TSC = [join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', '--target', 'es2023'];

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

const PACKAGES = { tarball: packed, git: () => `git+file://${ROOT}` };

for (const [name, locate] of Object.entries(PACKAGES)) {
  test(`installed from ${name}, the command and the typed library run the main job`, () => {
    const at = sandbox({ 'package.json': '{"type":"module"}', 'main.ts': PROGRAM });
    run(at(), 'npm', 'install', '--loglevel=error', locate());
    const geoshard = at('node_modules/.bin/geoshard');
    run(at(), geoshard, 'index', fixture('cities.csv'), 'cities', '--block-rows', '200', '--threads', '2');
    assert.equal(
      run(at(), geoshard, 'query', 'cities', '--bbox', '-9.15,38.7,-9.1,38.75', '--columns', 'name'),
      'name\nLisbon\n',
    );
    run(at(), ...TSC, 'main.ts');
    assert.equal(run(at(), process.execPath, 'main.js'), 'Lisbon\n');

    cpSync(at('node_modules/geoshard/docs/examples'), at('examples'), { recursive: true });
    const examples = readdirSync(at('examples'))
      .filter((file) => file.endsWith('.mjs'))
      .map((file) => `examples/${file}`);
    run(at(), ...TSC, '--noEmit', '--allowJs', '--checkJs', ...examples);
    const job = (file, ...flags) =>
      run(at(), geoshard, 'run', `examples/${file}`, 'cities', '--threads', '2', ...flags);
    assert.equal(
      job('range-query.mjs', '--param', 'bbox=-9.15,38.7,-9.1,38.75', '--columns', 'name'),
      'name\nLisbon\n',
    );
    assert.match(job('convex-hull.mjs'), /^geometry\n"POLYGON /);
    assert.match(job('skyline.mjs'), /^geometry\nPOINT /);
  });
}
