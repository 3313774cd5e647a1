import { parseArgs } from 'node:util';
import { GeoshardError, quoted } from '../lib/base/errors.js';
import { shown } from '../lib/storage/paths.js';
import { itemsOf } from '../lib/table/spellings.js';
import type { Terminal } from './terminal.js';

export interface Flag {
  /** What its value is called in the help. A flag without one is a switch. */
  value?: string;
  short?: string;
  help: string;
  /** It may be given more than once. */
  repeats?: boolean;
  /** Its value is another program's flags, so it may begin with `--`. */
  takesFlags?: boolean;
  /** Left out of the help, which mentions it in another's place. */
  hidden?: boolean;
}

export type Flags = Record<string, Flag>;

export interface Command {
  /** Its arguments, such as `<input...> <dataset>`. One in square brackets may be left out. */
  arguments: string;
  about: string;
  example: string;
  /** By the heading that they stand under in the help. */
  flags: Record<string, Flags>;
  /** May return an exit status. */
  run(args: Arguments, terminal: Terminal): Promise<number | undefined>;
}

export function usageError(message: string): GeoshardError {
  return new GeoshardError('usage', message);
}

/** A command line, checked against its command's flags. */
export class Arguments {
  readonly positionals: string[] = [];
  private readonly values = new Map<string, string[]>();

  constructor(command: Command, args: string[]) {
    const flags: Flags = Object.assign(Object.create(null), { help: { short: 'h' } }, ...Object.values(command.flags));
    const options = Object.fromEntries(
      Object.entries(flags).map(([name, { value, short }]) => [
        name,
        { type: value ? 'string' : 'boolean', ...(short && { short }) } as const,
      ]),
    );
    // Not strict, because that refuses values that begin with a minus, as half the world's coordinates do.
    for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
      if (token.kind === 'positional') this.positionals.push(token.value);
      if (token.kind !== 'option') continue;
      const { name, rawName, value, inlineValue } = token;
      const flag = flags[name];
      if (!flag) throw usageError(`There is no option ${rawName}.`);
      if (flag.value && (value === undefined || (!inlineValue && !flag.takesFlags && /^--[a-z]/.test(value))))
        throw usageError(`${rawName} needs a value.`);
      if (!flag.value && value !== undefined) throw usageError(`${rawName} takes no value.`);
      if (this.has(name) && flag.value && !flag.repeats) throw usageError(`${rawName} is given twice.`);
      this.values.set(name, [...this.all(name), value ?? '']);
    }
    const wanted = command.arguments.split(' ').length;
    const { length } = this.positionals;
    const needed = command.arguments.split('<').length - 1;
    if (!this.has('help') && (length < needed || (length > wanted && !command.arguments.includes('...')))) {
      throw usageError(
        `It takes ${command.arguments}, and was given ${this.positionals.map(shown).map(quoted).join(' ') || 'nothing'}.`,
      );
    }
  }

  has(name: string): boolean {
    return this.values.has(name);
  }

  all(name: string): string[] {
    return this.values.get(name) ?? [];
  }

  text(name: string): string | undefined {
    return this.all(name)[0];
  }

  list(name: string): string[] | undefined {
    return this.has(name) ? itemsOf(this.all(name).join(',')) : undefined;
  }

  /** Words between spaces. One that holds a space is written in quotes, as in a shell. */
  words(name: string): string[] | undefined {
    const words = this.all(name)
      .join(' ')
      .match(/(?:"[^"]*"|'[^']*'|\S)+/g);
    return words?.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
  }

  numbers(name: string, count: number): number[] | undefined {
    const text = this.text(name);
    const numbers = text?.split(',').map((item) => (item.trim() ? Number(item) : Number.NaN));
    if (!numbers || (numbers.length === count && numbers.every(Number.isFinite))) return numbers;
    throw usageError(
      `--${name} takes ${count === 1 ? 'a number' : `${count} numbers between commas`}, not ${quoted(text ?? '')}.`,
    );
  }

  number(name: string): number | undefined {
    return this.numbers(name, 1)?.[0];
  }
}

export function helpOf(name: string, command: Command): string {
  const sections = Object.entries(command.flags).map(([heading, flags]) => {
    const lines = Object.entries(flags)
      .filter(([, { hidden }]) => !hidden)
      .map(([flag, { value, short, help }]) => {
        const spelling = `${short ? `-${short}, ` : ''}--${flag}${value ? ` ${value}` : ''}`;
        return `  ${spelling.padEnd(28)} ${help}`;
      });
    return `${heading}:\n${lines.join('\n')}`;
  });
  const usage = `Usage: geoshard ${name} ${command.arguments} [options]`;
  return [usage, command.about, `Example:\n  ${command.example}`, ...sections].join('\n\n');
}
