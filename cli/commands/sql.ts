import { quoted } from '../../lib/base/errors.js';
import { sql } from '../../lib/operations/sql.js';
import { readMetadata } from '../../lib/storage/files.js';
import { type Command, usageError } from '../command.js';
import { RESULT_GROUPS, resultOptions } from '../flags.js';
import { printResult } from '../output.js';

function tablesOf(pairs: string[]): Record<string, string[]> {
  const tables: Record<string, string[]> = Object.create(null);
  for (const pair of pairs) {
    const [, name, source] = /^([^=]+)=(.+)$/s.exec(pair) ?? [];
    if (!name) throw usageError(`--table takes NAME=SOURCE, not ${quoted(pair)}.`);
    if (name in tables) throw usageError(`--table names ${quoted(name)} twice.`);
    tables[name] = [source];
  }
  return tables;
}

export default {
  arguments: '[query]',
  about: "Runs a query in PostgreSQL's dialect, with PostGIS's functions, on files and datasets.",
  example: `geoshard sql "SELECT country, count(*) FROM countries k JOIN cities c ON ST_Contains(k.geometry, c.geometry) GROUP BY 1"`,
  flags: {
    Options: {
      file: { short: 'f', value: 'FILE', help: 'read the query from a file' },
      table: {
        value: 'NAME=SOURCE',
        repeats: true,
        help: 'a table (default: the folder NAME, or the one file NAME.*)',
      },
      param: { value: 'VALUE', repeats: true, help: 'the value of $1, then that of $2, and so on' },
    },
    ...RESULT_GROUPS,
  },
  async run(args, terminal) {
    const [[written], file] = [args.positionals, args.text('file')];
    if ((written === undefined) === (file === undefined)) throw usageError('It takes either a query or -f FILE.');
    const query = file === undefined ? written : new TextDecoder().decode(await readMetadata(file));
    const options = {
      ...resultOptions(args, terminal),
      tables: tablesOf(args.all('table')),
      params: args.all('param'),
    };
    return printResult(sql(query, options), args, terminal);
  },
} satisfies Command;
