// The answers that take reading rows. They are made on the threads of pool.ts, as chunks of bytes.
import { PassThrough } from 'node:stream';
import { ByteWriter, utf8 } from '../base/bytes.js';
import { GeoshardError } from '../base/errors.js';
import { sequence } from '../base/integers.js';
import { MB } from '../base/limits.js';
import { Run } from '../engine/run.js';
import { NO_ROWS } from '../engine/sink.js';
import { type Failure, failureOf } from '../engine/task.js';
import { compile, execute } from '../exec/execute.js';
import { batchesOf } from '../exec/rows.js';
import { pruned, summariser } from '../exec/scan.js';
import { holdsOfAll } from '../expr/prune.js';
import { geojson } from '../formats/json/writer.js';
import type { OutputName } from '../formats/output-format.js';
import { type NumberedSplit, rowsOf, type Table } from '../formats/table.js';
import type { Box } from '../geometry/box.js';
import { classify } from '../operations/classes.js';
import { selectorOf } from '../operations/query.js';
import { Result } from '../operations/result.js';
import { attributesOf, chosenColumns, filtered, type View, viewOfTable } from '../operations/view.js';
import { optimise } from '../plan/optimise.js';
import { mapScans, type Plan, scansOf, select } from '../plan/plan.js';
import { GEOMETRY, ROW } from '../table/schema.js';
import type { Tile } from '../tiles/grid.js';
import { tileOf } from '../tiles/tile.js';
import type { Snapshot } from './layer.js';

/** Where a page starts: at a block, after so many of its selected rows. The first page has counted them all. */
export type Cursor = [block: number, skip: number, matched: number];

/** Plain JSON. */
export type Question = { bbox?: Box; conditions: string[] } & (
  | { about: 'tile'; tile: Tile; columns?: string[]; onlyCells?: boolean }
  | { about: 'items'; limit: number; cursor?: Cursor; self: string }
  | { about: 'item'; links: object[] }
  | { about: 'download'; format: OutputName }
  | { about: 'legend'; column: string }
  | { about: 'blocks' }
);

export interface Asking {
  question: Question;
  layer: string;
  /** Left out if it is the one that this thread was last given for the layer. */
  snapshot?: Snapshot;
  /** In shared memory. The work stops once it is not 0. */
  stop: Int32Array;
}

/** A page ends early once it is this large. */
const PAGE_BYTES = 16 * MB;
const PAGE_STEP = 256;

const snapshots = new Map<string, Snapshot>();

const json = (value: unknown): Uint8Array => utf8(JSON.stringify(value));

/** The same plan, over some home blocks of its table. */
const over = (plan: Plan, splits: NumberedSplit[]): Plan =>
  mapScans(plan, (scan) => ({ ...scan, table: { ...scan.table, splits, replicas: [] } }));

/** The blocks that may have selected rows. Of some, the manifest tells that all their rows are selected. */
async function blocksRead(table: Table, { plan }: View): Promise<Record<'some' | 'all', Set<NumberedSplit>>> {
  let under = optimise(select(plan, []));
  const [{ filter }] = scansOf(under);
  while (under.node === 'project') under = under.input;
  const { splits } = filter ? await pruned(table, filter) : table;
  const summaryOf = filter && (await summariser(table, filter));
  const whole = under.node === 'scan' ? splits.filter((it) => !summaryOf || holdsOfAll(filter, summaryOf(it))) : [];
  return { some: new Set(splits), all: new Set(whole) };
}

/** Writes up to `limit` of a plan's rows as GeoJSON Features, after `skip` of them. Each has a comma before it. */
async function writeFeatures(
  run: Run,
  view: View,
  [skip, limit]: number[],
  out: ByteWriter,
): Promise<{ written: number; hasMore: boolean }> {
  const given = [...attributesOf(view), GEOMETRY, ROW];
  const fields = given.map((field) => ({ ...field, featureId: field === ROW }));
  let [passed, written] = [0, 0];
  for await (const batch of batchesOf(run, compile(run, select(view.plan, given)), given)) {
    for (let from = Math.max(0, skip - passed); from < batch.length; from += PAGE_STEP) {
      if (written === limit || out.length > PAGE_BYTES) return { written, hasMore: true };
      const count = Math.min(PAGE_STEP, batch.length - from, limit - written);
      geojson.encode(batch.take(sequence(from, from + count)), { fields, crs: null }, out, new Set());
      written += count;
      if (written === limit && from + count < batch.length) return { written, hasMore: true };
    }
    passed += batch.length;
  }
  return { written, hasMore: false };
}

