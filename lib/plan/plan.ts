// A plan says which rows are wanted, and not how to get them. It is a tree of plain JSON whose leaves give rows and whose
// other nodes change them. Every operation builds one, the rules in rules/ rewrite it, and lib/exec runs it.
//
// Nodes refer to their input's columns by name, so the names of a node's columns must differ from each other.

import { mapped } from '../base/mapped.js';
import { once } from '../base/memory.js';
import type { Code } from '../base/modules.js';
import type { Shared } from '../engine/task.js';
import { type Call, column, type Expr } from '../expr/expr.js';
import { fieldsOfTable, type Table } from '../formats/table.js';
import type { Box } from '../geometry/box.js';
import type { MetricSpec } from '../geometry/metric.js';
import type { Relation } from '../geometry/relation.js';
import type { SortKey } from '../table/keys.js';
import type { Packed } from '../table/records.js';
import { type Field, findField, GEOMETRY, INTEGER, kindOf, settled } from '../table/schema.js';

export type Plan =
  Scan | Values | Filter | Project | Numbering | Unnest | Join | Union | Group | Sort | Window | Limit | Job;

/** The rows of a source. */
export interface Scan {
  node: 'scan';
  table: Table;
  /** Default: all, with `_row` and the ordinal. */
  columns?: string[];
  /** It is tested on splits and on the nodes of their R-trees before it is tested on rows. */
  filter?: Expr;
  /** It only serves to select the rows of another source, so the run's statistics leave its blocks out. */
  auxiliary?: boolean;
  /** The warning to give if its longitudes turn out to run from 0 to 360. */
  warningOf360?: string;
}

/** Rows that are already in memory. */
export interface Values {
  node: 'values';
  fields: Field[];
  rows: Shared<Packed>;
  bytes: number;
}

export interface Filter {
  node: 'filter';
  input: Plan;
  condition: Expr;
}

export interface Output<E extends Expr = Expr> {
  name: string;
  expr: E;
}

export interface Project {
  node: 'project';
  input: Plan;
  outputs: Output[];
  /** The cells of a text file become their columns' types. If not, those that are only passed on keep their spelling. */
  typed?: boolean;
}

/** Adds a column that numbers the rows in their order. */
export interface Numbering {
  node: 'number';
  input: Plan;
  name: string;
  /** The numbers count from 0, which takes a pass of its own. If not, they only ascend. */
  exact: boolean;
}

/** Repeats each row for every point, line and polygon of a geometry. A row that has none is dropped. */
export interface Unnest {
  node: 'unnest';
  input: Plan;
  geometry: string;
  /** The names of the columns for the part, and for its place among the collections that hold it. */
  part: string;
  path: string;
}

/** The rows of one input and then those of the other. Both have the same columns. */
export interface Union {
  node: 'union';
  left: Plan;
  right: Plan;
}

export const JOIN_KINDS = ['inner', 'left', 'semi', 'anti'] as const;
/** Side 0 is the left. */
export const SIDES = ['left', 'right'] as const;
export type Side = (typeof SIDES)[number];

/** Rows match if their geometries stand in a relation. Each pair of names is the left side's, then the right's. */
export interface SpatialMatch {
  relation: Relation;
  geometries: [string, string];
  /** Where they are needed, columns that ascend as `_row` does. They break ties, and name the rows that GEOS gives up on. */
  ordinals: (string | null)[];
  /** Rows with equal ordinals do not match. */
  excludeSelf?: boolean;
  /** The name of a column for the distance. */
  distance?: string;
  /** What messages call each side, and the table that its ordinals count the rows of. */
  sources: { name: string; table?: Table }[];
}

export interface Join {
  node: 'join';
  left: Plan;
  right: Plan;
  how: (typeof JOIN_KINDS)[number];
  /** Without this, rows match if their `keys` are equal and not null. */
  spatial?: SpatialMatch;
  keys?: [left: string, right: string][];
  /** A pair must also pass this. */
  condition?: Expr;
  /** Each left row keeps one match: that with the lowest ordinal. */
  first?: boolean;
  /** The side that is held in memory, or neither if both must be cut into parts. With `right`, the left keeps its order. */
  build?: Side | 'neither';
  /** Whatever their sizes, one side must be held, or neither may be. */
  strategy?: 'broadcast' | 'partitioned';
  /** Of the temporary blocks of a spatial join that holds neither side. */
  blocks?: { blockBytes: number; blockRows: number | null };
  /** The name of a column that says how many pairs each row stands for. Such rows have no left columns. */
  weight?: string;
  /** The user is told its strategy, and how many matches the left rows had. */
  reports?: boolean;
}

