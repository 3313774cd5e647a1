// What an operation builds and the next can build on: a plan, and which of its columns a user sees.

import { GeoshardError, quoted } from '../base/errors.js';
import { mapped } from '../base/mapped.js';
import type { Run } from '../engine/run.js';
import { compile } from '../exec/execute.js';
import { batchesOf } from '../exec/rows.js';
import { settleTypes } from '../exec/scan.js';
import type { Table } from '../formats/table.js';
import { fieldsOf, filter, mapScans, type Plan, select } from '../plan/plan.js';
import type { Batch } from '../table/batch.js';
import { type Field, findField, GEOMETRY, isInternal, namesOf } from '../table/schema.js';

export interface View {
  /** What messages call it. */
  name: string;
  /** That of a source has the attributes, `geometry` if there is one, `_row` and the ordinal. */
  plan: Plan;
  /** Those that are shown unless the user names others. */
  columns: string[];
  /** If the rows are a table's own, or some of them. */
  table?: Table;
}

export interface WhereOptions {
  /** A condition in SQL, such as `population > 1e6 AND name LIKE 'W%'`. */
  where?: string;
}

export function viewOfTable(table: Table): View {
  const { fields, spatial } = table.reading;
  return {
    name: table.name,
    // The rules will set these. To add a key to a copy of an object takes V8 microseconds, which a window would feel.
    plan: { node: 'scan', table, columns: undefined, filter: undefined, warningOf360: undefined },
    columns: namesOf(spatial ? [...fields, GEOMETRY] : fields),
    table,
  };
}

/** The columns that a user can name, those that are shown by default first. */
export function nameable({ plan, columns }: View): Field[] {
  const fields = new Map(mapped(fieldsOf(plan), (field) => [field.name, field]));
  const shown = mapped(columns, (name) => fields.get(name) as Field);
  for (const name of columns) fields.delete(name);
  return [...shown, ...[...fields.values()].filter(({ name }) => !isInternal(name))];
}

/** Those that the user names, or else those that are shown. */
export function chosenColumns(view: View, columns: readonly string[] | undefined): Field[] {
  return columns ? chooseColumns(nameable(view), columns) : nameable(view).slice(0, view.columns.length);
}

export function chooseColumns(fields: Field[], columns: readonly string[]): Field[] {
  if (columns.length === 0) throw new GeoshardError('usage', 'The list of columns is empty.');
  const chosen = columns.map((name) => findField(fields, name));
  const repeated = chosen.find((field, i) => chosen.indexOf(field) < i);
  if (repeated) throw new GeoshardError('usage', `The column ${quoted(repeated.name)} is listed twice.`);
  return chosen;
}

export function attributesOf(view: View): Field[] {
  return nameable(view)
    .slice(0, view.columns.length)
    .filter(({ name }) => name !== GEOMETRY.name);
}

/** The column `geometry`, for an operation that cannot do without. */
export function geometryOf({ name, plan, table }: View): Field {
  const field = fieldsOf(plan).find((it) => it.name === GEOMETRY.name);
  if (field) return field;
  throw new GeoshardError(
    'input',
    table?.noGeometry ?? `There is no geometry in ${name}. Keep it among the columns, or name one with --xy.`,
  );
}

/** Some columns of a plan's first row, if it has one. Its blocks do not count in the run's statistics. */
export async function firstRowOf(run: Run, plan: Plan, fields: Field[]): Promise<Batch | undefined> {
  const first = select(auxiliary({ node: 'limit', input: plan, count: 1 }), fields);
  for await (const batch of batchesOf(run, compile(run, first), fieldsOf(first))) return batch;
  return undefined;
}

/** The same plan, whose blocks do not count in the run's statistics. */
export function auxiliary(plan: Plan): Plan {
  return mapScans(plan, (scan) => ({ ...scan, auxiliary: true }));
}

/** The same rows, whose columns all have their types. For a text file that takes a first pass. */
export async function typed(run: Run, view: View): Promise<View> {
  return { ...view, plan: await settleTypes(run, view.plan) };
}

/**
 * A clause in the short language of expr/where is read by that, which is lenient about types and spares loading SQL's parser.
 * Any other is SQL. If it is wrong in both, it gets the error of the short language only where that could parse it.
 */
async function withClause<Syntax>(
  run: Run,
  view: View,
  [clause, text]: ['WHERE' | 'ORDER BY', string],
  parse: (text: string) => Syntax,
  build: (syntax: Syntax, view: View) => Plan,
): Promise<View> {
  const isMistake = (error: unknown): boolean => error instanceof GeoshardError && error.kind === 'usage';
  let syntax: Syntax | undefined;
  try {
    syntax = parse(text);
    const known = await typed(run, view);
    return { ...known, plan: build(syntax, known) };
  } catch (short) {
    if (!isMistake(short)) throw short;
    const { planClause } = await import('../sql/statement.js');
    const plan = await planClause(run, clause, text, view).catch((error) =>
      Promise.reject(syntax && isMistake(error) ? short : error),
    );
    return { ...view, plan };
  }
}

export async function filtered(run: Run, given: View, where: string | undefined): Promise<View> {
  if (where === undefined) return given;
  const [{ parseWhere }, { bindWhere }] = await Promise.all([
    import('../expr/where/parser.js'),
    import('../expr/where/bind.js'),
  ]);
  return withClause(run, given, ['WHERE', where], parseWhere, (syntax, view) =>
    filter(view.plan, bindWhere(syntax, nameable(view))),
  );
}

export async function ordered(run: Run, given: View, orderBy: string | readonly string[]): Promise<View> {
  const { parseOrder } = await import('../expr/where/parser.js');
  return withClause(run, given, ['ORDER BY', [orderBy].flat().join()], parseOrder, (keys, view) => {
    const named = keys.map((key) => ({ ...key, name: findField(nameable(view), key.name).name }));
    return { node: 'sort', input: view.plan, keys: named };
  });
}
