/**
 * A Uint8Array that can also decode, search and copy itself as Node's Buffer does. On Node it is one. Only the host
 * makes them: see lib/base/bytes.ts.
 */
export type Bytes = Buffer;
