// The FROM of a query: tables, WITH queries, subqueries, functions that give rows, and joins of them.

import type { Alias, JoinExpr, Node, RangeFunction, RangeVar, SelectStmt } from 'libpg-query';
import { quoted } from '../base/errors.js';
import { valuesOf } from '../exec/rows.js';
import { type Call, column, type Expr } from '../expr/expr.js';
import { refuse } from '../expr/library/entry.js';
import { isExtension } from '../formats/registry.js';
import { surveys } from '../formats/table.js';
import { fieldsOf, mapScans, type Plan, select } from '../plan/plan.js';
import { Batch } from '../table/batch.js';
import { GEOMETRY, isInternal, ORDINAL, shownName } from '../table/schema.js';
import type { Binding, Source } from './binding.js';
import { bindCall, bindParts, nameOfCall } from './calls.js';
import { Chain, deferralOf } from './chain.js';
import { bindCondition, bindExpr } from './expressions.js';
import { added, conditionsOf, fullJoin, innerJoin, outerJoin, type Rows, rowsOf } from './joins.js';
import { wordsOf } from './parse.js';
import { findColumn, type Named, type Names, NO_NAMES, type Scope } from './scope.js';
import { applied, planOf, type Select } from './stages.js';
import { keyOf, namesIn, readsOnly, TRUE } from './terms.js';

export interface From {
  rows: Rows;
  names: Names;
}

/** An item that reads the columns of those before it, and so can only be added to them. */
interface Lateral {
  names: Names;
  reads: Expr[];
  own: ReadonlySet<string>;
  addTo(plan: Plan, keeps: boolean): Plan;
}

function aliased(columns: Named[], alias: Alias | undefined, name?: string): Names {
  const given = wordsOf(alias?.colnames);
  const shown = columns.filter(({ hidden }) => !hidden).length;
  if (given.length > shown) refuse(`${given.length} names are given for ${shown} columns.`);
  const named = columns.map((it, i) => ({ ...it, name: given[i] ?? it.name }));
  const table = alias?.aliasname ?? name;
  return { columns: named, tables: table === undefined ? [] : [[table, named]] };
}

export function fromPlan(binding: Binding, plan: Plan, columns: Named[]): From {
  return { rows: rowsOf(binding, namesIn(plan), () => plan), names: { columns, tables: [] } };
}

/** The columns of a source, which have the names `planned` in the plan. */
function columnsOfSource({ columns, table, plan }: Source, planned: Expr[]): Named[] {
  const all = fieldsOf(plan).map(({ name }, i) => ({ name, expr: planned[i], hidden: !columns.includes(name) }));
  const shown = columns.map((name) => all.find((it) => it.name === name) as Named);
  const hidden = all.filter((it) => it.hidden && !isInternal(it.name));
  const own = shown.findIndex(({ name }) => name === GEOMETRY.name);
  const [name, first] = [table?.geometryName, shown.findIndex(({ expr }) => expr.kind.type === 'geometry')];
  if (own < 0) return [...shown, ...hidden];
  // Among several geometries the source's own comes first, under the name that it has in the file.
  const [geometry] = shown.splice(own, 1);
  const free = name !== undefined && !all.some((it) => it.name === name);
  const names = !free ? [GEOMETRY.name] : first < own ? [name, GEOMETRY.name] : [GEOMETRY.name, name];
  shown.splice(first, 0, { ...geometry, name: names[0] });
  return [...shown, ...hidden, ...names.slice(1).map((other) => ({ ...geometry, name: other, hidden: true }))];
}

/** The rows of a source, whose columns are called `names` in the plan. */
export function fromSource(binding: Binding, source: Source, nameOf: (name: string) => string): From {
  const plan = mapScans(source.plan, (scan) => ({ ...scan, table: surveys.get(scan.table) ?? scan.table }));
  const fields = fieldsOf(plan);
  const names = fields.map(({ name }) => nameOf(name));
  const ordinal = names[fields.findIndex(({ name }) => name === ORDINAL.name)];
  for (const [i, { untyped }] of fields.entries()) binding.origins.set(names[i], { source, ordinal, untyped });
  const renamed = select(plan, fields, names);
  return fromPlan(binding, renamed, columnsOfSource(source, fieldsOf(renamed).map(column)));
}

