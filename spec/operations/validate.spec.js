// The numbers are those of the invariants in docs/format.md.

import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import { BlockReader } from '../../dist/lib/dataset/block-reader.js';
import { writeBlock } from '../../dist/lib/dataset/block-writer.js';
import { storedFields } from '../../dist/lib/dataset/manifest.js';
import { encodeStatistics } from '../../dist/lib/dataset/statistics.js';
import { createIndex, deleteRows, query, vacuum, validate } from '../../dist/lib/index.js';
import { scratch } from '../../dist/lib/kernels/workspace.js';
import { Batch } from '../../dist/lib/table/batch.js';
import { quota, STRIDE } from '../support/effort.js';
import { lines, rowsOf, sandbox } from '../support/sandbox.js';

const MANIFEST = '_versions/1.json';
const INLINE = { threads: 1 };

const source = sandbox({
  'points.csv': lines('id,wkt', '10,POINT (1 2)', '11,POINT (3 5)', '12,POINT (7 4)'),
  'timed.csv': lines('day,wkt', '2024-01-31,POINT (1 2)', '2024-02-01,POINT (3 5)'),
  'shapes.csv': lines(
    'id,wkt',
    ['1 1', '1 9', '9 1', '9 9', '2 2', '8 8'].map((point, i) => `${i},POINT (${point})`),
    '6,"LINESTRING (0 0, 10 10)"',
    '7,"LINESTRING (0 10, 10 0)"',
    '8,POINT EMPTY',
    '9,',
  ),
});
await createIndex(source('points.csv'), source('points'), INLINE);
await createIndex(source('timed.csv'), source('timed'), { ...INLINE, time: 'day' });
await createIndex(source('shapes.csv'), source('shapes'), { ...INLINE, partitioner: 'grid', blockRows: 3 });

/** A copy of a dataset, to damage. `entry` is its first block. */
function copyOf(name) {
  const at = sandbox();
  cpSync(source(name), at(), { recursive: true });
  const manifest = JSON.parse(readFileSync(at(MANIFEST)));
  const save = () => {
    for (const file of [MANIFEST, '_manifest.json']) writeFileSync(at(file), JSON.stringify(manifest));
  };
  return { at, manifest, save, entry: manifest.blocks[0] };
}

/** Asserts every finding, each as `[invariant, file]`, and returns their messages. */
async function assertErrors({ at }, ...expected) {
  const { valid, findings } = await validate(at(), INLINE);
  assert.deepEqual(
    findings.map(({ severity, invariant, file }) => [severity, invariant, file]),
    expected.map((finding) => ['error', ...finding]),
  );
  assert.equal(valid, expected.length === 0);
  return findings.map(({ message }) => message).join('\n');
}

/** Changes a block's bytes in place, and keeps its whole-file checksum true. */
function patch({ at, entry, save }, change) {
  const bytes = readFileSync(at(entry.file));
  change(bytes);
  writeFileSync(at(entry.file), bytes);
  entry.crc32 = crc32(bytes);
  save();
}

/** Changes a block's index section, and keeps every checksum true. */
function patchSection(dataset, change) {
  const { index } = dataset.entry;
  patch(dataset, (bytes) => {
    const section = bytes.subarray(index[0], index[0] + index[1]);
    const stated = `${index[2]}]`;
    change(section);
    index[2] = crc32(section.subarray(8));
    section.writeUInt32LE(index[2], 4);
    // The footer spells the checksum in a string of fixed length, so the reserved word is varied until it fits.
    for (let filler = 1; `${index[2]}]`.length !== stated.length; filler++) {
      section.writeUInt32LE(filler, 28);
      index[2] = crc32(section.subarray(8));
      section.writeUInt32LE(index[2], 4);
    }
    bytes.write(`${index[2]}]`, bytes.lastIndexOf(stated));
  });
}

/** Writes a one-page block again, after `change` has had its columns and boxes. It may return the rows to keep. */
async function rewrite({ at, manifest, save }, entry, change) {
  const fields = storedFields(manifest.schema);
  const names = fields.map(({ name }) => name);
  const reader = new BlockReader(at(), entry, manifest.schema, { bytesRead: 0 });
  const { value: page } = await reader.read({ columns: names }).next();
  const columns = Object.fromEntries(names.map((name) => [name, page.column(name)]));
  const boxes = page.boxes.slice();
  const order = Int32Array.from(change(columns, boxes) ?? Array(page.length).keys());
  rmSync(at(entry.file));
  const taken = Object.values(columns).map((column) => column.take(order));
  const takenBoxes = Float64Array.from([...order].flatMap((row) => [...boxes.subarray(row * 4, row * 4 + 4)]));
  // The writer would work out the boxes from the geometries again, so its kernel for that is replaced.
  const space = scratch((own) => own);
  const { run } = space;
  space.run = { ...run, boxesOf: () => space.put(takenBoxes) };
  const writing = writeBlock(at(entry.file), [Batch.of(order.length, fields, taken)], manifest);
  const { statistics, file: _, ...written } = await writing.finally(() => Object.assign(space, { run }));
  Object.assign(entry, written);
  editStatistics({ at, manifest }, (all) => Object.assign(all, { [entry.file]: statistics }));
  save();
}

