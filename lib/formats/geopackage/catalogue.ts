// The tables in which a new GeoPackage describes its one layer, as version 1.4 of the standard defines them.
import type { Box } from '../../geometry/box.js';
import { type Crs, crsName, idOf, LON_LAT, wktOf } from '../../geometry/crs.js';
import type { Database, SqlValue } from '../../host/database.js';

const SRS_KEY = 'FOREIGN KEY (srs_id) REFERENCES gpkg_spatial_ref_sys (srs_id)';
const TABLES = {
  gpkg_spatial_ref_sys: `srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT`,
  gpkg_contents: `table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
    description TEXT DEFAULT '', last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER, ${SRS_KEY}`,
  gpkg_geometry_columns: `table_name TEXT NOT NULL UNIQUE, column_name TEXT NOT NULL, geometry_type_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL, z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name),
    FOREIGN KEY (table_name) REFERENCES gpkg_contents (table_name), ${SRS_KEY}`,
  gpkg_extensions: `table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL, definition TEXT NOT NULL,
    scope TEXT NOT NULL, UNIQUE (table_name, column_name, extension_name)`,
  gpkg_data_columns: `table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT, description TEXT,
    mime_type TEXT, constraint_name TEXT, PRIMARY KEY (table_name, column_name), UNIQUE (table_name, name)`,
  gpkg_data_column_constraints: `constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT, min NUMERIC,
    min_is_inclusive BOOLEAN, max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,
    UNIQUE (constraint_name, constraint_type, value)`,
};
type Table = keyof typeof TABLES;

const [UNDEFINED, NO_SYSTEM, OWN_SYSTEM] = ['undefined', -1, 100_000];

export class Catalogue {
  /** The id of the layer's CRS in the file. */
  readonly srsId: number;

  constructor(
    private readonly db: Database,
    crs: Crs | null,
  ) {
    // "GPKG", and 1.4.0.
    db.all('PRAGMA application_id = 0x47504B47');
    db.all('PRAGMA user_version = 10400');
    this.create('gpkg_geometry_columns');
    // A system that WKT 1 cannot describe, such as any with a height, needs an extension: a column for WKT 2.
    const extended = crs !== null && !wktOf(crs, 1) && wktOf(crs, 2) !== undefined;
    this.create('gpkg_spatial_ref_sys');
    if (extended) {
      db.all('ALTER TABLE gpkg_spatial_ref_sys ADD COLUMN definition_12_063 TEXT NOT NULL');
      this.extend('gpkg_spatial_ref_sys', 'definition_12_063', 'crs_wkt', 'crs_wkt');
    }
    const [, authority = 'NONE', code = OWN_SYSTEM] = /^(\w+):([1-9]\d{0,8})$/.exec((crs && idOf(crs)) ?? '') ?? [];
    this.srsId = !crs ? NO_SYSTEM : authority === 'EPSG' ? Number(code) : OWN_SYSTEM;
    const add = (name: string, id: number, organization: string, number: number, system?: Crs): void => {
      const old = system && (wktOf(system, 1) ?? (extended ? undefined : system.definition));
      const modern = extended ? [(system && wktOf(system, 2)) ?? UNDEFINED] : [];
      this.insert('gpkg_spatial_ref_sys', name, id, organization, number, old ?? UNDEFINED, null, ...modern);
    };
    add('Undefined Cartesian SRS', NO_SYSTEM, 'NONE', NO_SYSTEM);
    add('Undefined geographic SRS', 0, 'NONE', 0);
    add('WGS 84', 4326, 'EPSG', 4326, LON_LAT);
    if (crs && this.srsId !== 4326) add(crsName(crs), this.srsId, authority, Number(code), crs);
  }

  private create(table: Table): void {
    this.db.all(`CREATE TABLE IF NOT EXISTS ${table} (${TABLES[table]})`);
  }

  private insert(table: Table, ...values: SqlValue[]): void {
    this.create(table);
    this.db.all(`INSERT INTO ${table} VALUES (${values.map(() => '?')})`, ...values);
  }

  private extend(table: string, column: string | null, name: string, anchor: string, scope = 'read-write'): void {
    this.insert(
      'gpkg_extensions',
      table,
      column,
      `gpkg_${name}`,
      `http://www.geopackage.org/spec140/#extension_${anchor}`,
      scope,
    );
  }

  addLayer(name: string, srsId: number | undefined, extent: Box | null): void {
    const type = srsId === undefined ? 'attributes' : 'features';
    const box = extent ?? [null, null, null, null];
    this.insert('gpkg_contents', name, type, name, '', new Date().toISOString(), ...box, srsId ?? null);
  }

  /** For z and m, 0 says that no shape has them, 1 that all do, and 2 that some do. */
  addShapes(layer: string, column: string, type: string, srsId: number, z: number, m: number): void {
    this.insert('gpkg_geometry_columns', layer, column, type, srsId, z, m);
    this.extend(layer, column, 'rtree_index', 'rtree', 'write-only');
  }

  markJson(layer: string, columns: string[]): void {
    if (columns.length === 0) return;
    for (const column of columns)
      this.insert('gpkg_data_columns', layer, column, null, null, null, 'application/json', null);
    this.create('gpkg_data_column_constraints');
    for (const table of ['gpkg_data_columns', 'gpkg_data_column_constraints'])
      this.extend(table, null, 'schema', 'schema');
  }
}
