// Files of well-known kinds that are not read. Each is told by its content, since a text file may have any name.
import { GeoshardError } from '../base/errors.js';
import type { SniffedFile } from './input-files.js';
import { type FormatEntry, isZip, xmlRootOf, ZIPPED } from './registry.js';

interface Kind {
  what: string;
  /** Matches the first bytes, as Latin-1. */
  head?: RegExp;
  /** Matches the name of an XML file's root. */
  root?: RegExp;
  /** Matches the file's name. It must hold as well as `head`. */
  name?: RegExp;
  /** Matches the name of a member, if the file is a zip. */
  member?: RegExp;
  /** What ogr2ogr should make of it, or null if it has no rows. Default: a GeoPackage, which holds any number of layers. */
  target?: string | null;
}

const SHEETS = '-f CSV converted';
/** A File Geodatabase is the folder that holds these. */
const GDB_TABLE = /(^|[/\\])a[\da-f]{8}\.gdbtable$/i;

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: they match binary files
const KINDS: Kind[] = [
  { what: 'a File Geodatabase', head: /^[\x03\x04]\0\0\0/, name: GDB_TABLE, member: GDB_TABLE },
  { what: 'an Excel workbook', member: /^xl\/workbook\.xml$/, target: SHEETS },
  { what: 'an Excel workbook', head: /^\xd0\xcf\x11\xe0/, name: /\.xls$/i, target: SHEETS },
  { what: 'an OpenDocument spreadsheet', head: /^PK\x03\x04.*opendocument\.spreadsheet/s, target: SHEETS },
  { what: 'OpenStreetMap PBF', head: /^\0...\n\tOSMHeader/s },
  { what: 'OpenStreetMap XML', root: /^osm$/ },
  { what: 'GML', root: /^FeatureCollection$/ },
  { what: 'a MapInfo table', head: /^!table\s+!version \d/i },
  { what: 'a MapInfo interchange file', head: /^version +\d+\s+charset +"/i },
  { what: 'a DXF drawing', head: /^\s*(999\r?\n.*\r?\n *)*0\r?\nSECTION\r?\n *2\r?\n|^AutoCAD Binary DXF\r\n/ },
  { what: 'an MBTiles archive', head: /^SQLite format 3\0/, name: /\.mbtiles$/i },
  {
    what: 'an SQLite or SpatiaLite database',
    head: /^SQLite format 3\0.{52}(?!GP(KG|1))/s,
    name: /(?<!\.gpkg(\.gz)?)$/i,
  },
  { what: 'a PMTiles archive', head: /^PMTiles\x03/ },
  { what: 'an Arrow file', head: /^ARROW1\0\0/ },
  { what: 'TopoJSON', head: /^\s*\{\s*"type"\s*:\s*"Topology"\s*,\s*"(objects|arcs|transform|bbox|crs)"/ },
  { what: 'a TIFF or GeoTIFF raster', head: /^(II[*+]\0|MM\0[*+])/, target: null },
  { what: 'a JPEG image', head: /^\xff\xd8\xff|^\0\0\0\x0cjP {2}/, target: null },
  { what: 'a PNG image', head: /^\x89PNG\r\n/, target: null },
  { what: 'a NetCDF or HDF file', head: /^(CDF[\x01\x02\x05]\0|\x89HDF\r\n|\x0e\x03\x13\x01)/, target: null },
];
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: they match binary files

/** The path as GDAL spells it, as one word of a POSIX shell. With a `member`, that is the folder which holds it. */
function sourceOf(label: string, member: string | undefined): string {
  if (label === 'standard input') return 'FILE';
  let path = label.replace(/^s3:\/\//i, '/vsis3/').replace(/^https?:/i, '/vsicurl/$&');
  if (/\.gz$/i.test(path)) path = `/vsigzip/${path}`;
  if (member && GDB_TABLE.test(member)) path = `/vsizip/{${path}}/${member.replace(/\p{Cc}/gu, '?')}`;
  path = (path.replace(GDB_TABLE, '') || '.').replace(/^[-@]/, './$&');
  return /^[\w./:-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}

function adviceFor({ target = 'converted.gpkg' }: Kind, source: string): string {
  if (target === null) return 'Only rows and shapes are read, not images or grids.';
  const how = target === SHEETS ? 'Save a sheet as CSV, or have GDAL put each in a folder' : 'GDAL converts it';
  return `${how}: ogr2ogr ${target} ${source}`;
}

/** The format of a file that the user named none for: the guess, unless its content shows otherwise. */
export async function confirmFormat(file: SniffedFile, guess: FormatEntry, amongOthers: boolean): Promise<FormatEntry> {
  const { label, head } = file;
  const members = isZip(head) ? (await (await import('./zip.js')).membersOf(file)).map(({ name }) => name) : [];
  if (members.some((name) => /\.shp$/i.test(name))) return guess;
  const zipped = ZIPPED.find(({ extensions }) => members.some((name) => name.toLowerCase().endsWith(extensions[0])));
  if (zipped) return zipped;
  const [text, root] = [head.toString('latin1'), xmlRootOf(head) ?? ''];
  for (const kind of KINDS) {
    const member = members.find((name) => kind.member?.test(name));
    if (!member && !kind.root?.test(root) && !(kind.head?.test(text) && kind.name?.test(label) !== false)) continue;
    const subject = label.replace(GDB_TABLE, '') || '.';
    const glob = amongOthers && subject === label ? ' A glob can leave it out.' : '';
    const advice = adviceFor(kind, sourceOf(label, member));
    throw new GeoshardError(
      'unsupported',
      `${subject} is ${kind.what}, which geoshard does not read.${glob} ${advice}`,
    );
  }
  return guess;
}
