// The job that draws rows. Each map draws its block on the tiles of the picture that it reaches, and tiles are merged:
// counts by their sum, and colours by which is on top. Neither depends on the order of the rows or of the tasks.
import { defineJob } from '../../exec/job/job.js';
import type { Box } from '../../geometry/box.js';
import { dimsAt, eachPath, extendBox, LINE, ordinatesOf, POINT, POLYGON } from '../../geometry/wkb.js';
import type { Batch } from '../../table/batch.js';
import { GEOMETRY } from '../../table/schema.js';
import { type Classes, classifier, scramble } from '../classes.js';

/** What the map of a picture shows, and its size in pixels. Plain JSON. */
export interface View {
  box: Box;
  width: number;
  height: number;
}

/** A tile is a square of pixels. */
const TILE = 64;
const MOST_POINTS = 2 ** 31 - 1;

const tilesAcross = ({ width }: View): number => Math.ceil(width / TILE);

export function eachPixel(
  tiles: Map<number, Uint32Array>,
  view: View,
  visit: (x: number, y: number, value: number) => void,
): void {
  for (const [number, pixels] of tiles) {
    const [left, top] = [(number % tilesAcross(view)) * TILE, Math.floor(number / tilesAcross(view)) * TILE];
    for (let at = 0; at < pixels.length; at++)
      if (pixels[at]) visit(left + (at % TILE), top + Math.floor(at / TILE), pixels[at]);
  }
}

/** Each pixel is twice its number of points, plus 1 if an outline crosses it. */
class Tiles {
  readonly drawn: Uint32Array[] = [];
  private readonly across: number;

  constructor(protected readonly view: View) {
    this.across = tilesAcross(view);
  }

  protected marked(pixel: number, isPoint: boolean): number {
    return isPoint ? pixel + 2 : pixel | 1;
  }

  /** `up` counts from the bottom row. */
  protected markPixel(column: number, up: number, isPoint: boolean): void {
    const row = this.view.height - 1 - up;
    const number = Math.floor(row / TILE) * this.across + Math.floor(column / TILE);
    this.drawn[number] ??= new Uint32Array(TILE * TILE);
    const at = (row % TILE) * TILE + (column % TILE);
    this.drawn[number][at] = this.marked(this.drawn[number][at], isPoint);
  }

  /** `x` and `y` are fractions of the view, from its bottom left. */
  private mark(x: number, y: number, isPoint: boolean): void {
    const { width, height } = this.view;
    const column = Math.max(0, Math.min(width - 1, Math.floor(x * width)));
    this.markPixel(column, Math.max(0, Math.min(height - 1, Math.floor(y * height))), isPoint);
  }

  /** Clipped to the view first, so that a long edge costs no more than the pixels that show. */
  protected edge(x: number, y: number, toX: number, toY: number): void {
    const [dx, dy] = [toX - x, toY - y];
    const entry = (from: number, by: number): number =>
      by ? Math.min(-from / by, (1 - from) / by) : from < 0 || from > 1 ? 2 : 0;
    const exit = (from: number, by: number): number => (by ? Math.max(-from / by, (1 - from) / by) : 1);
    const first = Math.max(0, entry(x, dx), entry(y, dy));
    const share = Math.min(1, exit(x, dx), exit(y, dy)) - first;
    if (!(share >= 0)) return;
    const { width, height } = this.view;
    const steps =
      Math.ceil(Math.min(width + height, share * Math.max(Math.abs(dx) * width, Math.abs(dy) * height))) || 1;
    for (let step = 0; step <= steps; step++) {
      const along = first + (share * step) / steps;
      this.mark(x + dx * along, y + dy * along, false);
    }
  }

  protected path(wkb: DataView, first: number, count: number, stride: number, type: number): void {
    const { box } = this.view;
    let [lastX, lastY] = [0, 0];
    for (let at = first; at < first + count * stride; at += stride) {
      const x = (wkb.getFloat64(at, true) - box[0]) / (box[2] - box[0]);
      const y = (wkb.getFloat64(at + 8, true) - box[1]) / (box[3] - box[1]);
      if (type === POINT && x >= 0 && x <= 1 && y >= 0 && y <= 1) this.mark(x, y, true);
      if (at > first) this.edge(lastX, lastY, x, y);
      lastX = x;
      lastY = y;
    }
  }

  draw(batch: Batch): void {
    const { view, starts } = batch.column(GEOMETRY.name);
    let stride = 0;
    const drawPath = (first: number, count: number, type: number): void => this.path(view, first, count, stride, type);
    for (let row = 0; row < batch.length; row++) {
      stride = ordinatesOf(dimsAt(view, starts[row])) * 8;
      eachPath(view, starts[row], drawPath);
    }
  }
}

/** The bits of a coloured pixel, from the top: 2 for its layer, 25 for its rank there, 1 for a border, 4 for its class. */
export const [LAYER_SHIFT, BORDER, CLASS] = [30, 16, 15];
export const [FILLS, LINES, POINTS] = [1, 2, 3];
/** A polygon of fewer pixels across would be all border, so it has none. */
const LEAST_BORDERED = 10;

