// What is compared. The first contender of a job is the one that the others' ratios are to.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ROOT } from '../support/sandbox.js';
import { measure } from './measure.js';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
/** Those of a built checkout. */
export const programsOf = (root = ROOT) => ({
  geoshard: (...args) => [process.execPath, join(root, 'dist/cli/main.js'), ...args, '--stats'],
  inNode: (...args) => [process.execPath, join(root, 'spec/bench/in-node.js'), ...args],
});
export const inPython = (...args) => [process.env.PYTHON ?? 'python3', beside('peers.py'), ...args];

export function sizeOf(path) {
  const found = statSync(path);
  return found.isFile() ? found.size : readdirSync(path).reduce((bytes, name) => bytes + sizeOf(join(path, name)), 0);
}

/** `data` and `tenfold` are folders of inputs, and `work` is where everything is written. */
export function jobsOf(data, tenfold, work, root) {
  const { geoshard, inNode } = programsOf(root);
  const csv = (name, folder = data) => join(folder, `${name}.csv`);
  const at = (name) => join(work, name);
  const ours = (command, more) => ({ name: 'geoshard', command, ...more });
  const peer = (name, ...args) => ({ name, peer: name, command: inPython(...args) });
  const writing = (name) => ({
    before: () => rmSync(at(name), { recursive: true, force: true }),
    size: () => sizeOf(at(name)),
  });
  const fewFiles = (command) => ['sh', '-c', 'ulimit -n 256 && exec "$@"', 'sh', ...command];
  const index = (target, flags = [], folder = data) =>
    ours(geoshard('index', csv('tweets', folder), at(target), ...flags), writing(target));
  /** For a contender that reads what another writes, which need not have been run. */
  const after = (name, { command }) => ({ before: () => existsSync(at(name)) || measure(command) });
  const indexed = after('tweets', index('tweets'));
  const joining = (left, right, columns, ...flags) =>
    ours(geoshard('join', left, right, '--columns', columns, '-o', at('pairs.csv'), ...flags));
  const spatialJoin = (left, right, columns) =>
    peer('GeoPandas', 'geopandas_join', csv(left), csv(right), columns, at('pairs.csv'));
  const overPolygons = (shapes) => [
    joining(csv('tweets'), csv(shapes), 'id,name'),
    spatialJoin(shapes, 'tweets', 'id_right,name'),
  ];
  const byThreads = (contender) => [2, 1].map((n) => ({ ...contender(['--threads', `${n}`]), name: `--threads ${n}` }));
  const byPages = (contender) =>
    [[], ['--plain'], ['--compression', 'zstd']].map((flags, i) => ({
      ...contender(`pages-${i}`, flags),
      name: flags.length > 0 ? `\`${flags.join(' ')}\`` : 'default',
    }));
  const byEngine = (contender) => [
    { ...contender([]), name: 'threads' },
    { ...contender(['--engine', 'spark', '--master', 'local[*]']), name: 'Spark, `local[*]`', peer: 'Spark' },
  ];
  const tasks = (count) => (flags) => {
    const size = Math.ceil(sizeOf(csv('cities')) / count);
    return ours(geoshard('query', csv('cities'), '--count', '--split-size', `${size}`, ...flags));
  };
  const bySize = (contender) => [
    { ...contender(data), name: 'usual size' },
    { ...contender(tenfold), name: 'ten times' },
  ];

  const [, ...windows] = readFileSync(csv('windows'), 'utf8').trim().split('\n');
  const rows = () => measure(geoshard('query', csv('tweets'), '--count')).rowsOut;
  const inBlocks = (count) => {
    const { command, ...rest } = index(`blocks-${count}`, ['--block-rows', `${Math.ceil(rows() / 0.9 / count)}`]);
    return { ...rest, command: fewFiles(command) };
  };
  const byBlocks = (...args) =>
    [100, 10000].map((count) => ({
      name: `about ${count.toLocaleString('en-US')} blocks`,
      command: fewFiles(geoshard('query', at(`blocks-${count}`), ...args)),
      ...after(`blocks-${count}`, inBlocks(count)),
    }));
  const crowded = (...flags) =>
    [20_000, 200_000].map((count) => ({
      ...joining(csv(`crowd-${count}`), csv(`crowd-${count}`), 'id', ...flags),
      name: `${count.toLocaleString('en-US')} points`,
      tolerance: Infinity,
    }));
  const grouping = (folder) =>
    ours(geoshard('aggregate', csv('tweets', folder), '--group-by', 'id', '-o', at('pairs.csv')));
  const sorting = (folder) =>
    ours(geoshard('query', csv('tweets', folder), '--order-by', 'content', '-o', at('pairs.csv')));
  const gdalIndex = { ...peer('GDAL', 'gdal_index', csv('tweets'), at('tweets.fgb')), ...writing('tweets.fgb') };
  const program = process.env.PYTHON?.includes('/') ? join(dirname(process.env.PYTHON), 'ogr2ogr') : 'ogr2ogr';
  const ogr2ogr = (target, ...args) => ({
    name: '`ogr2ogr`',
    peer: 'GDAL',
    command: [program, at(target), ...args],
    ...writing(target),
  });
  const opening = ['GEOM_POSSIBLE_NAMES=wkt', 'KEEP_GEOM_COLUMNS=NO', 'AUTODETECT_TYPE=YES'].flatMap((it) => [
    '-oo',
    it,
  ]);
  const gdalPackage = ogr2ogr('gdal.gpkg', csv('buildings'), '-a_srs', 'EPSG:4326', ...opening);
  const postgisIndex = peer('PostGIS', 'postgis_index', csv('tweets'));
  const once = new Set();
  const loading = { ...postgisIndex, before: () => once.add('loaded') };
  const loaded = { before: () => once.has('loaded') || (once.add('loaded') && measure(postgisIndex.command)) };

  return {
    'Index tweets': () => [
      index('tweets'),
      { name: 'DuckDB', command: inNode('duckdb', csv('tweets'), at('duckdb.parquet')), ...writing('duckdb.parquet') },
      loading,
      gdalIndex,
      { ...peer('GeoPandas', 'geopandas_index', csv('tweets'), at('sorted.parquet')), ...writing('sorted.parquet') },
    ],
    'Warm window': () => [
      ours(inNode('windows', at('tweets'), csv('windows')), indexed),
      { ...peer('GDAL', 'gdal_windows', at('tweets.fgb'), csv('windows')), ...after('tweets.fgb', gdalIndex) },
      { ...peer('PostGIS', 'postgis_windows', csv('windows')), ...loaded },
    ],
    'Window, whole process': () => [
      { name: '`node -e 0`', command: [process.execPath, '-e', '0'], brief: true },
      ours(geoshard('query', at('tweets'), '--bbox', windows[0]), indexed),
    ],
    'Tweets × countries': () => overPolygons('countries'),
    'Tweets × counties': () => overPolygons('counties'),
    'Roads × buildings': () => [
      joining(csv('roads'), csv('buildings'), 'id,id_right'),
      spatialJoin('roads', 'buildings', 'id_left,id_right'),
    ],
    'Nearest city': () => [
      joining(csv('tweets'), csv('cities'), 'id,name', '--nearest', '1', '--planar'),
      peer('GeoPandas', 'geopandas_nearest', csv('tweets'), csv('cities'), 'id_left,name', at('pairs.csv')),
    ],
    'Tweets per country': () => [
      ours(inNode('count', at('tweets'), csv('countries')), indexed),
      // A point on the seam between two parts of one country counts in both.
      { ...peer('PostGIS', 'postgis_count', csv('countries')), ...loaded, tolerance: 1e-5 },
    ],
    'CSV to GeoPackage': () => [
      ours(geoshard('convert', csv('buildings'), '--crs', 'EPSG:4326', '-o', at('ours.gpkg')), writing('ours.gpkg')),
      gdalPackage,
    ],
    'GeoPackage to GeoParquet': () => {
      const made = after('gdal.gpkg', gdalPackage);
      const both = (name) => ({ ...writing(name), before: () => [made.before(), writing(name).before()] });
      return [
        { ...ours(geoshard('convert', at('gdal.gpkg'), '-o', at('ours.parquet')), both('ours.parquet')), peer: 'GDAL' },
        { ...ogr2ogr('gdal.parquet', at('gdal.gpkg')), ...both('gdal.parquet') },
      ];
    },
    'The join in SQL': () => [
      { ...joining(csv('tweets'), csv('countries'), 'id,name'), name: '`join`' },
      {
        name: '`sql`',
        command: geoshard(
          'sql',
          `SELECT tweets.id, name FROM "${csv('countries')}" places, "${csv('tweets')}" tweets
            WHERE ST_Intersects(ST_GeomFromText(places.geometry), ST_GeomFromText(tweets.geometry))`,
          '-o',
          at('pairs.csv'),
        ),
      },
    ],
    'Delaunay triangles of tweets': () => [
      ours(
        geoshard('sql', `SELECT ST_NumGeometries(ST_DelaunayTriangles(ST_Collect(geometry))) FROM "${at('tweets')}"`),
        indexed,
      ),
    ],
    'Plot tweets': () => [ours(geoshard('plot', at('tweets'), '-o', at('tweets.png')), indexed)],
    'Map: the slowest tile': () => [
      { name: '`node -e 0`', command: [process.execPath, '-e', '0'], brief: true },
      ours(inNode('descent', at('tweets')), { ...indexed, size: ({ bytesEach }) => bytesEach }),
    ],
    'Map: a tile, among 50 clients': () =>
      [30, 90].map((seconds) => ({
        name: `for ${seconds} s`,
        command: inNode('clients', at('tweets'), csv('windows'), `${seconds}`),
        ...indexed,
      })),
    'Map: 500,000 tweets to zoom 12': () => {
      const few = at('few-tweets.csv');
      measure(['sh', '-c', 'head -n 500001 "$1" > "$2"', 'sh', csv('tweets'), few]);
      return [
        ours(geoshard('tiles', few, '-o', at('ours.pmtiles'), '--max-zoom', '12'), writing('ours.pmtiles')),
        {
          ...peer('GDAL', 'gdal_tiles', few, at('gdal.pmtiles')),
          size: () => existsSync(at('gdal.pmtiles')) && sizeOf(at('gdal.pmtiles')),
        },
      ];
    },
    'Map: all tweets to zoom 12': () => [
      ours(geoshard('tiles', at('tweets'), '-o', at('all.pmtiles'), '--max-zoom', '12'), {
        ...indexed,
        size: () => sizeOf(at('all.pmtiles')),
      }),
    ],
    'Pages: index': () => byPages((name, flags) => index(name, flags)),
    'Pages: warm window': () =>
      byPages((name, flags) => ours(inNode('windows', at(name), csv('windows')), after(name, index(name, flags)))),
    'Delete a city': () => [
      { ...index('tweets'), name: 'index' },
      {
        name: 'delete',
        command: geoshard('delete', at('lessened'), '--bbox', '20.85,52.1,21.27,52.37'),
        before() {
          rmSync(at('lessened'), { recursive: true, force: true });
          cpSync(at('tweets'), at('lessened'), { recursive: true });
        },
        tolerance: Infinity,
      },
    ],
    'A month in a country': () =>
      Object.entries({ 'by place': ['--types', 'seen:timestamp'], 'with `--time`': ['--time', 'seen'] }).map(
        ([name, flags], i) => ({
          name,
          command: geoshard(
            ...['query', at(`timed-${i}`), '--bbox', '-125,24.5,-66.9,49.4', '-o', at('pairs.csv')],
            ...['--where', "seen >= '2024-03-01' AND seen < '2024-04-01'"],
          ),
          ...after(`timed-${i}`, ours(geoshard('index', csv('timed-tweets'), at(`timed-${i}`), ...flags))),
          size: ({ bytesRead }) => bytesRead,
        }),
      ),
    'Group tweets by id': () => [grouping(data)],
    'Sort tweets by content': () => [sorting(data)],
    'Threads: index': () => byThreads((flags) => index('tweets', flags)),
    'Threads: tweets × countries': () =>
      byThreads((flags) => joining(csv('tweets'), csv('countries'), 'id,name', ...flags)),
    'Blocks: index': () =>
      [100, 10000].map((n) => ({ ...inBlocks(n), name: `about ${n.toLocaleString('en-US')} blocks` })),
    'Blocks: window, whole process': () => byBlocks('--bbox', windows[0]).map((it) => ({ ...it, brief: true })),
    'Blocks: scan': () => byBlocks('-o', at('pairs.csv')),
    'One place: nearest other': () => crowded('--nearest', '1', '--exclude-self'),
    'One place: semi join': () => crowded('--how', 'semi'),
    'One place: first match': () => crowded('--first'),
    'Spark: a command': () => byEngine(tasks(1)),
    'Spark: 1,000 tasks': () => byEngine(tasks(1000)),
    'Spark: index tweets': () => byEngine((flags) => index('tweets', flags)),
    ...(tenfold && {
      'Scale: index': () =>
        bySize((folder) => ({ ...index(`scaled-${basename(folder)}`, [], folder), tolerance: Infinity })),
      'Scale: group by id': () => bySize((folder) => ({ ...grouping(folder), tolerance: Infinity })),
      'Scale: sort by content': () => bySize((folder) => ({ ...sorting(folder), tolerance: Infinity })),
      'Scale: partitioned roads × buildings': () =>
        bySize((folder) => ({
          ...joining(csv('roads', folder), csv('buildings', folder), 'id,id_right', '--strategy', 'partitioned'),
          tolerance: Infinity,
        })),
    }),
  };
}
