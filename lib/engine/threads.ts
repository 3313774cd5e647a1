import { host } from '#host';
import { GeoshardError } from '../base/errors.js';
import type { Worker } from '../host/host.js';
import { type Executor, errorOf, type Failure, type SharedValues, type Task } from './task.js';
import { BACKLOG_BYTES, type FromWorker, type ToWorker } from './thread-messages.js';
import { Waiting } from './waiting.js';

/** A task that has been handed out, and what has come back from it. */
interface Running {
  thread: Thread;
  outputs: { output: unknown; weight: number }[];
  done: boolean;
  discarded: boolean;
  failure?: Failure;
}

interface Thread {
  worker: Worker<ToWorker>;
  running?: Running;
  /** The shared values that it has been sent. */
  known: Set<string>;
}

/** Runs tasks on worker threads, ahead of the reader of their outputs but never far ahead. */
export class ThreadExecutor implements Executor {
  private readonly threads: Thread[] = [];
  private waitingBytes = 0;
  private readonly waiting = new Waiting((held) => {
    for (const { worker } of this.threads) worker.hold(held);
  });
  private handOut: () => void = () => undefined;

  constructor(private readonly size: number) {}

  prepare(tasks: number): void {
    while (this.threads.length < Math.min(tasks, this.size)) this.spawn()?.worker.hold(false);
  }

  async *run(tasks: readonly Task[], shared: SharedValues): AsyncGenerator<AsyncIterable<unknown>> {
    const started: Running[] = [];
    let current = 0;
    this.handOut = () => {
      while (started.length < tasks.length && !this.waiting.stopped) {
        if (started.length > current && this.waitingBytes > BACKLOG_BYTES * this.size) return;
        const thread = this.threads.find(({ running }) => !running) ?? this.spawn();
        if (!thread) return;
        started.push(this.start(thread, tasks[started.length], shared));
      }
    };
    try {
      for (; current < tasks.length; current++) {
        this.handOut();
        while (!started[current]) await this.waiting.change();
        yield this.outputsOf(started[current]);
        this.discard(started[current]);
      }
    } finally {
      this.handOut = () => undefined;
      for (const running of started) this.discard(running);
    }
  }

  private async *outputsOf(running: Running): AsyncGenerator<unknown> {
    while (running.outputs.length > 0 || !running.done) {
      const next = running.outputs.shift();
      if (!next) await this.waiting.change();
      else {
        this.release(running, next.weight);
        yield next.output;
      }
    }
    if (running.failure) throw errorOf(running.failure);
  }

  private release(running: Running, weight: number): void {
    this.waitingBytes -= weight;
    if (!running.done) running.thread.worker.send({ consumed: weight });
    this.handOut();
  }

  private discard(running: Running): void {
    running.discarded = true;
    for (const { weight } of running.outputs.splice(0)) this.release(running, weight);
  }

  private start(thread: Thread, task: Task, shared: SharedValues): Running {
    for (const entry of shared) {
      if (!thread.known.has(entry[0])) thread.worker.send({ shared: entry });
      thread.known.add(entry[0]);
    }
    thread.running = { thread, outputs: [], done: false, discarded: false };
    thread.worker.send({ task });
    return thread.running;
  }

  private spawn(): Thread | undefined {
    if (this.threads.length >= this.size) return undefined;
    const worker = host.startThread<ToWorker, FromWorker>(
      new URL('./worker.js', import.meta.url),
      (message) => this.receive(thread, message),
      (cause) => this.waiting.stop(new GeoshardError('io', `A worker thread died: ${cause}.`)),
    );
    const thread: Thread = { worker, known: new Set() };
    this.threads.push(thread);
    return thread;
  }

  private receive(thread: Thread, message: FromWorker): void {
    const running = thread.running as Running;
    if ('done' in message) {
      running.done = true;
      running.failure = message.failure;
      thread.running = undefined;
      this.handOut();
    } else {
      this.waitingBytes += message.weight;
      running.outputs.push(message);
      if (running.discarded) this.discard(running);
    }
    this.waiting.wake();
  }

  async close(reason?: unknown): Promise<void> {
    this.waiting.stop(reason);
    await Promise.all(this.threads.map(({ worker }) => worker.stop()));
  }
}
