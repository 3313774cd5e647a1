// Counting and summing by place. Rows are grouped by the bin that they lie in, or by the shape that a join finds for
// them; the shapes are then joined to their groups by key, so that those with no rows stay.

import { GeoshardError, quoted } from '../base/errors.js';
import { warnerOf } from '../engine/options.js';
import type { Run } from '../engine/run.js';
import { compile } from '../exec/execute.js';
import { batchesOf, valuesOf } from '../exec/rows.js';
import { aggregateCall } from '../expr/aggregates.js';
import { type Call, call, column, condition, type Expr, literal } from '../expr/expr.js';
import type { ReadOptions } from '../formats/input-format.js';
import { surveys } from '../formats/table.js';
import { crsName, LON_LAT } from '../geometry/crs.js';
import { columnOf, extend, fieldsOf, filter, type Output, type Plan, select } from '../plan/plan.js';
import type { Batch } from '../table/batch.js';
import { Inference } from '../table/inference.js';
import {
  DOUBLE,
  type Field,
  findField,
  GEOMETRY,
  INTEGER,
  internal,
  isNumeric,
  type Kind,
  namesOf,
  ORDINAL,
  TEXT,
  withUniqueNames,
} from '../table/schema.js';
import { reprojected } from './graft.js';
import { comparable, crsOfView, type RelationOptions, relationOf } from './measure.js';
import { idle, RESULT_OPTIONS } from './options.js';
import { joinWithShapes, type PlaceOptions, SELECTION_OPTIONS, selectorOf } from './query.js';
import { Result, type ResultOptions } from './result.js';
import { optionsFor, type SideOptions, type SourceLike, sidesOf } from './source.js';
import { attributesOf, auxiliary, filtered, geometryOf, typed, type View, type WhereOptions } from './view.js';

type Names = string | readonly string[];

/**
 * Give at most one of `by`, `bin`, `geohash` and `h3`. The reading options apply to the shapes too, `left` and `right` to one.
 * Rows are selected as by `query`, except that `predicate` and `distance` belong to `by` if that is given.
 */
export interface AggregateOptions
  extends ResultOptions,
    ReadOptions,
    SideOptions,
    PlaceOptions,
    RelationOptions,
    WhereOptions {
  /** Shapes. A row counts in every one that it matches. */
  by?: SourceLike;
  /** With `by`: a filter on the shapes. */
  rightWhere?: string;
  /** With `by`: a row counts only in the match with the lowest `_row`. */
  first?: boolean;
  /** The side of square bins, in coordinate units. */
  bin?: number;
  /** The length of geohashes, from 1 to 12. */
  geohash?: number;
  /** The resolution of H3 cells, from 0 to 15. */
  h3?: number;
  /** Columns, or `day(column)` or `month(column)`. */
  groupBy?: Names;
  sum?: Names;
  mean?: Names;
  min?: Names;
  max?: Names;
}

const MEASURES = ['sum', 'mean', 'min', 'max'] as const;
const AGGREGATE_OPTIONS = [
  ...RESULT_OPTIONS,
  ...SELECTION_OPTIONS,
  ...MEASURES,
  ...['by', 'rightWhere', 'first', 'bin', 'geohash', 'h3', 'groupBy', 'left', 'right'],
];

const listOf = (names: Names | undefined): readonly string[] => (typeof names === 'string' ? [names] : (names ?? []));

function check(options: AggregateOptions): void {
  const { by, bin, geohash, h3, predicate, distance, first, near, rightWhere } = options;
  const placed = (options.bbox ?? options.wkt ?? options.mask ?? near) !== undefined;
  const fault = [
    [by, bin, geohash, h3].filter((it) => it !== undefined).length > 1 &&
      'Give only one of --by, --bin, --geohash and --h3.',
    by === undefined && (first || rightWhere !== undefined) && '--first and --right-where need --by.',
    by === undefined &&
      !placed &&
      (predicate ?? distance) !== undefined &&
      '--predicate and --distance need --by, or a place such as --near.',
    by !== undefined &&
      near &&
      distance !== undefined &&
      'With --by, --distance is to the shapes, and not to --near. Aggregate the result of a query.',
    first && distance !== undefined && '--first does not go with --distance.',
    bin !== undefined && !(bin > 0 && Number.isFinite(bin)) && 'The size of a bin must be above 0.',
    geohash !== undefined &&
      !(Number.isInteger(geohash) && geohash >= 1 && geohash <= 12) &&
      'A geohash has 1 to 12 characters.',
    h3 !== undefined && !(Number.isInteger(h3) && h3 >= 0 && h3 <= 15) && 'The resolution of H3 is from 0 to 15.',
  ].find(Boolean);
  if (fault) throw new GeoshardError('usage', fault);
  const warn = warnerOf(options);
  if (options.planar && distance === undefined) warn(idle('planar', 'no distance is measured'));
  for (const name of by === undefined ? Object.keys(options.right ?? {}) : [])
    warn(idle(`right-${name}`, 'there is no --by'));
}

