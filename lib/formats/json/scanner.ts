// Checks the syntax of one JSON value (RFC 8259) where it lies, and notes where the members of its two outermost levels
// of objects are. For a feature those are its own members, its properties, and the members of its geometry.
import { type Bytes, utf8 } from '../../base/bytes.js';
import { quoted } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { Member } from './member.js';
import { digitsEnd, numberEnd, plainTextEnd, type Token, WORDS } from './tokens.js';

const [SPACE, TAB, LF, CR, QUOTE, BACKSLASH, COMMA, COLON, MINUS] = utf8(' \t\n\r"\\,:-');
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = utf8('[]{}');
const ESCAPES = utf8('"\\/bfnrt');
const MOST_MEMBERS = LIMITS.columns * 64;

/** In place of a position: the bytes end too soon, they are not JSON, or a collection's features begin. */
export const [CUT, MALFORMED, FEATURES] = [-1, -2, -3];

export class Scanner {
  /** The first `count` are those of the last value. The objects are used again. */
  readonly members: Member[] = [];
  count = 0;
  /** The line breaks in the last value. */
  lines = 0;
  /** After MALFORMED, where the fault is; after FEATURES, the byte after the bracket. */
  stop = 0;
  fault = '';
  private token: Token = 'null';
  private deepest = 0;
  private mayEnclose = false;

  constructor(readonly bytes: Bytes) {}

  /** Returns where the value ends. One that `mayEnclose` features is scanned only up to them. */
  scan(start: number, mayEnclose: boolean): number {
    this.reset(mayEnclose);
    return this.value(start, 0);
  }

  /** Scans what a collection has after its features. */
  resume(start: number): number {
    this.reset(true);
    const at = this.space(start);
    if (this.bytes[at] === CLOSE_OBJECT) return at + 1;
    return this.bytes[at] === COMMA ? this.object(at, 0) : this.expected(at, 'a comma or }');
  }

  private reset(mayEnclose: boolean): void {
    this.count = this.lines = 0;
    this.deepest = LIMITS.nesting;
    this.mayEnclose = mayEnclose;
  }

  private space(start: number): number {
    const { bytes } = this;
    let at = start;
    for (; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte > SPACE) break;
      if (byte === LF) this.lines++;
      else if (byte !== SPACE && byte !== TAB && byte !== CR) break;
    }
    return at;
  }

  private value(at: number, depth: number): number {
    const byte = this.bytes[at];
    if (byte === QUOTE) return this.string(at);
    if (byte !== OPEN_ARRAY && byte !== OPEN_OBJECT) return this.scalar(at);
    if (depth > this.deepest) return this.refuse(at, `the JSON is nested more than ${LIMITS.nesting} deep`);
    const end = byte === OPEN_ARRAY ? this.array(at, depth) : this.object(at, depth);
    this.token = byte === OPEN_ARRAY ? 'array' : 'object';
    return end;
  }

  private array(start: number, depth: number): number {
    const { bytes } = this;
    let at = this.space(start + 1);
    if (bytes[at] === CLOSE_ARRAY) return at + 1;
    for (;;) {
      at = this.value(at, depth + 1);
      if (at < 0) return at;
      at = this.space(at);
      if (bytes[at] === CLOSE_ARRAY) return at + 1;
      if (bytes[at] !== COMMA) return this.expected(at, 'a comma or ]');
      at = this.space(at + 1);
    }
  }

  private object(start: number, depth: number): number {
    const { bytes } = this;
    let at = this.space(start + 1);
    if (bytes[at] === CLOSE_OBJECT) return at + 1;
    for (;;) {
      const keyEnd = bytes[at] === QUOTE ? this.string(at) : this.expected(at, 'a name in double quotes');
      if (keyEnd < 0) return keyEnd;
      const colon = this.space(keyEnd);
      if (bytes[colon] !== COLON) return this.expected(colon, 'a colon');
      const value = this.space(colon + 1);
      at = depth < 2 ? this.member(at, keyEnd, value, depth) : this.value(value, depth + 1);
      if (at < 0) return at;
      at = this.space(at);
      if (bytes[at] === CLOSE_OBJECT) return at + 1;
      if (bytes[at] !== COMMA) return this.expected(at, 'a comma or }');
      at = this.space(at + 1);
    }
  }

  private member(keyStart: number, keyEnd: number, start: number, depth: number): number {
    if (this.count === MOST_MEMBERS) return this.refuse(start, `there are more than ${LIMITS.columns} properties`);
    if (this.count === this.members.length) this.members.push(new Member(this.bytes));
    const member = this.members[this.count];
    member.name(keyStart, keyEnd);
    if (depth === 0) {
      this.stop = start + 1;
      if (this.mayEnclose && member.key === 'features' && this.bytes[start] === OPEN_ARRAY) return FEATURES;
      // Each level of geometry collections is two of JSON.
      this.deepest = member.key === 'geometry' || member.key === 'geometries' ? LIMITS.nesting * 3 : LIMITS.nesting + 1;
    }
    this.count++;
    member.start = start;
    member.end = this.value(start, depth + 1);
    member.token = this.token;
    member.next = this.count;
    return member.end;
  }

  private string(start: number): number {
    const { bytes } = this;
    this.token = 'string';
    for (let at = plainTextEnd(bytes, start + 1); ; at = plainTextEnd(bytes, at + 2)) {
      if (bytes[at] === QUOTE) return at + 1;
      if (bytes[at] !== BACKSLASH) return this.expected(at, 'a closing quote');
      this.token = 'escaped';
      if (ESCAPES.includes(bytes[at + 1] ?? 0)) continue;
      const sequence = bytes.toString('latin1', at + 1, at + 6);
      if (/^u[\da-fA-F]{4}$/.test(sequence)) continue;
      return /^(u[\da-fA-F]*)?$/.test(sequence) ? CUT : this.expected(at, 'an escape such as \\\\ or \\n');
    }
  }

  private scalar(start: number): number {
    const { bytes } = this;
    const first = bytes[start] === MINUS ? start + 1 : start;
    const whole = digitsEnd(bytes, first);
    if (whole === first) return this.word(start);
    const end = numberEnd(bytes, first, whole);
    this.token = end === whole ? 'integer' : 'fraction';
    return Math.abs(end) >= bytes.length ? CUT : end < 0 ? this.expected(start, 'a number') : end;
  }

  private word(start: number): number {
    const { bytes } = this;
    for (const { spelling, token } of WORDS) {
      let size = 0;
      while (size < spelling.length && bytes[start + size] === spelling[size]) size++;
      this.token = token;
      if (size === spelling.length) return start + size;
      if (start + size >= bytes.length) return CUT;
    }
    return this.expected(start, 'a value');
  }

  private expected(at: number, what: string): number {
    if (at >= this.bytes.length) return CUT;
    const text = this.bytes.toString('utf8', at, at + 16).split(/[\r\n]/)[0];
    return this.refuse(at, `the JSON has ${text ? quoted(text) : 'a line break'} where ${what} should be`);
  }

  private refuse(at: number, fault: string): number {
    this.stop = at;
    this.fault = fault;
    return MALFORMED;
  }
}
