import { createInterface, type Interface } from 'node:readline';
import { inert } from '../inert.ts';
import { PlainPage } from './plain-page.ts';
import { type Listener, type Prompt, type Screen, SETTLE_MS } from './screen.ts';

/** A screen whose input is lines from a file or another program. */
export class PipeScreen extends PlainPage implements Screen {
  readonly interactive = false;
  readonly #lines: Interface;
  #shown: Prompt | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(input: NodeJS.ReadableStream, output: NodeJS.WritableStream, listener: Listener) {
    super(output);
    this.#lines = createInterface({ input, crlfDelay: Infinity, terminal: false });
    this.#lines.on('close', listener.leave);
    this.#lines.on('line', (line) => {
      const prompt = this.#shown;
      if (!prompt) return listener.message(line);
      if (!line.trim()) return;

      this.#shown = undefined;
      this.print(inert(line));
      prompt.answer(line);
    });
  }

  get asking(): boolean {
    return this.#shown !== undefined;
  }

  status(): void {}

  ask(prompt: Prompt | undefined): void {
    clearTimeout(this.#timer);
    this.#shown = undefined;
    if (!prompt) return;

    this.#timer = setTimeout(() => {
      this.print(`${prompt.card}\n${prompt.label}`);
      this.#shown = prompt;
    }, SETTLE_MS);
  }

  close(): void {
    this.ask(undefined);
    this.endStream();
    this.#lines.removeAllListeners().close();
  }
}
