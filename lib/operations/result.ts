import { host } from '#host';
import { ByteWriter } from '../base/bytes.js';
import { checkWhole } from '../base/errors.js';
import { breathing } from '../base/turns.js';
import { type RunOptions, type Stats, warnerOf } from '../engine/options.js';
import { Run } from '../engine/run.js';
import { batchOf, type Piece, type Sink } from '../engine/sink.js';
import { execute } from '../exec/execute.js';
import { loadOutput, type Noted, type OutputName, outputNameOf } from '../formats/output-format.js';
import type { Writable } from '../host/host.js';
import { fieldsOf, select } from '../plan/plan.js';
import { storageOf } from '../storage/files.js';
import { writeToStream } from '../storage/stream.js';
import type { Batch } from '../table/batch.js';
import { type Feature, type FeatureOptions, featureMaker } from '../table/features.js';
import { type Field, namesOf, primaryGeometry } from '../table/schema.js';
import { checkKnown, idle } from './options.js';
import { chosenColumns, ordered, typed, type View } from './view.js';

export interface ResultOptions extends RunOptions, FeatureOptions {
  /** Only these columns, in this order. `geometry` and `_row` are columns too. */
  columns?: readonly string[];
  /** Columns or expressions to sort by, as in `population DESC, name`. With `limit`, it gives a top N. */
  orderBy?: string | readonly string[];
  /** At most this many rows. */
  limit?: number;
}

export interface WriteOptions {
  /** Default: by the file's extension, or CSV. */
  format?: OutputName;
  /** In CSV and TSV, put an apostrophe before text that a spreadsheet would run as a formula. */
  escapeFormulas?: boolean;
}

/** Waits for the first item. A run that fails before that has then written nothing, not even a header. */
async function started<T>(items: AsyncGenerator<T>): Promise<AsyncIterable<T>> {
  const first = await items.next();
  return (async function* () {
    try {
      if (!first.done) yield first.value;
      yield* items;
    } finally {
      await items.return(undefined);
    }
  })();
}

/** The rows of an operation, and a source for others. Nothing runs until they are read, and each reading runs it anew. */
export class Result implements AsyncIterable<Feature> {
  /** Of the last reading, once it has ended. */
  stats: Stats | undefined;
  /** @internal */
  readonly options: ResultOptions;
  private readonly build: (run: Run) => Promise<View>;

  /** @internal */
  constructor(options: ResultOptions, build: (run: Run) => Promise<View>) {
    checkWhole('The limit', options.limit, 0);
    this.options = options;
    this.build = build;
  }

  /** GeoJSON Features, produced no faster than they are taken. Leaving the loop stops the work and frees everything. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Feature> {
    for await (const [batch, fields] of this.typedBatches()) {
      const featureOf = featureMaker(batch, fields, this.options);
      for (let row = 0; row < batch.length; row++) yield featureOf(row);
    }
  }

  async toArray(): Promise<Feature[]> {
    const features: Feature[] = [];
    for await (const [batch, fields] of this.typedBatches()) {
      const featureOf = featureMaker(batch, fields, this.options);
      for (let row = 0; row < batch.length; row++) features.push(featureOf(row));
    }
    return features;
  }

  /** The rows in columns, with no object for each. */
  async *batches(): AsyncGenerator<Batch> {
    for await (const [batch] of this.typedBatches()) yield batch;
  }

  count(): Promise<number> {
    return Run.of(this.options, async (run) => {
      const [, pieces] = await this.start(run, { form: 'count', typed: false });
      for await (const { rows } of pieces) run.stats.rowsOut += rows;
      return run.stats.rowsOut;
    });
  }

  /** Writes a file, which appears whole or not at all, or to a stream, which is left open. */
  writeTo(target: string | Writable, options: WriteOptions = {}): Promise<void> {
    if (typeof target !== 'string') return this.write(options, undefined, (chunks) => writeToStream(target, chunks));
    return this.write(options, target, (chunks) => storageOf(target).replace(target, chunks));
  }

  /** All the rows as an Arrow IPC file in memory, with geometries as GeoArrow's WKB type. */
  async arrow(): Promise<Uint8Array> {
    const out = new ByteWriter();
    await this.write({ format: 'arrow' }, undefined, async (chunks) => {
      for await (const chunk of chunks) out.append(chunk);
    });
    return out.drain();
  }

  private async write(
    options: WriteOptions,
    path: string | undefined,
    take: (chunks: AsyncIterable<Uint8Array>) => Promise<void>,
  ): Promise<void> {
    const name = outputNameOf(options.format, path);
    const warn = warnerOf(this.options);
    checkKnown(options, ['format', 'escapeFormulas'], warn);
    if (options.escapeFormulas && name !== 'csv' && name !== 'tsv')
      warn(idle('escapeFormulas', `the output is ${name}`));
    const format = await loadOutput(name);
    await Run.of(this.options, async (run) => {
      const [sink, pieces] = await this.start(
        run,
        { form: name, typed: format.typed, escapeFormulas: options.escapeFormulas },
        path,
      );
      async function* counted(): AsyncGenerator<Noted<unknown>> {
        for await (const piece of pieces) {
          run.stats.rowsOut += piece.rows;
          for (const warning of piece.warnings ?? []) run.warn(warning);
          yield piece as Noted<unknown>;
          // This thread makes so few objects that a hundred pieces would pile up before V8 collected them.
          host.free(piece.bytes as Uint8Array);
        }
      }
      await take(breathing(format.assemble(await started(counted()), sink, run, path), run.signal));
    });
  }

  /**
   * Its plan, with the order, the limit and exactly the columns that were asked for.
   * @internal
   */
  async view(run: Run, sorts = true): Promise<View> {
    const { columns, orderBy, limit } = this.options;
    const built = await this.build(run);
    const sorted = orderBy === undefined ? built : await ordered(run, built, orderBy);
    const view = sorts ? sorted : built;
    const fields = chosenColumns(view, columns);
    const plan = select(limit === undefined ? view.plan : { node: 'limit', input: view.plan, count: limit }, fields);
    return { name: view.name, plan, columns: namesOf(fields), table: view.table };
  }

  private async *typedBatches(): AsyncGenerator<[Batch, Field[]]> {
    const run = new Run(this.options);
    try {
      const [sink, pieces] = await this.start(run, { form: 'batches', typed: true });
      for await (const piece of pieces) {
        run.stats.rowsOut += piece.rows;
        yield [batchOf(piece, sink), sink.fields];
      }
      await run.finish();
    } finally {
      await run.close();
    }
  }

  private async start(
    run: Run,
    manner: Omit<Sink, 'fields' | 'crs'>,
    path?: string,
  ): Promise<[Sink, AsyncIterable<Piece>]> {
    const { form } = manner;
    run.signal?.throwIfAborted();
    this.stats = run.stats;
    let view = await this.view(run, form !== 'count');
    run.checkNotInput(path);
    if (manner.typed && fieldsOf(view.plan).some(({ untyped }) => untyped)) view = await typed(run, view);
    const plan = form === 'count' ? select(view.plan, []) : view.plan;
    const fields = fieldsOf(plan);
    const geometry = primaryGeometry(fields);
    if (!geometry && view.table?.noGeometry && /^(geojsonl?|fgb)$/.test(form)) run.warn(view.table.noGeometry);
    const sink: Sink = { fields, crs: geometry?.crs ?? null, ...manner };
    return [sink, execute(run, plan, sink)];
  }
}
