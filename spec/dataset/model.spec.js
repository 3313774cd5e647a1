// Random sequences of every writing command, against a plain list of rows for each version. Each command is also run
// with a fault at each of its writes in turn, and with another command or a vacuum cutting in there.

import assert from 'node:assert/strict';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { localStorage } from '../../dist/lib/host/node/local.js';
import * as geoshard from '../../dist/lib/index.js';
import { quota, STRIDE, someOf } from '../support/effort.js';
import { FAULTS, withFault } from '../support/faults.js';
import { lines, rowsOf, sandbox, textOf } from '../support/sandbox.js';

// No power is cut here, and waiting for the disk would take most of the time.
localStorage.sync = async () => undefined;

const WRITES = /^(write|replace|create|move|remove)$/;
const quiet = { onWarning() {} };
const LAYOUTS = [
  { partitioner: 'str', blockRows: 4 },
  { partitioner: 'grid', blockRows: 4, compression: 'zstd' },
  { partitioner: 'hilbert', blockRows: 3, time: 'seen', plain: true },
  { partitioner: 'kd', blockRows: 3, time: 'seen', period: 'year' },
];

function randomOf(seed) {
  let state = seed * 7919 + 1;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}

const wktOf = ({ x, y, long }) => (x === 0 ? '' : `"LINESTRING (${x} ${y}, ${x + long} ${y})"`);
const cellsOf = (row, columns) => [...columns.map((name) => row[name] ?? ''), wktOf(row)].join();

/** A version of the model, from the one before. */
function changed(before, { keeps = () => true, added = [], ...rest }) {
  const kept = before.rows.filter(keeps);
  const rows = [...kept, ...added.map((row, i) => ({ ...row, number: before.next + i, identity: {} }))];
  return { ...before, rows, next: before.next + added.length, ...rest };
}

/** Each kind makes a command: `run` does it to a dataset, and `next` gives the model's next version, if there is one. */
function commandsOf(random, at, layout) {
  let files = 0;
  function input(columns, count, fraction = 0) {
    const first = random(12);
    const rows = Array.from({ length: count }, (_, i) => ({
      id: first + i,
      n: random(10) + fraction,
      seen: i > 0 && random(6) === 0 ? null : `202${random(2)}-0${1 + random(2)}-15T00:00:00Z`,
      ...(columns.includes('note') && { note: `note ${random(100)}` }),
      ...{ x: random(10), y: random(10), long: 1 + random(2) * 5 },
    }));
    const file = at(`${files++}.csv`);
    writeFileSync(
      file,
      lines(
        `${columns},wkt`,
        rows.map((row) => cellsOf(row, columns)),
      ),
    );
    return [file, rows];
  }
  const base = ['id', 'n', 'seen'];
  const last = (versions) => versions.at(-1);
  const appending = (options, columns = base, fraction = 0) => {
    const [file, rows] = input(columns, 1 + random(4), fraction);
    const { batchId, replace, key } = options;
    return {
      run: (dataset) => geoshard.append(file, dataset, { ...quiet, ...options }),
      next(versions) {
        const before = last(versions);
        if (before.batches.includes(batchId) && !replace) return undefined;
        return changed(before, {
          keeps: (row) => !(replace && row.batchId === batchId) && !(key && rows.some(({ id }) => id === row.id)),
          added: rows.map((row) => ({ ...row, batchId })),
          batches: batchId ? [...before.batches, batchId] : before.batches,
          columns: columns.length > before.columns.length ? columns : before.columns,
        });
      },
    };
  };
  const deleting = (options, goes) => ({
    run: (dataset) => geoshard.deleteRows(dataset, { ...quiet, ...options }),
    next: (versions) =>
      last(versions).rows.some(goes) ? changed(last(versions), { keeps: (row) => !goes(row) }) : undefined,
  });
  const batchId = () => `b${random(2)}`;
  return {
    index() {
      const [file, rows] = input(base, 6 + random(4));
      const options = { ...quiet, ...layout, overwrite: true, batchId: 'b0' };
      const added = rows.map((row) => ({ ...row, batchId: 'b0' }));
      return {
        run: (dataset) => geoshard.createIndex(file, dataset, options),
        next: () => changed({ rows: [], next: 0, batches: ['b0'], columns: base }, { added }),
      };
    },
    append: () => appending({ batchId: random(2) ? batchId() : undefined }),
    replace: () => appending({ batchId: batchId(), replace: true, key: random(3) ? undefined : 'id' }),
    key: () => appending({ key: 'id' }),
    evolve: () => appending({ evolve: true, key: random(2) ? undefined : 'id' }, [...base, 'note'], 0.5),
    where() {
      const limit = random(7);
      return deleting(
        { where: `n <= ${limit} OR seen < '2020-02-01'` },
        ({ n, seen }) => n <= limit || seen < '2020-02',
      );
    },
    box() {
      const west = 3 + random(9);
      return deleting({ bbox: [west, 0, 20, 6] }, ({ x, y, long }) => x > 0 && x + long >= west && y <= 6);
    },
    batch() {
      const id = batchId();
      const without = (before) => ({
        keeps: (row) => row.batchId !== id,
        batches: before.batches.filter((other) => other !== id),
      });
      return {
        run: (dataset) => geoshard.deleteRows(dataset, { ...quiet, batchId: id }),
        next: (versions) =>
          last(versions).batches.includes(id) ? changed(last(versions), without(last(versions))) : undefined,
        refusal: /has no batch/,
      };
    },
    compact() {
      const all = random(3) === 0;
      return { run: (dataset) => geoshard.compact(dataset, { ...quiet, all }), next: last };
    },
    restore(versions) {
      const asOf = Math.max(1, versions.length - 1 - random(3));
      return {
        run: (dataset) => geoshard.restore(dataset, { ...quiet, asOf }),
        next: (all) => ({ ...all[asOf - 1], next: Math.max(...all.slice(asOf - 1).map(({ next }) => next)) }),
        refusal: /no longer readable/,
      };
    },
    vacuum: () => ({ run: (dataset) => geoshard.vacuum(dataset, { keep: 0 }), next() {}, frees: true }),
  };
}

