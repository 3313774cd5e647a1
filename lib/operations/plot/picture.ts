// Lays out a picture: the map, and under it its extent and a legend.
import type { Bytes } from '../../base/bytes.js';
import { type Box, meets } from '../../geometry/box.js';
import type { Classes } from '../classes.js';
import { Canvas, type Colour, LETTER_HEIGHT, LETTER_WIDTH, legible } from './canvas.js';
import { BORDER, CLASS, eachPixel, FILLS, LAYER_SHIFT, POINTS, type View } from './draw.js';

const PAPER: Colour = [12, 14, 24];
const FOOTER: Colour = [28, 31, 46];
const INK: Colour = [214, 218, 230];
const FAINT_INK: Colour = [120, 127, 148];
const OUTLINE: Colour = [150, 160, 180];
const BLOCK: Colour = [48, 200, 190];
/** From one point in a pixel to the most, ever lighter so that it also reads in grey. */
const RAMP: Colour[] = [
  [84, 52, 150],
  [176, 58, 140],
  [240, 110, 70],
  [252, 196, 70],
  [255, 252, 214],
];

const MARGIN = 12;
const LINE = LETTER_HEIGHT + MARGIN;
const RAMP_WIDTH = 120;
/** Single pixels are hard to see, so where no more than this share of them have points, each is drawn larger. */
const SPARSE = 0.005;
/** Coloured points are drawn as large as would cover about this share of the map. */
const DISC_SHARE = 0.2;
const BORDER_DARKNESS = 0.7;
const SWATCH = 2 * LETTER_WIDTH;
const LONGEST_LABEL = 47;

function shade(fraction: number): Colour {
  const place = fraction * (RAMP.length - 1);
  const low = Math.min(RAMP.length - 2, Math.floor(place));
  const mix = (i: number): number => Math.round(RAMP[low][i] + (RAMP[low + 1][i] - RAMP[low][i]) * (place - low));
  return [mix(0), mix(1), mix(2)];
}

function drawBlock(canvas: Canvas, mbr: Box, { box, width, height }: View): void {
  // A side beyond the view stays just outside it.
  const pixel = (value: number, axis: number, size: number): number => {
    const fraction = (value - box[axis]) / (box[axis + 2] - box[axis]);
    return fraction > 1 ? size : Math.max(-1, Math.min(size - 1, Math.floor(fraction * size)));
  };
  const [left, right] = [pixel(mbr[0], 0, width), pixel(mbr[2], 0, width)];
  const [top, bottom] = [height - 1 - pixel(mbr[3], 1, height), height - 1 - pixel(mbr[1], 1, height)];
  for (const y of [top, bottom]) canvas.fill(left, y, right - left + 1, 1, BLOCK);
  for (const x of [left, right]) canvas.fill(x, top, 1, bottom - top + 1, BLOCK);
}

/** With as many digits as tell one pixel from the next. */
function extentText({ box, width }: View): string {
  const decimals = Math.max(0, Math.min(12, Math.ceil(-Math.log10((box[2] - box[0]) / width))));
  const [xmin, ymin, xmax, ymax] = box.map((side) => Number(side.toFixed(decimals)));
  return `X ${xmin} TO ${xmax}, Y ${ymin} TO ${ymax}`.toUpperCase();
}

function drawLegend(canvas: Canvas, top: number, most: number, keys: [string, Colour][]): void {
  let left = MARGIN;
  if (most > 0) {
    left = canvas.write('1', left, top, INK) + LETTER_WIDTH / 2;
    for (let x = 0; x < RAMP_WIDTH; x++)
      canvas.fill(left + x, top, 1, LETTER_HEIGHT, shade(most > 1 ? x / (RAMP_WIDTH - 1) : 1));
    const label = `${most.toLocaleString('en-US')} PER PIXEL, LOG`;
    left = canvas.write(label, left + RAMP_WIDTH + LETTER_WIDTH / 2, top, INK) + 2 * LETTER_WIDTH;
  }
  for (const [label, colour] of keys) {
    canvas.fill(left, top + LETTER_HEIGHT / 2 - 1, 1.5 * LETTER_WIDTH, 2, colour);
    left = canvas.write(label, left + 2 * LETTER_WIDTH, top, INK) + 2 * LETTER_WIDTH;
  }
}

export function pictureOf(tiles: Map<number, Uint32Array>, view: View, blocks: readonly Box[]): Bytes {
  const { width, height } = view;
  const canvas = new Canvas(width, height + MARGIN + 2 * LINE, PAPER);
  let [most, filled, outlined] = [0, 0, false];
  const points: [x: number, y: number, count: number][] = [];
  eachPixel(tiles, view, (x, y, value) => {
    if (value & 1) canvas.fill(x, y, 1, 1, OUTLINE);
    outlined ||= (value & 1) === 1;
    most = Math.max(most, value >>> 1);
    if (value > 1 && ++filled <= SPARSE * width * height) points.push([x, y, value >>> 1]);
  });
  const colourOf = (count: number): Colour => shade(most > 1 ? Math.log(count) / Math.log(most) : 1);
  if (filled === points.length) {
    for (const [x, y, count] of points.sort((a, b) => a[2] - b[2])) canvas.fill(x - 1, y - 1, 3, 3, colourOf(count));
  } else eachPixel(tiles, view, (x, y, value) => value > 1 && canvas.fill(x, y, 1, 1, colourOf(value >>> 1)));
  for (const mbr of blocks) if (meets(mbr, view.box)) drawBlock(canvas, mbr, view);

  canvas.fill(0, height, width, MARGIN + 2 * LINE, FOOTER);
  canvas.write(extentText(view), MARGIN, height + MARGIN, INK);
  const keys: [string, Colour][] = [];
  if (outlined) keys.push(['OUTLINES', OUTLINE]);
  if (blocks.length > 0) keys.push(['BLOCKS', BLOCK]);
  drawLegend(canvas, height + MARGIN + LINE, most, keys);
  return canvas.png();
}

