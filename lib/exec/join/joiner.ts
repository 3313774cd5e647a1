// The one loop that joins rows. One side, the build side, is held in memory and indexed by place or by key. The other is
// streamed past it, batch by batch.
//
// If the left side is the one that streams, each of its rows is finished as soon as it has been matched. If the left
// side is held, a row's matches may come from any task, so what depends on all of them has to wait for `finish`.

import { IntList, sequence } from '../../base/integers.js';
import { overdue } from '../../base/turns.js';
import type { OperatorContext } from '../../engine/pipeline.js';
import type { Expr } from '../../expr/expr.js';
import { ready } from '../../expr/functions.js';
import type { Layer } from '../../match/layer.js';
import { Undecided, type Wanted } from '../../match/matcher.js';
import { Pairs } from '../../match/pairs.js';
import { Unsettled } from '../../match/unsettled.js';
import { givesPairs, type Join, keepsUnmatched, type Side } from '../../plan/plan.js';
import { Batch } from '../../table/batch.js';
import { type Column, nullColumn, numberAt, numberColumn } from '../../table/column.js';
import type { Packed } from '../../table/records.js';
import { asRead, type Field, findField, internal } from '../../table/schema.js';
import { BATCH_ROWS, inBatches, unpacked } from '../rows.js';
import { TopK } from '../top-k.js';
import { PairFilter } from './pair-filter.js';

/** What the tasks of a join are to do. Plain JSON. */
export interface Joining extends Pick<Join, 'how' | 'first' | 'weight' | 'reports'> {
  holds: Side;
  streamed: Field[];
  condition?: Expr;
  /** Of the streamed side. */
  ordinal?: string;
  distance?: string;
  /** Only so many matches of a held left row are kept, the nearest. */
  nearest?: number;
}

export interface BuildSide {
  readonly held: Batch;
  /** If it is indexed by place. */
  readonly layer?: Layer;
  /** The held rows that the last streamed row matched, and their distances if those are measured. */
  readonly rows: IntList;
  readonly distances: number[];
  /** Must be awaited before the batch is matched. */
  ready?(batch: Batch): Promise<void>;
  /** Gives a function that matches one row of the batch. */
  matcherOf(batch: Batch, wanted: Wanted, unsettled?: Unsettled): (row: number) => void;
  /** After a match, adds the pairs of the rows from `from` on that it has settled along the way. Returns the next row. */
  addSure?(batch: Batch, from: number, pairs: Pairs): number;
}

/** Left rows with no match, one, and several. */
export type Tally = [none: number, one: number, several: number];

/** What a task tells the driver beside its rows. */
export interface JoinReport {
  tally?: Tally;
  /** If the left side is held: a row for each of its first two matches, and the best of its matches. */
  hits?: Int32Array;
  best?: Packed;
  /** GEOS gave up on the rows that have these ordinals. */
  undecided?: { ordinals: [left: number, right: number]; reason: string };
}

function count({ items, length }: IntList, weights: Float64Array): void {
  for (let i = 0; i < length; i++) weights[items[i]]++;
}

/** Work that is done once for each held row takes a list of them all, and a longer one would cost more than it saves. */
const FEW_HELD = 2 ** 18;

const OWNER: Field = { name: internal('owner'), type: 'integer' };
const GAP: Field = { name: internal('gap'), type: 'double' };

export class Joiner {
  readonly tally: Tally = [0, 0, 0];
  /** If the pairs are only counted: how many each held row is in. */
  readonly weights: Float64Array | undefined;
  private readonly found: Pairs;
  private readonly kept: Pairs;
  private readonly streamedNames: Set<string>;
  /** Of a held left side: each row's matches, up to 2, and a list of the rows for each time that one went up. */
  private readonly counts: Uint8Array | undefined;
  private readonly hits = new IntList();
  /** For `first` and `nearest` on a held left side: the best matches so far, and for `first` their ordinals. */
  readonly best: TopK | undefined;
  private readonly lowest: Float64Array | undefined;
  private readonly unsettled: Unsettled | undefined;

  constructor(
    private readonly join: Joining,
    private readonly side: BuildSide,
  ) {
    this.found = new Pairs(join.distance !== undefined);
    this.kept = new Pairs(join.distance !== undefined || join.holds === 'left');
    this.streamedNames = new Set(join.streamed.map(({ name }) => name));
    if (join.weight) this.weights = new Float64Array(side.held.length);
    if (join.holds === 'right') return;
    const counts = new Uint8Array(side.held.length);
    const first = join.first && givesPairs(join);
    const lowest = first && join.ordinal ? new Float64Array(counts.length).fill(Infinity) : undefined;
    const order = [OWNER.name, GAP.name, ...(join.ordinal ? [join.ordinal] : [])].map((name) => ({ name }));
    if (first || join.nearest) this.best = new TopK([OWNER, GAP, ...join.streamed], order, join.nearest ?? 1, true);
    if (side.layer && (lowest || !givesPairs(join))) {
      this.unsettled = new Unsettled(side.layer, (row) => (counts[row] < 2 ? Infinity : (lowest?.[row] ?? -1)));
    }
    [this.counts, this.lowest] = [counts, lowest];
  }

