// A column's numbers as one list, for loops that would otherwise ask each cell for its type.
import { newDoubles } from '../base/memory.js';
import { type Column, NULL } from './column.js';
import { smallDigits } from './decimal.js';

/** Each fills the list, and returns whether a double holds all the values with room to add two of them. */
type Fill = (column: Column, values: Float64Array) => boolean;

const fillDoubles: Fill = ({ view, starts, sizes }, values) => {
  for (let row = 0; row < values.length; row++)
    values[row] = sizes[row] === NULL ? 0 : view.getFloat64(starts[row], true);
  return true;
};

const fillIntegers: Fill = ({ view, starts, sizes }, values) => {
  for (let row = 0; row < values.length; row++) {
    const at = starts[row];
    values[row] = sizes[row] === NULL ? 0 : view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
    if (Math.abs(values[row]) >= 2 ** 52) return false;
  }
  return true;
};

const fillDigits: Fill = ({ bytes, starts, sizes }, values) => {
  for (let row = 0; row < values.length; row++) {
    values[row] = smallDigits(bytes, starts[row], sizes[row]);
    if (!(Math.abs(values[row]) < 2 ** 52)) return false;
  }
  return true;
};

const FILLS: Partial<Record<Column['kind']['type'], Fill>> = {
  double: fillDoubles,
  integer: fillIntegers,
  timestamp: fillIntegers,
  decimal: fillDigits,
};

/** Doubles, integers, a timestamp's ticks or a decimal's digits, with 0 for null. Undefined for other types, or if any is too large. */
export function numbersIn(column: Column): Float64Array | undefined {
  const fill = FILLS[column.kind.type];
  if (!fill) return undefined;
  const values = newDoubles(column.length);
  return fill(column, values) ? values : undefined;
}
