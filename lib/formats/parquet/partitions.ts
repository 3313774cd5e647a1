// Hive and Spark keep the columns that they partition by in the names of folders: year=2024/country=PL/part-0.parquet.
import { host } from '#host';
import { ByteWriter, utf8 } from '../../base/bytes.js';
import { parseCell } from '../../table/cast.js';
import { type Kind, TEXT } from '../../table/schema.js';

const NULL_VALUE = '__HIVE_DEFAULT_PARTITION__';

export function partitionsOf(path: string): Map<string, string | null> {
  const values = new Map<string, string | null>();
  for (const folder of path.split(/[/\\]/).slice(0, -1)) {
    const [, key, value] = /^([^=]+)=(.*)$/.exec(folder) ?? [];
    if (key) values.set(host.percentDecoded(key), value === NULL_VALUE ? null : host.percentDecoded(value));
  }
  return values;
}

/** These are padded with zeros so that folders sort, whereas the zeros of a code such as `zip=00742` are part of it. */
const CALENDAR_UNIT = /(^|_)(month|week|day|hour|minute)$/i;

/** A column of folders is a number if all its values are, and lose nothing by it. */
export function kindOfPartition(key: string, values: readonly (string | null)[]): Kind {
  const padded = CALENDAR_UNIT.test(key);
  const texts = [...new Set(values)].flatMap((value) => value ?? []);
  if (texts.length === 0 || !texts.every((text) => /^-?\d+(\.\d+)?$/.test(text))) return TEXT;
  const out = new ByteWriter();
  for (const type of ['integer', 'double'] as const) {
    const kind = { type, lossless: !(padded && type === 'integer') };
    if (texts.every((text) => parseCell(utf8(text), 0, text.length, out, kind))) return { type };
  }
  return TEXT;
}