function fromQuery(query: Select, scope: Scope, names: Names, lateral: boolean): From | Lateral {
  const { binding } = scope;
  const own = new Set(query.columns.map(({ expr }) => expr.name));
  if (query.correlated.length === 0) return { rows: rowsOf(binding, own, () => planOf(binding, query)), names };
  if (!lateral)
    refuse('A subquery in FROM can read outer columns only if it is LATERAL, and they are of the same FROM.');
  return { names, own, reads: query.correlated, addTo: (plan, keeps) => applied(binding, query, plan, keeps).plan };
}

function bindTable(syntax: RangeVar, scope: Scope): From {
  const { binding } = scope;
  const { catalogname, schemaname, relname = '', alias, location = 0 } = syntax;
  // `city.zones` is a layer of a source, but `city.csv` was meant as a file.
  if (catalogname !== undefined || (schemaname !== undefined && isExtension(relname)))
    refuse(
      `A source with a dot in its name goes in double quotes: "${[catalogname ?? [], schemaname, relname].flat().join('.')}".`,
    );
  binding.countTable();
  const own = schemaname === undefined && scope.withQuery(relname);
  if (own) {
    const query = scope.bindQuery((own.query.ctequery as { SelectStmt: SelectStmt }).SelectStmt, own.scope);
    const { columns } = aliased(query.columns, { colnames: own.query.aliascolnames });
    return fromQuery(query, scope, aliased(columns, alias, relname), false) as From;
  }
  const source = binding.source(
    schemaname ?? relname,
    binding.text.from(location).startsWith('"'),
    syntax,
    schemaname && relname,
  );
  const prefix = alias?.aliasname ?? relname.replace(/.*[\\/]/, '');
  const { rows, names } = fromSource(binding, source, (name) => binding.name(`${prefix}.${shownName(name)}`));
  return { rows, names: aliased(names.columns, alias, relname) };
}

function bindFunction(syntax: RangeFunction, scope: Scope): Lateral {
  const { binding } = scope;
  const [first, second] = syntax.functions ?? [];
  const [node] = ('List' in first && first.List.items) || [];
  if (second || syntax.ordinality || syntax.coldeflist || !('FuncCall' in node))
    return binding.unsupported(syntax, 'In FROM, anything more than the call of one function');
  const name = nameOfCall(node.FuncCall);
  const value = scope.within({ clause: { name: 'FROM', windows: true } }, () =>
    bindCall(node.FuncCall, scope, (arg) => bindExpr(arg, scope)),
  );
  const values = name === 'st_dump' ? bindParts((value as Call).args[0], scope) : [value];
  const labels = name === 'st_dump' ? ['path', 'geom'] : [syntax.alias?.aliasname ?? name];
  const columns = values.map(({ kind }, i) => ({ name: labels[i], expr: binding.column(labels[i], kind) }));
  const addTo = (plan: Plan, keeps: boolean): Plan => {
    if (keeps && deferralOf(value)) binding.unsupported(syntax, `A left join with ${name}`);
    const chain = new Chain(binding, plan);
    chain.extend(columns.map(({ expr }, i) => ({ name: expr.name, expr: values[i] })));
    return chain.plan;
  };
  const own = new Set(columns.map(({ expr }) => expr.name));
  return { names: aliased(columns, syntax.alias, name), own, reads: [value], addTo };
}

function together(left: Names, right: Names): Names {
  const twice = right.tables.find(([alias]) => left.tables.some(([other]) => other === alias));
  if (twice) refuse(`Two tables are called ${quoted(twice[0])}. Give one another name with AS.`);
  return { columns: [...left.columns, ...right.columns], tables: [...left.tables, ...right.tables] };
}

/** The conditions of USING or NATURAL, and the names in which each pair of columns has become one. */
function using(join: JoinExpr, left: Names, right: Names, binding: Binding): [Expr[], Names] {
  const shown = left.columns.filter(
    ({ name, hidden }) => !hidden && right.columns.some((it) => !it.hidden && it.name === name),
  );
  const pairs = (join.isNatural ? shown.map(({ name }) => name) : wordsOf(join.usingClause)).map((name) =>
    [left, right].map(
      ({ columns }) => findColumn(columns, name) ?? refuse(`One side of the join has no column ${quoted(name)}.`),
    ),
  );
  const values = pairs.map((pair) => pair.map(({ expr }) => binding.typed(expr)));
  const merged = values.map(([a, b], i) => ({
    name: pairs[i][0].name,
    expr:
      join.jointype === 'JOIN_FULL' ? binding.tools.apply('coalesce', a, b) : join.jointype === 'JOIN_RIGHT' ? b : a,
  }));
  const { columns, tables } = together(left, right);
  const rest = columns.filter((it) => !pairs.flat().includes(it));
  return [values.map((pair) => binding.tools.apply('=', ...pair)), { columns: [...merged, ...rest], tables }];
}

