// Calls of functions by name: plain ones, aggregates, window functions, and those that give several rows.
import type { FuncCall, Node, SortBy, WindowDef } from 'libpg-query';
import { quoted } from '../base/errors.js';
import { type Call, type Expr, literal } from '../expr/expr.js';
import { constant, constantOf, kindNamed, refuse } from '../expr/library/entry.js';
import { RANKS } from '../plan/plan.js';
import { INTEGER, settled } from '../table/schema.js';
import { type Chain, changesRows, type Deferral, deferred, type Ordering } from './chain.js';
import { nearest } from './joins.js';
import { wordsOf } from './parse.js';
import { entryOfCall, isAggregate } from './resolve.js';
import type { Scope } from './scope.js';
import { callsIn, hardened, keyOf, mapCalls, only, TRUE } from './terms.js';

type Bind = (node: Node) => Expr;

export function bindOrder(nodes: Node[] = [], scope: Scope, bind: Bind): Ordering[] {
  return nodes.map((node) => {
    const { node: key, sortby_dir: direction, sortby_nulls: nulls } = (node as { SortBy: SortBy }).SortBy;
    if (direction === 'SORTBY_USING') scope.binding.unsupported(node, 'ORDER BY with USING');
    const descending = direction === 'SORTBY_DESC';
    const nullsFirst = nulls === 'SORTBY_NULLS_DEFAULT' ? descending : nulls === 'SORTBY_NULLS_FIRST';
    return { expr: hardened(bind(key as Node), scope.binding.tools), descending, nullsFirst };
  });
}

/** Calls that are written alike share a column. */
function columnFor(scope: Scope, hint: string, args: Expr[], how: unknown = ''): string {
  const key = JSON.stringify([hint, args.map(keyOf), how]);
  if (!scope.deferred.has(key)) scope.deferred.set(key, scope.binding.name(hint));
  return scope.deferred.get(key) as string;
}

/** `own` are the value and the fallback of a function that looks `offset` rows ahead. */
function windowCall(
  scope: Scope,
  name: string,
  partition: Expr[],
  order: Ordering[],
  own: Expr[] = [],
  offset = 0,
): Expr {
  const args = [...own, ...partition, ...order.map(({ expr }) => expr)];
  const attach = (chain: Chain, given: Expr[], column: string): void => {
    const [value, fallback, ...rest] = [...(own.length > 0 ? [] : [TRUE, TRUE]), ...given];
    const columns = rest.map((key) => chain.column(key, 'key'));
    const [parts, keys] = [columns.slice(0, partition.length), columns.slice(partition.length)];
    const gives = RANKS.find((rank) => rank === name) ?? {
      value: chain.column(value).name,
      fallback: chain.column(fallback).name,
      offset,
    };
    chain.sort([...parts.map((expr) => ({ expr })), ...order.map((how, i) => ({ ...how, expr: keys[i] }))]);
    chain.window(column, gives, parts, keys);
  };
  const column = columnFor(scope, name, args, [offset, order.map((how) => [how.descending, how.nullsFirst])]);
  return deferred(own[0] ? settled(own[0].kind) : INTEGER, args, { name: column, what: 'window', attach });
}

/** With what it takes from the named window that it refers to. */
function completed(window: WindowDef, scope: Scope, name = window.name ?? window.refname): WindowDef {
  if (name === undefined) return window;
  const windows = (scope.windows ?? []).map((node) => (node as { WindowDef: WindowDef }).WindowDef);
  const named = windows.find((it) => it.name === name) ?? refuse(`There is no window ${quoted(name)}.`);
  const earlier = windows.slice(0, windows.indexOf(named)).find((it) => it.name === named.refname);
  if (named.refname !== undefined && !earlier) refuse(`There is no window ${quoted(named.refname)}.`);
  return { ...completed({ ...named, name: undefined }, scope), ...window };
}

