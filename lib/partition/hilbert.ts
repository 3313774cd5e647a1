import { hilbertPositions } from '../geometry/hilbert.js';
import type { CurveCuts, Partitioner, Sample } from './partitioner.js';
import { evenly, frameOf, quantiles } from './sample.js';

/** Ranges of the curve with equal shares of the rows. */
function cut(sample: Sample, cells: number): CurveCuts {
  const frame = frameOf(sample);
  const positions = hilbertPositions(frame, sample.x, sample.y);
  return { axis: 'hilbert', frame, at: quantiles(positions, evenly(cells)) };
}

export const hilbert: Partitioner = { name: 'hilbert', replicates: false, cut };
