import { plural } from '../../lib/base/errors.js';
import { type Validation, validate } from '../../lib/operations/validate/validate.js';
import type { Command } from '../command.js';
import { READ_FLAGS, RUN_FLAGS, sourceOptions } from '../flags.js';

function describe({ valid, blocks, rows, findings }: Validation): string {
  const lines = findings.map(
    ({ severity, file, invariant, message }) =>
      `${severity}: ${file}: ${message}${invariant ? ` [invariant ${invariant}]` : ''}`,
  );
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  const counts = `${plural(errors, 'error')}, ${plural(findings.length - errors, 'warning')}`;
  return [
    ...lines,
    `${valid ? 'Valid' : 'Not valid'}: ${plural(rows, 'row')} in ${plural(blocks, 'block')}; ${counts}.`,
  ].join('\n');
}

export default {
  arguments: '<path>',
  about: 'Reads every byte of a dataset and checks it against the format. Exits with 1 if it finds an error.',
  example: 'geoshard validate cities --json',
  flags: {
    Options: {
      json: { help: 'as JSON' },
      geometry: { help: 'also list invalid shapes, such as bow ties; the path may then be any source' },
    },
    Reading: READ_FLAGS,
    Running: RUN_FLAGS,
  },
  async run(args, terminal) {
    const validation = await validate(args.positionals[0], {
      ...sourceOptions(args, terminal),
      geometry: args.has('geometry'),
    });
    await terminal.print(args.has('json') ? JSON.stringify(validation, null, 2) : describe(validation));
    return validation.valid ? 0 : 1;
  },
} satisfies Command;
