// Bytes to text. TextDecoder has the encodings of the web, and the host the other code pages.
import { host } from '#host';
import { asBuffer } from '../base/bytes.js';
import { GeoshardError, quoted } from '../base/errors.js';

/** As a TextDecoder that throws on bytes that are not text. */
export interface Decoder {
  readonly encoding: string;
  decode(bytes?: Uint8Array, options?: { stream: boolean }): string;
}

function codePageDecoder(encoding: string): Decoder {
  const decoder = host.codePage(encoding);
  if (!decoder) {
    throw new GeoshardError(
      'usage',
      `${quoted(encoding)} is not an encoding. --encoding takes names like windows-1252.`,
    );
  }
  return {
    encoding,
    decode(bytes = new Uint8Array(0), options = { stream: false }) {
      const text = decoder.write(asBuffer(bytes)) + ((!options.stream && decoder.end()) || '');
      if (text.includes('\ufffd')) throw new TypeError(`The bytes are not ${encoding} text.`);
      return text;
    },
  };
}

export function decoderFor(encoding: string): Decoder {
  let decoder: Decoder;
  try {
    decoder = new TextDecoder(encoding, { fatal: true });
  } catch {
    return codePageDecoder(encoding.toLowerCase());
  }
  // Node's EUC-KR lacks the 8,822 syllables that Windows added to it, and garbles them.
  return decoder.encoding === 'euc-kr' ? codePageDecoder('cp949') : decoder;
}
