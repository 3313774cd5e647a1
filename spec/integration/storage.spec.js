// Datasets and raw files on a real S3 server, on WebHDFS and behind nginx.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { createServer } from 'node:tls';
import {
  append,
  compact,
  createIndex,
  deleteRows,
  info,
  join,
  query,
  restore,
  sql,
  vacuum,
  validate,
} from '../../dist/lib/index.js';
import { mapAtOnce } from '../../dist/lib/storage/at-once.js';
import { storageOf } from '../../dist/lib/storage/files.js';
import { makeInputs } from '../bench/inputs.js';
import { conda } from '../support/conda.js';
import { runExamples } from '../support/examples.js';
import { startHdfs } from '../support/hdfs.js';
import { startProxy, withProxies } from '../support/loopback.js';
import { fixture, lines, rowsOf, sandbox } from '../support/sandbox.js';
import { daemon, startNginx, startS3 } from '../support/servers.js';

const at = sandbox();
const s3 = await startS3();
const nginx = await startNginx(at());
const [CITIES, COUNTRIES] = [fixture('cities.csv'), fixture('countries.csv')];
const onS3 = {
  root: 's3://private',
  put: (Key, Body) => s3.putObject({ Bucket: 'private', Key, Body }),
  keysUnder: async (Prefix) =>
    (await s3.listObjectsV2({ Bucket: 'private', Prefix })).Contents?.map(({ Key }) => Key) ?? [],
};

await makeInputs(at(), 1_000_000, 1);
await createIndex(at('tweets.csv'), at('tweets'));
await createIndex(COUNTRIES, at('countries'), { partitioner: 'kd', blockRows: 10 });
await append(COUNTRIES, at('countries'));

async function assertSameAnswers(remote, local) {
  for (const ask of [
    (source) => query(source),
    (source) => query(source, { bbox: [5, 45, 15, 52], where: "country > 'G'", columns: ['_row'] }),
    (source) => join(CITIES, source, { columns: ['name', 'country'] }),
    (source) => join(source, source, { strategy: 'partitioned', threads: 2, columns: ['_row', '_row_right'] }),
  ]) {
    const expected = await rowsOf(ask(local));
    assert.ok(expected.length > 0);
    assert.deepEqual(await rowsOf(ask(remote)), expected);
  }
}

const hdfs = await startHdfs();
const onHdfs = {
  root: `${hdfs.url}/private`,
  put(name, bytes) {
    mkdirSync(dirname(hdfs.at(`private/${name}`)), { recursive: true });
    writeFileSync(hdfs.at(`private/${name}`), bytes);
  },
  keysUnder: (prefix) => readdirSync(hdfs.at('private'), { recursive: true }).filter((name) => name.startsWith(prefix)),
};

for (const [name, { root, put, keysUnder }] of Object.entries({ S3: onS3, WebHDFS: onHdfs })) {
  test(`${name}: index, append, query, join and compact give what they give on disk`, async () => {
    const dataset = `${root}/odd name+%20é/countries`;
    await put('raw/countries.csv', readFileSync(COUNTRIES));
    await createIndex(`${root}/raw/countries.csv`, dataset, { partitioner: 'kd', blockRows: 10, threads: 2 });
    await append(COUNTRIES, `${dataset}/`, { batchId: 'one' });
    assert.ok((await append(COUNTRIES, dataset, { batchId: 'one' })).skipped);
    await assertSameAnswers(dataset, at('countries'));
    await compact(dataset);
    await assertSameAnswers(dataset, at('countries'));
    assert.deepEqual((await validate(dataset)).findings, []);
    await assert.rejects(createIndex(CITIES, dataset), /Pass --overwrite/);
    await assert.rejects(createIndex(CITIES, `${root}/raw`, { overwrite: true }), /is not a dataset/);
  });

  test(`${name}: rows are deleted, replaced, restored and erased as on disk`, async () => {
    const [dataset, local] = [`${root}/changed`, sandbox()('d')];
    const some = query(COUNTRIES, { where: "country < 'G'" });
    for (const change of [
      (d) => createIndex(COUNTRIES, d, { partitioner: 'kd', blockRows: 10, batchId: 'first' }),
      (d) => deleteRows(d, { bbox: [20, 40, 30, 50] }),
      (d) => append(sql('SELECT *, 1 AS one FROM s', { tables: { s: some } }), d, { key: 'country', evolve: true }),
      (d) => restore(d, { asOf: 2 }),
      (d) => append(COUNTRIES, d, { batchId: 'first', replace: true }),
    ]) {
      for (const d of [dataset, local]) await change(d);
      await assertSameAnswers(dataset, local);
      assert.deepEqual((await validate(dataset)).findings, []);
    }
    assert.deepEqual(await rowsOf(query(dataset, { asOf: 1 })), await rowsOf(query(COUNTRIES)));
    assert.equal((await vacuum(dataset, { keep: 0 })).versions, 4);
    assert.deepEqual(
      (await keysUnder('changed/')).filter((key) => /-v[1-4]-|\/v[1-4]-/.test(key)),
      [],
    );
    assert.deepEqual((await validate(dataset)).findings, []);
  });

  test(`${name}: a failed load leaves no file`, async () => {
    await put('bad.csv', lines('id,wkt', '1,POINT(1 1)', '2,POINT(x y)'));
    await assert.rejects(createIndex(`${root}/bad.csv`, `${root}/failed`), new RegExp(`${root}/bad.csv, line 3`));
    assert.deepEqual(await keysUnder('failed'), []);
  });

  test(`${name}: only one of many can create a file, and racing appends lose no row`, async () => {
    const path = `${root}/contested`;
    const won = await mapAtOnce([1, 2, 3, 4, 5, 6], (i) => storageOf(path).create(path, Buffer.of(i)));
    assert.equal(won.filter(Boolean).length, 1);

    const { rows } = await createIndex(CITIES, `${root}/race`);
    await Promise.all([1, 2, 3].map(() => append(CITIES, `${root}/race`)));
    const checked = await validate(`${root}/race`);
    assert.deepEqual([checked.findings, checked.rows], [[], rows * 4]);
  });

  test(`${name}: a folder of more than a page of files, and globs`, async () => {
    const ids = Array.from({ length: 1100 }, (_, i) => i);
    await mapAtOnce(ids, (id) => put(`parts/day=1/part-${id}.csv`, lines('id,wkt', `${id},POINT(1 1)`)));
    await put('parts/_SUCCESS', Buffer.alloc(0));
    assert.deepEqual(await rowsOf(query(`${root}/parts`, { columns: ['id'] })), ids.map(String).sort());
    assert.equal(await query(`${root}/parts/day=*/part-1?.csv`).count(), 10);
    assert.equal(await query(`${root}/**/part-7.csv`).count(), 1);
  });
}

