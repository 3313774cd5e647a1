// A path is a local one or a URL.

import { host } from '#host';
import { hexOf } from '../base/bytes.js';

export function isUrl(path: string): boolean {
  return /^[a-z][a-z0-9]+:\/\//i.test(path);
}

/** A URL without its query string, and that string. In HDFS only a token is one, and any other `?` is a wildcard. */
export function splitQuery(path: string): [string, string] {
  const start = /^https?:/i.test(path) ? /[?#]/ : /^s?(web)?hdfs:/i.test(path) && /\?([\w.]+=[^&/]*&)*delegation=/i;
  const mark = start ? path.search(start) : -1;
  return mark < 0 ? [path, ''] : [path.slice(0, mark), path.slice(mark)];
}

export function child(folder: string, name: string): string {
  if (!isUrl(folder)) return host.path.join(folder, name);
  const [base, query] = splitQuery(folder);
  return `${base.replace(/\/+$/, '')}/${name}${query}`;
}

export function nameOf(path: string): string {
  return host.path.basename(splitQuery(path)[0]);
}

/** The folder that a local path is in. */
export const parentOf = (path: string): string => host.path.dirname(path);

/** The last dot of a name and what follows it, as it is spelled; or nothing. */
export const extensionOf = (name: string): string => host.path.extname(name);

/** The same place, whatever the working folder of the process that uses it. */
export function absolute(path: string): string {
  return isUrl(path) ? path : host.path.resolve(path);
}

/** With links resolved, as far as the path exists. Many servers, like a disk, take `a//b` and `a/./b` for `a/b`. */
function real(path: string): string {
  if (!isUrl(path)) return host.realPath(path);
  const normal = host.path.posix.normalize(`${shown(path)}/`).slice(0, -1);
  return normal.replace(/^\w+/, (scheme) => scheme.toLowerCase());
}

/** Whether a path is another, or lies inside it. */
export function isWithin(path: string, other: string): boolean {
  const [inner, outer] = [real(path), real(other)];
  return inner === outer || inner.startsWith(outer + (isUrl(other) ? '/' : host.path.sep));
}

/** A path as messages show it: a URL loses its password and its query string, which may be a signature. */
export function shown(path: string): string {
  if (!isUrl(path)) return path;
  // In a malformed URL there is no telling where a password ends.
  const firstHost = path.replace(/^(s?webhdfs:\/\/[^/,@]*),[^/@]*(?=\/|$)/i, '$1');
  return URL.canParse(firstHost) ? splitQuery(path)[0].replace(/\/\/[^/]*@/, '//') : `${path.split('//', 1)}//…`;
}

/** The path as it is read without credentials. That it says so itself lets any thread or executor do the same. */
export function anonymously(path: string): string {
  return path.replace(/^s3:\/\/(anonymous@)?/i, 's3://anonymous@');
}

/** Twelve hexadecimal digits that no other writer will choose. */
export function uniqueName(): string {
  return hexOf(crypto.getRandomValues(new Uint8Array(6)));
}
