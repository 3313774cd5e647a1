// Loading users' jobs and plugins, and telling them where their own code failed.
import { host } from '#host';
import { BadValue, GeoshardError, messageOf } from './errors.js';

/** A path, relative to the working folder, or a `file:` URL. */
export type ModuleName = string | URL;

const OWN_CODE = new URL('../..', import.meta.url).href;

export function urlOfModule(name: ModuleName): string {
  if (typeof name !== 'string' && !(name instanceof URL)) {
    throw new GeoshardError('usage', "Threads load a job or plugin for themselves, so give its module's path or URL.");
  }
  const url = host.findModule(name);
  if (url) return url;
  throw new GeoshardError('io', `There is no module ${name} on this machine.`, 'ENOENT');
}

export async function importForeign(url: string): Promise<Record<string, unknown>> {
  try {
    return await host.importModule(url);
  } catch (error) {
    throw blame(error, `The module ${host.shownModule(url)} cannot be loaded`);
  }
}

/** The lines of a stack that are neither Node's nor ours. */
function framesOf(error: unknown): string[] {
  const lines = error instanceof Error ? (error.stack ?? '').split('\n') : [];
  return lines.filter((line) => /^\s+at .*:\d+/.test(line) && !line.includes(OWN_CODE) && !line.includes('node:'));
}

/** What to throw for an error that came out of a user's code. Trouble with the data only passed through it. */
export function blame(error: unknown, failure: string): unknown {
  const ours = error instanceof GeoshardError;
  if (ours && error.kind !== 'usage' && !(error instanceof BadValue)) return error;
  const what = error instanceof Error && !ours ? `${error.name}: ${error.message}` : messageOf(error);
  return new GeoshardError('job', [`${failure}: ${what}`, ...framesOf(error)].join('\n'));
}
