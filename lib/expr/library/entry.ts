// How the functions of SQL are declared. An entry is a signature, a line for the manual, and one of three things: code
// that is run for each row, code that is run for each group, or a macro that spells the call in terms of other functions.
import { GeoshardError } from '../../base/errors.js';
import type { Operand } from '../../geometry/operand.js';
import type { Relation } from '../../geometry/relation.js';
import type { Tree } from '../../geometry/tree.js';
import type { Kind } from '../../table/schema.js';
import { type Call, type Definition, type Expr, literal, valueOfLiteral } from '../expr.js';
import { type Exact, rowwise, type Writing } from './rowwise.js';

/** What the code of a function is given for each type of parameter. */
interface Values {
  integer: number;
  double: number;
  /** An integer, or the digits of a decimal. */
  exact: Exact;
  decimal: Exact;
  boolean: boolean;
  text: string;
  /** Days since 1970. */
  date: number;
  /** Microseconds since 1970. */
  timestamp: number;
  /** Microseconds. */
  interval: number;
  /** An interval that may have months. */
  period: number;
  binary: Uint8Array;
  json: unknown;
  geometry: Operand;
  geography: Operand;
  any: unknown;
}

export type TypeName = keyof Values;
export type Shaped = Tree | Operand | Uint8Array | Writing;

interface Results extends Omit<Values, 'integer' | 'json' | 'geometry' | 'geography'> {
  integer: Exact;
  json: string;
  geometry: Shaped;
  geography: Shaped;
}

type Parameter<S> = S extends `${infer T extends TypeName}?`
  ? [Values[T]?]
  : S extends `${infer T extends TypeName}...`
    ? Values[T][]
    : S extends TypeName
      ? [Values[S]]
      : [];
type Parameters<S> = S extends `${infer First}, ${infer Rest}`
  ? [...Parameter<First>, ...Parameters<Rest>]
  : Parameter<S>;
export type Code<S> = S extends `${string}(${infer Given}): ${infer R extends TypeName}`
  ? (...args: Parameters<Given>) => Results[R] | null
  : never;

/** What macros build expressions with. See resolve.ts. */
export interface Tools {
  apply(name: string, ...args: Expr[]): Expr;
  /** The value as a type that it fits without a cast. */
  coerce(value: Expr, type: TypeName): Expr;
  /** The values as the one type that they all fit. */
  unify(values: Expr[]): Expr[];
  warn(message: string): void;
  /** When the query began, in milliseconds since 1970. */
  readonly now: number;
}

/** How a join can find the pairs for which a condition holds: by a relation between two geometries. */
export interface Search {
  geometries: Expr[];
  relation: Relation;
  /** If not, the relation holds of more pairs than the condition does. */
  exact: boolean;
}

export interface Extras extends Pick<Definition, 'load'> {
  /** Its code is also run where arguments are null. */
  takesNulls?: boolean;
  /** Changes the call, whose arguments have been given the types of the parameters. */
  bind?(call: Call, tools: Tools): Expr;
  /** A distance that varies comes from the table of the geometry at `grown`. */
  search?(args: Expr[], tools: Tools, grown: number): Search | undefined;
}

export interface Entry extends Extras {
  /** Its name in the table of functions. */
  key: string;
  /** The names that SQL knows it by. Those that begin with # are for macros to call. */
  names: string[];
  params: TypeName[];
  /** How many arguments it takes. With no most, its last parameter repeats. */
  least: number;
  most: number;
  returns: TypeName;
  about: string;
  definition?: Definition;
}

/** A signature reads `ST_XMin ST_MinX(geometry, double?, text...): double`. */
export function entryOf(signature: string, about: string, more: Partial<Entry>): Entry {
  const [, spelled, given, returns] = /^(.+)\((.*)\): (\w+)$/.exec(signature) as string[];
  const names = spelled.split(' ');
  const params = given ? given.split(', ') : [];
  return {
    key: `${names[0]}(${given})`,
    names,
    params: params.map((param) => param.replace(/\W/g, '') as TypeName),
    least: params.filter((param) => !param.endsWith('?')).length,
    most: given.endsWith('...') ? Infinity : params.length,
    returns: returns as TypeName,
    about,
    ...more,
  };
}

export const paramOf = ({ params }: Entry, position: number): TypeName => params[Math.min(position, params.length - 1)];

/** A function that is given its own way to run, or to aggregate. */
export function defined(signature: string, about: string, how: Omit<Definition, 'about'>, extras: Extras = {}): Entry {
  const entry = entryOf(signature, about, extras);
  const [name] = entry.names;
  const print = (args: string[]): string =>
    name.startsWith('::')
      ? args[0] + name
      : /\w/.test(name)
        ? `${name.replace('#', '')}(${args.join(', ')})`
        : `(${args.length > 1 ? `${args[0]} ` : ''}${name} ${args.at(-1)})`;
  return { ...entry, definition: { about, print, load: extras.load, ...how } };
}

/** A function of each row. It is null where an argument is. */
export function fn<S extends string>(signature: S, about: string, code: Code<S>, extras: Extras = {}): Entry {
  const entry: Entry = defined(
    signature,
    about,
    {
      run: (call, scope) =>
        rowwise(call, scope, code, entry.names[0], extras.takesNulls, (position) => paramOf(entry, position)),
    },
    extras,
  );
  return entry;
}

export function macro(signature: string, about: string, spell: (args: Expr[], tools: Tools) => Expr): Entry {
  return entryOf(signature, about, { takesNulls: true, bind: ({ args }, tools) => spell(args, tools) });
}

export function refuse(message: string): never {
  throw new GeoshardError('usage', message);
}

export function kindNamed(type: TypeName): Kind {
  if (type === 'interval' || type === 'period') return { type: 'integer', sql: 'interval' };
  if (type === 'geography') return { type: 'geometry', sql: type };
  return { type: type === 'exact' ? 'integer' : type === 'any' ? 'text' : type };
}

export function typeOf({ kind }: { kind: Kind }): TypeName | 'unknown' {
  return kind.sql ?? kind.type;
}

export const constant = (type: TypeName, value: unknown): Expr => literal(kindNamed(type), value);

/** The value of an argument that must be the same for every row. */
export function constantOf<T>(arg: Expr, what: string): T {
  if (arg.op !== 'literal' || arg.cell === null) refuse(`${what} must be a constant, and not NULL.`);
  return valueOfLiteral(arg).get(0) as T;
}