/** A frame makes no difference to any of these functions, in PostgreSQL either. */
function bindWindow(name: string, syntax: FuncCall, scope: Scope, bind: Bind): Expr {
  const { tools } = scope.binding;
  const shifts = name === 'lag' || name === 'lead';
  if (!shifts && !RANKS.some((rank) => rank === name))
    scope.binding.unsupported(syntax, `${name} as a window function (those are ${RANKS.join(', ')}, lag and lead)`);
  if (!syntax.over) refuse(`${name} needs an OVER clause.`);
  if (!scope.clause.windows) refuse(`A window function cannot be in ${scope.clause.name}.`);
  const { partitionClause = [], orderClause } = completed(syntax.over, scope);
  return scope.within({ clause: { ...scope.clause, name: 'a window function', windows: false } }, () => {
    const [value, rows = constant('integer', 1), fallback, ...extra] = (syntax.args ?? []).map(bind);
    if (extra.length > 0 || shifts !== (value !== undefined))
      refuse(`${name} takes ${shifts ? 'a value, an offset and a default' : 'no arguments'}.`);
    const partition = partitionClause.map((node) => hardened(bind(node), tools));
    const own = shifts ? tools.unify([value, fallback ?? literal({ type: 'text', sql: 'unknown' }, null)]) : [];
    const offset = Number(constantOf(tools.coerce(rows, 'integer'), 'The offset')) * (name === 'lag' ? -1 : 1);
    return windowCall(scope, name, partition, bindOrder(orderClause, scope, bind), own, offset);
  });
}

/** A row for each part of a geometry: its `path` and its `geom`. */
export function bindParts(geometry: Expr, scope: Scope): [path: Expr, geom: Expr] {
  const [path, part] = ['path', 'part'].map((hint) => columnFor(scope, hint, [geometry]));
  const attach: Deferral['attach'] = (chain, [given]) => {
    if (chain.around?.keeps) refuse('A function that gives rows cannot be in this kind of correlated subquery.');
    const { name } = chain.column(given, 'geometry');
    chain.plan = { node: 'unnest', input: chain.plan, geometry: name, part, path };
  };
  return [
    deferred(kindNamed('json'), [geometry], { name: path, what: 'rows', attach }),
    deferred(geometry.kind, [geometry], { name: part, what: 'rows', attach }),
  ];
}

export const nameOfCall = ({ funcname }: FuncCall): string => (wordsOf(funcname).at(-1) as string).toLowerCase();

function bindNearest(syntax: FuncCall, scope: Scope, args: Expr[]): Expr {
  const { binding } = scope;
  if (args.length < 2 || args.length > 4)
    refuse('ST_KNN takes two geometries, a number of rows, and whether to measure on the sphere.');
  const [, , k = constant('integer', 1), sphere = constant('boolean', false)] = args;
  const metric = constantOf(binding.tools.coerce(sphere, 'boolean'), 'Its last argument') ? 'sphere' : 1;
  const [a, b] =
    (binding.tools.apply(metric === 1 ? 'ST_Distance' : 'ST_DistanceSphere', ...args.slice(0, 2)) as Call).args ?? [];
  const count = Number(constantOf(binding.tools.coerce(k, 'integer'), 'The number of rows'));
  if (count < 1) refuse('The number of rows must be at least 1.');
  const misplaced = (): never =>
    binding.refuse(
      syntax,
      'ST_KNN must be a condition of a join, with a geometry of the left table and then one of the right.',
    );
  return b ? nearest(a, b, { predicate: 'intersects', metric, nearest: count }, misplaced) : misplaced();
}

/** Functions of an array, which is there only to be passed to them. */
const TAKE_ARRAYS = ['st_collect', 'st_union', 'st_makeline'];

function withoutArray(name: string, syntax: FuncCall): FuncCall {
  const [first, second] = syntax.args ?? [];
  if (!TAKE_ARRAYS.includes(name) || !first || second || !('FuncCall' in first)) return syntax;
  return nameOfCall(first.FuncCall) === 'array_agg' ? first.FuncCall : syntax;
}

