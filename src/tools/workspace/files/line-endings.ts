/** The two ways to end a line. */
export type Ending = '\n' | '\r\n';

/** The ending of the line whose newline is at `index`. */
export function endingAt(text: string, index: number): Ending {
  return text[index - 1] === '\r' ? '\r\n' : '\n';
}

/**
 * Gives `text` the line endings of the `original` that it replaces. A line that the original also has keeps
 * its own ending, and a new line ends like the one before. `fallback` is for an original without any.
 */
export function withEndingsOf(original: string, text: string, fallback: Ending): string {
  const plain = text.replaceAll('\r\n', '\n');
  const first = original.indexOf('\n');
  let ending = first === -1 ? fallback : endingAt(original, first);
  const mixed = original.includes('\r\n') && /(?<!\r)\n/.test(original);
  if (!mixed) return ending === '\n' ? plain : plain.replaceAll('\n', ending);

  // Filled backwards, so that popping gives a repeated line its endings in order.
  const endings = new Map<string, Ending[]>();
  for (const line of original.split('\n').slice(0, -1).reverse()) {
    const content = line.replace(/\r$/, '');
    const known = endings.get(content) ?? [];
    known.push(content === line ? '\n' : '\r\n');
    endings.set(content, known);
  }

  const lines = plain.split('\n');
  const rest = lines.pop();
  const ended = lines.map((line) => {
    ending = endings.get(line)?.pop() ?? ending;
    return line + ending;
  });
  return ended.join('') + rest;
}
