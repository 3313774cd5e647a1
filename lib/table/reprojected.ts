import { GeoshardError } from '../base/errors.js';
import { IntList } from '../base/integers.js';
import { crsName, isGeographic } from '../geometry/crs.js';
import { type Reprojection, reprojector } from '../geometry/reproject.js';
import { dimsAt, eachPath, ordinatesOf, type PathVisitor } from '../geometry/wkb.js';
import { writeWrapped } from '../geometry/wrap.js';
import { type Column, ColumnBuilder, NULL } from './column.js';
import { GEOMETRY } from './schema.js';

/** Adds where each vertex of a geometry starts. */
function vertexLister(list: IntList): (view: DataView, start: number) => void {
  let stride = 0;
  const add: PathVisitor = (first, count) => {
    for (let i = 0; i < count; i++) list.push(first + i * stride);
  };
  return (view, start) => {
    stride = ordinatesOf(dimsAt(view, start)) * 8;
    eachPath(view, start, add);
  };
}

function wrapped(geometries: Column): Column {
  const { view, starts, sizes } = geometries;
  const { boxes } = geometries;
  const moved = new ColumnBuilder(GEOMETRY, geometries.length);
  const { out } = moved;
  const vertices = new IntList();
  const list = vertexLister(vertices);
  for (let row = 0, at = 0; row < geometries.length; row++, at += 4) {
    if (sizes[row] === NULL) {
      moved.endNull();
      continue;
    }
    const east = boxes[at + 2];
    if (east > 540) {
      const remedy = 'Leave out --wrap-longitudes, or name the CRS with --crs.';
      throw new GeoshardError('input', `A row reaches x = ${east}, which is not a longitude. ${remedy}`);
    }
    if (east > 180 && boxes[at] <= 180) writeWrapped(view, starts[row], out);
    else {
      out.copy(view, starts[row], sizes[row]);
      vertices.length = 0;
      if (east > 180) list(out.view, out.length - sizes[row]);
      for (let i = 0; i < vertices.length; i++) {
        out.view.setFloat64(vertices.items[i], out.view.getFloat64(vertices.items[i], true) - 360, true);
      }
    }
    moved.end();
  }
  return moved.finish();
}

/** All the column's vertices go through `move` as one array. Z and M stay as they are. */
function reprojected(geometries: Column, move: (coordinates: Float64Array) => Float64Array): Column {
  const { sizes } = geometries;
  const copy = new ColumnBuilder(GEOMETRY, geometries.length);
  for (let row = 0; row < geometries.length; row++) {
    copy.copy(geometries, row);
  }
  const column = copy.finish();
  const vertices = new IntList(geometries.length);
  const list = vertexLister(vertices);
  for (let row = 0; row < geometries.length; row++) if (sizes[row] !== NULL) list(column.view, column.starts[row]);
  const { items, length } = vertices;
  const given = new Float64Array(length * 2);
  for (let i = 0; i < length * 2; i++) given[i] = column.view.getFloat64(items[i >> 1] + (i & 1) * 8, true);
  const moved = move(given);
  for (let i = 0; i < length * 2; i++) column.view.setFloat64(items[i >> 1] + (i & 1) * 8, moved[i], true);
  return column;
}

/** Gives a function that moves a column's geometries. */
export function reprojectorOf(
  { from, to, wrap }: Reprojection,
  warn: (message: string) => void,
): (geometries: Column) => Column {
  const wraps = wrap && (!from || isGeographic(from));
  if (wrap && from && !wraps)
    warn(`--wrap-longitudes does nothing to data in ${crsName(from)}, which is not in degrees.`);
  const move = to && reprojector(from, to, warn);
  return (given) => {
    const geometries = wraps ? wrapped(given) : given;
    return move ? reprojected(geometries, move) : geometries;
  };
}
