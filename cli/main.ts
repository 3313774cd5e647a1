#!/usr/bin/env node
import { createRequire } from 'node:module';
import { GeoshardError, messageOf, quoted } from '../lib/base/errors.js';
import { tuning } from '../lib/base/instantiated.js';
import { packageVersion } from '../lib/base/modules.js';
import { Arguments, type Command, helpOf, usageError } from './command.js';
import { Terminal } from './terminal.js';

/** Each has a module of its name, which is loaded only when it runs. */
const COMMANDS: Record<string, string> = {
  index: 'partition files into an indexed dataset',
  sql: 'answer a question in spatial SQL',
  query: 'select rows by place',
  join: 'pair the rows of two sources by place',
  knn: 'find the rows nearest to a point',
  aggregate: 'count and sum by polygon, bin, geohash or H3 cell',
  convert: 'write a source in another format or CRS',
  plot: 'draw a source as a PNG',
  serve: 'show sources on a map, and serve them to QGIS and GDAL',
  tiles: 'write a source as vector tiles, in a PMTiles file',
  run: 'run your own filter, map and reduce',
  append: 'add rows to a dataset, or replace some',
  delete: 'remove rows from a dataset',
  compact: 'partition anew what appends have disturbed',
  history: "list a dataset's versions",
  restore: 'go back to an earlier version',
  vacuum: 'free earlier versions, and erase deleted rows',
  info: 'describe a source',
  validate: 'check every byte of a dataset',
};

const OVERVIEW = `Usage: geoshard <command> [options]

${Object.entries(COMMANDS)
  .map(([name, summary]) => `  ${name.padEnd(10)} ${summary}`)
  .join('\n')}

"geoshard <command> --help" gives a command's options and an example.`;

/** `require` reads a hundred modules in one go, where `import` waits for the thread pool four times for each. */
async function loadCommand(path: string): Promise<Command> {
  return (process.features.require_module ? createRequire(import.meta.url)(path) : await import(path)).default;
}

async function dispatch([name, ...rest]: string[], terminal: Terminal): Promise<number | undefined> {
  if (name === 'help' && rest.length > 0) return dispatch([rest[0], '--help'], terminal);
  if (name === undefined) {
    terminal.say(OVERVIEW);
    return 2;
  }
  if (name === '--version') {
    await terminal.print(packageVersion());
  } else if (['help', '--help', '-h'].includes(name)) await terminal.print(OVERVIEW);
  else {
    if (!Object.hasOwn(COMMANDS, name)) throw usageError(`There is no command ${quoted(name)}.`);
    const command = await loadCommand(`./commands/${name}.js`);
    const args = new Arguments(command, rest);
    if (!args.has('help')) return command.run(args, terminal);
    await terminal.print(helpOf(name, command));
  }
  return 0;
}

function report(error: unknown, name: string, terminal: Terminal): number {
  if (terminal.signal.aborted) {
    terminal.say('geoshard: Interrupted.');
    return terminal.signal.reason;
  }
  if (!(error instanceof GeoshardError)) {
    const detail = process.env.GEOSHARD_DEBUG
      ? (error as Error).stack
      : `${messageOf(error)}. Set GEOSHARD_DEBUG=1 to see where.`;
    terminal.say(`geoshard: Something unforeseen went wrong: ${detail}`);
    return 1;
  }
  // Whoever was reading has all that they want.
  if (error.code === 'EPIPE') return 0;
  const help = ['geoshard', ...(Object.hasOwn(COMMANDS, name) ? [name] : []), '--help'].join(' ');
  // A message of several lines ends by pointing at a place in a query.
  const hint = error.kind === 'usage' && !error.message.includes('\n') ? ` See "${help}".` : '';
  terminal.say(`geoshard: ${error.message}${hint}`);
  return error.kind === 'usage' ? 2 : 1;
}

const setFlag = (flag: string): void => process.getBuiltinModule('node:v8').setFlagsFromString(flag);
// V8 optimises a large function after a few calls, and those of SQLite or the SQL parser take it longer than a small query
// runs. A module keeps the budget of work that was set when it loaded, so the others get the second, as on Node 20.
tuning.onLoading = (loading) => setFlag(`--wasm-tiering-budget=${loading ? 1e9 : 1_800_000}`);
// Buffers count towards the size at which V8 marks the whole heap. A thread's is so small that a few batches would reach it.
tuning.beforeThread = () => setFlag('--initial-old-space-size=64');

const interruption = new AbortController();
// The first signal lets the run clean up after itself; a second finds no handler, and ends the process.
process.once('SIGINT', () => interruption.abort(130));
process.once('SIGTERM', () => interruption.abort(143));
const terminal = new Terminal(interruption.signal);
dispatch(process.argv.slice(2), terminal)
  .catch((error) => report(error, process.argv[2], terminal))
  .then((status) => {
    terminal.clear();
    // Standard input may still be open, and would keep an interrupted run alive.
    if (terminal.signal.aborted) process.exit(status);
    process.exitCode = status ?? 0;
  });
