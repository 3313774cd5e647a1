// The driver's side of a join by place. A side that fits in memory is broadcast to all tasks as a layer. If neither
// does, each is taken as blocks with MBRs, a dataset's own or temporary ones, and the blocks are joined in pairs.
//
// Sizes are only guessed until rows have been read. So the side that is likelier to be small is cut into blocks first, and
// is broadcast after all if it fits.

import { ByteWriter } from '../../base/bytes.js';
import { BROADCAST_BYTES, formatBytes, MB } from '../../base/limits.js';
import { once } from '../../base/memory.js';
import { countAsRead, drive, type Pipeline, step, stepsOf, withStep } from '../../engine/drive.js';
import type { Run } from '../../engine/run.js';
import { bytesOfPiece, type Sink } from '../../engine/sink.js';
import type { Shared } from '../../engine/task.js';
import { bytesOf, rowsOf, type Table } from '../../formats/table.js';
import { converse } from '../../geometry/relation.js';
import { Layer } from '../../match/layer.js';
import { LayerBuilder, type LayerData, type LayerSchema, layerSchema } from '../../match/layer-data.js';
import {
  fieldsOf,
  inputsOf,
  isFiltered,
  type Join,
  keepsUnmatched,
  type Plan,
  SIDES,
  type SpatialMatch,
  scanIndexing,
} from '../../plan/plan.js';
import { buildSideOf, estimateBytes } from '../../plan/rules/build-sides.js';
import { type Origin, originOf, sameOrigin } from '../../plan/rules/share-sides.js';
import { broadcast, type JoinRun, joiningOf } from './broadcast.js';
import { joinBlocks, type Matching, type PlacedSplit, probeLayer, SpatialIndex } from './spatial-tasks.js';

const TASKS = new URL('./spatial-tasks.js', import.meta.url).href;

/** Records seldom take more than this many times the bytes of their source. */
const RECORD_EXPANSION = 2;

/** Reads the rows of a source of about so many `bytes`, in parallel, into a layer that threads can share. */
export async function loadLayer(
  run: Run,
  pipelines: AsyncIterable<Pipeline> | Pipeline[],
  schema: LayerSchema,
  name: string,
  bytes: number,
): Promise<LayerData> {
  const sink: Sink = { form: 'batches', typed: false, fields: schema.fields, crs: null };
  const builder = new LayerBuilder(schema, true, name, Math.ceil(bytes * RECORD_EXPANSION));
  const out = new ByteWriter();
  for await (const pipeline of pipelines) {
    for await (const piece of drive(run, pipeline, sink)) builder.add(bytesOfPiece(piece, sink, out), piece.rows);
  }
  return builder.finish();
}

function schemaOf(join: Join, { geometries, ordinals }: SpatialMatch, side: number): LayerSchema {
  return layerSchema(fieldsOf(side === 0 ? join.left : join.right), geometries[side], ordinals[side] ?? undefined);
}

function matchingOf({ relation, geometries, ordinals, excludeSelf }: SpatialMatch, streamed: number): Matching {
  const predicate = streamed === 0 ? relation.predicate : converse(relation.predicate);
  return {
    relation: { ...relation, predicate },
    geometry: geometries[streamed],
    ordinal: ordinals[streamed] ?? undefined,
    excludeSelf,
  };
}

/** Matching costs more than reading, and so does each of several nearest rows. So threads pay sooner. */
const MATCHING_COST = 2;
const costOf = ({ relation }: SpatialMatch): number => MATCHING_COST * (relation.nearest ?? 1);
const heavier = (pipeline: Pipeline, spatial: SpatialMatch): Pipeline => ({
  ...pipeline,
  weigh: (split) => (pipeline.weigh?.(split) ?? split.bytes) * costOf(spatial),
});

/** The table whose rows stream through a chain of joins, and how many times heavier those make the work on it. */
function streamOf(plan: Plan): { table?: Table; cost: number } {
  if (plan.node === 'filter' || plan.node === 'project') return streamOf(plan.input);
  if (plan.node === 'scan') return { table: plan.table, cost: 1 };
  if (plan.node !== 'join' || plan.build === 'neither') return { cost: 1 };
  const { table, cost } = streamOf(plan.build === 'left' ? plan.right : plan.left);
  return { table, cost: cost * (plan.spatial ? costOf(plan.spatial) : 1) };
}

/** The layers that a run holds. Joins that want the same of one table read and index it once. */
const loadedIn = once((_: Run) => [] as { origin: Origin | undefined; data: LayerData; shared: Shared<LayerData> }[]);

