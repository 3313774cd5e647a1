// A layer's R-tree. SQLite would take many times as long to grow one row by row as the rest of the file takes, so it is
// packed along a Hilbert curve, straight into the three tables that SQLite keeps it in (ext/rtree/rtree.c):
//
//   <name>_node    a node's number and its blob. The root is node 1.
//   <name>_parent  each other node's parent
//   <name>_rowid   each row's leaf
//
//   node = u16 the tree's depth (in the root), u16 count, cells, zeros; all big-endian
//   cell = i64 a row's key or a node's number, f32 xmin, xmax, ymin, ymax
import { viewOf } from '../../base/bytes.js';
import { radixSort, sequence } from '../../base/integers.js';
import type { Box } from '../../geometry/box.js';
import type { Database, SqlValue, Statement } from '../../host/database.js';
import type { Column } from '../../table/column.js';
import { identifier, inserter } from './layout.js';

const [HEADER_BYTES, CELL_BYTES] = [4, 24];
/** Where a cell has each side of a Box. */
const SIDES = [8, 16, 12, 20];
const LARGEST_FLOAT = 3.4e38;
const KEYS_AT_ONCE = 1 << 21;
/** Where a record for `packRtree` has its key, after its MBR. */
export const KEY_AT = 32;

function rootOf(db: Database, name: string): Uint8Array | undefined {
  return db.all<{ data: Uint8Array }>(`SELECT data FROM ${identifier(`${name}_node`)} WHERE nodeno = 1`)[0]?.data;
}

function extentOfNode(node: DataView): Box {
  const extent: Box = [Infinity, Infinity, -Infinity, -Infinity];
  const end = Math.min(HEADER_BYTES + node.getUint16(2) * CELL_BYTES, node.byteLength - CELL_BYTES + 1);
  for (let at = HEADER_BYTES; at < end; at += CELL_BYTES) {
    for (let side = 0; side < 4; side++) {
      const value = node.getFloat32(at + SIDES[side]);
      extent[side] = side < 2 ? Math.min(extent[side], value) : Math.max(extent[side], value);
    }
  }
  return extent;
}

/** Undefined if the tree is empty, since a program may have made it and never filled it. */
export function extentOfRtree(db: Database, name: string): Box | undefined {
  const root = rootOf(db, name);
  const extent = root && root.length >= HEADER_BYTES ? extentOfNode(viewOf(root)) : null;
  return extent?.every(Number.isFinite) ? extent : undefined;
}

/** A float32 that is no greater than the value, and hardly less. */
function floatBelow(value: number): number {
  if (Math.fround(value) <= value) return Math.fround(value);
  return Math.fround(Math.min(LARGEST_FLOAT, value - Math.max(Math.abs(value) * 2 ** -23, 2 ** -149)));
}

function insertPair(insert: Statement, key: bigint, value: SqlValue): void {
  insert.bind(0, key);
  insert.bind(1, value);
  insert.step();
}

/** Fills `<name>_rowid`. Keys that fall between those of a table make SQLite split its pages, so many are sorted first. */
class LeafTable {
  private readonly keys: BigInt64Array;
  private readonly leaves: BigInt64Array;
  private count = 0;

  constructor(
    private readonly insert: ReturnType<typeof inserter>,
    rows: number,
  ) {
    this.keys = new BigInt64Array(Math.min(rows, KEYS_AT_ONCE));
    this.leaves = new BigInt64Array(this.keys.length);
  }

  add(key: bigint, leaf: bigint): void {
    if (this.count === this.keys.length) this.flush();
    this.keys[this.count] = key;
    this.leaves[this.count++] = leaf;
  }

  flush(): void {
    const { keys, leaves, count } = this;
    // The order only saves time, so the low half of each key will do.
    const [order, halves] = [sequence(0, count), new Uint32Array(count)];
    for (let row = 0; row < count; row++) halves[row] = Number(BigInt.asUintN(32, keys[row]));
    radixSort(halves, order);
    this.insert(count, (statement, first, i) => {
      statement.bind(first, keys[order[i]]);
      statement.bind(first + 1, leaves[order[i]]);
    });
    this.count = 0;
  }
}

