// What a user's job is.

import { GeoshardError } from '../../base/errors.js';
import type { Code } from '../../base/modules.js';
import type { Batch } from '../../table/batch.js';
import type { Row } from '../../table/rows.js';
import type { GlobalIndex, IndexEntry } from './global-index.js';
import type { JobBlock } from './job-block.js';

/** Keys are equal if their JSON is. */
export type Key = string | number | bigint | boolean | null | readonly Key[];

type Some<T> = Iterable<T> | AsyncIterable<T> | Promise<Iterable<T>>;
type Rows = Some<Row | Batch> | Row | undefined | Promise<Row | undefined>;

interface Common<Params> {
  /** The result's columns, with their types as `--types` spells them, or `geometry`. Default: the source's. */
  output?: Record<string, string>;
  /** The filter also gets the blocks of replicas, so a row may be seen in several cells. See `block.reports`. */
  replicas?: boolean;
  /** Chooses the blocks to map. Default: all. */
  filter?(index: GlobalIndex, params: Params): Iterable<IndexEntry> | Promise<Iterable<IndexEntry>>;
}

/** A job whose map gives the rows of the result. */
export interface MapJob<Params> extends Common<Params> {
  map(block: JobBlock, params: Params): Rows;
  combine?: undefined;
  reduce?: undefined;
}

/** A job whose map gives values under keys. A value is anything that `structuredClone` can copy. */
export interface ReduceJob<Params, K extends Key, V> extends Common<Params> {
  map(block: JobBlock, params: Params): Some<readonly [key: K, value: V]>;
  /** Makes some of a key's values into one. It may be called any number of times, on its own results too. */
  combine?(key: K, values: V[], params: Params): V;
  /** Gives the rows of one key. */
  reduce(key: K, values: V[], params: Params): Rows;
}

export type Job<Params = unknown> = MapJob<Params> | ReduceJob<Params, Key, unknown>;

export function checkJob(job: Job): void {
  const odd = (['filter', 'map', 'combine', 'reduce'] as const).find(
    (part) => typeof job?.[part] !== 'function' && (part === 'map' || job[part] !== undefined),
  );
  if (odd) throw new GeoshardError('usage', `A job's ${odd} must be a function.`);
  if (job.combine && !job.reduce) throw new GeoshardError('usage', 'A job with a combine needs a reduce.');
}

/** Checks a job, and gives it back. Make it the default export of a module, and run that with `runJob`. */
export function defineJob<Params = Record<string, string>, K extends Key = Key, V = unknown>(
  job: ReduceJob<Params, K, V>,
): ReduceJob<Params, K, V>;
export function defineJob<Params = Record<string, string>>(job: MapJob<Params>): MapJob<Params>;
export function defineJob(job: Job): Job {
  checkJob(job);
  return job;
}

/** What messages call the job. */
export function nameOfJob({ module }: Code<unknown>): string {
  return decodeURIComponent(module.slice(module.lastIndexOf('/') + 1));
}
