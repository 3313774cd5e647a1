// Damaged copies of a file, the same ones in every run.

import assert from 'node:assert/strict';
import { GeoshardError } from '../../dist/lib/index.js';
import { quota } from './effort.js';

/** Numbers from 0 up to a bound, from a linear congruential generator. */
export function seeded(seed = Number(process.env.SEED ?? 1)) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

const EDITS = [
  (bytes, at, random) => bytes.fill(bytes[at] ^ (1 << random(8)), at, at + 1),
  (bytes, at, random) => bytes.fill(random(256), at, at + 1),
  (bytes, at, random) => bytes.fill([0, 0x7f, 0xff][random(3)], at, Math.min(bytes.length, at + 4)),
  (bytes, at, random) => bytes.fill(bytes[random(bytes.length)], at, at + 1),
  (bytes, at, random) => Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 1 + random(8))]),
  (bytes, at, random) => Buffer.concat([bytes.subarray(0, at), bytes.subarray(Math.max(0, at - 1 - random(16)))]),
  (bytes, at) => bytes.subarray(0, at + 1),
];

/** With `sameSize`, bytes are only overwritten, which gets past the checks of a file's length. */
export function* mutations(original, count, { sameSize = false } = {}) {
  const random = seeded();
  for (let i = 0; i < quota(count); i++) {
    let bytes = Buffer.from(original);
    for (let edits = 1 + random(2); edits > 0 && bytes.length > 0; edits--) {
      bytes = EDITS[random(sameSize ? 4 : EDITS.length)](bytes, random(bytes.length), random);
    }
    yield bytes;
  }
}

/** Each damaged copy must give a result or one of our errors, and at least one must be refused. */
export async function survives(copies, read) {
  let refused = 0;
  for (const bytes of copies) {
    try {
      await read(bytes);
    } catch (error) {
      assert.ok(error instanceof GeoshardError, `${error.stack}\nfor ${bytes.toString('base64', 0, 2000)}`);
      refused++;
    }
  }
  assert.ok(refused > 0, 'no copy was refused');
}
