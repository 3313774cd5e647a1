// Functions that turn values into others: casts, periods of time, and what orders the values of loosely typed columns.

import { BadValue, GeoshardError, quoted } from '../base/errors.js';
import { cast } from '../table/cast.js';
import { Column, ColumnBuilder, NULL, numberAt } from '../table/column.js';
import { geometryOfColumns } from '../table/geometry-columns.js';
import { reprojectorOf } from '../table/reprojected.js';
import { DOUBLE, TEXT } from '../table/schema.js';
import { formatDate } from '../table/time.js';
import { columnOfValues } from '../table/values.js';
import { type Definition, labelOf } from './expr.js';
import { Instant, readTime, standsForNoTime } from './instants.js';

const instant = new Instant();

/** Days and months are UTC's. */
function period(unit: 'day' | 'month'): Definition {
  return {
    about: `The ${unit} of a time, or of text that spells one.`,
    run(call, { evaluate }) {
      const times = evaluate(call.args[0]);
      const builder = new ColumnBuilder(call.kind, times.length);
      const months = new Map<number, string>();
      for (let row = 0; row < times.length; row++) {
        if (times.sizes[row] === NULL) {
          builder.endNull();
          continue;
        }
        if (
          !readTime(times, row, instant) &&
          !readTime(columnOfValues({ ...TEXT, name: '' }, [times.text(row)?.trim()]), 0, instant)
        ) {
          standsForNoTime(times, row, labelOf(call));
          const finding = `${quoted(times.text(row) ?? '')} in column ${quoted(labelOf(call))} is not a date, so it has no ${unit}`;
          throw new GeoshardError('input', `${finding}. See --date-format and --null-values.`);
        }
        const day = Math.floor(instant.seconds / 86_400);
        if (unit === 'month' && !months.has(day)) months.set(day, formatDate(day).slice(0, -3));
        if (unit === 'month') builder.out.ascii(months.get(day) as string);
        else builder.out.i32(day);
        builder.end();
      }
      return builder.finish();
    },
  };
}

export const CONVERSIONS: Record<string, Definition> = {
  cast: {
    about: 'The value as another type, by way of its text.',
    run: (call, { evaluate }) => cast(evaluate(call.args[0]), { ...call.kind, name: labelOf(call) }),
    print: ([value], { kind }) => `${value}::${kind.type}`,
  },
  try_cast: {
    about: 'The same, or null if it does not fit.',
    run: (call, { evaluate }) => cast(evaluate(call.args[0]), { ...call.kind, name: '' }, () => {}),
  },
  geometry_from: {
    about: 'A geometry from its text, from x and y, or from the sides of a box.',
    run: ({ args }, { evaluate }) =>
      geometryOfColumns(
        args.map((arg) => evaluate(arg)),
        args.map(labelOf),
        (_row, reason) => {
          throw new BadValue(reason);
        },
      ),
  },
  reproject: {
    about: 'The geometry in another CRS, or with longitudes from ±180.',
    run: ({ args, settings }, { evaluate, warn }) => reprojectorOf(settings, warn)(evaluate(args[0])),
  },
  day: period('day'),
  month: period('month'),
  time_rank: {
    about: 'The seconds since 1970 of text that spells a time, null for a word such as NA, and NaN for other text.',
    run(call, { evaluate }) {
      const texts = evaluate(call.args[0]);
      const label = labelOf(call);
      const builder = new ColumnBuilder(DOUBLE, texts.length);
      for (let row = 0; row < texts.length; row++) {
        const isTime = texts.sizes[row] !== NULL && readTime(texts, row, instant);
        builder.out.f64(isTime ? instant.seconds + instant.nanos / 1e9 : Number.NaN);
        if (isTime || (texts.sizes[row] !== NULL && !standsForNoTime(texts, row, label))) builder.end();
        else builder.endNull();
      }
      return builder.finish();
    },
  },
  unless_nan: {
    about: 'The first argument, or null where the second is NaN.',
    run({ args }, { evaluate }) {
      const [{ kind, bytes, starts, sizes, view }, tests] = args.map((arg) => evaluate(arg));
      const isNan = (row: number): boolean => tests.sizes[row] !== NULL && Number.isNaN(numberAt(tests, row));
      return new Column(
        kind,
        bytes,
        starts,
        sizes.map((size, row) => (isNan(row) ? NULL : size)),
        view,
      );
    },
  },
};
