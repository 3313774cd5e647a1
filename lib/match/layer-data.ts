// Gathers rows for a layer: their records as they come, and an R-tree over them.

import { asBuffer, type Bytes } from '../base/bytes.js';
import { GeoshardError } from '../base/errors.js';
import { formatBytes, LIMITS, MB } from '../base/limits.js';
import { RTree } from '../geometry/rtree.js';
import { numberAt } from '../table/column.js';
import { unpack } from '../table/records.js';
import { asRead, type Field } from '../table/schema.js';
import { NODE_SIZE } from './candidates.js';

/** The columns of a layer as they are packed, the geometry first. Without an ordinal, its rows are numbered in order. */
export interface LayerSchema {
  fields: Field[];
  geometry: string;
  ordinal?: string;
}

/** Typed arrays that threads can share. */
export interface LayerData extends LayerSchema {
  records: Uint8Array;
  starts: Int32Array;
  /** The size of each row's geometry. */
  sizes: Int32Array;
  boxes: Float64Array;
  /** Each row's ordinal. */
  numbers: Float64Array;
  /** Over the rows that have an MBR, if any has. */
  tree?: Uint8Array;
}

export function layerSchema(fields: readonly Field[], geometry: string, ordinal: string | undefined): LayerSchema {
  const rank = ({ name }: Field): number => (name === geometry ? 0 : name === ordinal ? 1 : 2);
  return { fields: fields.toSorted((a, b) => rank(a) - rank(b)).map(asRead), geometry, ordinal };
}

type Part = Pick<LayerData, 'starts' | 'sizes' | 'boxes' | 'numbers'>;

/** Does all that it can as each piece comes, which is while other threads read the next. */
export class LayerBuilder {
  private records: Bytes;
  private size = 0;
  private rows = 0;
  private readonly parts: Part[] = [];

  /** `name` is for a message. Memory that is never written to costs nothing, so `expected` bytes should err on the high side. */
  constructor(
    private readonly schema: LayerSchema,
    private readonly shared: boolean,
    private readonly name: string,
    expected = MB,
  ) {
    this.records = asBuffer(new Uint8Array(this.memory(Math.min(expected, LIMITS.residentBytes))));
  }

  private memory(bytes: number): ArrayBuffer {
    return new (this.shared ? SharedArrayBuffer : ArrayBuffer)(bytes) as ArrayBuffer;
  }

  add(records: Uint8Array, rows: number): void {
    const { fields, geometry, ordinal } = this.schema;
    // Shared memory is copied to a word at a time only if both sides are aligned alike.
    const base = Math.ceil(this.size / 8) * 8;
    this.reserve(base + records.length);
    this.records.set(records, base);
    const batch = unpack(records, rows, fields);
    const { sizes, boxes } = batch.column(geometry);
    const own = ordinal === undefined ? undefined : batch.column(ordinal);
    const [starts, numbers] = [batch.starts, new Float64Array(rows)];
    for (let row = 0; row < rows; row++) {
      starts[row] += base;
      numbers[row] = own ? numberAt(own, row) : this.rows + row;
    }
    this.parts.push({ starts, sizes: sizes.slice(), boxes, numbers });
    this.size = base + records.length;
    this.rows += rows;
  }

  private reserve(size: number): void {
    if (size <= this.records.length) return;
    if (size > LIMITS.residentBytes) {
      const finding = `${this.name} is over the ${formatBytes(LIMITS.residentBytes)} that can be held in memory`;
      throw new GeoshardError('unsupported', `${finding}. A join can use --strategy partitioned.`);
    }
    const larger = asBuffer(new Uint8Array(this.memory(Math.min(size * 3, LIMITS.residentBytes))));
    larger.set(this.records.subarray(0, this.size));
    this.records = larger;
  }

  finish(): LayerData {
    const { rows, shared } = this;
    const all: Part = {
      starts: new Int32Array(this.memory(rows * 4)),
      sizes: new Int32Array(this.memory(rows * 4)),
      boxes: new Float64Array(this.memory(rows * 32)),
      numbers: new Float64Array(this.memory(rows * 8)),
    };
    let first = 0;
    for (const part of this.parts.splice(0)) {
      for (const name of ['starts', 'sizes', 'numbers'] as const) all[name].set(part[name], first);
      all.boxes.set(part.boxes, first * 4);
      first += part.starts.length;
    }
    const isPlaced = all.boxes.some((side) => !Number.isNaN(side));
    const tree = isPlaced ? RTree.build(all.boxes, { shared, nodeSize: NODE_SIZE }).bytes : undefined;
    return { ...this.schema, ...all, records: this.records.subarray(0, this.size), tree };
  }
}
