// The InputFormat for CSV, TSV, Hive's tables and files of one geometry on each line.
import { isUtf8 } from '../../base/bytes.js';
import { GeoshardError, quoted } from '../../base/errors.js';
import { parseCrs } from '../../geometry/crs.js';
import { type Field, isNumeric, withUniqueNames } from '../../table/schema.js';
import { withTypes } from '../column-options.js';
import type { BatchFormat, InputFile, PlanContext, ReadOptions } from '../input-format.js';
import { NOT_UTF8, rangeProbes, rangeSplits } from './chunks.js';
import { DateFormat } from './date-format.js';
import { findDecimalCommas, POINTS, WITH_COMMA } from './decimal-commas.js';
import { type Detection, detect, geometryColumns, hasEmptyExtra } from './detect.js';
import { DELIMITERS, type Dialect } from './dialect.js';
import { sridOf, sridOfCell } from './geometry-cell.js';
import { Head, type HeadRow } from './head.js';
import { checkAxes, checkLastRow } from './odd-rows.js';
import { readDelimited, type TextSplit } from './reader.js';
import type { Syntax } from './tokenizer.js';

/** Where a file's rows start, and which of its cells is each of the first file's. */
interface Body {
  syntax: Syntax;
  trailing: boolean;
  start: number;
  line: number;
  order: number[];
}

/** The place in `header` of each name, if it has just those names. A repeated name keeps its order. */
function matchNames(names: readonly string[], { cells }: HeadRow): number[] | undefined {
  if (cells.length !== names.length && !hasEmptyExtra(cells, names.length)) return undefined;
  const free: (string | undefined)[] = cells.map((cell) => cell.toLowerCase());
  const order = names.map((name) => {
    const position = free.indexOf(name.toLowerCase());
    if (position >= 0) free[position] = undefined;
    return position;
  });
  return order.includes(-1) ? undefined : order;
}

function findBody(file: InputFile, head: Head, model: Detection, modelLabel: string): Body {
  const { delimiter, newline, quoting } = model.syntax;
  const { syntax, rows } = head.reading(delimiter === newline ? head.newline : delimiter, quoting);
  const whole: Body = { syntax, trailing: false, start: head.start, line: 1, order: model.names.map((_, i) => i) };
  if (!model.header) return whole;
  for (const row of rows) {
    const order = matchNames(model.names, row);
    if (!order) continue;
    if (!isUtf8(head.bytesOf(row))) throw new GeoshardError('input', `${file.label}, line ${row.line}: ${NOT_UTF8}.`);
    const endsEmpty = ({ cells }: HeadRow): boolean => hasEmptyExtra(cells, order.length);
    const data = rows.slice(rows.indexOf(row) + 1);
    // One row with a cell too many may have a delimiter inside a value, but not all rows would.
    const trailing = endsEmpty(row) || (data.length > 1 && data.every(endsEmpty));
    return { ...whole, trailing, start: row.end, line: row.nextLine, order };
  }
  if (rows.length === 0) return whole;
  const list = (names: string[]): string => names.slice(0, 20).map(quoted).join(', ');
  const difference = `${file.label} has the columns ${list(rows[0].cells)}, but ${modelLabel} has ${list(model.names)}`;
  throw new GeoshardError('input', `${difference}. Read them apart, or give --no-header if they have no headers.`);
}

