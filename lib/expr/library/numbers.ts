// Arithmetic. Integers and decimals are exact: a decimal is computed on as its digits, once the scales have been aligned.
import { BadValue } from '../../base/errors.js';
import { scratch } from '../../kernels/workspace.js';
import { type Column, columnFrom } from '../../table/column.js';
import { scaleOf } from '../../table/decimal.js';
import type { Kind } from '../../table/schema.js';
import { type Call, type Definition, type Expr, literal } from '../expr.js';
import { type Code, constant, constantOf, type Entry, type Extras, fn, macro, type Tools } from './entry.js';
import type { Exact } from './rowwise.js';

/** A product with more decimals than this is a double. */
const MOST_SCALE = 24;

export const decimalKind = (scale: number): Kind => ({ type: 'decimal', precision: 38, scale });
export const decimalsOf = ({ kind }: Expr): number => (kind.type === 'decimal' ? scaleOf(kind) : 0);

function exactly(small: (a: number, b: number) => number, large: (a: bigint, b: bigint) => bigint) {
  return (a: Exact, b: Exact): Exact => {
    const result = typeof a === 'number' && typeof b === 'number' ? small(a, b) : Number.NaN;
    return Number.isSafeInteger(result) ? result : large(BigInt(a), BigInt(b));
  };
}

export function divisor<T extends Exact>(value: T): T {
  if (Number(value) === 0) throw new BadValue('there is a division by zero');
  return value;
}

const plus = exactly(
  (a, b) => a + b,
  (a, b) => a + b,
);
const minus = exactly(
  (a, b) => a - b,
  (a, b) => a - b,
);
const times = exactly(
  (a, b) => a * b,
  (a, b) => a * b,
);
const over = exactly(
  (a, b) => (a - (a % divisor(b))) / b,
  (a, b) => a / divisor(b),
);
const modulo = exactly(
  (a, b) => a % divisor(b),
  (a, b) => a % divisor(b),
);
const tenTo = (power: number): Exact => (power < 16 ? 10 ** power : 10n ** BigInt(power));

/** Whether to step away from zero, given what was cut off and the step. */
const ROUNDINGS = [
  (rest: Exact, unit: Exact) => times(rest, rest < 0 ? -2 : 2) >= unit,
  () => false,
  (rest: Exact) => rest < 0,
  (rest: Exact) => rest > 0,
];
export const [ROUND, TRUNC, FLOOR, CEIL] = [0, 1, 2, 3];

/** Moves the point to the right, or with rounding to the left. */
function shifted(digits: Exact, places: number, rounding: number): Exact {
  if (places >= 0) return times(digits, tenTo(places));
  const unit = tenTo(-places);
  const rest = modulo(digits, unit);
  return plus(over(digits, unit), ROUNDINGS[rounding](rest, unit) ? Math.sign(Number(rest)) : 0);
}

/** An integer or a decimal as another such type. */
export function rescaled(value: Expr, kind: Kind, tools: Tools, rounding = ROUND, places?: number): Expr {
  const shift = places ?? decimalsOf({ ...value, kind }) - decimalsOf(value);
  if (shift === 0 && value.kind.type === kind.type && value.op === 'literal') return { ...value, kind };
  return tools.apply('#shift', value, constant('integer', shift), constant('integer', rounding), literal(kind, 0));
}

function rounded(rounding: number): (args: Expr[], tools: Tools) => Expr {
  return ([value, given], tools) => {
    const places = given ? Math.max(-38, Math.min(MOST_SCALE, constantOf<number>(given, 'The number of decimals'))) : 0;
    if (value.kind.type === 'integer' && !given) return value;
    const kind = decimalKind(Math.max(0, places));
    const result = rescaled(value, kind, tools, rounding, places - decimalsOf(value));
    return places < 0 ? rescaled(result, kind, tools, rounding, -places) : result;
  };
}

/** The result has the type that the arguments share. */
function aligned(call: Call, tools: Tools): Expr {
  const args = tools.unify(call.args);
  const { kind } = args[0];
  return { ...call, args, kind: kind.precision ? { ...kind, precision: 38 } : kind };
}

function product(call: Call, tools: Tools): Expr {
  const scale = decimalsOf(call.args[0]) + decimalsOf(call.args[1]);
  if (scale > MOST_SCALE) return tools.apply('*', ...call.args.map((arg) => tools.coerce(arg, 'double')));
  return call.args.some(({ kind }) => kind.type === 'decimal') ? { ...call, kind: decimalKind(scale) } : call;
}

function quotient(call: Call, tools: Tools): Expr {
  if (call.args.every(({ kind }) => kind.type === 'integer')) return call;
  return tools.apply('/', ...call.args.map((arg) => tools.coerce(arg, 'double')));
}

function checked(result: number, a: number, b = 0): number {
  if (Number.isFinite(result) || !Number.isFinite(a) || !Number.isFinite(b)) return result;
  throw new BadValue(Number.isNaN(result) ? `${a} is out of range` : `the result for ${a} is out of range`);
}