test('S3: a large result goes up in parts, and a failed one leaves none', async () => {
  await query(at('tweets')).writeTo('s3://private/tweets.csv');
  assert.match((await s3.headObject({ Bucket: 'private', Key: 'tweets.csv' })).ETag, /-\d+"$/);
  const window = { bbox: [-75, 40, -73, 41] };
  assert.deepEqual(await rowsOf(query('s3://private/tweets.csv', window)), await rowsOf(query(at('tweets'), window)));

  const stop = new AbortController();
  const onProgress = ({ done, total }) => done > total * 0.7 && stop.abort();
  await assert.rejects(query(at('tweets'), { signal: stop.signal, onProgress }).writeTo('s3://private/stopped.csv'));
  assert.deepEqual(await onS3.keysUnder('stopped'), []);
  assert.deepEqual((await s3.listMultipartUploads({ Bucket: 'private' })).Uploads ?? [], []);
});

test('S3: anonymous reads, a profile, and credentials that are missing or wrong', async () => {
  await createIndex(CITIES, 's3://public/cities');
  const { AWS_ACCESS_KEY_ID: key, AWS_SECRET_ACCESS_KEY: secret, ...keyless } = process.env;
  const count = (source, env, ...flags) => {
    const { stdout, stderr } = at.run('query', source, '--count', ...flags, { env });
    return stdout + stderr;
  };
  assert.equal(count('s3://public/cities', keyless, '--anonymous', '--threads', '2'), '1264\n');
  assert.match(count('s3://public/cities', keyless), /no AWS credentials.*--anonymous/);
  assert.match(count('s3://private/ready', keyless, '--anonymous'), /Cannot read s3:\/\/private\/ready: .* 403/);
  const refused = count('s3://public/cities', { ...process.env, AWS_SECRET_ACCESS_KEY: 'made-up-wrong' });
  assert.match(refused, /403/);
  assert.doesNotMatch(refused, /made-up/);

  const { AWS_ENDPOINT_URL: endpoint, ...bare } = keyless;
  const settings = [`aws_access_key_id=${key}`, `aws_secret_access_key=${secret}`, `endpoint_url=${endpoint}`];
  const config = sandbox({ config: lines('[profile mine]', settings) })('config');
  assert.equal(count('s3://public/cities', { ...bare, AWS_CONFIG_FILE: config, AWS_PROFILE: 'mine' }), '1264\n');
});

test('S3: credentials come from a program, a container’s agent or a role', async (t) => {
  await createIndex(CITIES, 's3://private/cities');
  const { AWS_ACCESS_KEY_ID: AccessKeyId, AWS_SECRET_ACCESS_KEY: SecretAccessKey, ...keyless } = process.env;
  const issued = { Version: 1, AccessKeyId, SecretAccessKey, Token: '', Expiration: '2999-01-01T00:00:00Z' };
  const keys = `<AccessKeyId>${AccessKeyId}</AccessKeyId><SecretAccessKey>${SecretAccessKey}</SecretAccessKey>`;
  const action = 'AssumeRoleWithWebIdentity';
  const role = `<${action}Response><${action}Result><Credentials>${keys}</Credentials></${action}Result></${action}Response>`;
  const issuer = createHttpServer(({ method }, response) =>
    response.end(method === 'GET' ? JSON.stringify(issued) : role),
  );
  await once(issuer.listen(0, '127.0.0.1'), 'listening');
  t.after(() => issuer.close());
  const base = `http://127.0.0.1:${issuer.address().port}`;
  const file = sandbox({ issued: JSON.stringify(issued), token: 'made-up' });
  const config = sandbox({ config: lines('[default]', [`credential_process=cat ${file('issued')}`]) })('config');
  for (const settings of [
    { AWS_CONFIG_FILE: config },
    { AWS_CONTAINER_CREDENTIALS_FULL_URI: base },
    {
      AWS_ENDPOINT_URL_STS: base,
      AWS_WEB_IDENTITY_TOKEN_FILE: file('token'),
      AWS_ROLE_ARN: 'arn:aws:iam::1:role/mine',
    },
  ]) {
    const env = { ...keyless, ...settings };
    const { stdout, stderr } = await at.start('query', 's3://private/cities', '--count', { env }).ended;
    assert.equal(stdout + stderr, '1264\n', Object.keys(settings)[0]);
  }
});

test('S3 and HTTPS work through a proxy’s tunnel, with signatures and parts intact', async (t) => {
  const { prefix } = await conda('nginx', ['nginx']);
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost';
  const files = ['-keyout', at('key.pem'), '-out', at('cert.pem')];
  execFileSync(`${prefix}/bin/openssl`, [...request.split(' '), ...files], { stdio: 'ignore' });
  async function behindTls(base) {
    const server = createServer({ key: readFileSync(at('key.pem')), cert: readFileSync(at('cert.pem')) }, (socket) => {
      const onward = connect(new URL(base).port, '127.0.0.1');
      socket.on('error', () => onward.destroy()).pipe(onward);
      onward.on('error', () => socket.destroy()).pipe(socket);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close());
    return `https://localhost:${server.address().port}`;
  }
  const [proxy, web, store] = await Promise.all([
    startProxy(),
    behindTls(nginx.base),
    behindTls(process.env.AWS_ENDPOINT_URL),
  ]);
  const env = withProxies({ HTTPS_PROXY: proxy.base, AWS_ENDPOINT_URL: store, NODE_EXTRA_CA_CERTS: at('cert.pem') });
  for (const args of [
    ['query', `${web}/tweets`, '-o', 's3://private/tunnel/tweets.csv'],
    ['index', `${web}/countries`, 's3://private/tunnel/odd name+%20é(1)'],
  ]) {
    const { status, stderr } = await at.start(...args, { env }).ended;
    assert.equal(status, 0, stderr);
  }
  assert.deepEqual(new Set(proxy.requests.map(({ url }) => `https://${url}`)), new Set([web, store]));
  assert.equal(await query('s3://private/tunnel/tweets.csv').count(), 1_000_000);
  assert.deepEqual((await validate('s3://private/tunnel/odd name+%20é(1)')).findings, []);
});

test('nginx: a dataset and a raw file give the same rows, however ranges are served', async () => {
  await query(COUNTRIES).writeTo(at('europe.csv'));
  for (const prefix of ['', '/moved', '/no-ranges', '/one-range']) {
    await assertSameAnswers(`${nginx.base}${prefix}/countries`, at('countries'));
    await assertSameAnswers(`${nginx.base}${prefix}/europe.csv`, COUNTRIES);
    const window = { bbox: [-90, 30, -70, 42] };
    assert.deepEqual(
      await rowsOf(query(`${nginx.base}${prefix}/tweets`, window)),
      await rowsOf(query(at('tweets'), window)),
    );
  }
  await createIndex(`${nginx.base}/europe.csv`, 's3://private/fetched');
  await append(`${nginx.base}/europe.csv`, 's3://private/fetched');
  assert.equal((await info('s3://private/fetched')).rows, (await info(at('countries'))).rows);
});

test('nginx: a cold window in one block takes at most 8 requests and 1 MB', async () => {
  let tried = 0;
  for (const bbox of readFileSync(at('windows.csv'), 'utf8').split('\n').slice(1, 41)) {
    await nginx.requests();
    const { stdout, stderr } = at.run('query', `${nginx.base}/tweets`, '--bbox', bbox, '--stats');
    const sizes = await nginx.requests();
    assert.equal(stdout, at.run('query', 'tweets', '--bbox', bbox).stdout);
    if (JSON.parse(stderr).blocksRead !== 1) continue;
    assert.ok(sizes.length <= 8 && sizes.reduce((a, b) => a + b) <= 1e6, `${bbox}: ${sizes}`);
    tried++;
  }
  assert.ok(tried > 20);
});

test('the examples of docs/storage.md work', async () => {
  await createIndex(CITIES, at('cities'));
  // The examples block this process, so their server needs another.
  const start = `import('${new URL('../support/hdfs.js', import.meta.url)}').then(async (it) => console.log('at', (await it.startHdfs(false)).active))`;
  let apart;
  await daemon(process.execPath, ['-e', start], process.env, (log) => {
    apart = /^at (\S+)/m.exec(log)?.[1];
    return apart;
  });
  const edit = (text) => text.replaceAll('my-bucket', 'public/manual').replaceAll('https://example.org', nginx.base);
  runExamples('docs/storage.md', { edit: (text) => edit(text).replaceAll('namenode:9870', apart) });
});
