import { type ErrorKind, GeoshardError } from '../base/errors.js';
import { type Code, load } from '../base/modules.js';
import { breathe } from '../base/turns.js';

/** A handle on a value that the driver gave to all tasks at once, with `Run.share`. */
export interface Shared<T> {
  id: string;
  _type?: T;
}

export interface TaskContext {
  /** The task runs on the driver's own thread, so what it yields need not be copied. */
  readonly inline: boolean;
  /** A long task awaits this often. It throws once the run has been stopped. */
  breathe(): Promise<void>;
  /** What `make` makes of a shared value. Each thread makes it once, so `make` must not be a new closure each time. */
  shared<T, R>(handle: Shared<T>, make: (value: T, context: TaskContext) => R): R;
}

/** What it yields must survive structured cloning. It may be run twice, so it writes only files of its own naming. */
export type TaskFunction<Input, Output> = (input: Input, context: TaskContext) => AsyncIterable<Output>;

/** Plain JSON. */
export interface Task {
  code: Code<TaskFunction<unknown, unknown>>;
  input: unknown;
}

export type SharedValues = ReadonlyMap<string, unknown>;

/** Runs tasks somewhere: on threads, or on a cluster. */
export interface Executor {
  /** One stream of outputs for each task, in the tasks' order. A stream that is left early is thrown away. */
  run(tasks: readonly Task[], shared: SharedValues, name: string): AsyncIterable<AsyncIterable<unknown>>;
  /** Gets ready for so many tasks that are to come. */
  prepare?(tasks: number): void;
  /** Stops whatever is running, and fails whoever waits for it. */
  close(reason?: unknown): Promise<void>;
}

/** For a shared value that is used as it is. */
export const itself = <T>(value: T): T => value;

export function contextOf(values: SharedValues, inline: boolean, turn = () => breathe(undefined)): TaskContext {
  const made = new WeakMap<object, Map<string, unknown>>();
  return {
    inline,
    breathe: turn,
    shared<T, R>({ id }: Shared<T>, make: (value: T, context: TaskContext) => R): R {
      const byId = made.get(make) ?? new Map<string, unknown>();
      made.set(make, byId);
      if (!byId.has(id)) byId.set(id, make(values.get(id) as T, this));
      return byId.get(id) as R;
    },
  };
}

export async function* runTask(task: Task, context: TaskContext): AsyncGenerator<unknown> {
  yield* (await load(task.code))(task.input, context);
}

/** An error on its way from a task to the driver. */
export interface Failure {
  message: string;
  stack?: string;
  kind?: ErrorKind;
  code?: string;
  culprit?: number[];
}

export function failureOf(error: unknown): Failure {
  if (error instanceof GeoshardError)
    return { message: error.message, kind: error.kind, code: error.code, culprit: error.culprit };
  return error instanceof Error ? { message: error.message, stack: error.stack } : { message: String(error) };
}

export function errorOf({ message, stack, kind, code, culprit }: Failure): Error {
  return kind
    ? Object.assign(new GeoshardError(kind, message, code), culprit && { culprit })
    : Object.assign(new Error(message), { stack });
}
