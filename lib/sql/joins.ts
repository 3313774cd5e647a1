// From tables and conditions to joins. The conditions of ON and of WHERE are one pool, out of which each join takes a
// spatial predicate or else equalities to find its pairs by, and the others that it can test.

import { EQUAL, GREATER, mirrored } from '../expr/comparisons.js';
import { and, type Call, columnsIn, conjunctsOf, type Expr, literal } from '../expr/expr.js';
import { constant, refuse, type Search } from '../expr/library/entry.js';
import type { Relation } from '../geometry/relation.js';
import { converse } from '../geometry/relation.js';
import { extend, fieldsOf, type Join, type Plan, type SpatialMatch, scanUnder, select } from '../plan/plan.js';
import { estimateBytes } from '../plan/rules/build-sides.js';
import { BOOLEAN } from '../table/schema.js';
import type { Binding } from './binding.js';
import { Chain, deferralOf, deferred, defers } from './chain.js';
import { entryOfCall } from './resolve.js';
import { isCall, mapCalls, namesIn, readsOnly, takeOut } from './terms.js';

/** An item of a FROM. */
export interface Rows {
  names: ReadonlySet<string>;
  /** Those that pass some conditions on these names. */
  plan(conditions: Expr[]): Plan;
  /** If it is an inner join: what it joins, and on what. */
  parts?: Rows[];
  conditions?: Expr[];
}

/** The condition that `b` is among the nearest to `a`. It has a meaning only to a join. */
export function nearest(a: Expr, b: Expr, relation: Relation, misplaced: () => never): Expr {
  return deferred(BOOLEAN, [a, b], { name: '', what: 'subquery', attach: misplaced, nearest: relation });
}

const nearestOf = (test: Expr): Relation | undefined => deferralOf(test)?.nearest;

/** A distance below a bound is a search, as ST_DWithin is. */
function implied(test: Expr, { tools }: Binding): Expr[] {
  if (!isCall(test, 'compare')) return [];
  const { args, settings: orders } = test as Call<number>;
  return [0, 1].flatMap((side) => {
    const [distance, bound] = [args[side], args[1 - side]];
    if (distance.op !== 'call' || (side === 0 ? orders : mirrored(orders)) & GREATER || orders === EQUAL) return [];
    const [name] = entryOfCall(distance)?.names ?? [];
    const radius = (): Expr => tools.apply('greatest', bound, constant('double', 0));
    const [a, b, ...rest] = distance.args;
    if (name === 'ST_Distance') return conjunctsOf(tools.apply('ST_DWithin', a, b, radius(), ...rest));
    if (name !== 'ST_DistanceSphere') return [];
    if (bound.op !== 'literal') return [tools.apply('ST_DWithin', a, b, radius(), constant('boolean', false))];
    return conjunctsOf(tools.apply('#within_sphere', ...[a, b].map((it) => tools.apply('::geometry', it)), radius()));
  });
}

/** The conditions that must all be true for a WHERE or an ON to be. */
export function conditionsOf(test: Expr, binding: Binding): Expr[] {
  return conjunctsOf(test).flatMap((it) => [...implied(it, binding), it]);
}

export function filtered(binding: Binding, plan: Plan, conditions: Expr[]): Plan {
  const chain = new Chain(binding, plan);
  const rest = [...conditions];
  // What takes a join of its own comes last, when there are fewest rows.
  chain.filter(takeOut(rest, (test) => !defers(test)));
  for (const test of rest) {
    const negated = isCall(test, 'not');
    const own = negated ? (test as Call).args[0] : test;
    const sifted = deferralOf(own)?.sift?.(chain, (own as Call).args, negated);
    if (sifted) chain.plan = sifted;
    else chain.filter([test]);
  }
  return chain.plan;
}

/** Which of two sides a value comes from, if it is from just one. */
function sideOf(value: Expr, sides: ReadonlySet<string>[]): number {
  return columnsIn(value).length === 0 ? -1 : sides.findIndex((names) => readsOnly(value, names));
}

/** Whether a test's first two arguments come one from each side. */
function spans(test: Expr, sides: ReadonlySet<string>[]): test is Call {
  if (test.op !== 'call' || test.args.length < 2 || !readsOnly(test, ...sides)) return false;
  const [a, b] = test.args.slice(0, 2).map((arg) => sideOf(arg, sides));
  return a >= 0 && b >= 0 && a !== b;
}

