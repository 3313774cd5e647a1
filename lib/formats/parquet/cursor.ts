// Rows out of pages. The pages of a row group's columns end at different rows, so each column keeps its own place.
import { Column, joined, nullColumn } from '../../table/column.js';
import { BINARY } from '../../table/schema.js';
import { type Page, storedValue } from './encodings.js';
import { assemble, type Entries } from './nested.js';
import { isFlat, leavesOf, type Node } from './nodes.js';
import { type Group, readPages } from './pages.js';
import type { StoredRows } from './types.js';

/** A stretch of a page's entries. */
type Part = [page: Page, from: number, to: number];

export function sliceOf({ kind, bytes, view, starts, sizes }: Column, from: number, to: number): Column {
  return new Column(kind, bytes, starts.subarray(from, to), sizes.subarray(from, to), view);
}

function entriesOf(parts: Part[], leaf: Node): Entries {
  const entries: Entries = { values: [], repetitions: [], definitions: [], at: 0 };
  for (const [{ cells, repetitions, definitions }, from, to] of parts) {
    for (let i = from; i < to; i++) {
      entries.values.push(storedValue(cells, i, leaf));
      entries.repetitions.push(repetitions ? repetitions[i] : 0);
      entries.definitions.push(definitions ? definitions[i] : leaf.definition);
    }
  }
  return entries;
}

class LeafCursor {
  private readonly pages: ReturnType<typeof readPages>;
  private page: Page = { cells: nullColumn(BINARY, 0) };
  private at = 0;

  constructor(
    group: Group,
    readonly leaf: Node,
  ) {
    this.pages = readPages(group, leaf);
  }

  /** Moves on to the next page if this one is done. Returns how many entries are then left in it. */
  async left(): Promise<number> {
    if (this.at === this.page.cells.length)
      [this.page, this.at] = (await this.pages.next()).value ?? [this.page, this.at];
    return this.page.cells.length - this.at;
  }

  async take(rows: number): Promise<Part[]> {
    const parts: Part[] = [];
    let wanted = this.pass(rows, parts);
    // A row that repeats may go on in the next page, so only the start of another row shows that it is whole.
    while (wanted > 0 || (this.leaf.repetition > 0 && this.at === this.page.cells.length)) {
      const { value } = await this.pages.next();
      if (!value) break;
      [this.page, this.at] = value;
      wanted = this.pass(wanted, parts);
    }
    if (wanted > 0) throw new Error(`the column ${this.leaf.name} has fewer rows than its row group`);
    return parts;
  }

  /** Passes up to so many rows of the page, and returns how many are still wanted. */
  private pass(rows: number, parts: Part[]): number {
    const { page, at: from } = this;
    const { repetitions, cells } = page;
    let to = repetitions ? from : Math.min(cells.length, from + rows);
    let wanted = rows - (to - from);
    for (; repetitions && to < repetitions.length; to++) {
      if (repetitions[to] !== 0) continue;
      if (wanted === 0) break;
      wanted--;
    }
    if (to > from) parts.push([page, from, to]);
    this.at = to;
    return wanted;
  }
}

/** One top-level column of a row group. */
export class Cursor {
  private readonly leaves: LeafCursor[];

  constructor(
    group: Group,
    private readonly column: Node,
  ) {
    this.leaves = leavesOf(column).map((leaf) => new LeafCursor(group, leaf));
  }

  /** How many rows can be taken without a copy. */
  async leftInPage(): Promise<number> {
    return isFlat(this.column) ? this.leaves[0].left() : Infinity;
  }

  async take(rows: number): Promise<StoredRows> {
    const { column, leaves } = this;
    const parts = await Promise.all(leaves.map((leaf) => leaf.take(rows)));
    if (isFlat(column)) return joined(parts[0].map(([{ cells }, from, to]) => sliceOf(cells, from, to)));
    return assemble(
      column,
      leaves.map(({ leaf }, i) => entriesOf(parts[i], leaf)),
      rows,
    );
  }
}
