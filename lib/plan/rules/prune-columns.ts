// Nothing reads, computes or carries a column that the nodes above it do not use.

import { addColumns, columnsIn } from '../../expr/expr.js';
import { namesOf } from '../../table/schema.js';
import type { Output } from '../plan.js';
import { fieldsOf, givesPairs, type Join, type Plan, select } from '../plan.js';

export function pruneColumns(plan: Plan): Plan {
  return exactly(plan, namesOf(fieldsOf(plan)));
}

/** With no other columns. A node that holds or moves its input's rows asks for this, since it packs all that it gets. */
function exactly(plan: Plan, needed: readonly string[]): Plan {
  const pruned = atLeast(plan, needed);
  const fields = fieldsOf(pruned);
  const names = new Set(needed);
  const kept = fields.filter(({ name }) => names.has(name));
  return kept.length === fields.length ? pruned : select(pruned, kept);
}

/** A column that is only passed over costs nothing, since batches compute a column when it is first asked for. */
function atLeast(plan: Plan, needed: readonly string[]): Plan {
  const names = new Set(needed);
  const among = (all: string[]): string[] => all.filter((name) => names.has(name));
  switch (plan.node) {
    case 'scan':
      return { ...plan, columns: among(plan.columns ?? namesOf(fieldsOf(plan))) };
    case 'values':
      return plan;
    case 'filter':
      return { ...plan, input: atLeast(plan.input, [...needed, ...columnsIn(plan.condition)]) };
    case 'project': {
      const outputs = plan.outputs.filter(({ name }) => names.has(name));
      const input = atLeast(
        plan.input,
        outputs.reduce<string[]>((used, { expr }) => addColumns(expr, used), []),
      );
      const given = fieldsOf(input);
      const changesNothing = ({ name, expr }: Output, i: number): boolean =>
        expr.op === 'column' && expr.name === name && given[i].name === name && !(plan.typed && given[i].untyped);
      const same = given.length === outputs.length && outputs.every(changesNothing);
      return same ? input : { ...plan, input, outputs };
    }
    case 'number':
      return names.has(plan.name) ? { ...plan, input: atLeast(plan.input, needed) } : atLeast(plan.input, needed);
    case 'unnest':
      return { ...plan, input: atLeast(plan.input, [...needed, plan.geometry]) };
    case 'union':
      return { ...plan, left: exactly(plan.left, needed), right: exactly(plan.right, needed) };
    case 'window': {
      const { input, name, partition, order, gives } = plan;
      if (!names.has(name)) return atLeast(input, needed);
      const values = typeof gives === 'string' ? [] : [gives.value, gives.fallback];
      return { ...plan, input: exactly(input, [...needed, ...partition, ...order, ...values]) };
    }
    case 'join':
      return pruneJoin(plan, needed);
    case 'group': {
      const aggregates = plan.aggregates.filter(({ name }) => names.has(name));
      const used = aggregates.flatMap(({ expr }) => columnsIn(expr));
      return { ...plan, aggregates, input: atLeast(plan.input, [...plan.keys, ...used]) };
    }
    case 'sort':
      return { ...plan, input: exactly(plan.input, [...needed, ...plan.keys.map(({ name }) => name)]) };
    case 'limit':
      return { ...plan, input: exactly(plan.input, needed) };
    case 'job':
      // Nobody knows which columns a user's map will ask for.
      return { ...plan, columns: among(namesOf(fieldsOf(plan))), input: pruneColumns(plan.input) };
  }
}

function pruneJoin(join: Join, needed: readonly string[]): Plan {
  const { spatial, keys = [], condition } = join;
  const own = [
    ...(spatial?.geometries ?? []),
    ...(spatial?.ordinals ?? []).flatMap((name) => name ?? []),
    ...keys.flat(),
    ...(condition ? columnsIn(condition) : []),
  ];
  const all = [...needed, ...own];
  const measured =
    spatial?.distance && !all.includes(spatial.distance) ? { spatial: { ...spatial, distance: undefined } } : {};
  return {
    ...join,
    ...measured,
    left: exactly(join.left, all),
    right: exactly(join.right, givesPairs(join) ? all : own),
  };
}
