// Where a file's splits lie. An index tells that in one read; without one, only a walk over the features can.

import { BadValue, plural } from '../../base/errors.js';
import { KB, LIMITS } from '../../base/limits.js';
import { type Box, extentOf } from '../../geometry/box.js';
import { storageOf } from '../../storage/files.js';
import type { Frames } from '../../storage/frames.js';
import type { PlanContext, Split } from '../input-format.js';
import { keyOf, readColumns, type StoredColumn } from './columns.js';
import { readFeatures } from './features.js';
import { FlatBuffer } from './flatbuffer.js';
import { damaged, FEATURE } from './layout.js';
import { levelsOf, NODE_BYTES, type Tree, TreeReader, treeBytes } from './tree.js';

export interface Source {
  file: string;
  label: string;
  /** Of the file. */
  size: number;
}

/** Some features that follow each other. */
export interface Stretch extends Split, Source {
  label: string;
  /** How many there are. Once bad ones have been skipped, `rows` is fewer. */
  features: number;
  /** The number of the first, from 1. */
  line: number;
  /** Where their bytes lie, or else the index that tells, with the level of which they make whole nodes. */
  place: { start: number; end: number } | { tree: Tree; level: number };
}

/** This bounds the leaves that a search holds. */
const MOST_ROWS = 1 << 18;
/** Up to this many leaves may be read for planning. */
const FEW_LEAVES = 4096;

function mbrOfNodes(view: DataView, from: number, to: number): Box | undefined {
  const boxes = new Float64Array((to - from) * 4);
  for (let i = 0; i < boxes.length; i++) boxes[i] = view.getFloat64((from + (i >> 2)) * NODE_BYTES + (i & 3) * 8, true);
  return (boxes.every(Number.isFinite) && extentOf(boxes)) || undefined;
}

/** Each split is some nodes of one level, which give it its MBR. */
export async function splitsOfTree(source: Source, tree: Tree, splitBytes: number): Promise<Stretch[]> {
  const { leaves, nodeSize } = tree;
  const levels = levelsOf(leaves, nodeSize);
  const rowBytes = (source.size - tree.start - treeBytes(tree)) / leaves;
  const wanted = Math.min(MOST_ROWS, splitBytes / rowBytes);
  const fitting = levels.findLastIndex((_, i) => nodeSize ** i <= wanted);
  const level = Math.max(fitting, leaves > FEW_LEAVES ? 1 : 0);
  const [{ nodes }, span] = [levels[level], nodeSize ** level];
  const step = Math.max(1, Math.floor(wanted / span));
  const [view] = await new TreeReader(source, tree, { bytesRead: 0 }).nodes(level, [[0, nodes]]);
  return Array.from({ length: Math.ceil(nodes / step) }, (_, i) => {
    const [from, to] = [i * step, Math.min(nodes, (i + 1) * step)];
    const [first, end] = [from * span, Math.min(leaves, to * span)];
    const bytes = Math.round(end * rowBytes) - Math.round(first * rowBytes);
    const mbr = mbrOfNodes(view, from, to);
    return { ...source, bytes, features: end - first, line: first + 1, ...(mbr && { mbr }), place: { tree, level } };
  });
}

/** Collects the columns that features list for themselves. */
export function findOwnColumns({ bytes, starts }: Frames, found: Map<string, StoredColumn>): void {
  const buffer = new FlatBuffer(bytes);
  for (let row = 0; row < starts.length && found.size <= LIMITS.columns; row++) {
    try {
      const table = buffer.open(starts[row]);
      if (!buffer.field(table, FEATURE.columns, 4)) continue;
      for (const column of readColumns(buffer, table, FEATURE.columns)) found.set(keyOf(column), column);
    } catch (error) {
      // It is reported as a bad row when it is read.
      if (!(error instanceof BadValue)) throw error;
    }
  }
}

/** The root offset, and a table's offset to its vtable. */
const LEAST_FEATURE_BYTES = 12;

/** Walks the features from `start`, of which there must be `count` unless that is 0. */
export async function splitsOfWalk(
  source: Source,
  { start, count, splitBytes, breathe }: { start: number; count: number } & Pick<PlanContext, 'splitBytes' | 'breathe'>,
  ownColumns: Map<string, StoredColumn>,
): Promise<Stretch[]> {
  const splits: Stretch[] = [];
  let [from, end, first, rows] = [start, start, 0, 0];
  for await (const frames of readFeatures(source, [[start, source.size]], { bytesRead: 0 })) {
    await breathe();
    for (const at of frames.starts) {
      const size = 4 + frames.bytes.readUInt32LE(at);
      if (size < LEAST_FEATURE_BYTES) throw damaged(source.label, `feature ${rows + 1} has only ${size} bytes`);
      end += size;
      rows++;
      if (end - from < splitBytes && end < source.size) continue;
      splits.push({
        ...source,
        bytes: end - from,
        features: rows - first,
        line: first + 1,
        place: { start: from, end },
      });
      [from, first] = [end, rows];
    }
    findOwnColumns(frames, ownColumns);
  }
  if (count === 0 || count === rows) return splits;
  throw damaged(source.label, `its header promises ${plural(count, 'feature')}, and it has ${rows}`);
}

const PROBE_BYTES = 8 * KB;

/** Many short stretches, because the features of an indexed file are sorted. */
export function probesOf<S extends Stretch>(split: S, share: number): S[] {
  const { place } = split;
  const rowBytes = split.bytes / split.features;
  const rows = Math.ceil(Math.max(PROBE_BYTES, storageOf(split.file).gapBytes) / rowBytes);
  const count = Math.ceil((split.features * share) / rows);
  if (!('tree' in place) || count * rows * 2 > split.features) return [split];
  return Array.from({ length: count }, (_, i) => {
    const line = split.line + Math.floor((split.features * (i + 0.5)) / count - rows / 2);
    return { ...split, line, features: rows, bytes: rows * rowBytes, place: { ...place, level: 0 } };
  });
}