function editStatistics({ at, manifest }, change) {
  const file = at(manifest.statistics[0]);
  const all = JSON.parse(readFileSync(file, 'utf8').split('\n')[0]);
  change(all);
  writeFileSync(file, encodeStatistics(all));
}

test('sound datasets have no findings, even with a block written again', async () => {
  assert.deepEqual(await validate(source('points'), INLINE), { valid: true, blocks: 1, rows: 3, findings: [] });
  const dataset = copyOf('shapes');
  await rewrite(dataset, dataset.entry, () => undefined);
  await assertErrors(dataset);
});

test('invariant 1: a manifest that is not JSON, lacks a key, or points out of the dataset', async () => {
  const cut = copyOf('points');
  writeFileSync(cut.at(MANIFEST), '{"format": "geosh');
  assert.match(await assertErrors(cut, [1, MANIFEST]), /not JSON/);
  for (const [change, message] of [
    [{ nextRow: undefined }, /"nextRow" is missing/],
    [{ statistics: ['../other.jsonl'] }, /"statistics"/],
    [{ version: 2 }, /says it is version 2/],
  ]) {
    const dataset = copyOf('points');
    Object.assign(dataset.manifest, change);
    dataset.save();
    assert.match(await assertErrors(dataset, [1, MANIFEST]), message);
  }
});

test('invariant 1: unknown keys are ignored, and a newer format is refused', async () => {
  const dataset = copyOf('points');
  dataset.manifest.comment = dataset.entry.comment = 'from a later release';
  dataset.save();
  await assertErrors(dataset);
  dataset.manifest.formatVersion = 3;
  dataset.save();
  await assert.rejects(validate(dataset.at(), INLINE), { kind: 'unsupported', message: /format version 3/ });
});

test('invariant 2: a copy of the manifest that differs is an error, and a missing one a warning', async () => {
  const dataset = copyOf('points');
  writeFileSync(dataset.at('_manifest.json'), JSON.stringify({ ...dataset.manifest, nextRow: 9 }));
  await assertErrors(dataset, [2, '_manifest.json']);
  rmSync(dataset.at('_manifest.json'));
  const { valid, findings } = await validate(dataset.at(), INLINE);
  assert.equal(valid, true);
  assert.deepEqual(
    findings.map(({ severity, invariant }) => [severity, invariant]),
    [['warning', 2]],
  );
});

test('invariant 3: a block that is too long, or missing', async () => {
  const dataset = copyOf('points');
  const { file, bytes } = dataset.entry;
  writeFileSync(dataset.at(file), 'x', { flag: 'a' });
  assert.match(await assertErrors(dataset, [3, file]), new RegExp(`${bytes + 1} bytes`));
  rmSync(dataset.at(file));
  assert.match(await assertErrors(dataset, [3, file]), /missing/);
});

test('invariant 4: a block with another checksum', async () => {
  const dataset = copyOf('points');
  dataset.entry.crc32 = (dataset.entry.crc32 ^ 1) >>> 0;
  dataset.save();
  await assertErrors(dataset, [4, dataset.entry.file]);
});

test("invariant 5: a footer whose columns are not the manifest's", async () => {
  const dataset = copyOf('points');
  dataset.manifest.schema[0].name = 'key';
  dataset.save();
  assert.match(await assertErrors(dataset, [5, dataset.entry.file]), /columns as id .* as key /);
});

test('invariant 6: a damaged index section or page', async () => {
  const [section, page, parts] = [copyOf('points'), copyOf('points'), copyOf('points')];
  const { file, index } = section.entry;
  patch(section, (bytes) => bytes.writeUInt32LE(4, index[0] + 8));
  assert.match(await assertErrors(section, [6, file]), /index section fails its checksum/);
  patch(page, (bytes) => bytes.writeUInt8(bytes[index[0] - 1] ^ 1, index[0] - 1));
  assert.match(await assertErrors(page, [6, file]), /page at byte \d+ fails its checksum/);
  patchSection(parts, (bytes) => bytes.writeUInt32LE(4, 8));
  assert.match(await assertErrors(parts, [6, file]), /do not agree/);
});

