import { basename, dirname } from 'node:path';
import { isUnknown } from '../words.ts';
import { builtins } from './builtins.ts';
import { editors } from './editors.ts';
import { mentioning, type Effect, type Program } from './effect.ts';
import { notUnderstood } from './flags.ts';
import { git } from './git.ts';
import { readers } from './readers.ts';
import { wrappers } from './wrappers.ts';

const PROGRAMS = new Map<string, Program>(
  Object.entries({ ...builtins, ...readers, ...editors, ...wrappers, git }),
);
const SYSTEM_DIRECTORIES = new Set(['/bin', '/usr/bin']);

/** The name that a program is known by, without its directory or a version as in `python3.12`. */
export function programName(word: string): string {
  return basename(word)
    .toLowerCase()
    .replace(/^(python|perl|ruby|php|lua|node)(?:js|[\d.]+)$/, '$1');
}

/** What a command does, as far as its words tell. */
export function effectOf([word = '', ...args]: readonly string[], input: string | undefined): Effect {
  if (isUnknown(word)) return { unclear: notUnderstood(word) };

  const name = programName(word);
  const effect = PROGRAMS.get(name)?.(args, input) ?? { uses: mentioning(args) };
  if (word === name || (SYSTEM_DIRECTORIES.has(dirname(word)) && basename(word) === name)) return effect;

  // Any other file may only share the name, so it keeps that program's dangers but not its trust.
  return { ...effect, transparent: false, source: effect.source ?? (word.includes('/') ? word : undefined) };
}
