// GeoPackage in. Each task reads a range of keys. A window is put to the R-tree once, beforehand.
import { textOf } from '../../base/bytes.js';
import { BadValue } from '../../base/errors.js';
import { MB } from '../../base/limits.js';
import type { Box } from '../../geometry/box.js';
import { STORED, type Statement } from '../../host/database.js';
import { Batch } from '../../table/batch.js';
import { type Column, ColumnBuilder, totalSize } from '../../table/column.js';
import { type Field, GEOMETRY, TEXT } from '../../table/schema.js';
import { columnOfValues } from '../../table/values.js';
import type { BatchFormat, PlanContext } from '../input-format.js';
import { columnOfText, type Listener, listenerOf } from '../stored-text.js';
import { lotsOf, readLot } from './btree.js';
import { isStoredAsText, openDatabase, parseBlob } from './layout.js';
import { type KeySplit, planPackages, type Settings } from './plan.js';

const [BATCH_ROWS, BATCH_CELLS, BATCH_BYTES] = [4096, 1 << 20, 2 * MB];
/** Past so many rows in a window, their keys would take too much memory, and the layer is read through. */
const MOST_KEYS = 2_000_000;
const PROBES = 4;

const hasBytes = (field: Field): boolean => field.type === 'binary' || isStoredAsText(field);

/** Writes a cell that is not null. It may be of any storage class, and is a BadValue if it spells no value of the field. */
function writeCell(rows: Statement, column: number, stored: number, field: Field, { out }: ColumnBuilder): void {
  const { type } = field;
  if (type === 'integer' && stored === STORED.integer) out.i64(rows.integer(column));
  else if (type === 'double' && stored <= STORED.real) out.f64(rows.real(column));
  else if (type === 'boolean' && stored <= STORED.real) out.u8(Number(rows.real(column) !== 0));
  // SQLite's own spelling of a real has only 15 digits.
  else if (stored === STORED.real && isStoredAsText(field)) out.ascii(`${rows.real(column)}`);
  else {
    const { view, start, size } = rows.bytes(column);
    if (type === 'geometry' && size > 0) parseBlob(view, start, size, out);
    else if (hasBytes(field)) out.copy(view, start, size);
    else {
      const value = columnOfValues(field, [textOf(new Uint8Array(view.buffer, start, size)) || null]);
      if (value.sizes[0] > 0) out.append(value.cell(0));
    }
  }
}

/** Their keys, and for each field its cells. Those that are stored as text are still that. */
interface Rows {
  keys: ArrayLike<number>;
  columns: Column[];
}

/** Takes rows until they make a batch. The statement has the fields' columns and then the key, and stands on a row. */
function takeRows(rows: Statement, fields: Field[], listener: Listener): Rows & { more: boolean } {
  const most = Math.min(BATCH_ROWS, Math.ceil(BATCH_CELLS / fields.length));
  const builders = fields.map((field) => new ColumnBuilder(isStoredAsText(field) ? TEXT : field, most));
  const keys: number[] = [];
  for (;;) {
    let bytes = 0;
    for (let i = 0; i < fields.length; i++) {
      const [builder, stored] = [builders[i], rows.storageClass(i)];
      const before = builder.out.length;
      try {
        if (stored !== STORED.null) writeCell(rows, i, stored, fields[i], builder);
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        builder.out.length = before;
        listener.misfit(keys.length, error.message);
      }
      // Where a number or a shape should be, empty text is null.
      const blank = builder.out.length === before && !hasBytes(fields[i]);
      if (stored === STORED.null || blank) builder.endNull();
      else builder.end();
      bytes += builder.out.length;
    }
    keys.push(rows.real(fields.length));
    const more = rows.step();
    if (!more || keys.length === most || bytes > BATCH_BYTES)
      return { columns: builders.map((it) => it.finish()), keys, more };
  }
}

function statementOf(
  { relation: { table, key }, range, keys }: KeySplit,
  columns: string[],
): [string, ...(string | bigint)[]] {
  const select = `SELECT ${[...columns, key ?? 'NULL']} FROM ${table}`;
  if (keys) return [`${select} WHERE ${key} IN (SELECT value FROM json_each(?)) ORDER BY ${key}`, keys];
  return range ? [`${select} WHERE ${key} BETWEEN ? AND ? ORDER BY ${key}`, ...range.map(BigInt)] : [select];
}

/** `positions` are those of the fields in the table. */
async function* selectRows(
  split: KeySplit,
  fields: Field[],
  positions: number[],
  listener: Listener,
): AsyncGenerator<Rows> {
  const db = await openDatabase(split.file, split.label, 'read');
  try {
    const rows = db.prepare(
      ...statementOf(
        split,
        positions.map((position) => split.relation.columns[position] ?? 'NULL'),
      ),
    );
    for (let more = rows.step(); more; ) {
      const taken = takeRows(rows, fields, listener);
      more = taken.more;
      yield taken;
    }
  } finally {
    db.close();
  }
}

