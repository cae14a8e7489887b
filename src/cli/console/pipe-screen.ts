import { createInterface, type Interface } from 'node:readline';
import { inert } from '../inert.ts';
import { PlainPage } from './plain-page.ts';
import { type Listener, type Prompt, type Screen, setRaw, SETTLE_MS } from './screen.ts';

/** A screen whose input is whole lines: from a file, another program, or a terminal that edits them itself. */
export class PipeScreen extends PlainPage implements Screen {
  readonly interactive = false;
  readonly #input: NodeJS.ReadableStream;
  readonly #lines: Interface;
  #shown: Prompt | undefined;
  #timer: NodeJS.Timeout | undefined;
  #lineIsOpen = false;
  /** The next line was begun before the prompt appeared. */
  #begunEarly = false;

  constructor(input: NodeJS.ReadableStream, output: NodeJS.WritableStream, listener: Listener) {
    super(output);
    this.#input = input.on('data', this.#received);
    this.#lines = createInterface({ input, crlfDelay: Infinity, terminal: false });
    this.#lines.on('close', listener.leave).on('error', listener.leave);
    this.#lines.on('line', (line) => {
      const prompt = this.#begunEarly ? undefined : this.#shown;
      this.#begunEarly = false;
      if (!prompt) return listener.message(line);
      if (!line.trim()) return;

      this.#shown = undefined;
      this.print(`? ${inert(line)}`);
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
    // A terminal keeps a half-typed line to itself until its editing is turned off.
    setRaw(this.#input, prompt !== undefined);
    if (!prompt) return;

    this.#timer = setTimeout(() => {
      setRaw(this.#input, false);
      this.print(`${prompt.card}\n${prompt.label}`);
      this.#shown = prompt;
      this.#begunEarly = this.#lineIsOpen;
    }, SETTLE_MS);
  }

  close(): void {
    this.ask(undefined);
    this.endStream();
    this.#input.off('data', this.#received);
    this.#lines.removeAllListeners('line').removeAllListeners('close').close();
  }

  readonly #received = (chunk: Buffer | string): void => {
    this.#lineIsOpen = !/[\r\n]/.test(chunk.slice(-1).toString());
  };
}
