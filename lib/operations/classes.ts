// Divides the values of a column into a few classes, each with a colour, for a picture or a map.
//
// One pass takes a sample: the rows whose numbers come first once scrambled, whichever blocks or tasks they are in. What a
// sample could miss is noted from every row: nulls, the extremes, and the distinct values for as long as they are few.

import { GeoshardError, quoted } from '../base/errors.js';
import { drain, step, withStep } from '../engine/drive.js';
import type { OperatorContext, Reader } from '../engine/pipeline.js';
import type { Run } from '../engine/run.js';
import { compile } from '../exec/execute.js';
import { unpacked } from '../exec/rows.js';
import { TopK } from '../exec/top-k.js';
import { fieldsOf, type Plan, select } from '../plan/plan.js';
import type { Batch } from '../table/batch.js';
import { type Column, NULL, numberAt, numberColumn } from '../table/column.js';
import { KeyTable } from '../table/keys.js';
import type { Packed } from '../table/records.js';
import { type Field, findField, hasField, isNumeric, ROW, settled } from '../table/schema.js';
import { auxiliary, nameable, typed, type View } from './view.js';

/** Plain JSON, with colours as `#rrggbb`. */
export type Classes = {
  column: string;
  /** The colour of nulls and NaN. */
  missing: string;
  /** Whether any were seen. */
  hasMissing: boolean;
} & (
  | {
      kind: 'ranges';
      /** They ascend. The class of a value is the number of breaks that are at most that value. */
      breaks: number[];
      /** Of each there is one more than of the breaks. */
      colors: string[];
      labels: string[];
    }
  | {
      kind: 'values';
      /** As `Column.text` spells them, the commonest first. */
      values: string[];
      colors: string[];
      /** The colour of all other values, if there are any. */
      other?: string;
    }
);

/** Viridis, by Stéfan van der Walt and Nathaniel Smith (CC0), without the fifth that is too dark for a dark ground. */
const SEQUENTIAL = ['#414487', '#31688e', '#23888e', '#22a884', '#54c568', '#a5db36', '#fde725'];
/** Tableau 10, by Maureen Stone, with a violet in place of its grey. */
const CATEGORICAL = '#4e79a7 #f28e2b #e15759 #76b7b2 #59a14f #edc948 #b07aa1 #ff9da7 #9c755f #8f7ee6'.split(' ');
const [MISSING, OTHER] = ['#474a50', '#a0a4ab'];

const SAMPLE_ROWS = 10_000;
/** So many distinct values are more than can each have a colour. */
const MANY = CATEGORICAL.length + 1;
/** A break may move by this share of a class's rows, to reach a rounder number. */
const SLACK = 0.2;
const [VALUE, LOT] = ['value', 'lot'];

