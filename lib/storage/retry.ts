// What every request to a server is made under: a time-out on silence, and a few more tries if the fault may pass.
import { host } from '#host';
import { GeoshardError } from '../base/errors.js';
import { KB } from '../base/limits.js';
import { shown } from './paths.js';

const TRIES = 4;
/** Nothing tells how an upload is getting on, so it is given time for its bytes at this rate a second. */
const SLOWEST_UPLOAD = 16 * KB;
const CODES: Record<number, string> = {
  401: 'EACCES',
  403: 'EACCES',
  404: 'ENOENT',
  410: 'ENOENT',
  412: 'EEXIST',
  501: 'ENOSYS',
};

/** A server's answer other than the one that was wanted. */
export class Refusal extends Error {
  constructor(
    reason: string,
    readonly status: number,
    readonly passing: boolean = status === 408 || status === 429 || (status >= 500 && status !== 501),
  ) {
    super(reason);
  }
}

/** Aborts its signal once it has not been fed for a while: GEOSHARD_TIMEOUT seconds, or 30. */
export class Watchdog {
  private readonly seconds = Number(host.setting('GEOSHARD_TIMEOUT')) || 30;
  private readonly controller = new AbortController();
  private timer: ReturnType<typeof setTimeout> | undefined;
  readonly signal: AbortSignal = this.controller.signal;

  feed(bytesToSend = 0): void {
    clearTimeout(this.timer);
    const bite = (): void => this.controller.abort(new Error(`the server was silent for ${this.seconds} s`));
    this.timer = setTimeout(bite, (this.seconds + bytesToSend / SLOWEST_UPLOAD) * 1000);
  }

  /** The time that we take over a chunk is not the server's. */
  pause(): void {
    clearTimeout(this.timer);
  }

  async *watch(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of body) {
      this.pause();
      yield chunk;
      this.feed();
    }
  }

  /** Also drops whatever is left of the answer. */
  end(): void {
    clearTimeout(this.timer);
    this.controller.abort();
  }
}

/** Only the innermost cause is shown: the errors around it may quote the whole URL. */
export function requestError(verb: string, path: string, error: unknown, tries = 1): GeoshardError {
  let cause = error as Error & { code?: string };
  while (cause.cause instanceof Error) cause = cause.cause;
  if (cause instanceof GeoshardError) return cause;
  const reason = `${(cause.message || `${cause.code}`).replace(/\.$/, '')}${tries > 1 ? ` (tried ${tries} times)` : ''}`;
  const code = cause instanceof Refusal ? CODES[cause.status] : cause.code;
  return new GeoshardError('io', `Cannot ${verb} ${shown(path)}: ${reason}.`, code);
}

/** A whole file. It cannot be tried again, since what has been passed on cannot be taken back. */
export async function* download(
  path: string,
  request: (watchdog: Watchdog) => Promise<AsyncIterable<Uint8Array>>,
): AsyncGenerator<Uint8Array> {
  const watchdog = new Watchdog();
  try {
    watchdog.feed();
    yield* await request(watchdog);
  } catch (error) {
    throw requestError('read', path, error);
  } finally {
    watchdog.end();
  }
}

/** The request must be one that can be made twice. */
export async function persevere<T>(
  verb: string,
  path: string,
  request: (watchdog: Watchdog) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  for (let tries = 1; ; tries++) {
    signal?.throwIfAborted();
    const watchdog = new Watchdog();
    signal?.addEventListener('abort', () => watchdog.end(), { signal: watchdog.signal });
    try {
      watchdog.feed();
      return await request(watchdog);
    } catch (thrown) {
      signal?.throwIfAborted();
      if (thrown instanceof GeoshardError) throw thrown;
      const error = watchdog.signal.aborted ? watchdog.signal.reason : thrown;
      const lasting = error instanceof Refusal ? !error.passing : (error as Error).cause instanceof GeoshardError;
      if (lasting || tries === TRIES) throw requestError(verb, path, error, tries);
    } finally {
      watchdog.end();
    }
    await new Promise((resolve) => setTimeout(resolve, 3 ** tries * 50 * (0.5 + Math.random())));
  }
}
