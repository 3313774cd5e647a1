// Selecting rows by place. A box is a filter, which a scan answers from its index. Any other shape, predicate or
// distance is a semi join with the shapes that were given.

import { ByteWriter, utf8 } from '../base/bytes.js';
import { BadValue, GeoshardError } from '../base/errors.js';
import { mapped } from '../base/mapped.js';
import { warnerOf } from '../engine/options.js';
import type { Run } from '../engine/run.js';
import { valuesOf } from '../exec/rows.js';
import { column, condition } from '../expr/expr.js';
import type { ReadOptions } from '../formats/input-format.js';
import type { Box } from '../geometry/box.js';
import type { Relation } from '../geometry/relation.js';
import { Shape } from '../geometry/shape.js';
import { writePoint } from '../geometry/wkb.js';
import { parseWkt } from '../geometry/wkt-parser.js';
import { filter, type Join, select } from '../plan/plan.js';
import { type Field, GEOMETRY, internal, ORDINAL } from '../table/schema.js';
import { batchOfRows } from '../table/values.js';
import { checkPoint, comparable, expectLonLat, isLonLat, type RelationOptions, relationOf } from './measure.js';
import { idle, RESULT_OPTIONS } from './options.js';
import { Result, type ResultOptions } from './result.js';
import { optionsFor, type SourceLike, sideOf, sourceOf } from './source.js';
import { auxiliary, filtered, geometryOf, type View, type WhereOptions } from './view.js';

/** Give at most one of them. */
export interface PlaceOptions {
  /** On lon/lat data, a box whose xmin is above its xmax crosses the antimeridian. */
  bbox?: readonly [xmin: number, ymin: number, xmax: number, ymax: number];
  wkt?: string;
  /** Shapes, any one of which a row may match. */
  mask?: SourceLike;
  /** A point, usually with a `distance`. */
  near?: readonly [x: number, y: number];
}

/** The predicate reads "row predicate place". */
export interface ScanOptions extends ResultOptions, PlaceOptions, RelationOptions, WhereOptions {}

export const SELECTION_OPTIONS = ['bbox', 'wkt', 'mask', 'near', 'predicate', 'distance', 'planar', 'where'];
export const SCAN_OPTIONS = [...RESULT_OPTIONS, ...SELECTION_OPTIONS];

/** As WKB. */
function shapeOf({
  bbox,
  wkt,
  mask,
  near,
  predicate,
  distance,
}: PlaceOptions & RelationOptions): Uint8Array | undefined {
  const given = [bbox, wkt, mask, near].filter((option) => option !== undefined).length;
  if (given > 1) throw new GeoshardError('usage', 'Give only one of --bbox, --wkt, --mask and --near.');
  if (given === 0 && (predicate !== undefined || distance !== undefined)) {
    throw new GeoshardError('usage', '--predicate and --distance need one of --bbox, --wkt, --mask and --near.');
  }
  if (!near && wkt === undefined) return undefined;
  const [out, text] = [new ByteWriter(), utf8(wkt ?? '')];
  try {
    if (near) writePoint(out, near[0], near[1]);
    else parseWkt(text, 0, text.length, out);
  } catch (error) {
    throw error instanceof BadValue ? new GeoshardError('usage', `In --wkt, ${error.message}.`) : error;
  }
  return out.written();
}

/** One window, or two if the box crosses the antimeridian. `name` is the source's. */
export async function windowsOfBox(
  bbox: readonly number[],
  name: string,
  lonLat: () => boolean | Promise<boolean>,
): Promise<Box[]> {
  if (bbox.length !== 4 || bbox.some((side) => typeof side !== 'number' || Number.isNaN(side))) {
    throw new GeoshardError('usage', 'A box is four numbers: xmin,ymin,xmax,ymax.');
  }
  const [xmin, ymin, xmax, ymax] = mapped(bbox, (side) =>
    Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, side)),
  );
  if (ymin > ymax) throw new GeoshardError('usage', `The box's ymin, ${ymin}, is above its ymax, ${ymax}.`);
  if (xmin <= xmax) return [[xmin, ymin, xmax, ymax]];
  if (!(await lonLat())) {
    const reason = `only a box on lon/lat data can cross the antimeridian, and ${name} is not lon/lat`;
    throw new GeoshardError('usage', `The box's xmin, ${xmin}, is above its xmax, ${xmax}: ${reason}.`);
  }
  return [
    [xmin, ymin, Math.max(xmin, 180), ymax],
    [Math.min(xmax, -180), ymin, xmax, ymax],
  ];
}

