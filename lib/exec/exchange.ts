// Brings together the rows that have equal or neighbouring keys, for a sort, a grouping or a join.
//
// First the tasks' rows are collected: in the driver's memory if they are few, and else in temporary files, along with
// a sample of their keys. From the sample come splitters, which cut the keys into ranges of about one task's memory. A
// second stage sends each row to the part for its range. Parts are in the order of their keys, and rows within a part
// in the order in which they came.
import { ByteWriter, concatBytes } from '../base/bytes.js';
import { IntList } from '../base/integers.js';
import { MB } from '../base/limits.js';
import { borrow, giveBack } from '../base/memory.js';
import { drain, type Pipeline, step, withStep } from '../engine/drive.js';
import type { OperatorContext, Reader } from '../engine/pipeline.js';
import type { Run } from '../engine/run.js';
import { gather, isDirect, removeSpills, type Shuffle, ShuffleWriter } from '../engine/shuffle.js';
import type { Shared } from '../engine/task.js';
import type { NumberedSplit } from '../formats/table.js';
import { fieldsOf, type Plan, scanUnder } from '../plan/plan.js';
import { type Group, piecesOf, readGroup, sum } from '../spill/groups.js';
import { HeldGroup } from '../spill/held-group.js';
import type { Spill } from '../spill/spill-writer.js';
import { storageOf } from '../storage/files.js';
import { type Scratch, scratchFile } from '../storage/scratch.js';
import { Batch } from '../table/batch.js';
import type { Column } from '../table/column.js';
import { compareCells } from '../table/compare.js';
import { keysIn, keysOf, placesAmong, type SortKey, sortedOrder } from '../table/keys.js';
import { type Packed, type PackedBatch, pack, packed, unpack } from '../table/records.js';
import { asRead, BINARY, type Field } from '../table/schema.js';
import { type Compile, fromMemory, inBatches, unpacked } from './rows.js';

/** The keys that are sampled for each part. */
const SAMPLES = 32;
/** Memory for a task's rows is taken at once, up to about this much. What is not written to costs nothing. */
const MOST_EXPECTED = 16 * MB;
const SAMPLE: Field[] = [{ ...BINARY, name: 'key' }];

/** Some rows on disk. */
export interface Part extends NumberedSplit {
  group: Group;
}

/** Either `held` or `parts` has the rows. */
export interface Collected {
  fields: Field[];
  held?: PackedBatch;
  parts: Part[];
  /** Keys, one for about every so many bytes of rows. */
  sample: Packed[];
}

interface Collecting {
  fields: Field[];
  keys: SortKey[];
  /** Without this, the task hands all its rows to the driver. */
  scratch?: Scratch;
  /** A task whose rows come to no more than this does so too. */
  allowance: number;
  partBytes: number;
}

/** Records in a message or in a file. */
interface Chunk {
  rows: number;
  bytes: number;
  records?: Uint8Array;
  file?: string;
  sample: Packed;
}

async function writeChunk(scratch: Scratch, records: Uint8Array): Promise<string> {
  const file = scratchFile(scratch);
  await storageOf(file).write(file, [records]);
  return file;
}

/** By where records end, picks the one at every so many `bytes`, the first after `gap` of them. Returns the gap to the next. */
function pickEvery(bytes: number, gap: number, ends: Int32Array, picked: IntList): number {
  const total = ends.at(-1) ?? 0;
  let at = gap;
  for (let row = 0; at < total; at += bytes) {
    // It strides first, since samples are few.
    while (row + 64 < ends.length && ends[row + 64] <= at) row += 64;
    while (ends[row] <= at) row++;
    picked.push(row);
  }
  return at - total;
}

