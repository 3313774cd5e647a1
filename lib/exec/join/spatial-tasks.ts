// The tasks of a join by place. The build side is a layer: a whole side that all tasks share, or one block.

import { IntList } from '../../base/integers.js';
import { overdue } from '../../base/turns.js';
import type { OperatorContext, Reader, Step } from '../../engine/pipeline.js';
import type { Shared, TaskContext } from '../../engine/task.js';
import { itself } from '../../engine/task.js';
import type { NumberedSplit } from '../../formats/table.js';
import { type Box, boxAt } from '../../geometry/box.js';
import { type MetricSpec, metricOf } from '../../geometry/metric.js';
import type { Relation } from '../../geometry/relation.js';
import type { RTree } from '../../geometry/rtree.js';
import { Layer } from '../../match/layer.js';
import type { LayerData, LayerSchema } from '../../match/layer-data.js';
import { Matcher, Undecided, type Wanted } from '../../match/matcher.js';
import type { Pairs } from '../../match/pairs.js';
import type { Unsettled } from '../../match/unsettled.js';
import type { Batch } from '../../table/batch.js';
import { numberAt } from '../../table/column.js';
import { HeldBatch } from '../../table/records.js';
import { BATCH_ROWS } from '../rows.js';
import { countInside } from './inside-counter.js';
import { type BuildSide, Joiner, type Joining, type JoinReport } from './joiner.js';

/** How the rows of a streamed side are matched. Plain JSON. */
export interface Matching {
  /** It reads "streamed row, relation, held row". */
  relation: Relation;
  geometry: string;
  ordinal?: string;
  excludeSelf?: boolean;
}

export class SpatialIndex implements BuildSide {
  readonly matcher: Matcher;
  readonly held: Batch;
  readonly rows: IntList;
  readonly distances: number[];

  constructor(
    readonly layer: Layer,
    private readonly matching: Matching,
  ) {
    this.matcher = new Matcher(layer, matching.relation);
    this.held = new HeldBatch(layer.rows);
    this.rows = this.matcher.rows;
    this.distances = this.matcher.distances;
  }

  ready(batch: Batch): Promise<void> {
    return this.matcher.ready(batch.column(this.matching.geometry));
  }

  matcherOf(batch: Batch, wanted: Wanted, unsettled?: Unsettled): (row: number) => void {
    const { matcher } = this;
    const { geometry, ordinal, excludeSelf } = this.matching;
    const geometries = batch.column(geometry);
    const { boxes } = geometries;
    const numbers = excludeSelf ? batch.column(ordinal as string) : undefined;
    return (row) => {
      if (numbers) matcher.excluded = numberAt(numbers, row);
      try {
        matcher.match(geometries, boxes, row, wanted, unsettled);
      } catch (error) {
        if (error instanceof Undecided && ordinal) error.shapeNumber = numberAt(batch.column(ordinal), row);
        throw error;
      }
    };
  }

  addSure(batch: Batch, from: number, pairs: Pairs): number {
    return this.matcher.addSure(batch.column(this.matching.geometry), from, pairs);
  }
}

/** Several joins may hold the same data, each under its own names. */
export interface SharedLayer {
  data: Shared<LayerData>;
  schema: LayerSchema;
  matching: Matching;
}

const layerOf = (data: LayerData): Layer => new Layer(data);

function indexOf({ data, schema, matching }: SharedLayer, context: TaskContext): SpatialIndex {
  const layer = new Layer({ ...context.shared(data, itself), ...schema }, context.shared(data, layerOf));
  return new SpatialIndex(layer, matching);
}

export interface Probing {
  joining: Joining;
  layer: Shared<SharedLayer>;
  /** The streamed rows come from a scan that may leave out those which the layer cannot reach. */
  prunes: boolean;
}

