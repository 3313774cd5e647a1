// The text of a .dbf. A .cpg names its encoding, as a name or as the number of a Windows code page. Failing
// that, the language byte in the header of the .dbf stands for a code page.
import { type Bytes, isUtf8 } from '../../base/bytes.js';
import { quoted } from '../../base/errors.js';
import { type Decoder, decoderFor } from '../decoder.js';
import type { PlanContext } from '../input-format.js';
import { type Layer, readNote } from './layers.js';

export interface Encoding {
  name: string;
  /** The user, a .cpg or the language byte named it. */
  stated: boolean;
  /** Writers mark a file as Western European by default, even when they fill it with UTF-8. */
  mayBeUtf8?: boolean;
}

/** The code pages that are not called cpN. */
const CODE_PAGES: Record<string, string | undefined> = {
  866: 'ibm866',
  874: 'windows-874',
  932: 'shift_jis',
  936: 'gbk',
  950: 'big5',
  10000: 'macintosh',
  10006: 'macgreek',
  10007: 'x-mac-cyrillic',
  10029: 'maccenteuro',
  20866: 'koi8-r',
  54936: 'gb18030',
  65001: 'utf-8',
};

/** The language bytes that stand for each code page, as dBASE, FoxPro and Esri number them. */
const LANGUAGES: Record<string, number[]> = {
  437: [1, 9, 11, 13, 15, 17, 21, 24, 25, 27],
  737: [106, 134],
  850: [2, 10, 14, 16, 18, 20, 22, 26, 29, 37, 55],
  852: [31, 34, 35, 64, 100, 135],
  857: [107, 136],
  860: [36],
  861: [103],
  863: [28, 108],
  865: [8, 23, 102],
  866: [38, 101],
  874: [80, 124],
  932: [19, 123],
  936: [77, 122],
  949: [78, 121],
  950: [79, 120],
  1250: [200],
  1251: [201],
  1252: [3, 87, 88, 89],
  1253: [203],
  1254: [202],
  1255: [125],
  1256: [126],
  1257: [204],
  10000: [4],
  10006: [152],
  10007: [150],
  10029: [151],
};

function labelOf(spelling: string): string {
  const part = /^(?:ISO)?[ _-]?8859[ _-]?(\d+)$/i.exec(spelling)?.[1];
  const page = /^(?:ANSI|OEM|CP|Windows)?[ _-]?(\d+)$/i.exec(spelling)?.[1];
  if (part) return `iso-8859-${part}`;
  return page ? (CODE_PAGES[page] ?? `cp${page}`) : spelling.replace(/[ _]/, '-').replace(/^shift-/i, 'shift_');
}

/** The option comes first, because a .cpg may be wrong. */
export async function encodingOf(
  { cpg, refused }: Layer,
  language: number,
  { options, warn }: PlanContext,
): Promise<Encoding> {
  if (options.encoding !== undefined) return { name: decoderFor(options.encoding).encoding, stated: true };
  const page = Object.keys(LANGUAGES).find((it) => LANGUAGES[it].includes(language));
  const name = page ? decoderFor(labelOf(page)).encoding : 'utf-8';
  const remedy = `so ${name} is used. --encoding names another.`;
  const spelling = await readNote(cpg);
  try {
    if (spelling) return { name: decoderFor(labelOf(spelling)).encoding, stated: true };
  } catch {
    warn(`${cpg?.label} names the unknown encoding ${quoted(spelling)}, ${remedy}`);
  }
  // Text that is wrongly taken for UTF-8 is an error, but in a code page any bytes pass for letters.
  if (page && refused?.cpg) warn(`${refused.cpg}, ${remedy}`);
  return { name, stated: page !== undefined, mayBeUtf8: page === '1252' };
}

export function notDecoded(what: string, { name }: Encoding): string {
  return `${what} is not ${name} text. Name the encoding with --encoding, such as --encoding windows-1252`;
}

export class CellDecoder {
  /** Some text ended in the middle of a character. */
  cut = false;
  private decoder: Decoder;

  constructor(private readonly encoding: Encoding) {
    this.decoder = decoderFor(encoding.name);
  }

  /**
   * Undefined if the bytes are not text. Writers cut long text at a byte, so a `full` cell may end in part of a
   * character. That is dropped, unless the encoding is only assumed: then it is likelier to be a letter of another.
   */
  decode(bytes: Bytes, full: boolean): string | undefined {
    if (this.encoding.mayBeUtf8) {
      if (isUtf8(bytes)) return bytes.toString();
      // UTF-8 that was cut shows itself by a whole character beyond ASCII before the cut.
      const whole = full && /^([^\ufffd]*[^\0-\x7f\ufffd][^\ufffd]*)\ufffd$/.exec(bytes.toString())?.[1];
      if (whole) {
        this.cut = true;
        return whole;
      }
    }
    let text: string | undefined;
    try {
      // As a stream, which also avoids a shortcut in Node 20 that takes windows-1252 for Latin-1 and loses the euro.
      text = this.decoder.decode(bytes, { stream: true });
      return text + this.decoder.decode();
    } catch {
      this.decoder = decoderFor(this.encoding.name);
      if (text === undefined || !full || !this.encoding.stated) return undefined;
      this.cut = true;
      return text;
    }
  }
}
