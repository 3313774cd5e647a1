// A pipeline is the same chain of operators run on each of some splits, a task for each. This is the task's side: every
// operator pulls batches from the one before it, and the last feeds a sink. drive.ts is the driver's side.

import { GeoshardError } from '../base/errors.js';
import { type Code, load } from '../base/modules.js';
import type { Selection } from '../dataset/block-reader.js';
import type { ReadContext } from '../formats/input-format.js';
import type { NumberedSplit } from '../formats/table.js';
import type { BoxTest } from '../geometry/rtree.js';
import type { Batch } from '../table/batch.js';
import { deliver, type Piece, type Sink } from './sink.js';
import type { TaskContext } from './task.js';

/** What an operator knows about the rows that it will want, so that a scan before it can leave others out. */
export interface Search extends Partial<Selection> {
  /** Only rows whose own MBR passes this matter. */
  sift?: BoxTest;
}

export type Reader = (search?: Search) => AsyncIterable<Batch>;

/** The first of a pipeline has no input, and reads the split. One that passes `search` on must give the same geometries. */
export type Operator<Params, Report = never> = (
  input: Reader,
  params: Params,
  context: OperatorContext<Report>,
  search?: Search,
) => AsyncIterable<Batch>;

/** Plain JSON. */
export interface Step {
  code: Code<Operator<never, never>>;
  params: unknown;
}

export interface OperatorContext<Report = never> extends TaskContext {
  readonly split: NumberedSplit;
  /** The split's place among those of the pipeline. */
  readonly position: number;
  /** Where a format tells how the reading of the split goes. */
  readonly log: ReadContext;
  warn(message: string): void;
  /** Tells the driver something beside the rows. */
  report(report: Report): void;
  /** Runs other steps on a split of theirs, whose bad rows an earlier pass has dealt with. */
  open(steps: readonly Step[], split: NumberedSplit): Promise<Reader>;
}

export interface PipelineInput {
  steps: Step[];
  split: NumberedSplit;
  position: number;
  sink: Sink;
  skipBadRows: boolean;
}

/** Every message says where the split began, so that the driver can tell a wrong guess before using any of it. */
export interface Message {
  began?: number;
  piece?: Piece;
  /** Each of these has come since the message before. */
  rejects: ReadLog['rejects'];
  reports: [step: number, report: unknown][];
  warnings: string[];
  bytesRead: number;
  /** Only in the last message of a task that succeeded. */
  end?: { ended?: number; lines: number };
}

class ReadLog implements ReadContext {
  bytesRead = 0;
  lines = 0;
  began: number | undefined;
  ended: number | undefined;
  readonly rejects: { line: number; reason: string; text: string }[] = [];

  constructor(
    private readonly skip: boolean,
    readonly warn: (message: string) => void,
  ) {}

  reject(line: number, reason: string, text: string): void {
    this.rejects.push({ line, reason, text });
    // Only the driver knows which line of the file this is, so it makes the error that users see.
    if (!this.skip) throw new GeoshardError('input', reason);
  }
}

const NO_INPUT: Reader = () => {
  throw new Error('The first operator of a pipeline has no input.');
};

export async function* runPipeline(input: PipelineInput, task: TaskContext): AsyncGenerator<Message> {
  const { position, skipBadRows } = input;
  const { inline, shared, breathe } = task;
  const warnings = new Set<string>();
  const warn = (message: string): unknown => warnings.add(message);
  const logs: ReadLog[] = [];
  const reports: Message['reports'] = [];
  const open = async (steps: readonly Step[], split: NumberedSplit): Promise<Reader> => {
    const log = new ReadLog(skipBadRows || logs.length > 0, warn);
    logs.push(log);
    let reader = NO_INPUT;
    for (let i = 0; i < steps.length; i++) {
      const { code, params } = steps[i];
      const operator = await load(code);
      const before = reader;
      const report = (it: unknown): unknown => reports.push([i, it]);
      const context = { inline, shared, breathe, split, position, log, open, warn, report };
      reader = (search) => operator(before, params as never, context, search);
    }
    return reader;
  };
  const reader = await open(input.steps, input.split);
  const [own] = logs;
  let counted = 0;
  const message = (piece?: Piece, end?: Message['end']): Message => {
    const bytesRead = logs.reduce((bytes, log) => bytes + log.bytesRead, 0) - counted;
    counted += bytesRead;
    const said = [...warnings];
    warnings.clear();
    return {
      began: own.began,
      piece,
      warnings: said,
      rejects: own.rejects.splice(0),
      reports: reports.splice(0),
      bytesRead,
      end,
    };
  };
  try {
    for await (const piece of deliver(reader(), input.sink, task.inline)) yield message(piece);
  } catch (error) {
    yield message();
    throw error;
  }
  yield message(undefined, { ended: own.ended, lines: own.lines });
}
