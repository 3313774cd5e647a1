// Makes dist/web.js, which is `geoshard/web`: the code that lib/web.ts reaches, with the browser's host, as one module.
//
// Node's modules find each other by URL and load much on demand. A user's bundler would break the first and include all
// of the second, so neither is left for it to see.
import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { transform } from 'esbuild';
import { rollup } from 'rollup';
import { BASE64 } from '../dist/lib/kernels/compiled.js';
import { reworked } from './wasm.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const compiled = (name) => join(root, 'dist/lib', `${name}.js`);
const { imports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

/** Where the first imports the second, it gets lib/host/web/left-out.ts. */
const LEFT_OUT = [
  ['geometry/crs', 'geometry/proj'],
  ['geometry/reproject', 'geometry/proj'],
  ['storage/files', 'base/modules'],
  ['expr/functions', 'expr/aggregates'],
  ['expr/functions', 'expr/library/index'],
].map((pair) => pair.map(compiled).join());

/** The same code without the kernels that it does not name. */
function withFewerKernels(code) {
  const binary = Buffer.from(BASE64, 'base64');
  const words = new Set(code.match(/\w+/g));
  const fewer = reworked(binary, (module) => {
    for (const { name } of WebAssembly.Module.exports(new WebAssembly.Module(binary)))
      if (!words.has(name)) module.removeExport(name);
    module.runPasses(['remove-unused-module-elements']);
  });
  return code.replace(BASE64, fewer);
}

const bundle = await rollup({
  input: compiled('web'),
  // A module of which nothing is used is dropped whole.
  treeshake: { moduleSideEffects: false },
  onwarn(warning) {
    // Those are between modules that import each other on demand.
    if (warning.code !== 'CIRCULAR_DEPENDENCY') throw new Error(warning.message);
  },
  plugins: {
    name: 'web',
    resolveId(id, importer) {
      if (!importer) return null;
      if (id in imports) return join(root, imports[id].browser);
      if (!id.startsWith('.')) return false;
      return LEFT_OUT.includes(`${importer},${resolve(dirname(importer), id)}`) ? compiled('host/web/left-out') : null;
    },
    async renderChunk(code) {
      const found = /import\.meta.*|\bimport\((?!\)).*/.exec(code);
      if (found) throw new Error(`lib/web.ts reaches code that a bundler cannot follow: ${found[0]}`);
      // Short names, so that it is small even where the user's bundler does not minify.
      return (await transform(withFewerKernels(code), { format: 'esm', minifyIdentifiers: true, minifySyntax: true }))
        .code;
    },
  },
});
await bundle.write({ file: join(root, 'dist/web.js'), inlineDynamicImports: true });
