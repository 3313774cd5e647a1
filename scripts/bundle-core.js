// Joins the compiled modules that every run needs into one file, dist/lib/core.js.
//
// Node takes about half a millisecond to find and read a module, and does it again on each thread, so a hundred of them
// would be most of a small query. Each leaves a file in its place that passes on its exports, since code travels to
// other threads as a module's path and an export's name (lib/base/modules.ts). The other modules stay as they are.
import { readdirSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { rollup } from 'rollup';
// It needs the modules as the compiler left them.
import './bundle-web.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const compiled = (name) => join(dist, `${name}.js`);
const nameOf = (file, folder) => relative(folder, file).replaceAll(sep, '/');

const CORE = ['lib/operations/query', 'lib/formats/dataset', 'lib/formats/text/writer'];
/** The core imports it as `#host`, so it cannot import the core. */
const HOST = 'lib/host/node/index';

const modules = ['lib', 'cli'].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((file) => /(?<!\.d)\.ts$/.test(file) && !/^(kernels.assembly|server.page)/.test(file))
    .map((file) => nameOf(join(root, folder, file), root).slice(0, -'.ts'.length)),
);

const core = new Set();
const bundle = await rollup({
  input: Object.fromEntries(modules.map((name) => [name, compiled(name)])),
  external: (id, importer) => importer !== undefined && /^[\w@#][^\\]*$/.test(id),
  treeshake: false,
  // A module of types alone is empty. Any other warning stops the build.
  onwarn(warning) {
    if (warning.code !== 'EMPTY_BUNDLE') throw new Error(warning.message);
  },
  plugins: {
    name: 'core',
    buildEnd() {
      const withImports = (names) => {
        const files = new Set(names.map(compiled));
        for (const file of files) for (const id of this.getModuleInfo(file).importedIds) files.add(id);
        return files;
      };
      const host = withImports([HOST]);
      for (const file of withImports(CORE)) if (file.startsWith(dist) && !host.has(file)) core.add(file);
    },
    // A module keeps its own URL.
    resolveImportMeta: (property, { moduleId }) =>
      property === 'url' && core.has(moduleId)
        ? `import.meta.url.replace(/core\\.js$/, '${nameOf(moduleId, join(dist, 'lib'))}')`
        : null,
  },
});
await bundle.write({
  dir: dist,
  manualChunks: (file) => (core.has(file) ? 'core' : null),
  onlyExplicitManualChunks: true,
  chunkFileNames: 'lib/[name].js',
  hoistTransitiveImports: false,
  minifyInternalExports: false,
});
