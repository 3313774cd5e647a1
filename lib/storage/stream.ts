import { copyOf } from '../base/bytes.js';
import { GeoshardError } from '../base/errors.js';
import type { Writable } from '../host/host.js';
import type { Chunks } from '../host/storage.js';

export type { Writable };

/** Writes each chunk once the stream has taken the one before. The stream is left open. */
export async function writeToStream(stream: Writable, chunks: Chunks): Promise<void> {
  // A failure reaches the write's callback; as an event with no listener it would also end the process.
  const ignore = (): void => undefined;
  stream.on('error', ignore);
  for await (const chunk of chunks) {
    // A stream may keep what it is given, and a chunk's memory may be used again.
    const failure = await new Promise<(Error & { code?: string }) | null | undefined>((resolve) => {
      stream.write(copyOf(chunk), resolve);
    });
    if (failure) throw new GeoshardError('io', `Cannot write the output: ${failure.message}.`, failure.code);
  }
  stream.off('error', ignore);
}
