import { plural } from '../../lib/base/errors.js';
import { formatBytes } from '../../lib/base/limits.js';
import { vacuum } from '../../lib/operations/index/vacuum.js';
import { shown } from '../../lib/storage/paths.js';
import type { Command } from '../command.js';

export default {
  arguments: '<dataset>',
  about: 'Frees the versions that were replaced long enough ago. With --keep 0, deleted rows are erased for good.',
  example: 'geoshard vacuum cities --keep 0',
  flags: { Options: { keep: { value: 'TIME', help: 'how long a replaced version stays: 0, 12h, 7d (default), ...' } } },
  async run(args, terminal) {
    const [dataset] = args.positionals;
    const { versions, files, bytes } = await vacuum(dataset, { keep: args.text('keep') });
    const deleted = `${plural(files, 'file')}, ${formatBytes(bytes)}`;
    terminal.say(`Freed ${plural(versions, 'version')} of ${shown(dataset)}, and deleted ${deleted}. No row changed.`);
    return 0;
  },
} satisfies Command;
