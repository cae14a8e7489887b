// Nearly every event of a stream is a few characters of text in an envelope that says nothing new. A pattern
// built from these parts checks such an event and finds its text several times faster than `JSON.parse`.
// Each part matches only valid JSON, and any event that a pattern does not match is parsed as usual.

const PLAIN = String.raw`[^"\\\0-\x1f]*`;
const ESCAPE = String.raw`\\(?:["\\/bfnrt]|u[\da-fA-F]{4})`;
const DIGITS = String.raw`(?:0|[1-9]\d*)`;

/** A longer event is not worth trying, and could exhaust the stack of a pattern. */
export const MAX_DELTA_SIZE = 4096;

/** V8 copies a substring shorter than this. A longer one would keep its whole network chunk alive. */
const MIN_SHARED_SUBSTRING = 13;

/** A string that is not empty. It is captured as written, for `deltaText`. */
export const TEXT = `"(?!")(${PLAIN}(?:${ESCAPE}${PLAIN})*)"`;

/** A string without escapes, captured. */
export const NAME = `"(${PLAIN})"`;

/** A whole number, captured. */
export const INDEX = `(${DIGITS})`;

/** One field that changes nothing: a simple one whose key is not among those read, or a harmless one. */
export function inertField(readKeys: string[], harmless: string[] = []): string {
  const unread = String.raw`"(?!(?:${readKeys.join('|')})")\w+":(?:"${PLAIN}"|${DIGITS}|null|\[\])`;
  return `(?:${[unread, ...harmless].join('|')})`;
}

/** Matches a whole event with the given fields. Anthropic pads its events with spaces. */
export function deltaPattern(...fields: string[]): RegExp {
  return new RegExp(String.raw`^\{${fields.join('')} *\} *$`);
}

/** The value of a string that `TEXT` captured. */
export function deltaText(written: string): string {
  if (written.length < MIN_SHARED_SUBSTRING && !written.includes('\\')) return written;
  return JSON.parse(`"${written}"`);
}
