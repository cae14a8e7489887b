import { sep } from 'node:path';
import { z } from 'zod';
import type { Target } from '../workspace.ts';

const MAX_LENGTH = 1_000_000;

/** The parameters that choose a page of results. */
export const pagingShape = {
  head_limit: z.int().min(0).default(250).describe('The most lines to return; 0 for all'),
  offset: z.int().min(0).default(0).describe('How many lines of the results to skip'),
};

/** The file that ripgrep, run in `root`, printed as `./route`. Links are not followed, so its path is real. */
export function foundIn(root: Target, printed: string): Target {
  const under = (base: string): string => (base.endsWith(sep) ? base : base + sep) + printed.slice(2);
  return { path: under(root.path), name: root.name === '.' ? printed.slice(2) : under(root.name) };
}

/** A name that stays on one line. */
export function oneLine(name: string): string {
  return /\p{Cc}/u.test(name) ? JSON.stringify(name) : name;
}

/** One page of search results. */
export class Listing {
  readonly #lines: string[] = [];
  readonly #offset: number;
  readonly #limit: number;
  #passed = 0;
  #length = 0;
  /** Whether a result did not fit. */
  full = false;
  /** Whether some files could not be opened. */
  skipped = false;

  /** A `limit` of 0 is none. */
  constructor(offset: number, limit: number) {
    this.#offset = offset;
    this.#limit = limit || Infinity;
  }

  /** Offers the next result. False once there is no use in offering more. */
  add(line: string): boolean {
    if (this.#passed < this.#offset) {
      this.#passed++;
    } else if (this.#lines.length < this.#limit && this.#length < MAX_LENGTH) {
      this.#lines.push(line);
      this.#length += line.length + 1;
    } else {
      this.full = true;
    }
    return !this.full;
  }

  text(whenEmpty: string): string {
    const lines = [...this.#lines];
    if (lines.length === 0) {
      lines.push(this.#passed > 0 ? `[The results end at offset ${this.#passed}.]` : whenEmpty);
    }
    if (this.full) lines.push(`[There is more. Go on with offset ${this.#offset + this.#lines.length}.]`);
    if (this.skipped) lines.push('[Some files could not be opened.]');
    return lines.join('\n');
  }
}
