import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { createIndex, info, join, query, sql } from '../../dist/lib/index.js';
import { lines, rowsOf, sandbox, textOf } from '../support/sandbox.js';
import { box } from '../support/shapes.js';

const ints = (...values) => Buffer.from(Int32Array.from(values).buffer).swap32();
const SIGNATURE = Buffer.from('fffffedcba9876f0', 'hex');
/** The nodes are not read, so they are noise with line breaks in it. */
const noise = (size) => Buffer.alloc(size, '\n\xff,', 'latin1');

const BLOCKS = {
  '': (rows) => lines(rows),
  '.rtree'(rows) {
    const text = Buffer.from(lines(rows));
    return Buffer.concat([
      SIGNATURE,
      ints(12 + 13 * 36 + text.length, 3, 3, rows.length),
      noise(13 * 36),
      text,
      Buffer.alloc(40),
    ]);
  },
  '.rrstar'(rows) {
    const trees = [rows.slice(0, 1), rows.slice(1)].filter((some) => some.length > 0);
    return Buffer.concat(
      trees.flatMap((some) => {
        const text = Buffer.from(lines(some));
        const footer = text.length + 40;
        return [text, noise(40 + 32), ints(some.length, 0, 1, text.length, footer, footer + 56, footer + 56)];
      }),
    );
  },
};

/** As SpatialHadoop makes it, on cells of 4 by 4. A shape with no width or height is given the least. */
function indexOf(shapes, lineOf, replicates, extension) {
  const cells = new Map();
  for (const [row, shape] of shapes.entries()) {
    const spans = [0, 1].map((axis) => {
      const first = Math.floor((replicates ? shape[axis] : (shape[axis] + shape[axis + 2]) / 2) / 4);
      const last = replicates ? Math.max(first, Math.ceil(shape[axis + 2] / 4) - 1) : first;
      return Array.from({ length: last - first + 1 }, (_, i) => first + i);
    });
    for (const x of spans[0]) for (const y of spans[1]) cells.set(x * 10 + y, [...(cells.get(x * 10 + y) ?? []), row]);
  }
  const files = { 'h/_SUCCESS': '', 'h/_grid.wkt': 'ID\tBoundaries\n' };
  const master = Array.from(cells, ([id, rows]) => {
    const cell = [Math.floor(id / 10) * 4, (id % 10) * 4];
    const sides = [0, 1, 2, 3].map((i) => {
      const side = (i < 2 ? Math.min : Math.max)(...rows.map((row) => shapes[row][i]));
      return !replicates ? side : i < 2 ? Math.max(side, cell[i]) : Math.min(side, cell[i - 2] + 4);
    });
    const name = `part-${id}${extension}`;
    files[`h/${name}`] = BLOCKS[extension](rows.map((row) => lineOf(shapes[row])));
    return `${id},${sides.map((side) => side.toExponential(3).replace('e+', 'E'))},${rows.length},99,${name}`;
  });
  return sandbox({ ...files, 'h/_master.str': lines(master) });
}

const meets = (a, b) => a[0] <= b[2] && a[2] >= b[0] && a[1] <= b[3] && a[3] >= b[1];
const fail = (message) => assert.fail(message);

test('each shape comes once, and equal ones all, from any kind of index and in any window', async () => {
  const kinds = [fc.array(box, { minLength: 1, maxLength: 40 }), fc.boolean(), fc.constantFrom(...Object.keys(BLOCKS))];
  await fc.assert(
    fc.asyncProperty(
      ...kinds,
      fc.array(box, { minLength: 3, maxLength: 3 }),
      async (some, replicates, extension, windows) => {
        const shapes = [...some, some[0]];
        const at = indexOf(shapes, String, replicates, extension);
        const options = { columns: ['c1', 'c2', 'c3', 'c4'], onWarning: fail };
        assert.deepEqual(await rowsOf(query(at('h'), options)), shapes.map(String).sort());
        const numbered = await rowsOf(query(at('h'), { columns: ['_row', ...options.columns] }));
        for (const bbox of windows) {
          const wanted = shapes.filter((shape) => meets(shape, bbox));
          assert.deepEqual(await rowsOf(query(at('h'), { ...options, bbox })), wanted.map(String).sort());
          const found = await rowsOf(query(at('h'), { columns: ['_row', ...options.columns], bbox }));
          assert.deepEqual(
            found,
            numbered.filter((row) => meets(row.split(',').slice(1).map(Number), bbox)),
          );
        }
        const pairs = shapes.flatMap((a) => shapes.filter((b) => meets(a, b))).length;
        assert.equal(await join(at('h'), at('h')).count(), pairs);
      },
    ),
    { seed: Number(process.env.SEED ?? 1), numRuns: 40 },
  );
});

