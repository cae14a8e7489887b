import { nameMatcher, type Descent } from '../files.ts';
import { isUnknown, UNKNOWN } from '../words.ts';
import { mentioning, reading, writing, type Effect, type Program } from './effect.ts';
import { notUnderstood, withFlags, type Arguments } from './flags.ts';

/** Programs that read their operands, or their input when there are none. */
const FILE_READERS = {
  cat: 'AbeEnstTuv --number --show-all',
  head: '# qvz c:n: --lines= --bytes= --quiet',
  tail: '# fFqrvz c:n: --lines= --bytes= --quiet --follow',
  wc: 'clLmw --lines --words --bytes --chars',
  nl: 'b:i:n:s:v:w:',
  tac: 'brs:',
  rev: '',
  cut: 'nsz b:c:d:f: --delimiter= --fields= --characters= --complement',
  paste: 'sz d:',
  comm: '123iz',
  cmp: 'bls n:',
  fold: 'bs w:',
  column: 'tx c:s:',
  od: 'abcdovx A:j:N:t:',
  hexdump: 'bcCdovx n:s:',
  base64: 'dD w: --decode',
  md5sum: 'bt',
  sha1sum: 'bt',
  sha256sum: 'bt',
  shasum: 'bt a:',
  cksum: '',
  stat: 'Lt c: --format= --printf=',
  file: 'bhiL --mime --mime-type --brief',
  readlink: 'efmn',
  realpath: 'emqs',
};

/** Programs that show names and sizes, in the current directory by default. */
const LISTERS = {
  ls: '1aAbBcCdfFgGhiklmnopqQrRsStuUvxX --all --almost-all --color --human-readable --group-directories-first --sort=',
  du: 'abchkmsx d: --max-depth= --summarize --human-readable --exclude=',
  tree: 'adfFhipsC I:L:P: --dirsfirst --gitignore --noreport',
};

function orHere(paths: string[]): string[] {
  return paths.length > 0 ? paths : ['.'];
}

/** A search's files: its operands, less the first where that is the pattern. */
function searched({ has, operands }: Arguments): string[] {
  return has('-e', '--regexp', '-f', '--file', '--files') ? operands : operands.slice(1);
}

function grepDescent({ has, values }: Arguments): Descent {
  const simple = (globs: string[]): boolean => globs.every((glob) => /^\*?[\w.-]+\*?$/.test(glob));
  const matcher = (globs: string[]): ((name: string) => boolean) => {
    const matchers = simple(globs) ? globs.map(nameMatcher) : [];
    return (name) => matchers.some((matches) => matches(name));
  };
  const includes = values('--include');
  const included = matcher(includes);
  const excluded = matcher(values('--exclude'));
  const excludedDirectory = matcher(values('--exclude-dir'));

  return {
    followsLinks: has('-R', '--dereference-recursive'),
    skips(name, isDirectory) {
      if (isDirectory) return excludedDirectory(name);
      if (includes.length === 0) return excluded(name);
      // With both kinds of filter their order decides, so nothing is assumed to be skipped.
      return !has('--exclude') && simple(includes) && !included(name);
    },
  };
}

const grep = withFlags(
  '# abcEFGhHiIlLnoPqrRsvwxzZ A:B:C:e:f:m: --color --colour --count --extended-regexp --fixed-strings ' +
    '--ignore-case --invert-match --line-number --line-buffered --only-matching --quiet --recursive ' +
    '--dereference-recursive --word-regexp --files-with-matches --files-without-match --no-filename ' +
    '--with-filename --perl-regexp --regexp= --file= --max-count= --context= --after-context= ' +
    '--before-context= --include= --exclude= --exclude-dir= --binary-files=',
  (args) => {
    const recursive = args.has('-r', '-R', '--recursive', '--dereference-recursive');
    const files = recursive ? reading(orHere(searched(args)), grepDescent(args)) : reading(searched(args));
    return { uses: [...files, ...reading(args.values('-f', '--file'))] };
  },
);

/** The flags that choose a search's files, in their order. */
function rgFilters({ given }: Arguments): string[] {
  return given
    .filter(({ flag }) => /^-(?:[gtTu]|-(?:i?glob|type|type-not|hidden|no-ignore))$/.test(flag))
    .flatMap(({ flag, value }) => (value === undefined ? flag : [flag, value]));
}

