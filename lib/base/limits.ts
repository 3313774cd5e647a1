export const KB = 1024;
export const MB = 1024 * KB;

/** The largest side, on disk, that a join by place holds in memory unasked. */
export const BROADCAST_BYTES = 192 * MB;

/** Input past one of these is refused. docs/limits.md lists them for users. */
export const LIMITS = {
  /** One row of a text file, or one feature of any file. */
  rowBytes: 128 * MB,
  /** Collections within collections, and the nesting of JSON values, of XML and of filters. */
  nesting: 64,
  queryBytes: MB,
  /** Expressions, joins and subqueries within each other. A chain such as `a + b + c` nests at each step. */
  queryDepth: 256,
  /** The tables of one query, where a WITH query counts as often as it is used. */
  queryTables: 512,
  columns: 4096,
  /** One Parquet page, decompressed. */
  pageBytes: 512 * MB,
  /** A manifest, a statistics file, or the header or footer of a file. */
  metadataBytes: 256 * MB,
  /** A member of a zip, unpacked. */
  memberBytes: 8192 * MB,
  blockBytes: 512 * MB,
  /** The packed rows that one thread holds at once, such as the broadcast side of a join. */
  residentBytes: 2047 * MB,
} as const;

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / KB ** power).toFixed(1))} ${['bytes', 'KB', 'MB', 'GB', 'TB'][power]}`;
}
