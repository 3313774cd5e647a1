// Grouping, in two rounds. Each task groups its own rows, and gives a row of subtotals for each group whenever its table
// is full. An exchange then brings the subtotals of a group together, and the second round merges them.
//
// Tasks that run in turn on the driver's thread pass one table on instead. If that takes all the rows, one round is enough.

import { ByteWriter } from '../base/bytes.js';
import { newInts, once } from '../base/memory.js';
import { type Pipeline, step, withStep } from '../engine/drive.js';
import type { OperatorContext, Reader } from '../engine/pipeline.js';
import type { Run } from '../engine/run.js';
import { evaluate } from '../expr/evaluate.js';
import type { Accumulator, Scope } from '../expr/expr.js';
import { definitionOf, ready } from '../expr/functions.js';
import { borrowWorkspace, returnWorkspace } from '../kernels/workspace.js';
import { fieldsOf, type Group } from '../plan/plan.js';
import { Batch } from '../table/batch.js';
import { cast } from '../table/cast.js';
import type { Column } from '../table/column.js';
import { KeyTable } from '../table/keys.js';
import { pack, unpack } from '../table/records.js';
import { BINARY, type Field, findField, settled } from '../table/schema.js';
import { collect, distribute, fromCollected, fromParts } from './exchange.js';
import { HeldSlots } from './held-slots.js';
import { type Compile, fromMemory, inBatches } from './rows.js';

interface Grouping {
  keys: Field[];
  aggregates: Group['aggregates'];
  /** The size at which a table of the first round is full. */
  mostBytes: number;
}

/** Groups in memory. Each is a slot, numbered from 0. */
class Groups {
  private readonly space = borrowWorkspace();
  private readonly table = new KeyTable(this.space);
  /** The keys as they were in the first row of each group. */
  private readonly records = new ByteWriter();
  private readonly accumulators: Accumulator[];
  private readonly heldSlots: HeldSlots;

  constructor(private readonly grouping: Grouping) {
    this.heldSlots = new HeldSlots(grouping.keys, (batch) => this.lookUp(batch));
    this.accumulators = grouping.aggregates.map(
      ({ expr }) => definitionOf(expr.name).start?.(expr as never) as Accumulator,
    );
    if (grouping.keys.length === 0) this.slotsOf(Batch.of(1, [], []));
  }

  get bytes(): number {
    return this.accumulators.reduce((bytes, it) => bytes + it.bytes, this.table.bytes + this.records.length);
  }

  get isExact(): boolean {
    return this.accumulators.every(({ isExact }) => isExact);
  }

  private slotsOf(batch: Batch): Int32Array {
    const { keys } = this.grouping;
    if (keys.length === 0 && this.table.size > 0) return newInts(batch.length).fill(0);
    return this.heldSlots.of(batch) ?? this.lookUp(batch);
  }

  /** It opens the groups that are new. */
  private lookUp(batch: Batch): Int32Array {
    const { keys } = this.grouping;
    const columns = keys.map((field) => cast(batch.column(field.name), field));
    const { numbers, added } = this.table.add({ columns, rows: batch.length });
    if (added.length > 0) pack(Batch.of(batch.length, keys, columns).take(added), keys, this.records);
    for (const accumulator of this.accumulators) accumulator.grow(this.table.size);
    return numbers;
  }

  add(batch: Batch, warn: Scope['warn']): void {
    const slots = this.slotsOf(batch);
    for (const [i, { expr }] of this.grouping.aggregates.entries()) {
      this.accumulators[i].add(
        slots,
        expr.args.map((arg) => evaluate(arg, batch, warn)),
      );
    }
  }

  merge(subtotals: Batch): void {
    const slots = this.slotsOf(subtotals);
    for (const [i, { name }] of this.grouping.aggregates.entries())
      this.accumulators[i].merge(slots, subtotals.column(name));
  }

  private keyRows(): Batch {
    return unpack(this.records.written(), this.table.size, this.grouping.keys.map(settled));
  }

  private accumulatorOf(name: string): Accumulator | undefined {
    return this.accumulators[this.grouping.aggregates.findIndex((aggregate) => aggregate.name === name)];
  }

  /** This and `totals` end it. */
  subtotals(): Iterable<Batch> {
    const keys = this.keyRows();
    returnWorkspace(this.space);
    return inBatches(new Batch(keys.length, (name) => this.accumulatorOf(name)?.states() ?? keys.column(name)));
  }