/** The first SRID that a geometry of this column names. */
function findSrid({ data }: Detection, column: number): number | undefined {
  const cells = data.map((row) => row.cells[column] ?? '').filter((cell) => /^('?SRID|0|\\)/i.test(cell));
  for (const cell of cells) {
    const srid = Number(/^'?SRID\s*=\s*(\d+)/i.exec(cell)?.[1] ?? sridOfCell(cell));
    if (srid > 0) return srid;
  }
  return undefined;
}

/** Finds the attributes that `--date-format` is for, by their cells, and gives them their type. */
function findDates(
  format: string,
  { data }: Detection,
  attributes: number[],
  fields: Field[],
  context: PlanContext,
): Dialect['dates'] {
  const dateFormat = new DateFormat(format);
  const dates: Dialect['dates'] = { format, cells: [], unknown: [] };
  for (const [i, cell] of attributes.entries()) {
    const values = data
      .map(({ cells }) => cells[cell])
      .filter((value) => value && !context.options.nullValues?.includes(value));
    const { name, type, untyped, spelling } = fields[i];
    const matching = values.filter((value) => dateFormat.matches(value)).length;
    if (!untyped && !['text', 'date', 'timestamp'].includes(type)) continue;
    if (type === 'text' && values.length === 0) dates.unknown.push(cell);
    else if (type !== 'text' || matching * 2 >= values.length) {
      dates.cells.push(cell);
      if (untyped) fields[i] = { name, type: dateFormat.hasTime ? 'timestamp' : 'date', spelling };
    }
  }
  if (dates.cells.length === 0 && data.length > 0) {
    context.warn(`In the first rows, no column has dates that are spelled as --date-format ${format} says.`);
  }
  return dates;
}

/** The cells that are numbers with decimal commas. `splits` are whole files, read with none but the coordinates so. */
async function commaCells(
  splits: TextSplit[],
  { data, geometry }: Detection,
  attributes: number[],
  fields: Field[],
  context: PlanContext,
): Promise<number[]> {
  const verdicts = await findDecimalCommas(splits, attributes.length, context.breathe);
  const inCoordinates = geometry.length > 1 && data.some(({ cells }) => geometry.some((i) => cells[i]?.includes(',')));
  const hasCommas = inCoordinates || verdicts.includes(WITH_COMMA);
  return attributes.filter((_, i) => {
    const { name, type, untyped } = fields[i];
    if (!untyped && !isNumeric(fields[i])) return false;
    if (verdicts[i] !== POINTS || !hasCommas) return verdicts[i] === WITH_COMMA;
    if (untyped) {
      const finding = `The input has decimal commas, but the points in column ${quoted(name)} are read as decimal points`;
      context.warn(`${finding}. If 1.500 means 1500 there, give --types ${name}:integer; if 1.5, ${name}:double.`);
    }
    return type === 'integer';
  });
}

/** Detects from the first file that has a geometry and rows to go by, or else from the nearest to that. */
async function detectIn(files: InputFile[], options: ReadOptions): Promise<[Detection, string]> {
  const worth = ({ geometry, data }: Detection): number => (geometry.length > 0 ? 2 : 0) + (data.length > 0 ? 1 : 0);
  let best: [Detection, string] | undefined;
  let failure: unknown;
  for (const file of files) {
    try {
      const detection = detect(await Head.of(file), file.label, options);
      if (!best || worth(detection) > worth(best[0])) best = [detection, file.label];
      if (detection.geometry.length > 0 && detection.data.length > 0) break;
    } catch (error) {
      failure ??= error;
    }
  }
  if (best) return best;
  throw failure;
}

const delimited: BatchFormat<TextSplit> = {
  text: true,

  async plan(files, context) {
    const [model, label] = await detectIn(files, context.options);
    const { syntax, names, geometry, header } = model;
    const { types, nullValues, dateFormat, crs } = context.options;
    const latitudes = checkAxes(model, label, context);
    const srid = geometry.length === 1 ? findSrid(model, geometry[0]) : undefined;
    const attributes = names.map((_, i) => i).filter((i) => geometry.length > 1 || i !== geometry[0]);
    const spelling = { nullWords: nullValues === undefined };
    const otherGeometries = context.options.everyGeometry ? geometryColumns(model.data) : [];
    const named = attributes.map((i): Field => {
      const name = names[i] || `c${i + 1}`;
      if (!otherGeometries.includes(i)) return { name, type: 'text', untyped: true, spelling };
      const own = findSrid(model, i) ?? crs;
      return { name, type: 'geometry', crs: own ? parseCrs(String(own)) : null };
    });
    const fields = withTypes(withUniqueNames(named), types);
    const dates = dateFormat === undefined ? undefined : findDates(dateFormat, model, attributes, fields, context);
    const hive = !header && (syntax.delimiter === DELIMITERS.tab || syntax.delimiter === DELIMITERS['ctrl-a']);
    const bodies: (Body & { file: InputFile; dialect: Dialect })[] = [];
    for (const file of files) {
      const head = await Head.of(file);
      const body = findBody(file, head, model, label);
      const own = (cells: number[]): number[] => cells.map((i) => body.order[i]);
      const dialect: Dialect = {
        ...body.syntax,
        width: names.length,
        geometry: own(geometry),
        attributes: own(attributes),
        trailing: body.trailing,
        nulls: [...(nullValues ?? []), ...(hive ? ['\\N'] : [])],
        nullWords: spelling.nullWords,
        dates: dates && { ...dates, cells: own(dates.cells), unknown: own(dates.unknown) },
        latitudes,
        decimalCommas: [],
        srid: srid ?? sridOf(crs ? parseCrs(crs) : null),
      };
      // Programs write the files that have no header, and add no totals. One warning about a row is enough.
      if (header && (await checkLastRow(file, head, dialect, context))) dialect.latitudes = false;
      bodies.push({ ...body, file, dialect });
    }

    const splitsOf = (splitBytes: number, commas: number[]): TextSplit[] =>
      bodies.flatMap(({ file, start, line, order, dialect }) => {
        const decimalCommas = commas.map((i) => order[i]);
        return rangeSplits(file, start, line, splitBytes).map((split) => ({
          ...split,
          dialect: { ...dialect, decimalCommas },
        }));
      });
    const semicolons = syntax.delimiter === DELIMITERS.semicolon;
    const commas = semicolons && geometry.length > 1 ? [...geometry] : [];
    if (semicolons) {
      const found = await commaCells(splitsOf(Number.MAX_SAFE_INTEGER, commas), model, attributes, fields, context);
      commas.push(...found.filter((cell) => !commas.includes(cell)));
    }
    const delimiter = syntax.delimiter === syntax.newline ? null : String.fromCharCode(syntax.delimiter);
    return {
      fields,
      crs: srid ? parseCrs(String(srid)) : null,
      noGeometry: model.noGeometry,
      geometryName: geometry.length === 1 ? names[geometry[0]] || undefined : undefined,
      splits: splitsOf(context.splitBytes, commas),
      detected: {
        delimiter,
        header: header !== undefined,
        titleLines: model.titles,
        geometry: geometry.map((i) => names[i]),
      },
    };
  },

  read: (split, { fields }, context) => readDelimited(split, fields, context),
  probes: rangeProbes,
};

export default delimited;
