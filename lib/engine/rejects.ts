import type { Bytes } from '../base/bytes.js';
import { GeoshardError } from '../base/errors.js';
import { MB } from '../base/limits.js';
import { readChunks, storageOf } from '../storage/files.js';
import { type Scratch, scratchFile } from '../storage/scratch.js';

export interface BadRow {
  file: string;
  /** What the file's places are called, such as `line`. */
  unit: string;
  line: number;
  reason: string;
  text: string;
}

export function describeBadRow({ file, unit, line, reason }: BadRow): string {
  return `${file}, ${unit} ${line}: ${reason}`;
}

export function badRowError(row: BadRow): GeoshardError {
  const remedy = 'Correct it, or leave such rows out with --on-error skip (and keep them with --rejects FILE).';
  return new GeoshardError('input', `${describeBadRow(row)}. ${remedy}`);
}

async function asCsv(rows: string[][]): Promise<Bytes> {
  return (await import('../formats/text/writer.js')).linesOf(rows);
}

/** The rows that a run skipped. They wait in temporary files, so that the rejects file appears whole. */
export class Rejects {
  count = 0;
  first: BadRow | undefined;
  private readonly parts: string[] = [];
  private held: string[][] = [];
  private heldBytes = 0;

  constructor(
    readonly path: string | undefined,
    private readonly scratch: () => Promise<Scratch>,
  ) {}

  async add(row: BadRow): Promise<void> {
    this.count++;
    this.first ??= row;
    if (this.path === undefined) return;
    this.held.push([row.file, String(row.line), row.reason, row.text]);
    this.heldBytes += row.text.length + 256;
    if (this.heldBytes < 8 * MB) return;
    const part = scratchFile(await this.scratch());
    await storageOf(part).write(part, [await asCsv(this.held)]);
    this.parts.push(part);
    this.held = [];
    this.heldBytes = 0;
  }

  async save(): Promise<void> {
    if (this.path !== undefined) await storageOf(this.path).replace(this.path, this.chunks());
  }

  private async *chunks(): AsyncGenerator<Uint8Array> {
    yield await asCsv([['file', 'line', 'reason', 'text']]);
    for (const part of this.parts) yield* readChunks(part);
    if (this.held.length > 0) yield await asCsv(this.held);
  }
}
