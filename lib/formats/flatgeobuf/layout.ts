// FlatGeobuf 3. All numbers are little-endian.
//
//   "fgb", 3, "fgb", u8 patch version
//   header     a FlatBuffer
//   index      a packed R-tree, if the header gives both a node size and a count of features
//   features   a FlatBuffer each, in the order of the index's leaves
//
// The slots and the codes are those of the format's header.fbs and feature.fbs.
import { latin1 } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';

export const MAGIC = latin1('fgb\x03fgb\x01');

export const HEADER = {
  envelope: 1,
  geometryType: 2,
  hasZ: 3,
  hasM: 4,
  hasT: 5,
  hasTm: 6,
  columns: 7,
  count: 8,
  nodeSize: 9,
  crs: 10,
} as const;
export const COLUMN = { name: 0, type: 1, metadata: 10 } as const;
export const CRS = { org: 0, code: 1, wkt: 4, codeString: 5 } as const;
export const FEATURE = { geometry: 0, properties: 1, columns: 2 } as const;
export const SHAPE = { ends: 0, xy: 1, z: 2, m: 3, type: 6, parts: 7 } as const;

export const TYPE = {
  byte: 0,
  ubyte: 1,
  bool: 2,
  short: 3,
  ushort: 4,
  int: 5,
  uint: 6,
  long: 7,
  ulong: 8,
  float: 9,
  double: 10,
  string: 11,
  json: 12,
  dateTime: 13,
  binary: 14,
} as const;

/** The size of a value, by type; 0 where each value gives its own. */
export const WIDTHS = Uint8Array.of(1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 0, 0, 0, 0);

export const DEFAULT_NODE_SIZE = 16;

/** Geometry types up to 7 are WKB's. These follow them. */
const OTHER_TYPES = [
  'CircularString',
  'CompoundCurve',
  'CurvePolygon',
  'MultiCurve',
  'MultiSurface',
  'Curve',
  'Surface',
  'PolyhedralSurface',
  'TIN',
  'Triangle',
];

export function unsupportedType(type: number): string {
  const name = OTHER_TYPES[type - 8];
  if (!name) return `the geometry type ${type} is not known`;
  const target = type < 15 ? 'CONVERT_TO_LINEAR' : 'MULTIPOLYGON';
  return `the geometry type ${name} is not supported (ogr2ogr -nlt ${target} converts it)`;
}

export function damaged(label: string, reason: string): GeoshardError {
  return new GeoshardError('input', `${label} is not a sound FlatGeobuf file: ${reason}. Copy or export it again.`);
}
