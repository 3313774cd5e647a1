// The server's public face. Node's HTTP and the tiles are loaded only by a program that serves.
import type { Layers, ServeOptions, Server } from './server.js';

export type { ServeOptions, Server };

/** Shows sources on a map, and serves them as OGC API Features and vector tiles, until it is closed or its signal aborted. */
export async function serve(layers: Layers, options: ServeOptions = {}): Promise<Server> {
  return (await import('./server.js')).startServer(layers, options);
}
