// Cuts delimited text into records and cells. kernels/assembly/csv-reader.ts does that, and has the rules.
import { type Bytes, bytesOf, concatBytes } from '../../base/bytes.js';
import { type Address, scratch, type Workspace } from '../../kernels/workspace.js';

const QUOTE = 0x22;

export interface Syntax {
  /** A byte. The line end itself, if each line is one cell. */
  delimiter: number;
  /** LF, or CR in a file that has no LF. */
  newline: number;
  /** Hive's tables know no quoting. */
  quoting: boolean;
  /** A space follows each delimiter, so the spaces around a cell are no part of it. */
  padded?: boolean;
}

/** In place of a record's number of cells: a quote opens a cell and nothing closes it. The record ends with that line. */
export const UNCLOSED = -2;

/** Some records that follow one another. */
export class Records {
  readonly count: number;
  /** How many of them have another number of cells than was asked for. */
  readonly uneven: number;
  /** Where the cells lie in the text, at the places that `slot` gives. An empty or missing one is null. */
  readonly starts: Int32Array;
  readonly sizes: Int32Array;
  /** The slots of the cells that still hold doubled quotes. */
  readonly escaped: Int32Array;
  private readonly places: Int32Array;
  private readonly slots: Address;

  constructor(
    private readonly tokenizer: Tokenizer,
    from: number,
    until: number,
    width: number,
    private readonly capacity: number,
  ) {
    const { space, bytes } = tokenizer;
    const [places, escaped] = [space.allocate((capacity + 1) * 12), space.allocate(width * capacity * 4)];
    this.slots = space.run.cutRecords(from, Math.min(until, bytes.length), width, capacity, places, escaped);
    this.count = space.result(0);
    this.escaped = space.ints(escaped, space.result(1));
    this.uneven = space.result(2);
    this.places = space.ints(places, (this.count + 1) * 3);
    ({ starts: this.starts, sizes: this.sizes } = space.cells(this.slots, width * capacity, bytes));
  }

  slot(record: number, cell: number): number {
    return cell * this.capacity + record;
  }

  /** Where a record starts. That after the last is where the next would. */
  start(record: number): number {
    return this.places[record * 3];
  }

  /** How many line ends lie between the first record's start and this one's. */
  linesBefore(record: number): number {
    return this.places[record * 3 + 1];
  }

  /** How many cells a record has, or UNCLOSED. */
  width(record: number): number {
    return this.places[record * 3 + 2];
  }

  /** One cell of each record, as a column for other kernels. It lasts as long as the frame that they were cut in. */
  staged(cell: number): Address {
    const size = this.start(this.count) - this.start(0);
    return this.tokenizer.space.run.columnOfSlots(this.slots, cell, this.capacity, size);
  }

  /** Turns the doubled quotes of the cells into single ones, in place. */
  unescape(): void {
    const { starts, sizes } = this;
    const { bytes } = this.tokenizer;
    for (const slot of this.escaped) {
      let to = starts[slot];
      for (let at = to, end = to + sizes[slot]; at < end; at++) {
        bytes[to++] = bytes[at];
        if (bytes[at] === QUOTE) at++;
      }
      if (to > starts[slot]) sizes[slot] = to - starts[slot];
    }
  }
}

export interface Tokenizer {
  readonly space: Workspace;
  /** The whole lines of the chunk. */
  readonly bytes: Bytes;
}

/** Lends a tokenizer for a chunk, to make `Records` with. If the chunk is the `last`, its end is the end of a line. */
export function tokenize<T>(chunk: Bytes, last: boolean, syntax: Syntax, work: (tokenizer: Tokenizer) => T): T {
  const { delimiter, newline, quoting, padded = false } = syntax;
  const unended = last && chunk.length > 0 && chunk[chunk.length - 1] !== newline;
  const bytes = unended ? concatBytes([chunk, bytesOf(newline)]) : chunk.subarray(0, chunk.lastIndexOf(newline) + 1);
  return scratch((space) => {
    space.run.openText(space.put(bytes), bytes.length, last, delimiter, newline, quoting, padded);
    return work({ space, bytes });
  });
}
