/**
 * - `usage`: the call itself is wrong.
 * - `input`: a source holds something that cannot be read as asked.
 * - `corrupt`: a dataset is damaged.
 * - `unsupported`: sound input that this release cannot handle, or that is past a limit.
 * - `conflict`: another writer changed the dataset first.
 * - `io`: the storage, a thread or the cluster failed.
 * - `job`: a user's job or plugin threw.
 */
export type ErrorKind = 'usage' | 'input' | 'corrupt' | 'unsupported' | 'conflict' | 'io' | 'job';

/** Every failure that geoshard foresees. The message is fit to show to a user. */
export class GeoshardError extends Error {
  override readonly name: string = 'GeoshardError';
  readonly kind: ErrorKind;
  /** The system's name for an `io` failure, such as `ENOENT`. */
  readonly code?: string;
  /**
   * The MBR of a geometry that is at fault, by which its row can be found.
   * @internal
   */
  culprit?: number[];

  constructor(kind: ErrorKind, message: string, code?: string) {
    super(message);
    this.kind = kind;
    if (code) this.code = code;
  }
}

/** One value that cannot be parsed. The reader that catches it knows the file and the line. */
export class BadValue extends GeoshardError {
  constructor(reason: string) {
    super('input', reason);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function isMissing(error: unknown): boolean {
  return error instanceof GeoshardError && error.code === 'ENOENT';
}

/** For a `catch`: what is missing becomes undefined. */
export function unlessMissing(error: unknown): undefined {
  if (!isMissing(error)) throw error;
}

/** A user's text, shortened and stripped of control characters, for use inside a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

export function plural(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${count === 1 ? '' : 's'}`;
}

export function oneOf<T extends string>(what: string, value: string, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw new GeoshardError('usage', `${quoted(value)} is not a known ${what}. Choose from: ${choices.join(', ')}.`);
}

export function checkWhole(what: string, value: number | undefined, least: number): void {
  if (value === undefined || (Number.isSafeInteger(value) && value >= least)) return;
  throw new GeoshardError('usage', `${what} must be a whole number from ${least} up, not ${value}.`);
}
