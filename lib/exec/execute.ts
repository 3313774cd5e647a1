// Runs a plan. It is compiled into pipelines, each a chain of operators that one task runs on one split.
//
// Most nodes only add an operator to the pipelines of their input. A node that must see all its input first, such as a
// sort, runs those pipelines itself and starts a new one from what they left in memory or on disk. So compiling and
// running take turns, and whoever is given a pipeline must run it before asking for the next.

import { GeoshardError } from '../base/errors.js';
import { drive, type Pipeline, withStep } from '../engine/drive.js';
import type { Run } from '../engine/run.js';
import type { Piece, Sink } from '../engine/sink.js';
import { optimise } from '../plan/optimise.js';
import { fieldsOf, type Plan } from '../plan/plan.js';
import { batchesOf, type Compile, fromMemory, fromValues } from './rows.js';
import { scanPipeline } from './scan.js';
import { filterStep, firstRows, limitStep, projectStep } from './steps.js';

/** The modules of the heavier nodes are loaded by their first use, so that a small query starts quickly. */
async function* compileNode(run: Run, plan: Plan): AsyncGenerator<Pipeline> {
  const compile: Compile = (input) => compileNode(run, input);
  switch (plan.node) {
    case 'scan':
      return yield await scanPipeline(run, plan);
    case 'values':
      return yield fromValues(plan);
    case 'filter':
    case 'project': {
      const next = plan.node === 'filter' ? filterStep(plan) : projectStep(plan);
      for await (const pipeline of compile(plan.input)) yield withStep(pipeline, next);
      return;
    }
    case 'unnest': {
      const next = (await import('./unnest.js')).unnestStep(plan);
      for await (const pipeline of compile(plan.input)) yield withStep(pipeline, next);
      return;
    }
    case 'union':
      yield* compile(plan.left);
      return yield* compile(plan.right);
    case 'window': {
      const batches = batchesOf(run, compile(plan.input), fieldsOf(plan.input));
      return yield fromMemory((await import('./window.js')).windowed(batches, plan));
    }
    case 'limit': {
      const { input, count, skip } = plan;
      async function* shortened(): AsyncGenerator<Pipeline> {
        for await (const pipeline of compile(input)) yield withStep(pipeline, limitStep(count));
      }
      return yield fromMemory(firstRows(batchesOf(run, shortened(), fieldsOf(input)), count, skip));
    }
    case 'number':
      return yield* (await import('./number.js')).numberPipelines(run, plan, compile);
    case 'sort':
      return yield await (await import('./sort.js')).sortPipeline(run, plan, compile);
    case 'group':
      return yield await (await import('./group.js')).groupPipeline(run, plan, compile);
    case 'join':
      return yield* (await import('./join/join.js')).joinPipelines(run, plan, compile);
    case 'job':
      return yield await (await import('./job/job-pipeline.js')).jobPipeline(run, plan, compile);
  }
}

export function compile(run: Run, plan: Plan): AsyncGenerator<Pipeline> {
  return compileNode(run, optimise(plan, run.options.broadcastBytes));
}

/** The plan's rows, in the form that the sink asks for. */
export async function* execute(run: Run, plan: Plan, sink: Sink): AsyncGenerator<Piece> {
  try {
    for await (const pipeline of compile(run, plan)) yield* drive(run, pipeline, sink);
  } catch (error) {
    if (!(error instanceof GeoshardError && error.culprit)) throw error;
    throw await (await import('./culprit.js')).withCulprit(run, optimise(plan), error);
  }
}
