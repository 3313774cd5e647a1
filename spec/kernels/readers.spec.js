// Kernels load whole vectors, and so see bytes past the end of their input: those of other rows, or of earlier work. Here
// each damaged input is read among several kinds of such bytes, and must give the same result or refusal every time.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import snappy from 'snappy';
import { ByteWriter, viewOf } from '../../dist/lib/base/bytes.js';
import { BadValue } from '../../dist/lib/base/errors.js';
import { SNAPPY, SNAPPY_FOR_WKB } from '../../dist/lib/dataset/compression.js';
import { ENCODINGS, readPage, valuesOf } from '../../dist/lib/dataset/page.js';
import { decodeDictionary } from '../../dist/lib/formats/parquet/encodings.js';
import { Records, tokenize } from '../../dist/lib/formats/text/tokenizer.js';
import { arePlain, areWalkable } from '../../dist/lib/geometry/wkb.js';
import { parseWkb } from '../../dist/lib/geometry/wkb-parser.js';
import { parseWkt, parseWkts } from '../../dist/lib/geometry/wkt-parser.js';
import { scratch, UNREAD } from '../../dist/lib/kernels/workspace.js';
import { columnOfValues } from '../../dist/lib/table/values.js';
import { compressed, expanded } from '../support/codecs.js';
import { mutations, seeded } from '../support/mutations.js';

const SURROUNDINGS = ['\0', '\xff', '7', '"', ')\n,', '.5e1 '];
const seed = Number(process.env.SEED ?? 1);

/** What `read` gives, or its refusal. A trap is neither. */
function outcomeOf(read) {
  const [first, ...others] = SURROUNDINGS.map((filler) => {
    scratch((space) => space.peek(space.allocate(2 ** 16), 2 ** 16).fill(filler, 'latin1'));
    try {
      return { value: read(filler) };
    } catch (error) {
      assert.ok(error instanceof RangeError || error instanceof BadValue, error.stack);
      return { refusal: error.message };
    }
  });
  for (const other of others) assert.deepEqual(other, first);
  return first;
}

/** Reads damaged copies, of which some must be refused and some not. */
function fuzz(original, count, read) {
  const refused = [...mutations(original, count)].filter((bytes) => outcomeOf((filler) => read(bytes, filler)).refusal);
  assert.ok(refused.length > 0 && refused.length < count, `${refused.length} of ${count} were refused`);
}

const cellsOf = ({ bytes, starts, sizes }) =>
  Array.from(sizes, (size, row) => (size < 0 ? size : bytes.toString('hex', starts[row], starts[row] + size)));

/** Some text as the middle cell of three, with nothing between them. */
function between(space, text, filler) {
  const bytes = Buffer.alloc(64 + text.length, filler, 'latin1');
  bytes.set(text, 32);
  return space.putColumns([
    { bytes, starts: Int32Array.of(0, 32, 32 + text.length), sizes: Int32Array.of(32, text.length, 32) },
  ]);
}

test('Snappy: each reads what the other writes', () => {
  const stretch = fc.tuple(
    fc.uint8Array({ minLength: 1, maxLength: 90, size: 'max' }),
    fc.constantFrom(1, 2, 3, 70, 3000),
  );
  const check = (stretches) => {
    const bytes = Buffer.concat(stretches.map(([part, times]) => Buffer.alloc(part.length * times, part)));
    assert.deepEqual(snappy.uncompressSync(compressed(SNAPPY, bytes)), bytes);
    assert.deepEqual(snappy.uncompressSync(compressed(SNAPPY_FOR_WKB, bytes)), bytes);
    assert.deepEqual(snappy.uncompressSync(compressed(SNAPPY, bytes, 'store')), bytes);
    assert.deepEqual(expanded(SNAPPY, snappy.compressSync(bytes)), bytes);
  };
  fc.assert(fc.property(fc.array(stretch, { minLength: 1 }), check), { seed, numRuns: 300 });
});

test('Snappy: damaged bytes expand as the reference has them, or both refuse', () => {
  const random = seeded();
  const text = Array.from({ length: 200 }, () => ['north ', 'east ', 'aaaaaaaaa', `${random(1e9)}`][random(4)]).join(
    '',
  );
  for (const bytes of mutations(snappy.compressSync(text), 2000)) {
    const { value } = outcomeOf(() => expanded(SNAPPY, bytes));
    if (value) assert.deepEqual(value, snappy.uncompressSync(bytes));
    else assert.throws(() => snappy.uncompressSync(bytes));
  }
});

const PAGES = {
  integer: (i) => i * i - 500,
  double: (i) => i / 7,
  boolean: (i) => i % 3 === 0,
  text: (i) => `row ${i}`.repeat(i % 4),
  geometry: (i) => ({ type: 'Point', coordinates: [i, -i] }),
};

