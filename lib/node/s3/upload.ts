// Writing an object of any size in bounded memory. It appears whole or not at all.
import { ByteWriter } from '../../base/bytes.js';
import { MB } from '../../base/limits.js';
import type { Chunks } from '../../host/storage.js';
import { ask } from './client.js';

/**
 * Cloudflare R2 needs parts of one size, with none larger at the end. But a store takes 10,000 parts at most, so past
 * 100 GB they are larger, for the stores that allow it: to 1,000 GB in all.
 */
const partBytes = (number: number): number => (number < 6400 ? 16 * MB : 256 * MB);

export async function put(path: string, Body: Uint8Array, condition: { IfNoneMatch?: string } = {}): Promise<void> {
  await ask('write', path, ({ client, object, options, watchdog }) => {
    watchdog.feed(Body.length);
    return client.putObject({ ...object, ...condition, Body }, options);
  });
}

class MultipartUpload {
  readonly parts: { PartNumber: number; ETag?: string }[] = [];

  constructor(
    private readonly path: string,
    private readonly UploadId: string | undefined,
  ) {}

  static async begin(path: string): Promise<MultipartUpload> {
    const begun = await ask('write', path, ({ client, object, options }) =>
      client.createMultipartUpload(object, options),
    );
    return new MultipartUpload(path, begun.UploadId);
  }

  async add(Body: Uint8Array): Promise<void> {
    const { UploadId, parts } = this;
    const PartNumber = parts.length + 1;
    const { ETag } = await ask('write', this.path, ({ client, object, options, watchdog }) => {
      watchdog.feed(Body.length);
      return client.uploadPart({ ...object, UploadId, PartNumber, Body }, options);
    });
    parts.push({ PartNumber, ETag });
  }

  async complete(): Promise<void> {
    const { UploadId, parts: Parts } = this;
    await ask('write', this.path, ({ client, object, options, watchdog }) => {
      watchdog.feed(Parts.length * MB);
      return client.completeMultipartUpload({ ...object, UploadId, MultipartUpload: { Parts } }, options);
    });
  }

  async abort(): Promise<void> {
    const { UploadId } = this;
    await ask('remove', this.path, ({ client, object, options }) =>
      client.abortMultipartUpload({ ...object, UploadId }, options),
    );
  }
}

export async function upload(path: string, chunks: Chunks): Promise<void> {
  const held = new ByteWriter();
  let multipart: MultipartUpload | undefined;
  try {
    for await (const chunk of chunks) {
      for (let rest = chunk; rest.length > 0; ) {
        const room = partBytes(multipart?.parts.length ?? 0) - held.length;
        held.append(rest.subarray(0, room));
        rest = rest.subarray(room);
        if (rest.length === 0) break;
        multipart ??= await MultipartUpload.begin(path);
        await multipart.add(held.written());
        held.length = 0;
      }
    }
    if (!multipart) return await put(path, held.written());
    await multipart.add(held.written());
    await multipart.complete();
  } catch (error) {
    // Parts that are left behind are charged for.
    await multipart?.abort().catch(() => undefined);
    throw error;
  }
}
