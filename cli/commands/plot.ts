import type { Box } from '../../lib/geometry/box.js';
import { plot } from '../../lib/operations/plot/plot.js';
import { shown } from '../../lib/storage/paths.js';
import { type Command, usageError } from '../command.js';
import { READ_FLAGS, RUN_FLAGS, sourceOptions, WHERE_FLAGS } from '../flags.js';
import { printStats } from '../output.js';

export default {
  arguments: '<source...>',
  about: 'Draws a source as a PNG: points by their density and shapes as outlines, or all coloured by a column.',
  example: 'geoshard plot cities -o cities.png --blocks',
  flags: {
    Options: {
      output: { short: 'o', value: 'FILE', help: 'the PNG to write' },
      bbox: { value: 'XMIN,YMIN,XMAX,YMAX', help: 'what to show (default: everything)' },
      'color-by': { value: 'COLUMN', help: 'fill polygons, and colour lines and points, by its values' },
      blocks: { help: "lay the blocks' MBRs over it" },
      width: { value: 'N', help: 'in pixels (default: 1600)' },
      ...WHERE_FLAGS,
    },
    Reading: READ_FLAGS,
    Running: RUN_FLAGS,
  },
  async run(args, terminal) {
    const file = args.text('output');
    if (file === undefined || file === '-') throw usageError('It needs a file to write: -o FILE.png.');
    const stats = await plot(args.positionals, file, {
      ...sourceOptions(args, terminal),
      bbox: args.numbers('bbox', 4) as Box | undefined,
      blocks: args.has('blocks'),
      colorBy: args.text('color-by'),
      width: args.number('width'),
      where: args.text('where'),
    });
    terminal.say(`Wrote ${shown(file)}.`);
    return printStats(stats, args, terminal);
  },
} satisfies Command;
