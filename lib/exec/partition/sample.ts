// Estimates a source's size and takes a sample of where its rows lie. A poor sample costs balance, never rows.

import { KB, MB } from '../../base/limits.js';
import type { Partitioning } from '../../dataset/manifest.js';
import type { Pipeline } from '../../engine/drive.js';
import { drain, step, stepsOf } from '../../engine/drive.js';
import type { OperatorContext, Reader, Step } from '../../engine/pipeline.js';
import type { Run } from '../../engine/run.js';
import type { Split } from '../../formats/input-format.js';
import { loadFormat } from '../../formats/registry.js';
import { bytesOf } from '../../formats/table.js';
import { middle } from '../../geometry/box.js';
import type { Partitioner, Sample } from '../../partition/partitioner.js';
import { periodsOf, type Timing } from '../../partition/periods.js';
import type { Batch } from '../../table/batch.js';
import { columnsOf, recordSizes } from '../../table/records.js';
import type { Field } from '../../table/schema.js';
import { GEOMETRY, hasField } from '../../table/schema.js';
import type { Division } from './scatter.js';

interface Probing extends Split {
  probes: Split[];
  /** How many bytes of the source each byte of the probes stands for. */
  scale: number;
  /** The most points to bring back. */
  points: number;
}

/** Centres of rows, each with the rows and the packed bytes that it stands for. */
interface Points {
  x: Float64Array;
  y: Float64Array;
  rows: Float64Array;
  bytes: Float64Array;
  /** Empty unless the rows go by time. */
  periods: Float64Array;
}

/** The attributes, and the one of them that the rows go by. */
interface Sampled {
  fields: Field[];
  time?: Timing;
}

/** The driver holds the whole sample. It takes so many points for each block that it expects, within these bounds. */
const [POINTS_PER_BLOCK, LEAST_POINTS, MOST_POINTS] = [1000, 128_000, 1_000_000];
/** What a row's number adds to its record. */
const ROW_BYTES = 12;
/** Cells aim below the limits, so that chance seldom takes one over them. */
const FILL = 0.9;

async function collect(batches: AsyncIterable<Batch>, { fields, time }: Sampled, found: number[]): Promise<void> {
  const all = [...fields, GEOMETRY];
  for await (const batch of batches) {
    const { boxes } = batch;
    const sizes = recordSizes(columnsOf(batch, all), batch.length);
    const periods = time && periodsOf(batch.column(time.column), time);
    for (let row = 0, at = 0; row < batch.length; row++, at += 4) {
      if (Number.isNaN(boxes[at])) continue;
      found.push(middle(boxes[at], boxes[at + 2]), middle(boxes[at + 1], boxes[at + 3]), sizes[row] + ROW_BYTES);
      found.push(periods ? periods[row] : 0);
    }
  }
}

export async function* probe(
  _: Reader,
  { steps, ...sampled }: Sampled & { steps: Step[] },
  context: OperatorContext<Points>,
): AsyncGenerator<Batch> {
  const { probes, scale, points } = context.split as Probing;
  const found: number[] = [];
  // Bad rows are passed over here, and met again when all are read.
  for (const split of probes) await collect((await context.open(steps, split))(), sampled, found);
  const count = Math.min(points, found.length / 4);
  const step = found.length / 4 / count;
  const pick = (offset: number, factor: number): Float64Array =>
    new Float64Array(count).map((_, i) => found[Math.floor((i + 0.5) * step) * 4 + offset] * factor);
  context.report({
    x: pick(0, 1),
    y: pick(1, 1),
    rows: new Float64Array(count).fill(scale * step),
    bytes: pick(2, scale * step),
    periods: sampled.time ? pick(3, 1) : new Float64Array(0),
  });
}

