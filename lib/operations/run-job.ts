// A user's filter, map and reduce as a node of a plan.

import { GeoshardError, quoted } from '../base/errors.js';
import { type Code, load } from '../base/modules.js';
import { blame, type ModuleName, urlOfModule } from '../base/user-code.js';
import type { Run } from '../engine/run.js';
import type { Job } from '../exec/job/job.js';
import { checkJob, nameOfJob } from '../exec/job/job.js';
import type { ReadOptions } from '../formats/input-format.js';
import { select } from '../plan/plan.js';
import { type Field, GEOMETRY, namesOf, parseKind, ROW, withUniqueNames } from '../table/schema.js';
import { RESULT_OPTIONS } from './options.js';
import type { ResultOptions } from './result.js';
import { Result } from './result.js';
import type { SourceLike } from './source.js';
import { optionsFor, sourceOf } from './source.js';
import type { View, WhereOptions } from './view.js';
import { attributesOf, filtered, geometryOf, typed } from './view.js';

export interface JobOptions extends ResultOptions, ReadOptions, WhereOptions {
  /** For the job's filter, map and reduce. They must be plain JSON. Default: `{}`. */
  params?: unknown;
}

function outputFields(output: Record<string, string>): Field[] {
  const fields = Object.entries(output).map(
    ([name, type]): Field => ({ name, ...(type === 'geometry' ? { type } : parseKind(type)) }),
  );
  const attributes = fields.filter(({ name, type }) => name !== GEOMETRY.name || type !== GEOMETRY.type);
  const taken = withUniqueNames(attributes).findIndex(({ name }, i) => name !== attributes[i].name);
  if (taken < 0 && fields.length > 0) return fields;
  throw new GeoshardError(
    'usage',
    taken < 0 ? 'its output has no columns' : `the name ${quoted(attributes[taken].name)} is taken`,
  );
}

/** The job's rows over those of a source. */
export async function viewOfJob(
  run: Run,
  source: View,
  code: Code<Job>,
  params: unknown,
  reports: boolean,
): Promise<View> {
  const view = await typed(run, source);
  const geometry = geometryOf(view);
  const job = await load(code);
  let output: Field[] | undefined;
  try {
    checkJob(job);
    output =
      job.output &&
      outputFields(job.output).map((field) => (field.type === 'geometry' ? { ...field, crs: geometry.crs } : field));
  } catch (error) {
    throw blame(error, `The job ${nameOfJob(code)} cannot be run`);
  }
  const input = select(view.plan, [...attributesOf(view), geometry, ROW]);
  return {
    name: view.name,
    plan: { node: 'job', input, code, params, output, reports },
    columns: output ? namesOf(output) : view.columns,
  };
}

/** A copy that is the same on every thread and machine. */
function plainJson(params: unknown): unknown {
  const check = (key: string, value: unknown): unknown => {
    const plain = typeof value === 'number' ? Number.isFinite(value) : !/^(function|bigint|symbol)$/.test(typeof value);
    if (plain && !(value instanceof Map || value instanceof Set || ArrayBuffer.isView(value))) return value;
    throw new GeoshardError('usage', `A job's params must be plain JSON, and ${quoted(key)} is not.`);
  };
  return JSON.parse(JSON.stringify(params, check));
}

/** Runs the job that is a module's default export. */
export function runJob(module: ModuleName, source: SourceLike, jobOptions: JobOptions = {}): Result {
  const options = optionsFor([source], jobOptions, [...RESULT_OPTIONS, 'where', 'params']);
  const named: Code<Job> = { module: urlOfModule(module), export: 'default', foreign: true };
  const params = plainJson(options.params ?? {});
  return new Result(options, async (run) => {
    await load(named);
    const view = await filtered(run, await sourceOf(run, source, options), options.where);
    return viewOfJob(run, view, named, params, true);
  });
}
