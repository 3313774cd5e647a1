// The InputFormat for Shapefiles, loose or zipped.

import { BadValue } from '../../base/errors.js';
import { IntList } from '../../base/integers.js';
import { formatBytes, LIMITS } from '../../base/limits.js';
import type { Box } from '../../geometry/box.js';
import { ShapeParser } from '../../geometry/esri-shape.js';
import { Batch } from '../../table/batch.js';
import type { Misfit } from '../../table/cast.js';
import { type Column, ColumnBuilder } from '../../table/column.js';
import { type Field, GEOMETRY } from '../../table/schema.js';
import type { BatchFormat, ReadContext, ReadRequest } from '../input-format.js';
import { Records } from './cells.js';
import { DELETED } from './dbf.js';
import { partOf, planShapefiles, type RecordSplit, type Settings } from './plan.js';
import { liesOutside, RECORD_HEADER_BYTES } from './shp.js';
import { ABSENT, BLANK, readStretches, type Stretch, TOO_LARGE } from './stretches.js';

const [BATCH_ROWS, PROBES] = [4096, 4];

/** The records of a stretch that are not deleted and may meet the windows. */
function chooseRecords({ view, starts, sizes, table }: Stretch, split: RecordSplit, windows?: readonly Box[]) {
  const chosen = new IntList(starts.length);
  for (let record = 0; record < starts.length; record++) {
    if (split.dbf && table[record * split.dbf.recordBytes] === DELETED) continue;
    const start = starts[record];
    if (!windows || !liesOutside(view, start + RECORD_HEADER_BYTES, start + sizes[record], windows))
      chosen.push(record);
  }
  return chosen.listed();
}

function parseRecord(parser: ShapeParser, view: DataView, start: number, size: number): boolean {
  if (size === BLANK) return false;
  if (size === ABSENT) throw new BadValue('the .shx places it outside the .shp, which may be cut short');
  if (size === TOO_LARGE) throw new BadValue(`the shape is over the limit of ${formatBytes(LIMITS.rowBytes)}`);
  const stated = RECORD_HEADER_BYTES + view.getUint32(start + 4) * 2;
  return parser.parse(view, start + RECORD_HEADER_BYTES, start + Math.min(size, stated));
}

function readGeometries(stretch: Stretch, records: Int32Array, misfit: Misfit, lackedZ: () => void): Column {
  const { view, starts, sizes } = stretch;
  const bytes = records.reduce((total, record) => total + Math.max(0, sizes[record]), 0);
  const builder = new ColumnBuilder(GEOMETRY, records.length, bytes);
  const parser = new ShapeParser(builder.out);
  for (let row = 0; row < records.length; row++) {
    try {
      if (parseRecord(parser, view, starts[records[row]], sizes[records[row]])) builder.end();
      else builder.endNull();
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      builder.endNull();
      misfit(row, error.message);
    }
  }
  if (parser.lackedZ) lackedZ();
  return builder.finish();
}

function readAttributes(table: Records, records: Int32Array, request: ReadRequest<Settings>, misfit: Misfit) {
  return request.fields.flatMap((field, i): [Field, Column][] => {
    const wanted = request.settings.checksAll || request.columns.includes(field.name);
    return wanted ? [[field, table.column(table.dbf.columns[i], records, misfit)]] : [];
  });
}

function readBatch(
  stretch: Stretch,
  records: Int32Array,
  split: RecordSplit,
  request: ReadRequest<Settings>,
  context: ReadContext,
): Batch {
  const reasons = new Map<number, string>();
  const misfit: Misfit = (row, reason) => reasons.set(row, reasons.get(row) ?? reason);
  const geometries = readGeometries(stretch, records, misfit, () =>
    context.warn(
      `In ${split.label}, some Z values are not numbers. They are NaN, or left out if a shape has no other.`,
    ),
  );
  const table = split.dbf && new Records(split.dbf, stretch.table);
  const attributes = table ? readAttributes(table, records, request, misfit) : [];
  if (table?.decoder.cut) context.warn(`In ${split.label}, some text ends in part of a character, which is left out.`);
  for (const [row, reason] of [...reasons].sort(([a], [b]) => a - b)) {
    context.reject(stretch.first - split.from + records[row], reason, table?.text(records[row]) ?? '');
  }
  const fields = [...attributes.map(([field]) => field), GEOMETRY];
  const batch = Batch.of(records.length, fields, [...attributes.map(([, column]) => column), geometries]);
  return reasons.size > 0 ? batch.filter((row) => !reasons.has(row)) : batch;
}

const shapefile: BatchFormat<RecordSplit, Settings> = {
  unit: 'record',
  plan: planShapefiles,

  async *read(split, request, context) {
    for await (const stretch of readStretches(split, context)) {
      const records = chooseRecords(stretch, split, request.windows);
      for (let at = 0; at < records.length; at += BATCH_ROWS) {
        const batch = readBatch(stretch, records.subarray(at, at + BATCH_ROWS), split, request, context);
        if (batch.length > 0) yield batch;
      }
      context.lines += stretch.starts.length;
    }
  },

  probes(split, share) {
    const step = Math.ceil((split.to - split.from) / PROBES);
    const probes: RecordSplit[] = [];
    for (let from = split.from; from < split.to; from += step) {
      probes.push(partOf(split, from, Math.min(split.to, from + Math.ceil(step * Math.min(1, share)))));
    }
    return probes;
  },
};

export default shapefile;
