import assert from 'node:assert/strict';
import { test } from 'node:test';
import { query } from '../../dist/lib/index.js';
import { AWKWARD, AWKWARD_TYPES } from '../support/awkward.js';
import { gdal } from '../support/gdal.js';
import { fixture, sandbox } from '../support/sandbox.js';

const READ = `
import json, sys, warnings, geopandas, pyarrow
warnings.simplefilter("ignore", FutureWarning)
table = pyarrow.ipc.open_file(sys.argv[1]).read_all()
table.validate(full=True)
frames = [geopandas.read_feather(sys.argv[1]), geopandas.GeoDataFrame.from_arrow(table)]
print(json.dumps({
    "types": [str(field.type) for field in table.schema],
    "values": [[str(cell) for cell in column[:3]] for column in table.columns[:-1]],
    "shapes": [[getattr(shape, "wkt", None) for shape in frame.geometry.values[:3]] for frame in frames],
    "systems": [frame.crs and frame.crs.to_string() for frame in frames],
    "rows": table.num_rows,
}))`;

test('pyarrow, GeoPandas and GDAL read our Arrow files', async () => {
  const at = sandbox({ 'a.csv': AWKWARD });
  const read = async (source, options) => {
    await query(source, options).writeTo(at('a.arrow'));
    return JSON.parse(gdal('python', '-c', READ, at('a.arrow')));
  };
  const { types, values, shapes, systems } = await read(at('a.csv'), { types: AWKWARD_TYPES, crs: 'EPSG:2180' });
  const temporal = ['date32[day]', 'timestamp[ns, tz=UTC]'];
  const rest = ['decimal128(38, 2)', 'binary', 'extension<arrow.json>', 'int64', 'binary'];
  assert.deepEqual(types, ['int64', 'double', 'bool', 'string', ...temporal, ...rest]);
  assert.deepEqual(values[0], ['-9223372036854775808', 'None', '9007199254740993']);
  assert.deepEqual(values[5], ['1969-12-31 23:59:59.999999999+00:00', 'None', '2026-01-31 00:00:00.123456789+00:00']);
  assert.deepEqual(values[6], ['-1.29', 'None', `${'9'.repeat(36)}.99`]);
  for (const own of shapes) assert.deepEqual(own.slice(0, 2), ['POINT Z (1 2 3)', null]);
  assert.deepEqual(systems, ['EPSG:2180', 'EPSG:2180']);
  const cities = await read(fixture('cities.csv'), { crs: 'EPSG:4326' });
  assert.deepEqual(
    [cities.rows, cities.systems],
    [await query(fixture('cities.csv')).count(), ['OGC:CRS84', 'EPSG:4326']],
  );
  assert.match(gdal('ogrinfo', '-al', '-fid', '0', at('a.arrow')), /Vienna.*POINT \(16.37208 48.20849\)/s);
});
