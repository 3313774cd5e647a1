// The least and the greatest cell of a column.
import { Address, byteAt, Cells, NULL, report, sharedLength } from './memory';

// How cells are ordered.
const BY_BYTES = 0;
const AS_INT32 = 1;
const AS_INT64 = 2;
const AS_DOUBLE = 3;

/** A number that orders cells as their values do. For bytes it stands for the first seven only. */
function rankOf(start: Address, size: i32, order: i32): i64 {
  if (order === AS_INT64) return load<i64>(start);
  if (order === AS_INT32) return load<i32>(start);
  if (order === BY_BYTES) return size > 0 ? (bswap(load<u64>(start)) >> 8) & (i64(-1) << max(0, 56 - size * 8)) : 0;
  // Adding 0 makes -0 equal to 0. The bits of a negative double descend, so all but the sign are flipped.
  const bits = reinterpret<i64>(load<f64>(start) + 0);
  return bits ^ ((bits >> 63) >>> 1);
}

function compareBytes(cells: Cells, a: i32, b: i32): i32 {
  const most = min(cells.size(a), cells.size(b));
  const shared = sharedLength(cells.start(a), cells.start(b), most);
  return shared < most
    ? byteAt(cells.start(a) + shared) - byteAt(cells.start(b) + shared)
    : cells.size(a) - cells.size(b);
}

/** Reports the rows of the two, or -1 if there are none, and then how many cells are NaN, which are neither. */
export function findExtremes(cells: Cells, rows: i32, order: i32): void {
  let least = -1;
  let greatest = -1;
  let low: i64 = 0;
  let high: i64 = 0;
  let nans = 0;
  for (let row = 0; row < rows; row++) {
    const size = cells.size(row);
    if (size === NULL) continue;
    if (order === AS_DOUBLE && isNaN(load<f64>(cells.start(row)))) {
      nans++;
      continue;
    }
    const rank = rankOf(cells.start(row), size, order);
    if (least < 0 || rank < low || (rank === low && order === BY_BYTES && compareBytes(cells, row, least) < 0)) {
      least = row;
      low = rank;
    }
    if (
      greatest < 0 ||
      rank > high ||
      (rank === high && order === BY_BYTES && compareBytes(cells, row, greatest) > 0)
    ) {
      greatest = row;
      high = rank;
    }
  }
  report(0, least);
  report(1, greatest);
  report(2, nans);
}

export function countNulls(cells: Cells, rows: i32): i32 {
  let nulls = 0;
  for (let row = 0; row < rows; row++) nulls += i32(cells.size(row) === NULL);
  return nulls;
}
