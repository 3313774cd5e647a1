// Finds the features in a file of JSON values, each a feature, an array of them, or a collection: an object that has
// them in `features`. Planning and reading both walk with this, so they agree on every boundary.
import { type Bytes, isUtf8, utf8 } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';
import { type Chunk, ChunkReader, NOT_UTF8, type RangeSplit, TOO_LONG } from '../text/chunks.js';
import { CUT, FEATURES, MALFORMED, Scanner } from './scanner.js';

const [SPACE, TAB, LF, CR, COMMA, RS] = utf8(' \t\n\r,\x1e');
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT] = utf8('[]{');
const BYTE_ORDER_MARK = 0xefbbbf;

/** A place between features, from which a walk can start. */
export interface Place {
  start: number;
  line: number;
  within: 'file' | 'array' | 'collection';
  /** How much white space stands before it on its line; -1 if something else does. */
  indent: number;
}

export type JsonRange = RangeSplit & Place;

/** An `envelope` is the members of a collection before its features, or those after. */
export type Item = 'value' | 'envelope' | 'broken';

/** Walks one chunk. Its fields describe the item that `next` last gave. */
export class Walker {
  readonly scanner: Scanner;
  readonly bytes: Bytes;
  /** In the chunk. */
  start = 0;
  end = 0;
  line: number;
  within: Place['within'];
  indent: number;
  /** What is wrong with a broken item. */
  fault = '';
  /** The range has no more items. */
  done = false;
  private breaks = 0;
  private willBeWithin: Place['within'];
  private readonly last: boolean;
  private readonly wellEncoded: boolean;

  constructor(
    private readonly range: JsonRange,
    private readonly from: Place,
    { bytes, last }: Chunk,
  ) {
    this.scanner = new Scanner(bytes);
    this.bytes = bytes;
    this.last = last;
    this.line = from.line;
    this.within = this.willBeWithin = from.within;
    this.indent = from.indent;
    // The chunk may end inside a character, and no item ends after its last ASCII byte unless it is broken anyway.
    let whole = bytes.length;
    while (whole > 0 && bytes[whole - 1] > 0x7f) whole--;
    this.wellEncoded = isUtf8(bytes.subarray(0, whole));
  }

  get position(): number {
    return this.from.start + this.start;
  }

  place(): Place {
    return { start: this.position, line: this.line, within: this.within, indent: this.indent };
  }

  /** Undefined when the chunk has no more whole items. */
  next(): Item | undefined {
    this.advance();
    const { bytes, start, within, range, scanner } = this;
    const atEnd = start === bytes.length;
    this.done = range.end < range.size ? this.position >= range.end : atEnd && this.last && within === 'file';
    if (this.done) return undefined;
    if (within === 'collection' && bytes[start] === CLOSE_ARRAY) return this.closeCollection();
    const end = scanner.scan(start, within === 'file');
    if (end === FEATURES) return this.pass('envelope', scanner.stop, 'collection');
    if (end < 0) return this.recover(end);
    if (this.wellEncoded || isUtf8(bytes.subarray(start, end))) return this.pass('value', end, within);
    this.fault = NOT_UTF8;
    return this.pass('broken', end, within);
  }

