// Zones that are joined to both ends of a trip are held once, for both joins. If they are too large to be held as a rule, the
// first join would have to write all its pairs for the second to partition, and those can be many times the inputs. So such a
// side is held up to a higher limit. A thread keeps an index of only some of its shapes, so the other side comes to it
// a neighbourhood at a time.

import { BROADCAST_BYTES } from '../../base/limits.js';
import { call } from '../../expr/expr.js';
import type { Table } from '../../formats/table.js';
import { INTEGER, internal } from '../../table/schema.js';
import {
  columnOf,
  extend,
  fieldsOf,
  inputsOf,
  type Join,
  mapInputs,
  type Plan,
  SIDES,
  type SpatialMatch,
  scanIndexing,
  select,
} from '../plan.js';
import { estimateBytes } from './build-sides.js';

/** So many times the usual limit. */
const SHARED_FACTOR = 4;
const PLACE = internal('place');

/** What the columns of a join's side are made of, whatever they are called. */
export interface Origin {
  table: Table;
  rest: string;
}

/** Undefined unless the side is a scan and expressions on it. Side 0 is the left. */
export function originOf(join: Join, side: number): Origin | undefined {
  const plan = inputsOf(join)[side];
  if (plan.node !== 'project' || plan.input.node !== 'scan') return undefined;
  const { table, columns: _, ...scan } = plan.input;
  const { geometries, ordinals } = join.spatial as SpatialMatch;
  const places = [geometries[side], ordinals[side]].map((name) => fieldsOf(plan).findIndex((it) => it.name === name));
  return { table, rest: JSON.stringify([plan.outputs.map(({ expr }) => expr), scan, plan.typed, places]) };
}

export function sameOrigin(a: Origin | undefined, b: Origin | undefined): boolean {
  return a !== undefined && a.table === b?.table && a.rest === b.rest;
}

const holdsNeither = (plan: Plan): plan is Join =>
  plan.node === 'join' && plan.build === 'neither' && plan.strategy === undefined && !plan.reports;

/** The same rows with neighbours together, as a dataset has them already. */
function clustered(plan: Plan, geometry: string): Plan {
  if (scanIndexing(plan, geometry)?.table.dataset) return plan;
  const placed = extend(plan, [
    { name: PLACE, expr: call('curve_place', [columnOf(plan, geometry)], { kind: INTEGER }) },
  ]);
  return select({ node: 'sort', input: placed, keys: [{ name: PLACE }] }, fieldsOf(plan));
}

/** The plan in which the joins that lead up to it hold that side too. Undefined if the last of them has no such side. */
function holding(plan: Plan, origin: Origin | undefined): Plan | undefined {
  if (plan.node === 'project' || plan.node === 'filter') {
    const input = holding(plan.input, origin);
    return input && { ...plan, input };
  }
  if (!holdsNeither(plan)) return undefined;
  const spatial = plan.spatial as SpatialMatch;
  const side = [1, 0].find((it) => sameOrigin(originOf(plan, it), origin));
  if (side === undefined || (side === 0 && spatial.relation.nearest !== undefined)) return undefined;
  const left = side === 1 ? holding(plan.left, origin) : undefined;
  if (left) return { ...plan, left, build: 'right' };
  const other = 1 - side;
  return { ...plan, build: SIDES[side], [SIDES[other]]: clustered(inputsOf(plan)[other], spatial.geometries[other]) };
}

export function shareSides(plan: Plan, most = BROADCAST_BYTES): Plan {
  const fits = holdsNeither(plan) && estimateBytes(plan.right) <= most * SHARED_FACTOR;
  const left = fits && holding(plan.left, originOf(plan, 1));
  return mapInputs(left ? { ...plan, left, build: 'right' } : plan, (input) => shareSides(input, most));
}
