// The entry point of a worker thread. It runs one task at a time.
import { host } from '#host';
import { dropSpares } from '../base/memory.js';
import type { Message } from './pipeline.js';
import { contextOf, failureOf, runTask, type Task } from './task.js';
import { BACKLOG_BYTES, type FromWorker, type ToWorker, weightOf } from './thread-messages.js';

const shared = new Map<string, unknown>();
const context = contextOf(shared, false);
let backlog = 0;
let lastKind = '';
let resume: (() => void) | undefined;

async function run(task: Task): Promise<void> {
  backlog = 0;
  if (task.code.export !== lastKind) dropSpares();
  lastKind = task.code.export;
  try {
    for await (const output of runTask(task, context)) {
      const weight = weightOf(output);
      send({ output, weight }, (output as Partial<Message> | undefined)?.piece?.bytes);
      backlog += weight;
      while (backlog > BACKLOG_BYTES) {
        await new Promise<void>((resolve) => {
          resume = resolve;
        });
      }
    }
    send({ done: true });
  } catch (error) {
    send({ done: true, failure: failureOf(error) });
  }
}

const send = host.joinParent<ToWorker, FromWorker>((message) => {
  if ('task' in message) run(message.task);
  else if ('shared' in message) shared.set(...message.shared);
  else {
    backlog -= message.consumed;
    resume?.();
  }
});
