// LIKE as a bit-parallel automaton over UTF-8 (shift-and). Bit i says that the pattern's first i steps match the bytes
// so far. Each byte is read once, so no pattern can make it backtrack.
import { type Bytes, utf8 } from '../base/bytes.js';

const [PERCENT, UNDERSCORE] = [-1, -2];

export type Matcher = (bytes: Bytes, start: number, end: number) => boolean;

/** The character after an `escaper` stands for itself. */
export function likeMatcher(pattern: string, escaper?: string): Matcher {
  const symbols: number[] = [];
  let escaped = false;
  for (const character of pattern) {
    const wildcard = escaped ? 0 : character === '%' ? PERCENT : character === '_' ? UNDERSCORE : 0;
    escaped = !escaped && character === escaper;
    if (escaped || (wildcard === PERCENT && symbols.at(-1) === PERCENT)) continue;
    symbols.push(...(wildcard ? [wildcard] : utf8(character)));
  }
  const words = (symbols.length >> 5) + 1;
  // For each byte, the states that it leads into, and those that it leaves as they are.
  const enters = new Int32Array(256 * words);
  const stays = new Int32Array(256 * words);
  let last = 0;
  const allow = (table: Int32Array, from: number, to: number): void => {
    for (let byte = from; byte <= to; byte++) table[byte * words + (last >> 5)] |= 1 << last;
  };
  for (const symbol of symbols) {
    if (symbol !== PERCENT) last++;
    if (symbol === PERCENT) allow(stays, 0, 0xff);
    else if (symbol !== UNDERSCORE) allow(enters, symbol, symbol);
    else {
      // One code point: a leading byte, then its continuation bytes.
      allow(enters, 0, 0x7f);
      allow(enters, 0xc0, 0xff);
      allow(stays, 0x80, 0xbf);
    }
  }
  const states = new Int32Array(words);
  return (bytes, start, end) => {
    for (let word = 0; word < words; word++) states[word] = +(word === 0);
    for (let at = start; at < end; at++) {
      const base = bytes[at] * words;
      let alive = 0;
      for (let word = 0, carry = 0; word < words; word++) {
        const before = states[word];
        states[word] = (((before << 1) | carry) & enters[base + word]) | (before & stays[base + word]);
        alive |= states[word];
        carry = before >>> 31;
      }
      if (alive === 0) return false;
    }
    return (states[last >> 5] & (1 << last)) !== 0;
  };
}
