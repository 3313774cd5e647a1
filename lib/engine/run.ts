// How work is run. A Run lasts for one operation, and owns its threads, temporary files and statistics. A stage is a list
// of tasks (task.ts), which it runs on this thread, on others (threads.ts) or on Spark, and whose outputs it gives in
// order. drive.ts makes such a stage of a pipeline, whose steps each task runs over one split (pipeline.ts).
import { host } from '#host';
import { GeoshardError, plural } from '../base/errors.js';
import { MB } from '../base/limits.js';
import { mapped } from '../base/mapped.js';
import { dropSpares } from '../base/memory.js';
import { type Code, loadPart } from '../base/modules.js';
import { breathe } from '../base/turns.js';
import { isWithin, shown } from '../storage/paths.js';
import { type Scratch, TempFolder } from '../storage/scratch.js';
import { checkRunOptions, type RunOptions, type Stats, warnerOf } from './options.js';
import { describeBadRow, Rejects } from './rejects.js';
import { contextOf, type Executor, runTask, type Shared, type Task, type TaskFunction } from './task.js';

/** Tasks that differ only in their input. */
export interface Stage<Input, Output> {
  /** For progress reports. A stage without a name makes none. */
  name: string;
  code: Code<TaskFunction<Input, Output>>;
  inputs: readonly Input[];
  /** The inputs are not plain JSON, so the tasks must run on this thread. */
  local?: boolean;
  /** About how many bytes a task goes through. */
  weigh(input: Input): number;
}

/** The outputs of one task. */
type Stream = AsyncIterable<unknown>;

/** Less work than this is done sooner than a thread starts. */
const WORTH_THREADS = 16 * MB;
/** Each thread also compiles the code anew. That is repaid once the bytes, or else the time, times the threads come to this. */
const [SURELY_WORTH_THREADS, WORTH_MILLISECONDS] = [256 * MB, 6000];
/** A shorter time is mostly that of starting, and says little of what the rest will take. */
const TELLING_MILLISECONDS = 100;

/** One operation in progress: its threads, temporary files, counters and rejects. */
export class Run {
  readonly stats: Stats = {
    blocksTotal: 0,
    blocksRead: 0,
    blocksPruned: 0,
    bytesRead: 0,
    rowsOut: 0,
    rowsRejected: 0,
    seconds: 0,
  };
  readonly rejects: Rejects;
  /** The paths that it reads. */
  readonly inputs: string[] = [];
  /** The sources whose bad rows have all been reported. */
  readonly audited = new Set<unknown>();
  private readonly sharedValues = new Map<string, unknown>();
  private readonly context = contextOf(this.sharedValues, true, () => this.breathe());
  private readonly warned = new Set<string>();
  private readonly temp: TempFolder;
  private readonly began = performance.now();
  private executor: Executor | undefined;

  /** Temporary files go to `ownScratch` if there is one, which its owner clears. */
  constructor(
    readonly options: RunOptions,
    private readonly ownScratch?: Scratch,
  ) {
    checkRunOptions(options);
    this.temp = new TempFolder(options.tempDir);
    this.rejects = new Rejects(options.rejects, () => this.scratch());
  }

  /** Does the work in a run of its own. */
  static async of<T>(options: RunOptions, work: (run: Run) => Promise<T>, scratch?: Scratch): Promise<T> {
    const run = new Run(options, scratch);
    try {
      const result = await work(run);
      await run.finish();
      return result;
    } finally {
      await run.close();
    }
  }

  get threads(): number {
    return this.options.threads ?? host.cores();
  }

  get signal(): AbortSignal | undefined {
    return this.options.signal;
  }

  /** About how much of a sort, a grouping or a join one task holds at once. */
  get partBytes(): number {
    return this.options.partBytes ?? 16 * MB;
  }

  /** Refuses to write over what the run reads. */
  checkNotInput(output: string | undefined): void {
    if (output === undefined || !this.inputs.some((input) => isWithin(output, input))) return;
    throw new GeoshardError('usage', `${shown(output)} is an input, or lies inside one. Write to another path.`);
  }

  async scratch(): Promise<Scratch> {
    return this.ownScratch ?? this.temp.scratch();
  }

  warn(message: string): void {
    if (!this.warned.has(message)) warnerOf(this.options)(message);
    this.warned.add(message);
  }

  note(message: string): void {
    this.options.onNote?.(message);
  }

  /** Gives a value to every task. Typed arrays in shared memory are not copied for threads. */
  share<T>(value: T): Shared<T> {
    const id = String(this.sharedValues.size);
    this.sharedValues.set(id, value);
    return { id };
  }

  /** Tells of work that is to come, so that threads which it will surely need can start meanwhile. */
  async expect(tasks: number, bytes: number): Promise<void> {
    if (this.options.engine === 'spark' || this.runsInline(tasks, bytes) || !this.isMuch(bytes)) return;
    (await this.startExecutor()).prepare?.(tasks);
  }

