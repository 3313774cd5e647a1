// Makes the call of a function or an operator: finds the entry that its arguments fit best, gives them the types of its
// parameters, and computes at once whatever depends on no row.
import { hexOf } from '../base/bytes.js';
import { quoted } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { once } from '../base/memory.js';
import { AGGREGATES } from '../expr/aggregates.js';
import { evaluate } from '../expr/evaluate.js';
import { type Call, call, type Expr, literal, valueOfLiteral } from '../expr/expr.js';
import { isReady, ready } from '../expr/functions.js';
import { type Entry, kindNamed, paramOf, refuse, type Tools, type TypeName, typeOf } from '../expr/library/entry.js';
import { ENTRIES } from '../expr/library/index.js';
import { decimalKind, decimalsOf, rescaled } from '../expr/library/numbers.js';
import { crsName, sameCrs } from '../geometry/crs.js';
import { Batch } from '../table/batch.js';
import { NULL } from '../table/column.js';
import { parseInterval } from '../table/interval.js';
import { type Kind, sameKind } from '../table/schema.js';
import { parseInstant } from '../table/time.js';
import { Pending, suggestion } from './errors.js';

const BY_KEY = new Map(ENTRIES.map((entry) => [entry.key, entry]));
const BY_NAME = new Map<string, Entry[]>();
for (const entry of ENTRIES) {
  for (const name of entry.names) BY_NAME.set(name.toLowerCase(), [...(BY_NAME.get(name.toLowerCase()) ?? []), entry]);
}

/** The name of a call that stands for what only a node of a plan can compute, such as a window function. See stages.ts. */
export const DEFERRED = '#deferred';

export const entryOfCall = ({ name }: Call): Entry | undefined => BY_KEY.get(name);

export function isAggregate(expr: Expr): boolean {
  if (expr.op !== 'call') return false;
  return Object.hasOwn(AGGREGATES, expr.name) || entryOfCall(expr)?.definition?.start !== undefined;
}

/** The casts that need not be written, and what each costs when entries compete. */
const IMPLICIT: Record<string, Partial<Record<TypeName, number>>> = {
  integer: { exact: 0, decimal: 1, double: 2 },
  decimal: { exact: 0, double: 2 },
  date: { timestamp: 1 },
  interval: { period: 0 },
  text: { timestamp: 3, geometry: 3, json: 3 },
  binary: { geometry: 3 },
  geometry: { geography: 2 },
};
const COST_OF_ANY = 4;

const isNumber = (text: string): boolean => /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i.test(text);
const isWhole = (text: string): boolean => /^\s*[+-]?\d+\s*$/.test(text);
const isInterval = (text: string): boolean => !isNumber(text) && parseInterval(text) !== undefined;

/** Whether a quoted constant looks like a value of a type. */
const SPELLS: Partial<Record<TypeName, (text: string) => boolean>> = {
  integer: isWhole,
  exact: isNumber,
  double: isNumber,
  date: (text) => text.length <= 10 && parseInstant(text) !== undefined,
  timestamp: (text) => parseInstant(text) !== undefined,
  interval: isInterval,
  period: isInterval,
};

const textOf = (value: Expr): string | null => (value.op === 'literal' ? valueOfLiteral(value).text(0) : null);

function costOf(value: Expr, param: TypeName): number {
  const type = typeOf(value);
  if (param === 'any') return COST_OF_ANY;
  if (type !== 'unknown') return type === param ? 0 : (IMPLICIT[type]?.[param] ?? Infinity);
  const text = textOf(value);
  return param === 'text' ? 0 : text === null || (SPELLS[param]?.(text) ?? true) ? 1 : 100;
}

/** A number as SQL spells it: an integer, or else a decimal with the decimals that it shows, or else a double. */
export function numberLiteral(text: string): Expr {
  const [, whole, fraction = '', exponent = '0'] = /(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text) as string[];
  if (isWhole(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text))
    return literal(kindNamed('integer'), BigInt(text));
  const scale = Math.max(0, fraction.length - Number(exponent));
  if (scale <= 18 && whole.length + Math.max(0, Number(exponent)) <= 20) return literal(decimalKind(scale), text);
  return Number.isFinite(Number(text))
    ? literal(kindNamed('double'), Number(text))
    : refuse(`${text} is out of range.`);
}

function checkCrs(geometries: Expr[]): Kind['crs'] {
  const [crs, ...others] = geometries.flatMap(({ kind }) => (kind.type === 'geometry' && kind.crs) || []);
  const other = others.find((it) => !sameCrs(crs, it));
  if (other)
    refuse(`One geometry is in ${crsName(crs)}, and another in ${crsName(other)}. Convert one with ST_Transform.`);
  return crs ?? null;
}

/** Some forms, such as BETWEEN and nullif, use an argument twice, so nesting them doubles the work at each level. */
const sizeOf: (expr: Expr) => number = once((expr) =>
  expr.op === 'call' ? expr.args.reduce((sum, arg) => sum + sizeOf(arg), 1) : 1,
);

const shownTypes = (values: Expr[]): string => values.map(typeOf).join(', ');

