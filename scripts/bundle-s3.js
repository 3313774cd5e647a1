import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { writeLicences } from './licences.js';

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
writeLicences(
  join(dirname(client), 'LICENSES'),
  inside.map((file) => join(root, file)),
);
