// What all the parts of one statement share while it is turned into a plan.
//
// Every column that the statement reads or computes gets a name of its own in the plan. So an expression means the same
// wherever the plan puts it, and the user's names matter only to scope.ts and to the final projection.

import { GeoshardError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import type { Run } from '../engine/run.js';
import { compile } from '../exec/execute.js';
import { batchesOf } from '../exec/rows.js';
import { survey } from '../exec/scan.js';
import { type ColumnRef, columnsIn, type Expr } from '../expr/expr.js';
import { refuse } from '../expr/library/entry.js';
import { surveys, type Table } from '../formats/table.js';
import { fieldsOf, type Plan } from '../plan/plan.js';
import type { Batch } from '../table/batch.js';
import { freeName, type Kind } from '../table/schema.js';
import { Pending, PlacedError } from './errors.js';
import { locationOf, type Text } from './parse.js';
import { Resolver } from './resolve.js';

/** Rows that a query can name. */
export interface Source {
  name: string;
  plan: Plan;
  /** Those of `SELECT *`. */
  columns: string[];
  table?: Table;
}

export interface Surroundings {
  run: Run;
  params: readonly unknown[];
  open(name: string, quoted: boolean, layer?: string): Promise<Source>;
}

/** What outlasts a new start of binding. See `Pending`. */
interface Memory {
  now: number;
  sources: Map<string, Source>;
  /** The rows of the subqueries that have been run, in the order in which binding meets them. */
  answers: Batch[][];
}

export class Binding {
  readonly tools: Resolver;
  readonly usedParams = new Set<number>();
  /** For the columns that come straight from a source: that source, and the column that holds its ordinal. */
  readonly origins = new Map<string, { source: Source; ordinal: string; untyped?: boolean }>();
  /** Where the user wrote a column. */
  readonly places = new WeakMap<Expr, unknown>();
  private readonly names = new Set<string>();
  private tables = 0;
  private questions = 0;

  private constructor(
    readonly text: Text,
    readonly surroundings: Surroundings,
    private readonly memory: Memory,
  ) {
    this.tools = new Resolver((message) => surroundings.run.warn(message), memory.now);
  }

  /** Calls `bind` until it has all that it needs. */
  static async complete<T>(text: Text, surroundings: Surroundings, bind: (binding: Binding) => T): Promise<T> {
    const memory: Memory = { now: Date.now(), sources: new Map(), answers: [] };
    for (;;) {
      try {
        return bind(new Binding(text, surroundings, memory));
      } catch (thrown) {
        if (!(thrown instanceof Pending)) throw thrown;
        await thrown.promise;
      }
    }
  }

  private placed(error: unknown, syntax: unknown): unknown {
    const location = locationOf(syntax);
    if (!(error instanceof GeoshardError) || error instanceof PlacedError || location === undefined) return error;
    return Object.assign(this.text.error(error.message, location), { kind: error.kind });
  }

  /** An error in this work is shown at the place of this syntax, unless it has one. */
  at<T>(syntax: unknown, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw this.placed(error, syntax);
    }
  }

  refuse(syntax: unknown, message: string): never {
    return this.at(syntax, () => refuse(message));
  }

  unsupported(syntax: unknown, what: string): never {
    throw this.placed(new GeoshardError('unsupported', `${what} is not supported.`), syntax);
  }

  /** A name that no column of the plan has yet. */
  name(hint: string): string {
    const name = freeName(this.names.has(hint.toLowerCase()) ? `${hint}_${this.names.size}` : hint, this.names);
    this.names.add(name.toLowerCase());
    return name;
  }

  column(hint: string, kind: Kind): ColumnRef {
    return { op: 'column', kind, name: this.name(hint) };
  }

  /** WITH queries that each use the one before twice would otherwise make a plan that doubles with every line. */
  countTable(): void {
    if (++this.tables > LIMITS.queryTables)
      throw new GeoshardError(
        'unsupported',
        `The query reads more than ${LIMITS.queryTables} tables, which is the limit.`,
      );
  }

  source(name: string, quoted: boolean, syntax: unknown, layer?: string): Source {
    const { sources } = this.memory;
    const key = JSON.stringify([name, layer]);
    const source = sources.get(key);
    if (source) return source;
    const opening = this.surroundings.open(name, quoted, layer);
    throw new Pending(
      opening.then(
        (opened) => sources.set(key, opened),
        (error) => Promise.reject(error?.kind === 'usage' ? this.placed(error, syntax) : error),
      ),
    );
  }

  /** The types of a text file's columns take a pass to find, which is spared if they are only passed on. */
  typed<E extends Expr>(expr: E): E {
    for (const name of columnsIn(expr)) {
      const { source, untyped } = this.origins.get(name) ?? {};
      const table = untyped ? source?.table : undefined;
      if (table && !table.surveyed && !surveys.has(table)) throw new Pending(survey(this.surroundings.run, table));
    }
    return expr;
  }

  /** The rows of a plan, which is run before the rest. */
  answer(plan: Plan): Batch[] {
    const { answers } = this.memory;
    const { run } = this.surroundings;
    if (this.questions < answers.length) return answers[this.questions++];
    const gather = async (): Promise<void> => {
      const batches: Batch[] = [];
      for await (const batch of batchesOf(run, compile(run, plan), fieldsOf(plan)))
        batches.push(batch.typed(fieldsOf(plan)));
      answers.push(batches);
    };
    throw new Pending(gather());
  }
}