const after = (versions, ...commands) =>
  commands.reduce((all, command) => all.concat(command.next(all) ?? []), versions);

/** What the history of a valid dataset says, with the rows of each version that it calls readable. */
async function observed(dataset) {
  const { valid, findings } = await geoshard.validate(dataset);
  assert.ok(valid && findings.every(({ invariant }) => invariant === 15), JSON.stringify(findings));
  const versions = [];
  for (const { properties } of await geoshard.history(dataset).toArray()) {
    const { version, rows, added, removed, readable } = properties;
    versions.push({ counts: [rows, added, removed], readable });
    if (!readable) continue;
    const [header] = (await textOf(geoshard.query(dataset, { asOf: version, limit: 0 }))).split('\n');
    const columns = ['_row', ...header.split(',')];
    // With replicas, a box is answered from other blocks than a scan is.
    const read = (bbox) => rowsOf(geoshard.query(dataset, { asOf: version, columns, bbox }));
    versions.at(-1).rows = [header, await read(), await read([8, 0, 20, 20])];
  }
  assert.ok(versions.at(-1).readable);
  return versions;
}

/** As `observed` would give it, if the same versions are readable. */
function expected(versions, found) {
  return versions.map(({ rows, columns }, i) => {
    const before = versions[i - 1]?.rows ?? [];
    const shared = rows.filter(({ identity }) => before.some((row) => row.identity === identity)).length;
    const spelled = (some) => some.map((row) => `${row.number},${cellsOf(row, columns)}`).sort();
    const eastern = rows.filter(({ x, long }) => x > 0 && x + long >= 8);
    const readable = found[i]?.readable;
    return {
      counts: [rows.length, rows.length - shared, before.length - shared],
      readable,
      ...(readable && { rows: [`${columns},geometry`, spelled(rows), spelled(eastern)] }),
    };
  });
}

