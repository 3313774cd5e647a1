// The last step of a task that yields rows: making them what the reader of the result wants, in parallel.

import { ByteWriter } from '../base/bytes.js';
import { KB } from '../base/limits.js';
import { type Layout, loadOutput, type OutputName } from '../formats/output-format.js';
import type { Batch } from '../table/batch.js';
import { pack, unpack } from '../table/records.js';
import { asRead } from '../table/schema.js';

/** Plain JSON. */
export interface Sink extends Layout {
  form: 'count' | 'batches' | OutputName;
  /** Cells become their fields' types. If not, those of a text file stay as they were written. */
  typed: boolean;
}

/** Some rows of a result: encoded, packed, as they are, or only counted. */
export interface Piece {
  rows: number;
  /** They have their memory to themselves, so it can move to another thread. */
  bytes?: Uint8Array;
  batch?: Batch;
  notes?: unknown[];
  /** What the output format could not keep of them. */
  warnings?: string[];
}

/** For a pipeline that is run only for what its operators report. */
export const NO_ROWS: Sink = { form: 'count', typed: false, fields: [], crs: null };

const PIECE_BYTES = 512 * KB;

export async function* deliver(batches: AsyncIterable<Batch>, sink: Sink, inline: boolean): AsyncGenerator<Piece> {
  const { form, fields } = sink;
  const format = form === 'count' || form === 'batches' ? undefined : await loadOutput(form);
  let out: ByteWriter | undefined;
  let rows = 0;
  const notes: unknown[] = [];
  const warnings = new Set<string>();
  for await (const output of batches) {
    if (output.length === 0) continue;
    const batch = sink.typed ? output.typed(fields) : output;
    if (form === 'batches' && inline) {
      yield { rows: batch.length, batch };
      continue;
    }
    rows += batch.length;
    if (form === 'count') continue;
    out ??= new ByteWriter(16 * KB);
    if (format) notes.push(format.encode(batch, sink, out, warnings));
    else pack(batch, fields, out);
    if (out.length < PIECE_BYTES) continue;
    // The piece takes the writer's memory with it, and the next will be about as large.
    const room = Math.ceil(out.length * 1.25);
    yield { rows, bytes: out.written(), notes: notes.splice(0), warnings: [...warnings] };
    [rows, out] = [0, new ByteWriter(room)];
  }
  if (rows > 0) yield { rows, bytes: out?.drain(), notes: notes.splice(0), warnings: [...warnings] };
}

/** The rows of a piece that was delivered as `batches`. */
export function batchOf({ rows, bytes, batch }: Piece, { fields, typed }: Sink): Batch {
  if (batch) return batch;
  return unpack(bytes as Uint8Array, rows, typed ? fields : fields.map(asRead));
}

/** The same rows as packed records, which may replace what `out` has. */
export function bytesOfPiece({ bytes, batch }: Piece, { fields }: Sink, out = new ByteWriter()): Uint8Array {
  if (!batch) return bytes as Uint8Array;
  out.length = 0;
  pack(batch, fields, out);
  return out.written();
}