test('invariant 7: a geometry that is big-endian, or not WKB', async () => {
  const toBigEndian = (wkb) => {
    wkb[0] = 0;
    wkb.subarray(1, 5).swap32();
    wkb.subarray(5).swap64();
  };
  for (const damage of [toBigEndian, (wkb) => wkb.writeUInt32LE(99, 1)]) {
    const dataset = copyOf('points');
    await rewrite(dataset, dataset.entry, ({ geometry }) => void damage(geometry.cell(0)));
    await assertErrors(dataset, [7, dataset.entry.file]);
  }
});

test('invariant 8: an MBR that is too small, or too large', async () => {
  for (const [xmax, message] of [
    [6, /outside the block's MBR: 1 row, the first with _row 2/],
    [8, /its MBR is 1,2,7,5/],
  ]) {
    const dataset = copyOf('points');
    dataset.entry.mbr[2] = xmax;
    dataset.save();
    assert.match(await assertErrors(dataset, [8, dataset.entry.file]), message);
  }
});

test('invariant 9: a leaf, or the node above it, that does not hold its rows', async () => {
  for (const node of [0, 1]) {
    const dataset = copyOf('points');
    patchSection(dataset, (section) => section.writeFloatLE(6, 32 + 8 + node * 16 + 8));
    await assertErrors(dataset, [9, dataset.entry.file]);
  }
});

test('invariant 10: a bbox that does not cover its geometry', async () => {
  const dataset = copyOf('points');
  // The point at (3 5) lies between the others in x, so the block's MBR and its leaf stay true.
  await rewrite(dataset, dataset.entry, (_, boxes) => {
    const at = boxes.indexOf(3);
    boxes[at] = boxes[at + 2] = 4;
  });
  assert.match(await assertErrors(dataset, [10, dataset.entry.file]), /1 row, the first with _row 1/);
});

test('invariant 11: a row number used twice, or a wrong nextRow', async () => {
  const twice = copyOf('points');
  await rewrite(twice, twice.entry, ({ _row }) => void _row.cell(0).set(_row.cell(1)));
  assert.match(await assertErrors(twice, [11, MANIFEST]), /two rows have _row/);
  const short = copyOf('points');
  short.manifest.nextRow = 2;
  short.save();
  assert.match(await assertErrors(short, [11, MANIFEST]), /_row 2, and nextRow is 2/);
  Object.assign(short.manifest, { nextRow: 4, formatVersion: 1, commit: undefined });
  short.save();
  assert.match(await assertErrors(short, [11, MANIFEST]), /3 rows, and nextRow is 4/);
});

test('invariant 12: a home block in the wrong cell', async () => {
  const dataset = copyOf('shapes');
  const { entry, manifest } = dataset;
  entry.cell = manifest.blocks.find(({ cell }) => cell && `${cell}` !== `${entry.cell}`).cell;
  dataset.save();
  await assertErrors(dataset, [12, entry.file]);
});

test('invariant 13: a replica that is missing, extra or different', async () => {
  for (const [change, message] of [
    [() => [0], /1 replica where 2 should be/],
    [() => [0, 1, 1], /3 replicas where 2 should be/],
    [({ id }) => void id.cell(0).writeUInt8(77), /differ from their rows/],
  ]) {
    const dataset = copyOf('shapes');
    const entry = dataset.manifest.replicas.find(({ rows }) => rows === 2);
    await rewrite(dataset, entry, change);
    assert.match(await assertErrors(dataset, [13, entry.file]), message);
  }
});

test('invariant 13: a cell with no block of replicas', async () => {
  const dataset = copyOf('shapes');
  rmSync(dataset.at(dataset.manifest.replicas.pop().file));
  dataset.save();
  assert.match(await assertErrors(dataset, [13, '_replicas']), /0 replicas where 2 should be/);
});

test('invariant 14: statistics that are wrong, absent or damaged', async () => {
  const dataset = copyOf('points');
  const { file } = dataset.entry;
  const [side] = dataset.manifest.statistics;
  editStatistics(dataset, (all) => Object.assign(all, { [file]: [['10', '11', 0]] }));
  assert.match(await assertErrors(dataset, [14, file]), /not as its statistics say/);
  editStatistics(dataset, (all) => delete all[file]);
  assert.match(await assertErrors(dataset, [14, file]), /no statistics file lists it/);
  writeFileSync(dataset.at(side), '{}\n1\n');
  await assertErrors(dataset, [14, side]);
});

test('invariant 15: leftovers are only a warning', async () => {
  const { at, entry } = copyOf('points');
  cpSync(at(entry.file), at('stray.parquet'));
  cpSync(at(entry.file), at('_staging/half.tmp'));
  const { valid, findings } = await validate(at(), INLINE);
  assert.equal(valid, true);
  assert.deepEqual(
    findings.map(({ severity, invariant, file }) => [severity, invariant, file]),
    [
      ['warning', 15, 'stray.parquet'],
      ['warning', 15, '_staging/half.tmp'],
    ],
  );
  assert.match(findings[0].message, /other Parquet readers/);
  assert.equal(await query(at(), INLINE).count(), 3);
  assert.equal(at.run('validate', '.').status, 0);
});

test("invariants 16 and 17: a block's range of _row, or its period, is not that of its rows", async () => {
  const dataset = copyOf('timed');
  const { entry, save } = dataset;
  Object.assign(entry, { numbers: [1, 1], period: '2024-02-01' });
  save();
  assert.match(
    await assertErrors(dataset, [17, entry.file], [16, entry.file]),
    /outside the block's period.*span 0,0/s,
  );
});

test('invariants 18 and 19: a history that does not add up, and retired files that are damaged or gone', async () => {
  const dataset = copyOf('points');
  const { at, entry, manifest, save } = dataset;
  await deleteRows(at(), { where: 'id = 10' });
  await assertErrors(dataset);
  const [block, statistics] = [entry.file, manifest.statistics[0].split('/')[1]].map((it) => `_retired/${it}.retired`);
  writeFileSync(at(block), readFileSync(at(block)).fill(1, 40, 50));
  rmSync(at(statistics));
  assert.match(
    await assertErrors(dataset, [19, statistics], [19, block]),
    /missing\nversion 1 needs it, and its CRC-32/,
  );
  manifest.commit.added++;
  save();
  await vacuum(at(), { keep: 0 });
  writeFileSync(at(block), '');
  assert.deepEqual(
    (await validate(at())).findings.map(({ severity, invariant, file }) => [severity, invariant, file]),
    [
      ['warning', 18, MANIFEST],
      ['warning', 15, block],
    ],
  );
});

test('every flipped byte is reported, and a scan names the block or gives the right rows', async () => {
  const { at, entry } = copyOf('points');
  const sound = readFileSync(at(entry.file));
  const expected = await rowsOf(query(at(), INLINE));
  assert.equal(expected.length, 3);
  let refused = 0;
  for (let i = 0; i < sound.length; i += STRIDE) {
    writeFileSync(at(entry.file), sound.with(i, sound[i] ^ 0xff), { flag: 'r+' });
    const { valid, findings } = await validate(at(), INLINE);
    assert.equal(valid, false, `byte ${i}`);
    assert.deepEqual([findings[0].invariant, findings[0].file], [4, entry.file], `byte ${i}`);
    const outcome = await rowsOf(query(at(), INLINE)).catch((error) => error);
    if (outcome instanceof Error) {
      assert.equal(outcome.kind, 'corrupt', `byte ${i}: ${outcome.message}`);
      assert.ok(outcome.message.includes(entry.file), `byte ${i}: ${outcome.message}`);
      refused++;
    } else assert.deepEqual(outcome, expected, `byte ${i}`);
  }
  assert.ok(refused > 0 && refused < quota(sound.length));
});

test('the command exits with 0 or 1, and prints its findings as text or JSON', () => {
  const { at, entry } = copyOf('points');
  const sound = at.run('validate', '.', '--json');
  assert.equal(sound.status, 0);
  assert.deepEqual(JSON.parse(sound.stdout), { valid: true, blocks: 1, rows: 3, findings: [] });
  rmSync(at(entry.file));
  const json = at.run('validate', '.', '--json');
  assert.equal(json.status, 1);
  const findings = [{ severity: 'error', invariant: 3, file: entry.file, message: 'it is missing' }];
  assert.deepEqual(JSON.parse(json.stdout), { valid: false, blocks: 1, rows: 3, findings });
  const text = at.run('validate', '.');
  assert.equal(text.status, 1);
  assert.deepEqual(text.lines, [
    `error: ${entry.file}: it is missing [invariant 3]`,
    'Not valid: 3 rows in 1 block; 1 error, 0 warnings.',
  ]);
});
