// What the driver and a worker thread say to each other.
import { KB, MB } from '../base/limits.js';
import type { Failure, Task } from './task.js';

export type ToWorker =
  | { task: Task }
  | { shared: [id: string, value: unknown] }
  /** The driver has used up this much of the running task's output. */
  | { consumed: number };

export type FromWorker = { output: unknown; weight: number } | { done: true; failure?: Failure };

/** A task pauses when this much of its output is waiting for the driver. */
export const BACKLOG_BYTES = 24 * MB;

/** Roughly the memory that a message takes. */
export function weightOf(value: unknown, depth = 0): number {
  if (typeof value === 'string') return value.length;
  if (ArrayBuffer.isView(value)) return value.byteLength;
  if (typeof value !== 'object' || value === null || depth > 4) return 8;
  let weight = depth === 0 ? KB : 32;
  for (const item of Object.values(value)) weight += weightOf(item, depth + 1);
  return weight;
}