  /** Streams rows past the build side, and gives those of the result that need not wait. */
  async *probe(batches: AsyncIterable<Batch>, context: OperatorContext<JoinReport>): AsyncGenerator<Batch> {
    const { join, side, counts } = this;
    await ready(join.condition);
    const wanted = counts || join.condition ? 'all' : !givesPairs(join) ? 'any' : join.first ? 'first' : 'all';
    const filter = join.condition && new PairFilter(join.condition, this.streamedNames, side.held, context.warn);
    for await (const batch of batches) {
      await side.ready?.(batch);
      const match = side.matcherOf(batch, wanted, this.unsettled);
      for (let from = 0; from < batch.length; ) {
        const to = reporting(context, join.holds, () => this.find(match, batch, from));
        filter?.apply(this.found, batch, () => this.paired(batch, this.found));
        const pairs = counts ? this.markHeld(batch) : this.finishStreamed(from, to);
        if (this.weights) count(pairs.held, this.weights);
        else if (pairs.streamed.length > 4 * BATCH_ROWS) yield* inBatches(this.paired(batch, pairs));
        else if (pairs.streamed.length > 0) yield this.paired(batch, pairs);
        await context.breathe();
        from = to;
      }
    }
  }

  /** Matches rows from `from` on, until there are enough pairs for a batch or it has taken long. Returns where it stopped. */
  private find(match: (row: number) => void, batch: Batch, from: number): number {
    const { unsettled, lowest } = this;
    const { rows, distances } = this.side;
    const found = this.found.clear();
    const ordinals = lowest && batch.column(this.join.ordinal as string);
    let row = from;
    let turns = 0;
    do {
      if (unsettled && ordinals) unsettled.number = numberAt(ordinals, row);
      match(row);
      for (let i = 0; i < rows.length; i++) found.add(row, rows.items[i], distances[i]);
      row = this.side.addSure?.(batch, row + 1, found) ?? row + 1;
    } while (row < batch.length && found.streamed.length < BATCH_ROWS && ((++turns & 15) !== 0 || !overdue()));
    return row;
  }

  /** The left rows from `from` up to `to` have all their matches among the pairs that were found. */
  private finishStreamed(from: number, to: number): Pairs {
    const { join, tally, found } = this;
    const { streamed, held, distances } = found;
    const [pairing, unmatched, semi] = [givesPairs(join), keepsUnmatched(join), join.how === 'semi'];
    const asFound = join.how === 'inner' && !join.first;
    if (asFound && !join.reports) return found;
    const kept = this.kept.clear();
    const numbers = this.side.layer?.numbers;
    for (let row = from, end = 0; row < to; row++) {
      const start = end;
      while (end < streamed.length && streamed.items[end] === row) end++;
      tally[Math.min(end - start, 2)]++;
      if (asFound) continue;
      if (start === end ? unmatched : semi) kept.add(row, -1, Number.NaN);
      if (!pairing || start === end) continue;
      let first = start;
      for (let i = start; i < end; i++) {
        if (!join.first) kept.add(row, held.items[i], distances[i]);
        else if (numbers && numbers[held.items[i]] < numbers[held.items[first]]) first = i;
      }
      if (join.first) kept.add(row, held.items[first], distances[first]);
    }
    return asFound ? found : kept;
  }

  /** Notes the matches of held left rows, and gives the pairs that are sure to be in the result. */
  private markHeld(batch: Batch): Pairs {
    const { found, lowest, best } = this;
    const { streamed, held } = found;
    for (let i = 0; i < held.length; i++) this.hit(held.items[i]);
    const kept = this.kept.clear();
    if (!best) return givesPairs(this.join) ? found : kept;
    const ordinals = lowest && batch.column(this.join.ordinal as string);
    for (let i = 0; i < held.length; i++) {
      if (lowest && ordinals) {
        if (lowest[held.items[i]] < numberAt(ordinals, streamed.items[i])) continue;
        lowest[held.items[i]] = numberAt(ordinals, streamed.items[i]);
      }
      kept.add(streamed.items[i], held.items[i], 0);
    }
    this.offer(batch.take(kept.streamed.drain()), kept.held.drain(), kept.distances);
    return kept;
  }