/** Of all that is drawn on a pixel, the greatest stays. */
class ColouredTiles extends Tiles {
  private paint = 0;
  private readonly mbr = new Float64Array(4);
  /** Where the rings of a polygon cross the middle of each row of pixels. */
  private readonly crossings = new Map<number, number[]>();
  private filling = false;

  constructor(
    view: View,
    private readonly classes: Classes,
  ) {
    super(view);
  }

  protected override marked(pixel: number): number {
    return Math.max(pixel, this.paint);
  }

  protected override edge(x: number, y: number, toX: number, toY: number): void {
    super.edge(x, y, toX, toY);
    if (!this.filling) return;
    const { width, height } = this.view;
    const end = Math.min(height, Math.ceil(Math.max(y, toY) * height - 0.5));
    for (let up = Math.max(0, Math.ceil(Math.min(y, toY) * height - 0.5)); up < end; up++) {
      const at = (x + (toX - x) * (((up + 0.5) / height - y) / (toY - y))) * width;
      if (!this.crossings.get(up)?.push(at)) this.crossings.set(up, [at]);
    }
  }

  /** Paints the pixels whose middles are within an odd number of the rings, and so leaves the holes. */
  private fill(): void {
    if (this.crossings.size === 0) return;
    this.paint = (this.paint & ~BORDER) >>> 0;
    for (const [up, places] of this.crossings) {
      places.sort((a, b) => a - b);
      for (let i = 0; i < places.length; i += 2) {
        const end = Math.min(this.view.width, places[i + 1] - 0.5);
        for (let column = Math.max(0, Math.ceil(places[i] - 0.5)); column < end; column++)
          this.markPixel(column, up, false);
      }
    }
    this.crossings.clear();
  }

  /**
   * Smaller polygons lie on larger ones. Lines and points draw lots by where they start, so that a crowd shows its mix of
   * classes, and not only the highest.
   */
  private paintOf(wkb: DataView, first: number, count: number, stride: number, type: number): number {
    if (type !== POLYGON) {
      let lot = 0;
      for (let at = first; at < first + 16; at += 4) lot = scramble(lot ^ wkb.getInt32(at, true));
      return ((type === LINE ? LINES : POINTS) << LAYER_SHIFT) | ((lot >>> 7) << 5);
    }
    const { mbr, view } = this;
    extendBox(wkb, first, count, stride, mbr.fill(Number.NaN), 0);
    const across = ((mbr[2] - mbr[0]) / (view.box[2] - view.box[0])) * view.width;
    const up = ((mbr[3] - mbr[1]) / (view.box[3] - view.box[1])) * view.height;
    const rank = 2 ** 25 - 1 - Math.round(Math.min(127, Math.log2(1 + across + up)) * 2 ** 18);
    return (FILLS << LAYER_SHIFT) | (rank << 5) | (Math.min(across, up) >= LEAST_BORDERED ? BORDER : 0);
  }

  override draw(batch: Batch): void {
    const { view, starts } = batch.column(GEOMETRY.name);
    const [values, classOf] = [batch.column(this.classes.column), classifier(this.classes)];
    let [stride, own] = [0, 0];
    const drawPath = (first: number, count: number, type: number, ring: number): void => {
      if (ring === 0) {
        this.fill();
        this.paint = (this.paintOf(view, first, count, stride, type) | own) >>> 0;
        this.filling = type === POLYGON;
      }
      this.path(view, first, count, stride, type);
    };
    for (let row = 0; row < batch.length; row++) {
      stride = ordinatesOf(dimsAt(view, starts[row])) * 8;
      own = classOf(values, row);
      eachPath(view, starts[row], drawPath);
    }
    this.fill();
  }
}

export interface Drawing extends View {
  classes?: Classes;
}

const addUp = (a: number, b: number): number => Math.min(MOST_POINTS, (a >>> 1) + (b >>> 1)) * 2 + ((a | b) & 1);

function merged([total, ...others]: Uint32Array[], { classes }: Drawing): Uint32Array {
  for (const other of others) {
    for (let at = 0; at < total.length; at++)
      total[at] = classes ? Math.max(total[at], other[at]) : addUp(total[at], other[at]);
  }
  return total;
}

export default defineJob<Drawing, number, Uint32Array>({
  output: { tile: 'integer', pixels: 'binary' },
  filter: (index, { box }) => index.search(box),
  async *map(block, { classes, ...view }) {
    const tiles = classes ? new ColouredTiles(view, classes) : new Tiles(view);
    for await (const batch of block.search(view.box, classes ? [classes.column] : [])) tiles.draw(batch);
    for (const [number, pixels] of tiles.drawn.entries()) if (pixels) yield [number, pixels];
  },
  combine: (_tile, parts, drawing) => merged(parts, drawing),
  reduce: (tile, parts, drawing) => ({ tile, pixels: new Uint8Array(merged(parts, drawing).buffer) }),
});
