import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Writes the names and licences of the packages that these files, which have been built into ours, belong to. */
export function writeLicences(target, files) {
  const folders = new Set(files.flatMap((file) => file.match(/^.*node_modules[/\\](?:@[^/\\]+[/\\])?[^/\\]+/) ?? []));
  const packages = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json')));
    const file = readdirSync(folder).find((it) => /^licen[cs]e/i.test(it));
    return {
      title: `${name} ${version} (${license})`,
      license,
      text: file && readFileSync(join(folder, file), 'utf8'),
    };
  });
  const titles = new Map();
  for (const { title, license, text: own } of packages) {
    // Some of the AWS SDK's packages lack the file that the others have.
    const text = own ?? packages.find((it) => it.text && it.license === license && license === 'Apache-2.0')?.text;
    if (!text) throw new Error(`${title} has no text of its licence.`);
    titles.set(text, [...(titles.get(text) ?? []), title]);
  }
  writeFileSync(target, [...titles].map(([text, all]) => `${all.join('\n')}\n\n${text}`).join('\n\n'));
}
