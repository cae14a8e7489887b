import type { Subject, UnknownSubject } from '../../../core/permission.ts';
import type { Quota } from './files.ts';
import type { Site } from './paths.ts';

/** Where the shell is, as it would print it. Undefined when that is known only as the line runs. */
export type Directory = string | undefined;

/** What is known of a line so far, as it is gone through from left to right. */
export interface Line {
  site: Site;
  quota: Quota;
  /** How many more words may be judged, counted after expansion. */
  words: number;
  /** Something earlier may have changed files, so what is on disk now may be out of date. */
  changed: boolean;
  /** Something earlier may have made or moved a symlink. */
  relinked: boolean;
  /** The resolved paths that it writes. */
  written: Set<string>;
  /** The files in Git, by directory. */
  tracked: Record<string, Promise<string[] | undefined>>;
}

/** A subject for something that cannot be told in advance. */
export function unknown(hides: UnknownSubject['hides'], reason: string, possible = false): Subject {
  return { kind: 'unknown', hides, reason, ...(possible && { possible }) };
}

/** Counts words against the line's limit, and throws a `RangeError` past it. */
export function spend(line: Line, words: number): void {
  line.words -= words;
  if (line.words < 0) throw new RangeError('it has too many words');
}
