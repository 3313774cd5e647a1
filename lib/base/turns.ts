// Work on the caller's own thread never waits for I/O, so timers and signal handlers run only when it gives them a turn.
import { host } from '#host';

const TURN_MILLISECONDS = 50;
let lastTurn = performance.now();

/** Whether a loop should stop at its next chance, so that its caller can `breathe`. */
export function overdue(): boolean {
  return performance.now() - lastTurn > TURN_MILLISECONDS;
}

/** Lets the event loop turn if that is due, and throws if the signal has been aborted. */
export async function breathe(signal: AbortSignal | undefined): Promise<void> {
  if (overdue()) {
    await host.turn();
    lastTurn = performance.now();
  }
  signal?.throwIfAborted();
}

/** The same items, with a breath after each. */
export async function* breathing<T>(items: AsyncIterable<T>, signal: AbortSignal | undefined): AsyncGenerator<T> {
  for await (const item of items) {
    yield item;
    await breathe(signal);
  }
}
