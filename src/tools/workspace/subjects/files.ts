import { execFile, type ExecFileException } from 'node:child_process';
import type { Dirent } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import picomatch from 'picomatch';
import { beneath, resolvePath } from './paths.ts';

const LISTING_LIMITS = { timeout: 5000, maxBuffer: 100_000_000 };

/** How many more directory entries one line may look at. */
export interface Quota {
  entries: number;
}

/** How a program descends into a directory. */
export interface Descent {
  followsLinks?: boolean;
  /** It is ripgrep with these filters, so it passes over whatever ripgrep ignores. */
  ripgrep?: string[];
  /** Whether it passes over an entry of this name. */
  skips?: (name: string, isDirectory: boolean) => boolean;
}

async function list(directory: string, quota: Quota): Promise<Dirent[]> {
  // What we cannot list, the command cannot either.
  const entries = quota.entries < 0 ? [] : await readdir(directory, { withFileTypes: true }).catch(() => []);
  quota.entries -= entries.length;
  return entries;
}

/** A matcher for one file name, with the shell's `*`, `?` and `[…]`. */
export function nameMatcher(glob: string): (name: string) => boolean {
  // Everything else is escaped, since picomatch gives meaning to more than the shell does.
  const pattern = glob.replace(/\\.|\[[!^]?[\w.-]+\]|\*+|[^\w.?]/gs, (token) => {
    if (token.startsWith('*')) return '*';
    return token.length === 1 ? `\\${token}` : token.replace(/^\[!/, '[^');
  });
  const expression = picomatch.makeRe(pattern, {
    dot: true,
    flags: 's',
    literalBrackets: false,
    fastpaths: false,
  });
  return (name) => expression.test(name);
}

/** What a shell glob matches, as the shell would write it. Undefined if there is too much to look through. */
export async function expandGlob(
  glob: string,
  directory: string,
  quota: Quota,
): Promise<string[] | undefined> {
  let matches = [''];

  for (const [index, segment] of glob.split('/').entries()) {
    const prefixes = index === 0 ? matches : matches.map((match) => `${match}/`);
    const wildcards = segment.replace(/\\./gs, '').match(/\*+|[?[]/g) ?? [];
    if (wildcards.length === 0) {
      matches = prefixes.map((prefix) => prefix + segment.replace(/\\(.)/gs, '$1'));
      continue;
    }
    // Many stars backtrack badly, and older shells let `.*` match the parent directory.
    const reachesParent = /^\.(?:\*+|\?|\.\*+|\*+\.|\[.*)\**$/.test(segment);
    if (wildcards.filter((each) => each.startsWith('*')).length > 3 || reachesParent) return undefined;

    const fits = nameMatcher(segment);
    const listings = await Promise.all(
      prefixes.map(async (prefix) =>
        (await list(beneath(directory, prefix), quota))
          .filter(({ name }) => (!name.startsWith('.') || segment.startsWith('.')) && fits(name))
          .map(({ name }) => prefix + name),
      ),
    );
    matches = listings.flat();
  }
  if (quota.entries < 0) return undefined;

  const found = await Promise.all(
    matches.map((match) => lstat(beneath(directory, match)).catch(() => false)),
  );
  return matches.filter((_, index) => found[index]).sort();
}

/** Every file and link beneath a resolved directory. Undefined if there are too many. */
export async function listTree(
  root: string,
  { followsLinks, skips }: Descent,
  quota: Quota,
): Promise<{ entries: string[]; hasLinks: boolean } | undefined> {
  const tree = { entries: [] as string[], hasLinks: false };
  const seen = new Set([root]);

  async function descend(directory: string): Promise<void> {
    const deeper: string[] = [];

    for (const entry of await list(directory, quota)) {
      const isLink = entry.isSymbolicLink();
      if (!(isLink && followsLinks) && skips?.(entry.name, entry.isDirectory())) continue;

      const path = join(directory, entry.name);
      if (entry.isDirectory()) deeper.push(path);
      else tree.entries.push(path);

      tree.hasLinks ||= isLink;
      const target = isLink && followsLinks ? await resolvePath(path, root) : root;
      if (seen.has(target)) continue;

      seen.add(target);
      tree.entries.push(target);
      deeper.push(target);
    }
    await Promise.all(deeper.map(descend));
  }

  await descend(root);
  return quota.entries < 0 ? undefined : tree;
}

/** The files that Git tracks beneath a directory. Undefined if Git cannot say. */
export async function listTracked(directory: string): Promise<string[] | undefined> {
  // The file monitor is the one program that a repository's settings could start here.
  const listing = await namesFrom('git', ['-c', 'core.fsmonitor=false', 'ls-files', '-z'], directory);
  return listing.exitCode === undefined ? undefined : listing.names.map((name) => join(directory, name));
}

/** The files beneath `path`, which resolves to `real`, that ripgrep would search. Undefined if it cannot say. */
export async function listSearched(
  { path, real }: { path: string; real: string },
  filters: readonly string[],
  directory: string,
): Promise<string[] | undefined> {
  const { rgPath } = await import('@vscode/ripgrep');
  const { names, exitCode } = await namesFrom(
    rgPath,
    ['--files', '--null', ...filters, '--', path],
    directory,
  );
  return exitCode === 0 || exitCode === 1 ? names.map((name) => join(real, relative(path, name))) : undefined;
}

/** There is no exit code if the program could not start, or passed a limit. */
async function namesFrom(
  program: string,
  args: string[],
  cwd: string,
): Promise<{ names: string[]; exitCode: number | undefined }> {
  let ending: { stdout?: string; code?: unknown };
  try {
    ending = { ...(await promisify(execFile)(program, args, { cwd, ...LISTING_LIMITS })), code: 0 };
  } catch (error) {
    ending = error as ExecFileException; // It has the output so far, and an exit code if there was one.
  }

  const { stdout = '', code } = ending;
  return { names: stdout.split('\0').filter(Boolean), exitCode: typeof code === 'number' ? code : undefined };
}