async function* items(
  run: Run,
  view: View,
  { stamp, table }: Snapshot,
  { limit, cursor, self }: Extract<Question, { about: 'items' }>,
): AsyncGenerator<Uint8Array> {
  const { some, all } = await blocksRead(table, view);
  const counted = async (): Promise<number> => {
    const unsure = over(
      select(view.plan, []),
      [...some].filter((split) => !all.has(split)),
    );
    let count = rowsOf([...all]);
    for await (const { rows } of execute(run, unsure, NO_ROWS)) count += rows;
    return count;
  };
  const [first, firstSkip, matched] = cursor ?? [0, 0, await counted()];
  const links = [{ rel: 'self', type: 'application/geo+json', href: self }];
  const out = new ByteWriter();
  let returned = 0;
  for (let block = first; block < table.splits.length && matched > 0 && links.length === 1; block++) {
    if (!some.has(table.splits[block])) continue;
    const skip = block === first ? firstSkip : 0;
    const own = { ...view, plan: over(view.plan, [table.splits[block]]) };
    const { written, hasMore } = await writeFeatures(run, own, [skip, limit - returned], out);
    returned += written;
    if (!hasMore) continue;
    const next = new URL(self);
    next.searchParams.set('cursor', [stamp, block, skip + written, matched].join('-'));
    links.push({ ...links[0], rel: 'next', href: next.href });
  }
  const head = json({ type: 'FeatureCollection', numberMatched: matched, numberReturned: returned, links });
  yield* [head.subarray(0, -1), utf8(',"features":['), out.written().subarray(1), utf8('\n]}\n')];
}

async function* download(rows: Result, format: OutputName): AsyncGenerator<Uint8Array> {
  const stream = new PassThrough();
  const writing = rows.writeTo(stream, { format, escapeFormulas: format === 'csv' });
  const ended = writing.then(
    () => stream.end(),
    (error) => stream.destroy(error),
  );
  try {
    yield* stream;
  } finally {
    await ended;
  }
}

async function* chunksOf(run: Run, snapshot: Snapshot, question: Question): AsyncGenerator<Uint8Array> {
  const { table } = snapshot;
  const selected = async (own: Run): Promise<View> => {
    let view = viewOfTable(table);
    for (const where of question.conditions) view = await filtered(own, view, where);
    return selectorOf({ bbox: question.bbox })(own, view);
  };
  if (question.about === 'download') return yield* download(new Result(run.options, selected), question.format);
  const view = await selected(run);
  switch (question.about) {
    case 'tile': {
      const { columns, tile, onlyCells } = question;
      const fields =
        columns?.length === 0 ? [] : chosenColumns(view, columns).filter(({ name }) => name !== GEOMETRY.name);
      return yield await tileOf(run, { name: table.name, table, plan: view.plan, fields }, tile, onlyCells);
    }
    case 'items':
      return yield* items(run, view, snapshot, question);
    case 'item': {
      const out = new ByteWriter();
      await writeFeatures(run, view, [0, 1], out);
      if (out.length === 0) throw new GeoshardError('usage', `${table.name} has no row with this id.`, 'ENOENT');
      return yield* [out.written().subarray(1, -1), utf8(`,"links":${JSON.stringify(question.links)}}\n`)];
    }
    case 'legend':
      return yield json(await classify(run, view, question.column));
    case 'blocks': {
      const { some } = await blocksRead(table, view);
      return yield json(
        table.splits.map((split) => ({ rows: split.rows, bytes: split.bytes, bbox: split.mbr, read: some.has(split) })),
      );
    }
  }
}

/** A failure is its last output, so that the task itself fails only if its thread does. */
export async function* answer({ question, layer, snapshot, stop }: Asking): AsyncGenerator<Uint8Array | Failure> {
  if (snapshot) snapshots.set(layer, snapshot);
  const stopper = new AbortController();
  const watch = setInterval(() => Atomics.load(stop, 0) && stopper.abort(), 10);
  const run = new Run({ threads: 1, signal: stopper.signal, onWarning: () => undefined });
  try {
    // A view of some memory would be sent with all of that memory.
    for await (const chunk of chunksOf(run, snapshots.get(layer) as Snapshot, question)) yield new Uint8Array(chunk);
  } catch (error) {
    yield failureOf(error);
  } finally {
    clearInterval(watch);
    await run.close();
  }
}
