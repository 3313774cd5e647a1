// The benchmark. docs/performance.md says how to run it, and holds its current results.
import { mkdirSync, rmSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { version as duckdbVersion } from '@duckdb/node-api';
import { ROOT } from '../support/sandbox.js';
import { makeInputs } from './inputs.js';
import { inPython, jobsOf } from './jobs.js';
import { compare, measure, RESULT_HEAD, resultRows, succeeds } from './measure.js';
import { partitionerRows } from './partitioners.js';

const text = (fallback) => ({ type: 'string', default: fallback });
const { values: options } = parseArgs({
  options: {
    rows: text('5000000'),
    seed: text('1'),
    runs: text('3'),
    only: text(''),
    data: text(),
    against: text(),
    scale: { type: 'boolean' },
    'no-peers': { type: 'boolean' },
  },
});
const cache = join(ROOT, '.cache/bench');
const chosen = (job) => new RegExp(options.only, 'i').test(job);

async function inputsOf(rows, wanted, folder = join(cache, `${rows}-${options.seed}`)) {
  await makeInputs(folder, rows, Number(options.seed), wanted);
  return folder;
}

/** The peers that can be run, with their versions. PostGIS is tried only on a server that has been named. */
function findPeers() {
  const wanted = options['no-peers'] ? [] : ['GeoPandas', 'GDAL', 'Spark', ...(process.env.PGHOST ? ['PostGIS'] : [])];
  const asking = (peer) => inPython('version', peer.toLowerCase());
  return new Map(wanted.filter((peer) => succeeds(asking(peer))).map((peer) => [peer, measure(asking(peer)).version]));
}

/** After each contender of ours comes the same one as another built checkout runs it, on datasets of its own. */
function withRivals(job, contenders) {
  if (!options.against) return contenders;
  const root = resolve(options.against);
  const rivals = jobsOf(data, tenfold, join(work, 'rival'), root)[job]();
  return contenders.flatMap((contender, i) => {
    const isOurs = contender.name !== 'DuckDB' && rivals[i].command.some((word) => word.startsWith(root));
    return isOurs ? [contender, { ...rivals[i], name: `${contender.name} (${basename(root)})` }] : contender;
  });
}

const data = await inputsOf(Number(options.rows), /./, options.data);
const tenfold = options.scale && (await inputsOf(options.rows * 10, /^(tweets|buildings|roads)$/));
const work = join(cache, `work-${process.pid}`);
mkdirSync(join(work, 'rival'), { recursive: true });
process.on('exit', () => rmSync(work, { recursive: true }));

const peers = findPeers();
const versions = [`Node ${process.version}`, `DuckDB ${duckdbVersion()}`, ...[...peers].map((it) => it.join(' '))];
console.log(
  `${cpus().length} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GB; ${versions.join(', ')}`,
);
console.log(`\n${RESULT_HEAD}`);

const absent = new Set();
for (const [job, contendersOf] of Object.entries(jobsOf(data, tenfold, work)).filter(([name]) => chosen(name))) {
  const contenders = withRivals(job, contendersOf()).filter(
    ({ peer }) => !peer || peers.has(peer) || !absent.add(peer),
  );
  if (contenders.length === 0) continue;
  const results = compare(contenders, options.runs * (contenders[0].brief ? 7 : 1));
  console.log(resultRows(job, results).join('\n'));
  const expected = results.find(({ rowsOut }) => rowsOut !== undefined).rowsOut;
  for (const [i, { name, rowsOut = expected }] of results.entries()) {
    if (rowsOut === expected || Math.abs(rowsOut / expected - 1) <= contenders[i].tolerance) continue;
    console.error(`${job}: ${name} gave ${rowsOut} rows, and not ${expected}.`);
    process.exitCode = 1;
  }
}
if (absent.size > 0) console.log(`\nNot run: ${[...absent].join(', ')}.`);
if (chosen('Partitioners')) {
  console.log();
  for await (const row of partitionerRows(data, work)) console.log(row);
}
