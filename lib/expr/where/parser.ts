// The languages of `--where` and `--order-by`, as far as their syntax goes. docs/filters.md describes them.

import { GeoshardError, quoted } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { SortKey } from '../../table/keys.js';
import { parseInstant } from '../../table/time.js';
import { EQUAL, GREATER, LESS } from '../comparisons.js';

interface Token {
  /** A `name` was in double quotes; a `word` is a keyword or a name without them. */
  type: 'word' | 'name' | 'string' | 'number' | 'symbol' | 'end';
  text: string;
  at: number;
}

const SPACE = /\s*/y;
const PATTERNS = [
  ['number', /[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?(?![\p{ID_Continue}.])/iuy],
  ['word', /[\p{ID_Start}_][\p{ID_Continue}$\u200c\u200d]*/uy],
  ['symbol', /<>|[<>!]=|[=<>(),]/y],
] as const;

function syntaxError(text: string, at: number, problem: string): GeoshardError {
  const position = [...text.slice(0, at)].length + 1;
  return new GeoshardError('usage', `${quoted(text)} has an error at position ${position}: ${problem}.`);
}

/** The token at a position, and where it ends. */
function tokenAt(text: string, at: number): [Token, number] {
  if (at === text.length) return [{ type: 'end', text: '', at }, at];
  const quote = text[at];
  if (quote === "'" || quote === '"') {
    let end = text.indexOf(quote, at + 1);
    while (end >= 0 && text[end + 1] === quote) end = text.indexOf(quote, end + 2);
    if (end < 0) throw syntaxError(text, at, `this ${quote} is never closed`);
    const content = text.slice(at + 1, end).replaceAll(quote + quote, quote);
    return [{ type: quote === "'" ? 'string' : 'name', text: content, at }, end + 1];
  }
  for (const [type, pattern] of PATTERNS) {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) return [{ type, text: match[0], at }, pattern.lastIndex];
  }
  const found = quoted(text.slice(at).split(/\s/, 1)[0]);
  throw syntaxError(text, at, `cannot read ${found}. Text goes in 'single quotes', an unusual name in "double quotes"`);
}

function tokenise(text: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; tokens.at(-1)?.type !== 'end'; ) {
    SPACE.lastIndex = at;
    SPACE.test(text);
    const [token, end] = tokenAt(text, SPACE.lastIndex);
    tokens.push(token);
    at = end;
  }
  return tokens;
}

export interface Operand {
  type: 'column' | 'number' | 'string' | 'boolean' | 'null';
  text: string;
}

/** IN and BETWEEN are spelled out as the comparisons that SQL defines them by. */
export type Syntax =
  | { op: 'and' | 'or'; terms: Syntax[] }
  | { op: 'not'; term: Syntax }
  | { op: 'compare'; left: Operand; orders: number; right: Operand }
  | { op: 'like'; left: Operand; pattern: string }
  | { op: 'null' | 'bare'; left: Operand };

const OPERATORS: Record<string, number | undefined> = {
  '=': EQUAL,
  '!=': LESS | GREATER,
  '<>': LESS | GREATER,
  '<': LESS,
  '<=': LESS | EQUAL,
  '>': GREATER,
  '>=': GREATER | EQUAL,
};

const RESERVED = /^(and|or|not|in|is|like|between)$/i;

class Parser {
  private readonly text: string;
  private readonly tokens: Token[];
  private position = 0;

  constructor(text: string) {
    this.text = text;
    this.tokens = tokenise(text);
  }

  parse(): Syntax {
    const syntax = this.or(0);
    return this.next.type === 'end' ? syntax : this.fail('an operator, AND, OR or the end');
  }

  /** Names, each perhaps with ASC or DESC and with NULLS FIRST or NULLS LAST. */
  order(): SortKey[] {
    const keys = this.list(',', (): SortKey => {
      const { type, text: name } = this.next;
      if (type !== 'word' && type !== 'name') this.fail('a column');
      this.position++;
      const descending = !this.accept('asc') && this.accept('desc');
      if (!this.accept('nulls')) return { name, descending };
      const nullsFirst = this.accept('first');
      if (!nullsFirst) this.expect('last');
      return { name, descending, nullsFirst };
    });
    return this.next.type === 'end' ? keys : this.fail('ASC, DESC, NULLS, a comma or the end');
  }

