import { isUnknown } from '../words.ts';
import { mentioning, type Effect, type Program } from './effect.ts';
import { notUnderstood, readArguments, withFlags } from './flags.ts';

/** Programs that touch no file and run nothing, whatever they are given. */
const INERT =
  ': true false echo pwd whoami id uname nproc sleep seq basename dirname tr expr which type exit return break continue';

function test(args: string[]): Effect {
  // `-v` evaluates a subscript, which can hold a command, and an unknown word could be or split into `-v`.
  const strange = args.find((arg) => arg === '-v' || isUnknown(arg));
  return { transparent: true, unclear: strange && notUnderstood(strange) };
}

function declaring(args: string[]): Effect {
  const { operands, unclear } = readArguments(args, 'rx', { stop: true });
  const array = operands.find((operand) => operand.includes('=('));
  return {
    assigns: operands.map((operand) => operand.replace(/\+?=.*/s, '')),
    // Without operands it prints the environment.
    transparent: operands.length > 0,
    opaque: unclear ?? (array && notUnderstood(array)),
  };
}

function sourcing(args: string[]): Effect {
  const { operands, unclear } = readArguments(args, '', { stop: true });
  return { source: operands[0], uses: mentioning(args), unclear };
}

const RECONFIGURING = 'alias bind compgen complete enable fc getopts hash let mapfile readarray shopt';
const RECONFIGURES = 'It changes what later commands in the line mean.';

/** Shell builtins, and programs as simple as they are. `cd` is followed by the walk itself. */
export const builtins: Record<string, Program> = {
  ...Object.fromEntries(INERT.split(' ').map((name) => [name, () => ({ transparent: true })])),
  ...Object.fromEntries(RECONFIGURING.split(' ').map((name) => [name, () => ({ unclear: RECONFIGURES })])),
  wait: withFlags('n', () => ({ contained: false })),
  test,
  '[': test,
  export: declaring,
  declare: declaring,
  typeset: declaring,
  local: declaring,
  readonly: declaring,
  unset: declaring,
  source: sourcing,
  '.': sourcing,
  printf([format = '']) {
    // `-v` and `%n` assign to a variable.
    const assigns = format.startsWith('-v') || isUnknown(format) || /%[^a-zA-Z%]*[hjlLtz]*n/.test(format);
    return { transparent: true, unclear: assigns ? notUnderstood(format) : undefined };
  },
  read: withFlags('rs d:n:p:t:', ({ operands }) => ({ contained: false, assigns: operands })),
  set(args) {
    const plain =
      args.length > 0 && args.every((arg) => /^(?:[-+][euxo]+|pipefail|errexit|nounset)$/.test(arg));
    return plain ? { transparent: true } : { unclear: RECONFIGURES };
  },
  trap: (args) => ({
    scripts: args.filter((arg) => arg !== '--').slice(0, 1),
    unclear: 'It runs a command later.',
  }),
  date: withFlags('IRu d: --utc --iso-8601 --date=', ({ operands }) => ({
    transparent: operands.every((operand) => operand.startsWith('+')),
  })),
  hostname: withFlags('fs', ({ operands }) => ({ transparent: operands.length === 0 })),
  df: withFlags('hikPT', () => ({})),
};
