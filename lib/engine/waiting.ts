import { GeoshardError } from '../base/errors.js';

/** How the reader of an executor's outputs waits for news of them. */
export class Waiting {
  stopped: { reason: unknown } | undefined;
  wake: () => void = () => undefined;

  /** Only during a wait does the work `hold` the process alive, so a scan that is dropped does not. */
  constructor(private readonly hold: (held: boolean) => void) {}

  /** Throws once it has been stopped. */
  async change(): Promise<void> {
    if (!this.stopped) {
      this.hold(true);
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    if (this.stopped) throw this.stopped.reason;
    this.hold(false);
  }

  stop(reason: unknown = new GeoshardError('io', 'The run has ended.')): void {
    this.stopped ??= { reason };
    this.wake();
  }
}
