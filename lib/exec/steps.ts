// The operators that look at one batch at a time.

import { sequence } from '../base/integers.js';
import { type Pipeline, step } from '../engine/drive.js';
import type { OperatorContext, Reader, Search } from '../engine/pipeline.js';
import { evaluate, rowsPassing } from '../expr/evaluate.js';
import type { Expr } from '../expr/expr.js';
import { ready } from '../expr/functions.js';
import { type Filter, fieldsOf, type Project } from '../plan/plan.js';
import { Batch } from '../table/batch.js';
import { cast } from '../table/cast.js';
import type { Column } from '../table/column.js';
import { type Field, findField } from '../table/schema.js';

type Step = Pipeline['steps'][number];

export async function* filterRows(
  input: Reader,
  condition: Expr,
  { warn }: OperatorContext,
  search?: Search,
): AsyncGenerator<Batch> {
  await ready(condition);
  for await (const batch of input(search)) {
    const passed = rowsPassing(condition, batch, warn);
    if (passed.length > 0) yield passed;
  }
}

export function filterStep({ condition }: Filter): Step {
  return step(import.meta.url, filterRows, condition);
}

/** `field` is given if the cells are to become its type. */
type Projection = { name: string; expr: Expr; field?: Field }[];

export async function* projectRows(
  input: Reader,
  outputs: Projection,
  { warn }: OperatorContext,
  search?: Search,
): AsyncGenerator<Batch> {
  await ready(...outputs.map(({ expr }) => expr));
  for await (const batch of input(search)) {
    const load = (name: string): Column => {
      const { expr, field } = findField(outputs, name);
      if (expr.op !== 'column') return evaluate(expr, batch, warn);
      return field ? cast(batch.column(expr.name), field) : batch.column(expr.name);
    };
    yield new Batch(batch.length, load, (name) => {
      const { expr, field } = findField(outputs, name);
      return expr.op === 'column' && !field ? batch.heldColumn(expr.name) : undefined;
    });
  }
}

export function projectStep(plan: Project): Step {
  const fields = plan.typed ? fieldsOf({ ...plan, typed: false }) : [];
  return step(
    import.meta.url,
    projectRows,
    plan.outputs.map((output, i) => ({ ...output, field: fields[i] })),
  );
}

export async function* firstRows(batches: AsyncIterable<Batch>, count: number, skip = 0): AsyncGenerator<Batch> {
  if (count <= skip) return;
  let seen = 0;
  for await (const batch of batches) {
    const [from, to] = [Math.max(0, skip - seen), Math.min(batch.length, count - seen)];
    if (from < to) yield to - from < batch.length ? batch.take(sequence(from, to)) : batch;
    seen += batch.length;
    if (seen >= count) return;
  }
}

export function limitRows(input: Reader, count: number): AsyncIterable<Batch> {
  return firstRows(input(), count);
}

/** No task need give more rows than all of them together. */
export function limitStep(count: number): Step {
  return step(import.meta.url, limitRows, count);
}
