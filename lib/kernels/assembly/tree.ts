// A layer's R-tree, searched four boxes at a time. The boxes are float32, rounded outward, so what is found here are
// candidates: all the rows that can match, and perhaps a few more.
//
// Eight siblings make a group of 128 bytes: their xmins, ymins, xmaxs and ymaxs. A missing sibling is NaN, which fails
// every test. The children of a level's node n are group n of the level below, and level 0 holds the rows' own boxes.
import { roundOutward } from './boxes';
import { Address, allocate, intAt, release, report, setInt } from './memory';

export const GROUP_BYTES = 128;
export const MOST_LEVELS = 12;
/** In place of where the candidates of a query end: it has too many, and is left to the caller. */
export const CROWDED = -1;
/** How many candidates one call may find. */
export const CAPACITY = 65536;
/** And how many one query may, as match/candidates.ts has it. */
export const MOST_CANDIDATES = 4096;

export const LEVELS = i32(memory.data(MOST_LEVELS * 4, 4));
export let levelCount = 0;
/** For each node of level 0, its row. */
export let itemRows: Address = 0;
/** What a search finds: for each query where its candidates start and end, and the candidates. */
export let ranges: Address = 0;
export let found: Address = 0;

/** Starts a tree, for up to so many queries at a time. Returns `ranges`, and reports `found` and its length. */
export function openTree(rows: Address, queries: i32): Address {
  itemRows = rows;
  levelCount = 0;
  ranges = allocate(queries, 8);
  found = allocate(2 * CAPACITY + queries, 4);
  report(0, found);
  report(1, 2 * CAPACITY + queries);
  return ranges;
}

export function roomAfter(candidates: i32): i32 {
  return CAPACITY - candidates;
}

/** Adds a level of so many nodes above the others. */
export function addLevel(nodes: i32): void {
  const groups = (nodes + 7) >> 3;
  // A group should take two lines of the cache, not three.
  const level = (allocate(groups + 1, GROUP_BYTES) + 63) & ~63;
  memory.fill(level + (groups - 1) * GROUP_BYTES, 0xff, GROUP_BYTES);
  setInt(LEVELS, levelCount++, level);
}

/** Gives the nodes of the newest level, from the `first` on, their boxes. */
export function setNodes(first: i32, boxes: Address, count: i32): void {
  const rounded = roundOutward(boxes, count);
  for (let i = 0; i < count; i++) {
    const lane = laneOf(levelCount - 1, first + i);
    for (let side = 0; side < 4; side++) store<i32>(lane + side * 32, intAt(rounded, i * 4 + side));
  }
}

/** Where a node's xmin is. Its other sides follow at steps of 32 bytes. */
export function laneOf(level: i32, node: i32): Address {
  return intAt(LEVELS, level) + (node >> 3) * GROUP_BYTES + (node & 7) * 4;
}

export function boxOfItem(item: i32): v128 {
  const lane = laneOf(0, item);
  return f32x4(load<f32>(lane), load<f32>(lane, 32), load<f32>(lane, 64), load<f32>(lane, 96));
}

/** Whether cells.ts has answered a query. Before a search, any other must have an empty range. */
export function isRecalled(query: i32): bool {
  return intAt(ranges, query * 2) >= CAPACITY;
}

/** Whether a query is the same point as the one before it, as a row is that an earlier join has matched several times. */
export function repeats(boxes: Address, query: i32): bool {
  const box = boxes + query * 32;
  const point = v128.load(box);
  const before = query > 0 ? box - 32 : box;
  const same = v128.and(f64x2.eq(point, v128.load(before)), f64x2.eq(point, v128.load(before, 16)));
  return (i32(query > 0) & i32(i64x2.all_true(v128.and(same, f64x2.eq(point, v128.load(box, 16)))))) === 1;
}