const isEquality = (test: Expr, sides: ReadonlySet<string>[]): boolean =>
  isCall(test, '#equal(any, any)') && spans(test, sides);

function searchOf(test: Expr, sides: ReadonlySet<string>[], { tools }: Binding): Search | undefined {
  if (!spans(test, sides)) return undefined;
  const relation = nearestOf(test);
  if (relation) return sideOf(test.args[0], sides) === 0 ? { geometries: test.args, relation, exact: true } : undefined;
  const [first, , radius] = test.args;
  const grown = radius && columnsIn(radius).length > 0 ? sideOf(radius, sides) : 0;
  if (grown < 0) return undefined;
  return entryOfCall(test)?.search?.(test.args, tools, grown === sideOf(first, sides) ? 0 : 1);
}

function matchOf({ geometries, relation }: Search, chains: Chain[], binding: Binding): SpatialMatch {
  const swapped = !readsOnly(geometries[0], namesIn(chains[0].plan));
  const names = chains.map((chain, side) => chain.column(geometries[swapped ? 1 - side : side], 'geometry').name);
  const origins = names.map((name, side) => {
    const origin = binding.origins.get(name);
    return origin && namesIn(chains[side].plan).has(origin.ordinal) ? origin : undefined;
  });
  const ordinals = origins.map((origin) => (relation.predicate !== 'intersects' && origin?.ordinal) || null);
  if (relation.nearest) {
    const right = chains[1];
    const own = scanUnder(right.plan) && origins[1]?.ordinal;
    ordinals[1] = own ?? binding.name('ordinal');
    if (!own) right.plan = { node: 'number', input: right.plan, name: ordinals[1], exact: false };
  }
  return {
    relation: swapped ? { ...relation, predicate: converse(relation.predicate) } : relation,
    geometries: [names[0], names[1]],
    ordinals,
    sources: origins.map((origin, side) => ({
      name: origin?.source.name ?? `the ${['left', 'right'][side]} side`,
      table: origin?.source.table,
    })),
  };
}

/** The join of two plans. */
export function joined(binding: Binding, left: Plan, right: Plan, how: Join['how'], conditions: Expr[]): Plan {
  const sides = [left, right].map(namesIn);
  const chains = [left, right].map((plan) => new Chain(binding, plan));
  const rest = [...conditions];
  const searches = rest.flatMap((test) => {
    const search = searchOf(test, sides, binding);
    return search ? [{ test, search, rank: search.relation.nearest ? 0 : search.exact ? 1 : 2 }] : [];
  });
  const [best] = searches.sort((a, b) => a.rank - b.rank);
  if (best?.search.exact) takeOut(rest, (test) => test === best.test);
  const equalities = best ? [] : (takeOut(rest, (test) => isEquality(test, sides)) as Call[]);
  const keys = equalities.map(({ args }) => {
    const [a, b] = sideOf(args[0], sides) === 0 ? args : [args[1], args[0]];
    return [chains[0].column(a, 'key').name, chains[1].column(b, 'key').name] as [string, string];
  });
  const spatial = best && matchOf(best.search, chains, binding);
  const later = how === 'inner' ? takeOut(rest, defers) : [];
  const tests = rest.map((test) =>
    mapCalls(
      test,
      (it) => deferralOf(it) !== undefined,
      (it) => {
        const side = sides.findIndex((names) => readsOnly(it, names));
        if (side < 0 && !nearestOf(it))
          refuse('A subquery that reads both sides of an outer join, or two queries around it, is not supported.');
        return chains[Math.max(0, side)].lower(it);
      },
    ),
  );
  const condition = tests.length > 0 ? and(tests) : undefined;
  // Only a join that holds all the candidates finds the nearest before it tests the condition.
  const strategy = condition && spatial?.relation.nearest ? 'broadcast' : undefined;
  const join: Join = {
    node: 'join',
    left: chains[0].plan,
    right: chains[1].plan,
    how,
    spatial,
    keys,
    condition,
    strategy,
  };
  return filtered(binding, join, later);
}

