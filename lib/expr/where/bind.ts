// Checks the syntax of a filter against the columns that there are, and makes it an expression.
import { hexOf } from '../../base/bytes.js';
import { GeoshardError, quoted } from '../../base/errors.js';
import { BOOLEAN, DOUBLE, type Field, findField, GEOMETRY, isNumeric, type Kind, TEXT } from '../../table/schema.js';
import { needsDateFormat } from '../../table/time.js';
import { EQUAL, GREATER, LESS, mirrored } from '../comparisons.js';
import { type Call, call, column, columnsIn, condition, type Expr, literal } from '../expr.js';
import { described, isTime, literalFor } from './literals.js';
import type { Operand, Syntax } from './parser.js';

function refuse(message: string): never {
  throw new GeoshardError('usage', message);
}

function fieldOf({ type, text }: Operand, fields: readonly Field[]): Field {
  if (type !== 'column') refuse(`The filter has the ${type} ${quoted(text)} where it needs a column or a comparison.`);
  const field = text.toLowerCase() === GEOMETRY.name ? GEOMETRY : findField(fields, text);
  if (field.type === 'geometry') refuse('A filter tests attributes, not the geometry. Use a spatial query for that.');
  return field;
}

/** Flattens the terms, and gathers the equalities of a column under OR into one list, which can be searched. */
export function combine(name: 'and' | 'or', given: Expr[]): Expr {
  const lists = new Map<string, string[]>();
  const terms: Expr[] = [];
  for (const term of given.flatMap((it) => (it.op === 'call' && it.name === name ? it.args : [it]))) {
    if (name === 'and' || term.op !== 'call' || term.name !== 'in') {
      terms.push(term);
      continue;
    }
    const key = JSON.stringify(term.args);
    if (!lists.has(key)) terms.push({ ...term, settings: lists.set(key, []).get(key) });
    for (const cell of (term as Call<string[]>).settings) lists.get(key)?.push(cell);
  }
  return terms.length === 1 ? terms[0] : condition(name, terms);
}

/** A `json` column may mix numbers, strings and booleans, so it is read as whatever it is compared with. */
function readAs(field: Field, { type, text }: Operand): Expr {
  if (field.type !== 'json') return column(field);
  const number = /^-?\d{16,}$/.test(text) ? 'integer' : 'double';
  return call('try_cast', [column(field)], {
    kind: { type: type === 'number' ? number : type === 'boolean' ? 'boolean' : 'text' },
  });
}

/** Compares a value with a literal, which need not be one that the value's type can hold. */
export function withLiteral(value: Expr, wanted: number, operand: Operand): Expr {
  const { kind } = value;
  if (kind.type === 'text' && wanted !== EQUAL && wanted !== (LESS | GREATER) && needsDateFormat(operand.text)) {
    refuse(`The filter has the date ${quoted(operand.text)}. Begin it with the year, and see --date-format.`);
  }
  const { cell, side } = literalFor(operand, { ...kind, name: columnsIn(value)[0] ?? '' });
  // No integer equals 2.5: those up to and including 2 are less.
  const orders = side === 0 ? wanted : (wanted & ~EQUAL) | (wanted & (side > 0 ? LESS : GREATER) ? EQUAL : 0);
  if (orders !== EQUAL && orders !== (LESS | GREATER))
    return condition('compare', [value, { op: 'literal', kind, cell: hexOf(cell) }], { settings: orders });
  // In a column of mixed values, one of another kind differs from all those in the list.
  const args = value.op === 'call' && value.name === 'try_cast' ? [value, ...value.args] : [value];
  const equals = condition('in', args, { settings: [hexOf(cell)] });
  return orders === EQUAL ? equals : condition('not', [equals]);
}

function withColumn(field: Field, orders: number, other: Field): Expr {
  const both = (test: (kind: Kind) => boolean): boolean => test(field) && test(other);
  if (
    both(isNumeric) ||
    both((kind) => isTime(kind) || kind.type === 'text') ||
    both(({ type }) => type === 'boolean')
  ) {
    return condition('compare', [column(field), column(other)], { settings: orders });
  }
  return refuse(`The filter compares ${described(field)}, with ${described(other)}. Set their types with --types.`);
}

/** Such as the `1 = 1` that programs start a filter with. */
function betweenLiterals(left: Operand, orders: number, right: Operand): Expr {
  if (left.type !== right.type) {
    refuse(`The filter compares the ${left.type} ${quoted(left.text)} with a ${right.type}. Is one meant as a column?`);
  }
  const args = [left, right].map(({ type, text }) =>
    type === 'number' ? literal(DOUBLE, Number(text)) : literal(TEXT, text),
  );
  return condition('compare', args, { settings: orders });
}

function comparison(left: Operand, orders: number, right: Operand, fields: readonly Field[]): Expr {
  if (left.type !== 'column' && right.type === 'column') return comparison(right, mirrored(orders), left, fields);
  const field = left.type === 'column' ? fieldOf(left, fields) : undefined;
  if (left.type === 'null' || right.type === 'null') return literal(BOOLEAN, null);
  if (!field) return betweenLiterals(left, orders, right);
  return right.type === 'column'
    ? withColumn(field, orders, fieldOf(right, fields))
    : withLiteral(readAs(field, right), orders, right);
}

export function bindWhere(syntax: Syntax, fields: readonly Field[]): Expr {
  if ('terms' in syntax)
    return combine(
      syntax.op,
      syntax.terms.map((term) => bindWhere(term, fields)),
    );
  if (syntax.op === 'not') return condition('not', [bindWhere(syntax.term, fields)]);
  const { left } = syntax;
  if (syntax.op === 'compare') return comparison(left, syntax.orders, syntax.right, fields);
  if (syntax.op === 'null') {
    return left.type === 'column'
      ? condition('is_null', [column(fieldOf(left, fields))])
      : literal(BOOLEAN, left.type === 'null');
  }
  if (syntax.op === 'like') {
    const field = fieldOf(left, fields);
    const text = readAs(field, { type: 'string', text: syntax.pattern });
    if (text.kind.type !== 'text') refuse(`LIKE needs text, not ${described(field)}. Set the type with --types.`);
    return condition('like', [text], { settings: syntax.pattern });
  }
  const field = left.type === 'boolean' || left.type === 'null' ? undefined : fieldOf(left, fields);
  if (field && field.type !== 'boolean') {
    refuse(
      `The filter needs a boolean, not ${described(field)}. Compare it with a value, or set the type with --types.`,
    );
  }
  return comparison(left, EQUAL, { type: 'boolean', text: 'true' }, fields);
}
