// An option works, or the user is told. Released programs may pass options that do nothing, so those get a warning and
// not an error.

import { GeoshardError, quoted } from '../base/errors.js';
import type { RunOptions } from '../engine/options.js';
import { checkTypeNames, namedGeometry } from '../formats/column-options.js';
import type { ReadOptions } from '../formats/input-format.js';
import { GEOMETRY, hasField } from '../table/schema.js';
import type { View } from './view.js';
import { attributesOf } from './view.js';

type Warn = (message: string) => void;

export const RUN_OPTIONS: readonly (keyof RunOptions)[] = [
  'engine',
  'threads',
  'signal',
  'tempDir',
  'rejects',
  'onProgress',
  'onWarning',
  'onNote',
  'master',
  'sparkOptions',
  'executorNode',
  'executorPackage',
  'partBytes',
  'broadcastBytes',
];

const TEXT = ['csv', 'spatialhadoop'];
const FILES = ['csv', 'geojson', 'esrijson', 'shapefile', 'flatgeobuf', 'parquet', 'geopackage', 'kml', 'gpx'];

/** The built-in formats that heed each reading option, if not all do. A plugin's format is given them all. */
const FORMATS_OF: Record<keyof ReadOptions, string[] | undefined> = {
  delimiter: TEXT,
  header: TEXT,
  noHeader: TEXT,
  nullValues: TEXT,
  dateFormat: ['csv'],
  layer: ['geopackage', 'kml', 'gpx', 'shapefile'],
  shape: ['spatialhadoop'],
  encoding: ['csv', 'geojson', 'esrijson', 'shapefile', 'kml', 'gpx'],
  inputFormat: [...FILES, 'spatialhadoop'],
  splitSize: FILES,
  asOf: ['a dataset'],
  geometryColumn: undefined,
  xy: undefined,
  boxColumns: undefined,
  everyGeometry: undefined,
  types: undefined,
  crs: undefined,
  toCrs: undefined,
  wrapLongitudes: undefined,
  onError: undefined,
  anonymous: undefined,
  plugins: undefined,
};

export const hasLayers = ({ table }: View): boolean => Boolean(FORMATS_OF.layer?.includes(`${table?.formatName}`));

export const READ_OPTIONS = Object.keys(FORMATS_OF) as (keyof ReadOptions)[];
export const SOURCE_OPTIONS: readonly string[] = [...RUN_OPTIONS, ...READ_OPTIONS];
export const RESULT_OPTIONS: readonly string[] = [...SOURCE_OPTIONS, 'columns', 'orderBy', 'limit', 'int64'];

/** The warning for an option that has no effect, under the name of its flag. */
export function idle(option: string, reason: string): string {
  const flag = option === 'header' ? 'no-header' : option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return `--${flag} does nothing here, since ${reason}.`;
}

export function checkKnown(options: object, known: readonly string[], warn: Warn): void {
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && !known.includes(name))
      warn(`There is no option ${quoted(name)} here, so it is not used.`);
  }
}

/** For an operation that no released program calls, and that an option passed over would make do harm. */
export function refuseUnknown(options: object, known: readonly string[]): void {
  checkKnown(options, known, (message) => {
    throw new GeoshardError('usage', message.replace(', so it is not used', ''));
  });
}

/** Checks reading options that were given for all these sources, each of which must be of use to one of them. */
export function checkReadOptions(views: readonly View[], options: ReadOptions, warn: Warn): void {
  if (options.types) checkTypeNames(views.flatMap(attributesOf), options.types);
  const formatOf = ({ table }: View): string => (!table ? 'no file' : table.dataset ? 'a dataset' : table.formatName);
  for (const name of READ_OPTIONS) {
    const formats = options[name] === undefined ? undefined : FORMATS_OF[name];
    if (formats && !views.some((view) => view.table?.reading.format.foreign || formats.includes(formatOf(view)))) {
      warn(idle(name, [...new Set(views.map((view) => `${view.name} is ${formatOf(view)}`))].join(' and ')));
    }
  }
  const names = namedGeometry(options);
  if (!names || `${names}`.toLowerCase() === GEOMETRY.name) return;
  const heeds = (view: View): unknown =>
    view.table?.detected?.geometry ||
    view.table?.reading.format.foreign ||
    names.every((name) => hasField(attributesOf(view), name));
  if (views.some(heeds)) return;
  const option = names.length === 1 ? 'geometryColumn' : names.length === 2 ? 'xy' : 'boxColumns';
  const sources = views.map(({ name }) => name).join(' or ');
  warn(
    idle(
      option,
      `there is no ${names.map(quoted).join(' with ')} among the attributes of ${sources}; its own geometry is used`,
    ),
  );
}
