// GeoParquet, Parquet's own geometry types, and plain Parquet that may have WKT, WKB or coordinates in some column.

import { BadValue, GeoshardError } from '../../base/errors.js';
import { KB, MB } from '../../base/limits.js';
import { arePlain } from '../../geometry/wkb.js';
import { scratch } from '../../kernels/workspace.js';
import { storageOf } from '../../storage/files.js';
import { isUrl } from '../../storage/paths.js';
import { Batch } from '../../table/batch.js';
import { cast } from '../../table/cast.js';
import { type Column, ColumnBuilder, totalSize } from '../../table/column.js';
import { type Field, findField, GEOMETRY, type Kind } from '../../table/schema.js';
import { columnOfValues } from '../../table/values.js';
import type { BatchFormat, ReadContext, ReadRequest } from '../input-format.js';
import { sridOf } from '../text/geometry-cell.js';
import { Cursor, sliceOf } from './cursor.js';
import { widthOf } from './encodings.js';
import { explained } from './footer.js';
import { columnReader, coordinateReader, type GeometryReader } from './geometry.js';
import { isFlat, leavesOf, type Node } from './nodes.js';
import { type GroupSplit, planParquet, type Settings } from './plan.js';
import type { StoredRows } from './types.js';
import { conversionOf, converted, isDirect, isStoredAs } from './types.js';

/** Each row is tested against each of them. */
const FEW_WINDOWS = 8;
const [BATCH_ROWS, BATCH_BYTES] = [8192, 8 * MB];

/** The same rows of each column that is read, by the position of its first chunk. */
type Rows = Map<number, StoredRows>;

/** A dictionary can hide how large rows are until they are copied, so columns of `varying` size are measured before that. */
function* withinBatchBytes(rows: Rows, count: number, varying: Node[]): Generator<[Rows, number]> {
  const flat = varying.map(({ chunk }) => rows.get(chunk) as Column);
  if (flat.reduce((bytes, column) => bytes + totalSize(column), 0) <= BATCH_BYTES) return yield [rows, count];
  for (let from = 0, to = 0; from < count; from = to) {
    for (let bytes = 0; to < count && bytes < BATCH_BYTES; to++) {
      for (const { sizes } of flat) bytes += sizes[to];
    }
    const cut = (stored: StoredRows): StoredRows =>
      Array.isArray(stored) ? stored.slice(from, to) : sliceOf(stored, from, to);
    yield [new Map([...rows].map(([key, stored]) => [key, cut(stored)])), to - from];
  }
}

async function* readRows(split: GroupSplit, nodes: Node[], context: ReadContext): AsyncGenerator<[Rows, number]> {
  const { file: path, label = path, stored, chunks, from, to } = split;
  const columns = [...new Map(nodes.map((node) => [node.chunk, node])).values()];
  const share = Math.floor(storageOf(path).chunkBytes / columns.flatMap(leavesOf).length);
  const readBytes = isUrl(path) ? Math.max(256 * KB, share) : 64 * KB;
  const group = { path, label, rows: stored, from, chunks, readBytes, context };
  const cursors = columns.map((node) => new Cursor(group, node));
  const flat = columns.filter(isFlat);
  const varying = flat.filter((node) => widthOf(node) === 0);
  const rowBytes = Math.max(
    split.fullBytes / stored,
    flat.reduce((bytes, node) => bytes + widthOf(node), 0),
  );
  const step = Math.max(1, Math.min(BATCH_ROWS, Math.floor(BATCH_BYTES / rowBytes)));
  for (let done = from, count = 0; done < to; done += count) {
    // A batch ends with a page, unless that would make it small.
    const left = await Promise.all(cursors.map((cursor) => cursor.leftInPage()));
    count = Math.min(step, to - done, ...left.filter((rows) => rows * 8 >= step));
    const values = await Promise.all(cursors.map((cursor) => cursor.take(count)));
    yield* withinBatchBytes(new Map(columns.map(({ chunk }, i) => [chunk, values[i]])), count, varying);
  }
}

/** The bad rows of a batch: for each, what is wrong and what it holds. */
type Faults = Map<number, [reason: string, text: string]>;

/** Where the geometries need no parsing, and there are windows, it also tells which rows meet them. */
function readGeometries(
  reader: GeometryReader,
  kind: Kind,
  count: number,
  faults: Faults,
  windows?: Float64Array,
): { cells: Column; meeting?: Int32Array } {
  const { cells } = reader;
  const plain =
    cells &&
    scratch((space) => {
      const table = space.putColumns([cells]);
      if (!arePlain(space, table, count)) return undefined;
      const rows = windows && space.run.rowsMeeting(table, count, space.put(windows), windows.length / 4);
      return { cells: cells.as(kind), meeting: rows ? space.ints(rows, space.result()) : undefined };
    });
  if (plain) return plain;
  const builder = new ColumnBuilder(
    kind,
    count,
    cells?.sizes.reduce((bytes, size) => bytes + size + 1, 0),
  );
  for (let row = 0; row < count; row++) {
    try {
      if (reader.write(row, builder.out)) builder.end();
      else builder.endNull();
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      builder.endNull();
      if (!faults.has(row)) faults.set(row, [error.message, reader.text(row)]);
    }
  }
  return { cells: builder.finish() };
}

