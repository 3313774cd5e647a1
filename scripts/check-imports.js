// Fails if a source file imports from a layer above its own, if any files import each other in a circle, or if a file
// that must also run in a browser goes around the host to Node.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** From the top down. The base, the host and the kernels are leaves below them all. */
const LAYERS = ['cli/', 'lib/index.ts', 'lib/web.ts'].concat(
  'server node operations tiles sql exec plan match engine formats expr dataset partition spill table geometry storage'
    .split(' ')
    .map((name) => `lib/${name}/`),
);

const MAY_USE_NODE = /^(cli|lib\/(server|node|host))\//;
const NEEDS_NODE = /^lib\/(host\/)?node\//;
/** The packages that also run in a browser. Any other, and every module of Node's, belongs behind the host. */
const PORTABLE =
  /^(@hpcc-js\/wasm-zstd|delaunator|flatbuffers|flatbush|geographiclib-geodesic|geojson|geos-wasm|h3-js|hyparquet(-compressors|-writer)?|libpg-query|picomatch|robust-predicates|saxes)(\/|$)/;
/** A property of the same name does not count, unless it is of `globalThis`. */
const NODE_GLOBALS = /(?<![\w$#]|(?<!\.|globalThis)\.)(Buffer|process|setImmediate|require|NodeJS)(?![\w$]|\??:)/g;

/** A comment, a string, a regular expression (a slash where a value must come), or what may begin a template's text. */
const TOKEN =
  /\/\/.*|\/\*[\s\S]*?\*\/|(['"])(?:\\.|.)*?\1|\/(?<=(?:[(,=:[!&|?{;]|=>|return)\s*\/)(?:\\.|\[(?:\\.|.)*?\]|.)+?\/|[`{}]/;
const TEMPLATE_TEXT = /^(?:\\[\s\S]|[\s\S])*?(`|\$\{)/;

/** What a source imports, and its code without comments and literal text. */
function scan(source) {
  const specifiers = [];
  const braces = [];
  let [code, rest] = ['', source];
  for (let found = TOKEN.exec(rest); found; found = TOKEN.exec(rest)) {
    const [token, quote] = found;
    code += `${rest.slice(0, found.index)} `;
    rest = rest.slice(found.index + token.length);
    if (quote && /\b(from|import\(?)\s*$/.test(code.slice(-40))) {
      specifiers.push(token.slice(1, -1));
      code += ';';
    }
    if (token === '{') braces.push(token);
    if (token === '`' || (token === '}' && braces.pop() === '${')) {
      const [text, end] = TEMPLATE_TEXT.exec(rest);
      rest = rest.slice(text.length);
      if (end === '${') braces.push(end);
    }
  }
  return { specifiers, code: code + rest };
}

function depthOf(file) {
  const depth = LAYERS.findIndex((layer) => file.startsWith(layer));
  if (depth < 0 && !/^lib\/(base|host|kernels)\//.test(file)) throw new Error(`${file} is in no layer`);
  return depth < 0 ? LAYERS.length : depth;
}

const imports = new Map();
const faults = [];
for (const root of ['cli', 'lib']) {
  for (const name of readdirSync(root, { recursive: true }).filter((it) => it.endsWith('.ts'))) {
    const file = join(root, name);
    const { specifiers, code } = scan(readFileSync(file, 'utf8'));
    const targets = specifiers
      .filter((it) => it[0] === '.')
      .map((it) => join(dirname(file), it.replace(/(\.js)?$/, '.ts')));
    imports.set(file, specifiers.includes('#host') ? [...targets, 'lib/host/node/index.ts'] : targets);
    for (const target of targets) if (depthOf(target) < depthOf(file)) faults.push(`${file} imports ${target}`);
    if (MAY_USE_NODE.test(file)) continue;
    const ofNode = new Set([
      ...specifiers.filter((it) => it[0] !== '.' && it !== '#host' && !PORTABLE.test(it)),
      ...targets.filter((it) => NEEDS_NODE.test(it)),
      ...(code.match(NODE_GLOBALS) ?? []),
    ]);
    if (ofNode.size > 0) faults.push(`${file} goes around the host: ${[...ofNode].join(', ')}`);
  }
}

const cleared = new Set();
function findCircles(file, path) {
  if (path.includes(file)) faults.push(`a circle: ${[...path.slice(path.indexOf(file)), file].join(' -> ')}`);
  else if (!cleared.has(file)) for (const target of imports.get(file) ?? []) findCircles(target, [...path, file]);
  cleared.add(file);
}
for (const file of imports.keys()) findCircles(file, []);

console.log(faults.join('\n') || `The imports of ${imports.size} files go one way, and reach Node only by the host.`);
process.exitCode = faults.length > 0 ? 1 : 0;
