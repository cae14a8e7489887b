import type { Page } from './screen.ts';
import { type Paint, type Style, styleFor } from './style.ts';

/** A page that only appends: for files, pipes and terminals without a cursor. */
export class PlainPage implements Page {
  readonly style: Style;
  readonly #output: NodeJS.WritableStream;
  #midLine = false;

  constructor(output: NodeJS.WritableStream) {
    this.#output = output;
    this.style = styleFor(output);
  }

  print(text: string): void {
    this.endStream();
    this.#output.write(`${text}\n`);
  }

  stream(text: string, paint: Paint = String): void {
    if (!text) return;
    this.#output.write(paint(text));
    this.#midLine = !text.endsWith('\n');
  }

  discard(): void {
    this.endStream();
  }

  endStream(): void {
    if (this.#midLine) this.#output.write('\n');
    this.#midLine = false;
  }
}
