// Aggregates of numbers, text and other plain values.
import { type Column, numberAt } from '../../table/column.js';
import { encodeKeys, sortedOrder } from '../../table/keys.js';
import { aggregateCall } from '../aggregates.js';
import { type Call, call, type Expr } from '../expr.js';
import { constant, constantOf, defined, type Entry, macro, refuse, type Tools } from './entry.js';
import { Fold, Gather, type Gatherer, type Gathering } from './gather.js';
import { readerOf } from './rowwise.js';

/** An aggregate that needs all the values of a group at once. */
export function gathering(
  signature: string,
  about: string,
  gatherer: (call: Call<never>) => Gatherer,
  extras?: Parameters<typeof defined>[3],
): Entry {
  const entry: Entry = defined(
    signature,
    about,
    { start: (it) => new Gather(it as Call<Gathering>, entry.names[0], gatherer(it)) },
    { takesNulls: true, ...extras },
  );
  return entry;
}

/** A count, a mean and a sum of squared deviations, which merge without loss (Chan, Golub and LeVeque). */
function spread(names: string, about: string, lost: number, finish: (variance: number) => number): Entry {
  const start = (it: Call): Fold<number> =>
    new Fold(it, {
      empty: [0, 0, 0],
      of: (value) => [1, value, 0],
      combine(totals, at, [count, mean, squares]) {
        if (count === 0) return;
        const [before, gap] = [totals[at], mean - totals[at + 1]];
        totals[at] += count;
        totals[at + 1] += (gap * count) / totals[at];
        totals[at + 2] += squares + (gap * gap * before * count) / totals[at];
      },
      finish: ([count, , squares]) => (count > lost ? finish(squares / (count - lost)) : null),
    });
  return defined(`${names}(double): double`, about, { start }, { takesNulls: true });
}

function fractionOf({ args }: Call): number {
  const fraction = constantOf<number>(args[1], 'The fraction');
  return fraction >= 0 && fraction <= 1 ? fraction : refuse(`The fraction ${fraction} is not between 0 and 1.`);
}

/** The arguments are the value, the fraction, and whether the order is descending. */
function percentile(it: Call, values: Column): number {
  const sorted = new Float64Array(values.length).map((_, row) => numberAt(values, row)).sort();
  if (constantOf(it.args[2], '')) sorted.reverse();
  const rank = fractionOf(it) * (sorted.length - 1);
  const [low, high] = [sorted[Math.floor(rank)], sorted[Math.ceil(rank)]];
  return low === high ? low : low + (high - low) * (rank % 1);
}

function percentileValue(it: Call, values: Column): unknown {
  const sorted = sortedOrder(encodeKeys([values], values.length, [{ descending: constantOf(it.args[2], '') }]));
  const row = sorted[Math.max(0, Math.ceil(fractionOf(it) * sorted.length) - 1)];
  return values.kind.type === 'json' ? values.text(row) : readerOf(values, 'exact')(row);
}

const joined = (values: Column, between: string): string =>
  Array.from(values.starts, (_, row) => values.text(row)).join(between);

const builtIn = (name: string) => (args: Expr[]) => aggregateCall(name, args);

/** Has the user told at once of a constant that is wrong, and not when the rows have been read. */
function checking(check: (call: Call) => unknown): (call: Call) => Call {
  return (it) => {
    check(it);
    return it;
  };
}

/** Aggregates intervals as doubles. */
function ofIntervals(name: string): (args: Expr[], tools: Tools) => Expr {
  return ([length, ...rest], tools) => {
    const ticks: Expr = { ...length, kind: { type: 'integer' } };
    return tools.apply('*', constant('interval', 1), tools.apply(name, ticks, ...rest));
  };
}

export const TOTALS: Entry[] = [
  macro('count(any?): integer', 'The number of rows, or of values that are not null.', builtIn('count')),
  macro('sum(exact): exact', 'The sum, of numbers or of intervals.', builtIn('sum')),
  macro('sum(double): double', '', builtIn('sum')),
  macro('sum(interval): interval', '', builtIn('sum')),
  macro('avg(exact): double', 'The mean, of numbers or of intervals.', builtIn('avg')),
  macro('avg(double): double', '', builtIn('avg')),
  macro('avg(interval): interval', '', ofIntervals('avg')),
  macro('min(any): any', 'The least value.', builtIn('min')),
  macro('max(any): any', 'The greatest value.', builtIn('max')),
  macro('any_value(any): any', 'One of the values.', builtIn('any_value')),
  macro('bool_and every(boolean): boolean', 'Whether all are true.', builtIn('min')),
  macro('bool_or(boolean): boolean', 'Whether any is true.', builtIn('max')),
  spread('stddev stddev_samp', 'The standard deviation of a sample.', 1, Math.sqrt),
  spread('stddev_pop', 'That of a population.', 0, Math.sqrt),
  spread('variance var_samp', 'The variance of a sample.', 1, Number),
  spread('var_pop', 'That of a population.', 0, Number),
  gathering(
    'percentile_cont(double, double, boolean): double',
    '`percentile_cont(0.5) WITHIN GROUP (ORDER BY x)` is the median.',
    (it) => ({ finish: (values) => percentile(it, values) }),
    { bind: checking(fractionOf) },
  ),
  macro('percentile_cont(interval, double, boolean): interval', '', ofIntervals('percentile_cont')),
  gathering(
    'percentile_disc(any, double, boolean): any',
    'The same, but always one of the values.',
    (it) => ({ finish: (values) => percentileValue(it, values) }),
    { bind: (it) => ({ ...checking(fractionOf)(it), kind: { ...it.args[0].kind, nanoseconds: undefined } }) },
  ),
  gathering(
    'string_agg(text, text): text',
    'The values with a separator between them.',
    ({ args }) => ({ finish: (values) => joined(values, constantOf(args[1], '')) }),
    { bind: checking(({ args }) => constantOf(args[1], 'The separator')) },
  ),
  gathering(
    'array_agg json_agg jsonb_agg(any): json',
    'The values as a JSON array, with the nulls.',
    () => ({ finish: (values) => `[${joined(values, ',')}]` }),
    {
      bind: (it, tools) => ({
        ...it,
        args: [call('coalesce', [tools.apply('to_json', it.args[0]), tools.apply('::json', constant('text', 'null'))])],
      }),
    },
  ),
];
