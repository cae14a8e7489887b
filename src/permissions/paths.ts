import type { PathSubject, WorkingDirectories } from '../core/permission.ts';

/** Stands in for the directories of a tool that reports none, so that its relative paths meet relative rules. */
export const UNNAMED: WorkingDirectories = { root: '/<parent>/<workspace>', home: '/<home>', others: [] };

/** A path subject with an absolute, normalised path. */
export type PlacedPath = PathSubject & { within: WorkingDirectories };

/** Makes a subject's path absolute. Those from the workspace tools already are. */
export function place(subject: PathSubject): PlacedPath {
  const within = subject.within ?? UNNAMED;
  const start = subject.path.replace(/^~(?=\/|$)/, () => within.home);
  const segments: string[] = [];

  for (const segment of (start.startsWith('/') ? start : `${within.root}/${start}`).split('/')) {
    if (segment === '..') segments.pop();
    else if (segment !== '' && segment !== '.') segments.push(segment);
  }
  return { ...subject, within, path: `/${segments.join('/')}` };
}

/** What follows `directory` in `path`: empty or starting with a slash. Undefined if the path is elsewhere. */
export function below(directory: string, path: string): string | undefined {
  if (directory === '/') return path === '/' ? '' : path;
  if (!path.startsWith(directory)) return undefined;
  return path.length === directory.length || path[directory.length] === '/'
    ? path.slice(directory.length)
    : undefined;
}

/** Whether a path is in one of the working directories. */
export function isInside({ root, others }: WorkingDirectories, path: string): boolean {
  return below(root, path) !== undefined || others.some((other) => below(other, path) !== undefined);
}

/** Tests a path at or beneath a subject under its own name, and under those that the subject's aliases give it. */
export function underAnyName(
  { path: start, aliases }: PathSubject,
  path: string,
  test: (name: string) => boolean,
): boolean {
  if (test(path)) return true;

  const rest = aliases && below(start, path);
  return rest !== undefined && aliases !== undefined && aliases.some((alias) => test(alias + rest));
}

/** A path as a rule would write it: from the workspace, else from home, else in full. */
export function shorten({ root, home }: WorkingDirectories, path: string): string {
  const inRoot = below(root, path);
  if (inRoot !== undefined) return `.${inRoot}`;

  const inHome = home === '/' ? undefined : below(home, path);
  return inHome === undefined ? path : `~${inHome}`;
}
