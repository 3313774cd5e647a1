// A packed Hilbert R-tree in Flatbush's layout. A search allocates nothing, and can be steered by any test of a node's box.
//
//   0xfb, u8 version and array type, u16 node size, u32 items
//   boxes     4 floats for each item, then for each node, level by level; the root is last
//   indices   for an item its number, for a node 4 times the place of its first child

import { viewOf } from '../base/bytes.js';
import type { IntList } from '../base/integers.js';
import { scratch } from '../kernels/workspace.js';

const [FLOAT32, FLOAT64] = [0x37, 0x38];

/** Says whether what lies in a box can matter. */
export type BoxTest = (xmin: number, ymin: number, xmax: number, ymax: number) => boolean;

/** For a tree of so many items, where each level's nodes end. */
function levelEndsOf(items: number, nodeSize: number): number[] {
  const ends = [items];
  for (let width = items; width > 1 || ends.length === 1; ends.push(ends[ends.length - 1] + width)) {
    width = Math.ceil(width / nodeSize);
  }
  return ends;
}

const indicesFor = (nodes: number): typeof Uint16Array | typeof Uint32Array =>
  nodes < 16384 ? Uint16Array : Uint32Array;

export class RTree {
  readonly bytes: Uint8Array;
  readonly items: number;
  readonly boxes: Float32Array | Float64Array;
  readonly indices: Uint16Array | Uint32Array;
  readonly root: number;
  private readonly nodeSize: number;
  readonly levelEnds: number[];
  private readonly stack: Int32Array;

  /** Indexes the boxes that are not NaN, of which there must be some. A tree in shared memory can be searched by every thread. */
  static build(boxes: Float32Array | Float64Array, { shared = false, nodeSize = 16 } = {}): RTree {
    return scratch((space) => {
      const { run } = space;
      const given = space.put(boxes instanceof Float64Array ? boxes : new Float64Array(boxes));
      const order = run.hilbertOrder(run.centresOf(given, boxes.length / 4), boxes.length / 4);
      let level = run.takeBoxes(given, order, boxes.length / 4);
      const ends = levelEndsOf(space.result(), nodeSize);
      const nodes = ends[ends.length - 1];
      const size = 8 + nodes * (4 * boxes.BYTES_PER_ELEMENT + indicesFor(nodes).BYTES_PER_ELEMENT);
      const header = new DataView(new (shared ? SharedArrayBuffer : ArrayBuffer)(size));
      header.setUint16(0, 0xfb00 | (boxes instanceof Float64Array ? FLOAT64 : FLOAT32));
      header.setUint16(2, nodeSize, true);
      header.setUint32(4, ends[0], true);
      const tree = new RTree(new Uint8Array(header.buffer));
      tree.indices.set(space.now.ints.subarray(order / 4, order / 4 + ends[0]));
      for (let i = 0, start = 0; start < nodes; start = ends[i++]) {
        tree.boxes.set(space.now.doubles.subarray(level / 8, level / 8 + (ends[i] - start) * 4), start * 4);
        level = run.extentsOf(level, 0, ends[i] - start, nodeSize);
      }
      for (let node = tree.items; node < nodes; node++) tree.indices[node] = tree.firstChild(node) * 4;
      return tree;
    });
  }

  /** The bytes must start on a multiple of 8. Throws a RangeError if they are not a whole tree. */
  constructor(bytes: Uint8Array) {
    const header = viewOf(bytes);
    this.bytes = bytes;
    this.nodeSize = header.getUint16(2, true);
    this.items = header.getUint32(4, true);
    if (bytes[0] !== 0xfb || (bytes[1] !== FLOAT32 && bytes[1] !== FLOAT64) || this.nodeSize < 2 || !this.items) {
      throw new RangeError('the R-tree has no Flatbush header');
    }
    this.levelEnds = levelEndsOf(this.items, this.nodeSize);
    const nodes = this.levelEnds[this.levelEnds.length - 1];
    const Floats = bytes[1] === FLOAT32 ? Float32Array : Float64Array;
    const Indices = indicesFor(nodes);
    const boxBytes = nodes * 4 * Floats.BYTES_PER_ELEMENT;
    if (bytes.length !== 8 + boxBytes + nodes * Indices.BYTES_PER_ELEMENT) {
      throw new RangeError('the R-tree is not as long as its header says');
    }
    this.boxes = new Floats(bytes.buffer as ArrayBuffer, bytes.byteOffset + 8, nodes * 4);
    this.indices = new Indices(bytes.buffer as ArrayBuffer, bytes.byteOffset + 8 + boxBytes, nodes);
    this.root = nodes - 1;
    this.stack = new Int32Array(this.levelEnds.length * Math.min(this.nodeSize, nodes) * 2);
  }

  /** Where a node's children start. They follow from the sizes of the levels, so damaged indices cannot loop. */
  firstChild(node: number): number {
    const { levelEnds } = this;
    let level = 1;
    while (node >= levelEnds[level]) level++;
    return (level > 1 ? levelEnds[level - 2] : 0) + (node - levelEnds[level - 1]) * this.nodeSize;
  }

  /** Where the siblings that start at `first` end. */
  siblingsEnd(first: number): number {
    let level = 0;
    while (first >= this.levelEnds[level]) level++;
    return Math.min(first + this.nodeSize, this.levelEnds[level]);
  }

  /** Adds the items whose boxes meet the given one to `found`. It may stop once that has `enough`. */
  search(xmin: number, ymin: number, xmax: number, ymax: number, found: IntList, enough = 0x7fffffff): void {
    const { boxes, indices, stack, levelEnds, nodeSize } = this;
    let depth = 0;
    stack[depth++] = 0;
    stack[depth++] = levelEnds.length - 2;
    while (depth > 0 && found.length < enough) {
      // The stack holds a level, and the place of some siblings' parent within the level above it.
      const level = stack[--depth];
      const levelStart = level > 0 ? levelEnds[level - 1] : 0;
      const first = levelStart + stack[--depth] * nodeSize;
      for (let node = first, end = Math.min(first + nodeSize, levelEnds[level]); node < end; node++) {
        const at = node * 4;
        // One branch instead of four, none of which the processor could predict.
        const hit =
          +(boxes[at] <= xmax) & +(boxes[at + 1] <= ymax) & +(boxes[at + 2] >= xmin) & +(boxes[at + 3] >= ymin);
        if (hit === 0) continue;
        if (level === 0) found.push(indices[node]);
        else {
          stack[depth++] = node - levelStart;
          stack[depth++] = level - 1;
        }
      }
    }
  }

  /** Visits the items under a node that pass the test along with all their ancestors. */
  walk(test: BoxTest, visit: (item: number) => void, node: number = this.root): void {
    const { boxes } = this;
    if (!test(boxes[node * 4], boxes[node * 4 + 1], boxes[node * 4 + 2], boxes[node * 4 + 3])) return;
    if (node < this.items) {
      visit(this.indices[node]);
      return;
    }
    const first = this.firstChild(node);
    for (let next = first, end = this.siblingsEnd(first); next < end; next++) this.walk(test, visit, next);
  }
}
