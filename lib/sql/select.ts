// Binds the clauses of a query: SELECT, UNION or VALUES.
import type { CommonTableExpr, Node, ResTarget, SelectStmt, WithClause } from 'libpg-query';
import { quoted } from '../base/errors.js';
import { valuesOf } from '../exec/rows.js';
import { column, columnOfCells, type Expr, type Literal } from '../expr/expr.js';
import { constantOf, refuse } from '../expr/library/entry.js';
import { fieldsOf, type Output, type Plan } from '../plan/plan.js';
import { Batch } from '../table/batch.js';
import { bindOrder } from './calls.js';
import { deferralOf } from './chain.js';
import { bindCondition, bindExpr, nameOf } from './expressions.js';
import { bindFrom, type From, fromPlan } from './from.js';
import { conditionsOf } from './joins.js';
import { wordsOf } from './parse.js';
import { isAggregate } from './resolve.js';
import { type Clause, findColumn, matching, type Scope } from './scope.js';
import { projected, type Select } from './stages.js';
import { callsIn, hardened, keyOf } from './terms.js';

/** Each WITH query sees those before it. It is bound anew wherever it is used. */
function bindWith(clause: WithClause | undefined, around: Scope): Scope {
  if (clause?.recursive) around.binding.unsupported(clause, 'WITH RECURSIVE');
  const names = new Set<string>();
  return (clause?.ctes ?? []).reduce((scope, node) => {
    const query = (node as { CommonTableExpr: CommonTableExpr }).CommonTableExpr;
    const { ctename: name = '', ctequery = {} } = query;
    if (!('SelectStmt' in ctequery)) around.binding.unsupported(query, 'A statement that writes');
    if (names.has(name)) around.binding.refuse(query, `Two WITH queries are called ${quoted(name)}.`);
    names.add(name);
    const next = scope.inner();
    next.withQueries.set(name, { query, scope });
    return next;
  }, around);
}

function fromColumns({ binding }: Scope, plan: Plan, labels: string[]): From {
  return fromPlan(
    binding,
    plan,
    fieldsOf(plan).map((field, i) => ({ name: labels[i], expr: column(field) })),
  );
}

function bindValues(lists: Node[], scope: Scope): From {
  const { binding } = scope;
  const { tools } = binding;
  scope.clause = { name: 'VALUES' };
  const rows = lists.map((list) => (('List' in list && list.List.items) || []).map((node) => bindExpr(node, scope)));
  for (const [i, row] of rows.entries()) {
    if (row.length !== rows[0].length) binding.refuse(lists[i], 'The rows of VALUES must have the same length.');
    if (row.some(({ op }) => op !== 'literal')) binding.unsupported(lists[i], 'In VALUES, anything but constants');
  }
  const labels = rows[0].map((_, i) => `column${i + 1}`);
  const values = labels.map(
    (_, i) => tools.unify(rows.map((row) => row[i])).map((it) => hardened(it, tools)) as Literal[],
  );
  const fields = values.map(([{ kind }], i) => ({ ...kind, name: binding.name(labels[i]) }));
  const columns = values.map((cells, i) =>
    columnOfCells(
      fields[i],
      cells.map(({ cell }) => cell),
    ),
  );
  return fromColumns(
    scope,
    valuesOf(binding.surroundings.run, [Batch.of(rows.length, fields, columns)], fields),
    labels,
  );
}

function bindUnion(syntax: SelectStmt, scope: Scope): From {
  const { binding } = scope;
  if (syntax.op !== 'SETOP_UNION')
    binding.unsupported(syntax.rarg, syntax.op === 'SETOP_EXCEPT' ? 'EXCEPT' : 'INTERSECT');
  const sides = [syntax.larg, syntax.rarg].map((side) => bindQuery(side as SelectStmt, scope));
  const [{ columns }, other] = sides;
  if (columns.length !== other.columns.length)
    binding.refuse(syntax.rarg, 'The two sides of a UNION must have as many columns.');
  if (scope.correlated.length > 0) binding.unsupported(syntax, 'A UNION that reads columns of an outer query');
  const valueAt = (side: Select, i: number): Expr => side.constants[i] ?? binding.typed(side.columns[i].expr);
  const pairs = columns.map((_, i) =>
    binding.at(syntax.rarg?.targetList?.[i], () => binding.tools.unify(sides.map((side) => valueAt(side, i)))),
  );
  const names = columns.map(({ name }) => binding.name(name));
  const [left, right] = sides.map((side, i) => ({
    ...projected(
      binding,
      side,
      names,
      pairs.map((pair) => pair[i]),
    ),
    typed: true,
  }));
  return fromColumns(
    scope,
    { node: 'union', left, right },
    columns.map(({ name }) => name),
  );
}

