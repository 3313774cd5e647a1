// Errors that show their place in the query, and the name that was probably meant.
import { GeoshardError, quoted } from '../base/errors.js';

/** How many characters are shown on each side of the place, when its line is long. */
const CONTEXT = 60;

/** The number of insertions, deletions, changes and swaps of characters that turn one text into the other. */
function editDistance(a: string, b: string): number {
  const rows = Array.from({ length: a.length + 1 }, (_, i) => Array.from({ length: b.length + 1 }, (_, j) => i + j));
  for (let i = 1; i <= a.length; i++) {
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      rows[i][j] = Math.min(
        rows[i - 1][j] + 1,
        rows[i][j - 1] + 1,
        rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]),
        swapped ? rows[i - 2][j - 2] + 1 : Infinity,
      );
    }
  }
  return rows[a.length][b.length];
}

/** A sentence that offers the known name nearest to an unknown one, or nothing if none is near. */
export function suggestion(name: string, known: string[]): string {
  const most = Math.max(1, Math.floor(name.length / 2.5));
  let [nearest, least] = ['', most + 1];
  for (const other of known) {
    if (Math.abs(other.length - name.length) >= least) continue;
    const distance = editDistance(name.toLowerCase(), other.toLowerCase());
    if (distance < least) [nearest, least] = [other, distance];
  }
  return nearest && ` Did you mean ${quoted(nearest)}?`;
}

/** An error that shows where in the query it is. */
export class PlacedError extends GeoshardError {
  /** `before` is the part of the query that comes before the place. */
  constructor(message: string, query: string, before: string) {
    const lines = before.split('\n');
    const shorten = (text: string, kept: string): string => (text.length > CONTEXT ? kept : text).replace(/\s/g, ' ');
    const [left, [right]] = [lines[lines.length - 1], query.slice(before.length).split(/\r?\n/)];
    const start = `LINE ${lines.length}: ${shorten(left, `...${left.slice(-CONTEXT)}`)}`;
    const end = shorten(right, `${right.slice(0, CONTEXT)}...`);
    super('usage', `${message}\n${start}${end}\n${' '.repeat([...start].length)}^`);
  }
}

/**
 * Binding is synchronous. Where it needs what takes time, such as a table opened or a subquery run, it throws this, and
 * starts again when the promise has settled and what it needs is at hand.
 */
export class Pending {
  constructor(readonly promise: Promise<unknown>) {}
}
