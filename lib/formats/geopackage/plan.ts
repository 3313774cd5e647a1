import { GeoshardError, quoted } from '../../base/errors.js';
import type { Box } from '../../geometry/box.js';
import { type Crs, LON_LAT, parseCrs } from '../../geometry/crs.js';
import { type Database, STORED } from '../../host/database.js';
import { readChunks } from '../../storage/files.js';
import { isUrl } from '../../storage/paths.js';
import { BINARY, BOOLEAN, DOUBLE, type Field, INTEGER, type Kind, namesOf, TEXT } from '../../table/schema.js';
import { columnOfValues } from '../../table/values.js';
import { noGeometryIn, withTypes } from '../column-options.js';
import type { SniffedFile } from '../input-files.js';
import type { InputFile, Plan, PlanContext, Split } from '../input-format.js';
import { chosenLayer, commonCrs, commonFields, severalLayers } from '../layers.js';
import { kindOfTimes } from '../stored-text.js';
import { unzipped } from '../zip.js';
import type { Tree } from './btree.js';
import { hasLog, identifier, openDatabase, rtreeOf } from './layout.js';
import { extentOfRtree } from './rtree.js';

/** What a statement needs to know of a layer. Every name is already quoted. */
export interface Relation {
  table: string;
  /** The plan's fields, and among them the shapes. */
  columns: string[];
  /** -1 if there are none. */
  shapeAt: number;
  /** Its integer primary key. A view has none, and is one split. */
  key?: string;
  rtree?: string;
  /** Given if its pages may be read without SQLite. */
  tree?: Tree;
}

export interface KeySplit extends Split {
  label: string;
  relation: Relation;
  /** Its first and last key. They may be too large for a number. */
  range?: [first: string, last: string];
  /** Of the keys in its range, only these are wanted. */
  keys?: string;
}

export interface Settings {
  /** Bad rows are skipped, so every cell is checked: the same rows must go whichever columns are asked for. */
  checksAll: boolean;
}

interface Package extends InputFile {
  /** Given if the file's pages are whole, and none has been replaced by one in a log. */
  pageBytes?: number;
}

interface Layer {
  name: string;
  label: string;
  fields: Field[];
  crs: Crs | null;
  geometry?: string;
  splits: KeySplit[];
}

/** The first rows stand for all in what a layer does not declare. */
const SAMPLE_ROWS = 1000;
/** Fewer do for the size of a row, which only decides how many splits there are. */
const MEASURED_ROWS = 100;

const has = (db: Database, table: string): boolean => db.all('SELECT 1 FROM pragma_table_info(?)', table).length > 0;

/** The standard's types, and beyond them SQLite's own reading of a type's name. Undefined if the values must tell. */
function kindOfType(type: string): Kind | undefined {
  if (/^BOOL/.test(type)) return BOOLEAN;
  if (type === 'DATE') return { type: 'date' };
  if (/^(DATETIME|TIMESTAMP)/.test(type)) return { type: 'timestamp' };
  if (/(?<!PO)INT/.test(type)) return INTEGER;
  if (/CHAR|CLOB|TEXT/.test(type)) return TEXT;
  if (/BLOB/.test(type)) return BINARY;
  return /REAL|FLOA|DOUB/.test(type) ? DOUBLE : undefined;
}

function fieldOf(db: Database, table: string, name: string, declared: Kind | undefined): Field {
  if (declared && declared.type !== 'timestamp' && declared.type !== 'date') return { name, ...declared };
  const first = `SELECT ${identifier(name)} AS value FROM ${table} LIMIT ${SAMPLE_ROWS}`;
  const values = db.all<{ value: unknown }>(first).flatMap(({ value }) => [value ?? []].flat());
  if (declared) {
    const kind = kindOfTimes(columnOfValues({ name, ...TEXT }, values));
    // Some programs declare a date and store a time.
    const timed = values.some((value) => /[1-9]/.test(`${value}`.slice('yyyy-mm-dd'.length)));
    return { name, ...(declared.type === 'date' && kind !== TEXT && !timed ? declared : kind) };
  }
  if (values.some((value) => value instanceof Uint8Array)) return { name, ...BINARY };
  return values.some((value) => typeof value === 'string') ? { name, ...TEXT } : { name, ...TEXT, untyped: true };
}

