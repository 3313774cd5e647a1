import { GeoshardError, oneOf } from '../base/errors.js';
import { warnerOf } from '../engine/options.js';
import type { ReadOptions } from '../formats/input-format.js';
import { fieldsOf, givesPairs, JOIN_KINDS, type Join, select } from '../plan/plan.js';
import { type Field, freeName, GEOMETRY, internal, namesOf, ORDINAL, ROW } from '../table/schema.js';
import { type BlockOptions, blockLimits } from './index/block-options.js';
import { comparable, crsOfView, type RelationOptions, relationOf } from './measure.js';
import { idle, RESULT_OPTIONS } from './options.js';
import { type PlaceOptions, SELECTION_OPTIONS, selectorOf } from './query.js';
import { Result, type ResultOptions } from './result.js';
import { optionsFor, type SideOptions, type SourceLike, sidesOf } from './source.js';
import { attributesOf, filtered, geometryOf, type WhereOptions } from './view.js';

const STRATEGIES = ['auto', 'broadcast', 'partitioned'] as const;

/**
 * The reading options apply to both sides, and `left` and `right` to one. `where` filters the left side, and `bbox`, `wkt`
 * or `mask` selects the left rows that intersect it.
 */
export interface JoinOptions
  extends ResultOptions,
    ReadOptions,
    SideOptions,
    RelationOptions,
    WhereOptions,
    Omit<PlaceOptions, 'near'>,
    Omit<BlockOptions, 'partitioner'> {
  /** Match each left row with this many right rows, the nearest; with `distance`, only those within it. */
  nearest?: number;
  /** Default: `inner`. Semi and anti joins give left columns only. */
  how?: (typeof JOIN_KINDS)[number];
  /** Keep one match for each left row: that with the lowest `_row`. */
  first?: boolean;
  /** In a self-join, a row does not match itself. */
  excludeSelf?: boolean;
  rightWhere?: string;
  /** Put before the name of every right attribute. */
  rightPrefix?: string;
  strategy?: (typeof STRATEGIES)[number];
}

const JOIN_OPTIONS = [
  ...RESULT_OPTIONS,
  ...SELECTION_OPTIONS.filter((name) => name !== 'near'),
  ...[
    'nearest',
    'how',
    'first',
    'excludeSelf',
    'rightWhere',
    'rightPrefix',
    'strategy',
    'blockSize',
    'blockRows',
    'left',
    'right',
  ],
];

function check(options: JoinOptions): void {
  const { planar, distance, nearest, how = 'inner', first, rightPrefix, strategy = 'auto' } = options;
  oneOf('kind of join', how, JOIN_KINDS);
  oneOf('strategy', strategy, STRATEGIES);
  const measures = distance !== undefined || nearest !== undefined;
  if (first && measures)
    throw new GeoshardError('usage', '--first does not go with distances. For the closest match, give --nearest 1.');
  const warn = warnerOf(options);
  if (planar && !measures) warn(idle('planar', 'no distance is measured'));
  if (givesPairs({ how })) return;
  if (first) warn(idle('first', `--how ${how} gives no matches`));
  if (rightPrefix !== undefined) warn(idle('rightPrefix', `--how ${how} gives no right columns`));
}

/** What the right side's attributes, `geometry` and `_row` are called beside the columns that are there already. */
function rightNames(attributes: Field[], others: string[], prefix: string): string[] {
  const taken = new Set(others.map((name) => name.toLowerCase()));
  const claim = (name: string): string => {
    if (taken.has(name.toLowerCase())) return claim(`${name}_right`);
    taken.add(name.toLowerCase());
    return name;
  };
  // Names that are free are claimed first, so that only those that clash change.
  const unchanged = attributes.map(({ name }) => !taken.has((prefix + name).toLowerCase()) && claim(prefix + name));
  return [
    ...attributes.map(({ name }, i) => unchanged[i] || claim(prefix + name)),
    claim(GEOMETRY.name),
    claim(ROW.name),
  ];
}

/** Pairs the rows of two sources by where they lie. Once it has been read, `stats.matches` counts the left rows. */
export function join(leftSource: SourceLike, rightSource: SourceLike, joinOptions: JoinOptions = {}): Result {
  const options = optionsFor([leftSource, rightSource, joinOptions.mask], joinOptions, JOIN_OPTIONS);
  const { how = 'inner', first, excludeSelf, nearest, strategy } = options;
  const relate = relationOf(options, nearest);
  check(options);
  const selected = selectorOf({ ...options, near: undefined, predicate: undefined, distance: undefined });
  const blocks = (options.blockSize ?? options.blockRows) === undefined ? undefined : blockLimits(options);
  return new Result(options, async (run) => {
    const [one, other] = await sidesOf(run, [leftSource, rightSource], joinOptions);
    const sides = comparable(run, one, other);
    const relation = await relate(run, ...sides);
    const left = await selected(run, sides[0]);
    const right = await filtered(run, sides[1], options.rightWhere);
    const own = namesOf(attributesOf(left));
    const reserved = ['bbox', ...own, GEOMETRY.name, ROW.name];
    const distance =
      relation.metric === undefined ? [] : [freeName('distance', new Set(reserved.map((name) => name.toLowerCase())))];
    const theirs = attributesOf(right);
    const names = [
      ...rightNames(theirs, [...reserved, ...distance], options.rightPrefix ?? ''),
      internal('right_ordinal'),
    ];
    const [geometry, row, ordinal] = names.slice(theirs.length);
    // A feature's id is that of the left row.
    const plain = theirs.map((field) => ({ ...field, featureId: undefined }));
    const renamed = select(right.plan, [...plain, geometryOf(right), ROW, ORDINAL], names);
    const named = relation.predicate !== 'intersects';
    const ordinals = excludeSelf
      ? [ROW.name, row]
      : [named ? ORDINAL.name : null, named || first || nearest ? ordinal : null];
    const sources = [left, right].map(({ name, table }) => ({ name, table }));
    const joined: Join = {
      node: 'join',
      left: left.plan,
      right: renamed,
      how,
      first,
      spatial: {
        relation,
        geometries: [GEOMETRY.name, geometry],
        ordinals,
        excludeSelf,
        distance: distance[0],
        sources,
      },
      strategy: strategy === 'auto' ? undefined : strategy,
      blocks,
      reports: true,
    };
    // A left side that names no CRS has been taken to be in that of the right.
    const fields = fieldsOf(joined).map((field) =>
      field.name === GEOMETRY.name ? { ...field, crs: field.crs ?? crsOfView(right) } : field,
    );
    const paired = givesPairs(joined) ? [...names.slice(0, theirs.length), ...distance] : [];
    return { name: left.name, plan: select(joined, fields), columns: [...own, ...paired, GEOMETRY.name] };
  });
}
