// The files that a pattern matches, on a disk or on a server that has listings.

import picomatch from 'picomatch';
import { host } from '#host';
import { storageOf } from '../storage/files.js';
import { child, isUrl, splitQuery } from '../storage/paths.js';

/** Lists only the folders that the pattern can lead through. */
async function* matchesIn(folder: string, [part, ...rest]: string[]): AsyncGenerator<string> {
  const entries = await storageOf(folder).list(folder);
  if (part === '**') {
    yield* matchesIn(folder, rest.length > 0 ? rest : ['*']);
    for (const entry of entries) if (entry.folder) yield* matchesIn(child(folder, entry.name), [part, ...rest]);
    return;
  }
  const matches = picomatch(part);
  for (const { name } of entries.filter((entry) => entry.folder === rest.length > 0 && matches(entry.name))) {
    yield* rest.length > 0 ? matchesIn(child(folder, name), rest) : [child(folder, name)];
  }
}

/** Nothing, if it is not a pattern. */
export async function glob(given: string): Promise<string[]> {
  const [pattern, query] = splitQuery(given);
  if (!host.isPattern(pattern)) return [];
  if (!isUrl(pattern)) return host.glob(pattern);
  const parts = pattern.split('/');
  const first = parts.findIndex((part, i) => i > 2 && part !== '' && host.isPattern(part));
  const found = new Set<string>();
  if (first > 0)
    for await (const path of matchesIn(parts.slice(0, first).join('/') + query, parts.slice(first))) found.add(path);
  return [...found];
}
