// Comparing values of any type, and choosing among them.
import { sequence, takeInts } from '../../base/integers.js';
import { type Column, NULL } from '../../table/column.js';
import { comparerOf } from '../../table/compare.js';
import { DAY } from '../../table/interval.js';
import { isNumeric, sameKind } from '../../table/schema.js';
import { compareAsNumbers, EQUAL, GREATER, LESS, mirrored } from '../comparisons.js';
import { type Call, call, condition, type Expr, literal, type Scope, valueOfLiteral } from '../expr.js';
import { assemble, rowsWhere, truths } from '../truth.js';
import { withLiteral } from '../where/bind.js';
import { isTime } from '../where/literals.js';
import { constant, constantOf, defined, type Entry, fn, macro, refuse, type Tools } from './entry.js';

/** To be compared, a month has 30 days. */
function inDays(value: Expr): Expr {
  const { months, ...kind } = value.kind;
  return months ? literal(kind, constantOf<number>(value, '') + months * 30 * DAY) : value;
}

/** A column and a constant are compared as `--where` does it, with no cast of the column, so that blocks can be ruled out. */
function withConstant(value: Expr, orders: number, other: Expr): Expr | undefined {
  if (value.op === 'literal' || other.op !== 'literal' || other.cell === null || value.kind.sql) return undefined;
  const both = (test: typeof isTime): boolean => test(value.kind) && test(other.kind) && other.kind.sql !== 'interval';
  const fits =
    both(isNumeric) ||
    both(isTime) ||
    both(({ type }) => type === 'text' || (type === 'boolean' && sameKind(value.kind, other.kind)));
  if (!fits || (other.kind.type === 'double' && value.kind.type !== 'double')) return undefined;
  if ((value.kind.type === 'boolean') !== (other.kind.type === 'boolean')) return undefined;
  return withLiteral(value, orders, { type: 'string', text: valueOfLiteral(other).text(0) as string });
}

function compared(given: Expr[], orders: number, tools: Tools): Expr {
  const args = given.map(inDays);
  const [left, right] = args.some(({ kind }) => kind.sql === 'unknown')
    ? args.map((arg, i) => (arg.kind.sql === 'unknown' ? tools.unify(args)[i] : arg))
    : args;
  const quick = withConstant(left, orders, right) ?? withConstant(right, mirrored(orders), left);
  if (quick) return quick;
  const alike = tools.unify(args);
  if (orders === EQUAL) return tools.apply('#equal', ...alike);
  if (orders === (LESS | GREATER)) return condition('not', [tools.apply('#equal', ...alike)]);
  return condition('compare', alike, { settings: orders });
}

const ORDERS = { '=': EQUAL, '<>': LESS | GREATER, '<': LESS, '<=': LESS | EQUAL, '>': GREATER, '>=': GREATER | EQUAL };

function equal({ args }: Call, { evaluate }: Scope): Column {
  const [a, b] = args.map((arg) => evaluate(arg));
  const compare = comparerOf(args[0].kind);
  return (
    compareAsNumbers(a, EQUAL, b) ??
    truths(a.length, (row) => (a.sizes[row] === NULL || b.sizes[row] === NULL ? null : compare(a, row, b, row) === 0))
  );
}

/** The arguments are conditions and values in turn, and last the value for the other rows. Each sees only its own rows. */
function choose({ args, kind }: Call, { batch, evaluate }: Scope): Column {
  const parts: [Int32Array, Column][] = [];
  let open = sequence(0, batch.length);
  for (let i = 0; i < args.length && open.length > 0; i += 2) {
    const test = i + 1 < args.length ? evaluate(args[i], open) : undefined;
    const rows = test ? takeInts(open, rowsWhere(test)) : open;
    if (rows.length > 0) parts.push([rows, evaluate(args[test ? i + 1 : i], rows)]);
    if (test && rows.length > 0) open = takeInts(open, rowsWhere(test, false));
  }
  return assemble(kind, batch.length, parts);
}

function bindChoice(it: Call, tools: Tools): Expr {
  const isValue = (i: number): boolean => i % 2 === 1 || i === it.args.length - 1;
  const values = tools.unify(it.args.filter((_, i) => isValue(i)));
  const args = it.args.map((arg, i) => (isValue(i) ? values[i >> 1] : tools.coerce(arg, 'boolean')));
  return { ...it, args, kind: values[0].kind };
}

function extreme(name: string, sign: number): Entry {
  const run = ({ args, kind }: Call, { batch, evaluate }: Scope): Column => {
    const columns = args.map((arg) => evaluate(arg));
    const compare = comparerOf(kind);
    const rows = sequence(0, batch.length);
    const better = (row: number, a: Column, b: Column): Column =>
      a.sizes[row] === NULL || (b.sizes[row] !== NULL && compare(b, row, a, row) * sign > 0) ? b : a;
    const best = Array.from(rows, (row) => columns.reduce((a, b) => better(row, a, b)));
    const parts = columns.map((column) => rows.filter((row) => best[row] === column));
    return assemble(
      kind,
      batch.length,
      parts.map((own, i) => [own, columns[i].take(own)]),
    );
  };
  const bind = (it: Call, tools: Tools): Expr => {
    const args = tools.unify(it.args);
    return { ...it, args, kind: args[0].kind };
  };
  return defined(`${name}(any...): any`, `The ${name} that is not null.`, { run }, { takesNulls: true, bind });
}

export const SEVERAL_ROWS = 'A subquery that is used as a value gives more than one row.';

export const CHOICES: Entry[] = [
  ...Object.entries(ORDERS).map(([name, orders]) =>
    macro(`${name}(any, any): boolean`, '', (args, tools) => compared(args, orders, tools)),
  ),
  defined('#equal(any, any): boolean', '', { orders: () => EQUAL, run: equal, print: ([a, b]) => `${a} = ${b}` }),
  defined('#case(any...): any', '', { run: choose }, { takesNulls: true, bind: bindChoice }),
  macro('coalesce(any...): any', 'The first that is not null.', (args, tools) => call('coalesce', tools.unify(args))),
  macro('nullif(any, any): any', 'The first, or null if it equals the second.', ([a, b], tools) =>
    tools.apply('#case', tools.apply('=', a, b), literal(a.kind, null), a),
  ),
  macro('#distinct(any, any): boolean', '', (args, tools) => {
    const nulls = args.map((arg) => condition('is_null', [arg]));
    return call('coalesce', [tools.apply('<>', ...args), condition('not', [condition('and', nulls)])]);
  }),
  macro('#true(boolean): boolean', '', ([test]) => call('coalesce', [test, constant('boolean', false)])),
  fn('#alone(integer): boolean', '', (number) => number === 1 || refuse(SEVERAL_ROWS)),
  extreme('greatest', 1),
  extreme('least', -1),
];