for (const [type, make] of Object.entries(PAGES)) {
  test(`damaged pages of ${type}, whole and in part`, () => {
    const values = Array.from({ length: 150 }, (_, i) => (i % 11 === 5 ? null : make(i)));
    for (const form of ['plain', 'snappy']) {
      const stored = valuesOf({ name: 'a', type }, form);
      const page = scratch((space) => {
        const cells = space.putColumns([columnOfValues(stored.kind, values)]);
        return Buffer.from(
          space.peek(space.run.writePage(cells, 0, 150, ENCODINGS[stored.encoding], stored.width, false)),
        );
      });
      for (const some of [undefined, Int32Array.of(3, 5, 70, 149)]) {
        fuzz(page, 250, (bytes) => cellsOf(readPage(snappy.compressSync(bytes), SNAPPY, 150, stored, false, some)));
      }
    }
  });
}

test('damaged runs of levels and dictionary keys', () => {
  // Sixteen values of five bits, one that is repeated 300 times, and eight more.
  const runs = Buffer.from('05 0123456789abcdef0123 d80411 03 fedcba9876'.replaceAll(' ', ''), 'hex');
  fuzz(runs, 1000, (bytes) =>
    scratch((space) => space.ints(space.run.readRuns(space.put(bytes), bytes.length, 5, 324), 324)),
  );
});

test('a dictionary that has fewer values than its header says is refused', () => {
  const read = (type, num_values) => {
    const header = { uncompressed_page_size: 24, dictionary_page_header: { num_values } };
    return outcomeOf(() => decodeDictionary(header, Buffer.alloc(24), { type }, 'UNCOMPRESSED').length);
  };
  for (const [type, fitting] of Object.entries({ INT32: 6, DOUBLE: 3, INT96: 2, BYTE_ARRAY: 6 })) {
    assert.deepEqual(read(type, fitting), { value: fitting });
    assert.deepEqual(read(type, fitting + 1), { refusal: 'a value runs past the end of its page' });
  }
});

test('a column reaches the kernels whole, wherever its cells lie and whatever follows its lists', () => {
  const bytes = Buffer.from(Array.from({ length: 30_000 }, (_, i) => i % 251));
  const cell = fc.tuple(fc.nat(29_000), fc.constantFrom(-1, 0, 1, 21, 900));
  const check = (cells) => {
    const [starts, sizes] = [0, 1].map((i) => Int32Array.from(cells, (it) => it[i]));
    const { value } = outcomeOf(() =>
      scratch((space) => {
        const table = space.putColumns([{ bytes, starts, sizes }]);
        const [base, , , total] = space.ints(table, 4);
        const put = space.cells(table, cells.length, space.now.bytes);
        return [total, cellsOf({ ...put, starts: put.starts.map((start) => start + base) })];
      }),
    );
    assert.deepEqual(value, [
      sizes.reduce((sum, size) => sum + Math.max(0, size), 0),
      cellsOf({ bytes, starts, sizes }),
    ]);
  };
  fc.assert(fc.property(fc.array(cell, { maxLength: 40, size: 'max' }), check), { seed, numRuns: 200 });
});

test('damaged WKT, alone and between other cells', () => {
  const shapes = [
    'POINT(12.5 -0.25)',
    'SRID=4326;POINT ZM (1 2 3 4)',
    'MULTIPOLYGON (((0 0, 4.000000000000001 0, 4 4e0, 0 0)), EMPTY)',
    'GEOMETRYCOLLECTION(MULTIPOINT(1 1,(2 2)),COMPOUNDCURVE((0 0,1 1),(1 1,2 0)))',
  ];
  for (const wkt of shapes) {
    fuzz(Buffer.from(wkt), 500, (text, filler) => {
      const [, cell] = scratch((space) =>
        cellsOf(space.cells(parseWkts(space, between(space, text, filler), 3, 4326), 3)),
      );
      const out = new ByteWriter();
      let srid = -1;
      try {
        srid = parseWkt(text, 0, text.length, out);
      } finally {
        if (cell !== UNREAD)
          assert.ok(cell === out.written().toString('hex') && (srid === 0 || srid === 4326), `${text}`);
      }
      return cell;
    });
  }
});

function numberOf(text, doubles, filler = ' ') {
  return scratch((space) => {
    const { bytes, sizes } = space.cells(space.run.parseNumbers(between(space, text, filler), 3, doubles, false), 3);
    if (sizes[1] === UNREAD) throw new RangeError('unread');
    return doubles ? bytes.readDoubleLE(8) : bytes.readBigInt64LE(8);
  });
}

test('numbers are rounded as Number() rounds them, even halfway between two doubles', () => {
  const random = seeded();
  const digits = (count) => Array.from({ length: count }, () => random(10)).join('');
  const spellings = [
    () => `${digits(1 + random(10))}.${digits(random(12))}`,
    () => `-${digits(1 + random(20))}e${random(70) - 35}`,
    () => String((random(2 ** 30) * 2 ** 23 + random(2 ** 23)) / 2 ** (35 + random(25))),
    // From 2^52 on, doubles are whole numbers, and from 2^51 on they are halves.
    () => `${2 ** 52 + random(2 ** 30)}.${['5', '499', '501'][random(3)]}`,
    () => `${2 ** 51 + random(2 ** 30)}.${['25', '75', '251', '749'][random(4)]}`,
  ];
  for (let i = 0; i < 40000; i++) {
    const text = spellings[i % spellings.length]();
    assert.equal(numberOf(Buffer.from(text), true), Number(text), text);
  }
});

