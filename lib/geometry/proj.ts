// Every call into PROJ, which the build puts in dist/proj. Starting it takes longer than a small query, so that waits
// for the first call. Its objects are pointers into its heap, 0 for none. Those that are handed out are never freed,
// so callers keep them: a process meets only a few systems.
import { host } from '#host';
import { lazy } from '../base/lazy.js';

type Emscripten = Record<`_${string}`, (...args: number[]) => number> & {
  HEAPF64: Float64Array;
  FS: { writeFile(path: string, bytes: Uint8Array, options: { canOwn: boolean }): void };
  getValue(at: number, type: 'i32'): number;
  stackSave(): number;
  stackRestore(top: number): void;
  stringToNewUTF8(text: string): number;
  UTF8ToString(at: number): string;
};

/** The module sees a file system in memory, which holds only the database. */
function instantiate(): Emscripten {
  const urlOf = (name: string): URL => new URL(`../../proj/${name}`, import.meta.url);
  const code = new WebAssembly.Module(host.readOwn(urlOf('proj.wasm')));
  const module = host.runOwn<(settings: object) => Emscripten>(urlOf('proj.cjs'))({
    instantiateWasm: (imports: object, receive: (instance: object) => void) =>
      receive(new WebAssembly.Instance(code, imports)),
    // PROJ logs every transformation that it passes over. Its failures show in what it returns.
    printErr() {},
  });
  module.FS.writeFile('/proj.db', host.readOwn(urlOf('proj.db')), { canOwn: true });
  return module;
}

/** Node's types leave it out. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => object;
};

// The values of proj.h's enumerations.
const COMPOUND_CRS = 16;
const BOUND_CRS = 19;
const EQUIVALENT_EXCEPT_AXIS_ORDER = 2;
const [WKT2_2019, WKT1_GDAL] = [2, 4];
const FORWARD = 1;
const PARTIAL_INTERSECTION = 1;
const GRID_AVAILABILITY_IGNORED = 2;
const INTERMEDIATE_CRS_NEVER = 2;

/** What keeps a conversion from being the best: grids that are absent, or that no shift is known between the datums. */
export interface Shortfall {
  grids: string[];
  ballpark: boolean;
}

/** From one CRS to another, with x to the east and y to the north wherever the system allows. */
export interface Transformation {
  /** Converts x, y pairs in place. Those that have no place in the target become infinite. */
  apply(coordinates: Float64Array): void;
  shortfallAt(x: number, y: number): Shortfall;
}

function chain(first: Transformation, second: Transformation): Transformation {
  return {
    apply(coordinates) {
      first.apply(coordinates);
      second.apply(coordinates);
    },
    shortfallAt(x, y) {
      const halfway = Float64Array.of(x, y);
      first.apply(halfway);
      const [a, b] = [first.shortfallAt(x, y), second.shortfallAt(halfway[0], halfway[1])];
      return { grids: [...a.grids, ...b.grids], ballpark: a.ballpark || b.ballpark };
    },
  };
}

class Proj {
  private readonly module = instantiate();
  private readonly context = this.module._proj_context_create();
  /** Room for one coordinate of four doubles, or for what a function gives back through its arguments. */
  private readonly scratch = this.module._malloc(32);

  constructor() {
    this.call('context_set_enable_network', 0);
    this.call('context_set_database_path', '/proj.db', 0, 0);
  }

  /**
   * Calls one of the functions whose first argument is the context. This build of PROJ cannot catch its own C++
   * exceptions, so they are caught here, and give the 0 that stands for a failure.
   */
  private call(name: string, ...args: (number | string)[]): number {
    const { module } = this;
    const values = args.map((arg) => (typeof arg === 'string' ? module.stringToNewUTF8(arg) : arg));
    const top = module.stackSave();
    try {
      return module[`_proj_${name}`](this.context, ...values);
    } catch (error) {
      if (!(error instanceof Error && 'excPtr' in error)) throw error;
      module.stackRestore(top);
      return 0;
    } finally {
      for (const [i, arg] of args.entries()) if (typeof arg === 'string') module._free(values[i]);
    }
  }

  private text(at: number): string | undefined {
    return at ? this.module.UTF8ToString(at) : undefined;
  }

  private items(list: number): number[] {
    const length = list && this.module._proj_list_get_count(list);
    return Array.from({ length }, (_, i) => this.call('list_get', list, i));
  }

  /** The CRS of a code, WKT, PROJJSON or PROJ string. */
  create(spelling: string): number {
    const object = this.call('create', spelling);
    return object && this.module._proj_is_crs(object) ? object : 0;
  }

  idOf(crs: number): string | undefined {
    const authority = this.text(this.module._proj_get_id_auth_name(crs, 0));
    return authority && `${authority}:${this.text(this.module._proj_get_id_code(crs, 0))}`;
  }

  wktOf(crs: number, version: 1 | 2): string | undefined {
    return this.text(this.call('as_wkt', crs, version === 1 ? WKT1_GDAL : WKT2_2019, 0))?.replace(/\n */g, '');
  }

