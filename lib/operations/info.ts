import { ByteWriter } from '../base/bytes.js';
import { IntList } from '../base/integers.js';
import type { BlockEntry, Manifest } from '../dataset/manifest.js';
import { Run } from '../engine/run.js';
import { compile } from '../exec/execute.js';
import { valuesOf } from '../exec/rows.js';
import { survey } from '../exec/scan.js';
import { surveySplits } from '../exec/survey.js';
import { bytesOf, extentOfSplits, type NumberedSplit, rowsOf } from '../formats/table.js';
import { area, type Box, sharedArea } from '../geometry/box.js';
import { crsName } from '../geometry/crs.js';
import { RTree } from '../geometry/rtree.js';
import { writeRectangle } from '../geometry/wkb.js';
import type { Timing } from '../partition/periods.js';
import { select } from '../plan/plan.js';
import { type ColumnType, type Field, GEOMETRY, namesOf } from '../table/schema.js';
import { batchOfRows } from '../table/values.js';
import { crsOfView } from './measure.js';
import { RESULT_OPTIONS, SOURCE_OPTIONS } from './options.js';
import { Result, type ResultOptions } from './result.js';
import { optionsFor, type SourceLike, type SourceOptions, sourceOf } from './source.js';
import type { View } from './view.js';
import { attributesOf, auxiliary, geometryOf, typed } from './view.js';

export interface BlockInfo {
  file: string;
  rows: number;
  bytes: number;
  bbox: Box | null;
}

/** How good a dataset's partitioning is. */
export interface Quality {
  /** The rows of the largest block over those of the mean one. 1 is perfect. */
  balance: number;
  /** The area that pairs of blocks' MBRs share, over the sum of their areas. 0 is perfect. */
  overlap: number;
  /** Stored rows, replicas included, over rows. 1 means no copies. */
  replication: number;
  /** Appends have left so much overlap, or so many small blocks, that `compact` would pay. */
  needsCompaction: boolean;
}

export interface Info {
  /** `dataset`, or the name of a raw source's format. */
  format: string;
  rows: number;
  bytes: number;
  bbox: Box | null;
  /** Null if the data names none. */
  crs: string | null;
  /** The attributes. */
  columns: { name: string; type: ColumnType }[];
  /** Of a raw source: what was found out about its files. */
  detected?: Record<string, unknown>;
  /** These are given for a dataset. The blocks are its home blocks. */
  version?: number;
  partitioner?: string;
  /** If its blocks go by time. */
  time?: Timing;
  /** Of its new blocks. */
  compression?: 'snappy' | 'zstd';
  plain?: boolean;
  quality?: Quality;
  blocks?: BlockInfo[];
}

/** Blocks of different periods do not count as overlapping. */
function overlapOf(blocks: (BlockEntry & { mbr: Box })[]): number {
  const boxes = blocks.map(({ mbr }) => mbr);
  const total = boxes.reduce((sum, box) => sum + area(box), 0);
  if (!(total > 0 && Number.isFinite(total))) return 0;
  const tree = RTree.build(new Float64Array(boxes.flat()));
  const found = new IntList();
  let shared = 0;
  for (const [i, box] of boxes.entries()) {
    found.length = 0;
    tree.search(...box, found);
    for (const other of found.listed())
      if (other > i && blocks[other].period === blocks[i].period) shared += sharedArea(box, boxes[other]);
  }
  return shared / total;
}

function qualityOf({ blocks, replicas }: Manifest): Quality {
  const placed = blocks.filter((block): block is BlockEntry & { mbr: Box } => block.mbr !== null);
  const largest = placed.reduce((most, { rows }) => Math.max(most, rows), 0);
  const overlap = overlapOf(placed);
  const small = placed.filter(({ rows }) => rows * 4 < largest).length;
  return {
    balance: (largest * placed.length) / rowsOf(placed) || 1,
    overlap,
    replication: 1 + (rowsOf(replicas) / rowsOf(blocks) || 0),
    needsCompaction: blocks.some(({ loose }) => loose) && (overlap > 0.75 || small * 2 > placed.length),
  };
}

function blockInfoOf({ file, label, rows = 0, bytes, mbr }: NumberedSplit): BlockInfo {
  return { file: label ?? file, rows, bytes, bbox: mbr ?? null };
}

/** The parts that a source is read in, each with its rows and MBR. A raw source or a result is read once for them. */
export async function splitsOf(run: Run, view: View): Promise<NumberedSplit[]> {
  if (view.table) return (await survey(run, view.table)).splits;
  const placed = view.columns.includes(GEOMETRY.name);
  const plan = select(auxiliary(view.plan), placed ? [geometryOf(view)] : []);
  const splits: NumberedSplit[][] = [];
  for await (const pipeline of compile(run, plan)) splits.push(await surveySplits(run, pipeline, placed));
  return splits.flat();
}

/** Describes a source. A dataset's manifest tells it all; any other is read once. */
export function info(source: SourceLike, infoOptions: SourceOptions = {}): Promise<Info> {
  const options = optionsFor([source], infoOptions, SOURCE_OPTIONS);
  return Run.of(options, async (run) => {
    const view = await typed(run, await sourceOf(run, source, options));
    const splits = await splitsOf(run, view);
    const { replicas = [], formatName = 'result', dataset, detected } = view.table ?? {};
    const crs = view.columns.includes(GEOMETRY.name) ? crsOfView(view) : null;
    const common: Info = {
      format: formatName,
      rows: rowsOf(splits),
      bytes: bytesOf(splits) + bytesOf(replicas),
      bbox: extentOfSplits(splits),
      crs: crs && crsName(crs),
      columns: attributesOf(view).map(({ name, type }) => ({ name, type: type as ColumnType })),
    };
    if (view.table?.noGeometry) run.note(view.table.noGeometry);
    if (!dataset) return { ...common, detected };
    const { manifest } = dataset;
    const { version, partitioner, pages = 'plain' } = manifest;
    return {
      ...common,
      version,
      partitioner: partitioner.name,
      ...(partitioner.time && { time: partitioner.time }),
      compression: pages === 'zstd' ? pages : 'snappy',
      plain: pages === 'plain',
      quality: qualityOf(manifest),
      blocks: splits.map(blockInfoOf),
    };
  });
}

const BLOCK_FIELDS: Field[] = [
  { name: 'file', type: 'text' },
  { name: 'rows', type: 'integer' },
  { name: 'bytes', type: 'integer' },
];

/** A source's blocks as rows, each with its MBR as its geometry. */
export function listBlocks(source: SourceLike, listOptions: SourceOptions & ResultOptions = {}): Result {
  const options = optionsFor([source], listOptions, RESULT_OPTIONS);
  return new Result(options, async (run) => {
    const view = await sourceOf(run, source, options);
    const fields = [...BLOCK_FIELDS, geometryOf(view)];
    const rows = (await splitsOf(run, view)).map(blockInfoOf).map(({ file, rows, bytes, bbox }) => {
      const out = new ByteWriter();
      if (bbox) writeRectangle(out, ...bbox);
      return [file, rows, bytes, bbox && out.written()];
    });
    return { name: view.name, plan: valuesOf(run, [batchOfRows(fields, rows)], fields), columns: namesOf(fields) };
  });
}
