// The checks of a block's rows against its own index, its manifest entry and the partitioning.
import { ByteWriter, crc32 } from '../../base/bytes.js';
import { BadValue, plural } from '../../base/errors.js';
import { IntList } from '../../base/integers.js';
import type { IndexSection } from '../../dataset/index-section.js';
import type { BlockEntry } from '../../dataset/manifest.js';
import { type ColumnStatistics, hasStatistics, summarise } from '../../dataset/statistics.js';
import { type Box, boxAt, extentOf, holds, union } from '../../geometry/box.js';
import type { RTree } from '../../geometry/rtree.js';
import { parseWkb } from '../../geometry/wkb-parser.js';
import { cellMeets } from '../../partition/partitioner.js';
import { periodsOf, spelledPeriod, type Timing } from '../../partition/periods.js';
import type { Tiling } from '../../partition/tiling.js';
import type { Batch } from '../../table/batch.js';
import { type Column, NULL, numberAt } from '../../table/column.js';
import { Extremes } from '../../table/compare.js';
import { pack } from '../../table/records.js';
import { type Field, GEOMETRY, ROW } from '../../table/schema.js';
import { addRow, type Digest } from './digest.js';
import { broken, type Finding, type INVARIANT } from './findings.js';

/** The box of each leaf that a search can reach: NaNs for one that is missing, or outside a node above it. */
function reachableLeaves(tree: RTree): Float64Array {
  const boxes = new Float64Array(tree.items * 4).fill(Number.NaN);
  const descend = (node: number): void => {
    const first = tree.firstChild(node);
    for (let next = first; next < tree.siblingsEnd(first); next++) {
      const box = boxAt(tree.boxes, next);
      if (!holds(boxAt(tree.boxes, node), box) || tree.indices[node] !== first * 4) continue;
      if (next >= tree.items) descend(next);
      else if (tree.indices[next] < tree.items) boxes.set(box, tree.indices[next] * 4);
    }
  };
  descend(tree.root);
  return boxes;
}

export class RowChecker {
  /** Each row's `_row`. */
  readonly numbers: Float64Array;
  /** Of the replicas that each cell should have of these rows; for a block of replicas, of what it has. */
  readonly copies = new Map<string, Digest>();
  private readonly faults = new Map<keyof typeof INVARIANT, { count: number; first: number; fault: string }>();
  private readonly leafBoxes: Float64Array;
  private readonly extremes: Extremes[];
  private readonly scratch = new ByteWriter();
  private readonly cells = new IntList();
  private extent: Box | null = null;
  private position = 0;
  private leaf = 0;

  constructor(
    private readonly entry: BlockEntry,
    private readonly replica: boolean,
    private readonly section: IndexSection,
    private readonly schema: readonly Field[],
    /** Only if the partitioner replicates. */
    private readonly tiling: Tiling | undefined,
    private readonly time: Timing | undefined,
  ) {
    this.numbers = new Float64Array(section.rows);
    this.leafBoxes = section.tree ? reachableLeaves(section.tree) : new Float64Array(0);
    this.extremes = schema.map(() => new Extremes());
  }

  /** Takes the next page. Throws a BadValue at a geometry that is not as the format requires. */
  add(page: Batch, covering: readonly Column[]): void {
    this.checkWkb(page);
    const { boxes } = page;
    const numbers = page.column(ROW.name);
    this.extent = union(this.extent, extentOf(boxes));
    for (const [i, field] of this.schema.entries()) this.extremes[i].add(page.column(field.name), hasStatistics(field));
    const periods = this.time && periodsOf(page.column(this.time.column), this.time);
    const homes = this.tiling?.homes(boxes) ?? [];
    for (let row = 0, sound = true; row < page.length; row++, this.position++) {
      const number = numberAt(numbers, row);
      const box = boxAt(boxes, row);
      this.numbers[this.position] = number;
      if (periods && periods[row] !== periods[row - 1]) sound = spelledPeriod(periods[row]) === this.entry.period;
      if (!sound) this.fault('period', number, "a time outside the block's period");
      this.checkCovering(page, covering, row, box, number);
      if (Number.isNaN(box[0])) {
        if (this.entry.mbr) this.fault('mbr', number, 'a null or empty geometry, in a block with an MBR');
        continue;
      }
      if (!this.entry.mbr || !holds(this.entry.mbr, box))
        this.fault('mbr', number, "a geometry outside the block's MBR");
      while (this.position >= this.section.leafStarts[this.leaf + 1]) this.leaf++;
      if (!holds(boxAt(this.leafBoxes, this.leaf), box))
        this.fault('leaves', number, 'a geometry outside its leaf of the R-tree');
      if (this.tiling) this.checkCells(this.tiling, page, row, number, homes[row]);
    }
  }

