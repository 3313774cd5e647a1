// Puts the part of the AWS SDK that we call inside dist/lib/node/s3/client.js, which alone imports it.
//
// The SDK is some 25 packages that name each other by ranges and are published daily, so no version of it can be
// pinned from outside: users would get a set that we never tested, and that may ask for a newer Node than ours.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const client = join(root, 'dist/lib/node/s3/client.js');

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: [client],
  outfile: client,
  allowOverwrite: true,
  bundle: true,
  metafile: true,
  platform: 'node',
  format: 'esm',
  // Its ES modules, of which the unused can be left out.
  mainFields: ['module', 'main'],
  conditions: ['module'],
  plugins: [
    {
      name: 'our modules stay apart',
      setup: ({ onResolve }) =>
        onResolve({ filter: /^[.#]/ }, ({ importer }) => (importer === client ? { external: true } : null)),
    },
  ],
});

const inside = Object.keys(Object.values(metafile.outputs)[0].inputs);
const packages = new Set(inside.flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
const notices = [...packages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(root, folder, 'package.json')));
  if (license !== 'Apache-2.0') throw new Error(`${name} is under ${license}, whose text would have to be added.`);
  return `${name} ${version}`;
});
const licence = readFileSync(join(root, 'node_modules/@aws-sdk/client-s3/LICENSE'));
writeFileSync(join(dirname(client), 'LICENSES'), `${notices.join('\n')}\n\n${licence}`);