export async function* collectRows(
  input: Reader,
  params: Collecting,
  context: OperatorContext<Chunk>,
): AsyncGenerator<Batch> {
  const { fields, keys, scratch, allowance, partBytes } = params;
  const [out, sample, picked] = [
    new ByteWriter(borrow(Math.min(partBytes, MOST_EXPECTED) * 0.6)),
    new ByteWriter(),
    new IntList(),
  ];
  let [rows, sampled, spilled] = [0, 0, false];
  // The first sample of each task falls elsewhere, or small tasks would all give none, or all one.
  let gap = (partBytes / SAMPLES) * ((context.position * 0.618 + 0.5) % 1);
  const flush = async (last: boolean): Promise<void> => {
    spilled ||= !last || out.length > allowance;
    const chunk = { rows, bytes: out.length, sample: { records: sample.drain(), rows: sampled, fields: SAMPLE } };
    context.report(
      spilled && scratch
        ? { ...chunk, file: await writeChunk(scratch, out.written()) }
        : { ...chunk, records: out.drain() },
    );
    rows = sampled = out.length = 0;
  };
  for await (const batch of input()) {
    pack(batch, fields, out, (ends) => {
      if (keys.length > 0) gap = pickEvery(partBytes / SAMPLES, gap, ends, picked);
    });
    rows += batch.length;
    if (picked.length > 0) {
      const some = batch.take(picked.drain());
      pack(Batch.of(some.length, SAMPLE, [keysOf(some, fields, keys)]), SAMPLE, sample);
      sampled += some.length;
    }
    if (out.length >= partBytes / 2) await flush(false);
  }
  if (rows > 0) await flush(true);
  giveBack(out.bytes);
}

function partOf(group: Group): Part {
  return { file: group.files[0] ?? '', bytes: sum(group.sizes), group };
}

/** Runs pipelines to their end. Their rows stay in memory if they come to no more than `most` bytes. */
export async function collect(
  run: Run,
  pipelines: AsyncIterable<Pipeline> | Pipeline[],
  fields: Field[],
  keys: SortKey[] = [],
  most = run.partBytes,
): Promise<Collected> {
  const chunks: Chunk[] = [];
  let total = 0;
  for await (const pipeline of pipelines) {
    const allowance = Math.max(0, most - total) / pipeline.splits.length;
    // Few rows need no temporary folder, so a machine that has none fails only when they turn out to be many.
    const scratch = await run.scratch().catch(() => undefined);
    const params = { fields, keys, allowance, partBytes: run.partBytes, scratch };
    const listener = (chunk: Chunk): void => {
      chunks.push(chunk);
      total += chunk.bytes;
    };
    await drain(run, withStep(pipeline, step(import.meta.url, collectRows, params, listener)));
  }
  const groupOf = ({ file, bytes, rows }: Chunk): Group => ({
    key: 0,
    files: [file as string],
    starts: [0],
    sizes: [bytes],
    rows: [rows],
  });
  const sample = chunks.map((chunk) => chunk.sample);
  if (total > most) {
    for (const chunk of chunks) chunk.file ??= await writeChunk(await run.scratch(), chunk.records as Uint8Array);
    return { fields, sample, parts: chunks.map(groupOf).map(partOf) };
  }
  for (const chunk of chunks) chunk.records ??= (await readGroup(groupOf(chunk), fields.map(asRead))).records;
  const records = concatBytes(chunks.map((chunk) => chunk.records as Uint8Array));
  return { fields, sample, parts: [], held: unpack(records, sum(chunks.map(({ rows }) => rows)), fields.map(asRead)) };
}

/** Gives the rows of a part in as few batches as memory allows: one, unless the part is larger than it should be. */
export async function* readPart(
  _: Reader,
  [fields, most]: [Field[], number],
  { split }: OperatorContext,
): AsyncGenerator<Batch> {
  for (const piece of piecesOf((split as Part).group, most))
    yield* inBatches(await readGroup(piece, fields.map(asRead)));
}

export function fromParts(run: Run, name: string, splits: readonly Part[], fields: Field[]): Pipeline {
  return { name, splits, steps: [step(import.meta.url, readPart, [fields, run.partBytes] as [Field[], number])] };
}

