// Warns of rows that can be read but are unlikely to be meant: a row of totals, and latitudes that cannot be.
import { quoted } from '../../base/errors.js';
import { KB } from '../../base/limits.js';
import { readChunks, readRange } from '../../storage/files.js';
import type { InputFile, PlanContext } from '../input-format.js';
import type { Detection } from './detect.js';
import type { Dialect } from './dialect.js';
import { Head } from './head.js';

const TOTAL = /^((grand |sub)?totals?|totale|totaal|sum|summe|suma|gesamt|razem|итого|合計|合计|总计):?$/i;

const sizeOf = (cell: string | undefined): number => Math.abs(Number(cell?.replace(',', '.'))) || 0;
const isTotal = (cells: readonly string[]): boolean => TOTAL.test(cells.find(Boolean) ?? '');

/** Warns if the coordinates look swapped. Otherwise, returns whether y is a latitude in degrees. */
export function checkAxes({ names, geometry, data }: Detection, label: string, context: PlanContext): boolean {
  const [lon, lat] = geometry.map((position) => names[position]);
  if (geometry.length !== 2 || !/^l(on|ng)/i.test(lon) || !/^lat/i.test(lat)) return false;
  const rows = data.filter(({ cells }) => !isTotal(cells));
  const [lons, lats] = geometry.map((position) => rows.map(({ cells }) => sizeOf(cells[position])));
  const furthest = Math.max(...lats);
  if (Math.max(...lons) > 90 || furthest <= 90 || furthest > 180) {
    return lats.filter((size) => size > 90).length * 2 < lats.length;
  }
  const finding = `${quoted(lat)} goes beyond 90 and ${quoted(lon)} does not, so they look swapped`;
  context.warn(`In ${label}, ${finding}. If they are, give --xy ${lat},${lon}.`);
  return false;
}

/** The line that a byte is on. It costs a pass over the file, which only a file that gets a warning pays. */
async function lineAt({ path }: InputFile, position: number, newline: number): Promise<number> {
  let line = 1;
  let left = position;
  for await (const chunk of readChunks(path)) {
    for (let at = chunk.indexOf(newline); at >= 0 && at < left; at = chunk.indexOf(newline, at + 1)) line++;
    left -= chunk.length;
    if (left <= 0) break;
  }
  return line;
}

/** Warns, and returns true, if the file's last row looks like the totals of those above it. */
export async function checkLastRow(
  file: InputFile,
  head: Head,
  dialect: Dialect,
  context: PlanContext,
): Promise<boolean> {
  const from = Math.max(0, file.size - 4 * KB);
  const bytes = head.whole ? head.bytes.subarray(from) : await readRange(file.path, from, file.size);
  let end = bytes.length;
  while (end > 0 && (bytes[end - 1] <= 0x20 || bytes[end - 1] === dialect.delimiter)) end--;
  const start = bytes.subarray(0, end).lastIndexOf(dialect.newline) + 1;
  const [last] = start > 0 ? new Head(bytes.subarray(start), true).rows(dialect) : [];
  if (last === undefined || last.cells.length < dialect.width) return false;
  const latitude = dialect.latitudes ? last.cells[dialect.geometry[1]] : undefined;
  // Total is also the name of many petrol stations.
  const labelled =
    isTotal(last.cells) && !head.rows(dialect).some((row) => row.end <= from + start && isTotal(row.cells));
  if (!labelled && sizeOf(latitude) <= 90) return false;
  const sign =
    sizeOf(latitude) > 90 ? `has the latitude ${latitude}` : `begins with ${quoted(last.cells.find(Boolean) ?? '')}`;
  const place = `${file.label}, line ${await lineAt(file, from + start, dialect.newline)}`;
  context.warn(`${place}: the last row ${sign}, so it may hold totals. It is read as data; if it is not, remove it.`);
  return true;
}
