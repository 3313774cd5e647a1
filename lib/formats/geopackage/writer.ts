import { ByteWriter } from '../../base/bytes.js';
import { GeoshardError, quoted } from '../../base/errors.js';
import { HAS_M, HAS_Z, TYPE_NAMES } from '../../geometry/wkb.js';
import type { Database, Statement } from '../../host/database.js';
import type { Group } from '../../spill/groups.js';
import { readChunks } from '../../storage/files.js';
import { extensionOf, nameOf, shown } from '../../storage/paths.js';
import { scratchFile } from '../../storage/scratch.js';
import { type Column, NULL } from '../../table/column.js';
import { columnsOf, pack, unpack } from '../../table/records.js';
import { DOUBLE, type Field, freeName, namesOf, primaryGeometry, TEXT } from '../../table/schema.js';
import { columnOfValues } from '../../table/values.js';
import { Census } from '../census.js';
import { batchesOf, cutAlongCurve, discard, sorted, spool } from '../curve-sort.js';
import type { Opener } from '../open-table.js';
import type { Encoded, Layout, OutputFormat } from '../output-format.js';
import { Catalogue } from './catalogue.js';
import { hasLog, identifier, inserter, openDatabase, rtreeOf, writeBlob } from './layout.js';
import { KEY_AT, packRtree, triggersOf } from './rtree.js';

/** SQLite's limit, less one for the key. */
const MOST_COLUMNS = 1999;
/** A decimal with 16 significant digits may not come through a double unchanged. */
const TOO_FINE = /[1-9](\.?\d){14,}\.?[1-9]/;
const KEY = 'fid';
const TYPES: Partial<Record<Field['type'], string>> = {
  integer: 'INTEGER',
  double: 'REAL',
  boolean: 'BOOLEAN',
  binary: 'BLOB',
  date: 'DATE',
  timestamp: 'DATETIME',
};

/** The fields as their cells are stored. */
function storedFields(fields: readonly Field[]): Field[] {
  const primary = primaryGeometry(fields);
  return fields.map((field) => {
    const { name, type } = field;
    return field === primary || /^(integer|double|boolean|binary)$/.test(type) ? field : { name, ...TEXT };
  });
}

/** The standard wants milliseconds even where they are zero. */
function spellTimes(times: Column, name: string): Column {
  const texts = Array.from(times.sizes, (_, row) => times.text(row)?.replace(/(:\d\d)(Z?)$/, '$1.000$2'));
  return columnOfValues({ name, ...TEXT }, texts);
}

const hasNaN = ({ view, starts, sizes }: Column): boolean =>
  sizes.some((size, row) => size !== NULL && Number.isNaN(view.getFloat64(starts[row], true)));

/** What the rows turn out to be. */
class Survey {
  readonly census = new Census();
  /** The attribute that is the key, for as long as its values ascend. So a layer that came from a GeoPackage keeps its own. */
  key: Field | undefined;
  /** The names of the decimals that can be stored as numbers. The others stay text, and lose nothing. */
  readonly numeric: Set<string>;
  readonly fields: Field[];
  private lastKey = -1n;

  constructor({ fields }: Layout) {
    this.fields = storedFields(fields);
    this.numeric = new Set(namesOf(fields.filter(({ type }) => type === 'decimal')));
    this.key = fields.find(({ name, type }) => name.toLowerCase() === KEY && type === 'integer');
  }

  async *observe(pieces: AsyncIterable<Encoded>): AsyncGenerator<Encoded> {
    const shape = primaryGeometry(this.fields);
    for await (const piece of pieces) {
      const batch = unpack(piece.bytes, piece.rows, this.fields);
      if (shape) this.census.addShapes(batch.column(shape.name));
      if (this.key && !this.ascends(batch.column(this.key.name))) this.key = undefined;
      for (const name of this.numeric) {
        const cells = batch.column(name);
        if (cells.sizes.some((size, row) => size > 15 && TOO_FINE.test(`${cells.get(row)}`))) this.numeric.delete(name);
      }
      yield piece;
    }
  }

  private ascends({ view, starts, sizes }: Column): boolean {
    return sizes.every((size, row) => {
      const before = this.lastKey;
      if (size !== NULL) this.lastKey = view.getBigInt64(starts[row], true);
      return this.lastKey > before;
    });
  }
}

const blob = new ByteWriter();

function bindCell(insert: Statement, parameter: number, column: Column, row: number, srsId: number): void {
  const { kind, view, starts } = column;
  if (column.sizes[row] === NULL) insert.bind(parameter, null);
  else if (kind.type === 'integer') insert.bind(parameter, view.getBigInt64(starts[row], true));
  else if (kind.type === 'double') insert.bind(parameter, view.getFloat64(starts[row], true));
  else if (kind.type === 'boolean') insert.bind(parameter, view.getUint8(starts[row]));
  else if (kind.type !== 'geometry') insert.bind(parameter, column.cell(row), kind.type === 'text');
  else {
    blob.length = 0;
    writeBlob(column, row, srsId, blob);
    insert.bind(parameter, blob.written());
  }
}

