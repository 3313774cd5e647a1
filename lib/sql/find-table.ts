// What the name of a table stands for.
import { quoted } from '../base/errors.js';
import { refuse } from '../expr/library/entry.js';
import { withoutCompanions } from '../formats/registry.js';
import { storageOf } from '../storage/files.js';
import { suggestion } from './errors.js';
import { matching } from './scope.js';

const stemOf = (name: string): string => name.replace(/(?<=.)\..*/, '');

/**
 * One of the `given` names; or a folder, or the one file `NAME.*`, in the current folder; or else, if the name was in
 * double quotes, the source that it spells.
 */
export async function findTable(
  name: string,
  isQuoted: boolean,
  given: string[],
): Promise<{ name: string; given?: boolean }> {
  const [own] = matching(given, name, String);
  if (own !== undefined) return { name: own, given: true };
  if (isQuoted && /[^\p{L}\d_ ]/u.test(name.replaceAll(/(?<=.)-/g, ''))) return { name };
  const entries = await storageOf('.').list('.');
  const folders = entries.filter(({ folder }) => folder).map((entry) => entry.name);
  const files = withoutCompanions(entries.filter(({ folder }) => !folder).map((entry) => ({ label: entry.name }))).map(
    ({ label }) => label,
  );
  const found = matching(folders, name, String).at(0) ? matching(folders, name, String) : matching(files, name, stemOf);
  if (found.length === 1) return { name: found[0] };
  if (found.length > 1)
    refuse(`The table ${quoted(name)} could be ${found.sort().join(' or ')}. Write one of them in double quotes.`);
  const near = suggestion(name, [...given, ...folders, ...files.map(stemOf)]);
  return refuse(
    `There is no table ${quoted(name)}.${near || ` Name it with --table ${name}=SOURCE, or write its path in double quotes.`}`,
  );
}
