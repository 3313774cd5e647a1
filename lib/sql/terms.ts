// Questions about bound expressions, and small ones to build.
import { hexOf } from '../base/bytes.js';
import { once } from '../base/memory.js';
import { type Call, call, columnsIn, condition, type Expr, literal } from '../expr/expr.js';
import { constant, type Tools } from '../expr/library/entry.js';
import { fieldsOf, type Plan } from '../plan/plan.js';
import { type Column, NULL } from '../table/column.js';
import { type Kind, namesOf, settled } from '../table/schema.js';

export const TRUE = constant('boolean', true);
export const FALSE = constant('boolean', false);
export const not = (test: Expr): Expr => condition('not', [test]);
export const isNull = (value: Expr): Expr => condition('is_null', [value]);
export const isPresent = (value: Expr): Expr => condition('is_not_null', [value]);

/** The value where the test is true, and null elsewhere. */
export function only(test: Expr | undefined, value: Expr): Expr {
  const kind = settled(value.kind);
  return test ? call('#case(any...)', [test, value, literal(kind, null)], { kind }) : value;
}

export function literalAt(values: Column, row: number, kind: Kind): Expr {
  return { op: 'literal', kind: settled(kind), cell: values.sizes[row] === NULL ? null : hexOf(values.cell(row)) };
}

/** A quoted constant whose use has told no type is text. */
export function hardened(value: Expr, tools: Tools): Expr {
  if (value.kind.sql === 'unknown') return tools.coerce(value, 'text');
  return value.kind.months ? tools.coerce(value, 'interval') : value;
}

/** Expressions that compute the same have the same key. */
export const keyOf: (expr: Expr) => string = once((expr) => {
  if (expr.op === 'column') return JSON.stringify(expr.name);
  const { type, scale, sql, months } = expr.kind;
  const kind = [type, scale, sql, months].join();
  if (expr.op === 'literal') return `${kind}:${expr.cell}`;
  return `${expr.name}:${kind}${JSON.stringify(expr.settings) ?? ''}(${expr.args.map(keyOf)})`;
});

/** The outermost calls that pass a test. */
export function callsIn(expr: Expr, test: (call: Call) => boolean): Call[] {
  return expr.op !== 'call' ? [] : test(expr) ? [expr] : expr.args.flatMap((arg) => callsIn(arg, test));
}

/** With those calls changed. */
export function mapCalls(expr: Expr, test: (call: Call) => boolean, change: (call: Call) => Expr): Expr {
  if (expr.op !== 'call') return expr;
  return test(expr) ? change(expr) : { ...expr, args: expr.args.map((arg) => mapCalls(arg, test, change)) };
}

export const isCall = (expr: Expr, name: string): boolean => expr.op === 'call' && expr.name === name;

export const namesIn: (plan: Plan) => ReadonlySet<string> = once((plan) => new Set(namesOf(fieldsOf(plan))));

export function readsOnly(expr: Expr, ...names: ReadonlySet<string>[]): boolean {
  return columnsIn(expr).every((name) => names.some((some) => some.has(name)));
}

/** Takes out of a list the items that pass a test. */
export function takeOut<T>(items: T[], test: (item: T) => unknown): T[] {
  const [taken, kept]: T[][] = [[], []];
  for (const item of items) (test(item) ? taken : kept).push(item);
  items.length = 0;
  for (const item of kept) items.push(item);
  return taken;
}
