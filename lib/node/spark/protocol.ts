// What passes between the driver and the runners on Spark's executors. Spark carries only JSON: values and outputs go
// through shared storage, as files of frames. Each is one value, as V8 serializes it.

import { host } from '#host';
import { GeoshardError } from '../../base/errors.js';
import type { Failure } from '../../engine/task.js';
import { storageOf } from '../../storage/files.js';
import { readFrames } from '../../storage/frames.js';
import { shown } from '../../storage/paths.js';
import type { Scratch } from '../../storage/scratch.js';

/** What a runner's answer begins with. spark/driver.py has it too. */
export const MARK = '@geoshard ';

/** What a runner must know before any task of a stage. */
export interface Preamble {
  scratch: Scratch;
  /** Paths that the driver sees, and that the executor must too. */
  inputs: string[];
  /** Defaults for the environment. */
  env: Record<string, string>;
  /** The file of each shared value, by its id. */
  shared: Record<string, string>;
  /** The file that has the users' modules. It is always there, so it also shows that the scratch folder is shared. */
  modules: string;
}

/** A task's outputs, and its own failure if it had one, are in a file. A `failure` here is the executor's. */
export type Outcome = { file: string } | { failure: Failure; passing?: boolean };

export type Frame = { output: unknown } | { failure: Failure };

export function frameOf(value: unknown): Buffer[] {
  const bytes = host.serialize(value);
  const size = Buffer.alloc(4);
  size.writeUInt32LE(bytes.length);
  return [size, bytes];
}

export async function* readValues<T>(file: string): AsyncGenerator<T> {
  const damaged = (finding: string): Error => new GeoshardError('io', `The temporary file ${shown(file)} ${finding}.`);
  const found = await storageOf(file).stat(file);
  if (!found) throw damaged('is gone');
  for await (const { bytes, starts } of readFrames(file, [[0, found.size]], { damaged, mostBytes: 2 ** 32 })) {
    for (const start of starts)
      yield host.deserialize<T>(bytes.subarray(start + 4, start + 4 + bytes.readUInt32LE(start)));
  }
}
