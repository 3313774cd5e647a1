import { holds } from '../../geometry/box.js';
import type { BoxTest } from '../../geometry/rtree.js';
import { Batch } from '../../table/batch.js';
import type { Column } from '../../table/column.js';
import { type Field, findField, GEOMETRY } from '../../table/schema.js';
import type { BatchFormat, ReadContext, ReadRequest } from '../input-format.js';
import { listenerOf } from '../stored-text.js';
import { type Attribute, columnOfField, mayMisfit } from './attributes.js';
import { type Decoded, decodeFeatures, inBatches, readFeatures } from './features.js';
import { damaged } from './layout.js';
import { type FeatureSplit, planFiles } from './plan.js';
import { probesOf } from './splits.js';
import { type Run, type Span, TreeReader } from './tree.js';

/** Undefined if all of the split is wanted. */
function testOf({ mbr }: FeatureSplit, { windows, keep }: ReadRequest): BoxTest | undefined {
  if (!windows || (mbr && windows.some((window) => holds(window, mbr)))) return keep;
  return (xmin, ymin, xmax, ymax) =>
    windows.some((box) => xmin <= box[2] && xmax >= box[0] && ymin <= box[3] && ymax >= box[1]) &&
    (!keep || keep(xmin, ymin, xmax, ymax));
}

async function runsOf(split: FeatureSplit, request: ReadRequest, context: ReadContext): Promise<Run[]> {
  const { place, features: rows } = split;
  const first = split.line - 1;
  if (!('tree' in place)) return [{ first, rows, ...place }];
  const tree = new TreeReader(split, place.tree, context);
  const span: Span = [first, first + rows];
  const test = testOf(split, request);
  const runs = test ? await tree.search(span, place.level, test) : [await tree.locate(span)];
  if (runs.every(({ start }, i) => i === 0 || start >= runs[i - 1].end)) return runs;
  throw damaged(split.label, 'its features are not in the order of its index');
}

/** Gives the number in the file of each feature that is read, by its number among those read, which must ascend. */
function numbering(runs: readonly Run[]): (read: number) => number {
  let [run, before] = [0, 0];
  return (read) => {
    while (read >= before + runs[run].rows) before += runs[run++].rows;
    return runs[run].first + read - before;
  };
}

/** Columns are made on demand, but for those that can make a row bad: no row's fate may depend on what is asked for. */
function batchOf(decoded: Decoded, split: FeatureSplit, fields: Field[], context: ReadContext): Batch {
  const { geometries, cells, faults } = decoded;
  const { columns } = split.encoding;
  const listener = listenerOf(split.label, faults, context);
  const batch = new Batch(geometries.length, (name) => {
    if (name === GEOMETRY.name) return geometries;
    const field = findField(fields, name);
    const sources = columns.flatMap((it, i): [Attribute, Column][] =>
      fields[it.field] === field ? [[it, cells[i]]] : [],
    );
    return columnOfField(field, sources, listener);
  });
  for (const column of columns) if (mayMisfit(column, fields[column.field])) batch.column(fields[column.field].name);
  return batch;
}

const flatgeobuf: BatchFormat<FeatureSplit, undefined> = {
  unit: 'feature',
  plan: planFiles,
  probes: probesOf,

  async *read(split, request, context) {
    const runs = await runsOf(split, request, context);
    const ranges = runs.map(({ start, end }) => [start, end] as const);
    const expected = runs.reduce((total, { rows }) => total + rows, 0);
    const miscount = (): Error =>
      damaged(split.label, `from feature ${split.line} on, its features and its index disagree`);
    const numberOf = numbering(runs);
    let read = 0;
    for await (const frames of readFeatures(split, ranges, context)) {
      if (read + frames.starts.length > expected) throw miscount();
      for (const some of inBatches(frames, split.encoding)) {
        const decoded = decodeFeatures(some, split.encoding);
        const batch = batchOf(decoded, split, request.fields, context);
        const faults = [...decoded.faults].sort(([a], [b]) => a - b);
        for (const [row, reason] of faults) context.reject(numberOf(read + row) + 1 - split.line, reason, '');
        read += batch.length;
        yield faults.length > 0 ? batch.filter((row) => !decoded.faults.has(row)) : batch;
      }
    }
    if (read < expected) throw miscount();
    context.lines = split.features;
  },
};

export default flatgeobuf;
