// Mapbox Vector Tiles 2.1, with one layer. They are Protocol Buffers, whose fields are numbered:
//
//   tile      3 layer
//   layer     15 version   1 name   2 features   3 keys   4 values   5 extent
//   feature   1 id   2 tags: a key's place, then a value's   3 type   4 geometry: commands and zigzag steps
//   value     1 text   3 double   4 integer   6 zigzag integer   7 boolean
import { type Bytes, ByteWriter, utf8 } from '../base/bytes.js';
import { POINT, POLYGON } from '../geometry/wkb.js';
import { scratch } from '../kernels/workspace.js';
import type { Batch } from '../table/batch.js';
import { Column, NULL, numberAt } from '../table/column.js';
import { KeyTable } from '../table/keys.js';
import { type Field, isNumeric } from '../table/schema.js';
import type { Path } from './figures.js';
import { EXTENT } from './grid.js';

/** How a field's value is spelled. */
const [VARINT, FIXED64, SIZED] = [0, 1, 2];
const [MOVE_TO, LINE_TO, CLOSE_PATH] = [1, 2, 7];

const [layer, values, feature, inner] = Array.from({ length: 4 }, () => new ByteWriter());

function writeNumber(out: ByteWriter, field: number, value: number): void {
  out.u8((field << 3) | VARINT);
  out.varint(value);
}

/** Moves what has been written to `from` into a field of `out`. */
function writeSized(out: ByteWriter, field: number, from: ByteWriter): void {
  out.u8((field << 3) | SIZED);
  out.varint(from.length);
  out.copy(from.view, 0, from.length);
  from.length = 0;
}

function writeValue(column: Column, row: number, out: ByteWriter): void {
  const { kind, view, starts, sizes, codec } = column;
  if (kind.type === 'boolean') writeNumber(out, 7, view.getUint8(starts[row]));
  else if (kind.type === 'integer' && Math.abs(numberAt(column, row)) < 2 ** 52) {
    const value = numberAt(column, row);
    writeNumber(out, 6, value < 0 ? -2 * value - 1 : 2 * value);
  } else if (kind.type === 'integer') {
    // Without a zigzag, whose sign JavaScript's readers would round away. Past its first two bytes, a double can hold it.
    const bits = view.getBigUint64(starts[row], true);
    out.u8((4 << 3) | VARINT);
    for (const shift of [0n, 7n]) out.u8(Number((bits >> shift) & 127n) | 128);
    out.varint(Number(bits >> 14n));
  } else if (isNumeric(kind)) {
    out.u8((3 << 3) | FIXED64);
    out.f64(Number(column.get(row)));
  } else {
    codec.print(column, starts[row], sizes[row], feature);
    writeSized(out, 1, feature);
  }
}

function writeGeometry(type: number, paths: readonly Path[], out: ByteWriter): void {
  let [x, y] = [0, 0];
  if (type === POINT) out.varint((paths.length << 3) | MOVE_TO);
  for (const points of paths) {
    // A command closes a ring, in place of its last vertex.
    const end = points.length - (type === POLYGON ? 2 : 0);
    for (let at = 0; at < end; at += 2) {
      if (type !== POINT && at < 4) out.varint(at === 0 ? (1 << 3) | MOVE_TO : ((end / 2 - 1) << 3) | LINE_TO);
      const dx = points[at] - x;
      const dy = points[at + 1] - y;
      out.varint((dx << 1) ^ (dx >> 31));
      out.varint((dy << 1) ^ (dy >> 31));
      x += dx;
      y += dy;
    }
    if (type === POLYGON) out.u8((1 << 3) | CLOSE_PATH);
  }
}

/** A tile stores each value once. So equal cells share a number, for which the last tile that had it noted its place. */
interface Attribute {
  column: Column;
  numbers: Int32Array;
  tiles: Int32Array;
  places: Int32Array;
}

function attributeOf(column: Column): Attribute {
  const { kind, bytes, starts, sizes, length } = column;
  const cells = new Column(
    kind,
    bytes,
    starts,
    sizes.map((size) => Math.max(0, size)),
  );
  const { numbers } = scratch((space) => new KeyTable(space).add({ columns: [cells], rows: length }));
  return { column, numbers, tiles: new Int32Array(length), places: new Int32Array(length) };
}

/** Writes any number of tiles of some rows. Each is `begin`, `add` for every feature, and `end`, with no wait between. */
export class TileWriter {
  private readonly attributes: Attribute[];
  /** The fields that are the same in every tile. */
  private readonly head = new ByteWriter();
  private tile = 0;
  private valueCount = 0;

  constructor(
    name: string,
    rows: Batch,
    fields: readonly Field[],
    private readonly ids?: Column,
  ) {
    this.attributes = fields.map((field) => attributeOf(rows.column(field.name)));
    writeNumber(this.head, 15, 2);
    writeNumber(this.head, 5, EXTENT);
    for (const [i, text] of [name, ...fields.map((field) => field.name)].entries()) {
      inner.append(utf8(text));
      writeSized(this.head, i === 0 ? 1 : 3, inner);
    }
  }

  get bytes(): number {
    return layer.length + values.length;
  }

  begin(): void {
    this.tile++;
    this.valueCount = layer.length = values.length = 0;
    layer.copy(this.head.view, 0, this.head.length);
  }

  add(row: number, type: number, paths: readonly Path[]): void {
    const { attributes, ids } = this;
    for (const { column, numbers, tiles, places } of attributes) {
      if (column.sizes[row] === NULL || tiles[numbers[row]] === this.tile) continue;
      tiles[numbers[row]] = this.tile;
      places[numbers[row]] = this.valueCount++;
      writeValue(column, row, inner);
      writeSized(values, 4, inner);
    }
    if (ids) writeNumber(feature, 1, numberAt(ids, row));
    for (let key = 0; key < attributes.length; key++) {
      const { column, numbers, places } = attributes[key];
      if (column.sizes[row] === NULL) continue;
      inner.varint(key);
      inner.varint(places[numbers[row]]);
    }
    if (inner.length > 0) writeSized(feature, 2, inner);
    writeNumber(feature, 3, type);
    writeGeometry(type, paths, inner);
    writeSized(feature, 4, inner);
    writeSized(layer, 2, feature);
  }

  /** Valid until the next tile ends. */
  end(): Bytes {
    layer.copy(values.view, 0, values.length);
    finished.length = 0;
    writeSized(finished, 3, layer);
    return finished.written();
  }
}

const finished = new ByteWriter();

/** A layer as TileJSON and PMTiles describe it. */
export function describeLayer(name: string, fields: readonly Field[], minzoom: number, maxzoom: number): object {
  const types = fields.map((it) => [it.name, isNumeric(it) ? 'Number' : it.type === 'boolean' ? 'Boolean' : 'String']);
  return { id: name, minzoom, maxzoom, fields: { count: 'Number', ...Object.fromEntries(types) } };
}