test('a damaged number is read as JavaScript reads it, or left unread', () => {
  for (const number of ['-12.5', '123456789012345', '9223372036854775807', '0.30000000000000004', '1.5e-7']) {
    fuzz(Buffer.from(number), 400, (text, filler) => {
      const integer = /^-?\d+$/.test(text) && outcomeOf(() => numberOf(text, false, filler)).value;
      if (typeof integer === 'bigint') assert.equal(integer, BigInt(text.toString()));
      else assert.throws(() => numberOf(text, false, filler), /unread/);
      assert.equal(numberOf(text, true, filler), Number(text), `${text}`);
    });
  }
});

test('the cells of damaged CSV lie within their own records, which cover the text', () => {
  const csv = Buffer.from(
    '1,"a ""b""\r\nc",POINT(1 2)\r\n2,,"x,y"\n3, "a rather longer cell than sixteen bytes" ,5" nail\n4,"",z',
  );
  for (const [i, text] of [...mutations(csv, 3000)].entries()) {
    const syntax = { delimiter: 0x2c, newline: 0x0a, quoting: i % 5 > 0, padded: i % 3 === 0 };
    const cut = (tokenizer) => {
      const records = new Records(tokenizer, 0, Infinity, 3, 64);
      assert.equal(records.start(records.count), tokenizer.bytes.length);
      return Array.from({ length: records.count * 3 }, (_, n) => {
        const [row, slot] = [Math.floor(n / 3), records.slot(Math.floor(n / 3), n % 3)];
        const [start, size] = [records.starts[slot], records.sizes[slot]];
        assert.ok(size === -1 || (size > 0 && start >= records.start(row) && start + size < records.start(row + 1)));
        return [start, size, records.width(row)];
      });
    };
    assert.ok(outcomeOf(() => tokenize(text, true, syntax, cut)).value);
  }
});

test('WKB that passes for plain is what the parser makes of it, and can be walked', () => {
  const shapes = [
    'POINT Z (1 2 3)',
    'MULTIPOLYGON (((0 0, 4 0, 4 4, 0 0)), ((5 5, 6 5, 6 6, 5 5)))',
    'GEOMETRYCOLLECTION(MULTIPOINT(1 1,2 2),LINESTRING(0 0,1 1))',
  ];
  for (const wkt of shapes) {
    fuzz(columnOfValues({ type: 'geometry' }, [wkt]).cell(0), 600, (wkb, filler) =>
      scratch((space) => {
        const cell = space.putColumns([{ bytes: wkb, starts: Int32Array.of(0), sizes: Int32Array.of(wkb.length) }]);
        if (areWalkable(space, cell, 1)) assert.doesNotThrow(() => space.run.boxesOf(cell, 1));
        if (!arePlain(space, cell, 1)) throw new RangeError('not plain');
        const out = new ByteWriter();
        assert.doesNotThrow(() => parseWkb(viewOf(wkb), 0, wkb.length, out));
        assert.deepEqual(out.written(), wkb, filler);
      }),
    );
  }
});

test('a damaged leaf of SQLite gives cells from its own bytes, or is left to SQLite', () => {
  // Two rows of an integer, a real, a text and a GeoPackage's point, the second all nulls but the text.
  const point = `4750000100000000 0101000000${'00'.repeat(16)}`;
  const cells = [`2e 07 0502071146 fffe 3ff8000000000000 6869 ${point}`, '06 8100 0500000f00 78'];
  const [first, second] = cells.map((hex) => Buffer.from(hex.replaceAll(' ', ''), 'hex'));
  const leaf = Buffer.alloc(96);
  const starts = [96 - first.length, 96 - first.length - second.length];
  leaf.set([13, 0, 0, 0, 2, 0, 0, 0, 0, starts[0], 0, starts[1]]);
  for (const [i, cell] of [first, second].entries()) leaf.set(cell, starts[i]);
  const read = (bytes) =>
    scratch((space) => {
      const { run } = space;
      const leaves = bytes.length === 96 && run.findLeafRows(space.put(bytes), 96, 96, 4, 0, 1e6);
      const rows = space.result();
      const columns = leaves && [
        ...[-1, 0, 1].map((position) => run.leafNumbers(leaves, position, position === 1)),
        ...[2, 3].map((position) => run.leafBytes(leaves, position, position === 3)),
      ];
      if (!columns || columns.includes(0)) throw new RangeError('left to SQLite');
      return columns.map((column) => cellsOf(space.cells(column, rows)));
    });
  assert.deepEqual(read(leaf), [
    ['0700000000000000', '8000000000000000'],
    ['feffffffffffffff', -1],
    ['000000000000f83f', -1],
    ['6869', '78'],
    [point.split(' ')[1], -1],
  ]);
  fuzz(leaf, 3000, read);
});
