import { once } from 'node:events';
import { serve } from '../../lib/server/serve.js';
import type { Command } from '../command.js';
import { READ_FLAGS, RUN_FLAGS, sourceOptions } from '../flags.js';

const { threads, rejects, 'temp-dir': tempDir } = RUN_FLAGS;
const { 'to-crs': _, ...reading } = READ_FLAGS;

export default {
  arguments: '<source...>',
  about: 'Shows each source as a layer of a map, and serves it as OGC API Features and vector tiles. Ctrl-C stops it.',
  example: 'geoshard serve cities countries.csv --port 0',
  flags: {
    Options: {
      port: { value: 'N', help: 'default: 8080; 0 takes a free one' },
      host: { value: 'ADDRESS', help: 'where to listen (default: 127.0.0.1, which only this machine reaches)' },
      'allow-host': { value: 'NAME', help: 'a name that it may be asked by, beside localhost', repeats: true },
      basemap: { value: 'URL', help: 'raster tiles to show under the layers, with {z}, {x} and {y}' },
      timeout: { value: 'SECONDS', help: 'the longest that a request may take (default: 30)' },
    },
    Reading: reading,
    Running: { threads: { ...threads, help: 'default: all cores, up to 4' }, 'temp-dir': tempDir, rejects },
  },
  async run(args, terminal) {
    const server = await serve(args.positionals, {
      ...sourceOptions(args, terminal),
      port: args.number('port'),
      host: args.text('host'),
      allowHosts: args.list('allow-host'),
      basemap: args.text('basemap'),
      timeout: args.number('timeout'),
    });
    await terminal.print(server.url);
    terminal.showsProgress = false;
    if (!terminal.signal.aborted) await once(terminal.signal, 'abort');
    await server.close();
    return 0;
  },
} satisfies Command;
