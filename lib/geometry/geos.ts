// Every call into GEOS. Import this file dynamically: compiling the WebAssembly takes longer than a small query.
import initGeos from 'geos-wasm';
import { ByteWriter, viewOf } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import { instantiated } from '../base/instantiated.js';
import { lazy } from '../base/lazy.js';
import type { Operand } from './operand.js';
import type { RTree } from './rtree.js';
import type { Shape } from './shape.js';
import { bytesOfTree, readTree, withDims } from './tree.js';
import { COLLECTION, dimsAt, HAS_M, MULTIPOLYGON } from './wkb.js';
import { parseWkb } from './wkb-parser.js';

type Library = Awaited<ReturnType<typeof initGeos>>;

/** A function of GEOS's C API, without `GEOS` before its name and `_r` after it. */
export type GeosName = keyof Library extends infer Key ? (Key extends `GEOS${infer Name}_r` ? Name : never) : never;
type Argument = Operand | number;

/** Emscripten exports this, but the library's types leave it out. */
interface Callbacks {
  addFunction(callback: (pointer: number) => void, signature: string): number;
}

/** Pointers into the WebAssembly heap. `prepared` is 0 until it is needed. */
interface Held {
  geometry: number;
  prepared: number;
  vertices: number;
}

/** The heap is never collected and never shrinks, so both of these bound what is kept in it. */
const KEPT_SHAPES = 256;
const KEPT_VERTICES = 1_000_000;

const FUNCTIONS = {
  intersects: ['GEOSIntersects_r', 'GEOSPreparedIntersects_r'],
  contains: ['GEOSContains_r', 'GEOSPreparedContains_r'],
  within: ['GEOSWithin_r', 'GEOSPreparedWithin_r'],
  covers: ['GEOSCovers_r', 'GEOSPreparedCovers_r'],
  'covered-by': ['GEOSCoveredBy_r', 'GEOSPreparedCoveredBy_r'],
  touches: ['GEOSTouches_r', 'GEOSPreparedTouches_r'],
  crosses: ['GEOSCrosses_r', 'GEOSPreparedCrosses_r'],
  overlaps: ['GEOSOverlaps_r', 'GEOSPreparedOverlaps_r'],
  equals: ['GEOSEquals_r', undefined],
} as const;

export class Geos {
  private readonly library: Library;
  private readonly context: number;
  private readonly reader: number;
  private readonly writer: number;
  /** Eight bytes, for results that are given through a pointer. */
  private readonly scratch: number;
  /** By tree, because a Shape is pointed at one geometry after another. The least recently used comes first. */
  private readonly kept = new Map<RTree, Held>();
  private keptVertices = 0;
  private failure = '';

  constructor(library: Library) {
    this.library = library;
    // The library is shared with whoever else imports it, so errors are heard through a context of our own.
    this.context = library.GEOS_init_r();
    const listener = (library.Module as Library['Module'] & Callbacks).addFunction((message: number) => {
      this.failure = library.Module.UTF8ToString(message).trim();
    }, 'vii');
    library.GEOSContext_setErrorMessageHandler_r(this.context, listener, 0);
    this.reader = library.GEOSWKBReader_create_r(this.context);
    this.writer = library.GEOSWKBWriter_create_r(this.context);
    library.GEOSWKBWriter_setOutputDimension_r(this.context, this.writer, 3);
    this.scratch = library.Module._malloc(8);
  }

  /** Calls a function that makes a geometry, and gives that as WKB. It has no M. */
  derive(name: GeosName, ...args: Argument[]): Uint8Array {
    const { library, context } = this;
    let geometry = this.call(name, args, 0);
    if (name === 'NearestPoints') geometry = library.GEOSGeom_createLineString_r(context, geometry);
    const at = library.GEOSWKBWriter_write_r(context, this.writer, geometry, this.scratch);
    library.GEOSGeom_destroy_r(context, geometry);
    if (!at) throw new BadValue(this.failure);
    const heap = viewOf(library.Module.HEAPU8);
    const size = heap.getUint32(this.scratch, true);
    const out = new ByteWriter(size);
    try {
      parseWkb(heap, at >>> 0, (at >>> 0) + size, out, true);
    } finally {
      library.GEOSFree_r(context, at);
    }
    const dims = dimsAt(out.view, 0);
    return dims & HAS_M ? bytesOfTree(withDims(readTree(out.view, 0), dims & ~HAS_M)) : out.written();
  }

  /** Calls a function whose last parameter points to where it puts a double. */
  measure(name: GeosName, ...args: Argument[]): number {
    this.call(name, [...args, this.scratch], 0);
    return viewOf(this.library.Module.HEAPU8).getFloat64(this.scratch, true);
  }

  test(name: GeosName, ...args: Argument[]): boolean {
    return this.call(name, args, 2) === 1;
  }

  text(name: GeosName, ...args: Argument[]): string {
    const at = this.call(name, args, 0);
    const text = this.library.Module.UTF8ToString(at);
    this.library.GEOSFree_r(this.context, at);
    return text;
  }

