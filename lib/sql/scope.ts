// The names that an expression can see: the columns of its own FROM, and then those of the queries around it.
import type { CommonTableExpr, SelectStmt } from 'libpg-query';
import { quoted } from '../base/errors.js';
import type { Expr } from '../expr/expr.js';
import { refuse } from '../expr/library/entry.js';
import type { Output } from '../plan/plan.js';
import type { Binding } from './binding.js';
import { suggestion } from './errors.js';
import type { Select } from './stages.js';

export interface Named extends Output {
  /** `*` leaves it out. */
  hidden?: boolean;
}

/** The columns of some items of a FROM: all together, and by the names of the items. */
export interface Names {
  columns: Named[];
  tables: [alias: string, columns: Named[]][];
}

export const NO_NAMES: Names = { columns: [], tables: [] };

/** The parser has put unquoted names in lower case, and those match in any case. */
export function matching<T>(items: readonly T[], name: string, nameOf: (item: T) => string): T[] {
  const exact = items.filter((item) => nameOf(item) === name);
  return exact.length > 0 ? exact : items.filter((item) => nameOf(item).toLowerCase() === name);
}

export function findColumn(columns: Named[], name: string): Named | undefined {
  const found = matching(columns, name, (column) => column.name);
  const [column, other] = found.some(({ hidden }) => !hidden) ? found.filter(({ hidden }) => !hidden) : found;
  if (other) refuse(`The column ${quoted(name)} is ambiguous. Put the name of its table before it.`);
  return column;
}

/** What a clause may hold beside plain expressions. */
export interface Clause {
  name: string;
  aggregates?: boolean;
  /** Window functions, and functions that give several rows. */
  windows?: boolean;
}

/** One level of a query. */
export class Scope {
  names = NO_NAMES;
  clause: Clause = { name: 'FROM' };
  /** The columns of the queries around it that it reads. */
  readonly correlated: Expr[] = [];
  /** Each with the scope that its own names are looked up in. */
  readonly withQueries = new Map<string, { query: CommonTableExpr; scope: Scope }>();
  /** What is known of its SELECT so far. */
  keys: Expr[] = [];
  windows: SelectStmt['windowClause'];
  /** The columns for its deferred calls, by what they compute. */
  readonly deferred = new Map<string, string>();

  constructor(
    readonly binding: Binding,
    /** Binds a query inside an expression or a FROM. It is passed in, since queries and expressions hold each other. */
    readonly bindQuery: (query: SelectStmt, around: Scope) => Select,
    readonly outer?: Scope,
  ) {}

  inner(): Scope {
    return new Scope(this.binding, this.bindQuery, this);
  }

  /** Does some work with other names in sight, or in another clause. */
  within<T>(change: { names?: Names; clause?: Clause }, work: () => T): T {
    const { names, clause } = this;
    Object.assign(this, change);
    try {
      return work();
    } finally {
      Object.assign(this, { names, clause });
    }
  }

  private levels(): Scope[] {
    return [this, ...(this.outer?.levels() ?? [])];
  }

  withQuery(name: string): { query: CommonTableExpr; scope: Scope } | undefined {
    return this.withQueries.get(name) ?? this.outer?.withQuery(name);
  }

  /** The columns that a name, such as `a`, `t.a`, `t.*` or `*`, stands for. */
  lookUp(words: string[]): Named[] {
    if (words.length > 2) refuse(`${quoted(words.join('.'))} has too many dots.`);
    const [name, table] = [...words].reverse();
    const levels = name === '*' && table === undefined ? [this] : this.levels();
    const seen: Named[] = [];
    for (const [depth, { names }] of levels.entries()) {
      const columns = table === undefined ? names.columns : matching(names.tables, table, ([alias]) => alias)[0]?.[1];
      if (!columns) continue;
      const found = name === '*' ? columns.filter(({ hidden }) => !hidden) : [findColumn(columns, name) ?? []].flat();
      for (const level of levels.slice(0, depth)) level.correlated.push(...found.map(({ expr }) => expr));
      if (found.length > 0) return found;
      seen.push(...columns);
      if (table !== undefined) break;
    }
    if (table !== undefined && seen.length === 0) {
      const tables = levels.flatMap(({ names }) => names.tables.map(([alias]) => alias));
      refuse(`There is no table ${quoted(table)} in sight here.${suggestion(table, tables)}`);
    }
    if (name === '*') refuse('There are no columns for * to stand for.');
    const known = [...new Set(seen.map((column) => column.name))];
    const listed = known.length > 0 && known.length <= 30 ? ` The columns are: ${known.join(', ')}.` : '';
    return refuse(`There is no column ${quoted(words.join('.'))}.${suggestion(name, known) || listed}`);
  }
}
