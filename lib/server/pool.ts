// The threads that answer questions, one at a time each, so that the server's own thread is always free to refuse, time out
// or notice a dropped request. Work that is told to stop and does not, such as one long call of GEOS, loses its thread.

import { code } from '../base/modules.js';
import { errorOf, type Failure, type Task } from '../engine/task.js';
import { ThreadExecutor } from '../engine/threads.js';
import { area } from '../geometry/box.js';
import { worldBox } from '../tiles/grid.js';
import { type Asking, answer, type Question } from './answers.js';
import type { Snapshot } from './layer.js';
import { Refusal } from './refusal.js';

const ANSWER = code(new URL('./answers.js', import.meta.url), answer);
const MOST_WAITING = 256;
const [WARMING_MILLISECONDS, WARMING_ZOOM] = [2000, 14];
const PATIENCE_MILLISECONDS = 1000;

class Lane {
  readonly executor = new ThreadExecutor(1);
  /** For each layer, the stamp of the snapshot that the thread has. */
  readonly stamps = new Map<string, string>();
}

export class Pool {
  private readonly lanes: Set<Lane>;
  private readonly idle: Lane[];
  private readonly waiting = new Set<(lane: Lane) => void>();

  constructor(private readonly size: number) {
    this.idle = Array.from({ length: size }, () => new Lane());
    this.lanes = new Set(this.idle);
  }

  private take(signal: AbortSignal): Promise<Lane> | Lane {
    signal.throwIfAborted();
    if (this.waiting.size >= MOST_WAITING) throw new Refusal(503, 'The server is busy. Try again soon.');
    return (
      this.idle.pop() ??
      new Promise((resolve, reject) => {
        this.waiting.add(resolve);
        signal.addEventListener('abort', () => this.waiting.delete(resolve) && reject(signal.reason));
      })
    );
  }

  private giveBack(lane: Lane): void {
    const [next] = this.waiting;
    if (this.waiting.delete(next)) next(lane);
    else this.idle.push(lane);
  }

  /** Hands the answer's chunks to `write`, which must not throw, each once it has taken the one before. */
  async ask(
    snapshot: Snapshot,
    question: Question,
    signal: AbortSignal,
    write: (chunk: Uint8Array) => unknown,
  ): Promise<void> {
    let lane = await this.take(signal);
    const { executor, stamps } = lane;
    const [layer, stop] = [snapshot.table.name, new Int32Array(new SharedArrayBuffer(4))];
    const input: Asking = {
      question,
      layer,
      stop,
      snapshot: stamps.get(layer) === snapshot.stamp ? undefined : snapshot,
    };
    stamps.set(layer, snapshot.stamp);
    let [failure, deadline]: [Failure?, NodeJS.Timeout?] = [];
    const halt = (): void => {
      Atomics.store(stop, 0, 1);
      deadline = setTimeout(() => executor.close(signal.reason), PATIENCE_MILLISECONDS);
    };
    if (signal.aborted) halt();
    signal.addEventListener('abort', halt);
    try {
      for await (const outputs of executor.run([{ code: ANSWER, input } as Task], new Map())) {
        for await (const output of outputs) {
          if (!(output instanceof Uint8Array)) failure = output as Failure;
          else if (!signal.aborted) await write(output);
        }
      }
    } catch (error) {
      await executor.close();
      this.lanes.delete(lane);
      lane = new Lane();
      this.lanes.add(lane);
      throw error;
    } finally {
      clearTimeout(deadline);
      signal.removeEventListener('abort', halt);
      this.giveBack(lane);
    }
    signal.throwIfAborted();
    if (failure) throw errorOf(failure);
  }

  /** Each thread zooms in on the layers once, so that the first visitor waits neither for R-trees nor for the compiler. */
  async warm(snapshots: readonly Snapshot[]): Promise<void> {
    const end = performance.now() + WARMING_MILLISECONDS;
    const zoomIn = async (): Promise<void> => {
      for (const snapshot of snapshots) {
        const boxes = snapshot.table.splits.flatMap(({ mbr }) => (mbr ? [worldBox(mbr)] : []));
        const [left, top, right, bottom] = boxes.sort((a, b) => area(a) - area(b))[0] ?? [0, 0, 0, 0];
        for (let z = 0; z <= WARMING_ZOOM && performance.now() < end; z++) {
          const [x, y] = [left + right, top + bottom].map((twice) => Math.floor(twice * 2 ** (z - 1)));
          const question: Question = { about: 'tile', tile: { z, x, y }, conditions: [] };
          await this.ask(snapshot, question, AbortSignal.timeout(WARMING_MILLISECONDS), () => undefined);
        }
      }
    };
    await Promise.allSettled(Array.from({ length: this.size }, zoomIn));
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.lanes, ({ executor }) => executor.close()));
  }
}