/** Gives every 32-bit integer another, in no pattern: the finaliser of Austin Appleby's MurmurHash3. */
export function scramble(integer: number): number {
  const once = Math.imul(integer ^ (integer >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** NaN for a null. */
function numberIn(values: Column, row: number): number {
  if (values.sizes[row] === NULL) return Number.NaN;
  return values.kind.type === 'decimal' ? Number(values.text(row)) : numberAt(values, row);
}

/** What a task has seen. */
interface Seen {
  sample: Packed;
  /** All the distinct values, unless there are `MANY`. */
  distinct: string[];
  extremes: [least: number, most: number];
  hasMissing: boolean;
}

const newSample = (field: Field): TopK =>
  new TopK([settled(field), { name: LOT, type: 'double' }], [{ name: LOT }], SAMPLE_ROWS);

export async function* sampleValues(
  input: Reader,
  field: Field,
  context: OperatorContext<Seen>,
): AsyncGenerator<Batch> {
  const [sample, keys, numeric] = [newSample(field), new KeyTable(), isNumeric(field)];
  const distinct: string[] = [];
  let [least, most, hasMissing] = [Infinity, -Infinity, false];
  for await (const batch of input()) {
    const all = batch.column(VALUE);
    const present = batch.filter((row) => {
      const number = numeric ? numberIn(all, row) : 0;
      if (number < least) least = number;
      if (number > most) most = number;
      return all.sizes[row] !== NULL && !Number.isNaN(number);
    });
    hasMissing ||= present.length < batch.length;
    const [values, rows] = [present.column(VALUE), present.column(ROW.name)];
    if (distinct.length < MANY) {
      const { added } = keys.add({ columns: [values], rows: values.length });
      for (const row of added.subarray(0, MANY)) distinct.push(values.text(row) as string);
    }
    const lots = new Float64Array(rows.length);
    for (let row = 0; row < lots.length; row++) lots[row] = scramble(numberAt(rows, row));
    sample.add(present.with(LOT, () => numberColumn('double', lots)));
  }
  context.report({ sample: sample.packed(), distinct, extremes: [least, most], hasMissing });
}

/** The roundest number that is above `low` and at most `high`, and of several the nearest to `aim`. */
function roundest(low: number, high: number, aim: number): number {
  if (low < 0 && high >= 0) return 0;
  const first = Math.ceil(Math.log10(Math.max(-low, high)));
  for (let power = first; power > first - 15; power--) {
    for (const unit of [10, 5]) {
      const units = aim / (unit * 10 ** (power - 1));
      const near = [Math.round(units), Math.floor(units), Math.ceil(units)];
      const found = near.map((it) => Number(`${it * unit}e${power - 1}`)).find((it) => it > low && it <= high);
      if (found !== undefined) return found + 0;
    }
  }
  return high;
}

/** Each class takes an equal share of the values that are left. */
function quantiles(sorted: Float64Array): number[] {
  // However common a value is, it can fill only one class, so it counts for no more.
  const most = Math.ceil(sorted.length / SEQUENTIAL.length);
  const thinned = sorted.filter((value, i) => value !== sorted[i - most]);
  if (thinned.length < sorted.length) return quantiles(thinned);
  const breaks: number[] = [];
  for (let start = 0, left = SEQUENTIAL.length; left > 1 && sorted[start] < sorted[sorted.length - 1]; left--) {
    const share = (sorted.length - start) / left;
    const at = Math.max(start + Math.round(share), sorted.lastIndexOf(sorted[start]) + 1);
    const slack = sorted[at - 1] === sorted[start] ? 0 : Math.floor(share * SLACK);
    const high = sorted[Math.min(sorted.length - 1, at + slack)];
    // A break cannot part equal values, so it goes below them.
    const low = sorted[Math.min(Math.max(start, at - 1 - slack), sorted.indexOf(high) - 1)];
    const cut = roundest(low, high, sorted[at]);
    breaks.push(cut);
    start = sorted.findIndex((value) => value >= cut);
  }
  return breaks;
}

/** JSON has no infinity, and no -0. */
const finite = (number: number): number => Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, number)) + 0;

/** Thousands are grouped only among numbers that are too large for years. */
function spelled(numbers: number[], notation?: 'compact' | 'standard'): string[] {
  const useGrouping = numbers.some((number) => Math.abs(number) >= 10_000);
  return numbers.map((number) =>
    /e/.test(`${number}`)
      ? `${number}`
      : number.toLocaleString('en-US', { notation, useGrouping, maximumFractionDigits: 20 }),
  );
}

/** Large round numbers are shortened, as `2.5M`. Other ranges of integers end at the last that they hold. */
function rangeLabels(breaks: number[], integers: boolean): string[] {
  const largest = Math.max(...breaks.map(Math.abs));
  const short = largest >= 1e5 && largest < 1e15 && breaks.every((cut) => cut === Number(cut.toPrecision(3)));
  const ends = breaks.slice(1).map((cut) => (integers && !short && Number.isSafeInteger(cut) ? cut - 1 : cut));
  const both = spelled([...breaks, ...ends], short ? 'compact' : 'standard');
  const [from, to] = [both.slice(0, breaks.length), both.slice(breaks.length)];
  const between = to.map((end, i) => (end === from[i] ? end : `${from[i]} – ${end}`));
  return breaks.length === 0 ? ['any value'] : [`< ${from[0]}`, ...between, `≥ ${from.at(-1)}`];
}

function rangesOf(sample: Column, distinct: string[], extremes: number[]) {
  const few = [...new Set(distinct.map((text) => Number(text) + 0))].sort((a, b) => a - b);
  let [breaks, labels] = [few.slice(1).map(finite), few.length > 0 ? spelled(few) : ['any value']];
  if (distinct.length >= MANY || few.length > SEQUENTIAL.length) {
    const numbers = Array.from(sample.sizes, (_, row) => numberIn(sample, row));
    breaks = quantiles(Float64Array.from([...numbers, ...extremes], finite).sort());
    labels = rangeLabels(breaks, sample.kind.type === 'integer');
  }
  const shadeOf = (i: number): number =>
    Math.round((SEQUENTIAL.length - 1) * (breaks.length ? i / breaks.length : 0.5));
  return { kind: 'ranges' as const, breaks, labels, colors: labels.map((_, i) => SEQUENTIAL[shadeOf(i)]) };
}

function commonestOf(sample: Column, distinct: string[]) {
  const more = distinct.length > CATEGORICAL.length;
  const counts = new Map(more ? [] : distinct.map((text) => [text, 0]));
  for (let row = 0; row < sample.length; row++) {
    const text = sample.text(row) as string;
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  const ranked = [...counts].sort(([a, ofA], [b, ofB]) => ofB - ofA || (a < b ? -1 : 1));
  const values = ranked.slice(0, CATEGORICAL.length).map(([text]) => text);
  return {
    kind: 'values' as const,
    values,
    colors: CATEGORICAL.slice(0, values.length),
    ...(more && { other: OTHER }),
  };
}

/** Numbers get ranges that hold about equally many rows, and any other type its commonest values. */
export async function classify(run: Run, view: View, column: string): Promise<Classes> {
  const known = await typed(run, view);
  const field = findField(nameable(known), column);
  if (field.type === 'geometry')
    throw new GeoshardError('usage', `The column ${quoted(field.name)} is a geometry, which cannot choose a colour.`);
  const input = auxiliary(known.plan);
  const rows: Plan = hasField(fieldsOf(input), ROW.name)
    ? input
    : { node: 'number', input, name: ROW.name, exact: true };
  const plan = { ...select(rows, [field, ROW], [VALUE, ROW.name]), typed: true };
  const value = { ...field, name: VALUE };
  const [sample, distinct] = [newSample(value), new Set<string>()];
  let [least, most, hasMissing] = [Infinity, -Infinity, false];
  const sampling = step(import.meta.url, sampleValues, value, (seen) => {
    sample.add(unpacked(seen.sample));
    if (distinct.size < MANY) for (const text of seen.distinct) distinct.add(text);
    [least, most] = [Math.min(least, seen.extremes[0]), Math.max(most, seen.extremes[1])];
    hasMissing ||= seen.hasMissing;
  });
  for await (const pipeline of compile(run, plan)) await drain(run, withStep(pipeline, sampling, 'sampling'));
  const values = sample.rows().column(VALUE);
  const classes = isNumeric(field)
    ? rangesOf(values, [...distinct], [least, most])
    : commonestOf(values, [...distinct]);
  return { column: field.name, missing: MISSING, hasMissing, ...classes };
}

/** Tells the class of a row, as its place among the colours. `other` comes after them, and then `missing`. */
export function classifier(classes: Classes): (values: Column, row: number) => number {
  const other = classes.colors.length;
  if (classes.kind === 'values') {
    const places = new Map<string | null, number>(classes.values.map((text, i) => [text, i])).set(null, other + 1);
    return (values, row) => places.get(values.text(row)) ?? other;
  }
  const { breaks } = classes;
  return (values, row) => {
    const number = numberIn(values, row);
    let below = 0;
    while (breaks[below] <= number) below++;
    return Number.isNaN(number) ? other + 1 : below;
  };
}