  /** In the order of the keys. */
  totals(): Iterable<Batch> {
    const keys = this.keyRows();
    const load = (name: string, slots: Int32Array): Column =>
      this.accumulatorOf(name)?.results(slots) ?? keys.take(slots).column(name);
    const order = this.table.order();
    returnWorkspace(this.space);
    return inBatches(new Totals(order, load));
  }
}

/** Results are computed only for the groups that are left when they are asked for, so HAVING saves their cost. */
class Totals extends Batch {
  constructor(
    private readonly slots: Int32Array,
    private readonly loadSlots: (name: string, slots: Int32Array) => Column,
  ) {
    super(slots.length, (name) => loadSlots(name, slots));
  }

  override take(rows: Int32Array): Batch {
    // Rows that repeat, or are null, come of a join. They share the results of the rows that they are taken from.
    if (!rows.every((row, i) => row > (i > 0 ? rows[i - 1] : -1))) return super.take(rows);
    return new Totals(
      rows.map((row) => this.slots[row]),
      this.loadSlots,
    );
  }
}

/** The table that is passed on. It has all the rows of the tasks so far, so their order is kept. */
interface Relay {
  groups?: Groups;
  /** The position of the task that may take it next, or -1 once one has not. */
  next: number;
}

const relayOf = once((_: Grouping): Relay => ({ next: 0 }));

/** Only one such table is held at a time, so it may be this many times as large. */
const RELAY_SCALE = 4;

export async function* subtotalRows(
  input: Reader,
  grouping: Grouping,
  { warn, inline, position, split }: OperatorContext,
): AsyncGenerator<Batch> {
  await ready(...grouping.aggregates.map(({ expr }) => expr));
  const relay = relayOf(grouping);
  // The rows of a guessed split may have to be taken back.
  const hasTurn = inline && position === relay.next && !split.guessed && grouping.keys.length > 0;
  let groups = (hasTurn && relay.groups) || new Groups(grouping);
  // How many tasks run on this thread depends on timing, which must not show in a result.
  let relays = hasTurn && groups.isExact;
  if (relays) relay.groups = undefined;
  relay.next = -1;
  for await (const batch of input()) {
    groups.add(batch, warn);
    if (groups.bytes < grouping.mostBytes * (relays ? RELAY_SCALE : 1)) continue;
    yield* groups.subtotals();
    [groups, relays] = [new Groups(grouping), false];
  }
  if (relays) Object.assign(relay, { groups, next: position + 1 });
  else yield* groups.subtotals();
}

export async function* totalRows(input: Reader, grouping: Grouping): AsyncGenerator<Batch> {
  await ready(...grouping.aggregates.map(({ expr }) => expr));
  const groups = new Groups(grouping);
  for await (const batch of input()) groups.merge(batch);
  yield* groups.totals();
}

export async function groupPipeline(
  run: Run,
  { input, keys: names, aggregates }: Group,
  compile: Compile,
): Promise<Pipeline> {
  const given = fieldsOf(input);
  const keys = names.map((name) => findField(given, name));
  const grouping = { keys, aggregates, mostBytes: run.partBytes };
  const relay = relayOf(grouping);
  async function* subtotals(): AsyncGenerator<Pipeline> {
    for await (const pipeline of compile(input)) {
      yield withStep(pipeline, step(import.meta.url, subtotalRows, grouping), 'counting');
      relay.next = relay.next === pipeline.splits.length ? 0 : -1;
    }
  }
  const fields = [...keys.map(settled), ...aggregates.map(({ name }) => ({ ...BINARY, name }))];
  const order = names.map((name) => ({ name }));
  let rows = await collect(run, subtotals(), fields, order);
  const { groups } = relay;
  if (groups && rows.held) {
    for (const batch of inBatches(rows.held)) groups.merge(batch);
    return fromMemory(groups.totals());
  }
  if (groups) {
    const first = await collect(run, [fromMemory(groups.subtotals())], fields, order, 0);
    rows = { fields, parts: [...first.parts, ...rows.parts], sample: [...first.sample, ...rows.sample] };
  }
  const pipeline = rows.held
    ? fromCollected(run, rows)
    : fromParts(run, 'grouping', await distribute(run, rows, order), fields);
  return withStep(pipeline, step(import.meta.url, totalRows, grouping));
}
