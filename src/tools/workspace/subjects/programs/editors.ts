import { mentioning, reading, writing, type Effect, type Program } from './effect.ts';
import { readArguments, withFlags, type Arguments } from './flags.ts';

const TARGET_FLAGS = 't:T --target-directory= --no-target-directory --force --verbose --no-clobber';

function copying({ operands, values, has }: Arguments, links = false): NonNullable<Effect['copies']> {
  const onto = has('-T', '--no-target-directory');
  const directory = values('-t', '--target-directory').at(-1);
  if (directory !== undefined) return { sources: operands, target: directory, onto, links };
  if (operands.length < 2) return { sources: operands, target: '.', onto, links };
  return { sources: operands.slice(0, -1), target: operands.at(-1) ?? '.', onto, links };
}

/** A regular expression between delimiters. Implementations differ on one inside brackets, so that is left out. */
function sedExpression(delimiter: string): string {
  const bracket = String.raw`\[\^?(?:\[:\w+:\]|[^\][\\^\n${delimiter}])+\]`;
  return String.raw`(?:\\.|${bracket}|[^\\[\n${delimiter}])*`;
}

const SED_ADDRESS = String.raw`(?:\d+|\$|/${sedExpression('/')}/)`;
const SED_SUBSTITUTIONS = ['/', '|', '#', '@', ','].map(
  (mark) => String.raw`s[${mark}]${sedExpression(mark)}[${mark}](?:\\.|[^\\\n${mark}])*[${mark}][gipI\d]*`,
);
const SED_COMMAND = String.raw`(?:${SED_ADDRESS}(?:,(?:${SED_ADDRESS}|\+\d+))?!?)?(?:[pdq=]|${SED_SUBSTITUTIONS.join('|')})`;

/** Scripts that only print, delete and substitute. Others can read, write and run anything. */
const PLAIN_SED = new RegExp(String.raw`^ *${SED_COMMAND}(?: *; *${SED_COMMAND})*[ ;]*$`);

function sed(args: string[]): Effect {
  const suffixes = args.flatMap((arg) => /^-[Enrsz]*i(\.\w+)$/.exec(arg)?.[1] ?? []);
  const { operands, has, values, late, unclear } = readArguments(
    args.map((arg) => arg.replace(/^(-[Enrsz]*i)\.\w+$/, '$1')),
    'Einrsuz e: --quiet --silent --regexp-extended --in-place --expression=',
  );
  const inline = has('-e', '--expression');
  const scripts = inline ? values('-e', '--expression') : operands.slice(0, 1);
  const files = inline ? operands : operands.slice(1);

  const inPlace = has('-i', '--in-place');
  const changed = inPlace ? ['', ...suffixes].flatMap((suffix) => files.map((file) => file + suffix)) : [];
  // BSD sed takes the word after a bare -i for a suffix, which shifts the script.
  const shifted = inPlace && suffixes.length === 0 && process.platform !== 'linux';
  const oddSuffix = values('--in-place').length > 0 || args.some((arg) => /^-[a-zE]*i[^.]/.test(arg));
  const plain = !shifted && !oddSuffix && scripts.every((script) => PLAIN_SED.test(script));

  return {
    transparent: plain,
    uses: [...reading(files), ...writing(changed), ...mentioning(late)],
    opaque: plain ? undefined : 'This sed script could read, write or run more.',
    unclear,
  };
}

function changingMetadata(known: string): Program {
  return (args) => {
    const { operands, has } = readArguments(args, known);
    const files = args.some((arg) => /^-[rwx]+$|^--ref/.test(arg)) ? operands : operands.slice(1);
    return { uses: writing(files, has('-R', '--recursive') ? {} : undefined) };
  };
}

/** Programs that change the files that they are given. */
export const editors: Record<string, Program> = {
  sed,
  mkdir: withFlags('pv --parents --verbose', ({ operands }) => ({ uses: writing(operands) })),
  rmdir: withFlags('v --verbose', ({ operands }) => ({ uses: writing(operands) })),
  touch: withFlags('acm d:t: --no-create', ({ operands }) => ({ uses: writing(operands) })),
  tee: withFlags('ai --append', ({ operands }) => ({ uses: writing(operands) })),
  truncate: withFlags('c s: --size=', ({ operands }) => ({ uses: writing(operands) })),
  unlink: withFlags('', ({ operands }) => ({ uses: writing(operands) })),
  shred: withFlags('fuvz n:', ({ operands }) => ({ uses: writing(operands) })),
  rm: withFlags('dfiIrRv --force --recursive --verbose --dir', ({ operands }) => ({
    uses: writing(operands, {}),
  })),
  cp: withFlags(`afinprRuv --recursive --archive ${TARGET_FLAGS}`, (args) => ({ copies: copying(args) })),
  mv: withFlags(`finuv ${TARGET_FLAGS}`, (args) => {
    const copies = copying(args);
    return { copies, uses: writing(copies.sources, {}) };
  }),
  ln: withFlags(`fnrsv --symbolic ${TARGET_FLAGS}`, (args) => ({
    transparent: false,
    copies: copying(args, true),
  })),
  install: withFlags(`dDpv g:m:o: ${TARGET_FLAGS}`, (args) => ({
    transparent: false,
    contained: false,
    ...(args.has('-d') ? { uses: writing(args.operands) } : { copies: copying(args) }),
  })),
  chmod: changingMetadata('cfRv'),
  chown: changingMetadata('cfhRv'),
  chgrp: changingMetadata('cfhRv'),
  dd(args) {
    const named = (key: string): string[] =>
      args.filter((arg) => arg.startsWith(key)).map((arg) => arg.slice(3));
    return { uses: [...reading(named('if=')), ...writing(named('of='))] };
  },
};
