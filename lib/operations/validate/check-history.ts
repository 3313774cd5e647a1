// The checks of a dataset's earlier versions, and of the files that none of its versions names.

import { isMissing, messageOf } from '../../base/errors.js';
import { code } from '../../base/modules.js';
import { versionsOf } from '../../dataset/history.js';
import { listLeftovers, orRetired, retiredFile, VERSIONS, versionFile } from '../../dataset/layout.js';
import { type BlockEntry, entriesOf, filesOf, type Manifest } from '../../dataset/manifest.js';
import { readStatistics } from '../../dataset/statistics.js';
import { readVersion } from '../../dataset/versions.js';
import type { Run } from '../../engine/run.js';
import { absolute } from '../../storage/paths.js';
import { checkBytes } from './check-file.js';
import { broken, type Finding, isDamage } from './findings.js';

interface Retired {
  dataset: string;
  entry: BlockEntry;
  /** The last version that has it. */
  version: number;
}

const lostWith = (version: number, file: string, message: string): Finding =>
  broken('retired', file, `version ${version} needs it, and ${message}`);

/** The task that checks one retired block. Its checksum shows that it is as it was when it was current. */
export async function* checkRetired({ dataset, entry, version }: Retired): AsyncGenerator<Finding> {
  const faults = await orRetired(dataset, entry.file, (path) => checkBytes(path, entry)).catch((error: unknown) =>
    isMissing(error) ? [{ message: 'it is missing' }] : Promise.reject(error),
  );
  for (const { message } of faults) yield lostWith(version, retiredFile(entry.file), message);
}

/** Also gives the earlier versions that can be read, the latest first. */
async function checkRecords(dataset: string, current: Manifest): Promise<[Finding[], readable: number[]]> {
  try {
    const versions = await versionsOf(dataset, current);
    const findings = versions.flatMap(({ version, rows, commit }, i) => {
      const before = versions[i - 1] ?? { rows: 0, commit: {} };
      const { added, removed, time } = commit;
      const known = before.rows !== undefined && added !== undefined && removed !== undefined && rows !== undefined;
      const faults = [
        known &&
          (before.rows as number) + added - removed !== rows &&
          'its rows are not those before, with its changes',
        Date.parse(time ?? '') <= Date.parse(before.commit.time ?? '') && 'its time is not after the one before',
      ];
      return faults.flatMap((fault) => (fault ? broken('history', versionFile(version), fault) : []));
    });
    const readable = versions.slice(0, -1).flatMap(({ version, readable }) => (readable ? version : []));
    return [findings, readable.reverse()];
  } catch (error) {
    if (!isDamage(error)) throw error;
    return [[broken('history', VERSIONS, messageOf(error))], []];
  }
}

export async function checkHistory(run: Run, dataset: string, current: Manifest): Promise<Finding[]> {
  const [findings, readable] = await checkRecords(dataset, current);
  const own = filesOf(current);
  const earlier = new Set<string>();
  const inputs: Retired[] = [];
  for (const version of readable) {
    const manifest = await readVersion(dataset, version);
    const isNew = (file: string): boolean => !own.has(file) && !earlier.has(file);
    for (const entry of entriesOf(manifest))
      if (isNew(entry.file)) inputs.push({ dataset: absolute(dataset), entry, version });
    for (const file of manifest.statistics.filter(isNew)) {
      await readStatistics(dataset, file).catch((error: unknown) => {
        if (!isDamage(error)) throw error;
        findings.push(
          lostWith(version, retiredFile(file), isMissing(error) ? 'it is missing' : 'it fails its checksum'),
        );
      });
    }
    for (const file of filesOf(manifest)) earlier.add(file);
  }
  const weigh = ({ entry }: Retired): number => entry.bytes;
  for await (const finding of run.outputs({
    name: 'checking',
    code: code(import.meta.url, checkRetired),
    inputs,
    weigh,
  }))
    findings.push(finding);
  const retired = [...earlier].filter((file) => !own.has(file)).map(retiredFile);
  for (const { name } of await listLeftovers(dataset, new Set([...own, ...retired]))) {
    const risk = name.endsWith('.parquet') ? ', but other Parquet readers will take it for a block' : '';
    const finding = earlier.has(name) ? 'it is of an earlier version' : 'it is no part of the dataset';
    findings.push(broken('leftovers', name, finding + risk));
  }
  return findings;
}
