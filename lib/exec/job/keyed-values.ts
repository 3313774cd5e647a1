// A job's values on their way from map to reduce. A key's hash picks its part of the shuffle, and one record there holds
// all the keys of that part that a task had gathered.

import { host } from '#host';
import { crc32 } from '../../base/bytes.js';
import { BadValue, quoted } from '../../base/errors.js';
import { MB } from '../../base/limits.js';
import { type Shuffle, ShuffleWriter } from '../../engine/shuffle.js';
import { weightOf } from '../../engine/thread-messages.js';
import { type Group, piecesOf, readGroup } from '../../spill/groups.js';
import type { Spill } from '../../spill/spill-writer.js';
import type { Scratch } from '../../storage/scratch.js';
import { stringifyJson } from '../../table/json.js';
import type { Field } from '../../table/schema.js';
import { batchOfRows } from '../../table/values.js';
import type { Key } from './job.js';

type Combine = (key: Key, values: unknown[]) => unknown;
type Keyed = [key: Key, values: unknown[]];

const RECORD: Field[] = [{ name: 'keys', type: 'binary' }];
const HELD_BYTES = 24 * MB;
/** Roughly what holding a key, or a value, costs beside its contents. */
const [KEY_BYTES, VALUE_BYTES] = [200, 24];

/** A reduce holds one part at a time, so there is one for every few megabytes of input. */
export function shuffleFor(scratch: Scratch, inputBytes: number): Shuffle {
  return { scratch, fields: RECORD, keys: Math.min(65536, Math.max(64, Math.ceil(inputBytes / (2 * MB)))) };
}

function isKey(key: unknown): key is Key {
  if (Array.isArray(key)) return key.every(isKey);
  return typeof key === 'number' ? Number.isFinite(key) : key === null || /^(string|bigint|boolean)$/.test(typeof key);
}

/** Values by key, combined whenever those of one key have grown enough to be worth it. */
class Gathered {
  readonly keys = new Map<string, { key: Key; values: unknown[]; bytes: number; combineAt: number }>();
  bytes = 0;

  constructor(private readonly combine: Combine | undefined) {}

  add(key: Key, value: unknown): void {
    const text = stringifyJson(key);
    let held = this.keys.get(text);
    if (!held) {
      held = { key, values: [], bytes: 0, combineAt: MB / 16 };
      this.keys.set(text, held);
      this.bytes += KEY_BYTES + text.length;
    }
    const before = held.bytes;
    held.values.push(value);
    held.bytes += VALUE_BYTES + weightOf(value, 1);
    if (this.combine && held.bytes > held.combineAt && held.values.length > 1) {
      held.values = [this.combine(key, held.values)];
      held.bytes = weightOf(held.values[0], 1);
      held.combineAt = Math.max(held.combineAt, held.bytes * 2);
    }
    this.bytes += held.bytes - before;
  }
}

async function spill(
  { keys }: Gathered,
  combine: Combine | undefined,
  parts: number,
  to: ShuffleWriter,
): Promise<void> {
  const records = new Map<number, Keyed[]>();
  for (const [text, { key, values }] of keys) {
    const part = crc32(text) % parts;
    if (!records.has(part)) records.set(part, []);
    records.get(part)?.push([key, combine && values.length > 1 ? [combine(key, values)] : values]);
  }
  const rows = Array.from(records.values(), (record) => [host.serialize(record)]);
  await to.add(batchOfRows(RECORD, rows), Int32Array.from(records.keys()));
}

/** The map's side. */
export async function writeKeyed(pairs: AsyncIterable<unknown>, shuffle: Shuffle, combine?: Combine): Promise<Spill[]> {
  const writer = new ShuffleWriter(shuffle);
  let gathered = new Gathered(combine);
  for await (const pair of pairs) {
    if (!Array.isArray(pair) || pair.length !== 2)
      throw new BadValue('with a reduce, a map must give [key, value] pairs');
    if (!isKey(pair[0])) {
      throw new BadValue(
        `a key is text, a finite number, a boolean, null or an array of them, not ${quoted(String(pair[0]))}`,
      );
    }
    gathered.add(pair[0], pair[1]);
    if (gathered.bytes < HELD_BYTES) continue;
    await spill(gathered, combine, shuffle.keys, writer);
    gathered = new Gathered(combine);
  }
  await spill(gathered, combine, shuffle.keys, writer);
  return writer.finish();
}

/** The reduce's side: the keys of one part, each with its values in the order of the blocks. */
export async function readKeyed(part: Group, combine?: Combine): Promise<Iterable<{ key: Key; values: unknown[] }>> {
  const gathered = new Gathered(combine);
  for (const piece of piecesOf(part, HELD_BYTES)) {
    const records = (await readGroup(piece, RECORD)).column(RECORD[0].name);
    for (let row = 0; row < records.length; row++) {
      for (const [key, values] of host.deserialize<Keyed[]>(records.cell(row))) {
        for (const value of values) gathered.add(key, value);
      }
    }
  }
  return gathered.keys.values();
}
