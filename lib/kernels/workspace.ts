// The loops that touch every byte or every row are kernels: AssemblyScript in assembly/, which the build compiles to
// WebAssembly with SIMD. A kernel sees only its own memory, so a caller copies a batch in, runs it, and copies the result
// out. The copies stay in the processor's cache and cost far less than the loop. In return, nothing outside has to know
// when that memory moves or is used again.
//
// The memory is a stack. `scratch` lends the thread's own for one synchronous piece of work and frees what that took.
// Work that keeps data there while it waits, such as the rows of a block, has a Workspace of its own.
import { host } from '#host';
import { type Bytes, copyBytes, viewOf } from '../base/bytes.js';
import { GeoshardError, messageOf } from '../base/errors.js';
import { lazy } from '../base/lazy.js';
import { formatBytes, KB, LIMITS, MB } from '../base/limits.js';
import { newBytes, newDoubles, newInts, spares } from '../base/memory.js';
import { BASE64, type Kernels } from './compiled.js';

/** The part of the standard's API that is used here. Node's types lack it. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Kernels };
  Memory: new (pages: { initial: number }) => { buffer: ArrayBuffer };
};

/** Where something lies in a workspace. */
export type Address = number;

/** As much of a column as kernels know. A size of -1 is a null. */
export interface Cells {
  readonly bytes: Bytes;
  readonly starts: Int32Array;
  readonly sizes: Int32Array;
}

/** In place of the size of a cell that a kernel was to make: it does not know the spelling, and leaves it to its caller. */
export const UNREAD = -2;

/** The columns of a table lie this far apart. Each is the `Cells` of assembly/memory.ts. */
export const COLUMN_BYTES = 16;

/** A kernel found its input to be wrong. What the numbers mean depends on the message. */
export class Refusal extends RangeError {
  constructor(
    message: string,
    readonly first: number,
    readonly second: number,
  ) {
    super(message);
  }
}

/** V8 keeps one compiled copy of the same bytes for all threads, and makes its hot functions faster for all at once. */
const compiled = lazy(() => new WebAssembly.Module(host.encode(BASE64, 'base64')));

const PAGE_BYTES = 64 * KB;
/** What the kernels' own tables take, and the work on a batch. */
const LEAST_BYTES = 24 * MB;

function instantiate(bytes: number, imports: object): [Kernels, { buffer: ArrayBuffer }] {
  const module = compiled();
  try {
    const memory = new WebAssembly.Memory({ initial: Math.ceil((LEAST_BYTES + bytes) / PAGE_BYTES) });
    return [new WebAssembly.Instance(module, { ...imports, env: { memory } }).exports, memory];
  } catch (error) {
    const remedy = 'Under a limit on address space, such as ulimit -v, set NODE_OPTIONS=--disable-wasm-trap-handler.';
    throw new GeoshardError('io', `There is no memory for WebAssembly (${messageOf(error)}). ${remedy}`);
  }
}

interface Views {
  bytes: Bytes;
  ints: Int32Array;
  doubles: Float64Array;
  view: DataView;
}

const viewsOf = (buffer: ArrayBuffer): Views => ({
  bytes: host.bytesIn(buffer),
  ints: new Int32Array(buffer),
  doubles: new Float64Array(buffer),
  view: new DataView(buffer),
});

export class Workspace {
  readonly run: Kernels;
  private readonly memory: { buffer: ArrayBuffer };
  private readonly bottom: Address;
  private views: Views;

  /**
   * It grows as needed, but is best told how many `bytes` to expect: once any memory has grown, V8 makes every loop over a
   * typed array on that thread half as slow again. Pages that are not used cost nothing. `fetchShape` is for assembly/polygons.ts.
   */
  constructor(bytes = 0, fetchShape = (_row: number): Address => 0) {
    [this.run, this.memory] = instantiate(bytes, {
      memory: {
        refuse: (reason: Address, first: number, second: number) => {
          // A string of AssemblyScript is UTF-16, after its size in bytes.
          const end = reason + this.now.ints[reason / 4 - 1];
          throw new Refusal(this.now.bytes.toString('utf16le', reason, end), first, second);
        },
        outOfMemory() {
          const limit = formatBytes(LIMITS.residentBytes);
          throw new GeoshardError('unsupported', `More than ${limit} of rows would have to be held in memory at once.`);
        },
      },
      polygons: { fetchShape },
      digits: { spellNumber: (value: number, out: Address) => this.now.bytes.write(String(value), out) },
      numbers: { numberOf: (start: Address, end: Address) => Number(this.now.bytes.toString('latin1', start, end)) },
    });
    this.views = viewsOf(this.memory.buffer);
    this.bottom = this.top;
  }

  /** All of the memory, valid until the next call of a kernel. When memory grows, the views of it become empty. */
  get now(): Views {
    if (this.views.bytes.length === 0) this.views = viewsOf(this.memory.buffer);
    return this.views;
  }

  /** Where the next allocation will start. */
  get top(): Address {
    return this.run.stackTop();
  }

  /** Not cleared. */
  allocate(size: number): Address {
    return this.run.allocate(Math.min(size, 2 ** 31 - 1), 1);
  }

