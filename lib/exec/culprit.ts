// When GEOS gives up on an invalid geometry, the function that called it knows only where that lies. This finds its row.

import { GeoshardError } from '../base/errors.js';
import type { Run } from '../engine/run.js';
import { column, condition } from '../expr/expr.js';
import { fieldsOfTable } from '../formats/table.js';
import type { Box } from '../geometry/box.js';
import { loadGeos } from '../geometry/geos.js';
import { type Plan, scansOf } from '../plan/plan.js';
import { ROW } from '../table/schema.js';
import { batchesOf } from './rows.js';
import { scanPipeline } from './scan.js';

/** The error with the row named, unless the geometry was computed. */
export async function withCulprit(run: Run, plan: Plan, error: GeoshardError): Promise<GeoshardError> {
  const geos = await loadGeos();
  const box = error.culprit as Box;
  for (const { table, columns } of scansOf(plan)) {
    for (const field of fieldsOfTable(table)) {
      if (field.type !== 'geometry' || columns?.includes(field.name) === false) continue;
      const filter = condition('mbr_meets', [column(field)], { windows: [box] });
      const rows = await scanPipeline(run, {
        node: 'scan',
        table,
        columns: [field.name, ROW.name],
        filter,
        auxiliary: true,
      });
      for await (const batch of batchesOf(run, [rows], [field, ROW])) {
        const geometries = batch.column(field.name);
        for (let row = 0; row < batch.length; row++) {
          const holds = box.every((side, i) => (geometries.boxes[row * 4 + i] - side) * (i < 2 ? -1 : 1) >= 0);
          if (!holds || !geos.invalidity(geometries.cell(row))) continue;
          return new GeoshardError(
            error.kind,
            `${error.message} It is _row ${batch.column(ROW.name).text(row)} of ${table.name}.`,
          );
        }
      }
    }
  }
  return error;
}
