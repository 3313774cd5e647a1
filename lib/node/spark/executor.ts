import { fileURLToPath } from 'node:url';
import { GeoshardError } from '../../base/errors.js';
import { PACKAGE, packageVersion } from '../../base/modules.js';
import type { Run } from '../../engine/run.js';
import { type Executor, errorOf, type SharedValues, type Task } from '../../engine/task.js';
import { Waiting } from '../../engine/waiting.js';
import { storageOf } from '../../storage/files.js';
import { scratchFile } from '../../storage/scratch.js';
import { Application, type Report } from './application.js';
import { type Frame, frameOf, MARK, type Outcome, type Preamble, readValues } from './protocol.js';
import { addSource, type Sources } from './sources.js';

/** Settings that say where things are. Credentials are the cluster's to provide. */
const FORWARDED = /^(AWS_REGION|AWS_ENDPOINT_URL(_S3)?|GEOSHARD_TIMEOUT|HADOOP_USER_NAME)$/;
const INPUTS_CHECKED = 8;

/** From the text of Spark's exception, which quotes that of the last attempt. */
function errorOfStage(text: string): Error {
  const answer = new RegExp(`${MARK}(\\{.*\\})`).exec(text)?.[1];
  if (answer) return errorOf(JSON.parse(answer).failure);
  const reason = /RuntimeError: (.*)/.exec(text) ?? /(?:Exception|Error): (.*)/.exec(text);
  return new GeoshardError('io', `Spark gave up: ${(reason?.[1] ?? text).slice(0, 600)}`);
}

async function* outputsIn(file: string): AsyncGenerator<unknown> {
  for await (const frame of readValues<Frame>(file)) {
    if ('failure' in frame) throw errorOf(frame.failure);
    yield frame.output;
  }
}

/** Runs each stage as a Spark job. Outputs wait in shared storage, so tasks never wait for their reader. */
export default class SparkExecutor implements Executor {
  private readonly stages = new Map<number, { outcomes: Outcome[]; error?: Error }>();
  private readonly shared: Preamble['shared'] = {};
  private readonly sources: Sources = new Map();
  private modules = { file: '', count: -1 };
  private lastStage = 0;
  private started: Promise<void> | undefined;
  private sent: Promise<void> = Promise.resolve();
  private readonly waiting = new Waiting((held) => this.application.hold(held));
  private readonly application: Application = new Application({
    report: (report) => this.receive(report),
    warn: (message) => this.owner.warn(message),
    ended: (error) => this.waiting.stop(error),
  });

  constructor(private readonly owner: Run) {}

  async *run(tasks: readonly Task[], shared: SharedValues, name: string): AsyncGenerator<AsyncIterable<unknown>> {
    const id = ++this.lastStage;
    const stage: { outcomes: Outcome[]; error?: Error } = { outcomes: [] };
    this.stages.set(id, stage);
    this.started ??= this.start();
    await this.started;
    const preamble = await this.preambleFor(tasks[0], shared);
    this.send([{ stage: id, name, count: tasks.length, preamble }, ...tasks]);
    let index = 0;
    try {
      for (; index < tasks.length; index++) {
        while (!stage.outcomes[index] && !stage.error) await this.waiting.change();
        const outcome = stage.outcomes[index];
        if (!outcome) throw stage.error;
        if ('failure' in outcome) throw errorOf(outcome.failure);
        yield outputsIn(outcome.file);
        await storageOf(outcome.file).remove(outcome.file);
      }
    } finally {
      this.stages.delete(id);
      if (index < tasks.length) this.send([{ cancel: id }]);
    }
  }

  private async start(): Promise<void> {
    const { executorNode, executorPackage = fileURLToPath(PACKAGE) } = this.owner.options;
    const runner = new URL('./runner.js', import.meta.url).href.slice(PACKAGE.length);
    const nodes = executorNode ? [executorNode] : [process.execPath, 'node'];
    await this.application.start(this.owner.options);
    this.send([{ nodes, package: executorPackage, runner, version: packageVersion() }]);
  }

  /** Queues them. If they cannot be sent, Spark has ended, and whoever waits hears of that. */
  private send(messages: readonly object[]): void {
    function* lines(): Generator<string> {
      for (const message of messages) yield JSON.stringify(message);
    }
    this.sent = this.sent.then(() => this.application.send(lines())).catch((error) => this.waiting.stop(error));
  }

  /** The tasks of a stage differ only in their data, so one tells which of the users' modules are needed. */
  private async preambleFor(task: Task, shared: SharedValues): Promise<Preamble> {
    const scratch = await this.owner.scratch();
    const store = async (value: unknown): Promise<string> => {
      const file = scratchFile(scratch);
      await storageOf(file).write(file, frameOf(value));
      return file;
    };
    for (const [id, value] of shared) this.shared[id] ??= await store(value);
    JSON.stringify(task, (_key, value) => {
      if (value?.foreign === true && value.module?.startsWith?.('file:')) addSource(this.sources, value.module);
      return value;
    });
    const count = this.sources.size;
    if (count > this.modules.count) this.modules = { file: await store(this.sources), count };
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => FORWARDED.test(name)));
    const inputs = this.owner.inputs.slice(0, INPUTS_CHECKED);
    return {
      scratch,
      inputs,
      env: env as Preamble['env'],
      shared: this.shared,
      modules: this.modules.file,
    };
  }

  /** Of two attempts at one task, the first to be reported is the one that counts. */
  private receive(report: Report): void {
    const stage = this.stages.get(report.stage);
    if (!stage) return;
    if ('error' in report) stage.error = errorOfStage(report.error);
    else stage.outcomes[report.index] ??= report.outcome;
    this.waiting.wake();
  }

  async close(reason?: unknown): Promise<void> {
    this.waiting.stop(reason);
    await this.started?.catch(() => undefined);
    await this.application.stop();
  }
}
