// The methods of Node's Buffer that reading a dataset uses.

/** A mark at the start of a cell is part of its text. */
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });
const utf16 = new TextDecoder('utf-16le');
export const encoder = new TextEncoder();

export class WebBytes extends Uint8Array {
  override toString(encoding: 'utf8' | 'utf16le' | 'latin1' | 'hex' = 'utf8', start = 0, end = this.length): string {
    const bytes = this.subarray(start, end);
    if (encoding === 'utf8') return utf8.decode(bytes);
    if (encoding === 'utf16le') return utf16.decode(bytes);
    // What TextDecoder calls latin1 is Windows-1252.
    let text = '';
    for (const byte of bytes)
      text += encoding === 'hex' ? byte.toString(16).padStart(2, '0') : String.fromCharCode(byte);
    return text;
  }

  copy(target: Uint8Array, at: number, start: number, end: number): void {
    target.set(this.subarray(start, end), at);
  }

  write(text: string, at: number): number {
    return encoder.encodeInto(text, this.subarray(at)).written;
  }

  readInt32BE(at: number): number {
    return (this[at] << 24) | (this[at + 1] << 16) | (this[at + 2] << 8) | this[at + 3];
  }

  readUIntLE(at: number, width: number): number {
    return this.subarray(at, at + width).reduceRight((value, byte) => value * 256 + byte, 0);
  }
}
