/** Stands for any number of items in a pattern. */
export const ANY = Symbol('any');

/** A sequence of parts to match one for one, with `ANY` between them. */
export type Wildcard<Part> = readonly (Part | typeof ANY)[];

/** Matches without recursion, so no input costs more than the product of the two lengths. */
export function matchesWildcard<Part>(
  pattern: Wildcard<Part>,
  items: ArrayLike<string>,
  fits: (part: Part, item: string) => boolean,
): boolean {
  let at = 0;
  let index = 0;
  let retry: { at: number; index: number } | undefined;

  for (let item = items[index]; item !== undefined; item = items[index]) {
    const part = pattern[at];
    if (part === ANY) {
      if (++at === pattern.length) return true;
      retry = { at, index };
    } else if (part !== undefined && fits(part, item)) {
      at++;
      index++;
    } else if (retry) {
      at = retry.at;
      index = ++retry.index;
    } else {
      return false;
    }
  }
  return pattern.slice(at).every((part) => part === ANY);
}

/** Matches text against a pattern of single UTF-16 units. */
export function matchesText(pattern: Wildcard<string>, text: string): boolean {
  return matchesWildcard(pattern, text, (expected, actual) => expected === actual);
}
