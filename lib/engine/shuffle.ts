// Groups rows by an integer key, through disk. With many keys, runs of one key would be tiny and countless, so tasks
// group by bucket, a range of keys, and a second stage regroups each bucket by key.
import { MB } from '../base/limits.js';
import { giveBack } from '../base/memory.js';
import { code } from '../base/modules.js';
import { type Group, groupsOf, piecesOf, readGroup, sum } from '../spill/groups.js';
import { type Spill, SpillWriter } from '../spill/spill-writer.js';
import { mapAtOnce } from '../storage/at-once.js';
import { storageOf } from '../storage/files.js';
import type { Scratch } from '../storage/scratch.js';
import type { Batch } from '../table/batch.js';
import { numberAt, numberColumn } from '../table/column.js';
import type { Field } from '../table/schema.js';
import type { Run } from './run.js';

/** Plain JSON. */
export interface Shuffle {
  scratch: Scratch;
  fields: Field[];
  /** Keys run from 0 up to this. */
  keys: number;
}

const FAN_OUT = 1024;
/** A batch passes through the thread's workspace twice over, and that never shrinks. */
const REGROUP_BYTES = MB;
/** No attribute can have this name, since an empty one is replaced. */
const KEY: Field = { name: '', type: 'integer' };

const keysPerBucket = ({ keys }: Shuffle): number => Math.ceil(keys / FAN_OUT);

/** Whether tasks group by the keys themselves. */
export const isDirect = (shuffle: Shuffle): boolean => keysPerBucket(shuffle) === 1;

/** The tasks' side. */
export class ShuffleWriter {
  private readonly writer: SpillWriter;
  private readonly width: number;

  constructor(shuffle: Shuffle) {
    const { scratch, fields, keys } = shuffle;
    this.width = keysPerBucket(shuffle);
    this.writer = new SpillWriter(scratch, this.width > 1 ? [...fields, KEY] : fields, Math.ceil(keys / this.width));
  }

  add(batch: Batch, keys: Int32Array): Promise<void> {
    const { width, writer } = this;
    if (width === 1) return writer.add(batch, keys);
    return writer.add(
      batch.with(KEY.name, () => numberColumn('integer', keys)),
      keys.map((key) => key / width),
    );
  }

  finish(): Promise<Spill[]> {
    return this.writer.finish();
  }
}

interface Bucket {
  shuffle: Shuffle;
  group: Group;
}

export async function* regroup({ shuffle, group }: Bucket): AsyncGenerator<Spill[]> {
  const width = keysPerBucket(shuffle);
  const writer = new SpillWriter(shuffle.scratch, shuffle.fields, width);
  for (const piece of piecesOf(group, REGROUP_BYTES)) {
    const batch = await readGroup(piece, [...shuffle.fields, KEY]);
    const column = batch.column(KEY.name);
    await writer.add(
      batch,
      column.starts.map((_, row) => numberAt(column, row) % width),
    );
    giveBack(batch.records);
  }
  yield await writer.finish();
}

export async function removeSpills(spills: readonly { file: string }[]): Promise<void> {
  await mapAtOnce(spills, ({ file }) => storageOf(file).remove(file));
}

/** The driver's side: from what the tasks wrote, the groups in the order of their keys. */
export async function gather(run: Run, shuffle: Shuffle, spills: readonly Spill[]): Promise<Group[]> {
  const width = keysPerBucket(shuffle);
  const buckets = groupsOf(spills);
  if (width === 1) return buckets;
  const groups: Group[][] = [];
  for await (const regrouped of run.outputs({
    name: 'grouping',
    code: code(import.meta.url, regroup),
    inputs: buckets.map((group) => ({ shuffle, group })),
    weigh: ({ group }) => sum(group.sizes),
  })) {
    const firstKey = buckets[groups.length].key * width;
    groups.push(groupsOf(regrouped).map((group) => ({ ...group, key: firstKey + group.key })));
  }
  await removeSpills(spills);
  return groups.flat();
}