  /** Does some work, and frees what was allocated meanwhile. */
  frame<T>(work: (space: Workspace) => T): T {
    const { top } = this;
    try {
      return work(this);
    } finally {
      this.run.release(top);
    }
  }

  /** Frees everything. */
  clear(): this {
    this.run.release(this.bottom);
    return this;
  }

  /** What the last kernel reported beside its return value. */
  result(index = 0): number {
    return this.run.result(index);
  }

  put(values: Uint8Array | Int32Array | Uint32Array | Float64Array): Address {
    const at = this.allocate(values.byteLength);
    const { bytes, ints, doubles } = this.now;
    const width = values.BYTES_PER_ELEMENT;
    (width === 1 ? bytes : width === 4 ? ints : doubles).set(values, at / width);
    return at;
  }

  /** Puts columns of one length into a table. Those that share their bytes, as a CSV file's do, share the copy. */
  putColumns(columns: readonly Cells[]): Address {
    const table = this.allocate(columns.length * COLUMN_BYTES);
    const spans = new Map<Bytes, { low: number; high: number; total: number; at?: Address }>();
    for (let i = 0; i < columns.length; i++) {
      const { bytes, starts, sizes } = columns[i];
      const total = this.run.measureCells(table + i * COLUMN_BYTES, this.put(starts), this.put(sizes), sizes.length);
      const span = spans.get(bytes) ?? { low: bytes.length, high: 0, total: 0 };
      span.low = Math.min(span.low, this.result(0));
      span.high = Math.max(span.high, this.result(1));
      span.total += total;
      spans.set(bytes, span);
    }
    for (let i = 0; i < columns.length; i++) {
      const { bytes, sizes } = columns[i];
      const column = table + i * COLUMN_BYTES;
      const span = spans.get(bytes) as NonNullable<ReturnType<typeof spans.get>>;
      // One copy of all that lies between the cells is quicker than one for each cell, unless they are far apart.
      const isDense = span.high - span.low <= span.total * 2 + sizes.length * 512 + KB;
      // Shared memory is copied a word at a time only if both sides are aligned alike.
      const from = Math.max(0, span.low - ((bytes.byteOffset + span.low) & 7));
      if (isDense) span.at ??= this.put(bytes.subarray(from, span.high)) - from;
      const base = span.at ?? this.putEach(columns[i], column);
      this.now.ints[column / 4] = base;
    }
    return table;
  }

  /** Copies cells one after another, and corrects the starts of the column that was put for them. */
  private putEach({ bytes, starts, sizes }: Cells, column: Address): Address {
    const base = this.allocate(this.now.ints[column / 4 + 3]);
    const { ints, view } = this.now;
    const from = viewOf(bytes);
    const newStarts = ints[column / 4 + 1] / 4;
    for (let row = 0, at = 0; row < sizes.length; row++) {
      ints[newStarts + row] = at;
      if (sizes[row] <= 0) continue;
      copyBytes(from, starts[row], sizes[row], view, base + at);
      at += sizes[row];
    }
    return base;
  }

  /** Not a copy, so it is valid until the next call of a kernel. By default it is as long as the last one reported. */
  peek(at: Address, size: number = this.result()): Bytes {
    return host.bytesIn(this.now.bytes.buffer, at, size);
  }

  // These copy something out.

  bytes(at: Address, size: number): Bytes {
    const copy = newBytes(size);
    copy.set(new Uint8Array(this.now.bytes.buffer, at, size));
    return copy;
  }

  ints(at: Address, count: number): Int32Array {
    const copy = newInts(count);
    copy.set(new Int32Array(this.now.bytes.buffer, at, count));
    return copy;
  }

  doubles(at: Address, count: number): Float64Array {
    const copy = newDoubles(count);
    copy.set(new Float64Array(this.now.bytes.buffer, at, count));
    return copy;
  }

  /** A column that a kernel made. If its cells lie in `bytes` that the caller has, those are not copied. */
  cells(column: Address, rows: number, bytes?: Bytes): Cells {
    const { ints } = this.now;
    const at = column / 4;
    return {
      bytes: bytes ?? this.bytes(ints[at], ints[at + 3]),
      starts: this.ints(ints[at + 1], rows),
      sizes: this.ints(ints[at + 2], rows),
    };
  }
}

/** WebAssembly's memory never shrinks, so a workspace that has grown past this is left to the garbage collector. */
const MOST_KEPT = 128 * MB;

/** Room for the rows of a block or of a part of a sort, and for their keys. */
const PART_BYTES = 64 * MB;

let own: Workspace | undefined;
let depth = 0;

/** Does synchronous work in the thread's own workspace. Calls may nest. */
export function scratch<T>(work: (space: Workspace) => T): T {
  own ??= new Workspace(PART_BYTES);
  depth++;
  try {
    return own.frame(work);
  } finally {
    if (--depth === 0 && own.now.bytes.length > MOST_KEPT) own = undefined;
  }
}

const spareSpaces = spares<Workspace>();

/** An empty workspace. */
export function borrowWorkspace(): Workspace {
  return spareSpaces.pop()?.clear() ?? new Workspace(PART_BYTES);
}

export function returnWorkspace(space: Workspace): void {
  spareSpaces[0] = space;
}
