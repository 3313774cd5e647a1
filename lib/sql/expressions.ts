// From the syntax of an expression to a checked one.
import type { A_Const, A_Expr, CaseExpr, CaseWhen, Node, TypeName } from 'libpg-query';
import { quoted } from '../base/errors.js';
import { type Call, type Expr, literal } from '../expr/expr.js';
import { constant, constantOf, refuse } from '../expr/library/entry.js';
import { combine } from '../expr/where/bind.js';
import { stringifyJson } from '../table/json.js';
import type { Binding } from './binding.js';
import { bindCall, bindParts, nameOfCall } from './calls.js';
import { suggestion } from './errors.js';
import { wordsOf } from './parse.js';
import { numberLiteral } from './resolve.js';
import type { Scope } from './scope.js';
import { bindSubquery } from './subqueries.js';
import { hardened, isNull, isPresent, not } from './terms.js';

type Bind = (node: Node | undefined) => Expr;

const unknown = (text: string | null): Expr => literal({ type: 'text', sql: 'unknown' }, text);

/** The parser leaves out a value that is 0, false or empty. */
function bindConstant(syntax: A_Const, binding: Binding): Expr {
  const { ival, fval, sval, boolval, bsval } = syntax;
  if (ival) return constant('integer', ival.ival ?? 0);
  if (fval) {
    const [, sign, digits] = /^(-?)(.*)/.exec(fval.fval?.replaceAll('_', '') ?? '') as string[];
    return numberLiteral(sign + (/^0[xob]/i.test(digits) ? BigInt(digits) : digits));
  }
  if (boolval) return constant('boolean', boolval.boolval ?? false);
  return bsval ? binding.unsupported(syntax, 'A string of bits') : unknown(sval ? (sval.sval ?? '') : null);
}

/** Text is like a quoted constant: its use tells its type. An object is a GeoJSON geometry, or else JSON. */
function bindParam(number: number, { surroundings: { params }, usedParams, tools }: Binding): Expr {
  const value = params[number - 1];
  if (value === undefined) refuse(`There is no value for $${number}.`);
  usedParams.add(number);
  if (value === null || typeof value === 'string') return unknown(value);
  if (typeof value === 'boolean') return constant('boolean', value);
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return numberLiteral(String(value));
  if (typeof value === 'number') return constant('double', value);
  if (value instanceof Date) return tools.coerce(unknown(value.toJSON() ?? String(value)), 'timestamp');
  if (value instanceof Uint8Array) return constant('binary', value);
  if (typeof value !== 'object') refuse(`$${number} is a ${typeof value}, which is not a value of SQL.`);
  const spatial = 'type' in value && ('coordinates' in value || 'geometries' in value);
  return tools.apply(spatial ? 'ST_GeomFromGeoJSON' : '::json', constant('text', stringifyJson(value)));
}

const TYPES: Record<string, string> = Object.fromEntries(
  [
    'integer int2 int4 int8',
    'double float4 float8',
    'decimal numeric',
    'boolean bool',
    'text varchar',
    'date',
    'timestamp timestamptz',
    'interval',
    'json jsonb',
    'binary bytea',
    'geometry',
    'geography',
  ].flatMap((line) => line.split(' ').map((name, _, [type]) => [name, type])),
);

/** The bits by which the parser says `INTERVAL '3' DAY`. */
const INTERVAL_UNITS: Record<number, string> = {
  2: 'month',
  4: 'year',
  8: 'day',
  1024: 'hour',
  2048: 'minute',
  4096: 'second',
};

function bindCast(value: Expr, syntax: TypeName, binding: Binding, bind: Bind): Expr {
  const { tools } = binding;
  const name = wordsOf(syntax.names).at(-1) as string;
  if (syntax.arrayBounds) binding.unsupported(syntax, 'An array');
  if (name === 'bpchar') binding.unsupported(syntax, 'char, unlike text and varchar,');
  if (!Object.hasOwn(TYPES, name))
    binding.refuse(syntax, `There is no type ${quoted(name)}.${suggestion(name, Object.keys(TYPES))}`);
  const type = TYPES[name];
  if (!syntax.typmods) return tools.apply(`::${type}`, value);
  if (type === 'decimal') return tools.apply('::decimal', value, ...syntax.typmods.map(bind));
  if (type === 'text') return tools.apply('left', tools.apply('::text', value), ...syntax.typmods.map(bind));
  const unit =
    type === 'interval' &&
    value.kind.sql === 'unknown' &&
    INTERVAL_UNITS[constantOf<number>(bind(syntax.typmods[0]), 'A unit')];
  if (!unit || syntax.typmods.length > 1) return binding.unsupported(syntax, `${name} with a modifier`);
  return tools.apply('::interval', constant('text', `${constantOf(value, 'The interval')} ${unit}`));
}