function groupingOf(spelling: string, fields: readonly Field[]): Output {
  const period = fields.some(({ name }) => name === spelling) ? null : /^(day|month)\((.*)\)$/i.exec(spelling);
  const field = findField(fields, period?.[2] ?? spelling);
  if (!period) return { name: field.name, expr: column(field) };
  if (!['date', 'timestamp', 'text'].includes(field.type)) {
    throw new GeoshardError('usage', `${spelling} needs dates or times, and ${quoted(field.name)} is ${field.type}.`);
  }
  const unit = period[1].toLowerCase();
  const kind: Kind = unit === 'day' ? { type: 'date' } : TEXT;
  return { name: `${unit}_${field.name}`, expr: call(unit, [column(field)], { kind }) };
}

/** Adds an aggregate to those of the grouping, and gives its result. */
type Gather = (call: string, ...args: Expr[]) => Expr;

function measureOf(kind: (typeof MEASURES)[number], field: Field, gather: Gather): Expr {
  const value = column(field);
  if (kind === 'sum' || kind === 'mean') {
    if (isNumeric(field)) return gather(kind === 'sum' ? 'sum' : 'avg', value);
    throw new GeoshardError(
      'usage',
      `--${kind} needs numbers, and ${quoted(field.name)} is ${field.type}. See --types.`,
    );
  }
  if (field.type === 'double') return gather(kind, call('unless_nan', [value, value]));
  if (field.type === 'json')
    return call('coalesce', [gather(kind, value, call('try_cast', [value], { kind: DOUBLE })), gather(kind, value)]);
  if (field.type !== 'text') return gather(kind, value);
  // Text goes by its instants if all of it spells times. If not, its greatest rank is NaN.
  const rank = call('time_rank', [value], { kind: DOUBLE });
  return call('coalesce', [call('unless_nan', [gather(kind, value, rank), gather('max', rank)]), gather(kind, value)]);
}

/** Where rows are counted: what they are grouped by, and how the groups then get that place's columns. */
interface Places {
  rows: Plan;
  keys: string[];
  /** The attributes of a place, and then its geometry. */
  finish(groups: Plan): [Plan, Output[]];
}

function inBins(run: Run, view: View, { bin, geohash, h3 }: AggregateOptions): Places {
  const own = column(geometryOf(view));
  // Geohashes and H3 cells are made of WGS 84's longitudes and latitudes.
  const geometry = bin === undefined && own.kind.crs ? reprojected(own, LON_LAT.id) : own;
  if (geometry !== own && own.kind.crs) {
    const message = `${h3 === undefined ? 'Geohashes' : 'H3 cells'} are in lon/lat, so the result is in ${LON_LAT.id}, not in ${crsName(own.kind.crs)}.`;
    if (view.table?.reading.reprojection?.to) run.warn(message);
    else run.note(message);
  }
  const [cell, outline] =
    h3 === undefined
      ? [call('geohash', [geometry], { kind: TEXT, settings: geohash }), 'geohash_box']
      : [
          call('h3_lat_lng_to_cell(geography, integer)', [geometry, literal(INTEGER, h3)], { kind: TEXT }),
          'h3_cell_to_boundary_geometry(text)',
        ];
  const exprs =
    bin === undefined
      ? [cell]
      : [0, 1].map((axis) => call('bin_index', [geometry], { kind: DOUBLE, settings: { size: bin, axis } }));
  const keys = exprs.map((expr, i) => ({ ...expr.kind, name: internal(`place${i}`) }));
  const binned = extend(
    view.plan,
    exprs.map((expr, i) => ({ name: keys[i].name, expr })),
  );
  const args = keys.map(column);
  const name =
    bin === undefined
      ? { name: h3 === undefined ? 'geohash' : 'h3', expr: args[0] }
      : { name: 'bin', expr: call('bin_name', args, { kind: TEXT }) };
  const box = call(bin === undefined ? outline : 'bin_box', args, { kind: geometry.kind, settings: bin });
  return {
    rows: filter(binned, condition('is_not_null', [args[0]])),
    keys: namesOf(keys),
    finish: (groups) => [groups, [name, { name: GEOMETRY.name, expr: box }]],
  };
}

