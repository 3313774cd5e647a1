import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { ByteWriter } from '../dist/lib/base/bytes.js';
import { parseInt64, parseNumber, printInt64, printNumber } from '../dist/lib/base/numbers.js';

const always = (arbitrary, check) => fc.assert(fc.property(arbitrary, check), { seed: 1, numRuns: 5000 });

function printed(print) {
  const out = new ByteWriter();
  print(out);
  return out.written().toString();
}

const decimal = fc.tuple(fc.bigInt(-(10n ** 18n), 10n ** 18n), fc.nat(18), fc.nat(20)).map(([digits, drop, point]) => {
  const text = String(digits / 10n ** BigInt(drop));
  const cut = Math.max(text.length - point, digits < 0n ? 1 : 0);
  return `${text.slice(0, cut)}.${'0'.repeat(point % 7)}${text.slice(cut)}0`;
});
const spelling = fc.oneof(decimal, fc.double({ noNaN: true, noDefaultInfinity: true }).map(String));

test('numbers are read as JavaScript reads them', () =>
  always(spelling, (text) => assert.equal(parseNumber(Buffer.from(text), 0, text.length), Number(text))));

test('numbers are printed as JavaScript prints them', () =>
  always(spelling.map(Number), (value) =>
    assert.equal(
      printed((out) => printNumber(value, out)),
      String(value),
    ),
  ));

test('numbers of 16 and 17 digits are printed as JavaScript prints them, also beside powers of two and ten', () => {
  const view = new DataView(new ArrayBuffer(8));
  const stepped = (value, steps) => {
    view.setFloat64(0, value);
    view.setBigInt64(0, view.getBigInt64(0) + BigInt(steps));
    return view.getFloat64(0);
  };
  const power = fc.oneof(
    fc.integer({ min: -8, max: 17 }).map((exponent) => Number(`1e${exponent}`)),
    fc.integer({ min: -22, max: 54 }).map((exponent) => 2 ** exponent),
  );
  const steps = fc.oneof(fc.integer({ min: -3, max: 3 }), fc.noBias(fc.bigInt(-(2n ** 52n), 2n ** 52n)));
  always(fc.tuple(power, steps, fc.constantFrom(1, -1)), ([near, by, sign]) => {
    const value = sign * stepped(near, by);
    assert.equal(
      printed((out) => printNumber(value, out)),
      String(value),
    );
  });
});

test('64-bit integers are read and printed exactly, and larger ones refused', () => {
  const nearBillions = fc
    .tuple(fc.bigInt(-9223372037n, 9223372037n), fc.bigInt(-2n, 2n))
    .map(([a, b]) => a * 10n ** 9n + b);
  const nearPowers = fc
    .tuple(fc.bigInt(0n, 64n), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n))
    .map(([a, b, sign]) => sign * 2n ** a + b);
  always(fc.oneof(fc.bigInt(-(2n ** 64n), 2n ** 64n), nearBillions, nearPowers), (value) => {
    const [text, out] = [String(value), new ByteWriter()];
    assert.equal(parseInt64(Buffer.from(text), 0, text.length, out), BigInt.asIntN(64, value) === value);
    if (out.length === 0) return;
    assert.equal(out.view.getBigInt64(0, true), value);
    assert.equal(
      printed((to) => printInt64(out.view, 0, to)),
      text,
    );
  });
});
