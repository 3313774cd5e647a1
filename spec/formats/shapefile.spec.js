// The fixtures are GDAL's, and fixtures/shapefile/make.sh has the values that it was given.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { crc32, deflateRawSync } from 'node:zlib';
import { createIndex, GeoshardError, info, query } from '../../dist/lib/index.js';
import { quota } from '../support/effort.js';
import { fixture, rowsOf, sandbox, textOf } from '../support/sandbox.js';

const PLACES = [
  'Łódź,9223372036854775807,0.125,2024-02-29,true,POINT Z (19.5 51.75 200)',
  '00742,-1800000000000000001,-12.5,1969-12-31,false,POINT Z (21 52 -3.5)',
  ',,,,,',
  'Santiago,7,3,2000-01-01,true,POINT Z (-70 -33 0)',
];

/** Fresh copies of a layer's files, as `a.shp` and so on, or under other names. */
function layer(name, rename = (extension) => `a.${extension}`) {
  const files = readdirSync(fixture('shapefile')).filter((file) => file.startsWith(`${name}.`));
  return Object.fromEntries(files.map((file) => [rename(file.slice(-3)), readFileSync(fixture(`shapefile/${file}`))]));
}

const without = (files, ...names) => Object.fromEntries(Object.entries(files).filter(([it]) => !names.includes(it)));
const overwrite = (bytes, old, text) => bytes.write(text, bytes.indexOf(old), 'latin1');
const shapeAt = (files, record) => files['a.shx'].readUInt32BE(100 + record * 8) * 2 + 8;

async function read(files, options = {}, name = Object.keys(files).find((it) => /\.(shp|zip)$/i.test(it))) {
  const warnings = [];
  const text = await textOf(query(sandbox(files)(name), { ...options, onWarning: (it) => warnings.push(it) }));
  return { rows: text.split('\n').slice(1, -1), warnings: warnings.join('\n') };
}

/** `edit` may falsify the part of a member's header that the zip has twice. */
function zip(files, edit = () => undefined) {
  const [members, directory] = [[], []];
  for (const [name, content] of Object.entries(files)) {
    const packed = deflateRawSync(content);
    const header = Buffer.alloc(26);
    header.writeUInt16LE(8, 4);
    for (const [i, value] of [crc32(content), packed.length, content.length, name.length].entries()) {
      header.writeUInt32LE(value, 10 + i * 4);
    }
    edit(header);
    const place = Buffer.alloc(14);
    place.writeUInt32LE(Buffer.concat(members).length, 10);
    members.push(Buffer.from('PK\x03\x04'), header, Buffer.from(name), packed);
    directory.push(Buffer.from('PK\x01\x02\0\0'), header, place, Buffer.from(name));
  }
  const end = Buffer.from('PK\x05\x06'.padEnd(22, '\0'));
  for (const at of [8, 10]) end.writeUInt16LE(Object.keys(files).length, at);
  end.writeUInt32LE(Buffer.concat(directory).length, 12);
  end.writeUInt32LE(Buffer.concat(members).length, 16);
  return Buffer.concat([...members, ...directory, end]);
}

test('points keep Z, and attributes their types and nulls, however the file is split', async () => {
  for (const splitSize of [undefined, 1, 200]) {
    assert.deepEqual(await read(layer('places'), { splitSize }), { rows: PLACES, warnings: '' });
  }
  const { crs, columns } = await info(fixture('shapefile/places.shp'));
  assert.equal(crs, 'EPSG:4326');
  assert.equal(columns.map(({ type }) => type).join(), 'text,integer,double,date,boolean');
});

test('lines keep Z and M, and "no data" is not a measure', async () => {
  const files = layer('routes');
  const multi = '2,"MULTILINESTRING ZM ((0 0 1 2, 1 1 3 4), (5 5 6 7, 6 6 8 9))"';
  assert.deepEqual((await read(files)).rows, ['1,"LINESTRING ZM (0 0 1 2, 1 1 3 4)"', multi]);
  const [z, m] = [96, 128].map((offset) => shapeAt(files, 0) + offset);
  for (const at of [m, m + 8]) files['a.shp'].writeDoubleLE(-1e39, at);
  assert.deepEqual(await read(files), { rows: ['1,"LINESTRING Z (0 0 1, 1 1 3)"', multi], warnings: '' });
  for (const at of [z, z + 8]) files['a.shp'].writeDoubleLE(Number.NaN, at);
  const { rows, warnings } = await read(files);
  assert.equal(rows[0], '1,"LINESTRING (0 0, 1 1)"');
  assert.match(warnings, /a\.shp, some Z values are not numbers/);
});

