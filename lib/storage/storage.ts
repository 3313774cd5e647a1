// The interface belongs to the host, which implements it for the local disk.
export type { ByteRange, Chunks, Entry, Operations, ReadHints, Status, Storage } from '../host/storage.js';
