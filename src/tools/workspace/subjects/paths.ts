import { readlink, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { AgentError } from '../../../core/errors.ts';
import type { PathSubject, Subject, WorkingDirectories } from '../../../core/permission.ts';

/** The limits of Linux, which no real path exceeds. */
const MAX_PATH_LENGTH = 4096;
const MAX_LINKS = 40;

/** Resolving a path that does not exist takes a call for each level. */
const MAX_LEVELS = 256;

/** Where a call is made: the resolved directories, and the working directory as it was configured. */
export interface Site {
  cwd: string;
  within: WorkingDirectories;
}

/** Resolves the directories that a call's paths are judged against. */
export async function siteOf(cwd: string, directories: readonly string[] = []): Promise<Site> {
  const [root, home, others] = await Promise.all([
    resolvePath('.', cwd),
    resolvePath('~', cwd),
    Promise.all(directories.map((directory) => resolvePath(directory, cwd))),
  ]);
  return { cwd: resolve(cwd), within: { root, home, others } };
}

/** Joins without normalising, because `link/..` is the parent of the link's target. */
export function beneath(directory: string, path: string): string {
  return isAbsolute(path) ? path : `${directory}/${path}`;
}

function absolute(path: string, cwd: string): string {
  return path === '~' || path.startsWith('~/') ? homedir() + path.slice(1) : beneath(resolve(cwd), path);
}

/** Whether a path leads to a directory. */
export async function isDirectory(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}

/** Whether the system could open a path of this form at all. */
export function isPathLike(path: string): boolean {
  return path.length <= MAX_PATH_LENGTH && !path.includes('\0') && path.split('/').length <= MAX_LEVELS;
}

/**
 * The canonical absolute path, with `~`, `..` and symlinks resolved. The file need not exist: a dangling link
 * resolves to the file that writing through it would create.
 */
export async function resolvePath(path: string, cwd: string): Promise<string> {
  if (!isPathLike(path)) {
    throw new AgentError(
      'invalid_input',
      `A path has at most ${MAX_PATH_LENGTH} characters and ${MAX_LEVELS} levels, and no NUL.`,
    );
  }
  let links = 0;

  async function follow(current: string): Promise<string> {
    const real = await realpath(current).catch(() => undefined);
    if (real !== undefined) return real;
    if (dirname(current) === current) return current;

    const parent = await follow(dirname(current));
    const candidate = join(parent, basename(current));
    const target = await readlink(candidate).catch(() => undefined);
    if (target === undefined) return candidate;

    if (++links > MAX_LINKS) throw new AgentError('invalid_input', `Too many symbolic links in ${path}`);
    return follow(beneath(parent, target));
  }

  return follow(absolute(path, cwd));
}

/** The subject for an absolute path, under its real name and those that it was reached by. */
export async function locate(kind: PathSubject['kind'], target: string, site: Site): Promise<PathSubject> {
  const { cwd, within } = site;
  const path = await resolvePath(target, cwd);
  const written = resolve(target);

  // Relative and `~/` rules start at resolved directories, which may themselves be reached through links.
  const names = new Set([
    written,
    rebase(written, cwd, within.root),
    rebase(written, homedir(), within.home),
    rebase(path, within.root, cwd),
  ]);
  names.delete(path);
  return { kind, path, within, ...(names.size > 0 && { aliases: [...names] }) };
}

function rebase(path: string, from: string, to: string): string {
  return path === from || path.startsWith(`${from}/`) ? join(to, relative(from, path)) : path;
}

/** What reading or writing one path would touch. `directories` are further working directories. */
export async function pathSubjects(
  kind: PathSubject['kind'],
  path: string,
  cwd: string,
  options: { recursive?: boolean; directories?: readonly string[] } = {},
): Promise<Subject[]> {
  const subject = await locate(kind, absolute(path, cwd), await siteOf(cwd, options.directories));
  const recursive = options.recursive && (await isDirectory(subject.path));
  return [recursive ? { ...subject, recursive } : subject];
}
