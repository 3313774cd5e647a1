// For users' formats that have one record on each line.
import { type Bytes, isUtf8 } from '../../base/bytes.js';
import { GeoshardError } from '../../base/errors.js';
import type { InputFile, PlanContext, ReadContext } from '../input-format.js';
import { ChunkReader, NOT_UTF8, type RangeSplit, rangeSplits, TOO_LONG } from './chunks.js';

const LF = 0x0a;

/** Cuts files into splits for `readLines`. */
export function lineSplits(files: readonly InputFile[], { splitBytes }: PlanContext): RangeSplit[] {
  return files.flatMap((file) => rangeSplits(file, 0, 1, splitBytes));
}

/** Whole lines from `start` on, up to one that starts at or after the split's end. Each keeps its line end. */
async function* rawLines(split: RangeSplit, start: number, context: ReadContext): AsyncGenerator<Bytes[]> {
  const chunks = new ChunkReader(split, context);
  for (let position = start; position < split.end; ) {
    const chunk = await chunks.from(position);
    if (!chunk) throw new GeoshardError('unsupported', `In ${split.label}, at byte ${position}, ${TOO_LONG}.`);
    const lines: Bytes[] = [];
    let at = 0;
    while (position + at < split.end) {
      const end = chunk.bytes.indexOf(LF, at) + 1 || (chunk.last ? chunk.bytes.length : 0);
      if (end === 0) break;
      lines.push(chunk.bytes.subarray(at, end));
      at = end;
    }
    position += at;
    yield lines;
  }
}

/** The lines of a split that are not blank. While one is being handled, `context.lines` is its number for `reject`. */
export async function* readLines(split: RangeSplit, context: ReadContext): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  // A split that may begin inside a line starts a byte early, and leaves that line to the split before.
  let position = split.guessed ? split.start - 1 : split.start;
  context.began = split.guessed ? undefined : position;
  for await (const lines of rawLines(split, position, context)) {
    for (const bytes of lines) {
      position += bytes.length;
      if (context.began === undefined) {
        context.began = position;
        continue;
      }
      const line = decoder.decode(bytes).replace(/\r?\n$/, '');
      if (!isUtf8(bytes)) context.reject(context.lines, NOT_UTF8, line);
      else if (line.trim()) yield line;
      context.lines++;
    }
  }
  context.ended = position;
}
