// Which format a file is in. A format's module is loaded only when a file needs it.
import { host } from '#host';
import type { Bytes } from '../base/bytes.js';
import { oneOf } from '../base/errors.js';
import { type Code, load, ownCode } from '../base/modules.js';
import { nameOf } from '../storage/paths.js';
import type { BatchFormat, ReadOptions } from './input-format.js';
import type { InputFormat } from './plugin-format.js';

export interface FormatEntry {
  name: string;
  code: Code<unknown>;
  /** In lower case, with their dots. */
  extensions: string[];
  /** It has no geometry of its own, or several, so its planner heeds the options that name one. */
  findsGeometry?: boolean;
  /** Recognises a file by its first bytes. */
  sniff?(head: Bytes): boolean;
  /** Extensions of files that the format finds for itself, beside the one that it is given. */
  companions?: string[];
}

const own = (path: string): Code<unknown> => ownCode(new URL(path, import.meta.url));

export const DATASET: FormatEntry = { name: 'dataset', code: own('./dataset.js'), extensions: [] };

const DELIMITED: FormatEntry = {
  name: 'csv',
  code: own('./text/delimited.js'),
  extensions: ['.csv', '.tsv', '.wkt'],
  findsGeometry: true,
};

const startsWith = (magic: string) => (head: Bytes) => head.toString('latin1', 0, magic.length) === magic;
export const isZip = startsWith('PK\x03\x04');
const isJson = (head: Bytes): boolean => /^\s*(\[\s*)?\{\s*"/.test(head.toString().replace('\x1e', ''));

/** Esri's JSON and GeoJSON share their extensions, so the first key that only one of them has decides. */
function isEsriJson(head: Bytes): boolean {
  const telling = /"(attributes|geometryType|spatialReference|fieldAliases)"\s*:|"(type"\s*:\s*"Feature|properties")/;
  return isJson(head) && telling.exec(head.toString())?.[1] !== undefined;
}

const GEOJSON: FormatEntry = {
  name: 'geojson',
  code: own('./json/reader.js'),
  extensions: ['.geojson', '.geojsonl', '.geojsons', '.json', '.jsonl', '.ndjson'],
  sniff: (head) => isJson(head) && !isEsriJson(head),
};

/** Rows that were given as objects. */
export const FEATURES: FormatEntry = { name: GEOJSON.name, code: own('./features.js'), extensions: [] };

const SPATIAL_HADOOP: FormatEntry = {
  name: 'spatialhadoop',
  code: own('./spatialhadoop/reader.js'),
  extensions: [],
  findsGeometry: true,
};

/** Whether a file of this name is the master of a SpatialHadoop index, and stands for all its blocks. */
export const isMaster = (name: string, { inputFormat = SPATIAL_HADOOP.name }: ReadOptions): boolean =>
  inputFormat === SPATIAL_HADOOP.name && /^_master\.[\w+*-]+$/.test(name);

/** The name of the first element, without its prefix, if the bytes begin XML in UTF-8, UTF-16 or a code page. */
export function xmlRootOf(head: Bytes): string | undefined {
  const text = head.toString('latin1').replace(/\0|<!--.*?-->/gs, '');
  return /^[\s\xbb-\xff]*</.test(text) ? /<(?:[\w.-]+:)?(\w+)[\s>/]/.exec(text)?.[1] : undefined;
}

const KML: FormatEntry = {
  name: 'kml',
  code: own('./xml/kml.js'),
  extensions: ['.kml', '.kmz'],
  sniff: (head) => xmlRootOf(head) === 'kml',
};

const GEOPACKAGE: FormatEntry = {
  name: 'geopackage',
  code: own('./geopackage/reader.js'),
  extensions: ['.gpkg'],
  sniff: startsWith('SQLite format 3\0'),
  companions: ['.gpkg-wal', '.gpkg-shm', '.gpkg-journal'],
};

const GPX: FormatEntry = {
  name: 'gpx',
  code: own('./xml/gpx.js'),
  extensions: ['.gpx'],
  sniff: (head) => xmlRootOf(head) === 'gpx',
};

/** Beside Shapefiles, these are read from a zip. */
export const ZIPPED: FormatEntry[] = [GEOPACKAGE, KML, GPX];

const BUILT_IN: FormatEntry[] = [
  DELIMITED,
  GEOJSON,
  SPATIAL_HADOOP,
  ...ZIPPED,
  { name: 'esrijson', code: GEOJSON.code, extensions: ['.json', '.jsonl', '.ndjson'], sniff: isEsriJson },
  { name: 'flatgeobuf', code: own('./flatgeobuf/reader.js'), extensions: ['.fgb'], sniff: startsWith('fgb\x03') },
  {
    name: 'parquet',
    code: own('./parquet/reader.js'),
    extensions: ['.parquet', '.geoparquet', '.pq'],
    findsGeometry: true,
    sniff: startsWith('PAR1'),
  },
  {
    name: 'shapefile',
    code: own('./shapefile/reader.js'),
    extensions: ['.shp', '.zip'],
    sniff: (head) => startsWith('\0\0\x27\x0a')(head) || isZip(head),
    companions: ['.shx', '.dbf', '.prj', '.cpg', '.qix', '.sbn', '.sbx', '.qmd', '.qpj', '.shp.xml'],
  },
];

function extensionOf(path: string): string {
  return host.path.extname(nameOf(path).replace(/\.gz$/i, '')).toLowerCase();
}

export const isExtension = (word: string): boolean =>
  BUILT_IN.some(({ extensions }) => extensions.includes(`.${word}`));

export async function loadFormat(code: Code<unknown>): Promise<BatchFormat> {
  const format = await load(code);
  return code.foreign
    ? (await import('./plugin-format.js')).asBatchFormat(format as InputFormat)
    : (format as BatchFormat);
}

/** The plugins' formats, then ours. */
async function knownFormats({ plugins = [] }: ReadOptions): Promise<FormatEntry[]> {
  if (plugins.length === 0) return BUILT_IN;
  const found = await (await import('../base/plugins.js')).pluginExports<InputFormat>('format', plugins);
  const entries = found.map(([{ name, extensions = [] }, code]) => ({
    name,
    code,
    extensions: extensions.map((it) => it.toLowerCase().replace(/^\.?/, '.')),
  }));
  return [...entries, ...BUILT_IN];
}

/** A format is also known by any of its extensions. */
function formatNamed(name: string, known: FormatEntry[]): FormatEntry {
  const namesOf = (entry: FormatEntry): string[] => [entry.name, ...entry.extensions.map((it) => it.slice(1))];
  oneOf('input format', name, [...new Set(known.flatMap(namesOf))]);
  return known.find((entry) => namesOf(entry).includes(name)) as FormatEntry;
}

/** Gives what tells a file's format: the option, else its extension, else its first bytes, else it is delimited text. */
export async function formatChooser(options: ReadOptions): Promise<(label: string, head: Bytes) => FormatEntry> {
  const known = await knownFormats(options);
  const given = options.inputFormat === undefined ? undefined : formatNamed(options.inputFormat, known);
  return (label, head) => {
    if (isMaster(nameOf(label), options)) return SPATIAL_HADOOP;
    const named = known.filter(({ extensions }) => extensions.includes(extensionOf(label)));
    const claims = ({ sniff, code }: FormatEntry): boolean | undefined =>
      code.foreign ? named.length > 0 : sniff?.(head);
    return given ?? (named.length > 0 ? named : known).find(claims) ?? named[0] ?? DELIMITED;
  };
}

/** Drops the files, such as a Shapefile's .dbf, that are read along with another in the list. */
export function withoutCompanions<File extends { label: string }>(files: readonly File[]): File[] {
  const companions = new Set<string>();
  for (const { label } of files) {
    const extension = extensionOf(label);
    const stem = label.slice(0, label.length - extension.length).toLowerCase();
    const entry = BUILT_IN.find(({ extensions }) => extensions.includes(extension));
    for (const companion of entry?.companions ?? []) companions.add(stem + companion);
  }
  return files.filter(({ label }) => !companions.has(label.toLowerCase()));
}
