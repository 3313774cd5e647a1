// The process that runs tasks on a Spark executor. It reads two lines for each, a preamble and the task, and answers
// with one. Every attempt writes files of its own, so one whose answer is never used leaves only litter.
import { register } from 'node:module';
import { hostname } from 'node:os';
import { createInterface } from 'node:readline';
import { GeoshardError } from '../../base/errors.js';
import { HOME } from '../../base/modules.js';
import { contextOf, failureOf, runTask, type Task } from '../../engine/task.js';
import { storageOf } from '../../storage/files.js';
import { shown } from '../../storage/paths.js';
import { scratchFile } from '../../storage/scratch.js';
import { type Frame, frameOf, MARK, type Outcome, type Preamble, readValues } from './protocol.js';
import type { Sources } from './sources.js';

const shared = new Map<string, unknown>();
const context = contextOf(shared, false);
const seen = new Set<string>();

/** Why the executor cannot see the path, if it cannot. */
async function troubleWith(path: string): Promise<string | undefined> {
  if (seen.has(path)) return undefined;
  const trouble = await storageOf(path)
    .stat(path)
    .then(
      (found) => (found ? undefined : 'It is not there.'),
      (error: Error) => error.message,
    );
  if (!trouble) seen.add(path);
  return trouble;
}

async function checkShared({ scratch, modules, inputs }: Preamble): Promise<void> {
  for (const path of [modules, ...inputs]) {
    const trouble = await troubleWith(path);
    if (!trouble) continue;
    const what = path === modules ? `the temporary folder ${shown(scratch.folder)}` : shown(path);
    const remedy = `${path === modules ? 'Give a --temp-dir' : 'Put it'} on a mount that every host has, on s3:// or on webhdfs://.`;
    throw new GeoshardError('input', `The executor on ${hostname()} does not share ${what}. ${trouble} ${remedy}`);
  }
}

async function prepare(preamble: Preamble): Promise<void> {
  for (const [name, value] of Object.entries(preamble.env)) process.env[name] ??= value;
  const hasModules = seen.has(preamble.modules);
  await checkShared(preamble);
  for await (const sources of hasModules ? [] : readValues<Sources>(preamble.modules)) {
    if (sources.size > 0) register('./module-hooks.js', import.meta.url, { data: { sources, home: HOME } });
  }
  for (const [id, file] of Object.entries(preamble.shared)) {
    if (!shared.has(id)) for await (const value of readValues(file)) shared.set(id, value);
  }
}

const isPassing = (error: unknown): boolean => error instanceof GeoshardError && error.kind === 'io';

/** Bad data is no reason to try again, and what the task said before it failed must reach the driver. */
async function* framesOf(task: Task): AsyncGenerator<Buffer> {
  try {
    for await (const output of runTask(task, context)) yield* frameOf({ output } satisfies Frame);
  } catch (error) {
    if (isPassing(error)) throw error;
    yield* frameOf({ failure: failureOf(error) } satisfies Frame);
  }
}

async function attempt(preamble: Preamble, task: Task): Promise<Outcome> {
  try {
    await prepare(preamble);
    const file = scratchFile(preamble.scratch);
    await storageOf(file).write(file, framesOf(task));
    return { file };
  } catch (error) {
    return { failure: failureOf(error), passing: isPassing(error) };
  }
}

// Spark stops a task by killing the Python worker, which closes our input.
const lines = createInterface({ input: process.stdin }).on('close', () => process.exit());
let preamble: Preamble | undefined;
for await (const line of lines) {
  if (preamble) console.log(MARK + JSON.stringify(await attempt(preamble, JSON.parse(line))));
  preamble = preamble ? undefined : JSON.parse(line);
}
