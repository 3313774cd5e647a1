import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { PNG } from 'pngjs';
import { aggregate, createIndex, plot } from '../../dist/lib/index.js';
import { legible } from '../../dist/lib/operations/plot/canvas.js';
import { seeded } from '../support/mutations.js';
import { fixture, lines, sandbox } from '../support/sandbox.js';

/** Draws the square from 0,0 to 800,800 at a pixel for each unit, and gives the brightness at a place. */
async function drawn(wkts, options) {
  const at = sandbox({ 'a.wkt': lines(wkts) });
  await plot(at('a.wkt'), at('a.png'), { bbox: [0, 0, 800, 800], width: 800, ...options });
  const { data } = PNG.sync.read(readFileSync(at('a.png')));
  return (x, y) =>
    data
      .subarray(((799 - y) * 800 + x) * 4)
      .subarray(0, 3)
      .reduce((sum, part) => sum + part);
}

test('points are lighter where they are denser, on a log scale', async () => {
  const heap = (x, count) => Array(count).fill(`POINT (${x}.5 300.5)`);
  const light = await drawn([...heap(100, 1), ...heap(200, 10), ...heap(300, 100)]);
  const squared = await drawn([...heap(100, 1), ...heap(200, 100), ...heap(300, 10_000)], {
    splitSize: 9000,
    threads: 2,
  });
  assert.ok(
    light(400, 300) < light(100, 300) && light(100, 300) < light(200, 300) && light(200, 300) < light(300, 300),
  );
  assert.deepEqual(
    [100, 200, 300].map((x) => squared(x, 300)),
    [100, 200, 300].map((x) => light(x, 300)),
  );
});

test('outlines are drawn and not filled, and clipped however far they reach', async () => {
  const light = await drawn([
    'POLYGON ((100.5 100.5, 200.5 100.5, 200.5 200.5, 100.5 100.5))',
    'LINESTRING (-1e9 500.5, 1e9 500.5)',
    'LINESTRING (-5 900, 900 900)',
  ]);
  const paper = light(700, 700);
  for (const place of [
    [150, 100],
    [200, 150],
    [150, 150],
    [0, 500],
    [799, 500],
  ])
    assert.ok(light(...place) > paper, `${place}`);
  for (const place of [
    [180, 120],
    [400, 501],
    [400, 799],
  ])
    assert.equal(light(...place), paper);
});

test("--blocks adds the blocks' MBRs", async () => {
  const corners = ['POINT (100.5 100.5)', 'POINT (300.5 400.5)'];
  const [plain, boxed] = [await drawn(corners), await drawn(corners, { blocks: true })];
  assert.ok(boxed(200, 400) > plain(200, 400) && boxed(100, 250) > plain(100, 250));
  assert.equal(boxed(200, 250), plain(200, 250));
});

test('a dataset gives the picture that its file gives, from only the blocks in view', async () => {
  const at = sandbox();
  await createIndex(fixture('countries.csv'), at('d'), { partitioner: 'grid', blockRows: 4 });
  const options = { bbox: [-10, 36, 0, 44], width: 800 };
  const { blocksPruned } = await plot(at('d'), at('d.png'), options);
  await plot(fixture('countries.csv'), at('raw.png'), options);
  assert.ok(blocksPruned > 0 && readFileSync(at('d.png')).equals(readFileSync(at('raw.png'))));
});

test('one point, no points and a wrong path are all handled', () => {
  const at = sandbox({ 'one.csv': lines('x,y', '5,5'), 'none.csv': lines('x,y') });
  assert.equal(at.run('plot', 'one.csv', '-o', 'one.png').status, 0);
  assert.match(at.run('plot', 'none.csv', '-o', 'none.png').stderr, /picture is blank/);
  assert.match(at.run('plot', 'one.csv', '-o', 'one.csv').stderr, /is an input/);
});

