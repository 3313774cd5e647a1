// Answers points without a search of the tree, from cells that grow where points fall.
//
// A square around the layer is a cell, and a cell may be divided into 4 by 4 more. Each has a list of what matters within
// it: the borders that reach it (borders.ts), or the rows that can be nearest to it (nearest.ts). A child's list is narrowed
// down from its parent's, and so is the answer for a point, which is a cell of no size. So a child costs what one point does.
import { narrowBorders, rowsOfBorders } from './borders';
import { Address, allocate, intAt, report, result, setInt, zeroInts } from './memory';
import { narrowNear, rowsOfNear } from './nearest';
import { CAPACITY, found, laneOf, ranges } from './tree';

// A cell is an integer. If even, it is the address of its list. If odd, it has one row or none, and is twice that row plus 3.
// If negative, it is the negated address of its 16 children, after which comes that of its list.
const UNMADE = 0;
const NO_ROW = 1;
/** Its points are left to the tree. */
const GIVEN_UP = 2;

const BITS = 24;
/** Of the square, in the smallest cells. */
const WIDTH = f64(1 << BITS);
/** The cells that are 2^this wide can be reached in one step. */
const SHORTCUT = 16;
/** A cell is divided once its points have gone through so many items that a smaller one might have spared them. */
const DIVIDING_WORK = 24;
/** A cell that cannot be divided may be left with more than this. The tree's search can stop early, so it is quicker then. */
const MOST_ITEMS = 1024;

/** Its items follow it. */
@unmanaged
class List {
  size: i32;
  /** How many of the items a smaller cell might be rid of, and the sum of that over the points so far. */
  weight: i32;
  work: i32;

  get items(): Address {
    return changetype<Address>(this) + offsetof<List>();
  }
}

let measuring = false;
let corner = f64x2.splat(0);
let step: f64 = 0;
/** Far above what rounding can make a cell's box miss of its points. */
let margin: f64 = 0;
let root: Address = 0;
let shortcuts: Address = 0;
/** What is left of the memory for cells. */
let unused: Address = 0;
let poolEnd: Address = 0;

/** Starts the cells of a layer of this extent, with the `size` items of the first list, and `room` for the others. */
export function openCells(extent: Address, items: Address, size: i32, room: i32, byDistance: bool): void {
  const low = v128.load(extent);
  const high = v128.load(extent, 16);
  const sides = f64x2.sub(high, low);
  const side = 1.25 * max(f64x2.extract_lane(sides, 0), f64x2.extract_lane(sides, 1));
  measuring = byDistance;
  corner = f64x2.mul(f64x2.sub(f64x2.add(low, high), f64x2.splat(side)), f64x2.splat(0.5));
  step = side / WIDTH;
  margin = 1e-14 * (abs(f64x2.extract_lane(corner, 0)) + abs(f64x2.extract_lane(corner, 1)) + side);
  shortcuts = zeroInts(1 << (2 * (BITS - SHORTCUT)));
  root = allocate(room + size * 4, 1);
  poolEnd = root + room + size * 4;
  const list = changetype<List>(root + 4);
  list.size = list.weight = size;
  list.work = 0;
  memory.copy(list.items, items, size * 4);
  unused = list.items + size * 4;
  store<i32>(root, side > 1e-100 && side < 1e100 && margin < step ? root + 4 : GIVEN_UP);
}

/** The lower corner of the cell that is 2^shift wide and holds one of the smallest, which is at `place`. */
function cornerOf(place: v128, shift: i32): v128 {
  const first = f64x2.convert_low_i32x4_s(i32x4.shl(i32x4.shr_u(place, shift), shift));
  return f64x2.add(corner, f64x2.mul(first, f64x2.splat(step)));
}

/** A point of that cell that no border is likely to pass through. That of the square lies outside the layer's extent. */
function anchorOf(place: v128, shift: i32): v128 {
  return f64x2.add(
    cornerOf(place, shift),
    f64x2.mul(f64x2(0.0739085133, 0.0567143291), f64x2.splat(step * f64(1 << shift))),
  );
}

