// The ways into SQL: a whole statement, and the expressions of `--where` and `--order-by`.
import type { Node, SelectStmt } from 'libpg-query';
import { plural } from '../base/errors.js';
import type { Run } from '../engine/run.js';
import { valuesOf } from '../exec/rows.js';
import type { Expr } from '../expr/expr.js';
import { refuse } from '../expr/library/entry.js';
import { optimise } from '../plan/optimise.js';
import { fieldsOf, type Plan, select } from '../plan/plan.js';
import { type Field, freeName, GEOMETRY } from '../table/schema.js';
import { batchOfRows } from '../table/values.js';
import { Binding, type Source, type Surroundings } from './binding.js';
import { bindOrder } from './calls.js';
import { Chain } from './chain.js';
import { bindCondition, bindExpr } from './expressions.js';
import { fromSource } from './from.js';
import { conditionsOf } from './joins.js';
import { parse, Text } from './parse.js';
import { Scope } from './scope.js';
import { bindQuery } from './select.js';
import { projected } from './stages.js';

/** The columns as users get them: with names that differ, intervals as text, and the first geometry as the rows' own. */
function resultOf(binding: Binding, syntax: SelectStmt): Plan {
  const query = bindQuery(syntax, new Scope(binding, bindQuery));
  if (query.columns.length === 0) binding.refuse(syntax, 'The query has no columns.');
  const taken = new Set<string>();
  const spokenFor = new Set(query.columns.map(({ name }) => name.toLowerCase()));
  const names = query.columns.map(({ name }) => {
    const free = taken.has(name.toLowerCase()) ? freeName(name, spokenFor) : name;
    for (const set of [taken, spokenFor]) set.add(free.toLowerCase());
    return free;
  });
  const first = query.columns.findIndex(({ expr }) => expr.kind.type === 'geometry');
  const values = query.columns.map(({ expr }, i): Expr => {
    if (expr.kind.sql === 'interval') return binding.tools.apply('::text', expr);
    if (expr.kind.type !== 'geometry') return expr;
    const { sql: _, ...kind } = expr.kind;
    return { ...expr, kind: i === first && names.indexOf(GEOMETRY.name) > i ? { ...kind, primary: true } : kind };
  });
  const plan = projected(binding, query, names, values);
  const { params, run } = binding.surroundings;
  const unused = params.length - binding.usedParams.size;
  if (unused > 0) run.warn(`The query does not use ${unused} of the ${plural(params.length, 'parameter')} given.`);
  return plan;
}

export async function planStatement(query: string, surroundings: Surroundings): Promise<Plan> {
  const text = new Text(query);
  const statement = await parse(text);
  const explained = 'ExplainStmt' in statement ? statement.ExplainStmt : undefined;
  const syntax = explained?.query ?? statement;
  const plan = await Binding.complete(text, surroundings, (binding) => {
    if (explained?.options) binding.unsupported(explained.options, 'An option of EXPLAIN');
    if ('SelectStmt' in syntax)
      return binding.at({ location: query.search(/\S/) }, () => resultOf(binding, syntax.SelectStmt));
    throw text.error(
      'Only queries are supported: SELECT, WITH, VALUES and EXPLAIN. To keep the rows, use -o or "geoshard index".',
      query.search(/\S/),
    );
  });
  if (!explained) return plan;
  const fields: Field[] = [{ name: 'QUERY PLAN', type: 'text' }];
  const lines = await (await import('../exec/explain.js')).explain(
    optimise(plan, surroundings.run.options.broadcastBytes),
  );
  return valuesOf(
    surroundings.run,
    [
      batchOfRows(
        fields,
        lines.map((line) => [line]),
      ),
    ],
    fields,
  );
}

/**
 * The same rows and columns, filtered or sorted by the text of a clause. Programs pass on such text from their own users,
 * so it cannot read other sources.
 */
export async function planClause(
  run: Run,
  clause: 'WHERE' | 'ORDER BY',
  written: string,
  source: Source,
): Promise<Plan> {
  const open = async (): Promise<never> => refuse('Only a whole query can read other tables. See "geoshard sql".');
  const surroundings = { run, params: [], open };
  const text = new Text(written, `SELECT ${clause} `);
  const {
    whereClause,
    sortClause,
    op: _op,
    limitOption: _,
    ...rest
  } = ((await parse(text)) as { SelectStmt: SelectStmt }).SelectStmt;
  return Binding.complete(text, surroundings, (binding) => {
    const extra = [...Object.values(rest), ...(whereClause && sortClause ? [sortClause] : [])];
    if (extra.length > 0) binding.refuse(extra, `Only what would follow ${clause} can be given here.`);
    const scope = new Scope(binding, bindQuery);
    const own = fieldsOf(source.plan).map(({ name }) => binding.name(name));
    const { rows, names } = fromSource(binding, source, (name) => name);
    Object.assign(scope, { names, clause: { name: clause } });
    const chain = new Chain(
      binding,
      rows.plan(whereClause ? conditionsOf(bindCondition(whereClause, scope), binding) : []),
    );
    chain.sort(bindOrder(sortClause, scope, (node: Node) => bindExpr(node, scope)));
    return select(
      chain.plan,
      fieldsOf(chain.plan).filter(({ name }) => own.includes(name)),
    );
  });
}