/** To the nearest whole number, and from halfway to the even one. */
export function toEven(value: number): number {
  const nearest = Math.round(value);
  return nearest - value === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

/** A double is rounded as the decimal of 15 digits that it stands for. */
function toPlaces(value: number, places: number, whole: (size: number) => number): number {
  const scaled = Math.abs(value) * 10 ** places;
  if (!(scaled < 1e15)) return value;
  return Number(`${value < 0 ? '-' : ''}${whole(Number(scaled.toPrecision(15)))}e${-places}`) + 0;
}

const isWide = ({ kind }: Column): boolean => /^(double|integer|timestamp)$/.test(kind.type) && !kind.nanoseconds;

/** An operator that a kernel knows. Its code is for the batches that the kernel leaves: decimals, overflows and errors. */
export function operator<S extends string>(signature: S, about: string, code: Code<S>, extras?: Extras): Entry {
  const entry = fn(signature, about, code, extras);
  const byRows = entry.definition as Required<Definition>;
  const run: Definition['run'] = (call, scope) => {
    const { kind, args } = call;
    const operands = args.map((arg) => scope.evaluate(arg));
    const { length } = scope.batch;
    const results =
      operands.every(isWide) &&
      scratch((space) => {
        const cells = space.run.calculate(
          space.putColumns(operands),
          length,
          '+-*/'.indexOf(signature[0]),
          kind.type === 'double',
        );
        return cells !== 0 && columnFrom(kind, space.cells(cells, length));
      });
    return results || byRows.run(call, { ...scope, evaluate: (arg) => operands[args.indexOf(arg)] });
  };
  return { ...entry, definition: { ...byRows, run } };
}

const unary = (names: string, about: string, code: (value: number) => number): Entry =>
  fn(`${names}(double): double`, about, (value) => checked(code(value), value));

export const NUMBERS: Entry[] = [
  fn('#shift(exact, integer, integer, any): exact', '', shifted, {
    bind: (call) => ({ ...call, args: call.args.slice(0, 3), kind: call.args[3].kind }),
  }),
  operator('+(exact, exact): exact', 'The sum.', plus, { bind: aligned }),
  operator('+(double, double): double', '', (a, b) => checked(a + b, a, b)),
  operator('-(exact, exact): exact', 'The difference.', minus, { bind: aligned }),
  operator('-(double, double): double', '', (a, b) => checked(a - b, a, b)),
  fn('-(exact): exact', '', (a) => minus(0, a), { bind: aligned }),
  fn('-(double): double', '', (a) => -a),
  macro('+(exact): exact', '', ([value]) => value),
  macro('+(double): double', '', ([value]) => value),
  fn('*(exact, exact): exact', 'The product.', times, { bind: product }),
  operator('*(double, double): double', '', (a, b) => checked(a * b, a, b)),
  fn('/(exact, exact): exact', 'The quotient. That of two integers is cut to an integer.', over, { bind: quotient }),
  operator('/(double, double): double', '', (a, b) => checked(a / divisor(b), a, b)),
  fn('% mod(exact, exact): exact', 'The remainder.', modulo, { bind: aligned }),
  fn('% mod(double, double): double', '', (a, b) => a % divisor(b)),
  fn('power pow ^(double, double): double', 'The first to the power of the second.', (a, b) => checked(a ** b, a, b)),
  fn('abs(exact): exact', 'The absolute value.', (a) => (a < 0 ? minus(0, a) : a), { bind: aligned }),
  unary('abs', '', Math.abs),
  unary('sign', '-1, 0 or 1.', Math.sign),
  macro('round(exact, integer?): exact', 'Rounded to some decimals, by default none.', rounded(ROUND)),
  fn('round(double, integer?): double', '', (a, places) =>
    places === undefined ? toEven(a) : toPlaces(a, places, Math.round),
  ),
  macro('trunc(exact, integer?): exact', 'Cut to some decimals, by default none.', rounded(TRUNC)),
  fn('trunc(double, integer?): double', '', (a, places) =>
    places === undefined ? Math.trunc(a) : toPlaces(a, places, Math.trunc),
  ),
  macro('floor(exact): exact', 'Rounded down.', rounded(FLOOR)),
  unary('floor', '', Math.floor),
  macro('ceil ceiling(exact): exact', 'Rounded up.', rounded(CEIL)),
  unary('ceil ceiling', '', Math.ceil),
  unary('sqrt', 'The square root.', Math.sqrt),
  unary('cbrt', 'The cube root.', Math.cbrt),
  unary('exp', 'e to this power.', Math.exp),
  unary('ln', 'The natural logarithm.', Math.log),
  unary('log log10', 'The logarithm to base 10, or to a base that is given first.', Math.log10),
  fn('log(double, double): double', '', (base, a) => checked(Math.log(a) / Math.log(base), a, base)),
  macro('pi(): double', 'π.', () => constant('double', Math.PI)),
  unary('degrees', 'Radians as degrees.', (a) => a / (Math.PI / 180)),
  unary('radians', 'Degrees as radians.', (a) => a * (Math.PI / 180)),
  ...(['sin', 'cos', 'tan'] as const).flatMap((name) => [
    unary(name, 'Of an angle in radians.', Math[name]),
    unary(`a${name}`, `The inverse of ${name}.`, Math[`a${name}`]),
  ]),
  fn('atan2(double, double): double', 'The angle of y and x.', Math.atan2),
  fn(
    'width_bucket(double, double, double, integer): integer',
    'Which of n equal buckets from low to high holds the value.',
    (a, low, high, n) => Math.max(0, Math.min(n + 1, Math.floor((n * (a - low)) / divisor(high - low)) + 1)),
  ),
];
