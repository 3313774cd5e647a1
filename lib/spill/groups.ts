import type { Bytes } from '../base/bytes.js';
import { GeoshardError } from '../base/errors.js';
import { borrow } from '../base/memory.js';
import { mapAtOnce } from '../storage/at-once.js';
import { readInto } from '../storage/files.js';
import { shown } from '../storage/paths.js';
import { type PackedBatch, unpack } from '../table/records.js';
import type { Field } from '../table/schema.js';
import type { Spill } from './spill-writer.js';

/** The records of one key, as runs in spill files. The arrays are parallel, because there may be millions of runs. */
export interface Group {
  key: number;
  files: string[];
  starts: number[];
  sizes: number[];
  rows: number[];
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The keys that have rows, in order. Within a key, rows keep the order of the spills. */
export function groupsOf(spills: readonly Spill[]): Group[] {
  const groups: Group[] = [];
  for (const { file, bytes, rows } of spills) {
    for (let key = 0, start = 0; key < rows.length; start += bytes[key++]) {
      if (rows[key] === 0) continue;
      groups[key] ??= { key, files: [], starts: [], sizes: [], rows: [] };
      groups[key].files.push(file);
      groups[key].starts.push(start);
      groups[key].sizes.push(bytes[key]);
      groups[key].rows.push(rows[key]);
    }
  }
  return groups.filter(Boolean);
}

/** Cuts a group, between runs, into about equal ones of about `limit` bytes at most. */
export function piecesOf(group: Group, limit: number): Group[] {
  const total = sum(group.sizes);
  const share = total / Math.ceil(total / limit);
  const pieces: Group[] = [];
  for (let from = 0, to = 1, before = 0; to <= group.sizes.length; to++) {
    before += group.sizes[to - 1];
    if (to < group.sizes.length && before + group.sizes[to] / 2 <= share * (pieces.length + 1)) continue;
    const part = <T>(items: T[]): T[] => items.slice(from, to);
    const { key, files, starts, sizes, rows } = group;
    pieces.push({ key, files: part(files), starts: part(starts), sizes: part(sizes), rows: part(rows) });
    from = to;
  }
  return pieces;
}

/** The rows lie in borrowed memory, which the caller may give back. */
export async function readGroup(group: Group, fields: readonly Field[]): Promise<PackedBatch> {
  const records = borrow(sum(group.sizes)).subarray(0, sum(group.sizes));
  await readRecords(group, records);
  return unpack(records, sum(group.rows), fields);
}

/** Fills memory of the group's size with its records. */
export async function readRecords({ files, starts, sizes }: Group, records: Bytes): Promise<void> {
  let end = 0;
  const runs = sizes.map((size, run) => {
    end += size;
    return { run, at: end - size };
  });
  await mapAtOnce(runs, async ({ run, at }) => {
    if (!(await readInto(files[run], starts[run], records.subarray(at, at + sizes[run]))))
      throw new GeoshardError('io', `The temporary file ${shown(files[run])} is cut short.`);
  });
}
