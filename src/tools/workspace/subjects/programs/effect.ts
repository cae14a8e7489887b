import type { Descent } from '../files.ts';

/** A path that a program is given. */
export interface Use {
  kind: 'read' | 'write';
  path: string;
  /** It takes in everything beneath a directory. */
  descent?: Descent;
  /** The word may not be a path at all. */
  possible?: boolean;
}

/** What a program does with given arguments, as far as they tell. */
export interface Effect {
  /** It does nothing but what is listed here. */
  transparent?: boolean;
  uses?: Use[];
  /** Files that end up at `target`, or inside it if it is a directory. */
  copies?: { sources: string[]; target: string; onto: boolean; links: boolean };
  /** Two paths whose trees it reads if both are directories. */
  compares?: string[];
  /** It shows the contents of files in Git: for certain, or if they have changed. */
  tracked?: 'read' | 'possible';
  /** It obeys the settings of the repository that it finds, so it is transparent only in the workspace's own. */
  usesRepository?: boolean;
  /** Commands that it starts. */
  runs?: string[][];
  /** Shell text that it runs. */
  scripts?: string[];
  /** A file of code that it runs. */
  source?: string;
  /** Where its paths, commands and scripts start, if not in the current directory. */
  directory?: string;
  /** What it runs can move the calling shell to another directory. */
  inShell?: boolean;
  /** A rule for this program is a rule for what it runs. */
  vouches?: boolean;
  /** Shell variables that it sets. */
  assigns?: string[];
  /** Why its effect cannot be told. It always asks. */
  unclear?: string;
  /** Even where it is unclear, it has no way to start a command. */
  contained?: boolean;
  /** Why it could do more than its words show. It asks where a rule could be evaded. */
  opaque?: string;
}

/** Works out a program's effect from its arguments and any text that the line gives it as input. */
export type Program = (args: string[], input: string | undefined) => Effect;

/** Uses for paths that are read. */
export function reading(paths: readonly string[], descent?: Descent): Use[] {
  return paths.filter((path) => path !== '-').map((path) => ({ kind: 'read', path, descent }));
}

/** Uses for paths that are changed. */
export function writing(paths: readonly string[], descent?: Descent): Use[] {
  return paths.map((path) => ({ kind: 'write', path, descent }));
}

/** Uses for the words of a program that we know nothing about: `file`, `-ffile`, `--flag=file` and `@file`. */
export function mentioning(args: readonly string[], descent?: Descent): Use[] {
  const paths = args.flatMap((arg) => [arg, arg.replace(/^-\w|^[^=]*=[@<]?|^@|^file:\/\//, '')]);
  return [...new Set(paths)].map((path) => ({ kind: 'read', path, descent, possible: true }));
}
