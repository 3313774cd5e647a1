// What a file says of its geometry columns: in GeoParquet's `geo` key, or in their logical types.
import { GeoshardError, messageOf, quoted } from '../../base/errors.js';
import { type Crs, crsOfProjjson, LON_LAT, parseCrs } from '../../geometry/crs.js';
import { CRS_KEY, type Footer, valueOfKey } from './footer.js';
import type { Node } from './nodes.js';

interface GeoColumn {
  encoding?: string;
  crs?: unknown;
  edges?: string;
  geometry_types?: string[];
  bbox?: number[];
  covering?: { bbox?: Record<string, string[]> };
}

export interface Declared {
  column: Node;
  primary: boolean;
  /** In lower case: `wkb`, or the name of a GeoArrow type. */
  encoding: string;
  /** As the file spells it. Undefined stands for lon/lat, and null for a system that is not known. */
  crs: unknown;
  spherical: boolean;
  /** The file's extent is far from any that degrees could have. */
  beyondDegrees: boolean;
  /** Whether a row's covering may cross 180°, with its xmin above its xmax. `declared` if the file's own box does. */
  crossings: 'none' | 'possible' | 'declared';
  /** The paths of the columns that hold each row's xmin, ymin, xmax and ymax. */
  covering?: string[][];
}

function parseGeo(footer: Footer): { primary_column?: string; columns?: Record<string, GeoColumn | null> } {
  try {
    return JSON.parse(valueOfKey(footer, 'geo') ?? '{}') ?? {};
  } catch (error) {
    throw new Error(`its "geo" metadata is not JSON (${messageOf(error)})`);
  }
}

export function declaredGeometries(footer: Footer): Declared[] {
  const geo = parseGeo(footer);
  const described = new Map(Object.entries(geo.columns ?? {}));
  return footer.columns.flatMap((column): Declared[] => {
    const { logical_type: type, name } = column;
    const native = type?.type === 'GEOMETRY' || type?.type === 'GEOGRAPHY' ? type : undefined;
    const own = described.get(name) ?? (native && {});
    if (!own) return [];
    const { encoding = 'WKB', edges = 'planar', bbox = [], crs = native?.crs || undefined }: GeoColumn = own;
    const paths = ['xmin', 'ymin', 'xmax', 'ymax'].map((side) => (own as GeoColumn).covering?.bbox?.[side]);
    // A box may have Z, and then its second half starts later.
    const [xs, ys] = [0, 1].map((axis) => [bbox?.[axis], bbox?.[axis + bbox.length / 2]].map(Math.abs));
    const types = (own as GeoColumn).geometry_types;
    const points = Array.isArray(types) && types.length > 0 && types.every((it) => /^Point/.test(it));
    const fileCrosses = bbox?.[0] > bbox?.[bbox.length / 2];
    return [
      {
        column,
        primary: name === geo.primary_column,
        encoding: encoding.toLowerCase(),
        crs,
        spherical: edges !== 'planar' || native?.type === 'GEOGRAPHY',
        beyondDegrees: Math.max(...xs) > 361 || Math.max(...ys) > 91,
        crossings: points || footer.created_by === 'geoshard' ? 'none' : fileCrosses ? 'declared' : 'possible',
        covering: paths.every(Array.isArray) ? (paths as string[][]) : undefined,
      },
    ];
  });
}

/** A column that is not the primary one may have a key of its own. */
function keptCrs(footer: Footer, name: string): Crs | null {
  const { id, definition } = JSON.parse(
    valueOfKey(footer, `${CRS_KEY}:${name}`) ?? valueOfKey(footer, CRS_KEY) ?? '{}',
  );
  const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  return text(id) || text(definition) ? { id: text(id), definition: text(definition) } : null;
}

export function crsOf({ crs, column }: Declared, footer: Footer, warn: (message: string) => void): Crs | null {
  if (crs === undefined) return LON_LAT;
  if (crs === null) return keptCrs(footer, column.name);
  if (typeof crs === 'object') return crsOfProjjson(crs as Record<string, unknown>);
  // Beside the usual spellings, a logical type may give a number or point to one of the footer's keys.
  const text = String(crs);
  if (text === 'srid:0') return null;
  try {
    return parseCrs(
      text.startsWith('projjson:') ? (valueOfKey(footer, text.slice(9)) ?? '') : text.replace(/^srid:/, ''),
    );
  } catch (error) {
    if (!(error instanceof GeoshardError)) throw error;
    warn(`The CRS of ${footer.file.label}, ${quoted(text)}, is not understood. Name it with --crs.`);
    return null;
  }
}