/**
 * A join of a source with the geometries of another, which is held. The held side's columns have internal names. Its
 * ordinal is there if `ordered`, and both sides' are if GEOS may have to be told of.
 */
export function joinWithShapes(rows: View, shapes: View, how: Join['how'], relation: Relation, ordered = false): Join {
  const named = relation.predicate !== 'intersects';
  const [geometry, ordinal] = [internal('shape'), internal('shape_ordinal')];
  const right = select(shapes.plan, [geometryOf(shapes), ORDINAL], [geometry, ordinal]);
  const ordinals = [named ? ORDINAL.name : null, named || ordered ? ordinal : null];
  const sources = [rows, shapes].map(({ name, table }) => ({ name, table }));
  return {
    node: 'join',
    left: rows.plan,
    right,
    how,
    build: 'right',
    spatial: { relation, geometries: [GEOMETRY.name, geometry], ordinals, sources },
  };
}

function viewOfShapes(run: Run, geometry: Field, shapes: Uint8Array[]): View {
  const fields = [geometry, ORDINAL];
  const plan = valuesOf(
    run,
    [
      batchOfRows(
        fields,
        shapes.map((shape, i) => [shape, i]),
      ),
    ],
    fields,
  );
  return { name: 'the query', plan, columns: [geometry.name] };
}

/** Checks the options at once, and gives a function that selects the rows when the source is open. */
export function selectorOf(
  options: PlaceOptions & RelationOptions & WhereOptions & ReadOptions,
): (run: Run, source: View) => Promise<View> {
  const { bbox, mask, near, where } = options;
  const shape = shapeOf(options);
  const relate = relationOf(options);
  return async (run, source) => {
    if (mask !== undefined) {
      const { crs, toCrs, wrapLongitudes, plugins, anonymous } = options;
      const [rows, shapes] = comparable(
        run,
        source,
        await sideOf(run, mask, { crs, toCrs, wrapLongitudes, plugins, anonymous }),
      );
      const relation = await relate(run, rows, shapes);
      const view = await filtered(run, rows, where);
      return { ...view, plan: joinWithShapes(view, { ...shapes, plan: auxiliary(shapes.plan) }, 'semi', relation) };
    }
    if (!bbox && !shape) return filtered(run, source, where);
    const geometry = geometryOf(source);
    const windows = shape
      ? [Shape.of(shape).box].filter(([x]) => !Number.isNaN(x))
      : await windowsOfBox(bbox as Box, source.name, () => isLonLat(run, source));
    if (windows.length > 1)
      run.note(`The box crosses the antimeridian: it runs east from ${windows[0][0]} to ${windows[1][2]}.`);
    const relation = await relate(run, source);
    if (near) checkPoint(near, relation.metric ?? 1);
    const view = await filtered(run, windows.some(([west]) => west < 0) ? expectLonLat(run, source) : source, where);
    const isWindow = !shape && relation.metric === undefined && relation.predicate === 'intersects';
    const test = condition(isWindow ? 'intersects_box' : 'mbr_meets', [column(geometry)], { windows });
    const candidates = relation.metric === undefined ? { ...view, plan: filter(view.plan, test) } : view;
    if (isWindow) return candidates;
    const shapes = viewOfShapes(run, geometry, shape ? [shape] : windows.map((box) => Shape.ofBox(box).wkb()));
    return { ...view, plan: joinWithShapes(candidates, shapes, 'semi', relation) };
  };
}

/** The rows of a source, or those that the options select. It selects rows, and never clips them. */
export function query(source: SourceLike, queryOptions: ScanOptions & ReadOptions = {}): Result {
  const options = optionsFor([source, queryOptions.mask], queryOptions, SCAN_OPTIONS);
  const selected = selectorOf(options);
  if (queryOptions.planar && options.distance === undefined)
    warnerOf(options)(idle('planar', 'no distance is measured'));
  return new Result(options, async (run) => selected(run, await sourceOf(run, source, options)));
}