function bindTarget({ name, val }: ResTarget, scope: Scope): Output[] {
  const node = val as Node;
  if (!('ColumnRef' in node)) return [{ name: name ?? nameOf(node) ?? '?column?', expr: bindExpr(node, scope) }];
  return scope.binding
    .at(node, () => scope.lookUp(wordsOf(node.ColumnRef.fields)))
    .map((found) => {
      const expr = { ...found.expr };
      scope.binding.places.set(expr, node.ColumnRef);
      return { name: name ?? found.name, expr };
    });
}

/** In GROUP BY and ORDER BY, a number or a bare name may stand for a column of the result. Gives its position. */
function positionOf(node: Node, labels: string[], values?: Expr[]): number | undefined {
  if ('A_Const' in node) {
    const position = node.A_Const.ival?.ival ?? 0;
    if (!node.A_Const.ival) refuse('A constant here must be the number of a column.');
    return position >= 1 && position <= labels.length ? position - 1 : refuse(`The result has no column ${position}.`);
  }
  const [name, dotted] = 'ColumnRef' in node ? wordsOf(node.ColumnRef.fields) : [];
  if (name === undefined || dotted !== undefined) return undefined;
  const found = matching([...labels.keys()], name, (i) => labels[i]);
  if (values && new Set(found.map((i) => keyOf(values[i]))).size > 1)
    refuse(`The column ${quoted(name)} is ambiguous.`);
  return found[0];
}

function countOf(node: Node | undefined, name: string, scope: Scope): number | undefined {
  if (!node) return undefined;
  return scope.binding.at(node, () => {
    const given = scope.within({ clause: { name } }, () => bindExpr(node, scope));
    const value = scope.binding.tools.apply('::integer', given);
    if (value.op === 'literal' && value.cell === null) return undefined;
    const count = Number(constantOf(value, name));
    return count >= 0 ? count : refuse(`${name} must not be negative.`);
  });
}

/** The keys come before the list of the SELECT, whose aggregates need them, so they bind any items that they name. */
function bindKeys(nodes: Node[], targets: ResTarget[], scope: Scope): Expr[] {
  const { binding } = scope;
  scope.clause = { name: 'GROUP BY' };
  const items = targets.flatMap((target) => {
    const starred = nameOf(target.val) === '*' ? bindTarget(target, scope) : undefined;
    const lazy = { name: target.name ?? nameOf(target.val) ?? '', value: () => bindTarget(target, scope)[0].expr };
    return starred?.map(({ name, expr }) => ({ name, value: () => expr })) ?? [lazy];
  });
  return nodes.map((node) =>
    binding.at(node, () => {
      const own = 'ColumnRef' in node && findColumn(scope.names.columns, wordsOf(node.ColumnRef.fields)[0]);
      const position = own
        ? undefined
        : positionOf(
            node,
            items.map(({ name }) => name),
          );
      return binding.typed(
        hardened(position === undefined ? bindExpr(node, scope) : items[position].value(), binding.tools),
      );
    }),
  );
}

const SELECTING: Clause = { name: 'SELECT', aggregates: true, windows: true };