/** Fills an empty R-tree with `count` records, which come in the order of the curve. */
export async function packRtree(
  db: Database,
  name: string,
  records: AsyncIterable<Column>,
  count: number,
): Promise<void> {
  const nodeBytes = (rootOf(db, name) as Uint8Array).length;
  const capacity = Math.floor((nodeBytes - HEADER_BYTES) / CELL_BYTES);
  const [nodes, parents] = ['node', 'parent'].map((table) =>
    db.prepare(`INSERT OR REPLACE INTO ${identifier(`${name}_${table}`)} VALUES (?, ?)`),
  );
  const leaves = new LeafTable(inserter(db, identifier(`${name}_rowid`), 2), count);
  // Each level, from the leaves up, has one node in the making, and knows how many cells it is yet to be given.
  const levels: { node: DataView; number: bigint; due: number }[] = [];
  for (let [due, number] = [count, 2]; levels.length === 0 || due > 1; number += due) {
    levels.push({ node: viewOf(new Uint8Array(nodeBytes)), number: BigInt(due > capacity ? number : 1), due });
    due = Math.ceil(due / capacity);
  }
  levels[levels.length - 1].node.setUint16(0, levels.length - 1);

  const add = (height: number, id: bigint, box: Box): void => {
    const level = levels[height];
    const { node } = level;
    const cells = node.getUint16(2);
    const at = HEADER_BYTES + cells * CELL_BYTES;
    node.setUint16(2, cells + 1);
    node.setBigInt64(at, id);
    for (let side = 0; side < 4; side++) {
      node.setFloat32(at + SIDES[side], side < 2 ? floatBelow(box[side]) : -floatBelow(-box[side]));
    }
    if (height > 0) insertPair(parents, id, level.number);
    else leaves.add(id, level.number);
    if (--level.due > 0 && cells + 1 < capacity) return;
    const blob = new Uint8Array(node.buffer);
    insertPair(nodes, level.number, blob);
    if (height + 1 < levels.length) add(height + 1, level.number++, extentOfNode(node));
    blob.fill(0);
  };
  const box: Box = [0, 0, 0, 0];
  for await (const cells of records) {
    const { view, starts } = cells;
    for (let row = 0; row < starts.length; row++) {
      for (let side = 0; side < 4; side++) box[side] = view.getFloat64(starts[row] + side * 8, true);
      add(0, view.getBigInt64(starts[row] + KEY_AT, true), box);
    }
  }
  leaves.flush();
}

/** The standard's triggers, by which the tree follows a layer that another program edits. */
export function triggersOf(name: string, table: string, shape: string, key: string): string[] {
  const tree = identifier(name);
  const placed = (row: string): string => `(${row}.${shape} NOT NULL AND NOT ST_IsEmpty(${row}.${shape}))`;
  const sides = ['MinX', 'MaxX', 'MinY', 'MaxY'].map((side) => `ST_${side}(NEW.${shape})`);
  const insert = `INSERT OR REPLACE INTO ${tree} VALUES (NEW.${key}, ${sides});`;
  const remove = (rows: string): string => `DELETE FROM ${tree} WHERE id IN (${rows});`;
  const [reshaped, rekeyed] = [
    `UPDATE OF ${shape} ON ${table} WHEN OLD.${key} = NEW.${key} AND`,
    `UPDATE ON ${table} WHEN OLD.${key} != NEW.${key} AND`,
  ];
  const triggers = {
    insert: [`INSERT ON ${table} WHEN ${placed('NEW')}`, insert],
    update2: [`${reshaped} NOT ${placed('NEW')}`, remove(`OLD.${key}`)],
    update4: [`${rekeyed} NOT ${placed('NEW')}`, remove(`OLD.${key}, NEW.${key}`)],
    update5: [`${rekeyed} ${placed('NEW')}`, remove(`OLD.${key}`) + insert],
    update6: [
      `${reshaped} ${placed('NEW')} AND ${placed('OLD')}`,
      `UPDATE ${tree} SET (minx, maxx, miny, maxy) = (${sides}) WHERE id = NEW.${key};`,
    ],
    update7: [`${reshaped} ${placed('NEW')} AND NOT ${placed('OLD')}`, insert.replace(' OR REPLACE', '')],
    delete: [`DELETE ON ${table} WHEN OLD.${shape} NOT NULL`, remove(`OLD.${key}`)],
  };
  return Object.entries(triggers).map(
    ([suffix, [event, action]]) =>
      `CREATE TRIGGER ${identifier(`${name}_${suffix}`)} AFTER ${event} BEGIN ${action} END`,
  );
}