/** The conditions on the right side of a nearest join choose among its results, and not among the candidates. */
const isCandidate = (names: ReadonlySet<string>, conditions: Expr[]): boolean =>
  conditions.some((test) => nearestOf(test) && readsOnly((test as Call).args[1], names));

function assemble(binding: Binding, parts: Rows[], conditions: Expr[]): Plan {
  const rest = [...conditions];
  const plans = parts.map(({ names, plan }) =>
    plan(
      parts.length > 1 && isCandidate(names, rest) && !rest.some((test) => nearestOf(test) && readsOnly(test, names))
        ? []
        : takeOut(rest, (test) => readsOnly(test, names)),
    ),
  );
  while (plans.length > 1) {
    let [best, least]: [number[], number] = [[], Infinity];
    for (const [i, j] of plans.flatMap((_, i) => plans.map((_, j) => [i, j]))) {
      const sides = [namesIn(plans[i]), namesIn(plans[j])];
      const links = i === j ? [] : rest.filter((test) => isEquality(test, sides) || searchOf(test, sides, binding));
      const waits = sides.some((names) => isCandidate(names, rest));
      const cost = links.some(nearestOf)
        ? 0
        : i >= j
          ? Infinity
          : (waits ? 4 : links.length > 0 ? 1 : 3) -
            (links.length > 0 ? 0 : 1 / (1 + estimateBytes(plans[i]) * estimateBytes(plans[j])));
      if (cost < least) [best, least] = [[i, j], cost];
    }
    const [left, right] = best.map((i) => plans[i]);
    const tests = takeOut(rest, (test) => readsOnly(test, namesIn(left), namesIn(right)));
    const after = least === 0 ? takeOut(tests, (test) => !nearestOf(test)) : [];
    plans[Math.min(...best)] = filtered(binding, joined(binding, left, right, 'inner', tests), after);
    plans.splice(Math.max(...best), 1);
  }
  return plans[0];
}

const together = (...all: Rows[]): Set<string> => new Set(all.flatMap(({ names }) => [...names]));

export function rowsOf(binding: Binding, names: ReadonlySet<string>, plan: () => Plan): Rows {
  return { names, plan: (conditions) => filtered(binding, plan(), conditions) };
}

export function innerJoin(binding: Binding, left: Rows, right: Rows, on: Expr[]): Rows {
  const parts = [left, right].flatMap((rows) => rows.parts ?? [rows]);
  const conditions = [...(left.conditions ?? []), ...(right.conditions ?? []), ...on];
  return {
    names: together(left, right),
    parts,
    conditions,
    plan: (more) => assemble(binding, parts, [...conditions, ...more]),
  };
}

/** Rows that `add` makes of the left ones, to which the conditions that concern only those are applied first. */
export function added(binding: Binding, left: Rows, names: ReadonlySet<string>, add: (plan: Plan) => Plan): Rows {
  const plan = (conditions: Expr[]): Plan => {
    const rest = [...conditions];
    return filtered(binding, add(left.plan(takeOut(rest, (test) => readsOnly(test, left.names)))), rest);
  };
  return { names: new Set([...left.names, ...names]), plan };
}

export function outerJoin(binding: Binding, left: Plan, right: Rows, how: Join['how'], on: Expr[]): Plan {
  const rest = [...on];
  const own = isCandidate(right.names, on) ? [] : takeOut(rest, (test) => readsOnly(test, right.names));
  return joined(binding, left, right.plan(own), how, rest);
}

/** A left join, and then the right rows that match nothing. */
export function fullJoin(binding: Binding, left: Rows, right: Rows, on: Expr[]): Rows {
  const names = together(left, right);
  return rowsOf(binding, names, () => {
    const matched = outerJoin(binding, left.plan([]), right, 'left', on);
    const unmatched = outerJoin(binding, right.plan([]), left, 'anti', on);
    const fields = fieldsOf(matched).filter(({ name }) => names.has(name));
    const missing = fields.filter(({ name }) => left.names.has(name));
    const nulls = missing.map((field) => ({
      name: field.name,
      expr: literal(field.untyped ? { type: 'text' } : field, null),
    }));
    return { node: 'union', left: select(matched, fields), right: select(extend(unmatched, nulls), fields) };
  });
}