function crsOf(db: Database, srsId: number, label: string, { warn }: PlanContext): Crs | null {
  type Row = Record<'organization' | 'organization_coordsys_id' | 'definition' | 'definition_12_063', unknown>;
  const [row] = db.all<Row>('SELECT * FROM gpkg_spatial_ref_sys WHERE srs_id = ?', srsId);
  const authority = `${row?.organization ?? ''}`.toUpperCase();
  // -1 and 0 are the standard's undefined systems, and GDAL has one of its own.
  if (!row || srsId <= 0 || authority === 'GDAL') return null;
  const id = /^(?!NONE$)\w+$/.test(authority) ? `${authority}:${row.organization_coordsys_id}` : undefined;
  if (id === LON_LAT.id) return LON_LAT;
  const definition = [row.definition_12_063, row.definition].find((text) => /^\s*\w+\s*\[/.test(`${text}`));
  if (definition) return { ...parseCrs(`${definition}`), ...(id && { id }) };
  if (!id) warn(`The CRS of ${label} has neither a code nor WKT. Name it with --crs.`);
  return id ? { id } : null;
}

function meanRowBytes(db: Database, { table, columns }: Relation): number {
  const rows = db.prepare(`SELECT ${columns} FROM ${table} LIMIT ${MEASURED_ROWS}`);
  let [count, bytes] = [0, 0];
  for (; rows.step(); count++) {
    for (const i of columns.keys()) bytes += rows.storageClass(i) < STORED.text ? 8 : 1 + rows.bytes(i).size;
  }
  return bytes / count;
}

function splitsOf(db: Database, file: InputFile, relation: Relation, mbr: Box | undefined, size: number): KeySplit[] {
  const { table, key } = relation;
  const whole = { file: file.path, label: file.label, relation, mbr, bytes: file.size };
  if (!key) return [whole];
  const [least, most] = ['min', 'max'].map(
    (end) => db.all<{ key: number | bigint | null }>(`SELECT ${end}(${key}) AS key FROM ${table}`)[0].key,
  );
  if (least === null || most === null) return [];
  // Only SQLite reads keys that are negative, or too large for a number.
  if (least < 0 || most > Number.MAX_SAFE_INTEGER) whole.relation = { ...relation, tree: undefined };
  const span = BigInt(most) - BigInt(least) + 1n;
  const bytes = Math.min(file.size, Number(span) * meanRowBytes(db, relation));
  const count = Math.min(Number(span), Math.ceil(bytes / size));
  const border = (i: number): bigint => BigInt(least) + (span * BigInt(i)) / BigInt(count);
  return Array.from({ length: count }, (_, i) => ({
    ...whole,
    bytes: Math.ceil(bytes / count),
    line: Number(border(i)),
    range: [`${border(i)}`, `${border(i + 1) - 1n}`],
  }));
}

function treeOf(db: Database, { pageBytes }: Package, name: string, width: number, keyAt: number): Tree | undefined {
  const [table] = db.all<{ rootpage: number }>(
    "SELECT rootpage FROM sqlite_schema WHERE type = 'table' AND name = ?",
    name,
  );
  return pageBytes && table?.rootpage > 1 ? { root: table.rootpage, pageBytes, width, keyAt } : undefined;
}

function openLayer(db: Database, file: Package, name: string, context: PlanContext): Layer {
  const table = identifier(name);
  const about = <Row>(list: string): Row[] =>
    has(db, list) ? db.all<Row>(`SELECT * FROM ${list} WHERE lower(table_name) = lower(?)`, name) : [];
  const [shapes] = about<{ column_name: string; srs_id: number }>('gpkg_geometry_columns');
  const notes = about<{ column_name: string; mime_type: string }>('gpkg_data_columns');
  const all = db.all<{ name: string; type: string; pk: number; hidden: number }>(
    'SELECT * FROM pragma_table_xinfo(?)',
    name,
  );
  const geometry = shapes && all.find((column) => column.name.toLowerCase() === `${shapes.column_name}`.toLowerCase());
  if (all.length === 0 || (shapes && !geometry)) {
    throw new GeoshardError(
      'input',
      `${file.label} lists the layer ${quoted(name)}, but lacks its table or its shapes.`,
    );
  }
  const fields = all
    .filter((column) => column !== geometry)
    .map((column) => {
      const json = notes.some((note) => note.column_name === column.name && note.mime_type === 'application/json');
      return fieldOf(db, table, column.name, json ? { type: 'json' } : kindOfType(column.type.toUpperCase()));
    });
  const keys = all.filter(({ pk }) => pk > 0);
  const key = keys.length === 1 && /^INTEGER$/i.test(keys[0].type) ? identifier(keys[0].name) : undefined;
  const rtree = geometry && key && has(db, rtreeOf(name, geometry.name)) ? rtreeOf(name, geometry.name) : undefined;
  const relation: Relation = {
    table,
    columns: all.map((column) => identifier(column.name)),
    shapeAt: geometry ? all.indexOf(geometry) : -1,
    key,
    rtree: rtree && identifier(rtree),
    tree:
      key && !all.some(({ hidden }) => hidden) ? treeOf(db, file, name, all.length, all.indexOf(keys[0])) : undefined,
  };
  return {
    name,
    label: file.label,
    // Any cell can be read as its text, even one that does not fit the type that its column declares.
    fields: withTypes(fields, context.options.types).map((asked, i) => (asked.type === 'text' ? asked : fields[i])),
    crs: shapes ? crsOf(db, shapes.srs_id, file.label, context) : null,
    geometry: geometry?.name,
    splits: splitsOf(db, file, relation, rtree ? extentOfRtree(db, rtree) : undefined, context.splitBytes),
  };
}

function layersOf(db: Database, file: Package, context: PlanContext): Layer[] {
  const { label } = file;
  if (!has(db, 'gpkg_contents')) throw new GeoshardError('input', `${label} is a SQLite database, but no GeoPackage.`);
  const listed =
    "SELECT table_name FROM gpkg_contents WHERE lower(data_type) IN ('features', 'attributes', 'aspatial')";
  const all = db.all<{ table_name: string }>(`${listed} ORDER BY 1`).map((row) => `${row.table_name}`);
  const chosen = chosenLayer(label, all, context.options);
  // QGIS saves a map's styles in a table.
  const names = chosen === undefined ? all.filter((name) => name !== 'layer_styles') : [chosen];
  if (names.length === 0)
    throw new GeoshardError('unsupported', `${label} has no layer of rows. Rasters are not read.`);
  if (names.length === 1) return [openLayer(db, file, names[0], context)];
  const formOf = (name: string): string =>
    JSON.stringify([
      db.all('SELECT name, type FROM pragma_table_xinfo(?)', name),
      has(db, 'gpkg_geometry_columns') && db.all('SELECT srs_id FROM gpkg_geometry_columns WHERE table_name = ?', name),
    ]);
  if (new Set(names.map(formOf)).size > 1) throw severalLayers(label, names);
  context.warn(`The ${names.length} layers of ${label} are alike, and are read as one. --layer chooses among them.`);
  return names.map((name) => openLayer(db, { ...file, label: `${label}, layer ${quoted(name)}` }, name, context));
}

/** SQLite reads only from a disk. A copy would lack the last edits, if those are still in a log beside the file. */
async function onDisk({ head, ...file }: SniffedFile, context: PlanContext): Promise<Package> {
  const { path, label } = file;
  if (head.toString('latin1', 0, 15) !== 'SQLite format 3') {
    throw new GeoshardError('input', `${label} does not start as a GeoPackage does.`);
  }
  const logged = (head[18] === 2 || !isUrl(path)) && (await hasLog(path));
  if (logged && isUrl(path))
    throw new GeoshardError('unsupported', `${label} has edits in ${label}-wal. Copy both files to a disk.`);
  // The header has the size of a page, where 1 stands for 65,536, and how many of its bytes are set aside.
  const pageBytes = logged || head[20] ? undefined : (head[16] << 8) | (head[17] << 16);
  return { ...(isUrl(path) ? await context.spool(label, readChunks(path)) : file), pageBytes };
}

export async function planPackages(files: InputFile[], context: PlanContext): Promise<Plan<KeySplit, Settings>> {
  const layers: Layer[] = [];
  for (const given of files) {
    for await (const member of unzipped(given, '.gpkg', context)) {
      await context.breathe();
      const file = await onDisk(member, context);
      const db = await openDatabase(file.path, file.label, 'read');
      try {
        layers.push(...layersOf(db, file, context));
      } finally {
        db.close();
      }
    }
  }
  const fields = commonFields(layers, context);
  const geometry = layers.find((layer) => layer.geometry)?.geometry;
  const splits = layers.flatMap((layer) => layer.splits);
  return {
    fields,
    crs: commonCrs(layers, context),
    splits,
    settings: { checksAll: context.options.onError === 'skip' },
    geometryName: geometry,
    noGeometry: geometry ? undefined : noGeometryIn(layers[0].label, namesOf(fields)),
    detected: {
      layer: [...new Set(layers.map(({ name }) => name))].join(', '),
      index: splits.length > 0 && splits.every(({ relation }) => relation.rtree),
    },
  };
}
