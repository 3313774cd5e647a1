// Values that a binary format stores as text: strings, JSON, dates and times. Whoever wrote them may have checked nothing.
import { ByteWriter, isUtf8, utf8 } from '../base/bytes.js';
import { quoted } from '../base/errors.js';
import { cast, type Misfit } from '../table/cast.js';
import { CODECS } from '../table/codecs.js';
import { type Column, ColumnBuilder, NULL } from '../table/column.js';
import { type Field, type Kind, TEXT, timestampKind } from '../table/schema.js';
import { parseInstant } from '../table/time.js';
import type { ReadContext } from './input-format.js';

export interface Listener {
  misfit: Misfit;
  /** Hears what is odd about a column. */
  warn(name: string, oddity: string): void;
}

/** Keeps in `faults` the first thing that is wrong with each row. */
export function listenerOf(label: string, faults: Map<number, string>, context: Pick<ReadContext, 'warn'>): Listener {
  return {
    misfit: (row, reason) => faults.set(row, faults.get(row) ?? reason),
    warn: (name, oddity) => context.warn(`In ${label}, column ${quoted(name)} ${oddity}.`),
  };
}

export function rebuilt({ sizes }: Column, kind: Kind, write: (row: number, out: ByteWriter) => void): Column {
  const builder = new ColumnBuilder(kind, sizes.length);
  for (let row = 0; row < sizes.length; row++) {
    if (sizes[row] === NULL) builder.endNull();
    else {
      write(row, builder.out);
      builder.end();
    }
  }
  return builder.finish();
}

const joined = new ByteWriter();

/** One check of all the cells together costs far less than one of each. */
function asText(cells: Column, name: string, listener: Listener): Column {
  const { view, starts, sizes } = cells;
  joined.length = 0;
  for (let row = 0; row < sizes.length; row++) {
    if (sizes[row] > 0) joined.copy(view, starts[row], sizes[row]);
    joined.u8(0);
  }
  if (isUtf8(joined.written())) return cells;
  listener.warn(name, 'has bytes that are not UTF-8, which are read as U+FFFD');
  return rebuilt(cells, cells.kind, (row, out) => out.utf8(cells.get(row) as string));
}

function asJson(cells: Column, name: string, kind: Kind, listener: Listener): Column {
  const { bytes, starts, sizes } = cells;
  return rebuilt(cells, kind, (row, out) => {
    if (CODECS.json.parse(bytes, starts[row], starts[row] + sizes[row], out, kind)) return;
    listener.warn(name, 'has values that are not JSON, which are read as strings');
    out.utf8(JSON.stringify(cells.get(row)));
  });
}

const [PLUS, MINUS, UPPER_A] = utf8('+-A');
/** An ISO 8601 time has its zone no earlier than this. */
const ZONE_AT = 'yyyy-mm-ddThh:mm'.length;

/** How many of the dates and times name their zone, and how many do not. */
function countZones({ bytes, starts, sizes }: Column): [zoned: number, local: number] {
  const counts: [number, number] = [0, 0];
  for (let row = 0; row < sizes.length; row++) {
    const end = starts[row] + sizes[row];
    let at = starts[row] + ZONE_AT;
    while (at < end && bytes[at] !== PLUS && bytes[at] !== MINUS && bytes[at] < UPPER_A) at++;
    if (sizes[row] > 0) counts[at < end ? 0 : 1]++;
  }
  return counts;
}

/** The type of a column of times, from its first values. */
export function kindOfTimes(cells: Column | undefined): Kind {
  if (!cells) return timestampKind(false, false);
  const texts = Array.from(cells.sizes, (_, row) => cells.get(row) as string | null).filter(Boolean) as string[];
  if (texts.some((text) => parseInstant(text) === undefined)) return TEXT;
  const [zoned, local] = countZones(cells);
  const fine = texts.some((text) => /[.,]\d{6}0*[1-9]/.test(text));
  return timestampKind(fine, zoned === 0 && local > 0);
}

/** The values that the cells spell. `kind` is what the file says they are, and `field` what they are read as. */
export function columnOfText(cells: Column, kind: Kind, field: Field, listener: Listener): Column {
  if (kind.type === 'text') return asText(cells, field.name, listener);
  if (kind.type === 'json') return asJson(cells, field.name, kind, listener);
  if (field.type === 'timestamp' && countZones(cells)[field.local ? 0 : 1] > 0) {
    listener.warn(field.name, 'may mix times with and without a zone; those without are taken as UTC');
  }
  return cast(cells, field, listener.misfit);
}