/** Inserts the rows, and gives a record for the R-tree of each that has a place. */
async function* insertRows(
  insert: ReturnType<typeof inserter>,
  rows: Group,
  { fields, key, numeric }: Survey,
  srsId: number,
  opener: Opener,
): AsyncGenerator<Encoded> {
  const shape = primaryGeometry(fields);
  const bound = fields.map((field) => (numeric.has(field.name) ? { ...field, ...DOUBLE } : field));
  const out = new ByteWriter();
  let count = 0n;
  for await (const batch of batchesOf(rows, opener, fields)) {
    const columns = columnsOf(batch.typed(bound), bound);
    const [keys, boxes] = [key && batch.column(key.name), shape && batch.column(shape.name).boxes];
    insert(batch.length, (statement, first, row) => {
      if (columns.length === 0) statement.bind(first, null);
      for (let i = 0; i < columns.length; i++) bindCell(statement, first + i, columns[i], row, srsId);
    });
    let placed = 0;
    out.length = 0;
    for (let row = 0; row < batch.length; row++) {
      count++;
      if (!boxes || Number.isNaN(boxes[row * 4])) continue;
      out.i32(KEY_AT + 8);
      for (let side = 0; side < 4; side++) out.f64(boxes[row * 4 + side]);
      out.i64(keys ? keys.view.getBigInt64(keys.starts[row], true) : count);
      placed++;
    }
    if (placed > 0) yield { rows: placed, bytes: out.written() };
  }
}

/** SQLite tells names apart only by more than their letter case. */
function columnNames(fields: readonly Field[], taken: Set<string>, opener: Opener): string[] {
  return fields.map((field) => {
    const name = freeName(field.name.replaceAll('\0', '') || 'column', taken);
    if (name !== field.name) opener.warn(`In the GeoPackage, column ${quoted(field.name)} is called ${quoted(name)}.`);
    taken.add(name.toLowerCase());
    return name;
  });
}

async function build(
  db: Database,
  layer: string,
  rows: Group,
  survey: Survey,
  layout: Layout,
  opener: Opener,
): Promise<void> {
  const { fields, census } = survey;
  const taken = new Set<string>();
  const names = columnNames(fields, taken, opener);
  const key = identifier(survey.key?.name ?? freeName(KEY, taken));
  const shape = names[fields.indexOf(primaryGeometry(fields) as Field)] as string | undefined;
  const shapeType = (TYPE_NAMES[census.geometryType] || 'Geometry').toUpperCase();
  const definitions = fields.flatMap((field, i) => {
    const own = survey.numeric.has(field.name) ? 'double' : layout.fields[i].type;
    const type = names[i] === shape ? shapeType : (TYPES[own] ?? 'TEXT');
    return field === survey.key ? [] : `${identifier(names[i])} ${type}`;
  });
  const table = identifier(layer);
  const catalogue = new Catalogue(db, layout.crs);
  const { srsId } = catalogue;
  catalogue.addLayer(layer, shape === undefined ? undefined : srsId, census.extent);
  catalogue.markJson(
    layer,
    names.filter((_, i) => layout.fields[i].type === 'json'),
  );
  db.all(`CREATE TABLE ${table} (${[`${key} INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL`, ...definitions].join(', ')})`);
  const insert = inserter(db, `${table} (${names.map(identifier).join() || key})`, names.length || 1);
  const records = await spool(insertRows(insert, rows, survey, srsId, opener), opener);
  await discard(rows);
  if (shape === undefined) return;
  const rtree = rtreeOf(layer, shape);
  catalogue.addShapes(layer, shape, shapeType, srsId, census.howManyHave(HAS_Z), census.howManyHave(HAS_M));
  db.all(`CREATE VIRTUAL TABLE ${identifier(rtree)} USING rtree(id, minx, maxx, miny, maxy)`);
  const placed = census.count - census.unplaced;
  if (placed > 0) await packRtree(db, rtree, sorted(await cutAlongCurve(records, opener), opener), placed);
  for (const trigger of triggersOf(rtree, table, identifier(shape), key)) db.all(trigger);
}

/** The layer is named as the file is, unless that begins as the standard's own tables do. */
function layerOf(path = ''): string {
  const name = nameOf(path);
  return name
    .slice(0, name.length - extensionOf(name).length)
    .replace(/^(?=gpkg|sqlite_|rtree_|$)/i, 'layer_')
    .replace(/^layer_$/, 'layer');
}

export const gpkg: OutputFormat = {
  typed: true,

  encode(batch, { fields }, out, warnings) {
    let spelled = batch;
    for (const { name, type } of fields) {
      if (type === 'timestamp') spelled = spelled.with(name, () => spellTimes(batch.column(name), name));
      if (type === 'double' && hasNaN(batch.column(name))) {
        warnings.add(`A GeoPackage has no NaN, so in column ${quoted(name)} it is written as null.`);
      }
    }
    const stored = storedFields(fields);
    pack(spelled.typed(stored), stored, out);
  },

  async *assemble(pieces, layout, opener, path) {
    const { length } = layout.fields;
    if (length > MOST_COLUMNS) {
      throw new GeoshardError('unsupported', `There are ${length} columns; a GeoPackage's limit is ${MOST_COLUMNS}.`);
    }
    // SQLite would apply the old file's log to the new one.
    if (path !== undefined && (await hasLog(path))) {
      throw new GeoshardError(
        'io',
        `${shown(path)} has a -wal file. Close the program that has it open, or remove both.`,
      );
    }
    const file = scratchFile(await opener.scratch());
    const db = await openDatabase(file, 'the output', 'new');
    try {
      const survey = new Survey(layout);
      const rows = await spool(survey.observe(pieces), opener);
      for (const statement of [
        'PRAGMA journal_mode = OFF',
        'PRAGMA page_size = 16384',
        'PRAGMA cache_size = -65536',
        'BEGIN',
      ])
        db.all(statement);
      await build(db, layerOf(path), rows, survey, layout, opener);
      db.all('COMMIT');
    } finally {
      db.close();
    }
    yield* readChunks(file);
  },
};