/** Which of four siblings meet a box, whose sides are each in all lanes. */
function meetingFour(siblings: Address, xmin: v128, ymin: v128, xmax: v128, ymax: v128): v128 {
  const across = v128.and(f32x4.le(v128.load(siblings), xmax), f32x4.ge(v128.load(siblings, 64), xmin));
  return v128.and(across, v128.and(f32x4.le(v128.load(siblings, 32), ymax), f32x4.ge(v128.load(siblings, 96), ymin)));
}

/** A bit for each node of a group that meets a box. */
function meeting(group: Address, box: Address): i32 {
  const xmin = v128.load32_splat(box);
  const ymin = v128.load32_splat(box, 4);
  const xmax = v128.load32_splat(box, 8);
  const ymax = v128.load32_splat(box, 12);
  const low = i32x4.bitmask(meetingFour(group, xmin, ymin, xmax, ymax));
  return low | (i32x4.bitmask(meetingFour(group + 16, xmin, ymin, xmax, ymax)) << 4);
}

/** For each byte, the places of its set bits. */
const PLACES = i32(memory.data(256 * 8, 8));

for (let mask = 0; mask < 256; mask++) {
  for (let bits = mask, i = 0; bits !== 0; bits &= bits - 1) store<u8>(PLACES + mask * 8 + i++, ctz(bits));
}

/**
 * Finds the nodes of level 0 that meet each box, unless some level has more than `most` of them. All queries go down one
 * level at a time, so that the processor waits for many groups at once. A point that `repeats` is left
 * for `settle` to answer. Returns for how many queries there was room, and reports how many nodes it found.
 */
export function searchBoxes(boxes: Address, count: i32, most: i32): i32 {
  const rounded = roundOutward(boxes, count);
  // Each pair of a query and a group has its place in two lists, and the level below gets two more.
  let queries = allocate(CAPACITY, 4);
  let groups = allocate(CAPACITY, 4);
  let nextQueries = allocate(CAPACITY, 4);
  let nextGroups = allocate(CAPACITY, 4);
  let done = count;
  let pairs = 0;
  for (let query = 0; query < count; query++) {
    setInt(queries, pairs, query);
    setInt(groups, pairs, 0);
    pairs += i32(!isRecalled(query)) & i32(!repeats(boxes, query));
  }
  for (let level = levelCount - 1; level >= 0; level--) {
    const first = intAt(LEVELS, level);
    let filled = 0;
    for (let i = 0, start = 0, before = -1; i < pairs; i++) {
      const query = intAt(queries, i);
      start = select(filled, start, query !== before);
      before = query;
      if (filled > CAPACITY - 8) {
        done = query;
        filled = start;
        break;
      }
      // All eight children are written, those that were met first, and the list grows by only as many as those.
      const group = first + intAt(groups, i) * GROUP_BYTES;
      const mask = meeting(group, rounded + query * 16);
      const places = v128.load8x8_u(PLACES + mask * 8);
      const base = i32x4.splat(intAt(groups, i) << 3);
      v128.store(nextGroups + filled * 4, i32x4.add(base, i32x4.extend_low_i16x8_u(places)));
      v128.store(nextGroups + filled * 4, i32x4.add(base, i32x4.extend_high_i16x8_u(places)), 16);
      v128.store(nextQueries + filled * 4, i32x4.splat(query));
      v128.store(nextQueries + filled * 4, i32x4.splat(query), 16);
      filled += popcnt(mask);
      if (filled - start > most) {
        setInt(ranges, query * 2 + 1, CROWDED);
        filled = start;
        while (i + 1 < pairs && intAt(queries, i + 1) === query) i++;
      }
    }
    const spareQueries = queries;
    const spareGroups = groups;
    queries = nextQueries;
    groups = nextGroups;
    nextQueries = spareQueries;
    nextGroups = spareGroups;
    pairs = filled;
  }
  memory.copy(found, groups, pairs * 4);
  for (let i = 0; i < pairs; i++) setInt(ranges, intAt(queries, i) * 2 + 1, i + 1);
  for (let i = pairs - 1; i >= 0; i--) setInt(ranges, intAt(queries, i) * 2, i);
  release(rounded);
  report(0, pairs);
  return done;
}
