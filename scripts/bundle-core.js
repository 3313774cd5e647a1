// Joins the compiled modules that runs commonly need into a few files, dist/lib/core*.js.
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
import { writeLicences } from './licences.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const compiled = (name) => join(dist, `${name}.js`);
const nameOf = (file, folder) => relative(folder, file).replaceAll(sep, '/');

/** Each file has these modules and all that they import, except what a file before it has. */
const FILES = {
  'core-host': ['host/node/index'],
  core: ['operations/query', 'formats/dataset', 'formats/text/writer', 'engine/threads'],
  'core-text': ['formats/input-files', 'formats/other-kinds', 'formats/text/delimited'],
  'core-where': ['expr/where/bind', 'expr/comparisons', 'expr/places', 'expr/conversions'],
  'core-exec': ['exec/sort', 'exec/group', 'exec/join/join'],
  'core-parquet': ['formats/parquet/reader', 'formats/parquet/writer', 'dataset/block-writer'],
  'core-index': ['operations/index/create-index'],
  'core-functions': ['expr/library/index'],
  'core-sql': ['sql/statement', 'sql/find-table'],
};
/** Packages of many small modules. What we use of them is joined too. */
const JOINED = /^(hyparquet(-\w+)?|hysnappy|fzstd|delaunator|robust-predicates)(\/|$)/;

const modules = ['lib', 'cli'].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((file) => /(?<!\.d)\.ts$/.test(file) && !/^(kernels.assembly|server.page)/.test(file))
    .map((file) => nameOf(join(root, folder, file), root).slice(0, -'.ts'.length)),
);

const homes = new Map();
const bundle = await rollup({
  input: Object.fromEntries(modules.map((name) => [name, compiled(name)])),
  external: (id, importer) => importer !== undefined && /^[\w@#][^\\]*$/.test(id) && !JOINED.test(id),
  treeshake: { moduleSideEffects: (id) => id.startsWith(dist) },
  // A module of types alone is empty. Any other warning about our own code stops the build.
  onwarn({ code, message, ids }) {
    if (code !== 'EMPTY_BUNDLE' && !ids?.every((id) => !id.startsWith(dist))) throw new Error(message);
  },
  plugins: {
    name: 'core',
    resolveId: (id) => (JOINED.test(id) ? fileURLToPath(import.meta.resolve(id)) : null),
    buildEnd() {
      for (const [home, names] of Object.entries(FILES)) {
        const files = new Set(names.map((name) => compiled(`lib/${name}`)));
        for (const file of files) {
          const { importedIds, isExternal } = this.getModuleInfo(file);
          if (!isExternal && !homes.has(file)) homes.set(file, home);
          for (const id of importedIds) files.add(id);
        }
      }
    },
    // A module keeps its own URL.
    resolveImportMeta: (property, { moduleId }) =>
      property === 'url' && homes.has(moduleId)
        ? `import.meta.url.replace(/[^/]*$/, '${nameOf(moduleId, join(dist, 'lib'))}')`
        : null,
  },
});
const { output } = await bundle.write({
  dir: dist,
  manualChunks: (file) => homes.get(file),
  onlyExplicitManualChunks: true,
  chunkFileNames: 'lib/[name].js',
  hoistTransitiveImports: false,
  minifyInternalExports: false,
});
writeLicences(
  join(dist, 'lib/LICENSES'),
  output.flatMap(({ moduleIds }) => moduleIds),
);
