import { GeoshardError } from '../../base/errors.js';
import { ownCode } from '../../base/modules.js';
import type { Stats } from '../../engine/options.js';
import { Run } from '../../engine/run.js';
import { compile } from '../../exec/execute.js';
import { checkedBox } from '../../exec/job/global-index.js';
import type { Job } from '../../exec/job/job.js';
import { batchesOf } from '../../exec/rows.js';
import { column, condition } from '../../expr/expr.js';
import { extentOfSplits } from '../../formats/table.js';
import { type Box, middle } from '../../geometry/box.js';
import { fieldsOf, filter } from '../../plan/plan.js';
import { storageOf } from '../../storage/files.js';
import type { Classes } from '../classes.js';
import { splitsOf } from '../info.js';
import { isLonLat } from '../measure.js';
import { SOURCE_OPTIONS } from '../options.js';
import { viewOfJob } from '../run-job.js';
import { optionsFor, type SourceLike, type SourceOptions, sourceOf } from '../source.js';
import type { View as Rows, WhereOptions } from '../view.js';
import { filtered, geometryOf } from '../view.js';
import type { Drawing, View } from './draw.js';

export interface PlotOptions extends SourceOptions, WhereOptions {
  /** What to show. Default: everything. */
  bbox?: readonly [xmin: number, ymin: number, xmax: number, ymax: number];
  /** Lay the blocks' MBRs over the rows. */
  blocks?: boolean;
  /** A column whose values choose the colours of filled polygons, lines and points. */
  colorBy?: string;
  /** In pixels, from 800 to 8000. Default: 1600. */
  width?: number;
}

const DRAW = ownCode<Job>(new URL('./draw.js', import.meta.url));
const [NARROWEST, WIDEST] = [800, 8000];
/** Up to this width, colours are drawn twice as finely and then averaged, which smooths their edges. */
const WIDEST_SMOOTH = 4000;

/** Grows the box about its middle until it fits a picture that is no higher than wide, nor flatter than 1 in 4. */
function viewOf(box: Box, margin: number, lonLat: boolean, width: number): View {
  const [x, y] = [middle(box[0], box[2]), middle(box[1], box[3])];
  // Away from the equator a degree of longitude is shorter. A map of much of the world is left as it is.
  const squeeze = lonLat && box[3] - box[1] < 90 ? Math.max(0.2, Math.cos((y * Math.PI) / 180)) : 1;
  const [across, up] = [(box[2] - box[0]) * squeeze, box[3] - box[1]];
  const wide = (Math.max(across, up) || Math.max(1, Math.abs(x) * 1e-9, Math.abs(y) * 1e-9)) * (1 + margin);
  const high = Math.max(up * (1 + margin), wide / 4);
  const [dx, dy] = [wide / squeeze / 2, high / 2];
  const shown: Box = [
    Math.min(box[0], x - dx),
    Math.min(box[1], y - dy),
    Math.max(box[2], x + dx),
    Math.max(box[3], y + dy),
  ];
  if (Number.isFinite(shown[2] - shown[0] + shown[3] - shown[1]))
    return { box: shown, width, height: Math.round((width * high) / wide) };
  throw new GeoshardError('usage', `The extent ${box} is too large to draw. Give a smaller one with --bbox.`);
}

async function drawTiles(run: Run, rows: Rows, drawing: Drawing): Promise<Map<number, Uint32Array>> {
  const { plan } = await viewOfJob(run, rows, DRAW, drawing, false);
  const tiles = new Map<number, Uint32Array>();
  for await (const batch of batchesOf(run, compile(run, plan), fieldsOf(plan))) {
    for (let row = 0; row < batch.length; row++) {
      const pixels = batch.column('pixels').get(row) as Uint8Array;
      tiles.set(batch.column('tile').get(row) as number, new Uint32Array(pixels.buffer));
    }
  }
  return tiles;
}

/** The legend is of the rows that show, so the blocks that are out of view need not be read. */
async function classesWithin(run: Run, rows: Rows, box: Box | undefined, name: string): Promise<Classes> {
  const { classify } = await import('../classes.js');
  const shown = box && condition('intersects_box', [column(geometryOf(rows))], { windows: [box] });
  return classify(run, shown ? { ...rows, plan: filter(rows.plan, shown) } : rows, name);
}

/**
 * Draws a source as a PNG: points by their density, on a log scale, and lines and polygons as outlines. With `colorBy`,
 * each row has the colour of its value, and polygons are filled.
 */
export async function plot(source: SourceLike, file: string, plotOptions: PlotOptions = {}): Promise<Stats> {
  const options = optionsFor([source], plotOptions, [...SOURCE_OPTIONS, 'where', 'bbox', 'blocks', 'colorBy', 'width']);
  const { width = 1600, colorBy } = options;
  const bbox = options.bbox && checkedBox(options.bbox);
  if (!(Number.isInteger(width) && width >= NARROWEST && width <= WIDEST)) {
    throw new GeoshardError('usage', `The width must be from ${NARROWEST} to ${WIDEST} pixels, not ${width}.`);
  }
  const { colouredPictureOf, pictureOf } = await import('./picture.js');
  return Run.of(options, async (run) => {
    const rows = await sourceOf(run, source, options);
    run.checkNotInput(file);
    geometryOf(rows);
    const splits = await splitsOf(run, rows);
    const extent = bbox ?? extentOfSplits(splits);
    if (!extent) run.warn(`${rows.name} has no geometries, so the picture is blank.`);
    const view = viewOf(extent ?? [0, 0, 0, 0], bbox ? 0 : 0.02, await isLonLat(run, rows), width);
    const chosen = await filtered(run, rows, options.where);
    const classes = colorBy === undefined ? undefined : await classesWithin(run, chosen, bbox && view.box, colorBy);
    const scale = classes && width <= WIDEST_SMOOTH ? 2 : 1;
    const fine = { ...view, width: width * scale, height: view.height * scale };
    const tiles = await drawTiles(run, chosen, { ...fine, classes });
    const blocks = options.blocks ? splits.flatMap(({ mbr }) => (mbr ? [mbr] : [])) : [];
    const picture = classes ? colouredPictureOf(tiles, view, blocks, fine, classes) : pictureOf(tiles, view, blocks);
    await storageOf(file).replace(file, [picture]);
    return run.stats;
  });
}
