// Builds the map's page into dist/lib/server/page, with MapLibre and the world's outline inside, so that it needs no network.
import { copyFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { writeLicences } from './licences.js';

const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const [from, to] = ['lib/server/page/', 'dist/lib/server/page/'].map(at);

await build({
  entryPoints: [
    { in: `${from}main.ts`, out: 'map' },
    { in: `${from}map.css`, out: 'map' },
  ],
  outdir: to,
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome116', 'firefox124', 'safari17.4'],
});
copyFileSync(at('node_modules/maplibre-gl/dist/maplibre-gl-worker.mjs'), `${to}worker.js`);
for (const name of ['index.html', 'icon.svg']) copyFileSync(from + name, to + name);
writeLicences(
  `${to}LICENSES`,
  ['maplibre-gl', 'topojson-client', 'world-atlas'].map((name) => at(`node_modules/${name}`)),
);
