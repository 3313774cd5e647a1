// The columns that a dataset needs in order to take a source's rows.

import { quoted } from '../../base/errors.js';
import { entriesOf, type Manifest } from '../../dataset/manifest.js';
import { statisticsOf } from '../../dataset/statistics.js';
import { Run } from '../../engine/run.js';
import { column, condition } from '../../expr/expr.js';
import { filter } from '../../plan/plan.js';
import { type Field, findField, hasField, sameKind, settled, withUniqueNames } from '../../table/schema.js';
import { type SourceLike, type SourceOptions, sideOf } from '../source.js';
import { attributesOf, firstRowOf, typed } from '../view.js';

/** The types that the cells of a text file are found to have. Text may spell a value of any other. */
const INFERRED = ['integer', 'double', 'boolean', 'text'];

/** As a dataset would have it. A time that has nanoseconds is then refused, with what to do about it. */
function storable(field: Field): Field {
  const { unitChosen, nanoseconds, lossless: _, ...rest } = settled(field);
  return field.type === 'geometry'
    ? { name: field.name, type: 'text' }
    : { ...rest, ...(unitChosen && { nanoseconds }) };
}

/** It reads a text file through, for the types of its columns. */
export async function evolvedSchema(
  outer: Run,
  dataset: string,
  old: Manifest,
  source: SourceLike,
  options: SourceOptions,
): Promise<Field[]> {
  const statistics = await statisticsOf(dataset, old);
  const isEmpty = (at: number): boolean => entriesOf(old).every(({ file, rows }) => statistics[file]?.[at][2] === rows);
  // Bad rows are met again when the rows are stored, so this run is not finished, and reports none.
  const run = new Run({ ...options, rejects: undefined, onWarning: (it) => outer.warn(it), onNote: undefined });
  try {
    const view = await typed(run, await sideOf(run, source, options));
    const given = attributesOf(view);
    const schema: Field[] = [];
    for (const [at, own] of old.schema.entries()) {
      const field = hasField(given, own.name) ? findField(given, own.name) : own;
      const other = { ...storable(field), name: own.name };
      const isFree =
        !sameKind(own, other) &&
        isEmpty(at) &&
        own.name !== old.partitioner.time?.column &&
        (other.type !== 'text' || INFERRED.includes(own.type));
      const changes =
        (own.type === 'integer' && other.type === 'double') ||
        (isFree && (await firstRowOf(run, filter(view.plan, condition('is_not_null', [column(field)])), [field])));
      schema.push(changes ? other : own);
    }
    return withUniqueNames([...schema, ...given.filter(({ name }) => !hasField(schema, name)).map(storable)]);
  } finally {
    await run.close();
  }
}

/** In words. */
export function changesOf(before: Field[], after: Field[]): string[] {
  return after.flatMap((field, i) => {
    if (i >= before.length) return `adds ${quoted(field.name)} as ${field.type}`;
    return sameKind(field, before[i]) ? [] : `changes ${quoted(field.name)} from ${before[i].type} to ${field.type}`;
  });
}