const rg = withFlags(
  '0abcFHiIlLnNopPqsSuUvwx A:B:C:d:e:f:g:j:m:M:r:t:T: --color= --column --count --count-matches --files ' +
    '--files-with-matches --files-without-match --fixed-strings --follow --heading --hidden --ignore-case ' +
    '--invert-match --json --line-number --multiline --no-filename --no-heading --no-ignore --no-messages ' +
    '--only-matching --pcre2 --quiet --smart-case --stats --trim --vimgrep --with-filename --word-regexp ' +
    '--regexp= --file= --glob= --iglob= --type= --type-not= --max-count= --max-depth= --max-columns= ' +
    '--context= --after-context= --before-context= --replace= --sort=',
  (args) => {
    const descent: Descent = args.has('-L', '--follow')
      ? { followsLinks: true }
      : { ripgrep: rgFilters(args) };
    const files = reading(orHere(searched(args)), args.has('--files') ? undefined : descent);
    return { contained: false, uses: [...files, ...reading(args.values('-f', '--file'))] };
  },
);

const FIND_SWITCHES =
  /^(?:[!(),]|-(?:a|and|o|or|not|print0?|ls|prune|quit|empty|depth|xdev|true|false|\w+able))$/;
const FIND_TESTS =
  /^-(?:i?(?:name|path|wholename|regex)|regextype|x?type|m(?:in|ax)depth|size|perm|user|group|newer|[acm](?:time|min)|printf)$/;

function find(args: string[]): Effect {
  const end = args.findIndex((arg) => /^[-!(]/.test(arg));
  const roots = orHere(end < 0 ? args : args.slice(0, end));
  const rest = end < 0 ? [] : args.slice(end);
  const effect = { transparent: true, uses: reading(roots), runs: [] as string[][] };
  let strange = args.find(isUnknown);

  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (FIND_TESTS.test(arg)) rest.shift();
    else if (arg === '-delete') effect.uses.push(...writing(roots, {}));
    else if (/^-f(?:print[0f]?|ls)$/.test(arg)) effect.uses.push(...writing(rest.splice(0, 1)));
    else if (/^-(?:exec|ok)(?:dir)?$/.test(arg)) {
      const close = rest.findIndex(
        (word, index) => word === ';' || (word === '+' && rest[index - 1] === '{}'),
      );
      const command = rest.splice(0, close < 0 ? rest.length : close);
      rest.shift();
      effect.runs.push(command.map((word) => word.replaceAll('{}', `${UNKNOWN}{}`)));
      if (arg.endsWith('dir')) strange ??= arg;
    } else if (!FIND_SWITCHES.test(arg)) strange ??= arg;
  }
  return { ...effect, unclear: strange === undefined ? undefined : notUnderstood(strange) };
}

/** It replaces any `@file` with the words in that file, and prints those that it cannot open. */
function strings(args: string[]): Effect {
  if (args.some((arg) => arg.startsWith('@'))) return { uses: mentioning(args) };
  return withFlags('a n:', ({ operands }) => ({ uses: reading(operands) }))(args);
}

/** A program that takes in whole directories, and whose many flags are not listed. */
function archiver(args: string[]): Effect {
  const starts = args.find((arg) =>
    /^(?:--(?:to-c|use-c|checkpoint-a|rsh|rsync-p|pager|unzip-c)|-(?:[eIS]|TT)$)/.test(arg),
  );
  return { uses: mentioning(args, {}), opaque: starts && notUnderstood(starts) };
}

/** Programs that show files, and the few flags with which they also write. */
export const readers: Record<string, Program> = {
  ...Object.fromEntries(
    Object.entries(FILE_READERS).map(([name, known]) => [
      name,
      withFlags(known, ({ operands }) => ({ uses: reading(operands) })),
    ]),
  ),
  ...Object.fromEntries(
    Object.entries(LISTERS).map(([name, known]) => [
      name,
      withFlags(known, ({ operands }) => ({ uses: reading(orHere(operands)) })),
    ]),
  ),
  grep,
  egrep: grep,
  fgrep: grep,
  rg,
  find,
  strings,
  uniq: withFlags('cdDiu f:s:w: --count', ({ operands }) => ({
    uses: [...reading(operands.slice(0, 1)), ...writing(operands.slice(1))],
  })),
  sort: withFlags('bcdfghMnrRsuVz k:o:t: --reverse --unique --numeric-sort --key= --output=', (args) => ({
    contained: false,
    uses: [...reading(args.operands), ...writing(args.values('-o', '--output'))],
  })),
  diff: withFlags(
    'abBciNpqrsuwy U: --brief --color --recursive --unified --side-by-side',
    ({ operands }) => ({
      uses: reading(operands, { followsLinks: true }),
    }),
  ),
  jq: withFlags('acCejMnrRsS --raw-output --compact-output --slurp --sort-keys --tab', ({ operands }) => ({
    uses: reading(operands.slice(1)),
    transparent: !/(?<![.\w])(?:env|ENV|import|include|modulemeta)\b/.test(operands[0] ?? ''),
  })),
  ...Object.fromEntries(
    ['tar', 'zip', 'rsync', 'scp', '7z', 'cpio', 'rgrep', 'ag', 'ack'].map((name) => [name, archiver]),
  ),
};