function misfit(name: string, args: Expr[], entries: Entry[]): string {
  if (name.startsWith('::')) return `There is no cast from ${typeOf(args[0])} to ${name.slice(2)}.`;
  if (!/\w/.test(name)) return `There is no operator ${name} for ${args.map(typeOf).join(' and ')}. Add a cast.`;
  const forms = entries.map(({ key }) => key.slice(key.indexOf('(')).replaceAll('exact', 'decimal'));
  const spelled = entries[0].names.find((it) => it.toLowerCase() === name.toLowerCase());
  return `${spelled} does not take (${shownTypes(args)}). It takes ${forms.join(' or ')}.`;
}

export class Resolver implements Tools {
  constructor(
    readonly warn: (message: string) => void,
    readonly now: number,
  ) {}

  apply(name: string, ...given: Expr[]): Expr {
    const entries = BY_NAME.get(name.toLowerCase());
    if (!entries) {
      const known = ENTRIES.flatMap(({ names }) => names).filter((it) => /^\w/.test(it));
      refuse(`There is no ${/\w/.test(name) ? 'function' : 'operator'} ${quoted(name)}.${suggestion(name, known)}`);
    }
    const costs = entries.map((entry) =>
      given.length < entry.least || given.length > entry.most
        ? Infinity
        : given.reduce((sum, arg, i) => sum + costOf(arg, paramOf(entry, i)), 0),
    );
    const least = Math.min(...costs);
    if (least === Infinity) refuse(misfit(name, given, entries));
    const entry = entries[costs.indexOf(least)];
    const args = given.map((arg, i) => this.coerce(arg, paramOf(entry, i)));
    const kind = { ...kindNamed(entry.returns) };
    const crs = checkCrs(args);
    if (kind.type === 'geometry') kind.crs = crs;
    if (kind.type === 'timestamp' && args.some((arg) => arg.kind.local)) kind.local = true;
    if (!entry.takesNulls && args.some((arg) => arg.op === 'literal' && arg.cell === null)) return literal(kind, null);
    const made = call(entry.key, args, { kind });
    return this.fold(entry.bind?.(made, this) ?? made);
  }

  coerce(value: Expr, param: TypeName): Expr {
    const type = typeOf(value);
    if (param === 'any') return value;
    if (value.kind.months && param === 'interval')
      refuse('An interval of months or years can only be compared, or added to or taken from a time.');
    if (type === 'unknown') {
      const text = textOf(value);
      if (text === null || param === 'text') return literal(kindNamed(param), text);
      if (param === 'exact' || param === 'decimal')
        return isNumber(text) ? numberLiteral(text.trim()) : refuse(`${quoted(text)} is not a number.`);
      return this.apply(`::${param === 'period' ? 'interval' : param}`, literal(kindNamed('text'), text));
    }
    const cost = costOf(value, param);
    if (cost === Infinity) refuse(`This is ${type}, where ${param} is needed.`);
    return cost === 0 ? value : this.apply(`::${param}`, value);
  }

  unify(given: Expr[]): Expr[] {
    const known = given.filter((value) => typeOf(value) !== 'unknown');
    const own: TypeName[] = known.length > 0 ? known.map((value) => typeOf(value) as TypeName) : ['text'];
    const fits = (type: TypeName): boolean => known.every((value) => costOf(value, type) < Infinity);
    let type = own.find(fits) ?? (own.includes('date') && fits('timestamp') ? 'timestamp' : undefined);
    if (!type) refuse(`The types ${[...new Set(own)].join(' and ')} do not go together. Cast one to the other.`);
    const texts = given.flatMap((value) => (typeOf(value) === 'unknown' ? (textOf(value) ?? []) : []));
    if (type === 'integer' && !texts.every(isWhole) && texts.every(isNumber)) type = 'decimal';
    if (type === 'date' && texts.some((text) => text.length > 10)) type = 'timestamp';
    const values = given.map((value) => this.coerce(value, type));
    if (type === 'geometry' || type === 'geography') {
      const crs = checkCrs(values);
      return values.map((value) => ({ ...value, kind: { ...value.kind, crs } }));
    }
    if (values.every(({ kind }) => sameKind(kind, values[0].kind))) return values;
    if (type === 'timestamp') return values.map((value) => this.apply('::timestamp', value));
    const typed = values.filter((value) => value.op !== 'literal' || value.cell !== null);
    const scale = Math.max(...typed.map(decimalsOf), 0);
    const kind =
      typed.some((value) => value.kind.type === 'decimal' && value.kind.scale === undefined) && scale === 18
        ? kindNamed('decimal')
        : decimalKind(scale);
    return values.map((value) => (typed.includes(value) ? rescaled(value, kind, this) : literal(kind, null)));
  }

  /** A call of constants becomes a constant. */
  fold(expr: Expr): Expr {
    if (sizeOf(expr) > LIMITS.queryBytes)
      refuse('The expression is too large, once the parts that it repeats are written out.');
    if (expr.op !== 'call' || isAggregate(expr) || expr.name === DEFERRED) return expr;
    const args = expr.args.map((arg) => (arg.op === 'call' && !entryOfCall(arg) ? this.fold(arg) : arg));
    if (!args.every(({ op }) => op === 'literal')) return expr;
    const whole = { ...expr, args };
    if (!isReady(whole)) throw new Pending(ready(whole));
    const value = evaluate(whole, Batch.of(1, [], []), this.warn);
    return { op: 'literal', kind: expr.kind, cell: value.sizes[0] === NULL ? null : hexOf(value.cell(0)) };
  }
}