/** A row for each distinct combination of the keys, in their order; with no keys, exactly one row. */
export interface Group {
  node: 'group';
  input: Plan;
  keys: string[];
  aggregates: Output<Call>[];
}

/** Rows with equal keys keep their order. */
export interface Sort {
  node: 'sort';
  input: Plan;
  keys: SortKey[];
  /** Only so many rows are wanted: a top K. */
  limit?: number;
  /** The first key is the distance of a scan's geometry from this point, so far blocks need not be read. */
  nearest?: { point: Box; metric: MetricSpec; within?: number };
}

export const RANKS = ['row_number', 'rank', 'dense_rank'] as const;

/** Adds a column that depends on a row's place in its partition. The input is sorted by the partition and the order. */
export interface Window {
  node: 'window';
  input: Plan;
  partition: string[];
  order: string[];
  name: string;
  /** A rank, or the `value` of the row that is `offset` rows later, with this row's `fallback` if there is none. */
  gives: (typeof RANKS)[number] | { value: string; offset: number; fallback: string };
}

export interface Limit {
  node: 'limit';
  input: Plan;
  count: number;
  /** So many of the first `count` rows are dropped. */
  skip?: number;
}

/** A user's filter, map and reduce. */
export interface Job {
  node: 'job';
  input: Plan;
  code: Code<unknown>;
  params: unknown;
  /** The columns that its rows may have, if they are not the input's; and those that are wanted. */
  output?: Field[];
  columns?: string[];
  /** The user is told how many blocks its filter pruned. */
  reports?: boolean;
}

export const givesPairs = ({ how }: Pick<Join, 'how'>): boolean => how === 'inner' || how === 'left';
export const keepsUnmatched = ({ how }: Pick<Join, 'how'>): boolean => how === 'left' || how === 'anti';

function some(fields: Field[], names: readonly string[] | undefined): Field[] {
  return names ? mapped(names, (name) => findField(fields, name)) : fields;
}

/** The columns of a plan's rows. */
export function fieldsOf(plan: Plan): Field[] {
  // To remember these would cost a small query more than to derive them again.
  return plan.node === 'scan' || plan.node === 'filter' ? deriveFields(plan) : rememberedFields(plan);
}

const rememberedFields = once(deriveFields);

function deriveFields(plan: Plan): Field[] {
  switch (plan.node) {
    case 'scan':
      return some(fieldsOfTable(plan.table), plan.columns);
    case 'values':
      return plan.fields;
    case 'project': {
      const given = fieldsOf(plan.input);
      return mapped(plan.outputs, ({ name, expr }) => {
        if (expr.op !== 'column') return { ...expr.kind, name };
        // An expression has a text file's column as it was when the expression was made, which may be before its survey.
        const field = findField(given, expr.name);
        const asGiven = expr.kind.type !== 'geometry' || expr.kind === kindOf(field);
        if (asGiven && name === field.name && !plan.typed && expr.featureId === field.featureId) return field;
        const own = expr.kind.type === 'geometry' ? expr.kind : field;
        const { featureId: _, ...output } = { featureId: false, ...own, name };
        return { ...(plan.typed ? settled(output) : output), ...(expr.featureId && { featureId: true }) };
      });
    }
    case 'number':
      return [...fieldsOf(plan.input), { name: plan.name, type: 'integer' }];
    case 'unnest': {
      const given = fieldsOf(plan.input);
      return [...given, { ...findField(given, plan.geometry), name: plan.part }, { name: plan.path, type: 'json' }];
    }
    case 'union':
      return fieldsOf(plan.left);
    case 'window': {
      const { input, gives, name } = plan;
      const kind = typeof gives === 'string' ? INTEGER : settled(kindOf(findField(fieldsOf(input), gives.value)));
      return [...fieldsOf(input), { ...kind, name }];
    }
    case 'join': {
      const { left, right, weight, spatial } = plan;
      if (weight) return [...fieldsOf(right), { name: weight, type: 'integer' }];
      if (!givesPairs(plan)) return fieldsOf(left);
      const distance: Field[] = spatial?.distance ? [{ name: spatial.distance, type: 'double' }] : [];
      return [...fieldsOf(left), ...fieldsOf(right), ...distance];
    }
    case 'group':
      return [
        ...some(fieldsOf(plan.input), plan.keys).map(settled),
        ...plan.aggregates.map(({ expr, name }) => ({ ...expr.kind, name })),
      ];
    case 'job':
      return some(plan.output ?? fieldsOf(plan.input).map(settled), plan.columns);
    default:
      return fieldsOf(plan.input);
  }
}