const [PAPER, LOW, MIDDLE, HIGH, MISSING] = ['0c0e18', '414487', '22a884', 'fde725', '474a50'];
const square = (from, to) => `(${from} ${from}, ${to} ${from}, ${to} ${to}, ${from} ${to}, ${from} ${from})`;
const csvOf = (rows) => lines('v,wkt', ...rows.map(([value, wkt]) => `${value},"${wkt}"`));

/** As `drawn`, for values with their shapes. It gives the colour at a place, and has those of the `legend`. */
async function coloured(rows, options) {
  const at = sandbox({ 'a.csv': csvOf(rows) });
  await plot(at('a.csv'), at('a.png'), { bbox: [0, 0, 800, 800], width: 800, colorBy: 'v', ...options });
  const { data } = PNG.sync.read(readFileSync(at('a.png')));
  const hexAt = (pixel) => data.toString('hex', pixel * 4, pixel * 4 + 3);
  const legend = new Set(Array.from({ length: data.length / 4 - 800 * 800 }, (_, i) => hexAt(800 * 800 + i)));
  return Object.assign((x, y) => hexAt((799 - y) * 800 + x), { legend });
}

test('colorBy fills the pixels that are in a polygon, and not in its holes or beyond it', async () => {
  const random = seeded();
  const star = (x, y, least, most) => {
    const ring = Array.from({ length: 24 }, (_, i) => {
      const [radius, angle] = [least + random(most - least), (i * Math.PI) / 12];
      return [x + radius * Math.cos(angle), y + radius * Math.sin(angle)];
    });
    return [...ring, ring[0]];
  };
  // The first two reach out of the picture, and the last is an island in a hole.
  const shapes = [
    [LOW, [star(100, 120, 110, 260), star(100, 120, 30, 90)]],
    [HIGH, [star(620, 600, 200, 380), star(620, 600, 110, 180)]],
    [MIDDLE, [star(620, 600, 20, 90)]],
  ];
  const wktOf = (rings) => `POLYGON (${rings.map((ring) => `(${ring.map((it) => it.join(' '))})`)})`;
  const colourAt = await coloured(shapes.map(([, rings], i) => [[1, 3, 2][i], wktOf(rings)]));
  const edgesOf = (rings) => rings.flatMap((ring) => ring.slice(1).map((to, i) => [...ring[i], ...to]));
  const outlines = shapes.map(([colour, rings]) => [colour, edgesOf(rings)]);
  const seen = new Set();
  for (let i = 0; i < 40_000; i++) {
    const [x, y] = [random(800) + 0.5, random(800) + 0.5];
    const isNear = ([ax, ay, bx, by]) => {
      const along = ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2);
      const t = Math.max(0, Math.min(1, along));
      return Math.hypot(ax + t * (bx - ax) - x, ay + t * (by - ay) - y) < 0.75;
    };
    if (outlines.some(([, edges]) => edges.some(isNear))) continue;
    const crosses = ([ax, ay, bx, by]) => ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay);
    const expected = outlines.find(([, edges]) => edges.filter(crosses).length % 2 === 1)?.[0] ?? PAPER;
    assert.equal(colourAt(x - 0.5, y - 0.5), expected, `${x} ${y}`);
    seen.add(expected);
  }
  assert.equal(seen.size, 4);
});

test('points lie on lines, those on polygons, and small polygons on large ones, in any order', async () => {
  const rows = [
    [3, `POLYGON (${square(-1e9, 1e9)})`],
    [1, `MULTIPOLYGON ((${square(100.2, 300.2)}), (${square(250, 400)}), (${square(700, 702)}))`],
    ['', 'LINESTRING Z (0 200.25 1, 800 200.25 1)'],
    [2, `GEOMETRYCOLLECTION (POLYGON (${square(500, 600)}), POINT (150 200))`],
  ];
  for (const colourAt of [await coloured(rows), await coloured(rows.toReversed())]) {
    const places = [50, 120, 200, 275, 550, 701].map((it) => colourAt(it, it));
    assert.deepEqual([...places, colourAt(150, 200)], [HIGH, LOW, MISSING, LOW, MIDDLE, LOW, MIDDLE]);
    assert.ok(colourAt(100, 150) < LOW, 'a border is darker than what it holds');
    for (const colour of [LOW, MIDDLE, HIGH, MISSING]) assert.ok(colourAt.legend.has(colour));
  }
});

