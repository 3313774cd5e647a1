// The delta encodings, against hyparquet's decoders and its companion's encoders.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { deltaBinaryUnpack, deltaByteArray, deltaLengthByteArray } from 'hyparquet/src/delta.js';
import { ByteWriter as TheirWriter } from 'hyparquet-writer/src/bytewriter.js';
import * as theirs from 'hyparquet-writer/src/delta.js';
import { ENCODINGS } from '../../dist/lib/dataset/page.js';
import { scratch } from '../../dist/lib/kernels/workspace.js';
import { columnFrom } from '../../dist/lib/table/column.js';
import { columnOfValues } from '../../dist/lib/table/values.js';
import { mutations } from '../support/mutations.js';

const list = (item) => fc.array(fc.option(item, { freq: 20 }), { maxLength: 400, size: 'max' });
/** Values whose differences take some number of bits, up to all. */
const integers = fc
  .integer({ min: 0, max: 63 })
  .chain((bits) => list(fc.noBias(fc.bigInt(-(2n ** BigInt(bits)), 2n ** BigInt(bits) - 1n))));
const bytes = list(fc.uint8Array({ max: 1, maxLength: 12 }));

const CASES = {
  DELTA_BINARY_PACKED: ['integer', integers, deltaBinaryUnpack, theirs.deltaBinaryPack],
  DELTA_LENGTH_BYTE_ARRAY: ['binary', bytes, deltaLengthByteArray, theirs.deltaLengthByteArray],
  DELTA_BYTE_ARRAY: ['binary', bytes, deltaByteArray, theirs.deltaByteArray],
};

for (const [encoding, [type, arbitrary, decode, encode]] of Object.entries(CASES)) {
  const kind = { name: 'a', type };
  const [code, width] = [ENCODINGS[encoding], type === 'integer' ? 8 : 0];
  const read = (page, values, wanted) =>
    scratch((space) => {
      const levels = space.put(Int32Array.from(values, (value) => +(value !== null)));
      const { length } = wanted ?? values;
      space.run.pickValues(values.length, levels, 1, wanted ? space.put(wanted) : 0, length);
      const found = space.run.readValues(space.put(page), page.length, code, width, 2 ** 20);
      const column = columnFrom(kind, space.cells(found, length));
      const cells = Array.from(column.sizes, (_, row) => column.get(row));
      return cells.map((cell) => (typeof cell === 'number' ? BigInt(cell) : cell));
    });
  const written = (values) =>
    scratch((space) => {
      const cells = space.putColumns([columnOfValues(kind, values)]);
      return Buffer.from(space.peek(space.run.writePage(cells, 0, values.length, code, width, true)));
    });

  test(`${encoding}: each reads what the other writes, and we read any rows of it`, () => {
    const check = (values, step) => {
      const page = written(values);
      const present = values.filter((value) => value !== null);
      const found = type === 'integer' ? new BigInt64Array(present.length) : [];
      decode({ view: new DataView(page.buffer, page.byteOffset, page.length), offset: 0 }, present.length, found);
      assert.deepEqual([...found], present);
      assert.deepEqual(read(page, values), values);
      const wanted = Int32Array.from(values.keys()).filter((row) => row % step === 0 && row < 300);
      if (present.length === 0) return;
      assert.deepEqual(
        read(page, values, wanted),
        Array.from(wanted, (row) => values[row]),
      );
      // Its differences do not wrap around, so they must fit.
      if (present.some((value) => value >= 2n ** 61n || value < -(2n ** 61n))) return;
      const writer = new TheirWriter();
      encode(writer, present);
      assert.deepEqual(read(Buffer.from(writer.getBytes()), values), values);
    };
    fc.assert(fc.property(arbitrary, fc.integer({ min: 1, max: 90 }), check), { seed: 1, numRuns: 300 });
  });

  test(`${encoding}: a damaged page gives values or a RangeError`, () => {
    const [values] = fc.sample(arbitrary, { seed: 3, numRuns: 9 }).sort((a, b) => b.length - a.length);
    let refused = 0;
    for (const page of mutations(written(values), 2000)) {
      try {
        assert.equal(read(page, values).length, values.length);
      } catch (error) {
        assert.ok(error instanceof RangeError, error.stack);
        refused++;
      }
    }
    assert.ok(refused > 0);
  });
}
