// Starting and ending Node's worker threads.
import type { MessagePort, Worker } from 'node:worker_threads';
import { messageOf } from '../../base/errors.js';
import { tuning } from '../../base/instantiated.js';
import { lazy } from '../../base/lazy.js';
import type { Threads } from '../host.js';
import { availableCores } from './cores.js';

const builtin = process.getBuiltinModule;

/** V8 lets a thread's room for new objects grow to twice this, so a long run would take more memory, and no less time. */
const YOUNG_MB = 24;

/**
 * Node 20 drops the task queue of a thread that ends while V8 may still be optimising its code in the background. If the
 * optimiser then finds the heap nearly full, it queues a task to collect garbage, and the whole process aborts. So such
 * tasks are off while a thread ends; garbage is still collected as memory is allocated. Later versions of V8 keep their
 * own hold on the queue, and must not have this flag changed under them.
 */
function allowCollectionTasks(allowed: boolean): void {
  if (!process.versions.node.startsWith('20.')) return;
  builtin('node:v8').setFlagsFromString(allowed ? '--incremental-marking-task' : '--no-incremental-marking-task');
}

/** A thread may also end itself, or end with the program that started it. */
const guardExit = lazy(() => process.on('exit', () => allowCollectionTasks(false)));

let stopping = 0;

async function stop(worker: Worker): Promise<void> {
  stopping++;
  allowCollectionTasks(false);
  await worker.terminate();
  if (--stopping === 0) allowCollectionTasks(true);
}

/** Node 20 has no call that frees memory, but a closed port takes what is moved to it, and drops it. */
const nowhere = lazy(() => {
  const { port1 } = new (builtin('node:worker_threads').MessageChannel)();
  port1.close();
  return port1;
});

export const threads: Threads = {
  cores: availableCores,
  startThread(url, receive, ended) {
    guardExit();
    tuning.beforeThread();
    // Started from text, because a worker that is given a file rejects a parent's `--input-type`.
    const worker = new (builtin('node:worker_threads').Worker)(`import(${JSON.stringify(url)})`, {
      eval: true,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MB },
    });
    worker.on('message', receive);
    worker.on('error', (error) => ended(messageOf(error)));
    worker.on('exit', (status) => ended(`it exited with status ${status}`));
    return {
      send: (message) => worker.postMessage(message),
      hold: (held) => worker[held ? 'ref' : 'unref'](),
      stop: () => stop(worker),
    };
  },
  joinParent(receive) {
    guardExit();
    const port = (builtin('node:worker_threads').parentPort as MessagePort).on('message', receive);
    return (message, moved) => port.postMessage(message, moved && [moved.buffer as ArrayBuffer]);
  },
  free: ({ buffer }) => nowhere().postMessage(null, [buffer as ArrayBuffer]),
};
