import assert from 'node:assert/strict';
import { test } from 'node:test';
import Flatbush from 'flatbush';
import { RTree } from '../../dist/lib/geometry/rtree.js';
import { seeded } from '../support/mutations.js';

test('Flatbush opens the R-trees that we pack, and finds in them what brute force finds', () => {
  const random = seeded();
  const anyBox = (side) => {
    const [x, y] = [random(1000) - 500, random(1000) / 8];
    return [x, y, x + random(side), y + random(side)];
  };
  for (const count of [1, 2, 16, 17, 257, 20000]) {
    for (const Floats of [Float32Array, Float64Array]) {
      const boxes = Array.from({ length: count }, () => anyBox(9));
      const theirs = Flatbush.from(RTree.build(Floats.from(boxes.flat())).bytes.buffer);
      for (let i = 0; i < 30; i++) {
        const [west, south, east, north] = anyBox(300);
        assert.deepEqual(
          theirs.search(west, south, east, north).sort((a, b) => a - b),
          boxes.flatMap((box, row) =>
            box[0] <= east && box[1] <= north && box[2] >= west && box[3] >= south ? [row] : [],
          ),
        );
      }
    }
  }
});
