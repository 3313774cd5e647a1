import { plural } from '../../lib/base/errors.js';
import { tiles } from '../../lib/operations/tiles.js';
import { shown } from '../../lib/storage/paths.js';
import { type Command, usageError } from '../command.js';
import { READ_FLAGS, RUN_FLAGS, sourceOptions, WHERE_FLAGS } from '../flags.js';
import { printStats } from '../output.js';

export default {
  arguments: '<source...>',
  about: 'Writes a pyramid of vector tiles as one PMTiles file, which any static host can serve to a map.',
  example: 'geoshard tiles cities -o cities.pmtiles --max-zoom 8 --columns name,population',
  flags: {
    Options: {
      output: { short: 'o', value: 'FILE', help: 'the PMTiles file to write' },
      'min-zoom': { value: 'N', help: 'default: 0' },
      'max-zoom': { value: 'N', help: 'at which no row is missing (default: 14)' },
      columns: { value: 'A,B', help: 'only these attributes' },
      ...WHERE_FLAGS,
    },
    Reading: READ_FLAGS,
    Running: RUN_FLAGS,
  },
  async run(args, terminal) {
    const file = args.text('output');
    if (!file || !/\.pmtiles$/i.test(file)) throw usageError('It needs a file to write: -o FILE.pmtiles.');
    const summary = await tiles(args.positionals, file, {
      ...sourceOptions(args, terminal),
      minZoom: args.number('min-zoom'),
      maxZoom: args.number('max-zoom'),
      columns: args.list('columns'),
      where: args.text('where'),
    });
    terminal.say(
      `Wrote ${plural(summary.tiles, 'tile')} of ${plural(summary.stats.rowsOut, 'row')} to ${shown(file)}.`,
    );
    return printStats(summary.stats, args, terminal);
  },
} satisfies Command;
