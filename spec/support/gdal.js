// GDAL, with its Parquet driver, and the Python that comes with it, which has pyarrow and GeoPandas.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { query } from '../../dist/lib/index.js';
import { conda } from './conda.js';
import { rowsOf, sandbox } from './sandbox.js';

const { prefix, env } = await conda('gdal', ['gdal', 'libgdal-arrow-parquet', 'pyarrow', 'geopandas-base', 'pyproj']);
const data = {
  GDAL_DATA: join(prefix, 'share/gdal'),
  GDAL_DRIVER_PATH: join(prefix, 'lib/gdalplugins'),
  PROJ_DATA: join(prefix, 'share/proj'),
  PROJ_NETWORK: 'OFF',
};

/** Runs `ogr2ogr`, `ogrinfo`, `gdaltransform` or `python`, and gives its standard output. */
export function gdal(program, ...args) {
  const extra = typeof args.at(-1) === 'object' ? args.pop() : {};
  const options = { encoding: 'utf8', maxBuffer: 1 << 28, env: { ...env, ...data }, ...extra };
  return execFileSync(join(prefix, 'bin', program), args, options);
}

// By way of Arrow, GDAL 3.13 garbles the rows before a null geometry, in its own files too.
export const ogr2ogr = (...args) => gdal('ogr2ogr', '--config', 'OGR2OGR_USE_ARROW_API', 'NO', ...args);
const CSV_OUT = ['-f', 'CSV', '/vsistdout/', '-lco', 'GEOMETRY=AS_WKT', '-lco', 'STRING_QUOTING=IF_NEEDED'];
export const asCsv = (file, ...args) => ogr2ogr(...CSV_OUT, file, ...args);

/** The rows of GDAL's CSV of a file, in our spelling. */
export function seenByGdal(file, args = [], columns) {
  return rowsOf(
    query(sandbox({ 'a.csv': asCsv(file, ...args).replace(/^geometry,/, 'WKT,') })('a.csv'), {
      geometryColumn: 'WKT',
      columns,
    }),
  );
}

const SHAPES = [
  'POINT (1 2)',
  'LINESTRING (0 0, 1 1)',
  'POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 6 1, 6 2, 5 1))',
  'MULTIPOINT ((1 2), (3 4))',
  'MULTILINESTRING ((0 0, 1 1))',
  'MULTILINESTRING ((0 0, 1 1), (2 2, 3 3, 4 5))',
  'MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((2 2, 3 2, 3 3, 2 2)))',
  'GEOMETRYCOLLECTION (POINT (1 2), GEOMETRYCOLLECTION (LINESTRING (0 0, 1 1)))',
];

/** Every type of geometry as WKT, by the ordinates that it has beyond x and y. */
export const EVERY_SHAPE = Object.fromEntries(
  Object.entries({ '': '', Z: ' 7', M: ' 8', ZM: ' 7 8' }).map(([dims, more]) => [
    dims,
    SHAPES.map((it) => it.replace(/[A-Z]+/g, `$& ${dims}`).replace(/\d \d/g, `$&${more}`)),
  ]),
);
