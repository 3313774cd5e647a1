// The codecs of pages work within a workspace. These take and give bytes of their own.
import { scratch } from '../../dist/lib/kernels/workspace.js';

export const compressed = (codec, bytes, way = 'compress') =>
  scratch((space) => Buffer.from(codec[way](space, { start: space.put(bytes), size: bytes.length })));

export const expanded = (codec, bytes) =>
  scratch((space) => {
    const { start, size } = codec.expand(space, bytes);
    return space.bytes(start, size);
  });