/** Writes what is left of a list for a box, at the start of the unused memory. Its size is -1 if that cannot be told. */
function narrow(list: List, oldAnchor: v128, anchor: v128, low: v128, high: v128): List {
  const narrowed = changetype<List>(unused);
  if (list.size >= (poolEnd - unused) / 4 - 64) narrowed.size = -1;
  else if (measuring) narrowed.size = narrowNear(list.items, list.size, low, high, narrowed.items);
  else narrowed.size = narrowBorders(list.items, list.size, oldAnchor, anchor, low, high, narrowed.items);
  return narrowed;
}

function rowsOf(list: List, out: Address): i32 {
  return measuring ? rowsOfNear(list.items, list.size, out) : rowsOfBorders(list.items, list.size, out);
}

function makeCell(parent: List, place: v128, shift: i32): i32 {
  const low = f64x2.sub(cornerOf(place, shift), f64x2.splat(margin));
  const high = f64x2.add(low, f64x2.splat(step * f64(1 << shift) + 2 * margin));
  const list = narrow(parent, anchorOf(place, shift + 2), anchorOf(place, shift), low, high);
  if (list.size < 0) return GIVEN_UP;
  if (list.size <= 1) return rowsOf(list, list.items) > 0 ? intAt(list.items, 0) * 2 + 3 : NO_ROW;
  list.weight = shift > 0 ? result(0) : 0;
  list.work = 0;
  unused = list.items + list.size * 4;
  return changetype<Address>(list);
}

function divide(list: List): i32 {
  memory.fill(unused, u8(UNMADE), 64);
  setInt(unused, 16, changetype<Address>(list));
  unused += 68;
  return 68 - unused;
}

function shortcutOf(place: v128): Address {
  const coarse = i32x4.shr_u(place, SHORTCUT);
  return shortcuts + ((i32x4.extract_lane(coarse, 1) << (BITS - SHORTCUT)) | i32x4.extract_lane(coarse, 0)) * 4;
}

/** Of a divided cell, the child that is 2^shift wide and holds one of the smallest. */
function childOf(state: i32, column: i32, row: i32, shift: i32): Address {
  return (((column >> shift) & 3) | (((row >> shift) & 3) << 2)) * 4 - state;
}

/** Goes down to the cell of a place, making and dividing those on the way. Returns it, and reports its shift. */
function grow(place: v128): i32 {
  const shortcut = shortcutOf(place);
  let cell = load<i32>(shortcut) < 0 ? shortcut : root;
  let shift = cell === root ? BITS : SHORTCUT;
  let state = load<i32>(cell);
  for (;;) {
    // A shortcut holds only what will never change: an answer, or the children of the cell of its own size.
    if (state < 0 ? shift === SHORTCUT : shift >= SHORTCUT && (state & 1) === 1) store<i32>(shortcut, state);
    if (state < 0) {
      const list = changetype<List>(intAt(-state, 16));
      shift -= 2;
      cell = childOf(state, i32x4.extract_lane(place, 0), i32x4.extract_lane(place, 1), shift);
      if (load<i32>(cell) === UNMADE) store<i32>(cell, makeCell(list, place, shift));
    } else if (isList(state) && isRipe(changetype<List>(state))) store<i32>(cell, divide(changetype<List>(state)));
    else break;
    state = load<i32>(cell);
  }
  report(0, shift);
  return state;
}

function isList(state: i32): bool {
  return (state & 1) === 0 && state > GIVEN_UP;
}

function isRipe(list: List): bool {
  return list.work + list.weight >= DIVIDING_WORK && list.size < (poolEnd - unused) / 8 - 64;
}

/** A point on its way down. */
@unmanaged
class Descent {
  column: i32;
  row: i32;
  /** Of the cell that it has reached. */
  state: i32;
  shift: i32;
}

/** So few that what is fetched for them stays in the cache. */
const AT_ONCE = 256;
const DESCENTS = i32(memory.data(AT_ONCE * 16, 16));
const MOVING = i32(memory.data(AT_ONCE * 4, 4));