  projjsonOf(crs: number): Record<string, unknown> | undefined {
    const json = this.text(this.call('as_projjson', crs, 0));
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Without the shift to WGS 84 that a bound CRS carries. */
  unbound(crs: number): number {
    return this.module._proj_get_type(crs) === BOUND_CRS ? this.call('get_source_crs', crs) : crs;
  }

  /** Without heights. */
  horizontal(crs: number): number {
    const base = this.unbound(crs);
    const part = this.module._proj_get_type(base) === COMPOUND_CRS ? this.call('crs_get_sub_crs', base, 0) : crs;
    return this.call('crs_demote_to_2D', 0, part) || part;
  }

  /** Names and the order of the axes do not count. */
  equivalent(a: number, b: number): boolean {
    const [one, other] = [a, b].map((crs) => this.call('normalize_for_visualization', crs) || crs);
    return this.call('is_equivalent_to_with_ctx', one, other, EQUIVALENT_EXCEPT_AXIS_ORDER) !== 0;
  }

  /** The database's entry for a CRS that has no code, if one fits beyond doubt. Otherwise the CRS itself. */
  identified(crs: number): number {
    const { module, scratch } = this;
    const base = this.unbound(crs);
    if (this.idOf(base)) return base;
    const candidates = this.items(this.call('identify', base, 0, 0, scratch));
    const confidences = module.getValue(scratch, 'i32');
    // This build cannot write a system whose code is not a number.
    const writable = (candidate: number): boolean => /:\d+$/.test(this.idOf(candidate) ?? '');
    const atLeast = (percent: number): number[] =>
      candidates.filter((it, i) => module.getValue(confidences + i * 4, 'i32') >= percent && writable(it));
    // From 90% the names agree too. At 70% only the numbers do, which those of another datum on one ellipsoid may.
    const alike = atLeast(70).filter((candidate) => this.equivalent(base, candidate));
    const sure = [...atLeast(90), ...alike.filter((candidate) => this.equivalent(candidate, alike[0]))];
    const agreed = atLeast(90).length > 0 || sure.length === alike.length;
    return (agreed && sure[0]) || crs;
  }

  /** The list of the ways from one CRS to another, as if every grid were there. A direct way has no datum between. */
  private operations(from: number, to: number, direct: boolean): number {
    const factory = this.call('create_operation_factory_context', 0);
    this.call('operation_factory_context_set_spatial_criterion', factory, PARTIAL_INTERSECTION);
    this.call('operation_factory_context_set_grid_availability_use', factory, GRID_AVAILABILITY_IGNORED);
    if (direct) this.call('operation_factory_context_set_allow_use_intermediate_crs', factory, INTERMEDIATE_CRS_NEVER);
    return this.call('create_operations', this.call('normalize_for_visualization', from) || from, to, factory);
  }

  private shortfallOf(operation: number): Shortfall {
    const { module, scratch } = this;
    const grids = Array.from({ length: this.call('coordoperation_get_grid_used_count', operation) }, (_, i) => {
      this.call('coordoperation_get_grid_used', operation, i, scratch, 0, 0, 0, 0, 0, 0);
      return module.UTF8ToString(module.getValue(scratch, 'i32'));
    });
    return { grids, ballpark: this.call('coordoperation_has_ballpark_transformation', operation) !== 0 };
  }

  /** `ideal` lists what the operation is measured against. */
  private runner(official: number, ideal: number): Transformation | undefined {
    const { module, scratch } = this;
    const operation = this.call('normalize_for_visualization', official);
    if (!operation) return undefined;
    const choices = ideal && module._proj_list_get_count(ideal);
    const shortfalls: Shortfall[] = [];
    return {
      apply(coordinates) {
        const count = coordinates.length / 2;
        const at = module._malloc(coordinates.byteLength);
        if (!at) throw new RangeError('PROJ is out of memory.');
        module.HEAPF64.set(coordinates, at / 8);
        module._proj_trans_generic(operation, FORWARD, at, 16, count, at + 8, 16, count, 0, 0, 0, 0, 0, 0);
        coordinates.set(module.HEAPF64.subarray(at / 8, at / 8 + coordinates.length));
        module._free(at);
      },
      shortfallAt: (x, y) => {
        module.HEAPF64.set([x, y, 0, Infinity], scratch / 8);
        const best = choices > 1 ? this.call('get_suggested_operation', ideal, FORWARD, scratch) : 0;
        if (best < 0 || choices === 0) return { grids: [], ballpark: false };
        shortfalls[best] ??= this.shortfallOf(this.call('list_get', ideal, best));
        return shortfalls[best];
      },
    };
  }

  /** PROJ chooses among the datum shifts for each point, by their accuracy and their areas of use. */
  private searched(from: number, to: number): Transformation | undefined {
    const operation = this.call('create_crs_to_crs_from_pj', from, to, 0, 0);
    return operation ? this.runner(operation, this.operations(from, to, false)) : undefined;
  }

  /** The one operation that there is between two systems, if it needs no grid. */
  private direct(from: number, to: number): Transformation | undefined {
    const list = this.operations(from, to, true);
    const operations = this.items(list);
    const usable = operations.length === 1 && this.call('coordoperation_is_instantiable', operations[0]);
    return usable ? this.runner(operations[0], list) : undefined;
  }

  /**
   * The search ends in an exception if it meets an operation that PROJ does not implement, as it does for some
   * realisations of ITRF and ETRF. The way then goes through WGS 84, with no search on the leg that fails.
   */
  transformation(from: number, to: number): Transformation | undefined {
    const whole = this.searched(from, to);
    if (whole) return whole;
    const hub = this.create('EPSG:4326');
    const first = this.searched(from, hub) ?? this.direct(from, hub);
    const second = this.searched(hub, to) ?? this.direct(hub, to);
    return first && second && chain(first, second);
  }
}

export const proj = lazy(() => new Proj());