function fromHex(hex: string): Colour {
  const bits = Number.parseInt(hex.slice(1), 16);
  return [bits >> 16, (bits >> 8) & 255, bits & 255];
}

/** The tiles as one array, in which lines are a pixel wide, and points are discs that are larger the fewer they are. */
function widened(tiles: Map<number, Uint32Array>, fine: View, scale: number): Uint32Array {
  const { width, height } = fine;
  let points = 0;
  eachPixel(tiles, fine, (_x, _y, value) => value >>> LAYER_SHIFT === POINTS && points++);
  const disc = Math.round(Math.max(scale, Math.min(8 * scale, Math.sqrt((DISC_SHARE * width * height) / points))));
  const dots = new Uint32Array(width * height);
  eachPixel(tiles, fine, (x, y, value) => {
    const layer = value >>> LAYER_SHIFT;
    const size = layer === FILLS ? 1 : layer === POINTS ? disc : scale;
    const [left, top, middle] = [x - (size >> 1), y - (size >> 1), (size - 1) / 2];
    for (let row = Math.max(0, top); row < Math.min(height, top + size); row++) {
      for (let column = Math.max(0, left); column < Math.min(width, left + size); column++) {
        const within = (row - top - middle) ** 2 + (column - left - middle) ** 2 <= size ** 2 / 4;
        if (within && value > dots[row * width + column]) dots[row * width + column] = value;
      }
    }
  });
  return dots;
}

/** Each pixel is the mean of its dots. */
function drawDots(canvas: Canvas, dots: Uint32Array, { width, height }: View, scale: number, colours: Colour[]): void {
  const mean: [number, number, number] = [0, 0, 0];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      mean.fill(0.5);
      for (let i = 0; i < scale * scale; i++) {
        const dot = dots[((y * scale + Math.floor(i / scale)) * width + x) * scale + (i % scale)];
        const colour = dot ? colours[dot & CLASS] : PAPER;
        const paper = dot & BORDER ? BORDER_DARKNESS : 0;
        for (let part = 0; part < 3; part++)
          mean[part] += (colour[part] + (PAPER[part] - colour[part]) * paper) / (scale * scale);
      }
      canvas.fill(x, y, 1, 1, mean);
    }
  }
}

/** Too long a text loses its middle, since values often differ only at their ends. */
function labelOf(text: string): string {
  const label = legible(text) || '""';
  const half = (LONGEST_LABEL - 3) >> 1;
  return label.length > LONGEST_LABEL ? `${label.slice(0, half)}...${label.slice(-half)}` : label;
}

/** The labels and their colours, each at its place in lines that fit the width. */
function keysOf(classes: Classes, blocks: boolean, width: number) {
  const labels = classes.kind === 'ranges' ? classes.labels : classes.values.map(labelOf);
  const keys = labels.map((label, i): [string, Colour] => [label, fromHex(classes.colors[i])]);
  if (classes.kind === 'values' && classes.other) keys.push(['(other)', fromHex(classes.other)]);
  if (classes.hasMissing) keys.push(['(no value)', fromHex(classes.missing)]);
  if (blocks) keys.push(['(blocks)', BLOCK]);
  let [next, line] = [MARGIN, 1];
  return keys.map(([label, colour]) => {
    const size = SWATCH + (label.length + 0.5) * LETTER_WIDTH;
    if (next > MARGIN && next + size > width - MARGIN) [next, line] = [MARGIN, line + 1];
    const left = next;
    next += size + 2 * LETTER_WIDTH;
    return { label, colour, left, line };
  });
}

/** The tiles are those of the `fine` view, which has a whole number of dots across each pixel. */
export function colouredPictureOf(
  tiles: Map<number, Uint32Array>,
  view: View,
  blocks: readonly Box[],
  fine: View,
  classes: Classes,
): Bytes {
  const { width, height } = view;
  const keys = keysOf(classes, blocks.length > 0, width);
  const lines = (keys.at(-1)?.line ?? 0) + 2;
  const topOf = (line: number): number => height + MARGIN + line * LINE;
  const canvas = new Canvas(width, topOf(lines), PAPER);
  const other = classes.kind === 'values' && classes.other;
  const colours = [...classes.colors, other || classes.missing, classes.missing].map(fromHex);
  const scale = fine.width / width;
  drawDots(canvas, widened(tiles, fine, scale), view, scale, colours);
  for (const mbr of blocks) if (meets(mbr, view.box)) drawBlock(canvas, mbr, view);

  canvas.fill(0, height, width, topOf(lines) - height, FOOTER);
  canvas.write(labelOf(classes.column), MARGIN, topOf(0), INK);
  for (const { label, colour, left, line } of keys) {
    canvas.fill(left, topOf(line) - 1, SWATCH, LETTER_HEIGHT + 2, colour);
    canvas.write(label, left + SWATCH + LETTER_WIDTH / 2, topOf(line), INK);
  }
  canvas.write(extentText(view), MARGIN, topOf(lines - 1), FAINT_INK);
  return canvas.png();
}
