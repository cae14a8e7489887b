import { isUnknown, shown } from '../words.ts';
import { mentioning, type Effect } from './effect.ts';

/** A program's arguments, sorted. */
export interface Arguments {
  operands: string[];
  given: { flag: string; value?: string }[];
  /** Whether any of these flags was given, each written as `-r` or `--recursive`. */
  has: (...flags: string[]) => boolean;
  values: (...flags: string[]) => string[];
  /** Flag values that follow an operand. BSD programs take them for files. */
  late: string[];
  /** Why the arguments are not understood. */
  unclear: string | undefined;
}

/**
 * Reads arguments against the flags that are known to be harmless, listed as in `"ab n: --all --lines="`:
 * `:` and `=` mark those that take a value, and `#` stands for `-5`. With `stop`, the first operand ends the flags.
 */
export function readArguments(args: readonly string[], known: string, { stop = false } = {}): Arguments {
  const listed = known.split(' ');
  const letters = listed.filter((each) => !each.startsWith('--')).join('');
  const given: Arguments['given'] = [];
  const operands: string[] = [];
  const late: string[] = [];
  let strange: string | undefined;
  let index = 0;

  function next(): string | undefined {
    const value = args[index++];
    if (value !== undefined && operands.length > 0) late.push(value);
    return value;
  }

  function readLong(arg: string): void {
    const [flag = arg, value] = arg.split(/=(.*)/s);
    const takesValue = listed.includes(`${flag}=`);
    if (!takesValue && !listed.includes(flag)) strange ??= arg;
    given.push({ flag, value: value ?? (takesValue ? next() : undefined) });
  }

  function readShort(arg: string): void {
    for (let at = 1; at < arg.length; at++) {
      const letter = arg.charAt(at);
      const isKnown =
        /\w/.test(letter) && (letters.includes(letter) || (/\d/.test(letter) && letters.includes('#')));
      if (!isKnown) strange ??= arg;

      const takesValue = isKnown && letters.includes(`${letter}:`);
      given.push({ flag: `-${letter}`, value: takesValue ? arg.slice(at + 1) || next() : undefined });
      if (takesValue) return;
    }
  }

  for (let arg = args[index++]; arg !== undefined && arg !== '--'; arg = args[index++]) {
    if (arg.startsWith('--')) readLong(arg);
    else if (arg.startsWith('-') && arg !== '-') readShort(arg);
    else {
      operands.push(arg);
      if (stop) break;
    }
  }

  // An unknown word can split into further flags and operands.
  strange ??= args.slice(0, stop ? index : undefined).find(isUnknown);

  return {
    operands: operands.concat(args.slice(index)),
    given,
    late,
    unclear: strange === undefined ? undefined : notUnderstood(strange),
    has: (...flags) => given.some(({ flag }) => flags.includes(flag)),
    values: (...flags) => given.flatMap(({ flag, value }) => (flags.includes(flag) ? (value ?? []) : [])),
  };
}

/** Says why a word stops a command from being understood. */
export function notUnderstood(word: string): string {
  const start = shown(word).slice(0, 60);
  return isUnknown(word) ? `"${start}" is known only when the line runs.` : `"${start}" is not understood.`;
}

/**
 * A program that does only what `effect` says, provided that its arguments are understood.
 * One with a flag that can start a command must return `contained: false`.
 */
export function withFlags(known: string, effect: (args: Arguments) => Effect): (args: string[]) => Effect {
  return (args) => {
    const read = readArguments(args, `${known} --help --version`);
    const { uses = [], ...rest } = effect(read);
    const doubtful = mentioning(read.unclear ? args : read.late);
    return {
      transparent: true,
      contained: true,
      ...rest,
      uses: [...uses, ...doubtful],
      unclear: read.unclear ?? rest.unclear,
    };
  };
}
