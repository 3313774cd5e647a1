// A join on equal keys: a hash join. If the build side does not fit in memory, both sides are first cut into the same
// ranges of keys, and each range is joined by a task of its own.

import { plural } from '../../base/errors.js';
import { IntList } from '../../base/integers.js';
import { type Pipeline, step, withStep } from '../../engine/drive.js';
import type { OperatorContext, Reader } from '../../engine/pipeline.js';
import type { Shared } from '../../engine/task.js';
import type { Wanted } from '../../match/matcher.js';
import type { Pairs } from '../../match/pairs.js';
import { fieldsOf } from '../../plan/plan.js';
import { estimateBytes } from '../../plan/rules/build-sides.js';
import { type Group, readGroup } from '../../spill/groups.js';
import type { Batch } from '../../table/batch.js';
import { NULL } from '../../table/column.js';
import { KeyTable, keysIn, type SortKey } from '../../table/keys.js';
import { HeldBatch, type Packed } from '../../table/records.js';
import { asRead, type Field } from '../../table/schema.js';
import { collect, cutUp, distribute, fromParts, type Part, splittersOf } from '../exchange.js';
import { unpacked } from '../rows.js';
import { broadcast, type JoinRun, joiningOf } from './broadcast.js';
import { type BuildSide, Joiner, type Joining, type JoinReport } from './joiner.js';

/** A cross product gets a warning if it holds many rows and, at a guess, makes many pairs. */
const [MANY_ROWS, MANY_PAIRS, ROW_BYTES] = [100, 50_000_000, 64];

/** The columns of one side, and those of them that are its keys. */
interface Keyed {
  fields: Field[];
  keys: SortKey[];
}

interface Sides {
  held: Keyed;
  streamed: Keyed;
}

class KeyIndex implements BuildSide {
  readonly held: Batch;
  readonly rows = new IntList();
  readonly distances: number[] = [];
  private readonly table = new KeyTable();
  /** The rows of a key are a chain, in their order: the first for each key, and the next for each row, or -1. */
  private readonly firsts: Int32Array;
  private readonly nexts: Int32Array;
  /** The number of the key of each row of the batch that is being matched, or -1. */
  private numbers: Int32Array = new Int32Array(0);

  constructor(
    held: Batch,
    private readonly sides: Sides,
  ) {
    this.held = new HeldBatch(held);
    const { fields, keys } = sides.held;
    const { numbers } = this.table.add(keysIn(held, fields, keys));
    const sizes = keys.map(({ name }) => held.typed(fields).column(name).sizes);
    this.firsts = new Int32Array(this.table.size).fill(-1);
    this.nexts = new Int32Array(held.length);
    for (let row = held.length - 1; row >= 0; row--) {
      // A null equals nothing, not even another.
      if (sizes.some((it) => it[row] === NULL)) continue;
      this.nexts[row] = this.firsts[numbers[row]];
      this.firsts[numbers[row]] = row;
    }
  }

  matcherOf(batch: Batch, wanted: Wanted): (row: number) => void {
    const { rows, firsts, nexts } = this;
    const numbers = this.table.find(keysIn(batch, this.sides.streamed.fields, this.sides.streamed.keys));
    this.numbers = numbers;
    const most = wanted === 'all' ? Infinity : 2;
    return (row) => {
      rows.length = 0;
      for (let next = numbers[row] < 0 ? -1 : firsts[numbers[row]]; next >= 0 && rows.length < most; next = nexts[next])
        rows.push(next);
    };
  }

  /** It stops at a row that has several matches. */
  addSure(_: Batch, from: number, pairs: Pairs): number {
    const { numbers, firsts, nexts } = this;
    let { length } = pairs.held;
    pairs.reserve(length + numbers.length - from);
    const streamed = pairs.streamed.items;
    const held = pairs.held.items;
    let row = from;
    for (; row < numbers.length; row++) {
      const match = numbers[row] < 0 ? -1 : firsts[numbers[row]];
      if (match < 0) continue;
      if (nexts[match] >= 0) break;
      streamed[length] = row;
      held[length++] = match;
    }
    pairs.cut(length);
    return row;
  }
}

