import { quoted } from '../../lib/base/errors.js';
import { runJob } from '../../lib/operations/run-job.js';
import { type Command, usageError } from '../command.js';
import { RESULT_GROUPS, resultOptions, WHERE_FLAGS } from '../flags.js';
import { printResult } from '../output.js';

function pairOf(param: string): [string, string] {
  const mark = param.indexOf('=');
  if (mark < 1) throw usageError(`--param takes KEY=VALUE, not ${quoted(param)}.`);
  return [param.slice(0, mark), param.slice(mark + 1)];
}

export default {
  arguments: '<job.mjs> <source...>',
  about: "Runs your own filter, map and reduce over a source. The job is the module's default export.",
  example: 'geoshard run examples/range-query.mjs cities.csv --param bbox=20.8,52.1,21.3,52.4',
  flags: {
    Options: { param: { value: 'KEY=VALUE', help: "text for the job's params", repeats: true }, ...WHERE_FLAGS },
    ...RESULT_GROUPS,
  },
  run(args, terminal) {
    const [job, ...sources] = args.positionals;
    const params = Object.fromEntries(args.all('param').map(pairOf));
    const result = runJob(job, sources, { ...resultOptions(args, terminal), where: args.text('where'), params });
    return printResult(result, args, terminal);
  },
} satisfies Command;
