// Spark gives the rows that threads give.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  aggregate,
  append,
  createIndex,
  deleteRows,
  join,
  query,
  runJob,
  sql,
  validate,
} from '../../dist/lib/index.js';
import { duckdb } from '../support/duckdb.js';
import { examplesOf, readersFolder, runExamples } from '../support/examples.js';
import { fixture, lines, packed, rowsOf, sandbox, until } from '../support/sandbox.js';
import { startS3 } from '../support/servers.js';
import { startSpark } from '../support/spark.js';

await startS3();
const cluster = await startSpark();
const SPARK = { engine: 'spark', master: cluster.master };
const FLAGS = ['--engine', 'spark', '--master', cluster.master];
const [CITIES, COUNTRIES] = [fixture('cities.csv'), fixture('countries.csv')];

const JOB = {
  'job/initials.mjs': `
    import { defineJob } from 'geoshard';
    import { initial } from './parts/initial.mjs';
    export default defineJob({
      output: { letter: 'text', people: 'integer' },
      async *map(block) {
        console.log('a job may print');
        for await (const { properties } of block.features()) yield [initial(properties.name), properties.population];
      },
      reduce: (letter, counts) => ({ letter, people: counts.reduce((a, b) => a + b) }),
    });`,
  'job/parts/initial.mjs': 'export const initial = (name) => name[0];',
};
const at = sandbox(JOB);

/** Each gives its rows. `place` is a folder that has `cities.csv`, and gets the dataset that the others read. */
const OPERATIONS = {
  async index(place, options) {
    await createIndex(`${place}/cities.csv`, `${place}/cities`, {
      partitioner: 'kd',
      blockRows: 60,
      splitSize: 5000,
      ...options,
    });
    assert.deepEqual(
      (await validate(`${place}/cities`)).findings.filter(({ severity }) => severity === 'error'),
      [],
    );
    return rowsOf(query(`${place}/cities`, { columns: ['_row', 'name', 'population', 'geometry'] }));
  },
  'range query': (place, options) =>
    rowsOf(query(`${place}/cities`, { bbox: [-5, 40, 30, 60], where: 'population > 60000', ...options })),
  'broadcast join': (place, options) => rowsOf(join(`${place}/cities`, COUNTRIES, { how: 'left', ...options })),
  'partitioned join': (place, options) =>
    rowsOf(
      join(`${place}/cities`, `${place}/cities.csv`, {
        distance: '20km',
        strategy: 'partitioned',
        blockRows: 400,
        ...options,
      }),
    ),
  aggregate: (place, options) =>
    rowsOf(aggregate(`${place}/cities`, { by: COUNTRIES, sum: 'population', max: 'name', ...options })),
  sort: (place, options) =>
    rowsOf(query(`${place}/cities`, { orderBy: 'name, population', partBytes: 8000, ...options })),
  group: (place, options) =>
    rowsOf(aggregate(`${place}/cities`, { groupBy: 'name', sum: 'population', partBytes: 8000, ...options })),
  sql: (place, options) =>
    rowsOf(
      sql(
        `SELECT country, count(DISTINCT name), ST_Area(ST_Union(ST_Buffer(c.geometry, 0.1)))::numeric(9, 6), rank() OVER (ORDER BY sum(population))
         FROM cities c JOIN countries k ON ST_Within(c.geometry, k.geometry)
         WHERE population > (SELECT avg(population) FROM cities) AND EXISTS (SELECT 1 FROM cities o WHERE o.name = c.name) GROUP BY 1`,
        { tables: { cities: `${place}/cities`, countries: COUNTRIES }, ...options },
      ),
    ),
  job: (place, options) => rowsOf(runJob(at('job/initials.mjs'), `${place}/cities`, options)),
};

async function withCities(place) {
  await query(CITIES, { columns: ['name', 'population', 'geometry'] }).writeTo(`${place}/cities.csv`);
  return place;
}