  private checkWkb(page: Batch): void {
    const { view, starts, sizes } = page.column(GEOMETRY.name);
    for (let row = 0; row < page.length; row++) {
      if (sizes[row] === NULL) continue;
      this.scratch.length = 0;
      parseWkb(view, starts[row], starts[row] + sizes[row], this.scratch);
      const own =
        this.scratch.length === sizes[row] && this.scratch.view.getUint32(1) === view.getUint32(starts[row] + 1);
      if (!own) throw new BadValue('a geometry is not little-endian ISO WKB');
    }
  }

  private checkCovering(page: Batch, covering: readonly Column[], row: number, box: Box, number: number): void {
    const isNull = page.column(GEOMETRY.name).sizes[row] === NULL;
    for (let side = 0; side < 4; side++) {
      const { view, starts, sizes } = covering[side];
      const value = sizes[row] === NULL ? null : view.getFloat32(starts[row], true);
      const covers = side < 2 ? (value as number) <= box[side] : (value as number) >= box[side];
      if (value === null ? isNull : !isNull && (Number.isNaN(box[0]) ? Number.isNaN(value) : covers)) continue;
      this.fault('covering', number, 'a bbox that does not cover the geometry');
      return;
    }
  }

  private checkCells(tiling: Tiling, page: Batch, row: number, number: number, home: number): void {
    const { cell } = this.entry;
    const isHome = tiling.cells[home].every((side, i) => side === cell?.[i]);
    if (this.replica) {
      if (!cell || isHome || !cellMeets(cell, boxAt(page.boxes, row)))
        this.fault('replicas', number, 'a replica that does not belong in this cell');
      this.addCopy(JSON.stringify(cell), page, row, number);
      return;
    }
    if (!isHome) this.fault('homeCell', number, "a geometry whose centre is outside the block's cell");
    this.cells.length = 0;
    tiling.meeting(page.boxes, row, this.cells);
    for (let i = 0; i < this.cells.length; i++) {
      if (this.cells.items[i] !== home)
        this.addCopy(JSON.stringify(tiling.cells[this.cells.items[i]]), page, row, number);
    }
  }

  private addCopy(cell: string, page: Batch, row: number, number: number): void {
    this.scratch.length = 0;
    pack(page.take(Int32Array.of(row)), [...this.schema, GEOMETRY], this.scratch);
    const digest = this.copies.get(cell) ?? [0, 0, 0];
    addRow(digest, number, crc32(this.scratch.written()));
    this.copies.set(cell, digest);
  }

  private fault(invariant: keyof typeof INVARIANT, first: number, fault: string): void {
    const known = this.faults.get(invariant) ?? { count: 0, first, fault };
    known.count++;
    this.faults.set(invariant, known);
  }

  /** Once every page has been added. */
  findings(statistics: ColumnStatistics[] | undefined): Finding[] {
    const { file, mbr, numbers } = this.entry;
    const findings = [...this.faults].map(([invariant, { count, first, fault }]) =>
      broken(invariant, file, `${fault}: ${plural(count, 'row')}, the first with _row ${first}`),
    );
    if (!this.faults.has('mbr') && `${mbr}` !== `${this.extent}`) {
      findings.push(broken('mbr', file, `its MBR is ${this.extent}, and the manifest says ${mbr}`));
    }
    const range = [Math.min, Math.max].map((pick) => this.numbers.reduce((a, b) => pick(a, b)));
    if (numbers && `${numbers}` !== `${range}`)
      findings.push(broken('rowRange', file, `its _rows span ${range}, and the manifest says ${numbers}`));
    if (statistics && JSON.stringify(statistics) !== JSON.stringify(this.extremes.map(summarise))) {
      findings.push(broken('statistics', file, 'its columns are not as its statistics say'));
    }
    return findings;
  }
}