test('a window reads only its own blocks, and those from which shapes come into it', async () => {
  const squares = Array.from({ length: 16 }, (_, i) => [
    (i % 4) * 4 + 2,
    (i >> 2) * 4 + 2,
    (i % 4) * 4 + 5,
    (i >> 2) * 4 + 5,
  ]);
  const at = indexOf(squares, String, true, '.rtree');
  rmSync(at('h/part-11.rtree'));
  const result = query(at('h'), { bbox: [12.5, 12.5, 13, 13] });
  assert.equal(await result.count(), 1);
  assert.deepEqual([result.stats.blocksRead, result.stats.blocksTotal], [2, 25]);
  await assert.rejects(query(at('h')).count(), /part-11.rtree, which its index names, is missing/);
});

test("points, WKT and OpenStreetMap's lines are told or named, and index is the whole migration", async () => {
  const points = [
    [1, 1],
    [4, 4],
    [4, 4],
    [9, 2],
  ].map((point) => [...point, ...point]);
  const wanted = ['POINT (1 1)', 'POINT (4 4)', 'POINT (4 4)', 'POINT (9 2)'];
  for (const [lineOf, options] of [
    [([x, y]) => `${x}.0,${y}.0E0`, {}],
    [([x, y]) => `${x},${y},7`, { shape: 'point' }],
    [([x, y]) => `'POINT (${x} ${y})'`, {}],
    [([x, y]) => `77\tPOINT (${x} ${y})\t[name#"Ż", 6" pipe]`, {}],
    [([x, y]) => `77\t${x}\t${y}\t"tags`, { shape: 'osm_point' }],
    [([x, y]) => `${x},${y}`, { noHeader: true, xy: ['c1', 'c2'] }],
  ]) {
    const at = indexOf(points, lineOf, true, '.rrstar');
    await createIndex(at('h'), at('new'), { ...options, onWarning: fail });
    assert.deepEqual(await rowsOf(query(at('new'), { columns: ['geometry'] })), wanted);
  }
  const at = indexOf(points, ([x, y]) => `${x},${y}`, true, '');
  assert.equal((await info(at('h'))).format, 'spatialhadoop');
  assert.equal(await textOf(sql('SELECT sum(ST_X(geometry)) AS x FROM h', { tables: { h: at('h') } })), 'x\n18\n');
  assert.equal(await query(at('h'), { inputFormat: 'csv', noHeader: true }).count(), 4);
});

test('what is wrong with an index is named', async () => {
  const rows = ['1,1', '2,2'];
  for (const [message, master, name, block] of [
    [/line 1: "nonsense".*--input-format/, 'nonsense', 'a', ''],
    [/line 1: /, '1,0,0,5,5,2,8,../a', 'a', ''],
    [/cannot be told.*--shape/, '1,0,0,5,5,1,8,a', 'a', '1,2,3\n'],
    [/outside the box/, '1,0,0,1,1,2,8,a', 'a', lines(rows)],
    [/damaged or cut short/, '1,0,0,5,5,2,8,a.rtree', 'a.rtree', BLOCKS['.rtree'](rows).subarray(0, 300)],
    [/damaged or cut short/, '1,0,0,5,5,2,8,a.rtree', 'a.rtree', lines(rows)],
    [/damaged or cut short/, '1,0,0,5,5,2,8,a.rrstar', 'a.rrstar', BLOCKS['.rrstar'](rows).subarray(0, -1)],
    [/a, line 2/, '1,0,0,5,5,2,8,a', 'a', lines('POINT (1 1)', 'POINT (1', 'POINT (2 2)')],
    [/has 2 lines, where its index says 3/, '1,0,0,5,5,3,8,a', 'a', lines(rows)],
  ]) {
    const at = sandbox({ 'h/_master.grid': lines(master), [`h/${name}`]: block });
    await assert.rejects(query(at('h'), { onWarning: fail }).count(), message);
  }
});