  /** Passes the last item, and what may stand between two. No feature is lost by being lenient about commas. */
  private advance(): void {
    const { bytes } = this;
    let indent = this.end > this.start ? -1 : this.indent;
    let at = this.end;
    this.line += this.breaks;
    this.breaks = 0;
    this.within = this.willBeWithin;
    for (; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === OPEN_OBJECT) break;
      if (byte === LF) this.line++;
      if (byte === LF || byte === CR || byte === RS) indent = 0;
      else if (byte === SPACE || byte === TAB || byte === COMMA) indent += indent < 0 ? 0 : 1;
      else if (at + 3 <= bytes.length && bytes.readUIntBE(at, 3) === BYTE_ORDER_MARK) at += 2;
      else if (this.crossesBracket(byte)) indent = -1;
      else break;
    }
    this.start = this.end = at;
    this.indent = indent;
  }

  private crossesBracket(byte: number): boolean {
    if (byte === OPEN_ARRAY && this.within === 'file') this.within = this.willBeWithin = 'array';
    else if (byte === CLOSE_ARRAY && this.within === 'array') this.within = this.willBeWithin = 'file';
    else return false;
    return true;
  }

  private pass(item: Item, end: number, within: Place['within'], breaks = this.scanner.lines): Item {
    this.end = end;
    this.breaks = breaks;
    this.willBeWithin = within;
    return item;
  }

  private closeCollection(): Item | undefined {
    const end = this.scanner.resume(this.start + 1);
    if (end === MALFORMED) throw this.unreadable();
    if (end === FEATURES) return this.pass('envelope', this.scanner.stop, 'collection');
    return end === CUT ? this.recover(end) : this.pass('envelope', end, 'file');
  }

  /** Only the layout can tell where a malformed feature ends: before the next line that begins as its own does. */
  private recover(outcome: number): Item | undefined {
    const { bytes, start, within, scanner } = this;
    if (outcome === MALFORMED && within !== 'file' && this.indent < 0) throw this.unreadable();
    const found = outcome === CUT && !this.last ? -1 : this.nextFeatureLine();
    if (found < 0 && !this.last) return undefined;
    const end = found < 0 ? bytes.length : found;
    const text = bytes.toString('latin1', start, end);
    // Skipping the head of a collection would lose its CRS, if not all its features.
    if (outcome === MALFORMED && within === 'file' && /"features"\s*:\s*\[/.test(text)) throw this.unreadable();
    const faultLine = outcome === MALFORMED && scanner.lines > 0 && scanner.stop < end;
    this.fault = outcome === CUT ? 'the file ends before the JSON does, so it may have been cut short' : scanner.fault;
    if (faultLine) this.fault += `, on line ${this.line + scanner.lines}`;
    if (/"geometry"\s*:.*?"geometry"\s*:/s.test(text)) this.fault += '; more than one feature is in this row';
    let breaks = 0;
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) breaks++;
    return this.pass('broken', end, found < 0 ? 'file' : within, breaks);
  }

  /** The line break before the next feature, or before the end of their list; or -1. */
  private nextFeatureLine(): number {
    const { bytes } = this;
    const indent = Math.max(0, this.indent);
    for (let lineEnd = bytes.indexOf(LF, this.start); lineEnd >= 0; lineEnd = bytes.indexOf(LF, lineEnd + 1)) {
      let at = lineEnd + 1;
      while (bytes[at] === SPACE || bytes[at] === TAB || bytes[at] === COMMA) at++;
      const closes = bytes[at] === CLOSE_ARRAY && this.within !== 'file';
      if (at - lineEnd - 1 <= indent && (closes || bytes[at] === OPEN_OBJECT || bytes[at] === RS)) return lineEnd;
    }
    return -1;
  }

  private unreadable(): GeoshardError {
    const { stop, lines, fault } = this.scanner;
    const where = `${this.range.label}, line ${this.line + lines}: ${fault} (at byte ${this.from.start + stop})`;
    return new GeoshardError('input', `${where}. Correct it: this is not a fault that can be skipped.`);
  }
}

/** A walker for each chunk of the range. Each must be walked to its end before the next is asked for. */
export async function* walk(range: JsonRange, meter: { bytesRead: number }): AsyncGenerator<Walker> {
  const chunks = new ChunkReader(range, meter);
  for (let place: Place = range; ; ) {
    const chunk = await chunks.from(place.start);
    if (!chunk) throw new GeoshardError('unsupported', `${range.label}, line ${place.line}: ${TOO_LONG}.`);
    const walker = new Walker(range, place, chunk);
    yield walker;
    if (walker.done) return;
    place = walker.place();
  }
}
