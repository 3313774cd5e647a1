// The driver's side of a pipeline. It takes the tasks' messages in order, which is what lets it check each guessed split
// against the one before, and give a bad row its line.

import { mapped } from '../base/mapped.js';
import { code } from '../base/modules.js';
import type { NumberedSplit, Table } from '../formats/table.js';
import { shown } from '../storage/paths.js';
import { type Message, type Operator, type PipelineInput, runPipeline, type Step } from './pipeline.js';
import { badRowError } from './rejects.js';
import type { Run, Stage } from './run.js';
import { NO_ROWS, type Piece, type Sink } from './sink.js';

/** Hears an operator's reports, in the order of the splits. The split's start and first line are no longer guesses. */
export type Listener<Report> = (report: Report, split: NumberedSplit) => unknown;

export interface Pipeline {
  /** What progress reports call it. */
  name: string;
  splits: readonly NumberedSplit[];
  steps: (Step & { listener?: Listener<never> })[];
  /** The source that the splits are parts of. */
  table?: Table;
  /** Those of the splits that have been counted among the run's blocks read. One that is read twice counts once. */
  read?: Set<NumberedSplit>;
  /** Its rows come from the driver's own memory, so it runs there. */
  local?: boolean;
  /** About how many bytes a task goes through. Default: those of its split. */
  weigh?(split: NumberedSplit): number;
}

/** An operator that the module at `url` exports under its own name, with what it is to be given. */
export function step<Params, Report>(
  url: string,
  operator: Operator<Params, Report>,
  params: Params,
  listener?: Listener<Report>,
): Pipeline['steps'][number] {
  return { code: code(url, operator), params, listener };
}

export function withStep(pipeline: Pipeline, next: Pipeline['steps'][number], name = pipeline.name): Pipeline {
  return { ...pipeline, name, steps: [...pipeline.steps, next] };
}

/** The steps as they travel to a task. */
export function stepsOf({ steps }: Pipeline): Step[] {
  return mapped(steps, ({ code, params }) => ({ code, params }));
}

export function countAsRead(run: Run, { read }: Pipeline, splits: readonly NumberedSplit[]): void {
  if (!read) return;
  const before = read.size;
  for (const split of splits) read.add(split);
  run.stats.blocksRead += read.size - before;
}

const RUN_PIPELINE = code(new URL('./pipeline.js', import.meta.url), runPipeline);

/** Runs a pipeline, and gives its rows in the order of the splits. */
export async function* drive(run: Run, pipeline: Pipeline, sink: Sink): AsyncGenerator<Piece> {
  const { name, table, splits, local, weigh = ({ bytes }) => bytes } = pipeline;
  const steps = stepsOf(pipeline);
  const skipBadRows = table?.reading.skipBadRows ?? false;
  const stageOf = (some: readonly NumberedSplit[], first: number): Stage<PipelineInput, Message> => ({
    name,
    local,
    code: RUN_PIPELINE,
    inputs: mapped(some, (split, i) => ({ steps, sink, skipBadRows, split, position: first + i })),
    weigh: ({ split }) => weigh(split),
  });
  countAsRead(run, pipeline, splits);
  const seam: Seam = { line: 1 };
  let position = 0;
  for await (const stream of run.streams(stageOf(splits, 0))) {
    let split = splits[position];
    const { guessed } = split;
    if (guessed) split = { ...split, start: seam.position, guessed: false };
    if (split.line === undefined && table && !table.dataset)
      split = { ...split, line: guessed || position > 0 ? seam.line : 1 };
    if (!(yield* follow(run, pipeline, split, stream, guessed === true, seam))) {
      yield* follow(run, pipeline, split, run.outputs({ ...stageOf([split], position), name: '' }), false, seam);
    }
    position++;
  }
  if (splits.length === table?.splits.length) run.audited.add(table.inputs);
}

/** Runs a pipeline for what its operators report. */
export async function drain(run: Run, pipeline: Pipeline): Promise<void> {
  for await (const _ of drive(run, pipeline, NO_ROWS));
}

/** Where the split before ended. */
interface Seam {
  position?: number;
  line: number;
}

/** Acts on one task's messages. Returns false, having used none, if they come from a wrong guess. */
async function* follow(
  run: Run,
  { table, steps }: Pipeline,
  split: NumberedSplit,
  messages: AsyncIterable<Message>,
  guessed: boolean,
  seam: Seam,
): AsyncGenerator<Piece, boolean> {
  const firstLine = split.line ?? 1;
  for await (const { began, rejects, reports, piece, warnings, bytesRead, end } of messages) {
    if (guessed && began !== split.start) return false;
    run.stats.bytesRead += bytesRead;
    for (const { line, reason, text } of rejects) {
      const { unit, reading, inputs } = table as Table;
      const row = { file: split.label ?? shown(split.file), unit, line: firstLine + line, reason, text };
      if (!reading.skipBadRows) throw badRowError(row);
      if (!run.audited.has(inputs)) await run.rejects.add(row);
    }
    for (const warning of warnings) run.warn(warning);
    for (const [i, report] of reports) await steps[i].listener?.(report as never, split);
    if (piece) yield piece;
    if (end) {
      seam.position = end.ended;
      seam.line = firstLine + end.lines;
    } else await run.breathe();
  }
  return true;
}
