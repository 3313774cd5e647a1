import { checkWhole, GeoshardError, oneOf, quoted } from '../../base/errors.js';
import { formatBytes, KB, LIMITS, MB } from '../../base/limits.js';
import type { PageForm } from '../../dataset/compression.js';
import type { Partitioning } from '../../dataset/manifest.js';
import type { Partitioner } from '../../partition/partitioner.js';
import { PERIODS, type Timing } from '../../partition/periods.js';
import { type Field, findField } from '../../table/schema.js';

export interface BlockOptions {
  /** `str` (the default), `hilbert`, `grid`, `str+`, `quadtree`, `kd`, the name of a plugin's, or your own. */
  partitioner?: string | Partitioner;
  /** What a block's rows should come to before compression: bytes, or text such as `16MB`, the default. */
  blockSize?: number | string;
  /** The most rows in a block. */
  blockRows?: number;
}

/** All that a dataset keeps of how it was indexed. */
export interface LayoutOptions extends BlockOptions {
  /** A column of dates or times. Each block then holds one period of it. */
  time?: string;
  /** Default: `month`. */
  period?: Timing['period'];
  /** Default: `snappy`. `zstd` makes smaller blocks, more slowly. */
  compression?: 'snappy' | 'zstd';
  /** Write PLAIN values with Snappy, for old Parquet readers that know no delta encodings. */
  plain?: boolean;
}

export const LAYOUT_OPTIONS: readonly (keyof LayoutOptions)[] = [
  'partitioner',
  'blockSize',
  'blockRows',
  'time',
  'period',
  'compression',
  'plain',
];

export function pageFormOf({ compression, plain }: LayoutOptions, fallback: PageForm): PageForm {
  const codec = compression === undefined ? undefined : oneOf('compression', compression, ['snappy', 'zstd']);
  if (plain && codec === 'zstd') throw new GeoshardError('usage', '--plain is always compressed with snappy.');
  return plain ? 'plain' : (codec ?? (plain === false && fallback === 'plain' ? 'snappy' : fallback));
}

export function timingOf({ time, period }: LayoutOptions, fields: Field[], own?: Timing): Timing | undefined {
  const name = time ?? own?.column;
  if (name === undefined && period !== undefined) throw new GeoshardError('usage', '--period needs --time.');
  if (name === undefined) return undefined;
  const { name: column, type } = findField(fields, name);
  if (type === 'date' || type === 'timestamp')
    return { column, period: oneOf('period', period ?? own?.period ?? 'month', PERIODS) };
  const remedy = type === 'text' ? ' To read it as times, index the rows anew with --time.' : '';
  throw new GeoshardError('usage', `--time needs dates or timestamps, and ${quoted(column)} is ${type}.${remedy}`);
}

const DEFAULT_BLOCK_BYTES = 16 * MB;

function parseSize(size: number | string): number {
  const match = /^(\d+(?:\.\d+)?) ?(?:([kmg])i?)?b?$/i.exec(String(size));
  const bytes = match ? Math.round(Number(match[1]) * KB ** ' kmg'.indexOf(match[2]?.toLowerCase() ?? ' ')) : 0;
  if (bytes >= 1 && bytes <= LIMITS.blockBytes) return bytes;
  const range = `such as 16MB or 512KB, up to ${formatBytes(LIMITS.blockBytes)}`;
  throw new GeoshardError('usage', `The block size must be a size ${range}, not ${quoted(String(size))}.`);
}

export function blockLimits({ blockSize, blockRows }: BlockOptions): Pick<Partitioning, 'blockBytes' | 'blockRows'> {
  checkWhole('The rows in a block', blockRows, 1);
  return { blockBytes: parseSize(blockSize ?? DEFAULT_BLOCK_BYTES), blockRows: blockRows ?? null };
}
