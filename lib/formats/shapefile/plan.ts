// Plans from headers alone: the .shx and the .dbf have entries of one size, so a split is a range of record numbers.
import { GeoshardError, plural, quoted } from '../../base/errors.js';
import type { Box } from '../../geometry/box.js';
import { type Crs, parseCrs } from '../../geometry/crs.js';
import { readRange } from '../../storage/files.js';
import { nameOf } from '../../storage/paths.js';
import { type Field, namesOf, withUniqueNames } from '../../table/schema.js';
import { withTypes } from '../column-options.js';
import type { InputFile, Plan, PlanContext, Split } from '../input-format.js';
import { chosenLayer, commonCrs } from '../layers.js';
import { type Dbf, type DbfColumn, readDbfHeader } from './dbf.js';
import { COMPANIONS, type Layer, layerBeside, readNote } from './layers.js';
import { countEntries, ENTRY_BYTES, HEADER_BYTES, readHeader, rebuildIndex } from './shp.js';

export interface RecordSplit extends Split {
  /** The size of the .shp. */
  size: number;
  shx: string;
  /** Its columns are in the order of the plan's fields. */
  dbf?: Dbf;
  /** Its records, from 0, up to but without `to`. */
  from: number;
  to: number;
}

export interface Settings {
  /** Bad rows are skipped, so every cell is checked: the same rows must go whichever columns are asked for. */
  checksAll: boolean;
}

interface OpenLayer {
  shp: InputFile;
  shx: InputFile;
  dbf?: Dbf;
  records: number;
  box?: Box;
  crs?: Crs;
  paths: string[];
}

async function layersOf(file: InputFile, context: PlanContext): Promise<Layer[]> {
  const zipped = !/\.shp$/i.test(file.label) && (await readRange(file.path, 0, 2)).toString('latin1') === 'PK';
  if (zipped) return (await import('./zip.js')).unzipLayers(file, context);
  if (/\.zip$/i.test(file.label)) throw new GeoshardError('input', `${file.label} does not start as a zip file does.`);
  chosenLayer(file.label, [nameOf(file.label).replace(/\.shp(\.gz)?$/i, '')], context.options);
  return [await layerBeside(file, context)];
}