  /** Streamed rows that may be among the best matches of the held rows that own them. */
  offer(rows: Batch, owners: Int32Array, distances: number[]): void {
    const own = rows.with(OWNER.name, () => numberColumn('integer', owners));
    this.best?.add(own.with(GAP.name, () => numberColumn('double', distances.slice(0, rows.length))));
  }

  /** For each held row that has all its nearest matches, lowers its bound to the distance that a newcomer must match. */
  tighten(bounds: Float64Array): void {
    const rows = (this.best as TopK).rows();
    const [owners, gaps, count] = [rows.column(OWNER.name), rows.column(GAP.name), this.join.nearest as number];
    for (let i = count - 1; i < rows.length; i++) {
      if (numberAt(owners, i - count + 1) === numberAt(owners, i)) bounds[numberAt(owners, i)] = numberAt(gaps, i);
    }
  }

  private hit(row: number): void {
    const counts = this.counts as Uint8Array;
    if (counts[row] === 2) return;
    counts[row]++;
    this.hits.push(row);
  }

  private paired(batch: Batch, { streamed, held, distances }: Pairs): Batch {
    const gaps = this.join.distance ? distances.slice(0, streamed.length) : [];
    return this.rowsOf(batch.take(streamed.copy()), held.copy(), gaps);
  }

  /** A NaN distance is null. */
  private rowsOf(streamed: Batch, heldRows: Int32Array, distances: ArrayLike<number>): Batch {
    const { distance } = this.join;
    let held: Batch | undefined;
    const load = (name: string): Column => {
      if (name === distance) return numberColumn('double', distances);
      if (this.streamedNames.has(name)) return streamed.column(name);
      held ??= this.side.held.take(heldRows);
      return held.column(name);
    };
    if (this.side.held.length > FEW_HELD) return new Batch(streamed.length, load);
    return new Batch(streamed.length, load, (name) =>
      name === distance || this.streamedNames.has(name) ? undefined : { held: this.side.held, name, rows: heldRows },
    );
  }

  /** If the pairs are only counted: each held row that is in any, with its weight. */
  *weighed(): Generator<Batch> {
    const { weights, join, side } = this;
    if (!weights) return;
    const rows = sequence(0, weights.length).filter((row) => weights[row] > 0);
    const column = (): Column =>
      numberColumn(
        'integer',
        Float64Array.from(rows, (row) => weights[row]),
      );
    yield* inBatches(side.held.take(rows).with(join.weight as string, column));
  }

  /** What the driver must hear of a task that has streamed all its rows. */
  report(): JoinReport {
    return { tally: this.tally, hits: this.hits.drain(), best: this.best?.packed() };
  }

  merge({ hits = new Int32Array(0), best }: JoinReport): void {
    for (const row of hits) this.hit(row);
    if (best) this.best?.add(unpacked(best));
  }

  /** The rows of a held left side that had to wait for all of the right. */
  *finish(): Generator<Batch> {
    const { join, counts, tally } = this;
    if (!counts) return;
    for (const rows of this.best ? inBatches(this.best.rows()) : []) {
      const [owners, gaps] = [rows.column(OWNER.name), rows.column(GAP.name)];
      const held = sequence(0, rows.length).map((row) => numberAt(owners, row));
      if (join.nearest) for (const row of held) this.hit(row);
      if (givesPairs(join))
        yield this.rowsOf(
          rows,
          held,
          Float64Array.from(held, (_, row) => numberAt(gaps, row)),
        );
    }
    const alone = new IntList();
    for (let row = 0; row < counts.length; row++) {
      tally[counts[row]]++;
      if (counts[row] === 0 ? keepsUnmatched(join) : join.how === 'semi') alone.push(row);
      if (alone.length === 0 || (alone.length < BATCH_ROWS && row < counts.length - 1)) continue;
      const { length } = alone;
      const nulls = new Batch(length, (name) => nullColumn(asRead(findField(join.streamed, name)), length));
      yield this.rowsOf(nulls, alone.drain(), new Float64Array(length).fill(Number.NaN));
    }
  }
}

/** Only the driver can name the rows that GEOS gives up on, so it is told before the task fails. */
function reporting<T>(context: OperatorContext<JoinReport>, holds: Side, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof Undecided) {
      const { shapeNumber: streamed, layerNumber: held, message: reason } = error;
      context.report({ undecided: { ordinals: holds === 'left' ? [held, streamed] : [streamed, held], reason } });
    }
    throw error;
  }
}
