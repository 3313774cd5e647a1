// A layer is one table in a file. A source reads the one that `layer` names, or several as one if they are alike.
import { GeoshardError, quoted } from '../base/errors.js';
import { type Crs, crsName, parseCrs, sameCrs } from '../geometry/crs.js';
import { type Field, type Kind, namesOf, sameKind, TEXT, timestampKind } from '../table/schema.js';
import type { PlanContext, ReadOptions } from './input-format.js';

const listed = (names: readonly string[]): string =>
  names.slice(0, 50).map(quoted).join(', ') + (names.length > 50 ? ' and more' : '');

export function severalLayers(label: string, names: readonly string[]): GeoshardError {
  return new GeoshardError(
    'usage',
    `${label} has the layers ${listed(names)}. Choose one with --layer, or in SQL as source.layer.`,
  );
}

export function noSuchLayer(label: string, layer: string, names: readonly string[]): GeoshardError {
  const others = names.length > 0 ? `Its layers are ${listed(names)}` : 'It has none';
  return new GeoshardError('usage', `${label} has no layer ${quoted(layer)}. ${others}.`);
}

/** Which of a file's layers the options choose, if any. Letter case counts only where it must. */
export function chosenLayer<Name extends string>(
  label: string,
  names: readonly Name[],
  { layer }: ReadOptions,
): Name | undefined {
  const found = names.find((it) => it === layer) ?? names.find((it) => it.toLowerCase() === layer?.toLowerCase());
  if (found === undefined && layer !== undefined) throw noSuchLayer(label, layer, names);
  return found;
}

/** A kind that holds the values of both. */
function widen(a: Kind, b: Kind): Kind {
  if (a.type === 'timestamp' && b.type === 'timestamp') {
    return timestampKind(Boolean(a.nanoseconds || b.nanoseconds), Boolean(a.local && b.local));
  }
  if (sameKind(a, b)) return a;
  return [a, b].every(({ type }) => type === 'integer' || type === 'double') ? { type: 'double' } : TEXT;
}

export function widenField(field: Field, kind: Kind, where: string, { warn }: PlanContext): Field {
  const wider = widen(field, kind);
  if (field.type !== kind.type) {
    warn(`In ${where}, column ${quoted(field.name)} is of more than one type, so it is read as ${wider.type}.`);
  }
  return { ...wider, name: field.name };
}

export function commonFields([first, ...others]: { label: string; fields: Field[] }[], context: PlanContext): Field[] {
  const columns = ({ fields }: typeof first): string => namesOf(fields).join(', ') || 'none';
  return others.reduce((fields, other) => {
    if (JSON.stringify(namesOf(other.fields)) !== JSON.stringify(namesOf(fields))) {
      const both = `${first.label} has ${columns(first)}, but ${other.label} has ${columns(other)}`;
      throw new GeoshardError('input', `The files' columns differ: ${both}. Read them separately.`);
    }
    return fields.map((field, i) => widenField(field, other.fields[i], 'these files', context));
  }, first.fields);
}

export function commonCrs(
  layers: { label: string; crs?: Crs | null }[],
  { options, warn }: PlanContext,
): Crs | undefined {
  const model = layers.find(({ crs }) => crs);
  if (!model?.crs) return undefined;
  const given = options.crs === undefined ? undefined : parseCrs(options.crs);
  for (const { label, crs: own } of layers) {
    const crs = own ?? given;
    const theirs = `${model.label} is in ${crsName(model.crs)}`;
    if (!crs) warn(`${label} names no CRS. ${theirs}, so it is taken to be too.`);
    else if (!sameCrs(crs, model.crs)) {
      const remedy = 'Convert them apart, to one CRS, with --to-crs.';
      throw new GeoshardError('input', `${label} is in ${crsName(crs)}, but ${theirs}. ${remedy}`);
    }
  }
  return model.crs;
}