test('a constant column has one colour, a null one is grey, and only what shows is in the legend', async () => {
  const shape = `POLYGON (${square(100, 200)})`;
  const constant = await coloured([
    [5, shape],
    [9, 'POINT (900 900)'],
    ['', 'POINT (900 900)'],
  ]);
  assert.equal(constant(150, 150), MIDDLE);
  assert.deepEqual(
    [LOW, MIDDLE, HIGH, MISSING].filter((it) => constant.legend.has(it)),
    [MIDDLE],
  );
  assert.equal((await coloured([['', shape]], { types: { v: 'double' } }))(150, 150), MISSING);
  assert.equal((await coloured([['', shape]]))(150, 150), MISSING);
});

test('the ten commonest texts have a colour each, and the rest share one', async () => {
  const places = Array.from({ length: 12 }, (_, i) => 50 + i * 50);
  const colourAt = await coloured(places.flatMap((x, i) => Array(12 - i).fill([`k${i}`, `POINT (${x} 50)`])));
  const colours = places.map((x) => colourAt(x, 50));
  assert.deepEqual([new Set(colours).size, colours[10]], [11, colours[11]]);
  assert.ok(colours.every((colour) => colourAt.legend.has(colour)));
});

test('a coloured picture does not depend on threads, splits or blocks', async () => {
  const random = seeded();
  const rows = Array.from({ length: 3000 }, (_, i) => {
    const [x, y] = [random(300), random(300)];
    const path = `${x} ${y}, ${x + 30} ${y}, ${x} ${y + 30}`;
    return [random(1000), [`POINT (${x} ${y})`, `LINESTRING (${path})`, `POLYGON ((${path}, ${x} ${y}))`][i % 3]];
  });
  const at = sandbox({ 'a.csv': csvOf(rows) });
  await createIndex(at('a.csv'), at('d'), { partitioner: 'grid', blockRows: 300 });
  const pictureOf = async (source, options) => {
    await plot(at(source), at('a.png'), { colorBy: 'v', width: 800, ...options });
    return readFileSync(at('a.png'));
  };
  const alone = await pictureOf('a.csv', { threads: 1 });
  assert.ok(alone.equals(await pictureOf('a.csv', { threads: 2, splitSize: 20_000 })));
  assert.ok(alone.equals(await pictureOf('d', { threads: 2 })));
});

test('the result of an aggregate is drawn as its file is', async () => {
  const at = sandbox();
  const counts = () => aggregate(fixture('cities.csv'), { by: fixture('countries.csv') });
  await counts().writeTo(at('a.parquet'));
  await plot(counts(), at('result.png'), { colorBy: 'count', width: 800 });
  assert.equal(at.run('plot', 'a.parquet', '--color-by', 'count', '--width', '800', '-o', 'file.png').status, 0);
  assert.ok(readFileSync(at('result.png')).equals(readFileSync(at('file.png'))));
});

test('--color-by takes an empty source, and refuses a wrong column', () => {
  const at = sandbox({ 'none.csv': lines('x,y,v') });
  const run = (name) => at.run('plot', 'none.csv', '--color-by', name, '-o', 'a.png');
  assert.match(run('v').stderr, /picture is blank.*Wrote/s);
  assert.match(run('w').stderr, /There is no column "w"/);
  assert.match(run('geometry').stderr, /is a geometry/);
});

test('a legend spells any text in the letters that it has', () => {
  assert.deepEqual(['Łódź', 'Straße\n№ 5', 'Жуков', 'Αθήνα', '東京', '한😀'].map(legible), [
    'Lodz',
    'Strasse No 5',
    'Zhukov',
    'Athina',
    '<6771><4EAC>',
    '<D55C><1F600>',
  ]);
});
