// The four operations on two columns of doubles, and sums and differences of 64-bit integers.
import { allocate, Cells, NULL } from './memory';

// As expr/library/numbers.ts has them.
const PLUS = 0;
const MINUS = 1;
const TIMES = 2;

function ofDoubles(operator: i32, a: f64, b: f64): f64 {
  return operator === PLUS ? a + b : operator === MINUS ? a - b : operator === TIMES ? a * b : a / b;
}

/** The results, which are null where an operand is. Returns 0 if one overflows or is not finite. */
export function calculate(operands: Cells, rows: i32, operator: i32, areDoubles: bool): Cells {
  const results = Cells.of(rows);
  results.bytes = allocate(rows, 8);
  results.total = rows * 8;
  for (let row = 0; row < rows; row++) {
    const isNull = (operands.size(row) | operands.next(1).size(row)) === NULL;
    results.set(row, row * 8, isNull ? NULL : 8);
    if (isNull) continue;
    const first = operands.start(row);
    const second = operands.next(1).start(row);
    if (areDoubles) {
      const result = ofDoubles(operator, load<f64>(first), load<f64>(second));
      if (!isFinite(result)) return changetype<Cells>(0);
      store<f64>(results.bytes + row * 8, result);
      continue;
    }
    const a = load<i64>(first);
    const b = load<i64>(second);
    const result = operator === PLUS ? a + b : a - b;
    // It has overflowed if its sign is that of neither term.
    if (((a ^ result) & ((operator === PLUS ? b : ~b) ^ result)) < 0) return changetype<Cells>(0);
    store<i64>(results.bytes + row * 8, result);
  }
  return results;
}
