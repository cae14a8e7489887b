import { isUnknown } from '../words.ts';
import { mentioning, reading, type Effect } from './effect.ts';
import { readArguments } from './flags.ts';

const QUERIES = new Set(
  'status log diff show blame grep shortlog describe rev-parse rev-list merge-base ls-files ls-tree'.split(
    ' ',
  ),
);

/** Flags of the queries that write, run a program or read outside the repository. Git accepts any start of one. */
const ESCAPES = (
  '--output --ext-diff --textconv --no-index --untracked --contents --open-files-in-pager --show-signature ' +
  '--ignore-revs-file --exclude-from --exclude-per-directory --recurse-submodules --help'
).split(' ');
const SHORT_ESCAPES: Record<string, RegExp> = { grep: /^-\w*[Of]/, blame: /^-\w*S/, 'ls-files': /^-\w*X/ };

const SUMMARY = /^--(?:stat|numstat|shortstat|name-only|name-status|quiet|no-patch)$/;
const PATCH =
  /^-(?:[a-zA-Z]*[puULc]|-(?:patch|unified|cc|dd|word-diff|color-words|binary|verbose|\w*-?diff))/;

/** Subcommands that only list, as long as they are given no name to act on. */
const LISTINGS: Record<string, string> = {
  branch:
    'alrv --all --list --remotes --verbose --show-current --merged= --no-merged= --contains= --sort= --format=',
  tag: '#ln --list --contains= --points-at= --sort=',
  remote: 'v --verbose',
};

/** Ways to make Git start a command that the line spells out. */
const RUNS_COMMAND =
  /^(?:--(?:exec|extcmd|upload-pack|receive-pack|open-files|\w+-filter)|ext::|alias\.|core\.)/i;
const RUNNING: Record<string, RegExp> = {
  rebase: /^-\w*x|^--ex/,
  difftool: /^-\w*x|^--ext/,
  grep: /^-\w*O|^--op/,
  clone: /^-[uc]|^--config/,
  bisect: /^run$/,
  submodule: /^foreach$/,
};

/** Git, of which only the queries are transparent. */
export function git(args: string[]): Effect {
  const global = readArguments(args, 'P C:c: --no-pager --no-optional-locks --version', { stop: true });
  const [subcommand = '', ...rest] = global.operands;
  const directory = global
    .values('-C')
    .reduce((from, to) => (to.startsWith('/') ? to : `${from}/${to}`), '.');
  const entered = global.has('-C') ? reading(['.']) : [];

  const configured =
    global.unclear !== undefined || global.values('-c').some((each) => !/^(?:user|color)\./.test(each));
  const runs = rest.some(
    (arg) => RUNS_COMMAND.test(arg) || (Object.hasOwn(RUNNING, subcommand) && RUNNING[subcommand]?.test(arg)),
  );
  const operands = rest.filter((arg) => !arg.startsWith('-') || arg.startsWith('-L'));
  // Outside a repository, `git diff a b` compares any two trees.
  const compares = subcommand === 'diff' && operands.length >= 2 ? operands.slice(-2) : [];

  if (configured || runs || !isQuery(subcommand, rest)) {
    return {
      directory,
      compares,
      uses: [...entered, ...mentioning(rest.flatMap(pathsIn))],
      tracked: QUERIES.has(subcommand) || subcommand === 'cat-file' ? 'possible' : undefined,
      opaque: configured || runs ? 'These options can make git run another command.' : undefined,
    };
  }

  return {
    transparent: true,
    usesRepository: true,
    directory,
    compares,
    uses: [...entered, ...reading(operands.flatMap(pathsIn))],
    tracked: subcommand === 'grep' ? 'read' : showsContents(subcommand, rest) ? 'possible' : undefined,
  };
}

/** A word, and the path in `HEAD:path`. */
function pathsIn(word: string): string[] {
  return word.includes(':') ? [word, word.slice(word.lastIndexOf(':') + 1)] : [word];
}

function isQuery(subcommand: string, args: string[]): boolean {
  if (args.some(isUnknown)) return false;
  if (subcommand === '') return true;
  if (subcommand === 'stash' || subcommand === 'worktree') return args.length === 1 && args[0] === 'list';

  if (Object.hasOwn(LISTINGS, subcommand)) {
    const { operands, has, unclear } = readArguments(args, LISTINGS[subcommand] ?? '');
    return unclear === undefined && (operands.length === 0 || has('-l', '--list'));
  }
  return QUERIES.has(subcommand) && !args.some((arg) => escapes(subcommand, arg));
}

function escapes(subcommand: string, arg: string): boolean {
  if (!arg.startsWith('--')) return arg.startsWith('-O') || (SHORT_ESCAPES[subcommand]?.test(arg) ?? false);

  const [flag = arg] = arg.split('=');
  return flag !== '--' && ESCAPES.some((escape) => escape.startsWith(flag));
}

function showsContents(subcommand: string, args: string[]): boolean {
  if (subcommand === 'status') return args.some((arg) => /^-\w*v|^--v/.test(arg));
  if (args.some((arg) => PATCH.test(arg))) return QUERIES.has(subcommand);
  return subcommand === 'show' || (subcommand === 'diff' && !args.some((arg) => SUMMARY.test(arg)));
}
