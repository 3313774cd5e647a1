// Runs the *.spec.js files of the given folders (by default, all but the integration suite) with Node's test runner.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';

const asked = process.argv.slice(2);
const files = readdirSync('spec', { recursive: true })
  .map((file) => join('spec', file))
  .filter((file) => file.endsWith('.spec.js'))
  .filter((file) => (asked.length > 0 ? asked.some((it) => file.startsWith(join(it))) : !file.includes('integration')))
  .sort();

// Node takes longer to read extra certificates than to start, and only the integration suite downloads anything.
if (!files.some((file) => file.includes('integration'))) delete process.env.NODE_EXTRA_CA_CERTS;

const counts = { passed: 0, failed: 0 };
const report = run({ files, concurrency: 2, timeout: 30 * 60_000 })
  .on('test:pass', ({ details, skip, todo }) => {
    if (details.type !== 'suite') counts[skip || todo ? 'failed' : 'passed']++;
  })
  .on('test:fail', () => counts.failed++)
  .compose(spec);
for await (const text of report) process.stdout.write(text);
console.log(`${counts.passed} passed, ${counts.failed} failed`);
process.exitCode = counts.failed > 0 || counts.passed === 0 ? 1 : 0;
