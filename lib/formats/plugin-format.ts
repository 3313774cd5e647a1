// A user's InputFormat, which gives its rows as objects, made into one that gives batches.
import { GeoshardError } from '../base/errors.js';
import { blame } from '../base/user-code.js';
import { parseCrs } from '../geometry/crs.js';
import { Batch } from '../table/batch.js';
import { stringifyJson } from '../table/json.js';
import { type Row, RowBuffer } from '../table/rows.js';
import { type Field, GEOMETRY, parseKind } from '../table/schema.js';
import type { BatchFormat, InputFile, Plan, PlanContext, ReadContext, ReadRequest, Split } from './input-format.js';

/** What a format finds out about its files before any row is read. */
export interface FormatPlan<S extends Split = Split, Settings = undefined> {
  /** The attributes in order, with their types as `--types` spells them. */
  columns: Record<string, string>;
  /** As `--crs` spells it. */
  crs?: string;
  splits: S[];
  /** Plain JSON for every `read`. */
  settings?: Settings;
}

/** A way to read one more kind of file: plan its splits on the driver, then read each on any thread. */
export interface InputFormat<S extends Split = Split, Settings = undefined>
  extends Pick<BatchFormat<S>, 'unit' | 'text' | 'probes'> {
  /** For `--input-format`. */
  name: string;
  /** Such as `.log`. They come before those of the built-in formats. */
  extensions?: string[];
  plan(files: InputFile[], context: PlanContext): FormatPlan<S, Settings> | Promise<FormatPlan<S, Settings>>;
  /** Gives the split's rows in order. It may leave out those whose MBR meets none of the request's `windows`. */
  read(
    split: S,
    request: Pick<ReadRequest<Settings>, 'columns' | 'windows' | 'settings'>,
    context: ReadContext,
  ): Iterable<Row> | AsyncIterable<Row>;
}

/** Gives the format back. It is there for its types. */
export function defineFormat<S extends Split, Settings = undefined>(
  format: InputFormat<S, Settings>,
): InputFormat<S, Settings> {
  return format;
}

interface Wrapped {
  /** As the format names its columns, which may not be as the table does. */
  names: string[];
  own: undefined;
}

function checked({ columns, crs, splits, settings }: FormatPlan): Plan<Split, Wrapped> {
  if (!columns || !Array.isArray(splits) || !splits.every((it) => typeof it?.file === 'string' && it.bytes >= 0)) {
    throw new GeoshardError('usage', 'a plan needs `columns`, and `splits` that each have a `file` and `bytes`');
  }
  const fields = Object.entries(columns).map(([name, type]): Field => ({ name, ...parseKind(type) }));
  return { fields, crs: crs ? parseCrs(crs) : null, splits, settings: { names: Object.keys(columns), own: settings } };
}

async function* batchesOf(
  rows: ReturnType<InputFormat['read']>,
  fields: Field[],
  context: ReadContext,
): AsyncGenerator<Batch> {
  const buffer = new RowBuffer(fields);
  let held: [row: Row, line: number][] = [];
  const drain = (): Batch => {
    const misfits = new Map<number, string>();
    const batch = buffer.drain((row, reason) => misfits.set(row, reason));
    for (const [row, reason] of [...misfits].sort((a, b) => a[0] - b[0])) {
      context.reject(held[row][1], reason, stringifyJson(held[row][0]));
    }
    held = [];
    return batch.filter((row) => !misfits.has(row));
  };
  for await (const row of rows) {
    buffer.add(row);
    held.push([row, context.lines]);
    if (buffer.full) yield drain();
  }
  yield drain();
}

export function asBatchFormat(format: InputFormat): BatchFormat<Split, Wrapped> {
  return {
    unit: format.unit,
    text: format.text,
    probes: format.probes?.bind(format),

    async plan(files, context) {
      try {
        return checked(await format.plan(files, context));
      } catch (error) {
        throw blame(error, `The format ${format.name} failed to plan ${files[0].label}`);
      }
    },

    async *read(split, { fields, columns, windows, settings: { names, own } }, context) {
      const ownName = (name: string): string => names[fields.findIndex((field) => field.name === name)] ?? name;
      const ownFields = [...fields.map((field, i) => ({ ...field, name: names[i] })), GEOMETRY];
      try {
        const rows = format.read(split, { columns: columns.map(ownName), windows, settings: own }, context);
        for await (const batch of batchesOf(rows, ownFields, context)) {
          yield new Batch(batch.length, (name) => batch.column(ownName(name)));
        }
      } catch (error) {
        throw blame(error, `The format ${format.name} failed to read ${split.label ?? split.file}`);
      }
    },
  };
}
