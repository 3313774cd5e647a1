// The browser's host does with bytes what Node's does.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { host as node } from '../../dist/lib/host/node/index.js';
import { host as web } from '../../dist/lib/host/web/index.js';
import { coverRanges } from '../../dist/lib/storage/ranges.js';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: Number(process.env.SEED ?? 1) });

test('bytes are decoded, compared and summed alike', () => {
  check(fc.uint8Array({ minLength: 6 }), fc.uint8Array(), (a, b) => {
    const results = (host) => {
      const bytes = host.concat([a, b]).subarray(1);
      const texts = ['utf8', 'latin1', 'hex'].map((encoding) => bytes.toString(encoding, 1, 9));
      const numbers = [bytes.readInt32BE(1), bytes.readUIntLE(1, 4), host.crc32(a, host.crc32(b))];
      return [texts, numbers, host.compare(a, b), host.compare(a, bytes), host.isUtf8(b)];
    };
    assert.deepEqual(results(web), results(node));
  });
});

test('text is encoded alike', () => {
  check(fc.string({ unit: 'binary' }), fc.stringMatching(/^[\da-hA-F]*$/), fc.base64String(), (text, hex, base64) => {
    const results = (host) => [
      [...host.encode(text, 'utf8'), ...host.encode(hex, 'hex'), ...host.encode(base64, 'base64')],
      [host.utf8Length(text), host.crc32(text), host.encode(`\ufeff${text}`, 'utf8').toString()],
    ];
    assert.deepEqual(results(web), results(node));
  });
});

test('ranges are covered by leaving out the widest gaps', () => {
  const ranges = [
    [50, 60],
    [0, 10],
    [12, 30],
    [14, 16],
    [100, 101],
  ];
  assert.deepEqual(coverRanges(ranges, 1), [[0, 101]]);
  assert.deepEqual(coverRanges(ranges, 3), [
    [0, 30],
    [50, 60],
    [100, 101],
  ]);
  assert.equal(coverRanges(ranges, 9).length, 4);
});
