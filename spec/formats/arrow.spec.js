import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { tableFromIPC } from '@uwdata/flechette';
import wkx from 'wkx';
import { query, sql } from '../../dist/lib/index.js';
import { AWKWARD, AWKWARD_TYPES } from '../support/awkward.js';
import { lines, sandbox } from '../support/sandbox.js';

const read = (bytes) => tableFromIPC(bytes, { useBigInt: true, useDecimalInt: true, useBigIntTimestamp: true });

test('another library reads every type, its nulls and the CRS', async () => {
  const at = sandbox({ 'a.csv': AWKWARD });
  const result = query(at('a.csv'), { types: AWKWARD_TYPES, crs: 'EPSG:3857' });
  await result.writeTo(at('a.arrow'));
  assert.ok(readFileSync(at('a.arrow')).equals(await result.arrow()));
  const table = read(await result.arrow());
  const column = (name) => [...table.getChild(name)];
  assert.deepEqual(column('whole'), [-(2n ** 63n), null, 2n ** 53n + 1n]);
  assert.deepEqual(column('real'), [0.1, null, -Infinity]);
  assert.deepEqual(column('flag'), [true, null, false]);
  assert.deepEqual(column('words'), ['ż, "x"', null, '😀']);
  assert.deepEqual(column('day'), [Date.UTC(1969, 11, 31), null, Date.UTC(2026, 0, 31)]);
  assert.deepEqual(column('time'), [-1n, null, 1769817600123456789n]);
  assert.deepEqual(column('money'), [-129n, null, 10n ** 38n - 1n]);
  assert.deepEqual(
    column('blob').map((it) => it && [...it]),
    [[0, 255], null, [1]],
  );
  const wkt = (bytes) => bytes && wkx.Geometry.parse(Buffer.from(bytes)).toWkt();
  assert.deepEqual(column('geometry').map(wkt), ['POINT Z (1 2 3)', null, 'POLYGON EMPTY']);
  const { metadata } = table.schema.fields.at(-1);
  assert.equal(metadata.get('ARROW:extension:name'), 'geoarrow.wkb');
  assert.equal(JSON.parse(metadata.get('ARROW:extension:metadata')).crs.id.code, 3857);
});

test('many rows come in batches and in order, and none leave the columns', async () => {
  const numbers = Array.from({ length: 90_000 }, (_, i) => (i % 7 ? i : null));
  const at = sandbox({
    'a.csv': lines(
      'n,even',
      numbers.map((n, i) => `${n ?? ''},${i % 2 === 0}`),
    ),
  });
  const table = tableFromIPC(await query(at('a.csv'), { threads: 2, splitSize: 200_000 }).arrow());
  assert.ok(table.getChild('n').data.length > 2);
  assert.deepEqual([...table.getChild('n')], numbers);
  assert.ok([...table.getChild('even')].every((even, i) => even === (i % 2 === 0)));
  const empty = read(await sql('SELECT 1 AS a WHERE false').arrow());
  assert.deepEqual([empty.numRows, empty.names], [0, ['a']]);
});
