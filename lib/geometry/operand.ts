import { NO_BYTES, viewOf } from '../base/bytes.js';
import { type Box, boxAt } from './box.js';
import { Shape } from './shape.js';
import { bytesOfTree, readTree, type Tree } from './tree.js';
import { boxOf, dimsAt, eachPath, ordinatesOf, type PathVisitor, POINT, POLYGON, typeAt } from './wkb.js';

/** A geometry as a function is given it: WKB in place, from which the other forms are made when they are asked for. */
export class Operand {
  view: DataView = viewOf(NO_BYTES);
  start = 0;
  size = 0;
  type = 0;
  dims = 0;
  /** The bytes from one vertex to the next. */
  stride = 0;
  private boxes: Float64Array | undefined;
  private pointBox: Float64Array | undefined;
  private ownShape: Shape | undefined;
  private uses = 0;

  static of(geometry: Uint8Array | Tree): Operand {
    const bytes = geometry instanceof Uint8Array ? geometry : bytesOfTree(geometry);
    return new Operand().at(viewOf(bytes), 0, bytes.length);
  }

  /** Points this object at another geometry, so that a loop needs only one. */
  at(view: DataView, start: number, size: number): this {
    this.view = view;
    this.start = start;
    this.size = size;
    this.type = typeAt(view, start);
    this.dims = dimsAt(view, start);
    this.stride = ordinatesOf(this.dims) * 8;
    this.boxes = undefined;
    this.uses = 0;
    return this;
  }

  get bytes(): Uint8Array {
    return new Uint8Array(this.view.buffer, this.view.byteOffset + this.start, this.size);
  }

  get tree(): Tree {
    return readTree(this.view, this.start);
  }

  /** Those of a collection of any type. */
  get members(): Operand[] {
    const { view } = this;
    let at = this.start + 9;
    return Array.from({ length: this.type > POLYGON ? view.getUint32(at - 4, true) : 0 }, () => {
      const start = at;
      at = eachPath(view, start, () => {});
      return new Operand().at(view, start, at - start);
    });
  }

  /** NaNs if it is empty. */
  get box(): Box {
    return boxAt(this.mbr(), 0);
  }

  get isEmpty(): boolean {
    return Number.isNaN(this.type === POINT ? this.ordinate(0) : this.mbr()[0]);
  }

  /** Its edges are indexed once it has been used a few times. */
  get shape(): Shape {
    this.ownShape ??= new Shape();
    if (this.uses === 0) this.ownShape.point(this.view, this.start, this.size, this.mbr(), 0);
    return ++this.uses === 4 ? this.ownShape.prepare() : this.ownShape;
  }

  /** Of a point: 0 is x and 1 is y. */
  ordinate(index: number): number {
    return this.view.getFloat64(this.start + 5 + index * 8, true);
  }

  eachPath(visit: PathVisitor): void {
    eachPath(this.view, this.start, visit);
  }

  /** Appends the x and y of each vertex. */
  listVertices(xy: number[]): number[] {
    const { view, stride } = this;
    this.eachPath((first, count) => {
      for (let at = first; at < first + count * stride; at += stride)
        xy.push(view.getFloat64(at, true), view.getFloat64(at + 8, true));
    });
    return xy;
  }

  private mbr(): Float64Array {
    if (this.boxes) return this.boxes;
    if (this.type === POINT) {
      this.pointBox ??= new Float64Array(4);
      this.boxes = this.pointBox;
      for (let side = 0; side < 4; side++) this.boxes[side] = this.ordinate(side & 1);
    } else this.boxes = boxOf(this.view, this.start);
    return this.boxes;
  }
}
