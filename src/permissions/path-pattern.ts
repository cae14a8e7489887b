import type { WorkingDirectories } from '../core/permission.ts';
import { below, shorten, UNNAMED, type PlacedPath } from './paths.ts';
import { looksSecret } from './sensitive-paths.ts';

/** The pattern of a rule such as `Read(./secrets/**)`. */
export interface PathPattern {
  /** For allow rules: this very path, in this letter case. */
  covers(within: WorkingDirectories, path: string): boolean;
  /** The expression for its segments, each with its leading slash. */
  source: string;
  /** It is found at any depth, as a lone name in .gitignore is. */
  floating: boolean;
  /** The directory that it starts in. */
  start(within: WorkingDirectories): string;
  /** It singles out one path or spells a secret's name, so whoever wrote it meant secrets too. */
  deliberate: boolean;
}

const TOKEN = /\\(.)|\[([!^]?)([^\]]+)\]|(\*+|.)/gs;

/** Compiles a glob. Throws a `SyntaxError` for one that no resolved path could match. */
export function parsePathPattern(text: string): PathPattern {
  if (/^~[^/]|^\$/.test(text)) throw new SyntaxError('only "~/" is expanded; write the path out');
  if (text.startsWith('!')) throw new SyntaxError('patterns cannot be negated; use a deny or ask rule');
  if (text.endsWith(':*'))
    throw new SyntaxError(`":*" is for commands; did you mean ${text.slice(0, -2)}/**?`);
  if (/\\[\w.]/.test(text)) throw new SyntaxError('directories are separated by "/"');

  const segments = text.split('/').filter((segment) => segment !== '' && segment !== '.');
  const anchor = text.startsWith('/') ? 'absolute' : text.startsWith('~') ? 'home' : 'root';
  if (anchor === 'home') segments.shift();

  let ups = 0;
  for (; segments[0] === '..'; ups++) segments.shift();
  if (segments.includes('..')) throw new SyntaxError('paths are judged after ".." is resolved; leave it out');

  const floating =
    anchor === 'root' && ups === 0 && segments.length > 0 && /^(?:[^/]+\/?$|\*\*\/)/.test(text);
  if (floating && segments[0] === '**' && segments.length > 1) segments.shift();
  if (text.endsWith('/')) segments.push('**');

  const source = segments.map(segmentSource).join('');
  const itself = new RegExp(`${floating ? '' : '^'}${source}$`, 's');

  function start(within: WorkingDirectories): string {
    let directory = anchor === 'absolute' ? '/' : within[anchor];
    for (let up = 0; up < ups; up++) directory = directory.slice(0, directory.lastIndexOf('/')) || '/';
    return directory;
  }

  return {
    source,
    floating,
    start,
    deliberate: !/[*?[{]/.test(text.replace(/\\./gs, '')) || looksSecret(`/${text.replaceAll('*', '')}`),
    covers(within, path) {
      const tail = below(start(within), path);
      return tail !== undefined && itself.test(tail);
    },
  };
}

/**
 * For deny and ask rules: tests whether any of the patterns matches a path or a directory above it, in any letter
 * case. They are joined into two expressions, since a search may test every file of a repository.
 */
export function pathCatcher(
  patterns: readonly PathPattern[],
  within: WorkingDirectories,
): (path: string) => boolean {
  const anchoredSources: string[] = [];
  const floatingSources: string[] = [];

  for (const pattern of patterns) {
    const start = pattern.start(within);
    if (pattern.floating) floatingSources.push(pattern.source);
    else anchoredSources.push(escapeText(start === '/' ? '' : start) + pattern.source);

    // Where a tool does not say what its directories are, an absolute path could be beneath any of them.
    if (within === UNNAMED && start !== '/')
      anchoredSources.push(`(?!${escapeText(within.root)}).*${pattern.source}`);
  }

  const anchored = anyOf('^', anchoredSources);
  const floating = anyOf('', floatingSources);
  return (path) => anchored?.test(path) || (floating?.test(below(within.root, path) ?? path) ?? false);
}

function anyOf(prefix: string, sources: readonly string[]): RegExp | undefined {
  return sources.length > 0 ? new RegExp(`${prefix}(?:${sources.join('|')})(?:/|$)`, 'is') : undefined;
}

function escapeText(text: string): string {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
}

function segmentSource(segment: string): string {
  if (segment === '**') return '(?:/[^/]+)*';

  let source = '/';
  let braces = 0;
  for (const [, escaped, negated, members, plain = ''] of segment.matchAll(TOKEN)) {
    if (members) source += `(?!/)[${negated ? '^' : ''}${members.replaceAll('\\', '\\\\')}]`;
    else if (plain.startsWith('*')) source += '[^/]*';
    else if (plain === '?') source += '[^/]';
    else if (plain === '[' || plain === '\\') throw new SyntaxError(`it has an unfinished ${plain}`);
    else if (plain === ',' && braces > 0) source += '|';
    else if (plain === '{') {
      braces++;
      source += '(?:';
    } else if (plain === '}' && braces > 0) {
      braces--;
      source += ')';
    } else source += escapeText(escaped ?? plain);
  }
  if (braces > 0) throw new SyntaxError('a "{" must close before the next "/"');
  return source;
}

/** The pattern that matches this subject and nothing else. */
export function exactPathPattern({ within, path, recursive }: PlacedPath): string {
  const literal = shorten(within, path).replace(/[\\*?[\]{}]|\s$/g, '\\$&');
  return recursive ? `${literal.replace(/\/$/, '')}/**` : literal;
}
