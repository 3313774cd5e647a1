import type { Bytes } from '../../base/bytes.js';
import type { Token } from './tokens.js';

/** A name and a value of a JSON object, in bytes whose syntax has been checked. */
export class Member {
  key = '';
  token: Token = 'null';
  /** Where the value lies. */
  start = 0;
  end = 0;
  /** The index of the next member of the same object. Those between are the members of this one's value. */
  next = 0;
  private keyStart = 0;
  private keySize = 0;

  constructor(readonly bytes: Bytes) {}

  /** Features mostly have the same keys in the same order, so a key is decoded only if it differs from the last. */
  name(start: number, end: number): void {
    const { bytes, keyStart, keySize } = this;
    if (end - start === keySize) {
      let same = 1;
      while (same < keySize && bytes[start + same] === bytes[keyStart + same]) same++;
      if (same === keySize) return;
    }
    this.key = JSON.parse(bytes.toString('utf8', start, end));
    this.keyStart = start;
    this.keySize = end - start;
  }

  /** Whether the value is this string of ASCII letters. */
  is(text: string): boolean {
    if (this.token !== 'string') return this.token === 'escaped' && this.value() === text;
    if (this.end - this.start !== text.length + 2) return false;
    for (let i = 0; i < text.length; i++) if (this.bytes[this.start + 1 + i] !== text.charCodeAt(i)) return false;
    return true;
  }

  /** The value as it is written. */
  source(): string {
    return this.bytes.toString('utf8', this.start, this.end);
  }

  value(): unknown {
    return parseChecked(this.source());
  }
}

/** A string, to be passed over, or a number that Python writes and JSON does not have. */
const NOT_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?(?:NaN|Infinity))/g;

/** The scanner lets nothing through that JSON.parse refuses, other than NaN and Infinity, which become strings. */
export function parseChecked(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    return JSON.parse(source.replace(NOT_FINITE, (token, number) => (number ? `"${number}"` : token)));
  }
}
