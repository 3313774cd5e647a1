// What a caller says about a run, and hears back from it.
import { host } from '#host';
import { checkWhole, GeoshardError, oneOf } from '../base/errors.js';

export interface Progress {
  /** What is being done, such as `reading` or `writing`. */
  stage: string;
  /** In bytes of the stage's input. */
  done: number;
  total: number;
}

export interface SparkOptions {
  /** As `spark-submit` takes it. Default: Spark's own. */
  master?: string;
  /** Any more arguments for `spark-submit`. */
  sparkOptions?: readonly string[];
  /** Node on the executors. Default: where it is on this machine, or else on their PATH. */
  executorNode?: string;
  /** The folder of geoshard on the executors. Default: where it is on this machine. */
  executorPackage?: string;
}

/** How to run any operation. */
export interface RunOptions extends SparkOptions {
  /** Where tasks run. Default: `threads`. */
  engine?: 'threads' | 'spark';
  /** Default: all cores, once there is enough work for them. */
  threads?: number;
  signal?: AbortSignal;
  /** Where temporary files go. Default: the system's folder for them. */
  tempDir?: string;
  /** A CSV file for the rows that `onError: 'skip'` leaves out, each with its line, reason and text. */
  rejects?: string;
  onProgress?(progress: Progress): void;
  /**
   * About how much of a sort, a grouping or a join one task holds at once.
   * @internal
   */
  partBytes?: number;
  /**
   * In place of `BROADCAST_BYTES`.
   * @internal
   */
  broadcastBytes?: number;
  /** Something may be wrong with the data. Default: `process.emitWarning`. */
  onWarning?(message: string): void;
  /** Something worth knowing, such as the strategy that was chosen. */
  onNote?(message: string): void;
}

export interface Stats {
  blocksTotal: number;
  blocksRead: number;
  blocksPruned: number;
  bytesRead: number;
  rowsOut: number;
  rowsRejected: number;
  seconds: number;
  /** Of a join: its left rows by their matches. `none` is null if a filter kept it from being counted. */
  matches?: { none: number | null; one: number; several: number };
}

export function warnerOf({ onWarning }: RunOptions): (message: string) => void {
  return onWarning ?? host.warn;
}

export function checkRunOptions(options: RunOptions): void {
  const { threads, engine = 'threads', master, sparkOptions, executorNode, executorPackage } = options;
  checkWhole('The number of threads', threads, 1);
  if (
    oneOf('engine', engine, ['threads', 'spark']) !== 'spark' &&
    (master ?? sparkOptions ?? executorNode ?? executorPackage)
  ) {
    throw new GeoshardError('usage', '--master and the other options for Spark need --engine spark.');
  }
  if (engine === 'spark' && threads !== undefined)
    warnerOf(options)('--threads does nothing here, since Spark runs the tasks.');
}