function bindAggregate(made: Expr, syntax: FuncCall, scope: Scope, bind: Bind, args: Expr[]): Expr {
  const { tools } = scope.binding;
  if (!scope.clause.aggregates) refuse(`An aggregate cannot be in ${scope.clause.name}.`);
  return scope.within({ clause: { name: 'an aggregate' } }, () => {
    const order = syntax.agg_within_group ? [] : bindOrder(syntax.agg_order, scope, bind);
    let test = syntax.agg_filter && tools.coerce(bind(syntax.agg_filter), 'boolean');
    if (syntax.agg_distinct) {
      const value = only(test, hardened(args[0], tools));
      const first = tools.apply(
        '=',
        windowCall(scope, 'row_number', [...scope.keys, ...(test ? [test] : []), value], []),
        constant('integer', 1),
      );
      test = only(test, first);
    }
    return mapCalls(made, isAggregate, (it) => {
      const own = test ? [only(test, it.args[0] ?? TRUE), ...it.args.slice(1)] : it.args;
      // Order makes no difference to the aggregates that every operation has.
      if (order.length === 0 || !entryOfCall(it)) return { ...it, args: own };
      return {
        ...it,
        args: [...own, ...order.map(({ expr }) => expr)],
        settings: { order: order.map(({ expr: _, ...how }) => how) },
      };
    });
  });
}

export function bindCall(given: FuncCall, scope: Scope, bind: Bind): Expr {
  const { binding } = scope;
  const { tools } = binding;
  const name = nameOfCall(given);
  const syntax = withoutArray(name, given);
  if (name.startsWith('#') || name.startsWith('::')) refuse(`There is no function ${quoted(name)}.`);
  if (syntax.func_variadic) binding.unsupported(syntax, 'VARIADIC');
  const modified = syntax.agg_star || syntax.agg_distinct || syntax.agg_filter || syntax.agg_order;
  const plain = (): void =>
    void (modified && refuse(`${name} is not an aggregate, so it takes no *, DISTINCT, ORDER BY or FILTER.`));
  if (syntax.over || [...RANKS, 'lag', 'lead'].includes(name)) {
    const window = bindWindow(name, syntax, scope, bind);
    plain();
    return window;
  }
  const args = (syntax.args ?? []).map(bind);
  if (name.startsWith('percentile_') !== Boolean(syntax.agg_within_group))
    refuse('percentile_cont and percentile_disc need WITHIN GROUP (ORDER BY ...), and no other function takes it.');
  if (syntax.agg_within_group) {
    const [{ expr, descending }, extra] = bindOrder(syntax.agg_order, scope, bind);
    if (extra) refuse('WITHIN GROUP takes one value.');
    args.splice(0, args.length, expr, ...args, constant('boolean', descending));
  }
  if (name === 'count' && args.length === 0 && !syntax.agg_star) refuse('To count rows, write count(*).');
  const made = name === 'st_knn' ? bindNearest(syntax, scope, args) : tools.apply(name, ...args);
  // A macro, such as the hull of a collection, may put an aggregate of its own in the place of its argument's.
  const held = args.flatMap((arg) => callsIn(arg, isAggregate));
  const own = callsIn(made, isAggregate).filter(
    (it) => held.length === 0 || callsIn({ ...it, name: '' }, isAggregate).length > 0,
  );
  if (own.length > 0) {
    if (held.length > 0 || args.some(changesRows))
      refuse('An aggregate cannot hold another, a window function, or a function that gives rows.');
    return bindAggregate(made, syntax, scope, bind, args);
  }
  plain();
  if (name !== 'st_dump' && name !== 'st_subdivide') return made;
  if (!scope.clause.windows) refuse(`A function that gives rows cannot be in ${scope.clause.name}.`);
  return bindParts(made, scope)[1];
}