/** If left rows were pruned unread, it ends with the number of all of them: NaN if a filter keeps that from being known. */
async function* broadcastJoin(
  given: JoinRun,
  spatial: SpatialMatch,
  heldBlocks?: Pipeline,
): AsyncGenerator<Pipeline, number | undefined> {
  const { run, join, compile } = given;
  const joining = joiningOf(join, join.build === 'left' ? 'left' : 'right');
  const [held, streamed] = joining.holds === 'left' ? [0, 1] : [1, 0];
  const plans = [join.left, join.right];
  const { name } = spatial.sources[held];
  const bytes = heldBlocks ? bytesOf(heldBlocks.splits) : estimateBytes(plans[held]);
  if (join.reports) {
    run.note(`Strategy: broadcast, holding the ${joining.holds} side, ${name} (${formatBytes(bytes)}), in memory.`);
    if (join.blocks && !heldBlocks) run.note('A broadcast join makes no blocks, so their size is not used.');
  }
  const table = scanIndexing(plans[streamed], spatial.geometries[streamed])?.table;
  const { table: first, cost } = streamOf(join);
  // A small layer may rule out most blocks of a dataset.
  if (first && (!first.dataset || bytes > 4 * MB)) await run.expect(first.splits.length, bytesOf(first.splits) * cost);
  const schema = schemaOf(join, spatial, held);
  const loaded = loadedIn(run);
  const origin = originOf(join, held);
  let layer = loaded.find((it) => sameOrigin(it.origin, origin));
  if (!layer) {
    const data = await loadLayer(run, heldBlocks ? [heldBlocks] : compile(plans[held]), schema, name, bytes);
    layer = { origin, data, shared: run.share(data) };
    loaded.push(layer);
  }
  const matching = matchingOf(spatial, streamed);
  const side = new SpatialIndex(new Layer({ ...layer.data, ...schema }), matching);
  // Left rows that are not read can be counted only if their number is known.
  const prunes = table !== undefined && (streamed === 1 || (!keepsUnmatched(join) && (table.counted || !join.reports)));
  async function* reachable(): AsyncGenerator<Pipeline> {
    for await (const pipeline of compile(plans[streamed])) {
      const splits = pipeline.splits.filter(
        ({ mbr }) => !prunes || mbr === undefined || (mbr !== null && side.matcher.reaches(...mbr)),
      );
      yield heavier({ ...pipeline, splits }, spatial);
    }
  }
  yield* broadcast(
    given,
    joining,
    reachable(),
    step(TASKS, probeLayer, { joining, layer: run.share({ data: layer.shared, schema, matching }), prunes }),
    () => side,
  );
  if (!prunes || streamed === 1) return undefined;
  return isFiltered(join.left) ? Number.NaN : rowsOf(table.splits);
}

async function blocksOf({ run, join, compile }: JoinRun, spatial: SpatialMatch, side: number): Promise<Pipeline> {
  const [plan, geometry] = [inputsOf(join)[side], spatial.geometries[side]];
  const table = scanIndexing(plan, geometry)?.table;
  if (table?.dataset && table.surveyed) for await (const pipeline of compile(plan)) return pipeline;
  return (await import('../partition/temporary-blocks.js')).temporaryBlocks(run, plan, geometry, join.blocks, compile);
}

/** Each task holds a block of one side, and streams past it those blocks of the other that it reaches. */
function partitionedJoin({ run, join, hear }: JoinRun, spatial: SpatialMatch, blocks: Pipeline[]): Pipeline {
  if (join.reports) run.note('Strategy: partitioned, block by block.');
  // A held shape is indexed once, and a streamed one is read for each block that it reaches. So it is best to hold the
  // larger shapes. But a left row whose matches are counted or chosen among must meet them all in one task.
  const isFree = join.how === 'inner' && !join.first && !join.reports && spatial.relation.nearest === undefined;
  const [leftSize, rightSize] = blocks.map(({ splits }) => bytesOf(splits) / rowsOf(splits));
  const [held, streamed] = isFree && rightSize > 2 * leftSize ? [1, 0] : [0, 1];
  const placed = blocks[streamed].splits.filter((split): split is PlacedSplit => Boolean(split.mbr));
  countAsRead(run, blocks[streamed], placed);
  const params = {
    joining: joiningOf(join, SIDES[held]),
    held: schemaOf(join, spatial, held),
    streamed: schemaOf(join, spatial, streamed),
    relation: spatial.relation,
    matching: matchingOf(spatial, streamed),
    streamedSteps: stepsOf(blocks[streamed]),
    streamedBlocks: run.share(placed),
  };
  return heavier(withStep(blocks[held], step(TASKS, joinBlocks, params, hear), 'joining'), spatial);
}

export async function* spatialJoin(
  given: JoinRun,
  spatial: SpatialMatch,
): AsyncGenerator<Pipeline, number | undefined> {
  const { join } = given;
  if (join.build !== 'neither') return yield* broadcastJoin(given, spatial);
  const sizes = inputsOf(join).map(estimateBytes);
  const [leftFiltered, rightFiltered] = inputsOf(join).map(isFiltered);
  const first = Number(leftFiltered === rightFiltered ? sizes[1] <= sizes[0] : rightFiltered);
  const blocks: Pipeline[] = [];
  blocks[first] = await blocksOf(given, spatial, first);
  sizes[first] = bytesOf(blocks[first].splits);
  const build = buildSideOf(join, sizes, given.run.options.broadcastBytes ?? BROADCAST_BYTES);
  if (build === SIDES[first])
    return yield* broadcastJoin({ ...given, join: { ...join, build } }, spatial, blocks[first]);
  blocks[1 - first] = await blocksOf(given, spatial, 1 - first);
  yield partitionedJoin(given, spatial, blocks);
  return undefined;
}