const indexOf = ({ rows, sides }: { rows: Packed; sides: Sides }): KeyIndex => new KeyIndex(unpacked(rows), sides);

export async function* probeKeys(
  input: Reader,
  [joining, side]: [Joining, Shared<Parameters<typeof indexOf>[0]>],
  context: OperatorContext<JoinReport>,
): AsyncGenerator<Batch> {
  const joiner = new Joiner(joining, context.shared(side, indexOf));
  yield* joiner.probe(input(), context);
  context.report(joiner.report());
}

/** A part of the streamed side, with the build side's rows in the same range. */
interface PartPair extends Part {
  held: Group;
}

export async function* joinParts(
  input: Reader,
  [joining, sides]: [Joining, Sides],
  context: OperatorContext<JoinReport>,
): AsyncGenerator<Batch> {
  const held = await readGroup((context.split as PartPair).held, sides.held.fields.map(asRead));
  const joiner = new Joiner(joining, new KeyIndex(held, sides));
  yield* joiner.probe(input(), context);
  yield* joiner.finish();
  context.report({ tally: joiner.tally });
}

export async function* keyJoin(given: JoinRun): AsyncGenerator<Pipeline, undefined> {
  const { run, join, compile, hear } = given;
  const joining = joiningOf(join, join.build === 'left' ? 'left' : 'right');
  const order = joining.holds === 'left' ? [0, 1] : [1, 0];
  const [heldPlan, streamedPlan] = order.map((i) => [join.left, join.right][i]);
  const [held, streamed] = order.map(
    (i, place): Keyed => ({
      fields: fieldsOf([heldPlan, streamedPlan][place]),
      keys: (join.keys ?? []).map((pair) => ({ name: pair[i] })),
    }),
  );
  const sides = { held, streamed };
  const built = await collect(
    run,
    compile(heldPlan),
    held.fields,
    held.keys,
    held.keys.length > 0 && join.strategy !== 'broadcast' ? 2 * run.partBytes : Infinity,
  );
  if (built.held) {
    if (
      held.keys.length === 0 &&
      built.held.length >= MANY_ROWS &&
      built.held.length * estimateBytes(streamedPlan) > MANY_PAIRS * ROW_BYTES
    ) {
      const finding = `A join is a cross product: each of ${plural(built.held.length, 'row')} is tried with every row of the other side`;
      run.warn(`${finding}. An equality or a spatial predicate between the two, not under OR, would spare that.`);
    }
    const side = { rows: { records: built.held.records, rows: built.held.length, fields: held.fields }, sides };
    const probe = step(import.meta.url, probeKeys, [joining, run.share(side)] as Parameters<typeof probeKeys>[1]);
    yield* broadcast(given, joining, compile(streamedPlan), probe, () => indexOf(side));
    return;
  }
  const splitters = splittersOf(built);
  const heldParts = await distribute(run, built, held.keys, splitters);
  const parts = await distribute(
    run,
    await collect(run, compile(streamedPlan), streamed.fields),
    streamed.keys,
    splitters,
  );
  const nothing = (key: number): Part => ({
    file: '',
    bytes: 0,
    group: { key, files: [], starts: [], sizes: [], rows: [] },
  });
  const [heldBy, streamedBy] = [heldParts, parts].map((list) => new Map(list.map((part) => [part.group.key, part])));
  const splits = [...new Set([...heldBy.keys(), ...streamedBy.keys()])]
    .sort((a, b) => a - b)
    .flatMap((key): PartPair[] => {
      const [own, other] = [heldBy.get(key) ?? nothing(key), streamedBy.get(key) ?? nothing(key)];
      // Left rows can be joined in any pieces, as long as each piece meets all the right rows of its range.
      const pairs =
        joining.holds === 'left'
          ? cutUp(run, own).map((piece) => [piece, other])
          : cutUp(run, other).map((piece) => [own, piece]);
      return pairs.map(([build, part]) => ({ ...part, bytes: part.bytes + build.bytes, held: build.group }));
    });
  yield withStep(
    fromParts(run, 'joining', splits, streamed.fields),
    step(import.meta.url, joinParts, [joining, sides] as [Joining, Sides], hear),
  );
}
