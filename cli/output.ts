import { plural } from '../lib/base/errors.js';
import { formatBytes } from '../lib/base/limits.js';
import type { Stats } from '../lib/engine/options.js';
import type { WriteSummary } from '../lib/operations/index/write.js';
import type { Result, WriteOptions } from '../lib/operations/result.js';
import { shown } from '../lib/storage/paths.js';
import { type Arguments, usageError } from './command.js';
import type { Terminal } from './terminal.js';

export function printStats(stats: Stats | undefined, args: Arguments, terminal: Terminal): undefined {
  if (args.has('stats')) terminal.say(JSON.stringify(stats));
  return undefined;
}

/** Writes a result as the output flags ask. */
export async function printResult(result: Result, args: Arguments, terminal: Terminal): Promise<undefined> {
  const output = args.text('output');
  const path = output === '-' ? undefined : output;
  if (args.has('count')) {
    if (path !== undefined) throw usageError('--count prints a number, so it does not go with -o.');
    for (const flag of ['format', 'escape-formulas'].filter((it) => args.has(it))) {
      terminal.say(`warning: --${flag} does nothing here, since --count prints a number.`);
    }
    await terminal.print(String(await result.count()));
  } else {
    terminal.showsProgress = path !== undefined || !process.stdout.isTTY;
    await result.writeTo(path ?? process.stdout, {
      format: args.text('format') as WriteOptions['format'],
      escapeFormulas: args.has('escape-formulas'),
    });
    if (path !== undefined) terminal.say(`Wrote ${plural(result.stats?.rowsOut ?? 0, 'row')} to ${shown(path)}.`);
  }
  return printStats(result.stats, args, terminal);
}

export function rowsStored({ rows, rejected }: WriteSummary): string {
  return plural(rows, 'row') + (rejected > 0 ? ` (${rows + rejected} read, ${rejected} rejected)` : '');
}

export const rowsRemoved = ({ removed }: WriteSummary): string => plural(removed, 'row');

/** Says what a command that writes a dataset has `done`, and what the dataset is now. */
export function printSummary(
  done: string,
  dataset: string,
  { blocks, bytes, stats }: WriteSummary,
  args: Arguments,
  terminal: Terminal,
): undefined {
  const seconds = process.uptime().toFixed(1);
  terminal.say(`${done} in ${seconds} s. ${shown(dataset)} has ${plural(blocks, 'block')}, ${formatBytes(bytes)}.`);
  return printStats(stats, args, terminal);
}
