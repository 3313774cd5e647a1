// SQLite, in its makers' WebAssembly build. That has no way to the disk, so this gives it one: a "VFS", as SQLite calls
// it. It takes no locks, since a file is either only read or is a temporary one of ours.
import { closeSync, existsSync, fstatSync, ftruncateSync, openSync, readSync, statSync, writeSync } from 'node:fs';
import initialise from '@sqlite.org/sqlite-wasm';
import { GeoshardError, messageOf } from '../../base/errors.js';
import type { Database, SqlValue, Statement } from '../database.js';

const sqlite = await initialise();
// It would print each failure, as well as throw it.
Object.assign(sqlite.config, { warn: () => undefined });
const { capi, wasm } = sqlite;
const c = wasm.exports as Record<string, (...args: (number | bigint)[]) => number>;
const { SQLITE_OK: OK, SQLITE_IOERR: IOERR } = capi;
/** Has SQLite copy a value that is bound. */
const TRANSIENT = -1;

/** By the address of SQLite's own record of the file. A log that is not there has no descriptor, and reads as empty. */
const descriptors = new Map<number, number | undefined>();
/** Why the disk last failed. Only a code can pass through SQLite. */
let failure: Error | undefined;

/** Makes a method of a function that returns nothing when all is well, and that may throw. */
function method<Args extends unknown[]>(action: (...args: Args) => unknown): (...args: Args) => number {
  return (...args) => {
    try {
      const code = action(...args);
      return typeof code === 'number' ? code : OK;
    } catch (error) {
      failure = error as Error;
      return IOERR;
    }
  };
}

const textAt = (address: number): string => wasm.cstrToJs(address) ?? '';
const fileMethods = new capi.sqlite3_io_methods();
const vfs = new capi.sqlite3_vfs();
const builtIn = new capi.sqlite3_vfs(capi.sqlite3_vfs_find(null as never));
Object.assign(fileMethods, { $iVersion: 1 });
Object.assign(vfs, { $iVersion: 2, $szOsFile: 8, $mxPathname: 4096 });
for (const name of ['$xRandomness', '$xSleep', '$xCurrentTimeInt64'])
  Reflect.set(vfs, name, Reflect.get(builtIn, name));

// No two methods may be the same function, since each is given a signature of its own.
const FILE = {
  xClose: method((file: number) => {
    const descriptor = descriptors.get(file);
    descriptors.delete(file);
    if (descriptor !== undefined) closeSync(descriptor);
  }),
  xRead: method((file: number, to: number, size: number, offset: bigint) => {
    const descriptor = descriptors.get(file);
    const read = descriptor === undefined ? 0 : readSync(descriptor, wasm.heap8u(), to, size, offset);
    wasm.heap8u().fill(0, to + read, to + size);
    return read < size ? capi.SQLITE_IOERR_SHORT_READ : OK;
  }),
  xWrite: method((file: number, from: number, size: number, offset: bigint) => {
    for (let done = 0; done < size; ) {
      done += writeSync(
        descriptors.get(file) as number,
        wasm.heap8u(),
        from + done,
        size - done,
        Number(offset) + done,
      );
    }
  }),
  xTruncate: method((file: number, size: bigint) => ftruncateSync(descriptors.get(file) as number, Number(size))),
  xFileSize: method((file: number, to: number) => {
    const descriptor = descriptors.get(file);
    wasm.poke(to, descriptor === undefined ? 0 : fstatSync(descriptor).size, 'i64');
  }),
  xCheckReservedLock: method((_file: number, to: number) => wasm.poke32(to, 0)),
  xFileControl: () => capi.SQLITE_NOTFOUND,
  xSync: () => OK,
  xLock: () => OK,
  xUnlock: () => OK,
  xSectorSize: () => OK,
  xDeviceCharacteristics: () => OK,
};

const SYSTEM = {
  xOpen: method((_vfs: number, name: number, file: number, flags: number, granted: number) => {
    const path = textAt(name);
    const writes = flags & capi.SQLITE_OPEN_MAIN_DB && flags & capi.SQLITE_OPEN_CREATE;
    const absent = flags & capi.SQLITE_OPEN_WAL && !existsSync(path);
    descriptors.set(file, absent ? undefined : openSync(path, writes ? 'wx+' : 'r'));
    wasm.pokePtr(file, fileMethods.pointer as number);
    if (granted) wasm.poke32(granted, flags);
  }),
  xAccess: method((_vfs: number, name: number, _flags: number, to: number) =>
    wasm.poke32(to, statSync(textAt(name), { throwIfNoEntry: false })?.size ? 1 : 0),
  ),
  xFullPathname: (_vfs: number, name: number, size: number, to: number) =>
    wasm.cstrncpy(to, name, size) < size ? OK : capi.SQLITE_CANTOPEN,
  // What lies beside a user's file is left as it is.
  xDelete: () => OK,
  xGetLastError: () => OK,
};