/** The shapes are read once and held, in the order of their `_row`, since the plan uses them twice. */
async function held(run: Run, view: View): Promise<View> {
  const { table } = view;
  const chosen = select(auxiliary(view.plan), [...attributesOf(view), geometryOf(view), ORDINAL]);
  const plan: Plan = table?.dataset ? { node: 'sort', input: chosen, keys: [{ name: ORDINAL.name }] } : chosen;
  const given = fieldsOf(plan);
  const batches: Batch[] = [];
  for await (const batch of batchesOf(run, compile(run, plan), given)) batches.push(batch);
  if (!table || surveys.has(table)) return { ...view, plan: valuesOf(run, batches, given) };
  // All the rows are here, so their types need no pass of their own.
  const inference = new Inference(given);
  for (const batch of batches) inference.observe((name) => batch.column(name));
  return {
    ...view,
    plan: valuesOf(
      run,
      batches,
      inference.settle(run).map((field, i) => ({ ...field, untyped: given[i].untyped })),
    ),
  };
}

async function inShapes(
  run: Run,
  rows: View,
  by: View,
  options: AggregateOptions,
  relation: Parameters<typeof joinWithShapes>[3],
): Promise<Places> {
  const shapes = await held(
    run,
    await (options.rightWhere === undefined && !(by.table && surveys.has(by.table))
      ? by
      : filtered(run, await typed(run, by), options.rightWhere)),
  );
  const joined = { ...joinWithShapes(rows, shapes, 'inner', relation, true), first: options.first };
  const key = joined.spatial?.ordinals[1] as string;
  const geometry = { ...geometryOf(shapes), crs: crsOfView(rows) ?? crsOfView(shapes) };
  const outputs = [...attributesOf(shapes), geometry].map((field) => ({ name: field.name, expr: column(field) }));
  return {
    rows: joined,
    keys: [key],
    finish: (groups) => [
      { node: 'join', left: shapes.plan, right: groups, how: 'left', keys: [[ORDINAL.name, key]], build: 'right' },
      outputs,
    ],
  };
}

function grouped(view: View, places: Places, options: AggregateOptions): View {
  const attributes = attributesOf(view);
  const groupings = listOf(options.groupBy).map((spelling) => groupingOf(spelling, attributes));
  const keys = groupings.map(({ expr }, i) => ({ name: internal(`key${i}`), expr }));
  const aggregates: Output<Call>[] = [];
  const gather: Gather = (name, ...args) => {
    const total = { name: internal(`total${aggregates.length}`), expr: aggregateCall(name, args) };
    aggregates.push(total);
    return column({ ...total.expr.kind, name: total.name });
  };
  const totals = [
    { name: 'count', expr: call('coalesce', [gather('count'), literal(INTEGER, 0)]) },
    ...MEASURES.flatMap((kind) =>
      listOf(options[kind])
        .map((name) => findField(attributes, name))
        .map((field) => ({ name: `${kind}_${field.name}`, expr: measureOf(kind, field, gather) })),
    ),
  ];
  const groups: Plan = {
    node: 'group',
    input: extend(places.rows, keys),
    keys: [...places.keys, ...keys.map(({ name }) => name)],
    aggregates,
  };
  const [input, place] = places.finish(groups);
  const computed = [
    ...place.slice(0, -1),
    ...groupings.map(({ name }, i) => ({ name, expr: columnOf(groups, keys[i].name) })),
    ...totals,
  ];
  const names = withUniqueNames(computed.map(({ name }) => ({ ...TEXT, name })));
  const outputs = [...computed.map(({ expr }, i) => ({ name: names[i].name, expr })), ...place.slice(-1)];
  return { name: view.name, plan: { node: 'project', input, outputs }, columns: outputs.map(({ name }) => name) };
}

/** Counts and sums rows by shape, square bin, geohash or H3 cell, and by the values of columns. */
export function aggregate(source: SourceLike, aggregateOptions: AggregateOptions = {}): Result {
  const options = optionsFor([source, aggregateOptions.by, aggregateOptions.mask], aggregateOptions, AGGREGATE_OPTIONS);
  const { by, bin, geohash, h3 } = options;
  check(options);
  const relate = relationOf(options);
  const selected = selectorOf(by === undefined ? options : { ...options, predicate: undefined, distance: undefined });
  const countsOnly = [options.groupBy, ...MEASURES.map((kind) => options[kind])].every(
    (names) => listOf(names).length === 0,
  );
  return new Result(options, async (run) => {
    const opened = await sidesOf(run, by === undefined ? [source] : [source, by], aggregateOptions);
    const [rows, shapes] = by === undefined ? opened : comparable(run, opened[0], opened[1]);
    const relation = shapes && (await relate(run, rows, shapes));
    const view = await selected(run, countsOnly ? rows : await typed(run, rows));
    if (shapes) return grouped(view, await inShapes(run, view, shapes, options, relation), options);
    const everywhere: Places = { rows: view.plan, keys: [], finish: (groups) => [groups, []] };
    return grouped(view, (bin ?? geohash ?? h3) === undefined ? everywhere : inBins(run, view, options), options);
  });
}
