// One file's part of a plan. Its footer is not kept, because a folder may have thousands.

import { GeoshardError, quoted } from '../../base/errors.js';
import type { ColumnStatistics } from '../../dataset/statistics.js';
import type { Box } from '../../geometry/box.js';
import { type Crs, parseCrs } from '../../geometry/crs.js';
import { ROW } from '../../table/schema.js';
import type { PlanContext } from '../input-format.js';
import { mbrOf, statisticsOf } from './bounds.js';
import type { Detection } from './detect.js';
import { chunksOf, type Footer, unsupported, valueOfKey } from './footer.js';
import { crsOf, type Declared, declaredGeometries } from './geo-metadata.js';
import { geoArrowType } from './geometry.js';
import { annotationOf, isFlat, type Node } from './nodes.js';
import type { Chunk } from './pages.js';

export interface GroupPlan {
  rows: number;
  /** Of its columns once they are decompressed. */
  fullBytes: number;
  chunks: Chunk[];
  mbr: Box | null | undefined;
  /** In the order of the file's attributes. */
  statistics: (ColumnStatistics | null)[];
}

export interface FilePlan {
  path: string;
  label: string;
  attributes: Node[];
  geometry: Node[];
  declared: Declared | undefined;
  crs: Crs | null;
  groups: GroupPlan[];
}

function attributesOf(
  footer: Footer,
  geometry: Node[],
  all: Declared[],
  { others }: Detection,
  context: PlanContext,
): Node[] {
  const hidden = all.flatMap(({ covering = [] }) => covering.filter((path) => path.length > 1).map(([name]) => name));
  if (valueOfKey(footer, 'geoshard') !== undefined) hidden.push(ROW.name);
  return footer.columns
    .filter((column) => !hidden.includes(column.name) && (geometry.length > 1 || column !== geometry[0]))
    .map((column): Node => {
      const declared = all.find((it) => it.column === column);
      if (declared && context.options.everyGeometry) {
        checkEncoding(declared, footer.file.label);
        return { ...column, geometry: { crs: crsOf(declared, footer, context.warn), encoding: declared.encoding } };
      }
      const found = others.find(({ name }) => name === column.name);
      const crs = found?.srid ?? context.options.crs;
      if (found) return { ...column, geometry: { crs: crs ? parseCrs(String(crs)) : null } };
      return declared?.encoding === 'wkb' ? { ...column, logical_type: { type: 'GEOMETRY' } } : column;
    });
}

function checkEncoding({ column, encoding }: Declared, label: string): void {
  const flat = isFlat(column) && column.type === 'BYTE_ARRAY';
  if (encoding === 'wkb' ? flat : geoArrowType(encoding) > 0 && !isFlat(column)) return;
  throw unsupported(
    label,
    `${quoted(column.name)} is not WKB or one of GeoArrow's six types (it says ${quoted(encoding)})`,
  );
}

function warnOfLosses({ label, declared, attributes }: FilePlan, { warn }: PlanContext): void {
  if (declared?.spherical) warn(`${label} has edges that follow the sphere. They are taken as straight lines.`);
  for (const { name } of attributes.filter((column) => annotationOf(column) === 'VARIANT')) {
    warn(`Inside the variants of ${quoted(name)}, decimals become doubles and times are cut to milliseconds.`);
  }
}

/** `model` is the file in which the geometry was detected. */
export function planFile(footer: Footer, detection: Detection, model: string, context: PlanContext): FilePlan {
  const { names, srid } = detection;
  const { path, label } = footer.file;
  const geometry = names.map((name) => {
    const column = footer.columns.find((it) => it.name === name);
    if (column) return column;
    throw new GeoshardError('input', `${model} has its geometry in ${quoted(name)} but ${label} has no such column.`);
  });
  const all = declaredGeometries(footer);
  const declared = geometry.length === 1 ? all.find(({ column }) => column === geometry[0]) : undefined;
  if (declared) checkEncoding(declared, label);
  const attributes = attributesOf(footer, geometry, all, detection, context);
  const withoutNaN = footer.created_by === 'geoshard';
  const groups = footer.row_groups.flatMap((group, i): GroupPlan[] => {
    if (group.num_rows === 0n) return [];
    return [
      {
        rows: Number(group.num_rows),
        fullBytes: group.columns.reduce((sum, it) => sum + Number(it.meta_data?.total_uncompressed_size ?? 0), 0),
        chunks: chunksOf(footer, i),
        mbr: mbrOf(group, geometry, declared, footer.columns),
        statistics: attributes.map((column) => statisticsOf(group, column, withoutNaN)),
      },
    ];
  });
  const crs = declared ? crsOf(declared, footer, context.warn) : srid ? parseCrs(String(srid)) : null;
  const plan = { path, label, attributes, geometry, declared, crs, groups };
  warnOfLosses(plan, context);
  return plan;
}
