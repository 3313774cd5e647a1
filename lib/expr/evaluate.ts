import type { Batch } from '../table/batch.js';
import { cast } from '../table/cast.js';
import type { Column } from '../table/column.js';
import { type Expr, type Scope, valueOfLiteral } from './expr.js';
import { definitionOf } from './functions.js';
import { rowsWhere } from './truth.js';

type Warn = Scope['warn'];

/** The cells of a text file, by the column that they have been cast to, since a filter may test one several times. */
const typed = new WeakMap<Column, Column>();

/** The value of an expression for each row of a batch. */
export function evaluate(expr: Expr, batch: Batch, warn: Warn): Column {
  if (expr.op === 'literal') return valueOfLiteral(expr).take(new Int32Array(batch.length));
  if (expr.op === 'call') {
    const scope: Scope = {
      batch,
      warn,
      evaluate: (arg, rows) => evaluate(arg, rows && rows.length < batch.length ? batch.take(rows) : batch, warn),
    };
    return definitionOf(expr.name).run?.(expr as never, scope) as Column;
  }
  const given = batch.column(expr.name);
  if (given.kind.type === expr.kind.type) return given;
  if (typed.get(given)?.kind.type !== expr.kind.type) typed.set(given, cast(given, { ...expr.kind, name: expr.name }));
  return typed.get(given) as Column;
}

/** The rows for which a condition is true. Their columns stay as they came, typed or not. */
export function rowsPassing(condition: Expr, batch: Batch, warn: Warn): Batch {
  if (batch.length === 0) return batch;
  if (condition.op === 'call' && condition.name === 'and')
    return condition.args.reduce((rows, term) => rowsPassing(term, rows, warn), batch);
  const rows = rowsWhere(evaluate(condition, batch, warn));
  return rows.length === batch.length ? batch : batch.take(rows);
}