const itemsOf = (node: Node | undefined): Node[] | undefined =>
  node && ('List' in node ? node.List.items : 'A_ArrayExpr' in node ? (node.A_ArrayExpr.elements ?? []) : undefined);

function bindOperator(syntax: A_Expr, binding: Binding, bind: Bind): Expr {
  const { tools } = binding;
  const { kind, lexpr, rexpr } = syntax;
  const name = wordsOf(syntax.name).at(-1) as string;
  const operate = (operator: string, ...args: Expr[]): Expr =>
    operator.startsWith('!~') ? not(tools.apply(operator.slice(1), ...args)) : tools.apply(operator, ...args);
  if (!lexpr) return operate(name, bind(rexpr));
  const left = bind(lexpr);
  switch (kind) {
    case 'AEXPR_OP':
      return operate(name, left, bind(rexpr));
    case 'AEXPR_LIKE':
    case 'AEXPR_ILIKE': {
      const escaped =
        rexpr && 'FuncCall' in rexpr && nameOfCall(rexpr.FuncCall) === 'like_escape' && rexpr.FuncCall.args;
      return operate(name, left, ...(escaped || [rexpr]).map(bind));
    }
    case 'AEXPR_DISTINCT':
      return operate('#distinct', left, bind(rexpr));
    case 'AEXPR_NOT_DISTINCT':
      return not(operate('#distinct', left, bind(rexpr)));
    case 'AEXPR_NULLIF':
      return operate('nullif', hardened(left, tools), bind(rexpr));
    case 'AEXPR_IN':
    case 'AEXPR_OP_ANY':
    case 'AEXPR_OP_ALL': {
      const items = itemsOf(rexpr) ?? binding.unsupported(rexpr, 'An array, other than ARRAY[...],');
      const tests = (operator: string): Expr[] =>
        items.map((item) => tools.coerce(operate(operator, left, bind(item)), 'boolean'));
      if (items.length === 0) return constant('boolean', kind === 'AEXPR_OP_ALL');
      if (kind !== 'AEXPR_OP_ANY' && name === '<>') return not(combine('or', tests('=')));
      return combine(kind === 'AEXPR_OP_ALL' ? 'and' : 'or', tests(name));
    }
    case 'AEXPR_SIMILAR':
      return binding.unsupported(syntax, 'SIMILAR TO');
    default: {
      const [low, high] = (itemsOf(rexpr) ?? []).map(bind);
      const between = (a: Expr, b: Expr): Expr => combine('and', [operate('>=', left, a), operate('<=', left, b)]);
      const test = name.endsWith('SYMMETRIC')
        ? combine('or', [between(low, high), between(high, low)])
        : between(low, high);
      return name.startsWith('NOT') ? not(test) : test;
    }
  }
}

function bindCase({ arg, args = [], defresult }: CaseExpr, { tools }: Binding, bind: Bind): Expr {
  const subject = arg && bind(arg);
  const branches = args.flatMap((node) => {
    const { expr, result } = (node as { CaseWhen: CaseWhen }).CaseWhen;
    return [subject ? tools.apply('=', subject, bind(expr)) : bind(expr), bind(result)];
  });
  return tools.apply('#case', ...branches, defresult ? bind(defresult) : unknown(null));
}

/** Syntax that has no meaning here, by the name of its node. */
const REFUSED: Record<string, string> = {
  A_ArrayExpr: 'An array',
  A_Indirection: 'A subscript or a field, other than those of ST_Dump,',
  CollateClause: 'COLLATE',
  GroupingFunc: 'GROUPING',
  GroupingSet: 'ROLLUP, CUBE or GROUPING SETS',
  NamedArgExpr: 'An argument with a name',
  RowExpr: 'A row of several values',
};