export async function* probeLayer(
  input: Reader,
  { joining, layer, prunes }: Probing,
  context: OperatorContext<JoinReport>,
): AsyncGenerator<Batch> {
  const side = context.shared(layer, indexOf);
  const joiner = new Joiner(joining, side);
  const { weights } = joiner;
  const pick = weights && countInside.bind(null, side.matcher, joining.first ?? false, weights);
  const search = prunes ? { keep: side.matcher.reaches, pick } : undefined;
  yield* joiner.probe(input(search), context);
  yield* joiner.weighed();
  context.report(joiner.report());
}

export type PlacedSplit = NumberedSplit & { mbr: Box };

export interface BlockJoining {
  joining: Joining;
  held: LayerSchema;
  streamed: LayerSchema;
  /** It reads "left relation right". */
  relation: Relation;
  /** For the rows as they stream past the held block. */
  matching: Matching;
  streamedSteps: Step[];
  streamedBlocks: Shared<PlacedSplit[]>;
}

/** Visits right blocks nearest first, and loads one only if some left row could still find a nearer match in it. */
async function findNearest(
  left: Layer,
  joiner: Joiner,
  params: BlockJoining,
  context: OperatorContext<JoinReport>,
): Promise<void> {
  const { relation, matching } = params;
  const metric = metricOf(relation.metric as MetricSpec);
  const { boxes, tree } = left;
  const extent = boxAt((tree as RTree).boxes, (tree as RTree).root);
  const bounds = new Float64Array(left.rows.length).fill(relation.within ?? Infinity);
  const gapTo = (box: Box, row: number): number =>
    metric.gap(box, boxes[row * 4], boxes[row * 4 + 1], boxes[row * 4 + 2], boxes[row * 4 + 3]);
  const blocks = context
    .shared(params.streamedBlocks, itself)
    .map((split) => ({ split, gap: metric.gap(extent, ...split.mbr) }));
  let widest = bounds[0];
  for (const { split, gap } of blocks.sort((a, b) => a.gap - b.gap)) {
    if (gap > widest) break;
    if (!bounds.some((bound, row) => gapTo(split.mbr, row) <= bound)) continue;
    const right = await Layer.of((await context.open(params.streamedSteps, split))(), params.streamed, context.breathe);
    const index = new SpatialIndex(right, { ...params.held, relation, excludeSelf: matching.excludeSelf });
    const match = index.matcherOf(left.rows, 'all');
    const [owners, rows] = [new IntList(), new IntList()];
    const distances: number[] = [];
    for (let row = 0; row < bounds.length; row++) {
      index.matcher.within = bounds[row];
      match(row);
      for (let i = 0; i < index.rows.length; i++) {
        distances[owners.push(row) - 1] = index.distances[i];
        rows.push(index.rows.items[i]);
      }
      if (rows.length < BATCH_ROWS && row < bounds.length - 1 && ((row & 7) !== 0 || !overdue())) continue;
      joiner.offer(right.rows.take(rows.drain()), owners.drain(), distances);
      await context.breathe();
    }
    joiner.tighten(bounds);
    widest = bounds.reduce((most, bound, row) => (Number.isNaN(boxes[row * 4]) ? most : Math.max(most, bound)), 0);
  }
}

/** Holds one block, and goes through the blocks of the other side that can match it. */
export async function* joinBlocks(
  input: Reader,
  params: BlockJoining,
  context: OperatorContext<JoinReport>,
): AsyncGenerator<Batch> {
  const side = new SpatialIndex(await Layer.of(input(), params.held, context.breathe), params.matching);
  const joiner = new Joiner(params.joining, side);
  const { reaches } = side.matcher;
  if (side.layer.tree && params.relation.nearest !== undefined) await findNearest(side.layer, joiner, params, context);
  else {
    for (const split of context.shared(params.streamedBlocks, itself)) {
      if (reaches(...split.mbr))
        yield* joiner.probe((await context.open(params.streamedSteps, split))({ keep: reaches }), context);
    }
  }
  yield* joiner.finish();
  context.report({ tally: joiner.tally });
}
