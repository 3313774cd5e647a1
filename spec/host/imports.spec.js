import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { sandbox } from '../support/sandbox.js';

const SCRIPT = fileURLToPath(new URL('../../scripts/check-imports.js', import.meta.url));

function faultsOf(files) {
  const cwd = sandbox({ 'cli/main.ts': 'process.exit();', ...files })();
  const { status, stdout, stderr } = spawnSync(process.execPath, [SCRIPT], { cwd, encoding: 'utf8' });
  assert.equal(stderr, '');
  return status === 0 ? [] : stdout.trim().split('\n').sort();
}

test('every way around the host is found', () => {
  const cases = [
    ["import { join } from 'node:path';", 'node:path'],
    ["import 'fs';", 'fs'],
    ["export type { Entry } from 'yauzl';", 'yauzl'],
    ["const os = await import('node:os');", 'node:os'],
    ["import { cores } from '../host/node/cores.js';", 'lib/host/node/cores.ts'],
    ['let bytes: Buffer;', 'Buffer'],
    ["const bytes = [...Buffer.from('a')];", 'Buffer'],
    [`const text = \`a \${{ b: 1 }.b} \${\`\${process.pid}\`}\`;`, 'process'],
    ["const url = 'http://a' + globalThis.process.pid;", 'process'],
    ["const quote = /['`/]/.test(require('a'));", 'require'],
    ['const turn = a / new Promise(setImmediate) / 2;', 'setImmediate'],
  ];
  const files = cases.map(([source], i) => [`lib/plan/${i}.ts`, source]);
  const expected = cases.map(([, what], i) => `lib/plan/${i}.ts goes around the host: ${what}`);
  assert.deepEqual(faultsOf(Object.fromEntries(files)), expected.sort());
});

test('mere words, portable packages and the folders that belong to Node pass', () => {
  const words = [
    "import { host } from '#host';",
    "import Flatbush from 'flatbush';",
    "// import fs from 'node:fs';",
    '/** A Buffer, as in\n * process.env. */',
    "interface Scan { node: 'scan'; process?: ArrayBuffer }",
    `const texts = ['node:', "require", \`a Buffer \${job.process} process\`, /process/, asBuffer];`,
  ];
  const ofNode = "import 'node:fs'; Buffer.alloc(1);";
  assert.deepEqual(
    faultsOf({ 'lib/plan/a.ts': words.join('\n'), 'lib/node/a.ts': ofNode, 'lib/host/node/a.ts': ofNode }),
    [],
  );
});

test('an import from a higher layer, and a circle through the host, are found', () => {
  const files = {
    'lib/exec/a.ts': "import '../sql/a.js';",
    'lib/sql/a.ts': "import '../operations/a.js';",
    'lib/base/bytes.ts': "import { host } from '#host';",
    'lib/host/node/index.ts': "import '../../base/bytes.js';",
  };
  assert.deepEqual(faultsOf(files), [
    'a circle: lib/base/bytes.ts -> lib/host/node/index.ts -> lib/base/bytes.ts',
    'lib/exec/a.ts imports lib/sql/a.ts',
    'lib/sql/a.ts imports lib/operations/a.ts',
  ]);
});
