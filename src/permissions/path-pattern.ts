import type { WorkingDirectories } from '../core/permission.ts';
import { below, shorten, UNNAMED, type PlacedPath } from './paths.ts';
import { looksSecret } from './sensitive-paths.ts';

/** The pattern of a rule such as `Read(./secrets/**)`. */
export interface PathPattern {
  /** For allow rules: this very path, in this letter case. */
  covers(within: WorkingDirectories, path: string): boolean;
  /** For deny and ask rules: this path or a directory above it, in any letter case. */
  catches(within: WorkingDirectories, path: string): boolean;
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

  // A lone name, as in .gitignore, is found at any depth.
  const floating =
    anchor === 'root' && ups === 0 && segments.length > 0 && /^(?:[^/]+\/?$|\*\*\/)/.test(text);
  if (floating && segments[0] === '**' && segments.length > 1) segments.shift();
  if (text.endsWith('/')) segments.push('**');

  const source = segments.map(segmentSource).join('');
  const body = floating ? source : `^${source}`;
  const itself = new RegExp(`${body}$`, 's');
  const orBeneath = new RegExp(`${body}(?:/|$)`, 'is');
  const anywhere = new RegExp(`${source}(?:/|$)`, 'is');

  function rest(within: WorkingDirectories, path: string): string | undefined {
    let start = anchor === 'absolute' ? '/' : within[anchor];
    for (let up = 0; up < ups; up++) start = start.slice(0, start.lastIndexOf('/')) || '/';
    return below(start, path);
  }

  return {
    deliberate: !/[*?[{]/.test(text.replace(/\\./gs, '')) || looksSecret(`/${text.replaceAll('*', '')}`),
    covers(within, path) {
      const tail = rest(within, path);
      return tail !== undefined && itself.test(tail);
    },
    catches(within, path) {
      const tail = rest(within, path);
      if (tail !== undefined) return orBeneath.test(tail);

      // Where a tool does not say what its directories are, any directory could be the one that is meant.
      const unanchored =
        within === UNNAMED && anchor !== 'absolute' && below(within.root, path) === undefined;
      return (floating || unanchored) && anywhere.test(path);
    },
  };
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
    } else source += (escaped ?? plain).replace(/[^\w]/, '\\$&');
  }
  if (braces > 0) throw new SyntaxError('a "{" must close before the next "/"');
  return source;
}

/** The pattern that matches this subject and nothing else. */
export function exactPathPattern({ within, path, recursive }: PlacedPath): string {
  const literal = shorten(within, path).replace(/[\\*?[\]{}]|\s$/g, '\\$&');
  return recursive ? `${literal.replace(/\/$/, '')}/**` : literal;
}
