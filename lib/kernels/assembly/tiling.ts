// Finds the cell of each row in a tree of cuts. partition/tiling.ts has the layout of the tree.
import { centreOf } from './boxes';
import { Address, allocate, intAt, setInt } from './memory';
import { hilbert, scaleOf } from './sort';

/** For each box, the cell that holds its centre, or `nowhere` if it is NaN. With a `frame`, the cuts are along its curve. */
export function findHomes(boxes: Address, count: i32, tree: Address, frame: Address, nowhere: i32): Address {
  const homes = allocate(count, 4);
  const centres = allocate(count, 16);
  const low = v128.load(frame);
  const scale = scaleOf(low, v128.load(frame, 16));
  const root = i32(load<f64>(tree));
  for (let row = 0; row < count; row++) {
    const centre = centreOf(boxes + row * 32);
    v128.store(centres + row * 16, centre);
    if (frame) store<f64>(centres + row * 16, hilbert(centre, low, scale));
    setInt(homes, row, isNaN(load<f64>(boxes + row * 32)) ? ~nowhere : root);
  }
  // All rows go down one level at a time, so that the processor works on several of their searches at once.
  for (let descending = root > 0; descending; ) {
    descending = false;
    for (let row = 0; row < count; row++) {
      if (intAt(homes, row) < 0) continue;
      const node = tree + intAt(homes, row) * 8;
      const value = load<f64>(centres + row * 16 + i32(load<f64>(node)) * 8);
      const cuts = i32(load<f64>(node, 8));
      let part = 0;
      // Arithmetic in place of a branch: rows come in no order, so it would be mispredicted half the time.
      for (let span = cuts; span > 0; span >>= 1) {
        part += (span - (span >> 1)) & -i32(load<f64>(node + (part + (span >> 1)) * 8, 16) <= value);
      }
      const next = i32(load<f64>(node + (cuts + part) * 8, 16));
      setInt(homes, row, next);
      if (next > 0) descending = true;
    }
  }
  for (let row = 0; row < count; row++) setInt(homes, row, ~intAt(homes, row));
  return homes;
}