function bindNode(node: Node, scope: Scope): Expr {
  const { binding } = scope;
  const { tools } = binding;
  const bind: Bind = (inner) => bindExpr(inner as Node, scope);
  const truth = (inner: Node | undefined): Expr => binding.at(inner, () => tools.coerce(bind(inner), 'boolean'));
  if ('A_Const' in node) return bindConstant(node.A_Const, binding);
  if ('ParamRef' in node) return bindParam(node.ParamRef.number ?? 0, binding);
  if ('ColumnRef' in node) {
    const words = wordsOf(node.ColumnRef.fields);
    if (words.at(-1) === '*') refuse('* can stand only in the list of a SELECT, or in count(*).');
    const expr = { ...binding.typed(scope.lookUp(words)[0].expr) };
    binding.places.set(expr, node.ColumnRef);
    return expr;
  }
  if ('A_Expr' in node) return bindOperator(node.A_Expr, binding, bind);
  if ('BoolExpr' in node) {
    const { boolop, args = [] } = node.BoolExpr;
    return boolop === 'NOT_EXPR' ? not(truth(args[0])) : combine(boolop === 'AND_EXPR' ? 'and' : 'or', args.map(truth));
  }
  if ('NullTest' in node)
    return (node.NullTest.nulltesttype === 'IS_NULL' ? isNull : isPresent)(bind(node.NullTest.arg));
  if ('BooleanTest' in node) {
    const { arg, booltesttype: test = '' } = node.BooleanTest;
    const value = test.endsWith('FALSE') ? not(truth(arg)) : truth(arg);
    const holds = test.endsWith('UNKNOWN') ? isNull(value) : tools.apply('#true', value);
    return test.includes('NOT') ? not(holds) : holds;
  }
  if ('CaseExpr' in node) return bindCase(node.CaseExpr, binding, bind);
  if ('CoalesceExpr' in node) return tools.apply('coalesce', ...(node.CoalesceExpr.args ?? []).map(bind));
  if ('MinMaxExpr' in node)
    return tools.apply(
      node.MinMaxExpr.op === 'IS_LEAST' ? 'least' : 'greatest',
      ...(node.MinMaxExpr.args ?? []).map(bind),
    );
  if ('TypeCast' in node) return bindCast(bind(node.TypeCast.arg), node.TypeCast.typeName as TypeName, binding, bind);
  if ('SubLink' in node) return bindSubquery(node.SubLink, scope, node.SubLink.testexpr && bind(node.SubLink.testexpr));
  if ('FuncCall' in node) {
    if (nameOfCall(node.FuncCall) === 'st_dump')
      refuse('ST_Dump gives two columns. Write (ST_Dump(...)).geom or (ST_Dump(...)).path.');
    return bindCall(node.FuncCall, scope, bind);
  }
  if ('A_Indirection' in node) {
    const { arg, indirection } = node.A_Indirection;
    const field = ['path', 'geom'].indexOf(wordsOf(indirection).join('.'));
    if (arg && 'FuncCall' in arg && nameOfCall(arg.FuncCall) === 'st_dump' && field >= 0)
      return bindParts((bindCall(arg.FuncCall, scope, bind) as Call).args[0], scope)[field];
  }
  if ('SQLValueFunction' in node) {
    const { op = '' } = node.SQLValueFunction;
    if (!/(DATE|TIMESTAMP)$/.test(op)) binding.unsupported(node, op.slice('SVFOP_'.length));
    return tools.apply(op.endsWith('DATE') ? '::date' : '::timestamp', tools.apply('now'));
  }
  const [type] = Object.keys(node);
  return binding.unsupported(node, REFUSED[type] ?? `This kind of expression, ${type},`);
}

export function bindExpr(node: Node, scope: Scope): Expr {
  const { binding } = scope;
  return binding.at(node, () => binding.tools.fold(bindNode(node, scope)));
}

export function bindCondition(node: Node, scope: Scope): Expr {
  return scope.binding.at(node, () => scope.binding.tools.coerce(bindExpr(node, scope), 'boolean'));
}

/** What a column is called if the user does not say. */
export function nameOf(node: Node | undefined): string | undefined {
  if (!node) return undefined;
  if ('ColumnRef' in node) return wordsOf(node.ColumnRef.fields).at(-1);
  if ('FuncCall' in node) return nameOfCall(node.FuncCall);
  if ('TypeCast' in node) return nameOf(node.TypeCast.arg) ?? wordsOf(node.TypeCast.typeName?.names).at(-1);
  if ('A_Indirection' in node) return wordsOf(node.A_Indirection.indirection).at(-1);
  if ('CaseExpr' in node) return nameOf(node.CaseExpr.defresult) ?? 'case';
  if ('CoalesceExpr' in node) return 'coalesce';
  if ('MinMaxExpr' in node) return node.MinMaxExpr.op === 'IS_LEAST' ? 'least' : 'greatest';
  if ('A_Expr' in node) return node.A_Expr.kind === 'AEXPR_NULLIF' ? 'nullif' : undefined;
  if (!('SubLink' in node)) return undefined;
  const { subLinkType, subselect } = node.SubLink;
  const [target] =
    subLinkType === 'EXPR_SUBLINK' && subselect && 'SelectStmt' in subselect
      ? (subselect.SelectStmt.targetList ?? [])
      : [];
  if (target && 'ResTarget' in target) return target.ResTarget.name ?? nameOf(target.ResTarget.val);
  return subLinkType === 'EXISTS_SUBLINK' ? 'exists' : undefined;
}
