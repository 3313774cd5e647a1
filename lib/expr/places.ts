// Functions of where a geometry lies: distances from a point, and the square bins and geohashes that hold it.

import { ByteWriter } from '../base/bytes.js';
import { once } from '../base/memory.js';
import { geohashAt, geohashBox, squareIndex, squareSide } from '../geometry/bins.js';
import { type Box, middle } from '../geometry/box.js';
import { type MetricSpec, metricOf } from '../geometry/metric.js';
import { Shape } from '../geometry/shape.js';
import { writeRectangle } from '../geometry/wkb.js';
import { type Column, numberAt, numberColumn } from '../table/column.js';
import { type Kind, TEXT } from '../table/schema.js';
import { columnOfValues } from '../table/values.js';
import type { Call, Definition } from './expr.js';

const measurerOf = once(({ settings }: Call<{ point: Box; metric: MetricSpec }>) => ({
  metric: metricOf(settings.metric),
  target: Shape.ofBox(settings.point),
}));

const distanceFrom: Definition<{ point: Box; metric: MetricSpec; within?: number }> = {
  about: 'The distance from a point; null for an empty geometry, or one that is not within the limit.',
  run(call, { evaluate }) {
    const geometries = evaluate(call.args[0]);
    const { metric, target } = measurerOf(call);
    const { within = Infinity } = call.settings;
    const distances = new Float64Array(geometries.length).map((_, row) => {
      const distance = Number.isNaN(geometries.boxes[row * 4])
        ? Number.NaN
        : metric.between(target, geometries.shape(row), within);
      return distance <= within ? distance : Number.NaN;
    });
    return numberColumn('double', distances);
  },
};

/** Along one axis. NaN for a null or empty geometry. */
const centreOf = ({ boxes }: Column, row: number, axis: number): number =>
  middle(boxes[row * 4 + axis], boxes[row * 4 + axis + 2]);

function eachRow(kind: Kind, rows: number, valueAt: (row: number) => unknown): Column {
  return columnOfValues(
    { ...kind, name: '' },
    Array.from({ length: rows }, (_, row) => valueAt(row)),
  );
}

function rectangleOf(box: Box): Uint8Array {
  const out = new ByteWriter(96);
  writeRectangle(out, ...box);
  return out.written();
}

const binIndex: Definition<{ size: number; axis: number }> = {
  about: 'Along one axis, the number of the square that holds the centre of the MBR.',
  run({ args, settings: { size, axis } }, { evaluate }) {
    const geometries = evaluate(args[0]);
    return numberColumn(
      'double',
      new Float64Array(geometries.length).map((_, row) => squareIndex(centreOf(geometries, row, axis), size)),
    );
  },
};

const binName: Definition = {
  about: 'The name of the square that has these two numbers.',
  run({ args }, { evaluate }) {
    const [i, j] = args.map((arg) => evaluate(arg));
    return eachRow(TEXT, i.length, (row) => `${numberAt(i, row)}:${numberAt(j, row)}`);
  },
};

const binBox: Definition<number> = {
  about: 'That square as a polygon.',
  run({ kind, args, settings: size }, { evaluate }) {
    const [i, j] = args.map((arg) => evaluate(arg));
    const side = (index: Column, row: number, step: number): number => squareSide(numberAt(index, row) + step, size);
    return eachRow(kind, i.length, (row) =>
      rectangleOf([side(i, row, 0), side(j, row, 0), side(i, row, 1), side(j, row, 1)]),
    );
  },
};

const geohash: Definition<number> = {
  about: 'The geohash, of some length, that holds the centre of the MBR.',
  run({ args, settings: length }, { evaluate }) {
    const geometries = evaluate(args[0]);
    return eachRow(TEXT, geometries.length, (row) => {
      const x = centreOf(geometries, row, 0);
      return Number.isNaN(x) ? null : geohashAt(x, centreOf(geometries, row, 1), length);
    });
  },
};

/** A float's bits, and room to see them. */
const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** Spreads 13 bits over 26, with a 0 above each. */
function spread(bits: number): number {
  let word = (bits | (bits << 8)) & 0x00ff00ff;
  word = (word | (word << 4)) & 0x0f0f0f0f;
  word = (word | (word << 2)) & 0x33333333;
  return (word | (word << 1)) & 0x55555555;
}

/** The first 26 bits of a float, spread over 52. Numbers that are near each other share most of them. */
function spreadFloat(value: number): number {
  float[0] = value;
  return spread(floatBits[0] >>> 19) * 2 ** 26 + spread((floatBits[0] >>> 6) & 0x1fff);
}

const curvePlace: Definition = {
  about: 'Where the centre of the MBR lies on a Z-order curve over all the floats, so that no extent need be known.',
  run({ args }, { evaluate }) {
    const geometries = evaluate(args[0]);
    const placeOf = (_: number, row: number): number =>
      spreadFloat(centreOf(geometries, row, 0)) * 2 + spreadFloat(centreOf(geometries, row, 1));
    return numberColumn('integer', new Float64Array(geometries.length).map(placeOf));
  },
};

export const PLACES: Record<string, Definition> = {
  distance_from: distanceFrom,
  curve_place: curvePlace,
  bin_index: binIndex,
  bin_name: binName,
  bin_box: binBox,
  geohash,
  geohash_box: {
    about: 'The cell of a geohash, as a polygon.',
    run({ kind, args }, { evaluate }) {
      const names = evaluate(args[0]);
      return eachRow(kind, names.length, (row) => rectangleOf(geohashBox(names.text(row) as string)));
    },
  },
};
