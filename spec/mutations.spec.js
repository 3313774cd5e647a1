// Damaged input gives a result or one of our errors. Formats with a spec of their own are mutated there.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import wkx from 'wkx';
import { append, createIndex, GeoshardError, info, query, validate } from '../dist/lib/index.js';
import { someOf } from './support/effort.js';
import { mutations, survives } from './support/mutations.js';
import { lines, sandbox, textOf } from './support/sandbox.js';

const SHAPES = [
  'POINT Z (1 2 3)',
  'LINESTRING (0 0, 5.5 -1e1, 9 9)',
  'MULTIPOLYGON (((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 2 1, 2 2, 1 1)), ((6 6, 7 6, 7 7, 6 6)))',
  'GEOMETRYCOLLECTION (MULTIPOINT (1 1, 2 2), POLYGON EMPTY, GEOMETRYCOLLECTION (POINT (3 3)))',
];
const CSV = lines(
  'id,flag,note,wkt',
  SHAPES.map((wkt, i) => `${i},${i % 2 ? 'true' : ''},"é ""${i}""\n,","${wkt}"`),
);
const options = { onWarning() {} };

async function readAll(source) {
  await textOf(query(source, options));
  await query(source, { ...options, bbox: [0, 0, 3, 3] }).toArray();
}

const readAs = (at, name, spell) => (bytes) => {
  writeFileSync(at(name), spell(bytes));
  return readAll(at(name));
};

test('WKT', async () => {
  const read = readAs(sandbox(), 'a.tsv', (bytes) =>
    Buffer.concat([Buffer.from('id\twkt\n0\tPOINT(0 0)\n1\t'), bytes]),
  );
  for (const wkt of SHAPES) await survives(mutations(Buffer.from(wkt), 150), read);
});

test('WKB', async () => {
  const read = readAs(sandbox(), 'a.csv', (bytes) => lines('id,wkb', '0,POINT(0 0)', `1,${bytes.toString('hex')}`));
  for (const wkt of SHAPES) await survives(mutations(wkx.Geometry.parse(wkt.replace('e1', '0')).toWkb(), 150), read);
});

test('CSV', async () => {
  const read = readAs(sandbox(), 'a.csv', (bytes) => bytes);
  for (const text of [CSV, lines('title', 'n;lat;lon', '1,5;52,2;21', '"a;b";-3;4,25')]) {
    await survives(mutations(Buffer.from(text), 300), read);
  }
});

async function dataset(indexOptions) {
  const at = sandbox({ 'a.csv': CSV });
  await createIndex(at('a.csv'), at('d'), indexOptions);
  const manifest = JSON.parse(readFileSync(at('d/_manifest.json')));
  const setManifest = (text) => {
    for (const file of ['_manifest.json', '_versions/1.json']) writeFileSync(at(`d/${file}`), text);
  };
  const useAll = async () => {
    const uses = [() => validate(at('d')), () => info(at('d')), () => query(at('d'), { where: 'id > 1' }).count()];
    for (const use of uses) await use().catch((error) => assert.ok(error instanceof GeoshardError, error.stack));
    await readAll(at('d'));
  };
  return { at, manifest, setManifest, useAll };
}

test('manifests, byte by byte and value by value', async () => {
  const { at, manifest, setManifest, useAll } = await dataset({ partitioner: 'kd', blockRows: 2 });
  const read = (bytes) => {
    setManifest(bytes);
    return useAll();
  };
  await survives(mutations(Buffer.from(JSON.stringify(manifest)), 200), read);
  function* withEachValueChanged(node) {
    for (const [key, value] of Object.entries(node)) {
      for (node[key] of [null, -1, 2 ** 40, 'x', [], {}]) yield Buffer.from(JSON.stringify(manifest));
      node[key] = value;
      if (value && typeof value === 'object' && !(key > 0)) yield* withEachValueChanged(value);
    }
  }
  await survives(someOf([...withEachValueChanged(manifest)]), async (bytes) => {
    await read(bytes);
    await append(at('a.csv'), at('d'), { signal: AbortSignal.abort(), ...options }).catch((error) => {
      if (error.name !== 'AbortError') throw error;
    });
  });
});

test('blocks', async () => {
  const { at, manifest, useAll } = await dataset();
  const file = at(`d/${manifest.blocks[0].file}`);
  await survives(mutations(readFileSync(file), 300), (bytes) => {
    writeFileSync(file, bytes);
    return useAll();
  });
});

test('blocks whose checksums have been made to agree with the damage', async () => {
  const { at, manifest, setManifest, useAll } = await dataset();
  const [entry] = manifest.blocks;
  const [offset, size] = entry.index;
  const original = readFileSync(at(`d/${entry.file}`));
  await survives(mutations(original.subarray(0, offset + size), 1200, { sameSize: true }), (head) => {
    const bytes = Buffer.concat([head, original.subarray(head.length)]);
    for (let span = offset + size - 12 * (manifest.schema.length + 6); span < offset + size; span += 12) {
      const start = bytes.readUInt32LE(span);
      bytes.writeUInt32LE(crc32(bytes.subarray(start, start + bytes.readUInt32LE(span + 4))), span + 8);
    }
    entry.index[2] = crc32(bytes.subarray(offset + 8, offset + size));
    bytes.writeUInt32LE(entry.index[2], offset + 4);
    writeFileSync(at(`d/${entry.file}`), bytes);
    setManifest(JSON.stringify(manifest));
    return useAll();
  });
});
