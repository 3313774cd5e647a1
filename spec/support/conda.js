// Real programs for the integration suite, from conda-forge. They are installed once, under .cache/.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { ROOT } from './sandbox.js';

const CACHE = join(ROOT, '.cache/conda');

/** Spec files run side by side, so whoever makes the lock folder first installs and the others wait. */
export async function whileLocked(name, action) {
  const lock = join(CACHE, `${name}.lock-${process.ppid}`);
  mkdirSync(CACHE, { recursive: true });
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
      await setTimeout(500);
    }
  }
  try {
    action();
  } finally {
    rmSync(lock, { recursive: true });
  }
}

/** Installs the packages if need be. Gives their prefix, and the environment in which their programs run. */
export async function conda(name, packages, prefix = join(CACHE, name)) {
  const stamp = join(prefix, `.installed-${packages.join('+').replace(/[^\w.+-]/g, '_')}`);
  await whileLocked(name, () => {
    if (existsSync(stamp)) return;
    rmSync(prefix, { recursive: true, force: true });
    const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '-c', 'conda-forge'];
    try {
      execFileSync('micromamba', [...args, ...packages], { stdio: ['ignore', 'ignore', 'inherit'] });
    } catch (error) {
      throw error.code === 'ENOENT' ? new Error('The integration suite needs micromamba on the PATH.') : error;
    }
    writeFileSync(stamp, '');
  });
  return { prefix, env: { ...process.env, PATH: join(prefix, 'bin') + delimiter + process.env.PATH } };
}
