// Text to a syntax tree, by PostgreSQL's own parser.
import type { Node } from 'libpg-query';
import { host } from '#host';
import { utf8 } from '../base/bytes.js';
import { GeoshardError } from '../base/errors.js';
import { instantiated } from '../base/instantiated.js';
import { lazy } from '../base/lazy.js';
import { formatBytes, LIMITS } from '../base/limits.js';
import { PlacedError } from './errors.js';

/** The parser cuts names to 63 bytes, at the start of a character. */
const CUT_BYTES = 60;

/** What the user wrote, after any words of ours that make a whole statement of it. */
export class Text {
  constructor(
    readonly written: string,
    readonly lead = '',
  ) {}

  /** What was written before a location of the syntax tree, which counts bytes. */
  before(location: number): string {
    return new TextDecoder().decode(utf8(this.written).subarray(0, Math.max(0, location - this.lead.length)));
  }

  from(location: number): string {
    return this.written.slice(this.before(location).length);
  }

  error(message: string, location: number): PlacedError {
    return new PlacedError(message, this.written, this.before(location));
  }
}

const tooDeep = (): Error =>
  new GeoshardError('unsupported', `The query is nested more than ${LIMITS.queryDepth} deep, which is the limit.`);

/** A name in double quotes may be a long path, so what the parser has cut off is put back. */
function uncut(name: string, text: string): string {
  if (name.length * 4 < CUT_BYTES || utf8(name).length < CUT_BYTES) return name;
  const start = text.indexOf(`"${name.replaceAll('"', '""')}`);
  const found = start >= 0 && /^"((?:[^"]|"")*)"/.exec(text.slice(start));
  return found ? found[1].replaceAll('""', '"') : name;
}

/** Checks the depth of a tree and mends its names. The names of node types are the keys that begin with a capital. */
function inspect(tree: Record<string, unknown>, text: Text, depth: number, from: number): void {
  if (depth > LIMITS.queryDepth) throw tooDeep();
  const location = Number(tree.location) >= 0 ? Number(tree.location) : from;
  for (const [key, value] of Object.entries(tree)) {
    if (typeof value === 'string' && value.length * 4 >= CUT_BYTES) tree[key] = uncut(value, text.from(location));
    else if (typeof value === 'object' && value && key !== 'A_Const')
      inspect(
        value as typeof tree,
        text,
        depth + Number(/^([A-Z]|[lr]arg$)/.test(key) && !('JoinExpr' in value)),
        location,
      );
  }
}

async function loadParser(): Promise<typeof import('libpg-query')> {
  const parser = host.sqlParser();
  await parser.loadModule();
  return parser;
}

const loadedParser = lazy(() => instantiated(loadParser, true));

export async function parse(text: Text): Promise<Node> {
  const { written, lead } = text;
  if (utf8(written).length > LIMITS.queryBytes)
    throw new GeoshardError(
      'unsupported',
      `The query is longer than ${formatBytes(LIMITS.queryBytes)}, which is the limit.`,
    );
  if (written.includes('\0')) throw new PlacedError('The query has a NUL character.', written, written.split('\0')[0]);
  const { hasSqlDetails, parseSync } = await loadedParser();
  let statements: ReturnType<typeof parseSync>['stmts'];
  try {
    statements = parseSync(`${lead + written}\n;`).stmts;
  } catch (error) {
    if (!hasSqlDetails(error) || /memory exhausted|stack depth/.test(error.message)) throw tooDeep();
    const before = [...written].slice(0, Math.max(0, (error.sqlDetails?.cursorPosition ?? 0) - lead.length)).join('');
    const ended = before.length === written.length;
    const finding = ended
      ? 'syntax error at the end'
      : error.message.replace(/\n;"$/, '"').replace(/(.{80}).+/s, '$1..."');
    const path = /\b(from|join)\s*$/i.test(before) && /^'(.*?)'/.exec(written.slice(before.length));
    const remedy = path ? ` A source goes in double quotes: "${path[1]}".` : '';
    throw new PlacedError(
      `${finding[0].toUpperCase()}${finding.slice(1)}.${remedy}`,
      written,
      ended ? written.trimEnd() : before,
    );
  }
  const [first, second] = statements ?? [];
  if (!first?.stmt) throw new GeoshardError('usage', 'The query is empty.');
  if (second) {
    const location = second.stmt_location ?? 0;
    throw text.error('Only one statement can be run at a time.', location + text.from(location).search(/\S/));
  }
  inspect(first.stmt, text, 0, 0);
  return first.stmt;
}

/** The words of a name, such as `a.b`, where `*` stands for itself. */
export function wordsOf(nodes: Node[] = []): string[] {
  return nodes.map((node) => ('String' in node ? (node.String.sval ?? '') : '*'));
}

/** The first location that a tree has. */
export function locationOf(tree: unknown): number | undefined {
  if (typeof tree !== 'object' || !tree) return undefined;
  if ('location' in tree && Number(tree.location) >= 0) return Number(tree.location);
  for (const value of Object.values(tree)) {
    const location = locationOf(value);
    if (location !== undefined) return location;
  }
  return undefined;
}