  /** `failed` is what the function returns if it gives up. */
  call(name: GeosName, args: Argument[], failed: number): number {
    const { library, context } = this;
    const values = args.map((arg) => (typeof arg === 'number' ? arg : this.read(arg.bytes)));
    const read = values.filter((_, i) => typeof args[i] !== 'number');
    const run = library[`GEOS${name}_r`] as (...values: number[]) => number;
    const result = read.includes(0) ? failed : run(context, ...values);
    for (const geometry of read) if (geometry) library.GEOSGeom_destroy_r(context, geometry);
    if (result === failed) throw this.blame(this.failure, args);
    return result;
  }

  /** The error for a failure, which names the first of the geometries that is not valid. */
  blame(failure: string, args: Argument[]): BadValue {
    for (const part of args.flatMap((arg) => (typeof arg === 'number' ? [] : [...arg.members, arg]))) {
      const reason = this.invalidity(part.bytes);
      if (!reason) continue;
      const error = new BadValue(
        `GEOS gave up on a geometry that is not valid (${reason}); repair it with ST_MakeValid`,
      );
      return Object.assign(error, { culprit: part.box });
    }
    return new BadValue(`GEOS gave up: ${failure}`);
  }

  /** Why a geometry is not valid, or undefined if it is. */
  invalidity(wkb: Uint8Array): string | undefined {
    const { library, context } = this;
    const geometry = this.read(wkb);
    if (!geometry) return this.failure;
    const text = library.GEOSisValidReason_r(context, geometry);
    const reason = text ? library.Module.UTF8ToString(text) : this.failure;
    library.GEOSFree_r(context, text);
    library.GEOSGeom_destroy_r(context, geometry);
    return reason === 'Valid Geometry' ? undefined : reason;
  }

  /** Whether "a predicate b", with a prepared. */
  relate(predicate: keyof typeof FUNCTIONS, a: Shape, b: Shape): boolean {
    const { library, context } = this;
    const [plain, prepared] = FUNCTIONS[predicate];
    const first = this.hold(a);
    let second: Held | undefined;
    try {
      second = this.hold(b);
      let answer: number;
      // The shortcuts of prepared geometries do not see a collection as the union of its parts.
      if (prepared && a.type !== COLLECTION && b.type !== COLLECTION) {
        first.prepared ||= library.GEOSPrepare_r(context, first.geometry);
        if (!first.prepared) throw new BadValue(this.failure);
        answer = library[prepared](context, first.prepared, second.geometry);
      } else answer = library[plain](context, first.geometry, second.geometry);
      if (answer > 1) throw new BadValue(this.failure);
      return answer === 1;
    } finally {
      if (!a.tree) this.free(first);
      if (second && !b.tree) this.free(second);
      this.trim();
    }
  }

  /** Returns 0 on failure. */
  private read(wkb: Uint8Array): number {
    const { Module } = this.library;
    const at = Module._malloc(wkb.length);
    if (!at) {
      this.failure = 'GEOS is out of memory';
      return 0;
    }
    Module.HEAPU8.set(wkb, at);
    const geometry = this.library.GEOSWKBReader_read_r(this.context, this.reader, at, wkb.length);
    Module._free(at);
    return geometry;
  }

  /** GEOS takes the overlap of two parts for a hole, so parts that are valid one by one but not together are united. */
  private united(multipolygon: number): number {
    const { library, context } = this;
    if (library.GEOSisValid_r(context, multipolygon) === 1) return multipolygon;
    for (let i = library.GEOSGetNumGeometries_r(context, multipolygon) - 1; i >= 0; i--) {
      if (library.GEOSisValid_r(context, library.GEOSGetGeometryN_r(context, multipolygon, i)) !== 1)
        return multipolygon;
    }
    const union = library.GEOSUnaryUnion_r(context, multipolygon);
    library.GEOSGeom_destroy_r(context, multipolygon);
    return union;
  }

  private hold({ tree, view, start, size, vertices, type, areas }: Shape): Held {
    let held = tree && this.kept.get(tree);
    if (!held) {
      let geometry = this.read(new Uint8Array(view.buffer, view.byteOffset + start, size));
      if (geometry && type === MULTIPOLYGON && areas > 1) geometry = this.united(geometry);
      if (!geometry) throw new BadValue(this.failure);
      held = { geometry, prepared: 0, vertices };
      if (tree) this.keptVertices += vertices;
    }
    if (tree) {
      this.kept.delete(tree);
      this.kept.set(tree, held);
    }
    return held;
  }

  /** The last two stay whatever their size, or a huge shape would be read again for each row. */
  private trim(): void {
    const { kept } = this;
    while (kept.size > KEPT_SHAPES || (kept.size > 2 && this.keptVertices > KEPT_VERTICES)) {
      const [[tree, held]] = kept;
      kept.delete(tree);
      this.keptVertices -= held.vertices;
      this.free(held);
    }
  }

  private free({ geometry, prepared }: Held): void {
    if (prepared) this.library.GEOSPreparedGeom_destroy_r(this.context, prepared);
    this.library.GEOSGeom_destroy_r(this.context, geometry);
  }
}

export const loadGeos = lazy(async () => new Geos(await instantiated(initGeos)));
