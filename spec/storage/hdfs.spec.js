// WebHDFS, on a server of the tests' own. What every storage must do is tried on it in the integration suite.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { beforeEach, test } from 'node:test';
import { append, createIndex, query, validate } from '../../dist/lib/index.js';
import { storageOf } from '../../dist/lib/storage/files.js';
import { STRIDE } from '../support/effort.js';
import { sendException, startHdfs } from '../support/hdfs.js';
import { fixture, lines, rowsOf, sandbox } from '../support/sandbox.js';
import { freePorts } from '../support/servers.js';

const hdfs = await startHdfs();
const { at, url } = hdfs;
const storage = storageOf(url);
const CITIES = fixture('cities.csv');
const MB = 2 ** 20;
beforeEach(() => {
  for (const name of readdirSync(at())) rmSync(at(name), { recursive: true });
  Object.assign(hdfs, { calls: [], token: undefined, habit: undefined });
  delete process.env.HADOOP_USER_NAME;
  delete process.env.HADOOP_DELEGATION_TOKEN;
  cpSync(CITIES, at('cities.csv'));
});

test('ranges are cut short where a file ends', async () => {
  await storage.write(`${url}/a b+%41#é`, [Buffer.from('0123456789')]);
  assert.equal(readFileSync(at('a b+%41#é'), 'utf8'), '0123456789');
  const ranges = [
    [0, 3],
    [8, 20],
    [10, 12],
    [50, 60],
    [4, 4],
  ];
  assert.deepEqual((await storage.read(`${url}//./a b+%41#é`, ranges)).map(String), ['012', '89', '', '', '']);
  await assert.rejects(storage.read(`${url}/absent`, [[0, 1]]), { code: 'ENOENT' });
});

test('a listing comes in pages, or whole from an old namenode', async () => {
  mkdirSync(at('parts'));
  for (let id = 0; id < 250; id++) writeFileSync(at(`parts/${id}.csv`), lines('id,wkt', `${id},POINT(1 1)`));
  assert.equal(new Set((await storage.list(`${url}/parts`)).map(({ name }) => name)).size, 250);
  assert.equal(hdfs.calls.length, 3);
  assert.deepEqual([await storage.list(`${url}/cities.csv`), await storage.list(`${url}/absent`)], [[], []]);
  hdfs.habit = ({ op, response }, answer) =>
    op === 'LISTSTATUS_BATCH' ? sendException(response, 'IllegalArgumentException', 'No enum constant') : answer();
  assert.equal(await query(`${url}/parts/1?.csv`).count(), 10);
});

test('a large file is streamed from memory that its source uses again, and a failed one replaces nothing', async () => {
  const bytes = randomBytes(20 * MB);
  function* chunks(failure) {
    const chunk = Buffer.alloc(MB);
    for (let start = 0; start < bytes.length; start += MB) yield chunk.fill(bytes.subarray(start, start + MB));
    if (failure) throw failure;
  }
  await storage.replace(`${url}/big`, chunks());
  const failure = new Error('made up');
  await assert.rejects(storage.replace(`${url}/big`, chunks(failure)), (error) => error === failure);
  hdfs.habit = ({ role, request }, answer) => {
    if (role === 'datanode') request.on('end', () => request.socket.destroy());
    return answer();
  };
  await assert.rejects(storage.replace(`${url}/big`, chunks()), { kind: 'io', message: /^Cannot write/ });
  assert.ok(readFileSync(at('big')).equals(bytes));
  assert.deepEqual(readdirSync(at()), ['big', 'cities.csv']);
});

test('of several namenodes, the active one is found and kept to', async () => {
  const [closed] = await freePorts(1);
  const cluster = `webhdfs://127.0.0.1:${closed},${hdfs.standby},${hdfs.active}`;
  await createIndex(`${cluster}/cities.csv`, `${cluster}/d`, { threads: 1 });
  assert.equal(hdfs.calls.filter(({ role }) => role === 'standby').length, 1);
  await assert.rejects(query(`${cluster}/absent`).count(), {
    message: `There is no file or folder ${cluster}/absent.`,
  });
  await assert.rejects(query(`webhdfs://${hdfs.standby}/d`).count(), /is on standby. Name them all/);
});

test('an exception is told, and tried again only if it may pass', async () => {
  let refusals = 2;
  hdfs.habit = ({ response }, answer) =>
    refusals-- > 0 ? sendException(response, 'RetriableException', 'Busy') : answer();
  assert.equal(await query(`${url}/cities.csv`).count(), 1264);
  hdfs.calls = [];
  hdfs.habit = ({ response }) =>
    sendException(response, 'AccessControlException', 'Permission denied: user=x\n\tat org');
  const message = `Cannot write ${url}/a: AccessControlException: Permission denied: user=x.`;
  await assert.rejects(storage.write(`${url}/a`, []), { code: 'EACCES', message });
  assert.equal(hdfs.calls.length, 1);
  hdfs.habit = ({ response }) => response.end('<html>');
  await assert.rejects(storage.stat(`${url}/a`), /does not answer as WebHDFS does/);
});

test('the user is HADOOP_USER_NAME', async () => {
  process.env.HADOOP_USER_NAME = 'a&b';
  await query(`${url}/cities.csv`).writeTo(`${url}/out.parquet`);
  assert.deepEqual(new Set(hdfs.calls.map(({ query }) => query['user.name'])), new Set(['a&b']));
});

test('a delegation token is sent with every request, and is never shown or stored', async () => {
  hdfs.token = 'made-up-token';
  await assert.rejects(query(`${url}/cities.csv`).count(), /asks for Kerberos.*HADOOP_DELEGATION_TOKEN/);
  await createIndex(`${url}/cit*.csv?delegation=made-up-token`, `${url}/d?delegation=made-up-token`);
  assert.doesNotMatch(readFileSync(at('d/_manifest.json'), 'utf8'), /made-up/);
  const run = async (token, ...args) => {
    const env = { ...process.env, HADOOP_DELEGATION_TOKEN: token };
    const { stdout, stderr } = await sandbox().start(...args, { env }).ended;
    assert.doesNotMatch(stdout + stderr, /made-up/);
    return stdout + stderr;
  };
  assert.equal(await run('made-up-token', 'query', `${url}/d`, '--count'), '1264\n');
  assert.match(await run('made-up-wrong', 'info', `${url}/d`), /InvalidToken/);
  assert.match(await run('', 'append', CITIES, `${url}/d?delegation=made-up-token`), /1,264/);
  assert.match(await run('', 'info', `${url}/absent?delegation=made-up-token`), /no file or folder/);
});

test('whichever answer is lost, an append lands once', async () => {
  const row = sandbox({ 'a.csv': lines('id,wkt', '1,POINT(1 1)') })('a.csv');
  await createIndex(row, at('old'));
  const changes = ({ request, role }) =>
    request.method !== 'GET' && (role === 'datanode' || !request.url.includes('CREATE'));
  let nth = 0;
  for (let seen = Infinity; seen > nth; nth += STRIDE) {
    rmSync(at('d'), { recursive: true, force: true });
    cpSync(at('old'), at('d'), { recursive: true });
    seen = 0;
    hdfs.habit = (call, answer) => {
      if (changes(call) && seen++ === nth) call.response.end = () => call.response.destroy();
      return answer();
    };
    await append(row, `${url}/d`, { onWarning: assert.fail });
    assert.deepEqual(await rowsOf(query(at('d'), { columns: ['id', '_row'] })), ['1,0', '1,1']);
    assert.deepEqual((await validate(at('d'))).findings, []);
  }
  assert.ok(nth > 10);
});
