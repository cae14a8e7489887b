/** Everything but tab and line feed that can move a cursor, start a sequence or reorder text. */
const ACTIVE = /[^\P{Cc}\t\n]|[\p{Bidi_Control}\u2028\u2029]/gu;

const CONTROL_PICTURES = 0x2400;

function hex(character: string): string {
  return character.charCodeAt(0).toString(16).padStart(4, '0');
}

function picture(character: string): string {
  const code = character.charCodeAt(0);
  return code < 0x20 ? String.fromCharCode(CONTROL_PICTURES + code) : `<U+${hex(character).toUpperCase()}>`;
}

/** Text that a terminal only shows. Each character is judged alone, so splitting a sequence changes nothing. */
export function inert(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(ACTIVE, picture);
}

/** The same on one line, cut to `limit` characters. */
export function inertLine(text: string, limit = Infinity): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return inert(line.length > limit ? `${line.slice(0, limit - 1).toWellFormed()}…` : line);
}

/** JSON that a terminal only shows, and that parses to the same value. */
export function inertJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, undefined, indent).replace(ACTIVE, (character) => `\\u${hex(character)}`);
}