async function crsOf({ prj, refused }: Layer, { options, warn }: PlanContext): Promise<Crs | undefined> {
  if (refused?.prj && options.crs === undefined) warn(`${refused.prj}, so the CRS is not known. Name it with --crs.`);
  // Esri appends a vertical system after a comma, which is not WKT, and whose unit would pass for that of x and y.
  const definition = (await readNote(prj)).replace(/\s*,\s*VERTCS\[.*/s, '');
  try {
    return definition ? parseCrs(definition) : undefined;
  } catch {
    warn(`${prj?.label} is not used, because ${quoted(definition)} is not WKT. Name the CRS with --crs.`);
    return undefined;
  }
}

async function openDbf(layer: Layer, records: number, context: PlanContext): Promise<Dbf | undefined> {
  const { shp, dbf, refused } = layer;
  if (!dbf?.size) {
    const cause = refused?.dbf ?? `${shp.label} has ${dbf ? 'an empty' : 'no'} .dbf beside it`;
    context.warn(`${cause}, so the rows have no attributes.`);
    return undefined;
  }
  const table = await readDbfHeader(dbf, layer, context);
  if (table.records === records) return table;
  const counts = `${shp.label} has ${plural(records, 'shape')} but ${dbf.label} has ${plural(table.records, 'record')}`;
  throw new GeoshardError('input', `${counts}, so they cannot be paired. Without the .dbf, the shapes are read alone.`);
}

async function openLayer(layer: Layer, context: PlanContext): Promise<OpenLayer> {
  const { shp } = layer;
  const header = await readHeader(shp);
  const shx = layer.shx?.size ? layer.shx : await context.spool(shp.label, rebuildIndex(shp, header));
  const records = shx === layer.shx ? await countEntries(shx) : (shx.size - HEADER_BYTES) / ENTRY_BYTES;
  const dbf = await openDbf(layer, records, context);
  const paths = [shp.path, ...COMPANIONS.flatMap((companion) => layer[companion]?.path ?? [])];
  return { shp, shx, dbf, records, box: header.box, crs: await crsOf(layer, context), paths };
}

/** The columns, under names that are unique. */
function columnsOf({ dbf }: OpenLayer): DbfColumn[] {
  const columns = dbf?.columns ?? [];
  return namesOf(withUniqueNames(columns)).map((name, i) => ({ ...columns[i], name }));
}

/** Any cell can be read as the text that it is, and an integer's as a double, even if its column's type is wrong. */
function asAsked(column: DbfColumn, asked: Field | undefined): DbfColumn {
  const direct = asked?.type === 'text' || (asked?.type === 'double' && column.type === 'integer');
  return direct ? { ...column, type: asked.type as DbfColumn['type'] } : column;
}

function disagreement(layers: OpenLayer[], odd: OpenLayer, mine: string, firsts: string): GeoshardError {
  const others =
    layers.length > 2
      ? ` The layers are ${layers
          .map(({ shp }) => shp.label)
          .slice(0, 20)
          .join(', ')}.`
      : '';
  const difference = `${odd.shp.label} has ${mine}, but ${layers[0].shp.label} has ${firsts}`;
  return new GeoshardError('input', `${difference}.${others} Read them apart; --layer chooses one in a zip.`);
}

/** Each layer's columns in the order of the first one's, with which they must agree in name and type. */
function alignColumns(layers: OpenLayer[], { options }: PlanContext): DbfColumn[][] {
  const key = ({ name }: Field): string => name.toLowerCase();
  const listed = (columns: DbfColumn[]): string =>
    columns.length > 0 ? `the columns ${namesOf(columns).slice(0, 20).map(quoted).join(', ')}` : 'no columns';
  const first = columnsOf(layers[0]);
  const asked = withTypes(first, options.types);
  const model = first.map((column, i) => asAsked(column, asked[i]));
  return layers.map((layer) => {
    const own = new Map(columnsOf(layer).map((column) => [key(column), column]));
    if (own.size !== model.length || !model.every((column) => own.has(key(column)))) {
      throw disagreement(layers, layer, listed([...own.values()]), listed(model));
    }
    return model.map((wanted, i) => {
      const retyped = Object.keys(options.types ?? {}).some((name) => name.toLowerCase() === key(wanted));
      const column = asAsked(own.get(key(wanted)) as DbfColumn, retyped ? asked[i] : undefined);
      if (column.type === wanted.type) return column;
      const mine = `column ${quoted(column.name)} as ${column.type}`;
      throw disagreement(layers, layer, mine, `it as ${wanted.type} (--types can make both text, or numbers double)`);
    });
  });
}

/** The records of a split from `from` up to `to`. */
export function partOf(split: RecordSplit, from: number, to: number): RecordSplit {
  return {
    ...split,
    from,
    to,
    line: from + 1,
    bytes: Math.ceil((split.bytes * (to - from)) / (split.to - split.from)),
  };
}

function splitsOf({ shp, shx, dbf, records, box }: OpenLayer, columns: DbfColumn[], splitBytes: number): RecordSplit[] {
  const bytes = shp.size + records * (ENTRY_BYTES + (dbf?.recordBytes ?? 0));
  const files = { file: shp.path, label: shp.label, size: shp.size, shx: shx.path, dbf: dbf && { ...dbf, columns } };
  const whole: RecordSplit = { ...files, bytes, mbr: box, from: 0, to: records };
  const count = Math.min(records, Math.ceil(bytes / splitBytes));
  const border = (i: number): number => Math.floor((records * i) / count);
  return Array.from({ length: count }, (_, i) => partOf(whole, border(i), border(i + 1)));
}

export async function planShapefiles(files: InputFile[], context: PlanContext): Promise<Plan<RecordSplit, Settings>> {
  const layers: OpenLayer[] = [];
  for (const file of files) {
    await context.breathe();
    for (const layer of await layersOf(file, context)) layers.push(await openLayer(layer, context));
  }
  const columns = alignColumns(layers, context);
  const encodings = new Set(layers.flatMap(({ dbf }) => dbf?.encoding.name ?? []));
  return {
    fields: columns[0].map(({ name, type }) => ({ name, type })),
    crs: commonCrs(
      layers.map(({ shp, crs }) => ({ label: shp.label, crs })),
      context,
    ),
    splits: layers.flatMap((layer, i) => splitsOf(layer, columns[i], context.splitBytes)),
    inputs: layers.flatMap(({ paths }) => paths),
    settings: { checksAll: context.options.onError === 'skip' },
    detected: encodings.size > 0 ? { encoding: [...encodings].join(', ') } : undefined,
  };
}
