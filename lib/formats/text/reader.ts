import { GeoshardError } from '../../base/errors.js';
import { sequence } from '../../base/integers.js';
import type { Batch } from '../../table/batch.js';
import type { Field } from '../../table/schema.js';
import type { ReadContext } from '../input-format.js';
import { type Chunk, ChunkReader, type RangeSplit, TOO_LONG } from './chunks.js';
import type { Dialect } from './dialect.js';
import { cutChunk, RowParser } from './row-parser.js';
import { Records, tokenize } from './tokenizer.js';

export interface TextSplit extends RangeSplit {
  dialect: Dialect;
}

const [CANDIDATE_LINES, TRIAL_RECORDS] = [64, 3];

/** The first line start from which some records have the right width: a line break may lie inside a quoted cell. */
function guessRecordStart({ bytes, last }: Chunk, dialect: Dialect): number {
  const nextLine = (from: number): number => bytes.indexOf(dialect.newline, from) + 1;
  const fits = (records: Records, i: number): boolean =>
    records.width(i) === dialect.width ||
    (dialect.trailing && records.width(i) === dialect.width + 1) ||
    records.start(i + 1) - records.start(i) <= 2;
  return tokenize(bytes, last, dialect, (tokenizer) => {
    for (let start = nextLine(0), tries = 0; start > 0 && tries < CANDIDATE_LINES; start = nextLine(start), tries++) {
      const records = new Records(tokenizer, start, Infinity, 0, TRIAL_RECORDS);
      if (sequence(0, records.count).every((i) => fits(records, i))) return start;
    }
    return nextLine(0);
  });
}

/** Where a guessed split's first record seems to start; its end, if none does. */
async function findStart(split: TextSplit, context: ReadContext): Promise<number> {
  const chunks = new ChunkReader({ ...split, end: split.start + 1024 }, context);
  for (;;) {
    // The byte before, in case the split starts just where a line does.
    const chunk = await chunks.from(split.start - 1);
    const offset = chunk ? guessRecordStart(chunk, split.dialect) : 0;
    if (offset > 0) return split.start - 1 + offset;
    if (!chunk || chunk.last || chunk.bytes.length > split.end - split.start) return split.end;
  }
}

export async function* readDelimited(split: TextSplit, fields: Field[], context: ReadContext): AsyncGenerator<Batch> {
  const chunks = new ChunkReader(split, context);
  let position = split.guessed ? await findStart(split, context) : split.start;
  context.began = position;
  while (position < split.end) {
    const chunk = await chunks.from(position);
    if (!chunk) {
      const reason = `${TOO_LONG}, perhaps because a quote is never closed`;
      context.reject(context.lines, reason, '');
      throw new GeoshardError('unsupported', `In ${split.label}, at byte ${position}, ${reason}.`);
    }
    const { bytes, pieces } = cutChunk(chunk, split.end - position, split.dialect);
    const parser = new RowParser(bytes, split.dialect, fields, context);
    const from = position;
    for (const piece of pieces) {
      const batch = parser.parse(piece);
      if (batch.length > 0) yield batch;
      const { records } = piece;
      position = Math.min(split.size, from + records.start(records.count));
      context.lines += records.linesBefore(records.count);
    }
  }
  context.ended = position;
}