sqlite.vfs.installVfs({
  io: { struct: fileMethods, methods: FILE as never },
  vfs: { struct: vfs, methods: SYSTEM as never, name: 'disk' },
});

/** SQLite's memory. When that grows, the views of it become empty. */
let heap = new Uint8Array();
const cell = { view: new DataView<ArrayBufferLike>(heap.buffer), start: 0, size: 0 };

function findHeap(): void {
  heap = wasm.heap8u() as typeof heap;
  cell.view = new DataView(heap.buffer);
}

class Prepared implements Statement {
  constructor(
    readonly handle: number,
    private readonly check: (code: number) => void,
  ) {}

  step(): boolean {
    if (c.sqlite3_step(this.handle) === capi.SQLITE_ROW) return true;
    this.check(c.sqlite3_reset(this.handle));
    return false;
  }

  storageClass(column: number): number {
    return c.sqlite3_column_type(this.handle, column);
  }

  integer(column: number): bigint {
    return c.sqlite3_column_int64(this.handle, column) as unknown as bigint;
  }

  real(column: number): number {
    return c.sqlite3_column_double(this.handle, column);
  }

  bytes(column: number): typeof cell {
    cell.start = c.sqlite3_column_blob(this.handle, column) >>> 0;
    cell.size = c.sqlite3_column_bytes(this.handle, column);
    if (heap.length === 0) findHeap();
    return cell;
  }

  bind(parameter: number, value: SqlValue, text = false): void {
    const { handle } = this;
    if (typeof value === 'string') this.bind(parameter, Buffer.from(value), true);
    else if (value === null) c.sqlite3_bind_null(handle, parameter + 1);
    else if (typeof value === 'number') c.sqlite3_bind_double(handle, parameter + 1, value);
    else if (typeof value === 'bigint') c.sqlite3_bind_int64(handle, parameter + 1, value);
    else {
      const bind = text ? c.sqlite3_bind_text : c.sqlite3_bind_blob;
      this.check(bind(handle, parameter + 1, staged(value), value.length, TRANSIENT));
    }
  }
}

let stage = { address: 0, size: 0 };

/** The address of a copy in SQLite's memory, which the next one replaces. */
function staged(bytes: Uint8Array): number {
  if (bytes.length >= stage.size) {
    wasm.dealloc(stage.address);
    stage = { address: wasm.alloc(bytes.length + 4096), size: bytes.length + 4096 };
  }
  if (heap.length === 0) findHeap();
  heap.set(bytes, stage.address);
  return stage.address;
}

export function openDatabase(path: string, label: string, mode: 'read' | 'new'): Database {
  const explained = <T>(action: () => T): T => {
    failure = undefined;
    try {
      return action();
    } catch (error) {
      throw errorOf(messageOf(error).replace(/^(\w+: )?sqlite3 result code \d+: /, ''));
    }
  };
  const errorOf = (reason: string): GeoshardError => {
    const message = `Cannot ${mode === 'new' ? 'write' : 'read'} ${label}`;
    if (failure)
      return new GeoshardError('io', `${message}: ${failure.message}.`, (failure as NodeJS.ErrnoException).code);
    // To undo a change that was left unfinished, SQLite would have to write.
    const cause = /readonly database/.test(reason) ? 'a program is changing it, or was stopped while it did' : reason;
    return new GeoshardError(mode === 'new' ? 'io' : 'input', `${message}: ${cause}.`);
  };
  const db = explained(() => new sqlite.oo1.DB({ filename: path, flags: mode === 'new' ? 'c' : 'r', vfs: 'disk' }));
  const check = (code: number): void => {
    if (code !== OK) throw errorOf(capi.sqlite3_errmsg(db));
  };
  // Only in exclusive mode can SQLite read a write-ahead log without memory that it shares with other programs.
  db.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA trusted_schema = OFF');
  const statements: { finalize(): unknown }[] = [];
  return {
    all: <Row>(sql: string, ...values: SqlValue[]) =>
      explained(() => db.selectObjects(sql, values.length > 0 ? values : undefined) as Row[]),
    prepare(sql, ...values) {
      const prepared = explained(() => db.prepare(sql));
      statements.push(prepared);
      const statement = new Prepared(prepared.pointer as number, check);
      for (const [parameter, value] of values.entries()) statement.bind(parameter, value);
      return statement;
    },
    close() {
      // The library means to do this itself, but does not, and the file would stay open.
      for (const statement of statements) statement.finalize();
      db.close();
    },
  };
}
