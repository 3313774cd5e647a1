// Closures cannot cross threads, so code travels as the name of a module's export.
import { host } from '#host';
import { GeoshardError } from './errors.js';

/** The URLs of the package's folder, and of the one that its modules are in. */
export const PACKAGE: string = new URL('../../..', import.meta.url).href;
export const HOME: string = new URL('..', import.meta.url).href;

export function packageVersion(): string {
  return JSON.parse(host.readOwn(new URL('package.json', PACKAGE)).toString()).version;
}

/** Plain JSON. `_type` only carries the export's type to the compiler. */
export interface Code<T> {
  /** A URL. One of our own is relative to `HOME`, so that it also holds where the package lies elsewhere. */
  module: string;
  export: string;
  /** It is a user's job or plugin, and not part of the package. */
  foreign?: boolean;
  _type?: T;
}

export function ownCode<T>(module: string | URL, name = 'default'): Code<T> {
  return { module: String(module).slice(HOME.length), export: name };
}

/** The exports that this thread has at hand. `import()` resolves its URL anew each time, which would be a good part of a small query. */
const known = new Map<string, unknown>();
const keyOf = (named: Code<unknown>): string => `${named.export} ${named.module}`;

/** Names a function that the module exports under its own name: `code(import.meta.url, writeCell)`. */
export function code<F extends { name: string }>(module: string | URL, exported: F): Code<F> {
  const named = ownCode<F>(module, exported.name);
  known.set(keyOf(named), exported);
  return named;
}

export async function load<T>(named: Code<T>): Promise<T> {
  const { module: url, export: name, foreign } = named;
  const key = keyOf(named);
  if (!known.has(key)) {
    const module = foreign ? await (await import('./user-code.js')).importForeign(url) : await import(HOME + url);
    if (module[name] === undefined) throw new GeoshardError('job', `${url} has no ${name} export.`);
    known.set(key, module[name]);
  }
  return known.get(key) as T;
}

/** Loads a part of the library that each host has its own of. */
export function loadPart<T>(name: keyof typeof host.parts): Promise<T> {
  return load<T>({ module: host.parts[name], export: 'default' });
}
