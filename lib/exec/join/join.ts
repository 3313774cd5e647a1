// The driver's side of a join: it has the join run by place or by key, and tells the user how it went.

import { GeoshardError, plural } from '../../base/errors.js';
import type { Pipeline } from '../../engine/drive.js';
import type { Run } from '../../engine/run.js';
import { ROWS_PER_SPLIT } from '../../formats/table.js';
import type { Join, SpatialMatch } from '../../plan/plan.js';
import type { Compile } from '../rows.js';
import { survey } from '../scan.js';
import { keyJoin } from './by-key.js';
import { spatialJoin } from './by-place.js';
import type { JoinReport, Tally } from './joiner.js';

/** An ordinal counts from the start of a split, so in a raw file it takes a survey to tell the `_row`. */
async function nameRow(run: Run, { name, table }: SpatialMatch['sources'][number], ordinal: number): Promise<string> {
  if (!table) return `a row of ${name}`;
  const { splits } = table.counted ? { splits: [] } : await survey(run, table);
  const first = splits[Math.floor(ordinal / ROWS_PER_SPLIT)]?.firstRow;
  return `_row ${first === undefined ? ordinal : first + (ordinal % ROWS_PER_SPLIT)} of ${name}`;
}

async function undecidedError(
  run: Run,
  join: Join,
  { ordinals, reason }: NonNullable<JoinReport['undecided']>,
): Promise<Error> {
  const [left, right] = (join.spatial as SpatialMatch).sources;
  const rows = `${await nameRow(run, left, ordinals[0])} and ${await nameRow(run, right, ordinals[1])}`;
  return new GeoshardError(
    'input',
    `GEOS cannot relate ${rows}: ${reason}. "geoshard validate --geometry" lists invalid shapes, and SQL's ST_MakeValid mends them.`,
  );
}

export async function* joinPipelines(run: Run, join: Join, compile: Compile): AsyncGenerator<Pipeline> {
  const total: Tally = [0, 0, 0];
  const hear = async ({ tally, undecided }: JoinReport): Promise<void> => {
    if (undecided) throw await undecidedError(run, join, undecided);
    for (let i = 0; tally && i < 3; i++) total[i] += tally[i];
  };
  const given = { run, join, compile, hear };
  // If rows were pruned unread, the number of all the left rows is what tells how many had no match.
  const leftRows = yield* join.spatial ? spatialJoin(given, join.spatial) : keyJoin(given);
  if (!join.reports) return;
  const [, one, several] = total;
  const none = leftRows === undefined ? total[0] : leftRows - one - several;
  run.stats.matches = { none: Number.isNaN(none) ? null : none, one, several };
  const counts = `${plural(one, 'left row')} had one match, ${plural(several, 'row')} several`;
  run.note(`${counts}, and ${Number.isNaN(none) ? 'the rest' : plural(none, 'row')} none.`);
}
