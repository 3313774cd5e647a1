// Pixels, and just enough lettering for a legend.

import { host } from '#host';
import { type Bytes, zeroBytes } from '../../base/bytes.js';

export type Colour = readonly [red: number, green: number, blue: number];

/** Each word of the text, under its first letter. */
function byLetter(text: string): Map<string, string> {
  return new Map(text.split(/\s+/).map((word) => [word[0], word.slice(1)]));
}

/** Rows of five dots from the top, each a digit in base 32. The seventh stands on the line. */
const GLYPHS =
  byLetter(`!4444404 "aa #aavavaa $4fke5u4 %op248j3 &cik8lid '44 (2488842 )8422248 *04lel4 +044v440 ,0000c48 -000e000
  .00000cc /11248gg 0ehjlphe 14c4444e 2eh1248v 3u11e11u 426aiv22 5vgu11he 668guhhe 7v124888 8ehhehhe 9ehhf12c
  :0cc0cc ;0cc0c48 <248g842 =00v0v >8421248 ?eh12404 @ehnlnge Aehhvhhh Buhhuhhu Cehggghe Duhhhhhu Evgguggv Fvgguggg
  Gehgnhhf Hhhhvhhh Ie44444e J72222ic Khikokih Lggggggv Mhrllhhh Nhhpljhh Oehhhhhe Puhhuggg Qehhhlid Ruhhukih
  Sfgge11u Tv444444 Uhhhhhhe Vhhhhha4 Whhhllla Xhha4ahh Yhha4444 Zv1248gv [e88888e \\gg84211 ]e22222e ^4ah
  _0000000v \`84 a00e1fhf bgguhhhu c00egghe d11fhhhf e00ehvge f698s888 g00fhhhf1e hgguhhhh i40c444e j2062222ic
  kggikoki lc44444e m00qllll n00uhhhh o00ehhhe p00uhhhugg q00fhhhf11 r00mpggg s00fge1u t88s8896 u00hhhhf v00hhha4
  w00hhlla x00ha4ah y00hhhhf1e z00v248v {6448446 |4444444 }c44244c ~008l2 –000v ≥o616o0v`);

/** What stands for letters that are more than a Latin one with an accent. */
const LATIN = byLetter(`ßss æae œoe øo łl đd ðd þth ıi ħh əe ‘' ’' ʻ' “" ”" —– ‐- ⁄/
  аa бb вv гg ґg дd еe єye жzh зz иi іi јj кk лl мm нn оo пp рr сs тt уu фf хkh цts чch шsh щshch ъ ыy ь' эe юyu яya
  αa βv γg δd εe ζz ηi θth ιi κk λl μm νn ξx οo πp ρr σs ςs τt υy φf χch ψps ωo`);

/** The text in the letters that there are: without accents, in Latin ones, or else by code point, as `<6771>`. */
export function legible(text: string): string {
  const spell = (letter: string): string => {
    const lower = letter.toLowerCase();
    const latin = LATIN.get(lower);
    if (latin === undefined) return `<${letter.codePointAt(0)?.toString(16).toUpperCase()}>`;
    return lower === letter ? latin : latin.charAt(0).toUpperCase() + latin.slice(1);
  };
  const bare = text.normalize('NFKD').replace(/[\u0300-\u036f]/g, '');
  return bare
    .normalize('NFC')
    .replace(/\s/g, ' ')
    .replace(/[^ -~–≥]/gu, spell);
}

const DOT = 2;
export const [LETTER_WIDTH, LETTER_HEIGHT] = [6 * DOT, 7 * DOT];

export class Canvas {
  private readonly image: { width: number; height: number; data: Bytes };

  constructor(width: number, height: number, background: Colour) {
    this.image = { width, height, data: zeroBytes(width * height * 4) };
    this.fill(0, 0, width, height, background);
  }

  fill(left: number, top: number, width: number, height: number, colour: Colour): void {
    const { image } = this;
    for (let y = Math.max(0, top); y < Math.min(image.height, top + height); y++) {
      for (let x = Math.max(0, left); x < Math.min(image.width, left + width); x++) {
        const at = (y * image.width + x) * 4;
        image.data.set(colour, at);
        image.data[at + 3] = 255;
      }
    }
  }

  /** The text must be `legible`. Returns where it ends. */
  write(text: string, left: number, top: number, colour: Colour): number {
    for (const [i, letter] of [...text].entries()) {
      for (const [row, digit] of [...(GLYPHS.get(letter) ?? '')].entries()) {
        for (let column = 0; column < 5; column++) {
          if (Number.parseInt(digit, 32) & (16 >> column)) {
            this.fill(left + i * LETTER_WIDTH + column * DOT, top + row * DOT, DOT, DOT, colour);
          }
        }
      }
    }
    return left + text.length * LETTER_WIDTH;
  }

  png(): Bytes {
    const { width, height, data } = this.image;
    return host.png(width, height, data);
  }
}