test('holes go to their shells, and the .cpg names the encoding', async () => {
  assert.deepEqual((await read(layer('areas'))).rows, [
    'Café €5,"POLYGON ((500000 500000, 500000 500009, 500009 500009, 500000 500000))"',
    'nested,"MULTIPOLYGON (((0 0, 0 9, 9 9, 9 0, 0 0), (1 1, 8 1, 8 8, 1 8, 1 1)), ((2 2, 2 7, 7 7, 7 2, 2 2), (3 3, 4 3, 4 4, 3 3)))"',
  ]);
});

test('--encoding stands in for a .cpg, and overrules one', async () => {
  const files = without(layer('areas'), 'a.cpg');
  files['a.dbf'][29] = 0;
  const name = async (cpg, encoding) =>
    (await read({ ...files, 'a.cpg': cpg }, { encoding, columns: ['name'] })).rows[0];
  await assert.rejects(read(files), /a\.shp, record 1: column "name" is not utf-8 text.*--encoding/);
  assert.equal(await name('UTF-8', 'windows-1252'), 'Café €5');
  for (const cpg of ['1252', 'ANSI 1252\r\n', '88591', 'ISO-8859-1']) assert.equal(await name(cpg), 'Café €5');
  assert.equal(await name('1251'), 'Cafй Ђ5');
  assert.match((await read({ ...layer('places'), 'a.cpg': 'System' })).warnings, /unknown encoding "System"/);
});

test("the language byte stands in for a .cpg, and DOS's and Korea's code pages are known", async () => {
  // The bytes are from iconv.
  for (const [language, cpg, hex, expected] of [
    [0xc9, '', 'cae8e5e2', 'Киев'],
    [0x02, '', '4b946c6e', 'Köln'],
    [0x4e, '', '8c63b9e6', '똠방'],
    [0x57, '', '4bf66c6e', 'Köln'],
    [0x57, '', '4bc3b66c6e', 'Köln'],
    [0xc9, 'OEM 850', '4b946c6e', 'Köln'],
    [0, 'CP949', '8c63b9e6', '똠방'],
    [0, 'EUC-KR', '8c63b9e6', '똠방'],
  ]) {
    const files = { ...layer('places'), 'a.cpg': cpg };
    files['a.dbf'][29] = language;
    overwrite(files['a.dbf'], 'Santiago', Buffer.from(hex, 'hex').toString('latin1').padEnd(8));
    overwrite(files['a.dbf'], 'Łódź', 'Lodz   ');
    assert.equal((await read(files, { columns: ['name'] })).rows[3], expected);
  }
});

test('text files take the same encodings', async () => {
  const csv = (name) => ({ 'a.csv': Buffer.from(`name,x,y\n${name},1,2\n`, 'latin1') });
  assert.deepEqual((await read(csv('K\x94ln'), { encoding: 'CP850' }, 'a.csv')).rows, ['Köln,1,2,POINT (1 2)']);
  await assert.rejects(read(csv('\x8c'), { encoding: 'cp949' }, 'a.csv'), /a\.csv is not cp949 text/);
  await assert.rejects(read(csv('a'), { encoding: 'cp9' }, 'a.csv'), /"cp9" is not an encoding/);
});

