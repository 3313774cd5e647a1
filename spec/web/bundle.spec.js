// geoshard/web as a user's bundler and compiler get it from the package.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { gzipSync } from 'node:zlib';
import { ROOT } from '../support/sandbox.js';
import { project } from '../support/web.js';

const at = project({
  'package.json': '{"type":"module"}',
  'app.js': "import { open } from 'geoshard/web';\nglobalThis.opener = open;",
  'app.ts': `
    import { type Dataset, type Feature, GeoshardError, open } from 'geoshard/web';

    const cities: Dataset = await open(new URL('cities', location.href), { signal: AbortSignal.timeout(1000) });
    const found: Feature[] = await cities.knn({ near: [0, 0], k: await cities.count() }).toArray();
    for await (const { geometry } of cities.scan()) console.log(geometry?.type, found, GeoshardError);
    // @ts-expect-error A box has four sides.
    cities.scan({ bbox: [1, 2] });
    // @ts-expect-error Node's types are not here.
    Buffer.alloc(1);`,
});

test('esbuild needs no configuration, and makes at most 100 KB gzipped', (t) => {
  const script = at.bundle('app.js', '--bundle');
  const size = gzipSync(script).length;
  t.diagnostic(`${size} bytes`);
  assert.ok(size <= 100_000, `${size} bytes`);
  const page = { TextDecoder, TextEncoder, performance };
  runInNewContext(script, page);
  assert.equal(typeof page.opener, 'function');
});

test("its types need none of Node's", () => {
  const flags = ['--strict', '--noEmit', '--module', 'nodenext', '--target', 'es2023', 'app.ts'];
  const { status, stdout } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), flags, { cwd: at(), encoding: 'utf8' });
  assert.deepEqual([status, stdout], [0, '']);
});
