// The Hilbert curve, which is in kernels/assembly/sort.ts.
import { scratch } from '../kernels/workspace.js';
import type { Box } from './box.js';

/**
 * The position of each point, from 0 to 2^32 - 1, on the curve that is laid over the square that starts at the frame's
 * minimum corner. Points outside count as on its edge.
 */
export function hilbertPositions(frame: Box, xs: Float64Array, ys: Float64Array): Float64Array {
  const points = new Float64Array(xs.length * 2);
  for (let i = 0; i < xs.length; i++) {
    points[i * 2] = xs[i];
    points[i * 2 + 1] = ys[i];
  }
  return scratch((space) => {
    const keys = space.run.hilbertKeys(space.put(points), xs.length, space.put(Float64Array.from(frame)));
    return new Float64Array(new Uint32Array(space.now.bytes.buffer, keys, xs.length));
  });
}

/** The indices of the boxes, in the order of their centres along a Hilbert curve. */
export function hilbertOrder(boxes: Float64Array): Int32Array {
  const count = boxes.length / 4;
  return scratch((space) => {
    const centres = space.run.centresOf(space.put(boxes), count);
    return space.ints(space.run.hilbertOrder(centres, count), count);
  });
}
