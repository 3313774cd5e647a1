// The first rows of a file, as strings, for detection.
import { type Bytes, bytesOf, utf8 } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';
import { KB, LIMITS } from '../../base/limits.js';
import { readRange } from '../../storage/files.js';
import type { InputFile } from '../input-format.js';
import { Records, type Syntax, type Tokenizer, tokenize, UNCLOSED } from './tokenizer.js';

const [LF, CR, SPACE, QUOTE] = utf8('\n\r "');
const HEAD_ROWS = 200;
const ENOUGH_LINES = 12;

export interface HeadRow {
  /** Trimmed. */
  cells: string[];
  /** Where it starts and ends in the file, and the lines that it and the next row start on. */
  start: number;
  end: number;
  line: number;
  nextLine: number;
  /** Whether a space comes before every cell but the first; undefined if those are all empty. */
  padded: boolean | undefined;
}

export class Head {
  readonly newline: number;
  /** Where the text starts: after the byte order mark, if there is one. */
  readonly start: number;

  constructor(
    readonly bytes: Bytes,
    readonly whole: boolean,
  ) {
    const firstLf = bytes.indexOf(LF);
    const firstCr = bytes.indexOf(CR);
    // In a file whose lines end with CR, an LF may still stand inside a cell.
    const oldMac =
      firstCr >= 0 &&
      (firstLf < 0 || (firstCr < firstLf - 1 && !bytes.includes('\r\n') && bytes.indexOf(CR, firstCr + 1) > 0));
    this.newline = oldMac ? CR : LF;
    this.start = bytes.toString('hex', 0, 3) === 'efbbbf' ? 3 : 0;
  }

  /** Reads enough for some rows, however long they are. */
  static async of({ path, label, size }: InputFile): Promise<Head> {
    for (let length = 64 * KB; ; length *= 8) {
      const bytes = await readRange(path, 0, Math.min(size, length));
      if (bytes.subarray(0, KB).includes(0)) {
        const remedy = 'If it is UTF-16, say so with --encoding; if it is not text, give --input-format.';
        throw new GeoshardError('input', `${label} has zero bytes in it, so it is not UTF-8 text. ${remedy}`);
      }
      const head = new Head(bytes, length >= size);
      if (head.whole || head.hasLines(length > 1024 * KB ? 3 : ENOUGH_LINES) || length >= LIMITS.rowBytes) return head;
    }
  }

  private hasLines(count: number): boolean {
    let at = -1;
    for (let line = 0; line < count; line++) {
      at = this.bytes.indexOf(this.newline, at + 1);
      if (at < 0) return false;
    }
    return true;
  }

  has(byte: number): boolean {
    return this.bytes.includes(byte);
  }

  /** How the file reads with a delimiter. It is padded if all its rows are, though a header need not be. */
  reading(delimiter: number, quoting: boolean): { syntax: Syntax; rows: HeadRow[] } {
    const syntax = { delimiter, newline: this.newline, quoting };
    if (delimiter !== SPACE && delimiter !== this.newline && this.bytes.includes(bytesOf(delimiter, SPACE))) {
      const rows = this.rows({ ...syntax, padded: true });
      const signs = rows.flatMap(({ padded }) => padded ?? []);
      if (signs.at(-1) && !signs.includes(false, 1)) return { syntax: { ...syntax, padded: true }, rows };
    }
    return { syntax, rows: this.rows(syntax) };
  }

  /** The rows that are not blank. */
  rows(syntax: Syntax): HeadRow[] {
    return tokenize(this.bytes, this.whole, syntax, (tokenizer) => this.rowsOf(tokenizer));
  }

  private rowsOf(tokenizer: Tokenizer): HeadRow[] {
    const { bytes } = tokenizer;
    const rows: HeadRow[] = [];
    for (let end = this.start, nextLine = 1; rows.length < HEAD_ROWS; ) {
      const [start, line] = [end, nextLine];
      const cut = (width: number): Records =>
        tokenizer.space.frame(() => new Records(tokenizer, start, Infinity, width, 1));
      const record = cut(0);
      if (record.count === 0) break;
      [end, nextLine] = [record.start(1), line + record.linesBefore(1)];
      const count = record.width(0);
      // The limit leaves out the geometry's cell. With one more, a row that is past it is seen to be.
      const width = Math.min(Math.max(0, count), LIMITS.columns + 2);
      const { starts, sizes, escaped } = cut(width);
      const cells = Array.from({ length: width }, (_, i) => {
        const text = bytes.toString('utf8', starts[i], starts[i] + Math.max(0, sizes[i]));
        return (escaped.includes(i) ? text.replaceAll('""', '"') : text).trim();
      });
      if (count === UNCLOSED) cells.push(bytes.toString('utf8', start, end).trim());
      if (!cells.some(Boolean)) continue;
      const spaces = cells.flatMap((cell, i) => {
        if (i === 0 || !cell) return [];
        if (bytes[starts[i] - 1] !== QUOTE) return [bytes[starts[i] - 1] === SPACE];
        // Many readers need a quote to follow its delimiter at once, so padded files often have no space there.
        return bytes[starts[i] - 2] === SPACE ? [true] : [];
      });
      const padded = spaces.length > 0 ? !spaces.includes(false) : undefined;
      rows.push({ cells, start, end, line, nextLine, padded });
    }
    return rows;
  }

  /** The bytes of a row. */
  bytesOf({ start, end }: HeadRow): Bytes {
    return this.bytes.subarray(start, end);
  }
}
