import type { Geos } from './geos.js';
import { intersects } from './intersects.js';
import { BOUNDARY, EXTERIOR, INTERIOR, locate } from './locate.js';
import { converse, type Predicate } from './relation.js';
import type { Shape } from './shape.js';
import { COLLECTION, POINT, typeAt } from './wkb.js';

let loaded: Geos | undefined;

/** Must be awaited, in each thread, before `geos` is called. */
export async function readyGeos(): Promise<void> {
  loaded ??= await (await import('./geos.js')).loadGeos();
}

export function geos(): Geos {
  if (!loaded) throw new Error('GEOS was called before it was loaded');
  return loaded;
}

function boxHolds(outer: Shape, inner: Shape): boolean {
  return outer.xmin <= inner.xmin && outer.ymin <= inner.ymin && outer.xmax >= inner.xmax && outer.ymax >= inner.ymax;
}

/** An empty shape's NaNs fail every one of these. */
function boxesAllow(predicate: Predicate, a: Shape, b: Shape): boolean {
  if (predicate === 'contains' || predicate === 'covers') return boxHolds(a, b);
  if (predicate === 'within' || predicate === 'covered-by') return boxHolds(b, a);
  if (predicate === 'equals') return boxHolds(a, b) && boxHolds(b, a);
  return a.xmin <= b.xmax && a.xmax >= b.xmin && a.ymin <= b.ymax && a.ymax >= b.ymin;
}

/** The boxes have passed, so a shape that the point is to contain, cover or equal has no extent. */
function relatePoint(predicate: Predicate, point: Shape, shape: Shape): boolean {
  if (predicate === 'crosses' || predicate === 'overlaps') return false;
  const place = locate(shape, point.xmin, point.ymin);
  if (predicate === 'touches') return place === BOUNDARY;
  return predicate === 'covers' || predicate === 'covered-by' ? place !== EXTERIOR : place === INTERIOR;
}

/** What some geometries are, as far as `relate` cares. */
export type Variety = 'points' | 'simple' | 'any';

export function varietyOf(view: DataView, starts: Int32Array, sizes: Int32Array): Variety {
  let types = 0;
  for (let row = 0; row < sizes.length; row++) if (sizes[row] > 0) types |= 1 << typeAt(view, starts[row]);
  return types <= 1 << POINT ? 'points' : types < 1 << COLLECTION ? 'simple' : 'any';
}

/** Whether `readyGeos` must be awaited before such geometries are related. */
export function needsGeos(a: Variety, b: Variety): boolean {
  return !(a === 'points' && b !== 'any') && !(b === 'points' && a !== 'any');
}

/** Whether "a predicate b", as GEOS computes it. Throws a BadValue where GEOS gives up. */
export function relate(predicate: Predicate, a: Shape, b: Shape): boolean {
  if (predicate === 'intersects') return intersects(a, b);
  if (!boxesAllow(predicate, a, b)) return false;
  if (a.type === POINT && b.type !== COLLECTION) return relatePoint(predicate, a, b);
  if (b.type === POINT && a.type !== COLLECTION) return relatePoint(converse(predicate), b, a);
  if (!intersects(a, b)) return false;
  // GEOS prepares the first shape, and the larger gains more by it.
  return a.vertices >= b.vertices ? geos().relate(predicate, a, b) : geos().relate(converse(predicate), b, a);
}