function joinItems(left: From, right: From | Lateral, join: JoinExpr, scope: Scope): From {
  const { binding } = scope;
  const { jointype: type = 'JOIN_INNER', quals, alias } = join;
  const [equal, both] = using(join, left.names, right.names, binding);
  const test = quals && scope.within({ names: both, clause: { name: 'ON' } }, () => bindCondition(quals, scope));
  const on = [...equal, ...(test && keyOf(test) !== keyOf(TRUE) ? conditionsOf(test, binding) : [])];
  const names = alias ? aliased(both.columns, alias) : both;
  if (join.join_using_alias) binding.unsupported(join, 'A name for the columns of USING');
  const own = 'own' in right ? right.own : right.rows.names;
  if (![...on, ...('own' in right ? right.reads : [])].every((expr) => readsOnly(expr, left.rows.names, own)))
    binding.unsupported(
      quals ?? join,
      'In a FROM, a column of an outer query or of an earlier join (move the condition to the WHERE)',
    );
  if ('own' in right) {
    if (type !== 'JOIN_INNER' && (type !== 'JOIN_LEFT' || on.length > 0))
      binding.unsupported(quals ?? join, 'An outer join with LATERAL, other than LEFT JOIN ... ON true,');
    const rows = added(binding, left.rows, own, (plan) => right.addTo(plan, type === 'JOIN_LEFT'));
    return { names, rows: { ...rows, plan: (conditions) => rows.plan([...on, ...conditions]) } };
  }
  if (type === 'JOIN_INNER') return { names, rows: innerJoin(binding, left.rows, right.rows, on) };
  if (type === 'JOIN_FULL') return { names, rows: fullJoin(binding, left.rows, right.rows, on) };
  const [kept, other] = type === 'JOIN_LEFT' ? [left.rows, right.rows] : [right.rows, left.rows];
  return { names, rows: added(binding, kept, other.names, (plan) => outerJoin(binding, plan, other, 'left', on)) };
}

/** What a query with no FROM reads. */
function oneRow(binding: Binding): From {
  return fromPlan(binding, valuesOf(binding.surroundings.run, [Batch.of(1, [], [])], []), []);
}

/** `before` are the names that a lateral item can see. */
function bindItem(node: Node, scope: Scope, before: Names): From | Lateral {
  const { binding } = scope;
  return binding.at(node, () => {
    if ('RangeVar' in node) return bindTable(node.RangeVar, scope);
    if ('RangeFunction' in node) return scope.within({ names: before }, () => bindFunction(node.RangeFunction, scope));
    if ('RangeSubselect' in node) {
      const { subquery, alias, lateral = false } = node.RangeSubselect;
      const query = scope.within({ names: lateral ? before : NO_NAMES }, () =>
        scope.bindQuery((subquery as { SelectStmt: SelectStmt }).SelectStmt, scope),
      );
      return fromQuery(query, scope, aliased(query.columns, alias), lateral);
    }
    if (!('JoinExpr' in node))
      return binding.unsupported(node, 'RangeTableSample' in node ? 'TABLESAMPLE' : 'This kind of table');
    const { larg, rarg } = node.JoinExpr;
    const left = bindFrom([larg as Node], scope);
    return joinItems(left, bindItem(rarg as Node, scope, left.names), node.JoinExpr, scope);
  });
}

export function bindFrom(nodes: Node[], scope: Scope): From {
  let from: From | undefined;
  for (const node of nodes) {
    const [left, item] = [from, bindItem(node, scope, from?.names ?? NO_NAMES)];
    from =
      left || 'own' in item
        ? scope.binding.at(node, () => joinItems(left ?? oneRow(scope.binding), item, {}, scope))
        : item;
  }
  return from ?? oneRow(scope.binding);
}