async function samplePoints(run: Run, source: Pipeline, sampled: Sampled, blocks: number): Promise<Points[]> {
  const format = source.table && (await loadFormat(source.table.reading.format));
  const total = bytesOf(source.splits);
  const leastBytes = Math.min(8 * MB, 128 * KB * blocks);
  const most = Math.min(MOST_POINTS, Math.max(LEAST_POINTS, POINTS_PER_BLOCK * blocks));
  const share = Math.min(1, Math.max(leastBytes, Math.min(256 * MB, total / 64)) / total);
  // They weigh as the reading that follows, so that threads which it will need start now.
  const splits = source.splits.map((split): Probing => {
    const probes = share < 1 && format?.probes ? format.probes(split, share) : [split];
    const points = total > 0 ? Math.ceil((most * split.bytes) / total) || 1 : MOST_POINTS;
    return { file: split.file, bytes: split.bytes, probes, scale: split.bytes / bytesOf(probes) || 1, points };
  });
  const parts: Points[] = [];
  const steps = [step(import.meta.url, probe, { steps: stepsOf(source), ...sampled }, (points) => parts.push(points))];
  await drain(run, { name: 'sampling', splits, steps, local: source.local });
  return parts;
}

function totalOf(parts: readonly Points[], measure: 'rows' | 'bytes'): number {
  let total = 0;
  for (const part of parts) for (let i = 0; i < part.x.length; i++) total += part[measure][i];
  return total;
}

/** Repeats or drops points so that each of those left stands for the same share of the measure. */
function equalise(parts: readonly Points[], measure: 'rows' | 'bytes'): Sample {
  const count = parts.reduce((sum, { x }) => sum + x.length, 0);
  const step = totalOf(parts, measure) / count;
  const [x, y] = [new Float64Array(count), new Float64Array(count)];
  let taken = 0;
  let passed = 0;
  for (const part of parts) {
    for (let i = 0; i < part.x.length; i++) {
      for (passed += part[measure][i]; taken < count && (taken + 0.5) * step < passed; taken++) {
        x[taken] = part.x[i];
        y[taken] = part.y[i];
      }
    }
  }
  return { x, y };
}

type Limits = Pick<Partitioning, 'blockBytes' | 'blockRows' | 'time'>;

/** Cells for the points, as if they were spread over so many periods. */
function cutsOf(parts: readonly Points[], partitioner: Partitioner, limits: Limits, periods = 1): Partitioning['cuts'] {
  const byBytes = totalOf(parts, 'bytes') / limits.blockBytes;
  const byRows = totalOf(parts, 'rows') / (limits.blockRows ?? Infinity);
  const blocks = Math.max(byBytes, byRows) / periods;
  if (!(blocks > 1)) return null;
  const sample = equalise(parts, byRows > byBytes ? 'rows' : 'bytes');
  return partitioner.cut(sample, Math.min(sample.x.length, Math.ceil(blocks / FILL)));
}

/** In the order of the periods. */
function byPeriod(parts: readonly Points[]): [start: number, Points][] {
  const found = new Map<number, number[]>();
  for (const { x, y, rows, bytes, periods } of parts) {
    for (const [i, start] of periods.entries()) {
      if (!found.has(start)) found.set(start, []);
      found.get(start)?.push(x[i], y[i], rows[i], bytes[i]);
    }
  }
  return [...found]
    .sort(([a], [b]) => a - b)
    .map(([start, all]) => {
      const [x, y, rows, bytes] = [0, 1, 2, 3].map((at) =>
        new Float64Array(all.length / 4).map((_, i) => all[i * 4 + at]),
      );
      return [start, { x, y, rows, bytes, periods: new Float64Array(0) }];
    });
}

/** Chooses cells that should each fill about one block. */
export async function choosePartitioning(
  run: Run,
  source: Pipeline,
  fields: Field[],
  partitioner: Partitioner,
  limits: Limits,
): Promise<Division> {
  const { name, replicates } = partitioner;
  const time = limits.time && hasField(fields, limits.time.column) ? limits.time : undefined;
  // Each cell needs some hundreds of points, and a limit on rows can make many cells of a small source. So can time.
  const blocks = limits.blockRows || time ? Infinity : bytesOf(source.splits) / limits.blockBytes;
  const parts = await samplePoints(run, source, { fields, time }, blocks);
  if (!time) return { name, replicates, cuts: cutsOf(parts, partitioner, limits), ...limits };
  const groups = byPeriod(parts);
  // Replicas need the same cells in all periods.
  const cuts = replicates ? cutsOf(parts, partitioner, limits, groups.length) : null;
  const periods: Division['periods'] = groups.map(([start, points]) => [
    start,
    replicates ? null : cutsOf([points], partitioner, limits),
  ]);
  return { name, replicates, cuts, ...limits, periods };
}
