import type { CommandSubject } from '../core/permission.ts';
import { ANY, matchesText, matchesWildcard, type Wildcard } from './wildcard.ts';

type Word = Wildcard<string>;

/** The pattern of a rule such as `Bash(npm test:*)`. */
export interface CommandPattern {
  words: Wildcard<Word>;
  /** It has no wildcard. */
  exact: boolean;
}

const TOKEN = /(\s+)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|(.)/gs;

/** Reads words as a shell would. Throws a `SyntaxError` for a pattern that no single command could match. */
export function parseCommandPattern(text: string): CommandPattern {
  const source = text.replace(/(?<!\\):\*$/, ' *');
  const words: (string | typeof ANY)[][] = [];
  let word: (typeof words)[number] | undefined;

  for (const [, space, single, double, escaped, plain] of source.matchAll(TOKEN)) {
    if (space) {
      word = undefined;
      continue;
    }
    if (!word) words.push((word = []));

    if (plain && `'"\\`.includes(plain)) throw new SyntaxError(`it has an unfinished ${plain}`);
    if (plain && '|&;<>`()$'.includes(plain)) {
      throw new SyntaxError(
        `each command of a line is judged alone, so write one rule for each, or quote "${plain}" if it is text`,
      );
    }
    const literal = single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? escaped ?? plain ?? '';
    if (plain === '*') word.push(ANY);
    else word.push(...literal.split(''));
  }
  if (/:\*\s+\S/.test(source)) throw new SyntaxError('":*" belongs at the end; use " * " in the middle');

  const pattern = words.map((each) => (each.length === 1 && each[0] === ANY ? ANY : each));
  if (word && word.length > 1 && word.at(-1) === ANY) pattern.push(ANY);
  return { words: pattern, exact: !words.some((each) => each.includes(ANY)) };
}

/** Whether the command is sure to fit the pattern as it is written. For allow rules. */
export function coversCommand({ words }: CommandPattern, { argv, unresolvedFrom }: CommandSubject): boolean {
  if (unresolvedFrom === undefined) return matchesWildcard(words, argv, matchesText);
  return words.at(-1) === ANY && matchesWildcard(words, argv.slice(0, unresolvedFrom), matchesText);
}

/**
 * Whether the command is what the pattern describes, however it is spelt. For deny and ask rules, which see
 * through the program's directory and letter case, the order and grouping of flags, and flags before a subcommand.
 */
export function catchesCommand({ words }: CommandPattern, command: CommandSubject): 'yes' | 'maybe' | 'no' {
  const { argv, expanded, unresolvedFrom } = command;
  const [program, ...rest] = words;
  if (program === undefined || argv.length === 0) return 'no';

  const spellings = expanded ? [argv, expanded] : [argv];
  if (spellings.some((each) => matchesWildcard(words, each, matchesText))) return 'yes';
  if (program === ANY) return unresolvedFrom === undefined ? 'no' : 'maybe';

  const named = spellings.filter(([name = '']) => isProgram(program, name));
  if (named.some((each) => catchesArguments(rest, each.slice(1)))) return 'yes';
  if (named.length === 0 || unresolvedFrom === undefined) return 'no';

  // What is not known could be anything, so only an operand that is known and different clears the command.
  const wanted = rest.find((word) => !isFlagPattern(word));
  const first = unresolvedFrom > 1 ? (expanded ?? argv)[1] : undefined;
  if (wanted === undefined || wanted === ANY || first === undefined || isFlag(first)) return 'maybe';
  return matchesText(wanted, first) ? 'maybe' : 'no';
}

function isProgram(pattern: Word, word: string): boolean {
  const wanted = pattern.slice(pattern.lastIndexOf('/') + 1);
  const name = word.slice(word.lastIndexOf('/') + 1);
  return matchesText(wanted, name) || matchesText(wanted, name.toLowerCase());
}

function catchesArguments(pattern: Wildcard<Word>, args: readonly string[]): boolean {
  if (matchesWildcard(pattern, args, matchesText)) return true;

  const flags = args.filter(isFlag);
  if (!pattern.every((word) => word === ANY || !isFlagPattern(word) || hasFlag(flags, word))) return false;

  // A word after a flag may be that flag's value, so each such word before the subcommand is tried both ways.
  const wanted = pattern.filter((word) => !isFlagPattern(word));
  const operands = args.filter((arg) => !isFlag(arg));
  const firstSure = args.findIndex((arg, index) => !isFlag(arg) && !isFlag(args[index - 1] ?? ''));
  const doubtful = args.slice(0, firstSure < 0 ? undefined : firstSure).filter((arg) => !isFlag(arg));

  for (let skipped = 0; skipped <= doubtful.length; skipped++) {
    if (matchesWildcard(wanted, operands, matchesText)) return true;
    operands.shift();
  }
  return false;
}

function isFlag(word: string): boolean {
  return word.length > 1 && word.startsWith('-');
}

function isFlagPattern(word: Word | typeof ANY): boolean {
  return word !== ANY && word.length > 1 && word[0] === '-';
}

function hasFlag(flags: readonly string[], wanted: Word): boolean {
  if (wanted.includes(ANY)) return flags.some((flag) => matchesText(wanted, flag));

  const text = wanted.join('');
  if (text.startsWith('--')) {
    // Most programs take any unambiguous start of a long flag.
    return flags.some((flag) => flag.startsWith(`${text}=`) || (flag.length > 2 && text.startsWith(flag)));
  }
  const letters = flags.filter((flag) => !flag.startsWith('--')).join('');
  return text.split('').every((letter) => letters.includes(letter));
}

/** The pattern that matches these words and no others. */
export function exactCommandPattern(argv: readonly string[]): string {
  return argv
    .map((word) => (/^[\w@%+=:,./~-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(' ');
}