function descentOf(query: i32): Descent {
  return changetype<Descent>(DESCENTS + query * 16);
}

/** Cells lie all over memory. So points go down one level at a time, in loops with no branch, and wait for theirs together. */
function descend(boxes: Address, count: i32): void {
  const scale = f64x2.splat(1 / step);
  let left = 0;
  for (let query = 0; query < count; query++) {
    const point = v128.load(boxes + query * 32);
    const scaled = f64x2.mul(f64x2.sub(point, corner), scale);
    const inSquare = v128.and(f64x2.ge(scaled, f64x2.splat(0)), f64x2.lt(scaled, f64x2.splat(WIDTH)));
    const hasCell = i64x2.bitmask(v128.and(inSquare, f64x2.eq(point, v128.load(boxes + query * 32, 16)))) === 3;
    const place = i32x4.trunc_sat_f64x2_s_zero(v128.and(scaled, inSquare));
    const state = select(load<i32>(shortcutOf(place)), GIVEN_UP, hasCell);
    v128.store(DESCENTS + query * 16, place);
    descentOf(query).state = state;
    setInt(MOVING, left, query);
    left += state >>> 31;
  }
  for (let shift = SHORTCUT - 2, kept = 0; left > 0; shift -= 2, left = kept, kept = 0) {
    for (let i = 0; i < left; i++) {
      const descent = descentOf(intAt(MOVING, i));
      descent.state = load<i32>(childOf(descent.state, descent.column, descent.row, shift));
      descent.shift = shift;
    }
    for (let i = 0; i < left; i++) {
      setInt(MOVING, kept, intAt(MOVING, i));
      kept += descentOf(intAt(MOVING, i)).state >>> 31;
    }
  }
  // Their lists, and the first thing that each points at, are loaded in the same way, only to have them in the cache.
  for (let query = 0; query < count; query++) {
    setInt(MOVING, left, descentOf(query).state);
    left += i32(isList(descentOf(query).state));
  }
  for (let i = 0; i < left; i++) {
    const list = changetype<List>(intAt(MOVING, i));
    setInt(MOVING, i, intAt(list.items, 1));
  }
  for (let i = 0; i < left; i++)
    setInt(MOVING, i, load<i32>(measuring ? laneOf(0, intAt(MOVING, i)) : max(0, intAt(MOVING, i))));
}

/** Writes the candidates of a point, unless they are over `most`. Returns how many they are, or -1. */
function lookUp(point: v128, descent: Descent, most: i32, out: Address): i32 {
  const place = v128.load64_zero(changetype<Address>(descent));
  let state = descent.state;
  let shift = descent.shift;
  if (state === UNMADE || (isList(state) && isRipe(changetype<List>(state)))) {
    state = grow(place);
    shift = result(0);
  }
  store<i32>(out, (state - 3) >> 1);
  if (!isList(state)) return state === GIVEN_UP ? -1 : i32(state !== NO_ROW);
  const list = changetype<List>(state);
  if (list.size > MOST_ITEMS) return -1;
  list.work = min(list.work + list.weight, DIVIDING_WORK);
  const own = narrow(list, anchorOf(place, shift), point, point, point);
  return own.size < 0 || own.size > most ? -1 : rowsOf(own, out);
}

/** Answers the boxes that are points. They get ranges past CAPACITY, which searches leave alone; others get empty ones. */
export function recallCells(boxes: Address, count: i32, most: i32): void {
  for (let query = 0, start = CAPACITY; query < count; query++) {
    if (query % AT_ONCE === 0) descend(boxes + query * 32, min(AT_ONCE, count - query));
    const descent = descentOf(query % AT_ONCE);
    let size = i32(descent.state !== NO_ROW);
    setInt(found, start, (descent.state - 3) >> 1);
    if ((descent.state & 1) === 0)
      size = lookUp(v128.load(boxes + query * 32), descent, min(most, 2 * CAPACITY - start), found + start * 4);
    setInt(ranges, query * 2, size < 0 ? 0 : start);
    setInt(ranges, query * 2 + 1, size < 0 ? 0 : start + size);
    start += max(size, 0);
  }
}
