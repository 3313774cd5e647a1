import { GeoshardError } from '../../base/errors.js';
import { column, condition } from '../../expr/expr.js';
import { prunerOf } from '../../expr/prune.js';
import { extentOfSplits, type NumberedSplit } from '../../formats/table.js';
import type { Box } from '../../geometry/box.js';
import { boxOfCell } from '../../partition/partitioner.js';
import { GEOMETRY } from '../../table/schema.js';

/** What is known of a block without reading it. */
export interface IndexEntry {
  readonly file: string;
  readonly rows: number;
  readonly bytes: number;
  /** Null if it has only null and empty geometries. */
  readonly mbr: Box | null;
  /** Only a replicating partitioner's blocks have one. It holds its minimum sides, and its outer ones are infinite. */
  readonly cell: Box | null;
  /** It holds copies of rows whose home is another block. */
  readonly replica: boolean;
}

export function entryOf({ file, label, rows = 0, bytes, mbr, cell, replica = false }: NumberedSplit): IndexEntry {
  return { file: label ?? file, rows, bytes, mbr: mbr ? [...mbr] : null, cell: cell ? boxOfCell(cell) : null, replica };
}

export function checkedBox(box: readonly number[]): Box {
  if (box?.length === 4 && box.every((side) => typeof side === 'number') && box[0] <= box[2] && box[1] <= box[3]) {
    return box as Box;
  }
  throw new GeoshardError('usage', `A box is four numbers, xmin, ymin, xmax and ymax, and not ${box}.`);
}

/** What a job's filter chooses from. */
export class GlobalIndex {
  readonly blocks: readonly IndexEntry[];
  /** Around all the blocks. */
  readonly extent: Box | null;
  /** Some row touches each side of each MBR. If not, because `where` drops rows, MBRs and counts are only bounds. */
  readonly exact: boolean;
  private readonly entries: Map<NumberedSplit, IndexEntry>;
  private readonly replicated: boolean;

  /** @internal */
  constructor(splits: readonly NumberedSplit[], replicated: boolean, exact: boolean) {
    this.replicated = replicated;
    this.entries = new Map(splits.map((split) => [split, entryOf(split)]));
    this.blocks = [...this.entries.values()];
    this.extent = extentOfSplits(splits);
    this.exact = exact;
  }

  /** The blocks that must be read to find every row whose MBR meets the box. */
  search(box: readonly number[]): IndexEntry[] {
    const mayBeTrue = prunerOf(condition('mbr_meets', [column(GEOMETRY)], { windows: [checkedBox(box)] }));
    return [...this.entries].flatMap(([{ mbr, cell }, entry]) =>
      mayBeTrue({ mbr, cell: this.replicated ? cell : null }) ? entry : [],
    );
  }

  /**
   * The splits of the chosen blocks, each once and in the table's order.
   * @internal
   */
  splitsOf(chosen: Iterable<IndexEntry>): NumberedSplit[] {
    const wanted = new Set(chosen ?? [undefined]);
    const splits = [...this.entries.keys()].filter((split) => wanted.has(this.entries.get(split) as IndexEntry));
    if (splits.length === wanted.size) return splits;
    throw new GeoshardError('usage', 'a filter must return some of `index.blocks`, as they are');
  }
}
