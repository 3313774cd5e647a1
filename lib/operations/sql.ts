import { GeoshardError, quoted } from '../base/errors.js';
import type { Run } from '../engine/run.js';
import type { ReadOptions } from '../formats/input-format.js';
import { fieldsOf } from '../plan/plan.js';
import { namesOf } from '../table/schema.js';
import { checkReadOptions, hasLayers, RESULT_OPTIONS } from './options.js';
import { Result, type ResultOptions } from './result.js';
import { optionsFor, type SourceLike, sideOf } from './source.js';
import type { View } from './view.js';

/** The reading options apply to every table. To read one otherwise, give it as what `open()` gives. */
export interface SqlOptions extends ResultOptions, ReadOptions {
  /** Sources by the names that the query calls them. Other names are looked for in the current folder. */
  tables?: Record<string, SourceLike>;
  /** The values of `$1`, `$2` and so on. */
  params?: readonly unknown[];
}

async function viewOfQuery(
  run: Run,
  query: string,
  { tables = {}, params = [], ...options }: SqlOptions,
): Promise<View> {
  const [{ planStatement }, { findTable }] = await Promise.all([
    import('../sql/statement.js'),
    import('../sql/find-table.js'),
  ]);
  const [views, unused] = [[] as View[], new Set(Object.keys(tables))];
  const open = async (name: string, isQuoted: boolean, layer = options.layer): Promise<View> => {
    const found = await findTable(name, isQuoted, Object.keys(tables));
    if (found.given) unused.delete(found.name);
    const view = await sideOf(run, found.given ? tables[found.name] : found.name, {
      everyGeometry: true,
      ...options,
      layer,
    });
    if (layer !== options.layer && !hasLayers(view)) throw new GeoshardError('usage', `${view.name} has no layers.`);
    views.push(view);
    return view;
  };
  const plan = await planStatement(query, { run, params, open });
  checkReadOptions(views, options, (message) => run.warn(message));
  for (const name of unused) run.warn(`The query does not use the table ${quoted(name)}.`);
  return { name: 'the result', plan, columns: namesOf(fieldsOf(plan)) };
}

/** The rows of a query in PostgreSQL's dialect, with PostGIS's functions. */
export function sql(query: string, sqlOptions: SqlOptions = {}): Result {
  if (typeof query !== 'string') throw new GeoshardError('usage', 'A query is a string.');
  if (!Array.isArray(sqlOptions.params ?? [])) throw new GeoshardError('usage', 'The parameters are a list.');
  const sources = [undefined, ...Object.values(sqlOptions.tables ?? {})];
  const options = optionsFor(sources, sqlOptions, [...RESULT_OPTIONS, 'tables', 'params']);
  return new Result(options, (run) => viewOfQuery(run, query, options));
}
