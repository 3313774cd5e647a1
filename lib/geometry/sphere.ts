// Points and boxes on the sphere, in degrees and metres.
import type { Box } from './box.js';
import type { PairMeasure, Surface } from './closest.js';

export const RADIUS = 6_371_008.8;
export const RADIANS = Math.PI / 180;
/** Edges nearer than this many metres touch, as they may across 180° or at a pole. */
export const TOUCHING = 1e-6;
/** Near the antipode the haversine keeps only half its digits. */
const SLACK = 1e-7;

/** Exactly 0 at a pole, which Math.cos is not. */
export const cosine = (latitude: number): number => Math.sin(Math.max(0, 90 - Math.abs(latitude)) * RADIANS);

function haversine(degrees: number): number {
  const sine = Math.sin(degrees * (RADIANS / 2));
  return sine * sine;
}

/** The arc over a chord of the unit sphere, in metres. */
export const arcOf = (chord: number): number => 2 * RADIUS * Math.asin(Math.min(1, chord / 2));

function points(ax: number, ay: number, bx: number, by: number): number {
  let across = Math.abs(ax - bx);
  if (across > 180) across = Math.abs(across - 360 * Math.round(across / 360));
  return arcOf(2 * Math.sqrt(haversine(Math.abs(ay - by)) + cosine(ay) * cosine(by) * haversine(across)));
}

/** Degrees of longitude between two ranges, the short way round. */
function longitudeGap(westA: number, eastA: number, westB: number, eastB: number): number {
  const direct = Math.max(westB - eastA, westA - eastB);
  if (direct <= 0) return 0;
  const oneWay = direct < 360 ? direct : direct % 360;
  return Math.max(0, Math.min(oneWay, 360 - oneWay - (eastA - westA + (eastB - westB))));
}

const gap: PairMeasure = (westA, southA, eastA, northA, westB, southB, eastB, northB) => {
  const up = Math.min(180, Math.max(0, southB - northA, southA - northB));
  const across = longitudeGap(westA, eastA, westB, eastB);
  let metres = up * RADIANS * RADIUS;
  if (across > 0) {
    // Each term of the haversine formula at its least.
    const cosineA = cosine(Math.max(-southA, northA));
    const cosineB = cosine(Math.max(-southB, northB));
    metres = arcOf(2 * Math.sqrt(haversine(up) + cosineA * cosineB * haversine(across)));
    // That says little if one box nears a pole, but the other must still get to its meridian.
    const wider = Math.max(cosineA, cosineB);
    if (wider > 1.1 * Math.min(cosineA, cosineB)) {
      metres = Math.max(metres, RADIUS * Math.asin(wider * Math.sin(Math.min(90, across) * RADIANS)));
    }
  }
  return Math.max(0, metres * (1 - SLACK) - 2 * TOUCHING);
};

/** The boxes are not cut at the edge of the world, because real data often strays a little past it. */
function reach([xmin, ymin, xmax, ymax]: Box, distance: number): Box[] {
  const angle = Math.min(Math.PI, ((distance + 4 * TOUCHING) * (1 + 2 * SLACK)) / RADIUS);
  const south = Math.max(-180, ymin - angle / RADIANS);
  const north = Math.min(180, ymax + angle / RADIANS);
  const sine = Math.sin(angle) / cosine(Math.max(-ymin, ymax));
  const across = south > -90 && north < 90 && sine < 1 ? Math.asin(sine) / RADIANS : 180;
  const west = xmin - across;
  const east = xmax + across;
  if (east - west >= 360) return [[-360, south, 360, north]];
  const boxes: Box[] = [[west, south, east, north]];
  if (west <= -180) boxes.push([west + 360, south, east + 360, north]);
  else if (east >= 180) boxes.push([west - 360, south, east - 360, north]);
  return boxes;
}

export const sphere: Omit<Surface, 'edges'> = { points, gap, reach };
