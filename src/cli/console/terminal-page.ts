import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import type { Page } from './screen.ts';
import { type Paint, type Style, styleFor } from './style.ts';

const FRAME_MS = 16;
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';
/** The space at which a line was broken, after any colour that the new row takes up again. */
const SPACE_AT_BREAK = /^((?:\p{Cc}\[\d+m)*) (?! )/u;

/** What stays under the conversation. The cursor is `column` columns into row `row`. */
export interface Footer {
  rows: string[];
  row: number;
  column: number;
}

/** `text` as rows of at most `width` columns. Rows that continue a line start with `indent`. */
export function wrap(text: string, width: number, indent = ''): string[] {
  return text.split('\n').flatMap((tabbed) => {
    const line = tabbed.replaceAll('\t', '    ');
    if (stringWidth(line) <= width) return line;
    const rows = wrapAnsi(line, width - stringWidth(indent), { hard: true, trim: false }).split('\n');
    return rows.map((row, index) => (index === 0 ? row : indent + row.replace(SPACE_AT_BREAK, '$1')));
  });
}

/** One row, with an ellipsis in place of what does not fit. */
function clip(row: string, width: number): string {
  if (stringWidth(row) <= width) return row;
  const [first] = wrapAnsi(row, width - 1, { hard: true, trim: false, wordWrap: false }).split('\n');
  return `${first}…`;
}

/** A page on a terminal: finished rows scroll away, and the unfinished one is redrawn with a footer. */
export class TerminalPage implements Page {
  readonly style: Style;
  readonly #output: NodeJS.WriteStream;
  /** Finished rows that have not been written yet. */
  #unwritten = '';
  #partial = '';
  #paint: Paint = String;
  /** Finished rows of the running text. */
  #streamedRows = 0;
  /** The rows of the last frame above the cursor. */
  #above: string[] = [];
  #frame: NodeJS.Timeout | undefined;

  constructor(output: NodeJS.WriteStream) {
    this.#output = output;
    this.style = styleFor(output);
  }

  protected get width(): number {
    return Math.max(20, this.#output.columns || 80);
  }

  protected footer(): Footer {
    return { rows: [''], row: 0, column: 0 };
  }

  print(text: string): void {
    this.endStream();
    for (const line of text.split('\n')) {
      // A row that continues a card's line keeps the card's edge, so that it cannot pass for anything else.
      const indent = /^\S*│/.test(line) ? `${this.style.yellow('│')} ` : /^ {0,8}/.exec(line)?.[0];
      this.#unwritten += `${wrap(line, this.width, indent).join('\n')}\n`;
    }
    this.#streamedRows = 0;
    this.redraw();
  }

  stream(text: string, paint: Paint = String): void {
    this.#paint = paint;
    this.#partial += text;
    this.redraw();
  }

  discard(): void {
    this.#partial = '';
    this.draw();
    // Rows that have scrolled off cannot be reached.
    if (this.#streamedRows + this.#above.length + 2 < this.#output.rows) {
      this.#above.push(...Array<string>(this.#streamedRows).fill(''));
    }
    this.#streamedRows = 0;
    this.draw();
  }

  endStream(): void {
    if (this.#partial && !this.#partial.endsWith('\n')) this.#partial += '\n';
    this.#finishRows();
    this.redraw();
  }

  /** Draws soon. However fast text arrives, the terminal gets one write a frame. */
  protected redraw(): void {
    this.#frame ??= setTimeout(() => this.draw(), FRAME_MS);
  }

  protected draw({ rows, row, column }: Footer = this.footer()): void {
    clearTimeout(this.#frame);
    this.#frame = undefined;
    this.#finishRows();

    // A window that was narrowed since the last frame has folded its rows.
    const up = this.#above.reduce((sum, old) => sum + (Math.ceil(stringWidth(old) / this.width) || 1), 0);
    const partial = this.#partial ? [this.#paint(this.#partial)] : [];
    const below = rows.length - 1 - row;
    const shown = [...partial, ...rows.map((text) => clip(text, this.width))];
    const live = `${WRAP_OFF}${shown.join('\n')}${WRAP_ON}`;
    const place = `${below ? `\x1b[${below}A` : ''}\x1b[${column + 1}G`;

    this.#output.write(`\r${up ? `\x1b[${up}A` : ''}\x1b[J${this.#unwritten}${live}${place}`);
    this.#unwritten = '';
    this.#above = shown.slice(0, partial.length + row);
  }

  #finishRows(): void {
    const rows = wrap(this.#partial, this.width);
    this.#partial = rows.pop() ?? '';
    this.#streamedRows += rows.length;
    for (const row of rows) this.#unwritten += `${this.#paint(row)}\n`;
  }
}
