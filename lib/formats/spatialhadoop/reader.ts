// The InputFormat for SpatialHadoop's indexes. A split is a block, whose lines are read as delimited text.
//
// Some indexes copy a shape to every block that it reaches, and then cut each block's box down to its cell. Nothing records
// whether an index did, and nothing has to: a shape is read from the block whose box holds the minimum corner of its MBR.
// The other blocks can tell their copies by that, and in an index without copies every shape lies within its block's box.
import { GeoshardError, oneOf, plural, quoted } from '../../base/errors.js';
import { KB, LIMITS } from '../../base/limits.js';
import { type Box, boxAt, holds, meets } from '../../geometry/box.js';
import { parseCrs } from '../../geometry/crs.js';
import { readRange } from '../../storage/files.js';
import { nameOf } from '../../storage/paths.js';
import type { Batch } from '../../table/batch.js';
import { type Field, withUniqueNames } from '../../table/schema.js';
import { namedGeometry, withTypes } from '../column-options.js';
import type { BatchFormat, ReadContext, ReadOptions, Split } from '../input-format.js';
import { type Detection, detect } from '../text/detect.js';
import { DELIMITERS, type Dialect } from '../text/dialect.js';
import { sridOf } from '../text/geometry-cell.js';
import { Head } from '../text/head.js';
import { readDelimited } from '../text/reader.js';
import { type Entry, linesOf, readMaster } from './layout.js';

interface Block extends Split, Pick<Entry, 'box' | 'records'> {
  label: string;
  /** Which of the indexes that are read together it belongs to. */
  index: number;
}

interface Settings {
  dialect: Dialect;
  /** As the lines are parsed. */
  fields: Field[];
}

/** SpatialHadoop's names for what a line holds. */
const SHAPES: Record<string, ReadOptions> = {
  point: { xy: ['c1', 'c2'] },
  rect: { boxColumns: ['c1', 'c2', 'c3', 'c4'] },
  rectangle: { boxColumns: ['c1', 'c2', 'c3', 'c4'] },
  wkt: {},
  osm: { geometryColumn: 'c2', delimiter: 'tab' },
  osm_point: { xy: ['c2', 'c3'], delimiter: 'tab' },
};

async function headOf(blocks: readonly Block[]): Promise<[Head, string] | undefined> {
  for (const { file, label } of blocks) {
    const [start, end] = (await linesOf(file)).find(([from, to]) => to > from) ?? [0, 0];
    for (let length = 64 * KB; end > start; length *= 8) {
      const bytes = await readRange(file, start, Math.min(end, start + length));
      // Between tabs a quote is only text, as in OpenStreetMap's tags.
      if (bytes.includes('\t')) bytes.set(bytes.map((byte) => (byte === 0x22 ? 0x20 : byte)));
      const isWhole = start + length >= end;
      if (isWhole || bytes.includes(0x0a) || length >= LIMITS.rowBytes) return [new Head(bytes, isWhole), label];
    }
  }
  return undefined;
}

function detectShape(head: Head, label: string, given: ReadOptions): Detection {
  const { shape } = given;
  if (shape !== undefined && namedGeometry(given))
    throw new GeoshardError('usage', 'Give only one of --shape, --geometry-column, --xy and --box-columns.');
  const as = (name: string): Detection => {
    const options = { ...SHAPES[name], header: false };
    return detect(head, label, { ...given, ...options, delimiter: given.delimiter ?? options.delimiter });
  };
  const found = as(shape === undefined ? 'wkt' : oneOf('shape', shape, Object.keys(SHAPES)));
  if (found.geometry.length > 0) return found;
  const rows = found.data.map(({ cells }) => cells.map(Number));
  if (shape === undefined && rows.every((row) => row.length === 2 && !row.some(Number.isNaN))) return as('point');
  if (shape === undefined && rows.every((row) => row.length === 4 && row[0] <= row[2] && row[1] <= row[3]))
    return as('rect');
  const finding = `What the lines of ${label} hold cannot be told; the first is ${quoted(found.data[0]?.cells.join() ?? '')}`;
  throw new GeoshardError(
    'input',
    `${finding}. Give --shape, one of ${Object.keys(SHAPES).join(', ')}; or --xy c1,c2 and its like.`,
  );
}

/** A cell is half-open. But a box may end sooner than its cell, at a shape that lies on its very edge. */
function isHome(box: Box, shape: Box): boolean {
  const holdsCorner = (axis: number): boolean =>
    shape[axis] >= box[axis] && (shape[axis] < box[axis + 2] || shape[axis + 2] <= box[axis + 2]);
  return holdsCorner(0) && holdsCorner(1);
}

/**
 * Bounds on the shapes that are at home in each box. They can run on only where the box was cut at its cell's edge, and
 * then the box of the next cell begins there.
 */
