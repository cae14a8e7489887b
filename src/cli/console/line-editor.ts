import { createInterface, type Interface, type Key } from 'node:readline';
import { PassThrough, Writable } from 'node:stream';
import stringWidth from 'string-width';
import { inert } from '../inert.ts';

/** Stands for a line break, since readline edits one line. */
const BREAK = '\u2424';

function shown(text: string): string {
  return inert(text).replaceAll('\t', ' ');
}

/** As many characters as fit in `room` columns. */
function fitting(characters: string[], room: number): string[] {
  let used = 0;
  const over = characters.findIndex((character) => (used += stringWidth(character)) > room);
  return over === -1 ? characters : characters.slice(0, over);
}

/** A line being typed, with readline's keys and history. It draws nothing itself. */
export class LineEditor {
  readonly #readline: Interface;

  constructor(entered: (text: string) => void) {
    const output = new Writable({ write: (_chunk, _encoding, done) => done() });
    this.#readline = createInterface({ input: new PassThrough(), output, terminal: true, historySize: 200 });
    this.#readline.on('line', (line) => entered(line.replaceAll(BREAK, '\n')));
    this.#readline.on('SIGTSTP', () => {});
  }

  get empty(): boolean {
    return this.#readline.line === '';
  }

  press(text: string | undefined, key: Key): void {
    this.#readline.write(text ?? null, key);
  }

  /** Adds text without entering it, whatever line breaks it has. */
  insert(text: string): void {
    this.#readline.write(text.replace(/\r\n|[\r\n\u2028\u2029]/g, BREAK));
  }

  clear(): void {
    this.press(undefined, { ctrl: true, name: 'e' });
    this.press(undefined, { ctrl: true, name: 'u' });
  }

  /** The part around the cursor that fits in `room` columns. */
  view(room: number): { before: string; after: string } {
    const { line, cursor } = this.#readline;
    const left = Array.from(shown(line.slice(Math.max(0, cursor - 2 * room), cursor)));
    const right = Array.from(shown(line.slice(cursor, cursor + 2 * room)));
    const before = fitting(left.reverse(), room).reverse().join('');
    return { before, after: fitting(right, room - stringWidth(before)).join('') };
  }
}
