// An append by key: the rows that it replaces are those that join with its own on the key's columns.

import { GeoshardError, quoted } from '../../base/errors.js';
import type { Run } from '../../engine/run.js';
import { aggregateCall } from '../../expr/aggregates.js';
import { GREATER } from '../../expr/comparisons.js';
import { column, condition, type Expr, literal, printValue } from '../../expr/expr.js';
import { filter, type Plan, select } from '../../plan/plan.js';
import { type Field, INTEGER, internal, namesOf } from '../../table/schema.js';
import { firstRowOf } from '../view.js';

const COUNT: Field = { ...INTEGER, name: internal('count') };

/** Refuses a key that is null or comes twice. `name` is that of the source that the rows came from. */
export async function checkKeys(run: Run, rows: Plan, keys: Field[], name: string): Promise<void> {
  const aggregates = [{ name: COUNT.name, expr: aggregateCall('count', []) }];
  const faults = condition('or', [
    condition('compare', [column(COUNT), literal(INTEGER, 1)], { settings: GREATER }),
    ...keys.map((key) => condition('is_null', [column(key)])),
  ]);
  const groups: Plan = { node: 'group', input: rows, keys: namesOf(keys), aggregates };
  const found = await firstRowOf(run, filter(groups, faults), [...keys, COUNT]);
  if (!found) return;
  const unset = keys.find((key) => found.column(key.name).text(0) === null);
  const values = keys.map((key) => `${key.name} = ${printValue(found.column(key.name), 0)}`).join(' and ');
  const finding = unset
    ? `a row whose key ${quoted(unset.name)} is null`
    : `${found.column(COUNT.name).text(0)} rows with the key ${values}`;
  throw new GeoshardError('input', `${name} has ${finding}. With --key, each row needs a key of its own.`);
}

/** The stored rows in their order, and a condition that is true of those whose key is among the incoming ones. */
export function withKeysOf(stored: Plan, incoming: Plan, keys: Field[]): [Plan, Expr] {
  const names = keys.map((_, i) => internal(`key_${i}`));
  const join: Plan = {
    node: 'join',
    how: 'left',
    left: stored,
    right: select(incoming, keys, names),
    keys: keys.map(({ name }, i) => [name, names[i]]),
    build: 'right',
    strategy: 'broadcast',
  };
  return [join, condition('is_not_null', [column({ ...keys[0], name: names[0] })])];
}