export function inputsOf(plan: Plan): Plan[] {
  return 'input' in plan ? [plan.input] : 'left' in plan ? [plan.left, plan.right] : [];
}

/** The same node over other inputs. */
export function mapInputs<P extends Plan>(plan: P, change: (input: Plan) => Plan): P {
  if ('input' in plan) {
    const input = change(plan.input);
    return input === plan.input ? plan : { ...plan, input };
  }
  return 'left' in plan ? { ...plan, left: change(plan.left), right: change(plan.right) } : plan;
}

export function mapScans(plan: Plan, change: (scan: Scan) => Scan): Plan {
  return plan.node === 'scan' ? change(plan) : mapInputs(plan, (input) => mapScans(input, change));
}

export function scansOf(plan: Plan): Scan[] {
  return plan.node === 'scan' ? [plan] : inputsOf(plan).flatMap(scansOf);
}

/** The scan whose rows these are, if they have only been filtered and given other columns since. */
export function scanUnder(plan: Plan): Scan | undefined {
  return plan.node === 'scan'
    ? plan
    : plan.node === 'filter' || plan.node === 'project'
      ? scanUnder(plan.input)
      : undefined;
}

/** That scan, if this column is still its geometry, so that its index can be searched on the plan's behalf. */
export function scanIndexing(plan: Plan, name: string): Scan | undefined {
  if (plan.node === 'scan') return name === GEOMETRY.name ? plan : undefined;
  if (plan.node === 'filter') return scanIndexing(plan.input, name);
  const expr = plan.node === 'project' ? plan.outputs.find((output) => output.name === name)?.expr : undefined;
  return expr?.op === 'column' ? scanIndexing((plan as Project).input, expr.name) : undefined;
}

/** Whether the plan may have dropped some rows of the scan under it. */
export function isFiltered(plan: Plan): boolean {
  return plan.node === 'scan' ? plan.filter !== undefined : plan.node !== 'project' || isFiltered(plan.input);
}

/** All the expressions of a plan. */
export function exprsOf(plan: Plan): (Expr | undefined)[] {
  const own =
    plan.node === 'project'
      ? plan.outputs.map(({ expr }) => expr)
      : plan.node === 'group'
        ? plan.aggregates.map(({ expr }) => expr)
        : ['condition' in plan ? plan.condition : 'filter' in plan ? plan.filter : undefined];
  return own.concat(...inputsOf(plan).map(exprsOf));
}

/** A column of a plan, as an expression. */
export function columnOf(plan: Plan, name: string): Expr {
  return column(findField(fieldsOf(plan), name));
}

export function filter(input: Plan, condition: Expr): Plan {
  return { node: 'filter', input, condition };
}

/** Only these columns, each under the name at its place in `names`. */
export function select(input: Plan, fields: readonly Field[], names?: readonly string[]): Project {
  const outputs = mapped(fields, (field, i) => ({ name: names?.[i] ?? field.name, expr: column(field) }));
  return { node: 'project', input, outputs };
}

/** All the columns, and some more. */
export function extend(input: Plan, outputs: readonly Output[]): Plan {
  const all = select(input, fieldsOf(input));
  return outputs.length === 0 ? input : { ...all, outputs: [...all.outputs, ...outputs] };
}