/** Some cells, and what has yet to be done to make them a column. */
interface Pending {
  cells: Column;
  finish?(cells: Column): Column;
}

/** Values are converted when they are asked for, so that a filter spares that for the rows that it drops. */
class StoredBatch extends Batch {
  constructor(
    length: number,
    private readonly pendingOf: (name: string) => Pending,
  ) {
    super(length, (name) => {
      const { cells, finish } = pendingOf(name);
      return finish ? finish(cells) : cells;
    });
  }

  override take(rows: Int32Array): Batch {
    if (rows.length * 2 > this.length) return super.take(rows);
    return new StoredBatch(rows.length, (name) => {
      const { cells, finish } = this.pendingOf(name);
      return { cells: cells.take(rows), finish };
    });
  }
}

function pendingAttribute(
  stored: StoredRows,
  node: Node,
  field: Field,
  split: GroupSplit,
  context: ReadContext,
): Pending {
  const finish = (cells: StoredRows): Column => readAttribute(cells, node, field, split, context);
  // Any other conversion may warn or fail, which must not depend on the rows that are kept.
  const canWait =
    !Array.isArray(stored) && isStoredAs(node, field) && isDirect(node, { ...conversionOf(node), kind: field });
  return canWait ? { cells: stored, finish } : { cells: finish(stored) };
}

/** A file may store a column in a narrower type than the other files of the table do. */
function readAttribute(stored: StoredRows, node: Node, field: Field, split: GroupSplit, context: ReadContext): Column {
  const warn = (message: string): void => context.warn(message);
  if (isStoredAs(node, field)) return converted(stored, node, { ...conversionOf(node), kind: field }, warn);
  return cast(converted(stored, node, conversionOf(node), warn), { ...field, lossless: true }, (_, reason) => {
    const remedy = `--types ${field.name}:text keeps every value.`;
    throw new GeoshardError('input', `In ${split.label}, ${reason} because of the other files. ${remedy}`);
  });
}

async function* readGroup(
  split: GroupSplit,
  request: ReadRequest<Settings>,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const { fields, settings } = request;
  const { attributes, geometry: own, encoding } = settings.shapes[split.shape];
  // Where bad rows are skipped, which rows remain must not depend on the columns that are asked for.
  const skips = split.rows === undefined;
  const decides = (i: number): boolean => skips && attributes[i]?.geometry !== undefined;
  const geometry = skips || !settings.everyGeometry || request.columns.includes(GEOMETRY.name) ? own : [];
  const wanted = fields.flatMap(({ name }, i) => (request.columns.includes(name) || decides(i) ? [i] : []));
  const given = [...wanted.map((i) => fields[i]), ...(geometry.length > 0 ? [GEOMETRY] : [])];
  const windows =
    request.windows && request.windows.length <= FEW_WINDOWS ? Float64Array.from(request.windows.flat()) : undefined;
  let first = 0;
  for await (const [rows, count] of readRows(
    split,
    [...geometry, ...wanted.flatMap((i) => attributes[i] ?? [])],
    context,
  )) {
    const storedOf = ({ chunk }: Node): StoredRows => rows.get(chunk) as StoredRows;
    const faults: Faults = new Map();
    const columns = wanted.map((i): Pending => {
      const node = attributes[i];
      if (!node)
        return {
          cells: columnOfValues(fields[i], [split.partitions[i - attributes.length]]).take(new Int32Array(count)),
        };
      if (!node.geometry) return pendingAttribute(storedOf(node), node, fields[i], split, context);
      const { crs, encoding } = node.geometry;
      const reader = columnReader(storedOf(node), node, encoding, sridOf(crs));
      return { cells: cast(readGeometries(reader, { type: 'geometry', crs }, count, faults).cells, fields[i]) };
    });
    let meeting: Int32Array | undefined;
    if (geometry.length > 0) {
      const reader =
        geometry.length > 1
          ? coordinateReader(geometry.map(storedOf), geometry)
          : columnReader(storedOf(geometry[0]), geometry[0], encoding, settings.srid);
      const read = readGeometries(reader, GEOMETRY, count, faults, windows);
      columns.push({ cells: read.cells });
      meeting = read.meeting;
    }
    for (const [row, fault] of [...faults].sort((a, b) => a[0] - b[0])) context.reject(first + row, ...fault);
    first += count;
    context.lines += count;
    const batch = new StoredBatch(count, (name) => columns[given.indexOf(findField(given, name))]);
    if (faults.size === 0) yield meeting && meeting.length < count ? batch.take(meeting) : batch;
    else if (faults.size < count) yield batch.filter((row) => !faults.has(row));
  }
}

const parquet: BatchFormat<GroupSplit, Settings> = {
  unit: 'row',
  plan: planParquet,

  async *read(split, request, context) {
    try {
      yield* readGroup(split, request, context);
    } catch (error) {
      throw explained(error, split.label ?? split.file);
    }
  },
};

export default parquet;