const expected = {};
const local = await withCities(sandbox()());
for (const [name, operate] of Object.entries(OPERATIONS)) expected[name] = await operate(local, {});

async function assertAllAgree(place, optionsOf) {
  await withCities(place);
  for (const [name, operate] of Object.entries(OPERATIONS)) {
    assert.ok(expected[name].length > 20);
    assert.deepEqual(await operate(place, { ...SPARK, ...optionsOf() }), expected[name], name);
  }
}

test('on a shared folder, with speculative attempts', () => {
  const eager = { '': true, '.quantile': 0.1, '.multiplier': 1, '.minTaskRuntime': '1ms', '.interval': '10ms' };
  const sparkOptions = Object.entries(eager).flatMap(([name, value]) => [
    '--conf',
    `spark.speculation${name}=${value}`,
  ]);
  return assertAllAgree(sandbox()(), () => ({ sparkOptions }));
});

test('on S3', () => assertAllAgree('s3://private/spark', () => ({ tempDir: 's3://private/temporary' })));

test('with an executor killed in the middle of a stage', async () => {
  let kills = 0;
  await assertAllAgree(sandbox()(), () => {
    let done = false;
    const onProgress = (progress) => {
      const midway = progress.done > progress.total / 4 && progress.done < progress.total / 2;
      if (done || !midway || progress.stage === 'sampling') return;
      done = process.kill(cluster.executors()[0], 'SIGKILL');
      kills++;
    };
    return { onProgress };
  });
  assert.equal(kills, Object.keys(OPERATIONS).length);
});

test('a dataset is changed as on threads', async () => {
  const changed = async (options) => {
    const d = sandbox()('d');
    await createIndex(COUNTRIES, d, { partitioner: 'kd', blockRows: 9, compression: 'zstd' });
    await deleteRows(d, { mask: query(CITIES, { where: 'population > 3e6' }), ...options });
    const wider = sql("SELECT *, 1 AS one FROM k WHERE country < 'G'", { tables: { k: COUNTRIES } });
    await append(wider, d, { key: 'country', evolve: true, ...options });
    assert.deepEqual((await validate(d)).findings, []);
    return rowsOf(query(d, { columns: ['_row', 'country', 'one'] }));
  };
  assert.deepEqual(await changed(SPARK), await changed({}));
});

test('a bad row gives the message that it gives locally, and --stats the same counts', () => {
  const rows = Array.from({ length: 300 }, (_, i) => `"${i}\n",POINT(${i === 250 ? 'x' : i} 1)`);
  const here = sandbox({ 'a.csv': lines('id,wkt', rows) });
  const both = (...args) => [[], FLAGS].map((flags) => here.run(...args, '--split-size', '1000', ...flags));
  const failed = both('index', 'a.csv', 'd');
  assert.match(failed[0].stderr, /line 502/);
  assert.deepEqual(failed[1], failed[0]);
  assert.ok(!existsSync(here('d')));
  const [one, other] = both('query', 'a.csv', '--on-error', 'skip', '--stats').map(({ stdout, stderr }) =>
    (stdout + stderr).replace(/"seconds":.*/, ''),
  );
  assert.equal(other, one);
});

/** A program to stand for Node on the executors, which first does something to their view of the world. */
function nodeAfter(here, script) {
  writeFileSync(here('node.sh'), `#!/bin/sh\n${script}\nexec '${process.execPath}' "$@"\n`, { mode: 0o755 });
  return ['--executor-node', here('node.sh')];
}

test("a job reaches executors that lack its files, and its exception keeps the user's stack", () => {
  const here = sandbox({
    ...JOB,
    'job/parts/initial.mjs': "export const initial = () => {\n  throw new Error('no luck');\n};",
  });
  const { stderr } = here.run(
    'run',
    'job/initials.mjs',
    `${local}/cities`,
    ...FLAGS,
    ...nodeAfter(here, `rm -rf '${here('job')}'`),
  );
  assert.ok(!existsSync(here('job')));
  assert.match(stderr, /The job initials.mjs failed in its map.*no luck\n\s+at initial .*parts\/initial.mjs:2:/);
});

