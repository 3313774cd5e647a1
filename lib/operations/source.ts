// What operations take as a source, and how they get its rows as a plan.

import { GeoshardError } from '../base/errors.js';
import { type RunOptions, warnerOf } from '../engine/options.js';
import type { Run } from '../engine/run.js';
import type { ReadOptions } from '../formats/input-format.js';
import { type Input, type Located, locate, type Opener, openTable } from '../formats/open-table.js';
import type { Table } from '../formats/table.js';
import type { TempFolder } from '../storage/scratch.js';
import { checkKnown, checkReadOptions, idle, READ_OPTIONS, RUN_OPTIONS } from './options.js';
import { Result } from './result.js';
import type { View } from './view.js';
import { viewOfTable } from './view.js';

/** A source that has been opened and not yet closed. */
export class OpenSource {
  /** Keeps other objects from passing for one in the published types. */
  declare protected readonly opened: true;
  /** @internal */
  table: Table | undefined;
  /** @internal */
  readonly located: Located;
  /** @internal */
  readonly options: SourceOptions;

  /** @internal */
  constructor(located: Located, table: Table, options: SourceOptions) {
    this.located = located;
    this.table = table;
    this.options = options;
  }
}

export type SourceLike = Input | OpenSource | Result;

export interface SourceOptions extends ReadOptions, RunOptions {}

/** The reading options of one side, in an operation that has two sources. */
export interface SideOptions {
  left?: ReadOptions;
  right?: ReadOptions;
}

/** For a source that is opened outside any run. */
export function openerOf(temp: TempFolder, options: RunOptions): Opener {
  return { scratch: () => temp.scratch(), warn: warnerOf(options), signal: options.signal };
}

/** Options over defaults. One way to name the geometry takes the place of the others. */
function over<T extends ReadOptions>(defaults: ReadOptions, given: T): T {
  const named = (given.xy ?? given.geometryColumn ?? given.boxColumns) !== undefined;
  return Object.assign(
    {},
    defaults,
    named && { xy: undefined, geometryColumn: undefined, boxColumns: undefined },
    given,
  );
}

/**
 * An operation's options, which must be among the `known` ones, over those that its first source was opened with. Results
 * among the sources will run as a part of it, so what they were told about running holds too.
 */
export function optionsFor<T extends SourceOptions & SideOptions>(
  sources: (SourceLike | undefined)[],
  given: T,
  known: readonly string[],
): T {
  let options = sources[0] instanceof OpenSource ? over(sources[0].options, given) : given;
  for (const source of sources) {
    if (!(source instanceof Result)) continue;
    const inherited = RUN_OPTIONS.filter((name) => options[name] === undefined).map((name) => [
      name,
      source.options[name],
    ]);
    options = { ...options, ...Object.fromEntries(inherited) };
  }
  const warn = warnerOf(options);
  checkKnown(given, known, warn);
  for (const side of [given.left, given.right]) if (side) checkKnown(side, READ_OPTIONS, warn);
  if (given.rejects !== undefined && ![options, given.left, given.right].some((it) => it?.onError === 'skip')) {
    warn(idle('rejects', 'bad rows stop the run unless --on-error is skip'));
  }
  return options;
}

/** An open source is planned again, from the same files or version, for reading options other than its own. */
function tableOfOpen(
  run: Run,
  { table, located, options: own }: OpenSource,
  options: ReadOptions,
): Table | Promise<Table> {
  if (!table) throw new GeoshardError('usage', 'The source has been closed.');
  const differs = (name: keyof ReadOptions): boolean =>
    options[name] !== undefined && JSON.stringify(options[name]) !== JSON.stringify(own[name]);
  const changed = READ_OPTIONS.filter(differs);
  if (changed.length === 0) return table;
  const given = Object.fromEntries(changed.map((name) => [name, options[name]]));
  return openTable(located, { ...over(own, given), types: { ...own.types, ...options.types } }, run);
}

/** The source's rows. What is opened here lasts as long as the run. Whether the options are of use is not checked. */
export async function sideOf(run: Run, source: SourceLike, options: ReadOptions): Promise<View> {
  if (source instanceof Result) return (await import('./graft.js')).graft(run, source, options);
  const table = await (source instanceof OpenSource
    ? tableOfOpen(run, source, options)
    : openTable(await locate(source, options, run), options, run));
  for (const input of table.inputs) run.inputs.push(input);
  run.checkNotInput(run.rejects.path);
  return viewOfTable(table);
}

/** The rows of an operation's only source. */
export async function sourceOf(run: Run, source: SourceLike, options: ReadOptions): Promise<View> {
  const view = await sideOf(run, source, options);
  checkReadOptions([view], options, (message) => run.warn(message));
  return view;
}

/** The rows of an operation's one or two sources. */
export async function sidesOf(run: Run, sources: SourceLike[], options: ReadOptions & SideOptions): Promise<View[]> {
  const sides = [options.left ?? {}, options.right ?? {}];
  const same = sources[0] === sources[1] && JSON.stringify(sides[0]) === JSON.stringify(sides[1]);
  const views: View[] = [];
  const warn = (message: string): void => run.warn(message);
  for (const [i, source] of sources.entries()) {
    views.push(same && i > 0 ? views[0] : await sideOf(run, source, over(options, sides[i])));
    checkReadOptions([views[i]], sides[i], warn);
  }
  checkReadOptions(views, options, warn);
  return views;
}
