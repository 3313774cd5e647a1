// Times whole processes, in turn, and lays the medians out as a table.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';

/** A contender that takes longer than this runs only once. */
const PATIENCE_SECONDS = 15;
const hasGnuTime = spawnSync('time', ['-f', '%M', 'true']).status === 0;

export const succeeds = ([program, ...args]) => spawnSync(program, args, { stdio: 'ignore' }).status === 0;

/**
 * Runs a command. The last line of its output or its errors that is a JSON object gives `rowsOut`, and may give
 * `secondsEach` and `peak` to stand for the time and memory of the process.
 */
export function measure(command) {
  const [program, ...args] = hasGnuTime ? ['time', '-f', 'peak %M', ...command] : command;
  const began = performance.now();
  const { status, stdout, stderr } = spawnSync(program, args, { encoding: 'utf8', maxBuffer: 1 << 30 });
  const seconds = (performance.now() - began) / 1000;
  if (status !== 0) throw new Error(`${command.join(' ')} failed:\n${stderr}`);
  const report = JSON.parse(`${stdout}\n${stderr}`.match(/^\{.*\}$/gm)?.at(-1) ?? '{}');
  const peak = Number(/^peak (\d+)$/m.exec(stderr)?.[1]) * 1024;
  return { ...report, elapsed: seconds, seconds: report.secondsEach ?? seconds, peak: report.peak ?? peak };
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Each contender has a `name`, a `command`, and perhaps `before`, which is not timed, and `size`. */
export function compare(contenders, rounds) {
  const runs = contenders.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, { command, before }] of contenders.entries()) {
      if (runs[i][0]?.elapsed > PATIENCE_SECONDS) continue;
      before?.();
      // What the one before left in the page cache must not be written out on this one's time.
      succeeds(['sync']);
      // Nor may one find its inputs in that cache and the next not.
      const paths = command.slice(1).filter((word) => isAbsolute(word) && existsSync(word));
      if (paths.length > 0) succeeds(['find', ...paths, '-type', 'f', '-exec', 'cat', '{}', '+']);
      runs[i].push(measure(command));
    }
  }
  return contenders.map(({ name, size }, i) => ({
    ...runs[i][0],
    name,
    runs: runs[i].length,
    seconds: median(runs[i].map(({ seconds }) => seconds)),
    peak: median(runs[i].map(({ peak }) => peak)),
    size: size?.(runs[i][0]),
  }));
}

export const megabytes = (bytes) =>
  bytes > 0 ? `${(bytes / 1e6).toLocaleString('en-US', { maximumFractionDigits: bytes < 1e7 ? 2 : 0 })} MB` : '';
export const duration = (seconds) =>
  seconds < 1 ? `${(seconds * 1000).toPrecision(3)} ms` : `${seconds.toPrecision(3)} s`;
export const tableRow = (cells) => `| ${cells.join(' | ')} |`;
export const tableHead = (cells) => `${tableRow(cells)}\n${tableRow(cells.map(() => '---'))}`;

export const RESULT_HEAD = tableHead(['Job', 'Run by', 'Time', 'Ratio', 'Peak memory', 'Rows out', 'Size', 'Runs']);

/** A ratio is a time over that of the first contender. */
export function resultRows(job, results) {
  return results.map(({ name, seconds, peak, rowsOut, size, runs, unfinished }, i) => {
    const ratio = i === 0 ? '' : (seconds / results[0].seconds).toFixed(2);
    const rows = rowsOut ? rowsOut.toLocaleString('en-US') : '';
    return tableRow([
      i === 0 ? job : '',
      unfinished ? `${name}, stopped unfinished` : name,
      duration(seconds),
      ratio,
      megabytes(peak),
      rows,
      megabytes(size),
      runs,
    ]);
  });
}
