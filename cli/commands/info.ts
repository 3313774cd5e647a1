import { plural } from '../../lib/base/errors.js';
import { formatBytes } from '../../lib/base/limits.js';
import { type Info, info, listBlocks } from '../../lib/operations/info.js';
import { type Command, usageError } from '../command.js';
import { OUTPUT_FLAGS, RESULT_GROUPS, resultOptions } from '../flags.js';
import { printResult } from '../output.js';

function describe({
  format,
  rows,
  bytes,
  bbox,
  crs,
  columns,
  detected = {},
  version,
  partitioner,
  time,
  compression,
  plain,
  quality,
  blocks,
}: Info): string {
  const facts: [string, string][] = [
    ['Format', version ? `${format}, version ${version}` : format],
    ['Size', `${plural(rows, 'row')}, ${formatBytes(bytes)}`],
    ['Extent', bbox?.join(',') ?? 'none'],
    ['CRS', crs ?? 'not named'],
    ...Object.entries(detected).map(([key, value], i): [string, string] => [
      i ? '' : 'Detected',
      `${key}: ${JSON.stringify(value)}`,
    ]),
    ...columns.map(({ name, type }, i): [string, string] => [i ? '' : 'Columns', `${name}: ${type}`]),
  ];
  if (quality && blocks) {
    facts.push(
      [
        'Blocks',
        `${blocks.length}, partitioned by ${partitioner}${time ? `, and by the ${time.period} of ${time.column}` : ''}`,
      ],
      ['Compression', `${compression}${plain ? ', plain' : ''}`],
      ['Balance', `the largest block has ${quality.balance.toFixed(2)} times the mean number of rows`],
      ['Overlap', `${(quality.overlap * 100).toFixed(1)}% of the area of the blocks' MBRs`],
      ['Replication', `each row is stored ${quality.replication.toFixed(2)} times`],
    );
    if (quality.needsCompaction) facts.push(['Advice', 'appends have fragmented it, so "geoshard compact" would pay']);
  }
  return facts.map(([label, fact]) => `${label.padEnd(12)} ${fact}`).join('\n');
}

export default {
  arguments: '<source...>',
  about:
    'Describes a source: its columns and extent, what was detected in a raw file, and how well a dataset is partitioned.',
  example: 'geoshard info cities.csv --json',
  flags: {
    Options: {
      json: { help: 'as JSON' },
      blocks: { help: 'give the blocks as rows with their MBRs, in any output format' },
    },
    ...RESULT_GROUPS,
  },
  async run(args, terminal) {
    const options = resultOptions(args, terminal);
    if (args.has('blocks') && !args.has('json'))
      return printResult(listBlocks(args.positionals, options), args, terminal);
    const stray = Object.keys(OUTPUT_FLAGS).find((flag) => args.has(flag));
    if (stray) throw usageError(`--${stray} goes only with --blocks.`);
    const found = await info(args.positionals, options);
    await terminal.print(args.has('json') ? JSON.stringify(found, null, 2) : describe(found));
    return 0;
  },
} satisfies Command;