  private isMuch(bytes: number): boolean {
    return bytes * this.threads >= SURELY_WORTH_THREADS;
  }

  /** One stream of outputs for each task, in order. */
  async *streams<Input, Output>(stage: Stage<Input, Output>): AsyncGenerator<AsyncIterable<Output>> {
    const tasks = mapped(stage.inputs, (input) => ({ code: stage.code, input }) as Task);
    const total = stage.inputs.reduce((bytes, input) => bytes + stage.weigh(input), 0);
    const streams =
      stage.local || this.runsInline(tasks.length, total)
        ? mapped(tasks, (task) => runTask(task, this.context))
        : this.spread(stage, tasks, total);
    const report = stage.name ? this.options.onProgress : undefined;
    let [done, index] = [0, 0];
    report?.({ stage: stage.name, done, total });
    for await (const stream of streams) {
      await this.breathe();
      yield stream as AsyncIterable<Output>;
      done += stage.weigh(stage.inputs[index++]);
      report?.({ stage: stage.name, done, total });
    }
  }

  /** The outputs of all tasks, in order. */
  async *outputs<Input, Output>(stage: Stage<Input, Output>): AsyncGenerator<Output> {
    for await (const stream of this.streams(stage)) yield* stream;
  }

  breathe(): Promise<void> {
    return breathe(this.signal);
  }

  private runsInline(tasks: number, bytes: number): boolean {
    if (this.options.engine === 'spark') return tasks === 0;
    return tasks < 2 || (this.options.threads === undefined && bytes < WORTH_THREADS) || this.threads === 1;
  }

  /**
   * Work that may or may not repay threads begins on this one. Once its tasks have taken so long that the rest would, threads
   * take those, even while one is still running.
   */
  private async *spread<Input>(stage: Stage<Input, unknown>, tasks: Task[], total: number): AsyncGenerator<Stream> {
    let done = 0;
    const onThreads = this.execute(stage.name, () => tasks.slice(done));
    let first: Promise<IteratorResult<Stream>> | undefined;
    const handOver = (): void => {
      first ??= onThreads.next();
      // It is awaited only when its turn comes.
      first.catch(() => undefined);
    };
    const { engine, threads } = this.options;
    if (engine === 'spark' || threads !== undefined || this.executor || this.isMuch(total)) handOver();
    try {
      for (let left = total, began = performance.now(); done < tasks.length && !first; ) {
        left -= stage.weigh(stage.inputs[done]);
        const limit =
          began + Math.max(TELLING_MILLISECONDS, (WORTH_MILLISECONDS * (total - left)) / (left * this.threads));
        const check = (): void => {
          if (performance.now() > limit) handOver();
        };
        const breathe = (): Promise<void> => {
          check();
          return this.breathe();
        };
        yield runTask(tasks[done++], { ...this.context, breathe });
        check();
      }
      for (let next = await first; next && !next.done; next = await onThreads.next()) yield next.value;
    } finally {
      await onThreads.return(undefined);
    }
  }

  /** The tasks are asked for when the first stream is. */
  private async *execute(name: string, tasksOf: () => Task[]): AsyncGenerator<Stream> {
    const tasks = tasksOf();
    if (tasks.length > 0) yield* (await this.startExecutor()).run(tasks, this.sharedValues, name);
  }

  private async startExecutor(): Promise<Executor> {
    if (this.executor) return this.executor;
    this.executor =
      this.options.engine === 'spark'
        ? new (await loadPart<new (run: Run) => Executor>('spark'))(this)
        : new (await import('./threads.js')).ThreadExecutor(this.threads);
    this.signal?.addEventListener('abort', this.abort);
    this.signal?.throwIfAborted();
    return this.executor;
  }

  private readonly abort = (): unknown => this.executor?.close(this.signal?.reason);

  /** Reports the rejects of a run that has succeeded. */
  async finish(): Promise<void> {
    const { count, first, path } = this.rejects;
    this.signal?.throwIfAborted();
    await this.rejects.save();
    if (!first) return;
    const kept = path === undefined ? 'Keep them with --rejects FILE.' : `They are in ${shown(path)}.`;
    this.warn(`Skipped ${plural(count, 'bad row')}, the first at ${describeBadRow(first)}. ${kept}`);
  }

  async close(): Promise<void> {
    this.signal?.removeEventListener('abort', this.abort);
    await this.executor?.close();
    await this.temp.remove();
    dropSpares();
    this.stats.blocksPruned = this.stats.blocksTotal - this.stats.blocksRead;
    this.stats.rowsRejected = this.rejects.count;
    this.stats.seconds = Math.round(performance.now() - this.began) / 1000;
  }
}
