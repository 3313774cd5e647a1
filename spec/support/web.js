// What the specs of geoshard/web share: a site of datasets, and calls on them with the answers that Node gives.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { append, createIndex, knn, query } from '../../dist/lib/index.js';
import { fixture, lines, packed, ROOT, sandbox } from './sandbox.js';

/** A folder in which the packed package is installed. `bundle(...args)` runs esbuild there, and gives its output. */
export function project(files) {
  const at = sandbox(files);
  mkdirSync(at('node_modules/geoshard'), { recursive: true });
  execFileSync('tar', ['xzf', packed(), '-C', at('node_modules/geoshard'), '--strip-components=1']);
  const { dependencies } = JSON.parse(readFileSync(at('node_modules/geoshard/package.json'), 'utf8'));
  for (const name of Object.keys(dependencies).filter((it) => it !== '@types/node')) {
    mkdirSync(join(at('node_modules'), name, '..'), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), at(`node_modules/${name}`));
  }
  at.bundle = (...args) =>
    execFileSync(join(ROOT, 'node_modules/.bin/esbuild'), args, { cwd: at(), encoding: 'utf8', maxBuffer: 1 << 26 });
  return at;
}

/** Lines all round the globe, some of them long enough to reach several cells. */
function tracks(from, to) {
  const row = (id) => {
    const [x, y] = [((id * 137.508) % 360) - 180, ((id * 61.803) % 160) - 80];
    const name = ['Łódź', '\ufeffmarked', '東京 🗼', ''][id % 4];
    return `${id},${name},"LINESTRING (${x} ${y}, ${Math.min(180, x + (id % 40))} ${y + (id % 7)})"`;
  };
  return lines(
    'id,name,wkt',
    Array.from({ length: to - from }, (_, i) => row(from + i)),
  );
}

/** A grid of 300 by 300 points, whose columns do not compress and so lie far apart in a block. */
function wide() {
  const cell = (i, column) => Math.imul(i + column, 0x9e3779b1 + column * i * 2);
  const row = (i) =>
    [i % 300, Math.floor(i / 300), ...[1, 2, 3, 4, 5, 6, 7, 8].map((column) => cell(i, column))].join();
  return lines(
    'x,y,a,b,c,d,e,f,g,h',
    Array.from({ length: 90_000 }, (_, i) => row(i)),
  );
}

export async function makeSite() {
  const at = sandbox({ 'a.csv': tracks(0, 3000), 'b.csv': tracks(3000, 3500), 'wide.csv': wide() });
  for (const format of ['v1', 'v2']) cpSync(fixture(format), at(format), { recursive: true });
  const quiet = { threads: 1, onWarning() {} };
  for (const partitioner of ['str', 'grid', 'quadtree']) {
    await createIndex(at('a.csv'), at(partitioner), { ...quiet, partitioner, blockRows: 700 });
    await append(at('b.csv'), at(partitioner), quiet);
  }
  // A writer may die before it has replaced the copy of the manifest.
  cpSync(at('str'), at('stale'), { recursive: true });
  cpSync(at('stale/_versions/1.json'), at('stale/_manifest.json'));
  await createIndex(fixture('cities.csv'), at('cities'), quiet);
  await createIndex(at('wide.csv'), at('wide'), { ...quiet, blockSize: '64MB' });
  await createIndex(at('wide.csv'), at('halves'), { ...quiet, partitioner: 'kd', blockRows: 50_000 });

  cpSync(at('cities'), at('damaged'), { recursive: true });
  const [{ file }] = JSON.parse(readFileSync(at('damaged/_manifest.json'), 'utf8')).blocks;
  const bytes = readFileSync(at(`damaged/${file}`));
  bytes[100] ^= 1;
  writeFileSync(at(`damaged/${file}`), bytes);
  return at;
}

const WORLD = [-180, -90, 180, 90];
const each = (datasets, ...calls) => datasets.flatMap((dataset) => calls.map((call) => [dataset, ...call]));

/** Each is a dataset, a method, its options, and perhaps those of `open`. */
export const CALLS = [
  ...each(
    ['v1/types', 'v2/types', 'v2/types-plain', 'v2/types-zstd'],
    ['scan', {}],
    ['scan', { int64: 'string', bbox: WORLD }],
    ['scan', { where: '"integer" > 0 OR "double" < 0 OR "binary" IS NULL', columns: ['_row', 'TEXT'] }],
    ['scan', { where: `"date" >= '1970-01-01' OR instant < '2000-01-01' OR "decimal" = 1.5 OR "boolean"` }],
    ['scan', { where: `json = 1 OR json = TRUE OR json != 'a' OR text LIKE '%a%'` }],
    ['count', {}],
    ['knn', { near: [0, 0], k: 100, planar: true }],
  ),
  ...each(
    ['v1/replicas', 'v2/replicas'],
    ['scan', { bbox: [5, 45, 25, 55] }],
    ['scan', { bbox: [5, 45, 25, 55], limit: 4, columns: ['country'] }],
    ['count', { bbox: [5, 45, 25, 55] }],
    ['knn', { near: [-20, 50], k: 5 }],
  ),
  ...each(
    ['v1/compacted', 'v2/pages'],
    ['scan', { bbox: [0, 6e6, 2e6, 7e6], where: "population > 2e5 AND name NOT IN ('Berlin', 'Köln')" }],
    ['knn', { near: [1e6, 6e6], k: 700 }],
  ),
  ['v2/changed', 'scan', {}],
  ['v2/changed', 'scan', { where: 'id > 1' }, { asOf: 1 }],
  ...each(
    ['str', 'grid', 'quadtree', 'stale'],
    ['scan', { bbox: [-60, -30, 70, 40] }],
    ['scan', { bbox: [160, -50, -150, 50], columns: ['_row', 'geometry'] }],
    ['scan', { where: "id >= 2990 AND name >= 'Ł'", limit: 300 }],
    ['count', { bbox: [160, -50, -150, 50] }],
    ['count', { bbox: [-170, -90, 180, 90], where: 'id < 3200' }],
    ['knn', { near: [179.9, 10], k: 40, where: "name LIKE '東%'" }],
    ['knn', { near: [0, 0], k: 500, distance: '900km', columns: ['distance', 'id'] }],
  ),
  ['wide', 'scan', { bbox: [140, 0, 142, 299] }],
  ['halves', 'scan', { bbox: [145, 145, 155, 155] }],
  ['wide', 'knn', { near: [10.5, 10.5], k: 6, planar: true }],
];

export function answerOfNode(at, [dataset, method, options, opening]) {
  const result = (method === 'knn' ? knn : query)(at(dataset), { ...options, ...opening, threads: 1, onWarning() {} });
  return method === 'count' ? result.count() : result.toArray();
}

/** Its text is also run in a browser. */
export async function answerOfWeb(open, base, [dataset, method, options, opening]) {
  const result = (await open(`${base}/${dataset}`, { ...opening, onWarning() {} }))[method](options);
  return method === 'count' ? result : result.toArray();
}
