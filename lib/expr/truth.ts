// SQL's three truth values, and the functions that combine them. A column of truths has no bytes of its own: each cell
// starts at one of two constant bytes.
import { IntList, sequence } from '../base/integers.js';
import { newInts } from '../base/memory.js';
import { BOOLEAN_CELLS, Column, joined, NULL, newCellIndex, nullColumn, sizesUnlessNull } from '../table/column.js';
import { BOOLEAN, type Kind } from '../table/schema.js';
import {
  type Call,
  type Definition,
  EITHER,
  type Expr,
  MAY_BE_FALSE,
  MAY_BE_TRUE,
  type Scope,
  type Summary,
} from './expr.js';

function fillTruths(test: (row: number) => boolean | null, starts: Int32Array, sizes: Int32Array): void {
  for (let row = 0; row < starts.length; row++) {
    const truth = test(row);
    starts[row] = truth ? 1 : 0;
    sizes[row] = truth === null ? NULL : 1;
  }
}

/** `test` gives null for unknown. */
export function truths(rows: number, test: (row: number) => boolean | null): Column {
  const { starts, sizes } = newCellIndex(rows);
  fillTruths(test, starts, sizes);
  return new Column(BOOLEAN, BOOLEAN_CELLS, starts, sizes);
}

/** From a 1 or a 0 for each row. It is unknown where a value that was tested is null. */
export function truthsOf(marks: Int32Array, tested: Column[]): Column {
  return new Column(BOOLEAN, BOOLEAN_CELLS, marks, sizesUnlessNull(1, marks.length, tested));
}

function markFalse({ bytes, starts }: Column, marks: Int32Array): Int32Array {
  for (let row = 0; row < marks.length; row++) marks[row] = +(bytes[starts[row]] === 0);
  return marks;
}

function listRows({ bytes, starts, sizes }: Column, wanted: number, rows: Int32Array): number {
  let count = 0;
  for (let row = 0; row < starts.length; row++) {
    rows[count] = row;
    count += +(+(sizes[row] !== NULL && bytes[starts[row]] !== 0) === wanted);
  }
  return count;
}

/** The rows that are true, or else the others. */
export function rowsWhere(truth: Column, wanted = true): Int32Array {
  const rows = newInts(truth.length);
  return rows.subarray(0, listRows(truth, +wanted, rows));
}

export function isTrue({ bytes, starts, sizes }: Column, row: number): boolean {
  return sizes[row] !== NULL && bytes[starts[row]] !== 0;
}

/** The statistics of an argument that is a column, with the number of rows that they are of. */
export function statisticsOf(
  expr: Expr,
  { rows, statistics }: Summary,
): [min: string | null, max: string | null, nulls: number, rows: number] | undefined {
  const found = expr.op === 'column' && rows !== undefined ? statistics?.(expr.name) : undefined;
  return found && [...found, rows as number];
}

/** AND is decided by a false term, and OR by a true one. A term is evaluated only for the rows that are still open. */
function connective(decisive: boolean): Definition {
  const [some, all] = decisive ? [MAY_BE_TRUE, MAY_BE_FALSE] : [MAY_BE_FALSE, MAY_BE_TRUE];
  return {
    about: `Whether ${decisive ? 'any' : 'each'} of the conditions is true.`,
    run({ args }, { batch, evaluate }) {
      const result = truths(batch.length, () => !decisive);
      const still = new IntList(batch.length);
      let open: Int32Array | undefined;
      for (const arg of args) {
        const term = evaluate(arg, open);
        for (let i = 0; i < term.length; i++) {
          const row = open ? open[i] : i;
          if (term.sizes[i] === NULL) result.sizes[row] = NULL;
          else if (isTrue(term, i) === decisive) {
            result.sizes[row] = 1;
            result.starts[row] = +decisive;
            continue;
          }
          still.push(row);
        }
        if (still.length === 0) break;
        open = still.length < batch.length ? still.drain() : undefined;
        still.length = 0;
      }
      return result;
    },
    outcomes: ({ args }, _, of) => args.map(of).reduce((a, b) => ((a | b) & some) | (a & b & all), all),
    print: (args) => `(${args.join(decisive ? ' OR ' : ' AND ')})`,
  };
}

function nullTest(wanted: boolean): Definition {
  return {
    about: `Whether the value is ${wanted ? '' : 'not '}null.`,
    run({ args }, { batch, evaluate }) {
      const { sizes } = evaluate(args[0]);
      return truths(batch.length, (row) => (sizes[row] === NULL) === wanted);
    },
    outcomes({ args }, summary) {
      const found = statisticsOf(args[0], summary);
      if (!found) return EITHER;
      const [some, others] = [found[2] > 0, found[2] < found[3]];
      return ((wanted ? some : others) ? MAY_BE_TRUE : 0) | ((wanted ? others : some) ? MAY_BE_FALSE : 0);
    },
    print: ([value]) => `${value} IS ${wanted ? '' : 'NOT '}NULL`,
  };
}

function numberRows(rows: Int32Array, first: number, places: Int32Array): void {
  for (let i = 0; i < rows.length; i++) places[rows[i]] = first + i;
}

/** Puts a column together from parts, each of which has the cells of some rows, in order. Rows that none has are null. */
export function assemble(kind: Kind, length: number, parts: [rows: Int32Array, cells: Column][]): Column {
  if (parts.length === 0) return nullColumn(kind, length);
  const [lastRows, lastCells] = parts[parts.length - 1];
  if (lastRows.length === length) return lastCells.as(kind);
  const places = newInts(length).fill(-1);
  let first = 0;
  for (const [rows] of parts) {
    numberRows(rows, first, places);
    first += rows.length;
  }
  return joined(parts.map(([, cells]) => cells))
    .take(places)
    .as(kind);
}

function coalesce({ kind, args }: Call, { batch, evaluate }: Scope): Column {
  const parts: [Int32Array, Column][] = [];
  let open = sequence(0, batch.length);
  for (const arg of args) {
    const cells = evaluate(arg, open);
    parts.push([open, cells]);
    open = open.filter((_, i) => cells.sizes[i] === NULL);
    if (open.length === 0) break;
  }
  return assemble(kind, batch.length, parts);
}

export const LOGIC: Record<string, Definition> = {
  and: connective(false),
  or: connective(true),
  not: {
    about: 'Whether the condition is false.',
    run({ args }, { batch, evaluate }) {
      const term = evaluate(args[0]);
      return truthsOf(markFalse(term, newInts(batch.length)), [term]);
    },
    outcomes({ args }, _, of) {
      const term = of(args[0]);
      return (term & MAY_BE_TRUE ? MAY_BE_FALSE : 0) | (term & MAY_BE_FALSE ? MAY_BE_TRUE : 0);
    },
    print: ([term]) => `NOT ${term}`,
  },
  is_null: nullTest(true),
  is_not_null: nullTest(false),
  coalesce: { about: 'The first argument that is not null.', run: coalesce },
};
