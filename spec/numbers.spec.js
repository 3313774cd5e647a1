import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { ByteWriter } from '../dist/lib/base/bytes.js';
import { parseInt64, parseNumber } from '../dist/lib/base/numbers.js';
import { Column } from '../dist/lib/table/column.js';
import { decimalBytes } from '../dist/lib/table/decimal.js';
import { printed } from '../dist/lib/table/printing.js';

const always = (arbitrary, check) => fc.assert(fc.property(arbitrary, check), { seed: 1, numRuns: 5000 });

const cellOf = (kind, bytes) => new Column(kind, Buffer.from(bytes), Int32Array.of(0), Int32Array.of(bytes.length));
const textOf = (kind, bytes) => printed(cellOf(kind, bytes)).get(0);
const printsAsJavaScript = (value) =>
  assert.equal(textOf({ type: 'double' }, new Uint8Array(Float64Array.of(value).buffer)), String(value));

const decimal = fc.tuple(fc.bigInt(-(10n ** 18n), 10n ** 18n), fc.nat(18), fc.nat(20)).map(([digits, drop, point]) => {
  const text = String(digits / 10n ** BigInt(drop));
  const cut = Math.max(text.length - point, digits < 0n ? 1 : 0);
  return `${text.slice(0, cut)}.${'0'.repeat(point % 7)}${text.slice(cut)}0`;
});
const spelling = fc.oneof(decimal, fc.double({ noNaN: true, noDefaultInfinity: true }).map(String));

test('numbers are read as JavaScript reads them', () =>
  always(spelling, (text) => assert.equal(parseNumber(Buffer.from(text), 0, text.length), Number(text))));

test('numbers are printed as JavaScript prints them', () => {
  always(spelling.map(Number), printsAsJavaScript);
  for (const value of [0, -0, Number.NaN, Infinity, -Infinity]) printsAsJavaScript(value);
  // Doubles lie closer together below a power of two, and few bits put one halfway between two spellings.
  for (let power = -30; power < 60; power++)
    for (const odd of [1, 3, 5, 2 ** 20 + 1, 2 ** 52 + 1, 2 ** 53 - 1]) printsAsJavaScript(odd * 2 ** -power);
});

test('decimals of any size and scale are printed as their text is', () => {
  const digits = fc.tuple(fc.bigInt(0n, 250n), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n), fc.constantFrom(2n, 10n));
  const near = digits.map(([power, step, sign, base]) => sign * base ** (power / (base === 2n ? 1n : 4n)) + step);
  always(fc.tuple(fc.oneof(near, fc.bigInt()), fc.option(fc.nat(40), { nil: undefined })), ([value, scale]) => {
    const [kind, bytes] = [{ type: 'decimal', scale }, decimalBytes(value)];
    assert.equal(textOf(kind, bytes), cellOf(kind, bytes).text(0));
  });
});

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
    printsAsJavaScript(sign * stepped(near, by));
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
    assert.equal(textOf({ type: 'integer' }, out.written()), text);
  });
});
