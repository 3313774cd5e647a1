// Debian's Chromium, without a screen, and with no way to reach any machine but this one.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after } from 'node:test';
import { chromium } from 'playwright-core';
import { whileLocked } from './conda.js';

const onPath = () =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find((file) => existsSync(file));

function install() {
  if (onPath()) return;
  const [program, ...before] = process.getuid() === 0 ? ['apt-get'] : ['sudo', '--non-interactive', 'apt-get'];
  for (const args of [['update'], ['install', '--yes', '--no-install-recommends', 'chromium', 'fonts-dejavu-core']])
    execFileSync(program, [...before, ...args], { stdio: ['ignore', 'ignore', 'inherit'] });
}

export async function launchChromium() {
  await whileLocked('chromium', install);
  const args = ['--disable-quic', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  // WebGL, on the processor.
  args.push('--use-angle=swiftshader', '--enable-unsafe-swiftshader');
  return chromium.launch({ executablePath: onPath(), args });
}

/** Gives a function that opens a new tab. The tab lists its `requests`, and the `errors` of its console. */
export async function startChromium() {
  const browser = await launchChromium();
  after(() => browser.close());
  return async (options) => {
    const context = await browser.newContext(options);
    const page = Object.assign(await context.newPage(), { requests: [], errors: [] });
    page.setDefaultTimeout(120_000);
    context.on('request', (request) => page.requests.push(request.url()));
    page.on('pageerror', (error) => page.errors.push(error.message));
    page.on('console', (message) => message.type() === 'error' && page.errors.push(message.text()));
    return page;
  };
}