/** The dataset must be as one of the models, and only a vacuum may have cost it a version. Gives the model's place. */
async function check(dataset, models, freed) {
  const found = await observed(dataset);
  assert.ok(found.every(({ readable }, i) => readable || i < freed));
  const place = models.findIndex((model) => isDeepStrictEqual(found, expected(model, found)));
  if (place < 0) assert.deepEqual(found, expected(models[0], found));
  return place;
}

/** Whether the command went through. It may only be refused for a reason of its own, or for one of these. */
function succeeded(command, error, reasons) {
  if (error && !command.refusal?.test(error.message) && !reasons?.test(error.message)) throw error;
  return !error;
}

const errorOf = (promise) =>
  promise.then(
    () => undefined,
    (error) => error,
  );

for (const [seed, layout] of someOf([...LAYOUTS.entries()])) {
  test(`${JSON.stringify(layout)}: every command, with a fault or a rival at each write`, async () => {
    const [at, random] = [sandbox(), randomOf(seed)];
    const commands = commandsOf(random, at, layout);
    const kinds = Object.keys(commands);
    const manners = Object.values(FAULTS);
    const copy = () => {
      rmSync(at('copy'), { recursive: true, force: true });
      cpSync(at('d'), at('copy'), { recursive: true });
      return at('copy');
    };
    const first = commands.index();
    await first.run(at('d'));
    let [versions, freed] = [after([], first), 0];
    const shuffled = kinds.map((kind) => [random(1000), kind]).sort((a, b) => a[0] - b[0]);
    for (const [step, [, kind]] of shuffled.entries()) {
      const command = commands[kind](versions);
      const mayFree = command.frees ? Infinity : freed;
      // Each kind is tried with faults under two of the layouts, and with rivals under the other two.
      const faulty = (kinds.indexOf(kind) + seed) % 2 === 0;
      for (let nth = step % STRIDE, fired = true; fired; nth += STRIDE) {
        const dataset = copy();
        const rival = commands[nth % 3 ? kinds[random(kinds.length)] : 'vacuum'](versions);
        let landed;
        const cutIn = async (since, _name, call) => {
          if (since === 0) landed = succeeded(rival, await errorOf(rival.run(dataset)));
          return call();
        };
        const inject = faulty ? manners[(nth + step) % manners.length] : cutIn;
        const { calls, error } = await withFault(nth, inject, () => command.run(dataset), WRITES);
        fired = calls > nth;
        if (faulty) {
          const done = succeeded(command, error, /A made-up/);
          const inDoubt = /no telling whether/.test(error?.message);
          await check(
            dataset,
            [...(done || inDoubt ? [after(versions, command)] : []), ...(done ? [] : [versions])],
            mayFree,
          );
          continue;
        }
        const isAppend = /append|replace|key|evolve/.test(kind);
        const done = [succeeded(command, error, isAppend ? undefined : /Another writer/) && command, landed && rival];
        const orders = [done.filter(Boolean), done.filter(Boolean).reverse()];
        await check(
          dataset,
          orders.map((order) => after(versions, ...order)),
          rival.frees ? Infinity : mayFree,
        );
      }
      if (succeeded(command, await errorOf(command.run(at('d'))))) versions = after(versions, command);
      if (command.frees) freed = versions.length - 1;
      await check(at('d'), [versions], freed);
      assert.deepEqual((await geoshard.validate(at('d'))).findings, []);
    }
  });

  test(`${JSON.stringify(layout)}: a long sequence`, async () => {
    const [at, random] = [sandbox(), randomOf(seed + 100)];
    const commands = commandsOf(random, at, layout);
    const kinds = Object.keys(commands);
    let [versions, freed] = [[], 0];
    for (let step = 0; step < quota(60); step++) {
      const command = commands[step === 0 ? 'index' : kinds[random(kinds.length)]](versions);
      if (succeeded(command, await errorOf(command.run(at('d'))))) versions = after(versions, command);
      if (command.frees) freed = versions.length - 1;
      await check(at('d'), [versions], freed);
    }
  });
}