export function fromCollected(run: Run, { held, parts, fields }: Collected): Pipeline {
  return held ? fromMemory([...inBatches(held)]) : fromParts(run, 'reading', parts, fields);
}

/** A plan's rows as one pipeline that can be run any number of times, and gives the same rows each time. */
export async function replayable(run: Run, plan: Plan, compile: Compile): Promise<Pipeline> {
  if (scanUnder(plan)) for await (const pipeline of compile(plan)) return pipeline;
  return fromCollected(run, await collect(run, compile(plan), fieldsOf(plan)));
}

/** Distinct keys, in order, between each two of which lies about a part's worth of the sampled rows. */
export function splittersOf({ sample }: Collected): Packed {
  const rows = sum(sample.map((it) => it.rows));
  const all = unpack(concatBytes(sample.map(({ records }) => records)), rows, SAMPLE);
  const keys = all.column(SAMPLE[0].name);
  const spaced = sortedOrder(keys).filter((_, i) => i % SAMPLES === SAMPLES - 1);
  return packed(
    [all.take(spaced.filter((row, i) => i === 0 || compareCells(keys, row, keys, spaced[i - 1]) !== 0))],
    SAMPLE,
  );
}

const columnOf = (splitters: Packed): Column => unpacked(splitters).column(SAMPLE[0].name);

/**
 * With n splitters, part 2i has the keys just below splitter i, and part 2i + 1 those that equal it. A key that has
 * more rows than fit in a part is sure to be a splitter, so it is alone in its part, and can be read piece by piece.
 */
const hasOneKey = ({ group }: Part): boolean => group.key % 2 === 1;

interface Distributing {
  shuffle: Shuffle;
  fields: Field[];
  keys: SortKey[];
  splitters: Shared<Packed>;
}

// biome-ignore lint/correctness/useYield: it only reports
export async function* distributeRows(
  input: Reader,
  params: Distributing,
  context: OperatorContext<Spill[]>,
): AsyncGenerator<Batch> {
  const splitters = context.shared(params.splitters, columnOf);
  const { shuffle, fields, keys } = params;
  const { group } = context.split as Partial<Part>;
  if (group && isDirect(shuffle)) {
    // Records that are on disk already need not be taken apart.
    const rows = await HeldGroup.read(group, shuffle.fields);
    context.report([await rows.spill(scratchFile(shuffle.scratch), fields, keys, splitters)]);
    return rows.close();
  }
  const writer = new ShuffleWriter(shuffle);
  for await (const batch of input()) {
    await writer.add(batch, placesAmong(splitters, keysIn(batch, fields, keys)));
    await context.breathe();
  }
  context.report(await writer.finish());
}

/** The parts that have rows, in the order of their keys. */
export async function distribute(
  run: Run,
  rows: Collected,
  keys: SortKey[],
  splitters: Packed = splittersOf(rows),
): Promise<Part[]> {
  const { fields } = rows;
  const shuffle: Shuffle = { scratch: await run.scratch(), fields: fields.map(asRead), keys: splitters.rows * 2 + 1 };
  const spills: Spill[] = [];
  const params = { shuffle, fields, keys, splitters: run.share(splitters) };
  // A file goes as soon as its rows have been written anew, so that they do not take their room twice.
  const next = step(import.meta.url, distributeRows, params, (written, split) => {
    spills.push(...written);
    return removeSpills(rows.held ? [] : [split]);
  });
  await drain(run, withStep(fromCollected(run, rows), next, 'shuffling'));
  return (await gather(run, shuffle, spills)).map(partOf);
}

/** A part with one key as several, of which each fits in memory. */
export function cutUp(run: Run, part: Part): Part[] {
  return hasOneKey(part) ? piecesOf(part.group, run.partBytes).map(partOf) : [part];
}
