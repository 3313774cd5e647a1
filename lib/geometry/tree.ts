// A geometry taken apart, for code that builds one or changes its structure. Code that only reads walks the WKB instead.
import { ByteWriter } from '../base/bytes.js';
import { BadValue } from '../base/errors.js';
import * as wkb from './wkb.js';
import { COLLECTION, HAS_M, HAS_Z, LINE, ordinatesOf, POINT, POLYGON } from './wkb.js';

export interface Tree {
  type: number;
  dims: number;
  /** Of a point or a line: the ordinates of one vertex after another. */
  points: number[];
  /** The members of a collection, or the rings of a polygon as lines. */
  parts: Tree[];
}

export const path = (type: number, points: number[], dims = 0): Tree => ({ type, dims, points, parts: [] });
export const group = (type: number, parts: Tree[], dims = parts[0]?.dims ?? 0): Tree => ({
  type,
  dims,
  points: [],
  parts,
});
export const polygon = (ring: number[], dims = 0): Tree => group(POLYGON, [path(LINE, ring, dims)]);

export function readTree(view: DataView, start: number): Tree {
  let at = start;
  const count = (): number => {
    at += 4;
    return view.getUint32(at - 4, true);
  };
  const readPath = (type: number, dims: number, vertices: number): Tree => {
    const points: number[] = [];
    for (const end = at + vertices * ordinatesOf(dims) * 8; at < end; at += 8) points.push(view.getFloat64(at, true));
    return path(type, Number.isNaN(points[0]) ? [] : points, dims);
  };
  const read = (): Tree => {
    const [type, dims] = [wkb.typeAt(view, at), wkb.dimsAt(view, at)];
    at += 5;
    if (type <= LINE) return readPath(type, dims, type === POINT ? 1 : count());
    const parts: Tree[] = [];
    for (let left = count(); left > 0; left--) parts.push(type === POLYGON ? readPath(LINE, dims, count()) : read());
    return group(type, parts, dims);
  };
  return read();
}

function writeVertices(points: number[], dims: number, out: ByteWriter): void {
  for (let i = 0, stride = ordinatesOf(dims); i < points.length; i++) {
    if (i % stride < 2 && !Number.isFinite(points[i])) throw new BadValue(`a coordinate is ${points[i]}`);
    out.f64(points[i]);
  }
}

function writePath({ points, dims }: Tree, ring: boolean, out: ByteWriter): void {
  out.i32(0);
  const first = out.length;
  writeVertices(points, dims, out);
  wkb.endPath(out, first, dims, ring);
}

/** Appends it as WKB, or throws if it breaks the rules in wkb.ts. */
export function writeTree(tree: Tree, out: ByteWriter, depth = 0): void {
  const { type, dims, points, parts } = tree;
  wkb.checkNesting(depth);
  wkb.writeHeader(out, type, dims);
  if (type === LINE) writePath(tree, false, out);
  else if (type !== POINT) out.i32(parts.length);
  else if (points.length > 0) writeVertices(points, dims, out);
  else for (let i = ordinatesOf(dims); i > 0; i--) out.f64(Number.NaN);
  for (const part of parts) {
    if (part.dims !== dims) throw new BadValue('some of the parts have a Z or an M, and others do not; see ST_Force2D');
    if (type === POLYGON) writePath(part, true, out);
    else writeTree(part, out, depth + 1);
  }
}

export function bytesOfTree(tree: Tree): Uint8Array {
  const out = new ByteWriter();
  writeTree(tree, out);
  return out.written();
}

export const isEmpty = ({ points, parts }: Tree): boolean => points.length === 0 && parts.every(isEmpty);
export const sizeOf = ({ points, dims }: Tree): number => points.length / ordinatesOf(dims);

export function vertexOf({ points, dims }: Tree, index: number): number[] {
  return points.slice(index * ordinatesOf(dims), (index + 1) * ordinatesOf(dims));
}

export const verticesOf = (line: Tree): number[][] => Array.from({ length: sizeOf(line) }, (_, i) => vertexOf(line, i));

/** Its points, lines and polygons. */
export function leavesOf(tree: Tree): Tree[] {
  return tree.type > POLYGON ? tree.parts.flatMap(leavesOf) : [tree];
}

/** 0 for points, 1 for lines and 2 for polygons; the greatest among a collection's members. */
export function dimensionOf(tree: Tree): number {
  if (tree.type !== COLLECTION) return (tree.type - 1) % 3;
  return tree.parts.reduce((most, part) => Math.max(most, dimensionOf(part)), 0);
}

/** The type of collection that suits members of these types. */
export function typeHolding(types: number[]): number {
  const alike = types[0] <= POLYGON && types.every((type) => type === types[0]);
  return alike ? types[0] + 3 : COLLECTION;
}

export const collect = (parts: Tree[]): Tree => group(typeHolding(parts.map(({ type }) => type)), parts);

/**
 * Changes each point, line and ring. `ring` is a ring's place in its polygon, or -1. What becomes null is dropped, and
 * with an outer ring its polygon.
 */
export function mapPaths(tree: Tree, change: (path: Tree, ring: number) => Tree | null): Tree | null {
  if (tree.type <= LINE) return change(tree, -1);
  const parts = tree.parts.map((part, i) => (tree.type === POLYGON ? change(part, i) : mapPaths(part, change)));
  const kept = parts.filter((part) => part !== null);
  return parts[0] === null && (tree.type === POLYGON || kept.length === 0) ? null : { ...tree, parts: kept };
}

/** With these ordinates. One that it lacked is 0. */
export function withDims(tree: Tree, dims: number): Tree {
  if (tree.dims === dims) return tree;
  const points = verticesOf(tree).flatMap((vertex) => [
    ...vertex.slice(0, 2),
    ...(dims & HAS_Z ? [tree.dims & HAS_Z ? vertex[2] : 0] : []),
    ...(dims & HAS_M ? [tree.dims & HAS_M ? vertex[vertex.length - 1] : 0] : []),
  ]);
  return { type: tree.type, dims, points, parts: tree.parts.map((part) => withDims(part, dims)) };
}