test('what an executor lacks is reported as just that', () => {
  const here = sandbox({ 'old/package.json': '{"version":"0.0.1"}', 'a.csv': readFileSync(CITIES) });
  for (const [message, flags] of [
    [/has no Node at \/no\/node\./, () => ['--executor-node', '/no/node']],
    [/has geoshard 0\.0\.1, and this machine has/, () => ['--executor-package', here('old')]],
    [
      /does not share the temporary folder .* --temp-dir/,
      () => ['--temp-dir', 'own', ...nodeAfter(here, `rm -rf '${here('own')}'`)],
    ],
    [/does not share .*a\.csv\. It is not there/, () => nodeAfter(here, `rm -f '${here('a.csv')}'`)],
  ]) {
    const { status, stderr } = here.run(
      'query',
      'a.csv',
      '--count',
      '--engine',
      'spark',
      '--master',
      'local',
      ...flags(),
    );
    assert.equal(status, 1);
    assert.match(stderr, new RegExp(`^geoshard: The executor on \\S+ ${message.source}.*\n$`));
  }
});

test('Ctrl-C ends the Spark job, and its tasks', async () => {
  const here = sandbox({
    'slow.mjs': `
      import { writeFileSync } from 'node:fs';
      export default { map: (_, { file }) => new Promise((done) => setTimeout(done, 1e6, writeFileSync(file, String(process.pid)))) };`,
  });
  const { child, ended } = here.start('run', 'slow.mjs', `${local}/cities`, '--param', `file=${here('pid')}`, ...FLAGS);
  await until(() => existsSync(here('pid')));
  assert.equal((await cluster.status()).activeapps.length, 1);
  child.kill('SIGINT');
  assert.equal((await ended).status, 130);
  const running = () => /^State:\s+[^Z]/m.test(readFileSync(`/proc/${readFileSync(here('pid'))}/status`, 'utf8'));
  const gone = async () => !running();
  await until(async () => (await cluster.status()).activeapps.length === 0 && gone().catch(() => true), 30);
});

test('Spark opens a dataset whose source counted nanoseconds', async () => {
  const here = sandbox();
  await duckdb(
    `COPY (SELECT TIMESTAMP_NS '2024-03-01 12:00:00.123456' AS t, 1 AS x, 2 AS y) TO '${here('a.parquet')}'`,
  );
  await createIndex(here('a.parquet'), here('d'));
  const args = ['--master', 'local', '-S', '-e', `SELECT t FROM parquet.\`${here('d')}\``];
  const printed = execFileSync('spark-sql', args, {
    cwd: here(),
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  assert.equal(printed.trim(), '2024-03-01 12:00:00.123456');
});

test('the examples of docs/spark.md work', async () => {
  const here = readersFolder();
  const edit = (text) =>
    text
      .replaceAll('spark://master:7077', cluster.master)
      .replaceAll('/mnt/data', here())
      .replace('./geoshard-*.tgz', `'${packed()}'`);
  runExamples('docs/spark.md', { at: here, edit });
  const [forSpark, forDuckdb] = examplesOf('docs/spark.md')
    .filter(({ language }) => language === 'sql')
    .map(({ text }) => edit(text));
  const names = await rowsOf(query(here('cities'), { bbox: [20.8, 52.1, 21.3, 52.4], columns: ['name'] }));
  assert.deepEqual((await duckdb(forDuckdb)).map(({ name }) => name).sort(), names);
  const printed = execFileSync(
    'spark-sql',
    ['--master', 'local', '-S', '-e', `${forSpark} EXPLAIN FORMATTED ${forSpark}`],
    {
      cwd: here(),
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'ignore'],
    },
  );
  assert.deepEqual(printed.split('== Physical Plan')[0].trim().split('\n').sort(), names);
  assert.match(printed, /PushedFilters: .*LessThanOrEqual\(bbox\.xmin/);
});
