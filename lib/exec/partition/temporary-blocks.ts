import { MB } from '../../base/limits.js';
import type { StagedBlock } from '../../dataset/block-writer.js';
import type { Pipeline } from '../../engine/drive.js';
import type { Run } from '../../engine/run.js';
import { tableOfStaged } from '../../formats/open-table.js';
import type { Table } from '../../formats/table.js';
import { str } from '../../partition/str.js';
import { fieldsOf, type Join, type Plan, select } from '../../plan/plan.js';
import { asRead, type Field, GEOMETRY, namesOf } from '../../table/schema.js';
import { replayable } from '../exchange.js';
import type { Compile } from '../rows.js';
import { type Destination, partition } from './partition.js';
import { choosePartitioning } from './sample.js';

/** Partitions rows into blocks in a scratch folder, and gives those as a table. */
export async function stagedTable(
  run: Run,
  rows: Pipeline,
  fields: Field[],
  target: Omit<Destination, 'add' | 'partitioning'>,
  limits?: Join['blocks'],
): Promise<Table> {
  const partitioning = await choosePartitioning(
    run,
    rows,
    fields,
    str,
    limits ?? { blockBytes: 16 * MB, blockRows: null },
  );
  const staged: StagedBlock[] = [];
  const { schema } = await partition(run, rows, fields, {
    ...target,
    partitioning,
    add: (block) => staged.push(block),
  });
  return tableOfStaged(target.scratch, staged, schema, run);
}

/** A plan's rows, partitioned by one of their geometries into temporary blocks, which have MBRs and R-trees. */
export async function temporaryBlocks(
  run: Run,
  plan: Plan,
  geometry: string,
  limits: Join['blocks'],
  compile: Compile,
): Promise<Pipeline> {
  const given = fieldsOf(plan);
  // A block reserves some names, so the other columns are stored by their places. Cells of text stay as they were spelled.
  const renamed = given.map((field, i) => (field.name === geometry ? GEOMETRY : { ...asRead(field), name: `c${i}` }));
  const fields = renamed.filter((field) => field !== GEOMETRY);
  const rows = await replayable(run, select(plan, given, namesOf(renamed)), compile);
  const like = { schema: fields, crs: null };
  const target = { scratch: await run.scratch(), pages: 'plain', firstRow: 0, like } as const;
  const table = await stagedTable(run, rows, fields, target, limits);
  const blocks = select({ node: 'scan', table, columns: namesOf(renamed), auxiliary: true }, renamed, namesOf(given));
  return replayable(run, blocks, compile);
}