function reachesOf(boxes: readonly Box[]): Box[] {
  const [across, up] = [0, 1].map((axis) => {
    // The two cells may have rounded that edge differently.
    const starts = new Set(boxes.flatMap((box) => [1 - 1e-12, 1 + 1e-12].map((by) => Math.fround(box[axis] * by))));
    const last = boxes.reduce((most, box) => Math.max(most, box[axis + 2]), -Infinity);
    return boxes.map((box) => (starts.has(Math.fround(box[axis + 2])) ? last : box[axis + 2]));
  });
  return boxes.map((box, i) => [box[0], box[1], across[i], up[i]]);
}

/** With the copies. */
async function* allRows(
  { file, label }: Block,
  { dialect, fields }: Settings,
  context: ReadContext,
): AsyncGenerator<Batch> {
  for (const [start, end] of await linesOf(file))
    yield* readDelimited({ file, label, start, end, size: end, bytes: end - start, dialect }, fields, context);
}

const spatialHadoop: BatchFormat<Block, Settings> = {
  async plan(files, { options }) {
    const indexes: Block[][] = [];
    for (const [index, master] of files.entries()) {
      const [path, name] = [master.origin ?? master.path, nameOf(master.label)];
      const beside = (own: string, other: string): string =>
        own.slice(0, own.lastIndexOf(name)) + other + own.slice(own.lastIndexOf(name) + name.length);
      const entries = await readMaster(master);
      indexes.push(
        entries.map(({ name: own, ...entry }) => ({
          ...entry,
          file: beside(path, own),
          label: beside(master.label, own),
          line: 1,
          index,
        })),
      );
    }
    const head = await headOf(indexes.flat());
    if (!head) throw new GeoshardError('input', `${files[0].label} names no block that has a line.`);
    const { syntax, names, geometry } = detectShape(...head, options);
    const attributes = names.map((_, i) => i).filter((i) => geometry.length > 1 || i !== geometry[0]);
    const spelling = { nullWords: options.nullValues === undefined };
    const named = attributes.map((i): Field => ({ name: names[i], type: 'text', untyped: true, spelling }));
    const fields = withTypes(withUniqueNames(named), options.types);
    const dialect: Dialect = {
      ...syntax,
      quoting: syntax.quoting && syntax.delimiter !== DELIMITERS.tab,
      ...spelling,
      width: names.length,
      geometry,
      attributes,
      trailing: true,
      nulls: [...(options.nullValues ?? [])],
      latitudes: false,
      decimalCommas: [],
      srid: sridOf(options.crs === undefined ? null : parseCrs(options.crs)),
    };
    const splits = indexes.flatMap((blocks) => {
      const boxes = blocks.map(({ box }) => box);
      const reaches = geometry.length === 2 ? boxes : reachesOf(boxes);
      return blocks.map((block, i) => ({ ...block, mbr: reaches[i] }));
    });
    const detected = {
      index: nameOf(files[0].label).slice('_master.'.length),
      geometry: geometry.map((i) => names[i]),
    };
    return { fields, splits, settings: { dialect, fields }, detected, inputs: splits.map(({ file }) => file) };
  },

  async *read(block, { settings }, context) {
    const { box, records, label } = block;
    for await (const batch of allRows(block, settings, context)) {
      const { boxes } = batch;
      yield batch.filter((row) => {
        const shape = boxAt(boxes, row);
        if (Number.isNaN(shape[0]) || holds(box, shape)) return true;
        if (meets(box, shape)) return isHome(box, shape);
        const finding = `${label} has a shape at ${shape}, which is outside the box that its index gives the block`;
        throw new GeoshardError(
          'input',
          `${finding}. Check --shape, or read the blocks as plain files with --input-format csv.`,
        );
      });
    }
    if (records !== undefined && context.lines < records)
      context.warn(`${label} has ${plural(context.lines, 'line')}, where its index says ${records}.`);
  },

  /** A shape that comes into a window from a block outside it has a copy in a block on the window's left or lower edge. */
  async pruneSplits(blocks, windows, settings, context) {
    const kept = new Set(blocks.filter(({ box }) => windows.some((window) => meets(box, window))));
    const doubtful = new Set(blocks.filter((block) => !kept.has(block)));
    const isOnEdge = ({ box }: Block): boolean =>
      windows.some((it) => meets(box, it) && (box[0] <= it[0] || box[1] <= it[1]));
    for (const block of doubtful.size > 0 ? blocks.filter(isOnEdge) : []) {
      for await (const { boxes, length } of allRows(block, settings, context)) {
        for (let row = 0; row < length; row++) {
          const shape = boxAt(boxes, row);
          if (isHome(block.box, shape) || !windows.some((window) => meets(shape, window))) continue;
          for (const other of doubtful)
            if (other.index === block.index && isHome(other.box, shape)) doubtful.delete(other);
        }
        await context.breathe();
      }
    }
    return blocks.filter((block) => !doubtful.has(block));
  },
};

export default spatialHadoop;