  private get next(): Token {
    return this.tokens[this.position];
  }

  private fail(expected: string): never {
    const { type, text, at } = this.next;
    throw syntaxError(this.text, at, `expected ${expected}, but found ${type === 'end' ? 'the end' : quoted(text)}`);
  }

  private accept(keyword: string): boolean {
    const { type, text } = this.next;
    const found = (type === 'word' || type === 'symbol') && text.toLowerCase() === keyword;
    if (found) this.position++;
    return found;
  }

  private expect(keyword: string): void {
    if (!this.accept(keyword)) this.fail(quoted(keyword.toUpperCase()));
  }

  private list<T>(separator: string, item: () => T): T[] {
    const items = [item()];
    while (this.accept(separator)) items.push(item());
    return items;
  }

  private or(depth: number): Syntax {
    const and = (): Syntax => ({ op: 'and', terms: this.list('and', () => this.term(depth)) });
    return { op: 'or', terms: this.list('or', and) };
  }

  private term(depth: number): Syntax {
    if (depth > LIMITS.nesting) {
      throw syntaxError(this.text, this.next.at, `brackets and NOT are nested more than ${LIMITS.nesting} deep`);
    }
    if (this.accept('not')) return { op: 'not', term: this.term(depth + 1) };
    if (!this.accept('(')) return this.test(this.operand());
    const inner = this.or(depth + 1);
    this.expect(')');
    return inner;
  }

  private test(left: Operand): Syntax {
    const orders = this.next.type === 'symbol' && OPERATORS[this.next.text];
    if (orders) {
      this.position++;
      return this.comparison(left, orders);
    }
    const is = this.accept('is');
    const negated = this.accept('not');
    if (is) this.expect('null');
    const term: Syntax | undefined = is ? { op: 'null', left } : this.keywordTest(left);
    if (!term) return negated ? this.fail('IN, BETWEEN or LIKE') : { op: 'bare', left };
    return negated ? { op: 'not', term } : term;
  }

  private keywordTest(left: Operand): Syntax | undefined {
    if (this.accept('in')) {
      this.expect('(');
      const terms = this.list(',', () => this.comparison(left, EQUAL));
      this.expect(')');
      return { op: 'or', terms };
    }
    if (this.accept('between')) {
      const from = this.comparison(left, GREATER | EQUAL);
      this.expect('and');
      return { op: 'and', terms: [from, this.comparison(left, LESS | EQUAL)] };
    }
    if (!this.accept('like')) return undefined;
    if (this.next.type !== 'string') this.fail("a pattern in 'single quotes'");
    return { op: 'like', left, pattern: this.operand().text };
  }

  private comparison(left: Operand, orders: number): Syntax {
    return { op: 'compare', left, orders, right: this.operand() };
  }

  private operand(): Operand {
    const { type, text } = this.next;
    if (type === 'end' || type === 'symbol' || (type === 'word' && RESERVED.test(text))) {
      return this.fail('a column or a value');
    }
    this.position++;
    if (type !== 'word') return { type: type === 'name' ? 'column' : type, text };
    if (/^null$/i.test(text)) return { type: 'null', text };
    if (/^(true|false)$/i.test(text)) return { type: 'boolean', text: text.toLowerCase() };
    // Columns are often called "date", so it is a keyword only before a string.
    if (!/^(date|timestamp)$/i.test(text) || this.next.type !== 'string') return { type: 'column', text };
    return parseInstant(this.next.text) === undefined ? this.fail('an ISO 8601 date or time') : this.operand();
  }
}

/** Checks the syntax alone, which needs no schema. */
export function parseWhere(text: string): Syntax {
  return new Parser(text).parse();
}

export function parseOrder(text: string): SortKey[] {
  return new Parser(text).order();
}
