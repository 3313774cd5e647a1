// SQL against the answers that PostGIS gave. spec/integration/postgis.spec.js asks it anew.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CHAPTERS } from '../../dist/lib/expr/library/index.js';
import { createIndex } from '../../dist/lib/index.js';
import { someOf } from '../support/effort.js';
import { sandbox } from '../support/sandbox.js';
import { agree, frozen, TABLES } from './answers.js';

test('every function gives what PostGIS gave, for awkward values', () => agree(frozen('functions')));

test('no function that PostGIS has is left out of that', () => {
  const asked = frozen('functions')
    .map(({ query }) => query)
    .join()
    .toLowerCase();
  const { H3: _, "Esri's names for Hive": __, ...shared } = CHAPTERS;
  const missing = Object.values(shared)
    .flat()
    .filter(({ names }) => /^\w/.test(names[0]) && !names.some((name) => asked.includes(`${name.toLowerCase()}(`)));
  assert.deepEqual(
    missing.map(({ names }) => names[0]),
    ['ST_Aggr_Intersection', 'ST_Aggr_ConvexHull', 'ST_ClosestPair', 'ST_FarthestPair', 'ST_Skyline'],
  );
});

test('generated queries give what PostGIS gave', () => agree(someOf(frozen('queries'))));

test('they give the same on datasets of small blocks with replicas, when sorts, groups and joins go through disk', async () => {
  const at = sandbox();
  const tables = {};
  for (const [name, partitioner] of Object.entries({ sites: 'str', roads: 'grid', zones: 'str+' })) {
    await createIndex(TABLES[name], at(name), { partitioner, blockRows: 5 });
    tables[name] = at(name);
  }
  await agree(someOf(someOf(frozen('queries'))), { tables, partBytes: 512, broadcastBytes: 0 });
});