export function bindQuery(syntax: SelectStmt, around: Scope): Select {
  const { binding } = around;
  const { tools } = binding;
  if (syntax.intoClause) binding.unsupported(syntax.intoClause, 'SELECT INTO');
  if (syntax.lockingClause) binding.unsupported(syntax, 'A lock, such as FOR UPDATE,');
  if (syntax.limitOption === 'LIMIT_OPTION_WITH_TIES') binding.unsupported(syntax.limitCount, 'WITH TIES');
  const scope = bindWith(syntax.withClause, around).inner();
  const whole = syntax.larg ? bindUnion(syntax, scope) : syntax.valuesLists && bindValues(syntax.valuesLists, scope);
  const { rows, names } = whole ?? bindFrom(syntax.fromClause ?? [], scope);
  Object.assign(scope, { names, windows: syntax.windowClause });
  const conditions = (node: Node | undefined, clause: Clause): Expr[] =>
    node
      ? conditionsOf(
          scope.within({ clause }, () => bindCondition(node, scope)),
          binding,
        )
      : [];
  const where = conditions(syntax.whereClause, { name: 'WHERE' });
  const targets = (syntax.targetList ?? []).map((node) => (node as { ResTarget: ResTarget }).ResTarget);
  scope.keys = bindKeys(syntax.groupClause ?? [], targets, scope);
  scope.clause = SELECTING;
  const outputs = whole ? names.columns : targets.flatMap((target) => bindTarget(target, scope));
  const values = outputs.map(({ expr }, i) => binding.at(targets[i], () => hardened(expr, tools)));
  const having = conditions(syntax.havingClause, { name: 'HAVING', aggregates: true });
  const bindKey = (node: Node): Expr => {
    const position = binding.at(node, () =>
      positionOf(
        node,
        outputs.map(({ name }) => name),
        values,
      ),
    );
    return position === undefined ? hardened(bindExpr(node, scope), tools) : binding.typed(values[position]);
  };
  const order = bindOrder(syntax.sortClause, scope, bindKey);
  // A plain DISTINCT is a list of one empty node.
  const on = syntax.distinctClause?.filter((node) => Object.keys(node).length > 0);
  const distinct = on?.length === 0 || (syntax.larg !== undefined && !syntax.all);
  const distinctOn = on?.length ? on.map(bindKey) : undefined;
  const among = (exprs: Expr[], expr: Expr): boolean => exprs.some((it) => keyOf(it) === keyOf(expr));
  if (distinct && !order.every(({ expr }) => among(values, expr)))
    binding.refuse(syntax.sortClause, 'With DISTINCT, the ORDER BY can have only columns of the result.');
  const others = distinctOn ? order.findIndex(({ expr }) => !among(distinctOn, expr)) : -1;
  if (
    others >= 0 &&
    !distinctOn?.every((key) =>
      among(
        order.slice(0, others).map(({ expr }) => expr),
        key,
      ),
    )
  )
    binding.refuse(on, 'The ORDER BY must begin with the values of DISTINCT ON.');
  const dumps = values.flatMap((value) => callsIn(value, (it) => deferralOf(it)?.what === 'rows'));
  if (new Set(dumps.map(({ args }) => keyOf(args[0]))).size > 1)
    binding.unsupported(syntax, 'More than one function that gives rows, in one SELECT,');
  const [limit, offset = 0] = [
    countOf(syntax.limitCount, 'LIMIT', scope),
    countOf(syntax.limitOffset, 'OFFSET', scope),
  ];
  const { correlated } = scope;
  const grouped =
    scope.keys.length > 0 ||
    syntax.havingClause ||
    [...values, ...order.map(({ expr }) => expr), ...(distinctOn ?? [])].some(
      (it) => callsIn(it, isAggregate).length > 0,
    );
  const passes = (value: Expr): boolean => value.op === 'column' && correlated.length === 0;
  const columns = values.map((value, i) => {
    if (distinct || !passes(value)) binding.typed(value);
    const { name } = outputs[i];
    return { name, expr: value.op === 'column' && passes(value) ? value : binding.column(name, value.kind) };
  });
  const constants = outputs.map(({ expr }) => (expr.kind.sql === 'unknown' ? expr : undefined));
  const keys = grouped ? scope.keys : undefined;
  return {
    rows,
    conditions: where,
    keys,
    having,
    values,
    columns,
    constants,
    distinct,
    distinctOn,
    order,
    limit,
    offset,
    correlated,
  };
}
