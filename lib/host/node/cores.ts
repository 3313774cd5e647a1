// How many threads are worth starting. Node 20 counts the cores that the process may run on, but not the share of
// their time that a container gives it. On Linux that quota belongs to the process's control group, or to one above it.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { lazy } from '../../base/lazy.js';

/** The quota in cores, or Infinity if there is none. `root` is where /proc and /sys are found. */
export function cpuQuota(root = '/'): number {
  const read = (...path: string[]): string => {
    try {
      return readFileSync(join(root, ...path), 'utf8');
    } catch {
      return '';
    }
  };
  const groups = read('proc/self/cgroup');
  const mounts = read('proc/self/mountinfo').matchAll(/^\S+ \S+ \S+ (\S+) (\S+) .* - cgroup(2?) \S+ (\S+)$/gm);
  let least = Infinity;
  for (const [, top, mountPoint, v2, controllers] of mounts) {
    if (!v2 && !controllers.split(',').includes('cpu')) continue;
    const group = (v2 ? /^0::(.*)/m : /^\d+:(?:[^:]*,)?cpu(?:,[^:]*)?:(.*)/m).exec(groups)?.[1] ?? top;
    // A container may have only its own part of the hierarchy mounted.
    const steps = posix.relative(top, group).split('/');
    for (let depth = 0; depth <= steps.length && steps[depth - 1] !== '..'; depth++) {
      const folder = join(mountPoint, ...steps.slice(0, depth));
      const [quota, period] = v2
        ? read(folder, 'cpu.max').split(' ')
        : [read(folder, 'cpu.cfs_quota_us'), read(folder, 'cpu.cfs_period_us')];
      // No limit is spelled "max" in version 2 and -1 in version 1.
      const share = Number(quota) / Number(period);
      if (share > 0) least = Math.min(least, share);
    }
  }
  return least;
}

/** The cores that this process can keep busy. A part of one counts, so that the whole quota is used. */
export const availableCores = lazy(() =>
  Math.min(process.getBuiltinModule('node:os').availableParallelism(), Math.ceil(cpuQuota())),
);
