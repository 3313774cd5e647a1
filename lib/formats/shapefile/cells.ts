// The cells of a .dbf. All are text, padded with spaces or ended by a zero byte, and a blank one is null.
//
//   N, F  a decimal number, or asterisks for null
//   D     YYYYMMDD, or zeros for null
//   L     T or Y, F or N in either case, or ? for null
import { type Bytes, type ByteWriter, utf8, viewOf } from '../../base/bytes.js';
import { quoted } from '../../base/errors.js';
import { parseInt64, parseNumber } from '../../base/numbers.js';
import type { Misfit } from '../../table/cast.js';
import { CODECS } from '../../table/codecs.js';
import { type Column, ColumnBuilder } from '../../table/column.js';
import type { Dbf, DbfColumn, DbfType } from './dbf.js';
import { CellDecoder, notDecoded } from './encoding.js';

const [SPACE, ASTERISK] = utf8(' *');

/** Appends the value of a cell that is not blank. Gives null for a null, and false if it is not of the type. */
type CellParser = (bytes: Bytes, start: number, end: number, out: ByteWriter) => boolean | null;

/** As C's printf spells them, and Microsoft's. */
const NOT_A_NUMBER = /^[+-]?(nan|1\.#(QNAN|IND)0*)$/i;
const INFINITE = /^[+-]?(inf|infinity|1\.#INF0*)$/i;

/** Also takes the decimal comma of a writer that obeyed its locale. */
function oddNumber(text: string): number | undefined {
  if (NOT_A_NUMBER.test(text)) return Number.NaN;
  if (INFINITE.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return /^[+-]?\d*,\d+(e[+-]?\d+)?$/i.test(text) ? Number(text.replace(',', '.')) : undefined;
}

const PARSERS: Record<Exclude<DbfType, 'text'>, CellParser> = {
  integer(bytes, start, end, out) {
    if (bytes[start] === ASTERISK) return null;
    if (parseInt64(bytes, start, end, out)) return true;
    const value = parseNumber(bytes, start, end);
    out.safeInteger(value);
    return Number.isSafeInteger(value);
  },
  double(bytes, start, end, out) {
    if (bytes[start] === ASTERISK) return null;
    const plain = parseNumber(bytes, start, end);
    const value = Number.isNaN(plain) ? oddNumber(bytes.toString('latin1', start, end)) : plain;
    if (value !== undefined) out.f64(value);
    return value !== undefined;
  },
  date(bytes, start, end, out) {
    const text = bytes.toString('latin1', start, end);
    if (/^(0+|\*+)$/.test(text)) return null;
    const iso = utf8(text.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3'));
    return CODECS.date.parse(iso, 0, iso.length, out, { type: 'date' });
  },
  boolean(bytes, start, _end, out) {
    const letter = String.fromCharCode(bytes[start]);
    if ('?*'.includes(letter)) return null;
    out.u8('TtYy1'.includes(letter) ? 1 : 0);
    return 'TtYy1FfNn0'.includes(letter);
  },
};

/** Some records of a .dbf, one after another. */
export class Records {
  readonly decoder: CellDecoder;
  private readonly view: DataView;

  constructor(
    readonly dbf: Dbf,
    readonly bytes: Bytes,
  ) {
    this.decoder = new CellDecoder(dbf.encoding);
    this.view = viewOf(bytes);
  }

  /** The cells of the given records. `misfit` hears of a cell by its place among them. */
  column(column: DbfColumn, records: Int32Array, misfit: Misfit): Column {
    const { bytes } = this;
    const { type, offset, width } = column;
    const builder = new ColumnBuilder({ type }, records.length);
    const parse = type === 'text' ? this.textParser(width) : PARSERS[type];
    for (let row = 0; row < records.length; row++) {
      let start = records[row] * this.dbf.recordBytes + offset;
      const limit = start + width;
      while (start < limit && bytes[start] === SPACE) start++;
      let end = start;
      for (let at = start; at < limit && bytes[at] !== 0; at++) if (bytes[at] !== SPACE) end = at + 1;
      const parsed = start < end ? parse(bytes, start, end, builder.out) : null;
      if (parsed) builder.end();
      else builder.endNull();
      if (parsed === false) misfit(row, this.describeMisfit(column, bytes.toString('latin1', start, end)));
    }
    return builder.finish();
  }

  /** A record as a rejects file shows it. */
  text(record: number): string {
    const { recordBytes } = this.dbf;
    const bytes = this.bytes.subarray(record * recordBytes + 1, (record + 1) * recordBytes);
    return (this.decoder.decode(bytes, false) ?? bytes.toString()).replace(/[ \0]+/g, ' ').trim();
  }

  private textParser(width: number): CellParser {
    return (bytes, start, end, out) => {
      let ascii = start;
      while (ascii < end && bytes[ascii] < 0x80) ascii++;
      if (ascii === end) {
        out.copy(this.view, start, end - start);
        return true;
      }
      const text = this.decoder.decode(bytes.subarray(start, end), end - start === width);
      if (text !== undefined) out.utf8(text);
      return text !== undefined;
    };
  }

  private describeMisfit({ name, type }: DbfColumn, cell: string): string {
    if (type === 'text') return notDecoded(`column ${quoted(name)}`, this.dbf.encoding);
    const remedy = `--types ${name}:text${type === 'integer' ? ` or ${name}:double` : ''} reads it`;
    return `${quoted(cell)} does not fit column ${quoted(name)}, whose type is ${type} (${remedy})`;
  }
}