test('companions come from a server that gives no lengths, and those that it refuses are named', async (t) => {
  let files = layer('areas');
  const server = createServer(({ url }, response) => {
    const content = files[url.slice(1)];
    response.writeHead(content ? 200 : 403).write(content ?? '');
    response.end();
  }).listen(0, '127.0.0.1');
  t.after(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const remote = async (options) => {
    const warnings = [];
    const url = `http://127.0.0.1:${server.address().port}/a.shp`;
    const text = await textOf(query(url, { ...options, onWarning: (it) => warnings.push(it) }));
    return { rows: text.split('\n').slice(1, -1), warnings: warnings.join('\n') };
  };
  assert.deepEqual(await remote({ toCrs: 'EPSG:4326' }), await read(files, { toCrs: 'EPSG:4326' }));
  files = without(layer('places'), 'a.prj', 'a.cpg', 'a.shx');
  assert.match((await remote()).warnings, /^The server refused .*a\.prj, .*the CRS is not known.*--crs\.$/);
  assert.deepEqual(await remote({ crs: 'EPSG:4326' }), { rows: PLACES, warnings: '' });
  files['a.dbf'][29] = 0xc9;
  assert.match((await remote()).warnings, /refused .*a\.cpg, .*windows-1251 is used/);
  files = without(files, 'a.dbf');
  assert.match((await remote()).warnings, /refused .*a\.dbf, .*no attributes/);
});

test('text that was cut inside a character loses only that', async () => {
  const files = layer('places');
  overwrite(files['a.dbf'], 'Santiago', 'Santiago de\xc5');
  const { rows, warnings } = await read(files, { columns: ['name'] });
  assert.equal(rows[3], 'Santiago de');
  assert.match(warnings, /part of a character/);
  await assert.rejects(read(without(files, 'a.cpg')), /record 4.*--encoding/);
});

test('a projected .prj reprojects, and travels through a dataset', async () => {
  const at = sandbox(layer('areas'));
  await createIndex(at('a.shp'), at('d'));
  for (const source of ['a.shp', 'd']) {
    const [{ geometry }] = await query(at(source), { toCrs: 'EPSG:4326', where: "name != 'nested'" }).toArray();
    const [x, y] = geometry.coordinates[0][0];
    // From gdaltransform.
    assert.ok(Math.hypot(x - 19, y - 52.3659476206342) < 1e-8, `${x} ${y}`);
  }
});

test('deleted records are not rows, and moved ones are found', async () => {
  const files = layer('places');
  files['a.dbf'].write('*', files['a.dbf'].indexOf('00742') - 1);
  const first = Buffer.from(files['a.shp'].subarray(100, shapeAt(files, 1) - 8));
  files['a.shx'].writeUInt32BE(files['a.shp'].length / 2, 100);
  files['a.shp'] = Buffer.concat([files['a.shp'].fill(0xff, 100, 100 + first.length), first]);
  assert.deepEqual((await read(files)).rows, PLACES.toSpliced(1, 1));
  assert.deepEqual((await read(files, { columns: ['_row'], splitSize: 1 })).rows, ['0', '1', '2']);
});

test('a .shx whose sizes count the headers of the records is read', async () => {
  const files = layer('places');
  for (let at = 104; at < files['a.shx'].length; at += 8) files['a.shx'][at + 3] += 4;
  assert.deepEqual((await read(files)).rows, PLACES);
});

test('companions may be in capitals, or missing', async () => {
  const mixed = layer('places', (it) => `a.${it === 'shp' ? it : it.toUpperCase()}`);
  for (const files of [mixed, layer('places', (it) => `A.${it.toUpperCase()}`), without(layer('places'), 'a.shx')]) {
    assert.deepEqual(await read(files, {}, ''), { rows: PLACES, warnings: '' });
  }
  const bare = await read(without(layer('places'), 'a.dbf', 'a.shx'));
  assert.equal(bare.rows[3], 'POINT Z (-70 -33 0)');
  assert.match(bare.warnings, /a\.shp has no \.dbf/);
  await assert.rejects(read({ ...layer('places'), 'a.dbf': layer('routes')['a.dbf'] }), /4 shapes but .* 2 records/);
});

test('an output does not replace a companion', async () => {
  const at = sandbox(layer('places'));
  await assert.rejects(query(at('a.shp')).writeTo(at('a.dbf'), { format: 'csv' }), { kind: 'usage' });
  assert.deepEqual(await rowsOf(query(at('a.shp'))), PLACES.toSorted());
});

test("the header's box prunes a file, unless it was never filled in", async () => {
  const files = layer('places');
  const far = query(sandbox(files)('a.shp'), { bbox: [100, 0, 101, 1] });
  assert.equal(await far.count(), 0);
  assert.equal(far.stats.bytesRead, 0);
  files['a.shp'].fill(0, 36, 68);
  assert.deepEqual((await read(files, { bbox: [20, 51, 22, 53] })).rows, [PLACES[1]]);
  assert.deepEqual((await read(layer('areas'), { bbox: [9, 9, 10, 10], columns: ['name'] })).rows, ['nested']);
});

test('a bad cell or shape is a bad row, whichever columns are asked for', async () => {
  const files = layer('places');
  overwrite(files['a.dbf'], '19691231', '19691331');
  await assert.rejects(read(files, { splitSize: 1 }), /a\.shp, record 2: "19691331" does not fit.*--types day:text/);
  assert.equal((await read(files, { types: { day: 'text' }, columns: ['day'] })).rows[1], '19691331');
  files['a.shp'].writeDoubleLE(Infinity, shapeAt(files, 3) + 4);
  const at = sandbox(files);
  const options = { onError: 'skip', rejects: at('bad.csv'), columns: ['_row', 'name'], onWarning() {} };
  assert.deepEqual(await rowsOf(query(at('a.shp'), options)), ['0,Łódź', '1,']);
  assert.match(readFileSync(at('bad.csv'), 'utf8'), /a\.shp,2,.*\n.*a\.shp,4,.*not finite,Santiago 7/);
});

test('MultiPatch and files that are cut short say so', async () => {
  const files = layer('places');
  const cut = (name) => read({ ...files, [name]: files[name].subarray(0, -20) });
  await assert.rejects(cut('a.shp'), /a\.shp, record 4: the shape ends too early/);
  await assert.rejects(cut('a.dbf'), /a\.dbf is damaged: it ends after 3 records/);
  await assert.rejects(cut('a.shx'), /a\.shx is damaged/);
  files['a.shp'].writeInt32LE(31, 32);
  await assert.rejects(read(files), { kind: 'unsupported', message: /a\.shp holds MultiPatch/ });
});

test('a zip is read through its folders and litter, with every layer that agrees', async () => {
  const [a, b] = [layer('places', (it) => `data/a.${it}`), layer('places', (it) => `data/B.${it.toUpperCase()}`)];
  const litter = { '__MACOSX/data/._a.shp': 'junk', 'data/': '', 'readme.txt': 'hello' };
  assert.deepEqual(await read({ 'a.zip': zip({ ...litter, ...a }) }), { rows: PLACES, warnings: '' });
  assert.deepEqual((await read({ 'a.zip': zip({ ...a, ...b }) })).rows, [...PLACES, ...PLACES]);
  const differing = zip({ ...a, ...layer('routes', (it) => `r.${it}`) });
  await assert.rejects(read({ 'a.zip': differing }), /a\.zip\/r\.shp has the columns "id", but .*data\/a\.shp has/);
  const projected = zip({ ...a, ...b, 'data/B.PRJ': layer('areas')['a.prj'] });
  await assert.rejects(read({ 'a.zip': projected }), /B\.SHP is in .*, but .*a\.shp is in EPSG:4326/);
  await assert.rejects(read({ 'a.zip': zip(litter) }), /holds no \.shp file, only "readme.txt"/);
});

test("a zip's sizes and checksums are checked", async () => {
  const falsified = (value, at) => read({ 'a.zip': zip(layer('places'), (it) => it.writeUInt32LE(value, at)) });
  await assert.rejects(falsified(10, 18), /a\.zip is damaged: "a.shp" does not have the size/);
  await assert.rejects(falsified(10, 10), /a\.zip is damaged: "a.shp" fails its checksum/);
  await assert.rejects(read({ 'a.zip': zip({ ...layer('places'), 'a.prj': Buffer.alloc(2 ** 21) }) }), /limit is 1 MB/);
});

test('damage anywhere gives rows, or an error of ours that names the file', async () => {
  let state = Number(process.env.SEED ?? 1);
  const random = (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
  const sources = [...['places', 'areas', 'routes'].map((it) => layer(it)), without(layer('areas'), 'a.shx')];
  for (const files of [...sources, { 'a.zip': zip(layer('places')) }]) {
    const at = sandbox(files);
    const names = Object.keys(files).filter((it) => /shp|shx|dbf|zip/.test(it));
    for (let trial = 0; trial < quota(150); trial++) {
      const name = names[random(names.length)];
      const bytes = Buffer.from(files[name].subarray(0, trial % 10 ? undefined : 1 + random(files[name].length)));
      for (let left = 1 + random(3); left > 0; left--)
        bytes[random(bytes.length)] = [0, 0x7f, 0xff, random(256)][random(4)];
      writeFileSync(at(name), bytes);
      const options = { onError: trial % 3 ? 'fail' : 'skip', onWarning() {} };
      await textOf(query(at(files['a.zip'] ? 'a.zip' : 'a.shp'), options)).catch((error) => {
        assert.ok(error instanceof GeoshardError && /a\.(shp|shx|dbf|zip)/.test(error.message), error.stack);
      });
      writeFileSync(at(name), files[name]);
    }
  }
});
