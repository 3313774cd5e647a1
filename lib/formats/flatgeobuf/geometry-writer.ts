// WKB as a geometry table (see geometry-reader.ts). It is written front to back, where FlatBuffers' builder goes back
// to front: offsets point forward, so each is filled in when its target is reached.
//
//   vtable of 8 slots; table: i32 to the vtable, an offset for each vector, u8 type; the vectors, in slot order
import { type ByteWriter, copyBytes } from '../../base/bytes.js';
import { IntList } from '../../base/integers.js';
import * as wkb from '../../geometry/wkb.js';
import { SHAPE } from './layout.js';

const SLOTS = 8;
const VTABLE_BYTES = 4 + SLOTS * 2;

/** Pads with zeros until the length from `origin` is a multiple of `size`. */
export function align(out: ByteWriter, origin: number, size: number): void {
  for (let missing = (origin - out.length) & (size - 1); missing > 0; missing--) out.u8(0);
}

export class GeometryWriter {
  /** For each run of vertices in the WKB: where it starts, and how many there are. */
  private readonly paths = new IntList();
  private origin = 0;
  private dims = 0;
  /** The next offset to fill in. */
  private link = 0;

  constructor(
    private readonly view: DataView,
    private readonly out: ByteWriter,
  ) {}

  /**
   * Appends the WKB at `start` to the feature that begins at `origin`, and points the offset at `link` to it. Ordinates
   * that are among the `dims` but not in the WKB become NaN.
   */
  write(start: number, dims: number, origin: number, link: number): void {
    this.origin = origin;
    this.dims = dims;
    align(this.out, origin, 4);
    this.geometry(start, link);
  }

  /** Returns where the WKB ends. */
  private geometry(start: number, link: number): number {
    const type = wkb.typeAt(this.view, start);
    if (type >= wkb.MULTIPOLYGON) return this.parts(start, type, link);
    const { dims, paths } = this;
    const own = wkb.dimsAt(this.view, start);
    const stride = wkb.ordinatesOf(own) * 8;
    paths.length = 0;
    const end = this.findPaths(start + 5, type, stride);
    let vertices = 0;
    for (let i = 1; i < paths.length; i += 2) vertices += paths.items[i];
    const hasEnds = type !== wkb.MULTIPOINT && (paths.length > 2 || (type === wkb.MULTILINE && paths.length > 0));
    this.table(type, (+hasEnds << SHAPE.ends) | (1 << SHAPE.xy) | (dims << SHAPE.z), link);
    if (hasEnds) this.ends();
    this.ordinates(vertices, 0, 16, stride);
    if (dims & wkb.HAS_Z) this.ordinates(vertices, own & wkb.HAS_Z ? 16 : -1, 8, stride);
    if (dims & wkb.HAS_M) this.ordinates(vertices, own & wkb.HAS_M ? stride - 8 : -1, 8, stride);
    return end;
  }

  private parts(start: number, type: number, link: number): number {
    const { out } = this;
    const count = this.view.getUint32(start + 5, true);
    this.table(type, 1 << SHAPE.parts, link);
    this.vector(count);
    const links = out.length;
    for (let i = 0; i < count; i++) out.i32(0);
    let at = start + 9;
    for (let i = 0; i < count; i++) at = this.geometry(at, links + i * 4);
    return at;
  }

  /** Unlike `eachPath`, it keeps the paths that are empty. */
  private findPaths(body: number, type: number, stride: number): number {
    const count = type === wkb.POINT ? 1 : this.view.getUint32(body, true);
    let at = type === wkb.POINT ? body : body + 4;
    if (type <= wkb.LINE) {
      this.paths.push(at);
      this.paths.push(count);
      return at + count * stride;
    }
    for (let i = 0; i < count; i++) {
      at = type === wkb.POLYGON ? this.findPaths(at, wkb.LINE, stride) : this.findPaths(at + 5, type - 3, stride);
    }
    return at;
  }

  /** `vectors` has a bit for each slot that will have one. */
  private table(type: number, vectors: number, link: number): void {
    const { out } = this;
    out.reserve(VTABLE_BYTES + 4 + SLOTS * 4);
    const { view, length: vtable } = out;
    const table = vtable + VTABLE_BYTES;
    let size = 4;
    for (let slot = 0; slot < SLOTS; slot++) {
      const present = (vectors >> slot) & 1;
      view.setUint16(vtable + 4 + slot * 2, present * size, true);
      size += present * 4;
    }
    view.setUint16(vtable, VTABLE_BYTES, true);
    view.setUint16(vtable + 2, size + 4, true);
    view.setUint16(vtable + 4 + SHAPE.type * 2, size, true);
    view.setInt32(table, VTABLE_BYTES, true);
    view.setInt32(table + size, type, true);
    view.setInt32(link, table - link, true);
    this.link = table + 4;
    out.length = table + size + 4;
  }

  private vector(count: number): void {
    this.out.view.setInt32(this.link, this.out.length - this.link, true);
    this.link += 4;
    this.out.i32(count);
  }

  private ends(): void {
    const { items, length } = this.paths;
    this.vector(length / 2);
    for (let i = 1, end = 0; i < length; i += 2) {
      end += items[i];
      this.out.i32(end);
    }
  }

  /** A vector of `size` bytes from `offset` in each vertex, or of NaNs if the offset is negative. */
  private ordinates(vertices: number, offset: number, size: number, stride: number): void {
    const { out, view } = this;
    const { items, length } = this.paths;
    // The doubles, not the count before them, lie on a multiple of 8.
    align(out, this.origin + 4, 8);
    this.vector((vertices * size) / 8);
    out.reserve(vertices * size);
    for (let i = 0; i < length; i += 2) {
      const count = items[i + 1];
      if (size === stride && offset === 0) copyBytes(view, items[i], count * size, out.view, out.length);
      else {
        for (let vertex = 0, to = out.length; vertex < count; vertex++, to += size) {
          if (offset < 0) out.view.setFloat64(to, Number.NaN, true);
          else copyBytes(view, items[i] + vertex * stride + offset, size, out.view, to);
        }
      }
      out.length += count * size;
    }
  }
}
