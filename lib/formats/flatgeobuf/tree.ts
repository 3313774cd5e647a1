// The packed R-tree: its levels from the root down to the leaves, each node being
//
//   f64 xmin, ymin, xmax, ymax
//   u64 of a leaf, its feature's distance from the first feature; else the number of its first child
//
// Every node but the last of a level is full, so a node's children follow from its place alone.
import { viewOf } from '../../base/bytes.js';
import type { BoxTest } from '../../geometry/rtree.js';
import { readRanges } from '../../storage/files.js';
import { damaged } from './layout.js';

export const NODE_BYTES = 40;

/** Plain JSON. */
export interface Tree {
  /** Where it starts in the file. */
  start: number;
  leaves: number;
  nodeSize: number;
}

export interface Level {
  /** The number of its first node, counting from the root. */
  first: number;
  nodes: number;
}

/** From the leaves up. Even a single leaf has a root above it. */
export function levelsOf(leaves: number, nodeSize: number): Level[] {
  const widths = [leaves];
  do widths.push(Math.ceil(widths[widths.length - 1] / nodeSize));
  while (widths[widths.length - 1] > 1);
  let first = widths.reduce((total, nodes) => total + nodes);
  return widths.map((nodes) => {
    first -= nodes;
    return { first, nodes };
  });
}

export function treeBytes({ leaves, nodeSize }: Tree): number {
  return (levelsOf(leaves, nodeSize)[0].first + leaves) * NODE_BYTES;
}

/** Nodes of one level, or features: from `from` up to, but without, `to`. */
export type Span = [from: number, to: number];

/** Features that follow each other, and where their bytes lie in the file. */
export interface Run {
  first: number;
  rows: number;
  start: number;
  end: number;
}

function passes(view: DataView, at: number, test: BoxTest): boolean {
  const xmin = view.getFloat64(at, true);
  const ymin = view.getFloat64(at + 8, true);
  const xmax = view.getFloat64(at + 16, true);
  const ymax = view.getFloat64(at + 24, true);
  // A writer may let an empty geometry's NaNs spread up the tree, and then the box tells nothing.
  return Number.isNaN(xmin + ymin + xmax + ymax) || (xmin <= xmax && test(xmin, ymin, xmax, ymax));
}

/** Adds the nodes of a span that pass the test to those found. */
function sift(view: DataView, [from, to]: Span, test: BoxTest, found: Span[] = []): Span[] {
  for (let node = from; node < to; node++) {
    if (!passes(view, (node - from) * NODE_BYTES, test)) continue;
    const last = found[found.length - 1];
    if (last?.[1] === node) last[1]++;
    else found.push([node, node + 1]);
  }
  return found;
}

/** Reads the parts of a tree that it needs, each level's in one go. */
export class TreeReader {
  private readonly levels: Level[];
  private readonly featuresStart: number;

  constructor(
    private readonly source: { file: string; label: string; size: number },
    private readonly tree: Tree,
    private readonly meter: { bytesRead: number },
  ) {
    this.levels = levelsOf(tree.leaves, tree.nodeSize);
    this.featuresStart = tree.start + treeBytes(tree);
  }

  async nodes(level: number, spans: readonly Span[]): Promise<DataView[]> {
    const { first, nodes } = this.levels[level];
    const place = (node: number): number => this.tree.start + (first + Math.min(node, nodes)) * NODE_BYTES;
    const ranges = spans.map(([from, to]) => [place(from), place(to)] as const);
    return (await readRanges(this.source.file, ranges)).map((bytes, i) => {
      if (bytes.length < ranges[i][1] - ranges[i][0]) throw damaged(this.source.label, 'it ends inside its index');
      this.meter.bytesRead += bytes.length;
      return viewOf(bytes);
    });
  }

  /** All the features of a span. */
  async locate([from, to]: Span): Promise<Run> {
    const spans = (to < this.tree.leaves ? [from, to] : [from]).map((leaf): Span => [leaf, leaf + 1]);
    const [first, next] = await this.nodes(0, spans);
    return this.runOf(from, to, this.startOf(first, from, from), this.startOf(next, to, to));
  }

  /** The features of a span whose boxes pass the test. The span must be made of whole nodes of the level `top`. */
  async search([from, to]: Span, top: number, test: BoxTest): Promise<Run[]> {
    const { nodeSize } = this.tree;
    let spans: Span[] = [[from / nodeSize ** top, Math.ceil(to / nodeSize ** top)]];
    for (let level = top; level > 0 && spans.length > 0; level--) {
      const found: Span[] = [];
      for (const [i, view] of (await this.nodes(level, spans)).entries()) sift(view, spans[i], test, found);
      spans = found.map(([a, b]) => [a * nodeSize, Math.min(b * nodeSize, this.levels[level - 1].nodes)]);
    }
    return spans.length > 0 ? this.searchLeaves(spans, test) : [];
  }

  private async searchLeaves(spans: readonly Span[], test: BoxTest): Promise<Run[]> {
    // A feature ends where the next leaf's starts.
    const longer = spans.map(([from, to]): Span => [from, to + 1]);
    return (await this.nodes(0, longer)).flatMap((view, i) => {
      const startOf = (leaf: number): number => this.startOf(view, spans[i][0], leaf);
      return sift(view, spans[i], test).map(([from, to]) => this.runOf(from, to, startOf(from), startOf(to)));
    });
  }

  /** Where a leaf's feature starts, given the leaves from `first` on. */
  private startOf(view: DataView, first: number, leaf: number): number {
    if (leaf === this.tree.leaves) return this.source.size;
    const at = (leaf - first) * NODE_BYTES + 32;
    return this.featuresStart + view.getUint32(at, true) + view.getUint32(at + 4, true) * 2 ** 32;
  }

  private runOf(from: number, to: number, start: number, end: number): Run {
    const { label, size } = this.source;
    if (Math.max(start, end) > size) throw damaged(label, 'its index points past its end');
    if (start >= end) throw damaged(label, `its index gives no bytes to feature ${from + 1}`);
    return { first: from, rows: to - from, start, end };
  }
}
