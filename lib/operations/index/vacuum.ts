import { GeoshardError, quoted } from '../../base/errors.js';
import { RECENT_MANIFEST, VERSIONS, versionFile } from '../../dataset/layout.js';
import { type Freed, RETENTION, replaceManifest, tidy } from '../../dataset/retention.js';
import { checkWritable } from '../../dataset/transaction.js';
import { currentManifest } from '../../dataset/versions.js';
import { type RunOptions, warnerOf } from '../../engine/options.js';
import { readMetadata, storageOf } from '../../storage/files.js';
import { child } from '../../storage/paths.js';
import { checkKnown } from '../options.js';

export interface VacuumOptions extends Pick<RunOptions, 'onWarning'> {
  /** How long a version stays readable after it was replaced, such as `12h` or `7d`, the default; or 0. */
  keep?: string | 0;
}

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

function parseDuration(text: string): number {
  const [, count, unit] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text === '0' ? '0s' : text) ?? [];
  if (unit) return Number(count) * SECONDS[unit] * 1000;
  throw new GeoshardError('usage', `--keep takes 0, or a time such as 30m, 12h or 7d, not ${quoted(text)}.`);
}

/** Frees the versions that were replaced long enough ago, and deletes the files that only they had. It commits nothing. */
export async function vacuum(dataset: string, options: VacuumOptions = {}): Promise<Freed> {
  checkKnown(options, ['keep', 'onWarning'], warnerOf(options));
  const keep = options.keep === undefined ? RETENTION : parseDuration(String(options.keep));
  const current = await currentManifest(dataset);
  checkWritable(dataset, current);
  // The writer of this version may not have got as far as these two steps.
  await storageOf(dataset).sync(child(dataset, VERSIONS));
  await replaceManifest(
    child(dataset, RECENT_MANIFEST),
    await readMetadata(child(dataset, versionFile(current.version))),
  );
  return tidy(dataset, current, keep);
}
