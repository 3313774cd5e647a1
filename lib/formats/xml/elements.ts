// An XML file as a stream of small trees, so that only one feature is in memory at a time. The parser reads no DTD, so
// nothing is fetched, and no entity is expanded but XML's own five.
import { SaxesParser } from 'saxes';
import { GeoshardError, quoted } from '../../base/errors.js';
import { formatBytes, KB, LIMITS } from '../../base/limits.js';
import { readText, type SniffedFile } from '../input-files.js';
import type { PlanContext } from '../input-format.js';

export interface Element {
  /** Namespaces go by their prefixes alone, since many files fail to declare theirs. */
  prefix: string;
  name: string;
  attributes: Record<string, string | undefined>;
  text: string;
  children: Element[];
  parent: Element | undefined;
  line: number;
  /** It may be as large as the file, so it keeps neither text nor children. */
  container: boolean;
}

/** What an element counts for beside its characters, so that a feature of countless empty ones is stopped too. */
const ELEMENT_BYTES = 64;
/** How many characters are parsed before the trees so far are given. */
const STEP = 64 * KB;

/** People put HTML in these without escaping it. Its words are kept, and its tags are not. */
const PROSE = ['description', 'desc', 'cmt', 'value', 'SimpleData'];

/** A declaration that can be read as ASCII is not in UTF-16, though .NET writes that it is. */
const DECLARED_ENCODING = /^\s*<\?xml[^>]*\sencoding\s*=\s*["'](?!utf-16)([\w.:-]+)/i;

export function childOf(element: Element | undefined, name: string): Element | undefined {
  return element?.children.find((child) => child.name === name);
}

export function childrenOf(element: Element | undefined, name: string): Element[] {
  return element?.children.filter((child) => child.name === name) ?? [];
}

/** Without the line breaks and the indentation that lay it out. */
export function textOf({ text }: Element): string {
  const [start, end] = [text.length - text.trimStart().length, text.trimEnd().length];
  return text.slice(text.slice(0, start).includes('\n') ? start : 0, text.includes('\n', end) ? end : undefined);
}

/**
 * Gives the containers and their children, each as it ends. The first of the containers' names is the root's, and any
 * other is a container only directly within one.
 */
export async function* elementsOf(
  file: SniffedFile,
  containers: readonly string[],
  context: PlanContext,
): AsyncGenerator<Element[]> {
  const parser = new SaxesParser({ position: true, xmlns: false });
  const ended: Element[] = [];
  let open: Element | undefined;
  /** The open element, if any, that takes the text of all those within it. */
  let prose: Element | undefined;
  /** `start` is where the tree in hand began, less what its elements count for. */
  let [depth, start, lastTagLine] = [0, 0, 1];
  const fail = (kind: 'input' | 'unsupported', line: number, finding: string): never => {
    throw new GeoshardError(kind, `${file.label}, line ${line}: ${finding}.`);
  };
  const checkSize = (): void => {
    if (parser.position - start <= LIMITS.rowBytes) return;
    fail('unsupported', lastTagLine, `an element is larger than the limit of ${formatBytes(LIMITS.rowBytes)}`);
  };
  parser.on('error', ({ message }) => {
    const finding = message.replace(/^\d+:\d+: |\.$/g, '').slice(0, 200);
    // Blank lines before the declaration are common, and leave nothing in doubt.
    if (!open && finding.includes('declaration must be at the start')) return;
    // The parser takes all that follows a bare & for an entity's name, and so notices it only far on.
    const late = /entity name|unclosed tag/.test(finding);
    const remedy = finding.includes('unclosed tag')
      ? '. The file is cut short, or has an & that should be &amp;'
      : finding.includes('entity') && ". Only XML's own entities are read, and an & must be written &amp;";
    fail('input', late ? lastTagLine : parser.line, `the XML is broken: ${finding}${remedy || ''}`);
  });
  parser.on('opentagstart', () => {
    lastTagLine = parser.line - Number(parser.column === 0);
  });
  parser.on('opentag', ({ name: qualified, attributes }) => {
    const colon = qualified.indexOf(':');
    const [prefix, name, line] = [qualified.slice(0, Math.max(colon, 0)), qualified.slice(colon + 1), lastTagLine];
    const container = (open?.container ?? true) && containers.includes(name);
    if (!open && !container) fail('input', line, `the root is ${quoted(name)}, and should be "${containers[0]}"`);
    if (++depth > LIMITS.nesting) fail('unsupported', line, `elements nest past the limit of ${LIMITS.nesting} levels`);
    const element: Element = { prefix, name, attributes, text: '', children: [], parent: open, line, container };
    if (open && !open.container) open.children.push(element);
    else start = parser.position;
    start -= ELEMENT_BYTES;
    checkSize();
    open = element;
    if (PROSE.includes(name)) prose ??= element;
  });
  const addText = (text: string): void => {
    if (open && !open.container) (prose ?? open).text += text;
  };
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('closetag', () => {
    const element = open as Element;
    open = element.parent;
    if (element === prose) prose = undefined;
    depth--;
    lastTagLine = parser.line;
    if (open && !open.container) return;
    ended.push(element);
    start = parser.position;
  });
  const encoding = context.options.encoding ?? DECLARED_ENCODING.exec(file.head.toString('latin1'))?.[1];
  for await (const text of readText(file, encoding)) {
    for (let at = 0; at < text.length; at += STEP) {
      parser.write(text.slice(at, at + STEP));
      checkSize();
      yield ended.splice(0);
      await context.breathe();
    }
  }
  parser.close();
}
