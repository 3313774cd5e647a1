// What the page asks of its server, and what it keeps in its own URL.
import type { Box } from '../../geometry/box.js';

export interface Collection {
  id: string;
  itemCount: number;
  extent?: { spatial: { bbox: Box[] } };
  columns: { name: string; type: string }[];
  /** It changes with every commit. */
  stamp: string;
}

/** The server refused what the user typed or chose. */
export class Mistake extends Error {}

type Params = Record<string, string | undefined>;

export function urlOf(path: string, params: Params = {}): string {
  const given = Object.entries(params).filter((pair): pair is [string, string] => pair[1] !== undefined);
  return `${location.origin}/${path}${given.length > 0 ? '?' : ''}${new URLSearchParams(given)}`;
}

/** An integer that a double cannot hold stays as it was written. */
function exactly(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isRounded = typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? '');
  return isRounded ? context?.source : value;
}

export async function get<T>(path: string, params?: Params, signal?: AbortSignal): Promise<T> {
  const response = await fetch(urlOf(path, params), { signal }).catch((error) => {
    throw signal?.aborted ? error : new Error('The server does not answer.');
  });
  const body = JSON.parse(await response.text(), exactly);
  if (response.ok) return body;
  throw new (response.status === 400 ? Mistake : Error)(body.description);
}

/** The view is in the URL's fragment, so that a link shares it. */
export const shared = {
  get: (key: string): string | undefined => new URLSearchParams(location.hash.slice(1)).get(key) ?? undefined,
  set(key: string, value: string | undefined): void {
    const params = new URLSearchParams(location.hash.slice(1));
    if (value) params.set(key, value);
    else params.delete(key);
    history.replaceState(null, '', `#${String(params).replaceAll('%2F', '/')}`);
  },
};

/** Whatever it is given is text, never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  ...content: (string | Node)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.append(...content);
  return made;
}

export const grouped = (count: number): string => count.toLocaleString('en-US');
