// The InputFormat's side, for a program that has workers of its own: plan on one machine, and read each split anywhere.

import { GeoshardError } from '../base/errors.js';
import { packageVersion } from '../base/modules.js';
import { warnerOf } from '../engine/options.js';
import { Run } from '../engine/run.js';
import { scanPipeline, survey } from '../exec/scan.js';
import type { Box } from '../geometry/box.js';
import { optimise } from '../plan/optimise.js';
import { mapScans, type Plan, scansOf } from '../plan/plan.js';
import { checkKnown, RUN_OPTIONS, refuseUnknown, SOURCE_OPTIONS } from './options.js';
import { type PlaceOptions, query } from './query.js';
import { Result, type ResultOptions } from './result.js';
import { OpenSource, type SourceLike, type SourceOptions } from './source.js';
import type { WhereOptions } from './view.js';

export interface SplitOptions
  extends SourceOptions,
    WhereOptions,
    Pick<PlaceOptions, 'bbox'>,
    Pick<ResultOptions, 'columns'> {}

/** A part of a source, with the selection that it was planned for. It is plain JSON. */
export interface InputSplit {
  file: string;
  /** Before the selection. */
  bytes: number;
  rows: number;
  mbr: Box | null;
  /** The release that planned it, which alone can read it. */
  version: string;
  /** What `readSplit` needs. It names modules to load, so take splits only from those whom you trust. */
  task: unknown;
}

interface Task {
  name: string;
  plan: Plan;
  columns: string[];
}

/** The parts of a source that may hold selected rows. Read together they give each such row once. */
export function listSplits(source: SourceLike, splitOptions: SplitOptions = {}): Promise<InputSplit[]> {
  refuseUnknown(splitOptions, [...SOURCE_OPTIONS, 'bbox', 'where', 'columns']);
  const rows = query(source, splitOptions);
  return Run.of(rows.options, async (run) => {
    if (source instanceof Result)
      throw new GeoshardError('usage', 'A result has no splits. Give its source, or write it to a file.');
    const { name, columns, plan: whole } = await rows.view(run);
    // A part of a text file starts at a guess until the file has been read through, and its types are not known.
    const table = await survey(run, scansOf(whole)[0].table);
    const plan = optimise(mapScans(whole, (scan) => ({ ...scan, table })));
    const { splits, table: read = table } = await scanPipeline(run, scansOf(plan)[0]);
    if (
      !(source instanceof OpenSource) &&
      splits.some(({ file }) => file.endsWith('.tmp') && !table.inputs.includes(file))
    ) {
      throw new GeoshardError(
        'usage',
        `${name} is read from a temporary copy. Give open()'s source, and keep it open while its splits are read.`,
      );
    }
    return splits.map((split): InputSplit => {
      const own = { ...read, splits: [split], replicas: [], blocks: 1, dataset: undefined };
      const task: Task = { name, columns, plan: mapScans(plan, (scan) => ({ ...scan, table: own })) };
      const { file, label, bytes, rows = 0, mbr = null } = split;
      return JSON.parse(JSON.stringify({ file: label ?? file, bytes, rows, mbr, version: packageVersion(), task }));
    });
  });
}

/** The selected rows of one split, in any process that can reach its file. */
export function readSplit(split: InputSplit, options: ResultOptions = {}): Result {
  checkKnown(options, [...RUN_OPTIONS, 'columns', 'orderBy', 'limit', 'int64'], warnerOf(options));
  if (split?.version !== packageVersion() || !split.task) {
    throw new GeoshardError('usage', `A split must come from listSplits of this release, ${packageVersion()}.`);
  }
  return new Result(options, async () => split.task as Task);
}
