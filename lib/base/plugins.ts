// A plugin is a module whose exports are InputFormats and Partitioners.
import { host } from '#host';
import { GeoshardError } from './errors.js';
import type { Code } from './modules.js';
import { importForeign, type ModuleName, urlOfModule } from './user-code.js';

/** The method that tells each kind of export. */
const METHODS = { format: 'read', partitioner: 'cut' };

/** The exports of one kind, each with the code by which other threads can load it. */
export async function pluginExports<T>(
  kind: keyof typeof METHODS,
  plugins: readonly ModuleName[],
): Promise<[T, Code<T>][]> {
  const found: [T, Code<T>][] = [];
  for (const module of plugins.map(urlOfModule)) {
    const exports = Object.entries(await importForeign(module)) as [string, Record<string, unknown> | undefined][];
    const having = (method: string): typeof exports =>
      exports.filter(([, it]) => typeof it?.name === 'string' && typeof it[method] === 'function');
    if (Object.values(METHODS).flatMap(having).length === 0) {
      const wanted = 'a format (name, plan and read) nor a partitioner (name and cut)';
      throw new GeoshardError('job', `The plugin ${host.shownModule(module)} exports neither ${wanted}.`);
    }
    for (const [name, value] of having(METHODS[kind]))
      found.push([value as T, { module, export: name, foreign: true }]);
  }
  return found;
}