/** The same rows, from the table's own pages as far as they are plain. */
async function* readRows(
  split: KeySplit,
  fields: Field[],
  positions: number[],
  listener: Listener,
): AsyncGenerator<Rows> {
  const {
    file,
    range,
    keys,
    relation: { tree },
  } = split;
  const lots = tree && range && !keys && (await lotsOf(file, tree, Number(range[0]), Number(range[1])));
  if (!lots) return yield* selectRows(split, fields, positions, listener);
  for (const lot of lots) {
    const rows = await readLot(file, tree, lot, fields, positions);
    yield* rows
      ? [rows]
      : selectRows({ ...split, range: [`${lot.first}`, `${lot.last}`] }, fields, positions, listener);
  }
}

/** The keys of the rows whose boxes meet a window, in order. Undefined if there are too many. */
async function keysIn(split: KeySplit, windows: Box[], most: number, context: Pick<PlanContext, 'breathe'>) {
  const db = await openDatabase(split.file, split.label, 'read');
  try {
    const keys: bigint[] = [];
    for (const window of windows) {
      const meets = 'maxx >= ? AND maxy >= ? AND minx <= ? AND miny <= ?';
      const found = db.prepare(`SELECT id FROM ${split.relation.rtree} WHERE ${meets}`, ...window);
      while (found.step()) if (keys.push(found.integer(0)) > most) return undefined;
      await context.breathe();
    }
    return BigInt64Array.from(keys).sort();
  } finally {
    db.close();
  }
}

const geopackage: BatchFormat<KeySplit, Settings> = {
  unit: 'feature',
  plan: planPackages,

  async *read(split, request, context) {
    const { relation, label, line } = split;
    const asked = request.fields.filter(({ name }) => request.settings.checksAll || request.columns.includes(name));
    const fields = [...asked, GEOMETRY];
    const attributes = [...relation.columns.keys()].filter((position) => position !== relation.shapeAt);
    const positions = [...asked.map((field) => attributes[request.fields.indexOf(field)]), relation.shapeAt];
    const faults = new Map<number, string>();
    const listener = listenerOf(label, faults, context);
    for await (const { keys, columns } of readRows(split, fields, positions, listener)) {
      const cells = fields.map((field, i) =>
        isStoredAsText(field) ? columnOfText(columns[i], field, field, listener) : columns[i],
      );
      // A bad row goes by its key, which is what other programs show of it.
      for (const [row, reason] of [...faults].sort(([a], [b]) => a - b)) {
        context.reject(line === undefined ? context.lines + row : keys[row] - line, reason, '');
      }
      context.lines += keys.length;
      for (const column of columns) context.bytesRead += totalSize(column);
      const batch = Batch.of(keys.length, fields, cells);
      yield faults.size > 0 ? batch.filter((row) => !faults.has(row)) : batch;
      faults.clear();
    }
  },

  probes(split, share) {
    if (!split.range || split.keys) return [split];
    const [first, last] = split.range.map(BigInt);
    const step = (last - first) / BigInt(PROBES) + 1n;
    const length = BigInt(Math.ceil(Number(step) * Math.min(1, share)));
    const probes: KeySplit[] = [];
    for (let from = first; from <= last; from += step) {
      const to = from + length - 1n < last ? from + length - 1n : last;
      const bytes = Math.ceil((split.bytes * Number(to - from + 1n)) / Number(last - first + 1n));
      probes.push({ ...split, bytes, line: Number(from), range: [`${from}`, `${to}`] });
    }
    return probes;
  },

  async pruneSplits(splits, windows, _settings, context) {
    const narrowed: KeySplit[] = [];
    let [keys, at, room]: [BigInt64Array | undefined, number, number] = [undefined, 0, MOST_KEYS];
    for (const [i, split] of splits.entries()) {
      const { relation, range } = split;
      if (relation !== splits[i - 1]?.relation) {
        [keys, at] = [relation.rtree ? await keysIn(split, windows, room, context) : undefined, 0];
        room -= keys?.length ?? 0;
      }
      if (!keys || !range) {
        narrowed.push(split);
        continue;
      }
      const [from, last] = [at, BigInt(range[1])];
      while (at < keys.length && keys[at] <= last) at++;
      const share = Math.min(1, (at - from) / Number(last - BigInt(range[0]) + 1n));
      if (at > from)
        narrowed.push({ ...split, bytes: Math.ceil(split.bytes * share), keys: `[${keys.subarray(from, at)}]` });
    }
    return narrowed;
  },
};

export default geopackage;
