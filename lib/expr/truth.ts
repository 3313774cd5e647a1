// SQL's three truth values, and the functions that combine them. A column of truths has no bytes of its own: each cell
// starts at one of two constant bytes.
import { IntList } from '../base/integers.js';
import { BOOLEAN_CELLS, Column, ColumnBuilder, NULL, newCellIndex } from '../table/column.js';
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

/** `test` gives null for unknown. */
export function truths(rows: number, test: (row: number) => boolean | null): Column {
  const { starts, sizes } = newCellIndex(rows);
  for (let row = 0; row < rows; row++) {
    const truth = test(row);
    starts[row] = truth ? 1 : 0;
    sizes[row] = truth === null ? NULL : 1;
  }
  return new Column(BOOLEAN, BOOLEAN_CELLS, starts, sizes);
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

/** Puts a column together from parts, each of which has the cells of some rows. Rows that none has are null. */
export function assemble(kind: Kind, length: number, parts: [rows: Int32Array, cells: Column][]): Column {
  const [owners, places] = [new Int32Array(length).fill(-1), new Int32Array(length)];
  for (const [part, [rows]] of parts.entries()) {
    for (let i = 0; i < rows.length; i++) [owners[rows[i]], places[rows[i]]] = [part, i];
  }
  const builder = new ColumnBuilder(kind, length);
  for (let row = 0; row < length; row++) builder.copy(parts[owners[row]]?.[1], places[row]);
  return builder.finish();
}

function coalesce({ kind, args }: Call, { batch, evaluate }: Scope): Column {
  const parts: [Int32Array, Column][] = [];
  let open = new Int32Array(batch.length).map((_, row) => row);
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
      return truths(batch.length, (row) => (term.sizes[row] === NULL ? null : !isTrue(term, row)));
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
