// Faults in a storage, injected at a chosen call.

import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { localStorage } from '../../dist/lib/host/node/local.js';
import { append, compact, createIndex, GeoshardError, info, query, validate } from '../../dist/lib/index.js';
import { STRIDE, someOf } from './effort.js';
import { lines, rowsOf, sandbox } from './sandbox.js';

async function* firstHalf(chunks) {
  for await (const chunk of chunks) return yield chunk.subarray(0, chunk.length >> 1);
}

export const fault = (code) => new GeoshardError('io', `A made-up ${code}.`, code);
const WRITING = /^(write|replace|create|makeFolder)$/;

/** Each is given the calls from the nth on: how many came since it, the call's name, and a way to make it. */
export const FAULTS = {
  'fails once': (since, _name, call) => (since === 0 ? Promise.reject(fault('EIO')) : call()),
  'takes effect but reports failure': async (since, _name, call) => {
    const result = await call();
    if (since === 0) throw fault('EIO');
    return result;
  },
  'is the last that works': () => Promise.reject(fault('EIO')),
  'finds the disk full': async (_since, name, call) => {
    if (name === 'write') await call((path, chunks) => [path, firstHalf(chunks)]);
    return WRITING.test(name) ? Promise.reject(fault('ENOSPC')) : call();
  },
};

/**
 * Runs the action with a fault from the nth storage call on, of those whose names are `counted`. Gives the number of
 * those, and the error if any.
 */
export async function withFault(nth, inject, action, counted = /./, storage = localStorage) {
  const sound = { ...storage };
  let calls = 0;
  for (const [name, method] of Object.entries(sound).filter(([, it]) => typeof it === 'function')) {
    storage[name] = (...args) => {
      const call = (change) => method(...(change ? change(...args) : args));
      if (calls <= nth && !counted.test(name)) return call();
      return ++calls <= nth ? call() : inject(calls - nth - 1, name, call);
    };
  }
  const error = await action().then(
    () => undefined,
    (it) => it,
  );
  Object.assign(storage, sound);
  return { calls, error };
}

export const csv = (prefix, count) =>
  lines(
    'id,wkt',
    Array.from({ length: count }, (_, i) => `${prefix}${i},"LINESTRING(${i % 97} 0,${i % 89} ${i % 7})"`),
  );
export const quiet = { onWarning() {} };
const BLOCKS = { partitioner: 'grid', blockRows: 3 };

export const WRITES = {
  'index --overwrite': (at, options) => createIndex(at('b.csv'), at('d'), { ...BLOCKS, overwrite: true, ...options }),
  append: (at, options) => append(at('b.csv'), at('d'), options),
  compact: (at, options) => compact(at('d'), { all: true, ...options }),
};

export async function stateOf(dataset) {
  const { valid, findings } = await validate(dataset);
  assert.ok(valid, JSON.stringify(findings));
  return JSON.stringify([(await info(dataset)).version, await rowsOf(query(dataset, { columns: ['id', '_row'] }))]);
}

/** Tests each write with each fault at each call. `reach` gives the path by which the storage knows a local folder. */
export function testEachFault(storage = localStorage, reach = (folder) => folder) {
  for (const [operation, write] of someOf(Object.entries(WRITES))) {
    for (const [manner, inject] of Object.entries(FAULTS)) {
      test(`${operation}: each storage call in turn ${manner}`, async () => {
        const at = sandbox({ 'a.csv': csv('a', 4), 'b.csv': csv('b', 4) });
        const there = (name) => (name === 'd' ? reach(at(name)) : at(name));
        await createIndex(at('a.csv'), at('old'), BLOCKS);
        const reset = () => {
          rmSync(at('d'), { recursive: true, force: true });
          cpSync(at('old'), at('d'), { recursive: true });
        };
        // Index sections are cached, so a first run makes more calls than the rest.
        reset();
        await write(there, quiet);
        reset();
        const { calls } = await withFault(Infinity, inject, () => write(there, quiet), /./, storage);
        const [before, after] = [await stateOf(at('old')), await stateOf(at('d'))];
        const seen = new Set();
        for (let nth = 0; nth < calls; nth += STRIDE) {
          reset();
          const outcome = await withFault(nth, inject, () => write(there, quiet), /./, storage);
          assert.ok(outcome.calls > nth, 'the fault did not fire');
          assert.match(outcome.error?.message ?? 'A made-up', /A made-up/, outcome.error?.stack);
          const state = await stateOf(at('d'));
          assert.ok(state === after || (state === before && outcome.error), `after call ${nth}: ${state}`);
          // A commit that is called a failure gets run again, unless the message says that it is in doubt.
          if (state === after && outcome.error) assert.match(outcome.error.message, /no telling whether/);
          seen.add(state);
          if (nth % 8 > 0) continue;
          await compact(at('d'));
          assert.deepEqual((await validate(at('d'))).findings, []);
        }
        assert.equal(seen.size, 2);
      });
    }
  }
}
